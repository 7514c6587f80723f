"""From the stamps that an XDF file stores to times on one clock."""

from dataclasses import replace

import numpy as np

from engagekit.core.events import EVENTS
from engagekit.core.recording import Stream, give_keys
from engagekit.core.xdf import XdfStream
from engagekit.sync.channels.bridges import is_ours
from engagekit.sync.channels.kinds import OTHER
from engagekit.sync.clock import TIMING_TYPE
from engagekit.sync.clock.beats import RATE_STREAMS, time_beats
from engagekit.sync.clock.checks import held_up, pressed_in_order
from engagekit.sync.clock.faults import Kind, TimingFault, sentence, spoiled_spans
from engagekit.sync.clock.file_order import recorder_marks, shared_shifts, shift_by_order, written_by
from engagekit.sync.clock.followers import Stepped, doubt_about_markers, moves_with
from engagekit.sync.clock.offsets import to_recorder_clock
from engagekit.sync.clock.overtaking import order_of_sampling
from engagekit.sync.clock.own import refit_own
from engagekit.sync.clock.packets import spread_bursts
from engagekit.sync.clock.regular import FEWEST_SAMPLES, RATE_ERROR, Timed, time_if_regular, time_regular
from engagekit.sync.clock.spans import is_unix
from engagekit.sync.clock.steps import WRITTEN_WITHIN_S
from engagekit.sync.clock.strays import strays_among_markers
from engagekit.sync.quality.kinds import is_signal, kind_of

_ENOUGH_CODES = 1000
_DAY_S = 86_400
_SPARSE = 10  # declared periods


def timed_streams(in_file: list[XdfStream], problems: list[str], *, refit: bool) -> list[Stream]:
    """The file's streams on the recorder's clock, with their keys. Each repair is added to ``problems``."""
    pairs: list[tuple[XdfStream, Stream]] = []
    timings: dict[Stream, XdfStream] = {}
    latest: dict[str, Stream] = {}
    for stored in in_file:
        if stored.info.type != TIMING_TYPE:
            stream = Stream(stored.info, to_recorder_clock(stored.stamps_s, stored.offsets), stored.values)
            pairs.append((stored, stream))
            latest[stream.name] = stream
        elif timed := latest.get(stored.info.meta.get("stream", "")):
            timings[timed] = stored
    give_keys([stream for _, stream in pairs])
    if not refit:
        return [stream for _, stream in pairs]

    names = {stream: stream.key for _, stream in pairs}
    filled = [(stored, stream) for stored, stream in pairs if len(stream.times_s)]
    faults: dict[Stream, list[TimingFault]] = {stream: [] for _, stream in filled}
    stepped: dict[Stream, Stepped] = {}
    irregular = []
    for stored, stream in filled:
        name, timing = names[stream], timings.get(stream)
        if stream.name == EVENTS.name or (stream.name in RATE_STREAMS and _is_sound_and_ours(stream)):
            continue
        if timing is not None and len(timing.stamps_s):
            if (found := refit_own(stream, timing)) is not None:
                faults[stream] = found
                continue
            problems.append(f"{name} keeps its live stamps: its timing records are damaged.")
        if fitted := _mend_regular(stored, stream, name, problems):
            faults[stream] = fitted.faults
            if fitted.moves is not None:
                stepped[stream] = Stepped(stored, fitted.times_s, fitted.moves)
        else:
            irregular.append((stored, stream))
    for stored, stream in irregular:
        _follow_steps(stored, stream, stepped, faults)
        faults[stream] += _mend_irregular(stored, stream)
    _place_unix_streams(filled, names, problems)
    for stream, found in faults.items():
        _leave_out_untimed(stream, found)
        stream.spoiled_s = spoiled_spans(found, stream.times_s)
        problems += [
            f"{names[stream]}: {sentence(fault, stream.times_s)}" for fault in found if len(fault.rows)
        ]
    time_beats([stream for _, stream in pairs])
    return [stream for _, stream in pairs]


def _is_sound_and_ours(stream: Stream) -> bool:
    """Intervals come in bunches and say themselves how long they last, so a bunch is no fault to mend."""
    steps_s = np.diff(stream.times_s)
    return is_ours(stream.info) and bool(((steps_s >= 0) & (steps_s < _DAY_S)).all())


def _mend_regular(stored: XdfStream, stream: Stream, name: str, problems: list[str]) -> Timed | None:
    """Put the times of a stream with a steady rate right. None if it has no such rate."""
    info = stream.info
    if len(stream.times_s) < FEWEST_SAMPLES or _sends_codes(stream):
        return None
    if info.rate_hz:
        timed = _time_at_declared_rate(stored, stream)
        if abs(timed.rate_hz / info.rate_hz - 1) > RATE_ERROR and is_signal(stream) and not is_ours(info):
            problems.append(
                f"{name} declares {info.rate_hz:g} Hz, but its samples come at {timed.rate_hz:.4g} Hz. "
                "Its times follow the samples; check the sender's settings."
            )
    elif not info.can_drop_samples and (found := time_if_regular(stream.times_s, written_by(stored))):
        timed, stream.info = found, replace(info, rate_hz=found.rate_hz)
        problems.append(
            f"{name} declares no rate, but is sampled steadily, and was read as {found.rate_hz:g} Hz."
        )
    else:
        return None
    stream.times_s = timed.times_s
    return timed


