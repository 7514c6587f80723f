"""Answers that are picked: buttons for a choice or a scale, and a line for a slider or a very fine scale."""

from collections.abc import Sequence

from PyQt6.QtCore import QPointF, QRect, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QApplication, QGridLayout, QLabel, QLayout, QPushButton, QSizePolicy, QWidget

from engagekit.app.console.keys import TypedNumber, digit_of, key_name
from engagekit.app.widgets import column, label, row, set_role

MOST_BUTTONS = 21
"""A scale with more steps is drawn as a line."""
_ROOM_PX, _CAPTION_PX = 800, 16
"""The least width that answers have, at the size of a caption's type. Both grow with the window."""
_MOST_CAPTIONED = 11
_LONGEST_COLUMN = 7
_MOST_ANCHORS = 7
_STEPS = {"left": -1, "up": -1, "right": 1, "down": 1}


def centred(text: str, role: str = "") -> QLabel:
    made = label(text, role, wrap=True)
    made.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return made


def _fits(text: str, width_px: int, lines: int) -> bool:
    """Whether a caption can be wrapped to this width with no word cut."""
    font = QApplication.font()
    font.setPixelSize(_CAPTION_PX)
    metrics = QFontMetrics(font)
    needed = metrics.boundingRect(QRect(0, 0, width_px, 0), Qt.TextFlag.TextWordWrap, text)
    return needed.width() <= width_px and needed.height() <= (lines + 0.5) * metrics.lineSpacing()


def _share_width(widget: QWidget) -> None:
    """It gets its share of a row, however long its text."""
    policy = widget.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    widget.setSizePolicy(policy)


