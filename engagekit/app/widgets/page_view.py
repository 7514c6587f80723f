"""A page of reading, or a picture, as large as the room allows."""

import io
from pathlib import Path

from PyQt6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt, QUrl, pyqtSignal
from PyQt6.QtGui import (
    QFont,
    QImage,
    QImageReader,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextImageFormat,
    QTextTable,
)
from PyQt6.QtWidgets import QFrame, QScrollBar, QScroller, QStackedLayout, QTextEdit, QWidget

from engagekit.app.widgets import theme
from engagekit.core.errors import InputError
from engagekit.core.pages import SourcePage, pdf_picture, read_pages

_MARKDOWN = QTextDocument.MarkdownFeature.MarkdownDialectGitHub | QTextDocument.MarkdownFeature.MarkdownNoHTML
_LINE_EM = 38
"""About 70 letters, past which the eye loses its line."""
_HEIGHT_EM = 28
_SHARPER = 3
"""How many times larger than on the screen text is drawn for a figure."""
_TALLEST = 4
"""The most that a PDF's page is drawn high, in widths of the column."""


def read_picture(path: Path) -> QImage:
    """Upright, and on white, since a drawing's transparent ground would hide its black lines."""
    reader = QImageReader(str(path))
    reader.setDecideFormatFromContent(True)
    reader.setAutoTransform(True)
    if (image := reader.read()).isNull():
        raise InputError(f"The picture {path} cannot be shown: {reader.errorString()}.")
    solid = QImage(image.size(), QImage.Format.Format_RGB32)
    solid.fill(Qt.GlobalColor.white)
    painter = QPainter(solid)
    painter.drawImage(solid.rect(), image)
    painter.end()
    return solid


def _fitted(image: QImage, room: QSize) -> QImage:
    return image.scaled(room, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)


