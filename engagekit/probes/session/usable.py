"""Counting usable windows during a session, by the rule that will later mask them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from engagekit.acquisition.status import Alarm
from engagekit.core.catalog import signal_title
from engagekit.core.event_kinds import Unusable, WindowQuality
from engagekit.core.events import Event, all_of
from engagekit.core.recording import Stream
from engagekit.core.step_keys import step_key
from engagekit.core.text import clock_text, counted
from engagekit.sync.windows import cut_window
from engagekit.sync.windows.places import Place
from engagekit.sync.windows.single import played_too_briefly

WindowKey: TypeAlias = tuple[str, int, str | None]

_DERIVED = {"polar_hr", "polar_rr", "verity_hr", "verity_ppi"}
"""The sensor works these out from its ECG or PPG, so they would only repeat that verdict."""


@dataclass(frozen=True, slots=True)
class UsableCount:
    signal: str
    usable: int
    windows: int
    noun: str
    """What the windows are called: probes, if each lies before one."""
    trouble: str = ""
    """Why the latest windows were unusable, and since when; empty if the latest was usable."""

    def __str__(self) -> str:
        count = f"{self.signal} usable in {self.usable} of {counted(self.windows, self.noun)}"
        return f"{count}; {self.trouble}" if self.trouble else count


def key_of(window: WindowQuality) -> WindowKey:
    return window.video, window.probe_index, window.tile


def key_of_place(place: Place, part: int) -> WindowKey:
    """A probe that is asked again after a crash has the same key. Each part has tiles of its own."""
    return place.video, place.probe_index, None if place.probe_index >= 0 else f"{part}/{place.name}"


def standing(events: Iterable[Event]) -> dict[WindowKey, WindowQuality]:
    """The latest verdict on each window that has not been withdrawn."""
    latest = {key_of(window): window for window in all_of(events, WindowQuality)}
    return {key: window for key, window in latest.items() if not window.withdrawn}


def judge_window(
    streams: Sequence[Stream], place: Place, part: int, window_s: float, alarms: Sequence[Alarm]
) -> WindowQuality:
    signals: dict[str, Unusable | None] = {}
    onset_s = place.onset_s
    for name, cut in cut_window(streams, onset_s, window_s, playing=place.playing).items():
        source = cut.modality.source
        about = {f"quality:{source}", f"device:{source.partition('_')[0]}"}
        # A live alarm knows when the trouble began; without one, it was somewhere in this window.
        ages_s = [onset_s - alarm.since_s for alarm in alarms if alarm.key in about]
        age_s = min(max(ages_s, default=window_s), window_s)
        from_s = place.video_position_s - max(age_s, 0.0)
        signals[name] = None if cut.present else Unusable(cut.quality.reason, max(0.0, from_s))
    video, probe_index, tile = key_of_place(place, part)
    step = place.shown.step if place.shown else None
    too_brief = place.playing is not None and played_too_briefly(place.playing, onset_s, window_s)
    return WindowQuality(video, probe_index, signals, tile, step, too_brief=too_brief or None)


def usable_counts(events: Iterable[Event], places: Mapping[str, str]) -> list[UsableCount]:
    """A count for each signal, those in trouble first. ``places`` says what to call each showing, by step."""
    windows = [window for window in standing(events).values() if not window.too_brief]
    names = dict.fromkeys(name for window in windows for name in window.signals if name not in _DERIVED)
    counts = (_count(name, windows, places) for name in names)
    return sorted(counts, key=lambda count: (not count.trouble, count.usable))


def _count(name: str, windows: Sequence[WindowQuality], places: Mapping[str, str]) -> UsableCount:
    usable = 0
    trouble = since = ""
    for window in windows:
        if (unusable := window.signals.get(name, Unusable("no data", 0.0))) is None:
            usable += 1
            trouble = since = ""
        else:
            place = places.get(window.step or step_key("video", window.video), "an earlier step")
            since = since or f"{clock_text(unusable.from_s)} in {place}"
            trouble = f"{unusable.reason} from {since}"
    noun = "window" if any(window.tile for window in windows) else "probe"
    return UsableCount(signal_title(name), usable, len(windows), noun, trouble)


def usable_lines(events: Sequence[Event], places: Mapping[str, str]) -> list[tuple[str, str]]:
    """A sentence for each signal that has lost a window and one for all the others, each with a severity."""
    counts = usable_counts(events, places)
    lines = [(f"{c}.", "bad" if c.trouble else "warn") for c in counts if c.usable < c.windows]
    if whole := [c for c in counts if c.usable == c.windows]:
        names, first = ", ".join(c.signal for c in whole), whole[0]
        lines.append((f"Usable in {first.windows} of {counted(first.windows, first.noun)}: {names}.", "good"))
    if brief := sum(bool(window.too_brief) for window in standing(events).values()):
        cause = "came after too little reading or playing to have a usable window. No sensor is at fault."
        lines.append((f"{counted(brief, 'probe')} {cause}", "muted"))
    return lines
