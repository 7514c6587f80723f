"""One showing of a stimulus: when it moves, when a probe stops it, and what is journalled.

It is the same for a video, pages and an activity, and knows no Qt. A probe that asks something waits its turn
while another is open or the operator has paused. One that asks nothing is journalled at once.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

from engagekit.core.event_kinds import (
    Fields,
    LevelsSet,
    PageTurn,
    VideoPause,
    VideoPosition,
    VideoResume,
)
from engagekit.core.sections import Questionnaire
from engagekit.core.streams import Clock
from engagekit.probes.session import flow, triggers
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import Step
from engagekit.probes.session.triggers import Trigger

Marker: TypeAlias = tuple[str, str, float]
"""Another program's: its stream, its text and its time stamp."""

_CHECKPOINT_S = 5.0
"""How often the position is journalled, so that a crash loses no more of the stimulus."""
_END_SLACK_S = 2.0
"""A video's sound may outlast its picture by this much."""


class Playable(Protocol):
    """A video's calls ``started``, ``moved``, ``reached`` and ``ended`` of its showing by itself."""

    @property
    def position_s(self) -> float: ...
    @property
    def duration_s(self) -> float: ...
    def play(self) -> None: ...
    def pause(self) -> None: ...
    def seek(self, position_s: float) -> None: ...
    def stop_at(self, cue_s: float | None) -> None: ...


class Display(Protocol):
    def ask(self, form: Questionnaire | None) -> None:
        """None stands for the rating. It has been painted when this returns."""

    def dismiss(self) -> None: ...
    def show_page(self, number: int) -> None: ...
    def show_paused(self, paused: bool) -> None:
        """Called whenever the stimulus itself is to be on show again, moving or not."""

    def finish(self) -> None: ...
    def fail(self, reason: str) -> None: ...


class Stopwatch:
    """The player of pages and activities. A ``duration_s`` of 0 has no end."""

    def __init__(self, clock: Clock, position_s: float, duration_s: float) -> None:
        self._clock, self._counted_s, self.duration_s = clock, position_s, duration_s
        self._since_s: float | None = None
        self.cue_s: float | None = None

    @property
    def position_s(self) -> float:
        return self._counted_s + (0.0 if self._since_s is None else self._clock() - self._since_s)

    def play(self) -> None:
        if self._since_s is None:
            self._since_s = self._clock()

    def pause(self) -> None:
        self._counted_s, self._since_s = self.position_s, None

    def seek(self, position_s: float) -> None:
        self._counted_s, self._since_s = position_s, None

    def stop_at(self, cue_s: float | None) -> None:
        self.cue_s = cue_s


