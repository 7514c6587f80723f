"""An entry for the app in the system's menu and on the desktop: a module for each system's kind of file."""

import os
import shutil
import sys
from pathlib import Path

import platformdirs

from engagekit.core.desktop import linux, macos, windows
from engagekit.core.errors import OutputError

ICON = Path(__file__).with_name("icon.png")
_LAUNCHER = Path(__file__).with_name("launcher.py")


def add_shortcut(*, on_desktop: bool = False) -> list[Path]:
    """Put the app in the Start menu, the applications menu or ``~/Applications``, for this user alone.

    An earlier entry is replaced, so the app then opens from this installation. Gives what was written.

    Args:
        on_desktop: Put one on the desktop too.
    """
    in_menu, desktop = _places()
    if on_desktop and not desktop.parent.is_dir():
        raise OutputError(f"There is no desktop folder {desktop.parent}. Leave --desktop out.")
    # One that is on the desktop already must not go on opening an earlier installation.
    places = [in_menu, desktop] if on_desktop or _is_ours(desktop) else [in_menu]
    for place in places:
        if os.path.lexists(place) and not _is_ours(place):
            raise OutputError(f"{place} was not made by engagekit, and was left alone. Move it aside.")
    # The link to Python is not followed, as that would leave the environment. -P keeps the launcher's
    # neighbours from standing in for other modules.
    python, arguments = Path(sys.executable), ["-P", str(_LAUNCHER)]
    for place in places:
        place.parent.mkdir(parents=True, exist_ok=True)
        if sys.platform == "win32":
            windows.write_link(place, python.with_name("pythonw.exe"), arguments, ICON.with_suffix(".ico"))
        elif sys.platform == "darwin":
            macos.write_bundle(place, python, arguments, ICON)
        else:
            linux.write_entry(place, python, arguments, ICON)
    return places


def remove_shortcut() -> list[Path]:
    """Take away what ``add_shortcut`` made, and nothing else. Gives what was removed."""
    ours = [place for place in _places() if _is_ours(place)]
    for place in ours:
        if place.is_dir():
            shutil.rmtree(place)
        else:
            place.unlink()
    return ours


def _places() -> tuple[Path, Path]:
    """In the menu, and on the desktop."""
    if sys.platform == "win32":
        menu, name = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs"), "engagekit.lnk"
    elif sys.platform == "darwin":
        menu, name = Path.home() / "Applications", "engagekit.app"
    else:
        menu, name = platformdirs.user_data_path() / "applications", "engagekit.desktop"
    return menu / name, platformdirs.user_desktop_path() / name


def _is_ours(place: Path) -> bool:
    """Whether it starts the launcher, of this installation or of another."""
    file = place / macos.PROGRAM if place.is_dir() else place
    ending = str(Path(*_LAUNCHER.parts[-4:]))
    return file.is_file() and any(ending.encode(code) in file.read_bytes() for code in ("utf-8", "utf-16-le"))
