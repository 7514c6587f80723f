"""A strap's packets for a series of true beats, as they would arrive."""

from typing import NamedTuple

import numpy as np


class Heard(NamedTuple):
    arrival_s: np.ndarray
    intervals_ms: np.ndarray
    true_s: np.ndarray
    """When each interval's beat really was."""
    packets_s: np.ndarray
    fresh: np.ndarray
    """False for the intervals of a repeated packet."""


def heard(beats_s, seed=0, *, erratic=False, faults=0.0, period_s=1.0):
    """A packet a second from a clock that is 60 ppm off, 40 ms late on average or else 0 to 2 s."""
    rng = np.random.default_rng(seed)
    intervals_ms = np.diff(np.rint(beats_s * (1 + 60e-6) * 1024)) * 1000 / 1024
    due_s = np.arange(beats_s[0] + rng.uniform(), beats_s[-1] + period_s, period_s * (1 + 60e-6))
    delays_s = rng.uniform(0, 2, len(due_s)) if erratic else rng.exponential(0.04, len(due_s))
    came_s = np.maximum.accumulate(due_s + delays_s) + np.arange(len(due_s)) * 1e-6
    ends = np.searchsorted(beats_s[1:], due_s, "right")
    rows, packets_s = [], []
    for at_s, first, end, luck in zip(came_s, [0, *ends[:-1]], ends, rng.random(len(ends)), strict=True):
        for copy in range(0 if luck < faults else 2 if luck > 1 - faults else 1):
            packets_s.append(at_s + copy * 1e-7)
            rows += [(packets_s[-1], intervals_ms[i], beats_s[i + 1], not copy) for i in range(first, end)]
    *columns, fresh = np.array(rows).T
    return Heard(*columns, np.array(packets_s), fresh.astype(bool))
