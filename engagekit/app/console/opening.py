"""What the operator is asked between pressing Start and the session's first screen."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets.dialogs import ask
from engagekit.probes.session.conditions import has_conditions
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import StepKind
from engagekit.probes.study.changes import told

Choices: TypeAlias = Sequence[tuple[str, Callable[[], object]]]


class Opening(QObject):
    """Asks one question after another. Nothing has been stored yet, so cancelling leaves no trace."""

    agreed = pyqtSignal()
    cancelled = pyqtSignal()
    check_wanted = pyqtSignal(int)
    """This earlier session is to get its end check instead."""
    declared = pyqtSignal(str)
    """This line of ``same`` is to be saved, and then ``go_on`` called."""

    def __init__(self, console: QWidget, session: Session) -> None:
        super().__init__(console)
        self._console, self._session = console, session
        self._questions = self._all_questions()
        for last in (self.agreed, self.cancelled, self.check_wanted):
            last.connect(self.deleteLater)

    def go_on(self) -> None:
        if question := next(self._questions, None):
            ask(self._console, *question, self.cancelled.emit)
        else:
            self.agreed.emit()

    def _all_questions(self) -> Iterator[tuple[str, Choices]]:
        """The code after a question runs only once the operator has chosen to go on."""
        session = self._session
        who = session.participant
        for number in session.unchecked[:1]:
            yield (
                f"Session {number} of {who} has not been checked and backed up.",
                [("Check it now", partial(self.check_wanted.emit, number)), ("Start anyway", self.go_on)],
            )
        for doubt in session.doubts:
            yield f"{doubt}\n\nStart session {session.number} of {who}?", [("Start anyway", self.go_on)]
        if has_conditions(session.study) and (session.unplayable or session.changes):
            what = "A file cannot be shown" if session.unplayable else "The study has changed"
            yield (
                f"{what}. The details may give away {who}’s conditions, so keep them out of the "
                "participant’s sight.",
                [("Show the details", self.go_on)],
            )
        if session.unplayable:
            question = "\n\n".join([*session.unplayable, "Repair this before the participant begins."])
            yield question, [("Start anyway", self.go_on)]
        for index, change in enumerate(session.changes):
            choices: Choices = [
                ("Keep them apart", self.go_on),
                ("They mean the same", partial(self.declared.emit, change.declaration)),
            ]
            question = f"The study has changed. Start {who} on it?\n\n{told(session.changes[index:])}"
            yield question, choices if change.declaration else choices[:1]
        if all(step.kind != StepKind.START_CHECK for step in session.steps) and (
            failing := session.not_ready()
        ):
            yield start_check_question(failing), [("Start anyway", self.go_on)]
            session.overridden = failing


def start_check_question(failing: dict[str, str]) -> str:
    reasons = "\n".join(f"{name}: {reason}" for name, reason in failing.items())
    return f"The start check fails:\n\n{reasons}\n\nIf you start now, that is recorded."
