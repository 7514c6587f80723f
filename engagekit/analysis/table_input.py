"""A table of features in place of windows, so that the same folds and scores apply to it."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from engagekit.analysis.columns import are_tiles
from engagekit.analysis.features import OF_THE_RECORDING
from engagekit.analysis.models.base import READY_FEATURES
from engagekit.core.errors import InputError
from engagekit.core.labels import LabelMeaning
from engagekit.core.streams import Array
from engagekit.core.text import counted
from engagekit.sync.windows import Modality, Signal, Windows
from engagekit.sync.windows.places import factor_column
from engagekit.sync.windows.signals import check_counted_from_one, check_labels
from engagekit.sync.windows.windows import as_windows

if TYPE_CHECKING:
    import pandas as pd

WindowsOrTable: TypeAlias = "Windows | pd.DataFrame | str | Path"

_NAMES = ("window_id", "participant", "session", "task", "acq", "video", "answer", "marker", "withheld")
_NUMBERS = (
    "rating",
    "part",
    "run",
    "probe_index",
    "onset_s",
    "video_position_s",
    "video_duration_s",
    "response_time_s",
    "since_marker_s",
    "before_probe_s",
    "dropout",
    "simulated",
)
_SHOWING_NAMES = ("block", "topic", "showing", "probe", "trigger", "label")
_SHOWING_NUMBERS = ("position", "page", "inferred")
"""Ours only beside ``showing``. In someone else's table they may be features."""
_ROW_NUMBERS = ("unnamed: 0", "index")  # what pandas makes of its own index


def windows_to_score(source: WindowsOrTable, rating_levels: int | None, high_from: int | None) -> Windows:
    """The scale may be given only with a table, since windows have their own."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".csv", ".parquet"):
        raise InputError(
            f"{source} is a table. Give the windows file that it was made from, and the models work out "
            "their features themselves. In Python, a table can be given as a pandas DataFrame."
        )
    if not isinstance(source, Windows | str | Path):
        return _from_table(source, rating_levels, high_from)
    if rating_levels is not None or high_from is not None:
        raise InputError("rating_levels and high_from are for a table of features. Windows hold their scale.")
    return as_windows(source)


def is_table(windows: Windows) -> bool:
    """Whether they stand for a table. Then ``window_s`` and the rates mean nothing."""
    return any(signal.modality.kind == READY_FEATURES for signal in windows.signals.values())


def _from_table(table: "pd.DataFrame", rating_levels: int | None, high_from: int | None) -> Windows:
    """Each row is a window of one sample, with a channel for each feature."""
    table = _with_standard_names(table)
    columns = _describing_columns(table)
    levels = rating_levels or table.attrs.get("rating_levels") or int(max(2, *columns["rating"]))
    high = high_from or (None if rating_levels else table.attrs.get("high_from")) or levels // 2 + 1
    columns["rating"] = check_labels(columns["rating"], levels, high, "The table")
    check_counted_from_one(columns["rating"], "The table's ratings")

    label = LabelMeaning.from_attributes(table.attrs) or _label_behind(table, columns, levels)
    if label and label.categories and high_from:
        label = LabelMeaning.of_markers(label.classes, is_scale=True)
    is_factor = label is not None and label.kind == "factor"
    own = [*columns, *([factor_column(label.source)] if label and is_factor else [])]
    names, others = _feature_columns(table, own)
    notes = []
    if zeros := int((table["rating"] == 0).sum()):
        notes.append(
            f"{counted(zeros, 'row')} with the rating 0 counted as unrated. If 0 is a rating, add 1 to all."
        )
    if not rating_levels and "rating_levels" not in table.attrs and not (label and label.categories):
        notes.append(
            f"The scale was taken to run from 1 to {levels}, and to be high from {high}. "
            "If it does not, give rating_levels and high_from."
        )
    if others:
        why = "do not hold numbers or stand before withheld" if "withheld" in table else "do not hold numbers"
        notes.append(f"These columns {why}, and were left out: {', '.join(others)}.")
    signals = {name: _signal(name, table[features]) for name, features in _by_modality(names).items()}
    simulated = bool(np.nansum(columns.pop("simulated", 0)))
    meaning = label.as_attributes() if label else {}
    return Windows(columns, signals, 1.0, levels, high, simulated, meaning, notes=notes)


def _label_behind(table: "pd.DataFrame", columns: Mapping[str, Array], levels: int) -> LabelMeaning | None:
    """A CSV file has lost its label's meaning. Its columns still show the kinds that need care."""
    if _has_marker_classes(table):
        words = dict(zip(columns["rating"].tolist(), columns["answer"], strict=True))
        return LabelMeaning.of_markers([str(words.get(n, n)) for n in range(1, levels + 1)], is_scale=False)
    if not {"showing", "answer"} <= columns.keys():
        return None
    named = dict(zip(columns["rating"].tolist(), columns.get("label", columns["answer"]), strict=True))
    classes = tuple(str(named.get(rating, rating)) for rating in range(1, levels + 1))
    if np.nansum(columns.get("inferred", 0)):
        return LabelMeaning(str(columns.get("probe", ["key"])[0]), "key", classes)
    if are_tiles(columns).all():
        for name in (name for name in table.columns if name not in columns):
            if (table[name].astype("string").str.strip().fillna("") == columns["answer"]).all():
                return LabelMeaning(name.removeprefix("factor_"), "factor", classes)
    return None


