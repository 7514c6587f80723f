"""From a model's raw output to a probability for each rating, by proportional-odds regression."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from engagekit.analysis.models.base import Examples, Prediction
from engagekit.core.streams import Array

_WIDE_PRIOR = 3.0
"""The latent is scaled to this SD, which lets the slope be as steep as the data call for."""
_LEAST_SLOPE = 0.02
"""Without evidence the ranking is flattened, but never reversed."""
_LEAST_CORRELATION = 0.2
"""A weaker one is mostly chance: scaling each fold by it would only disorder the pooled scores."""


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
        """With its gradient. ``values`` are the slopes, the first cut, and the step to each next cut."""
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


def fuse(opinions: Array, shares: Array) -> Array:
    """The gated mean over the last axis; 0 where no modality is present."""
    return np.asarray((opinions * shares).sum(-1) / np.maximum(shares.sum(-1), 1e-30))


class Calibration:
    """Probabilities from a gated fusion that hold for new people, whichever sensors are working.

    Gates always sum to one, so a fusion sounds as sure without its best sensor as with it. Each combination
    of modalities therefore gets its own calibration, from the held-out windows fused with only those.
    """

    def __init__(self, held_out: Mapping[str, Array]) -> None:
        """``opinions`` and ``shares`` (N, M) come from fits that did not see the person of ``ratings``.

        So does ``added`` (N, M + 1), what the other learners add for each modality and for the context.
        Models that were saved before there were such learners have none.
        """
        self._opinions, self._shares, self._ratings = (held_out[k] for k in ("opinions", "shares", "ratings"))
        self._added = held_out.get("added")
        self._fitted: dict[bytes, tuple[Ordinal, float]] = {}

    def apply(self, latent: Array, examples: Examples) -> Prediction:
        presence, probabilities = examples.presence(), np.empty((len(latent), examples.levels))
        score = np.empty(len(latent))
        for key, combination in {row.tobytes(): row for row in presence}.items():
            if key not in self._fitted:
                self._fitted[key] = self._fit(combination, examples.levels)
            ordinal, worth = self._fitted[key]
            rows = (presence == combination).all(1)
            probabilities[rows], score[rows] = ordinal.probabilities(latent[rows, None]), worth * latent[rows]
        if self._added is None:  # the score that a saved history+gated has learned to weigh
            base_rate = (np.sum(self._ratings >= examples.high_from) + 0.5) / (len(self._ratings) + 1)
            high = probabilities[:, examples.high_from - 1 :].sum(1).clip(1e-12, 1 - 1e-12)
            score = logit(high) - logit(base_rate)
        return Prediction(median_rating(probabilities), score, probabilities)

    def _fit(self, combination: Array, levels: int) -> tuple[Ordinal, float]:
        """The regression, and the factor that turns the latent into SDs of the rating."""
        present = self._shares > 0
        reliance = combination * self._shares.sum(0) / np.maximum(present.sum(0), 1)  # each one's mean share
        # A window that itself lacked much of this combination says little about it.
        weights = (present @ reliance / reliance.sum()) ** 4 if reliance.any() else None
        latent = fuse(self._opinions, self._shares * combination)
        if self._added is not None:
            latent = latent + self._added @ np.append(combination, True)
        unit = 1 / (latent.std() or 1.0)
        fitted = fit_ordinal(
            _WIDE_PRIOR * unit * latent[:, None],
            self._ratings,
            levels,
            weights=weights,
            least_slope=_LEAST_SLOPE,
        )
        worth = unit * max(correlation(latent, self._ratings), _LEAST_CORRELATION)
        return Ordinal(_WIDE_PRIOR * unit * fitted.slopes, fitted.cuts), worth


def correlation(a: Array, b: Array) -> float:
    """Pearson's, and 0 if either is constant."""
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() or 1.0))
