"""Editing a list of tables: the list on the left, the chosen entry's form beside it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QScrollArea, QWidget

from engagekit.app.designer.removing import remove_entry
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label, panel, row, theme
from engagekit.probes.study.ids import free_name, step_names
from engagekit.probes.study.lines import Place


class Entries(QWidget):
    """``key`` names the list in the study, ``details`` builds an entry's form, ``empty`` shows for none."""

    def __init__(
        self,
        state: OpenStudy,
        key: str,
        name_of: Callable[[Any], str],
        details: Callable[[Place], Sequence[QWidget]],
        adders: Sequence[QWidget],
        empty: str | Callable[[], Sequence[QWidget]],
    ) -> None:
        super().__init__()
        self._state, self._key, self._empty = state, key, empty
        self._name_of, self._details = name_of, details
        self.list = QListWidget()
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._show)
        self._area = QScrollArea()
        self._area.setWidgetResizable(True)
        self._tools = [
            button("Up", partial(self._move, -1), "link"),
            button("Down", partial(self._move, 1), "link"),
            button("Duplicate", self._duplicate, "link"),
            button("Remove", self._remove, "link"),
        ]
        self._tools[2].setHidden(key == "devices")  # a study has one of each
        side = panel(column(*adders, self.list, row(*self._tools, None, spacing=0), spacing=6))
        side.setFixedWidth(224)
        self.setLayout(row(side, self._area, spacing=12))
        state.edited.connect(self._rename)
        state.checked.connect(self._rename)
        self.select(0)

    def add(self, *entries: dict[str, Any]) -> None:
        if entries:
            with self._state.editing() as document:
                for entry in entries:
                    document.append((self._key,), entry)
            self.select(len(self._entries) - 1)

    def add_copy(self, position: int, **changes: Any) -> None:
        """Just after the original, under a name of its own."""
        study = self._state.study
        taken = {*step_names(study), *(entry.id for entry in self._entries)}
        name = {"id": free_name(self._entries[position].id, taken)}
        with self._state.editing() as document:
            copy = name | document.get((self._key, position)) | name | changes
            last = document.append((self._key,), {k: value for k, value in copy.items() if value is not None})
            if last > position + 1:
                document.move((self._key,), last, position + 1)
        self.select(position + 1)

    def select(self, position: int) -> None:
        self.list.blockSignals(True)
        self.list.clear()
        self.list.addItems([""] * len(self._entries))
        self.list.setCurrentRow(min(position, self.list.count() - 1))
        self.list.blockSignals(False)
        self._rename()
        self._show(self.list.currentRow())

    @property
    def _entries(self) -> list[Any]:
        return list(getattr(self._state.study, self._key))

    def _rename(self) -> None:
        wrong = {problem.place[:2] for problem in self._state.last_problems if not problem.warning}
        for position, entry in enumerate(self._entries):
            if item := self.list.item(position):
                item.setText(self._name_of(entry))
                item.setSizeHint(QSize(0, 2 * self.fontMetrics().lineSpacing() + 14))
                item.setForeground(QColor(theme.BAD if (self._key, position) in wrong else theme.INK))

    def _show(self, position: int) -> None:
        if chosen := position >= 0:
            parts = self._details((self._key, position))
        else:
            parts = (
                [label(self._empty, "muted", wrap=True)] if isinstance(self._empty, str) else self._empty()
            )
        if old := self._area.takeWidget():
            old.deleteLater()
        self._area.setWidget(panel(column(*parts, None, spacing=12)))
        up, down, *others = self._tools
        up.setEnabled(position > 0)
        down.setEnabled(chosen and position < self.list.count() - 1)
        for tool in others:
            tool.setEnabled(chosen)

    def _move(self, by: int) -> None:
        position = self.list.currentRow()
        with self._state.editing() as document:
            if self._key == "sessions":  # a block that names none would otherwise stay with the first
                for number, block in enumerate(self._state.study.blocks):
                    document.set(("blocks", number, "session"), block.session or self._entries[0].id)
            document.move((self._key,), position, position + by)
        self.select(position + by)

    def _duplicate(self) -> None:
        self.add_copy(self.list.currentRow(), topic=None)

    def _remove(self) -> None:
        position = self.list.currentRow()
        remove_entry(self, self._state, (self._key, position), partial(self.select, position))
