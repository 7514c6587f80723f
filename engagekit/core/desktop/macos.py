"""An application bundle whose program is a shell script."""

import platform
import plistlib
import shlex
from collections.abc import Sequence
from pathlib import Path

from engagekit import __version__
from engagekit.core.desktop.launcher import MOVED

PROGRAM = "Contents/MacOS/engagekit"
# macOS ends a program that uses one of these without its bundle saying why.
_REASONS = {
    "NSBluetoothAlwaysUsageDescription": "engagekit records the wearables that a participant has on.",
    "NSCameraUsageDescription": "engagekit follows the participant's gaze, if the study uses the webcam.",
    "NSLocalNetworkUsageDescription": "engagekit records and publishes LSL streams.",
}


def write_bundle(path: Path, python: Path, arguments: Sequence[str], icon: Path) -> None:
    from PIL import Image

    command = shlex.join([str(python), *arguments])
    alert = shlex.join(["osascript", "-e", f'display alert "engagekit" message "{MOVED}" as critical'])
    program, resources = path / PROGRAM, path / "Contents/Resources"
    for folder in (program.parent, resources):
        folder.mkdir(parents=True, exist_ok=True)
    script = f"#!/bin/sh\ntest -x {shlex.quote(str(python))} && exec {command}\n{alert}\n"
    program.write_bytes(script.encode())
    program.chmod(0o755)
    with Image.open(icon) as picture:
        picture.save(resources / "engagekit.icns")
    about = {
        "CFBundleName": "engagekit",
        "CFBundleIdentifier": "engagekit.app",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": __version__,
        "CFBundleExecutable": program.name,
        "CFBundleIconFile": "engagekit.icns",
        "LSArchitecturePriority": [platform.machine()],  # a script would otherwise be run under Rosetta
        "LSUIElement": True,  # the app's own process has the place in the Dock
    }
    (path / "Contents/Info.plist").write_bytes(plistlib.dumps(about | _REASONS))
