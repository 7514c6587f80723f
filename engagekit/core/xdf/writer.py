"""Append-only XDF writing. The caller decides when to flush and when to sync."""

from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np

from engagekit.core.errors import OutputError
from engagekit.core.outputs import sync_folder, sync_to_disk
from engagekit.core.streams import Array, Floats, StreamInfo
from engagekit.core.xdf import chunks
from engagekit.core.xdf.chunks import Tag
from engagekit.core.xdf.headers import header_xml

_CHUNK_SAMPLES = 4096
"""Damage costs a whole chunk, so even a file written in one go is cut into small ones."""


@dataclass(slots=True)
class _Stream:
    info: StreamInfo
    times_s: list[Floats] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)
    first_s: float = 0.0
    last_s: float = 0.0
    count: int = 0


class XdfWriter:
    """Writes a new file, never over an old one.

    Only ``flush``, ``sync`` and ``close`` touch the disk. If one fails, nothing is dropped: the next
    call carries on from the byte it reached. ``sync`` may run on a second thread; the rest may not.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        try:
            self._file = self.path.open("xb", buffering=0)
        except FileExistsError:
            raise OutputError(
                f"{path} exists, and a recording is never replaced. Choose another name."
            ) from None
        self._streams: list[_Stream] = []
        self._unwritten = bytearray(chunks.file_header())
        self._flushes = 0
        self._ended = False
        try:
            self.flush()
        except OSError:
            self._file.close()
            raise
        sync_folder(self.path.parent)

    def add_stream(self, info: StreamInfo, xml: str | None = None) -> int:
        """Give a stream its id. ``xml`` is an outside stream's own header, to keep it whole."""
        self._streams.append(_Stream(info))
        self._unwritten += chunks.chunk(
            Tag.STREAM_HEADER, (xml or header_xml(info)).encode(), len(self._streams)
        )
        return len(self._streams)

    def write(self, stream_id: int, times_s: Floats, values: Array) -> None:
        """Queue (n,) stamps and (n, channels) values. Do not change the arrays afterwards."""
        stream = self._streams[stream_id - 1]
        if values.shape != (len(times_s), len(stream.info.channels)):
            raise ValueError(
                f"{stream.info.name} has {len(stream.info.channels)} channels, "
                f"but got values of shape {values.shape} for {len(times_s)} stamps."
            )
        if len(times_s):
            stream.times_s.append(times_s)
            stream.values.append(values)

    def write_offset(self, stream_id: int, time_s: float, offset_s: float) -> None:
        """Record that at ``time_s`` on the sender's clock, ours was ``offset_s`` ahead."""
        self._encode(stream_id)  # readers tell a sender's clocks apart by the order in the file
        self._unwritten += chunks.offset_chunk(stream_id, time_s, offset_s)

    def flush(self) -> None:
        """Hand everything to the operating system, after which it survives the death of this process."""
        for stream_id in range(1, len(self._streams) + 1):
            self._encode(stream_id)
        self._flushes += 1
        if self._flushes % 16 == 0 and self._unwritten and not self._ended:
            self._unwritten += chunks.chunk(Tag.BOUNDARY, chunks.BOUNDARY)
        while self._unwritten:
            del self._unwritten[: self._file.write(self._unwritten)]

    def sync(self) -> None:
        """Make what was flushed survive a power cut."""
        sync_to_disk(self._file)

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            self._ended = True
            for stream_id, stream in enumerate(self._streams, 1):
                self._encode(stream_id)
                self._unwritten += chunks.footer_chunk(stream_id, stream.first_s, stream.last_s, stream.count)
            self.flush()
            self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _encode(self, stream_id: int) -> None:
        stream = self._streams[stream_id - 1]
        if not stream.times_s:
            return
        times_s, values = np.concatenate(stream.times_s), np.concatenate(stream.values)
        stream.times_s, stream.values = [], []
        for start in range(0, len(times_s), _CHUNK_SAMPLES):
            part = slice(start, start + _CHUNK_SAMPLES)
            self._unwritten += chunks.samples_chunk(stream_id, stream.info, times_s[part], values[part])
        if not stream.count:
            stream.first_s = times_s[0]
        stream.last_s = times_s[-1]
        stream.count += len(times_s)
