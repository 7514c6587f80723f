"""The webcam beside the wearables: through the rig, into windows, and weighed by a model."""

import json

import numpy as np

import engagekit
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.devices.base import DeviceSettings
from engagekit.devices.webcam.calibration import GazeMap
from engagekit.devices.webcam.channels import FACE_LABELS
from engagekit.probes.simulate import simulate_study
from tests.support.fetch_models import models_folder
from tests.support.rig import wait_for


def test_a_real_face_and_its_calibration_reach_the_recording(shared, tmp_path):
    options = {"video": str(shared("data/faces/smile.mp4")), "models": str(models_folder())}
    calibration = GazeMap(np.zeros(12), np.zeros((12, 2)), np.array([10.0, 20.0])).stored() | {"error_px": 80}

    def calibrated_frames():
        recent = rig.recent("webcam_gaze", 60)
        return recent is not None and (recent.values[:, 0] > 0).sum() >= 5

    with Rig(RigSettings([DeviceSettings("webcam", options=options)], lsl="off")) as rig:
        rig.start_recording(tmp_path / "a.xdf")
        rig.command("calibration", calibration, "webcam")
        wait_for(calibrated_frames)
    recording = engagekit.read_recording(tmp_path / "a.xdf")
    assert json.loads(recording["webcam_calibration"].values[0, 0])["error_px"] == 80
    assert np.median(recording["webcam_face"].values[:, FACE_LABELS.index("mouthSmileLeft")]) > 0.8
    assert np.array_equal(recording["webcam_face"].times_s, recording["webcam_gaze"].times_s)


def test_the_face_is_a_modality_beside_the_wearables(cli, tmp_path):
    simulate_study(tmp_path / "study", 1, videos=1, minutes=2, devices=["webcam", "band"])
    assert cli("windows", tmp_path / "study", "-o", tmp_path / "w.h5").returncode == 0
    windows = engagekit.open_windows(tmp_path / "w.h5")
    assert {"face", "eye", "eda"} <= set(windows.modalities)
    assert list(windows.signals["face"].channels) == FACE_LABELS
    assert windows.signals["face"].present.all()
    assert windows.signals["eye"].source == "webcam_gaze"
