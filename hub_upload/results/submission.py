"""The submission format. Its fields are the allow-list: nothing else of a run is published."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from lm_eval_tasks.core.caveats import CaveatKind
from lm_eval_tasks.grading import Status
from lm_eval_tasks.sources.json_files import json_values
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError
from mathflow_models.prompt import Style
from mathflow_models.text import UNPRINTABLE

FORMAT = 7
"""Format 2 adds `skipped`; 3 `caveats`, `scores` and repeats; 4 `odd`; 5 `corrections`; 6
protocols, perception styles and follow-up questions; and 7 abstentions and a figure's structure."""
SINCE_FORMAT_7 = ("undescribed", "abstained", "wholly_right")
"""Metrics that any verdicts give, but that earlier submissions neither state nor show."""
FROM_TEXT = ("number_recall", "joined_f1", "collinear_f1", "circles_f1", "abstained")
"""Metrics of a description that are counted in its text, which a submission does not hold."""
MAX_BYTES = 64 * 2**20
DECODING_FLAGS = {
    "sampled": CaveatKind.SAMPLED,
    "sampled_descriptions": CaveatKind.SAMPLED_DESCRIPTIONS,
    "short_samples_kept": CaveatKind.SHORT_SAMPLES_KEPT,
    "cut_off_descriptions": CaveatKind.CUT_OFF_DESCRIPTIONS,
}
"""Entries of a task's `decoding`, and the caveats that they stand for."""
CONTROLS = re.compile(f"[\t\n{UNPRINTABLE}]")


def _visible(text: str) -> str:
    if CONTROLS.search(text) or not text.strip():
        raise ValueError("it must be one line of visible text")
    return text


Name = Annotated[str, Field(max_length=200), AfterValidator(_visible)]
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$")]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10**6)]
Settings = Annotated[dict[Word, bool | int | float | Word], Field(max_length=40)]
RoleName = Literal["perception_ei", "perception_rp", "inference"]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class FactScores(_Part):
    """How well a description matched a diagram's facts."""

    precision: Fraction
    recall: Fraction
    f1: Fraction
    number_recall: Fraction | None = None
    joined_f1: Fraction | None = None
    collinear_f1: Fraction | None = None
    circles_f1: Fraction | None = None
    abstained: Fraction | None = None


class SubmittedAnswer(_Part):
    """The verdict on one response, and whatever else a metric reads. It holds no text."""

    step: Count = 0
    repeat: Count = 0
    vote: Count | None = None
    """Among the unhinted draws, the first that gave the same answer."""
    status: Status | Literal["unscored"]
    corrected: bool = False
    """Whether the submitter gave this verdict."""
    truncated: bool = False
    undescribed: bool = False
    judge_failed: bool = False
    error: Word | None = None
    category: Word | None = None
    plots: Count = 0
    step_marks: list[Literal[0, 1]] | None = None
    """The judge's marks for the response's steps, the final answer's last."""
    facts: FactScores | None = None


class SubmittedItem(_Part):
    """One problem, with the verdict on each of its responses."""

    id: Annotated[str, Field(min_length=1, max_length=500)]
    steps: Annotated[int, Field(ge=0, le=1000)] = 0
    """The solution's steps; where facts are marked, 1 if RP is asked for after EI."""
    answers: Annotated[list[SubmittedAnswer], Field(min_length=1)]
    scores: Annotated[dict[Word, Fraction], Field(max_length=40)] = {}
    """Its metrics that do not follow from the verdicts."""


class Model(_Part):
    """A model, as far as it may be named in public."""

    engine: Word
    name: Name
    weights: Word | None = None
    """The fingerprint of a local checkpoint."""
    revision: Word | None = None
    settings: Settings = {}


class System(_Part):
    """The models under test, by their roles."""

    roles: Annotated[dict[RoleName, Model], Field(min_length=1)]
    inference_sees_images: bool = False
    perception_prompts: Word | None = None
    """A hash of how perception was asked, which covers the two fields below."""
    perception_style: Style = "facts"
    followups: Count = 0


