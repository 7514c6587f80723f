"""The one ``QApplication``: making it, running it, and what happens to an error that nothing else catches."""

import ctypes
import logging
import os
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

import PyQt6
from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QApplication, QMessageBox

from engagekit.app import tasks
from engagekit.app.widgets import every
from engagekit.app.widgets.dialogs import show_error
from engagekit.app.widgets.theme import apply_theme
from engagekit.core.desktop import ICON
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.interrupts import deferred_stop

_LOOK_EVERY_MS = 200
"""Python sees a signal only while it runs, and an idle event loop never runs it."""
_log = logging.getLogger(__name__)


class _Errors(QObject):
    """Carries an uncaught error from any thread to the main one."""

    raised = pyqtSignal(object)


errors = _Errors()
"""A window that connects to ``errors.raised`` shows uncaught errors itself, in place of a message box."""
_application: QApplication | None = None  # Qt deletes the application with its last Python reference


def has_display() -> bool:
    wanted = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in {"win32", "darwin"} or any(os.environ.get(name) for name in wanted)


def application() -> QApplication:
    """The themed application, made on first use. An error in a slot then no longer ends the process."""
    global _application  # noqa: PLW0603
    if _application is None:
        existing = QApplication.instance()
        if existing is None and not has_display():
            raise InputError(
                "There is no display for a window. Run this on a desktop, or see engagekit --help."
            )
        # Qt does not find its own plug-ins if their path has a double quote, and then cannot start.
        QApplication.addLibraryPath(str(Path(PyQt6.__path__[0], "Qt6", "plugins")))
        _application = existing if isinstance(existing, QApplication) else QApplication(["engagekit"])
        _application.setApplicationName("engagekit")
        _application.setWindowIcon(QIcon(str(ICON)))
        if sys.platform == "win32":  # the taskbar would otherwise show Python's icon
            ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("engagekit.app")
        apply_theme(_application)
        errors.raised.connect(_show_uncaught, Qt.ConnectionType.QueuedConnection)
        if existing is None:  # whoever made the application, such as a test runner, has its own hook
            sys.excepthook = report_uncaught
    return _application


def report_uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Stands in for PyQt's default, which aborts the process and any recording with it."""
    if not isinstance(error, EngagekitError):
        _log.error("An error in the app", exc_info=error)
        traceback.print_exception(kind, error, trace)
    errors.raised.emit(error)


def _show_uncaught(error: BaseException) -> None:
    shown = any(isinstance(w, QMessageBox) and w.isVisible() for w in QApplication.topLevelWidgets())
    if errors.receivers(errors.raised) == 1 and not shown:
        show_error(QApplication.activeWindow(), error)


def run_until_closed() -> None:
    """Ctrl-C or SIGTERM asks no question: a session is closed so that it can be resumed, edits are saved,
    and only then does the signal take its usual course.
    """
    app = application()

    def stop_if_told() -> None:
        if signals:
            tasks.quitting.set()
            if not tasks.unfinished:  # a recording may be half opened, or half backed up
                app.exit()

    with deferred_stop() as signals:
        timer = every(_LOOK_EVERY_MS, stop_if_told, app)
        app.exec()
        timer.stop()
        if signals:
            for window in app.topLevelWidgets():  # closeAllWindows would stop at one that refuses
                window.close()
    if signals:
        signal.raise_signal(signals[0])
