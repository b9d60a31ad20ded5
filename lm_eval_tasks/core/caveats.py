"""Caveats: the few words that stand beside a score, so that it cannot pass for something else.

Code asks for a caveat's kind, and never reads its words.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Self

from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import OURS
from mathflow_models.adapter import effective_decoding
from mathflow_models.errors import counted

_SEPARATOR = "; "


class CaveatKind(Enum):
    """Why a score needs a caveat.

    A value is the label that every caveat of its kind shows. Results files and submissions store a
    kind by that label, so it never changes. `_MEANINGS` can be reworded freely.
    """

    SAMPLE_DATA = "sample data"
    SKIPPED = "skipped"
    ODD_RECORDS = "odd records"
    OTHER_SIZE = "not the benchmark"
    CORRECTED = "corrected"
    BLIND = "blind control"
    ORACLE = "oracle control"
    COPY = "run on a copy of the data"
    PARTIAL_RUN = "partial run"
    NO_FAIR_SAMPLE = "not a fair sample"
    OWN_PROMPTS = "own prompts"
    DERIVED = "derived"
    PUBLISHED = "published under another protocol"
    IMPORTED = "imported"
    PROTOCOL = "protocol"
    MARKING = "marking"
    DEPARTURES = "not as theirs"
    INCOMPLETE_BUNDLES = "incomplete groups"
    REPEATED = "repeated"
    PLOT_TOOL = "with the plot tool"
    SAMPLED = effective_decoding.SAMPLED
    SAMPLED_DESCRIPTIONS = effective_decoding.SAMPLED_DESCRIPTIONS
    SHORT_SAMPLES_KEPT = effective_decoding.KEPT
    SEVERAL_MODELS = effective_decoding.SEVERAL_MODELS
    UNCONFIRMED_WEIGHTS = effective_decoding.UNCONFIRMED
    CUT_OFF_DESCRIPTIONS = effective_decoding.CUT_OFF_DESCRIPTIONS
    SELF_DRAWN_PLOTS = "self-drawn plots"
    UNSCORED = "unscored"
    UNDESCRIBED = "undescribed"
    MODEL_LABELLED = "model-labelled"
    UNLIKE = "not like for like"
    NOT_AS_PUBLISHED = "not on the published problems"
    REMARK = ""
    """Its words say all that there is to say, and nothing depends on it."""

    @property
    def meaning(self) -> str:
        """What it means for the score, as the rest of a sentence. Empty if the label says it."""
        return _MEANINGS.get(self, "")


CONTROLS = {"blind": CaveatKind.BLIND, "oracle": CaveatKind.ORACLE}
"""The task options that take the pictures away from the solver, each with its caveat."""
_MEANINGS = {
    CaveatKind.SAMPLE_DATA: "these problems are generated, so the scores are not the benchmark's.",
    CaveatKind.SKIPPED: "skip_faulty left out faulty records, so the scores are not on the whole "
    "data.",
    CaveatKind.ODD_RECORDS: "these records of the official release cannot be asked, so the scores "
    "are on the others. The provenance names them.",
    CaveatKind.OTHER_SIZE: "the data does not have the published number of problems.",
    CaveatKind.CORRECTED: "the user mended golds or verdicts, or dropped problems, so the scores "
    "are not the benchmark's.",
    CaveatKind.BLIND: "the pictures were left out, so the scores are a floor, and not the "
    "benchmark's.",
    CaveatKind.ORACLE: "the data's own descriptions stood in for the pictures, so the scores are a "
    "ceiling, and not the benchmark's.",
    CaveatKind.COPY: "its data was not recognised as the official release, so its problems may be "
    "others.",
    CaveatKind.PARTIAL_RUN: "only some of the data's problems were evaluated. They are a fair "
    "sample, unless a caveat says that they are not.",
    CaveatKind.NO_FAIR_SAMPLE: "the run took the first problems of the file, or those that were "
    "named, so the whole data's score may lie far outside the interval.",
    CaveatKind.OWN_PROMPTS: "a file or an instruction replaced built-in wording, or a system "
    "instruction was added.",
    CaveatKind.DERIVED: "a user's YAML file defined the task, so the scores are not the official "
    "task's.",
    CaveatKind.PUBLISHED: "these figures are quoted. Their prompts, graders or decoding are not "
    "those of the runs beside them.",
    CaveatKind.IMPORTED: "another tool collected these responses, and they were marked here.",
    CaveatKind.PROTOCOL: "the run followed that of the benchmark's authors or of VLMEvalKit, and "
    "not ours. Compare scores only within one protocol.",
    CaveatKind.MARKING: "the replies were marked by the rules of that name. Compare scores only "
    "under one marking.",
    CaveatKind.DEPARTURES: "these pieces differ from the protocol, so the score may differ from a "
    "published one.",
    CaveatKind.INCOMPLETE_BUNDLES: "some problems lack others that they are scored with, so only "
    "accuracy counts them.",
    CaveatKind.REPEATED: "each question was drawn several times, and scores are means over the "
    "draws.",
    CaveatKind.PLOT_TOOL: "the solver could make plots, which the benchmark's protocol does not "
    "offer.",
    CaveatKind.SAMPLED: "the solver did not decode greedily, so another run will score "
    "differently.",
    CaveatKind.SAMPLED_DESCRIPTIONS: "the perception model did not decode greedily.",
    CaveatKind.SHORT_SAMPLES_KEPT: "only the cut-off samples were drawn again, which favours short "
    "reasoning.",
    CaveatKind.SEVERAL_MODELS: "one role's replies come from several models, as when an alias "
    "moves.",
    CaveatKind.UNCONFIRMED_WEIGHTS: "stored replies were used, though their server could not show "
    "that it still has the same weights.",
    CaveatKind.CUT_OFF_DESCRIPTIONS: "some ended at the token limit.",
    CaveatKind.SELF_DRAWN_PLOTS: "the provided plots are our drawings, not those of the "
    "benchmark's authors.",
    CaveatKind.UNDESCRIBED: "the perception model abstained on a picture that the solver cannot "
    "see, so these replies are missing and earn 0.",
    CaveatKind.UNLIKE: "the problems, prompts or grading differ between the runs.",
}
_EXPLAINED_BY_THEIR_DETAIL = {
    CaveatKind.ODD_RECORDS,
    CaveatKind.OTHER_SIZE,
    CaveatKind.CORRECTED,
    CaveatKind.INCOMPLETE_BUNDLES,
}
_WHOSE = {
    OURS: "lm-eval-mathflow",
    "authors": "the benchmark's authors",
    "vlmevalkit": "VLMEvalKit",
}
_ADVICE = {
    CaveatKind.CUT_OFF_DESCRIPTIONS: " Raise perception_max_tokens.",
    CaveatKind.UNDESCRIBED: " A solver that can see gets them with inference_sees_images=true.",
}


@dataclass(frozen=True)
class Caveat:
    """One thing that a reader must know of a score. It is shown as its label and its detail."""

    kind: CaveatKind
    detail: str = ""
    """What follows the label, from the space or comma on, as in " 3 times"."""
    count: int | None = None
    """What precedes the label, as in "3 unscored". Only reports give one, and none is stored."""
    side: str = ""
    """Which of two compared runs it is about, if not both: "A", "B" or "baseline"."""

    def __str__(self) -> str:
        text = self.kind.value + self.detail
        if self.count is not None:
            text = f"{self.count:,} {text}"
        return f"{self.side}: {text}" if self.side else text

    def as_sentence(self) -> str:
        """With its meaning but no advice, to stand under a table or figure that is shown alone."""
        whose = _WHOSE.get(self.detail.strip())
        if whose and self.kind in (CaveatKind.PROTOCOL, CaveatKind.MARKING) and not self.side:
            return f"Under the {self.kind.value} of {whose}."
        text = str(self)
        text = text[0].upper() + text[1:]
        if self.side or self.kind in _EXPLAINED_BY_THEIR_DETAIL or not self.kind.meaning:
            return f"{text}."
        return f"{text}: {self.kind.meaning}"

    @classmethod
    def remark(cls, words: str) -> Self:
        """A caveat of no particular kind."""
        return cls(CaveatKind.REMARK, words)

    @classmethod
    def from_stored(cls, text: str) -> Self:
        """Read one back from a results file or a submission. An unknown label makes a remark."""
        fitting = (kind for kind in CaveatKind if text.startswith(kind.value))
        kind = max(fitting, key=lambda kind: len(kind.value))
        return cls(kind, text.removeprefix(kind.value))


def as_text(caveats: Iterable[Caveat]) -> str:
    """The caveats on one line, which is also how a provenance stores them."""
    return _SEPARATOR.join(map(str, caveats))


def stored_in(provenance: Provenance) -> list[Caveat]:
    """Those that a task wrote down as it ran. `runs.caveats` adds what follows from its data."""
    texts = provenance.caveat.split(_SEPARATOR) if provenance.caveat else []
    found = [of_control(provenance), *map(Caveat.from_stored, texts), *of_protocol(provenance)]
    return list(dict.fromkeys(filter(None, found)))


def store(provenance: Provenance, caveats: Iterable[Caveat]) -> None:
    """Write a task's caveats down, but for those of its protocol, which rescoring can change."""
    changing = of_protocol(provenance)
    lasting = (caveat for caveat in dict.fromkeys(caveats) if caveat not in changing)
    provenance.caveat = as_text(lasting) or None


