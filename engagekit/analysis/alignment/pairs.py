"""Each pair of streams that could have seen the same thing, its lag, and whether a body can explain that."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Literal, NamedTuple, TypeAlias

from engagekit.analysis.alignment.traces import (
    Heartbeats,
    activity_of,
    heartbeats_of,
    paired_beats,
    signals_of,
)
from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.core.text import clock_text
from engagekit.sync.clock.heartbeats import FEWEST_BEATS
from engagekit.sync.clock.lags import LagFit, fit_lag
from engagekit.sync.clock.movements import Activity, pair_movements
from engagekit.sync.clock.spans import MOTION_TOLERANCE_S

Verdict: TypeAlias = Literal["plausible", "implausible", "steps", "drifts", "partly", "different", "unknown"]

_STEADY_BEATS, _STEADY_MOVEMENTS = 20, 3
_BEAT_BIAS_S, _MOVEMENT_BIAS_S = 0.025, 0.01  # the middle of a QRS complex is not its peak
_WANDER_S = {"ecg": 0.005, "rr": 0.03, "ppg": 0.06, "motion": 0.01}
"""How much the lag may change with no drift at all: a pulse travels faster under stress or effort."""
_OTHER_HEART_S = 60.0  # of clean beats that are out of step
_MOSTLY = 0.75
_PARTLY_S = 100.0
_MOST_SPOILED = 0.05  # of a stream's time. With more, its clock is likelier to be at fault than its wearer.


class Expected(NamedTuple):
    """Of the lag between two kinds of stream."""

    least_s: float
    most_s: float
    usual_s: float
    step_s: float
    """A smaller change may be the body's own."""

    def allows(self, lag_s: float, doubt_s: float = 0.0) -> bool:
        return self.least_s - doubt_s <= lag_s <= self.most_s + doubt_s


EXPECTED = {
    ("ecg", "ecg"): Expected(-0.1, 0.1, 0.0, 0.05),
    # A pulse travels for 0.1 to 0.45 s, and an oximeter's own filter may hold it for 0.25 s more.
    ("ecg", "ppg"): Expected(0.05, 0.7, 0.3, 0.1),
    ("ppg", "ppg"): Expected(-0.45, 0.45, 0.0, 0.1),
    # A device sends an interval late: an H10 about 2 s after the beat that ends it.
    ("ecg", "rr"): Expected(-0.1, 4.0, 0.0, 1.0),
    ("rr", "rr"): Expected(-4.0, 4.0, 0.0, 1.0),
    ("rr", "ppg"): Expected(-4.0, 0.8, 0.3, 1.0),
    ("motion", "motion"): Expected(-MOTION_TOLERANCE_S, MOTION_TOLERANCE_S, 0.0, MOTION_TOLERANCE_S),
}


