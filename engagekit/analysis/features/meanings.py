"""Each feature in a few words, with its unit, for a codebook."""

import re

from engagekit.sync.windows import Modality

_BAND = "(delta|theta|alpha|beta|gamma)"
_BANDS_HZ = {
    "delta": "1 to 4",
    "theta": "4 to 8",
    "alpha": "8 to 13",
    "beta": "13 to 30",
    "gamma": "30 to 45",
}
_OWN = "the signal's unit"
_MEANINGS = {  # by a pattern for the name; the first that fits is given
    "rejected_share": ("Share of what was recorded that the features leave out", ""),
    "noisy_share": ("Share of the recorded time that does not count for the heart rate", ""),
    "regular_share": ("Share of the beat intervals that are normal", ""),
    "normal_pairs": ("Number of differences between neighbouring normal beat intervals", ""),
    "hr_bpm": ("Heart rate", "1/min"),
    "sdnn_ms": ("Standard deviation of the normal beat intervals", "ms"),
    "rmssd_ms": ("Root mean square difference between neighbouring normal beat intervals", "ms"),
    "pnn50": ("Share of the differences between neighbouring normal beat intervals over 50 ms", ""),
    "breaths_per_min": ("Breathing rate, from the shape of the beats", "1/min"),
    "breathing_clarity": ("Share of the periodogram near the breathing rate", ""),
    "log_amplitude": ("Standard deviation of the pulse wave", f"log10 of {_OWN}"),
    "mean_bpm": ("Mean of the device's heart rate", "1/min"),
    "sd_bpm": ("Standard deviation of the device's heart rate", "1/min"),
    f"log_{_BAND}": ("Power from {band} Hz, as the mean over the electrodes", "log10 µV²"),
    f"relative_{_BAND}": ("Share of the power in all bands that lies from {band} Hz", ""),
    f".+_log_{_BAND}": ("Power from {band} Hz at this electrode", "log10 µV²"),
    "engagement_index": ("Beta power over the sum of alpha and theta power", ""),
    "theta_beta_ratio": ("Theta power over beta power", ""),
    "alpha_asymmetry": ("Logarithm of alpha power at AF8, less that at AF7", ""),
    "blinks_per_min": ("Blink rate", "1/min"),
    "blink_mean_s": ("Mean length of a blink", "s"),
    "tonic_mean": ("Mean skin conductance under 0.05 Hz", "µS"),
    "tonic_slope_per_min": ("Slope of skin conductance under 0.05 Hz", "µS/min"),
    "phasic_sd": ("Standard deviation of skin conductance from 0.05 to 1 Hz", "µS"),
    "responses_per_min": ("Rate of skin conductance responses", "1/min"),
    "response_sum_per_min": ("Summed height of skin conductance responses", "µS/min"),
    "log_level": ("Skin conductance level", "log10 µS"),
    "relative_sd": ("Standard deviation, relative to the level", ""),
    "relative_slope_per_min": ("Slope, relative to the level", "1/min"),
    "relative_change_per_s": ("Mean absolute change, relative to the level", "1/s"),
    "valid_share": ("Share of the tracked time with a gaze point", ""),
    "fixations_per_min": ("Fixation rate", "1/min"),
    "fixation_mean_s": ("Mean length of a fixation", "s"),
    "saccade_mean": ("Mean distance from one fixation to the next", _OWN),
    "(?:.+_)?spread": ("Root mean square distance from the mean", _OWN),
    "(?:.+_)?speed": ("Path length a second", f"{_OWN}/s"),
    ".+_magnitude_mean": ("Mean length of the vector", _OWN),
    ".+_magnitude_sd": ("Standard deviation of the vector's length", _OWN),
    ".+_peak_hz": ("Strongest frequency from 0.3 Hz up", "Hz"),
    "slope_per_min": ("Slope", f"{_OWN}/min"),
    "(?:.+_)?change_per_s": ("Mean absolute change", f"{_OWN}/s"),
    "(?:.+_)?mean": ("Mean", _OWN),
    "(?:.+_)?sd": ("Standard deviation", _OWN),
}


def meaning_of(modality: Modality, feature: str) -> tuple[str, str]:
    """What it is, and its unit. The signal's own is named if all its channels have the same."""
    units = set(modality.units)
    own = (units.pop() if len(units) == 1 else "") or _OWN
    for pattern, (words, unit) in _MEANINGS.items():
        if found := re.fullmatch(pattern, feature):
            return words.format(band=found.lastindex and _BANDS_HZ[found[1]]), unit.replace(_OWN, own)
    return feature, ""
