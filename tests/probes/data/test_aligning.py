"""``align`` as a user runs it: saving and undoing corrections, the end check and the report."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import engagekit
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.devices.person import Person
from engagekit.probes.data.backup import checksums_of, files_of, read_checksums
from engagekit.probes.session import endcheck
from engagekit.probes.study.document import save_study
from tests.support.aligning import START_S, planted, wave
from tests.support.handmade import markers, save
from tests.support.recorded import record

STORED = Path(__file__).parents[2] / "stored" / "alignment-format-1"
TRAVEL_S = 0.3
"""Of the made-up person's pulse, to its steepest rise, within 0.03 s."""


def sensor(name, kind, seed=0, seconds=200):
    rate_hz = {"ECG": 130, "PPG": 25, "EDA": 5}[kind]
    times_s = START_S + np.arange(0, seconds, 1 / rate_hz)
    values = getattr(Person(seed), {"PPG": "pulse"}.get(kind, kind.lower()))(times_s)
    unit = {"ECG": "microvolts", "EDA": "microsiemens"}.get(kind, "")
    return Stream(
        StreamInfo(name, kind, (Channel(kind.lower(), unit),), rate_hz), times_s, np.float32(values)[:, None]
    )


ECG, PPG = sensor("chest", "ECG"), sensor("finger", "PPG")
CUES = markers({1: "go", 199: "stop"})


def written(tmp_path, *streams):
    return save(Recording(list(streams)), tmp_path / "lab" / "one.xdf")


def errors_s(path, true):
    return engagekit.read_recording(path)[true.key].times_s - true.times_s


def test_saving_is_named_by_readers_repeats_itself_and_can_be_undone(tmp_path, succeed):
    path = written(tmp_path, ECG, planted(PPG, 7.3, 900), CUES)
    before, sidecar = path.read_bytes(), path.with_name("one.alignment.jsonl")
    assert "finger was moved by -7." in succeed("align", path, "--save")

    assert np.abs(errors_s(path, PPG)).max() < 0.05
    assert not errors_s(path, ECG).any()
    assert "one.alignment.jsonl: finger was moved" in succeed("inspect", path)
    [pair] = json.loads(succeed("align", path, "--json"))["pairs"]
    assert (pair["a"], pair["b"], pair["by"]) == ("chest", "finger", "heartbeats")
    assert pair["lag_s"] == pytest.approx(TRAVEL_S, abs=0.01)
    assert engagekit.read_recording(path, refit=False)["finger"].times_s[0] > START_S + 7

    saved = sidecar.read_bytes()
    assert "up to date" in succeed("align", path, "--save")
    assert sidecar.read_bytes() == saved
    succeed("align", path, "--undo")
    assert errors_s(path, PPG).mean() == pytest.approx(7.3, abs=0.001)
    assert not engagekit.read_recording(path).problems
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("other", "said"),
    [(planted(PPG, 0.2), "Nothing needs correcting"), (sensor("finger", "PPG", seed=1), "would not mend")],
)
def test_a_plausible_pulse_and_a_stranger_are_left_alone(tmp_path, succeed, other, said):
    path = written(tmp_path, ECG, other)
    assert said in succeed("align", path, "--save")
    assert list(path.parent.iterdir()) == [path]


def test_the_stream_off_the_markers_clock_is_the_one_that_moves_and_takes_its_device_along(tmp_path):
    skin, lone = sensor("chest skin", "EDA"), sensor("room", "EDA", seconds=50)
    path = written(tmp_path, planted(ECG, 9e4), planted(skin, 9e4), planted(lone, -4e3), PPG, CUES)
    result = engagekit.align(path, save=True)
    assert not errors_s(path, PPG).any()
    assert np.abs([*errors_s(path, ECG), *errors_s(path, skin)]).max() < 0.03
    assert [note.split(": ")[1][:32] for note in result.notes] == ["room stays on an unrelated clock"]


def test_two_that_agree_outvote_a_third_unless_it_is_kept(tmp_path):
    ear = replace(PPG, info=replace(PPG.info, name="ear"), key="ear")
    path = written(tmp_path, planted(ECG, 2), PPG, ear)
    engagekit.align(path, save=True)
    assert np.abs([*errors_s(path, ECG), *errors_s(path, PPG)]).max() < 0.03
    engagekit.align(path, save=True, keep="chest")
    assert [errors_s(path, one).mean() for one in (ECG, PPG, ear)] == pytest.approx([2] * 3, abs=0.03)


def test_a_step_is_closed_and_its_surroundings_are_not_trusted(tmp_path):
    path = written(tmp_path, ECG, planted(PPG, step=(120, 4)))
    engagekit.align(path, save=True)
    finger = engagekit.read_recording(path)["finger"]
    [(start_s, end_s)] = finger.spoiled_s
    trusted = (finger.times_s < start_s) | (finger.times_s > end_s)
    assert np.abs(finger.times_s - PPG.times_s)[trusted].max() < 0.02
    assert trusted.mean() > 0.75
    assert (np.diff(finger.times_s) >= 0).all()


def test_a_pulse_that_travels_faster_with_effort_is_not_saved_as_a_drift(tmp_path, shared):
    # One amplifier recorded both, so the true drift is zero. Cycling shortens the lag by 60 ms.
    file = shared("data/reference/ppg_ecg/chu_bike_level1_809.npz")
    pulse = wave(file, "ppg")
    path = written(tmp_path, wave(file, "ecg"), planted(pulse, 7.3))
    [pair] = engagekit.align(path, save=True).pairs
    assert abs(pair.drift_ppm) < pair.drift_uncertainty_ppm
    assert np.abs(errors_s(path, pulse)).max() < 0.3
    assert np.ptp(errors_s(path, pulse)) < 1e-5


