import json

import numpy as np
import pytest
import pyxdf

from engagekit.devices.person import Person
from tests.support import labrecorder
from tests.support.outside import WindowsFile


@pytest.mark.journey("align --json")
def test_six_simulated_devices_raise_no_alarm(engagekit, recorded_study):
    result = json.loads(engagekit.run("align", recorded_study / "data/P1", "--json").stdout)

    pulses = [pair for pair in result["pairs"] if pair["a"] == "polar_ecg" and pair["b"].endswith("_ppg")]
    assert [pair["lag_s"] for pair in pulses] == pytest.approx([0.3, 0.3], abs=0.04)
    assert result["concerns"] == []


@pytest.mark.journey("align --save --keep", "align --undo")
def test_another_labs_ecg_on_an_unrelated_clock_is_rescued(engagekit, tmp_path):
    times_s, path = 100 + np.arange(0, 90, 1 / 125), tmp_path / "P1.xdf"
    ecg = np.float32(Person().ecg(times_s))[:, None]
    chunks = [labrecorder.START, labrecorder.header(3, "cues", 1, 0, "string", "Markers")]
    for number, (name, offset_s) in enumerate([("wired", 0), ("strap", 86_400)], 1):
        chunks += [labrecorder.header(number, name, 1, 125, type="ECG")]
        chunks += [labrecorder.samples(number, times_s + offset_s, ecg), labrecorder.footer(number)]
    path.write_bytes(b"".join([*chunks, labrecorder.marker(3, 150.0, "go"), labrecorder.footer(3)]))
    stamps_s = [stream["time_stamps"].tolist() for stream in pyxdf.load_xdf(path)[0]]

    def cut(name):
        engagekit.run("windows", path, "--markers", "cues", "--seconds", 10, "-o", tmp_path / name)
        return WindowsFile(tmp_path / name)

    engagekit.run("align", path, "--save", "--keep", "wired")
    signals = cut("saved.h5").data
    engagekit.run("align", path, "--undo")

    assert np.corrcoef(signals["wired"].ravel(), signals["strap"].ravel())[0, 1] > 0.99
    assert "strap" not in cut("undone.h5").data
    assert [stream["time_stamps"].tolist() for stream in pyxdf.load_xdf(path)[0]] == stamps_s
