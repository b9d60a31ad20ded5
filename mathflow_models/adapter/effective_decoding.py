"""What a run's models really got, which may not be what its task or its user asked for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from mathflow_models.chat import Reply
from mathflow_models.prompt import Perception, ToolTrace

SAMPLED, SAMPLED_DESCRIPTIONS = "sampled replies", "sampled descriptions"
KEPT, CUT_OFF_DESCRIPTIONS = "short samples kept", "cut-off descriptions"
SEVERAL_MODELS, UNCONFIRMED = "several served models", "unconfirmed weights"

_Sampling = tuple[tuple[str, Any], ...]


@dataclass
class EffectiveDecoding:
    """Collects from a run's replies how they were really made, and by which models."""

    limits: dict[str, dict[_Sampling, int]] = field(default_factory=lambda: defaultdict(dict))
    """For each role and each way of sampling, the highest token limit."""
    caveats: Counter[str] = field(default_factory=Counter)
    """How many replies each caveat is about."""
    models_served: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many replies each role had from each model, by the name that its server gave."""

    def add(self, role: str, reply: Reply) -> None:
        if reply.error is not None:
            return
        if reply.model:
            self.models_served[role, reply.model] += 1
        if reply.unconfirmed:
            self.caveats[UNCONFIRMED] += 1
        # The two perception steps may have a model each, and count as one role otherwise.
        describes = role.startswith("perception")
        if describes and reply.truncated:
            self.caveats[CUT_OFF_DESCRIPTIONS] += 1
        if reply.kept:
            self.caveats[KEPT] += 1
        if reply.sampled and role != "judge":
            self.caveats[SAMPLED_DESCRIPTIONS if describes else SAMPLED] += 1
        if reply.sent is not None:
            sampling = tuple(pair for pair in reply.sent.items() if pair[0] != "max_tokens")
            limit = reply.sent.get("max_tokens") or 0
            self._note_limit("perception" if describes else role, sampling, limit)

    def add_response(self, reply: Reply, tool: ToolTrace | None) -> None:
        """Add the inference model's reply, or every turn of its tool conversation."""
        if not (tool and tool.turns):
            self.add("inference", reply)
            return
        for turn in tool.turns:
            self.add("inference", turn.reply)
            if turn.description:
                self.add("perception_ei", turn.description.reply)

    def add_perception(self, seen: Perception | None) -> None:
        if not seen:
            return
        for call in seen.ei_calls:
            self.add("perception_ei", call.reply)
        for call in seen.rp_calls:
            self.add("perception_rp", call.reply)

    @classmethod
    def merged(cls, shares: Iterable[Self]) -> Self:
        whole = cls()
        for share in shares:
            whole.caveats += share.caveats
            whole.models_served += share.models_served
            for role, sampling, limit in share._entries():
                whole._note_limit(role, sampling, limit)
        return whole

    def by_role(self) -> dict[str, list[dict[str, Any]]]:
        """Each role's settings, for results files. One that is absent was left to the server."""
        settings = defaultdict(list)
        for role, sampling, limit in sorted(self._entries(), key=repr):
            entry = {"max_tokens": limit} if limit else {}
            settings[role].append(entry | dict(sampling))
        return dict(settings)

    def served_models(self) -> list[dict[str, Any]]:
        """How many replies each role had from each model, for results files."""
        return [
            {"role": role, "model": model, "replies": count}
            for (role, model), count in sorted(self.models_served.items())
        ]

    def _entries(self) -> Iterator[tuple[str, _Sampling, int]]:
        return ((role, *entry) for role, ways in self.limits.items() for entry in ways.items())

    def _note_limit(self, role: str, sampling: _Sampling, limit: int) -> None:
        self.limits[role][sampling] = max(limit, self.limits[role].get(sampling, 0))


def roles_with_several_models(models_served: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The models of each role that had more than one, among entries of `served_models`."""
    models = defaultdict(set)
    for entry in models_served:
        models[entry["role"]].add(entry["model"])
    return {role: sorted(names) for role, names in models.items() if len(names) > 1}
