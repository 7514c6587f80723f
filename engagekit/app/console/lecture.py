"""A lecture with its probes: the page that shows them, and the playback that journals what happens."""

import sys
import time

from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent, QResizeEvent
from PyQt6.QtWidgets import QFrame, QLayout

from engagekit.app.console.pages import AnswerButton, Page, centred, digit_of
from engagekit.app.widgets import card, column, row
from engagekit.app.widgets.video import VideoView
from engagekit.core.event_kinds import (
    VideoPause,
    VideoPosition,
    VideoResume,
)
from engagekit.core.events import DISTRACTED
from engagekit.core.sections import ProbeSettings, Stimulus
from engagekit.probes.session import flow, triggers
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import WELCOME_BACK, Step

_CHECKPOINT_S = 5.0
"""How often the position is journalled, so that a crash loses no more of the lecture."""
_END_SLACK_S = 2.0
"""A video's sound may outlast its picture by this much."""
_KEYPAD = ("Insert", "End", "Down", "PageDown", "Left", "Clear", "Right", "Home", "Up", "PageUp")
_WITHOUT_NUM_LOCK = {Qt.Key[f"Key_{name}"].value: digit for digit, name in enumerate(_KEYPAD)}


def answer_of(event: QKeyEvent) -> str:
    """The answer a key stands for. 0 is X too, for keypads and for layouts without that letter."""
    digit = digit_of(event)
    # macOS has no Num Lock, and counts its arrow keys as part of the keypad.
    if digit is None and event.modifiers() & Qt.KeyboardModifier.KeypadModifier and sys.platform != "darwin":
        digit = _WITHOUT_NUM_LOCK.get(event.key())
    if digit == 0 or event.text().upper() == DISTRACTED:
        return DISTRACTED
    return "" if digit is None else str(digit)


class LecturePage(Page):
    answered = pyqtSignal(str)

    def __init__(self, probe: ProbeSettings, paused_text: str) -> None:
        super().__init__()
        self.video = VideoView(self)
        self.video.setCursor(Qt.CursorShape.BlankCursor)
        self.setLayout(column(self.video))
        self.asking = False

        steps = {
            str(n): AnswerButton(str(n), probe.label(n), upright=True) for n in range(1, probe.levels + 1)
        }
        other = {}
        if probe.allow_distracted:
            other[DISTRACTED] = AnswerButton(DISTRACTED, probe.distracted_label, upright=False)
        self.choices = steps | other
        for answer, choice in self.choices.items():
            # On the way down, like a key, so that response times compare.
            choice.pressed.connect(lambda answer=answer: self._answer(answer))
        question = centred(probe.question, "question")
        middle = row(None, None)
        scale = row(*steps.values(), spacing=12)
        middle.insertWidget(1, card(question, scale, *other.values(), spacing=20, margin=32), 5)
        self._probe = self._veil(middle)
        self._paused = self._veil(row(centred(paused_text, "title")))

    def ask(self) -> None:
        """Show the probe. It has been painted when this returns."""
        self._probe.show()
        self._probe.raise_()
        self.repaint()
        self.asking, self._shown_at = True, time.monotonic()

    def dismiss(self) -> None:
        self.asking = False
        self._probe.hide()
        for choice in self.choices.values():
            choice.setDown(False)

    def show_paused(self, paused: bool) -> None:
        self._paused.setVisible(paused)

    def press(self, event: QKeyEvent) -> None:
        self._answer(answer_of(event))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        for veil in (self._probe, self._paused):
            veil.setGeometry(self.rect())

    def _answer(self, answer: str) -> None:
        if self.asking and self.settled and answer in self.choices:
            self.answered.emit(answer)

    def _veil(self, content: QLayout) -> QFrame:
        veil = QFrame(self)
        veil.setProperty("role", "veil")
        veil.setLayout(column(None, content, None))
        veil.hide()
        return veil


