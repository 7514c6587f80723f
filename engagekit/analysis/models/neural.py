"""What the paper's networks share: scaling, one set of validation people, early stopping and saving."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from engagekit.analysis import training
from engagekit.analysis.folds import Indices, inner_folds
from engagekit.analysis.metrics import round_ratings
from engagekit.analysis.models.base import Encoded, Examples, Model, Prediction
from engagekit.analysis.models.scaling import fit_standard, standardise
from engagekit.core.streams import Array


class Inputs(NamedTuple):
    values: list[Tensor]
    """Each modality's standardised (B, C, T) samples or (B, F) features, with NaN for what is missing."""
    present: Tensor
    context: Tensor
    """(B, 4), with 0 for what is unknown."""


class Network(nn.Module):
    """Called with :class:`Inputs`, it gives a (B, anything) tensor that these methods interpret."""

    def loss(self, outputs: Tensor, targets: Tensor, counts: Tensor) -> Tensor:
        """``targets`` are ratings from 0, and ``counts`` how often each occurs among the fitting windows."""
        return (outputs[:, 0] - targets).abs().mean()

    def read(self, outputs: Array) -> Prediction:
        return Prediction(outputs[:, 0] + 1)


def progress_of(context: Tensor) -> Tensor:
    """(B, 1): the baselines' whole context, which is progress through the video to one decimal."""
    return context[:, :1].round(decimals=1)


class NeuralModel(Model):
    uses_features = False
    schedule: training.Schedule
    balanced = False
    """Draw each rating equally often."""
    network: Network

    @abstractmethod
    def build(self, shapes: dict[str, list[int]], levels: int) -> Network:
        """``shapes`` is each modality's shape in one window."""

    def fit(self, examples: Examples) -> None:
        split = inner_folds(examples.people, 5, self.options.seed)[0]  # a fifth of the people validate
        values = {name: _values(encoded) for name, encoded in examples.inputs.items()}
        self.state = {
            "shapes": {name: list(array.shape[1:]) for name, array in values.items()},
            "levels": examples.levels,
            "mean": examples.ratings[split.train].mean(),
            "scalers": [fit_standard(array[split.train]) for array in values.values()],
        }
        targets = examples.ratings - 1
        counts = np.bincount(targets[split.train], minlength=examples.levels)

        def loss(rows: Indices) -> Tensor:
            wanted, totals = (training.as_tensor(array, self.network) for array in (targets[rows], counts))
            return self.network.loss(self._run(examples, rows), wanted, totals)

        def validation_error() -> float:
            predicted = round_ratings(self._predict(examples, split.test).rating, examples.levels)
            return float(np.abs(predicted - examples.ratings[split.test]).mean())

        with training.seeded(self.options.seed):
            self._build()
            training.train_network(
                self.network,
                loss,
                split.train,
                replace(self.schedule, epochs=self.options.epochs or self.schedule.epochs),
                validation_error=validation_error,
                weights=1 / counts[targets[split.train]] if self.balanced else None,
                progress=self.progress,
            )
        self.state["weights"] = training.weights_of(self.network)

    def predict(self, examples: Examples) -> Prediction:
        prediction = self._predict(examples, np.arange(len(examples)))
        if prediction.score is None and not self.balanced:  # a balanced fit never saw the base rates
            return replace(prediction, score=prediction.rating - self.state["mean"])
        return prediction

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._build()
        training.load_weights(self.network, state["weights"])

    def _build(self) -> None:
        self.network = self.build(self.state["shapes"], self.state["levels"]).to(training.best_device())

    def _predict(self, examples: Examples, rows: Indices) -> Prediction:
        outputs = training.in_batches(lambda batch: self._run(examples, batch), rows, self.schedule.batch)
        return self.network.read(outputs.astype(float))

    def _run(self, examples: Examples, rows: Indices) -> Tensor:
        pairs = zip(examples.inputs.values(), self.state["scalers"], strict=True)
        values = [
            training.as_tensor(standardise(_values(e)[rows], scaler), self.network) for e, scaler in pairs
        ]
        present = training.as_tensor(examples.presence()[rows], self.network)
        context = torch.nan_to_num(training.as_tensor(examples.context[rows], self.network))
        outputs: Tensor = self.network(Inputs(values, present, context))
        return outputs


def _values(encoded: Encoded) -> Array:
    return encoded.features if encoded.series is None else encoded.series
