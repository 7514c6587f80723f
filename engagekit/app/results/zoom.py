"""Which stretch of a long stimulus the curves show, and the controls that change it."""

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtWidgets import QScrollBar, QWidget

from engagekit.analysis.curves.values import Timeline
from engagekit.app.widgets import mouse_button, row

_LEAST_S, _LEAST_PAGES = 30, 4
_STEPS_A_UNIT = 100
"""Of the scroll bar, which counts in whole numbers."""


class CurveZoom(QWidget):
    """The two buttons. ``bar`` moves the stretch, and is for the owner to place."""

    changed = pyqtSignal(float, float)

    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._length = timeline.length
        self._least = _LEAST_PAGES if timeline.medium == "pages" else _LEAST_S
        self.start, self.span, self._place = 0.0, timeline.length, 0.0
        self.bar = QScrollBar(Qt.Orientation.Horizontal)
        self.bar.setAccessibleName("Stretch on show")
        self.bar.valueChanged.connect(lambda value: self.show_stretch(value / _STEPS_A_UNIT, self.span))
        self._out = mouse_button("Zoom out", lambda: self.zoom(-1), "link")
        self._in = mouse_button("Zoom in", lambda: self.zoom(1), "link")
        self.setLayout(row(self._out, self._in, None, spacing=0))
        self.show_stretch(0.0, timeline.length)

    def zoom(self, steps: int) -> None:
        """In, or with a negative number out; about the cursor, or the middle if that is out of sight."""
        span = min(max(self.span / 2**steps, self._least), self._length)
        middle = self._place if self._holds(self._place) else self.start + self.span / 2
        if span != self.span:
            self.show_stretch(middle - span / 2, span)

    def follow(self, place: float) -> None:
        """The stretch jumps when the cursor leaves it, and otherwise stays where the user has put it."""
        leaves = place != self._place and not self._holds(place)
        self._place = place
        if leaves:
            self.show_stretch(place - self.span / 2, self.span)

    def show_like(self, other: "CurveZoom") -> None:
        self.show_stretch(other.start, min(other.span, self._length))

    def show_stretch(self, start: float, span: float) -> None:
        self.start, self.span = min(max(start, 0.0), self._length - span), span
        with QSignalBlocker(self.bar):
            self.bar.setRange(0, round((self._length - span) * _STEPS_A_UNIT))
            self.bar.setPageStep(round(span * _STEPS_A_UNIT))
            self.bar.setSingleStep(self.bar.pageStep() // 20)
            self.bar.setValue(round(self.start * _STEPS_A_UNIT))
        self._out.setEnabled(span < self._length)
        self._in.setEnabled(span > self._least)
        self.changed.emit(self.start, self.start + span)

    def _holds(self, place: float) -> bool:
        return self.start <= place <= self.start + self.span
