"""The half of ``desktop.py`` inside the app's process: ``python -m tests.support.hands FOLDER ARGUMENTS``.

It runs the ``engagekit`` command, and carries out the requests that appear in FOLDER. It knows Qt, and
nothing of the app. Each request's function gives the action to take, or None while a person could not.
"""

import itertools
import json
import runpy
import sys
import threading
import time
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from PyQt6 import QtCore
from PyQt6.QtCore import QObject, QPoint, QSettings, QStandardPaths, Qt, pyqtSignal, pyqtSlot
from PyQt6.QtGui import QKeyEvent, QKeySequence
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QHeaderView,
    QLabel,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QScrollArea,
    QTabBar,
    QWidget,
)

from tests.support.folders import read_when_whole

NO_MODIFIER = Qt.KeyboardModifier.NoModifier
used = []
"""The windows that were worked in, the latest last."""


def visible(kind=QWidget):
    return [widget for widget in QApplication.allWidgets() if isinstance(widget, kind) and widget.isVisible()]


def reachable(kind):
    """An open menu or dialog shuts out every other window."""
    front = QApplication.activePopupWidget() or QApplication.activeModalWidget()
    return [widget for widget in visible(kind) if widget.isEnabled() and front in (None, widget.window())]


def cells(view):
    if isinstance(view, QHeaderView):  # it shares its table's model
        return
    model, root = view.model(), view.rootIndex()
    for row in range(model.rowCount(root)):
        for column in itertools.count():
            if not (cell := model.index(row, column, root)).isValid():
                break
            yield cell


def texts_of(widget):
    if isinstance(widget, QLabel | QLineEdit | QAbstractButton):
        return [widget.text()]
    if isinstance(widget, QPlainTextEdit):
        return [widget.toPlainText()]
    if isinstance(widget, QComboBox):
        return [widget.currentText()]
    if isinstance(widget, QAbstractItemView):
        return [str(cell.data() or "") for cell in cells(widget)]
    return []


def label_of(button):
    """Without the mark of its shortcut key, and without a closing ellipsis."""
    parts = (button.text() or button.accessibleName()).split("&&")
    return "&".join(part.replace("&", "") for part in parts).removesuffix("…")


def the_one(widgets, beside):
    """The only widget, or the nearest to the label ``beside``: first by line, then along it."""
    if not beside:
        return widgets[0] if len(widgets) == 1 else None
    anchors = [label for label in visible(QLabel) if label.text() == beside]

    def distance(pair):
        first, second = (widget.mapToGlobal(widget.rect().center()) for widget in pair)
        return abs(first.y() - second.y()), abs(first.x() - second.x())

    return min(itertools.product(widgets, anchors), key=distance, default=[None])[0]


def brought_forward(widget):
    """Scroll to a widget and activate its window. False until that has happened, or if it is covered."""
    window, parent = widget.window(), widget
    while parent is not window:
        parent = parent.parentWidget()
        if isinstance(parent, QScrollArea):
            parent.ensureWidgetVisible(widget)
    used.append(window)
    if not window.isActiveWindow():
        window.activateWindow()
        return False
    on_top = window.childAt(widget.mapTo(window, widget.rect().center()))
    return on_top is widget or widget.isAncestorOf(on_top)


def click(widget, point):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, NO_MODIFIER, point)


