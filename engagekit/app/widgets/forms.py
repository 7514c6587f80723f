"""Forms made from the study model: each field's type picks its widget, and its docstring is the help."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QGridLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, column, label, row, say
from engagekit.core.numbers import number_or_text, split_numbers
from engagekit.core.video import VIDEO_PATTERNS
from engagekit.probes.study.document import written_path
from engagekit.probes.study.file import section_at
from engagekit.probes.study.lines import Place

VIDEO_FILES = f"Videos ({VIDEO_PATTERNS});;All files (*)"
_FILES = {
    "file": VIDEO_FILES,
    "subtitles": "Subtitles (*.srt *.vtt)",
    "live_model": "All files (*)",
    "backup": "",
}
"""The keys that get a Browse button, with the kinds of file that it offers; none for a folder."""
_LONG = {"consent", "instructions", "intro"}
_UNITS = {"s": "s", "cm": "cm", "hz": "Hz"}
_TITLES = {
    "lsl": "Share over LSL",
    "lsl_streams": "Other LSL streams",
    "signals": "What they measure",
    "shifts": "Clock shifts",
    "same": "Mean the same",
    "sync_check": "Nod and tap",
    "allow_distracted": "Offer X",
    "distracted_label": "Label of X",
    "low": "Low end",
    "high": "High end",
    "correct": "Right answer",
}


def title_of(key: str) -> str:
    """``window_s`` gives "Window (s)"."""
    name, _, unit = key.rpartition("_")
    plain = f"{name} ({_UNITS[unit]})" if unit in _UNITS else key
    return _TITLES.get(key) or plain[0].upper() + plain[1:].replace("_", " ")


class DropDown(QComboBox):
    """Ignores the wheel, so that scrolling a form never changes a value."""

    def wheelEvent(self, e: Any) -> None:
        e.ignore()


class RightAnswer(DropDown):
    """Offers a quiz question's options as they are typed."""

    def __init__(self, state: OpenStudy, question: Place, store: Callable[[Any], None]) -> None:
        super().__init__()
        self._state, self._question = state, question
        self.setPlaceholderText("Choose one of the options")
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.textActivated.connect(store)
        state.edited.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        options = self._state.document.get((*self._question, "options"))
        correct = self._state.document.get((*self._question, "correct"), "")
        self.clear()
        self.addItems(str(option).strip() for option in (options if isinstance(options, list) else ()))
        self.setCurrentIndex(self.findText(str(correct).strip()))


def _choice(value: Any, choices: Sequence[Any], store: Callable[[Any], None]) -> QWidget:
    box = DropDown()
    box.addItems(map(str, choices))
    box.setCurrentIndex(box.findText(str(value), Qt.MatchFlag.MatchFixedString))
    box.currentIndexChanged.connect(lambda index: store(choices[index]))
    box.setMaximumWidth(220)
    return box


def _line(text: str, store: Callable[[str], None]) -> QLineEdit:
    line = QLineEdit(text)
    line.setCursorPosition(0)
    line.textChanged.connect(store)
    return line


def _lines(text: str, store: Callable[[str], None], height: int) -> QWidget:
    box = QPlainTextEdit(text)
    box.setTabChangesFocus(True)
    box.setFixedHeight(height * box.fontMetrics().lineSpacing() + 22)
    box.textChanged.connect(lambda: store(box.toPlainText()))
    return box