def _has_marker_classes(table: "pd.DataFrame") -> bool:
    """Under ``--classes``, a window's answer is the word in its marker, which is also its class's name."""
    if not {"marker", "answer", "label"} <= set(table) or {"showing", "probe"} & set(table):
        return False
    return bool(table["label"].equals(table["answer"]))


def _with_standard_names(table: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Give windows, their file or a pandas DataFrame, not a {type(table).__name__}.")

    def standard(name: object) -> str:
        plain = str(name).strip().lower()
        return plain if plain in (*_NAMES, *_NUMBERS, *_ROW_NUMBERS) else str(name)

    table = table.reset_index(drop=not any(table.index.names)).rename(columns=standard)
    if twice := sorted(set(table.columns[table.columns.duplicated()])):
        raise InputError(f"The table has two columns named {twice[0]}. Rename or remove one.")
    for name in "participant", "rating":
        if name not in table:
            raise InputError(
                f"The table has no column {name}. It needs participant, rating and the features."
            )
    table = table.dropna(how="all")
    if table["participant"].isna().any():
        row = table["participant"].isna().idxmax()
        raise InputError(f"Row {row} of the table has no participant. Fill it in, or remove the row.")
    if table.empty:
        raise InputError("The table has no rows.")
    return table


def _describing_columns(table: "pd.DataFrame") -> dict[str, Array]:
    import pandas as pd

    columns = {"window_id": table.index.astype(str).to_numpy(object)}
    ours = "showing" in table
    for name in table.columns.intersection(_NAMES + (_SHOWING_NAMES if ours else ())):
        columns[name] = table[name].astype("string").str.strip().fillna("").to_numpy(object)
    for name in table.columns.intersection(_NUMBERS + (_SHOWING_NUMBERS if ours else ())):
        try:
            columns[name] = pd.to_numeric(table[name]).to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"The table's column {name} must hold numbers: {error}.") from None
    columns["rating"] = np.nan_to_num(columns["rating"])
    return columns


def _feature_columns(table: "pd.DataFrame", describing: Collection[str]) -> tuple[list[str], list[str]]:
    """Those that hold numbers, and the rest. In our own table the windows' columns end at ``withheld``."""
    from pandas.api.types import is_numeric_dtype

    names = list(table.columns)
    before = set(names[: names.index("withheld")] if "withheld" in names else ())
    others = [name for name in names if name not in (*describing, *_ROW_NUMBERS, *before & {"label"})]
    numbers = [name for name in others if name not in before and is_numeric_dtype(table[name])]
    return numbers, [name for name in others if name not in numbers]


def _by_modality(names: Iterable[str]) -> dict[str, list[str]]:
    """Each modality of our own table has a rejected share. All other columns make up ``features``."""
    ending = "_rejected_share"
    modalities = sorted((name.removesuffix(ending) for name in names if name.endswith(ending)), key=len)
    groups: dict[str, list[str]] = {}
    for name in names:
        if not name.endswith(OF_THE_RECORDING):
            owners = [modality for modality in modalities if name.startswith(f"{modality}_")]
            groups.setdefault(owners[-1] if owners else "features", []).append(name)
    if not groups:
        raise InputError("The table has no column of numbers to use as a feature.")
    return groups


def _signal(name: str, features: "pd.DataFrame") -> Signal:
    values = features.to_numpy(float, na_value=np.nan)
    modality = Modality(name, 1.0, tuple(features.columns), ("",) * values.shape[1], READY_FEATURES)
    present = np.asarray(np.isfinite(values).any(1))
    return Signal(modality, values[:, :, None], present, present.astype(float), np.full(len(values), ""))
