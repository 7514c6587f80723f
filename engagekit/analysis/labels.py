"""The windows' own columns, as the tables that we write hold them."""

from typing import TYPE_CHECKING

from engagekit.core.labels import LabelMeaning
from engagekit.sync.windows import Windows

if TYPE_CHECKING:
    import pandas as pd

_STAND_INS = {"rating": 0, "probe_index": -1, "part": -1, "run": -1}
"""HDF5 has no missing whole number. In a table, a statistics program would average these in."""
_OF_SHOWINGS = {"position": -1, "page": -1}


def label_table(windows: Windows) -> "pd.DataFrame":
    """A copy of ``windows.table`` in which what is unknown is missing. Whole numbers stay whole.

    Where the classes have names, ``label`` gives each window's.
    """
    table = windows.table.copy()
    for name, stand_in in (_STAND_INS | (_OF_SHOWINGS if "showing" in table else {})).items():
        if name in table and table[name].dtype.kind in "iu":
            table[name] = table[name].astype("Int64").mask(table[name] == stand_in)
    if windows.label and "label" not in table:
        table.insert(list(table).index("rating") + 1, "label", class_names(table["rating"], windows.label))
    return table


def class_names(ratings: "pd.Series[int]", label: LabelMeaning) -> "pd.Series[str]":
    return ratings.map(dict(enumerate(label.classes, 1))).astype("string")
