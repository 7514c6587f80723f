"""Whether this computer is ready for a session, and if not, what to do next."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from engagekit.acquisition.health import CONNECT_S
from engagekit.acquisition.lsl.privacy import privacy_doubt
from engagekit.acquisition.lsl.setup import MACHINE_CONFIG, library_version
from engagekit.acquisition.recording.recorder import require_space
from engagekit.core.errors import EngagekitError, OutputError, how_to_install
from engagekit.core.outputs import sync_to_disk
from engagekit.core.register import output
from engagekit.devices.ble.scanning import bluetooth_problem
from engagekit.devices.registry import STUDY_DEVICES

# Qt aborts the process when a system library is missing, so it is tried in another one.
_QT_TRIAL = (
    "from PyQt6 import QtCore, QtMultimedia, QtWidgets; QtWidgets.QApplication([]); print(QtCore.qVersion())"
)
_SESSION_S = 7200.0
_BLACK = 8.0
"""A mean brightness, of 255."""
_SLOW_CAMERA_HZ = 20.0


@dataclass(frozen=True, slots=True)
class Finding:
    topic: str
    ok: bool
    detail: str
    advice: str = ""
    optional: bool = False
    """Only some studies need it."""
    needs_firewall_rule: bool = False


def diagnose(folder: Path, adapter: str = "") -> list[Finding]:
    """Check Bluetooth, LSL, Qt, the camera, and the disk that ``folder`` is on. A slow camera holds it up."""
    checks: list[Callable[[], Finding]] = [
        partial(_bluetooth, adapter),
        _lsl,
        _qt,
        _camera,
        partial(_disk, folder),
    ]
    with ThreadPoolExecutor(len(checks)) as pool:
        return [future.result() for future in [pool.submit(check) for check in checks]]


def write_lsl_config(path: Path, *, force: bool = False) -> str:
    """Write the settings with which other LSL programs see all our streams. Returns how to use the file."""
    with output(path, "LSL settings", [], force=force) as draft:
        draft.path.write_text(MACHINE_CONFIG, encoding="utf-8")
    return (
        f"Set the environment variable LSLAPICFG to {path.resolve()} before starting LabRecorder or mne-lsl. "
        "They will then see every stream on this computer, and none on others."
    )


def _bluetooth(adapter: str) -> Finding:
    if problem := asyncio.run(bluetooth_problem(adapter)):
        return Finding("Bluetooth", False, "Not usable.", problem)
    return Finding("Bluetooth", True, f"The adapter {adapter} is on." if adapter else "The adapter is on.")


def _lsl() -> Finding:
    try:
        version = library_version()
    except EngagekitError as error:
        return Finding("LSL", False, "liblsl does not load.", str(error))
    if (doubt := privacy_doubt()) is None:
        return Finding("LSL", True, f"liblsl {version}. Streams can be kept to this computer.")
    detail = f"liblsl {version}. Streams cannot be kept to this computer. {doubt.reason}"
    advice = f"{doubt.advice} Recording works as it is, and --lsl network publishes to the whole network."
    return Finding("LSL", False, detail, advice.strip(), optional=True, needs_firewall_rule=doubt.rule_helps)


def _qt() -> Finding:
    headless = sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    environment = os.environ | ({"QT_QPA_PLATFORM": "offscreen"} if headless else {})
    command = [sys.executable, "-c", _QT_TRIAL]
    try:
        trial = subprocess.run(
            command, env=environment, capture_output=True, errors="replace", timeout=60, check=False
        )
    except subprocess.TimeoutExpired:
        return Finding("Qt", False, "It hangs while starting.", "Check that the desktop session is running.")
    if trial.returncode:
        lines = trial.stderr.strip().splitlines() or ["It crashed."]
        cause = lines[-1] if lines[0].startswith("Traceback") else lines[0]
        advice = (
            "If a system library is missing, 'python bootstrap.py demo' installs or names it."
            if sys.platform == "linux"
            else "Reinstall it: pip install --force-reinstall PyQt6 PyQt6-Qt6"
        )
        return Finding("Qt", False, cause, advice)
    if headless:
        advice = "Commands work. For the app, log in at the computer's own screen."
        return Finding("Qt", False, f"Qt {trial.stdout.strip()} loads, but there is no display.", advice)
    return Finding("Qt", True, f"Qt {trial.stdout.strip()} starts, with video support.")


def _camera() -> Finding:
    if find_spec("mediapipe") is None:
        advice = f"The webcam tracker needs it. {how_to_install('webcam', ['mediapipe'])}"
        return Finding("Camera", False, "MediaPipe is not installed.", advice, optional=True)
    from engagekit.devices.webcam import try_camera

    try:
        trial = try_camera(0, CONNECT_S)  # as long as a session would wait
    except EngagekitError as error:
        return Finding("Camera", False, "No picture.", str(error), optional=True)
    detail = (
        f"Camera 0 opens in {trial.opening_s:.0f} s, and gives {trial.rate_hz:.0f} frames a second "
        f"at {trial.width_px} x {trial.height_px}."
    )
    advice = ""
    if trial.brightness < _BLACK:
        advice = "Its picture is black. Open its shutter, or choose another camera number."
    elif trial.rate_hz < _SLOW_CAMERA_HZ:
        advice = "The tracker expects 30. Add light, or plug the camera straight into the computer."
    return Finding("Camera", not advice, detail, advice, optional=True)


def _disk(folder: Path) -> Finding:
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(b"engagekit")
            sync_to_disk(trial)
        require_space(folder, len(STUDY_DEVICES), _SESSION_S)
    except OutputError as error:
        return Finding("Disk", False, "Too full for two hours with six devices.", str(error))
    except OSError as error:
        advice = "Keep the study in a folder that you may write to."
        return Finding("Disk", False, f"{folder} cannot be written: {error.strerror}.", advice)
    return Finding(
        "Disk", True, f"{shutil.disk_usage(folder).free / 1e9:,.1f} GB free in {folder.resolve()}."
    )
