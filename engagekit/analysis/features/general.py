"""Features that suit any channel, whatever it measures."""

import math

import numpy as np

from engagekit.analysis.features.basics import Features, rejected_share
from engagekit.core.streams import Floats
from engagekit.sync.windows import Modality


def distinct_labels(modality: Modality) -> list[str]:
    """The channels' labels, or their numbers if two share one."""
    labels = modality.channels
    return list(labels) if len(set(labels)) == len(labels) else [str(i + 1) for i in range(len(labels))]


def channel_features(modality: Modality, data: Floats) -> Features:
    """The mean and spread of each channel, and how fast it changes."""
    known, steps = np.isfinite(data), np.abs(np.diff(data))
    counts = known.sum(axis=1)
    means = np.where(known, data, 0).sum(axis=1) / counts
    sds = np.sqrt((np.where(known, data - means[:, None], 0) ** 2).sum(axis=1) / (counts - 1))
    changes = np.nansum(steps, axis=1) / np.isfinite(steps).sum(axis=1) * modality.rate_hz
    used = (counts > 1) & (sds > 0).any()
    table = np.where(used, [means, sds, changes], math.nan).T.tolist()
    features = {
        f"{label}_{name}": value
        for label, row in zip(distinct_labels(modality), table, strict=True)
        for name, value in zip(("mean", "sd", "change_per_s"), row, strict=True)
    }
    return features | {"rejected_share": rejected_share(data, used[:, None])}
