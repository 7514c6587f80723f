"""An open study: a sidebar, and its four pages, each built when it is first shown."""

from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QKeySequence
from PyQt6.QtWidgets import QFrame, QStackedWidget, QWidget

from engagekit.app.designer.notice import ChangeNotice
from engagekit.app.equipment import check_computer, try_devices
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label, on_key, reveal, row
from engagekit.app.widgets.dialogs import show_error
from engagekit.core.folder import session_folders

PAGES = ("Design", "Probes", "Participants", "Results")
_EDITORS = PAGES[:2]
"""The pages that stay within reach while an edit waits for a decision."""


class Workspace(QWidget):
    run = pyqtSignal(str, bool, int)
    replay = pyqtSignal(Path)
    replay_at = pyqtSignal(Path, str, float)
    left = pyqtSignal()

    def __init__(self, path: Path) -> None:
        state = OpenStudy(path)
        super().__init__()
        self.state = state
        state.setParent(self)
        state.failed.connect(lambda error: show_error(self, error))
        self._pages: dict[str, Any] = {}
        self._stack = QStackedWidget()
        self._tabs = {name: button(name, partial(self.show_page, name)) for name in PAGES}
        for tab in self._tabs.values():
            tab.setCheckable(True)
        self._name = label(state.study.name, "heading", wrap=True)
        self._name.setContentsMargins(8, 10, 8, 16)
        state.checked.connect(lambda: self._name.setText(state.study.name))
        tools = (
            button("Try out devices", lambda: try_devices(self, state.folder, state.study)),
            button("Check this computer", lambda: check_computer(self, state.folder, state.study.adapter)),
            button("Show the folder", lambda: reveal(state.folder)),
            button("Close the study", self.left.emit),
        )
        sidebar = QFrame()
        sidebar.setProperty("role", "sidebar")
        sidebar.setFixedWidth(184)
        sidebar.setLayout(column(self._name, *self._tabs.values(), None, *tools, spacing=2, margin=12))
        self.notice = ChangeNotice(state)
        body = column(self._stack, self.notice, spacing=12, margin=18)
        body.setStretch(0, 1)
        self.setLayout(row(sidebar, body, spacing=0))
        on_key(QKeySequence.StandardKey.Undo, state.undo, self)
        on_key(QKeySequence.StandardKey.Redo, state.redo, self)
        self.show_page("Participants" if session_folders(state.folder) else "Design")

    @property
    def page(self) -> Any:
        return self._stack.currentWidget()

    def show_page(self, name: str) -> Any:
        self.state.save()
        if self.state.changes and name not in _EDITORS and self._pages:
            name = next(shown for shown, page in self._pages.items() if page is self.page)
        if name not in self._pages:
            self._pages[name] = self._build(name)
            self._stack.addWidget(self._pages[name])
        for other, tab in self._tabs.items():
            tab.setChecked(other == name)
        self._stack.setCurrentWidget(self._pages[name])
        self.page.refresh()
        return self.page

    def catch_up(self) -> None:
        """After the user was in another window, where files may have changed."""
        self.state.refresh()
        if self.page in (self._pages.get("Participants"), self._pages.get("Results")):
            self.page.refresh()

    def _build(self, name: str) -> QWidget:
        if name == "Design":
            from engagekit.app.designer.page import DesignPage

            return DesignPage(self.state)
        if name == "Probes":
            from engagekit.app.editor.page import ProbesPage

            return ProbesPage(self.state)
        if name == "Participants":
            from engagekit.app.participants import ParticipantsPage

            page = ParticipantsPage(self.state)
            page.run.connect(self.run)
            page.replay.connect(self.replay)
            return page
        from engagekit.app.results.page import ResultsPage

        results = ResultsPage(self.state)
        results.replay.connect(self.replay)
        results.replay_at.connect(self.replay_at)
        return results
