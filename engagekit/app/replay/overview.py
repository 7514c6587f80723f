"""A whole recording at a glance: probes with their answers, stimuli, and each stream with its gaps."""

from PyQt6.QtCore import QLineF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter

from engagekit.app.widgets import theme
from engagekit.app.widgets.time_axis import TimeAxis, tinted
from engagekit.core.catalog import signal_title
from engagekit.probes.data.review import Review

_NAMES_PX, _PROBES_PX, _LANES_PX = 124, 22, 156
_MOST_GAPS = 1000  # in a lane; more would have no pixel of their own


class Overview(TimeAxis):
    """Its times count from ``zero_s`` on the recording's clock."""

    def __init__(self, review: Review, zero_s: float, end_s: float) -> None:
        super().__init__(_NAMES_PX)
        self._review, self._zero_s, self.end_s = review, zero_s, end_s - zero_s
        self._lane_px = min(12.0, _LANES_PX / max(len(review.signals), 1))
        self.setFixedHeight(round(_PROBES_PX + 14 + self._lane_px * len(review.signals)) + 24)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def draw(self, painter: QPainter, area: QRectF) -> None:
        lane = self._lane(painter, area, _PROBES_PX, 12, "Stimulus" if self._review.playing else "")
        for stretch in self._review.playing:
            self._fill(painter, lane, stretch.start_s, stretch.end_s, QColor(theme.ACCENT))
        for number, stream in enumerate(self._review.signals):
            top = _PROBES_PX + 14 + number * self._lane_px
            lane = self._lane(painter, area, top, self._lane_px, signal_title(stream.key))
            self._fill(painter, lane, stream.times_s[0], stream.times_s[-1], tinted(theme.ACCENT, 70))
            gaps_s = self._review.gaps_s[stream.key]
            longest_first = (gaps_s[:, 0] - gaps_s[:, 1]).argsort()
            for start_s, end_s in gaps_s[longest_first[:_MOST_GAPS]]:
                self._fill(painter, lane, start_s, end_s, QColor(theme.BAD))
        for moment in self._review.moments:
            x = self.x_of(moment.time_s - self._zero_s)
            painter.setPen(QColor(theme.SERIES[1] if moment.sign else theme.MUTED))
            painter.drawLine(QLineF(x, 15, x, _PROBES_PX))
            if moment.sign:
                painter.drawText(QRectF(x - 10, 0, 20, 15), Qt.AlignmentFlag.AlignCenter, moment.sign)

    def _lane(self, painter: QPainter, area: QRectF, top: float, height: float, name: str) -> QRectF:
        if height >= 9:
            painter.setPen(QColor(theme.MUTED))
            name = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, _NAMES_PX - 8)
            flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(QRectF(0, top - 2, _NAMES_PX - 8, height + 4), flags, name)
        return QRectF(area.left(), top + height * 0.2, area.width(), height * 0.6)

    def _fill(self, painter: QPainter, lane: QRectF, start_s: float, end_s: float, colour: QColor) -> None:
        painter.fillRect(self.stretch(start_s - self._zero_s, end_s - self._zero_s, lane), colour)
