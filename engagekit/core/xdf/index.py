"""One pass over a file that finds every whole chunk, without reading the samples.

A chunk counts only if its length agrees with what it holds. After damage, the search goes on at the
next such chunk, so it does not need boundary chunks and loses nothing between them. No length is ever
used to allocate: all of them are checked against the bytes that are there.
"""

import re
import struct
from array import array
from dataclasses import dataclass, field

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.streams import StreamInfo
from engagekit.core.xdf.chunks import BOUNDARY, MAGIC, STAMPED, VALUE_TYPES, Tag
from engagekit.core.xdf.headers import MAX_HEADER_BYTES, parse_header
from engagekit.core.xdf.source import FileBytes

MAX_STREAMS = 4096

# By the width of the length: length, tag, stream id, and the width and value of a sample count.
_CODES = {1: "B", 4: "I", 8: "Q"}
_HEADS = [struct.Struct(f"<x{_CODES[w]}HIBI").unpack_from if w in _CODES else None for w in range(256)]
_LONGEST_HEAD = 20
_COUNT_MASKS = [2 ** (8 * min(width, 4)) - 1 if width in _CODES else 0 for width in range(256)]
_END_OF_XML = re.compile(rb"</info>|<info\s*/>")
_LIKE_A_CHUNK = re.compile(rb"(?:\x01.|\x04....|\x08.....\0\0\0)[\x02-\x06]\0", re.DOTALL)


@dataclass(slots=True)
class IndexedStream:
    info: StreamInfo
    xml: str
    value_bytes: int
    """Of one sample; 0 for text, whose size varies."""
    stamped_bytes: int
    chunks: "array[int]" = field(default_factory=lambda: array("q"))
    """Flat triples of (first byte of the samples, end, sample count)."""
    offsets: list[tuple[int, float, float]] = field(default_factory=list)
    """(byte position, the sender's time, offset)."""
    has_footer: bool = False


@dataclass(slots=True)
class Index:
    source: FileBytes
    streams: dict[int, IndexedStream] = field(default_factory=dict)
    file_header: bytes = b""
    skipped: list[tuple[int, int]] = field(default_factory=list)
    """Byte ranges that hold no whole chunk."""
    problems: list[str] = field(default_factory=list)


def index_chunks(source: FileBytes) -> Index:
    index = Index(source)
    position = len(MAGIC)
    while position < source.size:
        last, stop = _walk(index, position, trusted=True)
        if stop == source.size:
            break
        # If bytes went missing, the last chunk swallowed the head of the next, so search inside it too.
        position = _next_chunk(index, last + 1)
        if position < stop:
            _forget(index, last)
            stop = last
        index.skipped.append((stop, position))
    return index


def _walk(index: Index, position: int, *, trusted: bool) -> tuple[int, int]:
    """Index chunks up to the first damage; give where the last whole one starts and ends.

    Where a chunk is not ``trusted`` to start at ``position``, only test that one and note nothing.
    This loop is a third of the time it takes to read a file, hence its style.
    """
    size, streams, last = index.source.size, index.streams, position
    heads, masks, samples_tag = _HEADS, _COUNT_MASKS, int(Tag.SAMPLES)
    base = limit = 0
    while position < size:
        if position >= limit:
            base, data = index.source.block_at(position, _LONGEST_HEAD)
            limit = base + len(data) - _LONGEST_HEAD
        at = position - base
        if not (head := heads[width := data[at]]):
            break
        try:
            length, tag, stream_id, count_width, count = head(data, at)
        except struct.error:  # too near the end of the file
            length, tag, stream_id, count_width, count = head(data[at:] + bytes(_LONGEST_HEAD))
        end = position + width + length + 1
        if end > size or length < 2:
            break
        if tag == samples_tag and stream_id in streams:
            stream = streams[stream_id]
            count &= masks[count_width]
            sample_bytes = length - 7 - count_width
            if sample_bytes != count * stream.stamped_bytes and not _can_hold(
                sample_bytes, count, stream.value_bytes
            ):
                break
            if count and trusted:
                stream.chunks.fromlist([end - sample_bytes, end, count])
        elif not _other_chunk(index, tag, stream_id, end - length + 2, end, trusted):
            break
        last, position = position, end
        if not trusted:
            break
    return last, position


