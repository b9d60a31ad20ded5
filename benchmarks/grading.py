"""Agreement and speed of the rule-based grader, beside a tuned Math-Verify baseline.

MATHFLOW_CORPORA=FOLDER python benchmarks/grading.py [--rows FILE] [--disagreements]
"""

import argparse
import json
import logging
import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lm_eval_tasks.grading import grade, symbolic

Row = dict[str, Any]


class Result(NamedTuple):
    statuses: list[str]
    wall_seconds: float
    cpu_seconds: float


def cpu_time() -> float:
    return sum(os.times()[:4])


def measure(status_of: Callable[[Row], str], rows: list[Row]) -> Result:
    """One cold pass: a second would be served from both graders' caches."""
    wall, cpu = time.perf_counter(), cpu_time()
    statuses = [status_of(row) for row in rows]
    symbolic.stop()  # A child's CPU time is counted only once it has ended.
    return Result(statuses, time.perf_counter() - wall, cpu_time() - cpu)


def disagreements(rows: list[Row], result: Result) -> list[Row]:
    pairs = zip(rows, result.statuses, strict=True)
    return [row for row, status in pairs if row["correct"] != (status == "correct")]


def table_row(name: str, rows: list[Row], result: Result) -> str:
    errors, right = disagreements(rows, result), sum(row["correct"] for row in rows)
    rejects = sum(row["correct"] for row in errors)
    return (
        f"| {name} | {1 - len(errors) / len(rows):.2%} "
        f"| {len(errors) - rejects}/{len(rows) - right} | {rejects}/{right} "
        f"| {result.statuses.count('undecided') / len(rows):.1%} "
        f"| {len(rows) / result.wall_seconds:.0f} | {len(rows) / result.cpu_seconds:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=Path, help="labelled rows (default: the corpus's dev.jsonl)")
    parser.add_argument("--disagreements", action="store_true", help="list our errors by id")
    arguments = parser.parse_args()
    if not os.environ.get("MATHFLOW_CORPORA"):
        sys.exit("Set MATHFLOW_CORPORA to the folder that holds grading/dev.jsonl.")
    folder = Path(os.environ["MATHFLOW_CORPORA"]) / "grading"
    with (arguments.rows or folder / "dev.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]

    ours = measure(
        lambda r: grade(r["response"], r["gold"], r["choices"], r["question"]).status, rows
    )
    baseline = runpy.run_path(str(folder / "baseline_math_verify.py"))["grade"]
    logging.getLogger("math_verify").setLevel(logging.CRITICAL)
    theirs = measure(lambda row: "correct" if baseline(row, "tuned") else "wrong", rows)

    print(
        "| Grader | Agreement | False accepts | False rejects | Undecided | Rows/s | Rows/CPU s |"
    )
    print("|---|---|---|---|---|---|---|")
    print(table_row("`grade`", rows, ours))
    print(table_row("Math-Verify, tuned", rows, theirs))
    print(
        f"\n{len(rows)} rows; {theirs.wall_seconds / ours.wall_seconds:.1f}x by wall time, "
        f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}x by CPU time"
    )
    if arguments.disagreements:
        print(*(row["id"] for row in disagreements(rows, ours)), sep="\n")


if __name__ == "__main__":
    main()
