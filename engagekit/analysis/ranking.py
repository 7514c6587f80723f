"""Putting the scores of different folds on one scale, so that they can share a ROC curve.

A model leans on the ratings that it was trained on, and those are lowest in the fold whose test people rate
highest. Pooled as they are, the scores of a model that knows nothing fall far below chance. Taking off the
training ratings' mean lifts a model that leans on their median far above it. So each fold's scores are taken
relative to that same fit's scores for its own training rows, whatever it leans on.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from engagekit.core.streams import Array

_PRECISION = 1e-6
"""Of the 32-bit numbers in a network. Smaller relative differences come from rounding."""
_LEAST_STEP = 1e-4
_NEAR_ZERO = 1e-12


def centred_scores(tested: Sequence[Array], trained: Sequence[Array]) -> list[Array]:
    """Each fold's test scores, less the mean of its training scores. A constant gets 0 in every fold."""
    tested, trained = ([np.asarray(scores, float) for scores in side] for side in (tested, trained))
    values = np.unique(np.concatenate(tested))
    if len(values) == 1:
        return [np.zeros(len(scores)) for scores in tested]
    if step := _step(values):
        return _centred_in_steps(tested, trained, values[0], step)
    if all(scores.min() >= 0 and scores.max() <= 1 for scores in (*tested, *trained)):
        # Probabilities crowd near 0 and 1, where the least shift would decide their order.
        tested, trained = ([_log_odds(scores) for scores in side] for side in (tested, trained))
    return [_less(test, float(train.mean())) for test, train in zip(tested, trained, strict=True)]


def _less(scores: Array, centre: float) -> Array:
    return np.where(np.isclose(scores, centre, _PRECISION, _NEAR_ZERO), 0.0, scores - centre)


def _log_odds(chances: Array) -> Array:
    return np.asarray(logit(chances.clip(_NEAR_ZERO, 1 - _NEAR_ZERO)))


def _step(values: Array) -> float:
    """The spacing of sorted values that lie on a grid, as whole ratings or counts of votes do. Else 0."""
    gaps = np.diff(values)
    gaps = gaps[gaps > _NEAR_ZERO]
    if not len(gaps) or gaps.min() < _LEAST_STEP:
        return 0.0
    steps = gaps / gaps.min()
    return float(gaps.min()) if np.allclose(steps, steps.round(), 0, _PRECISION) else 0.0


def _centred_in_steps(tested: list[Array], trained: list[Array], lowest: float, step: float) -> list[Array]:
    """A shift of less than a step would break every tie between folds, and always the flattering way."""
    centres = np.array([scores.mean() for scores in trained])
    middle = np.sort(centres)[len(centres) // 2]
    shifts = np.rint((middle - lowest) / step) + np.rint((centres - middle) / step)
    return [
        step * (np.rint((scores - lowest) / step) - shift)
        for scores, shift in zip(tested, shifts, strict=True)
    ]
