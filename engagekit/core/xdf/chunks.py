"""The bytes of XDF: a magic word, then chunks of (length, tag, content). Everything is little-endian."""

import struct
from enum import IntEnum
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from engagekit.core.streams import Array, Floats, StreamInfo

MAGIC = b"XDF:"
BOUNDARY = bytes.fromhex("43A546DCCBF5410FB30ED5467383CBE4")
FORMAT_VERSION = 1
"""Of what engagekit puts inside XDF: its events, companion streams and header fields."""
VALUE_TYPES = {
    "int8": "i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "float32": "<f4",
    "double64": "<f8",
}
STAMPED = 8
"""The byte before a sample that carries a stamp. It is 0 before one that does not."""


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


def varint(number: int) -> bytes:
    size = 1 if number < 2**8 else 4 if number < 2**32 else 8
    return bytes([size]) + number.to_bytes(size, "little")


def chunk(tag: Tag, content: bytes, stream_id: int | None = None) -> bytes:
    head = struct.pack("<H", tag) if stream_id is None else struct.pack("<HI", tag, stream_id)
    return varint(len(head) + len(content)) + head + content


def _info_xml(**fields: object) -> bytes:
    root = Element("info")
    for name, value in fields.items():
        SubElement(root, name).text = str(value)
    return b'<?xml version="1.0"?>' + tostring(root, encoding="unicode").encode()


def file_header() -> bytes:
    return MAGIC + chunk(Tag.FILE_HEADER, _info_xml(version="1.0", engagekit_format=FORMAT_VERSION))


def footer_chunk(stream_id: int, first_s: float, last_s: float, count: int) -> bytes:
    fields = _info_xml(first_timestamp=float(first_s), last_timestamp=float(last_s), sample_count=count)
    return chunk(Tag.STREAM_FOOTER, fields, stream_id)


def offset_chunk(stream_id: int, time_s: float, offset_s: float) -> bytes:
    return chunk(Tag.CLOCK_OFFSET, struct.pack("<dd", time_s, offset_s), stream_id)


def samples_chunk(stream_id: int, info: StreamInfo, times_s: Floats, values: Array) -> bytes:
    """Every sample gets its own stamp, so none depends on a chunk that may be lost."""
    if info.format == "string":
        parts = []
        for time_s, row in zip(times_s, values, strict=True):
            parts.append(struct.pack("<Bd", STAMPED, time_s))
            for value in row:
                text = str(value).encode(errors="replace")
                parts += varint(len(text)), text
        body = b"".join(parts)
    else:
        layout = [("flag", "u1"), ("time", "<f8"), ("values", VALUE_TYPES[info.format], values.shape[1:])]
        samples = np.empty(len(times_s), layout)
        samples["flag"], samples["time"], samples["values"] = STAMPED, times_s, values
        body = samples.tobytes()
    return chunk(Tag.SAMPLES, varint(len(times_s)) + body, stream_id)
