"""Which streams to move, and how, so that all that match agree.

Of each group of streams that match, one stays where it is. The others are placed from it, by the most exact
pair first. A lag that a body can explain is left alone, and a pulse keeps a travel time.
"""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from engagekit.analysis.alignment.pairs import Pair, drifts_by, linked
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Floats
from engagekit.sync.channels.bridges import is_ours
from engagekit.sync.clock.lags import LagFit
from engagekit.sync.clock.saved import ClockMove
from engagekit.sync.clock.spans import clock_groups
from engagekit.sync.quality.kinds import kind_of

_COARSENESS = {"ecg": 0, "motion": 1, "ppg": 2, "rr": 5}
_AROUND_STEP_S = 5.0
_TOGETHER_S = 5.0  # one device's streams begin and end within this of each other
_DECIMALS = 6


def plan_moves(recording: Recording, pairs: Sequence[Pair], keep: Collection[str] = ()) -> list[ClockMove]:
    """For a recording that was read without saved corrections. The streams in ``keep`` never move."""
    home = _home(recording, keep)
    moves: dict[str, ClockMove] = {}
    placed: list[str] = []
    for group in linked(pairs):
        if len(group) < 2:
            continue
        fixed = [key for key in group if key in keep] or [_reference(recording, group, pairs, home)]
        moves |= _from_fixed(recording, fixed, pairs)
        if recording[fixed[0]] in home:
            placed += group
    for stream in recording:
        if len(stream.times_s) and stream.key not in (*placed, *moves, *keep):
            leaders = [recording[key] for key in placed if key in moves]
            if leader := next((one for one in leaders if _shares_clock(stream, one, home)), None):
                moves[stream.key] = _following(stream, leader, moves[leader.key])
    return list(moves.values())


def left_behind(recording: Recording, moves: Sequence[ClockMove], keep: Collection[str] = ()) -> list[str]:
    """The streams that stay on an unrelated clock."""
    home, moved = _home(recording, keep), {move.stream for move in moves}
    return [s.key for s in recording if len(s.times_s) and s not in home and s.key not in moved]


def _markers_s(recording: Recording) -> Floats:
    if recording.events:
        return np.array([event.time_s for event in recording.events])
    return np.concatenate([np.empty(0), *(s.times_s for s in recording if s.info.holds_markers)])


def _markers_within(markers_s: Floats, streams: Sequence[Stream], margin_s: float = 0.0) -> int:
    start_s, end_s = min(s.times_s[0] for s in streams), max(s.times_s[-1] for s in streams)
    return int(np.count_nonzero((start_s - margin_s <= markers_s) & (markers_s <= end_s + margin_s)))


def _home(recording: Recording, keep: Collection[str]) -> list[Stream]:
    """The streams on the clock that counts: the events' or markers', or else that of most streams."""
    markers_s = _markers_s(recording)

    def claim(group: list[Stream]) -> tuple[object, ...]:
        first = min(map(recording.streams.index, group))
        has_ecg = any(kind_of(stream.info) == "ecg" for stream in group)
        kept = any(stream.key in keep for stream in group)
        return kept, _markers_within(markers_s, group), len(group), has_ecg, -first

    return max(clock_groups(recording), key=claim, default=[])


def _reference(recording: Recording, group: list[str], pairs: Sequence[Pair], home: list[Stream]) -> str:
    """The stream that there is the least reason to move."""
    markers_s = _markers_s(recording)
    kinds = {
        key: kind for pair in reversed(pairs) for key, kind in zip((pair.a, pair.b), pair.kinds, strict=True)
    }

    def claim(key: str) -> tuple[object, ...]:
        stream = recording[key]
        # Intervals may be seconds late, and so agree with almost anything.
        own = [pair for pair in pairs if key in (pair.a, pair.b) and "rr" not in pair.kinds]
        agreeing = sum(pair.verdict == "plausible" for pair in own)
        markers = _markers_within(markers_s, [stream], _TOGETHER_S)
        exactness = -_COARSENESS[kinds[key]]
        return stream in home, kinds[key] != "rr", agreeing, is_ours(stream.info), markers, exactness

    return max(group, key=claim)


def _from_fixed(recording: Recording, fixed: list[str], pairs: Sequence[Pair]) -> dict[str, ClockMove]:
    settled, moves = list(fixed), dict[str, ClockMove]()
    while open_pairs := [pair for pair in pairs if pair.fit and (pair.a in settled) != (pair.b in settled)]:
        pair = min(
            open_pairs,
            key=lambda p: (sum(map(_COARSENESS.__getitem__, p.kinds)), p.a in moves or p.b in moves),
        )
        known, new = (pair.a, pair.b) if pair.a in settled else (pair.b, pair.a)
        settled.append(new)
        if pair.fit and (_needs_moving(pair, pair.fit) or known in moves):
            moves[new] = _move(recording[new], recording[known], moves.get(known), pair, pair.fit)
    return moves


def _needs_moving(pair: Pair, fit: LagFit) -> bool:
    if pair.verdict in ("implausible", "steps", "drifts") or drifts_by(fit, pair.expected.step_s):
        return True
    return pair.kinds == ("ecg", "ecg") and abs(fit.lag_s) > fit.uncertainty_s


