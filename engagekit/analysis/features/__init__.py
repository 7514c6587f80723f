"""Interpretable features of each window, chosen by the kind of signal."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engagekit.analysis.features import eeg, heart, movement, skin
from engagekit.analysis.features.basics import Features
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import output
from engagekit.core.streams import Array, Floats
from engagekit.sync.windows import Modality, Windows, open_windows
from engagekit.sync.windows.store import batches
from engagekit.sync.windows.windows import as_windows

if TYPE_CHECKING:
    import pandas as pd

_BY_KIND: dict[str, Callable[[Modality, Floats], Features]] = {
    "eeg": eeg.eeg_features,
    "ecg": heart.ecg_features,
    "ppg": heart.ppg_features,
    "hr": heart.heart_rate_features,
    "eda": skin.eda_features,
    "temperature": skin.temperature_features,
    "motion": movement.motion_features,
    "gaze": movement.gaze_features,
    "face": movement.face_features,
}


def signal_features(modality: Modality, data: Array) -> Features:
    """The features of one (C, T) window. A modality always gives the same keys; what is unknown is NaN."""
    values = np.array(data, dtype=np.float64, ndmin=2)
    if values.shape[1] < 2:
        values = np.full((len(values), 2), math.nan)
    values[np.isinf(values)] = math.nan
    with np.errstate(all="ignore"):
        features = _BY_KIND.get(modality.kind, movement.channel_features)(modality, values)
    return {name: float(value) if math.isfinite(value) else math.nan for name, value in features.items()}


def window_features(
    windows: Windows, modalities: Iterable[str] | None = None, *, progress: Progress = no_progress
) -> "pd.DataFrame":
    """A row per window and a column ``<modality>_<feature>``; NaN where the modality is not present."""
    import pandas as pd

    signals = windows.chosen(modalities)
    columns: dict[str, Floats] = {}
    for done, (name, signal) in enumerate(signals.items()):
        names = list(signal_features(signal.modality, np.empty((len(signal.channels), 0))))
        table = np.full((len(windows), len(names)), math.nan)
        present = np.flatnonzero(signal.present)
        for batch in batches(len(present), signal.modality, windows.window_s):
            progress(done + batch.start / len(present), len(signals), f"Features of {name}")
            for row, data in zip(present[batch], signal.read(present[batch]), strict=True):
                table[row] = list(signal_features(signal.modality, data).values())
        columns |= {f"{name}_{feature}": column for feature, column in zip(names, table.T, strict=True)}
    return pd.DataFrame(columns, index=range(len(windows)))


def feature_table(
    windows: Windows | str | Path,
    modalities: Iterable[str] | None = None,
    *,
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """The windows' own table, whether they are simulated, and then their features.

    Args:
        windows: Windows, or a file made by ``write_windows``.
        modalities: The names of those to describe; all by default.
        progress: Called with ``(done, total, what)``.
    """
    windows = as_windows(windows)
    features = window_features(windows, modalities, progress=progress)
    return windows.table.assign(simulated=windows.simulated).join(features, rsuffix="_feature")


def write_features(
    source: Path,
    out: Path,
    modalities: Iterable[str] | None = None,
    *,
    force: bool = False,
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """From a windows file to CSV or Parquet, by the ending of ``out``."""
    from engagekit.core.tables import check_table_name, write_table

    check_table_name(out)
    windows = open_windows(source)
    with output(out, "features", [source], force=force) as draft:
        table = feature_table(windows, modalities, progress=progress)
        draft.participants = set(windows.columns["participant"])
        write_table(table, draft.path)
    return table
