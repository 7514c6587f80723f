"""A stimulus to play, scrub or leaf through, under results that follow its place.

A place is in seconds. For pages it is in pages, and 0 to 1 is the first.
"""

import math
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QRectF, pyqtSignal
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets import button, column, label, on_key, row
from engagekit.app.widgets.seen import SeenView
from engagekit.core.text import clock_text

_AT_END_S = 0.2
_STEP_S = 5


class StimulusStage(QWidget):
    moved = pyqtSignal(float)
    """The place changed, by playing, turning a page or :meth:`seek`."""

    def __init__(self) -> None:
        super().__init__()
        self.place, self.length, self.medium = 0.0, 0.0, "activity"
        self._path: Path | None = None
        self.seen = SeenView()
        self._video = self.seen.video
        self._video.moved.connect(self._follow_video)
        self._video.ended.connect(self._show_place)
        self._video.failed.connect(self._fail)
        self.play_button = button("Play", self.toggle, "primary")
        self.play_button.setFixedWidth(84)
        self.back_button = button("Previous", partial(self.step, -1))
        self.next_button = button("Next", partial(self.step, 1))
        self.caption = label("", "muted")
        self.controls = row(self.play_button, self.back_button, self.next_button, self.caption, None)
        """A caller may add its own to this row."""
        layout = column(self.seen, self.controls, spacing=6)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        on_key("Space", self.toggle, self)
        on_key("Left", partial(self.step, -1), self)
        on_key("Right", partial(self.step, 1), self)
        self.show_file(None, "activity", 0.0)

    @property
    def playing(self) -> bool:
        return self._video.playing

    @property
    def page(self) -> int:
        """From 1."""
        return min(int(self.place), max(math.ceil(self.length) - 1, 0)) + 1

    def show_file(
        self, path: Path | None, medium: str, length: float, place: float = 0.0, words: str = ""
    ) -> None:
        """Open a ``video``, ``pages`` or an ``activity``, paused. Without a file, ``words`` stand for it."""
        self._video.unload()
        self._path, self.medium, self.length = None if medium == "activity" else path, medium, length
        self.place = min(max(place, 0.0), length)
        if self._path is None:
            self.seen.show_words(words)
        elif medium == "video":
            self.seen.show_video()
            self._video.open(self._path, self.place)
        self._show_place()

    def seek(self, place: float) -> None:
        """``place`` and ``moved`` follow at once, and the picture as soon as it is decoded."""
        self.place = min(max(place, 0.0), self.length)
        if self._path and self.medium == "video":
            self._video.seek(self.place)
        self._show_place()
        self.moved.emit(self.place)

    def step(self, direction: int) -> None:
        self.seek(self.page - 0.5 + direction if self.medium == "pages" else self.place + direction * _STEP_S)

    def toggle(self) -> None:
        if self.playing:
            self._video.pause()
        elif self._path and self.medium == "video":
            if self.place >= self.length - _AT_END_S:
                self.seek(0.0)
            self._video.play()
        self._show_place()

    def pause(self) -> None:
        self._video.pause()
        self._show_place()

    def unload(self) -> None:
        """Let go of the file, which Windows does not let anyone replace while it is open."""
        self.show_file(None, "activity", 0.0)

    def picture_place(self) -> QRectF:
        """In ``seen``, and in a widget given to ``seen.lay_over``. Empty while there is no picture."""
        return self.seen.picture_place()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.pause()

    def _follow_video(self, position_s: float) -> None:
        if self.playing:
            self.place = min(position_s, self.length)
            self._show_place()
            self.moved.emit(self.place)

    def _fail(self, message: str) -> None:
        name, self._path = self._path.name if self._path else "The video", None
        self.seen.show_words(f"{name} cannot be played. {message}")
        self._show_place()

    def _show_place(self) -> None:
        paged = self.medium == "pages"
        self.play_button.setVisible(self.medium == "video")
        self.play_button.setEnabled(self._path is not None)
        self.play_button.setText("Pause" if self.playing else "Play")
        pages = math.ceil(self.length)
        for turner, can_turn in ((self.back_button, self.page > 1), (self.next_button, self.page < pages)):
            turner.setVisible(paged)
            turner.setEnabled(can_turn)
        if paged:
            self.caption.setText(f"Page {self.page} of {pages}")
            if self._path:
                self.seen.show_page(self._path, self.page)
        else:
            self.caption.setText(
                f"{clock_text(self.place)} / {clock_text(self.length)}" if self.length else ""
            )
