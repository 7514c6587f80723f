"""A lane for each measure: what it is, its curves, and their values at the cursor."""

from collections.abc import Mapping, Sequence
from html import escape

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QLabel, QSizePolicy, QWidget

from engagekit.analysis.curves.values import Curve, HardMoment, Timeline
from engagekit.app.results.plots import CurvePlot, MomentRuler
from engagekit.app.results.reading import estimate_text, measure_title, number_text, point_at
from engagekit.app.results.zoom import CurveZoom
from engagekit.app.widgets import Part, column, label, panel, row, scrolling, theme

_NAME_PX = 184
_LONGEST_READOUT = "−0.0000 (−0.0000 to −0.0000), n = 000"
_SCROLL_BAR_PX = 10
_LOWEST_LANE_PX = 84


def _coloured(text: str, colour: str) -> QLabel:
    made = label(text)
    made.setStyleSheet(f"color: {colour}; font-size: 9pt;")
    return made


def _readout_px() -> int:
    return _coloured(_LONGEST_READOUT, theme.INK).sizeHint().width()


def _beside(width_px: int, *parts: Part) -> QWidget:
    side = panel(column(None, *parts, None, spacing=1))
    side.setFixedWidth(width_px)
    return side


def _group_text(curve: Curve, place: float) -> str:
    point = point_at(curve, place)
    if point is None or not curve.people[point]:
        return "no value here"
    return (
        f"{estimate_text(curve.mean[point], curve.low[point], curve.high[point])}, n = {curve.people[point]}"
    )


def _own_text(curves: Sequence[Curve], participant: str, place: float) -> str:
    values = [
        number_text(person.values[point]) if (point := point_at(curve, place)) is not None else "–"
        for curve in curves
        for person in curve.individuals
        if person.participant == participant
    ]
    return f"{participant}: {', '.join(values) or 'not measured'}"


def _absent_lines(absent: Mapping[str, str]) -> list[QLabel]:
    """Measures that are absent for one reason share a line."""
    titles = {reason: [title for title in absent if absent[title] == reason] for reason in absent.values()}
    heading = label("Not shown", "strong")
    heading.setContentsMargins(0, 10, 0, 0)
    lines = [label(f"{', '.join(names)}: {reason}", "hint", wrap=True) for reason, names in titles.items()]
    return [heading, *lines] if lines else []


class MeasureLane(QWidget):
    def __init__(
        self, plot: CurvePlot, curves: Sequence[Curve], colours: Sequence[str], participant: str, above: str
    ) -> None:
        """``above`` is the baseline of the lane before it."""
        super().__init__()
        self.plot, self._curves, self._participant = plot, curves, participant
        measure = curves[0].measure
        self._values = [_coloured("", colour) for colour in colours]
        self._own = _coloured("", theme.INK)
        title = label(measure_title(measure), "strong", wrap=True)
        baseline = "The same baseline as above." if measure.baseline == above else measure.baseline
        name = _beside(_NAME_PX, title, label(baseline, "small", wrap=True))
        name.setToolTip(f"<p>{escape(measure.baseline)}</p>")
        plot.setMinimumHeight(_LOWEST_LANE_PX)
        plot.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setLayout(row(name, plot, _beside(_readout_px(), *self._values, self._own), spacing=0))
        self._own.setVisible(bool(participant))

    def set_place(self, place: float) -> None:
        self.plot.set_playhead(place)
        for value, curve in zip(self._values, self._curves, strict=True):
            value.setText(_group_text(curve, place))
        if self._participant:
            self._own.setText(_own_text(self._curves, self._participant, place))


class CurveLanes(QWidget):
    """The lanes scroll, and the ruler stays."""

    sought = pyqtSignal(float)

    def __init__(
        self,
        timeline: Timeline,
        moments: Sequence[HardMoment],
        curves: Sequence[Curve],
        colours: Mapping[tuple[str, str], str],
        participant: str,
        absent: Mapping[str, str],
    ) -> None:
        super().__init__()
        self._timeline = timeline
        self.ruler = MomentRuler(timeline, moments)
        self.ruler.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.zoom, self.lanes, above = CurveZoom(timeline), [], ""
        for name in dict.fromkeys(curve.measure.name for curve in curves):
            own = [curve for curve in curves if curve.measure.name == name]
            plot = CurvePlot(timeline, moments, own, colours, participant)
            tints = [colours[curve.factor, curve.level] for curve in own]
            self.lanes.append(MeasureLane(plot, own, tints, participant, above))
            above = own[0].measure.baseline
        for axis in (self.ruler, *(lane.plot for lane in self.lanes)):
            axis.sought.connect(self.sought)
            axis.zoomed.connect(self.zoom.zoom)
            self.zoom.changed.connect(axis.show_stretch)

        levels = dict.fromkeys((curve.factor, curve.level) for curve in curves)
        legend = [_coloured(f"━ {key[1] or 'Everyone'}", colours[key]) for key in levels]
        theirs = (c.level for c in curves if any(one.participant == participant for one in c.individuals))
        if participant:
            within = ", ".join(filter(None, dict.fromkeys(theirs)))
            legend.append(_coloured(f"━ {participant}" + (f" ({within})" if within else ""), theme.INK))
        key = _beside(_readout_px() + _SCROLL_BAR_PX, self.zoom, label("Mean (95% interval), people", "hint"))
        heading = row(_beside(_NAME_PX, *legend), self.ruler, key, spacing=0)

        body = column(*self.lanes, *_absent_lines(absent), spacing=2)
        for number in range(len(self.lanes)):
            body.setStretch(number, 1)
        if not self.lanes:
            body.addStretch(1)
        self.area = scrolling(body)
        self.area.setProperty("role", "on-card")
        self.area.setVerticalScrollBarPolicy(
            Qt.ScrollBarPolicy.ScrollBarAlwaysOn
        )  # to line up with the ruler
        self.area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        bar = self.zoom.bar
        under = row(bar)
        under.setContentsMargins(
            _NAME_PX + round(self.ruler.x_of(0)), 0, _readout_px() + 2 * _SCROLL_BAR_PX, 0
        )
        layout = column(heading, self.area, under, spacing=2)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        bar.hide()
        self.zoom.changed.connect(lambda: bar.setVisible(bar.maximum() > 0))

    def scroll_like(self, other: "CurveLanes") -> None:
        if other._timeline == self._timeline:
            self.zoom.show_like(other.zoom)
        mine, theirs = self.area.verticalScrollBar(), other.area.verticalScrollBar()
        if mine and theirs:
            mine.setMaximum(theirs.maximum())  # its own range is known only once it is laid out
            mine.setValue(theirs.value())

    def set_place(self, place: float) -> None:
        self.zoom.follow(place)
        self.ruler.set_playhead(place)
        for lane in self.lanes:
            lane.set_place(place)
