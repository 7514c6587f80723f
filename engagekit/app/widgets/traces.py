"""Scrolling signal traces, a lane for each stream.

The view's ranges never change and it has no axes: the data is scaled into its lane instead, which
costs a sixth of what pyqtgraph's auto-ranging does.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QFontMetrics, QPalette, QResizeEvent
from PyQt6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Floats
from engagekit.sync.quality.kinds import signal_columns

_COLOURS = ("#2563eb", "#0d9488", "#c026d3", "#ea580c")
_MAX_POINTS = 1200
_LABEL_PX = 132


def lanes_of(stream: Stream) -> dict[str, tuple[Floats, Array]]:
    """A lane for each kind of signal in the stream, without its spare inputs."""
    kinds = signal_columns(stream.info)
    if not kinds:
        return {stream.key: (stream.times_s, stream.values)}
    return {
        lane_name(stream, kind): (stream.times_s, stream.values[:, columns])
        for kind, columns in kinds.items()
    }


def lane_name(stream: Stream, kind: str) -> str:
    return stream.key if len(signal_columns(stream.info)) == 1 else f"{stream.key}\n{kind}"


def lane_points(times_s: Floats, values: Array) -> tuple[Floats, Floats, Array]:
    """What to draw: times, each channel scaled into 0 to 1, and whether a point joins the next.

    Long stretches keep each bin's lowest and highest value, so that no spike is lost.
    """
    shown = np.asarray(values[:, : 4 if values.shape[1] <= 4 else 3], dtype=np.float64)
    steps = np.diff(times_s)
    joined = np.append(steps < max(5 * np.median(steps), 0.1), False)
    if (size := 2 * len(times_s) // _MAX_POINTS) > 2:
        starts = np.arange(0, len(times_s), size)
        extremes = np.fmin.reduceat(shown, starts), np.fmax.reduceat(shown, starts)
        shown = np.stack(extremes, axis=1).reshape(-1, shown.shape[1])
        whole = np.logical_and.reduceat(joined, starts)
        times_s, joined = np.repeat(times_s[starts], 2), np.repeat(whole, 2)
    shown = np.where(np.isfinite(shown), shown, np.nan)
    low, high = np.fmin.reduce(shown), np.fmax.reduce(shown)
    return times_s, 0.5 + (shown - (low + high) / 2) / np.where(high > low, high - low, 1.0), joined


class TracesView(QWidget):
    def __init__(self, span_s: float = 10.0, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.span_s = span_s
        self._marks: Sequence[tuple[float, str]] = ()
        self._mark_items: list[tuple[Any, Any]] = []
        self._lanes: dict[str, list[Any]] = {}
        self._view = pg.GraphicsView(background=self.palette().color(QPalette.ColorRole.Base))
        self._view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False, invertY=True, defaultPadding=0)
        self._view.setCentralItem(self._box)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._view)
        self._view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(2 * _LABEL_PX, 80)

    def set_marks(self, marks: Sequence[tuple[float, str]]) -> None:
        """Labelled vertical lines, drawn by the next :meth:`show_window`."""
        self._marks = marks

    def show_window(self, end_s: float, traces: Mapping[str, tuple[Floats, Array]]) -> None:
        """Draw the ``span_s`` before ``end_s``. Each trace is sorted times (n,) and values (n, channels)."""
        if list(traces) != list(self._lanes):
            self._lay_out(list(traces))
        start_s = end_s - self.span_s
        for lane, (name, (times_s, values)) in enumerate(traces.items()):
            first, last = np.searchsorted(times_s, (start_s, end_s), side="right")
            channels = 0
            if last - first > 1 and values.dtype.kind in "fiub":
                at_s, heights, joined = lane_points(times_s[first:last], values[first:last])
                channels, x = heights.shape[1], (at_s - start_s) / self.span_s
                for channel in range(channels):
                    known = np.isfinite(heights[:, channel])
                    depth = channel + 1 - np.where(known, heights[:, channel], 0.5)
                    y = lane + 0.08 + 0.84 * depth / channels
                    connect = joined & known & np.roll(known, -1)
                    self._lanes[name][channel].setData(x, y, connect=connect, skipFiniteCheck=True)
            for index, curve in enumerate(self._lanes[name]):
                curve.setVisible(index < channels)
        self._draw_marks(start_s, end_s)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._fit()

    def _fit(self) -> None:
        margin = _LABEL_PX / max(self.width() - _LABEL_PX, 1)
        self._box.setRange(xRange=(-margin, 1.0), yRange=(0, max(len(self._lanes), 1)), padding=0)

    def _ink(self, alpha: int) -> QColor:
        colour = self.palette().color(QPalette.ColorRole.Text)
        colour.setAlpha(alpha)
        return colour

    def _add(self, item: Any) -> Any:
        self._box.addItem(item, ignoreBounds=True)
        return item

    def _lay_out(self, names: list[str]) -> None:
        for item in list(self._box.childGroup.childItems()):
            self._box.removeItem(item)
        self._mark_items.clear()
        self._lanes = {}
        for lane, name in enumerate(names):
            self._lanes[name] = [self._add(pg.PlotCurveItem(pen=pg.mkPen(colour))) for colour in _COLOURS]
            self._add(pg.TextItem(f"{signal_title(name)}  ", self._ink(190), anchor=(1, 0.5))).setPos(
                0, lane + 0.5
            )
            if lane:
                self._add(pg.InfiniteLine(lane, angle=0, pen=pg.mkPen(self._ink(28))))
        self._fit()

    def _draw_marks(self, start_s: float, end_s: float) -> None:
        marks = [(time_s, text) for time_s, text in self._marks if start_s < time_s <= end_s][:50]
        while len(self._mark_items) < len(marks):
            line = pg.InfiniteLine(pen=pg.mkPen(self._ink(130), style=Qt.PenStyle.DashLine))
            label = pg.TextItem(color=self._ink(255), fill=self.palette().brush(QPalette.ColorRole.Base))
            self._mark_items.append((self._add(line), self._add(label)))
        for index, (line, label) in enumerate(self._mark_items):
            line.setVisible(index < len(marks))
            label.setVisible(index < len(marks))
            if index < len(marks):
                x = (marks[index][0] - start_s) / self.span_s
                line.setPos(x)
                label.setPos(x, 0)
                label.setText(self._fitted(marks, index, label))

    def _fitted(self, marks: list[tuple[float, str]], index: int, label: pg.TextItem) -> str:
        """A mark's text, cut off before the next mark."""
        time_s, text = marks[index]
        if index + 1 == len(marks):
            return text
        room_px = (marks[index + 1][0] - time_s) / self.span_s / label.getViewBox().viewPixelSize()[0] - 10
        metrics = QFontMetrics(label.textItem.font())
        return metrics.elidedText(text, Qt.TextElideMode.ElideRight, max(round(room_px), 0))
