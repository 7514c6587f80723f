"""Labelling behaviour and affect from the keyboard while a recording plays, in the HELP format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QPushButton, QWidget

from engagekit.analysis.vision.annotations import (
    AFFECTS,
    BEHAVIOURS,
    NOT_VISIBLE,
    read_marks,
    write_annotations,
)
from engagekit.app.widgets import Card, button, column, every, label, on_key, row, say
from engagekit.core.errors import EngagekitError
from engagekit.core.recording import Recording
from engagekit.core.text import counted
from engagekit.probes.data.review import state_at, with_label

_KEYS = dict(zip("QW1234", BEHAVIOURS + AFFECTS, strict=True)) | {"N": NOT_VISIBLE}


class Annotator(Card):
    def __init__(
        self,
        window: QWidget,
        path: Path,
        annotator: str,
        recording: Recording,
        duration_s: float,
        elapsed_s: Callable[[], float],
    ) -> None:
        self.marks = read_marks(path) if path.exists() else []
        super().__init__()
        self.path, self._annotator, self._recording = path, annotator, recording
        self._duration_s, self._elapsed_s = duration_s, elapsed_s
        self._saved = list(self.marks)
        self._buttons: dict[str, QPushButton] = {}
        for key, name in _KEYS.items():
            self._buttons[name] = button(f"{key}  {name}", partial(self._label, name))
            self._buttons[name].setCheckable(True)
            on_key(key, partial(self._label, name), window)
        on_key("Backspace", self._take_back, window)
        self._note = label("", "hint")
        buttons = list(self._buttons.values())
        self.setLayout(
            column(row(*buttons[:2], None, *buttons[2:6], None, buttons[6]), self._note, margin=10)
        )
        every(1000, self.save, self)
        self._describe()

    def follow(self) -> None:
        """Show the labels in force at the playhead."""
        now = state_at(self.marks, self._second)
        for name, key in self._buttons.items():
            key.setChecked(now.behaviour == now.affect if name == NOT_VISIBLE else name in now[1:])

    def save(self) -> bool:
        if self.marks != self._saved:
            who = {"participant": self._recording.participant, "session": self._recording.session}
            if self._recording.part > 1:  # each part's seconds start again
                who["session"] += f"-part{self._recording.part}"
            sources = [self._recording.path] if self._recording.path else []
            try:
                write_annotations(
                    self.path, self.marks, self._duration_s, **who, annotator=self._annotator, sources=sources
                )
            except (EngagekitError, OSError) as error:
                say(self._note, f"Not saved: {error}", "bad")
                return False
            self._saved = list(self.marks)
            self._describe()
        return True

    @property
    def _second(self) -> int:
        return int(max(min(self._elapsed_s(), self._duration_s - 1e-6), 0))

    def _label(self, name: str) -> None:
        self.marks = with_label(self.marks, self._second, name)
        self.follow()

    def _take_back(self) -> None:
        latest = state_at(self.marks, self._second)
        self.marks = [mark for mark in self.marks if mark != latest]
        self.follow()

    def _describe(self) -> None:
        saved = f"{counted(len(self.marks), 'mark')} saved in {self.path.name}."
        say(self._note, f"A label holds until the next. Backspace removes the one in force. {saved}", "hint")
