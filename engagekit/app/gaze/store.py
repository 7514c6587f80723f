"""The study's areas of interest while the tab is open. Each change is saved at once, and can be undone."""

from PyQt6.QtCore import QObject, pyqtSignal

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.areas_file import change_area, read_areas
from engagekit.app.open_study import OpenStudy
from engagekit.app.tasks import Task, in_background
from engagekit.core.errors import EngagekitError
from engagekit.probes.data.areas_backup import back_up_areas


class AreaStore(QObject):
    changed = pyqtSignal(object)
    """Carries the shape that was added or changed, if any."""
    failed = pyqtSignal(str)

    def __init__(self, state: OpenStudy, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self.shapes: list[AreaShape] = []
        self.problem = ""
        """Why the file cannot be read."""
        self.history: list[tuple[AreaShape | None, AreaShape | None]] = []
        self._copying: Task | None = None
        self._copy_again = False

    def read(self) -> None:
        try:
            self.shapes, self.problem = read_areas(self._state.folder), ""
        except (EngagekitError, OSError) as error:
            self.shapes, self.problem = [], str(error)
        if not self.problem:
            self._back_up()

    def change(self, old: AreaShape | None, new: AreaShape | None, *, undoing: bool = False) -> None:
        """Add (no ``old``), replace, or delete (no ``new``)."""
        try:
            before = read_areas(self._state.folder)
            self.shapes = change_area(self._state.folder, old, new)
        except (EngagekitError, OSError) as error:
            self.read()
            self.changed.emit(None)
            self.failed.emit(f"The area was not saved. {error}")
            return
        stored = new and self.shapes[before.index(old) if old else -1]  # as the file rounds it
        if not undoing:
            self.history.append((old, stored))
        self.problem = ""
        self._back_up()
        self.changed.emit(stored)

    def undo(self) -> None:
        if self.history:
            old, new = self.history.pop()
            self.change(new, old, undoing=True)

    def _back_up(self) -> None:
        """One copy at a time, as they share a temporary file."""
        self._copy_again = self._copying is not None
        if self._copying or (study := self._state.study).backup_folder is None:
            return
        self._copying = in_background(self, lambda _: back_up_areas(study), failed=self._not_backed_up)
        self._copying.finished.connect(self._copied)

    def _copied(self) -> None:
        self._copying = None
        if self._copy_again:
            self._back_up()

    def _not_backed_up(self, error: Exception) -> None:
        self.failed.emit(f"The areas are saved, but could not be copied to the backup. {error}")
