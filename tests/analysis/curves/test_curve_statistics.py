"""The figures against SciPy's and statsmodels', and moments on values whose truth is known."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from benchmarks.bench_curves import HARDER, curves_of, noise, null_study
from engagekit.analysis.curves.contrasts import adjusted, contrast_of
from engagekit.analysis.curves.listing import list_moments
from engagekit.analysis.curves.measures import MeasureRule
from engagekit.analysis.curves.pooling import summarise
from engagekit.analysis.curves.values import Measure

PULSE = Measure("heart_rate", "Heart rate", "1/min", "")
# Cushny and Peebles's hours of sleep, from Student (1908).
FIRST = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def contrast(one, other, paired):
    values = {"b": dict(enumerate(one)), "a": dict(enumerate(other, 0 if paired else 100))}
    return contrast_of(PULSE, "drug", "b", "a", paired, values)


@pytest.mark.parametrize("paired", [True, False])
def test_a_contrast_is_scipys_t_test(paired):
    other = FIRST if paired else FIRST[:6]
    theirs = stats.ttest_rel(SECOND, other) if paired else stats.ttest_ind(SECOND, other, equal_var=False)
    ours = contrast(SECOND, other, paired)

    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.interval == pytest.approx(theirs.confidence_interval())
    variances = np.var(SECOND, ddof=1), np.var(other, ddof=1)
    sd = np.std(np.subtract(SECOND, other), ddof=1) if paired else np.sqrt(np.mean(variances))
    assert 0.9 < ours.effect_size / (ours.difference / sd) < 0.96
    shifts = np.array(ours.effect_interval) * theirs.statistic / (ours.difference / sd)
    assert stats.nct.cdf(theirs.statistic, theirs.df, shifts) == pytest.approx([0.975, 0.025], abs=1e-5)


def test_a_huge_effect_still_has_an_interval_around_it():
    random = np.random.default_rng(0)
    for people in (3, 40, 400):
        for paired in (True, False):
            one = contrast(random.normal(50, 1, people), random.normal(0, 1, people), paired)
            assert 0 < one.effect_interval[0] < one.effect_size < one.effect_interval[1] < 1000


def test_holms_adjustment_counts_only_what_was_tested():
    made = [contrast(np.add(SECOND, shift), FIRST, False) for shift in (0, 3, 0.5, -1.5)]
    *tested, few = adjusted([*made, contrast([1, 2], FIRST, False)])

    assert [one.p_adjusted for one in tested] == pytest.approx(
        multipletests([one.p for one in made], method="holm")[1]
    )
    assert np.isnan([few.difference, few.effect_size, few.p_adjusted]).all()
    assert (
        "too few people to compare “b” with “a” (drug). It takes 3 in each, and it has 2 and 10."
        in few.finding
    )
    assert "no clear difference" in tested[0].finding
    assert tested[1].finding.startswith("Heart rate was 4.58 a minute higher in “b” than in “a” (drug; 95%")
    assert "may be chance" in tested[2].finding


def test_people_who_do_not_vary_give_no_interval():
    [one] = adjusted([contrast([3, 3, 3], [1, 1, 1], False)])

    assert one.difference == 2
    assert np.isnan([*one.interval, one.effect_size, one.p]).all()


def test_a_point_has_students_interval_and_a_share_wilsons():
    values = np.array([FIRST, [*SECOND[:4], *[np.nan] * 6], [1, 2, *[np.nan] * 8]]).T
    mean, low, high, people = summarise(values, MeasureRule(PULSE, 1))

    assert people.tolist() == [10, 4, 2]
    assert (low[0], high[0]) == pytest.approx(stats.ttest_1samp(FIRST, 0).confidence_interval())
    assert (low[1], high[1]) == pytest.approx(stats.ttest_1samp(SECOND[:4], 0).confidence_interval())
    assert mean[2] == 1.5
    assert np.isnan(low[2])
    _, low, high, _ = summarise(
        100.0 * np.array([[0, 1]] * 2 + [[0, 0]] * 5), MeasureRule(PULSE, 1, is_share=True)
    )
    assert np.array([low, high]) / 100 == pytest.approx(
        np.array(proportion_confint([0, 2], 7, method="wilson"))
    )


def moments_in(values, kind="drifting"):
    found, _ = list_moments(list(curves_of(values, "waves", kind)), HARDER)
    return [(one.level, one.start, one.end) for one in found]


@pytest.mark.parametrize(("who", "level"), [(slice(None), ""), (slice(1, None, 2), "b")])
def test_a_stretch_is_listed_once_and_for_those_who_had_it(who, level):
    values = noise(np.random.default_rng(1), "drifting", 30)
    values[who, 10:15] += 3

    assert moments_in(values) == [(level, 10, 15)]
    assert moments_in(values, "skewed") != [(level, 10, 15)]  # where a fall is what counts


def test_neither_one_wild_person_nor_a_few_who_agree_make_a_moment():
    values = noise(np.random.default_rng(2), "drifting", 12)
    values[0, 10:15] += 1000
    agreeing = np.ones((4, 8))
    agreeing[:, 0] = 0

    assert moments_in(values) == []
    assert moments_in(agreeing) == []


def test_a_few_people_are_shown_the_hardest_looking_stretch_as_no_finding():
    values = np.zeros((3, 8))
    values[:, 4:7] += 5
    hard, [looking] = list_moments(list(curves_of(values, "waves", "drifting")), HARDER)

    assert hard == []
    assert (looking.kind, looking.start, looking.end) == ("tentative", 4, 7)
    assert "no finding" in looking.evidence
    assert "drifting +5.00" in looking.evidence
    assert list_moments(list(curves_of(np.ones((4, 10)), "waves", "drifting")), HARDER) == ([], [])


def test_noise_seldom_gives_a_finding():
    moments, contrasts, _ = np.sum([null_study(seed, 12) for seed in range(25)], 0)

    assert moments <= 3
    assert contrasts <= 3
