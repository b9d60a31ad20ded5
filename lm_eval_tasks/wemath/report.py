"""We-Math's scores, and the four classes behind them."""

from collections.abc import Iterator, Sequence
from functools import partial

from lm_eval_tasks.report import Cell, Column, Row, Table, score_table, scored_row
from lm_eval_tasks.runs.scored import Scope, ScoredProblem, ScoredRun
from lm_eval_tasks.wemath.data import members
from lm_eval_tasks.wemath.mastery import CREDIT, STANDARDS, Kind, kind_of


def contents(runs: Sequence[ScoredRun]) -> list[Table]:
    """What We-Math adds to a report."""
    rows = [row for run in runs for s in run.official_scopes("wemath") for row in _classes(run, s)]
    return [
        score_table(
            runs,
            "wemath",
            "Strict and Loose are means over groups, each a problem with its two or three steps. "
            "Acc is over all questions. Papers print any of the three as the We-Math score.",
        ),
        Table(
            "wemath-classes",
            "We-Math's four classes",
            ["Standard"],
            rows,
            "Shares of the groups. The rote rate is the share of rote memorisation among the "
            "groups whose whole problem is right.",
        ),
    ]


def _classes(run: ScoredRun, scope: Scope) -> Iterator[Row]:
    """For each standard, the share of the groups that is in each class."""
    records = {problem.record.id: problem.record for problem in scope.problems}
    # For each whole problem and each draw, the records of its group.
    groups = {}
    for problem in scope.problems:
        if "strict" in problem.scores:
            draws = [records[name].draws for name in members(problem.record.id)]
            groups[problem] = list(zip(*draws, strict=True))
    if not groups:
        return

    def is_of(
        standard: str, kind: Kind, among: Sequence[Kind], problem: ScoredProblem
    ) -> list[bool]:
        found = (kind_of(draw, standard) for draw in groups.get(problem, ()))
        return [own == kind for own in found if own in among]

    rote: Kind = "Rote memorisation"
    for standard in STANDARDS:
        cells: dict[Column, Cell] = {("", "Groups"): len(groups)}
        for kind in CREDIT:
            cells["", kind] = scope.share(partial(is_of, standard, kind, list(CREDIT)))
        solved: list[Kind] = ["Complete mastery", rote]
        cells["", "Rote rate"] = scope.share(partial(is_of, standard, rote, solved))
        yield scored_row(run.name, [standard.title()], cells, [scope])
