"""The few findings that a report opens with.

Picking the largest of many differences finds chance, so all are tested together by Holm's method.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from statistics import NormalDist
from typing import NamedTuple

from lm_eval_tasks.report.caveats import FAULTS, UNLIKE, caveats, common_faults
from lm_eval_tasks.report.comparability import is_unlike
from lm_eval_tasks.report.document import Highlight, Section, interval, points
from lm_eval_tasks.report.names import scope_name
from lm_eval_tasks.report.sections.overview import outer_scopes
from lm_eval_tasks.runs.intervals import LEVEL, Difference
from lm_eval_tasks.runs.scored import Scope, ScoredRun

_MOST_OF_A_KIND = 3


class _Claim(NamedTuple):
    p: float | None
    """None if nothing is compared."""
    size: float
    if_clear: Highlight
    otherwise: Highlight | None = None
    topic: str = ""

    def holds(self, limit: float) -> bool:
        return self.p is None or self.p <= limit


def summary_of(runs: Sequence[ScoredRun], sections: Sequence[Section]) -> list[Highlight]:
    # A benchmark's first task or group stands for it.
    firsts = (next(own) for _, own in groupby(outer_scopes(runs), lambda scope: scope.benchmark))
    chosen = islice(firsts, _MOST_OF_A_KIND)
    standings = [claim for scope in chosen for claim in _standing(runs, scope)]
    effects = [
        _Claim(
            _p(found.difference),
            abs(found.difference.value),
            Highlight(f"{found.run}, {found.topic}: {found.sentence}", found.caveats, section.key),
            topic=found.topic,
        )
        for section in sections
        for found in section.findings
        if section.key != "comparison"
    ]
    limit = holm_limit([claim.p for claim in (*standings, *effects) if claim.p is not None])
    # An effect that several runs show is named once, where it is largest.
    held = sorted((c for c in effects if c.holds(limit)), key=lambda claim: claim.size)
    clear = sorted({c.topic: c for c in held}.values(), key=lambda claim: -claim.size)
    remarks = [
        *_faults(runs),
        *(c.if_clear if c.holds(limit) else c.otherwise or c.if_clear for c in standings),
        *(claim.if_clear for claim in clear[:_MOST_OF_A_KIND]),
    ]
    if effects and not clear:
        text = f"Of the effects that were measured ({len(effects)}), none stands out from chance."
        remarks.append(Highlight(text, [], effects[0].if_clear.section))
    return remarks


def holm_limit(ps: Sequence[float]) -> float:
    """The largest p that is still significant among these, or -1 if none is."""
    limit = -1.0
    for rank, p in enumerate(sorted(ps)):
        if p > (1 - LEVEL) / (len(ps) - rank):
            break
        limit = p
    return limit


def _p(difference: Difference) -> float:
    """Without an exact test, the one that the interval implies."""
    if not difference.clear:
        return 1
    if difference.p is not None:
        return difference.p
    normal, width = NormalDist(), difference.high - difference.low
    error = width / (2 * normal.inv_cdf((1 + LEVEL) / 2))
    return 2 * normal.cdf(-abs(difference.low + width / 2) / error)


def _standing(runs: Sequence[ScoredRun], outer: Scope) -> Iterator[_Claim]:
    metrics = sorted(outer.headline, key=lambda metric: metric.name != "acc")
    if not metrics or (metric := metrics[0]).higher_is_better is None:
        return
    own = {run: run.scopes[outer.name] for run in runs if outer.name in run.scopes}
    means = {run: mean for run, scope in own.items() if (mean := scope.mean(metric.name))}
    ranked = sorted(means, key=lambda run: means[run].value, reverse=metric.higher_is_better)
    said = caveats((own[run] for run in ranked[:2]), [metric.name])
    on = f"{scope_name(outer)} ({metric.title})"
    if len(ranked) == 1:
        mean = means[ranked[0]]
        text = f"{ranked[0].name} scores {points(mean.value)}% on {on}, within {interval(mean)}."
        yield _Claim(None, 0, Highlight(text, said, "scores"))
    if len(ranked) < 2:
        return
    first, second = ranked[:2]
    said += [UNLIKE] * is_unlike(second, first, outer.tasks)
    scores = [f"{run.name} has {points(means[run].value)}%" for run in (first, second)]
    unclear = Highlight(f"No run clearly leads on {on}: {' and '.join(scores)}.", said, "scores")
    gain = own[first].gain_over(own[second], metric.name)
    if not gain or (gain.value > 0) != metric.higher_is_better:
        yield _Claim(1, 0, unclear)
        return
    text = (
        f"{first.name} leads on {on} with {points(means[first].value)}%. On the same problems it "
        f"differs from the next, {second.name}, by {points(gain.value, signed=True)} points "
        f"{interval(gain)}."
    )
    # Any of the runs might have come first.
    yield _Claim(_p(gain) * (len(ranked) - 1), 0, Highlight(text, said, "scores"), unclear)


def _faults(runs: Sequence[ScoredRun]) -> Iterator[Highlight]:
    """For each kind of fault, the run that has most of it."""
    found = {run.name: common_faults(run.tasks.values(), least=0.1) for run in runs}
    for fault, words in FAULTS.items():
        if shares := {name: own[fault] for name, own in found.items() if fault in own}:
            worst, *others = sorted(shares, key=shares.__getitem__, reverse=True)
            text = f"{points(shares[worst])}% of the replies of {worst} {words}."
            more = f" The same goes for a tenth or more of those of {', '.join(others)}."
            yield Highlight(text + more * bool(others), [], "replies")
