import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from lm_eval_tasks.metrics import clustered_stderr
from lm_eval_tasks.report import sentence
from lm_eval_tasks.runs.intervals import Score, estimate, mcnemar, paired, unpaired

pytestmark = pytest.mark.usefixtures("any_data_is_official")


def scores(values):
    """Rows are problems, and columns their versions."""
    rows = np.asarray(values, float).reshape(len(values), -1).tolist()
    return [Score(str(n), value) for n, row in enumerate(rows) for value in row]


def trials(right, count):
    return scores([1] * right + [0] * (count - right))


def flips(gained, lost, count):
    return scores([1] * gained + [-1] * lost + [0] * (count - gained - lost))


def ends(interval):
    return interval.low, interval.high


@pytest.mark.parametrize(("right", "count"), [(0, 1), (1, 1), (0, 2), (7, 12), (30, 30), (3, 900)])
def test_independent_answers_get_wilsons_interval(right, count):
    expected = proportion_confint(right, count, method="wilson")
    assert ends(estimate(trials(right, count))) == pytest.approx(expected, abs=1e-12)


def test_six_copies_of_a_problem_are_no_more_evidence_than_one():
    once, changes = [1] * 7 + [0] * 5, [1] * 5 + [-1] + [0] * 6
    copied, copied_changes = (np.repeat(values, 6).reshape(-1, 6) for values in (once, changes))
    assert ends(estimate(scores(copied))) == pytest.approx(ends(estimate(scores(once))))
    one, six = (paired(scores(values), binary=True) for values in (changes, copied_changes))
    assert (*ends(six), six.p) == pytest.approx((*ends(one), one.p))
    assert (six.gained, six.lost, six.problems) == (30, 6, 12)


def test_many_problems_give_the_usual_clustered_and_paired_intervals():
    chance = np.random.default_rng(0)
    skill = chance.beta(1, 1, (4000, 1))
    before, after = (chance.random((4000, 6)) < skill + gain for gain in (0, 0.05))
    groups = {"groups": np.repeat(np.arange(4000), 6)}
    fit = sm.OLS(before.ravel() * 1.0, np.ones(24000)).fit(cov_type="cluster", cov_kwds=groups)
    ours = estimate(scores(before))
    assert ends(ours) == pytest.approx(fit.conf_int()[0], abs=5e-5)
    harness = clustered_stderr([dict(enumerate(column)) for column in before.T * 1.0], False)
    assert (ours.high - ours.low) / 2 == pytest.approx(1.96 * harness, rel=0.005)
    expected = stats.ttest_rel(after.mean(1), before.mean(1)).confidence_interval()
    assert ends(paired(scores(after * 1.0 - before), binary=True)) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(("gained", "lost"), [(0, 0), (1, 0), (5, 5), (2, 12), (610, 530)])
def test_mcnemar_is_the_exact_test(gained, lost):
    expected = their_mcnemar([[9, gained], [lost, 9]], exact=True).pvalue
    assert mcnemar(flips(gained, lost, gained + lost + 18)) == pytest.approx(expected)


@given(st.lists(st.lists(st.integers(-1, 1), min_size=6, max_size=6), min_size=1, max_size=7))
def test_clustered_mcnemar_counts_every_way_the_problems_could_have_gone(rows):
    nets = np.sum(rows, axis=1)
    totals = [abs(nets @ signs) for signs in itertools.product((1, -1), repeat=len(nets))]
    assert mcnemar(scores(rows)) == pytest.approx(np.mean(np.array(totals) >= abs(nets.sum())))


@pytest.mark.parametrize("counts", [(56, 70, 48, 80), (10, 10, 0, 20), (0, 3, 0, 5)])
def test_different_problems_get_newcombes_interval(counts):
    expected = confint_proportions_2indep(*counts, method="newcomb")
    ours = unpaired(estimate(trials(*counts[2:])), estimate(trials(*counts[:2])))
    assert ends(ours) == pytest.approx(expected)


@given(st.lists(st.sampled_from([0, 0.2, 0.8, 1]) | st.floats(0, 1), min_size=1, max_size=30))
def test_no_interval_claims_certainty(values):
    level = estimate(scores(values))
    assert 0 <= level.low <= level.value <= level.high <= 1 and level.high - level.low > 0.04
    change = paired(scores(values), binary=False)
    assert -1 <= change.low <= change.value <= change.high <= 1 and change.high - change.low > 0.04


@pytest.mark.parametrize(
    ("gained", "lost", "count", "words"),
    [
        (0, 0, 50, "shows no clear effect on accuracy: 0.0 points"),
        (2, 0, 2, "shows no clear effect on accuracy: +100.0 points"),
        (5, 0, 30, "no clear effect on accuracy: +16.7 points (95% interval +0.4 to +30.9, 30 pro"),
        (20, 5, 100, "raises accuracy by 15.0 points"),
        (5, 20, 100, "lowers accuracy by 15.0 points"),
    ],
)
def test_sentences_claim_only_what_the_evidence_bears(gained, lost, count, words):
    assert words in sentence("It", paired(flips(gained, lost, count), binary=True))


@pytest.mark.parametrize("problems", [30, 200])
@pytest.mark.parametrize("metric", ["one version", "six versions", "cot_e"])
def test_intervals_cover_about_95_percent(metric, problems):
    chance, rounds = np.random.default_rng(1), 1000
    # Problems differ in difficulty, which ties their versions together. The true mean is 0.4.
    skill = chance.beta(0.8, 1.2, (rounds, problems, 1))

    def answers(gain):
        right = chance.random((rounds, problems, 6)) < skill + gain * (1 - skill)
        if metric == "cot_e":
            return 0.2 * right[..., 0] + 0.8 * right[..., 1:4].mean(-1)
        return right[..., : 1 if metric == "one version" else 6] * 1.0

    before, after = answers(0), answers(0.1)
    levels = [estimate(scores(values)) for values in before]
    changes = [paired(scores(values), binary=False) for values in after - before]
    level = np.mean([found.low <= 0.4 <= found.high for found in levels])
    change = np.mean([found.low <= 0.06 <= found.high for found in changes])
    print(f"{metric}, {problems} problems: scores {level:.1%}, differences {change:.1%}")
    assert 0.93 <= level <= 0.975
    assert 0.93 <= change <= (0.975 if problems > 100 else 0.998)