class DataSummary(_Part):
    """Which data a task was run on."""

    from_release: bool
    """Whether the run read the benchmark's official release, on the Hub or in a known copy."""
    sample: bool
    problems: Count
    left_out: Count = 0
    """Records that no run asks, such as those without an answer."""
    skipped: Count = 0
    """Faulty records that this run left out."""
    odd: Count = 0
    """Records of the official release that could not be asked."""
    fingerprint: Word


class CorrectionCounts(_Part):
    """How much the submitter corrected. The golds and the reasons are not published."""

    golds: Count
    verdicts: Count
    dropped: Count
    fingerprint: Word


class Conditions(_Part):
    """All that decides a score, besides the models under test."""

    task_version: Count
    data: DataSummary
    wording: Word
    """The run's `prompt_hash`."""
    prompts: Word
    """A hash of every prompt as the task posed it, with any system instruction."""
    own_prompts: bool = False
    """Whether the user replaced some wording, or added a system instruction."""
    grader: Count
    """The version of whatever marked the replies."""
    judge: Model | None = None
    options: Settings = {}
    """Among them the protocol and the marking, unless both are ours."""
    departures: Annotated[list[Name], Field(max_length=20)] = []
    """The pieces of the protocol that were not as its authors have them."""
    renderer: Name | None = None
    plots: Literal["folder", "data", "drawn"] | None = None
    corrections: CorrectionCounts | None = None
    caveats: Annotated[list[Name], Field(max_length=20)] = []
    """The run's caveats that do not follow from the rest of the submission."""


class TaskResult(_Part):
    """One task's scores, with the verdicts that they add up from."""

    conditions: Conditions
    decoding: Settings = {}
    scores: dict[Word, Fraction]
    items: list[SubmittedItem]


class Submission(_Part):
    """One system's results, as a leaderboard takes them."""

    format: Literal[1, 2, 3, 4, 5, 6, 7]
    name: Name
    date: Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$")]
    release: Word
    unofficial: bool = False
    """Admits that some scores are not on a benchmark's data."""
    system: System
    groups: dict[Word, dict[Word, Fraction]] = {}
    tasks: Annotated[dict[Word, TaskResult], Field(min_length=1)]


class Faulty(UserError):
    """A submission cannot be accepted. Its `reasons` are safe to show on a page."""

    def __init__(self, reasons: list[str]) -> None:
        self.reasons = [CONTROLS.sub("?", reason)[:300] for reason in reasons[:10]]
        if len(reasons) > 10:
            self.reasons.append(f"and {len(reasons) - 10} more")
        super().__init__("; ".join(self.reasons))


def parse(value: Any) -> Submission:
    """Validate a JSON value as a submission of any format so far. Raises Faulty."""
    if not isinstance(value, dict) or type(value.get("format")) is not int:
        raise Faulty(["it is not a submission: it has no whole number as its `format`"])
    if value["format"] > FORMAT:
        raise Faulty(["it was written by a later release; upgrade lm-eval-mathflow"])
    try:
        return Submission.model_validate(value)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        raise Faulty(faults) from None


def read_submission(path: Path) -> Submission:
    """Read a submission's file. Raises Faulty, whose reasons name no folder: they are published."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
        values = [value for _, value in json_values(read_text(path), path)]
    except OSError as error:
        raise Faulty([f"it cannot be read: {error.strerror}"]) from error
    except ValueError as error:
        raise Faulty([str(error).replace(str(path), path.name)]) from error
    return parse(values[0] if len(values) == 1 else None)


def as_text(submission: Submission) -> str:
    """A submission as JSON with one item to a line, so that a pull request can be read."""
    return _layout(submission.model_dump(exclude_defaults=True), "") + "\n"


def _layout(value: Any, indent: str) -> str:
    inner = f"{indent}  "
    if isinstance(value, dict) and value:
        lines = (f"{json.dumps(key)}: {_layout(entry, inner)}" for key, entry in value.items())
        return "{\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}}}"
    if isinstance(value, list):
        lines = (json.dumps(entry, separators=(",", ":")) for entry in value)
        return "[\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
