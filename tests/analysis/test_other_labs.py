"""From another lab's files to a comparison of models, knowing only what the commands say."""

import json

import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.core import errors
from tests.support import labrecorder as lr
from tests.support.bridges import START_S, Outlet, brain, noise, record

CUES = ["rest", "left", "right", "rest", "left", "right", "rest", "end"]
EPOCHS = "--seconds", 1, "--after", 1


def their_file(path, *more, cues=CUES, level=0):
    values = np.hstack([brain(250, 2) + level, noise(250, 1)])
    amplifier = Outlet("Amp", "EEG", 250, values, "C3,C4,AUX", "microvolts")
    markers = lr.header(9, "Cues", 1, 0, "string", "Markers")
    markers += b"".join(lr.marker(9, START_S + 1 + 10 * n / len(cues), cue) for n, cue in enumerate(cues))
    return record(path, amplifier, *more, extra=markers)


@pytest.fixture
def lab(tmp_path):
    their_file(tmp_path / "lab/sub-01.xdf", Outlet("Belt", "Respiration", 25, noise(25, 1)))
    their_file(tmp_path / "lab/sub-02.xdf", level=1)
    return tmp_path / "lab"


def test_inspect_gives_the_channels_and_markers_and_names_an_empty_signal(cli, tmp_path):
    path = their_file(tmp_path / "one.xdf")
    path.write_bytes(path.read_bytes() + lr.header(5, "Finger", 1, 64, type="PPG"))
    said = [" ".join(line.split()) for line in cli("inspect", path).stdout.splitlines()]

    assert {"Amp 1-2 C3, C4 eeg microvolts", "Amp 3 AUX spare"} <= set(said)
    assert "Markers in Cues: 'rest' (3), 'left' (2), 'right' (2), 'end' (1)." in said
    assert "Problem: No samples were recorded of Finger." in said


def test_inspect_lists_only_the_commonest_of_many_texts(cli, tmp_path):
    path = their_file(tmp_path / "one.xdf", cues=[*(f"trial {n}" for n in range(50)), "go", "go"])
    (markers,) = json.loads(cli("inspect", path, "--json").stdout)["recordings"][0]["markers"]
    assert (markers["different"], len(markers["texts"]), markers["texts"]["go"]) == (51, 20, 2)
    assert "and 31 other texts." in cli("inspect", path).stdout


def test_a_problem_names_each_of_two_namesakes_as_the_table_does(tmp_path):
    slow = Outlet("Amp", "EEG", 250, brain(250, 2), units="microvolts", times_s=np.arange(3000) / 200)
    recording = engagekit.read_recording(record(tmp_path / "two.xdf", slow, slow))
    assert [problem.split()[0] for problem in recording.problems if "250 Hz" in problem] == ["Amp", "Amp#2"]


def test_emg_is_taken_for_another_signal_and_not_for_a_slip_of_eeg(lab):
    recording = engagekit.read_recording(lab / "sub-02.xdf", signal="Amp[C4]=EMG")
    assert [channel.kind for channel in recording["Amp"].info.channels] == ["eeg", "other", "spare"]


def test_the_classes_keep_their_words_and_a_missing_sensor_is_not_called_a_bad_one(cli, lab):
    windows, features = lab.parent / "w.h5", lab.parent / "f.csv"
    said = cli("windows", lab, "-o", windows, *EPOCHS, "--classes", "rest,left,right").stdout
    cli("features", windows, "-o", features)
    table = pd.read_csv(features)

    assert "rest (6), left (4), right (4)" in said
    assert table.label.tolist() == CUES[:-1] * 2
    assert table.withheld.fillna("").tolist() == [""] * 7 + ["belt: not recorded"] * 7
    assert not any("left out" in note for note in engagekit.evaluate(table, ["mean"])["notes"])

    result = engagekit.evaluate(windows, ["mean"])
    assert "1 is rest, 2 is left, 3 is right" in result.methods()

    refused = cli("evaluate", features, "--model", "mean")
    assert (refused.returncode, "Give the windows file" in refused.stderr) == (2, True)


def test_a_short_epoch_is_not_blamed_on_the_electrodes(lab):
    windows = engagekit.cut_windows(engagekit.read_recording(lab / "sub-02.xdf"), 0.3, markers="Cues")
    assert set(engagekit.feature_table(windows).withheld) == {"amp: window too short for band powers"}


def test_evaluate_says_what_to_do_with_one_person_or_without_torch(cli, lab, monkeypatch):
    for source, name in (lab / "sub-01.xdf", "one.h5"), (lab, "two.h5"):
        cli("windows", source, "-o", lab.parent / name, *EPOCHS, "--classes", "left,right")
    assert "only 01. Cut several people's" in cli("evaluate", lab.parent / "one.h5", "--model", "mean").stderr

    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    said = cli("evaluate", lab.parent / "two.h5").stderr
    assert "ridge, svm and forest need nothing more" in said
    assert "This needs torch" in said


def test_one_noisy_lead_among_unused_inputs_is_called_noisy_and_not_too_long(tmp_path):
    values = np.hstack([noise(250, 1, sd=600), np.zeros((3000, 7))])
    recording = engagekit.read_recording(
        record(tmp_path / "a.xdf", Outlet("Amp", "EEG", 250, values, "", "uV"))
    )
    windows = engagekit.cut_windows(recording, 5, unlabelled=True)
    assert set(windows.signals["amp"].reasons) == {"noisy"}
    (note,) = (note for note in windows.notes if note.startswith("No window"))
    assert "--seconds" not in note


def test_windows_longer_than_the_recording_are_called_too_long(lab):
    windows = engagekit.cut_windows(engagekit.read_recording(lab / "sub-02.xdf"), markers="Cues")
    assert any("44 s is long" in note for note in windows.notes)


def test_a_real_muse_file_with_lost_packets_gives_neurokits_heart_rate(shared):
    recording = engagekit.read_recording(shared("data/xdf/muse_four_streams.xdf"))
    table = engagekit.feature_table(engagekit.cut_windows(recording, 24, unlabelled=True), "ppg")
    assert table.ppg_hr_bpm[0] == pytest.approx(69.4, abs=1)  # ppg_findpeaks, once the zeros are bridged
