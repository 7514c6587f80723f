"""What can be learnt about an XDF file without the cost of reading it as a recording.

A file that cannot be opened tells nothing here. Its error comes when it is read.
"""

import gzip
import json
import os
import zlib
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import decode_event
from engagekit.core.xdf import XdfContents, read_xdf
from engagekit.core.xdf.source import GZIP_MAGIC, FileBytes

_OPENING = f'"kind": "{SessionInfo.kind}"'.encode()
_LONGEST_OPENING_BYTES = 2**20
_UNPACKED_BYTES = 2**26  # of a gzipped file. A recorder writes the opening within its first second.
_FIRST_SAMPLES = 16


def opening_of(path: Path) -> SessionInfo | None:
    """The ``session_start`` inside, if it names a participant. It is found as text, even amid damage."""
    try:
        with path.open("rb") as file:
            source = FileBytes(file)
            if source.read(0, len(GZIP_MAGIC)) != GZIP_MAGIC:
                if (at := source.find(_OPENING)) is None:
                    return None
                return opening_in(
                    source.read(max(at - _LONGEST_OPENING_BYTES, 0), at + _LONGEST_OPENING_BYTES), path
                )
        with gzip.open(path) as packed:
            return opening_in(packed.read(_UNPACKED_BYTES), path)
    except (OSError, ValueError, EOFError, RecursionError, zlib.error):
        return None


def opening_in(data: bytes, path: Path) -> SessionInfo | None:
    if (at := data.find(_OPENING)) < 0:
        return None
    start = data.rfind(b"{", 0, at)
    text = data[start : start + _LONGEST_OPENING_BYTES].partition(b"\0")[0].decode(errors="replace")
    event = decode_event(0.0, text[: json.JSONDecoder().raw_decode(text)[1]], path)
    info = event.fields if event else None
    return info if isinstance(info, SessionInfo) and info.participant else None


def ends_cleanly(path: Path) -> bool:
    """Whether the last thing in it is a footer."""
    try:
        with path.open("rb") as file:
            file.seek(-32, os.SEEK_END)
            return b"</sample_count>" in (end := file.read()) or b"</clock_offsets>" in end
    except OSError:
        return False


def contents_of(path: Path) -> XdfContents:
    try:
        return read_xdf(path)
    except (EngagekitError, OSError) as error:
        return XdfContents([], [str(error)])


def samples_in(contents: XdfContents) -> int:
    return sum(len(stream.stamps_s) for stream in contents.streams)


def beginning_of(path: Path) -> frozenset[tuple[str, float, str]]:
    """Each stream's first stamp and values, which a copy or a repair keeps. Empty if there are none."""
    return frozenset(
        (stream.info.name, float(stream.stamps_s[0]), str(stream.values[:_FIRST_SAMPLES].tolist()))
        for stream in contents_of(path).streams
        if len(stream.stamps_s)
    )
