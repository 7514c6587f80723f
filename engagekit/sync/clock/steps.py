"""Steps of the clock that stamped a stream, which its clock offsets do not show.

Arrivals never go back, so where they seem to, the clock was set back. A step forwards looks like a loss,
unless it undoes a step back, or the file shows that the recorder did not have to wait for what followed.
"""

from itertools import pairwise

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import LATE_S, LATENCY_SHIFT_S, STEP_ERROR, second_starts
from engagekit.sync.clock.faults import Kind, TimingFault
from engagekit.sync.clock.losses import lasting_falls
from engagekit.sync.clock.spans import UNRELATED_S

SET_BACK_S = 0.1
"""Stamps that go back by less than this only jitter."""
WRITTEN_WITHIN_S = 1.0
"""How well the order of the file tells when a sample reached the recorder."""
_SETTLED_S, _SETTLED_PACKETS = 1.5, 6  # over which the least lag is taken on each side of a step
_NEARBY = 8  # the jumps on each side among which a step's opposite is looked for
_RECURRING = 3  # this many of a kind are no chance
_JITTERS = 4


def find_steps(
    lasts: Array, arrival_s: Floats, period_s: float, written: Floats, *, exact: bool
) -> tuple[Array, Floats]:
    """The first sample after each step, and by how much the clock stepped: 0 where a loss may hide that.

    Args:
        lasts: The last sample of each packet.
        arrival_s: Its stamp.
        period_s: The time per sample.
        written: Rows of a count of samples, and a time on the recorder's clock when the file held that many.
        exact: The stamps hold no delays, so the two beside a step tell its size.
    """
    lag_s, packet_s = arrival_s - lasts * period_s, period_s * (lasts[-1] + 1) / len(lasts)
    waits_s = np.diff(arrival_s)
    # Stamps that jitter both ways go back all the time, and a step must stand out from that.
    jitter_s = -_JITTERS * float(np.quantile(waits_s, 0.02, method="higher")) if len(waits_s) > 100 else 0.0
    back = waits_s < -max(SET_BACK_S, jitter_s)
    # A step that is shorter than a packet only makes the next ones seem early.
    back[lasting_falls(lag_s, second_starts(lasts * period_s), max(LATE_S, jitter_s)) - 1] = True
    jumps = np.flatnonzero(back | (np.diff(lag_s) > max(LATE_S, jitter_s))) + 1
    sizes_s = _sizes(lag_s, jumps, 1 if exact else max(round(_SETTLED_S / packet_s), _SETTLED_PACKETS))
    is_back = back[jumps - 1] & (sizes_s < -SET_BACK_S)
    lasting = is_back | (sizes_s > LATE_S)
    jumps, sizes_s, is_back = jumps[lasting], sizes_s[lasting], is_back[lasting]

    ahead_s = _ahead_of_recorder(lasts, arrival_s, jumps, written)
    next_known_s, last_known_s = _filled_from_next(ahead_s), _filled_from_next(ahead_s[::-1])[::-1]
    within_s = WRITTEN_WITHIN_S + packet_s
    waited_for = (sizes_s > 2 * within_s) & (np.abs(next_known_s[1:] - last_known_s[:-1]) < within_s)
    lost_s = sizes_s[~is_back & (sizes_s < max(2 * packet_s, WRITTEN_WITHIN_S))]
    # Packets that were lost nearby count towards a jump's size.
    blur_s = _SETTLED_PACKETS * float(np.median(lost_s)) if len(lost_s) >= _RECURRING else 0.0
    paired = _pair_up(sizes_s, is_back, ~is_back & ~waited_for, blur_s)

    is_step, usual_s, moved_s = paired.copy(), ahead_s[0], 0.0
    for i, size_s in enumerate(sizes_s):
        change_s = next_known_s[i + 1] - moved_s - usual_s  # NaN where the file does not tell
        if not paired[i] and is_back[i]:  # unless the same samples were sent again
            is_step[i] = not (size_s < -2 * within_s and abs(change_s) < within_s)
        elif not paired[i] and change_s < -within_s:  # a longer silence than the stamps show
            is_step[i], sizes_s[i] = True, 0.0
        elif not paired[i]:
            # Part of the jump may be a loss. But no loss puts stamps ahead of the recorder's clock.
            with_loss = change_s < size_s and next_known_s[i + 1] - moved_s > within_s
            whole = abs(change_s - size_s) < within_s + blur_s
            is_step[i] = min(change_s, size_s) > within_s and (whole or with_loss)
        moved_s += sizes_s[i] * is_step[i]
        usual_s = np.fmax(usual_s, ahead_s[i + 1] - moved_s)
    return lasts[jumps[is_step] - 1] + 1, sizes_s[is_step]


