"""Gravity is 1 g whichever way up, and a gyroscope must account for the way that gravity turns."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from engagekit.core.arrays import runs
from engagekit.core.catalog import signal_title
from engagekit.core.streams import Array, Floats
from engagekit.probes.pilot.checks.evidence import AGAIN, DRIVER, OTHER_SCALE, CheckSubject, Findings, Sensed
from engagekit.probes.pilot.steps import STILL, TakenStep, turn_step
from engagekit.probes.pilot.verdict import PilotCheck
from engagekit.sync.channels.units import COUNTS, DEGREES_S, G

_ACCELERATION, _ROTATION = (tuple(f"{sensor}_{axis}" for axis in "xyz") for sensor in ("acc", "gyro"))
_GRAVITY_G = (0.88, 1.12)
"""Cheap sensors are up to 0.08 g off on an axis."""
_MOST_UNEVEN = _GRAVITY_G[1] / _GRAVITY_G[0]
_REST_S, _REST_SPREAD = 0.6, 0.04
"""At rest, acceleration varies by less than this share of gravity for so long. A steady hand manages it."""
_LEAST_TURN_DEG = 35.0
_TELLING_TURN_DEG = 150.0
"""Half a turn ends in the same place whichever way it went, so a smaller one is needed too."""
_MISS_DEG, _MISS_SHARE = 3.0, 0.08
_LONGEST_GAP_S = 0.25
_NARROWEST_RANGE = {DEGREES_S: 240.0, COUNTS: 32000.0}
_MOST_ROUNDABOUT = 2.5
"""A turn's whole path over its net angle. Errors pile up in one that is more of a shake."""
_STILL_DEGREES_S, _MOST_BIAS_DEGREES_S = 20.0, 35.0
_TURN_AGAIN = f"{AGAIN}. Turn it slowly, and hold it quite still before and after."


class _Rest(NamedTuple):
    time_s: float
    gravity: Floats


class _Turn(NamedTuple):
    before: Floats
    after: Floats
    """Gravity at the rests on either side."""
    steps: Floats
    """(n, 3): the gyroscope's readings, each times the seconds that it stands for."""

    @property
    def degrees(self) -> float:
        return _angle_deg(self.before, self.after)

    def miss_deg(self, degrees_per_unit: float = 1.0) -> float:
        """How far gravity ends from where the gyroscope says that it should."""
        gravity = self.before
        for matrix in Rotation.from_rotvec(-self.steps * degrees_per_unit, degrees=True).as_matrix():
            gravity = matrix @ gravity
        return _angle_deg(gravity, self.after)


def _angle_deg(one: Floats, other: Floats) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other)), one @ other)))


def check_motion(sensors: Sequence[Sensed]) -> Findings:
    """For one device's motion sensors. Its gyroscope may have a stream of its own."""
    accelerometers = [sensed for sensed in sensors if sensed.has(_ACCELERATION)]
    gyroscopes = [s for s in sensors if s.has(_ROTATION) and len(s.between(-np.inf, np.inf, _ROTATION)[0])]
    gyroscope = gyroscopes[0] if gyroscopes and accelerometers else None
    for sensed in accelerometers:
        yield from _check_accelerometer(sensed, gyroscope)
    for sensed in sensors:
        if not (sensed.has(_ACCELERATION) or sensed is gyroscope):
            yield sensed.untested(f"the values of {signal_title(sensed.stream.key)}")
        elif any(not label.startswith(("acc_", "gyro_")) for label in sensed.labels):
            yield sensed.untested("its motion channels other than acceleration and rotation")


