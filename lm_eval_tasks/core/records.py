"""The record that each logged sample carries as its `doc`. It holds all that regrading needs."""

import re
from itertools import groupby
from string import ascii_uppercase
from typing import Any, Literal

from pydantic import BaseModel, Field

from lm_eval_tasks.core.drawn import Drawn
from lm_eval_tasks.grading import Labels, PartVerdict, Status
from mathflow_models.chat import Reply
from mathflow_models.prompt import Perception, ToolTrace
from mathflow_models.support.hashing import digest

RECORD_FORMAT = 2
"""Format 2 has several draws of each request."""
CORRECTED_FORMAT = 3
"""Format 3 has corrections. Only corrected tasks have it, so earlier releases open the rest."""
PROTOCOL_FORMAT = 4
"""Format 4 was asked or marked under another protocol, which earlier releases would not name."""
OURS = "mathflow"
"""The name of our own protocol and marking."""
ProtocolName = Literal["mathflow", "authors", "vlmevalkit"]
ErrorKind = Literal["perception", "reasoning", "knowledge"]
Cause = Literal["guess", "rounding", "judge", "order"]
REPLY_CODE = re.compile("r[0-9a-f]{8}")


class Item(BaseModel):
    """A problem as graders see it, which may be more than the solver saw."""

    question: str
    gold: str
    choices: list[str] = []
    gold_indices: list[int] | None = None
    labels: Labels = "letters"
    images: list[str] = []
    """Content hashes."""
    image_labels: list[str] = []
    solution: str | None = None
    steps: int = 0
    """How many steps the reference solution has."""
    facts: dict[str, list[str]] = {}
    """For perception: the gold `ei` and `rp`, and what is `given` and so earns nothing."""
    drawn: Drawn | None = Field(None, exclude_if=lambda value: value is None)
    """For perception: the gold structure, where the data has it."""
    tags: dict[str, Any] = {}
    """What results can be broken down by: subject, language and so on."""

    @property
    def gold_letters(self) -> str:
        """The letters of the right options, as in `AC`. Empty if the gold names no option."""
        return "".join(ascii_uppercase[index] for index in self.gold_indices or ())

    def option(self, index: int) -> str:
        """An option with its label, as in `B. 35°`."""
        label = ascii_uppercase[index] if self.labels == "letters" else index + 1
        return f"{label}. {self.choices[index]}"


class StoredVerdict(BaseModel):
    """The verdict on one response, with the answer that was found and the rule that decided."""

    status: Status | Literal["unscored"]
    extracted: str | None = None
    rule: str
    parts: list[PartVerdict] = []
    """The verdict on each part of an answer in several parts."""
    cause: Cause | None = Field(None, exclude_if=lambda value: value is None)
    """Under another project's marking, what decided beyond reading the answer: the choice of an
    option that the response did not name, rounding or a tolerance, their judge's opinion, or
    options that their data has in another order than the prompt had."""


class Judgement(BaseModel):
    """One question to the judge: its answer, or why there is none, and every reply it took."""

    answer: dict[str, Any] | None = None
    error: str | None = None
    replies: list[Reply] = []


class TheirVerdict(BaseModel):
    """What the tool that collected an imported response made of it."""

    correct: bool
    extracted: str | None = None


class GoldCorrection(BaseModel):
    """Why the user mended an item's gold, and what the data set has."""

    reason: str
    original_gold: str
    original_indices: list[int] | None = None


class VerdictCorrection(BaseModel):
    """The user's own verdict on one reply, and the one that it overruled."""

    reason: str
    correct: bool
    reply: str
    """The code of that reply."""
    original_verdict: StoredVerdict | None = None


class ErrorLabel(BaseModel):
    """The kind of error that the user found in one reply. No score depends on it."""

    kind: ErrorKind
    reason: str = ""


