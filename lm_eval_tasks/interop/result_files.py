"""Read the parts of other tools' result files that are alike for every benchmark."""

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
    """A program that evaluates models, described by the fields of its result files."""

    name: str
    fields: tuple[str, ...]
    """The fields that all of its files have. The first holds the response."""
    marks: tuple[str, ...] = ()
    """Any of these may hold its own verdict."""
    extracted: tuple[str, ...] = ()
    """Any of these may hold the answer that it found in the response."""
    by_position: bool = False
    """Whether it knows a problem only by its place in the data."""
    unless: tuple[str, ...] = ()
    """A file that has all of these is another tool's."""

    def attempt(self, row: Row) -> Attempt:
        """Read a row's response, with the tool's own verdict on it."""
        reply = reply_in(row, self.fields[0])
        # VLMEvalKit may keep the reasoning in a column, and lmms-eval in the unfiltered response.
        unfiltered = as_text(_only(row.get("resps"), "resps"), "resps")
        thinking = row.label("thinking") or part_reasoning(unfiltered).reasoning
        if thinking:
            reply = reply.model_copy(update={"reasoning": thinking})
        return Attempt(reply=reply, their_mark=mark_in(row, self.marks, self.extracted))

    def format(
        self,
        benchmark: str,
        read: Callable[[ExternalFile, "EvalTool"], list[Imported]],
        *signs: str,
    ) -> Format:
        """This tool's format for one benchmark.

        `signs` are fields that together only this benchmark's files have.
        """

        def flattened(file: ExternalFile, most: int | None = None) -> ExternalFile:
            rows = file.rows[:most]
            return replace(file, rows=list(map(_flat, rows)) if self.by_position else rows)

        def fits(file: ExternalFile) -> bool:
            is_another_tools = bool(self.unless) and file.has(*self.unless)
            return file.has(*self.fields) and not is_another_tools

        def tells(file: ExternalFile) -> bool:
            has_signs = bool(signs) and flattened(file, _ROWS_THAT_TELL).has(*signs)
            return has_signs or file.is_named(benchmark)

        def parts(file: ExternalFile) -> list[Imported]:
            model = self._model(file, benchmark)
            found = read(flattened(file), self)
            return [replace(part, model=part.model or model) for part in found]

        return Format(self.name, fits, tells, parts)

    def _model(self, file: ExternalFile, benchmark: str) -> str | None:
        """lmms-eval names a folder after the model, and the others start the file's name so."""
        if self.by_position:
            return file.path.parent.name.replace("__", "/") or None
        name = re.split(f"(?i)[_-]{'-?'.join(benchmark)}", file.path.stem)[0]
        return re.sub(r"^(?:outputs?|results?|infer)(?:_|$)(?:test\w*$)?", "", name) or None


VLMEVALKIT = EvalTool(
    "VLMEvalKit",
    fields=("prediction", "answer"),
    marks=("hit", "score", "correct"),
    extracted=("res", "extract", "extracted"),
    # One benchmark's authors keep a `prediction` beside the `response`.
    unless=("response",),
)
LMMS_EVAL = EvalTool(
    "lmms-eval",
    fields=("filtered_resps", "doc_id"),
    marks=("true_false", "scores", "acc_score", "acc", "llm_as_judge_eval"),
    extracted=("extraction",),
    by_position=True,
)


def _flat(row: Row) -> Row:
    """Lift a problem's fields to the top. lmms-eval has them in its metrics, or an old `doc`."""
    fields: dict[str, Any] = {"question": row.get("input"), "answer": row.fields.get("target")}
    metrics = [value for key, value in row.fields.items() if key != "doc"]
    for inner in (*metrics, row.get("doc")):
        if isinstance(inner, dict):
            fields |= {key: value for key, value in inner.items() if value not in (None, "")}
    return row.but(**{key: value for key, value in fields.items() if key not in row})


def reply_in(row: Row, name: str) -> Reply:
    """The reply in a field, marked as failed or cut off where the file shows that."""
    value = _only(row.raw(name), name)
    if isinstance(value, Spoilt) and value.cause == sheets.AS_CUT:
        return Reply(text=str(value), finish_reason="length")
    # A workbook's writer takes a reply that starts with an equals sign for a formula.
    is_false_formula = isinstance(value, Spoilt) and value.startswith("=")
    text = as_text(str(value) if is_false_formula else value, name)
    if not text or _FAILED.search(text):
        return Reply(error=text or "The imported file has no response here.")
    # A workbook may have been saved again in another format since it cut the reply.
    cut = isinstance(value, str) and sheets.fills_a_cell(value)
    return Reply(text=text, finish_reason="length" if cut else None)


def mark_in(row: Row, marks: Sequence[str], extracted: Sequence[str] = ()) -> TheirVerdict | None:
    """The tool's own verdict, from the first of the fields `marks` that has one."""
    name = next((name for name in marks if row.get(name) is not None), None)
    if name is None:
        return None
    correct = Row({name: _only(row.get(name), name)}, row.where).flag(name)
    answer = row.get(*extracted)
    return TheirVerdict(correct=correct, extracted=None if answer is None else str(answer)[:500])


def _only(value: Any, name: str) -> Any:
    """A value without the lists of one entry that lmms-eval wraps it in."""
    while isinstance(value, list):
        if len(value) > 1:
            raise RowError(f"{name} has {len(value)} entries. Import a run without repeats")
        value = value[0] if value else None
    return value


def object_in(row: Row, *names: str) -> Any:
    """A field that holds fields of its own, which a table keeps as Python prints them."""
    value = row.get(*names)
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return ast.literal_eval(value)
    return value


def question_in(prompt: str) -> tuple[str, list[str]]:
    """The question and its options, from a whole prompt with instructions around them."""
    text = re.split(r"(?m)^Question: ?", prompt, maxsplit=1)[-1]
    if not re.search(r"(?m)^\(?B[.:)]", text):
        return text.strip(), []
    stem, found = split_choices(text)
    choices = list(found)
    if choices:  # Instructions may follow the last option.
        choices[-1] = choices[-1].partition("\n")[0].strip()
    return stem.strip(), choices
