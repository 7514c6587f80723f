"""The pilot's window, which leads from page to page."""

from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QStandardPaths, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QDialog, QStackedWidget, QWidget

from engagekit.acquisition.rig import RigSettings
from engagekit.app.console.geometry import place_of
from engagekit.app.pilot.choosing import DevicesPage
from engagekit.app.pilot.following import StepsPage
from engagekit.app.pilot.guide import WindowGuide
from engagekit.app.pilot.verdict import VerdictPage
from engagekit.app.tasks import in_background
from engagekit.app.widgets import column, size_to_fit
from engagekit.app.widgets.dialogs import show_error
from engagekit.core.progress import Progress
from engagekit.probes.study.model import Study

if TYPE_CHECKING:
    from engagekit.probes.pilot.running import Piloted

_REHEARSAL_SPEED = 8.0


class PilotWindow(QDialog):
    def __init__(self, parent: QWidget, folder: Path | None, study: Study | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Try out devices")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
        self._folder = folder or Path(documents)
        self._guide: WindowGuide | None = None
        self._closing = False
        self._devices = DevicesPage(study, self._start, self.reject)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._devices)
        self.setLayout(column(self._pages))
        size_to_fit(self, 1300, 840)

    def _show(self, page: QWidget) -> None:
        if (shown := self._pages.currentWidget()) and shown is not self._devices:
            self._pages.removeWidget(shown)
            shown.deleteLater()
        if page is not self._devices:
            self._pages.addWidget(page)
        self._pages.setCurrentWidget(page)

    def _start(self, settings: RigSettings) -> None:
        guide = self._guide = WindowGuide()
        self.destroyed.connect(guide.stop.set)
        screen = self.screen()
        place = place_of(screen) if screen and not settings.simulate else None

        def work(progress: Progress) -> "Piloted":
            from engagekit.probes.pilot.running import run_pilot  # it loads SciPy

            return run_pilot(settings, guide, speed=_REHEARSAL_SPEED, screen=place)

        self._show(StepsPage(guide, simulated=settings.simulate))
        in_background(self, work, self._judged, self._failed)

    def _judged(self, piloted: "Piloted") -> None:
        self._guide = None
        if self._closing:
            self.reject()
        else:
            self._show(VerdictPage(*piloted, self._folder, lambda: self._show(self._devices), self.reject))

    def _failed(self, error: Exception) -> None:
        self._guide, self._closing = None, False
        self._show(self._devices)
        show_error(self, error)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """A stray Esc must not cost five minutes' work."""
        if self._pages.currentWidget() is self._devices:
            super().keyPressEvent(event)

    def reject(self) -> None:
        """It stays until the devices are let go, so that nothing else finds them taken."""
        if self._guide:
            self._closing = True
            self._guide.stop.set()
        else:
            super().reject()
