"""Reading the windows' table, in which any but a few columns may be missing."""

from collections.abc import Mapping

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.streams import Array


def numbers_in(columns: Mapping[str, Array], name: str) -> Array:
    try:
        return np.asarray(columns.get(name, np.full(len(columns["rating"]), np.nan)), float)
    except ValueError:
        raise InputError(f"The windows' column {name} holds text where it should hold numbers.") from None


def texts_in(columns: Mapping[str, Array], name: str) -> Array:
    return np.asarray(columns.get(name, np.full(len(columns["rating"]), ""))).astype(str)


def are_tiles(columns: Mapping[str, Array]) -> Array:
    """Which windows fill a showing rather than end at a probe. Those of one showing share their label."""
    return np.asarray((texts_in(columns, "showing") != "") & ~(numbers_in(columns, "probe_index") >= 0))
