"""The hardest moments of a stimulus, each with its frame."""

from collections.abc import Sequence

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QIcon, QImage, QPixmap
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from engagekit.analysis.curves.values import HardMoment, Timeline
from engagekit.app.results.reading import NO_MOMENT, moment_title
from engagekit.app.tasks import Task, in_background
from engagekit.app.widgets import column, label, theme
from engagekit.core.progress import Progress

_FRAME = QSize(128, 72)


def _frames(timeline: Timeline, moments: Sequence[HardMoment], progress: Progress) -> list[QImage | None]:
    from engagekit.analysis.curves.frames import frame_at

    images: list[QImage | None] = []
    for moment in moments:
        progress(len(images), len(moments), "Frames")
        frame = frame_at(timeline, moment.peak, stimulus=moment.stimulus, width_px=2 * _FRAME.width())
        if frame is None:
            images.append(None)
        else:
            pixels = frame.convert("RGBA").tobytes()
            images.append(QImage(pixels, frame.width, frame.height, QImage.Format.Format_RGBA8888).copy())
    return images


def _icon(picture: QPixmap) -> QIcon:
    """It keeps its colours when its row is selected."""
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)
    return icon


class MomentList(QWidget):
    chosen = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self._moments: list[HardMoment | None] = []
        """One for each row."""
        self._framing: Task | None = None
        self.list = QListWidget()
        self.list.setIconSize(_FRAME)
        self.list.setWordWrap(True)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.itemClicked.connect(self._choose)
        self.setLayout(column(label("Hardest moments", "heading"), self.list, spacing=6))

    def show_moments(
        self, timeline: Timeline, hard: Sequence[HardMoment], others: Sequence[HardMoment]
    ) -> None:
        if self._framing:
            self._framing.cancel()
        moments = [*hard, *others]
        self._moments = [*moments] if hard else [None, *moments]
        self.list.clear()
        if not hard:
            self.list.addItem(none := QListWidgetItem(NO_MOMENT))
            none.setFlags(Qt.ItemFlag.NoItemFlags)
            none.setForeground(QColor(theme.MUTED))
        blank = QPixmap(_FRAME)
        blank.fill(QColor(theme.LINE))
        for number, moment in enumerate(moments, 1):
            lead = f"{number}.  " if number <= len(hard) else f"{moment.heading}: "
            text = f"{lead}{moment_title(timeline, moment)}\n{moment.evidence}"
            self.list.addItem(QListWidgetItem(_icon(blank), text))
        if moments:
            self._framing = in_background(
                self, lambda progress: _frames(timeline, moments, progress), self._show_frames
            )

    def _choose(self, item: QListWidgetItem) -> None:
        if moment := self._moments[self.list.row(item)]:
            self.chosen.emit(moment)

    def _show_frames(self, images: list[QImage | None]) -> None:
        for number, image in enumerate(images, len(self._moments) - len(images)):
            if item := self.list.item(number):
                item.setIcon(_icon(QPixmap.fromImage(image)) if image else QIcon())
