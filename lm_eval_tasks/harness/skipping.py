"""What `skip_faulty` leaves out of a data set."""

from dataclasses import replace
from typing import Any

from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.dataset import DataSet, Problem, try_each


def without_faulty(data: DataSet[Problem], benchmark: Benchmark[Problem]) -> DataSet[Problem]:
    """Every problem is tried, so that `--limit` and `--samples` count only sound ones."""

    def tried(problem: Problem) -> Problem:
        benchmark.check(problem, data)
        benchmark.description(problem)
        return problem

    problems, faults = try_each(tried, data.problems)
    sound = replace(data, problems=problems, faults=[], skipped=data.faults + faults)
    sound.skipped += sound.keep_whole(benchmark.bundle)
    return sound


def like_version(
    data: DataSet[Problem], loaded: DataSet[Any], sound: DataSet[Any]
) -> DataSet[Problem]:
    """Versions are compared and averaged, so leave out what another one, `loaded`, has to skip."""
    # A record that could not be read has no known id: it may be any that the version lacks.
    suspects = {problem.id for problem in (data if loaded.faults else loaded).problems}
    lost = suspects - {problem.id for problem in sound.problems}
    faults = [f"problem {p.id}: faulty in another version" for p in data.problems if p.id in lost]
    problems = [problem for problem in data.problems if problem.id not in lost]
    return replace(data, problems=problems, skipped=data.skipped + faults)
