"""The network of ``gated``: several small gated-fusion networks, computed side by side as one.

Tensors lead with the member axis K. B is the batch, M the modalities and E the embedding.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

EMBEDDING = 32
_FILTERS = 12
_PATCHES_PER_STEP = 4
_FEATURE_DROPOUT = 0.25
_MODALITY_DROPOUT = 0.15
_TRUST_PACE = 15.0
"""Lets the trust, a single number a modality, cross its range within the few epochs that training takes."""


def gated_mean(embeddings: Tensor, gates: Tensor) -> tuple[Tensor, Tensor]:
    """The normalised gated mean of (..., M, E) by (..., M), and each gate's share."""
    shares = gates / gates.sum(-1, keepdim=True).clamp_min(1e-6)
    return (embeddings * shares[..., None]).sum(-2), shares


def drop_modalities(present: Tensor) -> Tensor:
    """Hide each present modality of (..., M) at random, always leaving one."""
    draw = torch.rand(present.shape, device=present.device) * present
    return present * ((draw >= _MODALITY_DROPOUT) | (draw == draw.amax(-1, keepdim=True)))


class Linears(nn.Module):
    """Independent linear layers, applied to (count, B, inputs) in one call."""

    def __init__(self, count: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(count, inputs, outputs) * gain / max(inputs, 1) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class Encoder(nn.Module):
    """One modality: two strided convolutions over its samples, added to a projection of its features."""

    def __init__(self, members: int, features: int, channels: int, patch: int) -> None:
        super().__init__()
        self.members, self.patch = members, patch
        if channels:  # a table of features has none
            self.stem = nn.Linear(channels * patch, members * _FILTERS)
            self.step = Linears(members, _PATCHES_PER_STEP * _FILTERS, _FILTERS, gain=2.0)
            # Starting at zero, the samples count only once they explain something that the features do not.
            self.from_samples = Linears(members, _FILTERS, EMBEDDING, gain=0.0)
        self.from_features = Linears(members, features, EMBEDDING, gain=0.3)
        self.relevance = nn.Buffer(torch.ones(members, 1, features))

    def forward(self, features: Tensor, series: Tensor | None) -> Tensor:
        """(B, F) and (B, C, T), with 0 for what is missing, to (K, B, E)."""
        kept = features * self.relevance
        if self.training:
            kept = functional.dropout(kept, _FEATURE_DROPOUT)
        embedding: Tensor = self.from_features(kept)
        return embedding if series is None else embedding + self.from_samples(self._pooled(series))

    def _pooled(self, series: Tensor) -> Tensor:
        size = len(series)
        patches = series.view(size, series.shape[1], -1, self.patch).transpose(1, 2).flatten(2)
        filtered = self.stem(patches).relu().view(size, -1, self.members, _FILTERS).permute(2, 0, 1, 3)
        steps = self.step(filtered.reshape(self.members, -1, _PATCHES_PER_STEP * _FILTERS)).relu()
        with_data = (patches.view(size, -1, _PATCHES_PER_STEP * patches.shape[2]).abs().amax(2) > 0).float()
        pooled, _ = gated_mean(steps.view(self.members, size, -1, _FILTERS), with_data)
        return pooled


def stem_layout(rate_hz: float, samples: int) -> tuple[int, int]:
    """The samples in a patch (a quarter of a second, and at least four), and the padded window length."""
    patch = max(1, min(max(4, round(rate_hz / 4)), samples // _PATCHES_PER_STEP))
    step = patch * _PATCHES_PER_STEP
    return patch, math.ceil(samples / step) * step


class Outputs(NamedTuple):
    regression: Tensor
    """(K, B, 2 + M): from the fusion, from the fusion without trust, and from each modality alone."""
    ordinal: Tensor
    """(K, B, 2 + M), before the thresholds."""
    shares: Tensor
    """(K, B, M)"""
    opinions: Tensor
    """(K, B, M, 2): the fusion's two outputs if one modality had all the weight."""


class GatedEnsemble(nn.Module):
    def __init__(self, members: int, shapes: Sequence[Sequence[int]]) -> None:
        """``shapes`` has each modality's number of features, number of channels and patch length."""
        super().__init__()
        self.members = members
        self.encoders = nn.ModuleList(Encoder(members, *shape) for shape in shapes)
        self.context = nn.Sequential(Linears(members, 4, 16), nn.GELU(), Linears(members, 16, 4))
        gates = members * len(shapes)
        self.gates = nn.Sequential(Linears(gates, EMBEDDING + 4, 8), nn.GELU(), Linears(gates, 8, 1, 0.1))
        self.heads = Linears(members, EMBEDDING + 4, 2, 0.3)
        self.lone_heads = Linears(members, EMBEDDING, 2, 0.3)  # for each modality by itself
        # A gate learned on the fitting people favours whatever memorises them best. This factor on each
        # modality's gate is learned on the validation people alone.
        self.trust = nn.Parameter(torch.zeros(len(shapes)))

    def forward(
        self, features: Sequence[Tensor], series: Sequence[Tensor | None], present: Tensor, context: Tensor
    ) -> Outputs:
        members, (size, count) = self.members, present.shape
        encoded = [encode(*inputs) for encode, *inputs in zip(self.encoders, features, series, strict=True)]
        embeddings = functional.gelu(torch.stack(encoded, 1))
        context = self.context(context.expand(members, -1, -1))
        with_context = torch.cat([embeddings, context[:, None].expand(-1, count, -1, -1)], 3)
        gates = self.gates(with_context.flatten(0, 1)).view(members, count, size).transpose(1, 2).sigmoid()
        present = present.expand(members, -1, -1)
        gates = gates * (drop_modalities(present) if self.training else present)
        # The heads are linear, so fusing what they make of each embedding is the same as fusing first.
        opinions = self.heads(with_context.flatten(1, 2)).view(members, count, size, 2).transpose(1, 2)
        trusted, shares = gated_mean(opinions.detach(), gates.detach() * (_TRUST_PACE * self.trust).sigmoid())
        by_modality = self.lone_heads(embeddings.flatten(1, 2)).view(members, count, size, 2).transpose(1, 2)
        fused, _ = gated_mean(opinions, gates)
        outputs = torch.cat([trusted[:, :, None], fused[:, :, None], by_modality], 2)
        return Outputs(outputs[..., 0], outputs[..., 1], shares, opinions)
