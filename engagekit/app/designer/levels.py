"""A factor's levels, each on a line of its own so that a renamed one is known for what it was."""

from functools import partial

from PyQt6.QtWidgets import QLineEdit

from engagekit.app.designer.pickers import Rebuilt
from engagekit.app.designer.removing import remove_entry
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets import button, label, row, say
from engagekit.app.widgets.forms import line_editor, show_value
from engagekit.core.errors import InputError
from engagekit.probes.study.ids import numbered_name
from engagekit.probes.study.lines import Place
from engagekit.probes.study.references import rename, value_at


class LevelList(Rebuilt):
    def __init__(self, state: OpenStudy, place: Place) -> None:
        super().__init__()
        self._state, self._place = state, place
        self.lines: list[QLineEdit] = []
        self._build()

    @property
    def _levels(self) -> list[str]:
        return value_at(self._state.study, self._place) or []

    def follow(self) -> None:
        if len(self._levels) != len(self.lines):
            self._build()

    def _build(self) -> None:
        self.lines, rows = [], []
        for number, level in enumerate(self._levels):
            line = line_editor(partial(self._rename, number))
            line.setAccessibleName(f"Level {number + 1}")
            line.editingFinished.connect(self._show_levels)
            show_value(line, level)
            self.lines.append(line)
            out = button("✕", partial(remove_entry, self, self._state, (*self._place, number)), "link")
            out.setToolTip("Remove this level")
            rows.append(row(line, out))
        self._refusal = label(wrap=True)
        self._refusal.hide()
        self.fill(*rows, self._refusal, row(button("Add a level", self._add), None))

    def _show_levels(self) -> None:
        for line, level in zip(self.lines, self._levels, strict=False):
            show_value(line, level)

    def _rename(self, number: int, typed: str) -> None:
        try:
            with self._state.editing() as document:
                rename(document, self._state.study, (*self._place, number), typed.strip())
        except InputError as error:
            say(self._refusal, str(error), "bad")
        else:
            self._refusal.hide()

    def _add(self) -> None:
        with self._state.editing() as document:
            document.set(self._place, [*self._levels, numbered_name("level", self._levels)])
        self.lines[-1].setFocus()
        self.lines[-1].selectAll()
