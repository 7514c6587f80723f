"""Two conditions compared, with one value for each person and condition."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, nctdtrinc, stdtr, stdtrit

from engagekit.analysis.curves.values import CHANCE, FEWEST_PEOPLE, Contrast, Measure, amount_text
from engagekit.analysis.uncertainty import Jackknifed
from engagekit.core.streams import Floats

_NO_INTERVAL = math.nan, math.nan
_NO_SPREAD = 1e-9


@dataclass(frozen=True, slots=True)
class MeanDifference:
    difference: float = math.nan
    interval: tuple[float, float] = _NO_INTERVAL
    effect_size: float = math.nan
    effect_interval: tuple[float, float] = _NO_INTERVAL
    p: float = math.nan


def within_people(differences: Floats) -> MeanDifference:
    """The paired t test. The effect size is in standard deviations of the differences."""
    if (people := len(differences)) < FEWEST_PEOPLE:
        return MeanDifference()
    mean, sd = float(differences.mean()), float(differences.std(ddof=1))
    score = Jackknifed(mean, (differences.sum() - differences) / (people - 1))
    if sd < _NO_SPREAD:  # everyone agrees exactly, which leaves the sign test
        return MeanDifference(mean, p=score.p(0.0))
    size = _effect(mean, math.sqrt(score.variance), people - 1, sd, people - 1)
    return MeanDifference(
        mean, score.interval(score.variance, -math.inf, math.inf), *size, score.p(score.variance)
    )


def between_people(one: Floats, other: Floats) -> MeanDifference:
    """Welch's test. The effect size is in the root of the two variances' mean, so neither need be equal."""
    if min(len(one), len(other)) < FEWEST_PEOPLE:
        return MeanDifference()
    difference, counts = float(one.mean() - other.mean()), np.array([len(one), len(other)])
    variances = np.array([one.var(ddof=1), other.var(ddof=1)])
    if (error := math.sqrt((variances / counts).sum())) < _NO_SPREAD:
        return MeanDifference(difference)
    freedom = _satterthwaite(variances / counts, counts - 1)
    reach = float(stdtrit(freedom, 0.975)) * error
    sd, sd_freedom = math.sqrt(variances.mean()), _satterthwaite(variances, counts - 1)
    size = _effect(difference, error, freedom, sd, sd_freedom)
    p = float(2 * stdtr(freedom, -abs(difference) / error))
    return MeanDifference(difference, (difference - reach, difference + reach), *size, p)


def _satterthwaite(variances: Floats, freedoms: Floats) -> float:
    return float(variances.sum() ** 2 / (variances**2 / freedoms).sum())


def _effect(
    difference: float, error: float, freedom: float, sd: float, sd_freedom: float
) -> tuple[float, tuple[float, float]]:
    """With Hedges' correction for few people, and the interval of the noncentral t."""
    half = sd_freedom / 2
    correction = math.exp(gammaln(half) - gammaln(half - 0.5)) / math.sqrt(half)
    low, high = (float(nctdtrinc(freedom, tail, difference / error)) * error / sd for tail in (0.975, 0.025))
    return correction * difference / sd, (low, high)


def contrast_of(
    measure: Measure,
    factor: str,
    level: str,
    other: str,
    paired: bool,
    values: Mapping[str, Mapping[str, float]],
) -> Contrast:
    """``values`` are by level and then by participant. ``adjusted`` completes it.

    Someone who has only one level is left out of a paired contrast, and someone with both out of any other.
    """
    both = values[level].keys() & values[other].keys()
    used = {
        name: {who: value for who, value in values[name].items() if (who in both) == paired}
        for name in (level, other)
    }
    if paired:
        test = within_people(np.array([value - used[other][who] for who, value in used[level].items()]))
    else:
        test = between_people(*(np.array(list(used[name].values())) for name in (level, other)))
    figures = test.difference, test.interval, test.effect_size, test.effect_interval, test.p
    return Contrast(
        measure, factor, level, other, paired, used, *figures, math.nan, "", "g_z" if paired else "g"
    )


def adjusted(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Each with Holm's p over all that could be tested, and with its finding."""
    tested = sorted(
        (n for n, one in enumerate(contrasts) if math.isfinite(one.p)), key=lambda n: contrasts[n].p
    )
    holm, highest = {}, 0.0
    for rank, n in enumerate(tested):
        holm[n] = highest = max(highest, min(1.0, (len(tested) - rank) * contrasts[n].p))
    done = [replace(one, p_adjusted=holm.get(n, math.nan)) for n, one in enumerate(contrasts)]
    return [replace(one, finding=_finding(one, len(tested))) for one in done]


def _finding(one: Contrast, tests: int) -> str:
    title, unit = one.measure.title, one.measure.unit_of_difference
    level, other = f"“{one.level}”", f"“{one.other}”"
    if math.isnan(one.difference):
        needed = f"It takes {FEWEST_PEOPLE}{' who had both' if one.paired else ' in each'}"
        too_few = f"{title}: too few people to compare {level} with {other} ({one.factor})"
        return f"{too_few}. {needed}, and it has {one.people_text}."
    amount = f"{amount_text(abs(one.difference), signed=False)} {unit}".strip()
    way = f"{amount} {'higher' if one.difference > 0 else 'lower'} in {level} than in {other}"
    if math.isnan(one.interval[0]):
        if abs(one.difference) < _NO_SPREAD:
            return f"{title} was the same in {level} as in {other} ({one.factor}), for everyone."
        return f"{title} was {way} ({one.factor}). People did not vary at all, so there is no interval."
    low, high = map(amount_text, one.interval)
    reach = f"{one.factor}; 95% interval {low} to {high} {unit}".strip()
    if one.is_clear:
        return f"{title} was {way} ({reach})."
    if one.p < CHANCE:
        return f"{title} was {way} ({reach}), but among {tests} comparisons that may be chance."
    return f"{title} showed no clear difference between {level} and {other} ({reach})."
