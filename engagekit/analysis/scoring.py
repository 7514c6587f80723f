"""From a model's predictions for unseen people to its scores, each with an interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from engagekit.analysis import metrics
from engagekit.analysis.crossvalidation import Outcome
from engagekit.analysis.folds import Indices, Split
from engagekit.analysis.models import Examples, Prediction
from engagekit.analysis.models.categories import commonest_first
from engagekit.analysis.models.scaling import finite_mean
from engagekit.analysis.uncertainty import Jackknifed, jackknife, mean_of, shared_training
from engagekit.core.streams import Array


@dataclass(frozen=True, eq=False)
class Repeat:
    """One model's predictions under one split. The arrays have a value for each tested window."""

    split: Split
    outcome: Outcome[Prediction]
    examples: Examples
    """All the windows, to which the outcome's rows refer."""

    @cached_property
    def truth(self) -> Array:
        return np.asarray(self.examples.ratings[self.outcome.rows])

    @cached_property
    def people(self) -> Array:
        return np.asarray(self.examples.people[self.outcome.rows])

    @cached_property
    def person(self) -> Indices:
        return np.unique(self.people, return_inverse=True)[1]

    @cached_property
    def predicted(self) -> Array:
        return metrics.round_ratings(self.outcome.prediction.rating, self.examples.levels)

    @cached_property
    def fold(self) -> Indices:
        """The fold of people. Where videos are held out too, the outcome has several fits for each."""
        fold_of = {person: k for k, fold in enumerate(self.split.folds) for person in fold.people}
        return np.array([fold_of[person] for person in self.people])

    @property
    def stretch(self) -> Indices:
        """Numbers each person's windows under each fit. A fit's own level says nothing of how they change."""
        return np.asarray(self.person * (self.outcome.fold.max() + 1) + self.outcome.fold)

    def only(self, rows: Indices) -> "Repeat":
        """With only these rows of the windows tested."""
        kept, prediction = np.isin(self.outcome.rows, rows), self.outcome.prediction
        columns = {column.name: getattr(prediction, column.name) for column in fields(prediction)}
        prediction = replace(prediction, **{name: v[kept] for name, v in columns.items() if v is not None})
        return replace(self, outcome=Outcome(self.outcome.rows[kept], self.outcome.fold[kept], prediction))

    def confusions(self, rows: Indices | slice = slice(None)) -> Array:
        """(folds, levels, levels) counts."""
        shape = len(self.split.folds), self.examples.levels, self.examples.levels
        cells = np.ravel_multi_index((self.fold[rows], self.truth[rows] - 1, self.predicted[rows] - 1), shape)
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)

    def by_fold(self, counts: Array) -> dict[str, Array]:
        """The metrics that are means over folds, for each of a stack of confusion matrices."""
        if self.examples.categories:
            return metrics.category_metrics(counts)
        return metrics.rating_metrics(counts, self.examples.high_from)

    @property
    def against_rest(self) -> list[tuple[Array, Array]]:
        """For each class without an order: which windows are of it, and their scores for it."""
        scores = self.outcome.prediction.ranking
        return [(self.truth == number, column) for number, column in enumerate(scores.T, 1)]

    @cached_property
    def scores(self) -> dict[str, Jackknifed]:
        """Those that are means over folds, and those that pool the folds."""
        weight = self._weights()
        pooled = self._pooled_over_categories() if self.examples.categories else self._pooled_over_ratings()

        def statistic(rows: Indices) -> dict[str, float]:
            weights = np.bincount(self.fold[rows], weight[rows], len(self.split.folds))
            by_fold = self.by_fold(self.confusions(rows)[weights > 0])
            weights = weights[weights > 0]
            means = {name: float(np.average(values, weights=weights)) for name, values in by_fold.items()}
            return means | pooled(rows)

        return jackknife(self.person, statistic)

    def _pooled_over_ratings(self) -> Callable[[Indices], dict[str, float]]:
        high_from, prediction = self.examples.high_from, self.outcome.prediction
        high = self.truth >= high_from
        truth = metrics.within(self.truth, self.stretch)
        estimate = metrics.within(np.clip(prediction.rating, 1, self.examples.levels), self.stretch)
        # A forecast is made from ratings that are part of the person's mean. Less that mean, it correlates
        # even with random ratings, by an amount that depends on the model (Nickell's bias).
        is_forecast = self.examples.follows_a_rating.any()
        return lambda rows: {
            "roc_auc": metrics.roc_auc(high[rows], prediction.ranking[rows]),
            "balanced_accuracy": metrics.balanced_accuracy(
                high[rows], self.predicted[rows] >= high_from, self.outcome.fold[rows]
            ),
            "within_r": math.nan if is_forecast else metrics.within_r(truth[rows], estimate[rows]),
        }

    def _pooled_over_categories(self) -> Callable[[Indices], dict[str, float]]:
        """Each is the mean over the classes, one against the rest."""
        pairs = self.against_rest
        centred = [[metrics.within(values, self.stretch) for values in pair] for pair in pairs]
        return lambda rows: {
            "roc_auc": metrics.mean_of_defined(
                metrics.roc_auc(truth[rows], scores[rows]) for truth, scores in pairs
            ),
            "within_r": metrics.mean_of_defined(
                metrics.within_r(truth[rows], scores[rows]) for truth, scores in centred
            ),
        }

    def _weights(self) -> Array:
        """They sum to 1 in each fold, and each person has an equal part of that to take away."""
        first_rows = np.unique(self.person, return_index=True)[1]
        people_in_fold = np.bincount(self.fold[first_rows])
        return np.asarray(1 / (np.bincount(self.person)[self.person] * people_in_fold[self.fold]))

    def without_learning(self) -> "Repeat":
        """The model's commonest answer, given to every window."""
        counts = np.bincount(self.predicted - 1, minlength=self.examples.levels)
        if categories := self.examples.categories:
            answer = np.full(len(self.truth), commonest_first(counts, categories)[0] + 1.0)
            fixed = Prediction(answer, np.zeros((len(answer), len(categories))))
        else:
            fixed = Prediction(np.full(len(self.truth), counts.argmax() + 1.0))
        return replace(self, outcome=replace(self.outcome, prediction=fixed))


