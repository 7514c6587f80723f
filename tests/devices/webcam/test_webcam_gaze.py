import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.core.catalog import GAZE
from engagekit.core.errors import InputError
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet
from engagekit.devices.decoding import head_rotations
from engagekit.devices.person import Person
from engagekit.devices.simulation import Fault
from engagekit.devices.webcam import DEVICE
from engagekit.devices.webcam.calibration import CHECK_DOTS, FIT_DOTS, GazeMap, Look, calibrate
from engagekit.devices.webcam.channels import EYELIDS
from engagekit.devices.webcam.protocol import NO_FACE, encode_face
from tests.support.gazing import looking_at

SCREEN = (1920, 1080)
SETTINGS = DeviceSettings("webcam")


def looks(dots, miss_px=(0, 0), random=None):
    places = np.array(dots) * SCREEN
    return [Look(tuple(place), looking_at(place + miss_px, random=random)) for place in places]


def test_the_error_is_measured_on_dots_that_were_not_fitted():
    found = calibrate(looks(FIT_DOTS), looks(CHECK_DOTS, miss_px=(120, 160)), SCREEN, (0.48, 0.27), 0.6)
    assert not set(FIT_DOTS) & set(CHECK_DOTS)
    assert found["error_px"] == pytest.approx(200, abs=2)
    assert found["error_deg"] == pytest.approx(4.77, abs=0.06)  # 5 cm seen from 60 cm
    assert found["precision_px"] == 0


def test_noise_in_a_still_head_does_not_become_a_large_weight():
    random = np.random.default_rng(0)
    found = calibrate(looks(FIT_DOTS, random=random), looks(CHECK_DOTS, random=random), SCREEN)
    assert found["error_px"] < 25  # the irises' noise alone is 14 pixels on each axis
    assert found["error_deg"] is None
    moved = looking_at((960, 540), 1)
    moved[:, :6] += 5, 5, 5, 0.05, 0.05, 0.05
    assert GazeMap.from_stored(found)(moved)[0] == pytest.approx((960, 540), abs=40)


def test_blinks_are_left_out_and_too_few_dots_are_refused():
    blinking = looks(FIT_DOTS)
    for look in blinking:
        look.faces[:10] = looking_at((5000, 5000), 10)
        look.faces[:10, EYELIDS] = 0.03
    assert calibrate(blinking, looks(CHECK_DOTS), SCREEN)["error_px"] < 2
    for look in blinking[:3]:
        look.faces[:] = np.nan
    with pytest.raises(InputError, match="only 6 of 9 dots"):
        calibrate(blinking, looks(CHECK_DOTS), SCREEN)


def test_gaze_has_a_position_only_after_a_calibration_which_is_recorded():
    decoder, face = DEVICE.decoder(SETTINGS), looking_at((400, 700), 1)[0]
    calibration = calibrate(looks(FIT_DOTS), looks(CHECK_DOTS), SCREEN)

    def gaze(number, face):
        block, _ = decoder.feed(Packet(0, "face", encode_face(number, number / 30, face)))
        assert block.info.channels[: len(GAZE)] == GAZE
        return block.values[0, :4]

    assert gaze(0, face) == pytest.approx([0, np.nan, np.nan, 3], nan_ok=True)
    (stored,) = decoder.feed(Packet(0, "calibration", json.dumps(calibration).encode()))
    assert (stored.info.name, json.loads(stored.values[0, 0])) == ("webcam_calibration", calibration)
    decoder.feed(Packet(0, CONNECTED, b""))
    assert gaze(0, face) == pytest.approx([3, 400, 700, 3], abs=2)
    face[0] = 30
    assert gaze(1, face)[[0, 3]].tolist() == [1, 2]
    assert gaze(2, NO_FACE) == pytest.approx([0, np.nan, np.nan, 0], nan_ok=True)


def test_a_calibration_from_a_newer_engagekit_is_not_applied():
    decoder = DEVICE.decoder(SETTINGS)
    assert decoder.feed(Packet(0, "calibration", b'{"version": 2}')) == []
    assert "newer engagekit" in decoder.warnings[0]


@given(
    st.sampled_from(["face", "calibration"]), st.binary(max_size=200) | st.binary(min_size=168, max_size=168)
)
def test_random_bytes_are_counted_and_give_no_sample(channel, payload):
    decoder = DEVICE.decoder(SETTINGS)
    assert decoder.feed(Packet(0, channel, payload)) == []
    assert decoder.counts.total() == 1


def test_a_quarter_turn_of_yaw_takes_z_to_x_and_a_lost_face_has_no_rotation():
    turned, lost = head_rotations(np.array([[90.0, 0, 0], [np.nan] * 3]))
    assert turned @ [0, 0, 1] == pytest.approx([1, 0, 0])
    assert np.isnan(lost).all()


def test_the_simulated_person_is_tracked_through_faults():
    person, decoder = Person(1), DEVICE.decoder(SETTINGS)
    person.take_off("webcam", 8, 1)
    simulator = DEVICE.simulator(SETTINGS, person, 0.0, 1)
    simulator.keep_truth()
    for at_s, kind in enumerate(["drop", "duplicate", "garbage", "short", "restart"], 1):
        simulator.inject(Fault(kind, at_s))
    blocks = [block for packet in simulator.packets(10) for block in decoder.feed(packet)]
    truths = simulator.take_truth()
    for name, truth in truths.items():
        decoded = np.concatenate([block.values for block in blocks if block.info.name == name])
        np.testing.assert_array_equal(decoded, truth.values[truth.delivered])
    assert decoder.counts == {"lost": 2, "duplicated": 1, "garbled": 1, "short": 1}
    times_s, gaze, _ = truths["webcam_gaze"]
    seen = gaze[:, 0] > 0
    assert seen.mean() > 0.8
    assert not seen[(times_s > 8) & (times_s < 9)].any()
    assert gaze[seen, 1:3] == pytest.approx(person.gaze(times_s[seen]) * SCREEN, abs=0.1)


def test_nothing_a_qt_process_imports_loads_opencv():
    modules = (
        "devices.webcam",
        "analysis.vision.timeline",
        "analysis.vision.daisee.dataset",
    )
    code = "".join(f"import engagekit.{name};" for name in modules)
    subprocess.run([sys.executable, "-c", f"import sys;{code}assert 'cv2' not in sys.modules"], check=True)