def _can_hold(size: int, count: int, value_bytes: int) -> bool:
    """Whether ``count`` samples, some without stamps or made of text, can take ``size`` bytes."""
    spare = size - count * (value_bytes + 1)
    return (
        count > 0 and spare >= 0 and (not value_bytes or (spare % STAMPED == 0 and spare <= STAMPED * count))
    )


def _other_chunk(index: Index, tag: int, stream_id: int, start: int, end: int, trusted: bool) -> bool:
    """Whether the bytes up to ``end`` are the whole content of a chunk without a known stream's samples."""
    read, stream = index.source.read, index.streams.get(stream_id)
    if tag == Tag.CLOCK_OFFSET and end - start == 20 and stream:
        if trusted:
            time_s, offset_s = struct.unpack("<dd", read(start + 4, end))
            stream.offsets.append((start, time_s, offset_s))
        return True
    if tag == Tag.BOUNDARY:
        return end - start == len(BOUNDARY) and read(start, end) == BOUNDARY
    if tag in (Tag.FILE_HEADER, Tag.STREAM_HEADER, Tag.STREAM_FOOTER):
        start += 0 if tag == Tag.FILE_HEADER else 4
        if read(start, start + 1) != b"<" or not _END_OF_XML.search(read(max(start, end - 32), end)):
            return False
        if trusted and tag == Tag.STREAM_HEADER:
            _add_stream(index, stream_id, read(start, min(end, start + 4 * MAX_HEADER_BYTES)))
        elif trusted and tag == Tag.FILE_HEADER:
            index.file_header = read(start, end)
        elif trusted and stream:
            stream.has_footer = True
        return True
    # The format says to skip an unknown tag, but noise would pass for one and hide the chunks under it.
    return trusted and tag > Tag.STREAM_FOOTER and _next_chunk(index, start, end + _LONGEST_HEAD) == end


def _add_stream(index: Index, stream_id: int, header: bytes) -> None:
    if len(index.streams) >= MAX_STREAMS:
        raise InputError(f"it has over {MAX_STREAMS:,} streams, which is the limit")
    if stream_id in index.streams:
        index.problems.append(f"Stream {stream_id} has a second header, which was ignored.")
        return
    xml = header.decode(errors="replace")
    try:
        info = parse_header(xml)
    except InputError as error:
        index.problems.append(f"Stream {stream_id} was skipped because of its header: {error}.")
        return
    value_bytes = 0 if info.format == "string" else np.dtype(VALUE_TYPES[info.format]).itemsize
    value_bytes *= len(info.channels)
    index.streams[stream_id] = IndexedStream(info, xml, value_bytes, 1 + STAMPED + value_bytes)


def _next_chunk(index: Index, position: int, limit: int | None = None) -> int:
    """Where the next whole chunk starts, or else the end of the search."""
    limit = min(limit or index.source.size, index.source.size)
    while position < limit:
        base, data = index.source.block_at(position, 2 * _LONGEST_HEAD)
        end = min(limit, base + len(data))
        # A head that the block's end may have cut is left for the next block.
        sure = end if end == limit else end - _LONGEST_HEAD
        found = _LIKE_A_CHUNK.search(data, position - base, end - base)
        if not found or (start := base + found.start()) >= sure:
            position = sure
        elif _walk(index, start, trusted=False)[1] > start:
            return start
        else:
            position = start + 1
    return limit


def _forget(index: Index, position: int) -> None:
    """Take back the chunk that starts at ``position``, which was the last one indexed."""
    for stream in index.streams.values():
        if stream.chunks and stream.chunks[-3] > position:
            del stream.chunks[-3:]
        if stream.offsets and stream.offsets[-1][0] > position:
            stream.offsets.pop()
