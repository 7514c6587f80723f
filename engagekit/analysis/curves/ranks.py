"""How high a group is at each point, with each person's values ranked among themselves.

So neither a baseline nor an outlier matters. A point's p is the larger of two: Student's, which a rare event
cannot fool, and one by the ranks' own spread, which unanimity among a few cannot fool.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from engagekit.analysis.curves.pooling import mean_where_known, standard_errors
from engagekit.analysis.curves.values import FEWEST_PEOPLE
from engagekit.core.streams import Floats

FEWEST_POINTS = 3


def _centred_ranks(values: Floats) -> Floats:
    ranks = pd.DataFrame(values).rank(axis=1).to_numpy()
    counts = np.isfinite(values).sum(1, keepdims=True)
    return np.where(counts >= FEWEST_POINTS, ranks / (counts + 1) - 0.5, math.nan)


def _z(ranks: Floats) -> Floats:
    known = np.isfinite(ranks)
    spread = known.T @ np.nan_to_num(mean_where_known(ranks**2, 1))
    enough = (known.sum(0) >= FEWEST_PEOPLE) & (spread > 0)
    return np.asarray(np.nansum(ranks, 0) / np.sqrt(np.where(enough, spread, math.nan)))


def z_of_points(values: Floats) -> Floats:
    """Of (people, points): the sum of the ranks over its spread by chance. 0 where there are too few."""
    return np.nan_to_num(_z(_centred_ranks(values)))


def p_of_points(values: Floats) -> Floats:
    """Of (people, points): one-sided, against a person's value there being like any other of theirs."""
    ranks = _centred_ranks(values)
    mean, error, people = standard_errors(ranks)
    with np.errstate(all="ignore"):
        p = np.maximum(stdtr(people - 1, -mean / error), ndtr(-_z(ranks)))
    return np.where(np.isfinite(p), p, 1.0)
