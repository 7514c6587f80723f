"""The Gaze tab."""

from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import column
from engagekit.app.widgets.stage import Stage


class GazeTab(QWidget):
    replay = pyqtSignal(Path, str, float)
    """A recording, the showing's step key, and a place on its stimulus."""

    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state, self.stage = state, Stage()
        self.setLayout(column(self.stage))

    def refresh(self) -> None:
        self.stage.unload()
