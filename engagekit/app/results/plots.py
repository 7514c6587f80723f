"""Curves drawn along a stimulus, and the ruler that they share. Moving the cursor draws nothing anew."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QPainter, QPen, QPolygonF, QWheelEvent

from engagekit.analysis.curves.values import Curve, HardMoment, Timeline
from engagekit.app.results.reading import plotted_range, round_values, tick_text, unbroken_runs
from engagekit.app.widgets import theme
from engagekit.app.widgets.time_axis import TimeAxis, WheelZoom, tinted
from engagekit.core.streams import Floats

_VALUES_PX = 54
_PEOPLE_PX = 12
_WHISKER_PX = 7
_DOTS_FROM_PX = 28
"""Points that lie this far apart are each marked."""
_PAGE_NUMBER_PX = 44
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class StimulusAxis(TimeAxis):
    """Runs along a timeline, in seconds or in pages."""

    zoomed = pyqtSignal(int)
    playhead_top_px = 0

    def __init__(self, timeline: Timeline, moments: Sequence[HardMoment]) -> None:
        super().__init__(_VALUES_PX)
        self.end_s, self._paged, self._moments = timeline.length, timeline.medium == "pages", moments
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._wheel = WheelZoom(self.zoomed.emit)

    def show_stretch(self, start: float, end: float) -> None:
        self.start_s, self.end_s = start, end
        self.update()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if not self._wheel.takes(event):
            super().wheelEvent(event)

    def ticks(self) -> list[tuple[float, str]]:
        if not self._paged:
            return super().ticks()
        step = math.ceil(_PAGE_NUMBER_PX / (self.x_of(1) - self.x_of(0)))
        pages = range(math.ceil(self.start_s - 0.5), math.floor(self.end_s + 0.5), step)
        return [(page + 0.5, f"p. {page + 1}") for page in pages]


class MomentRuler(StimulusAxis):
    """The scrubbing bar, with the hardest moments numbered on it."""

    def __init__(self, timeline: Timeline, moments: Sequence[HardMoment]) -> None:
        super().__init__(timeline, moments)
        self.setFixedHeight(38)
        self.setAccessibleName("Place in the stimulus")

    def draw(self, painter: QPainter, area: QRectF) -> None:
        painter.fillRect(area.adjusted(0, 6, 0, -6), QColor(theme.LINE))
        for number, moment in reversed(list(enumerate(self._moments, 1))):
            box = self.stretch(moment.start, moment.end, area.adjusted(0, 1, 0, -1))
            if box.isEmpty():
                continue
            widening = max(16 - box.width(), 0) / 2
            box.adjust(-widening, 0, widening, 0)
            painter.setPen(QColor(theme.CARD))
            painter.setBrush(QColor(theme.BAD))
            painter.drawRoundedRect(box, 3, 3)
            box.setWidth(min(box.width(), 18))  # the cursor opens near the middle, and would hide the number
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(number))


class CurvePlot(StimulusAxis):
    """One measure: each condition's mean and interval, and under them the people behind each point."""

    ruler_px = 0

    def __init__(
        self,
        timeline: Timeline,
        moments: Sequence[HardMoment],
        curves: Sequence[Curve],
        colours: Mapping[tuple[str, str], str],
        participant: str,
    ) -> None:
        super().__init__(timeline, moments)
        self._curves = [(curve, colours[curve.factor, curve.level]) for curve in curves]
        self._lone = [all(len(run) == 1 for run in unbroken_runs(curve, curve.mean)) for curve in curves]
        self._own = [
            (curve, person.values, colour)
            for curve, colour in self._curves
            for person in curve.individuals
            if person.participant == participant
        ]
        self._low, self._high = plotted_range(curves, [values for _, values, _ in self._own])
        self._area = QRectF()

    def draw(self, painter: QPainter, area: QRectF) -> None:
        self._area = area.adjusted(0, 6, 0, -_PEOPLE_PX - 10)
        for moment in self._moments:
            painter.fillRect(self.stretch(moment.start, moment.end, area), tinted(theme.BAD, 14))
        self._draw_grid(painter)
        self._draw_people(painter, QRectF(area.left(), self._area.bottom() + 6, area.width(), _PEOPLE_PX))
        painter.setClipRect(self._area.adjusted(-4, -4, 4, 2))
        for curve, colour in self._curves:
            self._draw_interval(painter, curve, colour)
        for curve, colour in self._curves:
            self._draw_line(painter, curve, curve.mean, QPen(tinted(colour, 130 if self._own else 255), 2))
        for curve, values, colour in self._own:
            # Someone who saw it in two conditions has two curves, which their colours must tell apart.
            ink = QColor(colour).darker(170) if len(self._own) > 1 else QColor(theme.INK)
            self._draw_line(painter, curve, values, QPen(ink, 1.5))

    def _y_of(self, value: float) -> float:
        return self._area.bottom() - self._area.height() * (value - self._low) / (self._high - self._low)

    def _points(self, curve: Curve, values: Floats, run: Sequence[int]) -> list[QPointF]:
        middles = (curve.starts + curve.ends) / 2
        # Conditions stand side by side at probes, where one's interval would hide the other's.
        number = next(n for n, (each, _) in enumerate(self._curves) if each is curve)
        aside_px = _WHISKER_PX * (number - (len(self._curves) - 1) / 2) if self._lone[number] else 0
        return [QPointF(self.x_of(middles[point]) + aside_px, self._y_of(values[point])) for point in run]

    def _draw_grid(self, painter: QPainter) -> None:
        area = self._area
        for value in round_values(self._low, self._high, max(4, int(area.height() / 24))):
            y = self._y_of(value)
            painter.setPen(tinted(theme.MUTED, 110 if value == 0 else 32))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(QRectF(0, y - 7, area.left() - 6, 14), _RIGHT, tick_text(value))

    def _draw_people(self, painter: QPainter, strip: QRectF) -> None:
        most = max(int(curve.people.max(initial=1)) for curve, _ in self._curves)
        painter.setPen(QColor(theme.MUTED))
        painter.drawText(QRectF(0, strip.top(), strip.left() - 6, strip.height()), _RIGHT, f"n ≤ {most}")
        painter.setClipRect(strip)
        painter.setPen(Qt.PenStyle.NoPen)
        height = strip.height() / len(self._curves)
        for number, (curve, colour) in enumerate(self._curves):
            floor = strip.top() + (number + 1) * height
            painter.setBrush(tinted(colour, 80))
            for run in unbroken_runs(curve, np.where(curve.people > 0, 1.0, np.nan)):
                outline = [QPointF(self.x_of(curve.starts[run[0]]), floor)]
                for point in run:
                    y = floor - 0.85 * height * curve.people[point] / most
                    outline += [QPointF(outline[-1].x(), y), QPointF(self.x_of(curve.ends[point]), y)]
                painter.drawPolygon(QPolygonF([*outline, QPointF(outline[-1].x(), floor)]))

    def _draw_interval(self, painter: QPainter, curve: Curve, colour: str) -> None:
        for run in unbroken_runs(curve, curve.high - curve.low):
            lows, highs = self._points(curve, curve.low, run), self._points(curve, curve.high, run)
            if len(run) == 1:
                painter.setPen(QPen(tinted(colour, 70), _WHISKER_PX - 1, cap=Qt.PenCapStyle.FlatCap))
                painter.drawLine(lows[0], highs[0])
            else:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(tinted(colour, 42))
                painter.drawPolygon(QPolygonF([*lows, *reversed(highs)]))

    def _draw_line(self, painter: QPainter, curve: Curve, values: Floats, pen: QPen) -> None:
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setBrush(pen.color())
        runs = [self._points(curve, values, run) for run in unbroken_runs(curve, values)]
        if all(len(points) == 1 for points in runs):  # answers to probes, with nothing known between them
            painter.setPen(QPen(pen.color(), 1, Qt.PenStyle.DotLine))
            for (start,), (end,) in pairwise(runs):
                painter.drawLine(start, end)
        painter.setPen(pen)
        for points in runs:
            for start, end in pairwise(points):  # far quicker than one wide polyline
                painter.drawLine(start, end)
            if len(points) == 1 or points[1].x() - points[0].x() >= _DOTS_FROM_PX:
                for point in points:
                    painter.drawEllipse(point, 2.2, 2.2)
