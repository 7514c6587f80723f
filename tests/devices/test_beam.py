import asyncio
import threading
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from engagekit.core import catalog
from engagekit.core.errors import MissingExtraError
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.beam import protocol, stand_in, tracker
from tests.support.devices import Bench, decode, decoder_for, simulator_for, values

ROTATION = [1, 2, 3, 4, 5, 6, 7, 8, 9]


def frame(tracker_s, gaze_level=3, head_level=2):
    row = [gaze_level, 1919, 20, head_level, 0.25, 0.5, 0.75, *ROTATION, 2400, 20]
    return Packet(50 + tracker_s, protocol.FRAME, protocol.encode_frame(tracker_s, row))


def test_the_stand_in_has_the_real_sdks_traps():
    state = stand_in.user_state(frame(1, gaze_level=0).payload)
    assert state.unified_screen_gaze.confidence != 0
    assert not isinstance(state.timestamp_in_seconds, float)
    assert state.head_pose.rotation_from_hcs_to_wcs == ((1, 2, 3), (4, 5, 6), (7, 8, 9))
    with pytest.raises(TypeError):
        stand_in.API(name="engagekit", viewport=None)


@pytest.mark.parametrize("form", [tuple, np.array])
def test_state_is_read_from_either_sdk_version(form):
    state = stand_in.user_state(frame(1).payload)
    state.head_pose.rotation_from_hcs_to_wcs = form(state.head_pose.rotation_from_hcs_to_wcs)
    (block,) = decoder_for("beam").feed(Packet(0, protocol.FRAME, tracker.encode_state(state)))
    row = dict(zip(block.info.labels, block.values[0], strict=True))
    assert block.info.channels[:7] == catalog.GAZE
    assert [row[label] for label in ("gaze_x", "head_z", "rot_m12", "unbounded_x")] == [1919, 0.75, 2, 2400]


def test_lost_tracking_is_nan_and_frames_without_data_are_dropped():
    rows = values(
        decode(decoder_for("beam"), [frame(-1), frame(1, gaze_level=0), frame(2, head_level=0)])["beam_gaze"]
    )
    assert np.flatnonzero(np.isnan(rows[0])).tolist() == [1, 2, 16, 17]
    assert np.flatnonzero(np.isnan(rows[1])).tolist() == list(range(4, 16))


def test_a_clock_that_resets_begins_a_new_run():
    blocks = decode(decoder_for("beam"), [frame(9), frame(9.03), frame(0), frame(0.03)])["beam_gaze"]
    assert [block.run for block in blocks] == [0, 0, 1, 1]


@pytest.mark.skipif(find_spec("eyeware") is not None, reason="the vendor's package is installed")
def test_a_missing_package_names_the_install_command():
    async def run():
        await Bench(settings=DeviceSettings("beam")).drive()

    with pytest.raises(MissingExtraError, match=r"\[beam\]"):
        asyncio.run(run())


def test_the_simulated_head_turns_as_the_simulated_webcam_sees_it():
    simulator = simulator_for("beam")
    simulator.keep_truth()
    simulator.person.nod(1001)
    simulator.packets(1002)
    times_s, gaze, _ = simulator.take_truth()["beam_gaze"]
    yaw_pitch_roll = simulator.person.head(times_s)[:, [4, 3, 5]]
    expected = Rotation.from_euler("YXZ", yaw_pitch_roll).as_matrix().reshape(-1, 9)
    assert gaze[:, 7:16] == pytest.approx(expected, abs=1e-6)


def test_the_wait_for_data_begins_at_the_first_frame_however_slowly_beam_starts():
    parent, before_a_frame = Mock(), []

    def wait(seconds=None):
        if not before_a_frame:
            before_a_frame.append(parent.started.call_count)
            stand_in._announce(frame(1).payload)
            stand_in._announce(frame(2).payload)
        return True

    parent.stopping = Mock(threading.Event, wait=wait)
    tracker.track(parent, 1920, 1080, stand_in)
    parent.progress.assert_called_once_with("Waiting for the Beam application to start.")
    assert (before_a_frame, parent.started.call_count) == ([0], 1)
