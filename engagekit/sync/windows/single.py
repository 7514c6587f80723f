"""Cutting one window, from a finished recording or from live buffers.

No sample after the window's end is looked at. So nothing of the answer leaks into it, and a live
estimate gets the very array that is cut offline.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engagekit.core.arrays import within
from engagekit.core.events import Playing
from engagekit.core.recording import Stream
from engagekit.core.streams import Array
from engagekit.sync.channels.screen import unplaced_columns
from engagekit.sync.quality import Quality, assess, assess_samples
from engagekit.sync.quality.kinds import NOT_WAVEFORMS
from engagekit.sync.quality.verdict import UNSURE_TIMING
from engagekit.sync.windows.grid import to_grid
from engagekit.sync.windows.intervals import intervals_to_grid
from engagekit.sync.windows.matching import goes_elsewhere, stream_for
from engagekit.sync.windows.modalities import Modality, columns_for, modalities_of, settle_names
from engagekit.sync.windows.signals import check_length, check_size, coverage_of

HISTORY_S = 10.0
"""How far before a window's start its samples are looked at."""
_LEAST_PLAYING_S = 5.0  # less signal than this cannot be judged


@dataclass(frozen=True, slots=True)
class Cut:
    """One modality of one window."""

    modality: Modality
    data: Array
    """float32 (C, T)."""
    quality: Quality

    @property
    def present(self) -> bool:
        return self.quality.usable

    @property
    def coverage(self) -> float:
        return float(coverage_of(self.data))


def cut_window(
    streams: Iterable[Stream],
    onset_s: float,
    seconds: float,
    *,
    playing: Sequence[Playing] | None = None,
    modalities: Iterable[Modality] | None = None,
) -> dict[str, Cut]:
    """The window that ends at ``onset_s``, by modality.

    Given ``playing``, time in which the latest video did not play is NaN. Given ``modalities``, those are
    cut, each only from the source it names. Raises if that source now gives other channels or units.
    """
    check_length(seconds)
    streams = list(streams)
    found = modalities_of(streams)
    named = settle_names(found)
    offered = {named[modality]: stream for modality, stream in found.items()}
    if playing is not None:
        playing = _of_latest_video(playing, onset_s)
    cuts = {}
    wanted = list(named.values() if modalities is None else modalities)
    for modality in wanted:
        check_size(modality, seconds)
        elsewhere = goes_elsewhere(modality, wanted, offered)
        stream, now = (None, modality) if elsewhere else stream_for(modality, offered, streams)
        cut = cut_signal(stream, now, onset_s, seconds, playing)
        cuts[modality.name] = Cut(modality, cut.data, cut.quality)
    return cuts


def cut_signal(
    stream: Stream | None,
    modality: Modality,
    onset_s: float,
    seconds: float,
    playing: Sequence[Playing] | None,
) -> Cut:
    """``playing`` is when the window's own video played, or None if all time counts."""
    start_s, count = onset_s - seconds, modality.samples(seconds)
    data = np.full((len(modality.channels), count), np.nan, np.float32)
    spans = [(start_s, onset_s)] if playing is None else _overlaps(playing, start_s, onset_s)
    playing_s = sum(end - begin for begin, end in spans)
    columns = columns_for(modality, stream) if stream else []
    rows = [row for row, column in enumerate(columns) if column is not None]
    if stream is None or not rows:
        return Cut(modality, data, assess(modality.kind, data[:, :0], modality.rate_hz))

    first, last = stream.times_s.searchsorted([start_s - HISTORY_S, onset_s])
    times_s = stream.times_s[first:last]
    used = [column for column in columns if column is not None]
    values = stream.values[first:last].T[used]
    labels = [modality.channels[row] for row in rows]
    if modality.kind == "rr":
        data[rows] = intervals_to_grid(times_s, values.T, start_s, count, modality.rate_hz)
    else:
        data[rows] = to_grid(
            times_s,
            values.T,
            start_s,
            count,
            modality.rate_hz,
            source_hz=stream.rate_hz,
            smooth=stream.rate_hz > 0 and modality.kind not in NOT_WAVEFORMS,
            stepwise=[
                i for i, label in enumerate(labels) if label == "locked" or label.endswith("confidence")
            ],
        )
    if unplaced := unplaced_columns(stream):
        data[[row for row in rows if columns[row] in unplaced]] = np.nan
    if playing is not None:
        data[:, ~within(start_s + np.arange(count) / modality.rate_hz, spans)] = np.nan
    if _too_brief(spans, seconds) or not count:
        return Cut(modality, data, assess(modality.kind, data[:, :0], modality.rate_hz))

    if any(begin < end_s and first_s < end for first_s, end_s in stream.spoiled_s for begin, end in spans):
        return Cut(modality, data, Quality(False, UNSURE_TIMING, channels=(UNSURE_TIMING,) * len(rows)))

    # The rule sees the samples as they were taken, in which a rail is still exactly flat.
    judged = within(times_s, spans)
    taken = values.compress(judged, axis=1).astype(np.float64, copy=False)
    channels = [stream.info.channels[column] for column in used]
    quality = assess_samples(modality.kind, times_s[judged], taken, playing_s, stream.rate_hz, channels)
    return Cut(modality, data, quality)


def played_too_briefly(playing: Sequence[Playing], onset_s: float, seconds: float) -> bool:
    """Whether so little of the window is playing time that no signal can be usable in it."""
    return _too_brief(_overlaps(_of_latest_video(playing, onset_s), onset_s - seconds, onset_s), seconds)


def _too_brief(spans: Sequence[tuple[float, float]], seconds: float) -> bool:
    return sum(end - begin for begin, end in spans) < min(_LEAST_PLAYING_S, seconds / 2)


def _of_latest_video(playing: Sequence[Playing], onset_s: float) -> list[Playing]:
    begun = [stretch for stretch in playing if stretch.start_s < onset_s]
    return [stretch for stretch in begun if stretch.video == begun[-1].video]


def _overlaps(playing: Sequence[Playing], start_s: float, end_s: float) -> list[tuple[float, float]]:
    clipped = ((max(stretch.start_s, start_s), min(stretch.end_s, end_s)) for stretch in playing)
    return [(begin, end) for begin, end in clipped if end > begin]