def _time_at_declared_rate(stored: XdfStream, stream: Stream) -> Timed:
    """Samples that overtook each other are sorted first, values and all. Their stamps are no arrivals."""
    rate_hz, written = stream.info.rate_hz, written_by(stored)
    if (found := order_of_sampling(stream.times_s)) is None:
        return time_regular(stream.times_s, rate_hz, written, smooth=not stream.info.can_drop_samples)
    order, overtaken = found
    stream.values = stream.values[order]
    timed = time_regular(stream.times_s[order], rate_hz, written, smooth=False)
    return timed._replace(faults=[overtaken, *timed.faults])


def _sends_codes(stream: Stream) -> bool:
    """Markers, also under another type: their outlets declare any rate, and send far less than that."""
    if stream.info.holds_markers:
        return True
    if kind_of(stream.info) != OTHER or len(stream.channels) > 1:
        return False
    periods = np.diff(stream.times_s[:_ENOUGH_CODES]) * stream.rate_hz
    return bool(np.median(periods) > _SPARSE and (np.round(stream.values) == stream.values).all())


def _follow_steps(
    stored: XdfStream, stream: Stream, stepped: dict[Stream, Stepped], faults: dict[Stream, list[TimingFault]]
) -> None:
    """Move an irregular stream with a signal whose clock stamped it. Markers in doubt spoil that signal."""
    unsettled = []
    for signal, steps in stepped.items():
        if not steps.may_share_clock(stored):
            continue
        if (moves_s := moves_with(steps, stored, stream.times_s)) is None:
            unsettled.append(signal)
        elif len(moved := np.flatnonzero(moves_s)):
            stream.times_s = stream.times_s + moves_s
            faults[stream].append(TimingFault(Kind.FOLLOWED, np.column_stack([moved, moved]), moves_s[moved]))
            return
    for signal in unsettled if stream.info.holds_markers else ():
        faults[signal].append(doubt_about_markers(stepped[signal], stream.times_s))


def _mend_irregular(stored: XdfStream, stream: Stream) -> list[TimingFault]:
    """Without a rate, little tells a better time than the stamp. Markers also keep their order."""
    stray = strays_among_markers(stored.stamps_s, stream.times_s)
    times_s, faults = stream.times_s[~stray], []
    if not len(times_s):
        return []
    if not stream.info.holds_markers:
        if (np.diff(times_s) < 0).any():
            # Two samples in a row lie before the two that precede them: all later ones are early as well.
            stepped = np.maximum(times_s[2:-1], times_s[3:]) < np.minimum(times_s[:-3], times_s[1:-2])
            stepped &= times_s[1:-2] - times_s[2:-1] > WRITTEN_WITHIN_S
            times_s, overlaps = pressed_in_order(times_s)
            faults.append(overlaps._replace(spoils_the_rest=bool(stepped.any())))
        faults.append(held_up(times_s))
        if spread := spread_bursts(times_s):
            times_s, wait_s = spread
            faults.append(TimingFault(Kind.BURSTS, np.array([[0, len(times_s) - 1]]), np.array([wait_s])))
    if stray.any():
        places = np.cumsum(~stray)[stray] - 1
        errors_s = stream.times_s[stray] - times_s[np.maximum(places, 0)]
        faults.append(TimingFault(Kind.UNTIMED, np.column_stack([places, places]), errors_s))
    stream.times_s = np.full(len(stray), np.nan)
    stream.times_s[~stray] = times_s
    return faults


def _leave_out_untimed(stream: Stream, faults: list[TimingFault]) -> None:
    if any(fault.kind is Kind.UNTIMED for fault in faults):
        timed = ~np.isnan(stream.times_s)
        stream.times_s, stream.values = stream.times_s[timed], stream.values[timed]


def _place_unix_streams(
    filled: list[tuple[XdfStream, Stream]], names: dict[Stream, str], problems: list[str]
) -> None:
    """Bring streams in Unix time to the clock of the others, if there are others."""
    unix = [(stored, stream) for stored, stream in filled if is_unix(stream.times_s)]
    if any(stream.name == EVENTS.name for _, stream in filled):  # our recorder stores offsets that place them
        problems += [
            f"{names[stream]} is stamped in Unix time, and was placed by when its samples arrived. "
            "Its times are late by its sender's least delay, which is seldom over 0.1 s."
            for stored, stream in filled
            if is_unix(stored.stamps_s) and not is_unix(stream.times_s)
        ]
    if len(unix) in (0, len(filled)):
        return
    marks = recorder_marks([(stored, stream.times_s) for stored, stream in filled])
    shifts = shared_shifts([shift_by_order(stored, stream.times_s, marks) for stored, stream in unix])
    for shift in dict.fromkeys(shifts):
        moved = [stream for (_, stream), its in zip(unix, shifts, strict=True) if its == shift]
        if shift:
            for stream in moved:
                stream.times_s = stream.times_s + shift.seconds
            problems.append(
                f"{', '.join(names[stream] for stream in moved)}: stamped in Unix time, and placed among the "
                f"other streams by the order of the file. That is good to about {shift.within_s:.1f} s, "
                "apart from the sender's own delay."
            )
