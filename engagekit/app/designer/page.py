"""The designer: tabs of forms, the file's own text, and what the check finds."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QScrollArea, QTabBar, QWidget

from engagekit.app.designer.entries import Entries
from engagekit.app.designer.source import SourceEditor, file_tab, mend_file
from engagekit.app.designer.tabs import TAB_OF_KEY, TABS
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label, row, say, theme
from engagekit.app.widgets.dialogs import ask
from engagekit.app.widgets.forms import SettingsForm
from engagekit.core.text import counted
from engagekit.probes.study.changes import declare_the_same, how_to_declare
from engagekit.probes.study.lines import Place
from engagekit.probes.study.rules import Problem, ready_to

_NAMES = [*TABS, "File"]


class DesignPage(QWidget):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self._tabs = QTabBar()
        self._tabs.setExpanding(False)
        self._tabs.setDrawBase(False)
        for name in _NAMES:
            self._tabs.addTab(name)
        self._tabs.currentChanged.connect(self.refresh)
        self.body = QWidget()
        self.verdict = label("Checking…", "muted")
        self.problems = QListWidget()
        self.problems.setWordWrap(True)
        self.problems.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.problems.hide()
        self.problems.itemClicked.connect(lambda item: self.reveal(item.data(Qt.ItemDataRole.UserRole)))
        saved = label("Changes are saved as you make them.", "hint")
        history = button("Undo", state.undo, "link"), button("Redo", state.redo, "link")
        heading = row(label("Design", "title"), None, saved, *history)
        self._layout = column(heading, self._tabs, self.body, self.verdict, self.problems, spacing=10)
        self._layout.setStretch(2, 1)
        self.setLayout(self._layout)
        state.checked.connect(self._show_problems)
        state.replaced.connect(self.refresh)
        self._show_problems()

    def show_tab(self, name: str) -> None:
        self._tabs.setCurrentIndex(_NAMES.index(name))

    def refresh(self) -> None:
        """Only the tab on show exists, so no form can hold a stale value."""
        old, self.body = self.body, TABS.get(_NAMES[self._tabs.currentIndex()], file_tab)(self._state)
        if isinstance(old, Entries) and isinstance(self.body, Entries) and self.sender() is not self._tabs:
            self.body.select(max(old.list.currentRow(), 0))
        self._layout.replaceWidget(old, self.body)
        old.hide()
        old.deleteLater()

    def reveal(self, problem: Problem) -> None:
        """Go to the field that has a problem or, if no form shows it, to its line in the file."""
        if line := problem.declaration:
            question = f"{problem.message.removesuffix(how_to_declare(line))}\n\nPool the two after all?"
            ask(self, question, [("They mean the same", partial(self._declare, line))])
            return
        if not (place := problem.place):
            if problem.line:  # another program left the file unreadable
                mend_file(self, self._state.document.path, self._state.save)
            return
        self.show_tab(TAB_OF_KEY.get(str(place[0]), "Session"))
        if isinstance(self.body, Entries):
            if len(place) == 1 and not self._state.document.get(place):
                return
            self.body.select(place[1] if place[1:] and isinstance(place[1], int) else 0)
        if editor := self._editor_of(place):
            editor.setFocus()
            for area in [self.body, *self.body.findChildren(QScrollArea)]:
                if isinstance(area, QScrollArea):
                    area.ensureWidgetVisible(editor)
        elif place[-1] not in {"quiz", "items"} and problem.line:
            self.show_tab("File")
            if isinstance(self.body, SourceEditor):
                self.body.go_to(problem.line)

    def _declare(self, line: str) -> None:
        with self._state.editing() as document:
            declare_the_same(document, line)
        self._state.replaced.emit()

    def _editor_of(self, place: Place) -> QWidget | None:
        for form in self.body.findChildren(SettingsForm):
            for key, editor in form.editors.items():
                if place[: len(form.place) + 1] == (*form.place, key):
                    return editor
        return None

    def _show_problems(self) -> None:
        if (problems := self._state.problems) is None:
            return
        if self._state.changes:  # the notice takes their place
            self.verdict.hide()
            self.problems.hide()
            return
        mistakes = len(self._state.mistakes)
        if mistakes:
            verdict = f"{counted(mistakes, 'mistake')} to fix"
        else:
            verdict = f"✓ Ready to {ready_to(self._state.study)}"
        if len(problems) > mistakes:
            verdict += f" · {counted(len(problems) - mistakes, 'warning')}"
        say(self.verdict, verdict, "bad" if mistakes else "good")
        self.problems.clear()
        for problem in sorted(problems, key=lambda problem: problem.warning):
            text = str(problem)
            if advice := how_to_declare(problem.declaration):
                text = f"{text.removesuffix(advice)} Click here if both mean the same."
            item = QListWidgetItem(text, self.problems)
            item.setForeground(QColor(theme.WARN if problem.warning else theme.BAD))
            item.setData(Qt.ItemDataRole.UserRole, problem)
        self.problems.setVisible(bool(problems))
        self.problems.setFixedHeight({1: 44, 2: 76}.get(len(problems), 104))
