"""Each time that a stimulus was shown in one part of a session: when it played, and under what conditions."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from engagekit.core.event_kinds import LevelsSet, PageTurn, ProbeBegun, SessionInfo, VideoStart
from engagekit.core.events import Event, Playing, Probe, playing_of, probes_of, session_info_of, timed
from engagekit.core.step_keys import numbered, parse_step_key, step_key

_SAME_STAMP_S = 1e-4


@dataclass(slots=True, eq=False)
class Showing:
    step: str
    """Its key in the journal, such as ``video:n2#2``. A resumed showing has the same in each part."""
    start: VideoStart
    playing: list[Playing] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)
    levels: Mapping[str, str] = field(default_factory=dict)
    """The conditions in which it began."""
    changes: list[tuple[float, Mapping[str, str]]] = field(default_factory=list)
    """When markers set factors, and to what."""
    pages: list[tuple[float, int]] = field(default_factory=list)
    """From when each page was on show."""
    named_by: dict[int, set[str]] = field(default_factory=dict)
    """By a probe's index, the groups that its own marker filled."""

    @property
    def name(self) -> str:
        """The stimulus's id, with ``#2`` for its second showing."""
        return numbered(self.start.video, parse_step_key(self.start.step or "").number)

    def levels_at(self, time_s: float) -> dict[str, str]:
        """With every change up to and at that time."""
        levels = dict(self.levels)
        for changed_s, changed in self.changes:
            if changed_s <= time_s:
                levels |= changed
        return levels

    def levels_of(self, probe: Probe) -> dict[str, str]:
        """Those where its window ends, since a marker may arrive late, with any that its own marker set."""
        end_s = probe.onset_s - probe.lead_s
        levels = self.levels_at(end_s + _SAME_STAMP_S)
        later = [changed for changed_s, changed in self.changes if changed_s >= end_s - _SAME_STAMP_S]
        for factor in self.named_by.get(probe.probe_index, ()):
            if own := [changed[factor] for changed in later if factor in changed]:
                levels[factor] = own[0]
        return levels

    def page_before(self, time_s: float) -> int | None:
        return next((page for turned_s, page in reversed(self.pages) if turned_s < time_s), None)

    def spans_of(self, factor: str) -> list[tuple[float, float, str]]:
        """From when to when each level held. A marker that repeats the level begins no new span."""
        spans = [(-math.inf, math.inf, self.levels.get(factor, ""))]
        for changed_s, changed in self.changes:
            since_s, _, level = spans[-1]
            if changed.get(factor, level) != level:
                spans[-1:] = [(since_s, changed_s, level), (changed_s, math.inf, changed[factor])]
        return spans


def showings_of(events: Sequence[Event], end_s: float, earlier: Sequence[Showing] = ()) -> list[Showing]:
    """Those of one part, without the practice. One that the events leave open played until ``end_s``.

    ``earlier`` are those of the session's earlier parts. A factor that markers had set there has no level on
    resuming until the next marker, since nobody knows what the other program did meanwhile.
    """
    info, starts = session_info_of(events), timed(events, VideoStart)
    showings: dict[str, Showing] = {}

    def showing(video: str, time_s: float) -> Showing:
        begun = (start for start_s, start in reversed(starts) if start.video == video and start_s <= time_s)
        start = next(begun, VideoStart(video, 0.0))
        step = start.step or step_key("video", (info.recorded_as or {}).get(video, video))
        if step not in showings:
            unknown = {f for one in earlier if one.step == step for _, set_ in one.changes for f in set_}
            given = {**(info.levels or {}), **(start.levels or {})}
            showings[step] = Showing(step, start, levels={f: v for f, v in given.items() if f not in unknown})
        elif start.duration_s:
            showings[step].start = start
        return showings[step]

    for stretch in playing_of(events, end_s):
        if not stretch.practice:
            showing(stretch.video, stretch.start_s).playing.append(stretch)
    for probe in probes_of(events):
        if not probe.practice:
            showing(probe.video, probe.onset_s).probes.append(probe)
    shown = {each.start.video for each in showings.values()}
    for event in events:
        match event.fields:
            case LevelsSet(video=video, levels=levels, lead_s=lead_s) if video in shown:
                showing(video, event.time_s).changes.append((event.time_s - lead_s, levels))
            case ProbeBegun(video=video, probe=str(rule), marker=str(text)) as begun if video in shown:
                showing(video, event.time_s).named_by[begun.probe_index] = _groups_in(text, info, rule)
            case PageTurn(video=video, page=page) | VideoStart(video=video, page=page) if video in shown:
                if page:
                    showing(video, event.time_s).pages.append((event.time_s, page))
    for each in showings.values():
        each.changes.sort(key=lambda change: change[0])
    return list(showings.values())


def _groups_in(marker: str, info: SessionInfo, probe: str) -> set[str]:
    with suppress(re.error):
        if (rule := (info.probe_rules or {}).get(probe)) and (found := re.search(rule.match, marker)):
            return {name for name, value in found.groupdict().items() if value is not None}
    return set()


def position_at(playing: Sequence[Playing] | None, time_s: float) -> float:
    """The place in the stimulus. NaN before it began."""
    begun = [stretch for stretch in playing or () if stretch.start_s <= time_s]
    return begun[-1].position_at(time_s) if begun else math.nan
