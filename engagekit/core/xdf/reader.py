"""The literal contents of an XDF file: stamps as the senders gave them, and a list of what was skipped."""

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engagekit.core.errors import InputError, require_version
from engagekit.core.streams import Array, Floats, StreamInfo
from engagekit.core.xdf.chunks import FORMAT_VERSION, MAGIC
from engagekit.core.xdf.index import IndexedStream, index_chunks
from engagekit.core.xdf.samples import StoredSamples, read_samples

MAX_DECOMPRESSED_BYTES = 4 * 2**30
MAX_COMPRESSION_RATIO = 200
_MAX_STAMP_S = 1e13
_LISTED_RANGES = 20


@dataclass(slots=True, eq=False)
class XdfStream:
    id: int
    info: StreamInfo
    xml: str
    stamps_s: Floats
    values: Array
    offsets: Floats
    """(m, 3): how many samples precede it in the file, the sender's time, and the clock offset."""
    offset_bytes: Array
    """(m,): where in the file each offset lies."""
    chunk_ends: Array
    """(k, 2): the byte at which each chunk of samples ends, and how many samples precede that byte."""


@dataclass(slots=True, eq=False)
class XdfContents:
    streams: list[XdfStream]
    problems: list[str]
    unclean_end: list[str] = field(default_factory=list)
    """Those of the problems that any crash leaves at the end of a file."""


def read_xdf(path: Path | str) -> XdfContents:
    """Read every whole chunk of a file, which may be gzipped, cut short or damaged."""
    data = _file_bytes(Path(path))
    try:
        index = index_chunks(data)
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    if version := re.search(rb"<engagekit_format>(\d{1,9})<", index.file_header):
        require_version(int(version[1]), FORMAT_VERSION, path)
    if not data.startswith(MAGIC) and not index.streams:
        what = "is empty" if not data else "is not an XDF file"
        raise InputError(f"{path} {what}. Give a recording (.xdf), a study or an EduGage folder.")

    problems, skipped, streams = index.problems, list(index.skipped), []
    left_out: list[str] = []
    for stream_id, stream in index.streams.items():
        samples = read_samples(data, stream)
        skipped += samples.bad_chunks
        streams.append(_whole_samples(data, stream_id, stream, samples, index.skipped, left_out))
    only_the_end = not problems and all(end == len(data) for _, end in skipped)
    unclean_end = left_out.copy() if only_the_end else []
    problems += left_out
    for start, end in sorted(skipped)[:_LISTED_RANGES]:
        cause = "the file ends in an unfinished chunk" if end == len(data) else "they are damaged"
        problems.append(f"Skipped {end - start:,} bytes from byte {start:,}: {cause}.")
        if end == len(data):
            unclean_end.append(problems[-1])
    if rest := sorted(skipped)[_LISTED_RANGES:]:
        problems.append(
            f"Skipped {sum(b - a for a, b in rest):,} damaged bytes in {len(rest):,} more places."
        )
    if unfinished := [stream.info.name for stream in index.streams.values() if not stream.has_footer]:
        which = "The file" if len(unfinished) == len(streams) else ", ".join(unfinished)
        problems.append(
            f"{which} has no closing footer: the recorder is still running or did not stop cleanly."
        )
        unclean_end.append(problems[-1])
    return XdfContents(streams, problems, unclean_end)


def _file_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    limit = min(MAX_DECOMPRESSED_BYTES, max(MAX_COMPRESSION_RATIO * len(data), 2**26))
    try:  # unlike gzip.open, this gives what there is of a file that was cut short
        data = zlib.decompressobj(wbits=31).decompress(data, limit)
    except zlib.error as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Use another copy of it.") from None
    if len(data) == limit:
        raise InputError(
            f"{path} unpacks to over {limit >> 20:,} MB, the limit for its size. Unpack it first."
        )
    return data


def _whole_samples(
    data: bytes,
    stream_id: int,
    stream: IndexedStream,
    samples: StoredSamples,
    skipped: list[tuple[int, int]],
    problems: list[str],
) -> XdfStream:
    """Complete the stamps, and leave out samples whose values or times would be guesses."""
    positions, stamps_s, values, bad_chunks = samples
    damage = np.array(sorted(start for start, _ in skipped + bad_chunks), np.int64)
    with np.errstate(invalid="ignore", over="ignore"):  # damaged stamps can be any bits
        stamps_s = _fill_stamps(stamps_s, stream.info.rate_hz, np.searchsorted(positions, damage))
        keep = (stamps_s > -_MAX_STAMP_S) & (stamps_s < _MAX_STAMP_S)
    for first, end in _zeroed(data, skipped):
        if stream.value_bytes:
            keep[slice(*np.searchsorted(positions, [first - stream.value_bytes + 1, end]))] = False
        elif (last := np.searchsorted(positions, end) - 1) >= 0 and values[last, -1].endswith("\0"):
            keep[last] = False
    if not keep.all():
        problems.append(f"{stream.info.name}: left out {np.sum(~keep):,} samples that touch damaged bytes.")
        positions, stamps_s, values = positions[keep], stamps_s[keep], values[keep]
    offsets = np.array(stream.offsets, np.float64).reshape(-1, 3)
    with np.errstate(invalid="ignore"):
        offsets = offsets[(np.abs(offsets) < _MAX_STAMP_S).all(axis=1)]
    offset_bytes = offsets[:, 0].astype(np.int64)
    offsets[:, 0] = np.searchsorted(positions, offset_bytes)
    ends = np.frombuffer(stream.chunks, np.int64)[1::3]
    chunk_ends = np.column_stack([ends, np.searchsorted(positions, ends)])
    return XdfStream(stream_id, stream.info, stream.xml, stamps_s, values, offsets, offset_bytes, chunk_ends)


def _zeroed(data: bytes, skipped: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Zeros that run up to and into damage. A power cut leaves them, and they read as valid samples."""
    found, floor = [], 0
    for start, end in skipped:
        if data[start] == 0 and data[start - 1] == 0:
            found.append((floor + len(data[floor:start].rstrip(b"\0")), start))
        floor = end
    return found


def _fill_stamps(stamps_s: Floats, rate_hz: float, breaks: Array) -> Floats:
    """A stamp that is left out is one period after the one before.

    That does not hold across damage (``breaks``, in samples): there, count back from the next stamp.
    """
    missing = np.isnan(stamps_s)
    if not missing.any():
        return stamps_s
    period_s = 1 / rate_hz if rate_hz else 0.0
    numbers = np.arange(len(stamps_s))
    stamped = np.append(np.flatnonzero(~missing), len(stamps_s))
    follow = np.diff(stamped, prepend=0)
    filled: Floats = (numbers - np.repeat(np.append(-1, stamped[:-1]), follow)) * period_s
    filled += np.repeat(np.append(0.0, stamps_s[stamped[:-1]]), follow)
    breaks = np.unique(breaks[breaks < len(stamps_s)])
    for first, limit in zip(breaks, [*breaks[1:], len(stamps_s)], strict=False):
        anchor = stamped[np.searchsorted(stamped, first)]
        if anchor < limit and rate_hz:
            filled[first:anchor] = stamps_s[anchor] - (anchor - numbers[first:anchor]) * period_s
        else:
            filled[first : min(anchor, limit)] = np.nan
    return filled
