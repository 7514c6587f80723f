"""Who has taken part, and who is next. The app's Participants page and the console both show it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QColor, QHideEvent
from PyQt6.QtWidgets import QCheckBox, QInputDialog, QLineEdit, QSpinBox, QWidget

from engagekit.app.tasks import Task, in_background
from engagekit.app.widgets import button, card, column, fill_table, label, row, say, set_role, table, theme
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.core.errors import EngagekitError
from engagekit.core.text import counted
from engagekit.probes.data.finishing import Backlog, finish_pending
from engagekit.probes.data.pending import PENDING
from engagekit.probes.session.conditions import has_conditions
from engagekit.probes.session.status import (
    NOBODY,
    Attendance,
    StartPreview,
    Status,
    assignment_text,
    read_attendance,
    recorded_distance_cm,
    recordings_of,
)
from engagekit.probes.session.visits import days_ago, local_time, next_session_text
from engagekit.probes.study.model import Study

_CONDITION_COLUMNS = 2, 3
_COLOURS = {
    "finished": theme.GOOD,
    "returning": theme.INK,
    "running": theme.ACCENT,
    "interrupted": theme.WARN,
    "aborted": theme.WARN,
}


def start_words(status: Status | None) -> str:
    if status and status.state == "returning":
        return f"Start session {status.number}"
    return "Resume" if status and status.resumable else "Start"


def choose_recording(parent: QWidget, study_folder: Path, participant: str) -> Path | None:
    """What to replay. It asks which session, if they have several."""
    sessions: dict[str, Path] = {}
    for path in recordings_of(study_folder, participant):  # a session's first part opens the others with it
        sessions.setdefault(path.parent.name, path)
    if len(sessions) < 2:
        return next(iter(sessions.values()), None)
    name, chosen = QInputDialog.getItem(parent, "Replay", "Session:", list(sessions), 0, False)
    return sessions[name] if chosen else None


class DistanceBox(QSpinBox):
    """The distance from the participant's eyes to the screen."""

    def __init__(self, stated_cm: float) -> None:
        super().__init__()
        self._entered = False
        self.setAccessibleName("Eyes to screen")
        self.setMaximum(2000)
        self.setSuffix(" cm")
        self.setSpecialValueText("unknown")
        self.valueChanged.connect(self.enter)
        self.suggest(stated_cm)

    def suggest(self, distance_cm: float) -> None:
        self.setValue(round(distance_cm))
        self._entered = False

    def enter(self, distance_cm: int) -> None:
        self.setValue(distance_cm)
        self._entered = True

    def take(self, study_folder: Path, participant: str, simulated: bool) -> int:
        """The distance to start with. Someone who is resumed keeps theirs, unless another was just entered:
        what the field still shows is the study's default, or the last participant's.
        """
        recorded_cm = None
        if not self._entered:
            with suppress(EngagekitError, OSError):  # the session refuses an unreadable journal, and says why
                recorded_cm = recorded_distance_cm(study_folder, participant, simulated)
        self.suggest(self.value() if recorded_cm is None else recorded_cm)
        return self.value()


