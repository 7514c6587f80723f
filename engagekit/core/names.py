"""Ids, which become the names of folders and files."""

import re

_SAFE_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_-]{0,63})")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
NAME_RULE = "Use up to 64 letters (A to Z), digits, - and _, starting with a letter or digit."


def is_safe_name(name: str) -> bool:
    """Whether this can be a folder's name on Windows, macOS and Linux alike."""
    return bool(_SAFE_NAME.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name)
