"""EduGage's gated-fusion network, layer for layer, with its authors' losses and training settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from engagekit.analysis.models.base import Batch, Encoded, Examples, Options, Prediction
from engagekit.analysis.models.fusion import drop_modalities, gated_mean
from engagekit.analysis.models.neural import Inputs, Network, NeuralModel
from engagekit.analysis.training import Schedule
from engagekit.core.errors import InputError
from engagekit.core.streams import Array

_SIZES = {"eda": (32, 3), "hr": (32, 3), "ring_temp": (32, 3), "eye": (48, 3)}
"""Width and residual blocks. Every other modality has 64 and 4."""


@dataclass(frozen=True, slots=True)
class Preset:
    schedule: Schedule
    embedding: int = 32
    gate_width: int = 64
    ordinal_weight: float = 1.0
    """Of the ordinal loss. That of the regression and that of the binary loss are always 1."""
    complete_only: bool = False
    """Train only on windows that have every modality."""


PRESETS = {
    "default": Preset(Schedule(20, 16, learning_rate=6.079e-4, weight_decay=8.026e-5, patience=8)),
    "class_mae_091": Preset(
        Schedule(40, 16, learning_rate=9.009827e-4, weight_decay=1.493374e-4, patience=8),
        gate_width=256,
        ordinal_weight=4.0,
        complete_only=True,
    ),
    "ablation": Preset(
        Schedule(20, 16, learning_rate=6.654e-4, weight_decay=1.198e-6, patience=8),
        embedding=128,
        ordinal_weight=0.0,
        complete_only=True,
    ),
}
LOSSES = ("default", "multitask", "binary")


def _convolution(inputs: int, width: int, kernel: int, dilation: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(inputs, width, kernel, padding=dilation * (kernel // 2), dilation=dilation),
        nn.GroupNorm(1, width),
    )


class _Encoder(nn.Module):
    def __init__(self, channels: int, width: int, blocks: int, embedding: int) -> None:
        super().__init__()
        self.stem = _convolution(channels, width, 7)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(width, width, 3, 2**i), nn.GELU(), _convolution(width, width, 3, 2**i))
            for i in range(blocks)
        )
        self.project = nn.Linear(width, embedding)

    def forward(self, samples: Tensor) -> Tensor:
        hidden = functional.gelu(self.stem(samples.nan_to_num()))
        for block in self.blocks:
            hidden = functional.gelu(hidden + block(hidden))
        valid = samples.isfinite().any(1, keepdim=True)
        embedding: Tensor = self.project((hidden * valid).sum(2) / valid.sum(2).clamp_min(1))
        return embedding


class PublishedNetwork(Network):
    """Its outputs are the regression, the ordinal logits, the binary logit and each gate's share."""

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        levels: int = 5,
        embedding: int = 32,
        gate_width: int = 64,
        *,
        loss: str = "default",
        ordinal_weight: float = 1.0,
        high_from: int = 3,
        usual_ratings: Sequence[float] = (2, 3),
    ) -> None:
        """``usual_ratings`` are the low and the high rating that it answers with under the binary loss."""
        super().__init__()
        self.levels, self.high_from, self.usual_ratings = levels, high_from, usual_ratings
        self.loss_name, self.ordinal_weight = loss, ordinal_weight
        self.encoders = nn.ModuleList(
            _Encoder(shape[0], *_SIZES.get(name, (64, 4)), embedding) for name, shape in shapes.items()
        )
        self.context = nn.Sequential(nn.Linear(4, 16), nn.GELU(), nn.Linear(16, 4))
        self.gates = nn.ModuleList(
            nn.Sequential(nn.Linear(embedding + 4, gate_width), nn.GELU(), nn.Linear(gate_width, 1))
            for _ in shapes
        )
        self.heads = nn.Linear(embedding + 4, 3)
        self.steps = nn.Parameter(torch.zeros(levels - 1))

    def forward(self, inputs: Inputs) -> Tensor:
        embeddings = [encode(samples) for encode, samples in zip(self.encoders, inputs.values, strict=True)]
        context = self.context(inputs.context)
        gates = [gate(torch.cat([z, context], 1)) for gate, z in zip(self.gates, embeddings, strict=True)]
        present = drop_modalities(inputs.present) if self.training else inputs.present
        fused, shares = gated_mean(torch.stack(embeddings, 1), torch.cat(gates, 1).sigmoid() * present)
        regression, ordinal, binary = self.heads(torch.cat([fused, context], 1)).split(1, 1)
        return torch.cat([regression, ordinal - functional.softplus(self.steps).cumsum(0), binary, shares], 1)

    def loss(self, outputs: Tensor, targets: Tensor, counts: Tensor) -> Tensor:
        above = (targets[:, None] > torch.arange(self.levels - 1, device=targets.device)).float()
        negatives = counts.cumsum(0)[:-1]
        weights = negatives.clamp_min(1) / (counts.sum() - negatives).clamp_min(1)
        cross_entropy = functional.binary_cross_entropy_with_logits
        ordinal = cross_entropy(outputs[:, 1 : self.levels], above, pos_weight=weights)
        default = self.ordinal_weight * ordinal + functional.smooth_l1_loss(outputs[:, 0], targets)
        if self.loss_name == "default":
            return default
        high = self.high_from - 2  # the threshold that a high rating is above
        binary = cross_entropy(outputs[:, self.levels], above[:, high], pos_weight=weights[high])
        return binary if self.loss_name == "binary" else default + binary

    def read(self, outputs: Array) -> Prediction:
        gates = outputs[:, self.levels + 1 :]
        if self.loss_name != "binary":
            return Prediction(outputs[:, 0] + 1, gates=gates)
        # The regression head was never trained, and its output would be noise that looks like a rating.
        logit, (low, high) = outputs[:, self.levels], self.usual_ratings
        return Prediction(np.where(logit > 0, float(high), float(low)), score=logit, gates=gates)


