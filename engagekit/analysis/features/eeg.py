"""EEG band powers, the ratios built on them, and the blink rate."""

import math

import numpy as np
from scipy import fft

from engagekit.analysis.features.basics import (
    Features,
    log10,
    ratio,
    rejected_share,
    rows_matching,
    upper_median,
)
from engagekit.analysis.features.eeg_artefacts import SlowWaves
from engagekit.analysis.features.electrodes import blink_groups, mirrors
from engagekit.core.arrays import sliding
from engagekit.core.streams import Array, Floats
from engagekit.sync.quality import assess
from engagekit.sync.windows import Modality

BANDS_HZ = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
_SEGMENT_S = 2.0
_LEAST_CLEAN_SHARE = 0.25  # of a segment; a shorter scrap blurs the bands into each other
_BURST_FACTOR = 4.0
_MOST_MISSING_SHARE = 1 / 3
_MOST_CHANNELS_LISTED = 8


def band_powers(data: Array, weights: Array, rate_hz: float) -> tuple[Floats, Floats]:
    """(C, bands) in squared units, and the share of each channel's clean time that they rest on.

    This is Welch's method with Hann segments of 2 s, whose taper is multiplied by the ``weights`` of the
    samples: 22 blinks a minute leave hardly a whole segment clean. A segment is left out if it still has
    four times the channel's usual power, as when the jaw is clenched. Its own alpha does not count against
    it, since closing the eyes raises that more.
    """
    length = min(data.shape[1], int(_SEGMENT_S * rate_hz))
    segments, clean = (
        sliding(values.astype(np.float32, copy=False), length)[:, :: length // 2]
        for values in (data, weights)
    )
    hann = np.hanning(length + 1)[:-1].astype(np.float32)
    tapers = clean * hann
    levels = np.vecdot(segments, clean) / np.maximum(clean.sum(axis=2), 1)
    spectra = fft.rfft((segments - levels[..., None]) * tapers)
    hz = fft.rfftfreq(length, 1 / rate_hz)
    in_band = np.array([(hz >= low) & (hz < high) for low, high in BANDS_HZ.values()], np.float32)
    energies = (spectra.real**2 + spectra.imag**2) @ in_band.T * (2 / length)  # (C, segments, bands)
    sizes = np.vecdot(tapers, tapers)
    totals = np.where(sizes >= _LEAST_CLEAN_SHARE * (hann @ hann), energies.sum(axis=2) / sizes, math.nan)
    usual = np.array([[upper_median(channel[channel > 0])] for channel in totals])
    alpha = energies[..., list(BANDS_HZ).index("alpha")] / sizes
    kept = (totals > 0) & (totals - alpha <= _BURST_FACTOR * usual)
    kept_size = (sizes * kept).sum(axis=1, dtype=np.float64)
    powers = np.where(kept[..., None], energies, 0).sum(axis=1) / kept_size[:, None]
    powers[:, [high > rate_hz / 2 for _, high in BANDS_HZ.values()]] = math.nan
    return powers, np.nan_to_num(kept_size / sizes.sum(axis=1, dtype=np.float64))


def _summary(modality: Modality, powers: Floats) -> dict[str, float]:
    """Each band's mean over the head.

    Ears and forehead differ severalfold, so the mean of whichever electrodes work would jump. A bad one is
    replaced by its counterpart on the other side, and with too much of the head missing there is no summary.
    """
    filled = np.where(np.isfinite(powers), powers, powers[list(mirrors(modality.channels))])
    filled = np.delete(filled, rows_matching(modality.channels, "aux"), axis=0)
    good = filled[np.isfinite(filled[:, 0])]
    if not len(good) or len(filled) - len(good) > _MOST_MISSING_SHARE * len(filled):
        return dict.fromkeys(BANDS_HZ, math.nan)
    return dict(zip(BANDS_HZ, good.mean(axis=0).tolist(), strict=True))


def _gaps_bridged(data: Floats, known: Array) -> Array:
    """Each channel from 0, with straight lines across its gaps so that filters can run."""
    filled = np.zeros(data.shape, np.float32)
    for row, channel, has in zip(filled, data, known, strict=True):
        if has.all():
            row[:] = channel - channel[0]
        elif has.any():
            row[:] = np.interp(np.arange(len(has)), np.flatnonzero(has), channel[has] - channel[has][0])
    return filled


def is_measurable(samples: int, rate_hz: float) -> bool:
    """Whether a window is long enough, and sampled fast enough, for any band."""
    return samples >= max(8, rate_hz / 2) and rate_hz >= 2 * BANDS_HZ["delta"][1]


def _measure(modality: Modality, data: Floats) -> tuple[Floats, float, float]:
    """(C, bands) powers with NaN for a bad electrode, blinks a minute, and the share that was rejected."""
    rate_hz, known = modality.rate_hz, np.isfinite(data)
    if not is_measurable(data.shape[1], rate_hz):
        return np.full((len(data), len(BANDS_HZ)), math.nan), math.nan, rejected_share(data, np.zeros(1))
    good = np.array([not reason for reason in assess("eeg", data, rate_hz).channels])
    filled = _gaps_bridged(data, known)
    waves = SlowWaves(filled, known, rate_hz)
    groups = [[row for row in group if good[row]] for group in blink_groups(modality.channels)]
    blinks_s = waves.blinks_s(groups)
    # Without the electrodes that show blinks best, only the larger ones would be counted.
    minutes = known[groups[0]].any(axis=0).sum() / rate_hz / 60 if groups else 0
    weights = waves.weights(blinks_s) * good[:, None]
    powers, kept_shares = band_powers(filled, weights, rate_hz)
    return (
        powers,
        ratio(len(blinks_s), minutes),
        rejected_share(data, weights * kept_shares[:, None].astype(np.float32)),
    )


def eeg_features(modality: Modality, data: Floats) -> Features:
    """Over the whole head; on a headband, also for each electrode that passes the quality rule."""
    powers, blinks_per_min, rejected = _measure(modality, data)
    band = _summary(modality, powers)
    total = sum(power for name, power in band.items() if name != "gamma" or power > 0)
    features = {f"log_{name}": log10(power) for name, power in band.items()}
    features |= {f"relative_{name}": ratio(power, total) for name, power in band.items()}
    features["engagement_index"] = ratio(band["beta"], band["alpha"] + band["theta"])
    features["theta_beta_ratio"] = ratio(band["theta"], band["beta"])
    if 1 < len(data) <= _MOST_CHANNELS_LISTED:
        for label, row in zip(modality.channels, powers.tolist(), strict=True):
            features |= {f"{label.lower()}_log_{n}": log10(p) for n, p in zip(BANDS_HZ, row, strict=True)}
    if {"af7_log_alpha", "af8_log_alpha"} <= features.keys():
        features["alpha_asymmetry"] = features["af8_log_alpha"] - features["af7_log_alpha"]
    if blink_groups(modality.channels):
        features["blinks_per_min"] = blinks_per_min
    return features | {"rejected_share": rejected}
