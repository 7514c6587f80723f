"""Interpretable features of each window, chosen by the kind of signal."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engagekit.analysis.features import eeg, eyes, general, heart, motion, skin
from engagekit.analysis.features.basics import Features
from engagekit.analysis.labels import label_table
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import output
from engagekit.core.streams import Array, Floats
from engagekit.core.tables import check_table_name, write_table
from engagekit.sync.channels.screen import UNPLACED
from engagekit.sync.windows import Modality, Signal, Windows, open_windows
from engagekit.sync.windows.store import batches
from engagekit.sync.windows.windows import as_windows

if TYPE_CHECKING:
    import pandas as pd

_BY_KIND: dict[str, Callable[[Modality, Floats], Features]] = {
    "eeg": eeg.eeg_features,
    "ecg": heart.ecg_features,
    "ppg": heart.ppg_features,
    "hr": heart.heart_rate_features,
    "rr": heart.rr_features,
    "eda": skin.eda_features,
    "temperature": skin.temperature_features,
    "motion": motion.motion_features,
    "gaze": eyes.gaze_features,
    "face": eyes.face_features,
}
OF_THE_RECORDING = ("rejected_share", "noisy_share", "normal_pairs")
_BEATS_WITHHELD = {"hr_bpm": "no clear beats", "rmssd_ms": "too few normal beats for variability"}
_WITHHELD = {  # what it means if a usable signal lacks this feature; the first that applies is given
    "eeg": {"log_alpha": "too few clean electrodes for a summary"},
    "ecg": _BEATS_WITHHELD,
    "ppg": _BEATS_WITHHELD,
    "rr": _BEATS_WITHHELD,
    "eda": {"responses_per_min": "too little contact for responses"},
    "gaze": {"spread": "no gaze", "fixations_per_min": "too noisy or too few samples for fixations"},
}


def signal_features(modality: Modality, data: Array) -> Features:
    """The features of one (C, T) window. A modality always gives the same keys; what is unknown is NaN."""
    values = np.array(data, dtype=np.float64, ndmin=2)
    if values.shape[1] < 2:
        values = np.full((len(values), 2), math.nan)
    values[np.isinf(values)] = math.nan
    with np.errstate(all="ignore"):
        features = _BY_KIND.get(modality.kind, general.channel_features)(modality, values)
    return {name: float(value) if math.isfinite(value) else math.nan for name, value in features.items()}


def feature_names(modality: Modality) -> tuple[str, ...]:
    return tuple(signal_features(modality, np.empty((len(modality.channels), 0))))


def input_names(modality: Modality) -> tuple[str, ...]:
    """The features that models are given.

    How much was rejected is not one. It describes the recording, and a model that leaned on it would rate
    the fit of a device, and answer even where every measurement is withheld.
    """
    return tuple(name for name in feature_names(modality) if name not in OF_THE_RECORDING)


def window_features(
    windows: Windows, modalities: Iterable[str] | None = None, *, progress: Progress = no_progress
) -> "pd.DataFrame":
    """A row per window and a column ``<modality>_<feature>``; NaN where the modality is not present."""
    import pandas as pd

    signals = windows.chosen(modalities)
    columns: dict[str, Floats] = {}
    for done, (name, signal) in enumerate(signals.items()):
        names = feature_names(signal.modality)
        table = np.full((len(windows), len(names)), math.nan)
        present = np.flatnonzero(signal.present)
        for batch in batches(len(present), signal.modality, windows.window_s):
            progress(done + batch.start / len(present), len(signals), f"Features of {name}")
            for row, data in zip(present[batch], signal.read(present[batch]), strict=True):
                table[row] = list(signal_features(signal.modality, data).values())
        columns |= {f"{name}_{feature}": column for feature, column in zip(names, table.T, strict=True)}
    return pd.DataFrame(columns, index=range(len(windows)))


def why_withheld(signal: Signal, row: int, features: Features) -> str:
    """Why a window's signal lacks all its values or its main ones; empty if it has them."""
    if not signal.present[row]:
        return signal.reasons[row] or "not present"
    if signal.modality.kind == "gaze" and features["valid_share"] > 0 and math.isnan(features["spread"]):
        return UNPLACED  # the eyes were seen, and their points left out
    if signal.modality.kind == "gaze" and features["valid_share"] > 0 and eyes.is_head_worn(signal.modality):
        return "no fixations from a tracker that turns with the head"
    lacks_bands = signal.modality.kind == "eeg" and math.isnan(features["log_alpha"])
    if lacks_bands and not eeg.is_measurable(signal.read(row).shape[1], signal.rate_hz):
        return "window too short for band powers"
    for feature, reason in _WITHHELD.get(signal.modality.kind, {}).items():
        if math.isnan(features[feature]):
            return reason
    measured = (value for name, value in features.items() if name not in OF_THE_RECORDING)
    return "nothing to measure" if all(map(math.isnan, measured)) else ""


def _reasons(name: str, signal: Signal, features: "pd.DataFrame") -> Iterator[str]:
    names = feature_names(signal.modality)
    for row, values in enumerate(features[[f"{name}_{feature}" for feature in names]].to_numpy()):
        why = why_withheld(signal, row, dict(zip(names, values, strict=True)))
        yield why and f"{name}: {why}"


def feature_table(
    windows: Windows | str | Path,
    modalities: Iterable[str] | None = None,
    *,
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """The windows' own table, why values are missing, whether they are simulated, and then their features.

    ``rating`` is missing, not 0, where there was no answer.

    Args:
        windows: Windows, or a file made by ``write_windows``.
        modalities: The names of those to describe; all by default.
        progress: Called with ``(done, total, what)``.
    """
    windows = as_windows(windows)
    signals = windows.chosen(modalities)
    features = window_features(windows, signals, progress=progress)
    by_signal = [list(_reasons(name, signal, features)) for name, signal in signals.items()]
    withheld = ["; ".join(filter(None, (one[row] for one in by_signal))) for row in range(len(windows))]
    table = label_table(windows).assign(withheld=withheld, simulated=windows.simulated)
    table = table.join(features, rsuffix="_feature")
    table.attrs = {"rating_levels": windows.rating_levels, "high_from": windows.high_from}
    table.attrs |= windows.label.as_attributes() if windows.label else {}
    return table


def write_features(
    source: Path,
    out: Path,
    modalities: Iterable[str] | None = None,
    *,
    force: bool = False,
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """From a windows file to CSV or Parquet, by the ending of ``out``."""
    check_table_name(out)
    windows = open_windows(source)
    with output(out, "features", [source], force=force) as draft:
        table = feature_table(windows, modalities, progress=progress)
        draft.participants = set(windows.columns["participant"])
        write_table(table, draft.path)
    return table