def explained(caveats: Iterable[Caveat]) -> list[str]:
    """A sentence for each kind among these caveats, with any advice."""
    present = {caveat.kind for caveat in caveats}
    return [
        f"{kind.value.capitalize()}: {kind.meaning}{_ADVICE.get(kind, '')}"
        for kind in CaveatKind
        if kind in present and kind.meaning
    ]


def skipped(count: int, kept: int) -> Caveat | None:
    """For the faulty records that `skip_faulty` left out, if there are any."""
    return Caveat(CaveatKind.SKIPPED, f" {count:,} of {count + kept:,} records") if count else None


def odd_records(count: int, kept: int) -> Caveat | None:
    """For the records of an official release that cannot be asked, if there are any."""
    if not count:
        return None
    return Caveat(CaveatKind.ODD_RECORDS, f": {count:,} of {count + kept:,} left out")


def incomplete_bundles(count: int, total: int) -> Caveat | None:
    """For the bundles of which an imported file lacks some problems, if there are any."""
    return Caveat(CaveatKind.INCOMPLETE_BUNDLES, f": {count:,} of {total:,}") if count else None


def corrected(provenances: Iterable[Provenance]) -> Caveat | None:
    """For the user's corrections of these tasks together, if there are any."""
    found = [provenance.corrections for provenance in provenances if provenance.corrections]
    counts = []
    if golds := sum(own.golds for own in found):
        counts.append(counted(golds, "gold"))
    if verdicts := sum(own.verdicts for own in found):
        counts.append(counted(verdicts, "verdict"))
    if dropped := sum(len(own.dropped) for own in found):
        counts.append(f"{dropped:,} dropped")
    return Caveat(CaveatKind.CORRECTED, f": {', '.join(counts)}") if counts else None


