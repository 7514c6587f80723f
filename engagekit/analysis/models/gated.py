"""The default model: gated-fusion networks, averaged with a ridge regression and trees, and calibrated.

Each member leaves out a different fifth of the training people. Together their predictions for those
people set how far each modality is trusted, choose the epoch and calibrate the probabilities. So all
three reflect transfer to someone new, and yet every training person is learned from.

A modality's *opinion* is what the network would predict from it alone, and its *share* is its normalised
gate. Their weighted mean and the two other learners' estimates, each at unit SD, add up to the *latent*,
which calibration turns into probabilities. N is the number of windows, K of members and M of modalities.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from engagekit.analysis import training
from engagekit.analysis.folds import Indices, inner_folds
from engagekit.analysis.models.additive import Additive, fit_additive, t_squared
from engagekit.analysis.models.base import Batch, Encoded, Examples, Model, Prediction
from engagekit.analysis.models.calibration import Calibration, correlation, fuse, median_rating
from engagekit.analysis.models.descriptors import all_features
from engagekit.analysis.models.distrust import fit_trust, signal_checks, trust_of
from engagekit.analysis.models.fusion import GatedEnsemble, Outputs, stem_layout
from engagekit.analysis.models.scaling import fit_robust, fit_standard, scale
from engagekit.core.streams import Array

_MEMBERS = 5
_SCHEDULE = training.Schedule(epochs=40, batch=32, learning_rate=3e-3, weight_decay=0.1, patience=6)
_LEAST_STEPS = 12
"""Batches shrink in a small study, so that an epoch still makes about this many steps."""
_SINGLE_MODALITY_WEIGHT = 0.5
"""Of the loss of each modality by itself, against 1 for the fusion's."""
_SAMPLE_LIMIT_SD = 6
"""Standardised samples are clipped here, since what lies beyond is an artefact."""
_USUAL_DISTANCE = 1.8
"""About the mean of twice a squashed feature's distance from 0, which it therefore centres."""
_LEAST_RELEVANCE = 0.1
_HALF_RELEVANT_T = 3.0
"""The t statistic at which a feature's weight is half way from the least to 1."""


