"""How far a score would move with another sample of people: intervals and p values, by the jackknife.

One person's rows are alike, so people are the unit. A score is computed again without each person in turn,
and the spread of those values gives its variance. Student's t allows for there being few people.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from engagekit.analysis.folds import Indices
from engagekit.core.streams import Array

SIGNIFICANT = 0.05
FEWEST_PEOPLE = 6
"""With five, even a gain in every one of them happens by chance in more than 5% of studies."""
_NEAR_ZERO = 1e-12


@dataclass(frozen=True, slots=True, eq=False)
class Jackknifed:
    """A score from everyone, and from everyone but each person in turn."""

    value: float
    left_out: Array

    def __sub__(self, other: "Jackknifed") -> "Jackknifed":
        """The paired difference of two scores of the same people."""
        return Jackknifed(self.value - other.value, self.left_out - other.left_out)

    @property
    def variance(self) -> float:
        """As if people's results were independent. NaN for one person."""
        people = len(self.left_out)
        return float((people - 1) * self.left_out.var()) if people > 1 else math.nan

    def interval(self, variance: float, lowest: float, highest: float) -> tuple[float, float]:
        """95%, kept within what the score can be."""
        if math.isnan(variance) or math.isnan(self.value):
            return math.nan, math.nan
        reach = float(stdtrit(len(self.left_out) - 1, 0.975)) * math.sqrt(variance)
        return round(max(self.value - reach, lowest), 12), round(min(self.value + reach, highest), 12)

    def p(self, variance: float) -> float:
        """Two-sided, against a true value of 0."""
        people = len(self.left_out)
        if math.isnan(variance) or math.isnan(self.value):
            return math.nan
        if abs(self.value) < _NEAR_ZERO:
            return 1.0
        if math.sqrt(variance) < _NEAR_ZERO:  # everyone agrees exactly, which leaves the sign test
            return 2 * 0.5**people
        return float(2 * stdtr(people - 1, -abs(self.value) / math.sqrt(variance)))

    def p_if_enough(self, variance: float) -> float:
        """NaN with too few people for a conclusion about a model."""
        return self.p(variance) if len(self.left_out) >= FEWEST_PEOPLE else math.nan


def jackknife(people: Array, statistic: Callable[[Indices], Mapping[str, float]]) -> dict[str, Jackknifed]:
    """Each score in ``statistic(rows)``, given each row's person."""
    names, person = np.unique(np.asarray(people).astype(str), return_inverse=True)
    everyone = statistic(np.arange(len(person)))
    others = [statistic(np.flatnonzero(person != i)) for i in range(len(names))] if len(names) > 1 else []
    return {
        name: Jackknifed(value, np.array([scores[name] for scores in others]))
        for name, value in everyone.items()
    }


def mean_of(repeats: Sequence[Jackknifed]) -> Jackknifed:
    """Repeats test the same people, so they steady a score but do not add to the sample."""
    value = float(np.mean([repeat.value for repeat in repeats]))
    return Jackknifed(value, np.mean([repeat.left_out for repeat in repeats], 0))


def shared_training(folds: int) -> float:
    """The share by which a variance must grow because the people tested in one fold train all the others.

    Nadeau and Bengio (2003) replace the 1/k in the variance of a mean over k folds by 1/k + tested/trained,
    and tested/trained is 1/(k - 1). That about doubles it.
    """
    return folds / (folds - 1) if folds > 1 else 0.0


def accuracy_interval(people: Array, correct: Array, folds: int) -> tuple[float, float]:
    """The 95% interval, over people, of the share of rows that are ``correct``."""
    accuracy = jackknife(people, lambda rows: {"accuracy": float(correct[rows].mean())})["accuracy"]
    return accuracy.interval(accuracy.variance * (1 + shared_training(folds)), 0.0, 1.0)
