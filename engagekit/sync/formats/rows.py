"""Finding rows in arrays."""

import numpy as np

from engagekit.core.streams import Array, Floats


def nearest_rows(times_s: Floats, wanted_s: Floats, within_s: float = np.inf) -> tuple[Array, Array]:
    """For each wanted time the row nearest to it, and whether that is near enough."""
    rows = np.searchsorted((times_s[1:] + times_s[:-1]) / 2, wanted_s)
    return rows, np.abs(times_s[rows] - wanted_s) <= within_s
