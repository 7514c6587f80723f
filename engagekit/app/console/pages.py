"""What the participant sees between stimuli. Pages report what was done; they decide nothing."""

import math
import time
from collections.abc import Callable, Sequence

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QAbstractSlider, QPushButton, QScroller, QWidget

from engagekit.app.console.keys import digit_of, key_name
from engagekit.app.console.options import OptionButtons, centred
from engagekit.app.widgets import Part, button, column, every, label, row, scrolling
from engagekit.core.streams import Clock
from engagekit.core.text import clock_text
from engagekit.probes.study.model import Study

SETTLING_S = 0.15
"""Nobody reacts faster, so input this soon after something appeared was meant for what came before."""
SCROLL = {
    "up": QAbstractSlider.SliderAction.SliderSingleStepSub,
    "down": QAbstractSlider.SliderAction.SliderSingleStepAdd,
    "pageup": QAbstractSlider.SliderAction.SliderPageStepSub,
    "pagedown": QAbstractSlider.SliderAction.SliderPageStepAdd,
}
_LIT_S = 0.5
_LONGEST_CENTRED = 400  # characters; a longer text reads better with a straight left edge
_MOST_PINNED = 3
"""So many opt-ins stay in view below the consent text. More would crowd it out, and follow it instead."""


class Page(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.appeared()

    def appeared(self) -> None:
        """Something new is on show."""
        self._shown_at = time.monotonic()

    @property
    def settled(self) -> bool:
        return time.monotonic() - self._shown_at >= SETTLING_S

    @property
    def takes_keys(self) -> bool:
        """It is waiting for the participant to press something."""
        return False

    def press(self, event: QKeyEvent) -> None:
        """A key went down; auto-repeats never get here."""


class ReadingPage(Page):
    """A column of content that scrolls if it must, above buttons that stay in view."""

    def __init__(self, *content: Part, wide: bool = False) -> None:
        super().__init__()
        self.default: QPushButton | None = None
        self.buttons, self.below = row(spacing=16), column()
        middle, under = row(None, None), row(None, None)
        middle.insertLayout(1, column(None, *content, None, spacing=18), 8 if wide else 4)
        under.insertLayout(1, self.below, 8 if wide else 4)
        self._area = scrolling(middle)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        QScroller.grabGesture(self._area.viewport(), QScroller.ScrollerGestureType.TouchGesture)
        self.setLayout(column(self._area, under, row(None, self.buttons, None), spacing=10, margin=32))

    def add_button(self, text: str, on_click: Callable[[], object], *, default: bool = False) -> QPushButton:
        """Space and Enter press the default button. The others are reached with Tab."""
        made = button(text, lambda: self.settled and on_click(), "primary" if default else "")
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus if default else Qt.FocusPolicy.TabFocus)
        self.buttons.addWidget(made)
        if default:
            self.default = made
        return made

    @property
    def takes_keys(self) -> bool:
        return self.buttons.count() > 0

    def scroll_to(self, widget: QWidget) -> None:
        self._area.ensureWidgetVisible(widget)

    def press(self, event: QKeyEvent) -> None:
        focused, name = self.focusWidget(), key_name(event)
        if name in ("space", "enter"):
            target = focused if isinstance(focused, QPushButton) else self.default
            if target:
                target.click()
        elif name in SCROLL and (bar := self._area.verticalScrollBar()):
            bar.triggerAction(SCROLL[name])


def _paragraphs(*paragraphs: str) -> QWidget:
    body = "\n\n".join(filter(None, paragraphs))
    return label(body, wrap=True) if len(body) > _LONGEST_CENTRED else centred(body)


class TextPage(ReadingPage):
    def __init__(self, title: str, *paragraphs: str, aside: str = "") -> None:
        super().__init__(centred(title, "title"), _paragraphs(*paragraphs), centred(aside, "aside"))

    def count_down(self, until_s: float, clock: Clock) -> None:
        """Count down on the default button, which stays disabled until then."""
        if (target := self.default) is None:
            return
        text = target.text()

        def count() -> None:
            left_s = math.ceil(until_s - clock())
            target.setEnabled(left_s <= 0)
            target.setText(clock_text(left_s) if left_s > 0 else text)

        every(200, count, self)
        count()


class ConsentPage(ReadingPage):
    """It has no default button, so that agreeing takes more than a stray key. No opt-in starts ticked."""

    def __init__(
        self, study: Study, agreed: Callable[[dict[str, bool]], object], declined: Callable[[], object]
    ) -> None:
        texts, opt_ins = study.texts, study.opt_ins
        self.opt_ins = OptionButtons(
            range(1, len(opt_ins) + 1), [each.text for each in opt_ins], several=True
        )
        boxes = column(centred(texts.opt_ins, "aside"), self.opt_ins) if opt_ins else column()
        pinned = len(opt_ins) <= _MOST_PINNED
        super().__init__(
            centred(texts.consent_title, "title"), _paragraphs(study.consent), column() if pinned else boxes
        )
        if pinned:
            self.below.addLayout(boxes)
        self.opt_ins.reached.connect(self.scroll_to)
        self.add_button(texts.consent_decline, declined)
        self.add_button(
            texts.consent_agree,
            lambda: agreed({each.id: place in self.opt_ins.chosen for place, each in enumerate(opt_ins)}),
        )

    def press(self, event: QKeyEvent) -> None:
        if digit_of(event) is None:
            super().press(event)
        else:
            self.opt_ins.press(event)


class TimedPage(Page):
    """A fixation cross, or a circle that lights at each of ``cues_s``, until ``end_s`` on the clock."""

    def __init__(self, clock: Clock, end_s: float, done: Callable[[], object], cues_s: Sequence[float] = ()):
        super().__init__()
        self._clock, self._end_s, self._done, self._cues_s = clock, end_s, done, cues_s
        self._lit = False
        self._timer = every(20, self._tick, self)

    def _tick(self) -> None:
        now_s = self._clock()
        lit = any(0 <= now_s - cue_s < _LIT_S for cue_s in self._cues_s)
        if lit != self._lit:
            self._lit = lit
            self.update()
        if now_s >= self._end_s and not self.isHidden():
            self._timer.stop()
            self._done()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self._cues_s:
            paint_cross(self)
            return
        painter, size = _centred_painter(self)
        if self._lit:
            painter.setBrush(QColor("#4fc3d9"))
        painter.drawEllipse(QPointF(), 3 * size, 3 * size)
        painter.end()


def paint_cross(widget: QWidget) -> None:
    painter, size = _centred_painter(widget)
    painter.drawLine(QPointF(-size, 0), QPointF(size, 0))
    painter.drawLine(QPointF(0, -size), QPointF(0, size))
    painter.end()


def _centred_painter(widget: QWidget) -> tuple[QPainter, float]:
    painter, size = QPainter(widget), widget.height() / 30
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(widget.width() / 2, widget.height() / 2)
    painter.setPen(QPen(QColor("#dfe6ee"), size / 7))
    return painter, size
