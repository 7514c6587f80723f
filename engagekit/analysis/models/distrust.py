"""Telling a broken sensor from a working one, in windows that the quality rule let through.

There are three tests, and a sensor is trusted as far as it passes all. Trees learn to tell training windows
from corrupted copies of them. That finds faults like those, even where each measure alone looks usual. The
second test finds any fault that takes many measures far outside their range in training. The third objects
if only a few features leave their range, but the estimate rests on them: a temperature that is three degrees
off is useless, where an EEG with another offset is not.

New people are always somewhat unlike the old. So no test objects until a window stands out more than
nearly all windows did of the training people, when each was judged by what the others had taught.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.fft import irfft, rfft

from engagekit.analysis.models.base import Encoded, Examples
from engagekit.analysis.models.descriptors import by_channel, shape_and_summary
from engagekit.analysis.models.trees import leaves_of, pack_trees
from engagekit.core.arrays import count_true
from engagekit.core.streams import Array

_LEVEL, _LOG_SD = 0, 1
"""Places among a channel's checks, which begin with its summary and end with three shares."""
_SHARES = 3
_LEAST_SHARE_RANGE = 0.1
_LEVEL_WEIGHT = 0.5
"""Working sensors differ more in their level, from person to person, than in anything else."""
_FEATURES_AS_A_CHANNEL = 19
"""A table's features count as much, this many together, as the checks of one channel."""
_MARGIN = 0.2
"""How far outside its range a measure may lie unnoticed, as a share of that range."""
_WHOLLY_OUTSIDE = 0.5
"""A feature that lies this far outside its range, as a share of it, tells nothing that was learned."""
_LEAST_NOVELTY, _LEAST_VOTE, _LEAST_EXTRAPOLATION = 0.75, 0.5, 0.25
_USUAL_SHARE = 0.97
"""Of the windows of people who were left out, this share is fully trusted by each test."""
_COPIES = 200
_TREES_A_MEMBER = 10
_UNKNOWN = -1e6
"""What the trees are given for a measure that could not be taken."""


def signal_checks(data: Array, shape: Array, summary: Array) -> Array:
    """(N, C * D): each channel's summary, its kurtosis, and three shares that show a stuck or clipped signal.

    These are of samples equal to the one before, of samples at the extremes, and 1 for a flat line.
    """
    count = count_true(np.isfinite(data))
    least, most = (way.reduce(data, 2, keepdims=True) for way in (np.fmin, np.fmax))
    squares = shape * shape
    with np.errstate(all="ignore"):
        columns = [
            summary.reshape(*count.shape, -1),
            np.log(np.vecdot(squares, squares) / count),
            count_true(data[..., 1:] == data[..., :-1]) / count,
            count_true((data == least) | (data == most)) / count,
            np.where(count > 0, (least == most)[..., 0], np.nan),
        ]
    return by_channel(columns)


def fit_trust(
    examples: Examples, in_training: Array, importances: Sequence[Array], seed: int
) -> dict[str, Any]:
    """What :func:`trust_of` needs.

    Args:
        examples: The training windows.
        in_training: (N, members), which splits the people as for the networks.
        importances: For each modality, how much of its estimate rests on each feature. Each sums to 1.
        seed: Fixes the trees.
    """
    checks, present = _checks(examples), examples.presence()
    parts = [_layout(encoded) for encoded in examples.inputs.values()]
    weights, least_width = (np.concatenate(values) for values in zip(*parts, strict=True))
    sizes = [len(part) for part, _ in parts]
    state: dict[str, Any] = {"weights": weights, "starts": np.cumsum([0, *sizes[:-1]])}
    novelty = np.zeros(present.shape)
    for learned in in_training.T:
        novelty[~learned] = _novelty(state | _ranges(checks[learned], least_width), checks[~learned])
    state |= _ranges(checks, least_width) | {"usual_novelty": _usual(novelty, present, _LEAST_NOVELTY)}
    state["relied_on"] = _fit_extrapolation(examples, in_training, importances)
    if all(encoded.checks is not None for encoded in examples.inputs.values()):
        state["trees"] = _fit_trees(examples, in_training, state["starts"], np.random.default_rng(seed))
        votes = _votes(state["trees"], checks, present.shape[1]).transpose(0, 2, 1)[~in_training]
        state["usual_vote"] = _usual(votes, present, _LEAST_VOTE)
    return state


