"""A person's gaze on the replay's picture: its last second, the fixation, and the tracker's error."""

import math
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QCheckBox, QWidget

from engagekit.app.tasks import in_background
from engagekit.app.widgets import label, row
from engagekit.app.widgets.seen import SeenView
from engagekit.app.widgets.time_axis import tinted
from engagekit.core.progress import Progress
from engagekit.probes.data.review import Review
from engagekit.sync.channels.screen import WEBCAM, is_beam

if TYPE_CHECKING:
    from engagekit.analysis.gaze.path import GazePath

_TRAIL_S = 1.0
_STALE_S = 0.15
"""An older point is not where they look now."""
_COLOUR = "#ff8a1f"
_DOT_PX, _GROWTH_PX, _LONGEST_GROWING_S = 4.0, 12.0, 1.5


class GazeMarks(QWidget):
    """Lies over the picture. Places are in widths and heights of that."""

    def __init__(self, seen: SeenView) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._seen = seen
        self.clear()
        seen.lay_over(self)

    def clear(self) -> None:
        self.trail: list[tuple[float, float, float]] = []
        """Each point with its age in seconds, the oldest first."""
        self.point: tuple[float, float] | None = None
        """The middle of the fixation so far, or else the latest point."""
        self.fixated_s = 0.0
        self.error = 0.0
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (picture := self._seen.picture_place()).isEmpty():
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for (*start, earlier_s), (*end, age_s) in zip(self.trail, self.trail[1:], strict=False):
                if earlier_s - age_s <= _STALE_S:
                    painter.setPen(QPen(tinted(_COLOUR, round(230 * (1 - age_s / _TRAIL_S))), 2))
                    painter.drawLine(_in(picture, *start), _in(picture, *end))
            if self.point is None:
                return
            middle = _in(picture, *self.point)
            if error_px := self.error * picture.width():
                for pen in (QPen(tinted("black", 150), 3), QPen(QColor("white"), 1.5, Qt.PenStyle.DashLine)):
                    painter.setPen(pen)
                    painter.drawEllipse(middle, error_px, error_px)
            radius = _DOT_PX + _GROWTH_PX * math.sqrt(min(self.fixated_s, _LONGEST_GROWING_S))
            painter.setPen(QPen(QColor("white"), 1.5))
            painter.setBrush(tinted(_COLOUR, 150))
            painter.drawEllipse(middle, radius, radius)


def _in(picture: QRectF, x: float, y: float) -> QPointF:
    return picture.topLeft() + QPointF(x * picture.width(), y * picture.height())


class GazeSwitch(QWidget):
    """Turns the marks on and off, and says what they show. Hidden in a recording without a tracker."""

    def __init__(self, review: Review, seen: SeenView) -> None:
        super().__init__()
        self._review, self._seen, self.marks = review, seen, GazeMarks(seen)
        self._paths: list[GazePath | str] = []
        self._time_s: float | None = None
        self.box, self.text = QCheckBox("Gaze"), label("", "hint", wrap=True)
        self.box.setChecked(True)
        self.box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.box.toggled.connect(lambda: self.follow(self._time_s))
        layout = row(self.box, self.text)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.hide()
        if review.seen and any(is_beam(stream) or stream.name == WEBCAM for stream in review.recording):
            in_background(self, self._find, self._take)

    def _find(self, progress: Progress) -> "list[GazePath | str]":
        from engagekit.analysis.gaze.path import gaze_paths  # loads SciPy

        return gaze_paths([part.recording for part in self._review.parts])

    def _take(self, paths: "list[GazePath | str]") -> None:
        self._paths = paths
        self.show()
        self.follow(self._time_s)

    def follow(self, time_s: float | None) -> None:
        """None while the picture is not the participant's."""
        self._time_s = time_s
        self.marks.clear()
        self.text.setText(self._mark(time_s) if time_s is not None and self._paths else "")

    def _mark(self, time_s: float) -> str:
        part, seen = self._review.part_at(time_s), self._review.seen_at(time_s)
        path = self._paths[[each is part for each in self._review.parts].index(True)]
        if isinstance(path, str):
            return f"None to show: {path}."
        *_, is_playing = self._review.on_screen(time_s) or (False,)
        if not (self.box.isChecked() and is_playing and seen and seen.medium in ("video", "pages")):
            return ""
        now_s = time_s - part.shift_s
        self._scroll_as_they_did(path, now_s)
        since_s = seen.time_s - part.shift_s  # not from the page before
        first, stop = np.searchsorted(path.times_s, [max(now_s - _TRAIL_S, since_s), now_s], side="right")
        rows = zip(path.points[first:stop].tolist(), path.times_s[first:stop].tolist(), strict=True)
        self.marks.trail = [(x, y, now_s - at_s) for (x, y), at_s in rows]
        if stop == first or now_s - path.times_s[last := stop - 1] > _STALE_S:
            return "The eyes are not tracked at this moment."
        begun = path.fixation[last] if path.fixation[last] >= 0 else last
        begun = max(begun, np.searchsorted(path.times_s, since_s))
        x, y = path.points[begun:stop].mean(axis=0).tolist()
        self.marks.point, self.marks.fixated_s = (x, y), float(path.times_s[last] - path.times_s[begun])
        accuracy = path.accuracy_at(float(path.times_s[last]))
        where = "" if path.on_picture[last] else " Looking away from the picture."
        if accuracy.error_px is None:
            return f"The tracker's error was not measured.{where}"
        self.marks.error = accuracy.error_px / accuracy.picture_px[0]
        angle = "" if accuracy.error_deg is None else f", {accuracy.error_deg:.1f}°"
        return f"The dashed circle is the measured error: {accuracy.error_px:.0f} px{angle}.{where}"

    def _scroll_as_they_did(self, path: "GazePath", now_s: float) -> None:
        if (shown := path.picture_at(now_s)) and shown.rect_px and shown.visible_px:
            scrolled = (shown.visible_px[1] - shown.rect_px[1]) / shown.rect_px[3]
            self._seen.pages.scroll_bar.setValue(round(scrolled * self._seen.picture_place().height()))