class AnswerButton(QPushButton):
    """A large button with a key's name and a caption that wraps, which a plain button's cannot."""

    def __init__(self, key: str, caption: str, *, upright: bool, key_role: str = "digit") -> None:
        super().__init__()
        self.setProperty("role", "choice")
        self.setAccessibleName(f"{key} {caption}")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setCheckable(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.box = label("", "box")
        """A tick box, for a choice of several."""
        if upright:
            captions = [centred(caption, "caption")] if caption else []
            self._parts = column(centred(key, key_role), *captions, None, spacing=2)
            self._parts.setContentsMargins(*(6, 12) * 2 if caption else (0, 12) * 2)
        else:
            beside = row(label(key, "key"), self.box, spacing=14)
            beside.addWidget(label(caption, wrap=True), 1)
            self._parts = column(beside)
            self._parts.setContentsMargins(16, 10, 16, 10)
            self.box.hide()
        self.setLayout(self._parts)

    def nextCheckState(self) -> None:
        """Its owner decides what is chosen."""

    def sizeHint(self) -> QSize:
        return self._parts.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._parts.minimumSize()


def listed(numbers: range, captions: Sequence[str]) -> tuple[list[AnswerButton], QLayout]:
    """One below another. A long list of short captions gets two or three columns."""
    buttons = [AnswerButton(str(n), text, upright=False) for n, text in zip(numbers, captions, strict=True)]
    wanted = range(2, min(3, -(-len(buttons) // _LONGEST_COLUMN)) + 1)
    across = max(
        (n for n in wanted if all(_fits(c, _ROOM_PX * 4 // (5 * n) - 80, 2) for c in captions)), default=1
    )
    grid, down = QGridLayout(), -(-len(buttons) // across)
    grid.setSpacing(8)
    for place, each in enumerate(buttons):
        grid.addWidget(each, place % down, place // down)
    return buttons, grid


def scale(values: range, captions: Sequence[str]) -> tuple[list[AnswerButton], QLayout]:
    """Side by side. Captions that do not fit their buttons go below if they are few, and else make a list."""
    count = len(values)
    gap_px = 10 if count <= _MOST_CAPTIONED else 3
    inside = count <= _MOST_CAPTIONED and all(_fits(c, _ROOM_PX // count - gap_px - 12, 4) for c in captions)
    if not inside and not _fit_as_anchors(captions):
        return listed(values, captions)
    role = "digit" if count * max(len(str(value)) for value in values) <= 2 * _MOST_CAPTIONED else "step"
    buttons = [
        AnswerButton(str(value), caption if inside else "", upright=True, key_role=role)
        for value, caption in zip(values, captions, strict=True)
    ]
    steps = row(*buttons, spacing=gap_px)
    return buttons, steps if inside else column(steps, _anchors(captions), spacing=10)


def _anchor_spans(captions: Sequence[str]) -> dict[int, range]:
    """The half steps that each caption may cover, halfway to its nearest neighbour."""
    places, halves = [place for place, text in enumerate(captions) if text], 2 * len(captions)
    spans = {}
    for place in places:
        reach = min((abs(place - other) for other in places if other != place), default=len(captions))
        if 0 < place < len(captions) - 1:
            reach = min(reach, 2 * place + 1, halves - 2 * place - 1)
        spans[place] = range(max(0, 2 * place + 1 - reach), min(halves, 2 * place + 1 + reach))
    return spans


def _fit_as_anchors(captions: Sequence[str]) -> bool:
    spans, half_px = _anchor_spans(captions), _ROOM_PX / (2 * len(captions))
    roomy = all(_fits(captions[place], int(len(span) * half_px) - 8, 6) for place, span in spans.items())
    return roomy and len(spans) <= _MOST_ANCHORS


def _anchors(captions: Sequence[str]) -> QLayout:
    """Each caption under its step."""
    ends = {0: Qt.AlignmentFlag.AlignLeft, len(captions) - 1: Qt.AlignmentFlag.AlignRight}
    words, reached = row(spacing=0), 0
    for place, span in _anchor_spans(captions).items():
        if span.start > reached:
            words.addStretch(span.start - reached)
        anchor = label(captions[place], "caption", wrap=True)
        anchor.setAlignment(ends.get(place, Qt.AlignmentFlag.AlignHCenter) | Qt.AlignmentFlag.AlignTop)
        anchor.setContentsMargins(4, 0, 4, 0)
        _share_width(anchor)
        words.addWidget(anchor, len(span))
        reached = span.stop
    if reached < 2 * len(captions):
        words.addStretch(2 * len(captions) - reached)
    return words


class OptionButtons(QWidget):
    """Buttons, picked by a click, by typing their number, or with the arrow keys.

    In a choice of ``several`` the arrow keys only move a frame, and Space ticks what it is on.
    """

    changed = pyqtSignal()
    picked = pyqtSignal()
    """By a click or by a whole number, but not by an arrow key."""
    reached = pyqtSignal(QWidget)

    def __init__(
        self, numbers: range, captions: Sequence[str], *, ranked: bool = False, several: bool = False
    ) -> None:
        super().__init__()
        self.buttons, layout = (scale if ranked else listed)(numbers, captions)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self._several, self._typed = several, TypedNumber(numbers)
        self.one_key = self._typed.one_key and not several
        self._at: int | None = None
        for place, each in enumerate(self.buttons):
            # On the way down, like a key, so that response times compare.
            each.pressed.connect(lambda place=place: self._pick(place))
            if several:
                each.box.show()

    @property
    def chosen(self) -> list[int]:
        return [place for place, each in enumerate(self.buttons) if each.isChecked()]

    def choose(self, places: Sequence[int]) -> None:
        for place, each in enumerate(self.buttons):
            each.setChecked(place in places)
            each.box.setText("✓" if place in places else "")
        self.changed.emit()

    def press(self, event: QKeyEvent) -> bool:
        """Whether the key was one of its own."""
        name, (place, whole) = key_name(event), self._typed.take(event)
        if place is not None and whole:
            self._pick(place)
        elif place is not None:
            self._move_to(place)
        elif name in _STEPS and digit_of(event) is None:
            at = self._at if self._several else next(iter(self.chosen), None)
            start = -1 if _STEPS[name] > 0 else len(self.buttons)
            self._move_to(min(max((start if at is None else at) + _STEPS[name], 0), len(self.buttons) - 1))
        elif name == "space" and self._at is not None:
            self.choose(sorted({*self.chosen} ^ {self._at}))
        else:
            return digit_of(event) is not None
        return True

    def _pick(self, place: int) -> None:
        self._frame(None)
        self.choose(sorted({*self.chosen} ^ {place}) if self._several else [place])
        self.reached.emit(self.buttons[place])
        self.picked.emit()

    def _move_to(self, place: int) -> None:
        if self._several:
            self._frame(place)
        else:
            self.choose([place])
        self.reached.emit(self.buttons[place])

    def _frame(self, at: int | None) -> None:
        self._at = at
        for place, each in enumerate(self.buttons):
            set_role(each, "framed" if place == at else "choice")


class _Line(QWidget):
    pointed = pyqtSignal(int)

    def __init__(self, count: int, ticks: Sequence[int]) -> None:
        super().__init__()
        self.place: int | None = None
        self._count, self._ticks = count, ticks
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(200, round(3.4 * self.fontMetrics().height()))

    def x_of(self, place: int) -> float:
        return self._inset + place * (self.width() - 2 * self._inset) / (self._count - 1)

    @property
    def _inset(self) -> float:
        return max(self.height() / 5, self.width() / (2 * self._count))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and event.buttons() & Qt.MouseButton.LeftButton:
            share = (event.position().x() - self._inset) / (self.width() - 2 * self._inset)
            self.pointed.emit(round(share * (self._count - 1)))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        middle, size = self.height() / 2, self.height() / 6.5
        painter.setPen(QPen(QColor("#8ea0b5"), size / 4))
        painter.drawLine(QPointF(self.x_of(0), middle), QPointF(self.x_of(self._count - 1), middle))
        for x in map(self.x_of, self._ticks):
            painter.drawLine(QPointF(x, middle - size), QPointF(x, middle + size))
        if self.place is not None:
            painter.setPen(QPen(QColor("#e8edf3"), size / 5))
            painter.setBrush(QColor("#4fc3d9"))
            painter.drawEllipse(QPointF(self.x_of(self.place), middle), size, size)
        painter.end()


class Slider(QWidget):
    """A line that has no mark until the participant puts one on it, so none is taken for an answer."""

    changed = pyqtSignal()

    def __init__(self, values: range, captions: Sequence[str], *, numbered: bool) -> None:
        super().__init__()
        self._values, self._captions, self._numbered = values, captions, numbered
        self._typed = TypedNumber(values)
        first, *between, last = captions
        self._all_shown = _fit_as_anchors(captions)
        between = between if self._all_shown else [""] * len(between)
        anchors = [first or str(values[0]), *between, last or str(values[-1])]
        self.line = _Line(len(values), [place for place, text in enumerate(anchors) if text])
        self.line.pointed.connect(lambda place: self.choose([place]))
        self._reading = centred(" ", "key")
        self.setLayout(column(self._reading, self.line, _anchors(anchors), spacing=2))

    @property
    def chosen(self) -> list[int]:
        return [] if self.line.place is None else [self.line.place]

    def choose(self, places: Sequence[int]) -> None:
        for place in places:
            self.line.place = at = min(max(place, 0), len(self._values) - 1)
            number = str(self._values[at]) if self._numbered else ""
            self._reading.setText(f"{number}  {'' if self._all_shown else self._captions[at]}".strip() or " ")
        self.line.update()
        self.changed.emit()

    def press(self, event: QKeyEvent) -> bool:
        """Whether the key was one of its own. The first arrow key puts the mark in the middle."""
        name, (place, _), at = key_name(event), self._typed.take(event), self.line.place
        tenth = max(1, len(self._values) // 10)
        moves = {"left": -1, "right": 1, "down": -tenth, "up": tenth}
        if place is not None:
            self.choose([place])
        elif digit_of(event) is not None:
            pass
        elif name in moves:
            self.choose([len(self._values) // 2 if at is None else at + moves[name]])
        elif name in ("home", "end"):
            self.choose([0 if name == "home" else len(self._values)])
        else:
            return False
        return True
