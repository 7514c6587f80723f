"""The clock corrections that ``align --save`` keeps beside a recording, and that reading applies.

The file has a line for each time that they were saved or undone, and the last one counts. It only grows, as a
journal does, so a backup of it is always continued and never contradicted.
"""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np

from engagekit.core.errors import InputError, require_version
from engagekit.core.folder import alignment_path
from engagekit.core.outputs import rewritten
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Floats
from engagekit.sync.finding.parts import Part

VERSION = 1
_END_BYTES = 2**20


class ClockMove(msgspec.Struct, frozen=True):
    """What to add to one stream's times. Places are in seconds from its first sample."""

    stream: str
    places_s: tuple[float, ...]
    add_s: tuple[float, ...]
    """At each place. Between two, it changes evenly."""
    reason: str
    """Goes on from "to agree with"."""
    unsure_s: tuple[tuple[float, float], ...] = ()
    """Around each step, whose exact place is not known."""

    def __post_init__(self) -> None:
        if not 0 < len(self.places_s) == len(self.add_s) or list(self.places_s) != sorted(self.places_s):
            raise ValueError("its places are out of order, or lack an amount")

    def moved_s(self, times_s: Floats, first_s: float) -> Floats:
        return times_s + np.interp(times_s - first_s, self.places_s, self.add_s)

    def __str__(self) -> str:
        first, last = (f"{seconds:+,.3f} s" for seconds in (self.add_s[0], self.add_s[-1]))
        amount = first if first == last else f"{first} at its start and {last} at its end"
        moved = f"{self.stream} was moved by {amount}, to agree with {self.reason}."
        if (unsure_s := sum(end_s - start_s for start_s, end_s in self.unsure_s)) < 1:
            return moved
        return f"{moved} For {unsure_s:,.0f} s its timing stays unsure, and windows there are unusable."


class _Versioned(msgspec.Struct, frozen=True):
    v: int


class _Saved(_Versioned, frozen=True):
    recording: str
    """Its ``mark``."""
    wall_time: str
    moves: tuple[ClockMove, ...]


def saved_path(part: Part) -> Path:
    """In the session's folder, even if the recording itself was rescued to another disk."""
    return alignment_path(part.place or part.path)


def mark(path: Path) -> str:
    """Tells a recording from any other, whatever it is called: a digest of its size and its two ends."""
    with path.open("rb") as file:
        head, size = file.read(_END_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _END_BYTES))
        return hashlib.sha256(b"%d " % size + head + file.read()).hexdigest()


def saved_moves(part: Part) -> tuple[ClockMove, ...]:
    """Raises ``InputError`` if there are some that cannot be read, or that are another recording's."""
    path = saved_path(part)
    if not path.exists() or not (lines := path.read_bytes().strip().splitlines()):
        return ()
    try:
        require_version(msgspec.json.decode(lines[-1], type=_Versioned).v, VERSION, path.name)
        saved = msgspec.json.decode(lines[-1], type=_Saved)
    except msgspec.DecodeError as error:
        raise InputError(f"{path.name} is damaged ({error}). Run align --save again.") from None
    if saved.moves and saved.recording != mark(part.path):
        raise InputError(
            f"{path.name} was made for another file than {part.path.name}. Run align --save again."
        )
    return saved.moves


def save_moves(part: Part, moves: Sequence[ClockMove]) -> bool:
    """Make these the recording's corrections; none undoes them. Gives whether that changed anything."""
    try:
        if saved_moves(part) == tuple(moves):
            return False
    except InputError:  # the new line takes the place of the one that could not be used
        pass
    path = saved_path(part)
    earlier = path.read_bytes() if path.exists() else b""
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    saved = _Saved(VERSION, mark(part.path), datetime.now(UTC).isoformat(timespec="seconds"), tuple(moves))
    with rewritten(path) as unfinished:
        unfinished.write_bytes(earlier + msgspec.json.encode(saved) + b"\n")
    return True


def apply_saved(recording: Recording, part: Part) -> None:
    """Each correction, and any reason why they could not be applied, joins the recording's problems."""
    try:
        moves = {move.stream: move for move in saved_moves(part)}
    except (InputError, OSError) as error:
        recording.problems.append(f"The saved clock corrections were not applied. {error}")
        return
    for number, stream in enumerate(recording.streams):
        if len(stream.times_s) and (move := moves.pop(stream.key, None)):
            recording.streams[number] = _moved(stream, move)
            recording.problems.append(f"{saved_path(part).name}: {move}")
    recording.problems += [
        f"{saved_path(part).name} names {key}, which this recording lacks. Run align --save again."
        for key in moves
    ]


def _moved(stream: Stream, move: ClockMove) -> Stream:
    first_s = float(stream.times_s[0])
    spans_s = np.array([*stream.spoiled_s, *(np.array(span) + first_s for span in move.unsure_s)])
    spoiled_s = sorted((start_s, end_s) for start_s, end_s in move.moved_s(spans_s, first_s).tolist())
    return replace(stream, times_s=move.moved_s(stream.times_s, first_s), spoiled_s=spoiled_s)
