"""Refitting one of our own streams from its stored timing records, and telling what was wrong."""

import math

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Floats
from engagekit.core.xdf import XdfStream
from engagekit.sync import clock
from engagekit.sync.clock.checks import BACKLOG_S, backlogs, pressed_in_order, unexplained
from engagekit.sync.clock.envelope import LATE_S
from engagekit.sync.clock.faults import Kind, TimingFault
from engagekit.sync.clock.strays import mend_strays, strays_among_samples

# No real timing record comes near these, and garbled bytes nearly always pass one.
_LARGEST_DEVICE_S = 1e13
_LONGEST_PACKET_S = 600
_LATEST_ARRIVAL_S = 86_400
_FREEZE_S = 5.0  # a shorter backlog is part of an ordinary session, and is put back exactly
_PRESSED_S = 2e-6  # samples that are closer than this were pressed together


def refit_own(stream: Stream, timing: XdfStream) -> list[TimingFault] | None:
    """Give the stream its refitted times and arrival delays. None if the records are too damaged for that."""
    delay_s, sound = _delay_s(timing), _sound_rows(timing)
    if not math.isfinite(delay_s) or not sound.any():
        return None
    live_s, faults = stream.times_s, []
    if (live_s[1:] <= live_s[:-1]).any():  # live stamps always rise, so the file is damaged
        live_s, strays = mend_strays(live_s)
        faults.append(strays)
    rows = slice(None) if sound.all() else sound  # spares a copy
    stamps_s, records = timing.stamps_s[rows], timing.values[rows]
    stream.times_s, stream.arrival_delays_s = clock.refit(live_s, stamps_s, records, delay_s)
    return faults + _faults_of_fit(stream.times_s, stream.arrival_delays_s, records, delay_s)


def _faults_of_fit(times_s: Floats, delays_s: Floats, records: Floats, delay_s: float) -> list[TimingFault]:
    _, run, device_s, arrival_s, span_s, *_ = records.T
    last_s = arrival_s - delays_s

    def samples(packets: Array) -> Array:
        firsts, lasts = packets.T
        spans_s = np.column_stack([last_s[firsts] - span_s[firsts], last_s[lasts]]) - delay_s
        return np.asarray(np.searchsorted(times_s, spans_s - _PRESSED_S))

    held, held_s = backlogs(delays_s)
    # Without a counter, nothing tells whether what was lost in a freeze came before its backlog or after.
    before = np.maximum(held[:, 0] - 1, 0)
    uncounted_s = (last_s - device_s)[held[:, 0]] - (last_s - device_s)[before]
    unsure = (uncounted_s > BACKLOG_S / 2) & (run[held[:, 0]] == run[before])
    frozen = ~unsure & (held_s > _FREEZE_S)
    unsteady = unexplained(last_s, delays_s, LATE_S)
    overlaps = pressed_in_order(np.column_stack([last_s - span_s - _PRESSED_S, last_s]).ravel())[1]
    told = overlaps.sizes_s > LATE_S  # the fits of two connections may overlap a little
    return [
        TimingFault(Kind.BACKLOG, samples(held[frozen]), held_s[frozen]),
        TimingFault(
            Kind.HELD, samples(np.column_stack([before, held[:, 1]])[unsure]), held_s[unsure], spoils=True
        ),
        TimingFault(Kind.UNSTEADY, samples(unsteady), np.diff(last_s[unsteady])[:, 0], spoils=True),
        TimingFault(
            Kind.OVERLAP,
            samples(np.clip(overlaps.rows[told] // 2, 0, len(last_s) - 1)),
            overlaps.sizes_s[told],
            spoils=True,
        ),
    ]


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
    for column_s in (timing.stamps_s, arrival_s):
        if (np.diff(column_s[sound]) < 0).any():
            sound[sound] = ~strays_among_samples(column_s[sound])
    return np.asarray(sound)
