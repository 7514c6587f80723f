"""Taking a person's resting values out of what a model is given.

Values are only subtracted. A rest gives one window or a few, which cannot tell a spread to divide by. What
has no resting value becomes missing, so that a model never sees corrected and uncorrected values together.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from engagekit.analysis.models import Encoded, Examples, Model
from engagekit.analysis.models.scaling import finite_mean
from engagekit.analysis.table_input import is_table
from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.core.text import counted
from engagekit.sync.windows import Windows
from engagekit.sync.windows.windows import SessionKey

_MOST_NAMED = 8


@dataclass(frozen=True, slots=True, eq=False)
class RestingValues:
    """One session's, by modality: the median over its usable baseline windows, and NaN without any."""

    features: dict[str, Array]
    levels: dict[str, Array]
    """(C, 1): each channel's mean, for a model that reads the samples in their own units."""

    def covers(self, modality: str) -> bool:
        """Whether anything of it can be corrected."""
        return bool(
            np.isfinite(self.features[modality]).any() or np.isfinite(self.levels.get(modality, [])).any()
        )


def required_baseline(windows: Windows) -> Windows:
    """The windows' baseline. Raises, with what to do, if they have none."""
    if is_table(windows):
        raise InputError(
            "A table of features holds no baseline. Give the windows instead, or subtract each person's "
            "resting values from the table yourself and leave normalise out."
        )
    if windows.baseline is None:
        raise InputError(
            f"There is no resting baseline in {windows.path or 'these windows'}, and --normalise baseline, "
            "or a model that was trained with it, needs one. If the study recorded a rest, cut "
            "the windows again from whole sessions. Otherwise train or evaluate without it."
        )
    windows.check_baseline()
    return windows.baseline


def resting_values(model: Model, rest: Examples, rows: Array) -> RestingValues:
    """From these ``rows`` of the baseline windows, which are NaN where a signal was unusable."""
    return RestingValues(
        {name: resting_median(encoded.features[rows]) for name, encoded in rest.inputs.items()},
        {
            name: resting_median(finite_mean(encoded.series[rows], 2))
            for name, encoded in rest.inputs.items()
            if encoded.series is not None and not model.standardises_series
        },
    )


def resting_median(values: Array) -> Array:
    """Over the first axis. numpy's own warns where nothing is known."""
    known = np.isfinite(values).any(0)
    median = np.full(values.shape[1:], np.nan)
    if known.any():
        median[known] = np.nanmedian(values[:, known], 0)
    return median


def subtract(examples: Examples, rows: Array, resting: RestingValues) -> None:
    """Correct these ``rows``, which are of one session, in place."""
    for name, encoded in examples.inputs.items():
        encoded.features[rows] -= resting.features[name]
        if encoded.series is not None and name in resting.levels:
            encoded.series[rows] -= resting.levels[name]
        lost = rows[~has_values(encoded.take(rows))]
        examples.present[name][lost] = False
        for values in (encoded.series, encoded.checks):
            if values is not None:
                values[lost] = np.nan


def has_values(encoded: Encoded) -> Array:
    """(N,): whether a model has anything to read in each window."""
    if encoded.features.shape[1] or encoded.series is None:
        return np.asarray(np.isfinite(encoded.features).any(1))
    return np.asarray(np.isfinite(encoded.series).any((1, 2)))


def baseline_notes(windows: Windows, modalities: Iterable[str]) -> list[str]:
    """Whose signals were left out for want of a resting value."""
    if (rest := windows.baseline) is None:
        return []
    without: list[SessionKey] = []
    unusable: dict[str, list[SessionKey]] = {name: [] for name in modalities if name in windows}
    sessions = windows.baseline_sessions()
    for session, (rows, resting_rows) in sessions.items():
        if not len(resting_rows):
            without.append(session)
            continue
        for name, lacking in unusable.items():
            at_rest = name in rest and rest.signals[name].present[resting_rows].any()
            if windows.signals[name].present[rows].any() and not at_rest:
                lacking.append(session)
    notes = [
        f"{name} was not usable during the baseline of {_named(lacking, sessions)}, so it counts as absent "
        "from their windows."
        for name, lacking in unusable.items()
        if lacking
    ]
    if without:
        count = sum(len(sessions[session][0]) for session in without)
        notes.insert(
            0,
            f"There is no baseline for {_named(without, sessions)}, so every signal counts as absent from "
            f"their {counted(count, 'window')}.",
        )
    return notes


def _named(some: list[SessionKey], sessions: Mapping[SessionKey, object]) -> str:
    """A session is named only where someone has several."""
    several = len({session[0] for session in sessions}) < len(sessions)
    names = [f"{session[0]} (session {session[1]})" if several else session[0] for session in some]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
