"""The literal contents of an XDF file: stamps as the senders gave them, and a list of what was skipped."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engagekit.core.errors import InputError, require_version
from engagekit.core.streams import Array, Floats, StreamInfo
from engagekit.core.xdf.chunks import FORMAT_VERSION, MAGIC
from engagekit.core.xdf.index import Index, IndexedStream, index_chunks
from engagekit.core.xdf.samples import StoredSamples, chunks_of, read_samples
from engagekit.core.xdf.source import FileBytes, opened

_MAX_STAMP_S = 1e13
_LISTED_RANGES = 20
_MOVED_AT_ONCE = 2**14  # samples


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


def read_xdf(path: Path | str, with_values: Callable[[StreamInfo], bool] = lambda _: True) -> XdfContents:
    """Read every whole chunk of a file, which may be gzipped, cut short or damaged.

    A numeric stream that ``with_values`` turns down gets its stamps, and zeros that take no memory.
    """
    with opened(Path(path)) as source:
        index = _index_of(source, path)
        zeros = _zeroed(source, index.skipped)
        found = read_samples(source, list(index.streams.values()), zeros, with_values)
        size = source.size

    problems, skipped, streams = index.problems, list(index.skipped), []
    left_out: list[str] = []
    for stream_id, stream in index.streams.items():
        samples = found.pop(0)
        bad_chunks = [(start, end) for start, end, _ in chunks_of(stream)[~samples.whole].tolist()]
        skipped += bad_chunks
        streams.append(
            _whole_samples(stream_id, stream, samples, index.skipped + bad_chunks, zeros, left_out)
        )
    only_the_end = not problems and all(end == size for _, end in skipped)
    unclean_end = left_out.copy() if only_the_end else []
    problems += left_out
    for start, end in sorted(skipped)[:_LISTED_RANGES]:
        cause = "the file ends in an unfinished chunk" if end == size else "they are damaged"
        problems.append(f"Skipped {end - start:,} bytes from byte {start:,}: {cause}.")
        if end == size:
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


def _index_of(source: FileBytes, path: Path | str) -> Index:
    try:
        index = index_chunks(source)
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    if version := re.search(rb"<engagekit_format>(\d{1,9})<", index.file_header):
        require_version(int(version[1]), FORMAT_VERSION, path)
    if source.read(0, len(MAGIC)) != MAGIC and not index.streams:
        what = "is not an XDF file" if source.size else "is empty"
        raise InputError(f"{path} {what}. Give a recording (.xdf), a study or an EduGage folder.")
    return index


def _whole_samples(
    stream_id: int,
    stream: IndexedStream,
    samples: StoredSamples,
    damage: list[tuple[int, int]],
    zeros: list[tuple[int, int]],
    problems: list[str],
) -> XdfStream:
    """Complete the stamps, and leave out samples whose values or times would be guesses."""
    stamps_s, values, whole, zeroed_rows = samples
    _, ends, counts = chunks_of(stream).T
    counted = np.append(0, np.cumsum(counts * whole))

    def before(places: Array | list[int]) -> Array:
        """How many samples precede each of these bytes, which lie outside the whole chunks."""
        return np.asarray(counted[np.searchsorted(ends, places, "right")])

    with np.errstate(invalid="ignore", over="ignore"):  # damaged stamps can be any bits
        stamps_s = _fill_stamps(stamps_s, stream.info.rate_hz, before([start for start, _ in damage]))
        keep = (stamps_s > -_MAX_STAMP_S) & (stamps_s < _MAX_STAMP_S)
    keep[zeroed_rows] = False
    if not stream.value_bytes:
        for last in before([end for _, end in zeros]) - 1:
            if last >= 0 and values[last, -1].endswith("\0"):
                keep[last] = False
    if not keep.all():
        problems.append(f"{stream.info.name}: left out {np.sum(~keep):,} samples that touch damaged bytes.")
        counted -= np.searchsorted(np.flatnonzero(~keep), counted)
        stamps_s, values = _closed_up(stamps_s, keep), _closed_up(values, keep)
    offsets = np.array(stream.offsets, np.float64).reshape(-1, 3)
    with np.errstate(invalid="ignore"):
        offsets = offsets[(np.abs(offsets) < _MAX_STAMP_S).all(axis=1)]
    offset_bytes = offsets[:, 0].astype(np.int64)
    offsets[:, 0] = before(offset_bytes)
    chunk_ends = np.column_stack([ends, counted[1:]])
    return XdfStream(stream_id, stream.info, stream.xml, stamps_s, values, offsets, offset_bytes, chunk_ends)


def _closed_up(rows: Array, keep: Array) -> Array:
    """``rows[keep]`` in the same memory, so that a damaged file needs no more than a sound one."""
    if not rows.flags.writeable:  # the zeros that stand for values which were not read
        return rows[: np.count_nonzero(keep)]
    filled = int(keep.argmin())
    for first in range(filled, len(rows), _MOVED_AT_ONCE):
        kept = rows[first : first + _MOVED_AT_ONCE][keep[first : first + _MOVED_AT_ONCE]]
        rows[filled : filled + len(kept)] = kept
        filled += len(kept)
    return rows[:filled]


def _zeroed(source: FileBytes, skipped: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Zeros that run up to and into damage. A power cut leaves them, and they read as valid samples."""
    found, floor = [], 0
    for start, end in skipped:
        if source.read(start - 1, start + 1) == b"\0\0":
            found.append((source.start_of_zeros(start, floor), start))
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
