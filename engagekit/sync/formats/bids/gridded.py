"""One signal of one run on an even grid, since none of BIDS's files has a time for each sample.

A signal is resampled a few channels at a time, as each value depends on the whole of its channel's run. It
is written a stretch of time at a time. In between, a large one waits in a scratch file.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import IO

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.errors import InputError
from engagekit.core.recording import Stream
from engagekit.core.streams import Array
from engagekit.sync.channels.units import GRAVITY_M_S2, MICROVOLTS
from engagekit.sync.formats.bids.files import distinct
from engagekit.sync.formats.bids.runs import Run
from engagekit.sync.formats.writer import Row
from engagekit.sync.quality.gaps import spacing_of
from engagekit.sync.quality.kinds import NOT_WAVEFORMS, signal_columns
from engagekit.sync.windows.grid import to_grid
from engagekit.sync.windows.intervals import intervals_to_grid
from engagekit.sync.windows.modalities import Modality, public_labels, scrub

MOST_VALUES = 500_000_000
"""In one signal of one run."""
_RESAMPLED_AT_ONCE, _WRITTEN_AT_ONCE = 2**22, 2**20  # values
_VALUE_BYTES = np.float32().itemsize
_CONTEXT_S = 10
"""How much signal beyond each end of a run the grid's filter may look at."""
_UNITS = {  # ours -> BIDS's, and the factor between them
    "microvolts": ("µV", 1.0),
    "g": ("m/s^2", GRAVITY_M_S2),
    "degrees/second": ("deg/s", 1.0),
    "degrees": ("deg", 1.0),
    "microsiemens": ("µS", 1.0),
    "beats/minute": ("1/min", 1.0),
    "milliseconds": ("ms", 1.0),
    "meters": ("m", 1.0),
    "pixels": ("pixel", 1.0),
    "celsius": ("oC", 1.0),
    "counts": ("arbitrary", 1.0),
    "a.u.": ("arbitrary", 1.0),
    "level": ("arbitrary", 1.0),
    "boolean": ("n/a", 1.0),
    "": ("n/a", 1.0),
}


def bids_unit(unit: str) -> tuple[str, float]:
    """BIDS's name for one of our units, and the factor between them."""
    return _UNITS.get(unit, (unit, 1.0))


@dataclass(frozen=True, slots=True)
class Gridded:
    """A signal on an even grid from the start of its run."""

    stream: Stream
    modality: Modality
    rate_hz: float
    names: list[str]
    units: list[str]
    start_s: float
    in_gap: Array
    """For each sample, whether no channel has a value. In an EEG, one electrode's lost packet is enough."""
    store: IO[bytes]
    """The float32 values, one whole channel after another."""

    @property
    def count(self) -> int:
        return len(self.in_gap)

    @property
    def device(self) -> dict[str, str | None]:
        """Only facts that all units of a model share."""
        meta = self.stream.info.meta
        return {
            "Manufacturer": meta.get("manufacturer"),
            "ManufacturersModelName": scrub(meta.get("model", "")) or None,
        }

    def pieces(self, channels: Sequence[int] | None = None) -> Iterator[tuple[int, Array]]:
        """Each stretch's first sample, and its (samples, channels) values with NaN in gaps."""
        channels = range(len(self.names)) if channels is None else channels
        step = _WRITTEN_AT_ONCE // len(self.names) + 1
        for first in range(0, self.count, step):
            piece = np.empty((min(step, self.count - first), len(channels)), np.float32)
            for number, channel in zip(channels, piece.T, strict=True):
                self.store.seek((number * self.count + first) * _VALUE_BYTES)
                channel[:] = np.frombuffer(self.store.read(channel.nbytes), np.float32)
            yield first, piece

    def gaps(self) -> list[Row]:
        """Events for the stretches without data, and for those whose times could not be put right."""
        kind = "BAD_ACQ_SKIP" if self.modality.kind == "eeg" else "gap"
        empty = runs(self.in_gap).tolist()
        stretches = [(kind, first / self.rate_hz, (end - first) / self.rate_hz) for first, end in empty]
        last_s = (self.count - 1) / self.rate_hz
        for begin_s, end_s in self.stream.spoiled_s:
            onset_s, until_s = max(begin_s - self.start_s, 0.0), min(end_s - self.start_s, last_s)
            if onset_s <= until_s:
                stretches.append(("BAD_timing", onset_s, until_s - onset_s))
        return [
            {"onset": onset_s, "duration": duration_s, "trial_type": kind, "source": self.modality.source}
            for kind, onset_s, duration_s in stretches
        ]


def on_grid(
    stream: Stream,
    modality: Modality,
    run: Run,
    scratch_file: Callable[[int], IO[bytes]] = lambda _: BytesIO(),
) -> Gridded | None:
    """All of the stream's channels of the modality's kind. None if it has no sample in the run."""
    columns = signal_columns(stream.info)[modality.kind]
    declared = [stream.info.channels[column].unit for column in columns]
    near = np.flatnonzero(
        (stream.times_s > run.start_s - _CONTEXT_S) & (stream.times_s < run.end_s + _CONTEXT_S)
    )
    if not len(near):
        return None
    rows = slice(near[0], near[-1] + 1)
    times_s, rate_hz = stream.times_s[rows], stream.rate_hz or modality.rate_hz
    measured_hz = 1 / spacing_of(times_s, stream.rate_hz).period_s
    if modality.kind == "rr":
        rate_hz = modality.rate_hz
    elif stream.rate_hz and abs(measured_hz / rate_hz - 1) > 0.1:  # the stream's header is wrong
        rate_hz = float(f"{measured_hz:.3g}")
    count = int((run.end_s - run.start_s) * rate_hz + 1e-6) + 1
    if count * len(columns) > MOST_VALUES:
        raise InputError(f"{stream.key} has more than {MOST_VALUES:,} values in one run, which is the limit.")
    is_eeg = modality.kind == "eeg"
    written = (bids_unit("a.u." if is_eeg and unit != MICROVOLTS else unit) for unit in declared)
    units, factors = zip(*written, strict=True)

    width = max(1, _RESAMPLED_AT_ONCE // max(count, len(times_s)))
    store = BytesIO() if width >= len(columns) else scratch_file(count * len(columns) * _VALUE_BYTES)
    empty, partial = np.ones(count, bool), np.zeros(count, bool)
    for first in range(0, len(columns), width):
        few = slice(first, first + width)
        values = stream.values[rows].T[columns[few]].T
        if modality.kind == "rr":
            data = intervals_to_grid(times_s, values, run.start_s, count, rate_hz)
        else:
            data = to_grid(
                times_s,
                values,
                run.start_s,
                count,
                rate_hz,
                source_hz=stream.rate_hz,
                smooth=bool(stream.rate_hz) and modality.kind not in NOT_WAVEFORMS,
                stepwise=[i for i, unit in enumerate(declared[few]) if unit in {"level", "boolean"}],
            )
        missing = np.isnan(data)
        empty &= missing.all(axis=0)
        if is_eeg:  # an electrode that never has a value makes no gap
            partial |= missing[~missing.all(axis=1)].any(axis=0)
        data *= np.array(factors[few], np.float32)[:, None]
        store.write(np.ascontiguousarray(data).data)
    if empty.all():
        return None
    labels = public_labels(stream)
    names = distinct(re.sub(r"[^\w.]+", "_", labels[column]).strip("_") for column in columns)
    return Gridded(stream, modality, float(rate_hz), names, list(units), run.start_s, empty | partial, store)
