"""The designer: tabs of forms, the file's own text, and what the check finds."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QTabBar, QWidget

from engagekit.app.designer.entries import Entries
from engagekit.app.designer.form import SettingsForm
from engagekit.app.designer.overview import OverviewPanel
from engagekit.app.designer.questions import Questions, scroll_to
from engagekit.app.designer.source import SourceEditor, file_tab, mend_file
from engagekit.app.designer.tabs import TAB_OF_KEY, TABS
from engagekit.app.designer.wording import message_in_words, problem_in_words
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label, row, say, theme
from engagekit.app.widgets.dialogs import ask
from engagekit.core.text import counted
from engagekit.probes.study.changes import declare_the_same, how_to_declare
from engagekit.probes.study.lines import Place
from engagekit.probes.study.rules import Problem, ready_to, why_only_rehearse

_NAMES = [*TABS, "File"]
_TABLES = {*(name.lower() for name in TABS), "probe", "practice", "screen", "opt_ins"}


class DesignPage(QWidget):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self._tabs = QTabBar()
        self._tabs.setExpanding(False)
        self._tabs.setDrawBase(False)
        self._tabs.setStyleSheet("QTabBar::tab { padding: 8px 11px; }")
        for name in _NAMES:
            self._tabs.addTab(name)
        self._tabs.currentChanged.connect(self.refresh)
        self.body = QWidget()
        self._shown_tab = ""
        self._rows: dict[str, int] = {}
        """The entry that was last chosen on each tab."""
        self.verdict = label("Checking…", "muted", wrap=True)
        self.problems = QListWidget()
        self.problems.setWordWrap(True)
        self.problems.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.problems.setStyleSheet("QListWidget { padding: 0 6px; } QListWidget::item { padding: 3px 0; }")
        self.problems.hide()
        self.problems.itemClicked.connect(lambda item: self.reveal(item.data(Qt.ItemDataRole.UserRole)))
        saved = label("Changes are saved as you make them.", "hint")
        history = button("Undo", state.undo, "link"), button("Redo", state.redo, "link")
        heading = row(label("Design", "title"), self.verdict, saved, *history, spacing=12)
        heading.setStretch(1, 1)
        self.overview = OverviewPanel(state)
        self._layout = column(self.body, self.problems)
        self._layout.setStretch(0, 1)
        self.setLayout(whole := column(heading, self._tabs, row(self._layout, self.overview, spacing=14)))
        whole.setStretch(2, 1)
        state.checked.connect(self._show_problems)
        state.replaced.connect(self.refresh)
        self._show_problems()

    def show_tab(self, name: str) -> None:
        self._tabs.setCurrentIndex(_NAMES.index(name))

    def refresh(self) -> None:
        """Only the tab on show exists, so no form can hold a stale value."""
        if isinstance(old := self.body, Entries):
            self._rows[self._shown_tab] = max(old.list.currentRow(), 0)
        self._shown_tab = _NAMES[self._tabs.currentIndex()]
        self.body = TABS.get(self._shown_tab, file_tab)(self._state)
        if isinstance(self.body, Entries) and (last := self._rows.get(self._shown_tab)):
            self.body.select(last)
        self._layout.replaceWidget(old, self.body)
        old.hide()
        self.body.show()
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
        self.show_tab(TAB_OF_KEY.get(str(place[0]), "Study"))
        if isinstance(self.body, Entries):
            self.body.select(place[1] if place[1:] and isinstance(place[1], int) else 0)
        questions = next(filter(QWidget.isVisible, self.body.findChildren(Questions)), None)
        if not (questions and (place[:3] == questions.place or place[::2] == ("questionnaires", "file"))):
            questions = None
        if questions and place[3:] and isinstance(place[3], int):
            questions.open(place[3])
        is_whole = isinstance(place[-1], int) or (len(place) == 1 and place[0] in _TABLES)
        if target := self._editor_of(place) or (questions if is_whole or len(place) == 3 else None):
            target.setFocus()
            scroll_to(target)
        elif problem.line and not is_whole:  # a key that no form has, such as a misspelt one
            self.show_tab("File")
            if isinstance(self.body, SourceEditor):
                self.body.go_to(problem.line)

    def _declare(self, line: str) -> None:
        with self._state.editing() as document:
            declare_the_same(document, line)
        self._state.replaced.emit()

    def _editor_of(self, place: Place) -> QWidget | None:
        for form in filter(QWidget.isVisible, self.body.findChildren(SettingsForm)):
            for key, editor in form.editors.items():
                if place[: len(form.place) + 1] == (*form.place, key):
                    return editor
        return None

    def _show_problems(self) -> None:
        if (problems := self._state.problems) is None:
            return
        if self._state.changes:  # the notice takes their place
            say(self.verdict, "Not saved yet", "warn")
            self.problems.hide()
            return
        study, mistakes = self._state.study, len(self._state.mistakes)
        hindrance = "" if mistakes else why_only_rehearse(study)
        if mistakes:
            verdict = f"{counted(mistakes, 'mistake')} to fix"
        else:
            verdict = f"{'' if hindrance else '✓ '}Ready to {ready_to(study)}"
        if len(problems) > mistakes:
            verdict += f" · {counted(len(problems) - mistakes, 'warning')}"
        if hindrance:
            verdict += f". {message_in_words(hindrance)}"
        say(self.verdict, verdict, "bad" if mistakes else "warn" if hindrance else "good")
        self.problems.clear()
        for problem in sorted(problems, key=lambda problem: problem.warning):
            shown = problem
            if advice := how_to_declare(problem.declaration):
                message = f"{problem.message.removesuffix(advice)} Click here if both mean the same."
                shown = replace(problem, message=message)
            item = QListWidgetItem(problem_in_words(study, shown), self.problems)
            item.setForeground(QColor(theme.WARN if problem.warning else theme.BAD))
            item.setData(Qt.ItemDataRole.UserRole, problem)
        self.problems.setVisible(bool(problems))
        self.problems.setFixedHeight({1: 48, 2: 64}.get(len(problems), 84))
