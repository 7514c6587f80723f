"""Labelling behaviour and affect from the keyboard while a recording plays, in the HELP format."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtWidgets import QPushButton, QWidget

from engagekit.analysis.vision.annotations import AFFECTS, BEHAVIOURS, NOT_VISIBLE
from engagekit.app.widgets import Card, button, column, every, label, on_key, row, say
from engagekit.core.errors import EngagekitError
from engagekit.core.text import counted
from engagekit.probes.data.annotating import PartLabels
from engagekit.probes.data.review import Review, state_at

_KEYS = dict(zip("QW1234", BEHAVIOURS + AFFECTS, strict=True)) | {"N": NOT_VISIBLE}


class Annotator(Card):
    def __init__(self, window: QWidget, review: Review, annotator: str, time_s: Callable[[], float]) -> None:
        self._files = [PartLabels(review.annotation_path(annotator, p), p, annotator) for p in review.parts]
        super().__init__()
        self._review, self._time_s = review, time_s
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
        self.save()
        self.follow()

    def follow(self) -> None:
        """Show the labels in force at the playhead."""
        now = state_at(self._file.marks, self._second)
        for name, key in self._buttons.items():
            key.setChecked(now.behaviour == now.affect if name == NOT_VISIBLE else name in now[1:])

    def save(self) -> bool:
        try:
            for file in self._files:
                file.save()
        except (EngagekitError, OSError) as error:
            say(self._note, f"Not saved: {error}", "bad")
            return False
        self._describe()
        return True

    @property
    def _file(self) -> PartLabels:
        part = self._review.part_at(self._time_s())
        return next(file for file in self._files if file.part is part)

    @property
    def _second(self) -> int:
        return self._file.second_at(self._time_s())

    def _label(self, name: str) -> None:
        self._file.add(self._second, name)
        self.follow()

    def _take_back(self) -> None:
        self._file.take_back(self._second)
        self.follow()

    def _describe(self) -> None:
        saved = f"{counted(len(self._file.marks), 'mark')} saved in {self._file.path.name}."
        say(self._note, f"A label holds until the next. Backspace removes the one in force. {saved}", "hint")
