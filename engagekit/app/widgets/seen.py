"""A copy of the participant's screen: a video, a page, or the words of an activity or a step."""

from pathlib import Path

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtWidgets import QGridLayout, QSizePolicy, QStackedWidget, QWidget

from engagekit.app.widgets import label, theme
from engagekit.app.widgets.page_view import PageView
from engagekit.app.widgets.video import VideoView
from engagekit.core.errors import InputError


class SeenView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.video, self.pages, self.words = VideoView(), PageView(whole=True), label(wrap=True)
        self._pages_path: Path | None = None
        self.words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.words.setStyleSheet(f"background: {theme.NIGHT}; color: white; font-size: 18px; padding: 16px;")
        self._stack = QStackedWidget()
        for widget in (self.video, self.pages, self.words):
            self._stack.addWidget(widget)
        self._layers = QGridLayout(self)
        self._layers.setContentsMargins(0, 0, 0, 0)
        self.lay_over(self._stack)

    @property
    def on_show(self) -> QWidget | None:
        """``video``, ``pages`` or ``words``."""
        return self._stack.currentWidget()

    def lay_over(self, layer: QWidget) -> None:
        """Cover the view with a widget of the same size, which draws on the picture."""
        self._layers.addWidget(layer, 0, 0)

    def picture_place(self) -> QRectF:
        """The whole picture or page, in this widget and its layers. Empty while there is none."""
        shown = self.on_show
        return shown.picture_place()[0] if isinstance(shown, VideoView | PageView) else QRectF()

    def show_video(self) -> None:
        self._stack.setCurrentWidget(self.video)

    def show_words(self, text: str) -> None:
        self.words.setText(text)
        self._stack.setCurrentWidget(self.words)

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
        self._stack.setCurrentWidget(self.pages)
        if self.pages.number != number:
            self.pages.show_page(number)
