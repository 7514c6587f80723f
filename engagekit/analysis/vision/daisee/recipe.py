"""The published instance of the general model, and the variations on it that the paper tries."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from engagekit.analysis.vision.choices import choose
from engagekit.analysis.vision.daisee.steps import Extractor, Flatten, FrameFilter, Select, Weight
from engagekit.analysis.vision.face.columns import EMOTIONS
from engagekit.core.errors import InputError, require_extra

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
        chosen = {
            choose(k, known, f"A parameter of {self.classifier}"): v for k, v in self.parameters.items()
        }
        return model.set_params(**({"random_state": seed} if "random_state" in known else {}) | chosen)

    def pipeline(self, seed: int = 0) -> Pipeline:
        """Takes clips of emotion probabilities, each (face frames, 7) in the order of ``EMOTIONS``."""
        weights = np.array([(PUBLISHED_WEIGHTS | self.weights)[name] for name in EMOTIONS])
        kept = [index for index, name in enumerate(EMOTIONS) if name not in self.drop]
        steps = [("drop", Select(kept)), ("flatten", Flatten()), ("scale", StandardScaler())]
        if self.weight_after_scaling:
            steps.append(("weight", Weight(np.tile(weights[kept], self.frame_filter.count))))
        else:
            steps.insert(0, ("weight", Weight(weights)))
        first = [("frames", self.frame_filter), ("extract", Extractor())]
        return Pipeline([*first, *steps, ("classify", self._classifier(seed))])
