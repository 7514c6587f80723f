"""A person whose every look at a video or page is written out."""

import numpy as np

from engagekit.core import catalog
from engagekit.core.events import Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import StreamInfo
from tests.support.handmade import START_S, opening

RATE_HZ = 50
PICTURE_PX = [160, 90, 1600, 900]
SCREEN = {
    "screen_px": [1920, 1080],
    "screen_origin_px": [0, 0],
    "screen_size_m": [0.53, 0.3],
    "viewing_distance_m": 0.6,
}
"""A degree of sight is 38 pixels."""


def at(time_s, kind, video="film", **data):
    return Event(START_S + time_s, kind, {"video": video, **data})


def film(seconds, duration_s=None):
    return [
        at(0, "picture", rect_px=PICTURE_PX),
        at(0, "video_start", position_s=0, duration_s=duration_s or seconds),
        at(seconds, "video_end", position_s=seconds),
    ]


def calibration(error_px):
    return Event(START_S, "calibration", {"version": 1, "model": {}, "error_px": error_px, "error_deg": 2.5})


def watching(looks, events=None, participant="P1", tracker="beam_gaze", noise_px=2, **info):
    """``looks`` are (seconds, point): in shares of the picture, or None while the eyes are lost."""
    points = np.array(
        [point or (np.nan, np.nan) for seconds, point in looks for _ in range(round(seconds * RATE_HZ))]
    )
    values = np.zeros((len(points), len(catalog.GAZE)))
    values[:, 0] = 3 * np.isfinite(points[:, 0])
    values[:, 1:3] = PICTURE_PX[:2] + points * PICTURE_PX[2:]
    values[:, 1:3] += np.random.default_rng(0).normal(0, noise_px, points.shape)
    times_s = START_S + 1e-7 + np.arange(len(points)) / RATE_HZ
    gaze = Stream(StreamInfo(tracker, "Gaze", catalog.GAZE, RATE_HZ, "double64"), times_s, values)
    shown = film(len(points) / RATE_HZ) if events is None else events
    return Recording([gaze], opening(participant, **SCREEN | info) + shown)
