"""The desktop app. Only the home screen is imported up front, so that the first window appears at once."""

from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QEvent, QStandardPaths
from PyQt6.QtGui import QCloseEvent
from PyQt6.QtWidgets import QFileDialog, QMainWindow, QStackedWidget, QWidget

from engagekit.app.application import application, run_until_closed
from engagekit.app.equipment import check_computer
from engagekit.app.home import HomePage, remember_study
from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import every, size_to_fit
from engagekit.app.widgets.dialogs import ask, show_error
from engagekit.core.errors import EngagekitError
from engagekit.core.folder import STUDY_FILE, study_around
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from engagekit.acquisition.lsl.setup import LslMode
    from engagekit.app.console.console import Console
    from engagekit.app.workspace import Workspace
    from engagekit.probes.study.starters import Starter

_UNSAVED = "Your last changes could not be saved."
_LOOK_EVERY_MS = 1000


def _documents() -> Path:
    folder = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
    return folder if folder.is_dir() else Path.home()


def _is_erased(recording: Path, study: Path) -> bool:
    """As by a withdrawal. A drive that is away takes the study file with it."""
    return not recording.exists() and (study / STUDY_FILE).exists()


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        application()
        super().__init__()
        self.workspace: Workspace | None = None
        self.console: Console | None = None
        self.replays: list[QWidget] = []
        self.home = HomePage(
            new=self._ask_new,
            open=self._ask_open,
            demo=self._make_demo,
            replay=self._ask_replay,
            doctor=lambda: check_computer(self, _documents()),
        )
        self.home.chosen.connect(self.open_study)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.home)
        self.setCentralWidget(self._stack)
        size_to_fit(self, 1350, 860)
        self._go_home()

    def open_study(self, path: Path) -> None:
        from engagekit.app.workspace import Workspace
        from engagekit.probes.study.file import StudyFileError, study_file

        try:
            workspace = Workspace(path)
        except StudyFileError:
            from engagekit.app.designer.source import mend_file

            mend_file(self, study_file(path), lambda: self.open_study(path))
            return
        except (EngagekitError, OSError) as error:
            show_error(self, error)
            return
        self.close_study()
        self.workspace = workspace
        workspace.left.connect(self.close_study)
        workspace.run.connect(self._run)
        workspace.replay.connect(self.open_replay)
        workspace.replay_at.connect(lambda path, step, place: self.open_replay(path, (step, place)))
        self._stack.addWidget(workspace)
        self._stack.setCurrentWidget(workspace)
        self.setWindowTitle(f"{workspace.state.folder.name} – engagekit")
        remember_study(workspace.state.folder)

    def close_study(self) -> None:
        if self._save():
            self._go_home()
        else:
            ask(self, _UNSAVED, [("Discard them", self._go_home)])

    def _go_home(self) -> None:
        if self.workspace:
            self._stack.removeWidget(self.workspace)
            self.workspace.deleteLater()
        self.workspace = None
        self.setWindowTitle("engagekit")
        self.home.refresh()

    def open_replay(self, path: Path, at: tuple[str, float] | None = None) -> None:
        """``at`` is a showing's step key and a place on its stimulus."""
        from engagekit.app.replay.window import ReplayWindow

        window = ReplayWindow(path, at=at)
        window.closed.connect(lambda: self.replays.remove(window))
        self.replays.append(window)
        window.show()
        if (study := study_around(path.resolve())) and path.exists():
            every(_LOOK_EVERY_MS, lambda: _is_erased(path, study) and window.close(), window)

    def changeEvent(self, event: QEvent | None) -> None:
        activated = event and event.type() == QEvent.Type.ActivationChange and self.isActiveWindow()
        if activated and self.workspace:
            self.workspace.catch_up()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        def discard_and_close() -> None:
            self._go_home()
            self.close()

        if event and not self._save():
            event.ignore()
            ask(self, _UNSAVED, [("Discard them", discard_and_close)])

    def _save(self) -> bool:
        return self.workspace is None or self.workspace.state.save()

    def _ask_new(self) -> None:
        from engagekit.app.designer.starting import choose_starter

        choose_starter(self, self._make_study)

    def _make_study(self, starter: "Starter") -> None:
        from engagekit.probes.study.template import create_study

        title = "Choose or make a folder for the study"
        if chosen := QFileDialog.getExistingDirectory(self, title, str(_documents())):
            try:
                create_study(Path(chosen), starter)
            except (EngagekitError, OSError) as error:
                show_error(self, error)
            else:
                self.open_study(Path(chosen))

    def _ask_open(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Choose a study's folder", str(_documents())):
            self.open_study(Path(chosen))

    def _ask_replay(self) -> None:
        from engagekit.core.video import VIDEO_PATTERNS

        kinds = f"Recordings (*.xdf *.xdfz *.xdf.gz);;Videos to annotate ({VIDEO_PATTERNS});;All files (*)"
        if chosen := QFileDialog.getOpenFileName(self, "Replay", str(_documents()), kinds)[0]:
            self.open_replay(Path(chosen))

    def _make_demo(self) -> None:
        out = _documents() / "engagekit-demo"

        def work(progress: Progress) -> Path:
            from engagekit.probes.simulate.demo import make_demo_study

            progress(0, 0, "Making a short lecture")
            return make_demo_study(out)

        def run(folder: Path) -> None:
            from engagekit.app.console.demo import demo_console

            self.open_study(folder)
            self._hand_over(demo_console(folder))

        run_with_progress(self, "Demo", work, run)

    def _run(self, participant: str, simulate: bool, distance_cm: int) -> None:
        from engagekit.app.console.console import Console

        if self.workspace and self.workspace.state.save():
            try:
                folder = self.workspace.state.folder
                self._hand_over(Console(folder, participant, simulate=simulate, distance_cm=distance_cm))
            except EngagekitError as error:
                show_error(self, error)

    def _hand_over(self, console: "Console") -> None:
        """Nothing else is on offer during a session: an export would compete with the recording."""
        self.console = console
        console.offer_way_back()
        console.closed.connect(self._take_back)
        console.show()
        for window in list(self.replays):
            window.close()
        self.hide()

    def _take_back(self) -> None:
        if self.console:
            self.console.deleteLater()  # the garbage collector might do it on another thread
        self.console = None
        self.show()
        if self.workspace:
            self.workspace.show_page("Participants")


def main() -> None:
    """Open the app, and return when its last window is closed."""
    window = MainWindow()
    window.show()
    run_until_closed()


def replay(
    path: Path,
    speed: float = 1.0,
    lsl: "LslMode" = "machine",
    model: Path | None = None,
    *,
    signal: list[str] | None = None,
    shift: list[str] | None = None,
) -> None:
    """Play a recording in the replay view, and return when it is closed. Raises if it cannot be opened."""
    application()
    from engagekit.app.replay.window import ReplayWindow

    failures: list[BaseException] = []
    window = ReplayWindow(path, speed, lsl, model, play=True, signal=signal, shift=shift)
    window.failed.connect(failures.append)
    window.failed.connect(window.close)
    window.show()
    run_until_closed()
    if failures:
        raise failures[0]
