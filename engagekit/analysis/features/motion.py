"""Body motion, from accelerometers and gyroscopes."""

import math
import re

import numpy as np
from scipy import fft

from engagekit.analysis.features.basics import (
    Features,
    length,
    mean,
    rejected_share,
    rows_matching,
    sd,
    spread,
)
from engagekit.core.streams import Floats
from engagekit.sync.windows import Modality

_SLOWEST_MOVEMENT_HZ = 0.3  # anything slower is a change of posture


def sensors_of(modality: Modality) -> dict[str, list[int]]:
    """The rows of ``acc`` and ``gyro``, if it has them. Unlabelled ones are acceleration, then rotation."""
    gyro, acc = rows_matching(modality.channels, "gyr"), rows_matching(modality.channels, "acc")
    if not gyro and not acc:
        rows = list(range(len(modality.channels)))
        acc, gyro = ([], rows[:3]) if re.search("(?<!acc)gyr", modality.name) else (rows[:3], rows[3:6])
    return {name: rows for name, rows in (("acc", acc), ("gyro", gyro)) if rows}


def _peak_hz(vectors: Floats, rate_hz: float) -> float:
    level = vectors - np.array([mean(axis) for axis in vectors])[:, None]
    level[np.isnan(level)] = 0
    padded = fft.next_fast_len(level.shape[1], real=True)
    power = (np.abs(fft.rfft(level, padded)) ** 2).sum(axis=0)
    hz = fft.rfftfreq(padded, 1 / rate_hz)
    power[hz < _SLOWEST_MOVEMENT_HZ] = 0
    return float(hz[power.argmax()]) if power.any() else math.nan


def motion_features(modality: Modality, data: Floats) -> Features:
    """None depends on how the sensor is turned."""
    features: Features = {}
    used = np.ones(data.shape, bool)
    for name, rows in sensors_of(modality).items():
        its_spread = spread(data[rows])
        vectors = data[rows] if its_spread > 0 else np.full((1, data.shape[1]), math.nan)
        size = length(vectors)
        used[rows] = np.isfinite(size)
        features |= {
            f"{name}_spread": its_spread,
            f"{name}_magnitude_mean": mean(size),
            f"{name}_magnitude_sd": sd(size),
            f"{name}_change_per_s": mean(length(np.diff(vectors))) * modality.rate_hz,
            f"{name}_peak_hz": _peak_hz(vectors, modality.rate_hz),
        }
    return features | {"rejected_share": rejected_share(data, used)}
