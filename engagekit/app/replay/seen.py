"""The replay's copy of the participant's screen: a video, a page, or the words of an activity or a step."""

from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QSizePolicy, QStackedWidget

from engagekit.app.widgets import label, theme
from engagekit.app.widgets.page_view import PageView
from engagekit.app.widgets.video import VideoView
from engagekit.core.errors import InputError


class SeenView(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.video, self.pages, self.words = VideoView(), PageView(whole=True), label(wrap=True)
        self._pages_path: Path | None = None
        self.words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.words.setStyleSheet(f"background: {theme.NIGHT}; color: white; font-size: 18px; padding: 16px;")
        for widget in (self.video, self.pages, self.words):
            self.addWidget(widget)

    def show_words(self, text: str) -> None:
        self.words.setText(text)
        self.setCurrentWidget(self.words)

    def show_page(self, path: Path, number: int) -> None:
        try:
            if path != self._pages_path:
                self._pages_path = None
                self.pages.open(path)
                self._pages_path = path
        except InputError as error:
            self.show_words(str(error))
            return
        if number > self.pages.count:
            self.show_words(f"{path.name} no longer has a page {number}.")
            return
        self.setCurrentWidget(self.pages)
        if self.pages.number != number:
            self.pages.show_page(number)
