"""Which windows a session's label gives. The console and ``engagekit windows`` both ask here.

- An answer to a probe labels the window before it.
- A factor, or a form that is asked as a step, labels tiles: windows side by side in each stretch in which
  the stimulus played without a break, and in which the factor kept its level.
- A key probe's presses are high. Tiles that lie a window or more from every press are low. A tile never holds
  a pause, so a press whose window would hold one gets none: the gap would give its class away.

What a resumed session played again gives no second tile.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from engagekit.core.event_kinds import QuestionnaireAnswers, SessionEnd, SessionInfo, VideoStart
from engagekit.core.events import RATING_PROBE, Event, Playing, Probe, session_info_of, timed
from engagekit.core.journal import JournalEntry
from engagekit.core.labels import PRESSED, Target, target_of
from engagekit.core.step_keys import step_key
from engagekit.sync.windows.places import ROUNDING_S, Place, place_in, steps_in, without_repeats
from engagekit.sync.windows.showings import Showing, showings_of

DEFAULT_SECONDS = 44.0
_SHORT_BY_S, _SHORT_BY_SHARE = 0.1, 0.02
"""A tile may lack this much at its end, since the events of a 60 s activity can lie 59.99 s apart."""


@dataclass(frozen=True, slots=True)
class PartEvents:
    events: Sequence[Event]
    end_s: float
    """Until when a stimulus played, if the events leave that open."""


@dataclass(frozen=True, slots=True)
class Placed:
    parts: list[list[Place]]
    """The windows of each part, in order of time."""
    notes: list[str]


def windows_so_far(
    entries: Sequence[JournalEntry], now_s: float, awaited: Collection[str] = ()
) -> dict[int, list[Place]]:
    """By part, the windows that are complete, if ``now_s`` is the time in the last part.

    A later answer may leave out a window: a press takes back the low windows just before it.

    Args:
        entries: The session's journal.
        now_s: On the clock of its last part.
        awaited: The steps of the showings that a form is still to label. Their tiles have the rating 0.
    """
    ordered = sorted(entries, key=lambda entry: (entry.part, entry.event.time_s))
    events = {part: [e.event for e in its] for part, its in groupby(ordered, lambda entry: entry.part)}
    if not events:
        return {}
    last, info = max(events), session_info_of(entry.event for entry in entries)
    parts = [PartEvents(its, now_s if part == last else its[-1].time_s) for part, its in events.items()]
    placed = place_by_label(parts, info, info.window_s or DEFAULT_SECONDS, awaited=awaited)
    found = dict(zip(events, without_repeats(placed.parts), strict=True))
    return found | {last: [place for place in found[last] if place.onset_s <= now_s]}


def place_by_label(
    parts: Sequence[PartEvents],
    info: SessionInfo,
    seconds: float,
    *,
    stride_s: float | None = None,
    after_s: float = 0.0,
    awaited: Collection[str] = (),
) -> Placed:
    """For the parts of one session, in order. Raises ``InputError`` if its label is not sound.

    ``stride_s`` is the step between tiles. ``after_s`` is how far the caller will move the probes' windows,
    which low windows must keep clear of.
    """
    target = target_of(info)
    labeller = _Labeller(
        info, target, seconds, stride_s or seconds, after_s, _forms_about(parts, target), awaited
    )
    placed: list[list[Place]] = []
    earlier: list[Showing] = []
    for part in parts:
        ended_s = [time_s for time_s, _ in timed(part.events, SessionEnd)]
        showings = showings_of(part.events, part.end_s, earlier)
        placed.append(labeller.places(showings, min(ended_s, default=math.inf)))
        earlier += showings
    return Placed(placed, list(labeller.notes()))


def _forms_about(parts: Sequence[PartEvents], target: Target) -> dict[str, Any]:
    """By showing, the label's value in the first such form after it. The next may open the next round."""
    values: dict[str, Any] = {}
    last_shown = None
    for event in (event for part in parts for event in part.events):
        match event.fields:
            case VideoStart(video=video, practice=False, step=step):
                last_shown = step or step_key("video", video)
            case QuestionnaireAnswers() as form if target.is_in_form(form.instrument):
                # Sessions of the first release say neither their step nor what it is about.
                if about := form.about if form.step else last_shown:
                    values.setdefault(about, target.answer_in(form.answers, form.scores or {}))
    return values


