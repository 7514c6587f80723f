"""EduGage's two classifier heads on the embeddings of frozen encoders."""

from functools import cached_property

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional

from engagekit.analysis.models.base import Batch, Encoded, Prediction
from engagekit.analysis.models.embeddings import Chronos, EmbeddingFiles
from engagekit.analysis.models.fusion import gated_mean
from engagekit.analysis.models.neural import Inputs, Network, NeuralModel, progress_of
from engagekit.analysis.training import Schedule
from engagekit.core.streams import Array

_CONTEXT_SIZE = 512
"""The paper repeats the context to the size of an embedding."""


def _embeddings(inputs: Inputs) -> list[Tensor]:
    return [*(v.nan_to_num() for v in inputs.values), progress_of(inputs.context).expand(-1, _CONTEXT_SIZE)]


class _Classifier(Network):
    """Its outputs are a logit for each rating and then, if it has gates, their shares."""

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.levels = levels

    def loss(self, outputs: Tensor, targets: Tensor, counts: Tensor) -> Tensor:
        return functional.cross_entropy(outputs[:, : self.levels], targets.long(), 1 / counts.clamp_min(1))

    def read(self, outputs: Array) -> Prediction:
        logits, shares = np.hsplit(outputs, [self.levels])
        expected = softmax(logits, 1) @ np.arange(1, self.levels + 1)
        return Prediction(logits.argmax(1) + 1.0, expected, gates=shares if shares.size else None)


class _Concat(_Classifier):
    def __init__(self, sizes: list[int], levels: int) -> None:
        super().__init__(levels)
        self.head = nn.Linear(sum(sizes), levels)

    def forward(self, inputs: Inputs) -> Tensor:
        outputs: Tensor = self.head(torch.cat(_embeddings(inputs), 1))
        return outputs


class _Gated(_Classifier):
    def __init__(self, sizes: list[int], levels: int) -> None:
        super().__init__(levels)
        self.projections = nn.ModuleList(
            nn.Sequential(nn.Linear(size, 128), nn.LayerNorm(128), nn.GELU(), nn.Dropout(0.2))
            for size in sizes
        )
        self.gates = nn.ModuleList(
            nn.Sequential(nn.Linear(128, 256), nn.GELU(), nn.Linear(256, 1)) for _ in sizes
        )
        self.head = nn.Sequential(nn.Linear(128, 256), nn.GELU(), nn.Linear(256, levels))

    def forward(self, inputs: Inputs) -> Tensor:
        projected = [project(v) for project, v in zip(self.projections, _embeddings(inputs), strict=True)]
        gates = torch.cat([gate(z) for gate, z in zip(self.gates, projected, strict=True)], 1).sigmoid()
        present = functional.pad(inputs.present, (0, 1), value=1.0)
        fused, shares = gated_mean(torch.stack(projected, 1), gates * present)
        return torch.cat([self.head(fused), shares[:, :-1]], 1)


class _Frozen(NeuralModel):
    schedule = Schedule(epochs=500, batch=64, learning_rate=1e-3, weight_decay=1e-2, patience=50)
    head: type[_Concat | _Gated]

    @cached_property
    def encoder(self) -> EmbeddingFiles | Chronos:
        folder = self.options.embeddings
        return EmbeddingFiles(folder) if folder else Chronos(self.options.encoder)

    def encode(self, batch: Batch) -> Encoded:
        return batch.once("embeddings", lambda: Encoded(self.encoder.embed(batch)))

    def build(self, shapes: dict[str, list[int]], levels: int) -> Network:
        return self.head([*(size for (size,) in shapes.values()), _CONTEXT_SIZE], levels)


class FrozenConcat(_Frozen):
    head = _Concat


class FrozenGated(_Frozen):
    head = _Gated