def test_a_drift_in_doubt_does_not_enter_the_size_of_a_step(tmp_path):
    path = written(tmp_path, ECG, planted(PPG, drift_ppm=200, step=(130, 3)))
    [pair] = engagekit.align(path, save=True).pairs
    assert 100 < pair.drift_ppm < pair.drift_uncertainty_ppm
    recorded_s = engagekit.read_recording(path, refit=False)["finger"].times_s
    added_s = engagekit.read_recording(path)["finger"].times_s - recorded_s
    assert added_s[: 120 * 25] == pytest.approx(0, abs=1e-5)
    # The middles of the two stretches are 100 s apart, which makes 20 ms at 200 ppm.
    assert added_s[140 * 25 :] == pytest.approx(-3.02, abs=0.012)


@pytest.mark.parametrize("fault", ["another file", "damaged", "newer"])
def test_corrections_that_do_not_fit_are_named_and_not_applied(tmp_path, fault):
    path = written(tmp_path, ECG, planted(PPG, 5))
    engagekit.align(path, save=True)
    sidecar = path.with_name("one.alignment.jsonl")
    if fault == "another file":
        path.unlink()
        written(tmp_path, ECG, planted(PPG, 5.0001))
    else:
        text = sidecar.read_text(encoding="utf-8")
        sidecar.write_text(
            text[:-9] if fault == "damaged" else text.replace('"v":1', '"v":2'), encoding="utf-8"
        )
    [problem] = engagekit.read_recording(path).problems
    assert "not applied" in problem
    assert fault in problem
    assert errors_s(path, PPG).mean() == pytest.approx(5, abs=0.001)


def test_corrections_of_format_version_1_still_apply():
    recording = engagekit.read_recording(STORED / "one.xdf")
    assert recording["finger"].times_s[[0, 10, 39]] == pytest.approx([93.0, 93.9, 96.51])
    assert recording["finger"].spoiled_s == [pytest.approx((93.9, 94.8))]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--save", "--shift", "finger=1"], "would be wrong without it"),
        (["--save", "--undo"], "not both"),
        (["--keep", "chest"], "Add --save"),
        (["--save", "--keep", "chess"], "no stream 'chess'"),
    ],
)
def test_options_that_would_mislead_are_refused(tmp_path, cli, options, said):
    path = written(tmp_path, ECG, planted(PPG, 5))
    result = cli("align", path, *options)
    assert (result.returncode, said in result.stderr) == (2, True)
    assert list(path.parent.iterdir()) == [path]


def test_signal_and_shift_are_honoured(tmp_path, succeed):
    unnamed = replace(PPG, info=StreamInfo("Data", "", (Channel("c1"),), 25), key="Data")
    path = written(tmp_path, ECG, unnamed)
    assert "nothing to compare" in succeed("align", path)
    [pair] = engagekit.align(path, signal="Data=ppg", shift={"Data": 4})["pairs"]
    assert pair["lag_s"] == pytest.approx(4 + TRAVEL_S, abs=0.03)


@pytest.fixture
def late(study, tmp_path):
    """A study with a backup, whose P1 has two parts. In the second, the pulse is 3 s late."""
    shutil.rmtree(study / "data" / "P1")
    (drive := tmp_path.resolve() / "drive").mkdir()
    save_study(study, {"backup": drive.as_posix()})
    record(study, "P1", 1, ended=None, streams=[ECG, PPG])
    record(study, "P1", 2, streams=[ECG, planted(PPG, 3)])
    return study / "data/P1/1", drive / "study/data/P1/1"


def test_corrections_are_backed_up_renamed_and_withdrawn_with_the_session(study, late, end_check, succeed):
    session, backup = late
    raised = [problem for problem in end_check(study, "P1").problems if problem.startswith("Part")]
    assert raised[0].startswith("Part 2: Heartbeats are 3.2")
    assert "--save" in raised[1]

    for option in ("--save", "--undo", "--save"):
        succeed("align", session, option)
    assert [path.name for path in backup.glob("*.alignment.jsonl")] == ["part-002.alignment.jsonl"]
    assert read_checksums(session) == checksums_of(files_of(session)) == read_checksums(backup)
    assert checksums_of(files_of(backup)) == read_checksums(backup)
    assert not [
        problem for problem in end_check(study, "P1").problems if "Part" in problem or "backup" in problem
    ]

    succeed("rename", study, "P1", "P7", "--yes")
    assert np.abs(errors_s(study / "data/P7/1/part-002.xdf", PPG)).max() < 0.03
    succeed("withdraw", study, "P7", "--yes")
    assert not [*study.rglob("*.alignment.jsonl"), *backup.parents[2].rglob("*.alignment.jsonl")]


def test_the_report_raises_the_lag_until_it_is_corrected(late, succeed, tmp_path):
    succeed("report", late[0], "-o", tmp_path / "before.html")
    succeed("align", late[0], "--save")
    succeed("report", late[0], "-o", tmp_path / "after.html")
    before, after = ((tmp_path / f"{name}.html").read_text(encoding="utf-8") for name in ("before", "after"))
    assert "P1/1, part 2: Heartbeats are 3.2" in before
    assert "implausible lag" in before
    assert "implausible lag" not in after
    assert "finger was moved by" in after


def test_a_fault_in_aligning_comes_after_the_backup_and_does_not_hide_it(study, late, end_check, monkeypatch):
    backed_up = []

    def broken(*_):
        backed_up.append((late[1] / "SHA256SUMS").exists())
        raise MemoryError

    monkeypatch.setattr(endcheck, "align_parts", broken)
    check = end_check(study, "P1")
    assert backed_up == [True, True]
    assert check.copies == list(late)
    assert "Part 2: Whether the devices line up could not be checked." in check.findings
