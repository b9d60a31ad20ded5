"""Released names that the catalogue has replaced. Only the table of forwardings leads here."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, Literal

from lm_eval_tasks import catalog
from lm_eval_tasks.flowverse.benchmark import unhinted
from lm_eval_tasks.flowverse.data import FlowVerseProblem
from lm_eval_tasks.records import Item
from mathflow_models.images import Image

Kind = StrEnum("Kind", list(catalog.benchmarks()))  # type: ignore[misc]
BenchmarkData = Literal[*(r.option for r in catalog.releases().values())]  # type: ignore[valid-type]
BENCHMARKS = {name: release.title for name, release in catalog.releases().items()}
HEADLINE = {m.name: m.title for kind in catalog.benchmarks().values() for m in kind.headline()}
VERSIONS = {
    task.variant: (
        tuple(re.findall(r"{{(\w+)}}", task.config["doc_to_text"].split("else")[0])),
        next(iter(task.config["doc_to_image"]), None),
    )
    for task in (catalog.tasks()[n] for n in (*catalog.members_of("flowverse"), "flowverse_raw"))
}
"""The text fields and the image field of each FlowVerse version."""


def version_text(problem: FlowVerseProblem, version: str) -> str:
    return unhinted(version).view(problem).text


def item_for(problem: FlowVerseProblem, version: str, images: Sequence[Image]) -> Item:
    return unhinted(version).item(problem, unhinted(version).view(problem), images)


def task_configs(benchmark: str) -> list[Mapping[str, Any]]:
    return [task.config for task in catalog.tasks(benchmark).values()]


def known_tasks() -> dict[str, Mapping[str, Any]]:
    return {name: task.config for name, task in catalog.tasks().items()}


def known_groups() -> dict[str, Mapping[str, Any]]:
    return {name: group.config for name, group in catalog.groups().items()}


def score_options(task: str) -> list[str]:
    return catalog.tasks()[task].benchmark.options_class.plain()


def published_size(task: str) -> int | None:
    known = catalog.tasks()[task]
    return catalog.release(known.benchmark.name).size(known.variant)


def score_section(runs: Sequence[Any]) -> Any:
    from lm_eval_tasks.runs.report.scores import score_sections

    return score_sections(runs)[0]
