"""What the console draws of other programs' streams."""

import numpy as np

from engagekit.app.widgets.lanes import live_lanes
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo


def numbered(name, type, rate_hz, labels):
    """Each channel holds its own number, from 1."""
    info = StreamInfo(name, type, tuple(Channel(label) for label in labels.split()), rate_hz)
    return Stream(info, np.arange(20) / 10, np.ones((20, 1)) * np.arange(1, len(info.channels) + 1))


def test_each_kind_gets_a_lane_and_spare_inputs_get_none():
    lanes = live_lanes(
        [
            numbered("Tracker", "Gaze", 0, "left_x left_y left_pupil right_x right_y right_pupil"),
            numbered("Amp", "EEG", 250, "Counter AUX1 AccX AccY AccZ ECG Cz Pz"),
            numbered("Phone", "EEG", 0, "Fp1"),
            numbered("Pulse", "HeartRate", 1, "hr"),
            numbered("Codes", "Markers", 100, "code"),
        ]
    )
    assert [(lane.title, lane.at_a_glance(slice(None))[1][0].tolist()) for lane in lanes] == [
        ("Amp: eeg", [7, 8]),
        ("Phone", [1]),
        ("Amp: ecg", [6]),
        ("Tracker", [2.5, 3.5]),
        ("Amp: motion", [np.sqrt(3**2 + 4**2 + 5**2)]),
    ]
