"""What a user says about streams that cannot be recognised: ``--signal`` and ``--shift``."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from engagekit.core.errors import InputError
from engagekit.core.numbers import parse_number
from engagekit.core.recording import Stream
from engagekit.core.text import counted, did_you_mean
from engagekit.sync.channels.kinds import KINDS, OTHER, SPARE, channel_kinds, is_measured
from engagekit.sync.channels.units import conversion_from, is_arbitrary, units_of

SignalsGiven: TypeAlias = str | Iterable[str] | None
"""``STREAM[CHANNELS]=KIND[:UNIT]``, or several."""
ShiftsGiven: TypeAlias = str | Iterable[str] | Mapping[str, float] | None
"""``STREAM=S``, several of those, or seconds by stream."""
_READ_AS_OTHER = ("emg", "eog")
"""They have no features of their own. Taken for a slip of the pen, they would be answered with ``eeg``."""


@dataclass(frozen=True, slots=True)
class StatedSignal:
    text: str
    target: str
    """``STREAM[CHANNELS]``. A name may hold brackets too, so only a stream can tell where its name ends."""
    kind: str
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        target, _, meaning = (part.strip() for part in text.rpartition("="))
        kind, _, unit = (part.strip() for part in meaning.partition(":"))
        if not target or not kind:
            raise InputError(
                f"The signal {text!r} needs a stream, '=' and a kind. Write STREAM=KIND, or with channels "
                "and a unit as in 'Data[1-8]=eeg:uV'."
            )
        kind = OTHER if kind.lower() in _READ_AS_OTHER else kind.lower()
        if kind not in KINDS:
            raise InputError(
                f"The signal {text!r} has the unknown kind {kind!r}. {did_you_mean(kind, KINDS)}"
            )
        if unit and units_of(kind) and not conversion_from(unit, kind) and not is_arbitrary(unit):
            raise InputError(
                f"The signal {text!r} has the unit {unit!r}, which {kind} cannot be converted from. Choose "
                f"from {', '.join(units_of(kind))} or counts."
            )
        return cls(text, target, kind, unit)

    def columns_in(self, stream: Stream) -> list[int]:
        """Empty if this is about another stream. Raises if the stream lacks a channel that is named."""
        for name, channels in self._readings():
            if not _is_called(stream, name):
                continue
            if not is_measured(stream.info) or stream.info.holds_markers:
                raise InputError(f"The signal {self.text!r} names {stream.key}, which holds markers or text.")
            if channels is None:  # a spare input becomes a signal only if it is named
                used = [column for column, kind in enumerate(channel_kinds(stream.info)) if kind != SPARE]
                return used or list(range(len(stream.channels)))
            items = [channels] if channels in stream.channels else channels.split(",")
            return [column for item in items for column in self._columns_called(item.strip(), stream)]
        return []

    def _readings(self) -> Iterator[tuple[str, str | None]]:
        yield self.target, None
        if self.target.endswith("]"):
            for bracket in reversed(list(re.finditer(r"\[", self.target))):
                yield self.target[: bracket.start()].rstrip(), self.target[bracket.end() : -1]

    def _columns_called(self, item: str, stream: Stream) -> list[int]:
        labels = stream.channels
        if numbers := re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", item):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            if not 1 <= first <= last <= len(labels):
                raise InputError(
                    f"The signal {self.text!r} names {item}, but {stream.key} has "
                    f"{counted(len(labels), 'channel')}. Count from 1, and give the lower number first."
                )
            return list(range(first - 1, last))
        columns = [i for i, label in enumerate(labels) if label == item]
        columns = columns or [i for i, label in enumerate(labels) if label.casefold() == item.casefold()]
        if not columns:
            raise InputError(
                f"The signal {self.text!r} names the channel {item!r}, which {stream.key} does not have. "
                f"{did_you_mean(item, labels)}"
            )
        return columns


@dataclass(frozen=True, slots=True)
class StatedShift:
    text: str
    target: str
    seconds: float

    @classmethod
    def parse(cls, text: str) -> Self:
        target, _, amount = (part.strip() for part in text.rpartition("="))
        if not target or (seconds := parse_number(amount.removesuffix("s"))) is None:
            raise InputError(
                f"The shift {text!r} needs a stream, '=' and the seconds to add, as in 'PolarBand=-0.12'."
            )
        return cls(text, target, float(seconds))

    def moves(self, stream: Stream) -> bool:
        return _is_called(stream, self.target)


@dataclass(frozen=True, slots=True)
class Corrections:
    """Where two of them say something about the same channel or stream, the later one counts."""

    signals: tuple[StatedSignal, ...] = ()
    shifts: tuple[StatedShift, ...] = ()
    saved: bool = True
    """Whether those that ``align --save`` stored beside a recording apply too."""

    @classmethod
    def given(cls, signal: SignalsGiven = None, shift: ShiftsGiven = None) -> Self:
        """Raises ``InputError`` for one that is not well formed."""
        if isinstance(shift, Mapping):
            shift = [f"{stream}={seconds}" for stream, seconds in shift.items()]
        signals, shifts = map(StatedSignal.parse, _several(signal)), map(StatedShift.parse, _several(shift))
        return cls(tuple(signals), tuple(shifts))

    def stated_in(self, stream: Stream) -> dict[int, StatedSignal]:
        """What is said of each of the stream's columns."""
        return {column: signal for signal in self.signals for column in signal.columns_in(stream)}

    def shift_of(self, stream: Stream) -> float:
        return next((shift.seconds for shift in reversed(self.shifts) if shift.moves(stream)), 0.0)


NO_CORRECTIONS = Corrections()


def example_signal(stream: Stream, columns: Sequence[int], kind: str) -> str:
    """The option that would give these columns a unit."""
    numbers = ",".join(str(column + 1) for column in columns)
    if len(columns) > 1 and columns[-1] - columns[0] == len(columns) - 1:
        numbers = f"{columns[0] + 1}-{columns[-1] + 1}"
    channels = "" if len(columns) == len(stream.channels) else f"[{numbers}]"
    return f"--signal '{stream.key}{channels}={kind}:UNIT'"


def _is_called(stream: Stream, name: str) -> bool:
    """By key, name, or name and type. ``*`` stands for any text, such as a unit's serial number."""
    pattern = ".*".join(map(re.escape, re.split(r"\*+", name)))
    return any(
        re.fullmatch(pattern, own) for own in (stream.key, stream.name, f"{stream.name}/{stream.type}")
    )


def _several(texts: str | Iterable[str] | None) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts or ())
