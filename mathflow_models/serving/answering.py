"""A client's conversation as a job of the pipeline."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mathflow_models.chat import Decoding, Message, Reply, Request, images_in
from mathflow_models.errors import UserError
from mathflow_models.pipeline import Pipeline
from mathflow_models.prompt import Prompt, Trace
from mathflow_models.scheduler import Job
from mathflow_models.serving.faults import bad_field, failed_call, undescribed
from mathflow_models.serving.requests import unsupported

_ONLY_FOR_SAMPLING = ("top_p", "top_k", "seed")
# A seed is not among them: if a model takes none, the cache still repeats its sample.
_MUST_BE_APPLIED = ("temperature", "top_p", "top_k", "repetition_penalty")


@dataclass(frozen=True)
class Answer:
    """What the pipeline made of one request."""

    text: str
    reasoning: str
    """The descriptions, any follow-up questions, and the inference model's own reasoning."""
    truncated: bool
    replies: Sequence[Reply]
    """Those of every stage. The last is the one that `text` comes from."""


class Answerer:
    """Makes a job of each conversation. A client's settings win over the inference role's own."""

    def __init__(self, pipeline: Pipeline) -> None:
        """Raises UserError if the models' calls are bound to fail."""
        self._defaults = Decoding(**pipeline.inference.chosen)
        self._solver = replace(pipeline.inference, chosen={})
        self._pipeline = replace(pipeline, inference=self._solver)
        self._perceivers = pipeline.roles[:-1]
        self._solver_sees = pipeline.inference_sees_images or not self._perceivers
        for role in self._perceivers:
            role.engine.check(images=True)
        self._solver.engine.check(images=pipeline.inference_sees_images)

    def job(self, conversation: Sequence[Message], settings: Mapping[str, Any]) -> Job[Answer]:
        """Raises Fault at once, before anything is paid for, if a setting would not work."""
        if self._solver_sees and images_in(conversation):
            try:
                self._solver.engine.check(images=True)
            except UserError as error:
                raise bad_field("messages", str(error), "invalid_image") from None
        settings = self._with_effect(settings)
        wanted = self._defaults.model_copy(update=settings)
        sent = self._solver.engine.effective_decoding(Request((), self._solver.decoding(wanted)))
        _check_applied(settings, sent, (*_MUST_BE_APPLIED, "max_tokens"))
        is_new_sample = self._samples(wanted) and "seed" not in settings
        # Under one number, all who ask would get the first one's sample from the cache.
        draw = secrets.randbits(53) if is_new_sample else 0
        return self._answer(conversation, settings, wanted, draw)

    def _samples(self, wanted: Decoding) -> bool:
        perception_samples = any(role.decoding().temperature for role in self._perceivers)
        return perception_samples or not self._solver.is_greedy(wanted)

    def _with_effect(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Without what clients send by habit and changes no reply, so that they share the cache."""
        kept = dict(settings)
        if not self._samples(self._defaults.model_copy(update=kept)) and kept.get("top_k") != 1:
            kept = {name: value for name, value in kept.items() if name not in _ONLY_FOR_SAMPLING}
        if kept.get("top_p") == 1:
            kept["top_p"] = None
        return kept

    def _answer(
        self,
        conversation: Sequence[Message],
        settings: Mapping[str, Any],
        wanted: Decoding,
        draw: int,
    ) -> Job[Answer]:
        history: list[Message] = []
        replies: list[Reply] = []
        for message in conversation[:-1]:
            history.append((yield from self._as_solver_reads(message, replies)))
        prompt = Prompt(conversation[-1].parts, history=tuple(history))
        trace = yield from self._pipeline.solve(prompt, wanted, draw)
        replies += _replies_in(trace)
        if trace.reply.error:
            raise failed_call(trace.reply.error, replies)
        if trace.undescribed:
            raise undescribed()
        # Some models show only in their first reply that they take no such setting.
        _check_applied(settings, trace.reply.sent or {}, _MUST_BE_APPLIED)
        reasoning = "\n\n".join(filter(None, self._thoughts(trace)))
        if trace.tool and trace.tool.error:  # It only asked again when no question was left.
            return Answer("", reasoning, truncated=True, replies=replies)
        return Answer(trace.reply.spoken, reasoning, trace.reply.truncated, replies)

    def _as_solver_reads(self, message: Message, replies: list[Reply]) -> Job[Message]:
        """An earlier message with its pictures described, as they were when it was the last."""
        prompt = Prompt(message.parts)
        if not self._pipeline.describes(prompt):
            return message
        seen = yield from self._pipeline.describe(prompt)
        replies += seen.replies
        if seen.error:
            raise failed_call(seen.error, replies)
        if self._pipeline.leaves_blind(seen):
            raise undescribed()
        body = prompt.body if self._solver_sees else prompt.blind_body()
        return Message.of("user", *body, self._pipeline.prompts.as_text(seen))

    def _thoughts(self, trace: Trace) -> Iterator[str | None]:
        if trace.perception:
            yield self._pipeline.prompts.as_text(trace.perception)
        if not trace.tool:
            yield trace.reply.reasoning
            return
        for turn in trace.tool.turns:
            yield turn.reply.reasoning
            if turn.kind == "tool":
                yield from (turn.reply.spoken, turn.result)


def _check_applied(
    settings: Mapping[str, Any], sent: Mapping[str, Any], names: Sequence[str]
) -> None:
    for name in names:
        if settings.get(name) is not None and sent.get(name) != settings[name]:
            raise unsupported(name, "the inference model would not apply it")


def _replies_in(trace: Trace) -> Iterator[Reply]:
    if trace.perception:
        yield from trace.perception.replies
    if not trace.tool:
        yield trace.reply
        return
    for turn in trace.tool.turns:
        yield turn.reply
        if turn.description:
            yield turn.description.reply