def trust_of(state: Mapping[str, Any], examples: Examples) -> Array:
    """(N, modalities), from 1 for a window like those of training to 0 for a broken or absent sensor."""
    checks, present = _checks(examples), examples.presence()
    doubt = _novelty(state, checks) / state["usual_novelty"] - 1
    relied_on = state["relied_on"]
    doubt = np.maximum(doubt, _extrapolation(relied_on, _features(examples)) / relied_on["usual"] - 1)
    if "trees" in state:
        votes, usual = _votes(state["trees"], checks, present.shape[1]).mean(2), state["usual_vote"]
        doubt = np.maximum(doubt, 2 * (votes - usual) / np.maximum(1 - usual, 1e-6))
    return np.asarray(present * (1 - doubt.clip(0, 1)))


def _checks(examples: Examples) -> Array:
    return np.hstack([e.features if e.checks is None else e.checks for e in examples.inputs.values()])


def _features(examples: Examples) -> Array:
    return np.hstack([encoded.features for encoded in examples.inputs.values()])


def _layout(encoded: Encoded) -> tuple[Array, Array]:
    """Each check's weight in its sensor's novelty, and the least width of its range."""
    if encoded.checks is None or encoded.series is None:
        count = encoded.features.shape[1]
        return np.full(count, min(1.0, _FEATURES_AS_A_CHANNEL / count)), np.zeros(count)
    channels = encoded.series.shape[1]
    weights = np.full((channels, encoded.checks.shape[1] // channels), 1 / channels)
    weights[:, _LEVEL] *= _LEVEL_WEIGHT
    least_width = np.zeros_like(weights)
    least_width[:, -_SHARES:] = _LEAST_SHARE_RANGE
    return weights.ravel(), least_width.ravel()


def _ranges(checks: Array, least_width: Array) -> dict[str, Array]:
    """From the 1st to the 99th percentile; NaN for a check that was never taken or never varied."""
    ordered, last = np.sort(checks, 0), np.maximum(np.isfinite(checks).sum(0) - 1, 0)
    low, high = np.take_along_axis(ordered, np.stack([last // 100, last - last // 100]), 0)
    width = np.maximum(high - low, least_width)
    return {"low": low, "high": high, "width": np.where(width > 1e-5 * (1 + np.abs(high)), width, np.nan)}


def _novelty(state: Mapping[str, Any], checks: Array) -> Array:
    """(N, modalities). By the logarithm, many measures that are off outweigh one that is far off."""
    return np.add.reduceat(np.log1p(_beyond_margin(state, checks)) * state["weights"], state["starts"], 1)


def _beyond_margin(ranges: Mapping[str, Any], values: Array) -> Array:
    outside = np.maximum(ranges["low"] - values, values - ranges["high"]) / ranges["width"]
    return np.asarray(np.fmax(outside - _MARGIN, 0))


def _fit_extrapolation(
    examples: Examples, in_training: Array, importances: Sequence[Array]
) -> dict[str, Any]:
    features, present = _features(examples), examples.presence()
    any_width = np.zeros(features.shape[1])
    state = {"weights": np.concatenate(importances), "starts": np.cumsum([0, *map(len, importances[:-1])])}
    held_out = np.zeros(present.shape)
    for learned in in_training.T:
        held_out[~learned] = _extrapolation(state | _ranges(features[learned], any_width), features[~learned])
    return state | _ranges(features, any_width) | {"usual": _usual(held_out, present, _LEAST_EXTRAPOLATION)}


def _extrapolation(state: Mapping[str, Any], features: Array) -> Array:
    """(N, modalities): the share of each estimate that rests on features outside their range."""
    outside = np.minimum(_beyond_margin(state, features) / (_WHOLLY_OUTSIDE - _MARGIN), 1)
    return np.add.reduceat(outside * state["weights"], state["starts"], 1)


def _usual(scores: Array, present: Array, least: float) -> Array:
    by_modality = zip(scores.T, present.T, strict=True)
    return np.array(
        [max(least, np.quantile(s[at], _USUAL_SHARE)) if at.any() else least for s, at in by_modality]
    )


def _votes(trees: Mapping[str, Array], checks: Array, modalities: int) -> Array:
    """(N, modalities, members): how much a member's trees take the window for corrupted."""
    votes = trees["value"][leaves_of(trees, np.nan_to_num(checks, nan=_UNKNOWN)), 0]
    return np.asarray(votes.reshape(len(checks), modalities, -1, _TREES_A_MEMBER).mean(3))


def _fit_trees(
    examples: Examples, in_training: Array, starts: Array, rng: np.random.Generator
) -> dict[str, Array]:
    from sklearn.ensemble import ExtraTreesRegressor

    trees, columns = [], []
    for encoded, present, start in zip(
        examples.inputs.values(), examples.present.values(), starts, strict=True
    ):
        assert encoded.series is not None
        assert encoded.checks is not None
        rows = np.flatnonzero(present)
        copied = rng.choice(rows if len(rows) else len(present), _COPIES)
        clean = encoded.checks[copied].reshape(_COPIES, encoded.series.shape[1], -1)
        broken = _corrupted_checks(encoded.series[copied], clean[..., _LOG_SD], rng)
        # The copies are made of rounded samples about zero, so their level and shares would give them away.
        used = np.arange(clean[0].size).reshape(clean[0].shape)[:, _LOG_SD:-_SHARES].ravel()
        checks = np.nan_to_num(np.vstack([encoded.checks[rows], broken])[:, used], nan=_UNKNOWN)
        is_copy = np.arange(len(checks)) >= len(rows)
        for learned in in_training[np.concatenate([rows, copied])].T:
            forest = ExtraTreesRegressor(
                _TREES_A_MEMBER, min_samples_leaf=2, max_features=0.4, random_state=rng.integers(2**31)
            )
            if learned.any():
                forest.fit(checks[learned], is_copy[learned])
            else:  # only the people left out wore the sensor
                forest.fit(checks[:1], [0])
            trees += forest.estimators_
            columns += [start + used] * _TREES_A_MEMBER
    return pack_trees(trees, columns)


def _corrupted_checks(shapes: Array, log_sds: Array, rng: np.random.Generator) -> Array:
    """The checks of windows that are replaced by noise, drowned in it, at a wrong gain, or full of spikes."""
    checks = []
    for rows in np.array_split(np.arange(len(shapes)), 10):  # all at once would take much memory
        data = np.stack([_corrupted(shape, rng) for shape in np.nan_to_num(shapes[rows].astype(np.float32))])
        data *= np.exp(log_sds[rows, :, None])
        checks.append(signal_checks(data, *shape_and_summary(data)))
    return np.vstack(checks)


def _corrupted(shape: Array, rng: np.random.Generator) -> Array:
    """One (C, T) window of unit SD."""
    fault = rng.choice(["replaced", "drowned", "gain", "spikes"], p=[0.4, 0.2, 0.25, 0.15])
    if fault == "gain":
        return np.asarray(shape * 10 ** (rng.choice([-1, 1]) * rng.uniform(0.7, 2)), np.float32)
    noise = rng.standard_normal(shape.shape, np.float32)
    if fault == "spikes":
        noise *= rng.random(shape.shape) < 0.03
        return np.asarray(shape + noise * 10 ** rng.uniform(1, 2), np.float32)
    if rng.random() < 0.5:  # between white and brown
        spectrum = rfft(noise)
        noise = irfft(spectrum / np.arange(1, spectrum.shape[1] + 1) ** rng.random(), shape.shape[1])
        noise /= np.sqrt(np.mean(noise**2))
    if fault == "replaced":
        return np.asarray(noise * 10 ** rng.uniform(-1, 1.5), np.float32)
    return np.asarray(shape + noise * 10 ** rng.uniform(0.3, 1.5), np.float32)
