"""Editors for references and conditions. Each is given its choices anew after every edit."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QGridLayout, QMenu, QPushButton, QWidget

from engagekit.app.widgets import Part, button, column, label, panel, row
from engagekit.app.widgets.forms import Choices, DropDown, Store, with_unknown
from engagekit.core.design import Factor

_LETTERS_ACROSS = 44


def tick_box(text: str, ticked: bool, on_click: Callable[[bool], object]) -> QCheckBox:
    tick = QCheckBox(text.replace("&", "&&"))
    tick.setChecked(ticked)
    tick.clicked.connect(on_click)
    return tick


def menu_button(
    text: str, actions: Sequence[tuple[str, Callable[[], object]]], role: str = ""
) -> QPushButton:
    made = button(text, role=role)
    menu = QMenu(made)
    for words, action in actions:
        menu.addAction(words.replace("&", "&&"), action)
    made.setMenu(menu)
    made.setEnabled(bool(actions))
    return made


class Rebuilt(QWidget):
    """Holds one body, which can be exchanged for another."""

    def __init__(self) -> None:
        super().__init__()
        self._body = QWidget()
        self._layout = column(self._body)
        self.setLayout(self._layout)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def fill(self, *parts: Part, spacing: int = 6) -> None:
        old, self._body = self._body, panel(column(*parts, spacing=spacing))
        if old.isAncestorOf(self.focusWidget()):
            self.setFocus()  # or the next field would take it, and the form would scroll there
        self._layout.replaceWidget(old, self._body)
        self._body.show()
        old.hide()
        old.deleteLater()


class TickList(Rebuilt):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._choices: Choices | None = None
        self._ticks: list[tuple[Any, QCheckBox]] = []

    def offer(self, choices: Choices, values: Sequence[Any]) -> None:
        choices = with_unknown(choices, values)
        if choices != self._choices:
            self._choices = choices
            self._ticks = [(value, tick_box(words, False, self._ticked)) for value, words in choices]
            grid = QGridLayout()
            grid.setContentsMargins(0, 4, 0, 4)
            across = max(_LETTERS_ACROSS // (max((len(words) for _, words in choices), default=0) + 6), 1)
            for number, (_, tick) in enumerate(self._ticks):
                tick.setMinimumWidth(48)  # a long option is cut short, and does not widen the form
                grid.addWidget(tick, *divmod(number, across))
            if across > 1:
                grid.setColumnStretch(across, 1)
            self.fill(grid if choices else label("There is nothing to choose from yet.", "muted"))
        for value, tick in self._ticks:
            tick.setChecked(value in values)

    def _ticked(self, _: bool) -> None:
        self._store([value for value, tick in self._ticks if tick.isChecked()])


class OrderedList(Rebuilt):
    """Choices in an order, each as often as is wanted."""

    def __init__(self, store: Store, adding: Callable[[Sequence[Any]], QWidget]) -> None:
        super().__init__()
        self._store, self._adding = store, adding
        self._choices: Choices | None = None
        self._values: list[Any] = []
        self._boxes: list[DropDown] = []

    def offer(self, choices: Choices, values: Sequence[Any]) -> None:
        self._values = list(values)
        if choices != self._choices or len(values) != len(self._boxes):
            self._choices = choices
            self._boxes = [DropDown(partial(self._change, number)) for number in range(len(values))]
            actions = [(words, partial(self._add, value)) for value, words in choices]
            self.fill(*map(self._line, range(len(values))), row(self._adding(actions), None), spacing=4)
        for box, value in zip(self._boxes, values, strict=True):
            box.offer(choices, value)

    def _line(self, number: int) -> Part:
        up = button("↑", partial(self._move_up, number), "link")
        up.setEnabled(number > 0)
        up.setToolTip("Move up")
        out = button("✕", partial(self._take_out, number), "link")
        out.setToolTip("Take out")
        line = row(label(f"{number + 1}.", "muted"), self._boxes[number], up, out, spacing=4)
        line.setStretch(1, 1)
        return line

    def _add(self, value: Any) -> None:
        self._store([*self._values, value])

    def _change(self, number: int, value: Any) -> None:
        self._store([*self._values[:number], value, *self._values[number + 1 :]])

    def _take_out(self, number: int) -> None:
        self._store([*self._values[:number], *self._values[number + 1 :]])

    def _move_up(self, number: int) -> None:
        values = list(self._values)
        values.insert(number - 1, values.pop(number))
        self._store(values)


class Conditions(Rebuilt):
    """A line for each factor: ticks for ``only``, or one level for ``set``."""

    def __init__(self, store: Store, *, several: bool) -> None:
        super().__init__()
        self._store, self._several = store, several
        self._value: dict[str, Any] = {}
        self._editors: dict[str, TickList | DropDown] = {}

    def offer(self, factors: Sequence[Factor], value: Mapping[str, Any]) -> None:
        self._value = dict(value)
        offered = (f for f in factors if self._several or f.assign == "set" or f.id in value)
        levels = {factor.id: factor.levels for factor in offered}
        levels |= {name: [] for name in value if name not in levels}
        if levels.keys() != self._editors.keys():
            kind = TickList if self._several else DropDown
            self._editors = {name: kind(partial(self._change, name)) for name in levels}
            grid = QGridLayout()
            grid.setColumnStretch(1, 1)
            for number, (name, editor) in enumerate(self._editors.items()):
                title = label(f"{name} is", "muted")
                title.setMinimumHeight(28)
                grid.addWidget(title, number, 0, Qt.AlignmentFlag.AlignTop)
                grid.addWidget(editor, number, 1)
            self.fill(grid)
        for name, editor in self._editors.items():
            choices = [(level, level) for level in levels[name]]
            if isinstance(editor, TickList):
                editor.offer(choices, value.get(name, []))
            else:
                editor.offer([("", "Not set here"), *choices], value.get(name, ""))

    def _change(self, factor: str, chosen: Any) -> None:
        conditions = (self._value | {factor: chosen}).items()
        self._store({name: v[0] if isinstance(v, list) and len(v) == 1 else v for name, v in conditions if v})
