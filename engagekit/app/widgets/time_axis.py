"""A strip with time running across it, a ruler, and a playhead that follows the pointer."""

import math
from collections.abc import Callable

from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QWheelEvent
from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets import theme
from engagekit.core.text import clock_text

_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
_WHEEL_NOTCH = 120


def tinted(colour: str, alpha: int) -> QColor:
    tint = QColor(colour)
    tint.setAlpha(alpha)
    return tint


class WheelZoom:
    """Turns Ctrl and the wheel into steps of zoom. A touchpad sends parts of a notch."""

    def __init__(self, zoom: Callable[[int], object]) -> None:
        self._zoom, self._turned = zoom, 0

    def takes(self, event: QWheelEvent | None) -> bool:
        if not (event and event.modifiers() & Qt.KeyboardModifier.ControlModifier):
            return False
        self._turned += event.angleDelta().y()
        if steps := int(self._turned / _WHEEL_NOTCH):
            self._turned = 0
            self._zoom(steps)
        return True


class TimeAxis(QWidget):
    """Subclasses :meth:`draw` what lies under the playhead. It is drawn again only after :meth:`update`."""

    sought = pyqtSignal(float)
    ruler_px = 20
    """0 for a strip that lies under another's ruler."""
    playhead_top_px = 22

    def __init__(self, left_px: int = 12) -> None:
        super().__init__()
        self.start_s, self.end_s = 0.0, 1.0
        self._left_px = left_px
        self._playhead_s = 0.0
        self._picture: QPixmap | None = None

    def draw(self, painter: QPainter, area: QRectF) -> None:
        raise NotImplementedError

    def update(self, *region: object) -> None:
        self._picture = None
        super().update()

    def set_playhead(self, time_s: float) -> None:
        self._playhead_s = time_s
        super().update()

    def x_of(self, time_s: float) -> float:
        return self._left_px + (time_s - self.start_s) * self._px_per_s

    def time_at(self, x: float) -> float:
        return min(max(self.start_s + (x - self._left_px) / self._px_per_s, self.start_s), self.end_s)

    def stretch(self, start_s: float, end_s: float, lane: QRectF) -> QRectF:
        """The part of a lane between two times; at least a pixel wide."""
        left, right = max(self.x_of(start_s), lane.left()), min(self.x_of(end_s), lane.right())
        return QRectF(left, lane.top(), max(right - left, 1), lane.height()) if right >= left else QRectF()

    @property
    def _px_per_s(self) -> float:
        return max(self.width() - self._left_px - 12, 1) / max(self.end_s - self.start_s, 1e-3)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        scale = self.devicePixelRatioF()
        if self._picture is None or self._picture.size() != self.size() * scale:
            self._picture = QPixmap(self.size() * scale)
            self._picture.setDevicePixelRatio(scale)
            self._picture.fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture) as painter:
                self._draw_all(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if self._left_px - 1 <= (x := self.x_of(self._playhead_s)) <= self.width() - 11:
                painter.setPen(QPen(QColor(theme.INK), 1.5))
                painter.drawLine(QLineF(x, self.playhead_top_px, x, self.height() - self.ruler_px + 4))

    def _draw_all(self, painter: QPainter) -> None:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        font = self.font()
        font.setPointSizeF(8)
        painter.setFont(font)
        area = QRectF(QPointF(self._left_px, 0), QPointF(self.width() - 12, self.height() - self.ruler_px))
        painter.setPen(QColor(theme.MUTED))
        for tick_s, text in self.ticks() if self.ruler_px else ():
            x = self.x_of(tick_s)
            painter.drawLine(QLineF(x, area.bottom(), x, area.bottom() + 4))
            box = QRectF(min(max(x - 30, -17), self.width() - 47), area.bottom() + 5, 60, 14)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        self.draw(painter, area)

    def ticks(self) -> list[tuple[float, str]]:
        """Where the ruler is marked, and with what."""
        least_s = 64 / self._px_per_s
        step_s = next((s for s in _TICKS_S if s >= least_s), 3600 * math.ceil(least_s / 3600))
        times_s = range(math.ceil(self.start_s / step_s) * step_s, math.floor(self.end_s) + 1, step_s)
        return [(time_s, clock_text(time_s)) for time_s in times_s]

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            self.sought.emit(self.time_at(event.position().x()))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and event.buttons():
            self.sought.emit(self.time_at(event.position().x()))
