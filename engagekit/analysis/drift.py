"""Whether a finding could come from the passing of time alone.

A sensor that warms up or dries out follows any rating that rises or falls through a session. No reference
knows the time in the session, so the sensor would beat them all.
"""

from collections.abc import Mapping

import numpy as np

from engagekit.analysis import metrics
from engagekit.analysis.columns import numbers_in
from engagekit.analysis.examples import groups_of, viewings_in_order
from engagekit.analysis.scoring import Repeat, Tested
from engagekit.analysis.uncertainty import SIGNIFICANT, Jackknifed, jackknife, mean_of
from engagekit.core.streams import Array


def may_be_drift(tested: Tested, columns: Mapping[str, Array]) -> bool:
    """The ratings have a trend through the session, and the model follows nothing in them but that."""
    onsets_s = numbers_in(columns, "onset_s")
    if not np.isfinite(onsets_s[tested.rows]).all():
        return False
    session, place = np.zeros((2, len(onsets_s)))
    for number, rows in enumerate(groups_of(columns, ("participant", "session"))):
        session[rows] = number
    place[np.concatenate(viewings_in_order(columns))] = np.arange(len(place))
    by_repeat = [
        [_correlations(repeat, *pair, session, place) for pair in _followed(repeat)]
        for repeat in tested.repeats
    ]
    trends = [mean_of([each["trend"] for each in repeats]) for repeats in zip(*by_repeat, strict=True)]
    if not any(trend.p(trend.variance) < SIGNIFICANT for trend in trends):
        return False
    beyond = mean_of([each["beyond"] for repeat in by_repeat for each in repeat])
    return not (beyond.value > 0 and beyond.p(beyond.variance) < SIGNIFICANT)


def _followed(repeat: Repeat) -> list[tuple[Array, Array]]:
    """The ratings and their estimates, or a pair for each class without an order that occurs."""
    if repeat.examples.categories:
        return [(truth, scores) for truth, scores in repeat.against_rest if truth.any()]
    return [(repeat.truth, repeat.outcome.prediction.rating)]


def _correlations(
    repeat: Repeat, ratings: Array, estimates: Array, session: Array, place: Array
) -> dict[str, Jackknifed]:
    """Of the ratings: with time, and with the estimate once each session's line is taken from both."""
    rows = repeat.outcome.rows
    group = np.unique(repeat.stretch * (session.max() + 1) + session[rows], return_inverse=True)[1]
    time, truth, estimate = (metrics.within(values, group) for values in (place[rows], ratings, estimates))

    def less_its_line(values: Array) -> Array:
        slopes = np.bincount(group, time * values) / np.bincount(group, time * time).clip(min=1e-9)
        return metrics.within(values - slopes[group] * time, group)

    truth_left, estimate_left = less_its_line(truth), less_its_line(estimate)
    return jackknife(
        repeat.person,
        lambda kept: {
            "trend": metrics.within_r(truth[kept], time[kept]),
            "beyond": metrics.within_r(truth_left[kept], estimate_left[kept]),
        },
    )