@dataclass(frozen=True, eq=False)
class Tested:
    """One model's predictions under every split. All of them test the same windows."""

    repeats: Sequence[Repeat]

    @property
    def rows(self) -> Indices:
        return self.repeats[0].outcome.rows

    @property
    def shared_training(self) -> float:
        return shared_training(len(self.repeats[0].split.folds))

    @cached_property
    def scores(self) -> dict[str, Jackknifed]:
        names = self.repeats[0].scores
        return {name: mean_of([repeat.scores[name] for repeat in self.repeats]) for name in names}

    @cached_property
    def is_constant(self) -> bool:
        """Whether no fit ever told one window from another."""
        predictions = [(repeat.outcome.prediction, repeat.outcome.fold) for repeat in self.repeats]
        return not any(
            np.ptp(prediction.ranking) or metrics.within(prediction.rating, fit).any()
            for prediction, fit in predictions
        )

    def only(self, rows: Indices) -> "Tested":
        return Tested([repeat.only(rows) for repeat in self.repeats])


def score(tested: Tested) -> dict[str, Any]:
    """A model's entry in a result. Scores are means over the repeats, and counts are those of the first."""
    first, within_r = tested.repeats[0], tested.scores["within_r"]
    per_fold = [scores for number, repeat in enumerate(tested.repeats) for scores in _folds(repeat, number)]
    guessed, by_fold = first.outcome.prediction.guessed, list(first.by_fold(first.confusions().sum(0)))
    variance = within_r.variance * (1 + tested.shared_training)
    result: dict[str, Any] = _values(tested.scores, tested.is_constant) | {
        "within_r_p": within_r.p_if_enough(variance),
        "windows": len(first.truth),
        "guessed": 0 if guessed is None else int(guessed.sum()),
        "sd": metrics.over_folds([{name: fold[name] for name in by_fold} for fold in per_fold])[1],
        "interval": _intervals(tested),
        "per_fold": per_fold,
        "per_repeat": [
            {"seed": repeat.split.seed, **_values(repeat.scores, tested.is_constant)}
            for repeat in tested.repeats
        ],
        "confusion": first.confusions().sum(0).tolist(),
    }
    if tested.is_constant:
        result["within_r_p"], result["interval"]["within_r"] = math.nan, (math.nan, math.nan)
    if first.outcome.prediction.gates is not None:
        result["gates"] = _mean_gates(tested)
    if first.outcome.prediction.probabilities is not None:
        result["calibration"] = metrics.over_folds([_calibration(repeat) for repeat in tested.repeats])[0]
    return result