class RosterView(QWidget):
    """Any id can be tried: a session that must not start refuses by itself, and ``say`` shows why."""

    chosen = pyqtSignal(str)
    """Start was pressed for this id."""

    def __init__(self, title: str, study: Study, now: Callable[[], datetime] = local_time) -> None:
        super().__init__()
        self.study, self._now = study, now
        self.attendance = NOBODY
        self._suggested = ""
        self._reading: Task | None = None
        self._finishing = False
        self.participant = QLineEdit()
        self.participant.setAccessibleName("Participant id")
        self.participant.setPlaceholderText("Participant ID")
        self.participant.setFixedWidth(150)
        self.participant.textChanged.connect(self.describe_start)
        self.participant.returnPressed.connect(self._choose)
        self.distance = DistanceBox(study.screen.distance_cm)
        self.simulate = QCheckBox("Rehearse on simulated devices")
        self.simulate.toggled.connect(self._suggest)
        self.start = button("Start", self._choose, "primary")
        self.preview, self.message = label("", "muted", wrap=True), label(wrap=True)
        self.tally = label("", "muted")
        self.table = table(["Participant", "Progress", "Slot", "Playlist"])
        self.reveal = QCheckBox("Show conditions")
        self.reveal.toggled.connect(self._show_conditions)

        self.start_heading = row(label("Next participant", "heading"), None)
        fields = self.participant, label("Eyes to screen"), self.distance, self.simulate
        self.start_row = row(*fields, None, self.start, spacing=12)
        starter = card(self.start_heading, self.start_row, self.preview, self.message)
        self.waiting = label("", "warn", wrap=True)
        self._pending = card(
            row(label("Waiting for a drive", "heading"), None, button("Look again", self.refresh)),
            self.waiting,
        )
        self.heading = row(label(title, "title"), None, self.tally, self.reveal, spacing=16)
        self.rows = column(self.heading, self._pending, starter, self.table, spacing=12)
        self.setLayout(self.rows)
        self.message.hide()
        self._pending.hide()
        self._hide_columns()

    def hideEvent(self, event: QHideEvent | None) -> None:
        """The next person to see this page may be a participant."""
        self.reveal.setChecked(False)

    def _show_conditions(self) -> None:
        self._hide_columns()
        self.describe_start()

    def _hide_columns(self) -> None:
        self.reveal.setHidden(not has_conditions(self.study))
        for number in _CONDITION_COLUMNS:
            self.table.setColumnHidden(number, has_conditions(self.study) and not self.reveal.isChecked())
            self.table.resizeColumnToContents(number)

    def refresh(self) -> None:
        """Read the roster and every journal, off the main thread. What was pending is finished meanwhile."""
        self._read()
        if not self._finishing and (self.study.folder / PENDING).exists():
            folder = self.study.folder
            self._finishing = True
            in_background(self, lambda _: finish_pending(folder), self._show_backlog, self._not_finished)
        elif not self._finishing:
            self._pending.hide()

    def _not_finished(self, error: Exception) -> None:
        self._finishing = False
        self.say(str(error))

    def _show_backlog(self, backlog: Backlog) -> None:
        self._finishing = False
        self.waiting.setText("\n".join(backlog.waiting))
        self._pending.setVisible(bool(backlog.waiting))
        if backlog.done:
            show_dialog(self, "Pending work was finished", text_box("\n".join(backlog.done)))
            self._read()

    def _read(self) -> None:
        if self._reading:
            self._reading.cancel()
        study = self.study
        self._reading = in_background(
            self, lambda _: read_attendance(study), self.show_attendance, self.show_unreadable
        )

    def say(self, text: str, role: str = "bad") -> None:
        say(self.message, text, role)

    def show_unreadable(self, error: Exception) -> None:
        self.say(str(error))

    def show_attendance(self, attendance: Attendance) -> None:
        self.attendance, people = attendance, attendance.people
        rows = []
        for entry, status in people:
            progress = status.summary
            if status.state == "returning" and (day := status.visits[-1].day):
                progress += f" · {days_ago(day, self._now().date())}"
                if not entry.dropout:
                    progress += f" · {self._when_due(status)}"
            if entry.dropout:
                progress += " · dropout"
            if status.simulated:
                progress += " · simulated"
            rows.append([entry.participant, progress, str(entry.slot or ""), assignment_text(entry)])
        self._hide_columns()
        for item, (entry, status) in zip(fill_table(self.table, rows), people, strict=True):
            colour = theme.MUTED if entry.dropout else _COLOURS.get(status.state, theme.MUTED)
            item.setForeground(1, QColor(colour))
        finished = sum(status.state == "finished" and not entry.dropout for entry, status in people)
        dropouts = counted(sum(entry.dropout for entry, _ in people), "dropout")
        self.tally.setText(f"{finished} of {len(people)} finished · {dropouts}" if people else "")
        self._suggest()

    def _when_due(self, status: Status) -> str:
        last = status.visits[-1]
        return next_session_text(self.study, last.number, last.info).removesuffix(".")

    def describe_start(self) -> None:
        """Say what the button would do."""
        typed = self.participant.text()
        preview = self.preview_start()
        self.show_preview(preview, allowed=bool(typed.strip()))
        if preview.status and preview.status.state == "finished":
            self.start.setText("Check again")

    def preview_start(self) -> StartPreview:
        typed, simulate, today = self.participant.text(), self.simulate.isChecked(), self._now().date()
        return self.attendance.preview_start(
            self.study, typed, simulate, today, revealed=self.reveal.isChecked()
        )

    def offer_next(self) -> None:
        """Forget whoever was chosen, so that the next reading of the roster suggests someone."""
        self.table.clearSelection()
        self.participant.clear()

    def show_preview(self, preview: StartPreview, *, allowed: bool) -> None:
        self.preview.setText(preview.text)
        set_role(self.preview, preview.severity)
        self.start.setText(start_words(preview.status))
        self.start.setEnabled(allowed)

    def _suggest(self) -> None:
        """Offer the next id, unless the operator has typed one that is still to be started."""
        if self.participant.text() in {"", self._suggested}:
            self._suggested = self.attendance.suggestion(self.simulate.isChecked())
            self.participant.setText(self._suggested)
        self.describe_start()

    def _choose(self) -> None:
        if self.start.isEnabled():
            self._suggested = self.participant.text()
            self.chosen.emit(self.participant.text())
