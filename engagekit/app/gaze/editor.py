"""The panel beside the picture: drawing tools, the list of areas, and the selected one's name and times."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.areas_file import LONGEST_NAME
from engagekit.analysis.gaze.group import GazeStimulus
from engagekit.app.gaze.canvas import Tool
from engagekit.app.widgets import button, column, fill_table, label, mouse_button, panel, row, say, table
from engagekit.core.numbers import parse_time
from engagekit.core.text import clock_text

_HINTS: dict[Tool, str] = {
    "": "Choose a shape, and draw it on the picture.",
    "rectangle": "Drag from one corner to the other.",
    "polygon": "Click each corner, then the first again.",
}


def _time_text(seconds: float) -> str:
    return "" if math.isinf(seconds) else clock_text(seconds, 3).rstrip("0").rstrip(".")


class AreaEditor(QWidget):
    tool_chosen = pyqtSignal(str)
    picked = pyqtSignal(object)
    changed = pyqtSignal(object, object)
    """A shape, and what it became; None if it is to be deleted."""

    def __init__(self, place: Callable[[], float], undo: Callable[[], object]) -> None:
        super().__init__()
        self.setFixedWidth(300)
        self._shapes: Sequence[AreaShape] = ()
        self._selected: AreaShape | None = None
        self._stimulus: GazeStimulus | None = None
        self._tool: Tool = ""
        tools: tuple[Tool, ...] = "rectangle", "polygon"
        self.tools = {tool: mouse_button(tool.capitalize(), partial(self._toggle, tool)) for tool in tools}
        for each in self.tools.values():
            each.setCheckable(True)
        self.undo_button = mouse_button("Undo", undo, "link")
        self.hint = label("", "hint", wrap=True)
        self.list = table(["Area", "On show"])
        self.list.setHeaderHidden(True)
        self.list.setMinimumHeight(60)
        self.list.itemClicked.connect(lambda: self.picked.emit(self._shapes[self.list.currentIndex().row()]))
        self.name, self.start, self.end = QLineEdit(), QLineEdit(), QLineEdit()
        self.name.setPlaceholderText("Name")
        self.name.setMaxLength(LONGEST_NAME)
        self.name.setToolTip("Shapes with the same name count as one area.")
        self.start.setPlaceholderText("start")
        self.end.setPlaceholderText("end")
        self.versions = QCheckBox("On every version of this topic")
        self.versions.clicked.connect(self._apply)
        times = QGridLayout()
        times.setContentsMargins(0, 0, 0, 0)
        times.setHorizontalSpacing(4)
        for number, (title, field) in enumerate((("From", self.start), ("to", self.end))):
            now = mouse_button("Now", partial(self._set_to, field, place), "link")
            now.setToolTip("The video's present position")
            for at, widget in enumerate((label(title), field, now), 3 * number):
                times.addWidget(widget, 0, at)
        for field in (self.name, self.start, self.end):
            field.editingFinished.connect(self._apply)
        self._times = panel(times)
        self.delete_button = button("Delete", lambda: self.changed.emit(self._selected, None), "danger")
        self._form = panel(column(row(self.name, self.delete_button), self._times, self.versions, spacing=6))
        layout = column(row(*self.tools.values(), None, self.undo_button), self.hint, self.list, self._form)
        layout.setStretch(2, 1)
        self.setLayout(layout)

    def show_areas(
        self, stimulus: GazeStimulus, shapes: Sequence[AreaShape], selected: AreaShape | None, versions: bool
    ) -> None:
        """``versions`` is whether its topic has others."""
        self._stimulus, self._shapes, self._selected = stimulus, shapes, selected
        items = fill_table(self.list, ([shape.name, shape.when()] for shape in shapes))
        self.list.setColumnWidth(0, 165)
        if selected:
            self.list.setCurrentItem(items[shapes.index(selected)])
            self.name.setText(selected.name)
            self.start.setText(_time_text(selected.from_s))
            self.end.setText(_time_text(selected.to_s))
            self.versions.setChecked(bool(selected.topic))
        self._form.setVisible(selected is not None)
        self._times.setVisible(stimulus.medium == "video")
        self.versions.setVisible(versions or self.versions.isChecked())
        self._hint()

    def choose(self, tool: Tool) -> None:
        self._tool = tool
        for name, each in self.tools.items():
            each.setChecked(name == tool)
        self._hint()
        self.tool_chosen.emit(tool)

    def _toggle(self, tool: Tool) -> None:
        self.choose("" if tool == self._tool else tool)

    def _hint(self) -> None:
        is_editing = self._selected and not self._tool
        say(self.hint, "Drag the area or one of its corners." if is_editing else _HINTS[self._tool], "hint")

    def _set_to(self, field: QLineEdit, place: Callable[[], float]) -> None:
        field.setText(_time_text(round(place(), 2)))
        self._apply()

    def _apply(self) -> None:
        if not (old := self._selected) or not (stimulus := self._stimulus):
            return
        try:
            from_s = parse_time(self.start.text()) if self.start.text().strip() else 0.0
            to_s = parse_time(self.end.text()) if self.end.text().strip() else math.inf
            if from_s >= min(to_s, stimulus.length) and stimulus.medium == "video":
                raise ValueError("It must begin before it ends, and before the video does.")
        except ValueError as error:
            say(self.hint, f"Not changed. {error}", "bad")
            return
        topic = stimulus.topic if self.versions.isChecked() else ""
        new = replace(old, name=self.name.text().strip() or old.name, from_s=from_s, to_s=to_s)
        if (new := replace(new, topic=topic, stimulus="" if topic else stimulus.id)) != old:
            self.changed.emit(old, new)
