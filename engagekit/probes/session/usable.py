"""Counting usable windows during a session, by the rule that will later mask them.

Each probe gets a ``window_quality`` event: video, probe_index, and signals {modality: verdict}. A verdict
is null for a usable window, and otherwise holds the reason and from_s, a position in the video.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engagekit.acquisition.status import Alarm
from engagekit.core.catalog import signal_title
from engagekit.core.events import Event, playing_of
from engagekit.core.recording import Stream
from engagekit.core.text import clock_text, counted
from engagekit.sync.windows import cut_window

_DERIVED = {"polar_hr", "polar_rr"}
"""The strap works these out from its ECG, so they would only repeat that verdict."""


@dataclass(frozen=True, slots=True)
class Tally:
    signal: str
    usable: int
    probes: int
    trouble: str = ""
    """Why the latest windows were unusable, and since when; empty if the latest was usable."""

    def __str__(self) -> str:
        count = f"{self.signal} usable in {self.usable} of {counted(self.probes, 'probe')}"
        return f"{count}; {self.trouble}" if self.trouble else count


def judge_window(
    streams: Sequence[Stream], events: Sequence[Event], probe: Event, window_s: float, alarms: Sequence[Alarm]
) -> dict[str, Any]:
    """The fields of a probe's ``window_quality`` event."""
    signals: dict[str, Any] = {}
    for name, cut in cut_window(streams, probe.time_s, window_s, playing=playing_of(events)).items():
        source = cut.modality.source
        about = {f"quality:{source}", f"device:{source.partition('_')[0]}"}
        # A live alarm knows when the trouble began; without one, it was somewhere in this window.
        ages_s = [probe.time_s - alarm.since_s for alarm in alarms if alarm.key in about]
        age_s = min(max(ages_s, default=window_s), window_s)
        from_s = probe.data["position_s"] - max(age_s, 0.0)
        verdict = {"reason": cut.quality.reason, "from_s": max(from_s, 0.0)}
        signals[name] = None if cut.present else verdict
    return {"video": probe.data["video"], "probe_index": probe.data["probe_index"], "signals": signals}


def tallies(events: Iterable[Event]) -> list[Tally]:
    """A tally for each signal, those in trouble first. A probe shown again after a crash counts once."""
    judged = [event.data for event in events if event.kind == "window_quality"]
    windows = list({(data["video"], data["probe_index"]): data for data in judged}.values())
    names = dict.fromkeys(name for window in windows for name in window["signals"] if name not in _DERIVED)
    return sorted((_tally(name, windows) for name in names), key=lambda t: (not t.trouble, t.usable))


def _tally(name: str, windows: Sequence[Mapping[str, Any]]) -> Tally:
    absent = {"reason": "no data", "from_s": 0.0}
    verdicts = [window["signals"].get(name, absent) for window in windows]
    counts = signal_title(name), verdicts.count(None), len(verdicts)
    if (latest := verdicts[-1]) is None:
        return Tally(*counts)
    first = max((index + 1 for index, verdict in enumerate(verdicts) if verdict is None), default=0)
    since = f"{clock_text(verdicts[first]['from_s'])} in {windows[first]['video']}"
    return Tally(*counts, f"{latest['reason']} from {since}")
