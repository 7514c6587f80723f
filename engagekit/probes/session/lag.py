"""The nod-and-tap check: how far apart the motion sensors place the same movement."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.core.streams import Floats
from engagekit.sync.windows.modalities import modalities_of, public_labels

CUES_S = (1.2, 2.9, 5.4)
"""When to nod and tap. Uneven, so that no shift of a whole beat fits as well as the true lag."""
DURATION_S = 7.0
TOLERANCE_S = 0.15
"""People do not nod and tap more exactly together than this."""
_STEP_S = 0.005
_SMOOTHING_S = 0.05
_LONGEST_LAG_S = 1.5
_LEAST_MATCH = 0.6  # the correlation at which two sensors have seen the same movement
_LEAST_CONTRAST = 3.0  # how many times its usual level a sensor must reach to have moved


@dataclass(frozen=True, slots=True)
class Lag:
    stream: str
    reference: str
    lag_s: float | None
    """Positive if ``stream`` shows the movement later than ``reference``; None if it shows none clearly."""

    @property
    def good(self) -> bool:
        return self.lag_s is not None and abs(self.lag_s) <= TOLERANCE_S

    def __str__(self) -> str:
        title = signal_title(self.stream)
        if self.lag_s is None:
            return f"{title}: no clear movement"
        if self.stream == self.reference:
            return f"{title}: the reference"
        return f"{title}: {abs(self.lag_s) * 1000:.0f} ms {'late' if self.lag_s >= 0 else 'early'}"


def measure_lags(streams: Iterable[Stream], start_s: float, end_s: float) -> list[Lag]:
    """The lag of each accelerometer behind the one that agrees best with the others."""
    grid_s = np.arange(start_s, end_s, _STEP_S, dtype=np.float64)
    sensors = [stream for modality, stream in modalities_of(streams).items() if "acc_x" in modality.channels]
    bursts = {stream.key: _bursts(stream, grid_s) for stream in sensors if "acc_x" in public_labels(stream)}
    moved = {name: burst for name, burst in bursts.items() if burst is not None}
    fits = {(a, b): _best_shift(moved[a], moved[b]) for a in moved for b in moved}
    reference = max(moved, key=lambda b: sum(fits[a, b][1] for a in moved), default="")
    found = {a: fits[a, reference][0] for a in moved if fits[a, reference][1] >= _LEAST_MATCH}
    if len(found) == 1:  # a sensor always agrees with itself
        found = {}
    return [Lag(name, reference, found.get(name)) for name in bursts]


def _bursts(stream: Stream, grid_s: Floats) -> Floats | None:
    """How fast the acceleration changes, whichever way the sensor is worn; None if nothing stands out."""
    columns = [index for index, label in enumerate(public_labels(stream)) if label.startswith("acc_")]
    values = stream.values[:, columns].astype(np.float64)
    inside = (stream.times_s >= grid_s[0]) & (stream.times_s <= grid_s[-1]) & np.isfinite(values).all(axis=1)
    if inside.sum() < 20:
        return None
    times_s, jerk = stream.times_s[inside], np.linalg.norm(np.diff(values[inside], axis=0), axis=1)
    level = np.median(jerk)
    on_grid = np.interp(grid_s, (times_s[1:] + times_s[:-1]) / 2, jerk - level, left=0, right=0)
    reach = round(3 * _SMOOTHING_S / _STEP_S)
    kernel = np.exp(-0.5 * np.linspace(-3, 3, 2 * reach + 1) ** 2)
    smooth: Floats = np.convolve(on_grid, kernel / kernel.sum(), "same")
    if smooth.max() <= (_LEAST_CONTRAST - 1) * level:
        return None
    smooth -= smooth.mean()
    return smooth / np.linalg.norm(smooth)


def _best_shift(bursts: Floats, reference: Floats) -> tuple[float, float]:
    """The shift in seconds at which two series correlate best, and that correlation."""
    reach = round(_LONGEST_LAG_S / _STEP_S)
    match = np.correlate(np.pad(bursts, reach), reference, "valid")
    return (int(match.argmax()) - reach) * _STEP_S, float(match.max())
