"""The live fit's line: the lower envelope of one stream's recent lags."""

import math

import numpy as np

from engagekit.core.streams import Floats
from engagekit.sync.clock.envelope import LATE_S, best_window_s, hull_edges, typical_slope

# Telling an uncounted loss from a stall.
_LOSS_AFTER_S = 0.6  # a backlog shrinks within this time; a lag that stays as high for longer is a loss
_DRAINED_S = LATE_S / 2  # a lag that has fallen by this much is a backlog that is still draining
_NEW_STALL_S = 1.2  # a lag that has risen by this much again is another stall

# When to fit the line, and to how much. The history has a point a second, so seconds also count points.
_HISTORY_S = 600
_YOUNG_S = 20  # a fit that started less than this long ago is renewed every second
_FIT_EVERY_S = 3  # an older one changes slowly
_CHOOSE_WINDOW_EVERY_S = 120
_SHORTEST_WINDOW_S, _FIRST_WINDOW_S, _LONGEST_WINDOW_S = 60, 90, 120
_FEWEST_POINTS = 5  # for a slope

# How far the true slope is likely to be from the expected one.
_NOMINAL_SLOPE_SD = 1e-3  # at first, when we expect the nominal rate; a Muse's EEG runs up to 0.15% fast
_MEASURED_SLOPE_SD = 1e-4  # once a whole window has measured it, and only its wander is left
_ROUGH_SLOPE_SD = 0.05  # when a few seconds have shown that the nominal rate is plainly wrong
_PLAINLY_WRONG_SLOPE, _DELAY_SCATTER_S = 0.01, 0.15  # wrong by 1%, and by more than delays could explain
_HULL_NOISE = 5  # a hull's slope errs by about this times the points' median height, over their count ** 1.5
_LEAST_SLOPE = -0.9  # at -1 the stamps would stand still

# Keeping the line over a reconnection, if the device's clock ran on.
_EARLY_S = 0.02  # a packet this far below the line shows that it did not
_UNLIKELY = 0.002  # so do packets that are all later than they would be with this chance
_ON_TRIAL_S = 30