class Playback(QObject):
    over = pyqtSignal()
    broke = pyqtSignal(str)
    probed = pyqtSignal(object)
    """Carries the ``probe`` event."""

    def __init__(self, session: Session, page: LecturePage) -> None:
        super().__init__(page)
        self._session, self._page, self._view = session, page, page.video
        self.video: Stimulus | None = None
        self.paused = False
        self._step = WELCOME_BACK
        self._begun = self._moving = self._at_end = False
        self._view.started.connect(self._on_started)
        self._view.moved.connect(self._on_moved)
        self._view.reached.connect(self._ask)
        self._view.ended.connect(self._on_ended)
        self._view.failed.connect(self._on_failed)
        page.answered.connect(self._on_answer)

    def start(self, step: Step) -> None:
        self.halt()
        study = self._session.study
        self._step = step
        self.video = video = study.stimulus(step.subject)
        self._view.open(
            study.path(video.file),
            triggers.resume_position_s(step, video, self._session.state, study.window_s),
        )
        self._play_on()

    def set_paused(self, paused: bool) -> None:
        """A probe that is showing stays, and can be answered; the lecture then waits."""
        self.paused = paused
        if not self._page.asking:
            if paused:
                self._stand_still()
            self._play_on()

    def halt(self) -> None:
        """Stop where it is, without ending the video's step."""
        self._stand_still()
        if self._page.asking:
            self._close_probe()
        self.video = None
        self.paused = self._begun = self._at_end = False
        self._page.show_paused(False)
        self._view.unload()

    def end(self, step: Step, *, skipped: bool = False) -> None:
        position_s = (
            self._view.position_s if self._begun else self._session.state.place_in(step.subject).position_s
        )
        self._moving = False
        self.halt()
        self._session.record(flow.end_of(step, position_s, skipped))
        self.over.emit()

    def _play_on(self) -> None:
        self._page.show_paused(self.paused)
        if self.video is None or self.paused:
            return
        probe = triggers.next_timed(self._step, self.video, self._session.state)
        if not self._at_end:
            self._view.stop_at(probe.cue_s if probe else None)
            self._view.play()
        elif probe and (probe.cue_s or 0) <= self._view.duration_s + _END_SLACK_S:
            self._ask(self._view.position_s)  # its cue lies just past the last frame
        else:
            self.end(self._step)

    def _stand_still(self) -> None:
        self._view.pause()
        if self.video and self._moving:
            self._moving = False
            self._session.record(VideoPause(self.video.id, self._view.position_s))

    def _on_started(self, position_s: float) -> None:
        if self.video is None:
            return
        if self._begun:
            self._session.record(VideoResume(self.video.id, position_s))
        else:
            self._session.record(
                flow.start_of(self._step, self.video, self._session.state, position_s, self._view.duration_s)
            )
        self._begun = self._moving = True

    def _on_moved(self, position_s: float) -> None:
        if self.video and self._moving:
            last_s = self._session.state.place_in(self.video.id).position_s
            if position_s - last_s >= _CHECKPOINT_S:
                self._session.record(VideoPosition(self.video.id, position_s))

    def _ask(self, position_s: float) -> None:
        if (
            self.video is None
            or (probe := triggers.next_timed(self._step, self.video, self._session.state)) is None
        ):
            return
        self._moving = False
        self._page.ask()
        onset_s = self._session.rig.clock()
        self._session.rig.command("probe", True)
        shown = triggers.probe_event(self._step, self.video, self._session.state, probe, position_s)
        self.probed.emit(self._session.record(shown, onset_s))

    def _on_answer(self, answer: str) -> None:
        now_s = self._session.rig.clock()
        if self._session.state.open_probe:
            self._session.record(triggers.answer_to(self._session.state, answer, now_s), now_s)
            self._close_probe()
            self._play_on()

    def _close_probe(self) -> None:
        self._page.dismiss()
        self._session.rig.command("probe", False)

    def _on_ended(self, position_s: float) -> None:
        if self.video is None:
            return
        waiting = triggers.next_timed(self._step, self.video, self._session.state)
        if not self._begun or (
            waiting and position_s + _END_SLACK_S < (waiting.cue_s or 0) <= self._view.duration_s
        ):
            self._on_failed(f"Its picture ends after {position_s:.0f} of {self._view.duration_s:.0f} s.")
        else:
            self._at_end = True
            self._play_on()

    def _on_failed(self, reason: str) -> None:
        if video := self.video:
            self.halt()
            self.broke.emit(f"{self._session.study.path(video.file)} cannot be played. {reason}")
