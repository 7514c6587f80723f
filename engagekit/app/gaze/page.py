"""The Gaze tab. It reads the study's gaze in the background, and then shows it."""

from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QWidget

from engagekit.app.open_study import OpenStudy
from engagekit.app.tasks import Task, in_background
from engagekit.app.widgets import column, label, say
from engagekit.app.widgets.stage import StimulusStage
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from engagekit.analysis.gaze.group import StudyGaze
    from engagekit.app.gaze.view import GazeView


class GazeTab(QWidget):
    replay = pyqtSignal(Path, str, float)
    """A recording, the showing's step key, and a place on its stimulus."""
    areas_changed = pyqtSignal()

    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state, self.stage = state, StimulusStage()
        self.view: GazeView | None = None
        self._reading: Task | None = None
        self.message = label("", "muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._layout = column(self.message, self.stage)
        self.stage.hide()
        self.setLayout(self._layout)

    def refresh(self) -> None:
        """What is on show stays until the new is ready."""
        folder = self._state.folder

        def work(progress: Progress) -> "tuple[StudyGaze, list[str]]":
            from engagekit.analysis.gaze.group import study_gaze
            from engagekit.sync.inputs import find_sessions

            sessions = find_sessions([folder])
            failures = list(sessions.failures)
            return study_gaze(sessions, failures, progress=progress), failures

        if self._reading:
            self._reading.cancel()
        if not (self.view and self.view.isVisibleTo(self)):
            say(self.message, "Reading the gaze…", "muted")
        self._reading = task = in_background(self, work, self._show, lambda error: self._say(str(error)))
        task.progressed.connect(self._count)
        task.finished.connect(lambda: setattr(self, "_reading", None) if self._reading is task else None)

    def _count(self, done: float, total: float, what: str) -> None:
        if not self.message.isHidden() and done < total:
            self.message.setText(f"Reading the gaze of session {done + 1:.0f} of {total:.0f}…")

    def _say(self, text: str) -> None:
        self.stage.unload()
        if self.view:
            self.view.hide()
        say(self.message, text, "muted")

    def _show(self, read: "tuple[StudyGaze, list[str]]") -> None:
        from engagekit.analysis.gaze.summary import absence_text
        from engagekit.app.gaze.view import GazeView

        gaze, failures = read
        if not any(stimulus.has_gaze for stimulus in gaze.stimuli):
            why = absence_text([viewing for stimulus in gaze.stimuli for viewing in stimulus.viewings])
            self._say(f"There is no gaze on a video or page yet. It takes Beam or the webcam.\n{why}".strip())
            return
        if self.view is None:
            self.view = GazeView(self._state, self.stage, gaze)
            self.view.replay.connect(self.replay)
            self.view.store.changed.connect(self.areas_changed)
            self._layout.addWidget(self.view, 1)
        say(self.message, "", "muted")
        self.view.show()
        self.view.show_gaze(gaze, failures)
