"""The general model's stages as scikit-learn transformers.

A pipeline takes a list of clips, each a sequence of the frames that show a face. A frame filter makes
them equally long, an extractor turns frames into numbers (clips, frames, d), and filters, maps and
encodings change those numbers before they are flattened for an ordinary classifier.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from engagekit.analysis.models.scaling import fit_standard, standardise
from engagekit.core.errors import InputError
from engagekit.core.streams import Array


class _Step(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns nothing."""

    def fit(self, clips: object, labels: object = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


class FrameFilter(_Step):
    """Makes the clips equally long.

    Args:
        step: Keep every ``step``-th frame from the first; with None, evenly spaced ones.
        count: How many frames to keep.
    """

    def __init__(self, step: int | None = 30, count: int = 10) -> None:
        self.step = step
        self.count = count

    def indices(self, frames: int) -> Array:
        """The positions that are kept in a clip of this many ``frames``."""
        numbers = np.arange(self.count)
        kept = numbers * self.step if self.step else numbers * frames // self.count
        if frames < self.count or kept[-1] >= frames:
            raise InputError(f"A clip with {frames} face frames is too short for {self}. Leave it out first.")
        return kept

    def transform(self, clips: Sequence[Sequence[Any]]) -> list[list[Any]]:
        return [[clip[index] for index in self.indices(len(clip))] for clip in clips]


class Extractor(_Step):
    """Turns each frame into d numbers.

    Args:
        function: From a frame to its numbers. Without it, the frames already are those numbers.
    """

    def __init__(self, function: Callable[[Any], ArrayLike] | None = None) -> None:
        self.function = function

    def transform(self, clips: Sequence[Sequence[Any]]) -> Array:
        if self.function:
            clips = [[self.function(frame) for frame in clip] for clip in clips]
        return np.array(clips, float)


class Select(_Step):
    """A filter: keeps some of each frame's numbers.

    Args:
        columns: Their positions, from 0.
    """

    def __init__(self, columns: Sequence[int]) -> None:
        self.columns = columns

    def transform(self, values: Array) -> Array:
        return values[..., list(self.columns)]


class Map(_Step):
    """A map: any function of each frame's numbers. It may lose information.

    Args:
        function: From one frame's numbers to one or more new ones.
    """

    def __init__(self, function: Callable[[Array], ArrayLike]) -> None:
        self.function = function

    def transform(self, values: Array) -> Array:
        return np.apply_along_axis(lambda frame: np.atleast_1d(self.function(frame)), -1, values)


class Weight(_Step):
    """An encoding: multiplies each number by its weight, and can be undone.

    Args:
        weights: One for each of a frame's numbers.
    """

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = weights

    def transform(self, values: Array) -> Array:
        return np.asarray(values * np.asarray(self.weights))

    def inverse_transform(self, values: Array) -> Array:
        return np.asarray(values / np.asarray(self.weights))


class Standardise(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """An encoding: gives each column of the training rows a mean of 0 and a standard deviation of 1."""

    def fit(self, values: Array, labels: object = None) -> Self:
        self.scaler_ = fit_standard(values)
        return self

    def transform(self, values: Array) -> Array:
        return standardise(values, self.scaler_)


class Flatten(_Step):
    """One row per clip, frame after frame."""

    def transform(self, values: Array) -> Array:
        return values.reshape(len(values), -1)