class Attempt(BaseModel):
    """One request and its response."""

    step: int = 0
    """The last solution step given as a hint; 0 for none."""
    repeat: int = Field(0, exclude_if=lambda value: not value)
    """Which draw it is, from 0."""
    vote: int | None = Field(None, exclude_if=lambda value: value is None)
    """Among several unhinted draws, the first that gave the same answer."""
    hint_states_answer: bool = False
    prompt: list[dict[str, Any]] = []
    reply: Reply = Reply()
    tool: ToolTrace | None = None
    undescribed: bool = Field(False, exclude_if=lambda value: not value)
    """True if there is no reply because perception abstained, and the solver cannot see."""
    facts: dict[str, Any] | None = None
    """For perception: the facts that were matched, missed and extra."""
    verdict: StoredVerdict | None = None
    """None only in a `--predict_only` run."""
    rule_verdict: StoredVerdict | None = None
    """What the rules said, where the judge had the last word."""
    judgements: dict[str, Judgement] = {}
    their_mark: TheirVerdict | None = Field(None, exclude_if=lambda value: value is None)
    their_judgements: dict[str, str | None] = Field({}, exclude_if=lambda value: not value)
    """What an imported file's own judge said, by marking and stage. None where it failed."""
    markings: dict[str, StoredVerdict] = Field({}, exclude_if=lambda value: not value)
    """The verdict under each marking that was applied, if any but ours was."""
    correction: VerdictCorrection | None = Field(None, exclude_if=lambda value: value is None)
    error_label: ErrorLabel | None = Field(None, exclude_if=lambda value: value is None)

    @property
    def reply_code(self) -> str:
        """What a correction calls this reply. Its letter keeps a spreadsheet from changing it."""
        return f"r{digest([self.step, self.reply.text, self.reply.reasoning])[:8]}"

    @property
    def status(self) -> str | None:
        return self.verdict.status if self.verdict else None

    @property
    def correct(self) -> bool:
        return self.status == "correct"

    @property
    def unscored(self) -> bool:
        return self.status == "unscored" or any(j.error for j in self.judgements.values())

    @property
    def has_reply(self) -> bool:
        """False if a call failed, or if the solver could not answer for want of a description."""
        return self.reply.error is None and not self.undescribed

    @property
    def ended_on_tool_request(self) -> bool:
        return bool(self.tool and self.tool.turns and self.tool.turns[-1].kind == "tool")

    @property
    def concluded(self) -> bool:
        """Whether the model said something, after its reasoning, that could be its answer."""
        return bool(self.reply.spoken) and not self.ended_on_tool_request

    @property
    def solver_replies(self) -> list[Reply]:
        """Each message of the inference model. A conversation's `reply` is only its last."""
        turns = self.tool.turns if self.tool else []
        return [turn.reply for turn in turns] or ([] if self.undescribed else [self.reply])

    @property
    def perception_replies(self) -> list[Reply]:
        """What the perception model said in its conversation, of screenshots or to questions."""
        turns = self.tool.turns if self.tool else []
        return [turn.description.reply for turn in turns if turn.description]

    def judged(self, question: str) -> dict[str, Any]:
        """The judge's answer to `question`; empty if it was not asked or failed."""
        return (self.judgements[question].answer or {}) if question in self.judgements else {}


class Record(BaseModel):
    """One problem of a run, with every response to it and the verdicts on them."""

    record_format: int = RECORD_FORMAT
    id: str
    item: Item
    perception: Perception | None = None
    attempts: list[Attempt]
    originals: dict[str, str] = Field({}, exclude_if=lambda value: not value)
    """The fields of the data that other projects' markings need, and that `item` lacks."""
    lacks_images: bool = Field(False, exclude_if=lambda value: not value)
    """True if it was imported, and a picture that the model saw was not found."""
    correction: GoldCorrection | None = Field(None, exclude_if=lambda value: value is None)

    @property
    def original_item(self) -> Item:
        """The item with the data set's own gold."""
        if not self.correction:
            return self.item
        gold, indices = self.correction.original_gold, self.correction.original_indices
        return self.item.model_copy(update={"gold": gold, "gold_indices": indices})

    @property
    def unhinted(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.step]

    @property
    def is_repeated(self) -> bool:
        """Whether the problem was drawn more than once."""
        return bool(self.attempts) and self.attempts[-1].repeat > 0

    @property
    def draws(self) -> list["Record"]:
        """The record as each draw alone would have left it."""
        if not self.is_repeated:
            return [self]
        runs = groupby(self.attempts, key=lambda attempt: attempt.repeat)
        return [self.model_copy(update={"attempts": list(own)}) for _, own in runs]

    def seconds_of(self, attempt: Attempt) -> float | None:
        """The time of a response's calls, as if made one after another. None if any is unknown.

        Responses that share a description each count its time, since each would have needed it.
        """
        seen = self.perception or Perception()
        replies = [*seen.replies, *attempt.perception_replies, *attempt.solver_replies]
        known = [reply.seconds for reply in replies if reply.seconds is not None]
        return sum(known) if len(known) == len(replies) and not attempt.reply.error else None
