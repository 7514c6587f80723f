"""What the participant sees between lectures. Pages report what was done; they decide nothing."""

import math
import time
import unicodedata
from collections.abc import Callable, Sequence

from PyQt6.QtCore import QPointF, QSize, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import (
    QAbstractSlider,
    QButtonGroup,
    QLabel,
    QLineEdit,
    QPushButton,
    QScroller,
    QSizePolicy,
    QWidget,
)

from engagekit.app.widgets import Part, button, column, every, label, row, scrolling
from engagekit.core.numbers import parse_number
from engagekit.core.sections import Item
from engagekit.core.streams import Clock
from engagekit.core.text import clock_text
from engagekit.probes.study.texts import Texts

SETTLING_S = 0.15
"""Nobody reacts faster, so input this soon after something appeared was meant for what came before."""
_LIT_S = 0.5
_LONGEST_CENTRED = 400  # characters; a longer text reads better with a straight left edge
_ADVANCE = {Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter}
_SCROLL = {
    Qt.Key.Key_Up: QAbstractSlider.SliderAction.SliderSingleStepSub,
    Qt.Key.Key_Down: QAbstractSlider.SliderAction.SliderSingleStepAdd,
    Qt.Key.Key_PageUp: QAbstractSlider.SliderAction.SliderPageStepSub,
    Qt.Key.Key_PageDown: QAbstractSlider.SliderAction.SliderPageStepAdd,
}


def digit_of(event: QKeyEvent) -> int | None:
    """The digit a key typed, in any script."""
    return unicodedata.decimal(event.text(), None) if len(event.text()) == 1 else None


def centred(text: str, role: str = "") -> QLabel:
    made = label(text, role, wrap=True)
    made.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return made


class AnswerButton(QPushButton):
    """A large button with a key's name and a caption that wraps, which a plain button's cannot."""

    def __init__(self, key: str, caption: str, *, upright: bool) -> None:
        super().__init__()
        self.setProperty("role", "choice")
        self.setAccessibleName(f"{key} {caption}")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        if upright:
            captions = [centred(caption, "caption")] if caption else []
            self._parts = column(centred(key, "digit"), *captions, None, spacing=2, margin=12)
            self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        else:
            beside = row(label(key, "key"), spacing=16, margin=14)
            beside.addWidget(label(caption, wrap=True), 1)
            self._parts = column(beside)
            self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        self.setLayout(self._parts)

    def sizeHint(self) -> QSize:
        return self._parts.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._parts.minimumSize()


class Page(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown_at = time.monotonic()

    @property
    def settled(self) -> bool:
        return time.monotonic() - self._shown_at >= SETTLING_S

    def press(self, event: QKeyEvent) -> None:
        """A key went down; auto-repeats never get here."""


class ReadingPage(Page):
    """A column of content that scrolls if it must, above buttons that stay in view."""

    def __init__(self, *content: Part) -> None:
        super().__init__()
        self.default: QPushButton | None = None
        self.buttons = row(spacing=16)
        middle = row(None, None)
        middle.insertLayout(1, column(None, *content, None, spacing=22), 4)
        self._area = scrolling(middle)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        QScroller.grabGesture(self._area.viewport(), QScroller.ScrollerGestureType.TouchGesture)
        self.setLayout(column(self._area, row(None, self.buttons, None), spacing=20, margin=40))

    def add_button(self, text: str, on_click: Callable[[], object], *, default: bool = False) -> QPushButton:
        """Space and Enter press the default button. The others are reached with Tab."""
        made = button(text, lambda: self.settled and on_click(), "primary" if default else "")
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus if default else Qt.FocusPolicy.TabFocus)
        self.buttons.addWidget(made)
        if default:
            self.default = made
        return made

    def press(self, event: QKeyEvent) -> None:
        focused = self.focusWidget()
        if event.key() in _ADVANCE:
            target = focused if isinstance(focused, QPushButton) else self.default
            if target:
                target.click()
        elif event.key() in _SCROLL and (bar := self._area.verticalScrollBar()):
            bar.triggerAction(_SCROLL[Qt.Key(event.key())])


class TextPage(ReadingPage):
    def __init__(self, title: str, *paragraphs: str, aside: str = "") -> None:
        body = "\n\n".join(filter(None, paragraphs))
        text = label(body, wrap=True) if len(body) > _LONGEST_CENTRED else centred(body)
        super().__init__(centred(title, "title"), text, centred(aside, "aside"))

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
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(self.width() / 2, self.height() / 2)
        size = self.height() / 30
        painter.setPen(QPen(QColor("#dfe6ee"), size / 7))
        if self._cues_s:
            if self._lit:
                painter.setBrush(QColor("#4fc3d9"))
            painter.drawEllipse(QPointF(), 3 * size, 3 * size)
        else:
            painter.drawLine(QPointF(-size, 0), QPointF(size, 0))
            painter.drawLine(QPointF(0, -size), QPointF(0, size))
        painter.end()


class QuestionPage(ReadingPage):
    """Calls ``answered`` with an option's text, a scale's step, a number, a text, or None for no answer."""

    def __init__(
        self,
        item: Item,
        heading: str,
        intro: str,
        texts: Texts,
        given: object,
        answered: Callable[[object], object],
        back: Callable[[], object] | None,
    ) -> None:
        self.item, self._texts, self._answered = item, texts, answered
        self._values: list[object] = []
        self.choices: list[AnswerButton] = []
        self.entry: QLineEdit | None = None
        answer = self._entry(given) if item.kind in {"text", "number"} else self._choices()
        self._complaint = centred("", "complaint")
        above = [centred(text, "aside") for text in (heading, intro) if text]
        super().__init__(*above, centred(item.text, "question"), answer, self._complaint)
        self._group = QButtonGroup(self)
        for index, choice in enumerate(self.choices):
            choice.setCheckable(True)
            choice.setChecked(self._values[index] == given)
            self._group.addButton(choice, index)
        if back:
            self.add_button(texts.back_button, back)
        self.add_button(texts.continue_button, self._submit, default=True)
        self.setFocusProxy(self.entry)

    def press(self, event: QKeyEvent) -> None:
        digit = digit_of(event)
        if digit is None:
            super().press(event)
            return
        number = digit or 10  # 0 follows 9 on the keyboard
        if number <= len(self.choices):
            self.choices[number - 1].click()

    def _entry(self, given: object) -> Part:
        self.entry = QLineEdit("" if given is None else str(given))
        self.entry.setMaxLength(5000)
        self.entry.setAccessibleName(self.item.text)
        return self.entry

    def _choices(self) -> Part:
        item = self.item
        if item.kind == "scale":
            ends = {1: item.low, item.levels: item.high}
            self._values = list(range(1, item.levels + 1))
            self.choices = [AnswerButton(str(n), "", upright=True) for n in range(1, item.levels + 1)]
            left, right = (centred(ends[n], "aside") for n in (1, item.levels))
            return column(row(*self.choices, spacing=10), row(left, None, right))
        self._values = list(item.options)
        self.choices = [AnswerButton(str(n), text, upright=False) for n, text in enumerate(item.options, 1)]
        return column(*self.choices, spacing=10)

    def _submit(self) -> None:
        value: object = None
        if self.entry is None:
            value = self._values[index] if (index := self._group.checkedId()) >= 0 else None
        elif typed := self.entry.text().strip():
            value = parse_number(typed) if self.item.kind == "number" else typed
            if value is None:
                self._complaint.setText(self._texts.number_needed)
                return
        if value is None and self.item.required:
            self._complaint.setText(self._texts.answer_needed)
        else:
            self._answered(value)
