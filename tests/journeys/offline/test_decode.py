import json
import shutil
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.support.outside import WindowsFile, events_in, xdf_streams

DEVICES = ("muse", "polar", "esense", "ring", "band", "beam", "webcam", "verity", "brainflow")
POLAR_DATA = "fb005c82-02e7-f387-1cad-8acd2d8df0c8"
STUDY_WITH_A_DELAY = """
[[videos]]
file = "lecture.mp4"

[[devices]]
device = "polar"
delay_s = 0.25
"""


@pytest.mark.journey("decode --json")
def test_packets_laid_out_as_polar_describes_give_their_microvolts_and_their_loss(engagekit, tmp_path):
    frames = {number: np.arange(73 * number, 73 * number + 73) - 1000 for number in range(30) if number != 20}
    lines = []
    for number, microvolts in frames.items():
        last_s = (73 * number + 72) / 130
        packet = struct.pack("<BQB", 0, 600 * 10**15 + round(last_s * 1e9), 0)
        packet += b"".join(int(value).to_bytes(3, "little", signed=True) for value in microvolts)
        arrival = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=last_s)
        lines.append(f"{arrival.isoformat()}\t{POLAR_DATA}\t{packet.hex()}\n")
    (capture := tmp_path / "strap.txt").write_text("".join(lines), encoding="ascii")

    told = json.loads(engagekit.run("decode", "polar", capture, "-o", tmp_path / "ecg.xdf", "--json").stdout)
    ecg, sent = xdf_streams(tmp_path / "ecg.xdf")["polar_ecg"], np.concatenate([*frames.values()])

    assert ecg["time_series"][:, 0].tolist() == sent.tolist()
    assert ecg["time_stamps"] - ecg["time_stamps"][0] == pytest.approx((sent - sent[0]) / 130, abs=0.002)
    assert told["counts"]["lost"] == 73


@pytest.fixture(scope="module")
def every_device(engagekit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices") / "study"
    named = [word for device in DEVICES for word in ("--device", device)]
    engagekit.run("simulate", folder, "--participants", 1, "--videos", 1, "--minutes", 0.2, *named)
    return folder / "data/P1/1/part-001.xdf"


@pytest.mark.journey("decode")
@pytest.mark.parametrize("device", DEVICES)
def test_each_devices_packets_are_enough_to_rebuild_its_streams(engagekit, every_device, tmp_path, device):
    engagekit.run(
        "decode", device, every_device.with_suffix(f".{device}.packets.txt"), "-o", tmp_path / "a.xdf"
    )
    recorded, rebuilt = xdf_streams(every_device), xdf_streams(tmp_path / "a.xdf")
    own = [name for name in recorded if name.startswith(f"{device}_") and not name.endswith("_timing")]

    assert own
    for name in own:
        np.testing.assert_array_equal(rebuilt[name]["time_series"], recorded[name]["time_series"], name)
        assert rebuilt[name]["time_stamps"] == pytest.approx(recorded[name]["time_stamps"], abs=1e-6, rel=0)


@pytest.mark.journey("decode --merge", "windows")
def test_merging_gives_the_recording_back_ready_to_be_cut(engagekit, short_recording, tmp_path):
    path, recorded = short_recording
    capture = path.with_suffix(".polar.packets.txt")

    engagekit.run("decode", "polar", capture, "--merge", path, "-o", tmp_path / "again.xdf")
    engagekit.run("windows", tmp_path / "again.xdf", "-o", tmp_path / "w.h5")
    again, windows = xdf_streams(tmp_path / "again.xdf"), WindowsFile(tmp_path / "w.h5")

    assert set(again) == set(recorded)
    for name, stream in recorded.items():
        assert again[name]["time_stamps"] == pytest.approx(stream["time_stamps"], abs=1e-6, rel=0), name
    for name in ("polar_ecg", "polar_rr", "band_eda", "engagekit_events"):
        np.testing.assert_array_equal(again[name]["time_series"], recorded[name]["time_series"])
    assert windows.table["onset_s"].tolist() == [probe["time_s"] for probe in events_in(recorded, "probe")]
    assert windows.present["ecg"] == windows.present["eda"] == [True, True]


@pytest.mark.journey("decode --study")
def test_the_delay_comes_from_the_study_named_or_the_one_beside_the_capture(
    engagekit, short_recording, tmp_path
):
    path, recorded = short_recording
    capture = shutil.copy(path.with_suffix(".polar.packets.txt"), tmp_path)
    (tmp_path / "study").mkdir()
    (tmp_path / "study/study.toml").write_text(STUDY_WITH_A_DELAY, encoding="utf-8")
    (tmp_path / "study-as-run.toml").write_text(STUDY_WITH_A_DELAY.replace("0.25", "0.1"), encoding="utf-8")

    engagekit.run("decode", "polar", capture, "--study", tmp_path / "study", "-o", tmp_path / "named.xdf")
    engagekit.run("decode", "polar", capture, "-o", tmp_path / "beside.xdf")

    for name, delay_s in (("named", 0.25), ("beside", 0.1)):
        streams = xdf_streams(tmp_path / f"{name}.xdf")
        earlier_s = recorded["polar_ecg"]["time_stamps"] - streams["polar_ecg"]["time_stamps"]
        assert earlier_s == pytest.approx(delay_s, abs=1e-6)
        assert "band_eda" not in streams
