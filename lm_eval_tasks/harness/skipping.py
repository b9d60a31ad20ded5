"""What `skip_faulty` leaves out of a data set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.dataset import DataSet, Problem
from lm_eval_tasks.sources.rows import RowError


def without_faulty(data: DataSet[Problem], benchmark: Benchmark[Problem]) -> DataSet[Problem]:
    """Every problem is tried, so that `--limit` and `--samples` count only sound ones."""
    problems, skipped = [], list(data.faults)
    for problem in data.problems:
        try:
            benchmark.check(problem, data)
            problems.append(problem)
        except RowError as error:
            skipped.append(f"problem {problem.id}: {error}")
    return replace(data, problems=problems, faults=[], skipped=skipped)


def in_common(data: DataSet[Problem], versions: Sequence[DataSet[Any]]) -> DataSet[Problem]:
    """Versions are compared and averaged, so what one of them lacks is left out of all."""
    ids = {problem.id for problem in data.problems}
    kept = ids.intersection(*({problem.id for problem in other.problems} for other in versions))
    lost = [f"problem {name}: another version lacks it" for name in sorted(ids - kept)]
    problems = [problem for problem in data.problems if problem.id in kept]
    return replace(data, problems=problems, skipped=data.skipped + lost)


def caveat(data: DataSet[Any]) -> str | None:
    count = len(data.skipped)
    return f"skipped {count:,} of {count + len(data.problems):,} records" if count else None