def joined(caveats: Iterable[Caveat], provenances: Sequence[Provenance]) -> list[Caveat]:
    """The caveats of several tasks, each once, and with the tasks' corrections added up."""
    separate = {corrected([provenance]) for provenance in provenances}
    kept = [caveat for caveat in dict.fromkeys(caveats) if caveat not in separate]
    total = corrected(provenances)
    return [*kept, total] if total else kept


def control_of(provenances: Iterable[Provenance]) -> str | None:
    """Which of the `CONTROLS` all of these tasks were run as, if any."""
    options = [provenance.options for provenance in provenances]
    return next((n for n in CONTROLS if options and all(own.get(n) for own in options)), None)


def of_control(provenance: Provenance) -> Caveat | None:
    """For a task that was run as a control."""
    control = control_of([provenance])
    return Caveat(CONTROLS[control]) if control else None


def has_control(caveats: Iterable[Caveat]) -> bool:
    """Whether the figures beside these caveats are a control's, and so are not to be ranked."""
    return any(caveat.kind in CONTROLS.values() for caveat in caveats)


def of_protocol(provenance: Provenance) -> list[Caveat]:
    """Name a task's protocol and marking, unless both are ours, and where it departs from them."""
    protocol = provenance.protocol or OURS
    found = []
    if protocol != OURS:
        found.append(Caveat(CaveatKind.PROTOCOL, f" {protocol}"))
    if provenance.marking != protocol:
        found.append(Caveat(CaveatKind.MARKING, f" {provenance.marking}"))
    if provenance.departures:
        found.append(Caveat(CaveatKind.DEPARTURES, f": {', '.join(provenance.departures)}"))
    return found


def in_harness_table(provenances: Sequence[Provenance]) -> list[Caveat]:
    """What lm-eval's own table says beside the name of a task, or of a group of these."""
    stored = (caveat for provenance in provenances for caveat in stored_in(provenance))
    return joined(stored, provenances)
