"""The markers in anyone's recording, and what their texts say: a rating, a class, or where a block lies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.recording import Recording, Stream

_SLOWEST_TRIGGER_HZ = 20.0  # a slower numeric stream sends a sample for each marker
_FASTER_THAN_STIMULI_HZ = 60.0  # a speller or a rapid series sends 10 to 20 markers a second
_SAME_MOMENT_S = 0.001
# What may not stand before a class's word: "nogo", "no-go" and "non_target" are not "go" and "target".
_WORD_START = r"(?<![^\W_])(?<!\d\.)(?<!^-)(?<!non[-_ ])(?<!not[-_ ])(?<!(?<![^\W_])no[-_ ](?=\D))"
_WORD_END = r"(?![^\W_])(?!\.\d)"


@dataclass(frozen=True, slots=True)
class Marker:
    index: int
    """Its place among all the chosen markers, from 0."""
    time_s: float
    text: str


def marker_streams(recording: Recording) -> list[Stream]:
    return [stream for stream in recording if stream.info.holds_markers and len(stream.times_s)]


def marker_texts(stream: Stream) -> list[str]:
    """Numbers read as people write them (3, not 3.0), and several channels are joined by commas."""
    if stream.type.lower() == "annotations" and stream.info.format != "string":
        # mne-lsl has a channel for each description, and sets the one that applies.
        return [",".join(np.compress(row != 0, stream.channels)) for row in stream.values]
    return [
        ",".join(f"{value:.15g}" if isinstance(value, float) else str(value) for value in row)
        for row in stream.values.tolist()
    ]


def markers_of(recording: Recording, name: str | None) -> list[Marker]:
    """The markers of every stream of this name, in order of time. A file with only one name needs none.

    A stimulus program that is started again makes a second stream of the same name. One that is recorded
    twice gives each marker twice, and that counts once.
    """
    found = [
        (time_s, number, text)
        for number, stream in enumerate(_as_marks(each, recording) for each in _named(recording, name))
        for time_s, text in zip(stream.times_s.tolist(), marker_texts(stream), strict=True)
    ]
    markers: list[Marker] = []
    latest: dict[str, tuple[float, int]] = {}
    for time_s, number, text in sorted(found, key=lambda mark: mark[0]):
        seen_s, seen_in = latest.get(text, (-np.inf, number))
        if seen_in == number or time_s - seen_s > _SAME_MOMENT_S:
            markers.append(Marker(len(markers), time_s, text))
            latest[text] = time_s, number
    return markers


def _choices(recording: Recording) -> str:
    keys = ", ".join(repr(stream.key) for stream in marker_streams(recording))
    return f"Its marker streams: {keys or 'none'}."


def _named(recording: Recording, name: str | None) -> list[Stream]:
    chosen = [stream for stream in marker_streams(recording) if name in {None, stream.name}]
    if name is None and len({stream.name for stream in chosen}) != 1:
        raise InputError(
            f"{recording.path or 'The recording'}: say which markers with --markers. {_choices(recording)}"
        )
    return chosen or [recording[str(name)]]


def _as_marks(stream: Stream, recording: Recording) -> Stream:
    """A trigger line is sampled all the time, and marks a moment by changing to a code."""
    if not _is_sampled(stream):
        return stream
    if len(stream.channels) > 1:
        raise InputError(
            f"{recording.path or 'The recording'}: {stream.key!r} is a signal, not markers. "
            f"{_choices(recording)}"
        )
    codes = np.nan_to_num(stream.values[:, 0])
    marks = (codes != 0) & (codes != np.append(0, codes[:-1]))
    return replace(stream, times_s=stream.times_s[marks], values=stream.values[marks])


def _is_sampled(stream: Stream) -> bool:
    """By the samples that came, since marker outlets declare any rate, and trigger lines may declare none."""
    count = len(stream.times_s)
    if (
        stream.info.format == "string"
        or count < _SLOWEST_TRIGGER_HZ
        or 0 < stream.rate_hz < _SLOWEST_TRIGGER_HZ
    ):
        return False
    rests = 2 * np.count_nonzero(stream.values) < stream.values.size
    least_hz = _SLOWEST_TRIGGER_HZ if rests else min(stream.rate_hz or np.inf, _FASTER_THAN_STIMULI_HZ)
    return bool(count >= least_hz / 2 * np.ptp(stream.times_s))  # half, to allow for gaps


def classes_in(text: str, classes: Sequence[str]) -> list[str]:
    """The classes that stand in a text as whole words, in any letter case.

    Of ``left`` and ``left hand``, the text "left hand" holds only the longer.
    """
    spans = {
        word: [m.span() for m in re.finditer(_WORD_START + re.escape(word) + _WORD_END, text, re.IGNORECASE)]
        for word in classes
    }
    every = [span for its in spans.values() for span in its]

    def stands_alone(span: tuple[int, int]) -> bool:
        return not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in every)

    return [word for word, its in spans.items() if any(map(stands_alone, its))]


def blocks_between(markers: Sequence[Marker], start: str, end: str) -> Iterator[tuple[Marker, Marker | None]]:
    """Each start with its end, or with None if the next start or the end of the recording came first.

    A marker in which both are found ends one block and starts the next, if that is ever ended.
    """
    opened, also_ended = None, False
    for marker in markers:
        ends = bool(re.search(end, marker.text))
        if opened and ends:
            yield opened, marker
            opened = None
        if re.search(start, marker.text):
            if opened and not also_ended:
                yield opened, None
            opened, also_ended = marker, ends
    if opened and not also_ended:
        yield opened, None
