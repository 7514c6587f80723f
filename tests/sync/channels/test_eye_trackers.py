"""Tobii's and Neon's streams, described as their own programs do it, all the way to windows and BIDS."""

import json

import numpy as np
import pytest

import engagekit
from engagekit.analysis.features import signal_features
from engagekit.core.errors import InputError
from engagekit.sync.formats.export import export
from engagekit.sync.picture import gaze_on_picture
from engagekit.sync.windows import cut_window
from tests.support.bridges import Outlet, noise, record

EYE = "PupilDiameter,EyeballCenterX,EyeballCenterY,EyeballCenterZ"


def last_window(recording):
    return cut_window(recording.streams, recording.streams[0].times_s[-1], 10)


def test_tobiis_gaze_is_that_of_the_eyes_it_sees(tmp_path):
    eyes = np.array([0.2, 0.5, 3, 0.4, 0.7, 4]) + noise(60, 6, sd=0.001)
    eyes[-120:, :3] = np.nan
    labels, units = "left_x,left_y,left_pupil,right_x,right_y,right_pupil", ["screencoords"] * 2 + [""]
    record(path := tmp_path / "tobii.xdf", Outlet("Tobii", "Gaze", 60, eyes, labels, units * 2))
    cut = last_window(engagekit.read_recording(path))["tobii"]
    assert cut.present
    assert cut.modality.units[:2] == ("normalized", "normalized")
    np.testing.assert_allclose(cut.data[:2, [100, -30]].T, [[0.3, 0.6], [0.4, 0.7]], atol=0.01)


def test_neons_pixels_are_never_taken_for_the_screens(tmp_path):
    gaze = np.array([800, 600, 3, -31, 12, -40, 4, 31, 12, -40]) + noise(200, 10, sd=0.01)
    record(path := tmp_path / "neon.xdf", Outlet("Phone_Neon Gaze", "Gaze", 200, gaze, f"x,y,{EYE},{EYE}"))
    recording = engagekit.read_recording(path)
    cuts = last_window(recording)
    assert list(cuts) == ["neon_gaze"]
    assert cuts["neon_gaze"].data[:2, 100] == pytest.approx([800, 600], abs=0.1)
    with pytest.raises(InputError, match="not known to be in pixels of the participant's screen"):
        gaze_on_picture(recording.streams[0], recording.events)
    export([path], tmp_path / "bids", format="bids")
    (sidecar,) = (tmp_path / "bids").rglob("*physio.json")
    assert json.loads(sidecar.read_text(encoding="utf-8"))["SampleCoordinateSystem"] == "custom"


@pytest.mark.parametrize(
    ("name", "per_min"), [("Phone_Neon Gaze", np.nan), ("pupil_labs_Gaze", np.nan), ("Desk", 120)]
)
def test_only_a_tracker_that_stands_still_gives_fixations(tmp_path, name, per_min):
    looks = np.array([800, 600]) + 200 * (np.arange(2400) // 100 % 2)[:, None] + noise(200, 2)
    record(path := tmp_path / "gaze.xdf", Outlet(name, "Gaze", 200, looks, "x,y", "pixels"))
    (cut,) = last_window(engagekit.read_recording(path)).values()
    features = signal_features(cut.modality, cut.data)
    assert features["fixations_per_min"] == pytest.approx(per_min, abs=7, nan_ok=True)
    assert features["valid_share"] == 1
