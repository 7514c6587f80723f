"""A made-up participant in the chair, taken through the real steps, state machine, triggers and forms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from engagekit.core.event_kinds import (
    BaselineStart,
    Consent,
    Fields,
    FormAnswer,
    PageTurn,
    PictureShown,
    ProbeShown,
    SessionEnd,
    SessionInfo,
    StepEnd,
    StepStart,
    VideoPosition,
    VideoResume,
)
from engagekit.core.events import Event, last_of, probes_of, session_info_of
from engagekit.core.sections import Questionnaire, Stimulus
from engagekit.probes.session import flow, triggers
from engagekit.probes.session.flow import State
from engagekit.probes.session.forms import form_of
from engagekit.probes.session.steps import FORMS, WATCHING, Step, StepKind
from engagekit.probes.session.triggers import Trigger
from engagekit.probes.simulate.attention import AT_REST, DrawnShowing, Mind, Moment, Spell
from engagekit.probes.simulate.faults import AFTER_ANSWER, IN_PROBE, Crashes, place_of
from engagekit.probes.simulate.layout import page_place, video_place
from engagekit.probes.simulate.planting import Area, PlantedLook, area_of_screen
from engagekit.probes.study.model import Study

_TAKES_S = {StepKind.START_CHECK: 12.0, StepKind.BREAK: 10.0, StepKind.DEVICES_OFF: 2.0}
"""Steps that only take time. Consent and instructions take none."""
_NEXT_FRAME_S = 0.05
_SAME_MOMENT_S = 1e-6


class _CrashError(Exception):
    """The app dies here."""


class SentMarker(NamedTuple):
    time_s: float
    stream: str
    text: str


class Planted(NamedTuple):
    """From this time on, it is this hard to pay attention."""

    time_s: float
    difficulty: float
    step: str


@dataclass(slots=True)
class _Viewing:
    """How far a stimulus has come. In pages, going back lowers the progress and not the position."""

    step: Step
    stimulus: Stimulus
    showing: DrawnShowing
    position_s: float
    progress_s: float
    spell: Spell | None = None


class Sitting:
    """One part of a session, from opening the app until the end or a crash. It stands in for the app."""

    def __init__(
        self,
        study: Study,
        mind: Mind,
        crashes: Crashes,
        looks: Sequence[PlantedLook],
        state: State,
        start_s: float,
        timed_forms: bool,
    ) -> None:
        self._looks = looks
        self._study, self._mind, self._crashes, self._timed_forms = study, mind, crashes, timed_forms
        self.state, self.start_s, self.now_s = state, start_s, start_s
        self.devices_off_s = math.inf
        self.events: list[Event] = []
        self.markers: list[SentMarker] = []
        self.planted: list[Planted] = []
        self.looked: list[tuple[Area, float, float]] = []
        """At which area of the screen, from when and until when."""
        self.probes: list[dict[str, Any]] = []
        """The truth about each that was answered, or asked nothing."""
        self.crashed_in = ""

    def sit_through(self, opening: SessionInfo, steps: tuple[Step, ...]) -> None:
        self._record(opening)
        try:
            while not self.state.outcome:
                step = flow.current_step(steps, self.state)
                self._record(StepStart(step.key, step.title))
                self._act_out(step)
        except _CrashError:
            self.now_s += _NEXT_FRAME_S

    def _record(self, fields: Fields) -> None:
        self.events.append(event := Event.of(self.now_s, fields))
        self.state = flow.apply(self.state, event)

    def _wait(self, seconds: float, place: str) -> None:
        """A crash that is due in this place comes halfway."""
        if self._crashes.strikes(place):
            self.now_s += seconds / 2
            self.crashed_in = place
            raise _CrashError
        self.now_s += seconds

    def _act_out(self, step: Step) -> None:
        study, place = self._study, place_of(self._study, step)
        if step.kind in WATCHING:
            self._watch(step, study.stimulus(step.subject), place)
        elif step.kind in FORMS:
            self._fill_in(step, place)
        elif step.kind == StepKind.CONSENT:
            self._record(Consent({each.id: self._mind.agrees() for each in study.opt_ins} or None))
        elif step.kind == StepKind.BASELINE:
            self.planted.append(Planted(self.now_s, AT_REST, step.key))
            self._record(BaselineStart(study.baseline_s))
            self._wait(study.baseline_s, place)
            self._record(StepEnd(step.key))
        elif step.kind == StepKind.END:
            self._wait(0.0, place)
            self._record(SessionEnd("finished"))
        else:
            least_s = study.break_s if step.kind == StepKind.BREAK else 0.0
            self._wait(max(_TAKES_S.get(step.kind, 0.0), least_s), place)
            self._record(StepEnd(step.key))
            if step.kind == StepKind.DEVICES_OFF:
                self.devices_off_s = self.now_s

    def _fill_in(self, step: Step, place: str) -> None:
        form, mind = form_of(self._study, step), self._mind
        if isinstance(form.source, Questionnaire):
            answers = mind.answerer.fill_in(form.source, mind.level_for(step))
        else:
            answers = mind.quizzes[step.key]
        draft = self.state.drafts.get(step.key, {})
        for number in range(form.first_unanswered(draft), len(form.items)):
            item = form.items[number]
            took_s = mind.answerer.response_time_s(item) if self._timed_forms else 0.0
            self._wait(took_s, place if number == len(form.items) // 2 else "")
            if self._timed_forms:
                self._record(FormAnswer(step.key, item.id, answers[item.id], took_s))
        self._record(form.result({**answers, **draft}))

    def _watch(self, step: Step, stimulus: Stimulus, place: str) -> None:
        showing, is_paged = self._mind.showings[step.key], stimulus.medium == "pages"
        duration_s = showing.length_s if stimulus.medium == "video" else stimulus.duration_s or None
        if plan := triggers.plan_for(step, self.state, duration_s):
            self._record(plan)
        position_s = triggers.resume_position_s(step, stimulus, self.state, self._study.window_s)
        pages = len(showing.page_ends_s) if is_paged else None
        self._record(flow.start_of(step, stimulus, self.state, position_s, duration_s, pages))
        self._show_picture(stimulus)
        progress_s = showing.page_start_s(self._page(stimulus)) if is_paged else position_s
        viewing = _Viewing(step, stimulus, showing, position_s, progress_s)
        moments = [moment for moment in showing.moments if moment.at_s >= progress_s]
        crash_s = showing.length_s / 2 if self._crashes.is_due(place) else math.inf
        while True:
            timed = triggers.next_timed(step, stimulus, self.state)
            timed_s = math.inf
            if timed and timed.cue_s is not None:
                timed_s = timed.cue_s - (viewing.position_s - viewing.progress_s)
            page_end_s = showing.page_ends_s[self._page(stimulus) - 1]
            moment_s = moments[0].at_s if moments else math.inf
            self._go_on_to(viewing, progress_s := min(timed_s, page_end_s, moment_s, crash_s))
            if progress_s == crash_s:
                self._record(VideoPosition(stimulus.id, viewing.position_s))
                self._wait(0.0, place)
            elif progress_s == moment_s:
                self._meet(viewing, moments.pop(0))
            elif timed and progress_s == timed_s:
                self._probe(viewing, timed)
            elif is_paged and (leaving := triggers.on_leaving_page(step, stimulus, self.state)):
                self._probe(viewing, leaving)
            elif self._page(stimulus) < len(showing.page_ends_s):
                self._record(PageTurn(stimulus.id, viewing.position_s, self._page(stimulus) + 1))
                self._show_picture(stimulus)
            else:
                self._record(flow.end_of(step, viewing.position_s))
                return

    def _show_picture(self, stimulus: Stimulus) -> None:
        if stimulus.medium == "activity" or not (screen_px := session_info_of(self.events).screen_px):
            return
        if stimulus.medium == "pages":
            page, path = self._page(stimulus), self._study.path(stimulus.pages)
            self._record(PictureShown(stimulus.id, page, page_place(path, page, screen_px)))
        else:
            place = video_place(self._study.path(stimulus.file), screen_px)
            self._record(PictureShown(stimulus.id, None, place))

    def _page(self, stimulus: Stimulus) -> int:
        return self.state.place_in(stimulus.id).page

    def _go_on_to(self, viewing: _Viewing, progress_s: float) -> None:
        """Let time pass, and note each spell that begins on the way."""
        while progress_s - viewing.progress_s > _SAME_MOMENT_S:
            spell = viewing.showing.spell_after(viewing.progress_s + _SAME_MOMENT_S)
            if spell and spell is not viewing.spell:
                viewing.spell = spell
                self.planted.append(Planted(self.now_s, spell.difficulty, viewing.step.key))
            next_s = min(progress_s, spell.end_s if spell else math.inf)
            self._look(viewing, next_s)
            self.now_s += next_s - viewing.progress_s
            viewing.position_s = next_s + (viewing.position_s - viewing.progress_s)
            viewing.progress_s = next_s

    def _look(self, viewing: _Viewing, until_s: float) -> None:
        """Note the planted looks between here and that progress."""
        for look in self._looks:
            if viewing.stimulus.id not in look.stretch.stimuli:
                continue
            from_s, to_s = look.stretch.progress_s(viewing.showing.page_ends_s)
            from_s, to_s = max(from_s, viewing.progress_s), min(to_s, until_s)
            picture, screen_px = last_of(self.events, PictureShown), session_info_of(self.events).screen_px
            if from_s < to_s and picture and picture.rect_px and screen_px:
                zero_s = self.now_s - viewing.progress_s
                area = area_of_screen(look.area, picture.rect_px, screen_px)
                self.looked.append((area, zero_s + from_s, zero_s + to_s))

    def _meet(self, viewing: _Viewing, moment: Moment) -> None:
        step, study = viewing.step, self._study
        if moment.kind == "marker":
            self.markers.append(SentMarker(sent_s := self.now_s, moment.stream, moment.text))
            outcomes = triggers.on_marker(study, step, moment.stream, moment.text, 0.0, viewing.position_s)
            # What asks nothing is noted at once, and questions wait their turn.
            for each in sorted(outcomes, key=lambda each: isinstance(each, Trigger) and bool(each.rule.ask)):
                if isinstance(each, Trigger):
                    self._probe(viewing, replace(each, lead_s=each.lead_s + (self.now_s - sent_s)))
                else:
                    self._record(each)
        elif moment.kind == "key":
            if trigger := triggers.on_key(step, moment.text):
                self._probe(viewing, trigger)
        elif trigger := triggers.on_estimate(step, self.state, moment.p_high, self.now_s):
            self._probe(viewing, trigger)

    def _probe(self, viewing: _Viewing, trigger: Trigger) -> None:
        step, stimulus, first = viewing.step, viewing.stimulus, len(self.events)
        page, showing = self._page(stimulus), viewing.showing
        spell = showing.spell_after(viewing.progress_s - _SAME_MOMENT_S) or showing.spells[-1]
        self._record(begun := triggers.probe_event(step, stimulus, self.state, trigger, viewing.position_s))
        if isinstance(begun, ProbeShown):
            self._answer(trigger, spell)
        [probe] = probes_of(self.events[first:])
        truth = {"video": probe.video, "probe_index": probe.probe_index, "difficulty": spell.difficulty}
        truth |= {"answer": probe.answer, "step": step.key, "probe": probe.probe, "practice": probe.practice}
        self.probes.append(
            truth | {"answers": probe.answers, "label": self._mind.target.class_of_probe(probe)}
        )
        if not isinstance(begun, ProbeShown):
            return
        if len(self.state.answered) == self._crashes.after_answers:
            self._wait(0.0, AFTER_ANSWER)
        self.now_s += _NEXT_FRAME_S
        if stimulus.medium != "pages":
            viewing.position_s = viewing.progress_s = self.state.place_in(stimulus.id).position_s
        elif begun.back:
            viewing.progress_s = viewing.showing.page_start_s(self._page(stimulus))
        if self._page(stimulus) != page:
            self._record(PageTurn(stimulus.id, viewing.position_s, self._page(stimulus)))
            self._show_picture(stimulus)
        self._record(VideoResume(stimulus.id, viewing.position_s))

    def _answer(self, trigger: Trigger, spell: Spell) -> None:
        if (form := self._study.questionnaire(trigger.rule.ask)) is None:
            self._wait(spell.took_s, IN_PROBE)
            self._record(triggers.answer_to(self.state, spell.rating, self.now_s))
            return
        answerer = self._mind.answerer
        times_s = {item.id: answerer.response_time_s(item) for item in form.items}
        self._wait(sum(times_s.values()), IN_PROBE)
        answers = answerer.fill_in(form, spell.felt)
        for fields in triggers.answers_to(self.state, form, answers, times_s, self.now_s):
            self._record(fields)