class LagLine:
    """The line under the recent lags: ``lag_s + slope * (device time - at_s)``.

    Its level starts afresh with each run and after each loss. What is known of its slope is kept, because
    the device's rate is still the same. Where the device's clock seems to have run on through a
    reconnection, the level is kept too, on trial: sparse packets would take many seconds to find it again.
    """

    def __init__(self) -> None:
        self.at_s = self.lag_s = self.slope = 0.0
        self.since_s = -math.inf  # the device time at which the level last started afresh
        self._expected_slope, self._expected_slope_sd = 0.0, _NOMINAL_SLOPE_SD
        self._window_s = _FIRST_WINDOW_S
        # The history: the point with the least lag in each second of this run.
        self._seconds_s: list[float] = []
        self._lags_s: list[float] = []
        self._second_ends_s = -math.inf
        self._seconds_seen = 0
        # While packets come late: when that began, and how late they were then.
        self._late: tuple[float, float] | None = None
        self._resumed_s = -math.inf  # the device time at which a run took over the last one's level
        self._slope_before = 0.0

    def start_run(self, device_s: float, lag_s: float, *, may_run_on: bool) -> None:
        late_s = lag_s - self.lag_s - self.slope * (device_s - self.at_s)
        if may_run_on and device_s >= self._second_ends_s and -_EARLY_S < late_s < LATE_S:
            self._resumed_s, self._slope_before = device_s, self.slope
        else:
            self._seconds_s, self._lags_s = [], []
            self._start_level(device_s, lag_s)

    def observe(self, device_s: float, arrival_s: float) -> bool:
        """Learn from one packet. True if it shows that samples were lost without being counted."""
        lag_s = arrival_s - device_s
        late_s = lag_s - self.lag_s - self.slope * (device_s - self.at_s)
        lost = False
        if late_s < LATE_S:
            self._late = None
            if late_s < 0:  # no packet is early, so the line was too high
                self.lag_s += late_s
        elif lost := self._stays_late(arrival_s, late_s):
            self._start_level(device_s, lag_s)

        if device_s >= self._second_ends_s:
            self._second_ends_s = device_s + 1
            self._seconds_s.append(device_s)
            self._lags_s.append(lag_s)
            if self._late is None:
                self._fit_if_due()
        elif lag_s - self._lags_s[-1] < self.slope * (device_s - self._seconds_s[-1]):
            self._seconds_s[-1], self._lags_s[-1] = device_s, lag_s  # the quickest of this second so far
        return lost

    def _start_level(self, device_s: float, lag_s: float) -> None:
        self.since_s = self.at_s = self._second_ends_s = device_s
        self.lag_s, self._late, self._resumed_s = lag_s, None, -math.inf

    def _stays_late(self, arrival_s: float, late_s: float) -> bool:
        """Given a late packet: whether packets have been about as late for too long to be a backlog."""
        if self._late is not None:
            began_s, was_late_s = self._late
            if was_late_s - _DRAINED_S <= late_s <= was_late_s + _NEW_STALL_S:
                return arrival_s - began_s > _LOSS_AFTER_S and late_s < was_late_s + _NEW_STALL_S
        self._late = arrival_s, late_s
        return False

    def _fit_if_due(self) -> None:
        del self._seconds_s[:-_HISTORY_S], self._lags_s[:-_HISTORY_S]
        self._seconds_seen += 1
        if self._seconds_s[-1] < self._resumed_s + _ON_TRIAL_S and self._level_moved():
            self.since_s, self._resumed_s = self._resumed_s, -math.inf
        young = len(self._seconds_s) < _YOUNG_S or self._seconds_s[-_YOUNG_S] < self.since_s
        if not young and self._seconds_seen % _FIT_EVERY_S:
            return
        choosing_window = self._seconds_seen % _CHOOSE_WINDOW_EVERY_S == 0
        count = _HISTORY_S if choosing_window else self._window_s
        seconds_s, lags_s = np.array(self._seconds_s[-count:]), np.array(self._lags_s[-count:])
        if young:
            self._check_expected_slope(seconds_s, lags_s)
        on_this_level = seconds_s >= self.since_s
        seconds_s, lags_s = seconds_s[on_this_level], lags_s[on_this_level]
        if choosing_window:
            # Shorter than with hindsight: a bend in the clock costs far more at a window's end.
            window_s = best_window_s(seconds_s, lags_s) * 2 // 3
            self._window_s = min(max(window_s, _SHORTEST_WINDOW_S), _LONGEST_WINDOW_S)
        self.at_s = float(seconds_s[-1])
        seconds_s, lags_s = seconds_s[-self._window_s :] - self.at_s, lags_s[-self._window_s :]
        self.slope = max(self._estimate_slope(seconds_s, lags_s), _LEAST_SLOPE)
        self.lag_s = float((lags_s - self.slope * seconds_s).min())

    def _level_moved(self) -> bool:
        """Whether the lags since the reconnection are plainly below or above those before it."""
        seconds_s = np.array(self._seconds_s[-self._window_s :])
        levels_s = np.array(self._lags_s[-self._window_s :]) - self._slope_before * (seconds_s - self.at_s)
        before_s = levels_s[(seconds_s >= self.since_s) & (seconds_s < self._resumed_s)]
        after_s = levels_s[seconds_s >= self._resumed_s]
        if not len(before_s):
            return False
        chance = ((np.sum(before_s >= after_s.min()) + 1) / (len(before_s) + 1)) ** len(after_s)
        return bool(chance < _UNLIKELY or after_s.min() < before_s.min() - _EARLY_S)

    def _check_expected_slope(self, seconds_s: Floats, lags_s: Floats) -> None:
        """Give up the expected rate if the device is plainly far from it."""
        if len(lags_s) < _FEWEST_POINTS:
            return
        slope = typical_slope(seconds_s, lags_s)
        if abs(slope - self._expected_slope) > max(_DELAY_SCATTER_S / len(lags_s), _PLAINLY_WRONG_SLOPE):
            self._expected_slope, self._expected_slope_sd = slope, _ROUGH_SLOPE_SD

    def _estimate_slope(self, seconds_s: Floats, lags_s: Floats) -> float:
        """The hull's slope and the expected one, each weighted by how sure it is.

        A short hull says more about the delays than about the clock. A whole window's result becomes what
        is expected from then on.
        """
        count, expected = len(lags_s), self._expected_slope
        if count < _FEWEST_POINTS:
            return expected
        at_s, lag_s, hull_slope = (float(part[0]) for part in hull_edges(seconds_s[None], lags_s[None]))
        median_height_s = np.sort(lags_s - lag_s - hull_slope * (seconds_s - at_s))[count // 2]
        hull_slope_sd = _HULL_NOISE * median_height_s / count**1.5
        slope = float(
            expected + (hull_slope - expected) / (1 + (hull_slope_sd / self._expected_slope_sd) ** 2)
        )
        if count >= self._window_s:
            self._expected_slope, self._expected_slope_sd = slope, _MEASURED_SLOPE_SD
        return slope
