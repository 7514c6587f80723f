"""From the stamps that an XDF file stores to times on one clock."""

import math

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Array
from engagekit.core.xdf import XdfStream
from engagekit.sync import clock
from engagekit.sync.clock.offsets import to_recorder_clock

# No real timing record comes near these, and garbled bytes nearly always pass one.
_LARGEST_DEVICE_S = 1e13
_LONGEST_PACKET_S = 600
_LATEST_ARRIVAL_S = 86_400


def timed_streams(in_file: list[XdfStream], problems: list[str], *, refit: bool) -> list[Stream]:
    """The file's streams on the recorder's clock. Each repair is added to ``problems``."""
    streams = []
    latest: dict[str, Stream] = {}
    for stored in in_file:
        info = stored.info
        if info.type == clock.TIMING_TYPE:
            if refit and (timed := latest.get(info.meta.get("stream", ""))):
                _refit(timed, stored, problems)
            continue
        stream = Stream(info, to_recorder_clock(stored.stamps_s, stored.offsets), stored.values)
        if refit and info.rate_hz and not info.can_drop_samples and not info.holds_markers:
            stream.times_s = clock.dejitter(stream.times_s, info.rate_hz)
        streams.append(stream)
        latest[info.name] = stream
    return streams


def _refit(stream: Stream, timing: XdfStream, problems: list[str]) -> None:
    if not len(stream.times_s) or not len(timing.stamps_s):
        return
    delay_s, rows = _delay_s(timing), _sound_rows(timing)
    if not math.isfinite(delay_s) or not rows.any():
        problems.append(f"{stream.name} keeps its live stamps: its timing records are damaged.")
        return
    stream.times_s, stream.arrival_delays_s = clock.refit(
        stream.times_s, timing.stamps_s[rows], timing.values[rows], delay_s
    )


def _delay_s(timing: XdfStream) -> float:
    try:
        return float(timing.info.meta.get("delay_s", ""))
    except ValueError:
        return math.nan


def _sound_rows(timing: XdfStream) -> Array:
    """XDF has no checksums, and one garbled arrival would pull the whole envelope down."""
    if timing.info.format != "double64" or len(timing.info.channels) != len(clock.TIMING_CHANNELS):
        return np.zeros(len(timing.stamps_s), dtype=bool)
    _, run, device_s, arrival_s, device_span_s, live_span_s, _ = timing.values.T
    with np.errstate(invalid="ignore", over="ignore"):
        late_s = arrival_s - timing.stamps_s
        sound = np.abs(run) + np.abs(device_s) < _LARGEST_DEVICE_S
        sound &= np.abs(device_span_s) + np.abs(live_span_s) < _LONGEST_PACKET_S
        sound &= (late_s > -_LONGEST_PACKET_S) & (late_s < _LATEST_ARRIVAL_S)
    return np.asarray(sound)
