"""The console's first page: who has taken part, and who is next."""

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QTreeWidgetItem, QWidget

from engagekit.probes.gui.tasks import Task
from engagekit.probes.gui.widgets import button, card, column, fill_table, label, row, set_role, table
from engagekit.probes.session.status import Status, participant_status
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import Entry, find, next_id, read_roster

_VERBS = {"interrupted": "Resume", "aborted": "Resume", "finished": "Check again"}


class RosterPage(QWidget):
    chosen = pyqtSignal(str)

    def __init__(self, study: Study, simulate: bool) -> None:
        super().__init__()
        self._study = study
        self._people: dict[str, tuple[Entry, Status]] = {}
        self._suggested = ""
        self.participant = QLineEdit()
        self.participant.setPlaceholderText("Participant ID")
        self.participant.setFixedWidth(200)
        self.participant.textChanged.connect(self._describe)
        self.participant.returnPressed.connect(self._choose)
        self.distance = QSpinBox()
        self.distance.setMaximum(2000)
        self.distance.setSuffix(" cm")
        self.distance.setSpecialValueText("unknown")
        self.distance.setValue(round(study.screen.distance_cm))
        self.simulate = QCheckBox("Rehearse on simulated devices")
        self.simulate.setChecked(simulate)
        self.simulate.toggled.connect(self._describe)
        self.start = button("Start", self._choose, "primary")
        self.about, self.message = label("", "muted"), label(wrap=True)
        self.people = table(["Participant", "Progress", "Videos"])
        self.people.currentItemChanged.connect(self._pick)
        fields = label("Participant"), self.participant, label("Eyes to screen"), self.distance, self.simulate
        chooser = card(row(*fields, None, self.start, spacing=12), self.about, self.message)
        self.setLayout(column(label(study.name, "title"), chooser, self.people, spacing=14, margin=24))
        self.say("")

    def say(self, text: str, role: str = "bad") -> None:
        self.message.setText(text)
        self.message.setVisible(bool(text))
        set_role(self.message, role)

    def reload(self) -> None:
        """Read the roster and every journal, off the main thread."""
        folder = self._study.folder

        def read() -> tuple[dict[str, tuple[Entry, Status]], str]:
            entries = read_roster(folder)
            return {e.participant: (e, participant_status(folder, e.participant)) for e in entries}, next_id(
                folder
            )

        task = Task(lambda _: read(), self)
        task.succeeded.connect(self._show_people)
        task.failed.connect(lambda error: self.say(str(error)))
        task.start()

    def _show_people(self, found: tuple[dict[str, tuple[Entry, Status]], str]) -> None:
        self._people, following = found
        rows = []
        for name, (entry, status) in self._people.items():
            marks = " (dropout)" * entry.dropout + " (simulated)" * status.simulated
            rows.append((name, status.summary + marks, " → ".join(entry.videos)))
        fill_table(self.people, rows)
        waiting = [
            n for n, (e, status) in self._people.items() if status.state == "interrupted" and not e.dropout
        ]
        if self.participant.text() in {"", self._suggested}:
            self._suggested = waiting[-1] if waiting else following
            self.participant.setText(self._suggested)
        self._describe()

    def _pick(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.participant.setText(item.text(0))

    def _describe(self) -> None:
        entry = find([entry for entry, _ in self._people.values()], self.participant.text())
        status = self._people[entry.participant][1] if entry else Status("new", "A new participant")
        self.about.setText(f"{status.summary}.")
        self.start.setText(_VERBS.get(status.state, "Start"))
        self.start.setEnabled(bool(self.participant.text().strip()))
        if status.simulated and not self.simulate.isChecked():
            self.start.setText("Start")
            self.about.setText(f"{status.summary}. That was a rehearsal: tick the box to go back to it.")

    def _choose(self) -> None:
        if self.start.isEnabled():
            self._suggested = self.participant.text()
            self.chosen.emit(self.participant.text())