def _check_accelerometer(sensed: Sensed, gyroscope: Sensed | None) -> Findings:
    if sensed.unit_of("acc_x") == G or G in sensed.presumed_counts:
        yield _gravity_at_rest(sensed)
    else:
        yield sensed.untested("the scale of its motion, which comes without a unit")
    subjects = [sensed.subject("gravity when turned")]
    if gyroscope:
        subjects.append(gyroscope.subject("gyroscope"))
    else:
        yield sensed.untested("which axis of its accelerometer is which")
    step = turn_step(sensed.device)
    if (taken := sensed.taken(step)) is None:
        yield from (subject.skipped(step) for subject in subjects)
        return
    rests = _rests(*sensed.between(taken.start_s, taken.end_s, _ACCELERATION))
    widest_deg = max((_angle_deg(a.gravity, b.gravity) for a in rests for b in rests), default=0)
    if widest_deg < _LEAST_TURN_DEG:
        found = "it was not seen to turn" if rests else "it was not seen at rest"
        yield from (subject.unsure(found, _TURN_AGAIN) for subject in subjects)
        return
    yield _gravity_turned(subjects[0], rests, widest_deg, in_g=sensed.unit_of("acc_x") == G)
    if gyroscope and (speed := _spinning(gyroscope, taken, rests)) > _STILL_DEGREES_S:
        yield subjects[1].failed(f"reads {speed:.0f}°/s at rest", speed)
    elif gyroscope:
        turns = _turns(gyroscope, taken, rests)
        yield _gyroscope(subjects[1], turns, in_degrees=gyroscope.unit_of("gyro_x") == DEGREES_S)


def _gravity_at_rest(sensed: Sensed) -> PilotCheck:
    """The median holds even for a wearer who fidgets: what is pushed one way has to come back."""
    subject = sensed.subject("gravity")
    if (still := sensed.taken(STILL)) is None:
        return subject.skipped(STILL)
    _, values = sensed.between(still.start_s, still.end_s, _ACCELERATION)
    if len(values) < 10:
        return subject.silent()
    size = float(np.median(np.linalg.norm(values, axis=1)))
    if sensed.unit_of("acc_x") == G:
        return subject.within(size, _GRAVITY_G, f"{size:.2f} g")
    per_g = min(sensed.presumed_counts[G], key=lambda counts: abs(size / counts - 1))
    found = f"{size:.0f} counts, or {size / per_g:.2f} g at the presumed {per_g:g} for each"
    return subject.within(size / per_g, _GRAVITY_G, found, OTHER_SCALE)


