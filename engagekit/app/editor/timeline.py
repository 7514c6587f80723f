"""A stretch of a lecture as thumbnails and a waveform, with probes that can be dragged."""

from bisect import bisect_right

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPen

from engagekit.app.widgets import theme
from engagekit.app.widgets.time_axis import TimeAxis, tinted
from engagekit.probes.plan.audio import STEP_S
from engagekit.probes.plan.choose import natural_stops
from engagekit.probes.plan.lecture import Lecture

_FLAG_PX = 22
_GRAB_PX = 9
_SHAKE_PX = 3  # a click that moves no further is not a drag


class ProbeTimeline(TimeAxis):
    picked = pyqtSignal(int)
    dropped = pyqtSignal(int, float)
    """A probe, and the time it was dragged to."""
    added = pyqtSignal(float)

    def __init__(self, *, overview: bool) -> None:
        super().__init__()
        self._overview = overview
        self.setFixedHeight(140 if overview else 124)
        self.setMouseTracking(True)
        self.probes_s: list[float] = []
        self.selected = -1
        self.window_s = 44.0
        self.detail_s = (0.0, 0.0)
        """For the overview: the stretch that the close-up shows."""
        self.dragging = False
        self._pressed_at: float | None = None
        self.set_lecture(None)

    def set_lecture(self, lecture: Lecture | None) -> None:
        self._lecture = lecture
        stills = lecture.pictures.thumbnails if lecture and self._overview else []
        self._still_times = [still.time_s for still in stills]
        self._stills = [
            QImage(s.rgb.tobytes(), 160, 90, 480, QImage.Format.Format_RGB888).copy() for s in stills
        ]
        self._stops = np.array(natural_stops(lecture.hints) if lecture else [])
        peak = lecture.sound.peak if lecture else np.empty(0)
        self._heights = np.minimum(peak / (np.percentile(peak, 99.5) + 1e-9), 1) if len(peak) else peak
        self.update()

    def draw(self, painter: QPainter, area: QRectF) -> None:
        top = area.top() + _FLAG_PX
        if self._overview:
            self._draw_stills(painter, QRectF(area.left(), top, area.width(), 54))
        wave = QRectF(QPointF(area.left(), top + (56 if self._overview else 0)), area.bottomRight())
        self._draw_hints(painter, wave)
        self._draw_wave(painter, wave)
        for number, time_s in enumerate(self.probes_s):
            self._draw_probe(painter, area, number, time_s)

    def _draw_stills(self, painter: QPainter, strip: QRectF) -> None:
        count = max(round(strip.width() / 96), 1)
        for number in range(count if self._stills else 0):
            width = strip.width() / count
            cell = QRectF(strip.left() + number * width, strip.top(), width - 2, strip.height())
            latest = bisect_right(self._still_times, self.time_at(cell.center().x())) - 1
            painter.drawImage(cell, self._stills[max(latest, 0)])

    def _draw_hints(self, painter: QPainter, wave: QRectF) -> None:
        if self._overview:
            painter.fillRect(self.stretch(*self.detail_s, wave), tinted(theme.ACCENT, 40))
        elif self._lecture:
            hints = self._lecture.hints
            for start_s, end_s in hints.pauses_s:
                if end_s > self.start_s and start_s < self.end_s:
                    painter.fillRect(self.stretch(start_s, end_s, wave), tinted(theme.GOOD, 45))
            painter.setPen(QColor(theme.SERIES[3]))
            for name, times_s, y in (
                ("▏slide", hints.slides_s, wave.top() + 10),
                ("▏sentence", hints.likely_ends_s, wave.bottom() - 3),
            ):
                for time_s in times_s:
                    if self.start_s <= time_s <= self.end_s:
                        painter.drawText(QPointF(self.x_of(time_s), y), name)

    def _draw_wave(self, painter: QPainter, wave: QRectF) -> None:
        xs = np.arange(wave.left(), wave.right())
        steps = (np.array([self.time_at(x) for x in xs]) / STEP_S).astype(int)
        inside = (steps >= 0) & (steps < len(self._heights))
        if inside.any():
            steps = steps[inside]
            shown = self._heights[: steps[-1] + 1]
            # Peaks over a long stretch would be a solid bar.
            means = np.add.reduceat(shown, steps) / np.maximum(np.diff(steps, append=len(shown)), 1)
            heights = np.maximum(means * wave.height() * 0.46, 0.5)
            middle = wave.center().y()
            painter.setPen(QPen(QColor(theme.SERIES[5]), 1))
            painter.drawLines(
                [QLineF(x, middle - h, x, middle + h) for x, h in zip(xs[inside] + 0.5, heights, strict=True)]
            )

    def _draw_probe(self, painter: QPainter, area: QRectF, number: int, time_s: float) -> None:
        before_s = max((other for other in self.probes_s if other < time_s), default=0.0)
        crowded = round(time_s - before_s, 3) < self.window_s
        colour = theme.BAD if crowded else theme.SERIES[1] if number == self.selected else theme.ACCENT
        band = QRectF(area.left(), area.top() + 7, area.width(), 6)
        painter.fillRect(self.stretch(time_s - self.window_s, time_s, band), tinted(colour, 70))
        x = self.x_of(time_s)
        painter.setPen(QPen(QColor(colour), 2))
        painter.drawLine(QLineF(x, area.top() + 10, x, area.bottom()))
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(flag := QRectF(x - 10, area.top() + 2, 20, 16), 4, 4)
        painter.setPen(QColor("white"))
        painter.drawText(flag, Qt.AlignmentFlag.AlignCenter, str(number + 1))

    def _probe_at(self, x: float) -> int:
        distances = [abs(self.x_of(time_s) - x) for time_s in self.probes_s]
        return int(np.argmin(distances)) if distances and min(distances) <= _GRAB_PX else -1

    def _snapped(self, event: QMouseEvent) -> float:
        """The time under the pointer, or a natural stop close by unless Shift is held."""
        time_s = self.time_at(x := event.position().x())
        if len(self._stops) and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            nearest_s = float(self._stops[np.argmin(np.abs(self._stops - time_s))])
            if abs(self.x_of(nearest_s) - x) <= _GRAB_PX:
                return nearest_s
        return time_s

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and (number := self._probe_at(event.position().x())) >= 0:
            self._pressed_at, self.dragging = event.position().x(), True
            self.picked.emit(number)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        over = self.dragging or self._probe_at(event.position().x()) >= 0
        self.setCursor(Qt.CursorShape.SizeHorCursor if over else Qt.CursorShape.PointingHandCursor)
        if not self.dragging:
            super().mouseMoveEvent(event)
        elif self._pressed_at is None or abs(event.position().x() - self._pressed_at) > _SHAKE_PX:
            self._pressed_at = None
            self.probes_s[self.selected] = self._snapped(event)
            self.sought.emit(self.probes_s[self.selected])
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        moved, self.dragging = self.dragging and self._pressed_at is None, False
        if moved:
            self.dropped.emit(self.selected, self.probes_s[self.selected])

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if event and self._probe_at(event.position().x()) < 0:
            self.added.emit(self._snapped(event))
