"""Areas of interest, as values. A point is in widths and heights of the picture, from its top left corner."""

import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from engagekit.core.streams import Array
from engagekit.core.text import clock_text

Corner: TypeAlias = tuple[float, float]


@dataclass(frozen=True, slots=True)
class AreaShape:
    """A rectangle or polygon on a page, or during a stretch of a video.

    Shapes of one name on one stimulus are one area, which can so follow something that moves.
    """

    name: str
    corners: tuple[Corner, ...]
    """Of a rectangle, clockwise from the top left."""
    is_rectangle: bool
    stimulus: str = ""
    topic: str = ""
    """In place of ``stimulus``: it lies on every version of the topic."""
    page: int = 0
    """From 1. 0 is a video, or every page."""
    from_s: float = 0.0
    to_s: float = math.inf

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        xs, ys = zip(*self.corners, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def lies_on(self, stimulus: str, topic: str | None) -> bool:
        return self.topic == topic if self.topic else self.stimulus == stimulus

    def is_on_show(self, position_s: float, page: int) -> bool:
        """``page`` is 0 in a video."""
        return self.page in (0, page) if page else self.from_s <= position_s < self.to_s

    def when(self) -> str:
        if self.page:
            return f"page {self.page}"
        if math.isinf(self.to_s):
            return f"from {clock_text(self.from_s)}" if self.from_s else "throughout"
        return f"{clock_text(self.from_s)}–{clock_text(self.to_s)}"

    def contains(self, points: Array) -> Array:
        """For (n, 2) points. Only the top and left edges are inside, so neighbours share no point."""
        x, y = points[:, 0], points[:, 1]
        inside = np.zeros(len(points), bool)
        for (x1, y1), (x2, y2) in self._edges():
            if y1 != y2:  # a ray to the right crosses the outline an odd number of times
                inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * ((x2 - x1) / (y2 - y1)))
        return inside

    def narrowest(self, width: float, height: float) -> float:
        """About the widest circle that fits, in a picture of that size. It is exact for a rectangle."""
        left, top, right, bottom = self.bounds
        edges = [
            ((x1 * width, y1 * height), (x2 * width, y2 * height)) for (x1, y1), (x2, y2) in self._edges()
        ]
        surface = abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in edges)) / 2
        outline = sum(math.dist(*edge) for edge in edges)
        return min((right - left) * width, (bottom - top) * height, 4 * surface / outline if outline else 0.0)

    def moved(self, across: float, down: float) -> "AreaShape":
        """No further than the picture's edge."""
        left, top, right, bottom = self.bounds
        across, down = min(max(across, -left), 1 - right), min(max(down, -top), 1 - bottom)
        return replace(self, corners=tuple((x + across, y + down) for x, y in self.corners))

    def with_corner(self, number: int, corner: Corner) -> "AreaShape":
        """A rectangle stays one, and keeps the opposite corner."""
        if self.is_rectangle:
            return replace(self, corners=rectangle_between(corner, self.corners[number - 2]))
        return replace(self, corners=(*self.corners[:number], corner, *self.corners[number + 1 :]))

    def _edges(self) -> list[tuple[Corner, Corner]]:
        return list(zip(self.corners, (*self.corners[1:], self.corners[0]), strict=True))


def rectangle_between(one: Corner, other: Corner) -> tuple[Corner, ...]:
    (left, right), (top, bottom) = sorted((one[0], other[0])), sorted((one[1], other[1]))
    return (left, top), (right, top), (right, bottom), (left, bottom)
