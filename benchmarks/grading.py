"""Agreement and speed of the rule-based grader, beside a tuned Math-Verify baseline.

MATHFLOW_CORPORA=FOLDER python benchmarks/grading.py [--rows FILE] [--part PART] [--disagreements]
"""

import argparse
import hashlib
import json
import logging
import os
import re
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval_tasks.grading import grade
from lm_eval_tasks.grading.comparing import symbolic

Row = dict[str, Any]
COLUMNS = (
    "Grader", "Agreement", "False accepts", "False rejects", "Silent rejects", "Undecided",
    "Rows/s", "Rows/CPU s",
)  # fmt: skip


class Measurement(NamedTuple):
    """A grader's status for each row, and the time that it took over them all."""

    statuses: list[str]
    wall_seconds: float
    cpu_seconds: float


def is_set_aside(row: Row) -> bool:
    """Whether a row's problem is in the third that rules must not be written on."""
    problem = " ".join((row["question"] or row["gold"]).split())
    return int(hashlib.sha256(problem.encode()).hexdigest(), 16) % 3 == 0


def load_rows(path: Path, part: str) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    if part == "aside":
        return [row for row in rows if is_set_aside(row)]
    if part == "working":
        return [row for row in rows if not is_set_aside(row)]
    return rows


def our_status(row: Row) -> str:
    texts = (row[field] for field in ("response", "gold", "choices", "question"))
    return grade(*texts, truncated=row.get("truncated", False)).status


def untagged(row: Row) -> Row:
    """A row with only the content of its answer tag, since the baseline does not read tags."""
    tagged = re.findall(r"(?is)<(answer|conclusion)>(.*?)</\1>", row["response"])
    return {**row, "response": tagged[-1][1].strip()} if tagged else row


def cpu_time() -> float:
    """User and system time, of this process and of its children that have ended."""
    return sum(os.times()[:4])


def measure(status_of: Callable[[Row], str], rows: list[Row]) -> Measurement:
    """Time one cold pass. A second would be served from both graders' caches."""
    wall, cpu = time.perf_counter(), cpu_time()
    statuses = [status_of(row) for row in rows]
    symbolic.stop()  # A child's CPU time is counted only once it has ended.
    return Measurement(statuses, time.perf_counter() - wall, cpu_time() - cpu)


def disagreements(rows: list[Row], result: Measurement) -> list[tuple[Row, str]]:
    pairs = zip(rows, result.statuses, strict=True)
    return [(row, status) for row, status in pairs if row["correct"] != (status == "correct")]


def table_row(name: str, rows: list[Row], result: Measurement) -> str:
    errors = [status for _, status in disagreements(rows, result)]
    right = sum(row["correct"] for row in rows)
    accepts = errors.count("correct")
    # A right answer called `wrong` or `no_answer` is one that no judge would see.
    silent = errors.count("wrong") + errors.count("no_answer")
    return (
        f"| {name} | {1 - len(errors) / len(rows):.2%} "
        f"| {accepts}/{len(rows) - right} | {len(errors) - accepts}/{right} | {silent} "
        f"| {result.statuses.count('undecided') / len(rows):.1%} "
        f"| {len(rows) / result.wall_seconds:.0f} | {len(rows) / result.cpu_seconds:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="dev.jsonl", help="a file of the corpus, or a path")
    parser.add_argument(
        "--part",
        choices=["all", "working", "aside"],
        default="all",
        help="`aside` is a third of the problems, chosen by hash, and `working` is the rest",
    )
    parser.add_argument("--disagreements", action="store_true", help="list our errors by id")
    arguments = parser.parse_args()
    if not os.environ.get("MATHFLOW_CORPORA"):
        sys.exit("Set MATHFLOW_CORPORA to the folder that holds grading/dev.jsonl.")
    folder = Path(os.environ["MATHFLOW_CORPORA"]) / "grading"
    path = Path(arguments.rows)
    rows = load_rows(path if path.exists() else folder / path, arguments.part)

    ours = measure(our_status, rows)
    baseline = runpy.run_path(str(folder / "baseline_math_verify.py"))["grade"]
    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    theirs = measure(lambda row: "correct" if baseline(untagged(row), "tuned") else "wrong", rows)

    print("| " + " | ".join(COLUMNS) + " |")
    print("|---" * len(COLUMNS) + "|")
    print(table_row("`grade`", rows, ours))
    print(table_row("Math-Verify, tuned", rows, theirs))
    print(
        f"\n{len(rows)} rows; {theirs.wall_seconds / ours.wall_seconds:.1f}x by wall time, "
        f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x by CPU time"
    )
    if arguments.disagreements:
        for row, status in disagreements(rows, ours):
            print(row.get("id", row["gold"]), status)


if __name__ == "__main__":
    main()
