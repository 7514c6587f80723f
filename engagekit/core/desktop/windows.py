"""A shell link, made by the shell itself. WScript.Shell will not do: it loses letters of other scripts."""

import ctypes
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

from engagekit.core.desktop.launcher import ABOUT

_SHELL_LINK = UUID("00021401-0000-0000-c000-000000000046").bytes_le
_I_SHELL_LINK_W = UUID("000214f9-0000-0000-c000-000000000046").bytes_le
_I_PERSIST_FILE = UUID("0000010b-0000-0000-c000-000000000046").bytes_le
_IN_THIS_PROCESS = 1
_C_TYPES: dict[type, type[Any]] = {str: ctypes.c_wchar_p, int: ctypes.c_int, bool: ctypes.c_int}
# Each method's place in its interface, as in shobjidl_core.h and objidl.h.
_QUERY_INTERFACE, _RELEASE, _SAVE = 0, 2, 6
_SET_DESCRIPTION, _SET_WORKING_DIRECTORY, _SET_ARGUMENTS, _SET_ICON_LOCATION, _SET_PATH = 7, 9, 11, 17, 20


def write_link(path: Path, python: Path, arguments: Sequence[str], icon: Path) -> None:
    """A call that fails raises ``OSError``."""
    if sys.platform == "win32":
        ole, link, file = ctypes.OleDLL("ole32"), ctypes.c_void_p(), ctypes.c_void_p()
        ole.CoInitialize(None)
        ole.CoCreateInstance(_SHELL_LINK, None, _IN_THIS_PROCESS, _I_SHELL_LINK_W, ctypes.byref(link))
        _call(link, _SET_PATH, str(python))
        _call(link, _SET_ARGUMENTS, subprocess.list2cmdline(arguments))
        _call(link, _SET_WORKING_DIRECTORY, str(Path.home()))
        _call(link, _SET_DESCRIPTION, ABOUT)
        _call(link, _SET_ICON_LOCATION, str(icon), 0)
        _call(link, _QUERY_INTERFACE, _I_PERSIST_FILE, ctypes.byref(file))
        _call(file, _SAVE, str(path), True)
        _call(file, _RELEASE)
        _call(link, _RELEASE)


def _call(interface: ctypes.c_void_p, place: int, *arguments: object) -> None:
    if sys.platform == "win32":
        methods = ctypes.cast(interface, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))).contents
        types = [_C_TYPES.get(type(argument), ctypes.c_void_p) for argument in (interface, *arguments)]
        ctypes.WINFUNCTYPE(ctypes.HRESULT, *types)(methods[place])(interface, *arguments)
