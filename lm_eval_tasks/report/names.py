"""What reports call tasks, metrics and tags."""

import re
from collections.abc import Iterable, Mapping, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import TAGS
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.runs.scored import Scope, ScoredRun

ROLES = {"perception_ei": "EI", "perception_rp": "RP", "inference": "Inference"}
_TAGS = {
    "zh": "Chinese",
    "en": "English",
    "fa": "Persian",
    "multi_choice": "Multiple choice",
    "free_form": "Free form",
}
_TERMS = {
    "DI": "is descriptive information: what a problem's diagram shows, in words.",
    "EI": "is essential information: the given values, without which it cannot be solved.",
    "RP": "are reasoned properties: what can be derived from the diagram on the way to the answer.",
}
_WORDS = {"en": "EN", "fa": "FA", "test": "test", "testmini": "testmini"}


def tag_name(value: object) -> str:
    return _TAGS.get(str(value), str(value))


def tag_names(value: object) -> list[str]:
    """A tag may list several kinds, under each of which its problem counts."""
    return [tag_name(kind) for kind in (value if isinstance(value, list) else [value])]


def tag_titles(benchmark: str, present: Iterable[str]) -> Mapping[str, str]:
    """The tags to break scores down by, with their titles, for problems that have these tags."""
    if (chosen := declared(benchmark).tags) is not None:
        return chosen
    return {tag: TAGS.get(tag) or tag.replace("_", " ").capitalize() for tag in present}


def variant_name(scope: Scope) -> str:
    """A scope's name within its benchmark: All, Text Centric, Tool Konkour EN."""
    return short_name(scope.name, scope.benchmark) if scope.tasks[0].built_in else scope.name


def short_name(task: str, benchmark: str) -> str:
    if task == benchmark:
        return "All"
    if not task.startswith(benchmark):
        return task
    return " ".join(_WORDS.get(w, w.title()) for w in task[len(benchmark) + 1 :].split("_"))


def scope_name(scope: Scope) -> str:
    title, built_in = catalog.release(scope.benchmark).title, scope.tasks[0].built_in
    if built_in and scope.name in (own := catalog.release(scope.benchmark).task_titles):
        return own[scope.name]
    is_alone = built_in and len(catalog.tasks(scope.benchmark)) == 1
    return title if is_alone else f"{title} {variant_name(scope)}"


def terms(runs: Sequence[ScoredRun], tables: str) -> dict[str, str]:
    """What to explain: metrics in the leaderboard's words, and abbreviations that are used."""
    tasks = [task for run in runs for task in run.tasks.values()]
    metrics = {m.title: m.about for task in tasks for m in task.headline if m.about}
    used = set(re.findall(r"\b[A-Z]{2}\b", tables))
    if any(problem.record.perception for task in tasks for problem in task.problems):
        used |= {"EI", "RP"}
    return metrics | {term: meaning for term, meaning in _TERMS.items() if term in used}
