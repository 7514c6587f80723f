"""Models for three or more classes that have no order, made from those that estimate a rating.

A copy of the model learns each class against the rest, and the class with the highest estimate is the
answer. Every copy has the same seed and ties go by name, so nothing depends on how the classes are numbered.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from engagekit.analysis.models import ModelChoice, make_model
from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Options, Prediction
from engagekit.core.errors import InputError
from engagekit.core.streams import Array


def model_for(choice: ModelChoice, options: Options, categories: Sequence[str]) -> Model:
    """An unfitted model for these classes. Without ``categories``, the label is a scale or has two."""
    if not categories:
        return make_model(choice, options)
    if choice == "llm" or (model := make_model(choice, options)).forecast:
        raise InputError(
            f"{choice} reads ratings as steps of a scale, and the classes {', '.join(categories)} have no "
            "order. Choose another model. If they do have an order, list them from low to high when you cut "
            "the windows, and give --high-from."
        )
    return RandomCategory(options) if choice == "random" else OneAgainstRest(options, choice, model)


def against_rest(examples: Examples, number: int) -> Examples:
    """With that class as the high one of two."""
    return replace(examples, ratings=1 + (examples.ratings == number), levels=2, high_from=2, categories=())


def commonest_first(counts: Array, categories: Sequence[str]) -> list[int]:
    """The classes' places from 0. Of equally common ones, the first by name."""
    return sorted(range(len(categories)), key=lambda k: (-counts[k], categories[k].casefold()))


def _counts(examples: Examples) -> Array:
    return np.bincount(examples.ratings - 1, minlength=examples.levels)


class OneAgainstRest(Model):
    def __init__(self, options: Options, choice: ModelChoice, model: Model) -> None:
        """``model`` is an unfitted one of that ``choice``."""
        super().__init__(options)
        self.choice, self.unfitted = choice, model
        self.uses_sensors, self.uses_features = model.uses_sensors, model.uses_features
        self.parallel, self.can_be_saved = model.parallel, model.can_be_saved
        self.standardises_series = model.standardises_series
        self.models: dict[int, Model] = {}
        """By the class's place from 0, commonest first. A class that training lacked has none."""

    def encode(self, batch: Batch) -> Encoded:
        return next(iter(self.models.values()), self.unfitted).encode(batch)

    def fit(self, examples: Examples) -> None:
        counts = _counts(examples)
        places = [k for k in commonest_first(counts, examples.categories) if counts[k]]
        self.models = {k: make_model(self.choice, self.options) for k in places}
        for k, model in self.models.items():
            model.progress = self.progress
            model.fit(against_rest(examples, k + 1))
        self.state = {"places": places, "states": [model.state for model in self.models.values()]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.models = {k: make_model(self.choice, self.options) for k in state["places"]}
        for model, its_state in zip(self.models.values(), state["states"], strict=True):
            model.restore(its_state)

    def predict(self, examples: Examples) -> Prediction:
        shown = against_rest(examples, 0).unlabelled()
        parts = [model.predict(shown) for model in self.models.values()]
        estimates = np.column_stack([part.rating for part in parts])
        rankings = np.column_stack([part.ranking for part in parts])
        # A classifier's estimates are whole and often tie. Then its ranking decides, and then the order.
        best = np.lexsort((-rankings, -estimates))[:, 0]
        gates = [part.gates for part in parts if part.gates is not None]
        guessed = [part.guessed for part in parts if part.guessed is not None]
        return Prediction(
            np.array(list(self.models))[best] + 1.0,
            self._by_class(rankings, examples.levels),
            gates=np.mean(gates, 0) if gates else None,
            guessed=np.all(guessed, 0) if guessed else None,
        )

    def training_scores(self, examples: Examples) -> Array | None:
        shown = against_rest(examples, 0).unlabelled()
        parts = [model.training_scores(shown) for model in self.models.values()]
        scores = [part for part in parts if part is not None]
        return self._by_class(np.column_stack(scores), examples.levels) if scores else None

    def _by_class(self, columns: Array, levels: int) -> Array:
        scores = np.zeros((len(columns), levels))
        scores[:, list(self.models)] = columns
        return scores


class RandomCategory(Model):
    """A draw from the training windows' classes."""

    uses_sensors = False

    def fit(self, examples: Examples) -> None:
        counts = _counts(examples)
        places = np.array(commonest_first(counts, examples.categories))
        self.state = {"places": places, "shares": counts[places] / len(examples)}

    def predict(self, examples: Examples) -> Prediction:
        random = np.random.default_rng(self.options.seed)
        drawn = random.choice(self.state["places"], len(examples), p=self.state["shares"])
        return Prediction(drawn + 1.0, np.eye(examples.levels)[drawn])
