"""The problems that every model misses, and the golds that may be to blame."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from lm_eval_tasks.core.records import Item
from lm_eval_tasks.grading import resolve_gold
from lm_eval_tasks.report.caveats import caveats_of
from lm_eval_tasks.report.document import Cell, Column, Row, Section, Table
from lm_eval_tasks.report.names import scope_name
from lm_eval_tasks.report.sections.comparison import answer_of, clipped
from lm_eval_tasks.report.suspects import (
    FEWEST_MODELS,
    Sitting,
    Suspect,
    answered_tasks,
    sameness,
    suspects_in,
)
from lm_eval_tasks.runs.scored import Scope, ScoredRun
from mathflow_models.errors import counted

MISSES = "misses"
SUSPECT_GOLDS = "suspect-golds"
WHY_EMPTY = {
    MISSES: "No problem is missed by every run. That takes two or more runs of one task, each "
    "with a scored reply to the problem.",
    SUSPECT_GOLDS: f"No gold is suspect. That takes {FEWEST_MODELS} or more different models "
    "which score well above chance on a task, and which agree on another answer.",
}
_SHOWN = 20


def miss_section(runs: Sequence[ScoredRun], wanted: str = "") -> Section:
    """Empty unless several runs have one task. A list is cut short unless it is `wanted`."""
    counts, misses = [], []
    for scopes in _shared_tasks(runs):
        title, caveats = scope_name(next(iter(scopes.values()))), caveats_of(scopes.values())
        shared = _scored_in_all(scopes)
        missed = [sittings for sittings in shared if _is_missed(sittings)]
        cells: dict[Column, Cell] = {
            ("", "Runs"): len(scopes),
            ("Problems", "Scored in all"): len(shared),
            ("Problems", "Missed by all"): len(missed),
        }
        counts.append(Row("All runs", [title], cells, caveats))
        for sittings in missed:
            first, answers = sittings[0], {("", "Answers"): _answers(sittings)}
            labels, cells = [first.problem.record.id], _about(first) | answers
            misses.append(Row(title, labels, cells, caveats, problem=_link(first)))
    tables = [
        Table(
            "miss-counts", "How many problems every run misses", ["Task"], counts, of_models=False
        ),
        Table(
            MISSES,
            "Problems that every run misses",
            ["Problem"],
            misses,
            "No reply without a hint is right. A problem that a run lacks, or left unscored or "
            "undescribed, is not listed.",
            max_rows=None if wanted == MISSES else _SHOWN,
            of_models=False,
        ),
        Table(
            SUSPECT_GOLDS,
            "Suspect golds",
            ["Problem"],
            list(map(_suspect_row, suspects_in(runs))),
            "Strong models agree on another answer, and none gives the gold. Models share their "
            "mistakes, so most such golds are right: check each against its picture.",
            max_rows=None if wanted == SUSPECT_GOLDS else _SHOWN,
            of_models=False,
        ),
    ]
    return Section(MISSES, "Common misses", tables)


def _shared_tasks(runs: Sequence[ScoredRun]) -> Iterator[dict[ScoredRun, Scope]]:
    """Each task that several runs have, as it is in each of them."""
    by_name: dict[str, dict[ScoredRun, Scope]] = defaultdict(dict)
    for run in runs:
        for task in answered_tasks(run):
            by_name[task.name][run] = run.scopes[task.name]
    return (scopes for scopes in by_name.values() if len(scopes) > 1)


def _scored_in_all(scopes: dict[ScoredRun, Scope]) -> list[list[Sitting]]:
    """The problems of which every run has replies without a hint, all of them marked."""
    first, *others = (
        {
            sameness(problem): Sitting(run, scope.tasks[0], problem)
            for problem in scope.problems
            if (replies := problem.record.unhinted)
            and not any(r.status == "unscored" or r.undescribed for r in replies)
        }
        for run, scope in scopes.items()
    )
    shared = (key for key in first if all(key in other for other in others))
    return [[own[key] for own in (first, *others)] for key in shared]


def _is_missed(sittings: Sequence[Sitting]) -> bool:
    return not any(reply.correct for *_, problem in sittings for reply in problem.record.unhinted)


def _answers(sittings: Sequence[Sitting]) -> str:
    given = Counter(answer_of(reply) for *_, own in sittings for reply in own.record.unhinted)
    # A sign of multiplication would read as a part of the answer.
    said = (f"{answer} ({counted(count, 'time')})" for answer, count in given.most_common())
    return clipped("; ".join(said))


def _suspect_row(suspect: Suspect) -> Row:
    run, task, problem = suspect.example
    cells = _about(suspect.example) | {
        ("", "Agreed answer"): clipped(_with_options(problem.record.item, suspect.answer)),
        ("", "Models"): ", ".join(suspect.models),
    }
    caveats = caveats_of([run.scopes[task.name]])
    return Row(suspect.task, [problem.record.id], cells, caveats, problem=_link(suspect.example))


def _about(sitting: Sitting) -> dict[Column, Cell]:
    item = sitting.problem.record.item
    return {("", "Question"): str(clipped(item.question)), ("", "Gold"): clipped(_gold(item))}


def _with_options(item: Item, answer: str) -> str:
    """An answer, with the text of each option that it names."""
    indices = resolve_gold(answer, item.choices, item.labels) if item.choices else None
    return ", ".join(map(item.option, indices or ())) or answer


def _gold(item: Item) -> str:
    return ", ".join(map(item.option, item.gold_indices or ())) or item.gold


def _link(sitting: Sitting) -> tuple[str, str, str]:
    return sitting.run.name, sitting.task.name, sitting.problem.record.id