def _sizes(lag_s: Floats, jumps: Array, near: int) -> Floats:
    """How much the least lag changes at each jump. A backlog after the jump is followed to its end."""
    edges = [0, *jumps, len(lag_s)]
    starts_s, ends_s = [], []
    for first, end in pairwise(edges):
        part_s = lag_s[first:end]
        caught_up = int(np.argmax(np.append(part_s[:-near] - part_s[near:] < LATE_S, True)))
        starts_s.append(part_s[caught_up : caught_up + near].min())
        ends_s.append(part_s[-near:].min())
    return np.asarray(np.subtract(starts_s[1:], ends_s[:-1]))


def _pair_up(sizes_s: Floats, is_back: Array, is_forward: Array, blur_s: float) -> Array:
    """Which jumps undo each other. Their sizes are made equal, so that nothing after them moves."""
    candidates = []
    for back in np.flatnonzero(is_back):
        to_other_clock = sizes_s[back] < -UNRELATED_S
        most_s = UNRELATED_S if to_other_clock else SET_BACK_S + min(blur_s, -sizes_s[back] / 4)
        for other in range(max(back - _NEARBY, 0), min(back + _NEARBY + 1, len(sizes_s))):
            if is_forward[other] and (miss_s := abs(sizes_s[other] + sizes_s[back])) < most_s:
                candidates.append((miss_s, min(back, other), max(back, other)))
    paired = np.zeros(len(sizes_s), bool)
    for _, first, second in sorted(candidates):  # the best match first, since two steps can be much alike
        if not paired[first] and not paired[second]:
            paired[[first, second]] = True
            sizes_s[second] = -sizes_s[first]
    return paired


def _filled_from_next(values: Floats) -> Floats:
    """Each NaN replaced by the next number, if there is one."""
    known = np.flatnonzero(~np.isnan(values))
    return np.asarray(np.append(values[known], np.nan)[np.searchsorted(known, np.arange(len(values)))])


def _ahead_of_recorder(lasts: Array, arrival_s: Floats, jumps: Array, written: Floats) -> Floats:
    """For each stretch between jumps, how far its stamps were ahead of the recorder's clock, or NaN."""
    packets = np.searchsorted(lasts, written[:, 0] - 1, "right") - 1
    known = packets >= 0
    ahead_s = np.full(len(jumps) + 1, np.nan)
    stretches = np.searchsorted(jumps, packets[known], "right")
    np.fmax.at(ahead_s, stretches, arrival_s[packets[known]] - written[known, 1])
    return ahead_s


