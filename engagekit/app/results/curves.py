"""The stimulus, with the group's curves under it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtGui import QHideEvent, QShowEvent
from PyQt6.QtWidgets import QComboBox, QMenu, QSplitter, QWidget

from engagekit.analysis.curves.values import EVERYONE, Curve, Findings, HardMoment, PersonCurve
from engagekit.analysis.report.curve_charts import draw_curves
from engagekit.app.results import choice as choosing
from engagekit.app.results.choice import CurveChoice
from engagekit.app.results.lanes import CurveLanes
from engagekit.app.results.moments import MomentList
from engagekit.app.results.reading import level_colours
from engagekit.app.widgets import Card, button, column, label, on_key, panel, row
from engagekit.app.widgets.dialogs import ask
from engagekit.app.widgets.figures import save_figure
from engagekit.app.widgets.stage import StimulusStage

_LEGIBLE_PX = 14


def _offer(box: QComboBox, choices: Mapping[str, str], chosen: str | None) -> str:
    """Fill a list from values and their titles. Gives ``chosen`` if it is among them, or else the first."""
    with QSignalBlocker(box):
        box.clear()
        for value, title in choices.items():
            box.addItem(title, value)
        box.setCurrentIndex(max(box.findData(chosen), 0))
    return str(box.currentData() or "")


class CurvesTab(QWidget):
    replay = pyqtSignal(Path, str, float)
    """A recording, the showing's step key, and a place on its stimulus."""

    def __init__(self, findings: Findings, study: Path, choice: CurveChoice) -> None:
        super().__init__()
        self._findings, self._study, self._choice = findings, study, choice
        self._colours = level_colours(findings)
        self._timeline = choosing.timeline_for(findings, choice)
        self.stimulus = self._list("Stimulus", self._choose_timeline)
        self.version = self._list("Version", self._choose_version)
        self.split = self._list("Split by", self._choose_factor)
        self.person = self._list("Person", self._choose_person)
        self._split_name = label("Split by", "muted")
        self._replay = button("Replay", self._ask_replay)
        self._replay.setToolTip("Open this person's recording at the cursor")
        self._measures = QMenu(self)
        measures = button("Measures")
        measures.setMenu(self._measures)
        self._save = button("Save figure…", self._save_figure)
        self.stage, self.moments = StimulusStage(), MomentList()
        self.stage.seen.pages.text.least_em_px = _LEGIBLE_PX
        self.stage.controls.addWidget(self.version)
        self.stage.moved.connect(self._follow)
        self.moments.chosen.connect(self.show_moment)
        self.lanes: CurveLanes | None = None
        self._sheet = column(margin=10)
        sheet = Card()
        sheet.setLayout(self._sheet)

        top = row(self.stage, self.moments, spacing=16)
        top.setStretch(0, 2)
        top.setStretch(1, 3)
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.setChildrenCollapsible(False)
        splitter.setHandleWidth(8)
        splitter.addWidget(panel(top))
        splitter.addWidget(sheet)
        splitter.setSizes([3700, 6300])
        lists = self.stimulus, self._split_name, self.split, label("Person", "muted"), self.person
        layout = column(row(*lists, self._replay, None, measures, self._save), splitter)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        for key, steps in {"+": 1, "=": 1, "-": -1}.items():
            on_key(key, partial(self._zoom, steps), self)
        self._show_timeline()

    def show_person(self, participant: str) -> None:
        self._choice.participant = participant
        self._timeline = choosing.timeline_for(self._findings, self._choice)
        self._show_timeline()

    def show_moment(self, moment: HardMoment) -> None:
        """With a person chosen, their version stays."""
        choice = self._choice
        choice.stimulus = (not choice.participant and moment.stimulus) or choice.stimulus
        if moment.factor != EVERYONE:
            choice.factor = moment.factor
        if moment.timeline != self._timeline.id:
            self._choose_timeline(moment.timeline)
        else:
            if choice.stimulus != self.version.currentData():
                self._open_file()
            if moment.factor not in (EVERYONE, self.split.currentData()):
                self._show_curves()
        self.stage.seek(moment.peak)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._open_file()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.stage.unload()

    def _list(self, name: str, choose: Callable[[str], None]) -> QComboBox:
        box = QComboBox()
        box.setAccessibleName(name)
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        box.setMinimumWidth(110)
        box.setMaximumWidth(280)
        box.currentIndexChanged.connect(lambda: choose(box.currentData()))
        return box

    def _choose_timeline(self, name: str) -> None:
        self._timeline = next(each for each in self._findings.timelines if each.id == name)
        self._show_timeline()

    def _choose_version(self, stimulus: str) -> None:
        self._choice.stimulus = stimulus
        self._open_file()

    def _choose_factor(self, factor: str) -> None:
        self._choice.factor = factor
        self._show_curves()

    def _choose_person(self, participant: str) -> None:
        self._choice.participant = participant
        if self._take_their_version():
            self._open_file()
        self._show_curves()

    def _take_their_version(self) -> bool:
        """Whether that is another than the one that plays."""
        seen = choosing.versions_shown_to(self._findings, self._timeline.id, self._choice.participant)
        if seen and self._choice.stimulus not in seen:
            self._choice.stimulus = seen[0]
        return bool(seen) and self._choice.stimulus != self.version.currentData()

    def _choose_measure(self, name: str, shown: bool) -> None:
        self._choice.hidden = self._choice.hidden - {name} if shown else self._choice.hidden | {name}
        self._show_curves()

    def _show_timeline(self) -> None:
        findings, timeline, choice = self._findings, self._timeline, self._choice
        if choice.timeline != timeline.id:
            choice.timeline, choice.place = timeline.id, choosing.opening_place(findings, timeline)
            choice.stimulus = choosing.opening_version(findings, timeline, choice.stimulus)
        _offer(self.stimulus, {each.id: each.title for each in findings.timelines}, timeline.id)
        people = {name: name for name in choosing.people_on(findings, timeline.id)}
        choice.participant = _offer(self.person, {"": "Nobody"} | people, choice.participant)
        self._measures.clear()
        measures = {c.measure.name: c.measure.title for c in findings.curves if c.timeline == timeline.id}
        for name, title in measures.items():
            if action := self._measures.addAction(title.replace("&", "&&")):
                action.setCheckable(True)
                action.setChecked(name not in choice.hidden)
                action.toggled.connect(partial(self._choose_measure, name))
        others = [moment for moment in findings.other_moments if moment.timeline == timeline.id]
        self.moments.show_moments(timeline, findings.moments_on(timeline.id), others)
        self._take_their_version()
        self._open_file()
        self._show_curves()

    def _open_file(self) -> None:
        timeline, choice = self._timeline, self._choice
        files = {file.stimulus: file for file in timeline.files}
        titles = {file.title for file in timeline.files}
        names = {name: file.title if len(titles) == len(files) else name for name, file in files.items()}
        file = files[_offer(self.version, names, choice.stimulus)]
        self.version.setHidden(len(files) < 2)
        missing = f"The file of “{file.title}” is missing, or has changed since it was shown."
        words = file.title if timeline.medium == "activity" else missing
        if self.isVisible():
            self.stage.show_file(file.path, timeline.medium, timeline.length, choice.place, words)

    def _shown_curves(self) -> list[Curve]:
        curves = choosing.curves_on(self._findings, self._timeline.id, self.split.currentData())
        return [curve for curve in curves if curve.measure.name not in self._choice.hidden]

    def _show_curves(self) -> None:
        findings, timeline, choice = self._findings, self._timeline, self._choice
        factors = {factor: factor for factor in choosing.factors_on(findings, timeline.id)}
        _offer(self.split, factors | {EVERYONE: "Nothing"}, choice.factor)
        self.split.setHidden(not factors)
        self._split_name.setHidden(not factors)
        curves, moments = self._shown_curves(), findings.moments_on(timeline.id)
        lanes = CurveLanes(timeline, moments, curves, self._colours, choice.participant, findings.absent)
        lanes.sought.connect(self.stage.seek)
        lanes.set_place(choice.place)
        self._sheet.addWidget(lanes)
        if self.lanes:
            lanes.scroll_like(self.lanes)
            self.lanes.hide()
            self.lanes.deleteLater()
        self.lanes = lanes
        lanes.show()
        self._replay.setEnabled(bool(choice.participant))
        self._save.setEnabled(bool(curves))

    def _follow(self, place: float) -> None:
        self._choice.place = place
        if self.lanes:
            self.lanes.set_place(place)

    def _zoom(self, steps: int) -> None:
        if self.lanes:
            self.lanes.zoom.zoom(steps)

    def _ask_replay(self) -> None:
        def replay(showing: PersonCurve) -> None:
            self.stage.pause()
            self.replay.emit(showing.recording, showing.showing, self._choice.place)

        split = choosing.curves_on(self._findings, self._timeline.id, self.split.currentData())
        whole = choosing.curves_on(self._findings, self._timeline.id, EVERYONE)
        showings = choosing.showings_to([*whole, *split], name := self._choice.participant)
        if len(showings) == 1:
            replay(*showings.values())
        else:
            choices = [(words, partial(replay, showing)) for words, showing in showings.items()]
            ask(self, f"{name} saw this more than once. Which time?", choices)

    def _save_figure(self) -> None:
        findings, timeline, factor = self._findings, self._timeline.id, self.split.currentData()
        measures = list(dict.fromkeys(curve.measure.name for curve in self._shown_curves()))
        draw = partial(
            draw_curves, findings, timeline, factor, measures, participant=self._choice.participant
        )
        save_figure(self, draw, f"{timeline} {factor}", self._study, findings.simulated)
