"""The group's gaze as a heat map, in which each person weighs the same."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.core.streams import Array, Floats

TRAILING_S = 2.0
_ACROSS = 96
_BLUR = 0.025
"""The SD of the blur, in widths of the picture: about a degree of sight where that fills a monitor."""
_TALLEST = 4
_STOPS = 0.0, 0.04, 0.25, 0.5, 0.75, 1.0
_COLOURS = (  # red, green, blue and opacity at each stop; lightness rises, so that it reads without hue
    (70, 20, 130, 0),
    (70, 20, 130, 0),
    (120, 30, 140, 125),
    (215, 55, 90, 170),
    (250, 145, 30, 195),
    (255, 240, 90, 215),
)


@dataclass(frozen=True, slots=True, eq=False)
class HeatMap:
    shares: Floats
    """(down, across): the mean over people of the share of their gaze in each cell, blurred."""
    people: int

    @property
    def aspect(self) -> float:
        down, across = self.shares.shape
        return float(across / down)

    def colours(self, top: float | None = None) -> Array:
        """(down, across, 4) bytes. ``top`` is the share with the hottest colour; by default its highest."""
        scaled = self.shares / (top or self.shares.max() or 1.0)
        channels = [np.interp(scaled, _STOPS, values) for values in zip(*_COLOURS, strict=True)]
        return np.stack(channels, axis=-1).astype(np.uint8)


def heat_map(
    viewings: Iterable[GazeViewing], aspect: float, from_s: float = 0.0, to_s: float = math.inf, page: int = 0
) -> HeatMap:
    """Of a page, or a stretch of a video. ``aspect`` is the picture's width over its height.

    A person's looks beside the picture count towards their whole, so one who hardly looked at it adds little.
    """
    down = min(max(round(_ACROSS / aspect), 1), _TALLEST * _ACROSS)
    by_person: dict[str, list[tuple[Array, Array, Array]]] = {}
    for viewing in viewings:
        samples = viewing.samples
        for first, stop in np.searchsorted(samples.clock_s, viewing.when_shown(from_s, to_s, page)).tolist():
            if stop > first:
                taken = (
                    samples.points[first:stop],
                    samples.durations_s[first:stop],
                    samples.on_picture[first:stop],
                )
                by_person.setdefault(viewing.participant, []).append(taken)
    shares = np.zeros(down * _ACROSS)
    for its in by_person.values():
        points, durations_s, on_picture = (np.concatenate(arrays) for arrays in zip(*its, strict=True))
        cells = (points[on_picture] * (_ACROSS, down)).astype(int).clip(0, (_ACROSS - 1, down - 1))
        weights = durations_s[on_picture] / (durations_s.sum(dtype=np.float64) or 1.0)
        shares += np.bincount(cells[:, 1] * _ACROSS + cells[:, 0], weights, len(shares))
    blurred = _blur(down) @ shares.reshape(down, _ACROSS) @ _blur(_ACROSS)
    return HeatMap(blurred / max(len(by_person), 1), len(by_person))


@lru_cache(maxsize=16)
def _blur(cells: int) -> Floats:
    sd, at = _BLUR * _ACROSS, np.arange(cells)
    return np.asarray(np.exp(-0.5 * ((at[:, None] - at) / sd) ** 2) / (sd * math.sqrt(2 * math.pi)))
