"""Each run against the first, problem by problem."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lm_eval_tasks import catalog
from lm_eval_tasks.core.caveats import Caveat
from lm_eval_tasks.core.records import Attempt
from lm_eval_tasks.report.caveats import UNLIKE, caveats_of
from lm_eval_tasks.report.comparability import is_unlike
from lm_eval_tasks.report.contrasts import flip_cells, sentence
from lm_eval_tasks.report.document import Cell, Column, Finding, Row, Section, Table
from lm_eval_tasks.report.names import ROLES, scope_name
from lm_eval_tasks.report.problem_tables import Answer, ProblemTable
from lm_eval_tasks.report.protocols import protocols_of
from lm_eval_tasks.report.tables import benchmarks_in, headlines, scored_row
from lm_eval_tasks.runs.model_names import role_names
from lm_eval_tasks.runs.scored import Scope, ScoredProblem, ScoredRun, pairs
from mathflow_models.errors import counted

COMPARISON = "comparison"
FLIPS = ("Against the first run", "Gained or lost")
"""The menu and the value by which a page lists the problems that flipped."""
_LONGEST_ANSWER = 60


class Comparison:
    """Run B against run A, on the problems that both have."""

    def __init__(self, a: ScoredRun, b: ScoredRun) -> None:
        self.a = a
        self.b = b
        self.name = f"A: {a.name}, B: {b.name}"
        shared = [name for name in a.tasks if name in b.tasks]
        self.pairs = {name: pairs(a.tasks[name], b.tasks[name]) for name in shared}
        """For each task, each problem as A and as B answered it."""
        paired = {problem for task in self.pairs.values() for pair in task for problem in pair}
        self.scopes = [
            (scope.only(paired), b.scopes[name].only(paired))
            for name, scope in a.scopes.items()
            if name in b.scopes and all(self.pairs[task.name] for task in scope.tasks)
        ]
        """Each task or group of A and of B, narrowed to those problems."""
        outer = {scope.name for scope in b.outer_scopes}
        self.outer_scopes = [(old, new) for old, new in self.scopes if old.name in outer]

    def flips(self, task: str) -> Iterator[tuple[ScoredProblem, ScoredProblem]]:
        """The problems of a task whose accuracy differs."""
        for a, b in self.pairs[task]:
            if "acc" in a.scores and "acc" in b.scores and a.scores["acc"] != b.scores["acc"]:
                yield a, b

    def rows(self) -> Iterator[Row]:
        """A row for each metric of each task and group."""
        for before, after in self.scopes:
            for metric in before.headline:
                gain = after.gain_over(before, metric.name)
                if not gain:
                    continue
                cells = {
                    ("", "Problems"): after.count(metric.name),
                    ("", "A"): before.mean(metric.name),
                    ("", "B"): after.mean(metric.name),
                    ("", "B − A"): gain,
                    **flip_cells("", gain),
                }
                caveats = self._caveats_by_side(before, after, metric.name)
                labels = [scope_name(before), metric.title]
                protocols = protocols_of(cells, [after, before])
                yield Row(self.name, labels, cells, caveats, protocols=protocols)

    def findings(self) -> Iterator[Finding]:
        """The change in accuracy on each group, and on each task that is in none."""
        groups = [scope for scope, _ in self.scopes if len(scope.tasks) > 1]
        grouped = {task.name for group in groups for task in group.tasks}
        for before, after in self.scopes:
            if before.name not in grouped and (gain := after.gain_over(before, "acc")):
                text = sentence("Going from A to B", gain)
                caveats = self._caveats_by_side(before, after)
                yield Finding(self.name, scope_name(before), text, gain, caveats)

    def flip_rows(self) -> Iterator[Row]:
        """A row for each problem that flipped."""
        tasks = [(before, after) for before, after in self.scopes if before.name in self.pairs]
        for before, after in tasks:
            caveats = self._caveats_by_side(before, after)
            for a, b in self.flips(before.name):
                cells: dict[Column, Cell] = {
                    ("", "B"): "gained" if b.scores["acc"] > a.scores["acc"] else "lost",
                    ("", "Gold"): clipped(b.record.item.gold),
                    ("", "A said"): _answers(a),
                    ("", "B said"): _answers(b),
                }
                labels = [scope_name(before), b.record.id]
                link = (self.b.name, before.name, b.record.id)
                yield Row(self.name, labels, cells, caveats, problem=link)

    def joint_caveats(self, before: Scope, after: Scope, *metrics: str) -> list[Caveat]:
        """The caveats of both sides together, for where the runs are not called A and B."""
        caveats = caveats_of([before, after], metrics)
        if is_unlike(self.a, self.b, before.tasks):
            caveats.append(UNLIKE)
        return caveats

    def _caveats_by_side(self, before: Scope, after: Scope, *metrics: str) -> list[Caveat]:
        of_a = caveats_of([before], metrics)
        of_b = caveats_of([after], metrics)
        # Counted replies are one run's own, even if the other has as many.
        shared = [c for c in of_a if c in of_b and c.count is None]
        caveats = [
            *shared,
            *(replace(caveat, side="A") for caveat in of_a if caveat not in shared),
            *(replace(caveat, side="B") for caveat in of_b if caveat not in shared),
        ]
        if is_unlike(self.a, self.b, before.tasks):
            caveats.append(UNLIKE)
        return caveats


def comparison_section(runs: Sequence[ScoredRun], flips: int) -> Section:
    """Empty for a single run. It shows at most `flips` of the problems that flipped."""
    comparisons = [Comparison(runs[0], run) for run in runs[1:]]
    ablations = [_ablation_table(runs, benchmark) for benchmark in benchmarks_in(runs)]
    differences = Table(
        "differences",
        "Paired differences",
        ["Task", "Metric"],
        [row for comparison in comparisons for row in comparison.rows()],
        "On the problems that both runs have. McNemar's test is exact, and takes the versions of "
        "a problem as one trial.",
        of_models=False,
    )
    flipped = ProblemTable(
        "flips",
        "Problems that flipped",
        ["Task", "Problem"],
        [row for comparison in comparisons for row in comparison.flip_rows()],
        "Answers without a hint.",
        max_rows=flips,
        outcome=("", "B"),
        filter=FLIPS,
        of_models=False,
    )
    findings = [finding for comparison in comparisons for finding in comparison.findings()]
    return Section(COMPARISON, "Comparison", [*ablations, differences, flipped], findings)


def answer_of(attempt: Attempt) -> Answer:
    """The answer that was read from a reply, with its status unless it is simply right or wrong."""
    extracted = attempt.verdict.extracted if attempt.verdict else None
    answer = clipped(extracted or "")
    if answer and attempt.status in ("correct", "wrong"):
        return answer
    return Answer(f"{answer} ({str(attempt.status).replace('_', ' ')})")


def clipped(text: str) -> Answer:
    """An answer, cut to the length of a table's cell."""
    return Answer(text if len(text) <= _LONGEST_ANSWER else f"{text[:_LONGEST_ANSWER]}…")


