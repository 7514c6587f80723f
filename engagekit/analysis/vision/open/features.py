"""The channels that OPEN's models see."""

from engagekit.analysis.vision.face.columns import ACTION_UNITS, AFFECT, FACE_POINTS, GAZE_VECTORS, HEAD_POSE
from engagekit.analysis.vision.face.reading import Frames
from engagekit.core.streams import Array

FEATURE_SETS = ("eg-hp-va", "eg-hp-va-au", "landmarks", "eg-hp", "eg-hp-au")
"""Eye gaze, head pose, valence and arousal, action units. The first three are the paper's."""


def has_affect(features: str) -> bool:
    return "va" in features.split("-")


def feature_values(frames: Frames, features: str) -> Array:
    """(frames, channels), NaN without a face."""
    if features == "landmarks":
        points = frames.values(FACE_POINTS, "Make the table with 'face extract', keeping the landmarks.")
        return points / frames.values(["width_px"]) if "width_px" in frames.table else points
    columns = [*GAZE_VECTORS, *HEAD_POSE]
    advice = "Is it from 'face extract' or OpenFace?"
    if has_affect(features):
        columns += AFFECT
        advice = (
            "Extract with --emotions emotieff, or leave valence and arousal out with --features eg-hp-au."
        )
    if features.endswith("au"):
        columns += [f"{unit}_{'r' if frames.source == 'openface' else 'proxy'}" for unit in ACTION_UNITS]
    return frames.values(columns, advice)
