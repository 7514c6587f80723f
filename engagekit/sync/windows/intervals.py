"""Beat-to-beat intervals in a window."""

from engagekit.core.streams import Array, Floats
from engagekit.sync.windows.grid import to_grid

RATE_HZ = 4.0
"""The rate of every ``rr`` modality."""


def intervals_to_grid(
    times_s: Floats, intervals_ms: Array, start_s: float, count: int, rate_hz: float
) -> Array:
    """float32 (1, count) from (n,) and (n, 1). Sample k is at ``start_s + k / rate_hz``; gaps are NaN."""
    return to_grid(times_s, intervals_ms, start_s, count, rate_hz, smooth=False)
