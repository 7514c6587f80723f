"""The plain editors of a form: a value's type picks its widget."""

from collections.abc import Callable, Sequence
from typing import Any, get_args, get_origin

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QCheckBox, QComboBox, QLabel, QLineEdit, QPlainTextEdit, QWidget

from engagekit.app.widgets import Part, column, label, panel, row
from engagekit.core.numbers import number_or_text, split_numbers
from engagekit.core.video import VIDEO_PATTERNS

VIDEO_FILES = f"Videos ({VIDEO_PATTERNS});;All files (*)"
TITLE_WIDTH = 124
Store = Callable[[Any], None]
"""Takes what was entered. None leaves the key out."""
Choices = Sequence[tuple[Any, str]]
"""Each value, with the words for it."""


class DropDown(QComboBox):
    """Ignores the wheel, so that scrolling a form never changes a value."""

    def __init__(self, store: Store, placeholder: str = "Choose…") -> None:
        super().__init__()
        self._choices: Choices = []
        self.setPlaceholderText(placeholder)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaxVisibleItems(20)
        self.activated.connect(lambda index: store(self._choices[index][0]))

    def offer(self, choices: Choices, value: Any) -> None:
        """A value that is not among the choices is shown too, so that the mistake can be seen."""
        choices = with_unknown(choices, [value])
        if choices != self._choices:
            self._choices = choices
            self.clear()
            self.addItems(words for _, words in choices)
        self.setCurrentIndex(next((n for n, (each, _) in enumerate(choices) if each == value), -1))

    def wheelEvent(self, e: Any) -> None:
        e.ignore()


def with_unknown(choices: Choices, values: Sequence[Any]) -> Choices:
    known = [value for value, _ in choices]
    return [*choices, *((v, f"{v} (unknown)") for v in values if v not in (None, "", *known))]


def field_row(title: str, editor: Part, note: QLabel | None = None, height: int = 30) -> QWidget:
    """A title at the left, and beside it the editor with its help underneath."""
    name = label(title, wrap=True)
    name.setFixedWidth(TITLE_WIDTH)
    name.setMinimumHeight(height)
    line = row(name, column(editor, *filter(None, [note]), spacing=3))
    line.setAlignment(name, Qt.AlignmentFlag.AlignTop)
    line.setStretch(1, 1)
    return panel(line)


def text_of(value: Any, *, lines: bool = False) -> str:
    if isinstance(value, list):
        return ("\n" if lines else ", ").join(map(text_of, value))
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def show_value(editor: QWidget, value: Any) -> None:
    """Without storing it again."""
    editor.blockSignals(True)
    if isinstance(editor, QCheckBox):
        editor.setChecked(bool(value))
    elif isinstance(editor, QLineEdit) and editor.text() != (text := text_of(value)):
        editor.setText(text)
        editor.setCursorPosition(0)
    elif isinstance(editor, QPlainTextEdit) and editor.toPlainText() != (text := text_of(value, lines=True)):
        editor.setPlainText(text)
    editor.blockSignals(False)


def line_editor(store: Callable[[str], None]) -> QLineEdit:
    line = QLineEdit()
    line.textChanged.connect(store)
    return line


def _lines(store: Callable[[str], None], height: int) -> QPlainTextEdit:
    box = QPlainTextEdit()
    box.setTabChangesFocus(True)
    box.setFixedHeight(height * box.fontMetrics().lineSpacing() + 22)
    box.textChanged.connect(lambda: store(box.toPlainText()))
    return box


def editor_for(kind: Any, store: Store, *, long: bool) -> QWidget:
    """What is typed is stored even if it is wrong; the check then says so, as it would for the file."""
    if kind is bool:
        tick = QCheckBox()
        tick.toggled.connect(store)
        return tick
    if kind in (int, float, float | None):
        line = line_editor(lambda typed: store(number_or_text(typed) if typed.strip() else None))
        line.setMaximumWidth(120)
        return line
    if get_origin(kind) is list:
        if get_args(kind)[0] is not str:
            return line_editor(lambda typed: store(split_numbers(typed)))
        box = _lines(lambda typed: store(typed.splitlines()), 4)
        box.setPlaceholderText("One on each line")
        return box
    return _lines(store, 4) if long else line_editor(store)
