"""A scripted participant and operator. It presses the keys and buttons that people would."""

import time
from collections.abc import Sequence

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QApplication, QLineEdit, QMessageBox, QPushButton, QWidget

from engagekit.app.console.conductor import START_ACTIVITY, Conductor
from engagekit.app.console.console import Console
from engagekit.app.console.pages import SETTLING_S, ReadingPage
from engagekit.app.console.question import QuestionPage
from engagekit.app.widgets import every
from engagekit.core.sections import Item
from engagekit.probes.session.steps import FORMS, WATCHING, StepKind


def press(window: QWidget, text: str) -> None:
    """Type one character into a window, whether or not it has the keyboard."""
    for kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
        QApplication.sendEvent(
            window, QKeyEvent(kind, ord(text.upper()), Qt.KeyboardModifier.NoModifier, text)
        )


def _a_number_for(item: Item) -> float:
    number = 25.0 if item.minimum is None else max(25.0, item.minimum)
    return number if item.maximum is None else min(number, item.maximum)


def _answer(page: QuestionPage, place: int) -> None:
    """With the option at this place, as far as there is one."""
    if page.field:
        count = page.item.levels if page.item.is_ranked else len(page.item.options)
        page.field.choose([place % count])
    elif isinstance(page.entry, QLineEdit):
        page.entry.setText(f"{_a_number_for(page.item):.15g}")
    elif page.entry:
        page.entry.setPlainText("25")
    if page.default:
        page.default.click()


class Autopilot(QObject):
    """Acts once a screen has waited ``patience_s``, so a person who is quicker takes its place.

    It gives the probes ``answers`` in turn, and in forms the first option before the stimuli and the
    second after them. It overrides a start check that has not passed in ``fitting_s``, and ends an activity
    of no fixed length after ``activity_s``. It presses no self-caught key.
    """

    def __init__(
        self,
        console: Console,
        answers: Sequence[str] = "243",
        patience_s: float = 0.3,
        fitting_s: float = 12.0,
        activity_s: float = 1.0,
    ) -> None:
        super().__init__(console)
        self._console, self._answers = console, answers
        self._patience_s, self._fitting_s = max(patience_s, SETTLING_S), fitting_s
        self._activity_s = activity_s
        self._seen: object = None
        self._since = 0.0
        self.timer = every(40, self._look, self)

    def _look(self) -> None:
        if (conductor := self._console.conductor) is None:
            return
        seen: tuple[object, ...]
        seen = conductor.window.page, conductor.session.state.open_probe, conductor.stimulus_page.question
        seen += conductor.step.key, conductor.playback.page
        if seen != self._seen:
            self._seen, self._since = seen, time.monotonic()
        if (waited_s := time.monotonic() - self._since) >= self._patience_s:
            self._act(conductor, waited_s)

    def _act(self, conductor: Conductor, waited_s: float) -> None:
        page, shown, playback = conductor.window.page, conductor.stimulus_page, conductor.playback
        answer = self._answers[len(conductor.session.state.answered) % len(self._answers)]
        if shown.question:
            _answer(shown.question, int(answer) - 1 if answer.isdigit() else 0)
        elif shown.asking:
            press(conductor.window, answer if answer in shown.choices else "1")
        elif playback.stimulus:
            self._move_on(conductor)
        elif conductor.prompt.actions:
            self._operate(conductor, waited_s)
        elif isinstance(page, QuestionPage):
            _answer(page, 1 if conductor.step.kind == StepKind.POST_QUIZ else 0)
        elif isinstance(page, ReadingPage) and (buttons := page.findChildren(QPushButton)):
            (page.default or buttons[-1]).click()

    def _move_on(self, conductor: Conductor) -> None:
        shown, playback, dashboard = conductor.stimulus_page, conductor.playback, self._console.dashboard
        if playback.paused:
            return
        if playback.pages:
            shown.reader.following.click()
        elif shown.activity and not playback.duration_s and playback.position_s >= self._activity_s:
            (
                dashboard.action_buttons[0] if dashboard and conductor.prompt.actions else shown.activity.done
            ).click()

    def _operate(self, conductor: Conductor, waited_s: float) -> None:
        dashboard = self._console.dashboard
        first, _ = conductor.prompt.actions[0]
        if conductor.step.kind in WATCHING | FORMS and first != START_ACTIVITY:  # it cannot be shown
            conductor.skip()
        elif dashboard and conductor.step.kind != StepKind.START_CHECK:
            dashboard.action_buttons[0].click()
        elif dashboard and (waited_s >= self._fitting_s or not conductor.session.not_ready()):
            if (box := dashboard.findChild(QMessageBox)) is None:
                dashboard.action_buttons[0].click()
            else:
                next(choice for choice in box.buttons() if choice is not box.defaultButton()).click()
