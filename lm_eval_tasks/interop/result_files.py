"""The result files of other tools, as far as they are alike for every benchmark."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from lm_eval_tasks.core.records import Attempt, TheirVerdict
from lm_eval_tasks.grading import split_choices
from lm_eval_tasks.interop.formats import ExternalFile, Format, Imported
from lm_eval_tasks.sources import sheets
from lm_eval_tasks.sources.rows import Row, RowError, Spoilt, as_text
from mathflow_models.chat import Reply
from mathflow_models.reasoning import part_reasoning

RESPONSE_FIELDS = ("response", "model_answer", "model_response", "output", "prediction")
# VLMEvalKit's signs of a failed call, and what a script stores if its client returns no text.
_FAILED = re.compile(
    r"^Failed to obtain answer|Failed to obtain answer via API|^<[\w.]+ object at 0x\w+>$"
)
_ROWS_THAT_TELL = 20


@dataclass(frozen=True)
class EvalTool:
    name: str
    fields: tuple[str, ...]
    """Those that all of its files have. The first holds the response."""
    marks: tuple[str, ...] = ()
    """Any of these may hold its own verdict."""
    extracted: tuple[str, ...] = ()
    by_position: bool = False
    """Whether it knows a problem only by its place in the data."""
    unless: tuple[str, ...] = ()
    """A file that has all of these is another tool's."""

    def attempt(self, row: Row) -> Attempt:
        reply = reply_in(row, self.fields[0])
        # VLMEvalKit may keep the reasoning in a column, and lmms-eval in the unfiltered response.
        unfiltered = as_text(_only(row.get("resps"), "resps"), "resps")
        if thinking := row.label("thinking") or part_reasoning(unfiltered).reasoning:
            reply = reply.model_copy(update={"reasoning": thinking})
        return Attempt(reply=reply, their_mark=mark_in(row, self.marks, self.extracted))

    def format(
        self,
        benchmark: str,
        read: Callable[[ExternalFile, "EvalTool"], list[Imported]],
        *signs: str,
    ) -> Format:
        """`signs` are fields that together only this benchmark's files have."""

        def opened(file: ExternalFile, most: int | None = None) -> ExternalFile:
            rows = file.rows[:most]
            return replace(file, rows=list(map(_flat, rows)) if self.by_position else rows)

        def fits(file: ExternalFile) -> bool:
            return file.has(*self.fields) and not (self.unless and file.has(*self.unless))

        def tells(file: ExternalFile) -> bool:
            shown = bool(signs) and opened(file, _ROWS_THAT_TELL).has(*signs)
            return shown or file.is_named(benchmark)

        def parts(file: ExternalFile) -> list[Imported]:
            model = self._model(file, benchmark)
            return [replace(part, model=part.model or model) for part in read(opened(file), self)]

        return Format(self.name, fits, tells, parts)

    def _model(self, file: ExternalFile, benchmark: str) -> str | None:
        if self.by_position:
            return file.path.parent.name.replace("__", "/") or None
        name = re.split(f"(?i)[_-]{'-?'.join(benchmark)}", file.path.stem)[0]
        return re.sub(r"^(?:outputs?|results?|infer)(?:_|$)(?:test\w*$)?", "", name) or None


VLMEVALKIT = EvalTool(
    "VLMEvalKit",
    ("prediction", "answer"),
    ("hit", "score", "correct"),
    ("res", "extract", "extracted"),
    # One benchmark's authors keep a `prediction` beside the `response`.
    unless=("response",),
)
LMMS_EVAL = EvalTool(
    "lmms-eval",
    ("filtered_resps", "doc_id"),
    ("true_false", "scores", "acc_score", "acc", "llm_as_judge_eval"),
    ("extraction",),
    by_position=True,
)


def _flat(row: Row) -> Row:
    """lmms-eval keeps what it knows of a problem inside its metrics, or in an old log's `doc`."""
    fields: dict[str, Any] = {"question": row.get("input"), "answer": row.fields.get("target")}
    for inner in (*(v for k, v in row.fields.items() if k != "doc"), row.get("doc")):
        if isinstance(inner, dict):
            fields |= {key: value for key, value in inner.items() if value not in (None, "")}
    return row.but(**{key: value for key, value in fields.items() if key not in row})


def reply_in(row: Row, name: str) -> Reply:
    value = _only(row.raw(name), name)
    if isinstance(value, Spoilt) and value.cause == sheets.AS_CUT:
        return Reply(text=str(value), finish_reason="length")
    # A workbook's writer takes a reply that starts with an equals sign for a formula.
    text = as_text(str(value) if isinstance(value, Spoilt) and value[0] == "=" else value, name)
    if not text or _FAILED.search(text):
        return Reply(error=text or "The imported file has no response here.")
    # A workbook may have been saved again in another format since it cut the reply.
    cut = isinstance(value, str) and sheets.fills_a_cell(value)
    return Reply(text=text, finish_reason="length" if cut else None)


def mark_in(row: Row, marks: Sequence[str], extracted: Sequence[str] = ()) -> TheirVerdict | None:
    if not (name := next((name for name in marks if row.get(name) is not None), None)):
        return None
    correct = Row({name: _only(row.get(name), name)}, row.where).flag(name)
    said = row.get(*extracted)
    return TheirVerdict(correct=correct, extracted=None if said is None else str(said)[:500])


def _only(value: Any, name: str) -> Any:
    while isinstance(value, list):
        if value[1:]:
            raise RowError(f"{name} has {len(value)} entries. Import a run without repeats")
        value = value[0] if value else None
    return value


def object_in(row: Row, *names: str) -> Any:
    """A field that holds fields of its own, which a table keeps as Python prints them."""
    value = row.get(*names)
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
        value = ast.literal_eval(value) if isinstance(value, str) else value
    return value


def question_in(prompt: str) -> tuple[str, list[str]]:
    """The question and its options, from a whole prompt with instructions around them."""
    text = re.split(r"(?m)^Question: ?", prompt, maxsplit=1)[-1]
    stem, choices = split_choices(text) if re.search(r"(?m)^\(?B[.:)]", text) else (text, [])
    return stem.strip(), [
        *choices[:-1],
        *(last.partition("\n")[0].strip() for last in choices[-1:]),
    ]
