"""From a fusion's raw output to probabilities that hold for new people, whichever sensors are working.

Gates always sum to one, so a fusion sounds as sure without its best sensor as with it. Each combination
of modalities therefore gets its own calibration, from the held-out windows fused with only those.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import logit

from engagekit.analysis.models.base import Examples, Prediction
from engagekit.analysis.ordinal import Ordinal, fit_ordinal, median_rating
from engagekit.core.streams import Array

_WIDE_PRIOR = 3.0
"""The latent is scaled to this SD, which lets the slope be as steep as the data call for."""
_LEAST_SLOPE = 0.02
"""Without evidence the ranking is flattened, but never reversed."""


def fuse(opinions: Array, shares: Array) -> Array:
    """The gated mean over the last axis; 0 where no modality is present."""
    return np.asarray((opinions * shares).sum(-1) / np.maximum(shares.sum(-1), 1e-30))


class Calibration:
    def __init__(self, held_out: Mapping[str, Array]) -> None:
        """``opinions`` and ``shares`` (N, M) come from fits that did not see the person of ``ratings``."""
        self._opinions, self._shares, self._ratings = (held_out[k] for k in ("opinions", "shares", "ratings"))
        self._fitted: dict[bytes, Ordinal] = {}

    def apply(self, latent: Array, examples: Examples) -> Prediction:
        presence, probabilities = examples.presence(), np.empty((len(latent), examples.levels))
        for key, combination in {row.tobytes(): row for row in presence}.items():
            if key not in self._fitted:
                self._fitted[key] = self._fit(combination, examples.levels)
            rows = (presence == combination).all(1)
            probabilities[rows] = self._fitted[key].probabilities(latent[rows, None])
        base_rate = (np.sum(self._ratings >= examples.high_from) + 0.5) / (len(self._ratings) + 1)
        high = probabilities[:, examples.high_from - 1 :].sum(1).clip(1e-12, 1 - 1e-12)
        return Prediction(median_rating(probabilities), logit(high) - logit(base_rate), probabilities)

    def _fit(self, combination: Array, levels: int) -> Ordinal:
        had = self._shares > 0
        reliance = combination * self._shares.sum(0) / np.maximum(had.sum(0), 1)
        # A window that itself lacked much of this combination says little about it.
        weights = (had @ reliance / reliance.sum()) ** 4 if reliance.any() else None
        latent = fuse(self._opinions, self._shares * combination)
        unit = _WIDE_PRIOR / (latent.std() or 1.0)
        fitted = fit_ordinal(
            unit * latent[:, None], self._ratings, levels, weights=weights, least_slope=_LEAST_SLOPE
        )
        return Ordinal(unit * fitted.slopes, fitted.cuts)
