"""Stamping samples as they arrive, from the lower envelope of the recent past.

Each block goes through four steps:

1. Decide whether it begins a new run, and if so start the fit again, unless the device's clock ran on.
2. Let its lag correct the fitted line (``lag_line``).
3. Read its last sample's time off that line. Stamps already sent cannot be taken back, so they *slew*
   towards the line, by a small change in their spacing, rather than jump.
4. Space its other samples evenly before the last, and note a row for the fit with hindsight.
"""

import math

import numpy as np

from engagekit.core.streams import Array, Block, Channel, Chunk, Floats, StreamInfo
from engagekit.sync.clock.envelope import CLOCK_LEAP_S, LATE_S, STEP_ERROR
from engagekit.sync.clock.lag_line import LagLine

TIMING_TYPE = "engagekit-timing"
TIMING_CHANNELS = (
    Channel("sample_index", "samples"),
    Channel("run"),
    *(Channel(label, "seconds") for label in ("device_time", "arrival", "device_span", "live_span")),
    Channel("queued", "seconds"),
)

# Moving the stamps to the line.
_SLEW = 0.05  # the share by which the spacing of samples may change
_FAST_SLEW = 0.5  # the same, when the stamps are known to be too late
_FIRST_S = 2.0  # for this long after a start they may be, since the first packet can be very late
_LEAST_STEP_S = 1e-5  # between the samples of a new run that is squeezed in behind the old

# A silence that may be a reconnection: a shorter one is a jump of the clock, and a longer outlasts the line.
_SHORTEST_SILENCE_S, _LONGEST_SILENCE_S = 2.0, 120.0

_CRYSTAL_ERROR = 1e-4  # how much slower than the host's a device's steady clock may run


class LiveClock:
    """Turns one stream's blocks into stamps that never step back, and keeps what a refit needs."""

    def __init__(self, info: StreamInfo, delay_s: float = 0.0) -> None:
        self.timing_info = StreamInfo(
            f"{info.name}_timing",
            TIMING_TYPE,
            TIMING_CHANNELS,
            format="double64",
            simulated=info.simulated,
            meta={"stream": info.name, "delay_s": repr(float(delay_s))},
        )
        self._period_s = 1 / info.rate_hz if info.rate_hz else 0.0
        self._delay_s = delay_s
        self._line = LagLine()
        self._device_run: int | None = None
        self._run = -1  # our own count, since we also find restarts that the device does not report
        self._last_device_s = self._last_arrival_s = self._last_stamp_s = -math.inf
        self._last_queued_s = self._least_queued_lag_s = math.inf
        self._timing_rows: list[float] = []
        self._countdown: Array = np.empty(0)  # ..., -2, -1, 0

    def stamp(self, block: Block, arrival_s: float) -> Floats:
        """The times of the block's samples on the host's clock."""
        count = len(block.values)
        period_s = block.period_s or self._period_s
        if block.device_s is not None:
            device_s = block.device_s
        elif block.index is not None and period_s:
            device_s = (block.index + count - 1) * period_s
        else:  # the device tells nothing about time, so the arrival is all there is
            self._last_stamp_s = max(arrival_s, self._last_stamp_s)
            return np.full(count, self._last_stamp_s - self._delay_s)
        if not count:
            return np.empty(0)

        restarted = self._update_line(block, device_s, arrival_s)
        stamp_s, pace = self._place(device_s, arrival_s, restarted)
        span_s = (count - 1) * period_s
        if stamp_s - span_s * pace <= self._last_stamp_s:  # a new run that would overlap the old
            stamp_s = max(stamp_s, self._last_stamp_s + _LEAST_STEP_S * count)
            if span_s:
                pace = (stamp_s - self._last_stamp_s) / (span_s + period_s)
        self._last_device_s, self._last_arrival_s, self._last_stamp_s = device_s, arrival_s, stamp_s

        stamp_s -= self._delay_s
        index = math.nan if block.index is None else block.index
        queued_s = math.nan if block.queued_s is None else block.queued_s
        self._timing_rows += stamp_s, index, self._run, device_s, arrival_s, span_s, span_s * pace, queued_s
        if count == 1:
            return np.array([stamp_s])
        if count > len(self._countdown):
            self._countdown = np.arange(1.0 - count, 1.0)
        return self._countdown[-count:] * (period_s * pace) + stamp_s

    def take_timing(self) -> Chunk | None:
        """The companion stream since the last call: a row per block, at its last sample's stamp."""
        if not self._timing_rows:
            return None
        rows = np.array(self._timing_rows).reshape(-1, len(TIMING_CHANNELS) + 1)
        self._timing_rows = []
        return Chunk(self.timing_info, rows[:, 0], rows[:, 1:])

    def _update_line(self, block: Block, device_s: float, arrival_s: float) -> bool:
        """Learn from one block. True if the line had to start again, for a new run or after a loss."""
        step_s, waited_s = device_s - self._last_device_s, arrival_s - self._last_arrival_s
        new_run = block.run != self._device_run or not 0 < step_s <= waited_s + CLOCK_LEAP_S
        if block.queued_s is not None:
            # A sensor can pause while its counter runs on. Unlike a stall, that shows on both clocks.
            pause_s = (1 + STEP_ERROR) * step_s + LATE_S
            if block.queued_s - self._last_queued_s > pause_s and waited_s > pause_s:
                new_run = True
            arrival_s = self._without_radio_delay(block.queued_s, arrival_s, new_run)
            self._last_queued_s = block.queued_s
        if new_run:
            self._device_run, self._run = block.run, self._run + 1
            may_run_on = block.device_s is not None and _SHORTEST_SILENCE_S < waited_s < _LONGEST_SILENCE_S
            self._line.start_run(device_s, arrival_s - device_s, may_run_on=may_run_on)
        return self._line.observe(device_s, arrival_s) or new_run

    def _without_radio_delay(self, queued_s: float, arrival_s: float, new_run: bool) -> float:
        """When a block would have arrived with the least delay yet seen, on this run or an earlier one.

        That can be told if the device says, on a steady clock, when it queued the block for sending.
        """
        least_s = self._least_queued_lag_s + _CRYSTAL_ERROR * abs(arrival_s - self._last_arrival_s)
        late_s = arrival_s - queued_s - least_s
        clock_restarted = new_run and late_s > LATE_S
        if late_s < 0 or clock_restarted:
            least_s, late_s = arrival_s - queued_s, 0.0
        self._least_queued_lag_s = least_s
        return arrival_s - late_s if late_s < LATE_S else arrival_s

    def _place(self, device_s: float, arrival_s: float, restarted: bool) -> tuple[float, float]:
        """The stamp of a block's last sample, and its pace: host seconds for each second of the device's."""
        line = self._line
        stamp_s = device_s + line.lag_s + line.slope * (device_s - line.at_s)
        if restarted:
            return stamp_s, 1 + line.slope
        step_s = device_s - self._last_device_s
        steady_s = self._last_stamp_s + step_s * (1 + line.slope)  # with no slew at all
        must_catch_up = steady_s > arrival_s + LATE_S or device_s < line.since_s + _FIRST_S
        earliest_s = steady_s - step_s * (_FAST_SLEW if must_catch_up else _SLEW)
        latest_s = steady_s + step_s * _SLEW
        if stamp_s < earliest_s:
            stamp_s = earliest_s
        elif stamp_s > latest_s:
            stamp_s = latest_s
        return stamp_s, (stamp_s - self._last_stamp_s) / step_s
