"""Showing the session's current step, and journalling what the participant and the operator do with it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from engagekit.app.console.keyboard import SharedKeyboard
from engagekit.app.console.media import ended_by
from engagekit.app.console.notices import notice_for
from engagekit.app.console.pages import ConsentPage, TextPage, TimedPage
from engagekit.app.console.participant import Stage
from engagekit.app.console.playback import Playback
from engagekit.app.console.question import question_of
from engagekit.app.console.stimulus_page import StimulusPage
from engagekit.app.tasks import in_background
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import (
    AppError,
    BaselineStart,
    FormAnswer,
    GazeCalibration,
    StartCheck,
    StepEnd,
    StepRepeat,
    StepStart,
)
from engagekit.core.sections import Stimulus
from engagekit.core.streams import Chunk
from engagekit.probes.session import lag
from engagekit.probes.session.forms import form_of
from engagekit.probes.session.monitor import LATE_PACKETS_S
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import CONSENT, WATCHING, StepKind

START_ACTIVITY = "Start the activity"


@dataclass(frozen=True, slots=True)
class Prompt:
    """What the operator is told. If it has actions, the session waits for one; the last is the usual."""

    text: str = ""
    actions: Sequence[tuple[str, Callable[[], object]]] = ()


def _is_outside_task(stimulus: Stimulus) -> bool:
    """The operator starts it as well as ends it, or the time spent launching it would bear its label."""
    return stimulus.external and ended_by(stimulus) == "operator"


class Conductor(QObject):
    changed = pyqtSignal()
    stepped = pyqtSignal(str)
    ended = pyqtSignal(str)
    """Carries "finished", or "declined" if consent was not given."""
    failed = pyqtSignal(object)
    """The recording could not be started."""
    start_wanted = pyqtSignal()
    """The operator wants to leave the start check, which may need confirming."""
    _chunk = pyqtSignal(object)

    def __init__(self, session: Session, stage: Stage) -> None:
        super().__init__(stage)
        self.session, self.stage, self.window = session, stage, stage.window
        self._texts = session.study.texts
        self.step = session.step
        self.prompt = Prompt()
        self.starting = False
        """The recording is being opened on another thread; nothing else may touch the session."""
        self.stimulus_page = StimulusPage(session.study, session.response_clock)
        self.stimulus_page.setParent(self.window)
        self.stimulus_page.hide()
        self.playback = Playback(session, self.stimulus_page, stage)
        self.playback.over.connect(self.show_step)
        self.playback.broke.connect(self.report_fault)
        self.keyboard = SharedKeyboard(session, stage, self.playback)
        self.window.operator_wanted.connect(self._to_operator)
        self._leave: Callable[[], object] | None = None
        self._paused_by_switch = False

    def start(self) -> None:
        if self.step != CONSENT:
            self._begin({})
            return
        page = ConsentPage(self.session.study, self._begin, self._decline)
        self._show(
            page, Prompt("The participant is reading. Nothing is stored or published until they agree.")
        )

    def show_step(self) -> None:
        self.halt()
        self.step = step = self.session.step
        self.session.record(StepStart(step.key, step.title))
        self.stepped.emit(step.title)
        texts, study = self._texts, self.session.study
        match step.kind:
            case StepKind.QUESTIONNAIRE | StepKind.PRE_QUIZ | StepKind.POST_QUIZ:
                self._ask(None)
            case StepKind.FITTING:
                advice = "Fit the devices and seat the participant. Gaze calibration comes next."
                self._fitting(Prompt(advice, [("Calibrate", self.finish_step)]))
            case StepKind.START_CHECK:
                advice = "Fit the devices, and start when every required one is ready."
                self._fitting(Prompt(advice, [("Start", self.start_wanted.emit)]))
            case StepKind.CALIBRATION:
                self._calibrate()
            case StepKind.SYNC_CHECK:
                self._notice(then=self._nod_and_tap)
            case StepKind.BASELINE:
                self._notice(then=self._rest)
            case StepKind.INSTRUCTIONS | StepKind.WELCOME_BACK:
                self._notice()
            case StepKind.READY:
                page = self._notice()
                if any(each.kind == StepKind.PRACTICE for each in self.session.steps):
                    page.buttons.insertWidget(0, page.add_button(texts.practice_again, self._practise_again))
            case StepKind.BREAK:
                clock = self.session.rig.clock
                self._notice().count_down(clock() + study.break_s, clock)
            case StepKind.STIMULUS if study.stimulus(step.subject).baseline:
                self._notice(then=self._play)
            case StepKind.STIMULUS if _is_outside_task(study.stimulus(step.subject)):
                advice = "Get the other program’s task ready. Its time counts from when you start it here."
                self._show(TextPage("", texts.please_wait), Prompt(advice, [(START_ACTIVITY, self._play)]))
            case StepKind.PRACTICE | StepKind.STIMULUS:
                self._play()
            case StepKind.DEVICES_OFF:
                in_background(self, lambda _: self.session.release_devices())
                self._notice(tell="Alarms are off. Take the devices off.")
            case StepKind.END:
                self._show_last_page(notice_for(study, step))
                self.ended.emit("finished")

    def finish_step(self, *, skipped: bool = False) -> None:
        self.session.record(StepEnd(self.step.key, skipped))
        self.show_step()

    def skip(self) -> None:
        if self.step.kind in WATCHING:
            self.playback.end(self.step, skipped=True)
        else:
            self.finish_step(skipped=True)

    def pass_start_check(self) -> None:
        self.session.record(StartCheck(self.session.not_ready()))
        self.finish_step()

    def to_participant(self) -> None:
        """A stimulus that was paused only because it went out of sight carries on."""
        self.stage.to_participant()
        if self._paused_by_switch:
            self.set_paused(False)

    def set_paused(self, paused: bool) -> None:
        self._paused_by_switch = False
        if self.playback.stimulus:
            if not paused:
                self.stage.to_participant()
            self.playback.set_paused(paused)
            self.changed.emit()

    def report_fault(self, text: str) -> None:
        """Hand a step that cannot go on to the operator. The devices keep recording."""
        self.session.record(AppError(text))
        advice = f"{text} The devices are still recording. Repair it and try again, or skip it."
        self._show(TextPage("", self._texts.please_wait), Prompt(advice, [("Try again", self.show_step)]))

    def halt(self) -> None:
        """Stop whatever the current step has running."""
        self.playback.halt()
        if leave := self._leave:
            self._leave = None
            leave()

    def stop(self) -> None:
        self.halt()
        self._show_last_page(TextPage("", self._texts.please_wait))

    def _show(self, page: QWidget, prompt: Prompt) -> None:
        self.window.show_page(page, keep_last=self.window.page is self.stimulus_page)
        self.prompt = prompt
        if prompt.actions and page is not self.stimulus_page:
            self.stage.to_operator()
        else:
            self.stage.to_participant()
        if not self.starting:
            self.playback.note_screen()
        self.keyboard.follow()
        self.changed.emit()

    def _play(self) -> None:
        stimulus, prompt = self.session.study.stimulus(self.step.subject), Prompt()
        if ended_by(stimulus) == "operator":
            prompt = Prompt("It runs until you end it.", [("End the activity", self._end_activity)])
        self._show(self.stimulus_page, prompt)
        self.playback.start(self.step)
        self.keyboard.follow()

    def _end_activity(self) -> None:
        self._paused_by_switch = False
        if self.playback.paused or self.playback.asking:  # a question may be waiting there
            self.stage.to_participant()
        self.playback.end_activity()

    def _notice(self, then: Callable[[], object] | None = None, tell: str = "") -> TextPage:
        page = notice_for(self.session.study, self.step, self.session.steps)
        page.add_button(self._texts.continue_button, then or self.finish_step, default=True)
        self._show(page, Prompt(tell or "Waiting for the participant to continue."))
        return page

    def _show_last_page(self, page: TextPage) -> None:
        self.keyboard.stop()
        if self.stage.shared:
            page.add_button(self._texts.continue_button, self.stage.to_operator, default=True)
        self.window.show_page(page, keep_last=self.window.page is self.stimulus_page)
        if not self.window.isVisible() and not self.stage.shared:  # another program had the screen
            self.stage.to_participant()
        self.window.camera_sign.hide()
        self.window.call_sign.hide()

    def _to_operator(self) -> None:
        if self.stage.shared and not self.playback.paused and not self._goes_on_unseen():
            self.set_paused(True)
            self._paused_by_switch = self.playback.paused
        self.stage.to_operator()

    def _goes_on_unseen(self) -> bool:
        """A class or an interview does not wait for the screen, unless its key presses would go unheard."""
        stimulus = self.playback.stimulus
        if stimulus is None or stimulus.baseline or ended_by(stimulus) != "operator":
            return False
        return all(rule.on != "key" for rule in self.step.rules)

    def _decline(self) -> None:
        self._show_last_page(TextPage("", self._texts.declined))
        self.ended.emit("declined")

    def _begin(self, opt_ins: Mapping[str, bool]) -> None:
        self.starting = True
        self._show(TextPage(self._texts.welcome_title, self._texts.welcome), Prompt("Opening the recording."))
        in_background(self, lambda _: self.session.begin(opt_ins), self._begun, self._not_begun)

    def _begun(self, _: None) -> None:
        self.starting = False
        self.show_step()

    def _not_begun(self, error: Exception) -> None:
        self.starting = False
        self.failed.emit(error)

    def _fitting(self, prompt: Prompt) -> None:
        self._show(notice_for(self.session.study, self.step), prompt)

    def _ask(self, index: int | None) -> None:
        """Show a form's question; None stands for the first that has no answer."""
        form, key = form_of(self.session.study, self.step), self.step.key
        draft = self.session.state.drafts.get(key, {})
        at = form.first_unanswered(draft) if index is None else index
        if at == len(form.items):
            self.session.record(form.result(draft))
            self.show_step()
            return
        item, clock, folder = form.items[at], self.session.response_clock, self.session.study.folder

        def answered(value: object) -> None:
            self.session.record(FormAnswer(key, item.id, value, clock() - shown_s))
            self._ask(at + 1)

        given, back = draft.get(item.id), partial(self._ask, at - 1)
        try:
            page = question_of(
                form.items, at, form.title, form.intro, self._texts, folder, given, answered, back
            )
        except InputError as error:
            self.report_fault(str(error))
            return
        self._show(page, Prompt(f"Question {at + 1} / {len(form.items)}."))
        shown_s = clock()

    def _practise_again(self) -> None:
        practice = next(step for step in self.session.steps if step.kind == StepKind.PRACTICE)
        self.session.record(StepRepeat(practice.key))
        self.show_step()

    def _calibrate(self) -> None:
        from engagekit.app.console.calibration import CalibrationWidget  # it loads the webcam's code

        rig, screen = self.session.rig, self.session.options.screen
        geometry = screen.get("screen_size_m"), screen.get("viewing_distance_m")
        widget = CalibrationWidget(rig.clock, *geometry, texts=self._texts)

        def finished(calibration: dict[str, Any] | None) -> None:
            if calibration:
                rig.command("calibration", calibration, "webcam")
                self.session.record(GazeCalibration(**calibration))
            self.finish_step(skipped=not calibration)

        def pass_on(chunk: Chunk) -> None:
            if chunk.info.name == "webcam_face":
                self._chunk.emit(chunk)

        self._chunk.connect(widget.feed)
        self._leave = rig.add_monitor(pass_on)
        widget.finished.connect(finished)
        self._show(widget, Prompt("The participant follows the dots."))

    def _rest(self) -> None:
        seconds = self.session.study.baseline_s
        end_s = self.session.record(BaselineStart(seconds)).time_s + seconds
        page = TimedPage(self.session.rig.clock, end_s, self.finish_step)
        self._show(page, Prompt(f"Resting for {seconds:g} s."))

    def _nod_and_tap(self) -> None:
        rig = self.session.rig
        start_s = rig.clock()
        cues_s = [start_s + cue_s for cue_s in lag.CUES_S]
        self.session.act_out_nods(cues_s)

        def report() -> None:
            lags = self.session.check_lags(start_s)
            if lags and all(each.good for each in lags):
                self.finish_step()
                return
            found = "; ".join(map(str, lags)) or "No motion data"
            text = f"{found}. Try a sharper movement. If a lag stays the same, add it to that device's Delay."
            actions = [("Continue anyway", self.finish_step), ("Try again", self.show_step)]
            self._show(TextPage("", self._texts.please_wait), Prompt(text, actions))

        page = TimedPage(rig.clock, start_s + lag.DURATION_S + LATE_PACKETS_S / 2, report, cues_s)
        self._show(page, Prompt("The participant nods and taps with the circle."))
