"""The Results page: its tabs, and the ways from one to another."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QHideEvent, QShowEvent
from PyQt6.QtWidgets import QProgressBar, QTabBar, QWidget

from engagekit.app.open_study import OpenStudy
from engagekit.app.results.choice import CurveChoice
from engagekit.app.results.files import FilesTab
from engagekit.app.results.loading import StudyResults
from engagekit.app.results.overview import OverviewTab
from engagekit.app.tasks import Task, run_with_progress
from engagekit.app.widgets import button, column, every, label, row, say
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.app.widgets.roster import choose_recording
from engagekit.core.text import counted
from engagekit.probes.data.derived import outdated, update_all

if TYPE_CHECKING:
    from engagekit.probes.data.derived import Updated

TABS = OVERVIEW, CURVES, CONDITIONS, GAZE, FILES = "Overview", "Curves", "Conditions", "Gaze", "Files"
_LOOK_EVERY_MS = 1000
_WAITING = "A session is being recorded. The results wait for it to end, so as not to slow it."


class ResultsPage(QWidget):
    """A tab is built when it is first shown, and thrown away when what it shows is no longer true.

    Most are imported only then, by when the task thread has loaded the analysis code that they share.
    """

    replay = pyqtSignal(Path)
    replay_at = pyqtSignal(Path, str, float)
    """A recording, a showing's step key, and a place on its stimulus."""

    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state, self._choice = state, CurveChoice()
        self.results = StudyResults(state, self)
        self.files = FilesTab(state.folder)
        self.files.made.connect(self.refresh)
        self.files.model.currentIndexChanged.connect(self._show_outputs)
        self._tabs: dict[str, Any] = {FILES: self.files}
        self._bar = QTabBar()
        self._bar.setDrawBase(False)
        for name in TABS:
            self._bar.addTab(name)
        self._bar.currentChanged.connect(self._show_current)
        self._simulated, self._tally = label("Simulated data", "badge"), label("", "muted")
        self._simulated.setFixedHeight(26)
        self._progress = QProgressBar()
        self._progress.setFixedWidth(110)
        self._anyway = button("Analyse now", lambda: self.results.start(wait=False))
        self._update = button("Update all outputs", self._update_all, "primary")
        self._empty = label("", "muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._body = column(self._empty, self.files)
        status = self._tally, self._progress, self._simulated, self._anyway, self._update
        layout = column(row(label("Results", "title"), self._bar, None, *status, spacing=12), self._body)
        layout.setSpacing(12)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.results.forgot.connect(self._forget)
        self.results.overview_came.connect(lambda: self._drop(OVERVIEW, GAZE))
        self.results.findings_came.connect(lambda: self._drop(CURVES, CONDITIONS))
        self.results.settled.connect(self._show_state)
        self.results.progressed.connect(self._show_progress)
        self._looking = every(_LOOK_EVERY_MS, self.results.look, self)

    def refresh(self) -> None:
        self.results.refresh()
        self._show_state()

    def show_tab(self, name: str) -> Any:
        """Gives the tab, or None while it has nothing to show."""
        self._bar.setFocus()  # or hiding a tab would hand the keyboard to the sidebar
        self._bar.setCurrentIndex(TABS.index(name))
        return self._tabs.get(name)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._looking.start()

    def hideEvent(self, event: QHideEvent | None) -> None:
        """Nothing is worked out behind another page, from which a session may be started."""
        if event and not event.spontaneous():
            self._looking.stop()
            self.results.stop()
            if GAZE in self._tabs and self._tabs[GAZE].findChildren(Task):
                self._drop(GAZE)

    def _forget(self) -> None:
        self._choice.participant = ""
        self._drop(OVERVIEW, CURVES, CONDITIONS, GAZE)

    def _drop(self, *names: str) -> None:
        for name in names:
            if tab := self._tabs.pop(name, None):
                tab.hide()
                tab.deleteLater()

    def _show_state(self) -> None:
        results = self.results
        people = results.overview.people if results.overview else ()
        simulated = results.findings.simulated if results.findings else any(one.simulated for one in people)
        self._simulated.setVisible(simulated)
        self._progress.setVisible(results.working and not results.waiting)
        self._progress.setRange(0, 0)
        self._anyway.setVisible(results.waiting)
        if results.waiting:
            say(self._tally, "Recording", "warn")
        else:
            say(self._tally, counted(len(results.sessions), "session") if results.sessions else "", "muted")
        self._show_outputs()
        self._show_current()

    def _show_progress(self, done: float, total: float, what: str) -> None:
        self._progress.setRange(0, round(total))
        self._progress.setValue(round(done))
        self._empty.setText(f"{self._why_empty()}\n\n{done:.0f} of {total:.0f}")

    def _show_outputs(self) -> None:
        due = outdated(self._state.folder, self.files.model.currentText()) if self.results.sessions else []
        self._update.setVisible(bool(self.results.sessions) and not self.results.waiting)
        self._update.setEnabled(bool(due))
        self._update.setText("Update all outputs" if due else "Outputs are up to date")
        self._update.setToolTip(f"Makes: {', '.join(file.title for file in due)}" if due else "")

    def _show_current(self) -> None:
        name = TABS[self._bar.currentIndex()]
        if name not in self._tabs and (built := self._build(name)):
            self._tabs[name] = built
            self._body.addWidget(built)
        shown = self._tabs.get(name)
        for tab in self._tabs.values():
            if tab is not shown:
                tab.hide()
        self._empty.setHidden(shown is not None)
        self._empty.setText(self._why_empty())
        if shown is None:
            return
        was_hidden = not shown.isVisibleTo(self)
        shown.show()
        if name == OVERVIEW and self.results.findings:
            shown.show_findings(self.results.findings)
        elif name == OVERVIEW:
            shown.show_no_findings(self.results.problem or "Working it out…")
        elif name == FILES or (name == GAZE and was_hidden and not self.results.waiting):
            shown.refresh()

    def _why_empty(self) -> str:
        results = self.results
        if not results.sessions:
            return "Run a participant first."
        if results.waiting or results.problem:
            return results.problem or _WAITING
        if results.findings is None:
            return "Reading the recordings. Each is read once, so the next time is quick."
        if TABS[self._bar.currentIndex()] == CONDITIONS:
            if not self._state.study.factors:
                return "This study has no conditions to compare. They are set under Design, as Factors."
            return "No two conditions have data yet."
        return "\n".join(["Nobody has been shown a stimulus yet.", *results.findings.notes])

    def _build(self, name: str) -> QWidget | None:
        results, folder = self.results, self._state.folder
        if name == OVERVIEW and results.overview:
            overview = OverviewTab(results.overview)
            overview.person_chosen.connect(self._show_person)
            overview.replay_chosen.connect(self._replay_person)
            overview.moment_chosen.connect(lambda moment: self.show_tab(CURVES).show_moment(moment))
            overview.contrast_chosen.connect(lambda one: self.show_tab(CONDITIONS).show_contrast(one))
            return overview
        if name == CURVES and results.findings and results.findings.timelines:
            from engagekit.app.results.curves import CurvesTab

            curves = CurvesTab(results.findings, folder, self._choice)
            curves.replay.connect(self.replay_at)
            return curves
        if name == CONDITIONS and results.findings and results.findings.contrasts:
            from engagekit.app.results.conditions import ConditionsTab

            conditions = ConditionsTab(results.findings, folder)
            conditions.person_chosen.connect(self._show_person)
            return conditions
        if name == GAZE and results.overview:
            from engagekit.app.gaze.page import GazeTab

            gaze = GazeTab(self._state)
            gaze.replay.connect(self.replay_at)
            gaze.areas_changed.connect(self._show_outputs)
            return gaze
        return None

    def _show_person(self, participant: str) -> None:
        if curves := self.show_tab(CURVES):
            curves.show_person(participant)

    def _replay_person(self, participant: str) -> None:
        if path := choose_recording(self, self._state.folder, participant):
            self.replay.emit(path)

    def _update_all(self) -> None:
        def done(updated: "Updated") -> None:
            if said := [*updated.failures, *updated.notes]:
                title = "Some outputs have problems" if updated.failures else "Outputs: made, with notes"
                show_dialog(self, title, text_box("\n\n".join(said)))

        folder, model = self._state.folder, self.files.model.currentText()
        self.results.stop()
        task = run_with_progress(self, "Outputs", lambda progress: update_all(folder, model, progress), done)
        task.finished.connect(self.refresh)
