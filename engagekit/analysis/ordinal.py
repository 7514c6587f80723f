"""Proportional-odds regression: from a few predictors to a probability for each rating."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engagekit.core.streams import Array


@dataclass(frozen=True, slots=True, eq=False)
class Ordinal:
    """P(rating > k) is the logistic function of ``predictors @ slopes - cuts[k - 1]``."""

    slopes: Array
    cuts: Array

    def probabilities(self, predictors: Array) -> Array:
        """(N, levels), for (N, P) predictors."""
        above = expit((predictors @ self.slopes)[:, None] - self.cuts)
        return -np.diff(above, prepend=1.0, append=0.0)


def fit_ordinal(
    predictors: Array,
    ratings: Array,
    levels: int,
    *,
    weights: Array | None = None,
    least_slope: float | None = None,
) -> Ordinal:
    """Maximum likelihood, with a unit Gaussian prior on the slopes, so predictors should be of unit scale."""
    count = predictors.shape[1]
    # Half a row of each level keeps the cuts finite and apart where a level never occurs.
    x = np.vstack([predictors, np.tile(predictors.mean(0), (levels, 1))])
    y = np.concatenate([ratings - 1, np.arange(levels)])
    weight = np.concatenate([np.ones(len(ratings)) if weights is None else weights, np.full(levels, 0.5)])

    def cost(values: Array) -> tuple[float, Array]:
        slopes, cuts = values[:count], np.concatenate([[-np.inf], np.cumsum(values[count:]), [np.inf]])
        at_least, above = expit(x @ slopes - cuts[y]), expit(x @ slopes - cuts[y + 1])
        likelihood = np.maximum(at_least - above, 1e-12)
        lower, upper = (weight * p * (1 - p) / likelihood for p in (at_least, above))
        by_cut = (np.bincount(y, lower, levels + 1) - np.bincount(y + 1, upper, levels + 1))[1:-1]
        gradient = np.concatenate([x.T @ (upper - lower) + slopes, np.cumsum(by_cut[::-1])[::-1]])
        return float(slopes @ slopes / 2 - weight @ np.log(likelihood)), gradient

    start = np.concatenate([np.full(count, least_slope or 0.0), [1 - levels / 2], np.ones(levels - 2)])
    bounds = [(least_slope, None)] * count + [(None, None)] + [(1e-3, None)] * (levels - 2)
    best = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return Ordinal(best[:count], np.cumsum(best[count:]))


def median_rating(probabilities: Array) -> Array:
    """The median with each level spread over its unit, so that it rounds to the answer of least error."""
    below = np.cumsum(probabilities, 1) - probabilities
    level = (below < 0.5).sum(1) - 1
    rows = np.arange(len(level))
    within = (0.5 - below[rows, level]) / probabilities[rows, level]
    return np.asarray(np.clip(level + 0.5 + within, 1, probabilities.shape[1]))


def rating_sd(probabilities: Array) -> Array:
    scale = np.arange(probabilities.shape[1])
    return np.asarray(np.sqrt(np.maximum(probabilities @ scale**2 - (probabilities @ scale) ** 2, 0)))
