"""`mathflow grade`: grade anyone's outputs."""

import json
import sys
from collections import Counter
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.commands.settings import JudgeOption, Metadata, MoreMetadata, read_metadata
from mathflow_models.errors import UserError

if TYPE_CHECKING:
    from lm_eval_tasks.records import Record
    from lm_eval_tasks.sources.rows import Row

_STATUSES = ("correct", "wrong", "no_answer", "undecided", "unscored")
_REQUIRED = ("response", "gold")
_OPTIONAL = ("id", "question", "choices", "labels", "truncated")


def grade_file(
    file: Annotated[str, typer.Argument(help="CSV, TSV, xlsx, JSON (Lines), Parquet or a Hub id.")],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    judge: JudgeOption = None,
    out: Annotated[Path | None, typer.Option(help="Write the verdicts here.")] = None,
) -> None:
    """Grade rows of response and gold, with optional choices and question.

    Prints a JSON verdict for each row, and the totals on standard error.
    """
    from lm_eval_tasks.harness.judge_check import check_judge
    from lm_eval_tasks.judging.judge import Judge
    from lm_eval_tasks.marking import Marker
    from lm_eval_tasks.options import CommonOptions
    from lm_eval_tasks.runs.replacing import check_replaceable, replacing

    chosen = read_metadata(metadata, more, judge=judge)
    for name in chosen:
        if not name.startswith("judge") or name in ("judge_errors", "judge_steps"):
            raise UserError(f"grade takes judge, judge_scope and the judge's options, not {name}.")
    if out:
        check_replaceable(out, _holds_verdicts)
    options = CommonOptions.from_metadata(chosen)
    records = _read(str(file))
    if referee := Judge.from_options(options):
        check_judge(referee, images=False)
    Marker(options).score(records, referee)
    lines = "".join(f"{json.dumps(_verdict(record), ensure_ascii=False)}\n" for record in records)
    if out:
        with replacing(out) as draft:
            draft.write_text(lines, encoding="utf-8")
    else:
        print(lines, end="", flush=True)
    counts = Counter(record.attempts[0].status for record in records)
    print(
        f"{len(records)} rows, accuracy {counts['correct'] / len(records):.4f}: "
        + ", ".join(f"{counts[status]} {status.replace('_', ' ')}" for status in _STATUSES),
        file=sys.stdout if out else sys.stderr,
    )


def _holds_verdicts(path: Path) -> bool:
    from lm_eval_tasks.records import Mark

    needed, known = {"correct", "rule"}, {"id", "correct", "judge", *Mark.model_fields}
    with path.open("rb") as file:
        try:
            return all(needed <= json.loads(line).keys() <= known for line in file)
        except (ValueError, AttributeError, RecursionError):
            return False


def _read(file: str) -> "list[Record]":
    from lm_eval_tasks.dataset import try_each
    from lm_eval_tasks.sources.discovery import read_table

    rows, _ = read_table(file, "FILE", _REQUIRED, _OPTIONAL)
    if rows and (missing := [name for name in _REQUIRED if not any(name in r for r in rows)]):
        has = ", ".join(map(str, rows[0].fields))[:300]
        raise UserError(f"{file} has no column {' or '.join(missing)}. Its columns are {has}.")
    numbers = count(1)
    records, faults = try_each(lambda row: _record(row, next(numbers)), rows)
    if faults or not records:
        listed = "".join(f"\n  {fault}" for fault in faults[:20]) or " it has no rows."
        more = f"\n  ... and {len(faults) - 20} more" if len(faults) > 20 else ""
        raise UserError(f"Cannot grade {file}:{listed}{more}")
    return records


def _record(row: "Row", number: int) -> "Record":
    from lm_eval_tasks.kit.choices import by_key, read_choices
    from lm_eval_tasks.records import Attempt, Item, Record
    from lm_eval_tasks.sources.rows import RowError, whole_latex
    from mathflow_models.chat import Reply

    gold = (
        ", ".join(row.texts("gold")) if isinstance(row.get("gold"), list) else row.literal("gold")
    )
    if "response" not in row or "gold" not in row:
        raise RowError(f"it needs response and gold; it has {', '.join(map(str, row.fields))}")
    if not gold:
        raise RowError("its gold is empty. Fill it in, or remove the row")
    whole_latex(row, "gold", "choices")
    # Several options stand as they are, since one that was a picture is empty.
    choices, cell = row.texts("choices"), row.get("choices")
    if len(choices) == 1:
        choices = read_choices(row, "choices", may_start_with_none=True)
    elif isinstance(cell, dict) and all(len(str(key)) == 1 for key in cell):
        choices = by_key(row, "choices")
    if (labels := row.text("labels") or "letters") not in ("letters", "numbers"):
        raise RowError(f"labels should be letters or numbers, not {labels!r}")
    item = Item.model_validate(
        {"question": row.text("question"), "gold": gold, "choices": choices, "labels": labels}
    )
    cut_off = row.flag("truncated")
    reply = Reply(text=row.literal("response"), finish_reason="length" if cut_off else None)
    return Record(
        id=row.label("id") or row.key or str(number), item=item, attempts=[Attempt(reply=reply)]
    )


def _verdict(record: "Record") -> dict[str, Any]:
    [attempt] = record.attempts
    verdict = attempt.model_dump()["verdict"]
    judged = attempt.judgements.get("answer")
    reason = {"judge": judged.error or attempt.judged("answer")["reason"]} if judged else {}
    return {"id": record.id, "correct": attempt.correct, **verdict, **reason}
