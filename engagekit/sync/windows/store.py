"""``windows.h5``: plain HDF5, laid out in docs/windows.md.

Arrays are stored whole and uncompressed, so that they can be mapped into memory rather than read.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from engagekit import __version__
from engagekit.core.errors import InputError, require_version
from engagekit.core.space import FailsOnClosing
from engagekit.core.streams import Array
from engagekit.core.text import counted
from engagekit.sync.windows.modalities import MODALITIES, Modality
from engagekit.sync.windows.signals import (
    MAX_WINDOWS,
    Signal,
    WindowSettings,
    check_labels,
    check_length,
    check_size,
    coverage_of,
)

FORMAT = "engagekit-windows"
FORMAT_VERSION = 1
_BATCH_BYTES = 2**22
_REQUIRED = ("window_id", "participant", "rating")
_TEXT_COLUMNS = (
    *("window_id", "participant", "session", "task", "acq", "video", "answer", "marker"),
    *("block", "topic", "showing", "probe", "trigger"),
)
_SETTINGS = {"format", "format_version", "window_s", "rating_levels", "high_from", "simulated"}


@dataclass(frozen=True)
class WindowsFile:
    """What one file holds."""

    columns: dict[str, Array]
    signals: dict[str, Signal]
    settings: WindowSettings
    provenance: Mapping[str, Any]
    baseline: "WindowsFile | None" = None


def batches(count: int, modality: Modality, window_s: float) -> Iterator[slice]:
    """Runs of windows that each take little memory."""
    step = max(1, _BATCH_BYTES // max(1, 4 * len(modality.channels) * modality.samples(window_s)))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _write_array(group: h5py.Group, name: str, values: Array) -> None:
    if values.dtype.kind in "OU":
        # HDF5 text cannot hold NUL, nor the stray bytes of a file name that is not UTF-8.
        text = [str(value).replace("\0", "").encode(errors="replace") for value in values]
        group.create_dataset(name, data=np.array(text, dtype=object), dtype=h5py.string_dtype())
    else:
        group.create_dataset(name, data=values)


def write_file(path: Path, windows: WindowsFile) -> None:
    settings = windows.settings
    with FailsOnClosing(path) as raw, h5py.File(raw, "w") as file:
        file.attrs.update({"software": f"engagekit {__version__}", **windows.provenance})
        file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            window_s=float(settings.window_s),
            rating_levels=settings.rating_levels,
            high_from=settings.high_from,
            simulated=int(settings.simulated),
        )
        _write_windows(file, windows)
        if windows.baseline:
            _write_windows(file.create_group("baseline"), windows.baseline)


def _write_windows(group: h5py.Group, windows: WindowsFile) -> None:
    table = group.create_group("windows", track_order=True)
    for name, column in windows.columns.items():
        _write_array(table, name, column)
    signals = group.create_group("signals", track_order=True)
    for name, signal in windows.signals.items():
        # Without track_order an attribute holds 64 KB, too little for the labels of 4,096 channels.
        _write_signal(signals.create_group(name, track_order=True), signal, windows.settings.window_s)


def _write_signal(group: h5py.Group, signal: Signal, window_s: float) -> None:
    modality, count = signal.modality, len(signal.present)
    group.attrs.update(rate_hz=float(modality.rate_hz), kind=modality.kind)
    for name, texts in (("channels", modality.channels), ("units", modality.units)):
        group.attrs.create(name, np.array(texts, dtype=object), dtype=h5py.string_dtype())
    if modality.source:
        group.attrs["source"] = modality.source
    data = group.create_dataset("data", (count, len(modality.channels), modality.samples(window_s)), "<f4")
    for rows in batches(count, modality, window_s):
        data[rows] = signal.read(rows)
    _write_array(group, "present", signal.present)
    _write_array(group, "coverage", signal.coverage)
    _write_array(group, "reason", signal.reasons)


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class StoredArray:
    """An (N, C, T) array in a file. It holds no handle, so it can go to another process."""

    path: Path
    size_and_time: tuple[int, int]
    name: str
    shape: tuple[int, ...]
    offset: int | None
    """Where its bytes begin, if they lie in one piece as float32."""

    @classmethod
    def raw(cls, path: Path, shape: tuple[int, ...]) -> "StoredArray":
        """A file that is nothing but the float32 values."""
        return cls(path, _size_and_time(path), "", shape, 0)

    def _check_unchanged(self) -> None:
        if _size_and_time(self.path) != self.size_and_time:
            raise InputError(f"{self.path} has changed since it was opened. Open it again.")

    def whole(self) -> Array:
        if self.offset is None:
            return self.take(np.arange(self.shape[0]))
        self._check_unchanged()
        if 0 in self.shape:  # nothing can be mapped
            return np.empty(self.shape, np.float32)
        return np.asarray(np.memmap(self.path, "<f4", "c", self.offset, self.shape))

    def take(self, rows: Array) -> Array:
        if self.offset is not None:
            return np.asarray(self.whole()[rows])
        self._check_unchanged()
        with _parsing(self.path), h5py.File(self.path, "r") as file:
            if len(rows) and (np.diff(rows) == 1).all():
                return np.asarray(file[self.name][rows[0] : rows[-1] + 1], dtype=np.float32)
            ascending, order = np.unique(rows, return_inverse=True)
            return np.asarray(file[self.name][ascending], dtype=np.float32)[order]


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """For h5py's calls, and for turning what they give into numbers and text. Our checks stay outside."""
    try:
        yield
    except (
        OSError,
        LookupError,
        TypeError,
        ValueError,
        OverflowError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is not a windows file, or is damaged ({error}). Make one with `engagekit windows`."
        ) from error


