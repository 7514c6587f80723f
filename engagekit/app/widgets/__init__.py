"""What the screens share. Here are the small builders that keep them short and alike.

Text given to a builder is never read as markup.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias, TypeVar

from PyQt6.QtCore import QObject, QSize, Qt, QTimer, QUrl
from PyQt6.QtGui import QDesktopServices, QKeySequence, QShortcut
from PyQt6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

Part: TypeAlias = QWidget | QLayout | None
"""None is stretchable space."""
Box = TypeVar("Box", bound=QBoxLayout)


def set_role(widget: QWidget, role: str) -> None:
    """Give a widget one of the theme's styles, at any time."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if style := widget.style():
            style.unpolish(widget)
            style.polish(widget)


def say(note: QLabel, text: str, role: str) -> None:
    """Change a label's text and role. With no text it takes no room."""
    note.setText(text)
    set_role(note, role)
    note.setHidden(not text)


def every(interval_ms: int, action: Callable[[], object], parent: QObject) -> QTimer:
    """Repeat an action for as long as ``parent`` lives, or until the timer is stopped."""
    timer = QTimer(parent)
    timer.timeout.connect(action)
    timer.start(interval_ms)
    return timer


def on_key(keys: str | QKeySequence.StandardKey, action: Callable[[], object], parent: QWidget) -> QShortcut:
    shortcut = QShortcut(QKeySequence(keys), parent)
    shortcut.activated.connect(action)
    return shortcut


def size_to_fit(window: QWidget, width: int, height: int) -> None:
    """As large as asked or as the screen allows, leaving room for the frame, which is not known yet."""
    if screen := window.screen():
        window.resize(QSize(width, height).boundedTo(screen.availableSize() - QSize(16, 48)))


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Roles: title, heading, strong, muted, hint, small, good, warn, bad, badge."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


def button(text: str, on_click: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    """Roles: primary, danger, link."""
    made = QPushButton(text.replace("&", "&&"))
    made.setProperty("role", role)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setAutoDefault(False)
    if on_click:
        made.clicked.connect(lambda: on_click())  # noqa: PLW0108 (drops the signal's "checked")
    return made


def mouse_button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    """A button that never takes the keyboard, so that a participant's Space cannot press it."""
    made = button(text, on_click, role)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return made


def _filled(layout: Box, parts: Iterable[Part], spacing: int, margin: int) -> Box:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def row(*parts: Part, spacing: int = 8, margin: int = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = 8, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin)


class Card(QFrame):
    """A white box with round corners."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")


def card(*parts: Part, spacing: int = 8, margin: int = 16) -> Card:
    frame = Card()
    frame.setLayout(column(*parts, spacing=spacing, margin=margin))
    return frame


def panel(layout: QLayout) -> QWidget:
    """A layout as a widget."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setWidget(panel(layout))
    return area


def table(headers: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> QTreeWidget:
    """A read-only table whose rows are selected whole."""
    made = QTreeWidget()
    made.setHeaderLabels(headers)
    made.setRootIsDecorated(False)
    made.setUniformRowHeights(True)
    fill_table(made, rows)
    return made


def fill_table(target: QTreeWidget, rows: Iterable[Sequence[str]]) -> list[QTreeWidgetItem]:
    target.clear()
    items = [QTreeWidgetItem(list(cells)) for cells in rows]
    target.addTopLevelItems(items)
    for number in range(target.columnCount() - 1):
        target.resizeColumnToContents(number)
        target.setColumnWidth(number, min(target.columnWidth(number) + 12, 420))
    return items


def open_path(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def reveal(path: Path) -> None:
    """Open a page in the browser, and anything else's folder in the file manager."""
    open_path(path if path.is_dir() or path.suffix == ".html" else path.parent)