def press(label, beside):
    button = the_one([each for each in reachable(QAbstractButton) if label_of(each) == label], beside)
    if button and brought_forward(button):
        return partial(click, button, QPoint(8, button.height() // 2))  # a tick box may be wider than it acts
    return None


def choose(text):
    for menu in reachable(QMenu):
        for action in menu.actions():
            if action.text() == text:
                return partial(click, menu, menu.actionGeometry(action).center())
    for bar in reachable(QTabBar):
        for number in range(bar.count()):
            if bar.tabText(number) == text and brought_forward(bar):
                return partial(click, bar, bar.tabRect(number).center())
    for view in reachable(QAbstractItemView):
        for cell in cells(view):
            if text in str(cell.data()).splitlines() and brought_forward(view):
                view.scrollTo(cell)
                return partial(click, view.viewport(), view.visualRect(cell).center())
    for box in reachable(QComboBox):
        if (number := box.findText(text)) >= 0 and brought_forward(box):
            steps = number - box.currentIndex()
            arrows = [Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up] * abs(steps)
            return lambda box=box, arrows=arrows: [QTest.keyClick(box, arrow) for arrow in arrows]
    return None


def fill(name, text, beside):
    def type_over(field):
        click(field.viewport() if isinstance(field, QPlainTextEdit) else field, field.rect().center())
        field.selectAll()
        for character in text:
            if character == "\n":
                QTest.keyClick(field, Qt.Key.Key_Return)
            elif character.isascii():
                QTest.keyClicks(field, character)
            else:  # QTest types only ASCII
                QApplication.sendEvent(field, QKeyEvent(QKeyEvent.Type.KeyPress, 0, NO_MODIFIER, character))

    fields = [
        field
        for field in reachable(QLineEdit | QPlainTextEdit | QAbstractSpinBox)
        if not field.isReadOnly() and not isinstance(field.parent(), QAbstractSpinBox)
        if name in ("", field.accessibleName(), field.property("placeholderText"))
    ]
    field = the_one(fields, beside)
    return partial(type_over, field) if field and brought_forward(field) else None


def drag(name, start, end):
    def across(widget):
        first, last = (QPoint(round(x * widget.width()), round(y * widget.height())) for x, y in (start, end))
        QTest.mousePress(widget, Qt.MouseButton.LeftButton, NO_MODIFIER, first)
        QTest.mouseMove(widget, last)
        QTest.mouseRelease(widget, Qt.MouseButton.LeftButton, NO_MODIFIER, last)

    widget = the_one([each for each in reachable(QWidget) if each.accessibleName() == name], "")
    return partial(across, widget) if widget and brought_forward(widget) else None


def key(name):
    if window := QApplication.activeWindow():
        combination = QKeySequence(name)[0]
        target = QApplication.focusWidget() or window
        return partial(QTest.keyClick, target, combination.key(), combination.keyboardModifiers())
    # When a dialog closes, a desktop hands the keyboard back. Offscreen, nothing does.
    for window in [each for each in used if each in visible()][-1:]:
        window.activateWindow()
    return None


def choose_file(path):
    def paste_and_enter(field):
        field.setText(path)
        QTest.keyClick(field, Qt.Key.Key_Return)

    dialogs = reachable(QFileDialog)
    return partial(paste_and_enter, dialogs[0].findChild(QLineEdit)) if dialogs else None


def close(showing):
    def close_each():
        for window in sorted((each for each in visible() if each.isWindow()), key=QWidget.isModal)[::-1]:
            window.close()

    if not showing:
        return close_each
    showers = (widget for widget in visible() if any(showing in text for text in texts_of(widget)))
    return next((widget.window().close for widget in showers), None)


class Hands(QObject):
    asked = pyqtSignal(Path)

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self.asked.connect(self._answer, Qt.ConnectionType.QueuedConnection)

    def listen(self):
        """On a thread, not a timer: a timer would let Python see signals that the app alone would miss."""
        for number in itertools.count():
            request = self._folder / f"{number}.request"
            while not read_when_whole(request):
                time.sleep(0.01)
            self.asked.emit(request)

    @pyqtSlot(Path)
    def _answer(self, request):
        """The reply goes first, because a click that opens a dialog may not return until it is closed."""
        name, *arguments = json.loads(request.read_text(encoding="utf-8"))
        if name == "texts":
            action, reply = None, [text for widget in visible() for text in texts_of(widget) if text]
        else:
            finders = {each.__name__: each for each in (press, choose, fill, drag, key, choose_file, close)}
            action = finders[name](*arguments)
            reply = action is not None
        request.with_suffix("").write_text(json.dumps(reply), encoding="utf-8")
        request.with_suffix("").rename(request.with_suffix(".reply"))
        if action:
            action()


def keep_out_of_the_users_places(folder):
    """On Windows no environment variable moves the Documents folder or the registry."""

    class Settings(QSettings):
        def __init__(self, *_):
            super().__init__(str(folder / "settings.ini"), QSettings.Format.IniFormat)

    QtCore.QSettings = Settings
    QStandardPaths.writableLocation = lambda _: str(folder / "Documents")


if __name__ == "__main__":
    mailbox = Path(sys.argv.pop(1))
    keep_out_of_the_users_places(mailbox)
    hands = Hands(mailbox)
    threading.Thread(target=hands.listen, daemon=True).start()
    if sys.argv[1:2] == ["-m"]:
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        entry_points(group="console_scripts")["engagekit"].load()()
