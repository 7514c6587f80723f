"""The nod-and-tap check: how far apart the motion sensors place the same movement."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.sync.clock.spans import MOTION_TOLERANCE_S

CUES_S = (1.2, 2.9, 5.4)
"""When to nod and tap. Uneven, so that no shift of a whole beat fits as well as the true lag."""
DURATION_S = 7.0
_LONGEST_LAG_S = 1.5


@dataclass(frozen=True, slots=True)
class Lag:
    stream: str
    reference: str
    lag_s: float | None
    """Positive if ``stream`` shows the movement later than ``reference``; None if it shows none clearly."""

    @property
    def good(self) -> bool:
        return self.lag_s is not None and abs(self.lag_s) <= MOTION_TOLERANCE_S

    def __str__(self) -> str:
        title = signal_title(self.stream)
        if self.lag_s is None:
            return f"{title}: no clear movement"
        if self.stream == self.reference:
            return f"{title}: the reference"
        return f"{title}: {abs(self.lag_s) * 1000:.0f} ms {'late' if self.lag_s >= 0 else 'early'}"


def measure_lags(streams: Iterable[Stream], start_s: float, end_s: float) -> list[Lag]:
    """The lag of each accelerometer behind the one that agrees best with the others."""
    # These load SciPy's filters, which nothing else needs before the first participant is seated.
    from engagekit.analysis.alignment.traces import activity_of, signals_of
    from engagekit.sync.clock.movements import lag_of_all

    sensors = {
        stream.key: activity
        for modality, stream in signals_of(streams, ["motion"])
        if (activity := activity_of(modality, _during(stream, start_s, end_s)))
    }
    fits = {(a, b): lag_of_all(sensors[a], sensors[b], _LONGEST_LAG_S) for a in sensors for b in sensors}
    found = {pair: fit for pair, fit in fits.items() if fit}
    reference = max(
        sensors, key=lambda a: sum(found[a, b].match for b in sensors if (a, b) in found), default=""
    )
    lags_s = {b: fit.lag_s for (a, b), fit in found.items() if a == reference != b}
    if lags_s:  # a sensor that agrees only with itself has shown nothing
        lags_s[reference] = 0.0
    return [Lag(name, reference, lags_s.get(name)) for name in sensors]


def _during(stream: Stream, start_s: float, end_s: float) -> Stream:
    inside = (start_s <= stream.times_s) & (stream.times_s <= end_s)
    return replace(stream, times_s=stream.times_s[inside], values=stream.values[inside])
