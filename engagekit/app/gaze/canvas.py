"""The layer over the stimulus: it shows the heat map and the areas, and the mouse draws and changes those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from PyQt6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QWheelEvent,
)
from PyQt6.QtWidgets import QWidget

from engagekit.analysis.gaze.areas import AreaShape, Corner, rectangle_between
from engagekit.app.widgets import theme
from engagekit.app.widgets.seen import SeenView
from engagekit.app.widgets.time_axis import tinted
from engagekit.core.streams import Array

Tool: TypeAlias = Literal["", "rectangle", "polygon"]
OUTLINE = "#00d2e6"
_REACH_PX = 7
"""How near a corner must be grabbed. Nothing narrower is drawn."""
_HANDLE_PX = 4
_SLIP_PX = 3
"""A click that moves less only selects."""


@dataclass(slots=True)
class _Drag:
    start: QPointF
    corner: int | None
    """Of the selected shape. None moves all of it."""
    outcome: AreaShape | None = None


class AreaCanvas(QWidget):
    drawn = pyqtSignal(tuple, bool)
    """The corners of a new shape, and whether it is a rectangle."""
    changed = pyqtSignal(object, object)
    """A shape, and what it became; None if it is to be deleted."""
    picked = pyqtSignal(object)
    tool_dropped = pyqtSignal()

    def __init__(self, seen: SeenView) -> None:
        super().__init__()
        self._seen, self.aspect = seen, 16 / 9
        self.shapes: Sequence[AreaShape] = ()
        self.selected: AreaShape | None = None
        self._heat = QImage()
        self._tool: Tool = ""
        self._corners: list[Corner] = []
        """Of the shape that is being drawn."""
        self._pointer = QPointF()
        self._drag: _Drag | None = None
        self.setAccessibleName("Picture")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        seen.lay_over(self)

    def set_heat(self, colours: Array | None) -> None:
        self._heat = QImage()
        if colours is not None:
            height, width, _ = colours.shape
            self._heat = QImage(colours.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
        self.update()

    def set_tool(self, tool: Tool) -> None:
        self._tool, self._corners, self._drag = tool, [], None
        self.setCursor(Qt.CursorShape.CrossCursor if tool else Qt.CursorShape.ArrowCursor)
        self.update()

    def picture(self) -> QRectF:
        """Without the file, a blank of its proportions stands in."""
        if not (place := self._seen.picture_place()).isEmpty():
            return place
        size = QSizeF(self.aspect, 1).scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio)
        place = QRectF(QPointF(), size)
        place.moveCenter(QRectF(self.rect()).center())
        return place

    def point_of(self, corner: Corner) -> QPointF:
        picture = self.picture()
        return picture.topLeft() + QPointF(corner[0] * picture.width(), corner[1] * picture.height())

    def _corner_at(self, point: QPointF) -> Corner:
        picture = self.picture()
        x, y = (point.x() - picture.x()) / picture.width(), (point.y() - picture.y()) / picture.height()
        return min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)

    def _is_near(self, corner: Corner, point: QPointF) -> bool:
        return QLineF(self.point_of(corner), point).length() <= _REACH_PX

    def _handle_at(self, point: QPointF) -> int | None:
        corners = self.selected.corners if self.selected and self.selected in self.shapes else ()
        return next((n for n, corner in enumerate(corners) if self._is_near(corner, point)), None)

    def _shape_at(self, point: QPointF) -> AreaShape | None:
        """The smallest, so that one inside another can be reached."""
        under = (shape for shape in self.shapes if shape.contains(np.array([self._corner_at(point)]))[0])
        found = min(under, key=lambda shape: shape.narrowest(1, 1), default=None)
        return found if self.picture().contains(point) else None

    def _is_large_enough(self, shape: AreaShape) -> bool:
        return shape.narrowest(self.picture().width(), self.picture().height()) >= _REACH_PX

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._pointer = point = event.position()
        if self._tool == "polygon" and len(self._corners) > 2 and self._is_near(self._corners[0], point):
            self._finish(self._corners)
        elif self._tool:
            if not (self._corners and self._is_near(self._corners[-1], point)):
                self._corners.append(self._corner_at(point))
        elif (handle := self._handle_at(point)) is not None:
            self._drag = _Drag(point, handle)
        else:
            self.picked.emit(shape := self._shape_at(point))
            self._drag = _Drag(point, None) if shape else None
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        self._pointer = point = event.position()
        if (drag := self._drag) and (shape := self.selected):
            by, picture = point - drag.start, self.picture()
            if drag.outcome is None and by.manhattanLength() < _SLIP_PX:
                return
            if drag.corner is None:
                drag.outcome = shape.moved(by.x() / picture.width(), by.y() / picture.height())
            elif self._is_large_enough(resized := shape.with_corner(drag.corner, self._corner_at(point))):
                drag.outcome = resized
        elif not self._tool:
            cursor = Qt.CursorShape.SizeAllCursor if self._shape_at(point) else Qt.CursorShape.ArrowCursor
            self.setCursor(cursor if self._handle_at(point) is None else Qt.CursorShape.CrossCursor)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        drag, self._drag = self._drag, None
        if event and self._tool == "rectangle" and self._corners:
            self._finish(rectangle_between(self._corners[0], self._corner_at(event.position())))
        elif drag and drag.outcome:
            self.changed.emit(self.selected, drag.outcome)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if self._tool == "polygon" and len(self._corners) > 2:
            self._finish(self._corners)
        else:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        key = event.key() if event else None
        if key == Qt.Key.Key_Escape:
            self.tool_dropped.emit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and len(self._corners) > 2:
            self._finish(self._corners)
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and self._tool:
            self._corners = self._corners[:-1]
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and self.selected in self.shapes:
            self.changed.emit(self.selected, None)
        else:
            super().keyPressEvent(event)
        self.update()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """A long page scrolls under the layer."""
        if event:
            bar = self._seen.pages.scroll_bar
            bar.setValue(bar.value() - event.angleDelta().y() // 2)

    def _finish(self, corners: Sequence[Corner]) -> None:
        shape, self._corners = AreaShape("", tuple(corners), self._tool == "rectangle"), []
        if self._is_large_enough(shape):
            self.drawn.emit(shape.corners, shape.is_rectangle)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            if not self._heat.isNull():
                painter.drawImage(self.picture(), self._heat)
            for shape in self.shapes:
                is_selected = shape == self.selected
                dragged = self._drag.outcome if self._drag and is_selected else None
                self._paint_shape(painter, dragged or shape, is_selected)
            if self._corners:
                corners = (*self._corners, self._corner_at(self._pointer))
                if self._tool == "rectangle":
                    corners = rectangle_between(corners[0], corners[-1])
                self._paint_shape(painter, AreaShape("", corners, False), True)

    def _paint_shape(self, painter: QPainter, shape: AreaShape, is_selected: bool) -> None:
        points = [self.point_of(corner) for corner in shape.corners]
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for pen in (QPen(tinted("black", 140), 3.5), QPen(QColor(OUTLINE), 2 if is_selected else 1.5)):
            painter.setPen(pen)
            painter.drawPolygon(QPolygonF(points))
        painter.setPen(QColor(theme.INK))
        if shape.name:
            metrics = painter.fontMetrics()
            name = metrics.elidedText(shape.name, Qt.TextElideMode.ElideRight, 160)
            plate = QRectF(0, 0, metrics.horizontalAdvance(name) + 10, metrics.height())
            plate.moveBottomLeft(min(points, key=lambda point: (point.y(), point.x())) + QPointF(5, -1))
            plate.moveTopLeft(QPointF(min(plate.x(), self.width() - plate.width()), max(plate.y(), 0)))
            painter.fillRect(plate, QColor(OUTLINE))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, name)
        painter.setBrush(QColor("white"))
        for point in points if is_selected else ():
            painter.drawEllipse(point, _HANDLE_PX, _HANDLE_PX)
