"""Which features a saved model was trained on.

Raise ``VERSION`` when a feature's values change. Adding one needs nothing, as models store the names.
Models of version 1 stored none, so theirs are listed here in the order that they had.
"""

import re

from engagekit.analysis.features.basics import rows_matching
from engagekit.analysis.features.eyes import EYELIDS, HEAD
from engagekit.analysis.features.general import distinct_labels
from engagekit.analysis.features.motion import sensors_of
from engagekit.sync.windows import Modality

VERSION = 2

_BANDS = ("delta", "theta", "alpha", "beta", "gamma")
_BEATS = ("hr_bpm", "sdnn_ms", "rmssd_ms", "pnn50", "regular_share")
_BLINKS = ("blinks_per_min", "blink_mean_s")
_PER_CHANNEL = ("mean", "sd", "change_per_s")
_PER_MOTION_SENSOR = ("spread", "magnitude_mean", "magnitude_sd", "change_per_s", "peak_hz")
_FIRST_NAMES = {
    "eeg": (
        *(f"{measure}_{band}" for measure in ("log", "relative") for band in _BANDS),
        *("engagement_index", "theta_beta_ratio"),
    ),
    "ecg": _BEATS,
    "ppg": (*_BEATS, "log_amplitude"),
    "hr": ("mean_bpm", "sd_bpm", "slope_per_min"),
    "eda": (
        *("tonic_mean", "tonic_slope_per_min", "phasic_sd", "responses_per_min", "response_sum_per_min"),
        *("log_level", "relative_sd", "relative_slope_per_min", "relative_change_per_s"),
    ),
    "temperature": ("mean", "sd", "slope_per_min", "change_per_s"),
    "gaze": (
        "valid_share",
        "spread",
        "speed",
        "fixations_per_min",
        "fixation_mean_s",
        "saccade_mean",
        *_BLINKS,
    ),
}
_CHANGED_SINCE_FIRST = {
    "eeg": ".*",
    "ecg": "(?!hr_bpm).*",
    "ppg": "(?!hr_bpm).*",
    "eda": "response.*",
    "gaze": "valid_share|blink.*|fixation.*|saccade.*",
}


def first_names(modality: Modality) -> tuple[str, ...]:
    """A modality's features in version 1."""
    kind, labels = modality.kind, modality.channels
    if kind == "motion":
        return tuple(f"{sensor}_{name}" for sensor in sensors_of(modality) for name in _PER_MOTION_SENSOR)
    if kind in _FIRST_NAMES:
        names = list(_FIRST_NAMES[kind])
    else:
        names = [f"{label}_{name}" for label in distinct_labels(modality) for name in _PER_CHANNEL]
    if kind == "eeg" and 1 < len(labels) <= 8:
        names += [f"{label.lower()}_log_{band}" for label in labels for band in _BANDS]
        if {"af7_log_alpha", "af8_log_alpha"} <= set(names):
            names.append("alpha_asymmetry")
    if kind == "gaze" and rows_matching(labels, HEAD):
        names += ["head_spread", "head_speed"]
    if kind == "face" and rows_matching(labels, EYELIDS):
        names += _BLINKS
    return tuple(dict.fromkeys(names))


def changed_since_first(modality: Modality, feature: str) -> bool:
    """Whether the same samples can give it another value than in version 1."""
    return bool(re.fullmatch(_CHANGED_SINCE_FIRST.get(modality.kind, ""), feature))