def _texts(values: Any) -> list[str]:
    return [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in np.ravel(values)]


def _scalar(value: Any) -> Any:
    """An attribute as Python. MATLAB and R write a scalar as an array of one, and every number as a float."""
    if np.size(value) != 1:
        return value
    value = np.asarray(value).item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _member(holder: Mapping[str, Any], name: str, path: Path, within: str = "") -> Any:
    """A group, dataset or attribute that the format requires."""
    with _parsing(path):
        if name in holder:
            return holder[name]
    where = f"{path}: {within}" if within else path
    raise InputError(f"{where} lacks {name!r}, which every windows file has. See docs/windows.md.")


def _column(group: h5py.Group, name: str, count: int, path: Path, dtype: type | None = None) -> Array:
    """A value for each window. ``dtype=str`` also turns numbers into text."""
    dataset = _member(group, name, path, group.name)
    with _parsing(path):
        if (size := dataset.size) == count:
            values = np.ravel(dataset[()])
            if dtype is str and values.dtype.kind == "f" and (values % 1 == 0).all():
                values = values.astype(np.int64)
            if dtype is str or values.dtype.kind in "OS":
                values = np.array(_texts(values), dtype=object)
            return values if dtype in (None, str) else values.astype(dtype)
    raise InputError(f"{path}: {dataset.name} has {counted(size, 'value')} for {counted(count, 'window')}.")


def read_file(path: Path) -> WindowsFile:
    """The table and the masks are read now. The signals stay on disk."""
    if not path.is_file():
        raise InputError(f"There is no windows file at {path}. Make one with `engagekit windows`.")
    with _parsing(path):
        file = h5py.File(path, "r")
    with file:
        with _parsing(path):
            attributes = {name: _scalar(value) for name, value in file.attrs.items()}
        settings = _read_settings(attributes, path)
        windows = _read_windows(file, settings, path)
        with _parsing(path):
            resting = file["baseline"] if "baseline/windows" in file else None
        baseline = None if resting is None else _read_windows(resting, settings, path)
    provenance = {name: value for name, value in attributes.items() if name not in _SETTINGS}
    return replace(windows, provenance=provenance, baseline=baseline)


