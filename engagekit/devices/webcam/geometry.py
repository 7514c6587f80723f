"""From MediaPipe's landmarks and pose matrix to head angles, eye features and gaze directions."""

import math

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.webcam.channels import ANGLES, EYELIDS, FACE, IRISES, POSITION, SHAPES

# Per eye: iris centre, the corners from image left to right, upper lid, lower lid.
_EYES = np.array([[473, 362, 263, 386, 374], [468, 33, 133, 159, 145]])
_EYE_WIDTH_IN_RADII = 2.4  # an adult's eye opening is about 29 mm wide, on an eyeball of 12 mm radius
_IRIS_REST_Y = -0.08  # a level eye's iris sits a little above the line between its corners
_SHUT_BELOW = 0.12


def face_values(points_px: Array, pose: Array, blendshapes: Array) -> Array:
    """One sample of ``channels.FACE``, from landmarks (478, 3) and MediaPipe's (4, 4) pose in cm."""
    values = np.empty(len(FACE), np.float32)
    yaw = math.atan2(pose[0, 2], pose[2, 2])
    pitch = math.asin(min(1.0, max(-1.0, -pose[1, 2])))
    roll = math.atan2(pose[1, 0], pose[1, 1])
    values[ANGLES] = np.degrees((yaw, pitch, roll))
    values[POSITION] = pose[:3, 3] * (-0.01, 0.01, -0.01)  # to the person's right, up, away from the camera

    # Measuring along the head's own axes keeps a turn of the head from looking like a turn of the eyes.
    iris, start, end, upper, lower = points_px[_EYES.T]
    across = end - start
    width = np.linalg.norm(across, axis=1)
    down = pose[:3, 1] * (-1, 1, 1)  # landmarks have y down and z away; the pose has y up and z near
    offset = iris - (start + end) / 2
    values[IRISES] = np.column_stack(
        ((offset * across).sum(axis=1) / width**2, offset @ down / width)
    ).ravel()
    values[EYELIDS] = (lower - upper) @ down / width
    values[SHAPES] = blendshapes
    return values


def eyes_open(faces: Array) -> Array:
    """For samples (..., 64): whether there is a face, and it is not blinking."""
    return np.asarray(faces[..., EYELIDS].mean(axis=-1) > _SHUT_BELOW)


def rotations(angles_deg: Array) -> Floats:
    """Yaw, pitch and roll (..., 3) as matrices (..., 3, 3) in MediaPipe's frame: x image right, y up."""
    radians = np.radians(np.moveaxis(angles_deg, -1, 0), dtype=float)
    (sy, sp, sr), (cy, cp, cr) = np.sin(radians), np.cos(radians)
    rows = [
        [cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, sy * cp],
        [cp * sr, cp * cr, -sp],
        [cy * sp * sr - sy * cr, sy * sr + cy * sp * cr, cy * cp],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def gaze_vectors(faces: Array) -> Floats:
    """Uncalibrated unit vectors (n, 2, 3) for samples (n, 64), for an average eye.

    As in OpenFace, the eye on the image's left comes first, x is image right, y down, and looking at the
    camera is (0, 0, -1).
    """
    irises = faces[:, IRISES].reshape(-1, 2, 2)[:, ::-1] - (0, _IRIS_REST_Y)
    x, y = np.moveaxis(np.clip(irises * _EYE_WIDTH_IN_RADII, -0.7, 0.7), -1, 0)
    in_head = np.stack([x, -y, np.sqrt(1 - x**2 - y**2)], axis=-1)
    return np.asarray(np.einsum("nij,nej->nei", rotations(faces[:, ANGLES]), in_head) * (1, -1, -1))
