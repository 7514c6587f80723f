"""Working out a study's results off the main thread, and only when what they are made from has changed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, pyqtSignal

from engagekit.analysis.curves.values import Findings
from engagekit.app.open_study import OpenStudy
from engagekit.app.tasks import Task, in_background
from engagekit.core.errors import EngagekitError
from engagekit.core.folder import DERIVED, STUDY_FILE, session_folders
from engagekit.core.progress import Progress
from engagekit.core.roster import ROSTER

if TYPE_CHECKING:
    from engagekit.probes.data.overview import StudyOverview

_Stamps = dict[Path, tuple[int, int] | None]


def _stamps(paths: Iterable[Path]) -> _Stamps:
    def stamp(path: Path) -> tuple[int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    return {path: stamp(path) for path in paths}


def _is_recording(folder: Path) -> bool:
    from engagekit.probes.session.store import is_locked

    return any(map(is_locked, session_folders(folder)))


def _overview(folder: Path, wait: bool, progress: Progress) -> "StudyOverview | None":
    """None if it is to ``wait`` for a session that another window or computer is recording."""
    from engagekit.probes.data.overview import study_overview

    if wait and _is_recording(folder):
        return None
    return study_overview(folder, progress)


def _findings(folder: Path, progress: Progress) -> Findings:
    from engagekit.analysis.curves import study_findings

    return study_findings([folder], progress=progress)


class StudyResults(QObject):
    """The overview comes first, since it is quicker, and then the findings."""

    forgot = pyqtSignal()
    """Someone may have been withdrawn or renamed, so nothing that was shown may stay."""
    overview_came = pyqtSignal()
    findings_came = pyqtSignal()
    progressed = pyqtSignal(float, float, str)
    settled = pyqtSignal()
    """``working``, ``waiting`` or ``problem`` is different."""

    def __init__(self, state: OpenStudy, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self.overview: StudyOverview | None = None
        self.findings: Findings | None = None
        self.sessions: list[Path] = []
        self.working = self.waiting = False
        self.problem = ""
        self._roster: _Stamps = {}
        self._sources: _Stamps = {}
        self._task: Task | None = None

    def refresh(self) -> None:
        folder, study = self._state.folder, self._state.study
        self._forget_if_people_changed()
        recorded = [path for session in self.sessions for path in session.glob("[!.]*")]
        shown = [study.path(name) for stimulus in study.stimuli if (name := stimulus.file or stimulus.pages)]
        saved = [*folder.glob(f"{DERIVED}/evaluation*"), *folder.glob(f"{DERIVED}/*.json")]
        saved += folder.glob(f"{DERIVED}/*/results.json")
        sources = _stamps([folder / STUDY_FILE, *recorded, *shown, *saved])
        if sources != self._sources:
            self._sources = sources
            self.start()

    def look(self) -> None:
        """Cheap enough to repeat, for what other programs do while the page is on screen."""
        if self._forget_if_people_changed():
            self.refresh()
        elif self.waiting and not self.working:
            self.start()
        elif not self.working and self._shows_an_ended_session_as_running():
            self._sources = {}
            self.refresh()

    def _shows_an_ended_session_as_running(self) -> bool:
        running = self.overview and any(person.state == "running" for person in self.overview.people)
        return bool(running) and not self.problem and not _is_recording(self._state.folder)

    def start(self, *, wait: bool = True) -> None:
        folder = self._state.folder
        self._cancel()
        self.problem, self.waiting = "", self.waiting and wait
        if self.sessions:
            task = in_background(
                self, lambda progress: _overview(folder, wait, progress), self._take_overview
            )
            self._follow(task)
        self.settled.emit()

    def stop(self) -> None:
        """The next ``refresh`` carries on. Sessions that were done by now are kept."""
        if self.working:
            self._cancel()
            self._sources = {}

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self.working = False

    def _forget_if_people_changed(self) -> bool:
        folder = self._state.folder
        sessions, roster = session_folders(folder), _stamps([folder / ROSTER])
        if (sessions, roster) == (self.sessions, self._roster):
            return False
        self._cancel()
        self.sessions, self._roster, self._sources = sessions, roster, {}
        self.overview = self.findings = None
        self.waiting, self.problem = False, ""
        self.forgot.emit()
        return True

    def _follow(self, task: Task) -> None:
        self._task, self.working = task, True
        task.progressed.connect(self.progressed)
        task.failed.connect(self._fail)

    def _take_overview(self, overview: "StudyOverview | None") -> None:
        self.working, self.waiting = False, overview is None
        if overview:
            folder, self.overview = self._state.folder, overview
            self.overview_came.emit()
            self._follow(
                in_background(self, lambda progress: _findings(folder, progress), self._take_findings)
            )
        self.settled.emit()

    def _take_findings(self, findings: Findings) -> None:
        self.working, self.findings = False, findings
        self.findings_came.emit()
        self.settled.emit()

    def _fail(self, error: Exception) -> None:
        expected = isinstance(error, EngagekitError | OSError)
        self.problem = str(error) if expected else "The results could not be worked out."
        self.working, self.findings = False, None
        self.findings_came.emit()
        self.settled.emit()
        if not expected:
            self._state.failed.emit(error)
