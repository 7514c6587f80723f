"""A form over one table of the study: a field for each key that applies, with its help or its problem."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QLabel, QLineEdit, QWidget

from engagekit.app.designer.choices import KIND_KEYS, applies, as_offered, choices_at
from engagekit.app.designer.levels import LevelList
from engagekit.app.designer.pickers import Conditions, OrderedList, TickList, menu_button
from engagekit.app.designer.storing import is_name, store_value
from engagekit.app.designer.wording import help_of, message_in_words, title_of
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, card, column, label, row, say
from engagekit.app.widgets.forms import VIDEO_FILES, DropDown, editor_for, field_row, line_editor, show_value
from engagekit.core.errors import InputError
from engagekit.core.numbers import split_numbers
from engagekit.core.pages import PICTURE_SUFFIXES
from engagekit.probes.study.document import written_path
from engagekit.probes.study.file import section_at
from engagekit.probes.study.lines import Place
from engagekit.probes.study.references import value_at

_PICTURES = " ".join(f"*{suffix}" for suffix in sorted(PICTURE_SUFFIXES))
PAGE_FILES = f"Pages (*.md *.markdown *.txt *.pdf {_PICTURES});;All files (*)"
_FILES = {
    "file": VIDEO_FILES,
    "pages": PAGE_FILES,
    "image": f"Pictures ({_PICTURES})",
    "subtitles": "Subtitles (*.srt *.vtt)",
    "live_model": "All files (*)",
    "backup": "",
}
"""The keys that get a Browse button, with the kinds of file that it offers; none for a folder."""
_LONG = {"consent", "instructions", "intro"}
_RANGES = {"every_s", "after_days"}
_FROM_TO = re.compile(r"(?<=\d)\s*(?:to|-|–)\s*(?=\d)")


@dataclass(frozen=True, slots=True)
class FieldKind:
    kind: Any
    help_text: str = ""
    default: Any = None
    """For a key that the study's model does not know."""


@dataclass(slots=True)
class _Field:
    editor: QWidget
    line: QWidget
    note: QLabel
    shape: object
    """When this changes, the field is made anew."""
    refusal: str = ""


