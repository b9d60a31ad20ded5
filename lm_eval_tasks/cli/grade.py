"""`mathflow grade`: grade anyone's outputs."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lm_eval_tasks.cli.settings import JudgeOption, Metadata, MoreMetadata, read_metadata
from mathflow_models.errors import UserError

if TYPE_CHECKING:
    from lm_eval_tasks.core.records import Record

_STATUSES = ("correct", "wrong", "no_answer", "undecided", "unscored")


def grade_file(
    file: Annotated[str, typer.Argument(help="CSV, TSV, xlsx, JSON (Lines), Parquet or a Hub id.")],
    more: MoreMetadata = None,
    metadata: Metadata = None,
    judge: JudgeOption = None,
    out: Annotated[Path | None, typer.Option(help="Write the verdicts here.")] = None,
) -> None:
    """Grade rows of response and gold, with optional options and question.

    Prints a JSON verdict for each row, and the totals on standard error.
    """
    from lm_eval_tasks.interop.loose_responses import KeyedScorer, read_responses
    from lm_eval_tasks.options import CommonOptions
    from lm_eval_tasks.runs.overwriting import check_replaceable, replacing
    from lm_eval_tasks.scoring import score_records
    from lm_eval_tasks.scoring.judge import Judge
    from mathflow_models.context import RunContext

    chosen = read_metadata(metadata, more, judge=judge)
    for name in chosen:
        if not name.startswith("judge") or name in ("judge_errors", "judge_steps"):
            raise UserError(f"grade takes judge, judge_scope and the judge's options, not {name}.")
    if out:
        check_replaceable(out, _holds_verdicts)
    options = CommonOptions.from_metadata(chosen)
    records = read_responses(str(file))
    context = RunContext.of(max_cost=None)
    score_records(KeyedScorer(options), records, Judge.from_options(options, context))
    lines = "".join(f"{json.dumps(_verdict(record), ensure_ascii=False)}\n" for record in records)
    if out:
        with replacing(out) as draft:
            draft.write_text(lines, encoding="utf-8")
    else:
        print(lines, end="", flush=True)
    counts = Counter(record.attempts[0].status for record in records)
    accuracy = counts["correct"] / len(records)
    totals = ", ".join(f"{counts[status]} {status.replace('_', ' ')}" for status in _STATUSES)
    summary = f"{len(records)} rows, accuracy {accuracy:.4f}: {totals}"
    print(summary, file=sys.stdout if out else sys.stderr)


def _holds_verdicts(path: Path) -> bool:
    """Whether every line of a file is one that this command writes."""
    from lm_eval_tasks.core.records import StoredVerdict

    needed = {"correct", "rule"}
    known = {"id", "correct", "judge", *StoredVerdict.model_fields}
    with path.open("rb") as file:
        try:
            return all(needed <= json.loads(line).keys() <= known for line in file)
        except (ValueError, AttributeError, RecursionError):
            return False


def _verdict(record: "Record") -> dict[str, Any]:
    [attempt] = record.attempts
    line = {"id": record.id, "correct": attempt.correct, **attempt.model_dump()["verdict"]}
    if judgement := attempt.judgements.get("answer"):
        line["judge"] = judgement.error or attempt.judged("answer")["reason"]
    return line