def _em_px(room: QSize) -> int:
    """The size of the type."""
    return max(6, min(room.height() // _HEIGHT_EM, room.width() // (_LINE_EM + 4)))


class PictureView(QWidget):
    def __init__(self, image: QImage | None = None) -> None:
        super().__init__()
        self.image = QImage() if image is None else image

    def place(self) -> QRectF:
        """Empty without an image."""
        if self.image.isNull():
            return QRectF()
        ratio = self.devicePixelRatio()
        size = self.image.size().scaled(self.size() * ratio, Qt.AspectRatioMode.KeepAspectRatio)
        place = QRectF(QPointF(), QSizeF(size) / ratio)
        place.moveCenter(QRectF(self.rect()).center())
        return place

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self.image.isNull():
            return
        painter = QPainter(self)
        painter.drawImage(self.place(), _fitted(self.image, self.size() * self.devicePixelRatio()))
        painter.end()


class _SealedDocument(QTextDocument):
    """It loads nothing by itself. Qt tries an address on its own if it is given no picture at all."""

    def loadResource(self, type: int, name: QUrl) -> QImage:
        blank = QImage(1, 1, QImage.Format.Format_ARGB32)
        blank.fill(Qt.GlobalColor.transparent)
        return blank


class _TextColumn(QTextEdit):
    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setStyleSheet(f"QTextEdit {{ background: {theme.NIGHT}; color: #e8edf3; }}")
        self._sheet_size: QSizeF | None = None
        self._document = _SealedDocument(self)
        self._document.setUndoRedoEnabled(False)
        self.least_em_px = 0
        """In a low view, Markdown scrolls rather than have smaller type than this."""
        self.setDocument(self._document)
        QScroller.grabGesture(self.viewport(), QScroller.ScrollerGestureType.TouchGesture)

    def lay_out(self, page: SourcePage, room: QSize) -> str:
        """Returns what is wrong with its pictures, if anything."""
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self._sheet_size = None
        em = _em_px(QSize(room.width(), max(room.height(), self.least_em_px * _HEIGHT_EM)))
        font = QFont(self.font())
        font.setPixelSize(em)
        self._document.setDefaultFont(font)
        # Qt leaves out a picture that has no description.
        self._document.setMarkdown(page.text.replace("![]", "![\N{ZERO WIDTH SPACE}]"), _MARKDOWN)
        self._space_out(em)
        problem = self._place_pictures(page.path.parent, QSizeF(_LINE_EM * em, 0.6 * room.height()), em)
        self._centre(room, em)
        return problem

    def lay_out_sheet(self, sheet: QImage, room: QSize) -> None:
        """A picture of a page that is as wide as the column."""
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._document.clear()
        self._sheet_size = QSizeF(sheet.size()) / self.devicePixelRatio()
        self.textCursor().insertImage(self._embed(sheet, self._sheet_size, 0))
        self._centre(room, _em_px(room))

    def place(self) -> tuple[QRectF, QRectF]:
        """The sheet or the column of text, with what is scrolled out of sight, and the room it is seen in."""
        frame, viewport = self._document.rootFrame(), self.viewport()
        across, down = self.horizontalScrollBar(), self.verticalScrollBar()
        if not (frame and viewport and across and down):
            return QRectF(), QRectF()
        margins, room = frame.frameFormat(), QRectF(viewport.geometry())
        corner = QPointF(margins.leftMargin() - across.value(), margins.topMargin() - down.value())
        around = QSizeF(
            margins.leftMargin() + margins.rightMargin(), margins.topMargin() + margins.bottomMargin()
        )
        return QRectF(room.topLeft() + corner, self._sheet_size or self._document.size() - around), room

    def whole(self) -> QImage:
        """All of the column, dark on white."""
        place, frame = self.place()[0], self._document.rootFrame()
        image = QImage((place.size() * _SHARPER).toSize(), QImage.Format.Format_RGB32)
        image.fill(Qt.GlobalColor.white)
        if frame and not image.isNull():
            with QPainter(image) as painter:
                painter.scale(_SHARPER, _SHARPER)
                painter.translate(-frame.frameFormat().leftMargin(), -frame.frameFormat().topMargin())
                self._document.drawContents(painter)
        return image

    def _embed(self, image: QImage, size: QSizeF, number: int) -> QTextImageFormat:
        picture = QTextImageFormat()
        picture.setName(f"picture-{number}")
        picture.setWidth(size.width())
        picture.setHeight(size.height())
        sharp = _fitted(image, (size * self.devicePixelRatio()).toSize())
        self._document.addResource(
            QTextDocument.ResourceType.ImageResource.value, QUrl(picture.name()), sharp
        )
        return picture

    def _centre(self, room: QSize, em: int) -> None:
        if frame := self._document.rootFrame():
            margins = frame.frameFormat()
            margins.setMargin(em)
            margins.setLeftMargin(max(em, (room.width() - _LINE_EM * em) / 2))
            margins.setRightMargin(max(em, margins.leftMargin() - em))
            frame.setFrameFormat(margins)
            for table in frame.childFrames():
                if isinstance(table, QTextTable):
                    cells = table.format()
                    cells.setCellPadding(em / 3)
                    cells.setTopMargin(em)
                    cells.setBottomMargin(em)
                    table.setFormat(cells)

    def _space_out(self, em: int) -> None:
        self._document.setIndentWidth(1.6 * em)
        block = self._document.begin()
        while block.isValid():
            cursor, spacing = QTextCursor(block), block.blockFormat()
            spacing.setNonBreakableLines(False)
            spacing.setLineHeight(0.25 * em, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
            if not (cursor.currentTable() or spacing.hasProperty(QTextFormat.Property.BlockCodeLanguage)):
                spacing.setBottomMargin(em * (0.3 if block.textList() else 0.7))
            cursor.setBlockFormat(spacing)
            block = block.next()

    def _place_pictures(self, folder: Path, room: QSizeF, em: int) -> str:
        """One that is not a file named from the page's folder gives way to its description."""
        problem = ""
        for cursor in self._fragments():
            look = cursor.charFormat()
            if look.isImageFormat():
                picture = look.toImageFormat()
                address, image = QUrl(picture.name().replace("\\", "/")), None
                written = address.path(QUrl.ComponentFormattingOption.FullyDecoded)
                if address.isRelative() and not address.host() and not written.startswith(("/", "\\")):
                    try:
                        image = read_picture(folder / written)
                    except InputError as error:
                        problem = str(error)
                if image is None:
                    description = look.stringProperty(QTextFormat.Property.ImageAltText)
                    cursor.insertText(f"[{description}]", cursor.blockCharFormat())
                    continue
                size = QSizeF(image.size()) * (em / 16)
                size.scale(size.boundedTo(room), Qt.AspectRatioMode.KeepAspectRatio)
                cursor.setCharFormat(self._embed(image, size, cursor.position()))
            elif look.isAnchor() or look.fontFixedPitch():
                look.setAnchor(False)
                look.clearForeground()
                look.clearProperty(QTextFormat.Property.FontPointSize)
                look.clearProperty(QTextFormat.Property.FontPixelSize)
                cursor.setCharFormat(look)
        return problem

    def _fragments(self) -> list[QTextCursor]:
        """A selection for each run of one format, the last first, so that an edit moves no other."""
        cursors = []
        block = self._document.begin()
        while block.isValid():
            for run in block.textFormats():
                cursor = QTextCursor(block)
                cursor.setPosition(block.position() + run.start)
                cursor.setPosition(cursor.position() + run.length, QTextCursor.MoveMode.KeepAnchor)
                cursors.append(cursor)
            block = block.next()
        return cursors[::-1]


class PageView(QWidget):
    """Markdown's raw HTML stays text, its links lead nowhere, and nothing is fetched."""

    failed = pyqtSignal(str)
    """A page, or a picture on it, could not be drawn. The rest of it is shown."""

    def __init__(self, parent: QWidget | None = None, *, whole: bool = False) -> None:
        """``whole`` fits even an upright PDF page into the view, however small its type becomes."""
        super().__init__(parent)
        self._whole = whole
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(f"PageView {{ background: {theme.NIGHT}; }}")
        self.setMinimumSize(160, 90)
        self.number = 0
        """The page on show, from 1; 0 for none."""
        self._pages: list[SourcePage] = []
        self.text, self.picture = _TextColumn(), PictureView()
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.picture)
        self._stack.addWidget(self.text)

    @property
    def count(self) -> int:
        return len(self._pages)

    @property
    def scroll_bar(self) -> QScrollBar:
        """It has a range only while a page is too long for the view."""
        bar = self.text.verticalScrollBar()
        assert bar
        return bar

    def open(self, path: Path) -> None:
        """Read the pages, and show none yet. Raises ``InputError`` if there are none."""
        self._pages, self.number = [], 0
        self._draw()
        self._pages = read_pages(path)

    def show_page(self, number: int) -> None:
        """From 1. A number past the end gives the last page."""
        self.number = min(max(number, 1), self.count)
        problem = self._draw()
        self.scroll_bar.setValue(0)
        if problem:
            self.failed.emit(problem)

    def picture_place(self) -> tuple[QRectF, QRectF]:
        """The whole page, which is empty if there is none, and the room in which it can be seen."""
        if self._stack.currentWidget() is self.text:
            return self.text.place()
        return self.picture.place(), QRectF(self.rect())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        scrolled = self.scroll_bar.value()
        self._draw()
        self.scroll_bar.setValue(scrolled)

    def _draw(self) -> str:
        page = self._pages[self.number - 1] if self.number else None
        self.picture.image = QImage()
        self.picture.update()
        if page and page.kind == "markdown":
            self._stack.setCurrentWidget(self.text)
            return self.text.lay_out(page, self.size())
        self.text.clear()
        self._stack.setCurrentWidget(self.picture)
        try:
            if page and page.kind == "pdf":
                self._draw_pdf(page)
            elif page:
                self.picture.image = read_picture(page.path)
        except InputError as error:
            return str(error)
        return ""

    def _draw_pdf(self, page: SourcePage) -> None:
        """A slide fills the view. An upright sheet scrolls, because whole its type would be too small."""
        image = self._pdf_page(page, self.size())
        if self._whole or image.height() <= image.width():
            self.picture.image = image
            return
        width_px = _LINE_EM * _em_px(self.size())
        self._stack.setCurrentWidget(self.text)
        self.text.lay_out_sheet(self._pdf_page(page, QSize(width_px, _TALLEST * width_px)), self.size())

    def _pdf_page(self, page: SourcePage, room: QSize) -> QImage:
        room, drawn = room * self.devicePixelRatio(), io.BytesIO()
        pdf_picture(page, room.width(), room.height()).convert("RGB").save(drawn, "BMP")
        return QImage.fromData(drawn.getvalue())
