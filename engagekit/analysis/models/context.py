"""The reference that knows only where in which video a window is."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from engagekit.analysis.models.base import Examples, Model, Prediction
from engagekit.analysis.models.calibration import Ordinal, fit_ordinal, median_rating
from engagekit.core.streams import Array

_MOST_VIDEOS = 40
"""That get a curve of their own, which bounds the time of a fit."""
_ROUNDS = 15


class Context(Model):
    """A mixed model: a course through a video that all share, and each video's own level and course.

    A sensor model is told the place in the video, and can tell videos apart by their lengths. Whatever it
    could learn from those must be learned here too, or the sensors would get the credit.
    """

    uses_sensors = False

    def fit(self, examples: Examples) -> None:
        viewers = Counter(
            video for video, _ in sorted(set(zip(examples.videos, examples.people, strict=True)))
        )
        self.state = {
            "videos": [str(video) for video, count in viewers.most_common(_MOST_VIDEOS) if count > 1],
            "lengths": np.unique(np.quantile(_log_share(examples), np.linspace(0, 1, 8))),
        }
        terms = self._terms(examples)
        # People's own levels are fitted and then dropped, so that they are not put down to their videos.
        people = (examples.people[:, None] == np.unique(examples.people)).astype(float)
        columns = np.hstack(terms)
        slopes = _shrunken_slopes([*terms, people], examples.ratings)[: columns.shape[1]]
        expected = columns @ slopes
        ordinal = fit_ordinal(
            (expected - expected.mean())[:, None], examples.ratings, examples.levels, least_slope=0.0
        )
        self.state |= {"slopes": slopes, "centre": expected.mean(), "ordinal": asdict(ordinal)}

    def predict(self, examples: Examples) -> Prediction:
        expected = np.hstack(self._terms(examples)) @ self.state["slopes"] - self.state["centre"]
        probabilities = Ordinal(**self.state["ordinal"]).probabilities(expected[:, None])
        known = [video for video in self.state["videos"] if video]
        unplaced = np.isnan(examples.context[:, 0]) & ~np.isin(examples.videos, known)
        return Prediction(median_rating(probabilities), expected, probabilities, guessed=unplaced)

    def _terms(self, examples: Examples) -> list[Array]:
        """Groups of columns, each with a variance of its own. Where the place is unknown, curves are 0."""
        progress = examples.context[:, 0]
        trend = np.nan_to_num(progress - 0.5)[:, None]
        broad, medium, fine = (_tents(progress, np.linspace(0, 1, knots)) for knots in (5, 13, 25))
        video = (examples.videos[:, None] == np.array(self.state["videos"], str)).astype(float)
        length = _tents(_log_share(examples), self.state["lengths"])
        return [
            trend,
            broad,
            fine,
            np.isnan(progress)[:, None].astype(float),
            length,
            _products(length, broad),
            video,
            _products(video, trend),
            _products(video, medium),
        ]


def _log_share(examples: Examples) -> Array:
    """The window's share of its video, which stands for the video's length."""
    return np.asarray(np.log(np.nan_to_num(examples.context[:, 3], nan=1.0)))


def _tents(values: Array, knots: Array) -> Array:
    """(N, knots) columns whose weighted sum is any broken line with corners at the knots."""
    tents = np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])
    return np.where(np.isnan(tents), 0.0, tents)


def _products(first: Array, second: Array) -> Array:
    return np.asarray(first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _shrunken_slopes(terms: list[Array], ratings: Array) -> Array:
    """Ridge regression in which the data set each term's penalty, by MacKay's (1992) updates.

    scikit-learn's ``BayesianRidge`` has one penalty for all columns, and ``ARDRegression`` one for each.
    """
    columns = np.hstack(terms)
    columns, target = columns - columns.mean(0), ratings - ratings.mean()
    term = np.repeat(np.arange(len(terms)), [each.shape[1] for each in terms])
    products, with_target = columns.T @ columns, columns.T @ target
    penalties = np.full(len(terms), 10.0)
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(products + np.diag(penalties[term]))
        slopes = inverse @ with_target
        freedom = np.bincount(term, 1 - penalties[term] * np.diag(inverse))
        noise = np.sum((target - columns @ slopes) ** 2) / max(len(target) - 1 - freedom.sum(), 1)
        penalties = (noise * freedom / (np.bincount(term, slopes**2) + 1e-12)).clip(1e-2, 1e6)
    return np.asarray(slopes)
