"""Reading the samples of indexed chunks, in one pass over the file and a block of it at a time."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats, StreamInfo
from engagekit.core.xdf.chunks import STAMPED, VALUE_TYPES
from engagekit.core.xdf.index import IndexedStream
from engagekit.core.xdf.source import BLOCK_BYTES, FileBytes

_FEW_CHUNKS = 48
"""With fewer chunks left than this, a plain loop beats numpy's cost per call."""


class StoredSamples(NamedTuple):
    stamps_s: Floats
    """NaN where the file leaves the stamp out. A stored NaN becomes 0, which is LSL's "no time"."""
    values: Array
    whole: Array
    """For each chunk, whether its samples add up to it. Only those chunks' samples are here."""
    zeroed_rows: list[int]
    """The numeric samples whose values reach into one of the ranges of zeros."""


def chunks_of(stream: IndexedStream) -> Array:
    """(k, 3): the first byte of each chunk's samples, its end, and its count of samples."""
    return np.frombuffer(stream.chunks, np.int64).reshape(-1, 3)


def read_samples(
    source: FileBytes,
    streams: Sequence[IndexedStream],
    zeros: Sequence[tuple[int, int]] = (),
    with_values: Callable[[StreamInfo], bool] = lambda _: True,
) -> list[StoredSamples]:
    """A numeric stream that is not read ``with_values`` gets its stamps, and zeros that take no memory."""
    readers = [
        _Numbers(stream, zeros, with_values(stream.info)) if stream.value_bytes else _Texts(stream)
        for stream in streams
    ]
    for reader, chunks, start, data in _blocks(source, readers):
        if data is not None:
            reader.add(data, start, chunks)
        else:
            reader.add_long(source, chunks.start)
    return [reader.result() for reader in readers]


def _blocks(
    source: FileBytes, readers: Sequence["_Numbers | _Texts"]
) -> Iterator[tuple["_Numbers | _Texts", slice, int, bytes | None]]:
    """Each stream's chunks in each block, with the block's place and bytes. A long chunk comes alone."""
    edges = np.arange(0, source.size + BLOCK_BYTES, BLOCK_BYTES)
    blocks: dict[int, list[tuple[_Numbers | _Texts, int, int]]] = {}
    for reader in readers:
        firsts = np.searchsorted(reader.chunks[:, 0], edges)
        for number in np.flatnonzero(np.diff(firsts)).tolist():
            blocks.setdefault(number, []).append((reader, int(firsts[number]), int(firsts[number + 1])))
    for number, parts in sorted(blocks.items()):
        # Only the last chunk that begins in a block can reach beyond it.
        start = number * BLOCK_BYTES
        limit = start + 2 * BLOCK_BYTES
        ends = [int(reader.chunks[last - 1, 1]) for reader, _, last in parts]
        data = source.read(start, max(end if end <= limit else start + BLOCK_BYTES for end in ends))
        for (reader, first, last), end in zip(parts, ends, strict=True):
            if (short := last - (end > limit)) > first:
                yield reader, slice(first, short), start, data
            if end > limit:
                yield reader, slice(short, last), start, None


def _at_any_byte(data: bytes, dtype: str) -> Array:
    """A view whose item i is the value that starts at byte i."""
    return np.ndarray((max(len(data) - np.dtype(dtype).itemsize + 1, 0),), dtype, data, strides=(1,))


