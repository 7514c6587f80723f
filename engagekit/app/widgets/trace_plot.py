"""The picture in the trace widget: a row for each signal or channel, over one time axis.

It is painted directly, and only the rows in sight, which costs far less than a plotting scene does.
"""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QLineF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QFont, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QAbstractScrollArea, QFrame

from engagekit.app.widgets import theme
from engagekit.app.widgets.lanes import LanePoints, TraceLane, TraceRow, lane_points, rows_of, scale_text
from engagekit.app.widgets.time_axis import WheelZoom
from engagekit.core.streams import Channel
from engagekit.core.text import clock_text

_NAMES_PX, _SCALE_PX, _MARKS_PX, _AXIS_PX = 146, 116, 16, 20
_INDENT_PX = 14
_LEAST_ROW_PX, _MOST_ROW_PX = 28, 120
_LINE_PX = 14
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30)
_MOST_MARKS = 50
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_ONE_LINE, _WRAPPED = _LEFT | Qt.TextFlag.TextSingleLine, _LEFT | Qt.TextFlag.TextWordWrap


def ticks(end_s: float, span_s: float, width_px: float, zero_s: float | None) -> list[tuple[float, str]]:
    """Times and their labels: as a clock that started at ``zero_s``, or without one, back from the end."""
    step_s = next((s for s in _TICKS_S if s / span_s * width_px >= 64), _TICKS_S[-1])
    if zero_s is None:
        back_s = (step * step_s for step in range(math.floor(span_s / step_s + 1e-9) + 1))
        return [(end_s - s, f"−{s:g} s" if s else "now") for s in back_s]
    first, last = max(math.ceil((end_s - span_s - zero_s) / step_s), 0), math.floor((end_s - zero_s) / step_s)
    return [(zero_s + n * step_s, clock_text(n * step_s, int(step_s < 1))) for n in range(first, last + 1)]


