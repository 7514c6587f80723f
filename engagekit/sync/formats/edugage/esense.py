"""Undoing the byte swap in the release's earbud columns.

The two bytes of each reading changed places in the recorder, which took the wrong byte order. As a
result a calm signal jumps across the whole range. Swapping back makes such a signal far
smoother and a sound one far rougher, which is how the two are told apart.

The recorder also subtracted an unrecorded constant from each accelerometer axis. Smoothness gives that
constant, except for whole steps of 1/32 g in the resting level: two recordings that differ by such a step
can leave the same file. The resting level, which is gravity, has to come from physics.
"""

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.channels.units import GRAVITY_M_S2

_COUNTS_PER_G = 8192
_COUNTS_PER_DEGREE_S = 65.5
_LEVEL_STEP_G = 256 / _COUNTS_PER_G
_PAIRS = 6000
"""How many neighbouring readings a trial is judged on."""
_TURN_ROWS = 25


def repair_rotation(degrees_s: Floats) -> Floats | None:
    """The true (n, 3) gyroscope readings, or None if these are not swapped."""
    whole = np.isfinite(degrees_s).all(axis=1)
    words = _words(degrees_s[whole] * _COUNTS_PER_DEGREE_S)
    if not _much_smoother(true := words.astype(np.int16).byteswap(), words):
        return None
    repaired = np.full(degrees_s.shape, np.nan)
    repaired[whole] = true / _COUNTS_PER_DEGREE_S
    return repaired


def repair_acceleration(m_s2: Floats, degrees_s: Floats, times_s: Floats) -> tuple[Floats, bool] | None:
    """The true (n, 3) acceleration in g and whether gravity's direction is known; None if not swapped.

    Where the head's turns do not reveal the direction, each axis is given an equal share of 1 g.
    """
    whole = np.isfinite(m_s2).all(axis=1) & np.isfinite(degrees_s).all(axis=1)
    counts = m_s2[whole] / GRAVITY_M_S2 * _COUNTS_PER_G
    if len(counts) < 2:
        return None
    words = _words(counts - counts[0])  # the constant need not be a whole number of counts
    true = np.stack([_unswap(axis) for axis in words.T], axis=1)
    if not _much_smoother(true, words):
        return None
    g = true / _COUNTS_PER_G
    shift = _gravity_shift(g, np.radians(degrees_s[whole]), times_s[whole])
    repaired = np.full(m_s2.shape, np.nan)
    if shift is None:
        repaired[whole] = g - np.median(g, axis=0) + 3**-0.5
    else:
        repaired[whole] = g + np.rint(shift / _LEVEL_STEP_G) * _LEVEL_STEP_G
    return repaired, shift is not None


def _words(counts: Floats) -> Array:
    return np.asarray(np.rint(np.clip(counts, -(2**17), 2**17)), dtype=np.int32)


def _much_smoother(these: Array, those: Array) -> bool:
    these_steps, those_steps = (np.abs(np.diff(x.astype(np.int32), axis=0)).sum() for x in (these, those))
    return bool(4 * these_steps < those_steps)


def _unswap(words: Array) -> Array:
    """One axis in true counts, up to a multiple of 256: the smoothest of the offsets that fit 16 bits."""
    first = np.linspace(0, len(words) - 2, min(_PAIRS, len(words) - 1)).astype(int)
    before, after = words[first].astype(np.int16), words[first + 1].astype(np.int16)

    def smoothest(offsets: Array) -> int:
        tried = offsets.astype(np.int16)[:, None]
        steps = ((after + tried).byteswap() - (before + tried).byteswap()).astype(np.float32)
        return int(offsets[np.einsum("ij,ij->i", steps, steps).argmin()])

    lowest = -(2**15) - int(words.min())
    highest = max(lowest, 2**15 - 1 - int(words.max()))
    if highest - lowest > 512:
        near = smoothest(np.arange(lowest, highest + 1, 256))
        lowest, highest = max(lowest, near - 256), min(highest, near + 256)
    true = (words + smoothest(np.arange(lowest, highest + 1))).astype(np.int16).byteswap()
    return np.asarray(true - true[0], dtype=np.int32) + int(true[0])  # 16-bit differences undo any wrap


def _gravity_shift(g: Floats, radians_s: Floats, times_s: Floats) -> Floats | None:
    """The constant to add so that the acceleration turns as the gyroscope says gravity must.

    With ``g + shift`` as gravity, ``dg/dt = -w x (g + shift)``, which is linear in the shift. The answer
    is trusted only if it explains most of the movement and leaves about 1 g at rest.
    """
    if len(g) < 20 * _TURN_ROWS:
        return None
    rest = np.median(g, axis=0)
    steps_s = np.diff(times_s)
    steps_s[steps_s > 0.2] = np.nan  # no turn is followed across a dropout
    turned = (radians_s[1:] + radians_s[:-1] - 2 * np.median(radians_s, axis=0)) / 2 * steps_s[:, None]

    def over_turns(rows: Floats) -> Floats:
        return np.asarray(rows[: len(rows) // _TURN_ROWS * _TURN_ROWS].reshape(-1, _TURN_ROWS, 3).sum(axis=1))

    angles = over_turns(turned)
    moved = over_turns(np.diff(g, axis=0) + np.cross(turned, (g[1:] + g[:-1]) / 2 - rest))
    unbroken = np.isfinite(angles).all(axis=1)
    design = -np.cross(angles[unbroken][:, None, :], np.eye(3)).transpose(0, 2, 1).reshape(-1, 3)
    target = moved[unbroken].ravel()
    gravity = np.linalg.lstsq(design, target)[0]
    explained = np.sum((design @ gravity - target) ** 2) < 0.5 * np.sum(target**2)
    length = float(np.linalg.norm(gravity))
    return np.asarray(gravity / length - rest) if explained and 0.8 < length < 1.2 else None
