"""Telling which session a recording is of, by what is inside it.

Studies share ids, and files get copied, renamed, packed and cut. So a journal or an XDF file is known by the
id and the moment in its ``session_start``. Raw packets have no such event, nor has what is decoded from them.
They are known by the exact times of their first packets, which the session's own files hold too.
"""

import bz2
import gzip
import hashlib
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple, cast

from engagekit.core.errors import InputError
from engagekit.core.streams import Array, Floats, StreamInfo
from engagekit.core.xdf import read_xdf
from engagekit.core.xdf.chunks import MAGIC
from engagekit.core.xdf.index import index_chunks
from engagekit.core.xdf.samples import read_samples
from engagekit.core.xdf.source import FileBytes
from engagekit.devices.capture import parse_line
from engagekit.sync.clock import TIMING_TYPE
from engagekit.sync.finding.peeking import opening_in

DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError)
"""What reading a cut or damaged packed file raises."""
_BLOCK = 2**16
_HEAD_BYTES = 2**20
_LONGEST_SEARCHED = 4 * 2**30
_FIRST_SAMPLES, _FIRST_PACKETS = 20, 200
_ENOUGH_MARKS = 5
_HEADER_BYTES = 1024
_JOURNAL = re.compile(rb'(\xef\xbb\xbf)?\{"v": \d+, "kind": "')
_CAPTURE = re.compile(rb"(\xef\xbb\xbf)?# engagekit-capture: ")
_CLOCK_ZERO = re.compile(rb"# clock_zero_unix_s: (-?\d{1,12})")
_LOG = re.compile(rb"engagekit \S+, Python [^\r\n]*\r?\n([^\r\n]*)")


class Start(NamedTuple):
    """The beginning of one part of a session."""

    participant: str
    """As it was typed on the day."""
    wall_time: str


@dataclass(frozen=True, slots=True)
class Fingerprint:
    starts: tuple[Start, ...] = ()
    marks: frozenset[str] = frozenset()
    """Digests of the first packets' and samples' times, and of a log's first entry."""
    ours: bool = True
    """False for an XDF file that another program wrote."""

    def __bool__(self) -> bool:
        return bool(self.starts or self.marks)

    def __or__(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint(tuple(dict.fromkeys(self.starts + other.starts)), self.marks | other.marks)

    def is_among(self, known: "Fingerprint") -> bool:
        """Whether this file is of one of the ``known`` sessions."""
        if self.starts:
            return any(start in known.starts for start in self.starts)
        return len(self.marks & known.marks) >= min(_ENOUGH_MARKS, len(self.marks)) > 0


def fingerprint_of(path: Path) -> Fingerprint | None:
    """None unless the file is an XDF file, a journal, raw packets or a log."""
    with path.open("rb") as file:
        content = unpacked(file)
        return fingerprint_in(read_head(content), content)


def whole_fingerprint_of(path: Path) -> Fingerprint:
    """For a session's own file. It covers every stream, however late that began."""
    found = fingerprint_of(path) or Fingerprint()
    if path.suffix == ".xdf":
        with suppress(InputError):
            marks = (_stream_marks(each.info, each.stamps_s, each.values) for each in read_xdf(path).streams)
            found |= Fingerprint(marks=frozenset().union(*marks))
    return found


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """The content of a file that may be packed with gzip, xz or bzip2."""
    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
    if magic == b"\xfd7zXZ\0":
        return lzma.LZMAFile(file)
    return bz2.BZ2File(file) if re.match(rb"BZh\d1A", magic) else file


def read_head(content: IO[bytes], size: int = _HEAD_BYTES) -> bytes:
    """As much of the next ``size`` bytes as can be read."""
    head = bytearray()
    with suppress(*DAMAGED):
        # read1, because read drops what it has unpacked when it meets the end of a cut file.
        while len(head) < size and (block := cast(gzip.GzipFile, content).read1(_BLOCK)):
            head += block
    return bytes(head)


def fingerprint_in(head: bytes, rest: IO[bytes]) -> Fingerprint | None:
    if _JOURNAL.match(head):
        return Fingerprint(_starts(head.splitlines()))
    if _CAPTURE.match(head):
        return Fingerprint(marks=_marks(_arrivals_s(head)))
    if log := _LOG.match(head):
        return Fingerprint(marks=frozenset([_digest(log[1])] if log[1] else []))
    if not head.startswith(MAGIC):
        return None
    ours = b"<engagekit_format>" in head[:_HEADER_BYTES]
    if starts := _first_starts(head, rest):
        return Fingerprint(starts, ours=ours)
    return Fingerprint(marks=_head_marks(head), ours=ours)


def _starts(texts: Iterable[bytes]) -> tuple[Start, ...]:
    """The first in each."""
    starts = []
    for text in texts:
        with suppress(ValueError, RecursionError):  # it is cut or damaged
            if (opening := opening_in(text, Path())) and opening.wall_time:
                starts.append(Start(str(opening.participant), opening.wall_time))
    return tuple(starts)


def _first_starts(block: bytes, rest: IO[bytes]) -> tuple[Start, ...]:
    """``repair`` and ``decode`` write one stream after another, so the events may come last."""
    for _ in range(_LONGEST_SEARCHED // _HEAD_BYTES):
        if (starts := _starts([block])) or not (more := read_head(rest)):
            break
        block = block[-_HEAD_BYTES:] + more
    return starts


def _arrivals_s(head: bytes) -> Iterator[float]:
    zero = _CLOCK_ZERO.search(head)
    for line in head.split(b"\n", _FIRST_PACKETS)[:-1]:
        with suppress(ValueError):
            yield parse_line(line.decode(), int(zero[1]) if zero else 0).arrival_s


def _head_marks(head: bytes) -> frozenset[str]:
    marks: set[str] = set()
    with suppress(InputError):
        source = FileBytes(BytesIO(head))
        streams = list(index_chunks(source).streams.values())
        for stream, samples in zip(streams, read_samples(source, streams), strict=True):
            marks |= _stream_marks(stream.info, samples.stamps_s, samples.values)
    return frozenset(marks)


def _stream_marks(info: StreamInfo, stamps_s: Floats, values: Array) -> frozenset[str]:
    labels = [channel.label for channel in info.channels]
    if info.type == TIMING_TYPE and "arrival" in labels:
        return _marks(values[:_FIRST_SAMPLES, labels.index("arrival")].tolist())
    return _marks(stamps_s[:_FIRST_SAMPLES].tolist())


def _marks(times_s: Iterable[float]) -> frozenset[str]:
    """A round time could be anyone's."""
    return frozenset(
        _digest(time_s.hex().encode()) for time_s in times_s if abs(round(time_s, 4) - time_s) > 0
    )


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
