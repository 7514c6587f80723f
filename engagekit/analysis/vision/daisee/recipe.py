"""The published instance of the general model, and the variations on it that the paper tries."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from engagekit.analysis.crossvalidation import Estimator
from engagekit.analysis.folds import Indices
from engagekit.analysis.models import Prediction
from engagekit.analysis.vision.cells import choose
from engagekit.analysis.vision.daisee.steps import (
    Extractor,
    Flatten,
    FrameFilter,
    Select,
    Standardise,
    Weight,
)
from engagekit.analysis.vision.face.columns import EMOTIONS
from engagekit.core.errors import InputError, require_extra
from engagekit.core.streams import Array

CLASSIFIERS = ("knn", "xgboost", "mlp", "svm", "logistic")
PUBLISHED_WEIGHTS = {
    "happy": 0.90,
    "neutral": 0.80,
    "surprise": 0.77,
    "disgust": 0.62,
    "angry": 0.50,
    "fear": 0.37,
    "sad": 0.28,
}
"""The true-positive rates of the authors' emotion network."""
_FRAME_STAGES = 2
"""The frame filter and the extractor, which open the pipeline and learn nothing."""


@dataclass(slots=True)
class Recipe:
    """The defaults are the paper's: every 30th of 300 face frames, without anger, so 60 features."""

    classifier: str = "knn"
    step: int = 30
    face_frames: int = 300
    """Clips with fewer are left out."""
    evenly: int = 0
    """Keep this many evenly spaced frames instead of every ``step``-th."""
    drop: tuple[str, ...] = ("angry",)
    weights: dict[str, float] = field(default_factory=dict)
    """By emotion, where they differ from the published ones."""
    weight_after_scaling: bool = False
    """In the published order, standardising cancels the weights. This variant makes them count."""
    parameters: dict[str, Any] = field(default_factory=dict)
    """For the classifier. The paper states none, so the library's defaults apply."""

    def __post_init__(self) -> None:
        self.classifier = choose(self.classifier, CLASSIFIERS, "The classifier")
        self.drop = tuple(choose(name, EMOTIONS, "The emotion to drop") for name in self.drop)
        self.weights = {choose(name, EMOTIONS, "A weighted emotion"): w for name, w in self.weights.items()}
        if not all(isinstance(w, int | float) and 0 < w < math.inf for w in self.weights.values()):
            raise InputError("An emotion's weight is a number above 0. To leave an emotion out, drop it.")
        if set(self.drop) == set(EMOTIONS):
            raise InputError("Every emotion is dropped. Keep at least one.")
        if self.step < 1 or not 0 <= self.evenly <= self.face_frames or self.face_frames < 1:
            raise InputError("Give a step of at least 1, and keep no more frames than --face-frames.")

    @property
    def frame_filter(self) -> FrameFilter:
        if self.evenly:
            return FrameFilter(None, self.evenly)
        return FrameFilter(self.step, math.ceil(self.face_frames / self.step))

    def _classifier(self, seed: int) -> Any:
        if self.classifier == "xgboost":
            require_extra("vision", "xgboost")
            from xgboost import XGBClassifier

            model = XGBClassifier(n_jobs=1)
        else:
            kinds = {
                "knn": KNeighborsClassifier,
                "mlp": MLPClassifier,
                "svm": SVC,
                "logistic": LogisticRegression,
            }
            model = kinds[self.classifier]()
        known = model.get_params()
        chosen = {"random_state": seed} if "random_state" in known else {}
        for name, value in self.parameters.items():
            chosen[choose(name, known, f"A parameter of {self.classifier}")] = value
        return model.set_params(**chosen)

    def pipeline(self, seed: int = 0) -> Pipeline:
        """Takes clips of emotion probabilities, each (face frames, 7) in the order of ``EMOTIONS``.

        Args:
            seed: For a classifier that draws random numbers.
        """
        weights = np.array([(PUBLISHED_WEIGHTS | self.weights)[name] for name in EMOTIONS])
        kept = [index for index, name in enumerate(EMOTIONS) if name not in self.drop]
        steps = [("drop", Select(kept)), ("flatten", Flatten()), ("scale", Standardise())]
        if self.weight_after_scaling:
            steps.append(("weight", Weight(np.tile(weights[kept], self.frame_filter.count))))
        else:
            steps.insert(0, ("weight", Weight(weights)))
        first = [("frames", self.frame_filter), ("extract", Extractor())]
        return Pipeline([*first, *steps, ("classify", self._classifier(seed))])

    def kept_frames(self, clips: Sequence[Array]) -> Array:
        """(clips, kept frames, 7). Nothing is learned, so this is done once for all folds."""
        return np.asarray(self.pipeline()[:_FRAME_STAGES].transform(clips))


@dataclass(frozen=True, slots=True, eq=False)
class LabelledClips:
    frames: Array
    """From :meth:`Recipe.kept_frames`."""
    labels: Array

    def take(self, rows: Indices) -> "LabelledClips":
        return LabelledClips(self.frames[rows], self.labels[rows])

    def unlabelled(self) -> "LabelledClips":
        return LabelledClips(self.frames, np.zeros_like(self.labels))


class ClipClassifier(Estimator[LabelledClips, Prediction]):
    """The rest of a recipe's pipeline.

    Its state is the training clips, to which it is fitted again on loading. That takes a moment, works for
    every classifier, and needs no pickle.
    """

    def __init__(self, recipe: Recipe, seed: int) -> None:
        super().__init__()
        self._recipe, self._pipeline = recipe, recipe.pipeline(seed)[_FRAME_STAGES:]

    def fit(self, examples: LabelledClips) -> None:
        if not len(examples.labels):
            raise InputError(
                "The clips to train on are all of one class under this label policy. Choose another policy, "
                "or lower --face-frames."
            )
        features, classifier = self._pipeline[:-1].fit_transform(examples.frames), self._pipeline[-1]
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                classifier.fit(features, examples.labels).predict(features[:1])
        except (ValueError, TypeError) as error:  # the library refuses a parameter, or so few clips
            raise InputError(
                f"{self._recipe.classifier} cannot be fitted to {len(features)} balanced clips: {error} "
                "Check its parameters, or add clips."
            ) from error
        self.state = {"frames": examples.frames, "labels": examples.labels}

    def predict(self, examples: LabelledClips) -> Prediction:
        return Prediction(self._pipeline.predict(examples.frames))

    def restore(self, state: dict[str, Any]) -> None:
        self.fit(LabelledClips(state["frames"], state["labels"]))

    def chance_engaged(self, frames: Array) -> Array:
        if hasattr(self._pipeline, "predict_proba"):
            return np.asarray(self._pipeline.predict_proba(frames)[:, 1], float)
        return np.asarray(expit(self._pipeline.decision_function(frames)), float)