@dataclass(frozen=True, slots=True)
class Pair:
    """Two streams, by key, and how much later ``b`` stamps the same event than ``a``."""

    a: str
    b: str
    kinds: tuple[str, str]
    verdict: Verdict
    fit: LagFit | None = None
    why_not: str = ""
    """Why there is no lag."""
    start_s: float = 0.0
    """Of ``a``, from which the times of steps are told."""
    partly: bool = False
    """For minutes on end, both had clean beats that fit no lag."""

    @property
    def by(self) -> str:
        return "motion" if "motion" in self.kinds else "heartbeats"

    @property
    def expected(self) -> Expected:
        return EXPECTED[self.kinds]

    @property
    def lag_s(self) -> float | None:
        """In the middle of the time that they match, or of its longest stretch if the lag steps."""
        return self.fit.lag_s if self.fit else None

    @property
    def uncertainty_s(self) -> float | None:
        """Half the width of a 95% interval."""
        return self.fit.uncertainty_s if self.fit else None

    @property
    def drift_ppm(self) -> float | None:
        return _ppm(self.fit.drift if self.fit else None)

    @property
    def drift_uncertainty_ppm(self) -> float | None:
        return _ppm(self.fit.drift_uncertainty if self.fit else None)

    @property
    def steps(self) -> list[tuple[float, float]]:
        """When each came, in seconds from the first sample of ``a``, and its size."""
        return [
            ((before.end_s + after.start_s) / 2 - self.start_s, after.lag_s - before.lag_s)
            for before, after in pairwise(self.fit.stretches if self.fit else ())
        ]

    @property
    def raised(self) -> bool:
        return self.verdict not in ("plausible", "unknown")

    @property
    def titles(self) -> tuple[str, str]:
        return _title(self.a), _title(self.b)

    def __str__(self) -> str:
        a, b = self.titles
        if self.fit is None:
            return f"{a} and {b}: {self.why_not}."
        lag_s, (least_s, most_s, *_) = self.fit.lag_s, self.expected
        how = f"{abs(lag_s):,.3f} ± {self.fit.uncertainty_s:.3f} s {'later' if lag_s >= 0 else 'earlier'}"
        said = f"{'Movements' if self.by == 'motion' else 'Heartbeats'} are {how} in {b} than in {a}"
        if self.verdict == "implausible":
            when = " for part of the time" if self.partly else ""
            return f"{said}{when}, where a lag of {least_s:+g} to {most_s:+g} s is expected."
        if self.verdict == "steps":
            steps = [f"{size_s:+,.2f} s near {clock_text(at_s)}" for at_s, size_s in self.steps]
            more = f", and {len(steps) - 3} more times" if len(steps) > 3 else ""
            return f"The lag of {b} behind {a} steps by {' and by '.join(steps[:3])}{more}."
        if self.verdict == "drifts":
            first_s, last_s = ends_s(self.fit)
            return f"The lag of {b} behind {a} drifts from {first_s:+.2f} to {last_s:+.2f} s."
        if self.verdict == "partly":
            return f"{said}, but for minutes they do not match. Did a clock jump, or a wearer change?"
        return f"{said}."


def _title(key: str) -> str:
    """Another lab's stream that is just called ``ppg`` is not our headband's."""
    return key if key.isalpha() else signal_title(key)


def _ppm(share: float | None) -> float | None:
    return None if share is None else 1e6 * share


def ends_s(fit: LagFit) -> tuple[float, float]:
    """The lag at the first event and at the last."""
    first, last = fit.stretches[0], fit.stretches[-1]
    return fit.lag_at(first, first.start_s), fit.lag_at(last, last.end_s)


def drifts_by(fit: LagFit, least_s: float) -> bool:
    """Whether the drift is beyond doubt, and adds up to more than this."""
    if fit.drift is None or abs(fit.drift) <= (fit.drift_uncertainty or 0.0):
        return False
    return abs(fit.drift) * (fit.stretches[-1].end_s - fit.stretches[0].start_s) > least_s


def compare_streams(streams: Iterable[Stream]) -> list[Pair]:
    """Every two that show heartbeats, and every two that show motion."""
    streams = list(streams)
    starts_s = {stream.key: float(stream.times_s[0]) for stream in streams if len(stream.times_s)}
    pairs = [_by_heartbeats(a, b) for a, b in combinations(heartbeats_of(streams, fewest=2), 2)]
    for group in linked(pairs):  # a third stream that matches both clears them
        pairs = [
            replace(pair, verdict="unknown", why_not="too few beats in common to compare")
            if pair.verdict == "different" and {pair.a, pair.b} <= set(group)
            else pair
            for pair in pairs
        ]
    for key in (stream.key for stream in streams if _is_badly_timed(stream)):
        pairs = [
            replace(pair, verdict="unknown", why_not=f"the times in {_title(key)} are too unsure to compare")
            if pair.verdict == "different" and key in (pair.a, pair.b)
            else pair
            for pair in pairs
        ]
    if len(sensors := signals_of(streams, ["motion"])) > 1:
        moving = [(s.key, activity) for modality, s in sensors if (activity := activity_of(modality, s))]
        pairs += [_by_motion(*a, *b) for a, b in combinations(moving, 2)]
    return [replace(pair, start_s=starts_s[pair.a]) for pair in pairs]


