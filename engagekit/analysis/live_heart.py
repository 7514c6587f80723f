"""The heart rate of the last seconds, by the quality rule and the features that windows get."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from engagekit.analysis.features import signal_features
from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.sync.quality import RECENT_S
from engagekit.sync.windows.modalities import Modality, modalities_of
from engagekit.sync.windows.single import cut_signal

_BEST_FIRST = ("ecg", "rr", "hr", "ppg")
_FRESH_S = 3.0
"""The longest that a signal may have been silent. Straps and bands report about once a second."""
_MOST_DOUBTFUL = 0.15
"""The share that may be noisy or rejected: less than a window's, since ten seconds hold few beats."""


@dataclass(frozen=True, slots=True)
class HeartRate:
    time_s: float
    """When the seconds that it is the mean of ended."""
    bpm: float
    source: str
    """What it was measured from, in words."""


def heart_signals(streams: Iterable[Stream]) -> dict[Modality, Stream]:
    """Those that can give a heart rate, the most exact first."""
    found = [pair for pair in modalities_of(streams).items() if pair[0].kind in _BEST_FIRST]
    return dict(sorted(found, key=lambda pair: _BEST_FIRST.index(pair[0].kind)))


def current_heart_rate(signals: Mapping[Modality, Stream], now_s: float) -> HeartRate | None:
    """From the first of the signals that is still arriving, usable and clear; None if none is."""
    for modality, stream in signals.items():
        if math.isfinite(bpm := _bpm(modality, stream, now_s)):
            source = "device’s reading" if modality.kind == "hr" else signal_title(stream.key)
            return HeartRate(now_s, bpm, source)
    return None


def _bpm(modality: Modality, stream: Stream, now_s: float) -> float:
    cut = cut_signal(stream, modality, now_s, RECENT_S, None)
    if not cut.present or not np.isfinite(cut.data[0, -modality.samples(_FRESH_S) :]).any():
        return math.nan
    features = signal_features(modality, cut.data)
    if modality.kind == "hr":
        bpm, doubtful = features["mean_bpm"], features["rejected_share"]
    else:
        bpm, doubtful = features["hr_bpm"], features["noisy_share"]
    return bpm if doubtful <= _MOST_DOUBTFUL else math.nan
