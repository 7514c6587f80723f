"""The pilot, as a command."""

import json
import socket
import zipfile

import numpy as np
import pytest

from tests.support.outside import xdf_streams


@pytest.mark.journey("pilot --simulate --device --json --out")
def test_a_simulated_pilot_passes_and_leaves_a_file_whose_packets_decode(engagekit, tmp_path):
    devices = "--device", "polar=Polar H10 1A2B3C4D", "--device", "ring"
    ended = engagekit.run("pilot", "--simulate", *devices, "--json", "--out", tmp_path / "for us.zip")
    told = json.loads(ended.stdout)
    assert (told["verdict"], told["simulated"]) == ("pass", True)
    assert {"gravity", "gyroscope", "sign", "same heartbeats", "link returns"} <= {
        c["name"] for c in told["checks"]
    }
    with zipfile.ZipFile(tmp_path / "for us.zip") as archive:
        assert all(name in ended.stderr for name in archive.namelist() if name != "README.txt")
        assert not any(b"1A2B3C4D" in archive.read(name) for name in archive.namelist())
        packets = archive.extract("polar.packets.txt", tmp_path)
    engagekit.run("decode", "polar", packets, "-o", tmp_path / "excerpt.xdf")
    acceleration = xdf_streams(tmp_path / "excerpt.xdf")["polar_acc"]["time_series"]
    assert np.linalg.norm(acceleration, axis=1).mean() == pytest.approx(1, abs=0.02)
    assert 8 * 50 < len(acceleration) < 30 * 50


@pytest.mark.journey("pilot --wait")
def test_a_device_that_never_connects_fails(engagekit, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ended = engagekit.run("pilot", "--device", f"band,port={port}", "--wait", 1, status=1, cwd=tmp_path)
    assert "Connection: sent nothing" in ended.stdout
    assert "Verdict: fail." in ended.stdout
    assert len(list(tmp_path.glob("engagekit-pilot-*.zip"))) == 1


@pytest.mark.journey("pilot --simulate --real-time")
def test_ctrl_c_ends_with_what_is_known_and_leaves_no_recording(engagekit, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    env = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    with engagekit.start(
        "pilot", "--simulate", "--real-time", "--device", "esense", cwd=tmp_path, env=env
    ) as running:
        running.wait_to_say("is streaming")
        assert list(scratch.rglob("*.xdf"))
        running.interrupt()
        assert "Verdict: could not tell. The pilot was stopped early." in running.finish(130).stdout
    assert not list(scratch.rglob("*.*"))
