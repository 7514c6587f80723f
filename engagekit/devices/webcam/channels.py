"""The webcam tracker's streams. Left and right are the person's own, in a picture that is not mirrored."""

from engagekit.core.catalog import GAZE, HEAD_ROTATION
from engagekit.core.streams import Channel

RATE_HZ = 30.0


def _sided(*names: str) -> tuple[str, ...]:
    return tuple(name + side for name in names for side in ("Left", "Right"))


BLENDSHAPES = (
    "_neutral",
    *_sided("browDown"),
    "browInnerUp",
    *_sided("browOuterUp"),
    "cheekPuff",
    *_sided("cheekSquint", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp"),
    *_sided("eyeSquint", "eyeWide"),
    *("jawForward", "jawLeft", "jawOpen", "jawRight", "mouthClose"),
    *_sided("mouthDimple", "mouthFrown"),
    *("mouthFunnel", "mouthLeft"),
    *_sided("mouthLowerDown", "mouthPress"),
    *("mouthPucker", "mouthRight", "mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
    *_sided("mouthSmile", "mouthStretch", "mouthUpperUp", "noseSneer"),
)
"""MediaPipe's 52, in its order."""

_EYELIDS = tuple(Channel(f"eyelid_{side}", "eye widths", "EyelidOpening") for side in ("left", "right"))
FACE = (
    *(Channel(f"{angle}_deg", "degrees", "HeadAngle") for angle in ("yaw", "pitch", "roll")),
    *GAZE[4:],
    *(Channel(f"iris_{side}_{axis}", "eye widths", "Iris") for side in ("left", "right") for axis in "xy"),
    *_EYELIDS,
    *(Channel(name, "", "Blendshape") for name in BLENDSHAPES),
)
"""All NaN in a frame with no face."""

FACE_LABELS = [channel.label for channel in FACE]
ANGLES, POSITION, IRISES, EYELIDS = slice(0, 3), slice(3, 6), slice(6, 10), slice(10, 12)
GEOMETRY, SHAPES = slice(0, 12), slice(12, len(FACE))

WEBCAM_GAZE = GAZE + HEAD_ROTATION + _EYELIDS
