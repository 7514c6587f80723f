"""The video's timeline under the picture, with a bar for each area while it is on show."""

from collections.abc import Sequence

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QPainter

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.app.widgets import theme
from engagekit.app.widgets.time_axis import TimeAxis, tinted

_LANES_PX = 20


class AreaStrip(TimeAxis):
    def __init__(self) -> None:
        super().__init__(2)
        self._shapes: Sequence[AreaShape] = ()
        self._selected: AreaShape | None = None
        self.setFixedHeight(_LANES_PX + 22)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.playhead_top_px = 0

    def show_areas(self, length_s: float, shapes: Sequence[AreaShape], selected: AreaShape | None) -> None:
        self.end_s, self._shapes, self._selected = length_s, shapes, selected
        self.update()

    def draw(self, painter: QPainter, area: QRectF) -> None:
        painter.fillRect(area, QColor(theme.LINE))
        names = list(dict.fromkeys(shape.name for shape in self._shapes))
        for shape in self._shapes:
            height = _LANES_PX / max(len(names), 2)
            lane = QRectF(area.left(), 1 + names.index(shape.name) * height, area.width(), max(height - 1, 1))
            colour = tinted(theme.ACCENT, 255 if shape == self._selected else 110)
            painter.fillRect(self.stretch(shape.from_s, min(shape.to_s, self.end_s), lane), colour)