def _rests(times_s: Floats, acceleration: Floats) -> list[_Rest]:
    """The calmest moment of each stretch without movement."""
    if len(times_s) < 10:
        return []
    length = max(3, round(_REST_S * len(times_s) / np.ptp(times_s)))
    if len(times_s) < length:
        return []
    windows = np.lib.stride_tricks.sliding_window_view(acceleration, length, axis=0)
    means = windows.mean(axis=2)
    spread = np.linalg.norm(windows.std(axis=2), axis=1) / np.linalg.norm(means, axis=1)
    calmest = [start + spread[start:stop].argmin() for start, stop in runs(spread < _REST_SPREAD)]
    return [_Rest(times_s[first + length // 2], means[first]) for first in calmest]


def _gravity_turned(
    subject: CheckSubject, rests: list[_Rest], widest_deg: float, *, in_g: bool
) -> PilotCheck:
    sizes = [float(np.linalg.norm(rest.gravity)) for rest in rests]
    least, most = min(sizes), max(sizes)
    where = f"in positions up to {widest_deg:.0f}° apart"
    if in_g:
        furthest = max(sizes, key=lambda size: abs(size - 1))
        return subject.within(furthest, _GRAVITY_G, f"{least:.2f} to {most:.2f} g {where}")
    found = f"{least:.0f} to {most:.0f} counts {where}"
    if most / least > _MOST_UNEVEN:
        return subject.failed(f"{found}, though gravity is the same in all", most / least)
    return subject.passed(found, most / least)


def _at_rest(times_s: Floats, rests: list[_Rest]) -> Array:
    return np.asarray(np.any([np.abs(times_s - rest.time_s) < _REST_S / 2 for rest in rests], axis=0))


def _spinning(sensed: Sensed, taken: TakenStep, rests: list[_Rest]) -> float:
    """The degrees a second that the gyroscope reads while gravity stands still, less a possible bias."""
    times_s, rotation = sensed.between(taken.start_s, taken.end_s, _ROTATION)
    if not len(resting := rotation[_at_rest(times_s, rests)]) or sensed.unit_of("gyro_x") != DEGREES_S:
        return 0.0
    bias = np.clip(np.median(resting, axis=0), -_MOST_BIAS_DEGREES_S, _MOST_BIAS_DEGREES_S)
    return float(np.median(np.linalg.norm(resting - bias, axis=1)))


def _turns(sensed: Sensed, taken: TakenStep, rests: list[_Rest]) -> list[_Turn]:
    """Those that the gyroscope saw whole: with no gap or shaking, and not too fast for its range."""
    times_s, rotation = sensed.between(taken.start_s, taken.end_s, _ROTATION)
    if not (at_rest := _at_rest(times_s, rests)).any():
        return []
    bias, fastest = np.median(rotation[at_rest], axis=0), np.abs(rotation).max()
    is_fast = fastest > _NARROWEST_RANGE.get(sensed.unit_of("gyro_x"), np.inf)
    clips = is_fast and np.count_nonzero(np.abs(rotation) == fastest) > 1
    turns = []
    for before, after in pairwise(rests):
        during = (times_s >= before.time_s) & (times_s <= after.time_s)
        gaps_s = np.diff([before.time_s, *times_s[during], after.time_s])
        steps = (rotation[during] - bias) * (gaps_s[1:] + gaps_s[:-1])[:, None] / 2
        is_shaken = np.linalg.norm(steps, axis=1).sum() > _MOST_ROUNDABOUT * np.linalg.norm(steps.sum(axis=0))
        is_clipped = clips and (np.abs(rotation[during]) == fastest).any()
        if gaps_s.max() < _LONGEST_GAP_S and not is_clipped and not is_shaken:
            turns.append(_Turn(before.gravity, after.gravity, steps))
    return [turn for turn in turns if turn.degrees >= _LEAST_TURN_DEG]


def _gyroscope(subject: CheckSubject, turns: list[_Turn], *, in_degrees: bool) -> PilotCheck:
    if not turns:
        return subject.unsure("no turn was slow and unbroken enough to follow", _TURN_AGAIN)
    scale = 1.0 if in_degrees else _best_scale(turns)
    misses = np.array([turn.miss_deg(scale) for turn in turns])
    allowed = _MISS_DEG + _MISS_SHARE * np.array([turn.degrees for turn in turns])
    if (misses > allowed).mean() >= 0.5:
        worst = int(np.argmax(misses - allowed))
        found = f"{misses[worst]:.0f}° off the accelerometer after a turn of {turns[worst].degrees:.0f}°"
        return subject.failed(found, misses[worst], f"Either sensor may be the wrong one. {DRIVER}")
    if min(turn.degrees for turn in turns) > _TELLING_TURN_DEG or (not in_degrees and len(turns) < 2):
        return subject.unsure("it was not seen to turn both over and onto its side", _TURN_AGAIN)
    found = f"{np.median(misses):.0f}° off after turns of up to {max(turn.degrees for turn in turns):.0f}°"
    fitted = "" if in_degrees else f", at {1 / scale:.1f} counts for 1°/s"
    return subject.passed(found + fitted, float(np.median(misses)))


def _best_scale(turns: list[_Turn]) -> float:
    """The degrees a second in one count that explain the turns best. A hand seldom takes the shortest way."""
    widest = max(turns, key=lambda turn: turn.degrees)
    direct = widest.degrees / max(float(np.linalg.norm(widest.steps.sum(axis=0))), 1e-9)
    scales: list[float] = (direct * np.geomspace(0.7, 1.6, 29)).tolist()
    return min(scales, key=lambda scale: sum(turn.miss_deg(scale) for turn in turns))
