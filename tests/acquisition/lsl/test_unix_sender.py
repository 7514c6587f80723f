"""An outside stream that is stamped in Unix time and in bursts, through real liblsl."""

import subprocess
import sys

import numpy as np
import pytest

from engagekit.acquisition.lsl.privacy import privacy_doubt
from engagekit.acquisition.lsl.setup import MACHINE_CONFIG
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.sync.reading import read_recording
from tests.support.rig import run_alone, wait_for

# Each packet of ten shares one stamp, and each sample holds the time on LSL's clock at which it was due.
SENDER = f"""
import time, pylsl
pylsl.set_config_content({MACHINE_CONFIG!r})
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("band", "Counter", 1, 100, "double64", "band"))
outlet.wait_for_consumers(60)
start_s, unix_s = pylsl.local_clock(), time.time() - pylsl.local_clock()
for packet in range(1, 600):
    time.sleep(max(start_s + packet / 10 - pylsl.local_clock(), 0))
    stamp_s = unix_s + pylsl.local_clock()
    for behind in range(9, -1, -1):
        outlet.push_sample([start_s + packet / 10 - behind / 100], stamp_s)
"""


def unix_sender(folder):
    with Rig(RigSettings(lsl_streams=["band"])) as rig:
        rig.start_recording(folder / "a.xdf")
        with subprocess.Popen([sys.executable, "-c", SENDER]) as sender:
            try:
                wait_for(lambda: rig.status()[0].samples >= 200, "its samples")
            finally:
                sender.kill()
    recording = read_recording(folder / "a.xdf")
    band = recording["band"]
    np.testing.assert_allclose(band.times_s, band.values[:, 0], rtol=0, atol=0.5)
    assert np.median(np.diff(band.times_s)) == pytest.approx(0.01, rel=0.1)
    assert any("band is stamped in Unix time" in problem for problem in recording.problems)


@pytest.mark.skipif(bool(privacy_doubt()), reason="outlets cannot be kept private here")
def test_it_is_placed_by_arrival_and_given_its_steady_rate(tmp_path):
    run_alone(unix_sender, tmp_path)
