"""Editing a list of tables: the list on the left, the chosen entry's form beside it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from PyQt6.QtCore import QSize, Qt, QTimer
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QScrollArea, QWidget

from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, card, column, label, panel, row, theme
from engagekit.app.widgets.forms import SettingsForm
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.ids import new_question_id, questions_at, write_question_ids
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
        empty: str,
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
            button("Remove", self._remove, "link"),
        ]
        side = panel(column(*adders, self.list, row(*self._tools, None)))
        side.setFixedWidth(250)
        self.setLayout(row(side, self._area, spacing=16))
        state.edited.connect(self._rename)
        state.checked.connect(self._rename)
        self.select(0)

    def add(self, *entries: dict[str, Any]) -> None:
        with self._state.editing() as document:
            for entry in entries:
                document.append((self._key,), entry)
        self.select(len(self._entries) - 1)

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
        return list(getattr(self._state.study, "stimuli" if self._key == "videos" else self._key))

    def _rename(self) -> None:
        wrong = {problem.place[:2] for problem in self._state.mistakes}
        for position, entry in enumerate(self._entries):
            if item := self.list.item(position):
                item.setText(self._name_of(entry))
                item.setSizeHint(QSize(0, 2 * self.fontMetrics().lineSpacing() + 18))
                item.setForeground(QColor(theme.BAD if (self._key, position) in wrong else theme.INK))

    def _show(self, position: int) -> None:
        chosen = position >= 0
        parts = self._details((self._key, position)) if chosen else [label(self._empty, "muted", wrap=True)]
        if old := self._area.takeWidget():
            old.deleteLater()
        self._area.setWidget(panel(column(*parts, None, spacing=12)))
        up, down, remove = self._tools
        up.setEnabled(position > 0)
        down.setEnabled(chosen and position < self.list.count() - 1)
        remove.setEnabled(chosen)

    def _move(self, by: int) -> None:
        position = self.list.currentRow()
        with self._state.editing() as document:
            document.move((self._key,), position, position + by)
        self.select(position + by)

    def _remove(self) -> None:
        position = self.list.currentRow()
        with self._state.editing() as document:
            document.remove((self._key, position))
        self.select(position)


class Questions(QWidget):
    """The questions of a quiz or a questionnaire, one under another."""

    def __init__(self, state: OpenStudy, place: Place, keys_of: Callable[[Any], Sequence[str]]) -> None:
        super().__init__()
        self._state, self._place, self._keys_of = state, place, keys_of
        self._shown: list[Sequence[str]] = []
        self._body = QWidget()
        self._layout = column(self._body, row(button("Add a question", self._add), None))
        self.setLayout(self._layout)
        self._build()
        state.edited.connect(self._follow_kinds)

    def _keys_of_each(self) -> list[Sequence[str]]:
        return [self._keys_of(question) for question in questions_at(self._state.study, self._place)]

    @contextmanager
    def _rearranging(self) -> Iterator[StudyDocument]:
        with self._state.editing() as document:
            write_question_ids(document, self._state.study, self._place)
            yield document

    def _follow_kinds(self) -> None:
        if self._keys_of_each() != self._shown:
            self._build()

    def _build(self) -> None:
        self._shown = self._keys_of_each()
        cards = []
        for position, keys in enumerate(self._shown):
            up = button("Up", partial(self._move_up, position), "link")
            up.setEnabled(position > 0)
            remove = button("Remove", partial(self._remove, position), "link")
            heading = row(label(f"Question {position + 1}", "strong"), None, up, remove)
            cards.append(card(heading, SettingsForm(self._state, (*self._place, position), keys)))
        old, self._body = self._body, panel(column(*cards, spacing=12))
        self._layout.replaceWidget(old, self._body)
        old.hide()
        old.deleteLater()

    def _add(self) -> None:
        with self._rearranging() as document:
            document.append(self._place, {"id": new_question_id(self._state.study, self._place), "text": ""})
        QTimer.singleShot(0, self._enter_last)  # once it has been laid out

    def _enter_last(self) -> None:
        forms = self._body.findChildren(SettingsForm)
        for form in forms[-1:]:
            form.editors["text"].setFocus()
            for area in (self.window() or self).findChildren(QScrollArea):
                if area.isAncestorOf(form):
                    area.ensureWidgetVisible(form)

    def _remove(self, position: int) -> None:
        with self._rearranging() as document:
            document.remove((*self._place, position))

    def _move_up(self, position: int) -> None:
        with self._rearranging() as document:
            document.move(self._place, position, position - 1)
        self._build()