def asks_label(info: SessionInfo, target: Target, rule_id: str) -> bool:
    """Whether the probes of this rule give the label, once they are answered."""
    rule = (info.probe_rules or {}).get(rule_id)
    asks = rule.ask if rule else RATING_PROBE
    is_form = rule is not None and asks in (info.questionnaires or {})
    if target.kind == "rating":
        return asks == RATING_PROBE and not is_form
    if target.kind in ("marker", "key"):
        return rule_id == target.holder
    return is_form and target.is_in_form(asks)


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(slots=True)
class _Labeller:
    """Is given the parts of one session in order."""

    info: SessionInfo
    target: Target
    seconds: float
    stride_s: float
    after_s: float
    forms: dict[str, Any]
    awaited: Collection[str]
    tiled_to_s: dict[str, float] = field(default_factory=dict)
    """By showing, the place in its stimulus up to which earlier parts have windows."""
    too_short: dict[str, bool] = field(default_factory=dict)
    """By the name of each showing that has a label: whether no window fitted into it."""
    hasty: int = 0
    broken: int = 0
    odd: Counter[str] = field(default_factory=Counter)

    def places(self, showings: Sequence[Showing], ended_s: float) -> list[Place]:
        presses = [probe for shown in showings for probe in shown.probes if probe.trigger == "key"]
        places: list[Place] = []
        for shown in showings:
            own = list(self._at_probes(shown))
            if self.target.kind == "key":
                tiles = list(self._between_presses(shown, presses, ended_s))
                covering = own + tiles
            else:
                covering = tiles = list(self._through(shown, ended_s))
            reached_s = (place.video_position_s for place in covering)
            self.tiled_to_s[shown.step] = max([self.tiled_to_s.get(shown.step, 0.0), *reached_s])
            places += own + tiles
        return sorted(places, key=lambda place: place.onset_s)

    def notes(self) -> Iterator[str]:
        if short := [name for name, empty in self.too_short.items() if empty]:
            yield (
                f"{', '.join(short)} gave no window, since none of {self.seconds:g} s fits between its "
                "start, probes, pauses, changes of condition and end. Try a smaller --seconds."
            )
        if self.hasty:
            yield (
                f"{self.hasty} of the key presses came within {self.seconds:g} s of one that has a window, "
                "and got none."
            )
        if self.broken:
            yield (
                f"{self.broken} of the key presses got no window, since it would hold a pause, a probe or "
                "time before the start, and that gap would give the label away. Try a smaller --seconds."
            )
        if self.odd:
            some = ", ".join(repr(text[:20]) for text, _ in self.odd.most_common(5))
            yield f"{self.target.label.source} has no class for {some}, so those windows have no label."

    def _class_of(self, value: Any) -> int:
        rating = self.target.class_of(value)
        if self.target.kind in ("marker", "factor") and value and not (rating or self.target.ignores(value)):
            self.odd[str(value)] += 1
        return rating

    def _at_probes(self, shown: Showing) -> Iterator[Place]:
        target, last_press_s = self.target, -math.inf
        for probe in shown.probes:
            if not (target.labels(probe) or asks_label(self.info, target, probe.probe)):
                continue
            if target.kind == "key":
                if probe.onset_s - last_press_s < self.seconds - ROUNDING_S:
                    self.hasty += 1
                    continue
                if not self._played_throughout(shown, probe):
                    self.broken += 1
                    continue
                last_press_s, answer, rating = probe.onset_s, PRESSED, target.class_of_probe(probe)
            elif target.kind == "rating":
                answer = probe.answer
                rating = target.class_of_probe(probe) if self.info.label else probe.rating
            else:
                value = target.answer_in(probe.answers, probe.scores)
                answer, rating = _as_text(value), self._class_of(value)
            yield replace(window_before(probe, shown), answer=answer, rating=rating)

    def _played_throughout(self, shown: Showing, press: Probe) -> bool:
        """Whether its window lies in one stretch. Any time after the press is wanted whatever happened."""
        pressed_s = press.onset_s - press.lead_s
        start_s, end_s = pressed_s + self.after_s - self.seconds, pressed_s + min(self.after_s, 0.0)
        return start_s >= end_s or any(
            stretch.start_s - ROUNDING_S <= start_s and end_s <= stretch.end_s + ROUNDING_S
            for stretch in shown.playing
        )

    def _through(self, shown: Showing, ended_s: float) -> Iterator[Place]:
        for from_s, until_s, value in self._labelled_spans(shown):
            tiles = list(self._tiles(shown, from_s, min(until_s, ended_s)))
            if rating := self._class_of(value):
                self.too_short[shown.name] = self.too_short.get(shown.name, True) and not tiles
            yield from (replace(tile, answer=_as_text(value), rating=rating) for tile in tiles)

    def _labelled_spans(self, shown: Showing) -> list[tuple[float, float, Any]]:
        if self.target.kind == "factor":
            # A rest comes before a person's group can have had an effect.
            if shown.start.baseline and self.target.holder in (self.info.levels or {}):
                return []
            return [span for span in shown.spans_of(self.target.holder) if span[2]]
        if shown.step in self.forms or shown.step in self.awaited:
            return [(-math.inf, math.inf, self.forms.get(shown.step))]
        return []

    def _between_presses(self, shown: Showing, presses: Sequence[Probe], ended_s: float) -> Iterator[Place]:
        name = self.target.holder
        if name not in (*(shown.start.probes or ()), *(probe.probe for probe in shown.probes)):
            return
        from_s = -math.inf
        for near_s, clear_s in [*sorted(map(self._around, presses)), (math.inf, math.inf)]:
            for tile in self._tiles(shown, from_s, ended_s):
                if tile.onset_s > near_s + ROUNDING_S:
                    break
                yield replace(tile, rating=1, probe=name, trigger="key", inferred=True)
            from_s = max(from_s, clear_s)

    def _around(self, press: Probe) -> tuple[float, float]:
        """The time that no low window may touch: a window to either side, and the press's own window."""
        end_s = press.onset_s - press.lead_s + self.after_s
        return min(press.onset_s, end_s) - self.seconds, max(press.onset_s + self.seconds, end_s)

    def _tiles(self, shown: Showing, from_s: float, until_s: float) -> Iterator[Place]:
        leeway_s = min(_SHORT_BY_S, _SHORT_BY_SHARE * self.seconds)
        for stretch in shown.playing:
            replayed_s = max(0.0, self.tiled_to_s.get(shown.step, 0.0) - stretch.position_s)
            start_s, end_s = max(stretch.start_s + replayed_s, from_s), min(stretch.end_s, until_s)
            if end_s <= start_s:
                continue
            own = [Playing(start_s, end_s, stretch.video, stretch.position_at(start_s), practice=False)]
            for step in steps_in(end_s - start_s + leeway_s, self.seconds, self.stride_s):
                onset_s = start_s + self.seconds + step * self.stride_s
                name = f"{shown.name}:+{round(onset_s - shown.playing[0].start_s, 2):.10g}"
                tile = place_in(shown, name, onset_s, own)
                yield replace(
                    tile, showing=shown.step, levels=shown.levels_at(min(onset_s, end_s) - ROUNDING_S)
                )


def window_before(probe: Probe, shown: Showing) -> Place:
    """The window of a probe, without its label."""
    place = place_in(shown, f"{probe.video}:{probe.probe_index}", probe.onset_s - probe.lead_s)
    if not probe.lead_s:
        place = replace(place, video_position_s=probe.video_position_s, page=probe.page or -1)
    described = shown.start.step is not None
    return replace(
        place,
        probe_index=probe.probe_index,
        video_duration_s=probe.video_duration_s,
        response_time_s=probe.response_time_s,
        probe=probe.probe if described else "",
        trigger=probe.trigger if described else "",
        levels=shown.levels_of(probe),
    )
