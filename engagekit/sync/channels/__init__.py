"""One description of each channel: its kind and unit, settled once on reading.

A channel's kind comes from the words in its header (``kinds``), then from what is known of its bridge
(``bridges``), then from what the user says (``corrections``). Its declared unit stands unless the values
rule it out (``sizes``). Whatever is inferred or stays unknown becomes one of the recording's problems.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from engagekit.core.errors import InputError
from engagekit.core.events import EVENTS
from engagekit.core.folder import STUDY_FILE
from engagekit.core.recording import Recording, Stream
from engagekit.core.text import did_you_mean
from engagekit.sync.channels.corrections import Corrections, StatedShift, StatedSignal
from engagekit.sync.channels.describing import describe, described
from engagekit.sync.channels.header import is_described
from engagekit.sync.channels.study import study_corrections


def describe_streams(
    recording: Recording,
    corrections: Corrections,
    keys: Collection[str] | None = None,
    *,
    in_place: bool = False,
) -> None:
    """Give each channel its kind, convert its values to that kind's unit, and move the clocks asked for.

    The corrections of the study that the recording lies in apply too, and those given here go before them.
    Given ``keys``, only those streams are kept. ``in_place`` is as for ``describe``.
    """
    streams, problems = recording.streams, recording.problems
    of_study = study_corrections(recording.path, problems)
    fitting = _fitting_signals(of_study.signals, streams, problems)
    merged = Corrections(fitting + corrections.signals, of_study.shifts + corrections.shifts)
    try:
        stated = [merged.stated_in(stream) for stream in streams]
    except InputError as error:
        raise InputError(f"{recording.path or 'The recording'}: {error}") from None
    problems += _unmatched(merged, streams)
    kept = []
    for stream, its_signals in zip(streams, stated, strict=True):
        if keys is None or stream.key in keys:
            result, notes = describe(shifted(stream, merged.shift_of(stream)), its_signals, in_place=in_place)
            kept.append(result)
            problems += notes
        if stream.name == EVENTS.name and (seconds := merged.shift_of(stream)):
            recording.events = [replace(event, time_s=event.time_s + seconds) for event in recording.events]
    streams[:] = kept


def corrected_live(stream: Stream, of_study: Corrections) -> Stream:
    """Live samples as reading will give them. Reading reports the corrections that do not fit."""
    if is_described(stream.info):
        return stream
    stated = Corrections(_fitting_signals(of_study.signals, [stream], [])).stated_in(stream)
    stream = shifted(stream, of_study.shift_of(stream))
    return describe(stream, stated)[0] if stated else described(stream)


def _fitting_signals(
    signals: Sequence[StatedSignal], streams: Sequence[Stream], problems: list[str]
) -> tuple[StatedSignal, ...]:
    """A study's signals without those that name a channel wrongly, which become ``problems``."""
    fitting = []
    for signal in signals:
        try:
            for stream in streams:
                signal.columns_in(stream)
        except InputError as error:
            problems.append(f"{STUDY_FILE}: {error} It was not applied.")
        else:
            fitting.append(signal)
    return tuple(fitting)


def shifted(stream: Stream, seconds: float) -> Stream:
    """With its spoiled stretches moved too. The values are shared."""
    if not seconds:
        return stream
    spoiled_s = [(start_s + seconds, end_s + seconds) for start_s, end_s in stream.spoiled_s]
    return replace(stream, times_s=stream.times_s + seconds, spoiled_s=spoiled_s)


def _unmatched(corrections: Corrections, streams: Sequence[Stream]) -> Iterator[str]:
    """No error, because in a batch a stream may be in some recordings only."""
    unused: list[StatedSignal | StatedShift] = [
        *(signal for signal in corrections.signals if not any(map(signal.columns_in, streams))),
        *(shift for shift in corrections.shifts if not any(map(shift.moves, streams))),
    ]
    for one in unused:
        what = "signal" if isinstance(one, StatedSignal) else "shift"
        advice = did_you_mean(one.target.partition("[")[0], [stream.key for stream in streams])
        yield f"The {what} {one.text!r} names no stream of this recording, and was not applied. {advice}"
