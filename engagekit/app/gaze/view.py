"""The stimulus under its heat map, the areas beside it, and their figures below."""

import itertools
import math
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QComboBox, QMenu, QWidget

from engagekit.analysis.gaze.areas import AreaShape, Corner
from engagekit.analysis.gaze.group import EVERYONE, StudyGaze
from engagekit.analysis.gaze.heat import TRAILING_S, heat_map
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.app.gaze.canvas import AreaCanvas, Tool
from engagekit.app.gaze.editor import AreaEditor
from engagekit.app.gaze.figures import AreaFigures
from engagekit.app.gaze.saving import figure_drawer
from engagekit.app.gaze.store import AreaStore
from engagekit.app.gaze.strip import AreaStrip
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label, row
from engagekit.app.widgets.dialogs import show_error
from engagekit.app.widgets.figures import save_figure
from engagekit.app.widgets.stage import StimulusStage

_WINDOWS_S = {f"Last {seconds:g} s": seconds for seconds in (TRAILING_S, 5.0, 10.0, 30.0)}
_WINDOWS_S |= {"Whole video": math.inf, "No heat map": 0.0}


class GazeView(QWidget):
    replay = pyqtSignal(Path, str, float)

    def __init__(self, state: OpenStudy, stage: StimulusStage, gaze: StudyGaze) -> None:
        super().__init__()
        self._state, self.stage, self._gaze = state, stage, gaze
        self._stimulus = gaze.stimuli[0]
        self._viewings: list[GazeViewing] = []
        self.store, self.canvas, self.strip = AreaStore(state, self), AreaCanvas(stage.seen), AreaStrip()
        self.editor, self.figures = AreaEditor(lambda: stage.place, self.store.undo), AreaFigures()
        self.stimuli, self.groups, self.windows = QComboBox(), QComboBox(), QComboBox()
        self.windows.addItems(_WINDOWS_S)
        self.people, self._menu = label("", "muted"), QMenu(self)
        self._lay_out()
        self.stimuli.activated.connect(lambda: self._open(0.0))
        self.groups.activated.connect(self._choose_group)
        self.windows.activated.connect(self._follow)
        stage.moved.connect(self._follow)
        self.strip.sought.connect(stage.seek)
        self.store.changed.connect(self._show_change)
        self.store.failed.connect(partial(show_error, self))
        self.canvas.drawn.connect(self._add)
        self.canvas.picked.connect(self._select)
        self.canvas.tool_dropped.connect(lambda: self.editor.choose(""))
        self.editor.picked.connect(self._go_to)
        self.editor.tool_chosen.connect(self._take_tool)
        for source in (self.canvas, self.editor):
            source.changed.connect(self.store.change)

    def _lay_out(self) -> None:
        for box in (self.stimuli, self.groups):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.setMaximumWidth(260)
        self.replay_button = button("Replay one person")
        self.replay_button.setMenu(self._menu)
        self.stage.controls.addWidget(self.people)
        tools = self.stimuli, self.groups, self.windows, None, self.replay_button
        left = column(self.stage, self.strip, spacing=6)
        left.setStretch(0, 1)
        middle = row(left, self.editor, spacing=14)
        middle.setStretch(0, 1)
        layout = column(row(*tools, button("Save figure…", self._save)), middle, self.figures)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.stage.show()

    def show_gaze(self, gaze: StudyGaze, failures: list[str]) -> None:
        """It stays on the same stimulus and place if it can."""
        self._gaze, self.figures.failures, earlier = gaze, failures, self.stimuli.currentData()
        self.stimuli.clear()
        titles = [stimulus.title for stimulus in gaze.stimuli]
        listed = {stimulus.id: number for number, stimulus in enumerate(self._state.study.stimuli)}
        seen = (stimulus for stimulus in gaze.stimuli if stimulus.has_gaze)
        for each in sorted(seen, key=lambda stimulus: listed.get(stimulus.id, len(listed))):
            self.stimuli.addItem(each.id if titles.count(each.title) > 1 else each.title, each.id)
        self.stimuli.setCurrentIndex(max(self.stimuli.findData(earlier), 0))
        self.store.read()
        self._open(self.stage.place if self.stimuli.currentData() == earlier else 0.0)

    def _open(self, place: float) -> None:
        stimulus = next(each for each in self._gaze.stimuli if each.id == self.stimuli.currentData())
        self._stimulus, group = stimulus, self.groups.currentText()
        if not place and stimulus.medium == "video":
            place = min(TRAILING_S, stimulus.length)  # the first moment with a whole window behind it
        words = "The file that people saw is not in the study any more."
        self.stage.show_file(stimulus.path, stimulus.medium, stimulus.length, place, words)
        self.strip.setVisible(stimulus.medium == "video")
        self.windows.clear()
        self.windows.addItems(_WINDOWS_S if stimulus.medium == "video" else ["Whole page", "No heat map"])
        self.groups.clear()
        self.groups.addItem(EVERYONE, ["", EVERYONE])
        for factor in self._gaze.factors_in(stimulus.viewings):
            for level in self._gaze.by_level(stimulus.viewings, factor):
                self.groups.addItem(f"{factor}: {level}", [factor, level])
        self.groups.setCurrentIndex(max(self.groups.findText(group), 0))
        self.groups.setVisible(self.groups.count() > 1)
        self.editor.choose("")
        self._choose_group()
        self._show_change(None)

    def _choose_group(self) -> None:
        factor, level = self.groups.currentData()
        self._viewings = self._gaze.by_level(self._stimulus.viewings, factor)[level]
        self._menu.clear()
        for viewing in self._viewings:
            others = [each for each in self._viewings if each.participant == viewing.participant]
            which = f", session {viewing.session}, stimulus {viewing.number}" if len(others) > 1 else ""
            self._menu.addAction(f"{viewing.participant}{which}", partial(self._replay, viewing))
        self._follow()

    def _replay(self, viewing: GazeViewing) -> None:
        self.stage.pause()
        self.replay.emit(self._gaze.recording_of(viewing), viewing.step, self.stage.place)

    @property
    def _page(self) -> int:
        return self.stage.page if self._stimulus.medium == "pages" else 0

    def _stretch(self) -> tuple[float, float, int]:
        """From, to and the page, of the heat map."""
        window_s, place = _WINDOWS_S.get(self.windows.currentText(), math.inf) or TRAILING_S, self.stage.place
        if self._page or math.isinf(window_s):
            return 0.0, math.inf, self._page
        return max(place - window_s, 0.0), place, 0

    def _follow(self) -> None:
        self.canvas.aspect, shapes = (
            self._stimulus.aspect(self._page),
            self._stimulus.shapes_of(self.store.shapes),
        )
        heat = heat_map(self._viewings, self.canvas.aspect, *self._stretch())
        self.canvas.shapes = [shape for shape in shapes if shape.is_on_show(self.stage.place, self._page)]
        self.canvas.set_heat(None if _WINDOWS_S.get(self.windows.currentText()) == 0 else heat.colours())
        everyone = len({viewing.participant for viewing in self._viewings})
        self.people.setText(f"Gaze from {heat.people} of {everyone} {'people' if everyone > 1 else 'person'}")
        self.strip.set_playhead(self.stage.place)

    def _take_tool(self, tool: Tool) -> None:
        self.canvas.set_tool(tool)
        if tool:
            self.stage.pause()
            self.canvas.setFocus()

    def _add(self, corners: tuple[Corner, ...], is_rectangle: bool) -> None:
        """On this page, or from this frame on."""
        taken = {shape.name for shape in self.store.shapes}
        name = next(name for number in itertools.count(1) if (name := f"Area {number}") not in taken)
        stimulus, place = self._stimulus, min(self.stage.place, self._stimulus.length - 1)
        from_s = 0.0 if self._page or place <= TRAILING_S else math.floor(place * 10) / 10
        self.editor.choose("")
        self.store.change(None, AreaShape(name, corners, is_rectangle, stimulus.id, "", self._page, from_s))
        self.editor.name.setFocus()
        self.editor.name.selectAll()

    def _go_to(self, shape: AreaShape) -> None:
        if not shape.is_on_show(self.stage.place, self._page):
            self.stage.seek(shape.page - 0.5 if shape.page else shape.from_s)
        self._select(shape)

    def _select(self, shape: AreaShape | None) -> None:
        shapes = self._stimulus.shapes_of(self.store.shapes)
        self.canvas.selected = selected = shape if shape in shapes else None
        self.editor.show_areas(
            self._stimulus, shapes, selected, len(self._gaze.versions_of(self._stimulus)) > 1
        )
        self.figures.point_out(selected.name if selected else "")
        self.strip.show_areas(self._stimulus.length, shapes, selected)
        self._follow()

    def _show_change(self, shape: AreaShape | None) -> None:
        self._select(shape)
        self.editor.undo_button.setEnabled(bool(self.store.history))
        self.figures.measure(self._gaze, self._stimulus, self.store.shapes, self.store.problem)

    def _save(self) -> None:
        """With a condition chosen, all levels of its factor stand side by side."""
        stimulus = self._stimulus
        groups = self._gaze.by_level(stimulus.viewings, self.groups.currentData()[0])
        draw = figure_drawer(self.stage, stimulus, groups, self._stretch(), self.canvas.shapes)
        save_figure(self, draw, f"gaze {stimulus.id}", self._state.folder, self._gaze.simulated)