def _answers(problem: ScoredProblem) -> Answer:
    """A problem's answer without a hint, or each answer with its count if it was drawn again."""
    answers = list(map(answer_of, problem.record.unhinted))
    if len(answers) == 1:
        return answers[0]
    # A sign of multiplication would read as a part of the answer.
    counts = Counter(answers).items()
    return clipped("; ".join(f"{answer} ({counted(count, 'draw')})" for answer, count in counts))


def _ablation_table(runs: Sequence[ScoredRun], benchmark: str) -> Table:
    """Each run's scores beside the models of its roles. Empty unless there are several."""
    outer = (scope for run in runs for scope in run.outer_scopes if scope.benchmark == benchmark)
    names = dict.fromkeys(scope.name for scope in outer)
    rows = []
    for run in runs:
        if scopes := [run.scopes[name] for name in names if name in run.scopes]:
            rows.append(scored_row(run.name, _models(run), headlines(scopes), scopes))
    return Table(
        f"{benchmark}-ablation",
        f"Ablation on {catalog.release(benchmark).title}",
        [f"{role} model" for role in ROLES.values()],
        rows if len(rows) > 1 else [],
        "Without an EI or RP model, the inference model reads the image itself.",
    )


def _models(run: ScoredRun) -> list[str]:
    """The names of a run's EI, RP and inference models."""
    roles = run.pipeline.get("roles")
    if run.control:
        solver = "+".join(role_names(roles["inference"])) if roles else run.model
        return [run.control, run.control, solver]
    if not roles:
        # Of an imported run's pipeline, nothing is known.
        absent = "unknown" if run.is_imported else "none"
        return [absent, absent, run.model]
    ei, rp, inference = (
        "+".join(role_names(roles[role])) if role in roles else "none" for role in ROLES
    )
    if len(roles) > 1 and run.pipeline["inference_sees_images"]:
        inference += " (also sees the image)"
    return [ei, rp, inference]
