"""Reading the samples of one stream's indexed chunks."""

import math
import struct
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.core.xdf.chunks import STAMPED, VALUE_TYPES
from engagekit.core.xdf.index import IndexedStream

_CACHED_SAMPLES = 4096
"""Flags, stamps and values are gathered this many at a time, while their bytes are in the cache."""
_FEW_CHUNKS = 48
"""With fewer chunks left than this, a plain loop beats numpy's cost per call."""


class StoredSamples(NamedTuple):
    positions: Array
    """The byte at which each sample's values begin."""
    stamps_s: Floats
    """NaN where the file leaves the stamp out. A stored NaN becomes 0, which is LSL's "no time"."""
    values: Array
    bad_chunks: list[tuple[int, int]]


def read_samples(data: bytes, stream: IndexedStream) -> StoredSamples:
    return _numbers(data, stream) if stream.value_bytes else _text(data, stream)


def _at_any_byte(data: bytes, dtype: str) -> Array:
    """A view whose item i is the value that starts at byte i."""
    return np.ndarray((max(len(data) - np.dtype(dtype).itemsize + 1, 0),), dtype, data, strides=(1,))


def _numbers(data: bytes, stream: IndexedStream) -> StoredSamples:
    size, stride = stream.value_bytes, stream.stamped_bytes
    starts, ends, counts = np.frombuffer(stream.chunks, np.int64).reshape(-1, 3).T
    firsts = np.cumsum(counts) - counts
    positions = np.repeat(starts - firsts * stride, counts)
    positions += np.arange(0, len(positions) * stride, stride)
    mixed = ends - starts != counts * stride
    _walk_mixed(data, size, starts[mixed], counts[mixed], firsts[mixed], positions)

    flags, stamps_s = np.empty(len(positions), np.uint8), np.empty(len(positions))
    values = np.empty(len(positions), f"V{size}")
    raw, any_stamp, any_values = (_at_any_byte(data, kind) for kind in ("u1", "<f8", f"V{size}"))
    for first in range(0, len(positions), _CACHED_SAMPLES):
        rows = slice(first, first + _CACHED_SAMPLES)
        flags[rows] = raw.take(at := positions[rows], mode="clip")
        at += flags[rows] + np.int64(1)
        inside = np.minimum(at, len(any_values) - 1)  # a damaged chunk can point anywhere
        stamps_s[rows], values[rows] = any_stamp[inside - STAMPED], any_values[inside]

    stamps_s[np.isnan(stamps_s)] = 0.0
    whole = positions[firsts + counts - 1] + size == ends
    if (flags != STAMPED).any():
        whole[np.searchsorted(firsts, np.flatnonzero(flags & ~np.uint8(STAMPED)), "right") - 1] = False
        whole &= mixed | (np.minimum.reduceat(flags, firsts) == STAMPED)
        np.copyto(stamps_s, np.nan, where=flags == 0)
    if not whole.all():
        keep = np.repeat(whole, counts)
        positions, stamps_s, values = positions[keep], stamps_s[keep], values[keep]
    table = values.view(VALUE_TYPES[stream.info.format]).reshape(-1, len(stream.info.channels))
    return StoredSamples(
        positions, stamps_s, table, list(zip(starts[~whole].tolist(), ends[~whole].tolist(), strict=True))
    )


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


def _text(data: bytes, stream: IndexedStream) -> StoredSamples:
    channels = len(stream.info.channels)
    samples, bad_chunks = [], []
    for start, end, count in zip(*[iter(stream.chunks)] * 3, strict=True):
        if (parsed := _text_chunk(data, start, end, count, channels)) is None:
            bad_chunks.append((start, end))
        else:
            samples += parsed
    return StoredSamples(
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
        if flag and math.isnan(stamp_s):
            stamp_s = 0.0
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
