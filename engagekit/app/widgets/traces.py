"""The trace widget of the console and the replay: the signals, their zoom and the current heart rate."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QWidget

from engagekit.app.tasks import in_background
from engagekit.app.widgets import column, label, mouse_button, panel, row, set_role
from engagekit.app.widgets.lanes import TraceLane, lanes_of
from engagekit.app.widgets.trace_plot import TracePlot
from engagekit.core.progress import Progress
from engagekit.core.recording import Stream

if TYPE_CHECKING:
    from engagekit.analysis.live_heart import HeartRate

SPANS_S = (1, 2, 5, 10, 20, 30, 60)
_HEART_HISTORY_S = 20.0
_HEART_EVERY_S = 2.0
_HEART_HOLDS_S = 4.0


class TracesView(QWidget):
    """Nothing in it takes the keyboard, which may be a participant's.

    Args:
        recent: Gives the streams' samples of so many seconds before the present.
        zero_s: When the time axis starts. Without it the axis counts back from the present.
        lanes: Chooses what is drawn of the streams.
    """

    def __init__(
        self,
        recent: Callable[[float], list[Stream]],
        zero_s: float | None = None,
        lanes: Callable[[list[Stream]], list[TraceLane]] = lanes_of,
    ) -> None:
        super().__init__()
        self._recent, self._lanes = recent, lanes
        self.span_s = 10
        self._now_s = self._measured_s = -math.inf
        self._measuring = False
        self._rate: HeartRate | None = None
        self._has_heart = False
        self.plot = TracePlot(zero_s)
        self.plot.zoomed.connect(self.zoom)
        self.heart, self._span = label("", "strong"), label("", "muted")
        self._out = mouse_button("Zoom out", lambda: self.zoom(-1), "link")
        self._in = mouse_button("Zoom in", lambda: self.zoom(1), "link")
        self.controls = panel(row(self.heart, None, self._span, self._out, self._in))
        """Above the plot, unless the owner moves them into a heading of its own."""
        self.setLayout(column(self.controls, self.plot, spacing=0))
        self.zoom(0)

    def zoom(self, steps: int) -> None:
        """In, or with a negative number out."""
        self.span_s = SPANS_S[min(max(SPANS_S.index(self.span_s) - steps, 0), len(SPANS_S) - 1)]
        self._span.setText(f"{self.span_s} s")
        self._in.setEnabled(self.span_s > SPANS_S[0])
        self._out.setEnabled(self.span_s < SPANS_S[-1])
        if math.isfinite(self._now_s):
            self.show_until(self._now_s)

    def show_until(self, now_s: float) -> None:
        self._now_s = now_s
        streams = self._recent(self.span_s + 1)
        self.plot.show_lanes(self._lanes(streams), now_s, self.span_s)
        self._follow_heart()

    def _follow_heart(self) -> None:
        now_s = self._now_s
        if self._rate and 0 <= now_s - self._rate.time_s <= _HEART_HOLDS_S:
            self.heart.setText(f"Heart rate {self._rate.bpm:.0f} bpm ({self._rate.source})")
            set_role(self.heart, "strong")
        else:
            self.heart.setText("Heart rate –" if self._has_heart else "")
            set_role(self.heart, "muted")
        if self._measuring or 0 <= now_s - self._measured_s < _HEART_EVERY_S:
            return
        self._measuring, self._measured_s = True, now_s
        streams = self._recent(_HEART_HISTORY_S)

        def measure(progress: Progress) -> "tuple[bool, HeartRate | None]":
            from engagekit.analysis.live_heart import current_heart_rate, heart_signals  # loads SciPy

            signals = heart_signals(streams)
            return bool(signals), current_heart_rate(signals, now_s)

        in_background(self, measure, self._measured, lambda _: self._measured((self._has_heart, None)))

    def _measured(self, found: "tuple[bool, HeartRate | None]") -> None:
        self._measuring = False
        self._has_heart, self._rate = found
        self._follow_heart()
