"""Each run against the first, problem by problem."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lm_eval_tasks import catalog
from lm_eval_tasks.core.records import Attempt
from lm_eval_tasks.report.caveats import UNLIKE, caveats, scored_row
from lm_eval_tasks.report.comparability import is_unlike
from lm_eval_tasks.report.contrasts import flip_cells, sentence
from lm_eval_tasks.report.document import Cell, Column, Finding, Row, Section, Table
from lm_eval_tasks.report.names import ROLES, scope_name
from lm_eval_tasks.report.tables import (
    benchmarks_in,
    headlines,
)
from lm_eval_tasks.runs.models import role_names
from lm_eval_tasks.runs.scored import Problem, Scope, ScoredRun, pairs

_LONGEST_ANSWER = 60


class Comparison:
    """Run B against run A, on the problems that both have."""

    def __init__(self, a: ScoredRun, b: ScoredRun) -> None:
        self.a, self.b = a, b
        self.name = f"A: {a.name}, B: {b.name}"
        shared = [name for name in a.tasks if name in b.tasks]
        self.pairs = {name: pairs(a.tasks[name], b.tasks[name]) for name in shared}
        both = {problem for task in self.pairs.values() for pair in task for problem in pair}
        self.scopes = [
            (scope.only(both), b.scopes[name].only(both))
            for name, scope in a.scopes.items()
            if name in b.scopes and all(self.pairs[task.name] for task in scope.tasks)
        ]
        outer = {scope.name for scope in b.outer_scopes}
        self.outer_scopes = [sides for sides in self.scopes if sides[0].name in outer]

    def flips(self, task: str) -> Iterator[tuple[Problem, Problem]]:
        scored = (pair for pair in self.pairs[task] if all("acc" in side.scores for side in pair))
        return ((a, b) for a, b in scored if a.scores["acc"] != b.scores["acc"])

    def rows(self) -> Iterator[Row]:
        for before, after in self.scopes:
            for metric in before.headline:
                if not (gain := after.gain_over(before, metric.name)):
                    continue
                cells = {
                    ("", "Problems"): after.count(metric.name),
                    ("", "A"): before.mean(metric.name),
                    ("", "B"): after.mean(metric.name),
                    ("", "B − A"): gain,
                    **flip_cells("", gain),
                }
                said = self._caveats(before, after, metric.name)
                yield Row(self.name, [scope_name(before), metric.title], cells, said)

    def findings(self) -> Iterator[Finding]:
        inner = {task.name for scope, _ in self.scopes if scope.tasks[1:] for task in scope.tasks}
        for before, after in self.scopes:
            if before.name not in inner and (gain := after.gain_over(before, "acc")):
                text = sentence("Going from A to B", gain)
                said = self._caveats(before, after)
                yield Finding(self.name, scope_name(before), text, gain, said)

    def flip_rows(self) -> Iterator[Row]:
        for before, after in (pair for pair in self.scopes if pair[0].name in self.pairs):
            said = self._caveats(before, after)
            for a, b in self.flips(before.name):
                cells: dict[Column, Cell] = {
                    ("", "B"): "gained" if b.scores["acc"] > a.scores["acc"] else "lost",
                    ("", "Gold"): clipped(b.record.item.gold),
                    ("", "A said"): _answers(a),
                    ("", "B said"): _answers(b),
                }
                problem = (self.b.name, before.name, b.record.id)
                yield Row(self.name, [scope_name(before), b.record.id], cells, said, problem)

    def _caveats(self, before: Scope, after: Scope, *metrics: str) -> list[str]:
        first, second = caveats([before], metrics), caveats([after], metrics)
        # A count is one run's own, even if the other has as many.
        both = [caveat for caveat in first if caveat in second and not caveat[0].isdigit()]
        sides = (("A", first), ("B", second))
        own = [f"{side}: {caveat}" for side, said in sides for caveat in said if caveat not in both]
        return both + own + [UNLIKE] * self.is_unlike(before)

    def is_unlike(self, scope: Scope) -> bool:
        return is_unlike(self.a, self.b, scope.tasks)

    def joint_caveats(self, before: Scope, after: Scope, *metrics: str) -> list[str]:
        """Those of both sides, for where the runs are not called A and B."""
        return [*caveats([before, after], metrics), *[UNLIKE] * self.is_unlike(before)]


def comparison_section(runs: Sequence[ScoredRun], flips: int) -> Section:
    comparisons = [Comparison(runs[0], run) for run in runs[1:]]
    differences = Table(
        "differences",
        "Paired differences",
        ["Task", "Metric"],
        [row for comparison in comparisons for row in comparison.rows()],
        "On the problems that both runs have. McNemar's test is exact, and takes the versions of "
        "a problem as one trial.",
    )
    flipped = Table(
        "flips",
        "Problems that flipped",
        ["Task", "Problem"],
        [row for comparison in comparisons for row in comparison.flip_rows()],
        "Answers without a hint.",
        flips,
    )
    tables = [*(ablation_table(runs, name) for name in benchmarks_in(runs)), differences, flipped]
    findings = [finding for comparison in comparisons for finding in comparison.findings()]
    return Section("comparison", "Comparison", tables, findings)


def _answers(problem: Problem) -> str:
    said = Counter(map(answer_of, problem.record.unhinted))
    counted = clipped("; ".join(f"{text} ×{count}" for text, count in said.items()))
    return counted if said.total() > 1 else next(iter(said))


def answer_of(attempt: Attempt) -> str:
    said = clipped((attempt.verdict and attempt.verdict.extracted) or "")
    if attempt.status in ("correct", "wrong") and said:
        return said
    return f"{said} ({str(attempt.status).replace('_', ' ')})"


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_ANSWER else f"{text[:_LONGEST_ANSWER]}…"


def ablation_table(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    outer = (scope for run in runs for scope in run.outer_scopes if scope.benchmark == benchmark)
    shown = dict.fromkeys(scope.name for scope in outer)
    rows = []
    for run in runs:
        scopes = [run.scopes[name] for name in shown if name in run.scopes]
        row = scored_row(run.name, _models(run), headlines(scopes), scopes)
        rows += [row] if scopes else []
    labels = [f"{role} model" for role in ROLES.values()]
    note = "Without an EI or RP model, the inference model reads the image itself."
    title = f"Ablation on {catalog.release(benchmark).title}"
    return Table(f"{benchmark}-ablation", title, labels, rows if len(rows) > 1 else [], note)


def _models(run: ScoredRun) -> list[str]:
    if not (roles := run.pipeline.get("roles")):
        # Of an imported run's pipeline, nothing is known.
        absent = "unknown" if run.results["config"]["model"] == "imported" else "none"
        return [absent, absent, run.model]
    ei, rp, inference = (
        "+".join(role_names(roles[role])) if role in roles else "none" for role in ROLES
    )
    both = len(roles) > 1 and run.pipeline["inference_sees_images"]
    return [ei, rp, f"{inference} (also sees the image)" if both else inference]
