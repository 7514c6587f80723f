"""A scripted participant and operator. It presses the keys and buttons that people would."""

import time
from collections.abc import Sequence

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QApplication, QMessageBox, QPushButton, QWidget

from engagekit.app.console.conductor import Conductor
from engagekit.app.console.console import Console
from engagekit.app.console.pages import SETTLING_S, QuestionPage, ReadingPage
from engagekit.app.widgets import every
from engagekit.probes.session.steps import WATCHING, StepKind


def press(window: QWidget, text: str) -> None:
    """Type one character into a window, whether or not it has the keyboard."""
    for kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
        QApplication.sendEvent(
            window, QKeyEvent(kind, ord(text.upper()), Qt.KeyboardModifier.NoModifier, text)
        )


class Autopilot(QObject):
    """Acts once a screen has waited ``patience_s``, so a person who is quicker takes its place.

    It gives the probes ``answers`` in turn, and in forms the first option before the lectures and the
    second after them. It overrides a start check that has not passed in ``fitting_s``.
    """

    def __init__(
        self,
        console: Console,
        answers: Sequence[str] = "243",
        patience_s: float = 0.3,
        fitting_s: float = 12.0,
    ) -> None:
        super().__init__(console)
        self._console, self._answers = console, answers
        self._patience_s, self._fitting_s = max(patience_s, SETTLING_S), fitting_s
        self._seen: object = None
        self._since = 0.0
        self.timer = every(40, self._look, self)

    def _look(self) -> None:
        if (conductor := self._console.conductor) is None:
            return
        seen = conductor.window.page, conductor.session.state.open_probe
        if seen != self._seen:
            self._seen, self._since = seen, time.monotonic()
        if (waited_s := time.monotonic() - self._since) >= self._patience_s:
            self._act(conductor, waited_s)

    def _act(self, conductor: Conductor, waited_s: float) -> None:
        window, page, session = conductor.window, conductor.window.page, conductor.session
        if conductor.lecture.asking:
            press(window, self._answers[len(session.state.answered) % len(self._answers)])
        elif conductor.prompt.actions:
            self._operate(conductor, waited_s)
        elif isinstance(page, QuestionPage):
            if page.entry:
                page.entry.setText("25")
            press(window, "2" if conductor.step.kind == StepKind.POST_QUIZ else "1")
            press(window, " ")
        elif isinstance(page, ReadingPage) and (buttons := page.findChildren(QPushButton)):
            (page.default or buttons[-1]).click()

    def _operate(self, conductor: Conductor, waited_s: float) -> None:
        dashboard = self._console.dashboard
        if conductor.step.kind in WATCHING:
            conductor.skip()
        elif dashboard and conductor.step.kind != StepKind.START_CHECK:
            dashboard.action_buttons[0].click()
        elif dashboard and (waited_s >= self._fitting_s or not conductor.session.not_ready()):
            if (box := dashboard.findChild(QMessageBox)) is None:
                dashboard.action_buttons[0].click()
            else:
                next(choice for choice in box.buttons() if choice is not box.defaultButton()).click()
