"""From a device's counter or clock to the host's: live as packets arrive, and again with hindsight."""

from engagekit.sync.live_clock import TIMING_TYPE, LiveClock
from engagekit.sync.refit import dejitter, fit_times, in_order, refit, times_from_arrivals

__all__ = ["TIMING_TYPE", "LiveClock", "dejitter", "fit_times", "in_order", "refit", "times_from_arrivals"]
