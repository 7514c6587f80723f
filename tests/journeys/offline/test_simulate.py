import tomllib

import av
import numpy as np
import pandas as pd
import pytest

from tests.support.outside import WindowsFile, events_in, read_json, xdf_streams

RATES_HZ = {
    "muse_eeg": 256,
    "polar_ecg": 130,
    "esense_imu": 50,
    "ring_ppg": 25,
    "band_eda": 5,
    "beam_gaze": 30,
}


def simulate(engagekit, folder, devices, faults, participants=1, minutes=2):
    options = [word for device in devices for word in ("--device", device)]
    options += [word for fault in faults for word in ("--fault", fault)]
    size = ("--participants", participants, "--videos", 1, "--minutes", minutes)
    engagekit.run("simulate", folder, *size, *options)
    return folder / "data/P1/1"


@pytest.mark.journey("simulate --participants --videos --minutes")
def test_a_whole_study_agrees_with_its_study_file_and_its_truth(recorded_study):
    study = tomllib.loads((recorded_study / "study.toml").read_text(encoding="utf-8"))
    roster = pd.read_csv(recorded_study / "roster.csv", index_col="participant")
    session = recorded_study / "data/P2/1"
    streams, truth = xdf_streams(session / "part-001.xdf"), read_json(session / "truth.json")
    cues_s = {f"lecture-{n}": video["probes_s"] for n, video in enumerate(study["videos"], 1)}

    assert roster.index.tolist() == ["P1", "P2", "P3", "P4"]
    assert roster["videos"].value_counts().tolist() == [2, 2]
    for video in study["videos"]:
        with av.open(str(recorded_study / video["file"])) as lecture:
            assert lecture.duration / av.time_base == pytest.approx(180, abs=1)
    assert [(probe["video"], probe["position_s"]) for probe in events_in(streams, "probe")] == [
        (video, cue_s) for video in roster["videos"]["P2"].split() for cue_s in cues_s[video]
    ]
    assert [e["answer"] for e in events_in(streams, "answer")] == [p["answer"] for p in truth["probes"]]
    assert events_in(streams, "session_start")[0]["simulated"] is True
    with np.load(session / "part-001.truth.npz") as true_s:
        for name, rate_hz in RATES_HZ.items():
            stamps_s = streams[name]["time_stamps"]
            assert len(stamps_s) / np.ptp(stamps_s) == pytest.approx(rate_hz, rel=0.01), name
            assert np.percentile(np.abs(stamps_s - true_s[name]), 99) < 0.1, name


@pytest.mark.journey("simulate --seed --device --jobs")
def test_the_same_seed_gives_the_same_recordings_of_the_devices_named(engagekit, short_study, tmp_path):
    options = ("--participants", 2, "--videos", 1, "--minutes", 2, "--device", "polar", "--device", "band")
    engagekit.run("simulate", tmp_path / "same", *options, "--seed", 7, "--jobs", 2)
    engagekit.run("simulate", tmp_path / "other", *options, "--seed", 8)
    first, same, other = (
        xdf_streams(study / "data/P2/1/part-001.xdf")
        for study in (short_study, tmp_path / "same", tmp_path / "other")
    )

    assert {name.split("_")[0] for name in first} == {"polar", "band", "engagekit"}
    for name, stream in first.items():
        np.testing.assert_array_equal(same[name]["time_series"], stream["time_series"])
        np.testing.assert_array_equal(same[name]["time_stamps"], stream["time_stamps"])
    assert (
        other["polar_ecg"]["time_series"][:500].tolist() != first["polar_ecg"]["time_series"][:500].tolist()
    )


@pytest.mark.journey("simulate --fault")
def test_a_fault_of_the_link_leaves_a_gap_in_its_own_device_only(engagekit, tmp_path):
    faults = {"polar_ecg": "restart", "esense_imu": "drop", "ring_ppg": "hang", "band_eda": "stall"}
    devices = {name: name.split("_")[0] for name in faults}
    session = simulate(
        engagekit, tmp_path / "s", devices.values(), [f"{faults[n]}:{devices[n]}" for n in faults]
    )
    streams = xdf_streams(session / "part-001.xdf")
    struck = {fault["device"]: fault for fault in read_json(session / "truth.json")["faults"]}

    assert {name: struck[device]["kind"] for name, device in devices.items()} == faults
    for name in ("polar_ecg", "esense_imu", "ring_ppg"):
        stamps_s, fault = streams[name]["time_stamps"], struck[devices[name]]
        widest = np.diff(stamps_s).argmax()
        assert stamps_s[widest] == pytest.approx(fault["at_s"], abs=0.7), name
        assert stamps_s[widest + 1] - stamps_s[widest] == pytest.approx(fault["duration_s"], rel=0.2), name
    stamps_s = streams["band_eda"]["time_stamps"]
    assert len(stamps_s) == pytest.approx(5 * np.ptp(stamps_s) + 1, abs=0.5)


