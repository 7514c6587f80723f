"""The quick array helpers, against numpy's and Python's own ways to the same answers."""

from itertools import groupby

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from engagekit.core.arrays import count_true, runs, sliding


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 3000])
def test_runs_and_counts_of_a_mask(length):
    masks = np.array([0, 0.5, 1])[:, None] > np.random.default_rng(length).random((length, 3, 2)).T
    assert count_true(masks).tolist() == masks.sum(axis=2).tolist()
    for mask in masks[0]:
        groups = [list(places) for true, places in groupby(range(length), mask.__getitem__) if true]
        assert runs(mask).tolist() == [[places[0], places[-1] + 1] for places in groups]


@pytest.mark.parametrize("length", [1, 4, 10])
def test_sliding_stretches_of_any_layout(length):
    values = np.arange(100.0).reshape(10, 10)
    for channels in (values, values.T, values[:, ::-1], values[::3], values[:1].astype(np.float32)):
        stretches = sliding(channels, length)
        np.testing.assert_array_equal(stretches, sliding_window_view(channels, length, axis=1), strict=True)
        assert not stretches.flags.writeable
