"""Meeting the system's desktop and its command line."""

import struct
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.rig import ENGAGEKIT

windows = pytest.mark.skipif(sys.platform != "win32", reason="it is about Windows")


@pytest.fixture
def home(tmp_path):
    """The variables that move the menu and the desktop there, on every system."""
    (tmp_path / "Desktop").mkdir()
    folders = {
        "HOME": "",
        "XDG_DATA_HOME": "share",
        "XDG_CONFIG_HOME": "config",
        "XDG_DESKTOP_DIR": "Desktop",
        "APPDATA": "Zoë 研究",
        "WIN_PD_OVERRIDE_DESKTOPDIRECTORY": "Desktop",
    }
    return {name: str(tmp_path / folder) for name, folder in folders.items()}


def read_link(path):
    """A link's target and arguments, by Microsoft's [MS-SHLLINK], sections 2.1 to 2.4."""
    data = path.read_bytes()
    at, flags = struct.unpack_from("<I16xI", data)
    if flags & 1:
        at += 2 + struct.unpack_from("<H", data, at)[0]
    size, target_at = struct.unpack_from("<I12xI", data, at)
    target = data[at + target_at :].partition(b"\0")[0].decode("mbcs")
    at, texts = at + size, {}
    for bit, name in enumerate(["name", "relative path", "folder", "arguments"], 2):
        if flags & 1 << bit:
            end = at + 2 + 2 * struct.unpack_from("<H", data, at)[0]
            at, texts[name] = end, data[at + 2 : end].decode("utf-16-le").rstrip("\0")
    return Path(target), texts["arguments"]


@pytest.mark.journey("shortcut --desktop", "shortcut --remove")
def test_a_shortcut_is_added_and_removed(engagekit, tmp_path, home):
    def entries():
        return [path for path in tmp_path.rglob("engagekit.*") if path.suffix in {".desktop", ".app", ".lnk"}]

    engagekit.run("shortcut", "--desktop", env=home)
    assert len(entries()) == 2
    if sys.platform == "win32":
        for target, arguments in map(read_link, entries()):
            option, launcher = arguments.split(" ", 1)
            assert (target.name, option) == ("pythonw.exe", "-P")
            assert Path(launcher.strip('"')).is_file()
    engagekit.run("shortcut", "--remove", env=home)
    assert entries() == []


@windows
def test_a_quoted_folder_that_ends_in_a_backslash_is_explained(tmp_path):
    (tmp_path / "my study").mkdir()
    line = subprocess.list2cmdline(ENGAGEKIT) + f' tables "{tmp_path}\\my study\\" -o tables'
    ended = subprocess.run(line, capture_output=True, encoding="locale", check=False)
    assert ended.returncode == 2
    assert "ends in a backslash" in ended.stderr
