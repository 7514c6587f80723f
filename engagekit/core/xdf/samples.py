"""Reading the samples of one stream's indexed chunks."""

import struct
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.core.xdf.chunks import STAMPED, VALUE_TYPES
from engagekit.core.xdf.index import IndexedStream

_FEW_CHUNKS = 48
"""With fewer chunks left than this, a plain loop beats numpy's cost per call."""


class Samples(NamedTuple):
    positions: Array
    """The byte at which each sample's values begin."""
    stamps_s: Floats
    """NaN where the file leaves the stamp out."""
    values: Array
    bad_chunks: list[tuple[int, int]]


def read_samples(data: bytes, stream: IndexedStream) -> Samples:
    return _numbers(data, stream) if stream.value_bytes else _text(data, stream)


def _at_any_byte(data: bytes, dtype: str) -> Array:
    """A view whose item i is the value that starts at byte i."""
    return np.ndarray((max(len(data) - np.dtype(dtype).itemsize + 1, 0),), dtype, data, strides=(1,))


def _numbers(data: bytes, stream: IndexedStream) -> Samples:
    size, raw = stream.value_bytes, np.frombuffer(data, np.uint8)
    starts, ends, counts = np.frombuffer(stream.chunks, np.int64).reshape(-1, 3).T
    firsts = np.cumsum(counts) - counts
    stride = stream.stamped_bytes
    positions = np.repeat(starts - firsts * stride, counts)
    positions += np.arange(0, len(positions) * stride, stride)
    mixed = ends - starts != counts * stride
    _walk_mixed(data, size, starts[mixed], counts[mixed], firsts[mixed], positions)

    flags = raw.take(positions, mode="clip")
    positions += flags
    positions += 1
    whole = positions[firsts + counts - 1] + size == ends
    wrong = np.flatnonzero(flags & ~np.uint8(STAMPED) if mixed.any() else flags != STAMPED)
    whole[np.searchsorted(firsts, wrong, "right") - 1] = False
    if mixed.any() and not mixed.all():
        whole &= mixed | (np.minimum.reduceat(flags, firsts) == STAMPED)
    if not whole.all():
        keep = np.repeat(whole, counts)
        positions, flags = positions[keep], flags[keep]

    stamps_s = _at_any_byte(data, "<f8")[positions - 8]
    stamps_s[flags == 0] = np.nan
    values = _at_any_byte(data, f"V{size}")[positions].view(VALUE_TYPES[stream.info.format])
    bad_chunks = list(zip(starts[~whole].tolist(), ends[~whole].tolist(), strict=True))
    return Samples(positions, stamps_s, values.reshape(-1, len(stream.info.channels)), bad_chunks)


def _walk_mixed(data: bytes, size: int, starts: Array, counts: Array, firsts: Array, out: Array) -> None:
    """Find where each sample starts in chunks that leave some stamps out, all chunks side by side."""
    order = np.argsort(-counts)
    at, counts, firsts = starts[order], counts[order], firsts[order]
    raw, step = np.frombuffer(data, np.uint8), 0
    shorter = -counts
    while (active := int(np.searchsorted(shorter, -step))) >= _FEW_CHUNKS:
        out[firsts[:active] + step] = at[:active]
        at[:active] += raw.take(at[:active], mode="clip")
        at[:active] += size + 1
        step += 1
    last = len(data) - 1
    for start, count, first in np.column_stack([at, counts, firsts])[:active].tolist():
        found, position = [], start
        for _ in range(count - step):
            found.append(position)
            position += data[min(position, last)] + size + 1
        out[first + step : first + count] = found


def _text(data: bytes, stream: IndexedStream) -> Samples:
    channels = len(stream.info.channels)
    samples, bad_chunks = [], []
    for start, end, count in zip(*[iter(stream.chunks)] * 3, strict=True):
        if (parsed := _text_chunk(data, start, end, count, channels)) is None:
            bad_chunks.append((start, end))
        else:
            samples += parsed
    return Samples(
        np.array([sample[0] for sample in samples], np.int64),
        np.array([sample[1] for sample in samples], np.float64),
        np.array([sample[2] for sample in samples], object).reshape(-1, channels),
        bad_chunks,
    )


def _text_chunk(
    data: bytes, at: int, end: int, count: int, channels: int
) -> list[tuple[int, float, list[str]]] | None:
    samples = []
    for _ in range(count):
        if at >= end or (flag := data[at]) not in (0, STAMPED) or at + flag >= end:
            return None
        stamp_s = struct.unpack_from("<d", data, at + 1)[0] if flag else np.nan
        position = at = at + 1 + flag
        row = []
        for _ in range(channels):
            if at >= end or (width := data[at]) not in (1, 4, 8):
                return None
            start = at + 1 + width
            at = start + int.from_bytes(data[at + 1 : start], "little")
            row.append(data[start : min(at, end)].decode(errors="replace"))
        samples.append((position, stamp_s, row))
    return samples if at == end else None
