"""What a user says about streams that cannot be recognised: ``--signal`` and ``--shift``."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias

SignalsGiven: TypeAlias = str | Iterable[str] | None
"""``STREAM[CHANNELS]=KIND[:UNIT]``, or several."""
ShiftsGiven: TypeAlias = str | Iterable[str] | Mapping[str, float] | None
"""``STREAM=S``, several of those, or seconds by stream."""


@dataclass(frozen=True, slots=True)
class Corrections:
    signals: tuple[str, ...] = ()
    shifts: tuple[str, ...] = ()

    @classmethod
    def given(cls, signal: SignalsGiven = None, shift: ShiftsGiven = None) -> Self:
        """Raises ``InputError`` for one that is not well formed."""
        if isinstance(shift, Mapping):
            shift = [f"{stream}={seconds}" for stream, seconds in shift.items()]
        return cls(_several(signal), _several(shift))


NO_CORRECTIONS = Corrections()


def _several(texts: str | Iterable[str] | None) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts or ())