class Gated(Model):
    standardises_series = True
    network: GatedEnsemble
    additive: Additive
    calibration: Calibration

    def encode(self, batch: Batch) -> Encoded:
        encoded = all_features(batch)
        assert encoded.series is not None
        summary = encoded.features[:, len(batch.features.names) :]
        series = encoded.series.clip(-_SAMPLE_LIMIT_SD, _SAMPLE_LIMIT_SD).astype(np.float16)
        checks = signal_checks(batch.data, encoded.series, summary)
        return Encoded(encoded.features, series, encoded.names, checks)

    def fit(self, examples: Examples) -> None:
        rows = np.arange(len(examples))
        folds = inner_folds(examples.people, _MEMBERS, self.options.seed)
        in_training = np.stack([np.isin(rows, fold.train) for fold in folds], 1)  # (rows, members)
        self.state = {
            "members": len(folds),
            "shapes": [_shape(examples, name) for name in examples.inputs],
            "scalers": [fit_robust(encoded.features) for encoded in examples.inputs.values()],
            "context": fit_standard(examples.context),
        }
        blocks, known = self._blocks(examples), _known(examples)
        opinions, shares = self._fit_networks(examples, blocks, in_training)
        self.state["additive"] = fit_additive(blocks, known, examples, in_training, self.options.seed)
        self.additive = Additive(self.state["additive"])
        parts = self.additive.parts(blocks, known)[:, ~in_training]  # (2, N, M + 1)
        # The three count equally. Weights fitted to so few people are mostly chance, and predict no better.
        spreads = np.array([fuse(opinions, shares).std(), *parts.sum(2).std(1)])
        scales = np.divide(1, spreads, out=np.zeros(3), where=spreads > 1e-6)
        added = np.tensordot(scales[1:], parts, 1)
        importances = self.additive.importances(blocks)[:-1]
        self.state |= {
            "scales": scales,
            "reliance": added[:, :-1].std(0) + 1e-6,
            "trust": fit_trust(examples, in_training, importances, self.options.seed),
            "held_out": {
                "opinions": opinions * scales[0],
                "shares": shares,
                "added": added,
                "ratings": examples.ratings,
            },
        }
        self.calibration = Calibration(self.state["held_out"])

    def _fit_networks(
        self, examples: Examples, blocks: list[Array], in_training: Array
    ) -> tuple[Array, Array]:
        """Gives the (N, M) opinions and shares of the member that left each row out."""
        rows = np.arange(len(examples))
        schedule = replace(
            _SCHEDULE,
            epochs=self.options.epochs or _SCHEDULE.epochs,
            batch=min(_SCHEDULE.batch, max(4, len(rows) // _LEAST_STEPS)),
        )
        with training.seeded(self.options.seed), training.one_thread():
            self._build()
            self._weigh_features(examples, blocks, in_training)
            run = self._forward_pass(examples, blocks)

            def validation_error() -> float:
                # Calibration comes afterwards, so only how well the ratings are tracked matters here.
                opinions, shares, _ = _held_out(run, in_training)
                return -correlation(fuse(opinions, shares), examples.ratings)

            loss = self._loss(examples, run, in_training)
            training.train_network(
                self.network, loss, rows, schedule, validation_error=validation_error, progress=self.progress
            )
            opinions, shares, centre = _held_out(run, in_training)
        self.state |= {"weights": training.weights_of(self.network), "centre": centre}
        return opinions, shares

    def cross_fit(self, examples: Examples) -> Prediction:
        self.fit(examples)
        held_out = self.state["held_out"]
        latent = fuse(held_out["opinions"], held_out["shares"]) + held_out["added"].sum(1)
        return self.calibration.apply(latent, examples)

    def predict(self, examples: Examples) -> Prediction:
        """A sensor that is trusted by a half is used in half of a mixture, and is absent in the other."""
        if "trust" not in self.state:  # saved when the model was the networks alone
            return self._predict_as_present(examples)
        rows, working, weights = _combinations(trust_of(self.state["trust"], examples))
        versions = replace(examples.take(rows), present=dict(zip(examples.inputs, working.T, strict=True)))
        each = self._predict_as_present(versions)

        def mixed(values: Array | None) -> Array:
            assert values is not None
            return np.asarray(np.add.reduceat((values.T * weights).T, np.unique(rows, return_index=True)[1]))

        probabilities = mixed(each.probabilities)
        return Prediction(median_rating(probabilities), mixed(each.score), probabilities, mixed(each.gates))

    def _predict_as_present(self, examples: Examples) -> Prediction:
        blocks = self._blocks(examples)
        with training.one_thread():
            opinions, shares = _opinions_and_shares(self._forward_pass(examples, blocks), len(examples))
        latent, gates = fuse(opinions, shares).mean(1) - self.state["centre"], shares.mean(1)
        if "additive" in self.state:
            scales, presence = self.state["scales"], examples.presence()
            parts = self.additive.parts(blocks, _known(examples))
            latent = scales[0] * latent * presence.any(1) + scales[1:] @ parts.mean(2).sum(2)
            reliance = presence * self.state["reliance"]  # in the two other learners
            gates = (gates + 2 * reliance / np.maximum(reliance.sum(1, keepdims=True), 1e-30)) / 3
        return replace(self.calibration.apply(latent, examples), gates=gates)

    def feature_scalers(self, examples: Examples) -> dict[str, Array]:
        return dict(zip(examples.inputs, self.state["scalers"], strict=True))

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._build()
        training.load_weights(self.network, state["weights"])
        self.calibration = Calibration(state["held_out"])
        if "additive" in state:
            self.additive = Additive(state["additive"])

    def _build(self) -> None:
        network = GatedEnsemble(self.state["members"], self.state["shapes"])
        self.network = network.to(training.best_device())

    def _blocks(self, examples: Examples) -> list[Array]:
        """For each modality and then the context, each feature and its distance from the usual.

        Through the distance, both extremes can mean the same.
        """
        pairs = zip(examples.inputs.values(), self.state["scalers"], strict=True)
        # Close to linear for ordinary values and logarithmic beyond, which tames skew and artefacts.
        squashed = [np.arcsinh(2 * scale(encoded.features, scaler)) for encoded, scaler in pairs]
        squashed.append(scale(examples.context, self.state["context"], 3))
        return [np.hstack([values, 2 * np.abs(values) - _USUAL_DISTANCE]) for values in squashed]

    def _weigh_features(self, examples: Examples, blocks: list[Array], in_training: Array) -> None:
        for encoder, present, features in zip(
            self.network.encoders, examples.present.values(), blocks[:-1], strict=True
        ):
            weights = [
                _relevance(features[k], examples.ratings[k], examples.people[k])
                for k in in_training.T & present
            ]
            encoder.relevance = training.as_tensor(np.stack(weights)[:, None], self.network)

    def _forward_pass(self, examples: Examples, blocks: list[Array]) -> Callable[[Indices], Outputs]:
        """Scale the inputs once, and give a function that runs the network on some of their rows."""
        device = self.network.trust.device
        features = [torch.tensor(values, dtype=torch.float32, device=device) for values in blocks[:-1]]
        present = training.as_tensor(examples.presence(), self.network)
        context = training.as_tensor(scale(examples.context, self.state["context"], 3), self.network)

        def run(rows: Indices) -> Outputs:
            at = torch.tensor(rows, device=present.device)
            samples = [self._samples(examples, name, rows) for name in examples.inputs]
            return self.network.forward([f[at] for f in features], samples, present[at], context[at])

        return run

    def _samples(self, examples: Examples, name: str, rows: Indices) -> Tensor | None:
        """Series stay in half precision, and are widened and padded only a batch at a time."""
        series = examples.inputs[name].series
        if series is None:
            return None
        _, channels, samples = series.shape
        _, length = stem_layout(examples.modalities[name].rate_hz, samples)
        padded = np.zeros((len(rows), channels, length), series.dtype)
        padded[..., :samples] = series[rows]
        return torch.from_numpy(padded).to(self.network.trust.device, torch.float32).nan_to_num_()

    def _loss(
        self, examples: Examples, run: Callable[[Indices], Outputs], in_training: Array
    ) -> Callable[[Indices], Tensor]:
        """Regression and ordinal losses, for the fusion and for each modality alone, so that none idles.

        A member's validation people reach only the first output, whose gradient reaches only the trust.
        """
        ratings, presence = examples.ratings, examples.presence()
        above = ratings[:, None] > np.arange(1, examples.levels)
        trains = in_training.T[:, :, None]  # (K, N, 1)
        output_weights = np.concatenate([~trains, trains, trains * presence * _SINGLE_MODALITY_WEIGHT], 2)
        base_logits = logit((above.sum(0) + 0.5) / (len(above) + 1))
        target = training.as_tensor((ratings - ratings.mean()) / (ratings.std() or 1.0), self.network)
        exceeds, weights, base = (
            training.as_tensor(values, self.network) for values in (above, output_weights, base_logits)
        )

        def loss(rows: Indices) -> Tensor:
            outputs, at = run(rows), torch.tensor(rows, device=target.device)
            logits = outputs.ordinal[..., None] + base
            ordinal = functional.softplus(logits) - logits * exceeds[at, None]
            wanted = target[at, None].expand_as(outputs.regression)
            regression = functional.smooth_l1_loss(outputs.regression, wanted, reduction="none")
            return ((ordinal.mean(3) + regression) * weights[:, at]).sum() / len(rows)

        return loss


def _shape(examples: Examples, name: str) -> tuple[int, int, int]:
    encoded = examples.inputs[name]
    if encoded.series is None:
        return 2 * encoded.features.shape[1], 0, 0
    _, channels, samples = encoded.series.shape
    return 2 * encoded.features.shape[1], channels, stem_layout(examples.modalities[name].rate_hz, samples)[0]


def _known(examples: Examples) -> Array:
    """(N, M + 1): where each modality, and then the context, has values."""
    return np.column_stack([examples.presence(), np.isfinite(examples.context).any(1)])


def _combinations(trust: Array) -> tuple[Array, Array, Array]:
    """The sets of sensors whose trust reaches each level from 1 down to 0.

    Gives for each set its row of the (N, M) ``trust``, which sensors are in it, and the span of its levels.
    """
    levels = np.column_stack([np.ones(len(trust)), -np.sort(-trust, 1)])
    spans = -np.diff(levels, append=0.0)
    rows, places = np.nonzero(spans > 0)
    return rows, trust[rows] >= levels[rows, places, None], spans[rows, places]


def _relevance(features: Array, ratings: Array, people: Array) -> Array:
    """A weight for each feature, near 1 if it moves with the rating in the same way across people."""
    if not len(ratings):
        return np.ones(features.shape[1])
    evidence = t_squared(features, ratings, people)
    return np.asarray(_LEAST_RELEVANCE + (1 - _LEAST_RELEVANCE) * evidence / (evidence + _HALF_RELEVANT_T**2))


def _opinions_and_shares(run: Callable[[Indices], Outputs], count: int) -> tuple[Array, Array]:
    """Each (N, K, M). An opinion is the two heads as one number."""

    def compute(batch: Indices) -> Tensor:
        outputs = run(batch)
        regression, ordinal = outputs.opinions.unbind(3)
        return torch.stack([regression + ordinal / 2, outputs.shares], 3).transpose(0, 1)  # a logit is ~2 SDs

    values = training.in_batches(compute, np.arange(count), 64).astype(float)
    return values[..., 0], values[..., 1]


def _held_out(run: Callable[[Indices], Outputs], in_training: Array) -> tuple[Array, Array, float]:
    """(N, M) centred opinions and shares from the member that did not learn each row, and the mean centre."""
    opinions, shares = _opinions_and_shares(run, len(in_training))
    centres = (fuse(opinions, shares) * in_training).sum(0) / in_training.sum(0)
    return (opinions - centres[:, None])[~in_training], shares[~in_training], float(centres.mean())
