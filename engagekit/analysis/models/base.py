"""What a model is given, what it returns, and the class that every model extends."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from engagekit.analysis.crossvalidation import Estimator, cross_validate
from engagekit.analysis.folds import Indices, inner_folds
from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.sync.windows import Modality

READY_FEATURES = "ready features"
"""The kind of a modality that came from a table: each channel is a feature, with one sample."""
CONTEXT_NAMES = ("context_progress", "context_sine", "context_cosine", "context_window_share")
_CROSS_FIT_FOLDS = 3


@dataclass(frozen=True, slots=True)
class Options:
    """Settings for all models. Each model reads those that concern it."""

    seed: int = 42
    features: Literal["ours", "paper"] = "ours"
    """What the statistical models are given."""
    epochs: int | None = None
    """The most epochs a network trains for, in place of its own limit."""
    preset: str = "default"
    """For ``gated-published``: one of its authors' sets of settings."""
    loss: str = "default"
    """For ``gated-published``: one of its authors' losses."""
    encoder: str = "amazon/chronos-bolt-tiny"
    """The frozen encoder: a name on Hugging Face, or a folder."""
    embeddings: Path | None = None
    """A folder of ``<modality>.npz`` files to use in place of the encoder."""
    llm_url: str = ""
    llm_model: str = ""
    llm_scale: str = ""
    """Tells the language model what the ratings mean. By default, the question that the windows hold."""
    llm_shots: int = 1
    llm_timeout_s: float = 120.0

    def __post_init__(self) -> None:
        if self.features not in ("ours", "paper"):
            raise InputError(f"--features is ours or paper, not {self.features!r}.")


@dataclass(eq=False)
class Batch:
    """Some usable windows of one modality. ``data`` is (N, C, T), with NaN where samples are missing."""

    modality: Modality
    data: Array
    window_ids: Array
    window_s: float
    feature_names: Sequence[str] | None = None
    """The features that a saved model was trained on. By default today's."""
    _made: dict[str, "Encoded"] = field(default_factory=dict)

    def once(self, name: str, make: Callable[[], "Encoded"]) -> "Encoded":
        """What ``make`` gives, computed only for the first model that asks for it by this name."""
        if name not in self._made:
            self._made[name] = make()
        return self._made[name]

    @property
    def features(self) -> "Encoded":
        """The physiological features that ``engagekit features`` writes, but for how much was rejected."""
        return self.once("features", self._features)

    def _features(self) -> "Encoded":
        from engagekit.analysis.features import input_names, signal_features

        names = input_names(self.modality) if self.feature_names is None else tuple(self.feature_names)
        rows = [signal_features(self.modality, window) for window in self.data]
        return Encoded(np.array([[row.get(name, math.nan) for name in names] for row in rows]), names=names)


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    """What a model made of one modality, a row per window. Rows of absent windows are NaN."""

    features: Array
    """(N, F). F may be 0."""
    series: Array | None = None
    """(N, C, T), for a model that reads the samples."""
    names: tuple[str, ...] = ()
    checks: Array | None = None
    """(N, D) measures by which a model tells whether the sensor works. They are never normalised."""

    def take(self, rows: Indices) -> "Encoded":
        series, checks = (None if values is None else values[rows] for values in (self.series, self.checks))
        return Encoded(self.features[rows], series, self.names, checks)


@dataclass(frozen=True, slots=True, eq=False)
class Examples:
    """Windows as a model sees them."""

    people: Array
    ratings: Array
    """From 1 to ``levels``. Always 0 in what is handed to ``predict``."""
    levels: int
    high_from: int
    videos: Array
    positions_s: Array
    """Where in its video each window ends; NaN if unknown."""
    context: Array
    """(N, 4): progress through the video, its sine and cosine, and the window's share. NaN if unknown."""
    earlier: Array
    """(N, 4): summaries of the person's earlier ratings, the last one first. NaN except for a forecast."""
    modalities: dict[str, Modality] = field(default_factory=dict)
    inputs: dict[str, Encoded] = field(default_factory=dict)
    present: dict[str, Array] = field(default_factory=dict)
    categories: tuple[str, ...] = ()
    """The names of three or more classes that have no order. A model gets them one against the rest."""

    def __len__(self) -> int:
        return len(self.people)

    @property
    def follows_a_rating(self) -> Array:
        """Which windows can be forecast."""
        return np.asarray(np.isfinite(self.earlier[:, 0]))

    def take(self, rows: Indices) -> Self:
        columns = "people", "ratings", "videos", "positions_s", "context", "earlier"
        return replace(
            self,
            inputs={name: encoded.take(rows) for name, encoded in self.inputs.items()},
            present={name: present[rows] for name, present in self.present.items()},
            **{column: getattr(self, column)[rows] for column in columns},
        )

    def only(self, modalities: Iterable[str]) -> Self:
        names = [name for name in modalities if name in self.inputs]
        return replace(
            self,
            modalities={name: self.modalities[name] for name in names},
            inputs={name: self.inputs[name] for name in names},
            present={name: self.present[name] for name in names},
        )

    def unlabelled(self) -> Self:
        return replace(self, ratings=np.zeros_like(self.ratings))

    def feature_matrix(self) -> Array:
        """Every modality's features and then the context, side by side."""
        return np.hstack([*(encoded.features for encoded in self.inputs.values()), self.context])

    def presence(self) -> Array:
        """(N, modalities) booleans."""
        return np.stack(list(self.present.values()), 1)


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """A row per window. Only ``rating`` is required."""

    rating: Array
    """On the rating scale, not rounded. From a camera method, the class: 0 or 1."""
    score: Array | None = None
    """Ranks windows for the ROC curve, higher for a high rating. By default ``rating`` does.

    For classes without an order it is (N, levels), a column for each, and ``rating`` is the class.
    """
    probabilities: Array | None = None
    """(N, levels), if calibrated."""
    gates: Array | None = None
    """(N, modalities): each one's share of the fusion."""
    guessed: Array | None = None
    """True where the model had nothing to go on and gave a default."""

    @property
    def ranking(self) -> Array:
        return self.rating if self.score is None else self.score


class Model(Estimator[Examples, Prediction]):
    """Subclass this and register it under the entry point group ``engagekit.models``.

    Keep all that ``fit`` learns in ``self.state``, as JSON values and numeric arrays: that is what is saved.

    Args:
        options: The settings of the run, kept as ``self.options``.
    """

    uses_sensors = True
    uses_features = True
    """What it reads of the sensors includes the physiological features."""
    forecast = False
    """It reads the person's earlier ratings, so it is scored apart from the others."""
    standardises_series = False
    """Its series are scaled within each window, which leaves nothing in them to normalise."""
    parallel = True
    """Several folds may be fitted at once unless the user says otherwise."""
    can_be_saved = True

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options

    def encode(self, batch: Batch) -> Encoded:
        """Turn each window into inputs. It runs once for all folds, so rows must not affect each other.

        Args:
            batch: Some windows of one modality.
        """
        return batch.features

    def feature_scalers(self, examples: Examples) -> dict[str, Array]:
        """By modality, the (2, F) centres and spreads that its features had in training, if it kept them.

        Args:
            examples: The windows that are about to be predicted.
        """
        return {}

    def cross_fit(self, examples: Examples) -> Prediction:
        """Fit, and also predict every training window as if its person were unseen.

        Args:
            examples: The training windows.
        """
        folds = inner_folds(examples.people, _CROSS_FIT_FOLDS, self.options.seed)
        held_out = cross_validate(lambda _: self, examples, folds).prediction
        self.fit(examples)
        return held_out
