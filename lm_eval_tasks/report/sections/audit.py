"""An imported file's own marks beside our verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_uppercase

from lm_eval_tasks.interop.auditing import both_scores, disagrees
from lm_eval_tasks.report.caveats import caveats
from lm_eval_tasks.report.document import Cell, Column, Row, Section, Table
from lm_eval_tasks.report.names import scope_name
from lm_eval_tasks.report.sections.comparison import answer_of, clipped
from lm_eval_tasks.runs.scored import Scope, ScoredRun, Task

_SHOWN = 100


def audit_section(runs: Sequence[ScoredRun]) -> Section:
    scopes = [(run, scope) for run in runs for scope in run.scopes.values()]
    tables = [
        Table(
            "their-marks",
            "The file's own marks and ours",
            ["Task", "Metric"],
            [row for run, scope in scopes for row in _scores(run, scope)],
            "On the problems that the file has marks for. Both go through the same metric.",
        ),
        Table(
            "disagreements",
            "Where we disagree",
            ["Task", "Problem"],
            [row for run, s in scopes if not s.tasks[1:] for row in _disagreements(run, s)],
            "An undecided reply is not called wrong. Rescoring with a judge decides it.",
            _SHOWN,
        ),
    ]
    return Section("audit", "Audit", tables)


def _scores(run: ScoredRun, scope: Scope) -> Iterator[Row]:
    sides = list(map(_sides, scope.tasks))
    if not all(theirs.problems for theirs, _ in sides):
        return
    theirs, ours = (replace(scope, tasks=tasks) for tasks in zip(*sides, strict=True))
    for metric in ours.headline:
        if gain := ours.gain_over(theirs, metric.name):
            cells: dict[Column, Cell] = {
                ("", "Problems"): ours.count(metric.name),
                ("", "Theirs"): theirs.mean(metric.name),
                ("", "Ours"): ours.mean(metric.name),
                ("", "Ours − theirs"): gain,
                ("Right only for", "Us"): gain.gained,
                ("Right only for", "Them"): gain.lost,
            }
            said = caveats([scope], [metric.name])
            yield Row(run.name, [scope_name(scope), metric.title], cells, said)


def _sides(task: Task) -> tuple[Task, Task]:
    scores = both_scores(task.provenance, [problem.record for problem in task.problems])
    marked = [problem for problem in task.problems if problem.record.id in scores]
    theirs, ours = (
        replace(task, problems=[replace(p, scores=scores[p.record.id][side]) for p in marked])
        for side in (0, 1)
    )
    return theirs, ours


def _disagreements(run: ScoredRun, scope: Scope) -> Iterator[Row]:
    said = caveats([scope])
    for record in (problem.record for problem in scope.problems):
        item = record.item
        options = (f"({ascii_uppercase[n]}) {item.choices[n]}" for n in item.gold_indices or ())
        gold = ", ".join(options) if item.gold_indices and item.labels == "letters" else item.gold
        for attempt in filter(disagrees, record.attempts):
            theirs = attempt.their_mark and attempt.their_mark.extracted
            cells: dict[Column, Cell] = {
                ("", "Hint"): attempt.step or None,
                ("", "Gold"): clipped(gold),
                ("", "Right for"): "us" if attempt.correct else "them",
                ("", "They read"): clipped(theirs or ""),
                ("", "We read"): answer_of(attempt),
            }
            problem = (run.name, scope.name, record.id)
            yield Row(run.name, [scope_name(scope), record.id], cells, said, problem)
