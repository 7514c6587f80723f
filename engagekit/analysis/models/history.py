"""Forecasts of a person's next rating from their earlier ones."""

from dataclasses import asdict
from typing import Any

import numpy as np

from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Options, Prediction
from engagekit.analysis.models.calibration import Ordinal, fit_ordinal, median_rating
from engagekit.analysis.models.context import Context
from engagekit.core.errors import InputError
from engagekit.core.streams import Array


class Last(Model):
    uses_sensors = False
    forecast = True

    def fit(self, examples: Examples) -> None:
        """There is nothing to learn."""

    def predict(self, examples: Examples) -> Prediction:
        return Prediction(examples.earlier[:, 0])

    def training_scores(self, examples: Examples) -> None:
        """It leans on no training rating."""


class History(Model):
    """Ordinal regression on the last rating, a recent average, and the video's and the session's means."""

    uses_sensors = False
    forecast = True

    def fit(self, examples: Examples) -> None:
        self._fit(examples.earlier, examples)

    def predict(self, examples: Examples) -> Prediction:
        return self._predict(examples.earlier)

    def _fit(self, predictors: Array, examples: Examples) -> None:
        known = examples.follows_a_rating
        if not known.any():
            raise InputError("No training rating follows another in the same video, so none can be forecast.")
        centre = predictors[known].mean(0)
        ordinal = fit_ordinal(predictors[known] - centre, examples.ratings[known], examples.levels)
        self.state = {"centre": centre, "ordinal": asdict(ordinal)}

    def _predict(self, predictors: Array) -> Prediction:
        probabilities = Ordinal(**self.state["ordinal"]).probabilities(predictors - self.state["centre"])
        return Prediction(median_rating(probabilities), probabilities=probabilities)


class JoinedHistory(History):
    """Adds a sensor model's estimate, weighted by how it did on training people it had not seen."""

    def __init__(self, options: Options, sensors: Model) -> None:
        """With ``context`` for a sensor model, it is the reference that the others have to beat."""
        if sensors.forecast or not (sensors.uses_sensors or isinstance(sensors, Context)):
            raise InputError("history+ is followed by a sensor model, as in history+gated.")
        super().__init__(options)
        self.sensors, self.uses_sensors = sensors, sensors.uses_sensors
        self.parallel, self.can_be_saved = sensors.parallel, sensors.can_be_saved
        self.uses_features, self.standardises_series = sensors.uses_features, sensors.standardises_series

    def encode(self, batch: Batch) -> Encoded:
        return self.sensors.encode(batch)

    def fit(self, examples: Examples) -> None:
        held_out = self.sensors.cross_fit(examples)
        self._fit(np.column_stack([examples.earlier, held_out.ranking]), examples)
        self.state["sensors"] = self.sensors.state

    def predict(self, examples: Examples) -> Prediction:
        return self._predict(np.column_stack([examples.earlier, self.sensors.predict(examples).ranking]))

    def feature_scalers(self, examples: Examples) -> dict[str, Array]:
        return self.sensors.feature_scalers(examples)

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.sensors.restore(state["sensors"])