def _values(scores: dict[str, Jackknifed], is_constant: bool) -> dict[str, float]:
    values = {name: metrics.plain_number(each.value) for name, each in scores.items()}
    return values | {"within_r": math.nan} if is_constant else values


def _intervals(tested: Tested) -> dict[str, tuple[float, float]]:
    """Shared training data widens only the part of a score's spread that comes from what was learned.

    Much of an error's spread is in people's ratings, and is there for a fixed answer too.
    """
    fixed = Tested([repeat.without_learning() for repeat in tested.repeats]).scores
    limits = {"mae": (0.0, tested.repeats[0].examples.levels - 1.0), "within_r": (-1.0, 1.0)}
    intervals = {}
    for name, each in tested.scores.items():
        learned = min(each.variance, (each - fixed[name]).variance)
        variance = each.variance + tested.shared_training * learned
        intervals[name] = each.interval(variance, *limits.get(name, (0.0, 1.0)))
    return intervals


def _folds(repeat: Repeat, number: int) -> list[dict[str, Any]]:
    counts, scored = repeat.confusions(), set(repeat.people)
    used = np.unique(repeat.fold).tolist()
    by_fold = repeat.by_fold(counts[used])
    return [
        {
            "repeat": number,
            "fold": k,
            "participants": [str(person) for person in repeat.split.folds[k].people if person in scored],
            "windows": int(counts[k].sum()),
            **{name: float(values[place]) for name, values in by_fold.items()},
        }
        for place, k in enumerate(used)
    ]


def _mean_gates(tested: Tested) -> dict[str, float]:
    examples = tested.repeats[0].examples
    present = examples.presence()[tested.rows]
    shares = [np.where(present, np.asarray(r.outcome.prediction.gates), np.nan) for r in tested.repeats]
    return dict(zip(examples.inputs, finite_mean(np.concatenate(shares), 0)[0].tolist(), strict=True))


def _calibration(repeat: Repeat) -> dict[str, float]:
    """Whether the stated uncertainty can be believed: the error the model expected, and the error it made."""
    probabilities = np.asarray(repeat.outcome.prediction.probabilities)
    distance = np.abs(np.arange(1, probabilities.shape[1] + 1) - repeat.predicted[:, None])
    return {
        "expected_mae": float((probabilities * distance).sum(1).mean()),
        "observed_mae": float(np.abs(repeat.predicted - repeat.truth).mean()),
    }


def held_out(tested: Tested) -> dict[str, list[Any]]:
    """Every prediction, as columns. Rows, repeats and folds count from 0."""
    columns: dict[str, list[Any]] = {}
    for number, repeat in enumerate(tested.repeats):
        rows, prediction = repeat.outcome.rows, repeat.outcome.prediction
        video_fold = {video: k for k, videos in enumerate(repeat.split.videos) for video in videos}
        part = {
            "row": rows,
            "repeat": np.full(len(rows), number),
            "fold": repeat.fold,
            "video_fold": [video_fold[v] for v in repeat.examples.videos[rows]] if video_fold else None,
            "estimate": prediction.rating,
            "class_scores" if repeat.examples.categories else "score": prediction.ranking,
            "guessed": prediction.guessed,
            "probabilities": prediction.probabilities,
            "gates": prediction.gates,
        }
        for name, values in part.items():
            if values is not None:
                columns.setdefault(name, []).extend(np.asarray(values).tolist())
    return columns