class Presentation:
    """``pages`` is how many the stimulus has, if any. Call :meth:`tick` many times a second."""

    def __init__(
        self, session: Session, step: Step, player: Playable, display: Display, pages: int = 0
    ) -> None:
        self._session, self.step, self.player, self._display = session, step, player, display
        self.stimulus, self.pages = session.study.stimulus(step.subject), pages
        self.page = min(self._reached.page, pages)
        self.paused = self.begun = False
        self._asked: Trigger | None = None
        self._waiting: deque[tuple[Trigger, float]] = deque()
        """Probes that cannot be asked yet, each with when it fell due."""
        self._early: list[Marker] = []
        """Markers from while a video was loading."""
        self._levels_before: dict[str, str] = {}
        self._moving = self._leaving_page = self._at_end = self._halted = False
        self._estimated_s = math.inf
        """An estimate counts only if it is later than this."""

    @property
    def asking(self) -> bool:
        return self._asked is not None

    def go_on(self) -> None:
        """Do whatever is next: a probe that waits, a page turn, the end, or moving on."""
        if self._halted or self.asking:
            return
        if self.paused:
            self._display.show_paused(True)
            return
        state, timed = self._session.state, self._next_timed()
        if self._waiting:
            self._fire(*self._waiting.popleft())
        elif self._leaving_page and (cued := triggers.on_leaving_page(self.step, self.stimulus, state)):
            self._fire(cued)
        elif self._at_end and timed and self._lies_at_the_end(timed):
            self._fire(timed)
        elif self._at_end or (self._leaving_page and self.page == self.pages):
            self._display.finish()
            return
        else:
            self._move()
            return
        self.go_on()

    def set_paused(self, paused: bool) -> None:
        """A probe that is showing stays, and can be answered; the stimulus then waits."""
        self.paused = paused
        if paused:
            self._stand_still()
        self.go_on()

    def halt(self, *, ending: bool = False) -> None:
        """Stop for good. A marker whose question was never asked is kept as a stamp."""
        self._halted = True
        self._moving &= not ending  # its end is journalled instead of a pause
        self._stand_still()
        while self._waiting:
            unasked, due_s = self._waiting.popleft()
            self._fire(replace(unasked, rule=unasked.rule.model_copy(update={"ask": "", "back": 0})), due_s)
        if self.asking:
            self._close_probe()

    def end_activity(self) -> None:
        """It ends once any probe that is open or waiting has been answered."""
        self._at_end, self.paused = True, False
        self.go_on()

    def turn(self, pages: int) -> None:
        if self._moving and pages > 0:
            self._leaving_page = True
            self.go_on()
        elif self._moving and self.page > 1:
            self._turn_to(self.page - 1)

    def press(self, key: str) -> bool:
        """Whether it was taken as a self-caught probe."""
        trigger = triggers.on_key(self.step, key) if self._moving else None
        if trigger:
            self._fire(trigger)
        return trigger is not None

    def marker_before(self, stream: str, text: str, stamp_s: float) -> None:
        """One that came since the last stimulus. It is no probe, but a level that it set still holds."""
        for each in triggers.on_marker(self._session.study, self.step, stream, text, 0.0, 0.0):
            if isinstance(each, LevelsSet):
                self._levels_before |= each.levels

    def marker(self, stream: str, text: str, stamp_s: float) -> None:
        if not self.begun:
            self._early.append((stream, text, stamp_s))
            return
        now_s, position_s = self._now_s(), self.player.position_s
        age_s = max(0.0, now_s - stamp_s)
        for each in triggers.on_marker(self._session.study, self.step, stream, text, age_s, position_s):
            if isinstance(each, LevelsSet):
                self._session.record(each, now_s)
            elif each.rule.ask and (self.asking or self.paused):
                self._waiting.append((each, now_s))
            else:
                self._fire(each, now_s)

    def tick(self) -> None:
        if self._moving and isinstance(watch := self.player, Stopwatch):
            self.moved(watch.position_s)
            if watch.cue_s is not None and watch.position_s >= watch.cue_s:
                self.reached(watch.position_s)
            elif 0 < watch.duration_s <= watch.position_s:
                self.ended(watch.position_s)
        estimate = self._session.monitor.estimate
        if self._moving and estimate and estimate.trusted and estimate.time_s > self._estimated_s:
            self._estimated_s = estimate.time_s
            if trigger := triggers.on_estimate(
                self.step, self._session.state, estimate.p_high, self._now_s()
            ):
                self._fire(trigger)

    def rate(self, answer: str) -> None:
        now_s = self._now_s()
        self._answered([triggers.answer_to(self._session.state, answer, now_s)], now_s)

    def answer(self, answers: Mapping[str, Any], times_s: Mapping[str, float]) -> None:
        now_s, form = self._now_s(), self._asked and self._session.study.questionnaire(self._asked.rule.ask)
        assert form
        self._answered([*triggers.answers_to(self._session.state, form, answers, times_s, now_s)], now_s)

    def started(self, position_s: float) -> None:
        session, now_s = self._session, self._now_s()
        if self.begun:
            session.record(VideoResume(self.stimulus.id, position_s), now_s)
        else:
            duration_s = self.player.duration_s or None
            if plan := triggers.plan_for(self.step, session.state, duration_s):
                session.record(plan, now_s)
            pages = self.pages or None
            start = flow.start_of(self.step, self.stimulus, session.state, position_s, duration_s, pages)
            session.record(start, now_s)
            own = (
                {} if position_s else start.levels or {}
            )  # when it begins, its own ``set`` is the later word
            if levels := {name: level for name, level in self._levels_before.items() if name not in own}:
                session.record(LevelsSet(self.stimulus.id, position_s, levels), now_s)
            if self.page and self.page != self._reached.page:  # its file has become shorter since
                self._turn_to(self.page)
        self.begun = self._moving = True
        self._estimated_s = now_s
        self._aim()
        while self._early:
            self.marker(*self._early.pop(0))

    def moved(self, position_s: float) -> None:
        if not self._moving:
            return
        while (timed := self._next_timed()) and not timed.rule.ask and (timed.cue_s or 0) <= position_s:
            self._fire(timed)
            self._aim()
        if position_s - self._reached.position_s >= _CHECKPOINT_S:
            self._session.record(VideoPosition(self.stimulus.id, position_s))

    def reached(self, position_s: float) -> None:
        if timed := self._next_timed():
            self._fire(timed)

    def ended(self, position_s: float) -> None:
        timed, duration_s = self._next_timed(), self.player.duration_s
        if not self.begun or (timed and position_s + _END_SLACK_S < (timed.cue_s or 0) <= duration_s):
            self._display.fail(f"Its picture ends after {position_s:.0f} of {duration_s:.0f} s.")
        else:
            self._at_end = True
            self.go_on()

    @property
    def _reached(self) -> flow.Reached:
        return self._session.state.place_in(self.stimulus.id)

    def _now_s(self) -> float:
        return self._session.rig.clock()

    def _next_timed(self) -> Trigger | None:
        return triggers.next_timed(self.step, self.stimulus, self._session.state)

    def _lies_at_the_end(self, timed: Trigger) -> bool:
        """Such as a cue just past a video's last frame."""
        player = self.player
        end_s = player.position_s if isinstance(player, Stopwatch) else player.duration_s + _END_SLACK_S
        return (timed.cue_s or 0) <= end_s

    def _aim(self) -> None:
        timed = self._next_timed()
        self.player.stop_at(timed.cue_s if timed and timed.rule.ask else None)

    def _move(self) -> None:
        if not self._moving:
            self._display.show_paused(False)
            self._aim()
            from_s = self.player.position_s
            self.player.play()
            if isinstance(self.player, Stopwatch):
                self.started(from_s)
        if self._leaving_page:
            self._leaving_page = False
            self._turn_to(self.page + 1)

    def _turn_to(self, page: int) -> None:
        self.page = page
        self._session.record(PageTurn(self.stimulus.id, self.player.position_s, page))
        self._display.show_page(page)

    def _stand_still(self) -> None:
        self.player.pause()
        if self._moving:
            self._moving = False
            self._session.record(VideoPause(self.stimulus.id, self.player.position_s))

    def _fire(self, trigger: Trigger, lead_from_s: float | None = None) -> None:
        """``lead_from_s`` is the moment from which a marker's lead was counted."""
        session = self._session
        if trigger.rule.ask:
            self.player.pause()
            self._moving, self._asked = False, trigger
            self._display.ask(session.study.questionnaire(trigger.rule.ask))
        onset_s = self._now_s()
        if lead_from_s is not None:
            trigger = replace(trigger, lead_s=trigger.lead_s + onset_s - lead_from_s)
        if trigger.rule.ask:
            session.rig.command("probe", not session.state.covered)
        event = triggers.probe_event(self.step, self.stimulus, session.state, trigger, self.player.position_s)
        session.record(event, onset_s)

    def _answered(self, events: list[Fields], now_s: float) -> None:
        goes_back = self._asked and self._asked.rule.back
        for event in events:
            self._session.record(event, now_s)
        if goes_back and self.pages:
            self._leaving_page = False
            if self._reached.page != self.page:
                self._turn_to(self._reached.page)
        elif goes_back and self.stimulus.medium == "video":
            self._at_end = False
            self.player.seek(self._reached.position_s)
        self._close_probe()
        self.go_on()

    def _close_probe(self) -> None:
        self._asked = None
        self._display.dismiss()
        self._session.rig.command("probe", False)
