"""The columns of a frame table."""

import numpy as np

from engagekit.core.streams import Array
from engagekit.devices.webcam.channels import BLENDSHAPES, FACE_LABELS, SHAPES, gaze_vectors

FORMAT_VERSION = 1
EMOTIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
"""In FER-2013's order."""
AFFECT = ("valence", "arousal")
GAZE_VECTORS = tuple(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz")
HEAD_POSE = tuple(FACE_LABELS[:6])

ACTION_UNITS = {
    "AU01": "browInnerUp",
    "AU02": "browOuterUp",
    "AU04": "browDown",
    "AU05": "eyeWide",
    "AU06": "cheekSquint",
    "AU07": "eyeSquint",
    "AU09": "noseSneer",
    "AU10": "mouthUpperUp",
    "AU12": "mouthSmile",
    "AU14": "mouthDimple",
    "AU15": "mouthFrown",
    "AU17": "mouthShrugLower",
    "AU20": "mouthStretch",
    "AU23": "mouthPress",
    "AU25": "mouthLowerDown",
    "AU26": "jawOpen",
    "AU45": "eyeBlink",
}
"""MediaPipe has no action units. Each gets the blendshape nearest in meaning, as an unvalidated proxy."""
PROXIES = tuple(f"{unit}_proxy" for unit in ACTION_UNITS)
DERIVED = (*GAZE_VECTORS, "gaze_angle_x", "gaze_angle_y", *PROXIES)

_SIDES = np.array([[shape.startswith(name) for name in ACTION_UNITS.values()] for shape in BLENDSHAPES])
"""(blendshapes, action units): the one shape, or the left and the right, that each proxy is the mean of."""


def _points(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}_{point}_{axis}" for point in range(count) for axis in "xyz")


FACE_POINTS = _points("face", 478)
HAND_POINTS = _points("hand_left", 21) + _points("hand_right", 21)
BODY_POINTS = _points("body", 33)


def derive(faces: Array) -> Array:
    """The ``DERIVED`` columns for samples (n, 64) of ``webcam_face``."""
    vectors = gaze_vectors(faces)
    x, y, z = vectors.mean(axis=1).T
    proxies = faces[:, SHAPES] @ (_SIDES / _SIDES.sum(axis=0))
    return np.column_stack([vectors.reshape(-1, 6), np.arctan2(x, -z), np.arctan2(y, -z), proxies])
