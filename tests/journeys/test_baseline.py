"""From a study with a resting baseline to predictions, offline and in a replay."""

import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest

from tests.support.outside import WindowsFile, events_in, xdf_streams


@pytest.fixture(scope="module")
def rested(engagekit, tmp_path_factory):
    """Each session crashes half way, so its later windows are in another part than its rest."""
    folder = tmp_path_factory.mktemp("rested")
    size = "--participants", 4, "--videos", 1, "--minutes", 6, "--device", "band"
    engagekit.run("simulate", folder / "study", *size, "--baseline", 100, "--fault", "crash")
    engagekit.run("windows", folder / "study", "-o", folder / "windows.h5")
    settings = "--model", "ridge", "--normalise", "baseline", "--no-context"
    engagekit.run("train", folder / "windows.h5", *settings, "-o", folder / "ridge.model")
    return folder


@pytest.mark.journey("simulate --baseline")
def test_the_windows_file_holds_the_samples_of_the_recorded_rest(rested):
    streams = xdf_streams(rested / "study/data/P2/1/part-001.xdf")
    (start,) = events_in(streams, "baseline_start")
    eda = streams["band_eda"]
    with h5py.File(rested / "windows.h5") as file:
        own = file["baseline/windows/participant"].asstr()[:] == "P2"
        ends_s, data = file["baseline/windows/onset_s"][own], file["baseline/signals/eda/data"][:][own]
    assert ends_s - start["time_s"] == pytest.approx([56, 100])
    for end_s, window in zip(ends_s, data, strict=True):
        inside = (eda["time_stamps"] > end_s - 44) & (eda["time_stamps"] < end_s)
        assert np.nanmean(window) == pytest.approx(eda["time_series"][inside].mean(), rel=0.005)
    assert len(WindowsFile(rested / "windows.h5").table) == 4 * 6


@pytest.mark.journey("train --normalise", "predict")
def test_a_skin_conductance_that_is_higher_at_rest_too_is_not_taken_for_a_change(engagekit, rested, tmp_path):
    """Copies of P1 get 6 µS more: one throughout, and one only after the rest."""
    (windows := tmp_path / "copies.h5").write_bytes((rested / "windows.h5").read_bytes())
    with h5py.File(windows, "r+") as file:
        for group, raised in ((file, ["P2", "P3"]), (file["baseline"], ["P2"])):
            people = group["windows/participant"].asstr()[:]
            for name, signal in group["signals"].items():
                for copy in ("P2", "P3"):
                    signal["present"][people == copy] = signal["present"][people == "P1"]
                    more = 6 * (name == "eda" and copy in raised)
                    signal["data"][people == copy, ...] = signal["data"][people == "P1", ...] + more
    engagekit.run("predict", rested / "ridge.model", windows, "-o", tmp_path / "predictions.csv")
    table = pd.read_csv(tmp_path / "predictions.csv")
    plain, throughout, afterwards = (
        table.estimate[table.participant == f"P{n}"].to_numpy() for n in (1, 2, 3)
    )
    assert np.abs(throughout - plain).mean() < 0.15  # not 0, since a few features are relative to the level
    assert np.abs(afterwards - plain).mean() > 0.5
    assert table.video_position_s.tolist() == WindowsFile(windows).table.video_position_s.tolist()


@pytest.mark.journey("replay --model")
def test_a_replay_of_a_later_part_finds_the_rest(engagekit, rested):
    part, model = rested / "study/data/P2/1/part-002.xdf", rested / "ridge.model"
    done = engagekit.run("replay", part, "--headless", "--lsl", "off", "--speed", 200, "--model", model)
    assert re.search(r"\d s  \d\.\d \(simulated model\)", done.stdout)


@pytest.mark.journey("check --json")
def test_check_says_when_the_live_model_needs_a_rest_that_the_study_lacks(engagekit, rested, tmp_path):
    def problems(top):
        text = f"live_model = {json.dumps(str(rested / 'ridge.model'))}\n{top}\n"
        lecture = json.dumps(str(rested / "study/videos/lecture-1.mp4"))
        (tmp_path / "study.toml").write_text(
            f"{text}[[videos]]\nfile = {lecture}\nprobes_s = [60]\n", encoding="utf-8"
        )
        found = json.loads(engagekit.run("check", tmp_path, "--json", status=0 if top else 2).stdout)
        return [problem["message"] for problem in found["problems"] if problem["line"] == 1]

    assert not [message for message in problems("baseline_s = 100") if "baseline" in message]
    assert "the study records none. Set baseline_s" in " ".join(problems(""))
