"""CoT-E of responses from anywhere, marked and added up as our tasks do it."""

from collections.abc import Sequence
from typing import TypeVar

from lm_eval_tasks import cot_e
from lm_eval_tasks.core.records import Attempt, Item, Record
from lm_eval_tasks.grading import GRADER_VERSION, resolve_gold
from lm_eval_tasks.metrics import averaged
from lm_eval_tasks.scoring import Scorer, score_records
from mathflow_models.chat import Reply
from mathflow_models.errors import UserError
from mathflow_models.support.settings import parse_settings

_Value = TypeVar("_Value")


def compute_cot_e(
    predictions: Sequence[Sequence[str | None]],
    references: Sequence[str],
    *,
    questions: Sequence[str | None] | None = None,
    choices: Sequence[Sequence[str] | None] | None = None,
    truncated: Sequence[Sequence[bool] | None] | None = None,
    alpha: float = cot_e.PAPER_ALPHA,
    protocol: str = "paper",
) -> dict[str, float]:
    """Grade responses, and return their CoT-E with the other metrics of a run.

    Each prediction is a problem's unhinted response and then its hinted ones. A response of None
    is a failed call.
    """
    options = parse_settings(cot_e.CotOptions, {"cot_alpha": alpha, "cot_protocol": protocol})
    count = len(predictions)
    if not count:
        raise UserError("There are no predictions.")
    given = zip(
        predictions,
        _one_each("references", references, count),
        _one_each("questions", questions, count),
        _one_each("choices", choices, count),
        _one_each("truncated", truncated, count),
        strict=True,
    )
    records = [_record(index, *problem) for index, problem in enumerate(given)]
    marked = zip(records, score_records(Scorer(options), records, None), strict=True)
    rows = [row | cot_e.scores(record, options) for record, row in marked]
    scores = {name: float(value) for name, value in averaged(rows).items()}
    return scores | {"grader": GRADER_VERSION}


def _one_each(name: str, values: Sequence[_Value] | None, count: int) -> Sequence[_Value | None]:
    if values is None:
        return [None] * count
    if isinstance(values, str) or len(values) != count:
        raise UserError(f"{name} must be a list with an entry for each of the {count} problems.")
    return values


def _record(
    index: int,
    responses: Sequence[str | None],
    gold: str | None,
    question: str | None,
    choices: Sequence[str] | None,
    truncated: Sequence[bool] | None,
) -> Record:
    if not responses or isinstance(responses, str) or isinstance(choices, str):
        raise UserError(f"Problem {index}: its responses, and any choices, must be lists of texts.")
    if not gold or not gold.strip():
        raise UserError(f"Problem {index} has no reference. Leave it out.")
    if truncated is not None and len(truncated) != len(responses):
        raise UserError(f"Problem {index}: truncated needs a flag for each response.")
    indices = resolve_gold(gold, choices) if choices else None
    item = Item(
        question=question or "",
        gold=gold,
        choices=list(choices or ()),
        gold_indices=list(indices) if indices else None,
        steps=len(responses) - 1,
    )
    flags = truncated or [False] * len(responses)
    attempts = [
        Attempt(step=step, reply=_reply(text, is_cut))
        for step, (text, is_cut) in enumerate(zip(responses, flags, strict=True))
    ]
    return Record(id=str(index), item=item, attempts=attempts)


def _reply(text: str | None, is_cut: bool) -> Reply:
    if text is None:
        return Reply(error="no response")
    return Reply(text=text, finish_reason="length" if is_cut else None)
