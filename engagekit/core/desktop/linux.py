"""A desktop entry, as freedesktop.org specifies it."""

import re
from collections.abc import Sequence
from pathlib import Path

from engagekit.core.desktop.launcher import ABOUT, MOVED

# A desktop says nothing if the program is gone, and GLib cannot find one with a % in its path.
_SCRIPT = (
    'test -x "$0" && exec "$0" "$@"; '
    f'text="{MOVED}"; zenity --error --text "$text" || kdialog --error "$text" || xmessage "$text"'
)


def write_entry(path: Path, python: Path, arguments: Sequence[str], icon: Path) -> None:
    words = map(_quoted, [_SCRIPT, str(python), *arguments])
    values = {
        "Type": "Application",
        "Name": "engagekit",
        "Comment": ABOUT,
        "Exec": " ".join(["/bin/sh", "-c", *words]),
        "Icon": str(icon),
        "Terminal": "false",
        "Categories": "Science;",
        "StartupWMClass": "engagekit",
    }
    lines = (f"{key}={_escaped(value)}\n" for key, value in values.items())
    path.write_text("[Desktop Entry]\n" + "".join(lines), encoding="utf-8")
    path.chmod(0o755)  # a desktop opens no entry that is not executable


def _quoted(word: str) -> str:
    return '"' + re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%") + '"'


def _escaped(value: str) -> str:
    """On top of any quoting, so a backslash in a command is written four times."""
    return value.replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t").replace("\r", "\\r")
