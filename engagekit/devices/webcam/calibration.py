"""Mapping eyes and head to a point on the screen, and measuring how well that works.

The map is a ridge regression fitted while the person looks at nine dots. Its error is measured on four
more, which the fit never sees.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engagekit.core.errors import InputError, require_version
from engagekit.core.streams import Array, Floats
from engagekit.devices.webcam.channels import GEOMETRY, eyes_open

VERSION = 1
SETTLE_S = 1.0
CAPTURE_S = 1.0
FIT_DOTS = (
    *((0.5, 0.5), (0.1, 0.1), (0.9, 0.5), (0.1, 0.9), (0.5, 0.1)),
    *((0.9, 0.9), (0.1, 0.5), (0.9, 0.1), (0.5, 0.9)),
)
"""Shares of the screen, in an order that does not let a slow drift of the head pass for a gaze direction."""
CHECK_DOTS = ((0.3, 0.3), (0.7, 0.7), (0.7, 0.3), (0.3, 0.7))

_MIN_FRAMES = 5
_MIN_FIT_DOTS, _MIN_CHECK_DOTS = 7, 3
_RIDGE = 1.0
# A still head varies only by noise. Standardising that to unit size would give it weights that throw the
# gaze off the screen at the first real movement, so no input is scaled up beyond these.
_LEAST_SCALE = np.array([10.0] * 3 + [0.1] * 3 + [0.01] * 4 + [0.02] * 2)


class Look(NamedTuple):
    """The ``webcam_face`` samples (n, 64) taken while a dot was shown."""

    dot_px: tuple[float, float]
    faces: Array


@dataclass(frozen=True, slots=True, eq=False)
class GazeMap:
    centre: Floats
    """The mean of the 12 inputs during calibration."""
    weights: Floats
    """(12, 2), in pixels per unit of input."""
    centre_px: Floats

    def __call__(self, faces: Array) -> Floats:
        moved = faces[..., GEOMETRY] - self.centre
        return np.asarray((moved[..., None] * self.weights).sum(axis=-2) + self.centre_px)

    def stored(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("centre", "weights", "centre_px")}
        return {"version": VERSION, "model": arrays}

    @classmethod
    def from_stored(cls, calibration: Mapping[str, Any]) -> "GazeMap":
        require_version(calibration["version"], VERSION, "The webcam calibration")
        shapes = {"centre": (GEOMETRY.stop,), "weights": (GEOMETRY.stop, 2), "centre_px": (2,)}
        return cls(*(np.array(calibration["model"][name], float).reshape(s) for name, s in shapes.items()))


def _usable(looks: Sequence[Look], least: int) -> list[Look]:
    seen = [Look(dot, faces[eyes_open(faces)]) for dot, faces in looks]
    seen = [look for look in seen if len(look.faces) >= _MIN_FRAMES]
    if len(seen) < least:
        raise InputError(
            f"The camera saw open eyes for only {len(seen)} of {len(looks)} dots. Light the face from the "
            "front, check that the camera points at it, and try again."
        )
    return seen


def _fit(looks: Sequence[Look]) -> GazeMap:
    inputs = np.concatenate([look.faces[:, GEOMETRY] for look in looks], dtype=float)
    dots = np.concatenate([np.tile(look.dot_px, (len(look.faces), 1)) for look in looks])
    scale = np.maximum(inputs.std(axis=0), _LEAST_SCALE)
    scaled = (inputs - inputs.mean(axis=0)) / scale
    weights = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(scale)), scaled.T @ dots)
    return GazeMap(inputs.mean(axis=0), weights / scale[:, None], dots.mean(axis=0))


def calibrate(
    fit_looks: Sequence[Look],
    check_looks: Sequence[Look],
    screen_px: tuple[int, int],
    screen_size_m: Sequence[float] | None = None,
    viewing_distance_m: float | None = None,
) -> dict[str, Any]:
    """The calibration as JSON values: the map, and its error on ``check_looks``.

    ``error_px`` is the mean distance of a sample from its dot, and ``precision_px`` the RMS distance from
    one sample to the next. Without the screen's size and distance, the figures in degrees are None.
    """
    gaze_map = _fit(_usable(fit_looks, _MIN_FIT_DOTS))
    checks = [(np.array(dot), gaze_map(faces)) for dot, faces in _usable(check_looks, _MIN_CHECK_DOTS)]
    errors_px = [float(np.linalg.norm(gaze - dot, axis=1).mean()) for dot, gaze in checks]
    steps = np.concatenate([np.diff(gaze, axis=0) for _, gaze in checks])
    error_px, precision_px = float(np.mean(errors_px)), float(np.sqrt((steps**2).sum(axis=1).mean()))

    def in_degrees(pixels: float) -> float | None:
        if not (screen_size_m and viewing_distance_m):
            return None
        meters = pixels * screen_size_m[0] / screen_px[0]
        return math.degrees(2 * math.atan(meters / 2 / viewing_distance_m))

    figures = {
        "error_px": error_px,
        "error_deg": in_degrees(error_px),
        "precision_px": precision_px,
        "precision_deg": in_degrees(precision_px),
    }
    dots = [
        {"dot_px": dot.tolist(), "gaze_px": gaze.mean(axis=0).tolist(), "error_px": error}
        for (dot, gaze), error in zip(checks, errors_px, strict=True)
    ]
    return {**gaze_map.stored(), **figures, "screen_px": list(screen_px), "check_dots": dots}
