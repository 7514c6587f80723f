"""The panel beside the designer's tabs: one participant's timeline, and the cell counts for a planned N."""

import html
from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QHeaderView, QSpinBox, QTabWidget, QTreeWidget, QTreeWidgetItem, QWidget

from engagekit.app.designer.preview import show_preview
from engagekit.app.open_study import OpenStudy
from engagekit.app.tasks import Task, in_background
from engagekit.app.widgets import button, column, label, panel, row, say, table, theme
from engagekit.core.progress import Progress
from engagekit.probes.session.steps import Step
from engagekit.probes.study.model import Study
from engagekit.probes.study.overview import (
    CellCounts,
    TimedSession,
    cell_counts,
    rough_time,
    stimulus_lengths_s,
    timeline,
)

_ROUGH = "Rough times. Double-click to preview."


def _spinner(name: str, value: int, most: int) -> QSpinBox:
    spinner = QSpinBox()
    spinner.setAccessibleName(name)
    spinner.setRange(1, most)
    spinner.setValue(value)
    return spinner


def _two_columns() -> QTreeWidget:
    made = table(["", ""])
    made.setHeaderHidden(True)
    made.setUniformRowHeights(False)
    made.setStyleSheet("QTreeView::item { padding: 3px; }")
    if header := made.header():
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
    return made


def _add_row(target: QTreeWidget, name: str, value: str, *, heading: bool = False) -> QTreeWidgetItem:
    item = QTreeWidgetItem(target, [name, value])
    item.setToolTip(0, f"<p>{html.escape(name)}</p>")
    item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    for number in (0, 1) if heading else ():
        font = item.font(number)
        font.setBold(True)
        item.setFont(number, font)
        item.setForeground(number, QColor(theme.ACCENT))
    return item


class OverviewPanel(QTabWidget):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state, self._study = state, state.study
        self._task: Task | None = None
        self._rows: list[tuple[Sequence[Step], int]] = []
        self.slot, self.people = _spinner("Participant", 1, 9999), _spinner("Planned participants", 24, 999)
        self.steps, self.cells = _two_columns(), _two_columns()
        self.steps.itemActivated.connect(self._preview)
        self._steps_note, self._cells_note = label(_ROUGH, "hint", wrap=True), label(wrap=True)
        chooser = row(label("Participant"), self.slot, None, button("Preview all", self._preview, "link"))
        self._add_tab("Timeline", panel(column(chooser, self.steps, self._steps_note, spacing=6)))
        chooser = row(label("Planned participants"), self.people, None)
        self._add_tab("Cell counts", panel(column(chooser, self.cells, self._cells_note, spacing=6)))
        self.setFixedWidth(264)
        for changed in (self.slot.valueChanged, self.people.valueChanged, self.currentChanged, state.checked):
            changed.connect(self._work_out)
        self._work_out()

    def _add_tab(self, name: str, page: QWidget) -> None:
        page.setContentsMargins(0, 8, 0, 0)
        self.addTab(page, name)

    def _work_out(self) -> None:
        if self._task:
            self._task.cancel()
        study, slot, people = self._state.study, self.slot.value(), self.people.value()

        def steps(_: Progress) -> tuple[Study, list[TimedSession]]:
            return study, timeline(study, slot, stimulus_lengths_s(study))

        if self.currentIndex() == 0:
            self._task = in_background(self, steps, self._show_timeline, self._give_up)
        else:
            self._task = in_background(
                self, lambda _: cell_counts(study, people), self._show_cells, self._give_up
            )

    def _give_up(self, _: Exception) -> None:
        """A study that is half made may have no timeline."""
        self._rows = []
        for listed, note in ((self.steps, self._steps_note), (self.cells, self._cells_note)):
            listed.clear()
            say(note, "This will show once the mistakes are fixed.", "hint")

    def _show_timeline(self, result: tuple[Study, list[TimedSession]]) -> None:
        self._study, sessions = result
        self.steps.clear()
        self._rows = []
        if own := sessions[0].levels:
            _add_row(self.steps, "\n".join(f"{name}: {level}" for name, level in own.items()), "")
            self._rows.append(([each.step for each in sessions[0].steps], 0))
        for session in sessions:
            steps = [each.step for each in session.steps]
            total = rough_time(session.duration_s) + ("+" if session.is_open_ended else "")
            _add_row(self.steps, session.title, total, heading=True)
            self._rows.append((steps, 0))
            for number, each in enumerate(session.steps):
                levels = ", ".join(
                    f"{name}: {level}" for name, level in each.step.levels.items() if name not in own
                )
                _add_row(self.steps, f"{each.title}\n    {levels}".rstrip(), rough_time(each.duration_s))
                self._rows.append((steps, number))
        say(self._steps_note, _ROUGH, "hint")

    def _show_cells(self, tables: list[CellCounts]) -> None:
        self.cells.clear()
        for counts in tables:
            _add_row(self.cells, counts.title, "", heading=True)
            for cell, people in counts.people.items():
                _add_row(self.cells, cell, str(people))
        about = "People in each cell. A dropout's place goes to the next person."
        say(self._cells_note, about if tables else "Nothing is varied: everyone gets the same.", "hint")

    def _preview(self) -> None:
        if self._rows:
            steps, number = self._rows[max(self.steps.currentIndex().row(), 0)]
            show_preview(self.window() or self, self._study, steps, number)
