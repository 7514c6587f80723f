"""EduGage's gated-fusion network, layer for layer, with its default loss and training settings."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from engagekit.analysis.models.base import Batch, Encoded, Prediction
from engagekit.analysis.models.fusion import drop_modalities, gated_mean
from engagekit.analysis.models.neural import Inputs, Network, NeuralModel
from engagekit.analysis.training import Schedule
from engagekit.core.streams import Array

_SIZES = {"eda": (32, 3), "hr": (32, 3), "ring_temp": (32, 3), "eye": (48, 3)}
"""Width and residual blocks. Every other modality has 64 and 4."""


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
        self, shapes: Mapping[str, Sequence[int]], levels: int = 5, embedding: int = 32, gate_width: int = 64
    ) -> None:
        super().__init__()
        self.levels = levels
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
        ordinal = functional.binary_cross_entropy_with_logits(
            outputs[:, 1 : self.levels], above, pos_weight=weights
        )
        return ordinal + functional.smooth_l1_loss(outputs[:, 0], targets)

    def read(self, outputs: Array) -> Prediction:
        return Prediction(outputs[:, 0] + 1, gates=outputs[:, self.levels + 1 :])


class GatedPublished(NeuralModel):
    schedule = Schedule(epochs=20, batch=16, learning_rate=6.079e-4, weight_decay=8.026e-5, patience=8)
    balanced = True
    parallel = False  # one fit on eleven modalities takes about 5 GB

    def encode(self, batch: Batch) -> Encoded:
        return Encoded(np.empty((len(batch.data), 0)), batch.data)

    def build(self, shapes: dict[str, list[int]], levels: int) -> Network:
        return PublishedNetwork(shapes, levels)