class TracePlot(QAbstractScrollArea):
    zoomed = pyqtSignal(int)
    """By how many steps the wheel asks to zoom in."""

    def __init__(self, zero_s: float | None) -> None:
        super().__init__()
        self.marks: Sequence[tuple[float, str]] = ()
        """Labelled vertical lines."""
        self.rows: list[TraceRow] = []
        self._zero_s, self._end_s, self._span_s = zero_s, 0.0, 1.0
        self._lanes: list[TraceLane] = []
        self._opened: set[str] = set()
        self._wheel = WheelZoom(self.zoomed.emit)
        canvas, bar = self.viewport(), self.verticalScrollBar()
        assert canvas and bar  # noqa: PT018
        self.canvas, self._bar = canvas, bar
        self._small = QFont(self.font())
        self._small.setPointSizeF(8)
        canvas.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        canvas.setMouseTracking(True)
        bar.setSingleStep(_LEAST_ROW_PX)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(_NAMES_PX + _SCALE_PX + 100, 80)

    def show_lanes(self, lanes: list[TraceLane], end_s: float, span_s: float) -> None:
        self._lanes, self._end_s, self._span_s = lanes, end_s, span_s
        self._lay_out()

    def row_box(self, index: int) -> QRectF:
        top = _MARKS_PX + index * self._row_px - self._bar.value()
        return QRectF(0, top, self.canvas.width(), self._row_px)

    @property
    def _area(self) -> QRectF:
        """Where the traces go."""
        return QRectF(self.canvas.rect()).adjusted(_NAMES_PX, _MARKS_PX, -_SCALE_PX, -_AXIS_PX)

    @property
    def _row_px(self) -> int:
        return min(max(int(self._area.height()) // max(len(self.rows), 1), _LEAST_ROW_PX), _MOST_ROW_PX)

    def _x_of(self, time_s: float) -> float:
        area = self._area
        return area.right() - (self._end_s - time_s) / self._span_s * area.width()

    def _lay_out(self) -> None:
        self.rows = rows_of(self._lanes, self._opened)
        height = int(self._area.height())
        self._bar.setRange(0, max(len(self.rows) * self._row_px - height, 0))
        self._bar.setPageStep(height)
        self.canvas.update()

    def _openable_at(self, y: float) -> TraceLane | None:
        index = int((y - _MARKS_PX + self._bar.value()) // self._row_px)
        if self._area.top() <= y < self._area.bottom() and index < len(self.rows):
            lane = self.rows[index].lane
            return lane if len(lane.columns) > 1 else None
        return None

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._lay_out()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        opens = event and self._openable_at(event.position().y())
        self.canvas.setCursor(Qt.CursorShape.PointingHandCursor if opens else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if not event or event.button() != Qt.MouseButton.LeftButton:
            return
        if lane := self._openable_at(event.position().y()):
            self._opened ^= {lane.title}
            self._lay_out()
            own = [index for index, row in enumerate(self.rows) if row.lane is lane]
            showing_last = (own[-1] + 1) * self._row_px - int(self._area.height())
            self._bar.setValue(min(max(self._bar.value(), showing_last), own[0] * self._row_px))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if not self._wheel.takes(event):
            super().wheelEvent(event)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self.canvas) as painter:
            painter.fillRect(self.canvas.rect(), QColor(theme.CARD))
            painter.setFont(self._small)
            area = self._area
            self._draw_axis(painter, area)
            self._draw_marks(painter, area)
            painter.setClipRect(QRectF(0, area.top(), self.canvas.width(), area.height()))
            for index, row in enumerate(self.rows):
                if (box := self.row_box(index)).intersects(area):
                    self._draw_row(painter, row, box)

    def _draw_axis(self, painter: QPainter, area: QRectF) -> None:
        for time_s, text in ticks(self._end_s, self._span_s, area.width(), self._zero_s):
            x = self._x_of(time_s)
            painter.setPen(QColor(theme.PAPER).darker(103))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            painter.setPen(QColor(theme.MUTED))
            painter.drawLine(QLineF(x, area.bottom(), x, area.bottom() + 4))
            box = QRectF(x - 32, area.bottom() + 5, 64, _LINE_PX)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        painter.drawLine(QLineF(area.bottomLeft(), area.bottomRight()))

    def _draw_marks(self, painter: QPainter, area: QRectF) -> None:
        """Each text is cut off before the next mark."""
        start_s = self._end_s - self._span_s
        marks = [(self._x_of(s), text) for s, text in self.marks if start_s < s <= self._end_s][-_MOST_MARKS:]
        limit = float(self.canvas.width())
        for x, text in reversed(marks):
            painter.setPen(QPen(QColor(theme.MUTED), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, 2, x, area.bottom()))
            _write(painter, QRectF(x + 4, 0, limit - x - 8, _MARKS_PX), text, theme.INK)
            limit = x

    def _draw_row(self, painter: QPainter, row: TraceRow, box: QRectF) -> None:
        lane, samples = row.lane, row.lane.samples(self._end_s - self._span_s, self._end_s)
        if row.column is None:
            channels, values = lane.at_a_glance(samples)
            colours = list(theme.SERIES[: len(channels)])
        else:
            channels, values = lane.channels([row.column]), lane.stream.values[samples, [row.column]]
            colours = [theme.SERIES[lane.columns.index(row.column) % len(theme.SERIES)]]
        scale = "no data" if not len(values) else ""
        if len(values) > 1:
            points = lane_points(lane.stream.times_s[samples], values)
            self._draw_curves(painter, points, colours, box.adjusted(_NAMES_PX, 3, -_SCALE_PX, -3))
            scale = scale_text(channels, points)
        painter.setPen(QColor(theme.MUTED))
        beside = box.adjusted(box.width() - _SCALE_PX + 6, 0, 0, 0)
        painter.drawText(beside, _WRAPPED, scale)
        self._draw_names(painter, row, box, channels, colours)
        if row.column in (None, lane.columns[0]):
            painter.setPen(QColor(theme.LINE))
            painter.drawLine(QLineF(box.topLeft(), box.topRight()))

    def _draw_curves(self, painter: QPainter, points: LanePoints, colours: list[str], box: QRectF) -> None:
        x = box.right() - (self._end_s - points.times_s) / self._span_s * box.width()
        for channel, colour in enumerate(colours):
            known = np.isfinite(points.heights[:, channel])
            depth = channel + 1 - np.where(known, points.heights[:, channel], 0.5)
            y = box.top() + box.height() * depth / len(colours)
            connect = points.joined & known & np.append(known[1:], False)
            painter.setPen(QPen(QColor(colour), 0))
            painter.drawPath(pg.arrayToQPath(x, y, "all" if connect[:-1].all() else connect, False))

    def _draw_names(
        self, painter: QPainter, row: TraceRow, box: QRectF, channels: list[Channel], colours: list[str]
    ) -> None:
        """The signal's title, on its first row, and each channel's name in the colour of its curve."""
        lane = row.lane
        line = QRectF(_INDENT_PX, box.center().y() - _LINE_PX / 2, _NAMES_PX - _INDENT_PX - 4, _LINE_PX)
        names = [channel.name for channel in channels]
        if len(lane.columns) == 1 and names[0].replace("_", " ").casefold() in lane.title.casefold():
            names = []
        if row.column in (None, lane.columns[0]):
            title = line.translated(0, -_LINE_PX / 2 if names else 0)
            if len(lane.columns) > 1:
                arrow = QRectF(2, title.top(), _INDENT_PX, _LINE_PX)
                _write(painter, arrow, "▸" if row.column is None else "▾", theme.MUTED)
            painter.setFont(self.font())
            _write(painter, title.adjusted(0, -3, 0, 3), lane.title, theme.INK)
            painter.setFont(self._small)
            line.translate(0, _LINE_PX / 2)
        for name, colour in zip(names, colours, strict=False):
            _write(painter, line, name, colour)
            line.setLeft(line.left() + painter.fontMetrics().horizontalAdvance(f"{name} "))


def _write(painter: QPainter, box: QRectF, text: str, colour: str) -> None:
    if text and box.width() > 0:
        painter.setPen(QColor(colour))
        fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
        painter.drawText(box, _ONE_LINE, fitted)
