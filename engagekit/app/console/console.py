"""The operator's window: choose a participant, run them, check the recording.

What only a running session needs is imported when one opens, so that the window appears at once.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QKeyEvent
from PyQt6.QtWidgets import QWidget

from engagekit.acquisition.lsl.setup import Doubt, LslMode
from engagekit.app.application import application, errors, run_until_closed
from engagekit.app.console.geometry import screen_facts
from engagekit.app.console.paged import PagedWindow
from engagekit.app.console.participant import (
    SWITCH_KEYS,
    ParticipantWindow,
    Stage,
    participant_screen,
)
from engagekit.app.equipment import ask_how_to_publish, has_sound_output
from engagekit.app.widgets import button, on_key, size_to_fit
from engagekit.app.widgets.dialogs import ask, show_error
from engagekit.app.widgets.roster import RosterView
from engagekit.core.errors import EngagekitError
from engagekit.devices.base import Simulator
from engagekit.probes.session.rehearsals import RehearsalsInTheWayError, set_aside
from engagekit.probes.session.visits import local_time
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.file import load_study
from engagekit.probes.study.roster import set_dropout

if TYPE_CHECKING:
    from engagekit.app.console.conductor import Conductor
    from engagekit.app.console.dashboard import Dashboard
    from engagekit.app.console.end_page import EndPage
    from engagekit.probes.session.endcheck import EndCheck
    from engagekit.probes.session.session import Session


class Console(PagedWindow):
    """With a ``participant`` it starts or resumes them at once; without, it opens on the roster."""

    stepped = pyqtSignal(str)
    """A step has begun, with this title."""
    checked = pyqtSignal(object)
    """A session is over, and this is its ``EndCheck``."""
    refused = pyqtSignal(object)
    """A session could not start, with this error."""
    closed = pyqtSignal()

    def __init__(
        self,
        study_folder: Path,
        participant: str | None = None,
        *,
        simulate: bool = False,
        lsl: LslMode | None = None,
        distance_cm: int | None = None,
        full_screen: bool = True,
        simulators: Mapping[str, Simulator] | None = None,
        now: Callable[[], datetime] = local_time,
    ) -> None:
        application()
        self.study = load_study(study_folder)
        super().__init__()
        self._study_path, self._lsl, self._full_screen = study_folder, lsl, full_screen
        self._simulators, self._now = simulators or {}, now
        self._has_way_back = False
        self.session: Session | None = None
        self.conductor: Conductor | None = None
        self.dashboard: Dashboard | None = None
        self.end_page: EndPage | None = None
        self.participant_window: ParticipantWindow | None = None

        self.roster = RosterView(self.study.name, self.study, now)
        self.roster.rows.setContentsMargins(24, 24, 24, 24)
        self.roster.simulate.setChecked(simulate)
        self.roster.table.itemSelectionChanged.connect(self._fill_in_id)
        if distance_cm is not None:
            self.roster.distance.enter(distance_cm)
        self.roster.chosen.connect(self.open_participant)
        self.setWindowTitle(f"{self.study.name} – engagekit")
        size_to_fit(self, 1280, 800)
        for keys in SWITCH_KEYS:
            on_key(keys, self._to_participant, self)
        application().aboutToQuit.connect(self._close_on_quit)
        self._show(self.roster)
        if participant is None:
            self.roster.refresh()
        else:
            self.roster.participant.setText(participant)
            QTimer.singleShot(0, partial(self.open_participant, participant))

    def offer_way_back(self) -> None:
        """For a console that the app opened, to which closing it returns."""
        self._has_way_back = True
        self.roster.heading.addWidget(self._way_back())

    def _way_back(self) -> QWidget:
        return button("Back to the study", self.close)

    def open_participant(self, participant: str) -> None:
        if self._busy or self.session:
            return
        self._dismiss_participant_window()
        self.roster.say("")
        begin = partial(self._open_session, participant)

        def check() -> Doubt | None:
            from engagekit.probes.session.options import doubt_before_session

            return doubt_before_session(self._study_path)

        def checked(doubt: Doubt | None) -> None:
            if doubt:
                self._to_roster()
                ask_how_to_publish(self, doubt, begin, remember=self._remember_lsl)
            else:
                begin(None)

        if self._lsl:
            begin(self._lsl)
        else:
            self._wait_for(f"Getting ready for {participant}", check, checked, self._show_refusal)

    def _fill_in_id(self) -> None:
        """Not for the current row, which Qt picks by itself when the table gets the keyboard."""
        for item in self.roster.table.selectedItems():
            self.roster.participant.setText(item.text(0))

    def _remember_lsl(self, mode: LslMode) -> None:
        document = StudyDocument.open(self._study_path)
        document.set(("lsl",), mode)
        document.save()

    def _open_session(self, participant: str, lsl: LslMode | None, number: int | None = None) -> None:
        simulate = self.roster.simulate.isChecked()
        distance_cm = self.roster.distance.take(self.study.folder, participant, simulate)
        theirs = participant_screen(self) if self._full_screen else self.screen()
        assert theirs
        screen = screen_facts(theirs, self.study.screen, distance_cm)

        def open_session() -> "Session":
            from engagekit.probes.session.options import SessionOptions
            from engagekit.probes.session.session import Session

            options = SessionOptions(
                simulate, lsl, screen, self._simulators, has_sound_output, self._now, number
            )
            return Session(load_study(self._study_path), participant, options)

        self._wait_for(f"Getting ready for {participant}", open_session, self._opened, self._show_refusal)

    def stop(self, *, dropout: bool = False) -> None:
        """End the session early. It can be resumed."""
        if self.conductor and not self.conductor.starting:
            self.conductor.stop()
            self._end("stopped", dropout=dropout)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """A click in the console takes the keyboard, so keys it has no use for are passed back."""
        if self.conductor and self.conductor.window.isVisible():
            self.conductor.window.keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        if self.conductor and self.conductor.window.isVisible():
            self.conductor.window.keyReleaseEvent(event)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and (self._busy or self.conductor):
            event.ignore()
            if self._busy:
                self._closing = True
            else:
                self._confirm_stop(closing=True)
            return
        self._dismiss_participant_window()
        self.closed.emit()

    def _close_on_quit(self) -> None:
        """The app is ending under a session, which must not outlive it. It can be resumed."""
        if (conductor := self.conductor) and not conductor.starting:
            conductor.halt()
            self._leave_session()
            conductor.session.close()

    def _to_roster(self, message: str = "", role: str = "bad") -> None:
        self._show(self.roster)
        self.roster.refresh()
        self.roster.say(message, role)

    def _show_refusal(self, error: Exception) -> None:
        self._dismiss_participant_window()
        self._to_roster(str(error))
        retry = partial(self.open_participant, self.roster.participant.text())
        if isinstance(error, RehearsalsInTheWayError):
            move = partial(set_aside, self.study.folder, self.study.backup_folder)
            moving = partial(
                self._wait_for, "Moving the rehearsals", move, lambda _: retry(), self._show_refusal
            )
            ask(self, str(error), [("Move them and start", moving)])
            return
        if not isinstance(error, EngagekitError | OSError):
            show_error(self, error)
        self.refused.emit(error)

    def _opened(self, session: "Session") -> None:
        from engagekit.app.console.opening import Opening

        self.session = session
        if session.finished:
            self._end("finished")
            return
        opening = Opening(self, session)
        opening.agreed.connect(self._conduct)
        opening.cancelled.connect(partial(self._end, "cancelled"))
        opening.check_wanted.connect(self._check_earlier)
        opening.declared.connect(partial(self._declare, opening.go_on))
        opening.go_on()

    def _check_earlier(self, number: int) -> None:
        if session := self._leave_session():
            reopen = partial(self._open_session, session.participant, session.options.lsl, number)
            self._wait_for("Closing", session.close, lambda _: reopen(), self._show_refusal)

    def _declare(self, then: Callable[[], object], line: str) -> None:
        from engagekit.probes.study.changes import declare_the_same

        def declare() -> None:
            document = StudyDocument.open(self._study_path)
            declare_the_same(document, line)
            document.save()

        self._wait_for("Saving the study", declare, lambda _: then(), self._could_not_begin)

    def _conduct(self) -> None:
        from engagekit.app.console.conductor import Conductor
        from engagekit.app.console.dashboard import Dashboard

        assert self.session
        self.participant_window = ParticipantWindow(self.session.study.texts)
        self.participant_window.close_refused.connect(self._offer_to_quit, Qt.ConnectionType.QueuedConnection)
        stage = Stage(self, self.participant_window, full_screen=self._full_screen)
        self.conductor = Conductor(self.session, stage)
        self.conductor.ended.connect(self._end, Qt.ConnectionType.QueuedConnection)
        self.conductor.failed.connect(self._could_not_begin)
        self.conductor.stepped.connect(self.stepped)
        self.dashboard = Dashboard(self.conductor)
        self.dashboard.stop_wanted.connect(self._confirm_stop)
        errors.raised.connect(self.dashboard.report_fault)
        self._show(self.dashboard)
        self.conductor.start()

    def _to_participant(self) -> None:
        if self.dashboard:
            self.dashboard.to_participant()

    def _offer_to_quit(self) -> None:
        if self.conductor:  # afterwards the end check is there to be read
            self._confirm_stop(closing=True)

    def _confirm_stop(self, closing: bool = False) -> None:
        def stop(dropout: bool) -> None:
            self.stop(dropout=dropout)
            self._closing = closing and self._busy

        question = (
            "Stop this session? Everything so far is kept, and it can be resumed where it is.\n\n"
            "If the participant will not be back, mark a dropout: their slot goes to the next person."
        )
        ask(
            self, question, [("Stop", partial(stop, False)), ("Stop and mark a dropout", partial(stop, True))]
        )

    def _leave_session(self) -> "Session | None":
        session, self.session, self.conductor = self.session, None, None
        if dashboard := self.dashboard:
            self.dashboard = None
            dashboard.notes.submit()
            errors.raised.disconnect(dashboard.report_fault)
            for timer in dashboard.findChildren(QTimer):
                timer.stop()
            dashboard.deleteLater()
        return session

    def _could_not_begin(self, error: Exception) -> None:
        if session := self._leave_session():
            self._wait_for("Closing", session.close, lambda _: self._show_refusal(error), self._show_refusal)

    def _end(self, outcome: str, *, dropout: bool = False) -> None:
        if (session := self._leave_session()) is None:
            return
        if session.begun or session.finished:
            self._check(session, outcome, dropout)
        else:
            said = f"{session.participant} declined. Nothing was stored." if outcome == "declined" else ""
            self._wait_for(
                "Closing", session.close, lambda _: self._to_roster(said, "warn"), self._show_refusal
            )

    def _check(self, session: "Session", outcome: str, dropout: bool = False) -> None:
        def close_and_check() -> "EndCheck":
            session.close(outcome)  # first, so that nothing can leave the recording open
            from engagekit.probes.session.endcheck import check_session

            check = check_session(session.study, session.folder, session.journal.entries)
            check.problems[:0] = session.rescued
            if dropout:
                set_dropout(session.study.folder, session.participant)
            return check

        def show(check: "EndCheck") -> None:
            from engagekit.app.console.end_page import end_page_of

            if self.end_page:
                self.end_page.deleteLater()
            self.roster.offer_next()
            again = partial(self._check, session, outcome)
            self.end_page = end_page_of(session, check, again, self._to_roster)
            if self._has_way_back:
                self.end_page.offer(self._way_back())
            self._show(self.end_page)
            self.checked.emit(check)

        self._wait_for(
            "Closing, checking and backing up the recording", close_and_check, show, self._show_refusal
        )

    def _dismiss_participant_window(self) -> None:
        if window := self.participant_window:
            self.participant_window = None
            window.closable = True
            window.close()
            window.deleteLater()


def run_study(study: Path, participant: str | None, simulate: bool, lsl: LslMode | None) -> None:
    """Return when the console is closed. Raises if the given participant cannot be started."""
    console = Console(study, participant, simulate=simulate, lsl=lsl)
    failures: list[BaseException] = []
    if participant is not None:

        def give_up(error: BaseException) -> None:
            if console.roster.participant.text() == participant and console.end_page is None:
                failures.append(error)
                console.close()

        console.refused.connect(give_up)
    console.show()
    try:
        run_until_closed()
    except KeyboardInterrupt as stop:
        stop.add_note("What was recorded is kept. To resume a session, give the same command again.")
        raise
    if failures:
        raise failures[0]
