"""Windows from any dataset that is already cut into arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.sync.channels.units import conversion_from
from engagekit.sync.quality import KINDS, assess
from engagekit.sync.windows.modalities import MODALITIES, Modality
from engagekit.sync.windows.signals import (
    Signal,
    check_counted_from_one,
    check_labels,
    check_length,
    check_size,
    coverage_of,
)
from engagekit.sync.windows.windows import Windows


def windows_from_arrays(
    signals: Mapping[str, ArrayLike],
    *,
    rates_hz: float | Mapping[str, float],
    participant: ArrayLike,
    rating: ArrayLike | None = None,
    channels: Mapping[str, Sequence[str]] | None = None,
    units: Mapping[str, Sequence[str] | str] | None = None,
    kinds: Mapping[str, str] | None = None,
    present: Mapping[str, ArrayLike] | None = None,
    columns: Mapping[str, ArrayLike] | None = None,
    window_s: float | None = None,
    rating_levels: int = 5,
    high_from: int = 3,
    simulated: bool = False,
    baseline: Windows | None = None,
) -> Windows:
    """Wrap arrays of shape (N, C, T) or (N, T), with NaN where there is no data. Then call ``.save``.

    Args:
        signals: An array for each modality, by name.
        rates_hz: The sampling rate: one for all, or one for each modality.
        participant: Whose each window is.
        rating: Each window's label, counted from 1. 0 means no label.
        channels: The channels' labels, by modality.
        units: The channels' units, or one unit for all, by modality. Values are converted to their kind's
            unit, which they are taken to be in if none is given.
        kinds: What each modality measures, such as ``"eeg"``. By default it follows from the name.
        present: Which windows are usable, by modality. By default the kind's quality rule decides.
        columns: More columns for the table, with a value for each window.
        window_s: A window's length. By default that of the fastest signal's arrays.
        rating_levels: The highest rating on the scale.
        high_from: The lowest rating that counts as high.
        simulated: Mark the windows as made up, so that every result from them says so.
        baseline: The same people's windows at rest, also from this function, for ``normalise="baseline"``.
            They are matched by ``participant``, and by the column ``session`` if both have it.
    """
    if not signals:
        raise InputError("Give at least one signal, such as {'eda': array}.")
    channels, units, kinds, present = channels or {}, units or {}, kinds or {}, present or {}
    rates = rates_hz if isinstance(rates_hz, Mapping) else dict.fromkeys(signals, rates_hz)
    if unknown := {*channels, *units, *kinds, *present} - set(signals):
        raise InputError(f"{min(unknown)!r} is described, but the signals are {', '.join(signals)}.")
    arrays = {name: _as_windows(name, values) for name, values in signals.items()}
    modalities = [
        _describe(name, data, rates.get(name), channels.get(name), units.get(name), kinds.get(name, ""))
        for name, data in arrays.items()
    ]
    fastest = max(modalities, key=lambda modality: modality.rate_hz)
    count, _, samples = arrays[fastest.name].shape
    window_s = samples / fastest.rate_hz if window_s is None else window_s
    check_length(window_s)

    built = {}
    for given in modalities:
        check_size(given, window_s)
        name = given.name
        modality, data = _in_standard_units(given, arrays[name])
        if (len(data), data.shape[2]) != (count, modality.samples(window_s)):
            raise InputError(
                f"{name} has the shape {data.shape}, but {count} windows of {window_s:g} s at "
                f"{modality.rate_hz:g} Hz need ({count}, channels, {modality.samples(window_s)})."
            )
        if name in present:
            mask = _per_window(f"present[{name!r}]", present[name], count).astype(bool)
            reasons = np.full(count, "", dtype=object)
        else:
            verdicts = [assess(modality.kind, one, modality.rate_hz, modality.channels) for one in data]
            mask = np.array([verdict.usable for verdict in verdicts], dtype=bool)
            reasons = np.array([verdict.reason for verdict in verdicts], dtype=object)
        built[name] = Signal(modality, data, mask, coverage_of(data), reasons)

    people = _per_window("participant", participant, count).astype(str).astype(object)
    ratings = _per_window("rating", 0 if rating is None else rating, count)
    table = {
        "window_id": np.array([f"{person}:{i}" for i, person in enumerate(people)], dtype=object),
        "participant": people,
        "rating": ratings,
        **{_checked_name(name): _per_window(name, values, count) for name, values in (columns or {}).items()},
    }
    table["rating"] = check_labels(table["rating"], rating_levels, high_from, "rating")
    check_counted_from_one(table["rating"], "rating")
    windows = Windows(table, built, float(window_s), rating_levels, high_from, simulated)
    return windows if baseline is None else _with_baseline(windows, baseline)


def _with_baseline(windows: Windows, baseline: Windows) -> Windows:
    if not isinstance(baseline, Windows):
        raise InputError("baseline takes windows. Make them from the resting arrays with this function too.")
    # Embeddings are looked up by id, so a resting window must not pass for a rated one.
    ids = np.array([f"baseline:{name}" for name in baseline.columns["window_id"]], dtype=object)
    unrated = {"window_id": ids, "rating": np.zeros(len(ids), np.int64)}
    rest = replace(baseline, columns=baseline.columns | unrated, baseline=None)
    windows = replace(windows, baseline=rest).with_own_baseline()
    if not (windows.baseline and windows.baseline.signals):
        raise InputError(
            "The baseline fits none of these windows. Give it the same participants, sessions and names of "
            "signals."
        )
    windows.check_baseline()
    return windows


def _in_standard_units(modality: Modality, data: Array) -> tuple[Modality, Array]:
    conversions = [conversion_from(unit, modality.kind) for unit in modality.units]
    if any(conversion and conversion.changes_values for conversion in conversions):
        data = np.stack([c.apply(data[:, i]) if c else data[:, i] for i, c in enumerate(conversions)], axis=1)
    units = (c.unit if c else unit for c, unit in zip(conversions, modality.units, strict=True))
    return replace(modality, units=tuple(units)), data.astype(np.float32, copy=False)


def _checked_name(name: str) -> str:
    if not isinstance(name, str) or name in {"", "."} or "/" in name:
        raise InputError(f"{name!r} cannot be a name in an HDF5 file. Use letters, digits and underscores.")
    return name


def _as_windows(name: str, values: ArrayLike) -> Array:
    try:
        data = np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, in windows of one length. Pad with NaN.") from None
    if data.ndim not in {2, 3} or 0 in data.shape:
        raise InputError(f"{name} has the shape {data.shape}. Give (windows, channels, samples).")
    return data[:, None, :] if data.ndim == 2 else data


def _describe(
    name: str,
    data: Array,
    rate_hz: float | None,
    channels: Sequence[str] | None,
    units: Sequence[str] | str | None,
    kind: str,
) -> Modality:
    count = data.shape[1]
    if rate_hz is None or not 0 < rate_hz < np.inf:
        raise InputError(f"rates_hz needs a positive rate for {name}.")
    if kind and kind not in KINDS:
        raise InputError(f"{name} is given the kind {kind!r}. Choose from {', '.join(KINDS)}.")
    standard = MODALITIES.get(name)
    if channels is None:
        fits = standard and len(standard.channels) == count
        channels = standard.channels if standard and fits else [f"ch{i + 1}" for i in range(count)]
    if units is None or isinstance(units, str):
        units = [units or ""] * count
    if len(channels) != count or len(units) != count:
        raise InputError(f"{name} has {count} channels but {len(channels)} labels and {len(units)} units.")
    kind = kind or (standard.kind if standard else "")
    return Modality(_checked_name(name), float(rate_hz), tuple(channels), tuple(units), kind)


def _per_window(name: str, values: Any, count: int) -> Array:
    column = np.asarray(values)
    if column.ndim == 0:
        column = np.full(count, column)
    if column.shape != (count,):
        raise InputError(f"{name} has the shape {column.shape}, but there are {count} windows.")
    return column if column.dtype.kind in "biufO" else column.astype(str).astype(object)