def _is_badly_timed(stream: Stream) -> bool:
    spoiled_s = sum(end_s - start_s for start_s, end_s in stream.spoiled_s)
    return bool(spoiled_s and spoiled_s > _MOST_SPOILED * (stream.times_s[-1] - stream.times_s[0]))


def _by_heartbeats(a: Heartbeats, b: Heartbeats) -> Pair:
    paired, kinds = paired_beats(a, b), (a.kind, b.kind)
    if len(paired.times_s):
        step_s, wander_s = EXPECTED[kinds].step_s, max(_WANDER_S[kind] for kind in kinds)
        fit = fit_lag(paired.times_s, paired.lags_s, step_s, _STEADY_BEATS, _BEAT_BIAS_S, wander_s)
        verdict = _judged(fit, EXPECTED[kinds])
        partly = paired.longest_astray_s >= _PARTLY_S
        return Pair(
            a.key,
            b.key,
            kinds,
            "partly" if partly and verdict == "plausible" else verdict,
            fit,
            partly=partly,
        )
    if paired.astray_s >= max(_OTHER_HEART_S, _MOSTLY * (paired.astray_s + paired.in_step_s)):
        return Pair(a.key, b.key, kinds, "different", why_not="clean beats, but not of the same heart")
    if few := [_title(each.key) for each in (a, b) if len(each.times_s) < FEWEST_BEATS]:
        why_not = f"too few clean beats in {'either' if len(few) > 1 else few[0]} to compare"
    elif paired.in_step_s > paired.astray_s:
        why_not = "the rhythm is too even to tell one beat from the next"
    else:
        why_not = "too few beats in common to compare"
    return Pair(a.key, b.key, kinds, "unknown", why_not=why_not)


def _by_motion(a: str, first: Activity, b: str, second: Activity) -> Pair:
    (times_s, lags_s), kinds = pair_movements(first, second), ("motion", "motion")
    if not len(times_s):
        return Pair(a, b, kinds, "unknown", why_not="too few movements in common to compare")
    fit = fit_lag(
        times_s, lags_s, EXPECTED[kinds].step_s, _STEADY_MOVEMENTS, _MOVEMENT_BIAS_S, _WANDER_S["motion"]
    )
    return Pair(a, b, kinds, _judged(fit, EXPECTED[kinds]), fit)


def _judged(fit: LagFit, expected: Expected) -> Verdict:
    if len(fit.stretches) > 1:
        return "steps"
    allowed = [expected.allows(lag_s, fit.uncertainty_s) for lag_s in ends_s(fit)]
    if any(allowed) and drifts_by(fit, 2 * expected.step_s if all(allowed) else expected.step_s):
        return "drifts"
    return "plausible" if expected.allows(fit.lag_s, fit.uncertainty_s) else "implausible"


def linked(pairs: Sequence[Pair]) -> list[list[str]]:
    """The streams, grouped with all that they match directly or through others."""
    keys = list(dict.fromkeys(key for pair in pairs for key in (pair.a, pair.b)))
    groups = {key: {key} for key in keys}
    for pair in (pair for pair in pairs if pair.fit):
        joined = groups[pair.a] | groups[pair.b]
        groups.update(dict.fromkeys(joined, joined))
    return [
        list(group) for group in dict.fromkeys(tuple(k for k in keys if k in groups[key]) for key in keys)
    ]


def concerns_of(pairs: Sequence[Pair]) -> Iterator[str]:
    """A sentence for each thing that is wrong. Another person's device is named once, not for each pair."""
    different = [{pair.a, pair.b} for pair in pairs if pair.verdict == "different"]
    for groups in combinations(linked([pair for pair in pairs if pair.by == "heartbeats"]), 2):
        if any(all(keys & set(group) for group in groups) for keys in different):
            one, other = (" and ".join(map(_title, group)) for group in sorted(groups, key=len))
            yield (
                f"The heartbeats in {one} are clean, but are not those in {other}. One device may be on "
                "someone else, such as a neighbour's strap: check which units were connected."
            )
    yield from (str(pair) for pair in pairs if pair.raised and pair.fit)