@pytest.mark.journey("simulate --fault all")
def test_after_every_fault_the_file_holds_just_the_samples_that_were_delivered(engagekit, tmp_path):
    session = simulate(engagekit, tmp_path / "s", ["esense"], ["all"], minutes=4)
    streams = xdf_streams(session / "part-001.xdf")
    kinds = {fault["kind"] for fault in read_json(session / "truth.json")["faults"]}
    counts = events_in(streams, "packets")[-1]

    assert kinds == {"drop", "stall", "restart", "hang", "duplicate", "garbage", "short"}
    assert all(counts[what] > 0 for what in ("lost", "duplicated", "short", "garbled"))
    with np.load(session / "part-001.truth.npz") as true_s:
        assert np.percentile(np.abs(streams["esense_imu"]["time_stamps"] - true_s["esense_imu"]), 95) < 0.1


@pytest.mark.journey("simulate --fault crash missing:band", "windows")
def test_a_crashed_session_and_a_missing_device_still_give_a_window_for_each_probe(engagekit, tmp_path):
    session = simulate(
        engagekit, tmp_path / "s", ["polar", "band"], ["crash", "missing:band"], participants=2
    )
    engagekit.run("windows", tmp_path / "s", "-o", tmp_path / "w.h5")
    parts = [xdf_streams(session / f"part-00{number}.xdf") for number in (1, 2)]
    windows = WindowsFile(tmp_path / "w.h5")
    truths = [read_json(tmp_path / f"s/data/{who}/1/truth.json") for who in ("P1", "P2")]

    assert [len(events_in(part, "session_end")) for part in parts] == [0, 1]
    assert windows.table["answer"].tolist() == [p["answer"] for truth in truths for p in truth["probes"]]
    assert windows.table["part"].tolist() == [1, 2, 1, 2]
    assert windows.present["ecg"] == [True] * 4
    assert windows.present["eda"] == [False, False, True, True]


@pytest.mark.journey("simulate --fault off")
def test_a_device_that_is_taken_off_streams_on_without_the_bodys_signal(engagekit, tmp_path):
    session = simulate(engagekit, tmp_path / "s", ["band"], ["off"])
    eda = xdf_streams(session / "part-001.xdf")["band_eda"]
    (fault,) = read_json(session / "truth.json")["faults"]
    since_s, microsiemens = eda["time_stamps"] - fault["at_s"], eda["time_series"][:, 0]

    assert np.diff(since_s).max() < 0.5
    assert microsiemens[since_s < -1].min() > 0.1
    assert microsiemens[(since_s > 1) & (since_s < fault["duration_s"] - 1)].max() < 0.01


@pytest.mark.journey("simulate --study --assume-minutes --fault crash:video", "windows")
def test_a_lab_tries_its_own_study_before_it_has_filmed_the_lecture(engagekit, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/study.toml").write_text(
        """
        version = 2
        window_s = 10
        label = {from = "viewing", positive = ["count"]}
        devices = [{device = "band"}]
        factors = [{id = "viewing", assign = "between", levels = ["watch", "count"]}]
        stimuli = [{file = "lecture.mp4"}]
        blocks = [{id = "main", steps = ["lecture"], probes = []}]
        """,
        encoding="utf-8",
    )
    options = "--participants", 2, "--assume-minutes", 2, "--fault", "crash:video"
    engagekit.run("simulate", tmp_path / "trial", "--study", tmp_path / "study", *options)
    engagekit.run("windows", tmp_path / "trial", "-o", tmp_path / "w.h5")

    assert [path.name for path in (tmp_path / "study").iterdir()] == ["study.toml"]
    with av.open(str(tmp_path / "trial/lecture.mp4")) as lecture:
        assert lecture.duration / av.time_base == pytest.approx(120, abs=1)
    parts = [xdf_streams(tmp_path / f"trial/data/P1/1/part-00{number}.xdf") for number in (1, 2)]
    assert [events_in(part, "video_start")[0]["position_s"] for part in parts] == [0, 60]
    windows = WindowsFile(tmp_path / "w.h5").table
    assert windows.groupby(["viewing", "rating"]).size().to_dict() == {("count", 2): 12, ("watch", 1): 12}


@pytest.mark.journey("simulate --effect --gaze")
def test_what_is_planted_is_in_the_signals_there_and_nowhere_else(engagekit, tmp_path):
    size = "--participants", 1, "--videos", 1, "--minutes", 3, "--device", "beam", "--device", "band"
    planted = "--effect", "lecture-1@1:10-1:45", "--gaze", "lecture-1@10-40=0.7,0.1,0.2,0.2"
    engagekit.run("simulate", tmp_path / "study", *size, *planted)

    streams = xdf_streams(tmp_path / "study/data/P1/1/part-001.xdf")
    [start], resumed = events_in(streams, "video_start"), events_in(streams, "video_resume")[0]
    gaze, heart = streams["beam_gaze"], streams["band_hr"]
    x, y = (gaze["time_series"][:, 1:3] / (1920, 1080)).T
    inside, since_s = (abs(x - 0.8) < 0.1) & (abs(y - 0.2) < 0.1), gaze["time_stamps"] - start["time_s"]
    then = (since_s > 10) & (since_s < 40)
    assert inside[then].mean() > 0.9  # the rest are blinks
    assert inside[~then].mean() < 0.03
    position_s = heart["time_stamps"] - resumed["time_s"] + resumed["position_s"]
    during, rate = (position_s > 75) & (position_s < 105), heart["time_series"][:, 0]
    assert rate[during].mean() - rate[~during].mean() == pytest.approx(0.5 * 0.12 * 60, abs=1.5)
