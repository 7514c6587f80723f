"""The two pictures of a comparison: effect sizes side by side, and each person's values."""

import math
from collections.abc import Mapping
from html import escape

import numpy as np
from PyQt6.QtCore import QLineF, QModelIndex, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QSizePolicy, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from engagekit.analysis.curves.values import Contrast
from engagekit.analysis.report.people_chart import dot_offsets, values_by_level
from engagekit.app.results.reading import number_text, padded_range, round_values, tick_text
from engagekit.app.widgets import theme
from engagekit.app.widgets.time_axis import tinted
from engagekit.core.text import people_text

_REACH_PX = 9
_SCATTER_PX = 22


class EffectBars(QStyledItemDelegate):
    """Draws each row's effect size and its interval, all on one scale around zero."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.contrasts: list[Contrast] = []

    def paint(self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        if painter is None:
            return
        contrast, box = self.contrasts[index.row()], QRectF(option.rect)
        ends = [abs(end) for each in self.contrasts for end in each.effect_interval if math.isfinite(end)]
        px = (box.width() / 2 - 8) / max([1.0, *ends])
        x, y = box.center().x(), box.center().y()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(tinted(theme.MUTED, 110))
        painter.drawLine(QLineF(x, box.top(), x, box.bottom()))
        low, high = contrast.effect_interval
        if all(map(math.isfinite, (low, high, contrast.effect_size))):
            colour = QColor(theme.ACCENT if contrast.is_clear else theme.MUTED)
            painter.setPen(QPen(colour, 2 if contrast.is_clear else 1.2))
            painter.setBrush(colour if contrast.is_clear else QColor(theme.CARD))
            painter.drawLine(QLineF(x + low * px, y, x + high * px, y))
            painter.drawEllipse(QPointF(x + contrast.effect_size * px, y), 3.5, 3.5)
        painter.restore()


class PeoplePlot(QWidget):
    """A dot for each person and level, joined where it is the same person."""

    chosen = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(260, 180)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMouseTracking(True)
        self._contrast: Contrast | None = None
        self._colours: Mapping[tuple[str, str], str] = {}
        self._pointed = ""
        self.dots: dict[tuple[str, str], QPointF] = {}
        """By level and participant, as last drawn."""

    def show_contrast(self, contrast: Contrast | None, colours: Mapping[tuple[str, str], str]) -> None:
        self._contrast, self._colours, self._pointed, self.dots = contrast, colours, "", {}
        self.setToolTip("")
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._contrast:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._draw(painter, self._contrast)

    def _draw(self, painter: QPainter, contrast: Contrast) -> None:
        area = QRectF(self.rect()).adjusted(48, 8, -8, -42)
        levels = values_by_level(contrast)
        low, high = padded_range(np.array([value for each in levels.values() for value in each.values()]))

        def y_of(value: float) -> float:
            return area.bottom() - area.height() * (value - low) / (high - low)

        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for value in round_values(low, high, 7):
            painter.setPen(tinted(theme.MUTED, 110 if value == 0 else 32))
            painter.drawLine(QLineF(area.left(), y_of(value), area.right(), y_of(value)))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(QRectF(0, y_of(value) - 8, area.left() - 6, 16), right, tick_text(value))

        self.dots = {}
        for number, (level, values) in enumerate(levels.items()):
            x = area.left() + area.width() * (0.25 + 0.5 * number)
            colour = QColor(self._colours[contrast.factor, level])
            for name, aside in dot_offsets(values).items():
                self.dots[level, name] = QPointF(x + _SCATTER_PX * aside, y_of(values[name]))
            mean = float(np.mean(list(values.values()))) if values else math.nan
            painter.setPen(QPen(colour, 3))
            if values:
                painter.drawLine(QLineF(x - 2 * _SCATTER_PX, y_of(mean), x + 2 * _SCATTER_PX, y_of(mean)))
            room = QRectF(x - area.width() / 4, area.bottom() + 4, area.width() / 2, 38)
            name = painter.fontMetrics().elidedText(level, Qt.TextElideMode.ElideRight, int(room.width()))
            words = f"{name}\n{number_text(mean)}, {people_text(len(values))}"
            painter.drawText(room, Qt.AlignmentFlag.AlignCenter, words)
        self._draw_people(painter, contrast)

    def _draw_people(self, painter: QPainter, contrast: Contrast) -> None:
        for (level, name), dot in self.dots.items():
            if contrast.paired and level == contrast.other and (contrast.level, name) in self.dots:
                pointed = name == self._pointed
                painter.setPen(QPen(QColor(theme.INK), 1.5) if pointed else QPen(tinted(theme.MUTED, 70), 1))
                painter.drawLine(dot, self.dots[contrast.level, name])
        for (level, name), dot in self.dots.items():
            painter.setPen(QColor(theme.INK if name == self._pointed else theme.CARD))
            painter.setBrush(tinted(self._colours[contrast.factor, level], 210))
            painter.drawEllipse(dot, 4.5, 4.5)

    def _person_at(self, pointer: QPointF) -> str:
        distances = [(QLineF(dot, pointer).length(), name) for (_, name), dot in self.dots.items()]
        distance_px, name = min(distances, default=(math.inf, ""))
        return name if distance_px <= _REACH_PX else ""

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self._contrast and (name := self._person_at(event.position())) != self._pointed:
            self._pointed = name
            values = (
                f"{level}: {number_text(values[name])}"
                for level, values in self._contrast.by_person.items()
                if name in values
            )
            self.setToolTip("<p>" + "<br>".join(map(escape, [name, *values])) + "</p>" if name else "")
            self.setCursor(Qt.CursorShape.PointingHandCursor if name else Qt.CursorShape.ArrowCursor)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if event and (name := self._person_at(event.position())):
            self.chosen.emit(name)