class GatedPublished(NeuralModel):
    balanced = True
    parallel = False  # one fit on eleven modalities takes about 5 GB

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        for option, given, known in ("preset", options.preset, PRESETS), ("loss", options.loss, LOSSES):
            if given not in known:
                raise InputError(f"--{option} is one of {', '.join(known)}, not {given!r}.")
        self.preset = PRESETS[options.preset]
        self.schedule = self.preset.schedule
        self._classes: dict[str, Any] = {}

    def fit(self, examples: Examples) -> None:
        if self.preset.complete_only:
            examples = examples.take(np.flatnonzero(examples.presence().all(1)))
            if len(set(examples.people)) < 2:
                raise InputError(
                    f"The preset {self.options.preset} trains only on windows that have all of "
                    f"{', '.join(examples.inputs)}, and fewer than two training participants have any. "
                    "Choose fewer with --modality, or use the default preset."
                )
        self._classes = {"high_from": examples.high_from, "usual_ratings": _usual_ratings(examples)}
        super().fit(examples)
        self.state["classes"] = self._classes

    def restore(self, state: dict[str, Any]) -> None:
        self._classes = state.get("classes", {})
        super().restore(state)

    def encode(self, batch: Batch) -> Encoded:
        return Encoded(np.empty((len(batch.data), 0)), batch.data)

    def build(self, shapes: dict[str, list[int]], levels: int) -> Network:
        preset = self.preset
        return PublishedNetwork(
            shapes,
            levels,
            preset.embedding,
            preset.gate_width,
            loss=self.options.loss,
            ordinal_weight=preset.ordinal_weight,
            **self._classes,
        )


def _usual_ratings(examples: Examples) -> list[float]:
    """The median low rating and the median high one. A class that never occurs gets the nearest rating."""
    ratings, high_from = examples.ratings, examples.high_from
    sides = (ratings[ratings < high_from], high_from - 1), (ratings[ratings >= high_from], high_from)
    return [float(np.median(given)) if len(given) else float(nearest) for given, nearest in sides]