def without_steps(times_s: Floats, rows: Array, sizes_s: Floats, written: Floats) -> Floats:
    """The stamps as one unbroken clock would have given them.

    The stretch that stays where it is, is the first that agrees with the recorder's clock, or else the
    first that is more than a moment long.
    """
    edges = np.array([0, *rows, len(times_s)])
    moves_s, lengths_s = np.append(0, np.cumsum(sizes_s)), times_s[edges[1:] - 1] - times_s[edges[:-1]]
    if len(rows) >= _RECURRING and (sizes_s < 0).all() and (-sizes_s < 2 * STEP_ERROR * lengths_s[:-1]).all():
        # A fast clock that is put right again and again: each step is spread over the time before it.
        drift_s = np.interp(np.arange(len(times_s)), edges[:-1], moves_s)
        return np.asarray(times_s - np.repeat(moves_s, np.diff(edges)) + drift_s)
    ahead_s = _ahead_of_recorder(np.arange(len(times_s)), times_s, rows, written)
    agrees = (ahead_s > -WRITTEN_WITHIN_S) & (ahead_s < LATE_S)
    if np.isnan(ahead_s[0]) and lengths_s[0] > _SETTLED_S:  # nothing speaks against the first
        agrees[0] = True
    kept = np.argmax(agrees if agrees.any() else lengths_s > _SETTLED_S)
    return np.asarray(times_s - np.repeat(moves_s - moves_s[kept], np.diff(edges)))


def misplaced(
    lasts: Array, unbroken_s: Floats, moves: Floats, sizes_s: Floats, written: Floats
) -> TimingFault:
    """The stretches that were moved to where the file's order says they do not belong.

    What was lost at the moment of a step counts towards its size, and no stamp shows that. But a recorder
    writes what it receives after a steady wait, so that wait would seem to change.
    ``moves`` is (k, 2): the first sample of each stretch between steps, and what was added to its stamps.
    ``sizes_s`` is from ``find_steps``.
    """
    firsts, moves_s = moves[:, 0].astype(np.int64), moves[:, 1]
    sure = (np.abs(moves_s) < LATENCY_SHIFT_S) & np.append(True, sizes_s != 0)  # on the clock that was kept
    rows = np.column_stack([firsts, np.append(firsts[1:], len(unbroken_s)) - 1])
    stretches, waits_s = _waits_to_be_written(lasts, unbroken_s, firsts, written)
    off_s, agreed = np.zeros(len(firsts)), np.zeros(len(stretches), bool)
    kept = int(np.abs(moves_s).argmin())
    for stretch in np.argsort(np.abs(np.arange(len(firsts)) - kept), kind="stable"):
        own = stretches == stretch
        if not sure[stretch] and own.any() and agreed.any():
            (least_s, most_s), (usual_least_s, usual_most_s) = _range(waits_s[own]), _range(waits_s[agreed])
            off_s[stretch] = max(least_s - usual_most_s, usual_least_s - most_s)
        elif not sure[stretch]:  # it follows on from its neighbour, and is as far off
            off_s[stretch] = off_s[stretch + np.sign(kept - stretch)]
        if off_s[stretch] <= LATENCY_SHIFT_S:
            agreed |= own
    off = off_s > LATENCY_SHIFT_S
    return TimingFault(Kind.MISPLACED, rows[off], off_s[off], spoils=True)


def _waits_to_be_written(
    lasts: Array, times_s: Floats, firsts: Array, written: Floats
) -> tuple[Array, Floats]:
    """For each row of ``written``: its stretch, and (n, 2) the least and the most that the wait can be.

    The last packet in the file had waited long enough, and the next one had not.
    """
    counts = written[:, 0].astype(np.int64)
    size = np.gcd.reduce(counts)  # stamps that are simply right do not show the packets, but the counts do
    following = lasts[np.minimum(np.searchsorted(lasts, counts + size - 1), len(lasts) - 1)]
    packets = np.column_stack([following, counts - 1])
    stretches = np.searchsorted(firsts, packets, "right") - 1
    in_one = stretches[:, 0] == stretches[:, 1]
    return stretches[in_one, 0], (written[:, 1:] - times_s[packets])[in_one]


def _range(waits_s: Floats) -> tuple[float, float]:
    """What a steady wait can be within all these bounds, or how far an unsteady one ranges."""
    most_s = float(waits_s[:, 1].min())
    not_stalled = waits_s[:, 0] < most_s + WRITTEN_WITHIN_S
    least_s = float(waits_s[not_stalled, 0].max(initial=most_s - WRITTEN_WITHIN_S))
    return min(least_s, most_s), max(least_s, most_s)
