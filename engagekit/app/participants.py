"""Who has taken part and how far they came, and all that can be done for one of them."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QGuiApplication

from engagekit.app.adding import add_people
from engagekit.app.backing_up import back_up_again
from engagekit.app.clocks import line_up
from engagekit.app.designer.scanning import choose_units
from engagekit.app.open_study import OpenStudy
from engagekit.app.renaming import correct_id
from engagekit.app.widgets import button, label, row
from engagekit.app.widgets.dialogs import show_error
from engagekit.app.widgets.roster import RosterView, choose_recording, start_words
from engagekit.app.withdrawing import withdraw
from engagekit.core.errors import EngagekitError
from engagekit.core.folder import DATA
from engagekit.core.roster import RosterEntry
from engagekit.devices.units import why_unnamed
from engagekit.probes.data.people import mark_dropout
from engagekit.probes.session.status import NOBODY, Attendance, StartPreview, Status, recordings_of


class ParticipantsPage(RosterView):
    """The roster, with what can be done for each row. Start is offered only where it would succeed."""

    run = pyqtSignal(str, bool, int)
    """A participant to start or resume, whether on simulated devices, and their distance in cm."""
    replay = pyqtSignal(Path)

    def __init__(self, state: OpenStudy) -> None:
        super().__init__("Participants", state.study)
        self._state = state
        self._stated_cm = self.distance.value()
        self._one_screen = label("With one screen, F12 brings you back from the participant's view.", "hint")
        self.start_heading.addWidget(self._one_screen)
        self._scan = button("Scan and choose…", lambda: choose_units(self, state))
        self.start_row.insertWidget(self.start_row.indexOf(self.start), self._scan)
        self._resume = button("Resume", self._with_selected(self._resume_selected))
        self._replay = button("Replay", self._with_selected(self._replay_selected))
        self._dropout = button("Mark as dropout", self._with_selected(self._toggle_dropout))
        self._rename = button("Correct the id…", self._with_selected(self._correct_selected))
        self._withdraw = button("Withdraw…", self._with_selected(self._withdraw_selected), "danger")
        self._line_up = button("Line up the devices…", self._with_selected(self._line_up_selected))
        self._back_up = button("Back up again", self._with_selected(self._back_up_selected))
        recordings = self._replay, self._line_up, self._back_up
        self.rows.addLayout(row(self._resume, *recordings, self._dropout, self._rename, None, self._withdraw))
        self._back_up_all = button(
            "Back up everyone", lambda: back_up_again(self, state.folder, None, self.refresh)
        )
        self.heading.addWidget(button("Add people…", lambda: add_people(self, state.folder, self._added)))
        self.heading.addWidget(self._back_up_all)
        self.chosen.connect(lambda typed: self._run(typed.strip(), self.simulate.isChecked()))
        self.table.itemSelectionChanged.connect(self._enable_actions)
        state.checked.connect(self.describe_start)
        self._enable_actions()

    def refresh(self) -> None:
        self.study = self._state.study
        self._one_screen.setVisible(len(QGuiApplication.screens()) == 1)
        if (stated_cm := round(self._state.study.screen.distance_cm)) != self._stated_cm:
            self._stated_cm = stated_cm
            self.distance.suggest(stated_cm)
        super().refresh()

    def show_unreadable(self, error: Exception) -> None:
        self.tally.setText("The roster cannot be read.")  # the study's check gives the reason

    def show_attendance(self, attendance: Attendance) -> None:
        chosen = self._selected[0].participant if self._selected else ""
        if self.attendance is NOBODY:  # just opened: Resume is ready for whomever a crash interrupted
            chosen = attendance.cut_off(simulate=True)
        super().show_attendance(attendance)
        for number, (entry, _) in enumerate(attendance.people):
            if entry.participant == chosen:
                self.table.setCurrentItem(self.table.topLevelItem(number))
        self._enable_actions()

    def describe_start(self) -> None:
        state, simulate = self._state, self.simulate.isChecked()
        self.study = state.study
        unnamed = "" if simulate else why_unnamed(state.study.device_settings)
        self._scan.setVisible(bool(unnamed))
        if state.mistakes:
            preview = StartPreview(f"First fix this under Design: {state.mistakes[0]}", "bad")
        elif unnamed:
            preview = StartPreview(unnamed, "warn")
        elif state.problems is None:  # still being checked
            preview = StartPreview()
        else:
            preview = self.preview_start()
        status = preview.status
        self.show_preview(preview, allowed=status is not None and status.state not in {"finished", "running"})

    @property
    def _selected(self) -> tuple[RosterEntry, Status] | None:
        return self.attendance.people[self.table.currentIndex().row()] if self.table.selectedItems() else None

    def _with_selected(self, action: Callable[[RosterEntry, Status], None]) -> Callable[[], object]:
        return lambda: action(*self._selected) if self._selected else None

    def _enable_actions(self) -> None:
        entry, status = self._selected or (None, Status("running", ""))  # either way, nothing is offered
        self._resume.setEnabled(status.state in {"new", "returning"} or status.resumable)
        self._resume.setText(start_words(status) if self._resume.isEnabled() else "Resume")
        is_recorded = bool(entry and recordings_of(self._state.folder, entry.participant))
        self._replay.setEnabled(is_recorded)
        for tool in (self._line_up, self._back_up):
            tool.setEnabled(is_recorded and status.state != "running")
        self._back_up_all.setEnabled(any(theirs.state != "new" for _, theirs in self.attendance.people))
        self._dropout.setText("Not a dropout" if entry and entry.dropout else "Mark as dropout")
        for tool in (self._dropout, self._rename, self._withdraw):
            tool.setEnabled(status.state != "running")

    def _resume_selected(self, entry: RosterEntry, status: Status) -> None:
        simulate = self.simulate.isChecked() if status.state == "new" else status.simulated
        self._run(entry.participant, simulate)

    def _run(self, participant: str, simulate: bool) -> None:
        self.run.emit(participant, simulate, self.distance.take(self._state.folder, participant, simulate))

    def _replay_selected(self, entry: RosterEntry, status: Status) -> None:
        if path := choose_recording(self, self._state.folder, entry.participant):
            self.replay.emit(path)

    def _line_up_selected(self, entry: RosterEntry, status: Status) -> None:
        line_up(self, self._state.folder / DATA / entry.participant, entry.participant)

    def _back_up_selected(self, entry: RosterEntry, status: Status) -> None:
        back_up_again(self, self._state.folder, entry.participant, self.refresh)

    def _added(self) -> None:
        self.offer_next()
        self.refresh()

    def _toggle_dropout(self, entry: RosterEntry, status: Status) -> None:
        try:
            mark_dropout(self._state.folder, entry.participant, not entry.dropout)
        except EngagekitError as error:
            show_error(self, error)
        self.refresh()

    def _correct_selected(self, entry: RosterEntry, status: Status) -> None:
        correct_id(self, self._state.folder, entry.participant, self.refresh)

    def _withdraw_selected(self, entry: RosterEntry, status: Status) -> None:
        withdraw(self, self._state.folder, entry.participant, self.refresh)
