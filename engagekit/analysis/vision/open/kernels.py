"""Random convolution kernels and a classifier: ROCKET with CatBoost, or MiniRocket with a linear head."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket, Rocket
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from engagekit.analysis.folds import Indices
from engagekit.analysis.vision.annotations import AFFECTS
from engagekit.analysis.vision.open.samples import Scale, Series
from engagekit.analysis.vision.open.settings import Settings
from engagekit.core.progress import Progress
from engagekit.core.streams import Array

_BATCH = 256
_KERNELS_ARE_IN = {"rocket": "kernels", "minirocket": "parameters"}


def _channels_first(scale: Scale, series: Series, rows: Indices) -> Array:
    return np.ascontiguousarray(scale.batch(series, rows).transpose(0, 2, 1))


def _transformer(settings: Settings, examples: Array) -> Any:
    if settings.model == "minirocket":
        return MiniRocket(settings.kernels, random_state=settings.seed).fit(examples)
    # aeon would centre each sample on its own, and so erase a head that stays turned away.
    return Rocket(settings.kernels, normalise=False, random_state=settings.seed).fit(examples)


def _features(transformer: Any, scale: Scale, series: Series, rows: Indices) -> Array:
    batches = (_channels_first(scale, series, rows[i : i + _BATCH]) for i in range(0, len(rows), _BATCH))
    return np.concatenate([transformer.transform(batch) for batch in batches], dtype=np.float32)


def _fit_linear(features: Array, labels: Array) -> dict[str, Array]:
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    deviation[deviation < 1e-6] = 1
    with warnings.catch_warnings(
        action="ignore", category=ConvergenceWarning
    ):  # stopping early only regularises
        head = LogisticRegression(C=100 / features.shape[1]).fit((features - mean) / deviation, labels)
    weights = head.coef_ / deviation
    return {"weights": weights, "bias": head.intercept_ - weights @ mean}


def _fit_catboost(features: Array, labels: Array, settings: Settings) -> dict[str, Array]:
    from catboost import CatBoostClassifier

    head = CatBoostClassifier(
        settings.iterations, depth=6, random_seed=settings.seed, allow_writing_files=False, verbose=False
    )
    with tempfile.TemporaryDirectory() as scratch:
        head.fit(features, labels).save_model(str(path := Path(scratch, "head.cbm")))
        return {"catboost": np.fromfile(path, np.uint8)}


def _fit_head(features: Array, labels: Array, settings: Settings) -> dict[str, Array]:
    head = {"classes": np.unique(labels)}
    if len(head["classes"]) == 1:
        return head
    if settings.model == "rocket":
        return head | _fit_catboost(features, labels, settings)
    return head | _fit_linear(features, labels)


def _chances(head: dict[str, Array], features: Array) -> Array:
    chances = np.zeros((len(features), len(AFFECTS)))
    if "catboost" in head:
        from catboost import CatBoostClassifier

        model = CatBoostClassifier().load_model(blob=head["catboost"].tobytes())
        chances[:, head["classes"]] = model.predict_proba(features)
    elif "weights" in head:
        logits = features @ head["weights"].T + head["bias"]
        if len(head["classes"]) == 2:
            logits = np.column_stack([np.zeros(len(logits)), logits])
        chances[:, head["classes"]] = softmax(logits, axis=1)
    else:
        chances[:, head["classes"]] = 1
    return chances


def fit(
    settings: Settings, scale: Scale, series: Series, rows: Indices, targets: list[Array], progress: Progress
) -> Any:
    """One transform, and a classifier for each target."""
    progress(0, 2, "Applying the kernels")
    examples = np.random.default_rng(settings.seed).permutation(rows)[:_BATCH]
    transformer = _transformer(settings, _channels_first(scale, series, examples))
    features = _features(transformer, scale, series, rows)
    progress(1, 2, "Fitting the classifier")
    heads = [_fit_head(features, labels[rows], settings) for labels in targets]
    return {"kernels": list(getattr(transformer, _KERNELS_ARE_IN[settings.model])), "heads": heads}


def predict(settings: Settings, scale: Scale, fitted: Any, series: Series, rows: Indices) -> list[Array]:
    """For each target, the chance of each label (rows, labels)."""
    # aeon cannot be given kernels, so it makes some for data of this shape and has them replaced.
    shape = 2, len(scale.mean), series.lengths[0]
    transformer = _transformer(settings, np.random.default_rng(0).random(shape, np.float32))
    setattr(transformer, _KERNELS_ARE_IN[settings.model], tuple(fitted["kernels"]))
    features = _features(transformer, scale, series, rows)
    return [_chances(head, features) for head in fitted["heads"]]