class _Numbers:
    """Fills one numeric stream's arrays. Their size is known, as the index has checked every count."""

    def __init__(self, stream: IndexedStream, zeros: Sequence[tuple[int, int]], with_values: bool) -> None:
        self.chunks = chunks_of(stream)
        self._info, self._size, self._stride = stream.info, stream.value_bytes, stream.stamped_bytes
        total = int(self.chunks[:, 2].sum())
        self._stamps_s = np.empty(total)
        self._values = np.empty(total, f"V{self._size}") if with_values else None
        self._whole = np.ones(len(self.chunks), bool)
        self._zeros = np.array(zeros, np.int64).reshape(-1, 2)
        self._zeroed_rows: list[int] = []
        self._filled = 0

    def add(self, data: bytes, start: int, chunks: slice) -> None:
        """The chunks that lie in ``data``, which begins at the file's byte ``start``."""
        starts, ends, counts = (self.chunks[chunks] - np.array([start, start, 0])).T
        mixed = ends - starts != counts * self._stride
        positions, flags, sound = self._locate(data, starts, counts, mixed)
        self._whole[chunks] = whole = sound & (positions[np.cumsum(counts) - 1] + self._size == ends)
        if not whole.all():
            keep = np.repeat(whole, counts)
            positions, flags = positions[keep], flags[keep]
        self._copy(data, start, positions, flags)

    def add_long(self, source: FileBytes, chunk: int) -> None:
        """A chunk that is longer than a block, as some converters write, in pieces."""
        start, end, left = self.chunks[chunk].tolist()
        mixed, filled = np.array([end - start != left * self._stride]), self._filled
        while left and start < end:
            count = min(left, BLOCK_BYTES // self._stride + 1)
            data = source.read(start, min(start + count * self._stride, end))
            positions, flags, sound = self._locate(data, np.array([0]), np.array([count]), mixed)
            if not sound[0] or (length := int(positions[-1]) + self._size) > len(data):
                break
            self._copy(data, start, positions, flags)
            start, left = start + length, left - count
        if left or start != end:
            self._whole[chunk], self._filled = False, filled
            self._zeroed_rows = [row for row in self._zeroed_rows if row < filled]

    def result(self) -> StoredSamples:
        kind, shape = VALUE_TYPES[self._info.format], (self._filled, len(self._info.channels))
        if self._values is None:
            values = np.broadcast_to(np.zeros((), kind), shape)
        else:
            values = self._values[: self._filled].view(kind).reshape(shape)
        return StoredSamples(self._stamps_s[: self._filled], values, self._whole, self._zeroed_rows)

    def _locate(self, data: bytes, starts: Array, counts: Array, mixed: Array) -> tuple[Array, Array, Array]:
        """Where each sample's values begin, its flag, and for each chunk whether all its flags can be."""
        firsts = np.cumsum(counts) - counts
        positions = np.repeat(starts - firsts * self._stride, counts)
        positions += np.arange(0, len(positions) * self._stride, self._stride)
        if mixed.any():
            _walk_mixed(data, self._size, starts[mixed], counts[mixed], firsts[mixed], positions)
        flags = np.frombuffer(data, np.uint8).take(positions, mode="clip")  # damage can point anywhere
        sound = np.ones(len(counts), bool)
        if (flags == STAMPED).all():
            positions += 1 + STAMPED
        else:
            positions += flags
            positions += 1
            sound[np.searchsorted(firsts, np.flatnonzero(flags & ~np.uint8(STAMPED)), "right") - 1] = False
            sound &= mixed | (np.minimum.reduceat(flags, firsts) == STAMPED)
        return positions, flags, sound

    def _copy(self, data: bytes, start: int, positions: Array, flags: Array) -> None:
        rows = slice(self._filled, self._filled + len(positions))
        stamps_s = self._stamps_s[rows]
        if (stamped := flags == STAMPED).all():
            stamps_s[:] = _stamps_before(data, positions)
        else:
            stamps_s[:] = np.nan
            stamps_s[stamped] = _stamps_before(data, positions[stamped])
        if self._values is not None:
            self._values[rows] = _at_any_byte(data, f"V{self._size}")[positions]
        zeros = self._zeros - start
        for first, end in zeros[(zeros[:, 0] < len(data)) & (zeros[:, 1] > 0)].tolist():
            self._zeroed_rows += range(
                *rows.start + np.searchsorted(positions, [first - self._size + 1, end])
            )
        self._filled = rows.stop


def _stamps_before(data: bytes, positions: Array) -> Floats:
    stamps_s: Floats = _at_any_byte(data, "V8")[positions - STAMPED].view("<f8")
    stamps_s[np.isnan(stamps_s)] = 0.0
    return stamps_s


def _walk_mixed(data: bytes, size: int, starts: Array, counts: Array, firsts: Array, out: Array) -> None:
    """Find where each sample starts in chunks that leave some stamps out, all chunks side by side."""
    order = np.argsort(-counts)
    at, counts, firsts = starts[order], counts[order], firsts[order]
    raw, step = np.frombuffer(data, np.uint8), 0
    shorter = -counts
    while (active := int(shorter.searchsorted(-step))) >= _FEW_CHUNKS:
        out[firsts[:active] + step] = at[:active]
        at[:active] += raw.take(at[:active], mode="clip")
        at[:active] += size + 1
        step += 1
    end = len(data)
    for start, count, first in np.column_stack([at, counts, firsts])[:active].tolist():
        found, position = [], start
        for _ in range(count - step):
            found.append(position)
            position += data[position if position < end else -1] + size + 1
        out[first + step : first + count] = found


class _Texts:
    """Gathers one stream of text."""

    def __init__(self, stream: IndexedStream) -> None:
        self.chunks = chunks_of(stream)
        self._channels = len(stream.info.channels)
        self._samples: list[tuple[float, list[str]]] = []
        self._whole: list[bool] = []

    def add(self, data: bytes, start: int, chunks: slice) -> None:
        for first, end, count in self.chunks[chunks].tolist():
            parsed = _text_chunk(data, first - start, end - start, count, self._channels)
            self._whole.append(parsed is not None)
            self._samples += parsed or []

    def add_long(self, source: FileBytes, chunk: int) -> None:
        start, end, _ = self.chunks[chunk].tolist()
        self.add(source.read(start, end), start, slice(chunk, chunk + 1))

    def result(self) -> StoredSamples:
        return StoredSamples(
            np.array([stamp_s for stamp_s, _ in self._samples], np.float64),
            np.array([row for _, row in self._samples], object).reshape(-1, self._channels),
            np.array(self._whole, bool),
            [],
        )


def _text_chunk(
    data: bytes, at: int, end: int, count: int, channels: int
) -> list[tuple[float, list[str]]] | None:
    samples = []
    for _ in range(count):
        if at >= end or (flag := data[at]) not in (0, STAMPED) or at + flag >= end:
            return None
        stamp_s = struct.unpack_from("<d", data, at + 1)[0] if flag else np.nan
        if flag and math.isnan(stamp_s):
            stamp_s = 0.0
        at += 1 + flag
        row = []
        for _ in range(channels):
            if at >= end or (width := data[at]) not in (1, 4, 8):
                return None
            start = at + 1 + width
            at = start + int.from_bytes(data[at + 1 : start], "little")
            row.append(data[start : min(at, end)].decode(errors="replace"))
        samples.append((stamp_s, row))
    return samples if at == end else None
