"""The webcam calibration screen: an introduction, thirteen dots, and the error that was measured."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets import button, card, column, every, label, mouse_button, row, say, set_role, theme
from engagekit.core.errors import InputError
from engagekit.core.streams import Array, Chunk, Clock
from engagekit.devices.webcam.calibration import CAPTURE_S, CHECK_DOTS, FIT_DOTS, SETTLE_S, Look, calibrate
from engagekit.devices.webcam.channels import FACE
from engagekit.probes.study.texts import Texts

DOTS = (*FIT_DOTS, *CHECK_DOTS)
_LATE_FRAMES_S = 0.4
"""How long after the last dot its frames may still arrive."""
_POOR_SHARE = 0.12
"""Of the screen's diagonal: an error too large to tell which part of the screen is looked at."""


class CalibrationWidget(QWidget):
    """Fill the participant's screen with it, and feed it the rig's chunks on the Qt thread."""

    finished = pyqtSignal(object)
    """The accepted calibration as JSON values, or None if it was skipped."""

    def __init__(
        self,
        clock: Clock,
        screen_size_m: Sequence[float] | None = None,
        viewing_distance_m: float | None = None,
        parent: QWidget | None = None,
        texts: Texts | None = None,
    ) -> None:
        super().__init__(parent)
        self._texts = texts = texts or Texts()
        self._clock, self._screen_size_m, self._distance_m = clock, screen_size_m, viewing_distance_m
        self._samples: deque[tuple[float, Array]] = deque(maxlen=10_000)
        self._shown: list[tuple[float, tuple[float, float]]] = []
        """When each dot appeared, and where."""
        self.stage: Literal["introduction", "dots", "result", "done"] = "introduction"
        self.calibration: dict[str, Any] | None = None

        self.title = label(texts.calibration_title, "question", wrap=True)
        self.message = label(texts.calibration, wrap=True)
        self.status = label(wrap=True)
        self.start_button = button(texts.start_button, self.start, "primary")
        self.accept_button = button(texts.accept_button, lambda: self._finish(self.calibration), "primary")
        self.skip_button = mouse_button(texts.skip_button, lambda: self._finish(None))
        self.accept_button.hide()
        buttons = row(self.skip_button, None, self.start_button, self.accept_button)
        self._card = card(self.title, self.message, self.status, buttons, spacing=8, margin=18)
        self.setLayout(column(None, row(None, self._card, None), None))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

        self._timer = every(16, self.tick, self)
        self.tick()

    def feed(self, chunk: Chunk) -> None:
        if chunk.info.name == "webcam_face" and self.stage != "done":
            self._samples.extend(zip(chunk.times_s.tolist(), chunk.values, strict=True))

    def start(self) -> None:
        self.stage, self.calibration, self._shown = "dots", None, []
        self._card.hide()
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.setFocus()
        self.tick()

    @property
    def takes_keys(self) -> bool:
        return self.stage != "dots"

    @property
    def dot_px(self) -> tuple[float, float] | None:
        """Where the dot is now, in the screen's own pixels."""
        return self._shown[-1][1] if self.stage == "dots" else None

    def tick(self) -> None:
        """Move on if it is time. Each dot is timed from when it was shown, however late that was."""
        now_s = self._clock()
        if self.stage == "introduction":
            seen = any(now_s - at_s < 1 and not math.isnan(face[0]) for at_s, face in self._latest(5))
            self._say(self._texts.face_seen if seen else self._texts.face_not_seen, seen)
        elif self.stage == "dots":
            over_s = now_s - self._shown[-1][0] - SETTLE_S - CAPTURE_S if self._shown else 0
            if over_s >= 0 and len(self._shown) < len(DOTS):
                x, y = DOTS[len(self._shown)]
                self._shown.append((now_s, self._to_screen(QPointF(x * self.width(), y * self.height()))))
            elif over_s >= _LATE_FRAMES_S:
                self._show_result()
            self.update()

    def _latest(self, count: int) -> list[tuple[float, Array]]:
        return [self._samples[-back] for back in range(1, min(count, len(self._samples)) + 1)]

    def _say(self, text: str, good: bool) -> None:
        say(self.status, text, "good" if good else "warn")

    def _screen_corner(self) -> QPointF:
        screen = self.screen()
        assert screen
        return self.mapFromGlobal(QPointF(screen.geometry().topLeft()))

    def _to_screen(self, point: QPointF) -> tuple[float, float]:
        point = (point - self._screen_corner()) * self.devicePixelRatioF()
        return point.x(), point.y()

    def _from_screen(self, point_px: Sequence[float]) -> QPointF:
        return QPointF(point_px[0], point_px[1]) / self.devicePixelRatioF() + self._screen_corner()

    def _show_result(self) -> None:
        times_s = np.array([at_s for at_s, _ in self._samples])
        faces = np.array([face for _, face in self._samples]).reshape(-1, len(FACE))
        looks = [
            Look(dot, faces[(times_s >= shown_s + SETTLE_S) & (times_s < shown_s + SETTLE_S + CAPTURE_S)])
            for shown_s, dot in self._shown
        ]
        screen = self.screen()
        assert screen
        size = screen.size() * self.devicePixelRatioF()
        screen_px, texts = (size.width(), size.height()), self._texts
        try:
            fit_looks, check_looks = looks[: len(FIT_DOTS)], looks[len(FIT_DOTS) :]
            found = calibrate(fit_looks, check_looks, screen_px, self._screen_size_m, self._distance_m)
        except InputError:
            self._offer(texts.calibration_failed_title, texts.calibration_failed, "", good=False)
            return
        self.calibration = found
        degrees = "" if found["error_deg"] is None else f" ({found['error_deg']:.1f}°)"
        good = found["error_px"] < _POOR_SHARE * math.hypot(*screen_px)
        self._offer(
            f"{texts.calibration_error}: {found['error_px']:.0f} {texts.pixels}{degrees}",
            texts.calibration_result,
            texts.calibration_good if good else texts.calibration_poor,
            good=good,
        )

    def _offer(self, title: str, message: str, verdict: str, *, good: bool) -> None:
        self.stage = "result"
        self.title.setText(title)
        self.message.setText(message)
        self._say(verdict, good)
        self.start_button.setText(self._texts.repeat_button.replace("&", "&&"))
        self.accept_button.setVisible(self.calibration is not None)
        set_role(self.start_button, "" if good else "primary")
        set_role(self.accept_button, "primary" if good else "")
        self.unsetCursor()
        self._card.show()

    def _finish(self, calibration: dict[str, Any] | None) -> None:
        if self.stage != "done":
            self.stage = "done"
            self._timer.stop()
            self.finished.emit(calibration)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """The card is wide and low, so that it lies between the rows of the last four dots."""
        self._card.setFixedWidth(round(0.85 * self.width()))

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        key = event.key() if event else None
        if key == Qt.Key.Key_Escape:
            self._finish(None)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.stage != "dots":
            buttons = self.accept_button, self.start_button
            next(b for b in buttons if not b.isHidden() and b.property("role") == "primary").click()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), QColor(theme.PAPER))  # a light screen lights the face
        painter.setPen(Qt.PenStyle.NoPen)
        if self.stage == "dots":
            shown_s, dot = self._shown[-1]
            shrunk = min(1.0, (self._clock() - shown_s) / SETTLE_S)
            for colour, radius in ((theme.ACCENT, 30 - 18 * shrunk), (theme.CARD, 3)):
                painter.setBrush(QColor(colour))
                painter.drawEllipse(self._from_screen(dot), radius, radius)
        for check in self.calibration["check_dots"] if self.calibration else ():
            target, gaze = self._from_screen(check["dot_px"]), self._from_screen(check["gaze_px"])
            painter.setPen(QPen(QColor(theme.MUTED), 1.5))
            painter.drawLine(target, gaze)
            painter.setPen(Qt.PenStyle.NoPen)
            for colour, point, radius in ((theme.ACCENT, target, 10), (theme.SERIES[1], gaze, 6)):
                painter.setBrush(QColor(colour))
                painter.drawEllipse(point, radius, radius)
        painter.end()
