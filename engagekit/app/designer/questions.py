"""The questions of a quiz or a questionnaire: a line each, and the form of the one that is open."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QGuiApplication, QShowEvent
from PyQt6.QtWidgets import QFileDialog, QPlainTextEdit, QPushButton, QScrollArea, QSizePolicy, QWidget

from engagekit.app.designer.form import SettingsForm
from engagekit.app.designer.pickers import Rebuilt
from engagekit.app.designer.removing import remove_entry
from engagekit.app.designer.wording import VALUE_WORDS, title_of
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import Part, button, card, label, row, say, theme
from engagekit.app.widgets.dialogs import ask, show_dialog, show_error
from engagekit.core.errors import InputError
from engagekit.core.item_table import items_from_text
from engagekit.core.sections import Item, Question
from engagekit.core.study_data import read_questions
from engagekit.core.text import counted
from engagekit.probes.study.document import written_path
from engagekit.probes.study.ids import new_question_ids, questions_at, write_question_ids
from engagekit.probes.study.lines import Place
from engagekit.probes.study.references import value_at

_QUIZ_KEYS = ("text", "options", "correct", "part", "image", "id")
_ITEM_KEYS = (
    *("text", "kind", "options", "levels", "low", "high", "labels", "first", "step", "minimum", "maximum"),
    *("score", "reverse", "correct", "required", "image", "id"),
)
_HOW_TO_PASTE = (
    "Copy the cells and paste them here. Each row is a question, followed by its options. To give more, "
    "begin "
    "with a row of headings, such as Question, Option 1, Option 2, Right answer; or Question, Levels, Low, "
    "High, Score, Reversed."
)


def scroll_to(widget: QWidget) -> None:
    """Once it has been laid out, which takes a turn of the event loop for each layout around it."""

    def scroll() -> None:
        for area in (widget.window() or widget).findChildren(QScrollArea):
            if area.isAncestorOf(widget):
                area.ensureWidgetVisible(widget, 0, 90)

    timer = QTimer(widget)
    timer.setSingleShot(True)
    timer.timeout.connect(scroll)
    timer.start(50)


def _summary(question: Item | Question) -> str:
    """Enough to see that a file was read as it was meant."""
    correct = [question.correct] if isinstance(question.correct, str) else question.correct
    parts = [f"{option} ✓" if option in correct else option for option in question.options]
    if isinstance(question, Question):
        return " · ".join([*parts, *([f"part {question.part}"] if question.part else [])])
    if not parts:
        parts.append(VALUE_WORDS["kind"][question.kind])
    if question.kind in ("scale", "slider") and (values := question.values):
        parts.append(f"{values[0]} to {values[-1]} in {len(values)} steps")
    if question.score:
        parts.append(f"counts towards {question.score}{', reversed' if question.reverse else ''}")
    return " · ".join(parts)


class Questions(Rebuilt):
    def __init__(self, state: OpenStudy, place: Place) -> None:
        super().__init__()
        self._state, self.place = state, place
        self._is_quiz = place[-1] == "quiz"
        self._file_place = place if self._is_quiz else (*place[:-1], "file")
        self._open = 0
        self._headings: list[QPushButton] = []
        self._shown: object = None
        state.edited.connect(self._follow)
        state.checked.connect(self._follow)

    def showEvent(self, event: QShowEvent | None) -> None:
        """Built only once it is in its place, since Qt styles every line again for each new parent."""
        self._follow()

    @property
    def _questions(self) -> list[Item | Question]:
        return questions_at(self._state.study, self.place)

    @property
    def _file(self) -> str:
        written = self._state.document.get(self._file_place)
        return written if isinstance(written, str) else ""

    def open(self, position: int) -> None:
        self._open = position
        self._build()

    def _follow(self) -> None:
        if (self._file, len(self._questions)) != self._shown:
            self._build()
        self._name_them()

    def _name_them(self) -> None:
        wrong = {problem.place[:4] for problem in self._state.last_problems if not problem.warning}
        for number, (heading, question) in enumerate(zip(self._headings, self._questions, strict=False)):
            text = " ".join(question.text.split()) or "New question"
            heading.setText(f"{number + 1}. {text}".replace("&", "&&"))
            colour = theme.BAD if (*self.place, number) in wrong else theme.INK
            style = f"text-align: left; color: {colour}; font-weight: 600"
            if heading.styleSheet() != style:  # Qt would polish it again, at every key
                heading.setStyleSheet(style)

    def _build(self) -> None:
        self._shown, self._headings = (self._file, len(self._questions)), []
        if self._file:
            self.fill(self._from_file())
            return
        tools = row(
            button("Add a question", lambda: self._add([{"text": ""}])),
            button("Paste from a spreadsheet…", self._paste, "link"),
            button("Load a file…", self._load, "link"),
            None,
        )
        self.fill(*map(self._card, range(len(self._questions))), tools)
        self._name_them()

    def _card(self, position: int) -> QWidget:
        is_open = position == self._open
        heading = button("", partial(self.open, -1 if is_open else position), "link")
        heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._headings.append(heading)
        line = row(label("▾" if is_open else "▸", "muted"), heading, spacing=0)
        line.setStretch(1, 1)
        if not is_open:
            return card(line, margin=8)
        up = button("↑", partial(self._move_up, position), "link")
        up.setEnabled(position > 0)
        up.setToolTip("Move up")
        remove = partial(remove_entry, self, self._state, (*self.place, position))
        for tool in (
            up,
            button("Duplicate", partial(self._duplicate, position), "link"),
            button("Remove", remove, "link"),
        ):
            line.addWidget(tool)
        form = SettingsForm(self._state, (*self.place, position), _QUIZ_KEYS if self._is_quiz else _ITEM_KEYS)
        return card(line, row(form, margin=8), margin=8)

    def _from_file(self) -> QWidget:
        lines: list[Part] = []
        for number, question in enumerate(self._questions, 1):
            lines.append(label(f"{number}. {question.text}", wrap=True))
            lines.append(label(_summary(question), "hint", wrap=True))
        about = label(f"Read from {self._file}. To change them, edit that file.", "muted", wrap=True)
        tools = row(
            button("Load a file…", self._load, "link"),
            button("Edit a copy here", self._copy_in, "link"),
            button("Remove them", self._unload, "link"),
            None,
        )
        return card(about, tools, *lines, spacing=4)

    def _add(self, entries: Sequence[dict[str, Any]], after: int | None = None) -> None:
        study = self._state.study
        taken = {question.id for question in self._questions}
        wished = {entry.get("id") for entry in entries}
        fresh = (name for name in new_question_ids(study, self.place) if name not in wished)
        with self._state.editing() as document:
            write_question_ids(document, study, self.place)
            for entry in entries:
                name = entry["id"] if entry.get("id") and entry["id"] not in taken else next(fresh)
                taken.add(name)
                self._open = document.append(self.place, {"id": name} | entry | {"id": name})
            if after is not None and self._open > after + 1:
                document.move(self.place, self._open, after + 1)
                self._open = after + 1
        for form in self._body.findChildren(SettingsForm):
            form.editors["text"].setFocus()
            scroll_to(form.editors["text"])

    def _duplicate(self, position: int) -> None:
        self._add([self._state.document.get((*self.place, position))], after=position)

    def _move_up(self, position: int) -> None:
        with self._state.editing() as document:
            write_question_ids(document, self._state.study, self.place)
            document.move(self.place, position, position - 1)
        self.open(position - 1)

    def _pasted(self, text: str) -> list[dict[str, Any]]:
        entries, known = items_from_text(text), Question.model_fields if self._is_quiz else Item.model_fields
        if strange := next((key for entry in entries for key in entry if key not in known), None):
            where = "A quiz" if self._is_quiz else "A questionnaire"
            raise InputError(
                f"{where} has no use for the column {title_of((*self.place, strange))}. Leave it out."
            )
        return entries

    def _paste(self) -> None:
        def read() -> None:
            try:
                count = len(self._pasted(cells.toPlainText())) if cells.toPlainText().strip() else 0
                say(note, f"{counted(count, 'question')} found.", "muted")
            except InputError as error:
                count = 0
                say(note, str(error), "bad")
            add.setEnabled(count > 0)

        def take() -> None:
            if [question.text for question in self._questions] == [""]:  # the one that it began with
                with self._state.editing() as document:
                    document.remove(self.place)
            self._add(self._pasted(cells.toPlainText()))
            self.open(-1)
            dialog.close()

        clipboard = QGuiApplication.clipboard()
        cells, note = QPlainTextEdit(clipboard.text() if clipboard else ""), label(wrap=True)
        cells.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        cells.textChanged.connect(read)
        add = button("Add them", take, "primary")
        read()
        about = label(_HOW_TO_PASTE, "muted", wrap=True)
        dialog = show_dialog(self, "Paste from a spreadsheet", about, cells, note, actions=[add])

    def _load(self) -> None:
        kinds = "Questions (*.toml *.csv *.tsv);;All files (*)"
        if not (
            chosen := QFileDialog.getOpenFileName(self, "Load questions", str(self._state.folder), kinds)[0]
        ):
            return
        written = written_path(Path(chosen), self._state.folder)

        def load() -> None:
            with self._state.editing() as document:
                document.remove(self.place)
                document.set(self._file_place, written)

        def confirm(_: object) -> None:
            if own := sum(bool(question.text) for question in self._questions if not self._file):
                ask(
                    self,
                    f"Replace the {counted(own, 'question')} here with those of {written}?",
                    [("Replace", load)],
                )
            else:
                load()

        self._with_questions_of(written, confirm)

    def _with_questions_of(self, written: str, then: Callable[[dict[str, Any]], None]) -> None:
        try:
            read = read_questions(self._state.folder, written)
        except InputError as error:
            show_error(self, error)
        else:
            then(read)

    def _copy_in(self) -> None:
        def copy(read: dict[str, Any]) -> None:
            with self._state.editing() as document:
                document.remove(self._file_place)
                for key in () if self._is_quiz else read.keys() - {"items"}:
                    document.set((*self.place[:2], key), value_at(self._state.study, (*self.place[:2], key)))
                document.set(self.place, read["items"])

        self._with_questions_of(self._file, copy)

    def _unload(self) -> None:
        with self._state.editing() as document:
            document.remove(self._file_place)
