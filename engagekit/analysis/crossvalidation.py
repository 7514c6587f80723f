"""The cross-validation loop, and what it asks of a model. Wearables, DAiSEE and OPEN all use it.

Each method brings its data, its model and its folds. For every fold the loop fits a new model on the
training rows, has it predict the test rows with their labels removed, and pools those predictions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from engagekit.analysis.folds import Fold, Indices
from engagekit.analysis.ranking import centred_scores
from engagekit.analysis.tasks import Runner
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array

_MOST_TRAINING_ROWS = 1000
"""That are scored to find a fit's usual score."""


class Labelled(Protocol):
    """Rows with their labels: windows, clips or samples."""

    def take(self, rows: Indices) -> Self: ...

    def unlabelled(self) -> Self: ...


Data = TypeVar("Data", bound=Labelled)
Predicted = TypeVar("Predicted")


class Estimator(ABC, Generic[Data, Predicted]):
    """Keeps all that ``fit`` learns in ``state``, as JSON values and numeric arrays, so it can be saved."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {}
        self.progress: Progress = no_progress

    @abstractmethod
    def fit(self, examples: Data) -> None: ...

    @abstractmethod
    def predict(self, examples: Data) -> Predicted: ...

    def training_scores(self, examples: Data) -> Array | None:
        """Its ranking of rows that it was fitted to, on whose mean its test scores are centred.

        Return None if its scores owe nothing to the level of the training labels.

        Args:
            examples: Training rows, without their labels.
        """
        prediction: Any = self.predict(examples)
        return np.asarray(prediction.ranking)

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a saved state."""
        self.state = state


@dataclass(frozen=True, slots=True, eq=False)
class Outcome(Generic[Predicted]):
    """The rows that were tested, in order, each with the number of its fold and its prediction."""

    rows: Indices
    fold: Indices
    prediction: Predicted


def cross_validate(
    new_model: Callable[[int], Estimator[Data, Predicted]],
    data: Data,
    folds: Sequence[Fold],
    runner: Runner | None = None,
    name: str = "",
    *,
    parallel: bool = True,
    centred: bool = False,
) -> Outcome[Predicted]:
    """Predict each fold's test rows from its training rows.

    Args:
        new_model: Makes an unfitted model, given the fold's number from 0.
        data: The rows that the folds refer to.
        folds: No row may be tested in two of them.
        runner: Spreads the fits over processes, and keeps finished ones. Without it they run here.
        name: Tells this model from the runner's others, and is shown in the progress.
        parallel: Whether the runner may fit several folds at once without being told to.
        centred: Whether to put all folds' scores on one scale, as a pooled ROC curve needs.
    """
    tasks = {(name, number): (partial(new_model, number), data, fold) for number, fold in enumerate(folds)}
    work: Callable[..., Any] = predict_both_sides if centred else predict_fold
    if runner:
        parts = list(runner.run(work, tasks, f"Scoring {name}", parallel=parallel).values())
    else:
        parts = [work(*arguments) for arguments in tasks.values()]
    return pool(folds, centre(parts) if centred else parts)


def predict_fold(new_model: Callable[[], Estimator[Data, Predicted]], data: Data, fold: Fold) -> Predicted:
    model = new_model()
    model.fit(data.take(fold.train))
    return model.predict(data.take(fold.test).unlabelled())


def predict_both_sides(
    new_model: Callable[[], Estimator[Data, Predicted]], data: Data, fold: Fold
) -> tuple[Predicted, Array | None]:
    """The prediction of the test rows, and the same fit's scores for training rows."""
    model = new_model()
    prediction = predict_fold(lambda: model, data, fold)
    places = np.linspace(0, len(fold.train) - 1, min(len(fold.train), _MOST_TRAINING_ROWS))
    return prediction, model.training_scores(data.take(fold.train[places.round().astype(int)]).unlabelled())


def centre(parts: Sequence[tuple[Any, Array | None]]) -> list[Any]:
    """The predictions that :func:`predict_both_sides` gave, with scores that compare between folds."""
    predictions = [prediction for prediction, _ in parts]
    trained = [scores for _, scores in parts if scores is not None]
    if len(trained) < len(parts):
        return predictions
    tested = [prediction.ranking for prediction in predictions]
    if tested[0].ndim == 1:
        centred = centred_scores(tested, trained)
    else:  # a column for each class
        by_class = [
            centred_scores([scores[:, k] for scores in tested], [scores[:, k] for scores in trained])
            for k in range(tested[0].shape[1])
        ]
        centred = [np.column_stack(columns) for columns in zip(*by_class, strict=True)]
    return [replace(each, score=scores) for each, scores in zip(predictions, centred, strict=True)]


def pool(folds: Sequence[Fold], parts: Sequence[Any]) -> Outcome[Any]:
    """Join the folds' predictions, which are dataclasses of arrays with a row for each test row."""
    rows = np.concatenate([fold.test for fold in folds])
    numbers = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    order = np.argsort(rows)
    joined = {
        column.name: np.concatenate([getattr(part, column.name) for part in parts])[order]
        for column in fields(parts[0])
        if getattr(parts[0], column.name) is not None
    }
    return Outcome(rows[order], numbers[order], replace(parts[0], **joined))
