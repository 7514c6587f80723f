"""Menu entries, from a folder whose name has all that a quoting rule can get wrong."""

import os
import plistlib
import shutil
import subprocess
import sys
import time

import pytest
from PIL import Image

from engagekit.core import desktop
from engagekit.core.desktop import launcher, linux, macos
from engagekit.core.errors import OutputError

AWKWARD = 'Zoë\'s "lab" 研究 100% $HOME `id` a=b \\n; #1'
ARGUMENTS = ["-P", f"/{AWKWARD}/launcher.py", "%f"]
posix = pytest.mark.skipif(os.name != "posix", reason="it runs a shell script")


def reporter(path, report):
    """A program that writes down its arguments."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" > '{report}.new'; mv '{report}.new' '{report}'\n")
    path.chmod(0o755)
    return path


def launched(entry, report, env=None):
    subprocess.run(["gio", "launch", entry], check=True, env=env)
    deadline = time.monotonic() + 30
    while not report.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return report.read_text(encoding="utf-8").splitlines()


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gio"), reason="GLib's gio is not installed")
def test_glib_starts_the_linux_entry_and_a_python_that_is_gone_is_reported(tmp_path):
    entry, report = tmp_path / "engagekit.desktop", tmp_path / "report"
    python = reporter(tmp_path / AWKWARD / "python", report)
    linux.write_entry(entry, python, ARGUMENTS, python.with_name("icon.png"))
    if shutil.which("desktop-file-validate"):
        subprocess.run(["desktop-file-validate", "--no-hints", entry], check=True)
    assert launched(entry, report) == ARGUMENTS

    python.unlink()
    tools = reporter(tmp_path / "bin/zenity", box := tmp_path / "box").parent
    shown = launched(entry, box, os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"})
    assert "was moved or removed" in shown[-1]


@posix
def test_the_mac_bundle_starts_python_and_says_why_it_uses_bluetooth(tmp_path):
    bundle, report = tmp_path / "engagekit.app", tmp_path / "report"
    python = reporter(tmp_path / AWKWARD / "python", report)
    macos.write_bundle(bundle, python, ARGUMENTS, desktop.ICON)
    about = plistlib.loads((bundle / "Contents/Info.plist").read_bytes())
    program = bundle / "Contents/MacOS" / about["CFBundleExecutable"]

    subprocess.run([program], check=True)
    assert report.read_text(encoding="utf-8").splitlines() == ARGUMENTS
    assert about.keys() >= {"NSBluetoothAlwaysUsageDescription", "NSCameraUsageDescription"}
    with Image.open(bundle / "Contents/Resources" / about["CFBundleIconFile"]) as icon:
        assert icon.format == "ICNS"

    python.unlink()
    tools = reporter(tmp_path / "bin/osascript", report).parent
    subprocess.run([program], check=True, env={"PATH": f"{tools}:/usr/bin:/bin"})
    assert "was moved or removed" in report.read_text(encoding="utf-8")


@pytest.fixture
def places(tmp_path, monkeypatch):
    name = desktop._places()[0].name
    both = tmp_path / "menü" / name, tmp_path / "桌面" / name
    both[1].parent.mkdir()
    monkeypatch.setattr(desktop, "_places", lambda: both)
    return both


def test_entries_are_renewed_and_removed_together(places):
    assert desktop.add_shortcut() == [places[0]]
    assert not places[1].exists()
    desktop.add_shortcut(on_desktop=True)
    assert desktop.add_shortcut() == list(places)
    assert desktop.remove_shortcut() == list(places)
    assert not any(place.exists() for place in places)


def test_a_namesake_is_neither_replaced_nor_removed(places):
    places[1].write_text("The lab's own.")
    with pytest.raises(OutputError, match="was not made by engagekit"):
        desktop.add_shortcut(on_desktop=True)
    assert desktop.remove_shortcut() == []
    assert places[1].read_text() == "The lab's own."


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("print('x' * 10**6); import qt_研究", "No module named 'qt_研究'"),
        ("import os; os.write(2, b'no platform plugin'); os._exit(134)", "no platform plugin"),
        ("import sys; print('a warning', file=sys.stderr)", None),
        ("raise SystemExit(143)", None),
    ],
)
def test_the_launcher_shows_a_failure_and_nothing_else(tmp_path, monkeypatch, code, shown):
    (tmp_path / "engagekit.py").write_text(code, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    texts = []
    monkeypatch.setattr(launcher, "show_failure", texts.append)
    if shown:
        with pytest.raises(SystemExit):
            launcher.main()
        [text] = texts
        assert shown in text
        assert len(text) < 2000
    else:
        launcher.main()
        assert texts == []
