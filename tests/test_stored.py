"""What users stored with format version 1 must open, whole, for ever. Never regenerate the archive.

It holds one simulated participant whose session was killed and resumed, with the simulator's truth; their
windows; three models; and what those models predicted when they were saved.
"""

import json
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import pyxdf

import engagekit
from engagekit.acquisition.decode import decode_capture
from engagekit.core.journal import read_journal
from engagekit.probes.study.file import load_study
from engagekit.probes.study.roster import read_roster

SESSION = "study/data/P1/1"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("stored") / "format-1.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder


def test_the_study_file_roster_and_journal_open(stored):
    assert load_study(stored / "study").title == "Simulated study"
    assert [entry.participant for entry in read_roster(stored / "study")] == ["P1", "P2", "P3", "P4"]
    journal = stored / SESSION / "journal.jsonl"
    assert len(read_journal(journal)) == journal.read_bytes().count(b"\n")


@pytest.mark.parametrize("part", ["part-001", "part-002"])
def test_recordings_open_whole_and_their_packets_decode_to_the_same(stored, tmp_path, part):
    recording = engagekit.read_recording(stored / SESSION / f"{part}.xdf")
    theirs = {s["info"]["name"][0]: s for s in pyxdf.load_xdf(stored / SESSION / f"{part}.xdf")[0]}
    assert {stream.name for stream in recording} == {name for name in theirs if not name.endswith("_timing")}
    for stream in recording:
        np.testing.assert_array_equal(stream.values, theirs[stream.name]["time_series"])
    assert recording["polar_ecg"].arrival_delays_s is not None

    decode_capture("polar", stored / SESSION / f"{part}.polar.packets.txt", tmp_path / "again.xdf")
    again = engagekit.read_recording(tmp_path / "again.xdf")
    np.testing.assert_array_equal(again["polar_ecg"].values, recording["polar_ecg"].values)


def test_the_study_still_gives_the_answers_that_were_given(stored, tmp_path):
    truth = json.loads((stored / SESSION / "truth.json").read_bytes())
    engagekit.write_windows([stored / "study"], tmp_path / "new.h5", seconds=12)
    for path in (tmp_path / "new.h5", stored / "windows.h5"):
        windows = engagekit.open_windows(path)
        assert list(windows.table["answer"]) == [probe["answer"] for probe in truth["probes"]]
        assert windows.present.all()


def test_the_windows_file_opens_whole(stored):
    windows = engagekit.open_windows(stored / "windows.h5")
    with h5py.File(stored / "windows.h5") as file:
        assert set(windows.table) == set(file["windows"])
        for name, signal in file["signals"].items():
            np.testing.assert_array_equal(windows[name], signal["data"])


@pytest.mark.parametrize("model", ["gated", "ridge", "forest"])
def test_a_model_predicts_what_it_did_when_saved(stored, model):
    now = engagekit.predict(stored / f"{model}.model", stored / "windows.h5")
    np.testing.assert_allclose(
        now["estimate"], pd.read_csv(stored / f"{model}-predictions.csv")["estimate"], atol=1e-3
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "command"),
    [
        ("study/study.toml", b"version = 1", b"version = 2", "check study"),
        ("study/roster.csv", b",1\n", b",2\n", "withdraw study P2 --yes"),
        (f"{SESSION}/journal.jsonl", b'"v": 1', b'"v": 2', "inspect study"),
        (f"{SESSION}/part-001.xdf", b"_format>1<", b"_format>2<", "inspect study"),
        (
            f"{SESSION}/part-001.band.packets.txt",
            b"capture: 1",
            b"capture: 2",
            f"decode band {SESSION}/part-001.band.packets.txt -o x.xdf",
        ),
    ],
    ids=["study", "roster", "journal", "xdf", "packets"],
)
def test_a_file_from_a_newer_version_is_refused(stored, tmp_path, monkeypatch, cli, name, old, new, command):
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "copy"))
    Path(name).write_bytes(Path(name).read_bytes().replace(old, new))
    result = cli(*command.split())
    assert result.returncode == 2
    assert "newer engagekit" in result.stderr
