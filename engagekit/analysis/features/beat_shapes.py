"""Timing beats, and telling odd ones, by comparing each with the window's median beat."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engagekit.core.streams import Array, Floats


class Matches(NamedTuple):
    positions: Floats
    """Where the median beat fits best, in samples and finer than one."""
    likeness: Floats
    """The correlation with the median beat."""
    residuals: Floats
    """(beats, samples): how each differs from the median beat, scaled so that the median beat's norm is 1."""


def _between_samples(peaks: Array, wave: Floats) -> Floats:
    """Where a parabola through each peak tops out: one sample can be as large as RMSSD itself."""
    left, top, right = (wave.take(peaks + step, mode="clip") for step in (-1, 0, 1))
    curvature = np.minimum(left - 2 * top + right, -1e-100)  # a flat top must not divide by zero
    return np.asarray(peaks + np.clip(0.5 * (left - right) / curvature, -0.5, 0.5))


def highest_near(wave: Floats, places: Array, reach: int) -> Array:
    """The index of the highest sample around each place."""
    around = np.clip(places[:, None] + np.arange(-reach, reach + 1), 0, len(wave) - 1)
    return np.asarray(around[np.arange(len(places)), wave[around].argmax(axis=1)])


def match_beats(wave: Floats, beats: Array, before: int, after: int, reach: int) -> Matches:
    """Compare the stretch around each of two or more beats, which may move by ``reach``. All are in samples.

    The median is taken of the beats that end the longer intervals. Premature beats are never among those,
    even where every other beat is one.
    """
    offsets, steps = np.arange(-before, after + 1), np.diff(beats)
    unhurried = np.append(False, steps >= np.median(steps))
    template = np.median(wave.take(beats[unhurried, None] + offsets, mode="clip"), axis=0)
    fit = np.correlate(np.pad(wave, (before, after)), template - template.mean())
    positions = _between_samples(highest_near(fit, beats, reach), fit)
    shapes = ndimage.map_coordinates(wave, [positions[:, None] + offsets], mode="nearest")
    shapes -= shapes.mean(axis=1, keepdims=True)
    template = np.median(shapes[unhurried], axis=0)
    norms, norm = np.linalg.norm(shapes, axis=1), np.linalg.norm(template)
    return Matches(positions, shapes @ template / (norms * norm), (shapes - template) / norm)