def _editor(kind: Any, value: Any, store: Callable[[Any], None], *, long: bool) -> QWidget:
    """What is typed is stored even if it is wrong; the check then says so, as it would for the file."""
    if get_origin(kind) is Literal:
        return _choice(value, get_args(kind), store)
    if kind is bool:
        tick = QCheckBox()
        tick.setChecked(bool(value))
        tick.toggled.connect(store)
        return tick
    if kind in (int, float):
        text = f"{value:g}" if isinstance(value, float) else str(value)
        line = _line(text, lambda typed: store(number_or_text(typed) if typed.strip() else None))
        line.setMaximumWidth(120)
        return line
    if get_origin(kind) is list:
        entries = map(str, value if isinstance(value, list) else [value])
        if get_args(kind)[0] is str:
            box = _lines("\n".join(entries), lambda typed: store(typed.splitlines()), 4)
            box.setProperty("placeholderText", "One on each line")
            return box
        return _line(", ".join(entries), lambda typed: store(split_numbers(typed)))
    return _lines(str(value), store, 6) if long or "\n" in str(value) else _line(str(value), store)


class SettingsForm(QWidget):
    """Editors for some keys of one table, each with its help or, if there is one, its problem."""

    def __init__(self, state: OpenStudy, place: Place, keys: Sequence[str] = ()) -> None:
        super().__init__()
        self.state, self.place = state, place
        self.editors: dict[str, QWidget] = {}
        self._notes: dict[str, tuple[QLabel, str]] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnMinimumWidth(0, 140)
        self._grid.setColumnStretch(1, 1)
        self._grid.setVerticalSpacing(10)
        for key in keys:
            self._add_field(key, section_at(place).model_fields[key])
        state.checked.connect(self._show_problems)

    def add(self, key: str, kind: Any, default: Any, help_text: str = "") -> None:
        value = self.state.document.get((*self.place, key), default)
        store = partial(self._store, key)
        editor = self.editors[key] = (
            RightAnswer(self.state, self.place, store)
            if key == "correct"
            else _editor(kind, value, store, long=key in _LONG)
        )
        editor.setAccessibleName(title_of(key))
        line = row(editor)
        if isinstance(editor, QLineEdit) and key in _FILES:
            line.addWidget(button("Browse…", partial(self._browse, key, editor)))
        elif editor.maximumWidth() < 1000:
            line.addStretch()
        note = label(help_text, "hint", wrap=True)
        self._notes[key] = note, help_text
        title = label(title_of(key))
        title.setMinimumHeight(20 if kind is bool else 30)
        at = self._grid.rowCount() if self._grid.count() else 0
        self._grid.addWidget(title, at, 0, Qt.AlignmentFlag.AlignTop)
        self._grid.addLayout(column(line, note, spacing=3), at, 1)
        self._show_problems()

    def _add_field(self, key: str, field: FieldInfo) -> None:
        section: Any = self.state.study
        for step in self.place:
            section = section[step] if isinstance(step, int) else getattr(section, step)
        # Some defaults follow other fields. Text that does is only hinted at, so that it goes on following.
        follows = field.default == ""
        self.add(key, field.annotation, "" if follows else getattr(section, key), field.description or "")
        if follows and key in {"id", "topic"}:
            self.editors[key].setProperty("placeholderText", getattr(section, key))

    def _store(self, key: str, value: Any) -> None:
        with self.state.editing() as document:
            if value is None:
                document.remove((*self.place, key))
            else:
                document.set((*self.place, key), value)

    def _browse(self, key: str, line: QLineEdit) -> None:
        start = str(self.state.folder)
        if _FILES[key]:
            chosen = QFileDialog.getOpenFileName(self, title_of(key), start, _FILES[key])[0]
        else:
            chosen = QFileDialog.getExistingDirectory(self, title_of(key), start)
        if chosen:
            line.setText(written_path(Path(chosen), self.state.folder))

    def _show_problems(self) -> None:
        depth = len(self.place) + 1
        # A change that must be declared is told once, below the form.
        problems = [problem for problem in self.state.problems or () if problem.declaration is None]
        for key, (note, help_text) in self._notes.items():
            if found := [problem for problem in problems if problem.place[:depth] == (*self.place, key)]:
                role = "warn" if all(problem.warning for problem in found) else "bad"
                say(note, " ".join(problem.message for problem in found), role)
            else:
                say(note, help_text, "hint")
