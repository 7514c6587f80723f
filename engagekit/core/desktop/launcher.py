"""What a menu entry starts: it runs the app with no terminal, and shows why if that fails.

It is run as a file and uses only the standard library, so it works when the installation does not. The app is
a second process, since Qt ends its own without an exception when it cannot start. On Windows that process has
a hidden console. Under pythonw it would have no standard streams, and nor would the processes that it starts.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ABOUT = "Run a wearable engagement study"
MOVED = "engagekit, or its Python, was moved or removed. In its folder, run: python bootstrap.py shortcut"
_ADVICE = (
    "engagekit stopped with an error. What a session had recorded is kept, and it can be resumed.\n\n"
    "If the app does not open again, run this in its folder: python bootstrap.py shortcut"
)
_STOPPED_ON_PURPOSE = {0, *(code for n in (signal.SIGINT, signal.SIGTERM) for code in (-n, 128 + n))}
_LAST_LINES, _LAST_BYTES = 14, 1600
_ERROR_ICON_IN_FRONT = 0x10 | 0x10000
_QT_BOX = """
import sys
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication, QMessageBox
app = QApplication(["engagekit"])
box = QMessageBox(QMessageBox.Icon.Critical, "engagekit could not go on", sys.argv[1])
box.setTextFormat(Qt.TextFormat.PlainText)
box.exec()
"""


def run_app() -> tuple[int, str]:
    """Its exit status and its last words. They may name a participant, so no file of them is kept."""
    python = Path(sys.executable).with_name("python.exe") if sys.platform == "win32" else sys.executable
    with tempfile.TemporaryFile() as said:
        status = subprocess.call(
            [python, "-P", "-m", "engagekit"],
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
            cwd=Path.home(),
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        said.seek(max(0, said.seek(0, os.SEEK_END) - _LAST_BYTES))
        lines = said.read().decode(errors="replace").replace("\0", "").strip().splitlines()
    return status, "\n".join(lines[-_LAST_LINES:])


def show_failure(text: str) -> None:
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, "engagekit could not go on", _ERROR_ICON_IN_FRONT)
    elif sys.platform == "darwin":
        script = "on run argv", 'display alert "engagekit" message (item 1 of argv) as critical', "end run"
        subprocess.call(["osascript", *(word for line in script for word in ("-e", line)), text])
    elif subprocess.call([sys.executable, "-P", "-c", _QT_BOX, text]):  # Qt may be what is broken
        boxes = ["zenity", "--error", "--no-markup", "--text"], ["kdialog", "--error"], ["xmessage"]
        if box := next((box for box in boxes if shutil.which(box[0])), None):
            subprocess.call([*box, text])
        else:
            print(text, file=sys.stderr)  # which a desktop keeps in its log


def main() -> None:
    try:
        status, said = run_app()
    except OSError as error:
        status, said = 1, str(error)
    if status not in _STOPPED_ON_PURPOSE:
        show_failure(f"{_ADVICE}\n\n{said}\n\nExit status {status}.")
        sys.exit(1)


if __name__ == "__main__":
    main()
