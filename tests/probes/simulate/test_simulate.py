import json

import numpy as np
import pytest

from engagekit.core.events import probes_of
from engagekit.core.journal import read_journal
from engagekit.core.roster import read_roster
from engagekit.probes.session.status import participant_status
from engagekit.probes.simulate import simulate_study
from engagekit.probes.simulate.recording import truth_path
from engagekit.probes.study.check import check_study
from engagekit.sync.reading import read_recording
from engagekit.sync.windows import MODALITIES, cut_windows


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("made") / "study", 2, videos=2, minutes=1, seed=3)


def test_it_is_a_finished_study_that_is_marked_as_simulated(study):
    assert [problem for problem in check_study(study) if not problem.warning] == []
    roster = read_roster(study)
    assert [entry.participant for entry in roster] == ["P1", "P2"]
    assert roster[0].videos == roster[1].videos[::-1]
    status = participant_status(study, "P2")
    assert (status.state, status.answered, status.simulated) == ("finished", 2, True)
    journal = [entry.event for entry in read_journal(study / "data/P2/1/journal.jsonl")]
    assert [event.data["phase"] for event in journal if event.kind == "quiz"] == [
        "pre",
        "pre",
        "post",
        "post",
    ]
    recording = read_recording(study / "data/P2/1/part-001.xdf")
    assert all(stream.info.simulated for stream in recording if stream.info.format != "string")
    assert not [text for [text] in recording["engagekit_events"].values if '"quiz"' in text]


def test_windows_hold_all_eleven_modalities_and_the_true_answers(study):
    windows = cut_windows(read_recording(study / "data/P1/1/part-001.xdf"))
    truth = json.loads((study / "data/P1/1/truth.json").read_text(encoding="utf-8"))
    assert list(windows.columns["answer"]) == [probe["answer"] for probe in truth["probes"]]
    assert all(windows.signals[name].present.all() for name in MODALITIES)


def test_every_sample_lies_near_its_true_time(study):
    recording = read_recording(path := study / "data/P1/1/part-001.xdf")
    with np.load(truth_path(path)) as truth:
        for name in ("muse_eeg", "polar_ecg", "esense_imu", "ring_ppg", "band_eda"):
            assert np.abs(recording[name].times_s - truth[name]).max() < 0.05, name


def test_the_same_seed_gives_the_same_recording(tmp_path):
    def made(name, seed):
        folder = simulate_study(tmp_path / name, 1, 1, 0.2, seed, ["drop"], ["polar"])
        return (folder / "data/P1/1/part-001.xdf").read_bytes()

    assert made("a", 1) == made("b", 1) != made("c", 2)


def test_a_crash_gives_two_parts_with_each_probe_once_and_a_missing_device_no_stream(tmp_path):
    folder = (
        simulate_study(tmp_path / "s", 2, 1, 3, 0, ["crash", "missing:band"], ["band", "esense"]) / "data"
    )
    first, second = (read_recording(folder / "P1" / "1" / f"part-00{part}.xdf") for part in (1, 2))
    assert [probe.probe_index for part in (first, second) for probe in probes_of(part.events)] == [0, 1, 2]
    assert (first.problems, second.problems, second.part) == ([], [], 2)
    assert ("band_eda" in first, "band_eda" in read_recording(folder / "P2/1/part-001.xdf")) == (False, True)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("--participants 0", "--participants"),
        ("--participants 1 --minutes nan", "--minutes"),
        ("--participants 1 --fault flood", "Choose from: drop"),
        ("--participants 1 --fault drop:webcam", "no device of this study"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_made(cli, tmp_path, options, told):
    ended = cli("simulate", tmp_path / "study", *options.split())
    assert (ended.returncode, told in ended.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_study_is_never_replaced(cli, study):
    assert "never replaced" in cli("simulate", study, "--participants", "1").stderr


def test_a_simulated_session_takes_the_steps_of_a_real_one_and_resumes_as_it_would(tmp_path):
    simulate_study(tmp_path / "study", 1, videos=2, minutes=3, devices=["esense"], faults=["crash"])
    lines = (tmp_path / "study/data/P1/1/journal.jsonl").read_text(encoding="utf-8").splitlines()
    entries = [json.loads(line) for line in lines]
    steps = [(e["in_part"], e["step"].partition(":")[0]) for e in entries if e["kind"] == "step_start"]
    first = ["quiz_pre", "quiz_pre", "start_check", "instructions", "video"]
    second = [
        "start_check",
        "welcome_back",
        "video",
        "break",
        "video",
        "devices_off",
        "quiz_post",
        "quiz_post",
        "end",
    ]
    assert steps == [(1, step) for step in first] + [(2, step) for step in second]
    assert len({(e["video"], e["probe_index"]) for e in entries if e["kind"] == "answer"}) == 6
    assert entries[0]["probe_question"]["text"].startswith("How difficult")
    assert entries[0]["quizzes"]["lecture-1"][0]["options"] == list("ABCD")
