"""One made-up participant, whom every simulated device measures.

Each signal is a pure function of time on the recording's clock, so devices may ask in any order and still
agree: the pulse at the finger follows the R wave at the chest, and a nod reaches every motion sensor. The
shapes are plausible, not a model of anyone, and the effects of ``difficulty`` are invented.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from engagekit.core.streams import Floats

PULSE_TRANSIT_S = 0.2
"""From an R wave to the foot of the pulse wave."""
NOD_S = 0.12
TAP_S = 0.03
"""The standard deviations of the bell-shaped jolts that a nod and a tap add to the z acceleration."""

_NOISE_LENGTH = 1 << 16
_FOREVER_S = 1e10
# Position within the beat, width and microvolts of the P, Q, R, S and T waves.
_ECG_WAVES = (
    (-0.19, 0.028, 90),
    (-0.035, 0.011, -110),
    (0.0, 0.012, 1300),
    (0.036, 0.012, -280),
    (0.3, 0.055, 260),
)


def _bell(x: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (x / width) ** 2)


def _eased(share: Floats) -> Floats:
    """From 0 to 1 as ``share`` does, starting and ending gently."""
    return np.asarray((1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2)


class Person:
    """Whom the simulated devices measure.

    Args:
        seed: The same seed gives the same person.
    """

    def __init__(self, seed: int = 0) -> None:
        rng = np.random.default_rng([seed, 1])
        self._beats_per_s = rng.uniform(60, 78) / 60
        self._breaths_per_s = rng.uniform(0.21, 0.28)
        self._alpha_hz = rng.uniform(9.2, 10.8)
        self._eda_level = rng.uniform(1.5, 6.0)
        self._skin_c = rng.uniform(31.0, 33.5)
        self._white = rng.standard_normal(_NOISE_LENGTH)
        self._levels = {-_FOREVER_S: 0.0}
        self._load: tuple[Floats, Floats] = np.array([0.0, _FOREVER_S]), np.zeros(2)
        self._nods: list[float] = []
        self._taps: list[float] = []
        self._blinks: list[float] = []
        self._held_breaths: list[tuple[float, float]] = []
        self._turns: list[tuple[float, float, int, float, float]] = []
        self._off: list[tuple[str, float, float]] = []
        self._looks: list[tuple[float, float, tuple[float, float, float, float]]] = []
        self.screen_origin_px = (0, 0)
        """Where the screen that they look at begins among all displays."""

    def set_difficulty(self, at_s: float, level: float) -> None:
        """From ``at_s`` on, paying attention is this hard: 0 (easy) to 1."""
        self._levels[at_s] = min(max(level, 0.0), 1.0)
        starts, levels = np.array(sorted(self._levels.items())[1:]).T
        knots = np.append(starts, _FOREVER_S)
        self._load = knots, np.append(0.0, np.cumsum(levels * np.diff(knots)))

    def nod(self, at_s: float) -> None:
        self._nods.append(at_s)

    def tap(self, at_s: float) -> None:
        self._taps.append(at_s)

    def blink(self, at_s: float) -> None:
        self._blinks.append(at_s)

    def hold_breath(self, start_s: float, end_s: float) -> None:
        """After a deep breath in, to which the skin responds."""
        self._held_breaths.append((start_s, end_s))

    def turn_sensors(
        self, start_s: float, end_s: float, axis: int, degrees: float, *, until_s: float
    ) -> None:
        """Turn every motion sensor about its own x (0), y or z axis. At ``until_s`` it is back as it was.

        Give the turns in order of time.
        """
        self._turns.append((start_s, end_s, axis, degrees, until_s))

    def look_at(self, area: tuple[float, float, float, float], start_s: float, end_s: float) -> None:
        """``area`` is left, top, width and height, in widths and heights of the screen."""
        self._looks.append((start_s, end_s, area))

    def take_off(self, device: str, at_s: float, duration_s: float = math.inf) -> None:
        self._off.append((device, at_s, at_s + duration_s))

    def worn(self, device: str, times_s: Floats) -> NDArray[np.bool_]:
        worn = np.ones(len(times_s), bool)
        for name, start_s, end_s in self._off:
            if name == device:
                worn &= (times_s < start_s) | (times_s >= end_s)
        return worn

    def difficulty(self, times_s: Floats) -> Floats:
        """The level as the body follows it: averaged over the last 5 s."""
        return (np.interp(times_s, *self._load) - np.interp(times_s - 5, *self._load)) / 5

    def noise(self, times_s: Floats, rate_hz: float, channels: int, source: int) -> Floats:
        """(n, channels) of unit noise that changes ``rate_hz`` times a second. Sources are independent."""
        position = times_s * rate_hz
        step = np.floor(position)
        share = (position - step)[:, None]
        # Each lap of the table starts somewhere else, so the noise does not repeat within a recording.
        steps = step.astype(np.int64)[:, None] + np.array([0, 1])
        steps += (steps >> 16) * 7919
        starts = (source * 16 + np.arange(channels)) * 40503
        before, after = (self._white[(steps[:, [i]] + starts) & (_NOISE_LENGTH - 1)] for i in (0, 1))
        result: Floats = before + (after - before) * share
        return result

    def _wander(self, times_s: Floats, rate_hz: float, source: int) -> Floats:
        return self.noise(times_s, rate_hz, 1, source)[:, 0]

    def breath(self, times_s: Floats) -> Floats:
        """From -1 (out) to 1 (in)."""
        breath: Floats = np.sin(2 * np.pi * self._breaths_per_s * times_s)
        for start_s, end_s in self._held_breaths:
            held = _eased((times_s - start_s) / 2) - _eased((times_s - end_s) / 2)
            breath = breath + held * (1 - breath)
        return breath

    def _beat_phase(self, times_s: Floats) -> Floats:
        """Beats so far. It passes a whole number at each R wave."""
        swing = 0.028 * self.breath(times_s) + 0.04 * np.sin(0.6 * times_s)
        swing += 0.08 * self._wander(times_s, 0.2, 1)
        swing += 0.12 * np.interp(times_s, *self._load)
        return np.asarray(self._beats_per_s * times_s + swing)

    def beats(self, start_s: float, end_s: float) -> Floats:
        """The times of the R waves after ``start_s``, up to ``end_s``."""
        grid = np.arange(math.floor(start_s * 20) - 1, math.ceil(end_s * 20) + 2, dtype=float) / 20
        phase = self._beat_phase(grid)
        beats = np.interp(np.arange(math.ceil(phase[0]), phase[-1]), phase, grid)
        return np.extract((beats > start_s) & (beats <= end_s), beats)

    def heart_rate(self, times_s: Floats) -> Floats:
        """Beats a minute over the last 4 s."""
        return (self._beat_phase(times_s) - self._beat_phase(times_s - 4)) * 15

    def ecg(self, times_s: Floats) -> Floats:
        """Microvolts at the chest."""
        within = (self._beat_phase(times_s) + 0.5) % 1 - 0.5
        microvolts = 35 * self.breath(times_s) + 9 * self._wander(times_s, 130, 2)
        for centre, width, height in _ECG_WAVES:
            microvolts += height * _bell(within - centre, width)
        return microvolts

    def pulse(self, times_s: Floats) -> Floats:
        """Blood volume under the skin, from about 0 to 1."""
        within = self._beat_phase(times_s - PULSE_TRANSIT_S) % 1
        wave = _bell(within - 0.2, 0.075) + 0.42 * _bell(within - 0.47, 0.15)
        return wave + 0.1 * self.breath(times_s)

    def eeg(self, times_s: Floats) -> Floats:
        """(n, 4) microvolts at TP9, AF7, AF8 and TP10. Difficulty trades alpha and beta for theta."""
        level = self.difficulty(times_s)[:, None]
        microvolts = (4.5 - 2.2 * level) * self.noise(times_s, 120, 4, 3) + 6 * self.noise(times_s, 24, 4, 4)
        microvolts += 9 * self.noise(times_s, 3, 4, 5)
        for hz, size, source in ((self._alpha_hz, 11 - 6 * level, 6), (6.0, 3 + 5 * level, 7)):
            phase = 2 * np.pi * hz * times_s[:, None] + self.noise(times_s, 1.5, 4, source)
            microvolts += size * np.sin(phase)
        blink = _bell(self._from_blink_s(times_s), 0.06)[:, None]
        result: Floats = microvolts + blink * np.array([-45, 110, 110, -45])
        return result

    def _from_blink_s(self, times_s: Floats) -> Floats:
        slot = np.floor(times_s / 4.5)
        from_s = times_s - 4.5 * (slot + 0.5 + 0.35 * np.tanh(self._wander(slot, 1, 8)))
        for at_s in self._blinks:
            from_s = np.where(np.abs(times_s - at_s) < np.abs(from_s), times_s - at_s, from_s)
        return np.asarray(from_s)

    def blinking(self, times_s: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.abs(self._from_blink_s(times_s)) < 0.08)

    def eda(self, times_s: Floats) -> Floats:
        """Microsiemens: a slow level, and responses that come more often under difficulty."""
        onsets = (np.floor(times_s / 6)[:, None] - np.arange(6)) * 6
        chance = self._wander(onsets.ravel(), 1, 9) + 1.2 * self.difficulty(onsets.ravel()) - 0.7
        since_s = times_s[:, None] - onsets
        responses = np.maximum(chance, 0).reshape(onsets.shape) * (np.exp(-since_s / 4) - np.exp(-since_s))
        level = 1 + 0.04 * self._wander(times_s, 0.01, 10) + 0.15 * self.difficulty(times_s)
        for start_s, _ in self._held_breaths:
            after_s = np.maximum(times_s - start_s - 1.5, 0)
            level = level + 0.4 * (np.exp(-after_s / 4) - np.exp(-after_s))
        result: Floats = self._eda_level * (level + 0.2 * responses.sum(axis=1))
        return result

    def temperature(self, times_s: Floats) -> Floats:
        """Degrees Celsius at the finger."""
        return self._skin_c + 0.2 * self._wander(times_s, 0.005, 11) - 0.3 * self.difficulty(times_s)

    def head(self, times_s: Floats) -> Floats:
        """(n, 6): x, y and z in metres from the screen, then pitch, yaw and roll in radians."""
        restless = 1 + 2 * self.difficulty(times_s)[:, None]
        pose = (
            self.noise(times_s, 0.4, 6, 12) * restless * np.array([0.005, 0.003, 0.006, 0.015, 0.02, 0.008])
        )
        pose[:, 2] += 0.6
        for jolt in _jolts(self._nods, times_s, NOD_S):
            pose[:, 3] += 0.25 * jolt
        return np.asarray(pose)

    def motion(self, times_s: Floats) -> Floats:
        """(n, 6): acceleration in g, with gravity along z, then rotation in degrees a second."""
        angles = self.head(times_s)[:, 3:]
        turning = np.degrees(self.head(times_s + 0.01)[:, 3:] - self.head(times_s - 0.01)[:, 3:]) / 0.02
        pitch, roll = angles[:, 0], angles[:, 2]
        gravity = -np.sin(pitch), np.sin(roll) * np.cos(pitch), np.cos(roll) * np.cos(pitch)
        motion = np.column_stack([*gravity, turning[:, [2, 0, 1]]])
        for start_s, end_s, axis, degrees, until_s in self._turns:
            if (turned := (times_s > start_s) & (times_s < until_s)).any():
                motion[turned] = _turned(
                    motion[turned], times_s[turned] - start_s, end_s - start_s, axis, degrees
                )
        motion += self.noise(times_s, 50, 6, 13) * np.array([0.003] * 3 + [0.15] * 3)
        for jolt in (*_jolts(self._nods, times_s, NOD_S), *_jolts(self._taps, times_s, TAP_S)):
            motion[:, 2] += 0.6 * jolt
        return motion

    def gaze(self, times_s: Floats) -> Floats:
        """(n, 2) in screen widths and heights from the top left. Difficulty brings looks off the screen."""
        fixation = np.floor(times_s * 2.5 + 0.15 * self._wander(times_s, 1, 14))
        scatter = self.noise(fixation, 1, 2, 15)
        point = 0.5 + 0.14 * scatter
        away = self._wander(np.floor(times_s / 2), 1, 17) > 2.2 - 1.5 * self.difficulty(times_s)
        point[away, 0] += 0.9
        for start_s, end_s, area in self._looks:
            during = (start_s <= times_s) & (times_s < end_s)
            point[during] = area[:2] + (0.5 + 0.3 * np.tanh(scatter[during])) * area[2:]
        return point + 0.008 * self.noise(times_s, 30, 2, 16)


def _turned(motion: Floats, since_s: Floats, seconds: float, axis: int, degrees: float) -> Floats:
    """The (n, 6) motion as a sensor feels it that is turned by the right-hand rule."""
    share = np.minimum(since_s / seconds, 1)
    angle = np.radians(degrees) * _eased(share)
    cos, sin = np.cos(angle), np.sin(angle)
    for sensor in (0, 3):
        a, b = sensor + (axis + 1) % 3, sensor + (axis + 2) % 3
        motion[:, a], motion[:, b] = (
            cos * motion[:, a] + sin * motion[:, b],
            cos * motion[:, b] - sin * motion[:, a],
        )
    motion[:, 3 + axis] += degrees * np.pi / 2 * np.sin(np.pi * share) / seconds
    return motion


def _jolts(moments_s: list[float], times_s: Floats, width_s: float) -> Iterator[Floats]:
    if moments_s and len(times_s):
        first_s, last_s = times_s.min() - 1, times_s.max() + 1
        yield from (_bell(times_s - at_s, width_s) for at_s in moments_s if first_s < at_s < last_s)
