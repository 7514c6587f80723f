"""The default model: a calibrated ensemble of gated-fusion networks.

Each member leaves out a different fifth of the training people. Together their predictions for those
people set how far each modality is trusted, choose the epoch and calibrate the probabilities. So all
three reflect transfer to someone new, and yet every training person is learned from.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from engagekit.analysis import training
from engagekit.analysis.folds import Indices, inner_folds
from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Prediction
from engagekit.analysis.models.descriptors import shape_and_summary
from engagekit.analysis.models.fusion import GatedEnsemble, Outputs, stem_layout
from engagekit.analysis.models.scaling import fit_robust, fit_standard, scale
from engagekit.analysis.ordinal import Ordinal, fit_ordinal, median_rating
from engagekit.core.streams import Array

_MEMBERS = 5
_SCHEDULE = training.Schedule(epochs=40, batch=32, learning_rate=3e-3, weight_decay=0.1, patience=6)
_LEAST_STEPS = 12
"""Batches shrink in a small study, so that an epoch still makes about this many steps."""
_LONE_WEIGHT = 0.5


class Gated(Model):
    standardises_series = True
    network: GatedEnsemble

    def encode(self, batch: Batch) -> Encoded:
        shape, summary = shape_and_summary(batch.data)
        return Encoded(np.hstack([batch.features.features, summary]), shape.clip(-6, 6).astype(np.float16))

    def fit(self, examples: Examples) -> None:
        self.cross_fit(examples)

    def cross_fit(self, examples: Examples) -> Prediction:
        rows = np.arange(len(examples))
        folds = inner_folds(examples.people, _MEMBERS, self.options.seed)
        learns = np.stack([np.isin(rows, fold.train) for fold in folds], 1)
        self.state = {
            "members": len(folds),
            "shapes": [_shape(examples, name) for name in examples.inputs],
            "scalers": [fit_robust(encoded.features) for encoded in examples.inputs.values()],
            "context": fit_standard(examples.context),
        }
        schedule = replace(
            _SCHEDULE,
            epochs=self.options.epochs or _SCHEDULE.epochs,
            batch=min(_SCHEDULE.batch, max(4, len(rows) // _LEAST_STEPS)),
        )
        with training.seeded(self.options.seed), training.one_thread():
            self._build()
            self._weigh_features(examples, learns)
            run = self._runner(examples)

            def held_out() -> tuple[Array, Array]:
                latents = training.in_batches(lambda batch: _latents(run(batch)), rows, 128)
                centres = (latents * learns).sum(0) / learns.sum(0)
                return (latents - centres)[~learns], centres

            training.train_network(
                self.network,
                self._loss(examples, run, learns),
                rows,
                schedule,
                # Calibration comes afterwards, so only how well the ratings are tracked matters here.
                validation_error=lambda: -_correlation(held_out()[0], examples.ratings),
                progress=self.progress,
            )
            latent, centres = held_out()
        spread = float(latent.std()) or 1.0
        ordinal = fit_ordinal(latent[:, None] / spread, examples.ratings, examples.levels, least_slope=0.05)
        self.state |= {
            "weights": training.weights_of(self.network),
            "centre": centres.mean(),
            "spread": spread,
            "ordinal": asdict(ordinal),
            "prior": logit((np.sum(examples.ratings >= examples.high_from) + 0.5) / (len(rows) + 1)),
        }
        return self._calibrated(latent, examples.high_from)

    def predict(self, examples: Examples) -> Prediction:
        run = self._runner(examples)

        def latent_and_shares(rows: Indices) -> Tensor:
            outputs = run(rows)
            return torch.cat([_latents(outputs).mean(1, keepdim=True), outputs.shares.mean(0)], 1)

        with training.one_thread():
            values = training.in_batches(latent_and_shares, np.arange(len(examples)), 128).astype(float)
        prediction = self._calibrated(values[:, 0] - self.state["centre"], examples.high_from)
        return replace(prediction, gates=values[:, 1:])

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._build()
        training.load_weights(self.network, state["weights"])

    def _build(self) -> None:
        network = GatedEnsemble(self.state["members"], self.state["shapes"])
        self.network = network.to(training.best_device())

    def _features(self, examples: Examples) -> list[Array]:
        """Each feature, and its distance from the usual, through which both extremes can mean the same."""
        pairs = zip(examples.inputs.values(), self.state["scalers"], strict=True)
        # Close to linear for ordinary values and logarithmic beyond, which tames skew and artefacts.
        squashed = (np.arcsinh(2 * scale(encoded.features, scaler)) for encoded, scaler in pairs)
        return [np.hstack([values, 2 * np.abs(values) - 1.8]) for values in squashed]

    def _weigh_features(self, examples: Examples, learns: Array) -> None:
        for encoder, present, features in zip(
            self.network.encoders, examples.present.values(), self._features(examples), strict=True
        ):
            weights = [
                _relevance(features[k], examples.ratings[k], examples.people[k]) for k in learns.T & present
            ]
            encoder.relevance = training.as_tensor(np.stack(weights)[:, None], self.network)

    def _runner(self, examples: Examples) -> Callable[[Indices], Outputs]:
        """Scale the inputs once, and give a function that runs the network on some of their rows."""
        features = [training.as_tensor(values, self.network) for values in self._features(examples)]
        series = []
        for name, encoded in examples.inputs.items():
            assert encoded.series is not None
            samples = encoded.series.shape[2]
            padding = stem_layout(examples.modalities[name].rate_hz, samples)[1] - samples
            values = torch.tensor(encoded.series, device=features[-1].device).nan_to_num_()
            series.append(functional.pad(values, (0, padding)))
        present = training.as_tensor(examples.presence(), self.network)
        context = training.as_tensor(scale(examples.context, self.state["context"], 3), self.network)

        def run(rows: Indices) -> Outputs:
            at = torch.tensor(rows, device=present.device)
            samples = [values.index_select(0, at).float() for values in series]
            return self.network.forward([f[at] for f in features], samples, present[at], context[at])

        return run

    def _loss(
        self, examples: Examples, run: Callable[[Indices], Outputs], learns: Array
    ) -> Callable[[Indices], Tensor]:
        """Regression and ordinal losses, for the fusion and for each modality alone, so that none idles.

        A member's validation people reach only the first output, whose gradient reaches only the trust.
        """
        ratings, presence = examples.ratings, examples.presence()
        above = ratings[:, None] > np.arange(1, examples.levels)
        taught = learns.T[:, :, None] * np.column_stack([np.ones(len(ratings)), presence * _LONE_WEIGHT])
        target, exceeds, weights, base = (
            training.as_tensor(values, self.network)
            for values in (
                (ratings - ratings.mean()) / (ratings.std() or 1.0),
                above,
                np.concatenate([~learns.T[:, :, None], taught], 2),
                logit((above.sum(0) + 0.5) / (len(above) + 1)),
            )
        )

        def loss(rows: Indices) -> Tensor:
            outputs, at = run(rows), torch.tensor(rows, device=target.device)
            logits = outputs.ordinal[..., None] + base
            ordinal = functional.softplus(logits) - logits * exceeds[at, None]
            wanted = target[at, None].expand_as(outputs.regression)
            regression = functional.smooth_l1_loss(outputs.regression, wanted, reduction="none")
            return ((ordinal.mean(3) + regression) * weights[:, at]).sum() / len(rows)

        return loss

    def _calibrated(self, latent: Array, high_from: int) -> Prediction:
        ordinal = Ordinal(**self.state["ordinal"])
        probabilities = ordinal.probabilities(latent[:, None] / self.state["spread"])
        # Evidence for a high rating, without the training set's base rate: that differs from fold to fold
        # in step with the test people's own, and would bias a pooled ROC curve downwards.
        evidence = (
            logit(probabilities[:, high_from - 1 :].sum(1).clip(1e-12, 1 - 1e-12)) - self.state["prior"]
        )
        return Prediction(median_rating(probabilities), evidence, probabilities)


def _shape(examples: Examples, name: str) -> tuple[int, int, int]:
    encoded = examples.inputs[name]
    assert encoded.series is not None
    _, channels, samples = encoded.series.shape
    return 2 * encoded.features.shape[1], channels, stem_layout(examples.modalities[name].rate_hz, samples)[0]


def _relevance(features: Array, ratings: Array, people: Array) -> Array:
    """A weight for each feature, near 1 if it moves with the rating in the same way across people.

    It is a function of the covariance's t statistic with people, not windows, as the units.
    """
    if not len(ratings):
        return np.ones(features.shape[1])
    _, person = np.unique(people, return_inverse=True)
    products = (features - features.mean(0)) * (ratings - ratings.mean())[:, None]
    by_person = np.zeros((person.max() + 1, features.shape[1]))
    np.add.at(by_person, person, products)
    variance = np.maximum(len(by_person) * by_person.var(0), len(products) * products.var(0))
    t_squared = products.sum(0) ** 2 / (variance + 1e-12)
    return np.asarray(0.1 + 0.9 * t_squared / (t_squared + 9))


def _latents(outputs: Outputs) -> Tensor:
    """(B, K): the two heads of the fusion as one number. A logit spans about twice a z-score's range."""
    return (outputs.regression[..., 0] + outputs.ordinal[..., 0] / 2).T


def _correlation(a: Array, b: Array) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() or 1.0))
