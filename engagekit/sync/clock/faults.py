"""What was wrong with a stream's stamps, and how that is told to the user."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.core.text import counted

_LISTED = 3


class Kind(Enum):
    """Each value is the thing that is counted, and the sentence about all of them."""

    STRAY = (
        "stray stamp",
        "{count} {where}, off by up to {largest}. The samples were timed by their neighbours",
    )
    UNTIMED = "sample", "left out {count} {where}, with stray stamps that are off by up to {largest}"
    OVERTAKEN = (
        "stretch",
        "its samples came out of order in {count} {where}, by up to {largest}, and were sorted",
    )
    STEP_BACK = (
        "step back",
        "its clock takes {count} {where}, by {total}. The samples were moved to follow on from each other",
    )
    STEP_FORWARD = (
        "step forwards",
        "its clock takes {count} {where}, by {total}. The samples were moved to close up",
    )
    FOLLOWED = (
        "sample",
        "moved {count} {where} by up to {largest}, along with a signal whose clock stepped",
    )
    ADRIFT = (
        "stretch",
        "the file does not show whether its clock also stamped the markers. If so, they are off by up to "
        "{largest} in {count} {where}",
    )
    MISPLACED = (
        "stretch",
        "samples may have been lost as its clock stepped: the file's order puts {count} {where} off by "
        "{largest} or more",
    )
    OVERLAP = "step back", "its times take {count} {where}, by {total}, which could not be undone"
    LOSS = "gap", "samples were lost, leaving {count} {where}, of {total}"
    BACKLOG = (
        "backlog",
        "{count} {where} arrived up to {largest} late, and the samples were put back in place",
    )
    HELD = "backlog", "{count} {where} arrived up to {largest} late, and the samples' own times are unknown"
    BURSTS = (
        "stretch",
        "its samples came in bursts about {largest} apart, at no steady rate, and were spread between them",
    )
    UNSTEADY = "stretch", "its stamps fit no steady rate in {count} {where}, lasting {total}"
    ROUNDED = "stretch", "it is stamped only to the whole second in {count} {where}"


STEPS = Kind.STEP_BACK, Kind.STEP_FORWARD
_PLURALS = {"step back": "steps back", "step forwards": "steps forwards", "stretch": "stretches"}


class TimingFault(NamedTuple):
    """Every place at which a stream has one kind of fault."""

    kind: Kind
    rows: Array
    """(n, 2): the first and the last sample of each place."""
    sizes_s: Floats
    spoils: bool = False
    """Whether the times between those samples remain in doubt."""
    spoils_the_rest: bool = False
    """Whether all later times do."""


def spoiled_spans(faults: Iterable[TimingFault], times_s: Floats) -> list[tuple[float, float]]:
    """The stretches that remain in doubt, in order, with those that touch joined."""
    joined: list[tuple[float, float]] = []
    spans_s = (
        (start_s, float(times_s[-1]) if fault.spoils_the_rest else end_s)
        for fault in faults
        if fault.spoils
        for start_s, end_s in _spans(fault, times_s).tolist()
    )
    for start_s, end_s in sorted(spans_s):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        else:
            joined.append((start_s, end_s))
    return joined


def sentence(fault: TimingFault, times_s: Floats) -> str:
    """One sentence for all its places, which are given in seconds from the stream's first sample."""
    noun, words = fault.kind.value
    count = len(fault.rows)
    spans_s = _spans(fault, times_s) - times_s[0]
    places_s = spans_s.mean(axis=1) if fault.kind in STEPS else spans_s[:, 0]
    more = f" and {count - _LISTED:,} more" if count > _LISTED else ""
    told = words.format(
        count=f"{count:,} {_PLURALS[noun]}" if count > 1 and noun in _PLURALS else counted(count, noun),
        where=f"(at {', '.join(f'{place_s:,.1f} s' for place_s in places_s[:_LISTED])}{more})",
        largest=_seconds(np.abs(fault.sizes_s).max()),
        total=_seconds(np.abs(fault.sizes_s).sum()) + (" in all" if count > 1 else ""),
    )
    where = "from there on" if fault.spoils_the_rest else "there"
    return f"{told}. Windows {where} are not usable." if fault.spoils else f"{told}."


def _spans(fault: TimingFault, times_s: Floats) -> Floats:
    return np.asarray(times_s[np.clip(fault.rows, 0, len(times_s) - 1)])


def _seconds(seconds: float) -> str:
    return f"{seconds:,.{0 if seconds >= 100 else 1 if seconds >= 1 else 2}f} s"