def _read_windows(holder: h5py.Group, settings: WindowSettings, path: Path) -> WindowsFile:
    columns = _read_table(_member(holder, "windows", path), path)
    columns["rating"] = check_labels(columns["rating"], settings.rating_levels, settings.high_from, path)
    with _parsing(path):
        groups = {name: holder["signals"][name] for name in holder.get("signals", {})}
    signals = {}
    for name, group in groups.items():
        modality = _read_modality(name, group, path)
        signals[name] = _open_signal(group, modality, len(columns["rating"]), settings.window_s, path)
    return WindowsFile(columns, signals, settings, {})


def _read_settings(attributes: Mapping[str, Any], path: Path) -> WindowSettings:
    if str(attributes.get("format")) != FORMAT:
        raise InputError(f"{path} is HDF5 but not a windows file: its `format` is not {FORMAT!r}.")
    require_version(attributes.get("format_version"), FORMAT_VERSION, path)
    length = _member(attributes, "window_s", path)
    with _parsing(path):
        window_s, simulated = float(length), bool(attributes.get("simulated"))
        levels = int(attributes.get("rating_levels", 5))
        high_from = int(attributes.get("high_from", min(3, levels)))
    check_length(window_s, f"{path}: a window")
    return WindowSettings(window_s, levels, high_from, simulated)


def _read_table(table: h5py.Group, path: Path) -> dict[str, Array]:
    required = [_member(table, name, path, table.name) for name in _REQUIRED]
    with _parsing(path):
        count, names = max(int(dataset.size) for dataset in required), list(table)
    if count > MAX_WINDOWS:
        raise InputError(f"{path} has {count:,} windows, past the limit of {MAX_WINDOWS:,}. Split it.")
    return {name: _column(table, name, count, path, str if name in _TEXT_COLUMNS else None) for name in names}


def _read_modality(name: str, group: h5py.Group, path: Path) -> Modality:
    labels, rate = (_member(group.attrs, key, path, group.name) for key in ("channels", "rate_hz"))
    standard_kind = MODALITIES[name].kind if name in MODALITIES else ""
    with _parsing(path):
        channels, rate_hz = _texts(labels), float(_scalar(rate))
        units = _texts(group.attrs.get("units", ""))
        kind = str(_scalar(group.attrs.get("kind", standard_kind)))
        source = str(_scalar(group.attrs.get("source", "")))
    if len(units) != len(channels):  # one unit stands for all
        units = [units[0] if units else ""] * len(channels)
    return Modality(name, rate_hz, tuple(channels), tuple(units), kind, source)


def _open_signal(group: h5py.Group, modality: Modality, count: int, window_s: float, path: Path) -> Signal:
    check_size(modality, window_s)
    data = _member(group, "data", path, group.name)
    with _parsing(path):
        found_shape, has_coverage, has_reasons = data.shape, "coverage" in group, "reason" in group
        offset = data.id.get_offset() if data.dtype == np.dtype("<f4") and data.size else None
    shape = count, len(modality.channels), modality.samples(window_s)
    if found_shape != shape:
        raise InputError(
            f"{path}: {group.name}/data has the shape {found_shape}, but the windows, channels and rate call "
            f"for {shape}."
        )
    stored = StoredArray(path.resolve(), _size_and_time(path), data.name, shape, offset)
    present = _column(group, "present", count, path, bool)
    if has_coverage:
        coverage = _column(group, "coverage", count, path, np.float32)
    else:
        coverage = np.zeros(count, np.float32)
        for rows in batches(count, modality, window_s):
            coverage[rows] = coverage_of(stored.take(np.arange(rows.start, rows.stop)))
    reasons = _column(group, "reason", count, path) if has_reasons else np.full(count, "", dtype=object)
    return Signal(modality, stored, present, coverage, reasons)
