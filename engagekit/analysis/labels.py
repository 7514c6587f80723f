"""The windows' own columns, as the tables that we write hold them."""

from typing import TYPE_CHECKING

from engagekit.sync.windows import Windows

if TYPE_CHECKING:
    import pandas as pd

_STAND_INS = {"rating": 0, "probe_index": -1, "part": -1, "run": -1}
"""HDF5 has no missing whole number. In a table, a statistics program would average these in."""


def label_table(windows: Windows) -> "pd.DataFrame":
    """A copy of ``windows.table`` in which what is unknown is missing. Whole numbers stay whole."""
    table = windows.table.copy()
    for name, stand_in in _STAND_INS.items():
        if name in table and table[name].dtype.kind in "iu":
            table[name] = table[name].astype("Int64").mask(table[name] == stand_in)
    return table
