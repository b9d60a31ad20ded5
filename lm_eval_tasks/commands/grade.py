"""`mathflow grade`: grade anyone's outputs."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.commands.settings import JudgeOption, Metadata, MoreMetadata, read_metadata
from mathflow_models.errors import UserError

if TYPE_CHECKING:
    from lm_eval_tasks.records import Record
    from lm_eval_tasks.sources.rows import Row

_STATUSES = ("correct", "wrong", "no_answer", "undecided", "unscored")


def grade_file(
    file: Annotated[Path, typer.Argument(help="JSON, JSON Lines, CSV or Parquet rows.")],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    judge: JudgeOption = None,
    out: Annotated[Path | None, typer.Option(help="Write the verdicts here.")] = None,
) -> None:
    """Grade rows of response and gold, with optional choices and question.

    Prints a JSON verdict for each row, and the totals on standard error.
    """
    from lm_eval_tasks.judging.check import check_judge
    from lm_eval_tasks.judging.judge import Judge
    from lm_eval_tasks.marking import Marker
    from lm_eval_tasks.options import CommonOptions

    chosen = read_metadata(metadata, more, judge=judge)
    for name in chosen:
        if not name.startswith("judge") or name in ("judge_errors", "judge_steps"):
            raise UserError(f"grade takes judge, judge_scope and the judge's options, not {name}.")
    if out and out.exists() and out.samefile(file):
        raise UserError(f"--out would overwrite {file}. Name another file.")
    options = CommonOptions.from_metadata(chosen)
    records = _read(file)
    if referee := Judge.from_options(options):
        check_judge(referee, images=False)
    Marker(options).score(records, referee)
    lines = "".join(f"{json.dumps(_verdict(record), ensure_ascii=False)}\n" for record in records)
    if out:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(lines, encoding="utf-8")
        except OSError as error:
            raise UserError(f"Cannot write {out}: {error.strerror}.") from error
    else:
        print(lines, end="", flush=True)
    counts = Counter(record.attempts[0].status for record in records)
    print(
        f"{len(records)} rows, accuracy {counts['correct'] / len(records):.4f}: "
        + ", ".join(f"{counts[status]} {status.replace('_', ' ')}" for status in _STATUSES),
        file=sys.stdout if out else sys.stderr,
    )


def _read(file: Path) -> "list[Record]":
    from lm_eval_tasks.sources.rows import RowError, read_rows

    records, faults = [], []
    for number, row in enumerate(read_rows(file), 1):
        try:
            records.append(_record(row, number))
        except RowError as error:
            faults.append(f"\n  {row.where}: {error}")
    if faults or not records:
        more = f"\n  ... and {len(faults) - 20} more" if len(faults) > 20 else ""
        raise UserError(f"Cannot grade {file}:{''.join(faults[:20]) or ' it has no rows.'}{more}")
    return records


def _record(row: "Row", number: int) -> "Record":
    from lm_eval_tasks.grading import split_choices
    from lm_eval_tasks.records import Attempt, Item, Record
    from lm_eval_tasks.sources.rows import RowError
    from mathflow_models.chat import Reply

    gold = (
        ", ".join(row.texts("gold")) if isinstance(row.get("gold"), list) else row.literal("gold")
    )
    if "response" not in row or not gold:
        raise RowError(f"it needs response and gold; it has {', '.join(map(str, row.fields))}")
    if len(choices := row.texts("choices")) == 1 and not (choices := split_choices(choices[0])[1]):
        raise RowError('choices should be a list, such as ["3", "4"]')
    if (labels := row.text("labels") or "letters") not in ("letters", "numbers"):
        raise RowError(f"labels should be letters or numbers, not {labels!r}")
    item = Item.model_validate(
        {"question": row.text("question"), "gold": gold, "choices": choices, "labels": labels}
    )
    cut_off = row.text("truncated").lower() in ("true", "1", "yes")
    reply = Reply(text=row.literal("response"), finish_reason="length" if cut_off else None)
    return Record(
        id=row.text("id") or row.key or str(number), item=item, attempts=[Attempt(reply=reply)]
    )


def _verdict(record: "Record") -> dict[str, Any]:
    [attempt] = record.attempts
    verdict = attempt.model_dump()["verdict"]
    judged = attempt.judgements.get("answer")
    reason = {"judge": judged.error or attempt.judged("answer")["reason"]} if judged else {}
    return {"id": record.id, "correct": attempt.correct, **verdict, **reason}
