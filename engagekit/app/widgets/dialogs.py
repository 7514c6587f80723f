"""Questions, errors and things to read. None of them blocks, so a running session never waits for one."""

import traceback
from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QMessageBox, QPlainTextEdit, QWidget

from engagekit.app.widgets import Part, button, column, label, row, size_to_fit
from engagekit.core.errors import EngagekitError

_orphans: list[QMessageBox] = []  # boxes with no parent to keep them alive


def ask(
    parent: QWidget,
    question: str,
    choices: Sequence[tuple[str, Callable[[], object]]],
    cancelled: Callable[[], object] = lambda: None,
) -> QMessageBox:
    """Offer buttons, each with its action. Cancel is the default. Only the parent's window waits."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "engagekit", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setWindowModality(Qt.WindowModality.WindowModal)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    actions: dict[object, Callable[[], object]] = {
        box.addButton(text, QMessageBox.ButtonRole.AcceptRole): action for text, action in choices
    }
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))

    def answered() -> None:
        action = actions.get(box.clickedButton(), cancelled)
        action()

    box.finished.connect(answered)
    box.open()
    return box


def show_dialog(parent: QWidget, title: str, *parts: Part, actions: Sequence[QWidget] = ()) -> QDialog:
    """Show something to read, without blocking."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    buttons = row(None, *actions, button("Close", dialog.close))
    dialog.setLayout(layout := column(label(title, "heading"), *parts, buttons, spacing=12, margin=20))
    # Qt stops at 2/3 of the screen, and allows wrapped text only one line.
    dialog.setMinimumWidth(width := max(640, dialog.minimumSizeHint().width()))
    if layout.hasHeightForWidth():
        size_to_fit(dialog, width, layout.heightForWidth(width))
    dialog.open()
    return dialog


def text_box(text: str) -> QPlainTextEdit:
    """Text of any length that can be selected and copied."""
    box = QPlainTextEdit(text)
    box.setReadOnly(True)
    return box


def show_error(parent: QWidget | None, error: BaseException | str) -> QMessageBox:
    """Show a problem without blocking. One that is not the user's doing comes with its traceback."""
    box = QMessageBox(QMessageBox.Icon.Warning, "engagekit", str(error), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    if not isinstance(error, EngagekitError | OSError | str):
        box.setText(f"Something went wrong inside engagekit: {error!r}\n\nPlease report it with the details.")
        box.setDetailedText("".join(traceback.format_exception(error)))
    if parent is None:
        _orphans.append(box)
        box.finished.connect(lambda: _orphans.remove(box))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box
