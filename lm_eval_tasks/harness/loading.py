"""Load a task's data, and tell whether it is the benchmark's official release."""

from collections.abc import Iterator, Mapping
from typing import Any

from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.dataset import DataSet, Problem
from lm_eval_tasks.sources.discovery import NoRecords


def load_identified(benchmark: Benchmark[Problem]) -> DataSet[Problem]:
    """Load a task's data, with `official` set if it is the release by address or by content."""
    data = benchmark.load()
    release = catalog.release(benchmark.name)
    named = getattr(benchmark.options, release.option, None) or ""
    if release.is_on_hub(named, data.source):
        data.official = True
        # A release may have a field of its own that is named like our mark of a sample.
        data.sample = False
    elif release.known:
        docs = [benchmark.doc(problem) for problem in data.problems]
        data.official = release.known.recognises(
            benchmark.variant, docs, len(data.faults), data.pictures, data.file
        )
    return data


def load_whole(benchmark: Benchmark[Problem]) -> DataSet[Problem]:
    """As `load_identified`, with a fault for each problem whose bundle is incomplete."""
    data = load_identified(benchmark)
    data.faults += data.keep_whole(benchmark.bundle)
    return data


def load_tasks(
    name: str, metadata: Mapping[str, Any], misses: list[NoRecords]
) -> Iterator[tuple[Benchmark[Any], DataSet[Any]]]:
    """Each of a benchmark's tasks with its data. One whose data is not there adds to `misses`."""
    options = catalog.task_options().from_metadata(metadata)
    loaded: dict[str, DataSet[Any]] = {}
    for task in catalog.tasks(name).values():
        benchmark = task.benchmark(task.variant, options)
        try:
            if benchmark.data_name not in loaded:
                loaded[benchmark.data_name] = load_whole(benchmark)
        except NoRecords as error:
            misses.append(error)
        else:
            benchmark.fit_to(loaded[benchmark.data_name])
            yield benchmark, loaded[benchmark.data_name]