class SettingsForm(QWidget):
    """A key that does not apply is shown only if the file has it, so that it can be cleared."""

    def __init__(self, state: OpenStudy, place: Place, keys: Sequence[str] | dict[str, FieldKind]) -> None:
        super().__init__()
        self.state, self.place = state, place
        if not isinstance(keys, dict):
            known = {field.alias or key: field for key, field in section_at(place).model_fields.items()}
            keys = {
                key: FieldKind(known[key].annotation, help_of((*place, key), known[key].description or ""))
                for key in keys
            }
        self.kinds = keys
        self._fields: dict[str, _Field] = {}
        self._typing = ""
        self._began, self._last_edit = state.study, ("", "")
        """The study before a run of edits to one field, and that field's key with the file's text since."""
        self._layout = column(spacing=10)
        self.setLayout(self._layout)
        self._follow()
        state.edited.connect(self._follow)
        state.checked.connect(self._show_problems)

    @property
    def editors(self) -> dict[str, QWidget]:
        return {key: field.editor for key, field in self._fields.items()}

    def _follow(self) -> None:
        study = self.state.study
        if value_at(study, self.place) is None:  # it was removed, and this form is about to be
            return
        written, at = self.state.document.get(self.place, {}), 0
        for key, kind in self.kinds.items():
            place = (*self.place, key)
            wanted = applies(study, place)
            shown = wanted or (isinstance(written, dict) and written.get(key) not in (None, "", [], {}))
            choices = choices_at(study, place, kind.kind)
            shape = shown and (wanted, choices is None, self._is_tick_list(key))
            if key in self._fields and self._fields[key].shape != shape:
                line = self._fields.pop(key).line
                self._layout.removeWidget(line)
                line.hide()
                line.deleteLater()
            if shown:
                if key not in self._fields:
                    self._fields[key] = self._field(key, shape, wanted=wanted, typed=choices is None)
                    self._layout.insertWidget(at, self._fields[key].line)
                self._show(key)
                at += 1
        self._show_problems()

    def _is_tick_list(self, key: str) -> bool:
        several = key == "correct" and value_at(self.state.study, (*self.place, "kind")) == "multiple"
        return several or key in ("positive", "ignore", "probes")

    def _editor(self, key: str, *, typed: bool) -> QWidget:
        store, place = partial(self._store, key), (*self.place, key)
        if key in ("only", "set"):
            return Conditions(store, several=key == "only")
        if key == "levels" and place[0] == "factors":
            return LevelList(self.state, place)
        if key == "steps":
            return OrderedList(store, lambda actions: menu_button("Add a step", actions))
        if key == "over":
            return OrderedList(store, lambda actions: menu_button("Add a topic", actions))
        if key in _RANGES:
            return line_editor(lambda text: store(split_numbers(_FROM_TO.sub("; ", text))))
        if not typed:
            return TickList(store) if self._is_tick_list(key) else DropDown(store)
        long = key in _LONG or "\n" in str(value_at(self.state.study, place) or "")
        return editor_for(str if key == "correct" else self.kinds[key].kind, store, long=long)

    def _field(self, key: str, shape: object, *, wanted: bool, typed: bool) -> _Field:
        editor, title = self._editor(key, typed=typed), title_of((*self.place, key))
        editor.setAccessibleName(title)
        line = row(editor)
        if editor.maximumWidth() < 1000:
            line.addStretch()
        if not wanted:
            line.addWidget(button("Clear", partial(self._store, key, None), "link"))
        elif isinstance(editor, QLineEdit) and key in _FILES:
            line.addWidget(button("Browse…", partial(self._browse, key, editor, _FILES[key])))
        if isinstance(editor, QLineEdit) and is_name((*self.place, key)):
            editor.editingFinished.connect(partial(self._show, key))  # a refused name gives way to the last
        note = label(wrap=True)
        height = 20 if self.kinds[key].kind is bool else 30
        return _Field(editor, field_row(title, line, note, height), note, shape)

    def _show(self, key: str) -> None:
        study, place = self.state.study, (*self.place, key)
        if key not in self._fields or value_at(study, self.place) is None:
            return
        editor, kind, value = self._fields[key].editor, self.kinds[key], value_at(study, place)
        written = self.state.document.get(place, kind.default if value is None else value)
        if isinstance(editor, LevelList):
            editor.follow()
        elif isinstance(editor, Conditions):
            editor.offer(study.factors, value)
        elif isinstance(editor, DropDown | TickList | OrderedList):
            value = as_offered(study, place, written if kind.default is not None else value)
            if isinstance(editor, DropDown) and isinstance(value, list):
                value = next(iter(value), "")
            editor.offer(choices_at(study, place, kind.kind) or [], value)
        elif key != self._typing:
            show_value(editor, value if is_name(place) else written)

    def _store(self, key: str, value: Any) -> None:
        field, self._typing = self._fields[key], key
        field.refusal = ""
        if self._last_edit != (key, self.state.document.text):
            self._began = self.state.study
        try:
            with self.state.editing() as document:
                store_value(document, self.state.study, (*self.place, key), value, self._began)
                if key in KIND_KEYS:
                    changed = self.state.draft(document.text)
                    for other in self.kinds:
                        if not applies(changed, (*self.place, other)):
                            document.remove((*self.place, other))
        except InputError as error:
            field.refusal = str(error)
        finally:
            self._typing, self._last_edit = "", (key, self.state.document.text)
        self._show_problems()

    def _browse(self, key: str, line: QLineEdit, kinds: str) -> None:
        start, title = str(self.state.folder), title_of((*self.place, key))
        if kinds:
            chosen = QFileDialog.getOpenFileName(self, title, start, kinds)[0]
        else:
            chosen = QFileDialog.getExistingDirectory(self, title, start)
        if chosen:
            line.setText(written_path(Path(chosen), self.state.folder))

    def _show_problems(self) -> None:
        depth = len(self.place) + 1
        # A change that must be declared is told once, below the form.
        problems = [problem for problem in self.state.last_problems if problem.declaration is None]
        for key, field in self._fields.items():
            if field.refusal:
                say(field.note, field.refusal, "bad")
            elif found := [problem for problem in problems if problem.place[:depth] == (*self.place, key)]:
                role = "warn" if all(problem.warning for problem in found) else "bad"
                say(field.note, " ".join(message_in_words(problem.message) for problem in found), role)
            else:
                say(field.note, self.kinds[key].help_text, "hint")


def form_card(title: str, state: OpenStudy, place: Place, keys: Sequence[str], *tools: QWidget) -> QWidget:
    return card(row(label(title, "heading"), None, *tools), SettingsForm(state, place, keys), spacing=12)
