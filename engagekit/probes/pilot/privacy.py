"""Taking out of a log whatever could tell who ran it, where, or with which unit."""

import getpass
import re
import socket
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engagekit.devices.base import ANY_UNIT

REMOVED = "[removed]"
_ADDRESS = r"(?<![0-9a-f])[0-9a-f]{2}(?:[:_-][0-9a-f]{2}){5}(?![0-9a-f])"
_SOURCE_FILE = re.compile(r'File "(?:[^"\n]*[\\/])?([^"\\/\n]+)"')
_PRIVATE = re.compile(
    rf"""  (?<![\w/°])(?:[a-z]:[\\/]|\\\\|~?/(?=[\w.]))[^\n'":,;]*      # a path, which may hold spaces
        | (?<!\w)'[^\n]*?'(?!\w) | (?<!File\ )(?<![\w.])"[^"\n]*"       # messages quote names
        | {_ADDRESS}
        | \b[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}\b       # how macOS names a Bluetooth unit
        | \b\d{{1,3}}(?:\.\d{{1,3}}){{3}}\b                             # an IP address
        | (?<![\w:])(?=[0-9a-f:]*::|(?:\w+:){{7}})[0-9a-f:]{{3,}}(?:%\w+)?  # the same, in version 6
        | \b(?-i:(?=\d*[A-F])[0-9A-F]{{4,}})\b                        # the code in a unit's name
        | \b(?:muse\w*|esense|ganglion)-\w+ | \bbcl\w+                  # units' names
        | (?<![\w.])(?=[a-f]*\d)[0-9a-f]{{6,}}\b | \b[a-z]{{1,4}}-?\d{{6,}}\w*   # a serial number
    """,
    re.IGNORECASE | re.VERBOSE,
)
_IN_A_PACKET = re.compile(rf'{_ADDRESS}|serial|mac_?addr|"sn"'.encode(), re.IGNORECASE)
_SHORTEST_IN_A_PACKET = 5  # shorter texts turn up in samples by chance


def private_words(units: Iterable[str]) -> list[str]:
    """The units' names and addresses, and this computer's names and folders. The longest come first."""
    words = {
        *units,
        socket.gethostname(),
        socket.gethostname().partition(".")[0],
        str(Path.home()),
        str(Path.cwd()),
        tempfile.gettempdir(),
        sys.prefix,
    }
    words.add(Path.home().name)
    with suppress(OSError, KeyError, ImportError):  # an account need not have a name
        words.add(getpass.getuser())
    return sorted((word for word in words if len(word) > 1 and word != ANY_UNIT), key=len, reverse=True)


def redacted(text: str, words: Iterable[str]) -> str:
    """A traceback keeps the names of its source files, without their folders."""
    text = _PRIVATE.sub(REMOVED, _SOURCE_FILE.sub(r"File \1", text))
    for word in words:
        text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", REMOVED, text, flags=re.IGNORECASE)
    return text


def names_something(payload: bytes, words: Iterable[str]) -> bool:
    """Whether a packet holds an address, a serial number or one of the words, as a phone's may."""
    long = (word.encode(errors="replace") for word in words if len(word) >= _SHORTEST_IN_A_PACKET)
    return bool(_IN_A_PACKET.search(payload)) or any(word in payload for word in long)
