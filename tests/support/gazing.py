"""Eyes that look at a known point, for calibration tests."""

import numpy as np

from engagekit.devices.webcam.channels import EYELIDS, FACE, IRISES, POSITION


def looking_at(point_px, count=30, random=None):
    """``webcam_face`` samples in which the irises move one hundredth of an eye for 100 pixels."""
    faces = np.zeros((count, len(FACE)), np.float32)
    faces[:, POSITION] = 0, 0, 0.6
    faces[:, EYELIDS] = 0.3
    faces[:, IRISES] = np.tile(np.array(point_px) * (-1e-4, 1e-4), 2)
    if random:
        faces[:, :12] += random.normal(size=(count, 12)) * ([0.2] * 3 + [0.0005] * 3 + [0.002] * 6)
    return faces
