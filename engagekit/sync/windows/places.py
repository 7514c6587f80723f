"""Where one window lies, and what the table says about it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from engagekit.core.errors import InputError
from engagekit.core.events import Playing
from engagekit.sync.windows.showings import Showing, position_at
from engagekit.sync.windows.signals import MAX_WINDOWS

ROUNDING_S = 1e-6  # a Unix time is held only to a quarter of this
_NOT_COLUMNS = "name", "playing", "shown", "levels"


@dataclass(frozen=True, slots=True)
class Place:
    """One window, which ends at ``onset_s``. A field that has its default is unknown."""

    name: str
    """No other window of its part has it."""
    onset_s: float
    playing: Sequence[Playing] | None = None
    """The time that counts. None: all of it."""
    rating: int = 0
    video: str = ""
    probe_index: int = -1
    answer: str = ""
    video_position_s: float = math.nan
    video_duration_s: float = math.nan
    response_time_s: float = math.nan
    marker: str = ""
    since_marker_s: float = math.nan
    before_probe_s: float = 0.0
    block: str = ""
    position: int = -1
    topic: str = ""
    showing: str = ""
    page: int = -1
    probe: str = ""
    trigger: str = ""
    inferred: bool = False
    levels: Mapping[str, str] = field(default_factory=dict)
    shown: Showing | None = None

    @property
    def is_tile(self) -> bool:
        """It is one of those that fill a showing, and belongs to no probe."""
        return self.shown is not None and self.probe_index < 0

    def ending_at(self, end_s: float) -> "Place":
        """Moved within its stimulus."""
        moved = replace(self, onset_s=end_s, video_position_s=position_at(self.playing, end_s))
        if self.shown is None:
            return moved
        levels = self.shown.levels_at(end_s - ROUNDING_S)
        return replace(moved, page=self.shown.page_before(end_s) or -1, levels=levels)


PLACE_COLUMNS = {column.name: column.default for column in fields(Place) if column.name not in _NOT_COLUMNS}
"""Each with the value that stands for unknown."""
_OF_THE_RECORDING = "window_id", "participant", "session", "part", "task", "acq", "run", "dropout"
_OF_RESULTS = "simulated", "withheld", "index", "fold", "repeat", "model", "label", "estimate", "score", "sd"
_TAKEN = frozenset({*PLACE_COLUMNS, *_OF_THE_RECORDING, *_OF_RESULTS})


def factor_column(factor: str) -> str:
    """Its id, unless a table of windows, features or predictions could have a column of that name."""
    taken = factor.lower() in _TAKEN or factor.lower().startswith(("factor_", "p_", "gate_", "predicted"))
    return f"factor_{factor}" if taken else factor


def place_in(shown: Showing, name: str, end_s: float, playing: Sequence[Playing] | None = None) -> Place:
    """An unlabelled window of a showing. By default all of its playing time counts."""
    start = shown.start
    return Place(
        name,
        end_s,
        playing or shown.playing or None,
        video=start.video,
        video_duration_s=start.duration_s or math.nan,
        block=start.block or "",
        position=start.position or -1,
        topic=start.topic or "",
        showing=start.step or "",
        shown=shown,
    ).ending_at(end_s)


def steps_in(length_s: float, seconds: float, stride_s: float) -> range:
    """Numbers for the whole windows that fit into a stretch."""
    count = math.floor((length_s - seconds + ROUNDING_S) / stride_s) + 1
    check_count(count)
    return range(count)


def check_count(count: int) -> None:
    if count > MAX_WINDOWS:
        raise InputError(
            f"That is {count:,} windows, past the limit of {MAX_WINDOWS:,}. Use a longer --stride."
        )


def without_repeats(parts: Iterable[list[Place]]) -> list[list[Place]]:
    """Of one session. A probe that a crash cut short is asked again after resuming, and is one window."""
    parts = list(parts)
    kept = []
    for number, places in enumerate(parts):
        again = {place.name for later in parts[number + 1 :] for place in later if place.probe_index >= 0}
        kept.append([place for place in places if place.answer or place.name not in again])
    return kept