def _wanted_lag_s(pair: Pair, fit: LagFit) -> tuple[float, str]:
    """The lag that should be left, and what there is to say about it."""
    if not _needs_moving(pair, fit):
        return fit.lag_s, ""
    if set(pair.kinds) <= {"ecg", "motion"}:
        return 0.0, ""
    for stretch in fit.stretches if pair.verdict != "implausible" else ():
        if pair.expected.allows(lag_s := fit.lag_at(stretch, stretch.start_s)):
            return lag_s, ""
    if "rr" in pair.kinds:
        return pair.expected.usual_s, ". Intervals are sent late, so this is good to a second or two"
    if pair.kinds == ("ppg", "ppg"):
        return 0.0, ". The pulse's travel is not known, so this is good to about 0.3 s"
    usual_s = pair.expected.usual_s
    return usual_s, f". {usual_s:g} s is left for the pulse's travel, so this is good to about 0.3 s"


def _move(stream: Stream, known: Stream, known_move: ClockMove | None, pair: Pair, fit: LagFit) -> ClockMove:
    if not (_needs_moving(pair, fit) and drifts_by(fit, pair.expected.step_s / 2)):
        fit = fit.without_drift()
    wanted_s, remark = _wanted_lag_s(pair, fit)
    a_s = np.array([[stretch.start_s, stretch.end_s] for stretch in fit.stretches]).ravel()
    levels_s = np.repeat([stretch.lag_s for stretch in fit.stretches], 2)
    # The outer stretches go on to the ends of the stream.
    ends_s = stream.times_s[[0, -1]] - (levels_s[[0, -1]] if stream.key == pair.b else 0)
    a_s[0], a_s[-1] = min(a_s[0], ends_s[0]), max(a_s[-1], ends_s[1])
    lags_s = levels_s + (fit.drift or 0.0) * (a_s - fit.at_s)
    if stream.key == pair.b:
        own_s, known_s, add_s = a_s + lags_s, a_s, wanted_s - lags_s
    else:
        own_s, known_s, add_s = a_s, a_s + lags_s, lags_s - wanted_s
    places_s = np.maximum.accumulate(own_s - stream.times_s[0])
    unsure_s = [
        (start - _AROUND_STEP_S, end + _AROUND_STEP_S) for start, end in places_s[1:-1].reshape(-1, 2)
    ]
    if pair.partly:  # nothing says that the lag holds before the first match, or after the last
        matched_s = np.interp([fit.stretches[0].start_s, fit.stretches[-1].end_s], a_s, places_s)
        unsure_s += [(places_s[0], matched_s[0]), (matched_s[1], places_s[-1])]
    if known_move:
        known_places_s = known_s - known.times_s[0]
        more_s = np.interp(known_move.places_s, known_places_s, places_s)
        unsure_s += [tuple(np.interp(span, known_places_s, places_s)) for span in known_move.unsure_s]
        all_s = np.union1d(places_s, more_s)
        with_known_s = np.interp(
            np.interp(all_s, places_s, known_places_s), known_move.places_s, known_move.add_s
        )
        places_s, add_s = all_s, np.interp(all_s, places_s, add_s) + with_known_s
    add_s = np.maximum.accumulate(places_s + add_s) - places_s  # samples keep their order
    what = "movements" if pair.by == "motion" else "heartbeats"
    return _rounded(stream, places_s, add_s, f"the {what} in {known.key}{remark}", unsure_s)


def _shares_clock(stream: Stream, moved: Stream, home: list[Stream]) -> bool:
    """Whether a stream that matches nothing must be from the same device as one that is moved."""
    if stream.info.holds_markers and stream in home:
        return False
    if stream.info.source_id and stream.info.source_id == moved.info.source_id and not is_ours(stream.info):
        return True
    if stream in home or moved in home or len(clock_groups([stream, moved])) > 1:
        return False
    together = np.abs(stream.times_s[[0, -1]] - moved.times_s[[0, -1]]).max() < _TOGETHER_S
    namesakes = next(_words(stream), "") == next(_words(moved), None)
    return bool(kind_of(stream.info) != kind_of(moved.info) and (together or namesakes))


def _words(stream: Stream) -> Iterator[str]:
    return (word[0] for word in re.finditer(r"[^\W_]+", stream.name))


def _following(stream: Stream, leader: Stream, move: ClockMove) -> ClockMove:
    earlier_s = float(leader.times_s[0] - stream.times_s[0])
    unsure_s = [(start_s + earlier_s, end_s + earlier_s) for start_s, end_s in move.unsure_s]
    reason = f"{leader.key}, whose clock it shares"
    return _rounded(stream, np.array(move.places_s) + earlier_s, np.array(move.add_s), reason, unsure_s)


def _rounded(
    stream: Stream, places_s: Floats, add_s: Floats, reason: str, unsure_s: Sequence[Sequence[float]]
) -> ClockMove:
    """To the microsecond, so that measuring again gives the very same move."""
    places, add = (tuple(np.round(values, _DECIMALS).tolist()) for values in (places_s, add_s))
    unsure = tuple((round(float(start), 3), round(float(end), 3)) for start, end in unsure_s)
    return ClockMove(stream.key, places, add, reason, unsure)
