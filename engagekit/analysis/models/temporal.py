"""EduGage's deep baselines, which read all channels side by side at 50 Hz.

DeepConvLSTM is from Ordóñez and Roggen (2016), its variant with attention from Singh et al. (2021),
and TinyHAR from Zhou et al. (2022).
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from engagekit.analysis.models.base import Batch, Encoded
from engagekit.analysis.models.neural import Inputs, Network, NeuralModel, progress_of
from engagekit.analysis.training import Schedule
from engagekit.core.streams import Array
from engagekit.sync.windows.grid import to_grid

_RATE_HZ = 50.0
_LEAST_POINTS = 32
"""What the unpadded convolutions need."""
_DROPOUT = 0.2


def resampled(batch: Batch, points: int) -> Array:
    """(N, C, points) across each window. Fast signals are filtered first, so that they do not alias."""
    rate_hz, samples = batch.modality.rate_hz, batch.data.shape[2]
    times_s, new_hz = np.arange(samples) / rate_hz, points * rate_hz / samples
    return np.stack(
        [
            to_grid(times_s, window.T, 0.0, points, new_hz, source_hz=rate_hz, smooth=new_hz < rate_hz)
            for window in batch.data
        ]
    )


def _image(inputs: Inputs) -> Tensor:
    """(B, 1, time, channels), with the context as a last, constant channel."""
    context = progress_of(inputs.context)[:, :, None].expand(-1, -1, inputs.values[0].shape[2])
    return torch.cat([*inputs.values, context], 1).nan_to_num().mT[:, None]


def _last_layer(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(inputs, 1))


class _DeepConvLstm(Network):
    def __init__(self, channels: int) -> None:
        super().__init__()
        layers = ((nn.Conv2d(inputs, 64, (5, 1)), nn.ReLU()) for inputs in (1, 64, 64, 64))
        self.convolutions = nn.Sequential(*(layer for pair in layers for layer in pair))
        self.lstm = nn.LSTM(64 * channels, 128, num_layers=2, batch_first=True)
        self.head = _last_layer(128)

    def forward(self, inputs: Inputs) -> Tensor:
        hidden, _ = self.lstm(self.convolutions(_image(inputs)).transpose(1, 2).flatten(2))
        outputs: Tensor = self.head(hidden[:, -1])
        return outputs


class _DeepConvLstmAttention(Network):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(1, 3, (1, channels))
        self.lstm = nn.LSTM(3, 32, batch_first=True)
        self.attention = nn.Sequential(
            nn.Linear(32, 32, bias=False), nn.Tanh(), nn.Linear(32, 10, bias=False)
        )
        self.head = _last_layer(320)

    def forward(self, inputs: Inputs) -> Tensor:
        hidden, _ = self.lstm(self.convolution(_image(inputs))[..., 0].mT)
        outputs: Tensor = self.head((self.attention(hidden).softmax(1).mT @ hidden).flatten(1))
        return outputs


class _TinyHar(Network):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            *(
                nn.Sequential(nn.Conv2d(inputs, 20, (5, 1), (stride, 1)), nn.ReLU(), nn.BatchNorm2d(20))
                for inputs, stride in ((1, 1), (20, 2), (20, 1), (20, 2))
            )
        )
        self.query_key_value = nn.Linear(20, 60, bias=False)
        self.fuse = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(20 * channels, 40), nn.ReLU())
        self.lstm = nn.LSTM(40, 40, batch_first=True)
        self.attention = nn.Sequential(nn.Linear(40, 40), nn.Tanh(), nn.Linear(40, 1, bias=False))
        self.factors = nn.Parameter(torch.zeros(2))
        self.head = nn.Linear(40, 1)

    def forward(self, inputs: Inputs) -> Tensor:
        steps = self.convolutions(_image(inputs)).permute(0, 2, 3, 1)
        query, key, value = self.query_key_value(steps).chunk(3, 3)
        steps = steps + self.factors[0] * ((query @ key.mT).softmax(3) @ value)
        hidden, _ = self.lstm(self.fuse(steps.flatten(2)))
        pooled = (self.attention(hidden).softmax(1) * hidden).sum(1)
        outputs: Tensor = self.head(hidden[:, -1] + self.factors[1] * pooled)
        return outputs


class _Temporal(NeuralModel):
    schedule = Schedule(epochs=25, batch=16, learning_rate=1e-3, weight_decay=1e-4, patience=6, clip_norm=5)
    parallel = False  # a fit takes gigabytes, and keeps several threads busy by itself
    layers: Callable[[int], Network]

    def encode(self, batch: Batch) -> Encoded:
        points = max(_LEAST_POINTS, round(batch.window_s * _RATE_HZ))
        return Encoded(np.empty((len(batch.data), 0)), resampled(batch, points))

    def build(self, shapes: dict[str, list[int]], levels: int) -> Network:
        return self.layers(1 + sum(channels for channels, _ in shapes.values()))


class DeepConvLstm(_Temporal):
    layers = _DeepConvLstm


class DeepConvLstmAttention(_Temporal):
    layers = _DeepConvLstmAttention


class TinyHar(_Temporal):
    layers = _TinyHar
