"""The scores themselves. ``uncertainty`` has their intervals."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engagekit.core.streams import Array

Counts = NDArray[np.int64]


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int) -> Counts:
    """Counts with a row per true class and a column per predicted one. Classes count from 0.

    scikit-learn's ``confusion_matrix`` refuses empty labels, as from a session with no change of state.
    """
    pairs = np.asarray(truth, np.int64) * classes + np.asarray(predicted, np.int64)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_scores(truth: Array, predicted: Array, score: Array | None = None) -> dict[str, float]:
    """For booleans, True being the positive class. A ``score`` that ranks the rows adds two curves' areas.

    A precision or F1 with no positive prediction is 0.
    """
    from sklearn import metrics

    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="binary", zero_division=0
    )
    scores = {"precision": precision, "recall": recall, "f1": f1}
    if score is not None:
        scores["roc_auc"] = metrics.roc_auc_score(truth, score)
        scores["pr_auc"] = metrics.average_precision_score(truth, score)
    return {name: float(value) for name, value in scores.items()}


def balanced_accuracy(positive: Array, predicted: Array, fit: Array) -> float:
    """The mean recall of two classes under each fit, averaged with Mantel and Haenszel's weights.

    Pooling the rows would put a constant under 0.5, since a fit leans to the class that its test people lack.
    NaN if no fit was tested on both classes.
    """
    positives, negatives, found, false = (
        np.bincount(fit, rows) for rows in (positive, ~positive, positive & predicted, ~positive & predicted)
    )
    tested = np.maximum(positives + negatives, 1)
    weight = (positives * negatives / tested).sum()
    gain = ((found * negatives - false * positives) / tested).sum()
    return float(0.5 + gain / weight / 2) if weight else math.nan


def macro_f1(counts: Counts) -> Array:
    """For each confusion matrix, the mean F1 of the classes that occur in the truth or the predictions."""
    involved = counts.sum(-2) + counts.sum(-1)
    f1 = 2 * counts.diagonal(0, -2, -1) / np.maximum(involved, 1)
    return np.asarray(f1.sum(-1) / (involved > 0).sum(-1))


def roc_auc(positive: Array, score: Array) -> float:
    """The chance that a positive outscores a negative, ties counting half. NaN without both."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, score)) if 0 < positive.sum() < len(positive) else math.nan


def round_ratings(ratings: ArrayLike, levels: int) -> Counts:
    """Whole ratings from 1. Halves go to even on a scale from 0, as in the paper: 1.5 is 1, and 2.5 is 3."""
    return np.asarray(np.rint(np.clip(np.asarray(ratings, float) - 1, 0, levels - 1)) + 1, np.int64)


def rating_metrics(counts: Counts, high_from: int) -> dict[str, Array]:
    """EduGage's four metrics for each of a stack of confusion matrices. Shares run from 0 to 1."""
    scale = np.arange(counts.shape[-1])
    distance = np.abs(scale[:, None] - scale)
    high = scale >= high_from - 1
    sides = np.stack([~high, high]).astype(np.int64)
    shares = counts / counts.sum((-2, -1), keepdims=True)
    return {
        "mae": (shares * distance).sum((-2, -1)),
        "within_1": (shares * (distance <= 1)).sum((-2, -1)),
        "binary_accuracy": (shares * (high[:, None] == high)).sum((-2, -1)),
        "macro_f1": macro_f1(sides @ counts @ sides.T),
    }


def category_metrics(counts: Counts) -> dict[str, Array]:
    """For each of a stack of confusion matrices, the scores that do not depend on the order of the classes.

    Balanced accuracy is the mean recall of the classes that occur in the truth.
    """
    right, given = counts.diagonal(0, -2, -1), counts.sum(-1)
    return {
        "accuracy": right.sum(-1) / given.sum(-1),
        "balanced_accuracy": (right / np.maximum(given, 1)).sum(-1) / (given > 0).sum(-1),
        "macro_f1": macro_f1(counts),
    }


def mean_of_defined(values: Iterable[float]) -> float:
    """Without the NaNs, and NaN if nothing else is left."""
    defined = [value for value in values if not math.isnan(value)]
    return math.fsum(defined) / len(defined) if defined else math.nan


def main_metric(scores: Container[str]) -> str:
    """The one that models are compared by: ``mae``, or ``accuracy`` for classes that have no order."""
    return "accuracy" if "accuracy" in scores else "mae"


def as_error(metric: str, value: float) -> float:
    """A main metric, or a difference in it, with the sign that makes less better."""
    return -value if metric == "accuracy" else value


def over_folds(scores: Sequence[Mapping[str, float]]) -> tuple[dict[str, float], dict[str, float]]:
    """Each metric's mean and sample standard deviation. The deviation of one fold is NaN."""
    table = np.array([list(fold.values()) for fold in scores])
    deviation = table.std(0, ddof=1) if len(table) > 1 else np.full(table.shape[1], math.nan)
    return (
        dict(zip(scores[0], table.mean(0).tolist(), strict=True)),
        dict(zip(scores[0], deviation.tolist(), strict=True)),
    )


def within(values: Array, groups: Array) -> Array:
    """Each value less the mean of its group. What is left only by rounding becomes 0."""
    group = np.unique(groups, return_inverse=True)[1]
    deviations = values - (np.bincount(group, values) / np.bincount(group))[group]
    return np.where(np.abs(deviations) > 1e-6, deviations, 0.0)


def within_r(truth: Array, estimate: Array) -> float:
    """The correlation of values from :func:`within`: 0 if no estimate moves, and NaN if no rating does."""
    if not truth.any():
        return math.nan
    spread = math.sqrt((truth @ truth) * (estimate @ estimate))
    return float(np.clip(truth @ estimate / spread, -1, 1)) if spread else 0.0


def plain_number(value: float) -> float:
    """Every NaN becomes the same object, so that two equal results compare as equal."""
    return math.nan if math.isnan(value) else float(value)
