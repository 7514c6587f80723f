"""Set engagekit up in .venv and run it.

python bootstrap.py demo | app | shortcut [--desktop | --remove] | install [EXTRA...] | test
"""

import ctypes
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
INTEL_MAC_LACKS = {
    "webcam": "the webcam tracker",
    "train": "the neural networks",
    "pretrained": "the frozen encoders",
    "speech": "transcribing lectures",
    "vision": "most of the camera methods",
}
# What Qt, MediaPipe and LightGBM load on Linux, and the Debian package that holds each.
LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libGLESv2.so.2": "libgles2",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libpulse.so.0": "libpulse0",
    "libXrandr.so.2": "libxrandr2",
    "libva.so.2": "libva2",
    "libva-drm.so.2": "libva-drm2",
    "libgomp.so.1": "libgomp1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


def run(*command: object) -> None:
    if status := subprocess.run([str(word) for word in command], check=False).returncode:
        sys.exit(status)


def missing_packages() -> list[str]:
    missing = [] if find_spec("ensurepip") else [f"python3.{sys.version_info.minor}-venv"]
    for library, package in LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing if any(Path("/usr/share/fonts").rglob("*.[ot]tf")) else [*missing, "fonts-dejavu-core"]


def install_system_packages() -> None:
    if sys.platform != "linux":
        return
    if not (missing := missing_packages()):
        return
    print("These system packages are missing (Debian's names):", *missing, flush=True)
    if not shutil.which("apt-get"):
        sys.exit("Install their equivalents with your package manager, then run this again.")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not (
        shutil.which("sudo")
        and sys.stdin.isatty()
        and input("Use sudo to install them? [y/N] ").lower().startswith("y")
    ):
        sys.exit(f"Run this as root, then try again: apt-get install {' '.join(missing)}")
    run(*sudo, "apt-get", "update", "-qq")
    quietly = "env", "DEBIAN_FRONTEND=noninteractive"
    run(*sudo, *quietly, "apt-get", "install", "-qq", "--no-install-recommends", *missing)


def spell_path_in_ascii() -> None:
    """pip notes this folder in UTF-8, and on Windows, Python 3.11 reads the note in another encoding."""
    if sys.platform == "win32" and not str(ROOT).isascii():
        for note in VENV.glob("Lib/site-packages/*engagekit*.pth"):
            note.write_text(f"import sys; sys.path.append({str(ROOT)!a})\n", encoding="ascii")


def install(extras: list[str]) -> None:
    install_system_packages()
    if not PYTHON.with_name("pip" + PYTHON.suffix).exists():
        run(sys.executable, "-m", "venv", VENV)
    target = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
    wanted = (
        target.encode() + (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    )
    if not (done := VENV / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}").exists():
        print(f"Installing engagekit in {VENV}. The first time, this takes a few minutes.", flush=True)
        run(PYTHON, "-m", "pip", "install", "--quiet", "-c", ROOT / "constraints.txt", "-e", target)
        spell_path_in_ascii()
        done.touch()
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        for extra in extras:
            if extra in INTEL_MAC_LACKS:
                print(f"Left out of {extra}, for want of builds for Intel Macs: {INTEL_MAC_LACKS[extra]}.")


def main(command: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"engagekit needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if command == "install":
        install(list(arguments))
    elif command in {"demo", "app", "shortcut"}:
        install([])
        run(PYTHON, "-m", "engagekit", *([] if command == "app" else [command]), *arguments)
    elif command == "test":
        install(["test"])
        os.chdir(ROOT)
        run(PYTHON, "-m", "tests.support.fetch_models")
        run(PYTHON, "-m", "pytest", "-n", "logical", "--maxprocesses", 4, "--dist", "loadfile", *arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
