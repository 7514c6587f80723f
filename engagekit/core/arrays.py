"""Finding stretches and rows in arrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from engagekit.core.streams import Array, Floats


def runs(mask: Array) -> Array:
    """(n, 2): where each run of True starts, and the index after its end."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def count_true(mask: Array) -> Array:
    """Along the last axis. Summing the booleans would first widen each to eight bytes."""
    return np.asarray(np.add.reduce(np.bitwise_count(np.packbits(mask, axis=-1)), -1, np.intp))


def sliding(channels: Array, length: int) -> Array:
    """(C, n - length + 1, length) from (C, n): every stretch of that length, read-only.

    This is numpy's ``sliding_window_view``, less the checks that take most of its time.
    """
    channels = np.ascontiguousarray(channels)
    shape = len(channels), channels.shape[1] - length + 1, length
    view: Array = np.ndarray(
        shape, channels.dtype, channels, 0, (channels.strides[0], *[channels.itemsize] * 2)
    )
    view.flags.writeable = False
    return view


def within(times_s: Floats, spans_s: Iterable[Sequence[float]]) -> Array:
    """Which of these sorted times lie in a span, from its start up to but not at its end."""
    inside = np.zeros(len(times_s), dtype=bool)
    for span_s in spans_s:
        inside[slice(*np.searchsorted(times_s, span_s))] = True
    return inside


def nearest_rows(times_s: Floats, wanted_s: Floats, within_s: float = np.inf) -> tuple[Array, Array]:
    """For each wanted time the row nearest to it, and whether that is near enough."""
    rows = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, wanted_s)
    return rows, np.abs(times_s[rows] - wanted_s) <= within_s
