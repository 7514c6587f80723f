"""The study that the app has open: edits are saved and checked as they are made, and can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from engagekit.app.tasks import in_background
from engagekit.core.errors import EngagekitError
from engagekit.core.progress import Progress
from engagekit.probes.study.changes import Change, changes_by_edit, declare_the_same
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.file import examine
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import Problem
from engagekit.probes.study.upgrade import upgrade
from engagekit.probes.study.variants import VariantLinks

_SETTLE_MS = 400
_UNDO_STEPS = 200


def _among_stimuli(problem: Problem) -> Problem:
    is_old_name = problem.place[:1] == ("videos",)
    return replace(problem, place=("stimuli", *problem.place[1:])) if is_old_name else problem


class OpenStudy(QObject):
    edited = pyqtSignal()
    """A value changed."""
    replaced = pyqtSignal()
    """The whole text changed, by an undo or from outside, so forms must be rebuilt."""
    checked = pyqtSignal()
    failed = pyqtSignal(object)
    held = pyqtSignal()
    """``changes`` is different."""

    def __init__(self, path: Path, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = StudyDocument.open(path)
        self.folder = self.document.folder
        self.study = self.draft(self.document.text)
        self.problems: list[Problem] | None = None
        """None until the present text has been checked. Their places say ``stimuli``, never ``videos``."""
        self.last_problems: list[Problem] = []
        """They stay while the next check runs, so that a form does not flicker as someone types."""
        self.links = VariantLinks()
        self.changes: list[Change] = []
        """How the edits differ from what participants were given. Nothing is saved until that is decided."""
        self._saved = self.document.text
        self._unreadable = False
        self._undo: list[str] = []
        self._redo: list[str] = []
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.setInterval(_SETTLE_MS)
        self._settle.timeout.connect(self.save)
        self.check()

    @property
    def mistakes(self) -> list[Problem]:
        return [problem for problem in self.problems or () if not problem.warning]

    @contextmanager
    def editing(self, *, as_typed: bool = False) -> Iterator[StudyDocument]:
        """Unless ``as_typed``, an edit reaches linked variants too, and makes the file version 2."""
        before, stimuli = self.document.text, self.document.get(("stimuli",), [])
        yield self.document
        if self.document.text != before:
            if not as_typed:
                self.links.share(self.document, self.study, stimuli)
                upgrade(self.document)
            if not self._settle.isActive():  # a burst of typing is one step
                self._undo = [*self._undo[-_UNDO_STEPS:], before]
            self._redo.clear()
            self._changed()

    def undo(self) -> None:
        self._step(self._undo, self._redo)

    def redo(self) -> None:
        self._step(self._redo, self._undo)

    def save(self, *, decided: bool = False) -> bool:
        """Write any edits now, and check them. Edits with ``changes`` are held back unless ``decided``."""
        self._settle.stop()
        self._take_outside_changes()
        try:
            edited = self.document.text != self._saved
            self._hold(changes_by_edit(self.draft(self._saved), self.study) if edited and not decided else [])
            if edited and not self.changes:
                self.document.save()
                self._saved = self.document.text
        except (EngagekitError, OSError) as error:
            self.failed.emit(error)
            return False
        finally:
            self.check()
        return not self.changes

    def cancel_changes(self) -> None:
        """Go back to what was last saved. Undo brings the edits back."""
        self._step([self._saved], self._undo)

    def keep_apart(self) -> None:
        self.save(decided=True)

    def declare_the_same(self) -> None:
        """Decide the first of ``changes``. Any others are still held."""
        if not self.save() and self.changes and (line := self.changes[0].declaration):  # as typed by now
            with self.editing() as document:
                declare_the_same(document, line)
            self.replaced.emit()
            self.save()

    def refresh(self) -> None:
        """Catch up with what other programs did to the file, the videos or the roster."""
        if self.document.text == self._saved:
            self.save()

    def check(self) -> None:
        text, folder = self.document.text, self.folder

        def work(progress: Progress) -> tuple[str, list[Problem]]:
            from engagekit.probes.study.check import check_source

            return text, check_source(text, folder)

        in_background(self, work, self._take_problems, self.failed.emit)

    def _hold(self, changes: list[Change]) -> None:
        if changes or self.changes:
            self.changes = changes
            self.held.emit()

    def _take_problems(self, result: tuple[str, list[Problem]]) -> None:
        if result[0] == self.document.text and not self._unreadable:
            self.problems = self.last_problems = list(map(_among_stimuli, result[1]))
            self.checked.emit()

    def _take_outside_changes(self) -> None:
        """The file on disk wins. What the app had stays one undo away."""
        try:
            if self.document.changed_on_disk:
                mine, self.document = self.document.text, StudyDocument.open(self.document.path)
                self._saved = self.document.text
                self._undo.append(mine)
                self.study, self.problems = self.draft(self.document.text), None
                self.replaced.emit()
            self._unreadable = False
        except EngagekitError as error:
            self._unreadable = True
            self.problems = self.last_problems = getattr(error, "problems", [Problem((), str(error))])
            self.checked.emit()

    def _step(self, source: list[str], other: list[str]) -> None:
        if source:
            other.append(self.document.text)
            self.document.restore(source.pop())
            self._changed()
            self.replaced.emit()
            self.save()

    def _changed(self) -> None:
        self.study, self.problems = self.draft(self.document.text), None
        self._settle.start()
        self.edited.emit()

    def draft(self, text: str) -> Study:
        """The study that a text describes, with defaults in place of its wrong values."""
        return examine(text, self.folder, draft=True)[0] or Study()
