"""Whose other recorders' files are, and their tasks and runs."""

import json
import shutil

import pytest

import engagekit
from engagekit.core.errors import InputError
from engagekit.core.recording import Recording
from engagekit.core.xdf import repair_xdf
from tests.support.bids import validator_errors
from tests.support.handmade import START_S, eeg, markers, save
from tests.support.outside import read_json


def files(folder, names):
    """A window's worth each, recorded one after another."""
    return [
        save(Recording([eeg(start_s=START_S + 100 * i, seconds=2.5)]), folder / f"{name}.xdf")
        for i, name in enumerate(names.split())
    ]


def cut(inputs, tmp_path, **options):
    return engagekit.write_windows(inputs, tmp_path / "w.h5", seconds=2, unlabelled=True, **options)


@pytest.mark.parametrize(
    ("names", "people", "guessed"),
    [
        ("P01_rest P01_task p02-rest", "P01 P01 p02", False),
        ("P01/rest P01/task P02/rest", "P01 P01 P02", False),
        ("rest/P01 task/p01 task/P02", "P01 P01 P02", False),
        ("P3_P01 P3_P02 P3_P02_run2", "P01 P02 P02", False),
        ("P01/P300 P01/rest P02/P300", "P01 P01 P02", False),
        ("sub-A/rest sub-A/eeg/other sub-B-1_task-x_eeg sub-B-2_task-x_eeg", "A A B-1 B-2", False),
        ("exp001/block_T1 exp001/block_T1_old1 exp002/block_T1", "exp001 exp001 exp002", True),
        ("anna/data anna/maths bob/data", "anna anna bob", True),
        ("anna/take bob/take", "anna bob", True),
        ("anna_art anna_maths bob_art", "anna anna bob", True),
        ("north/P01 south/P01", "P01 P01", True),
        ("a b c", "a b c", True),
        ("P1_rest P01_task P-01_art P10_rest", "P1 P1 P1 P10", True),
        ("01_rest 01_nback 02_rest 02_nback", "01 01 02 02", True),
        ("easy_101 hard_101 easy_102", "101 101 102", True),
        ("anna-art anna-maths bob-art", "anna anna bob", True),
        ("anna_2024-01-02 anna_2024-01-09 20240103_bob", "anna anna bob", True),
        ("2024-01-02 2024-01-09", "2024-01-02 2024-01-09", True),
        ("lab_anna_art lab_anna_maths lab_bob_art", "anna anna bob", True),
    ],
)
def test_people_are_read_from_names_and_folders(tmp_path, names, people, guessed):
    paths = files(tmp_path / "in", names)
    written = cut(paths, tmp_path)
    in_memory = engagekit.cut_windows(map(engagekit.read_recording, paths), 2, unlabelled=True)
    assert written.windows.columns["participant"].tolist() == people.split()
    assert in_memory.columns["participant"].tolist() == people.split()
    assert written.windows.participants_guessed == guessed
    assert not any("#" in name for name in written.windows.columns["window_id"])
    [note] = written.notes
    assert ("guessed" in note, f"{people.split()[-1]} (" in note, "--participant" in note) == (guessed, 1, 1)


@pytest.mark.parametrize(
    ("names", "pattern", "people"),
    [
        ("xanna1 xanna2 xbob1", "x([a-z]+)", ["anna", "anna", "bob"]),
        ("north/P01 south/P01", r"\w+/P\d+", ["north/P01", "south/P01"]),
    ],
)
def test_a_pattern_settles_it(cli, tmp_path, names, pattern, people):
    files(tmp_path / "in", names)
    options = "--unlabelled", "--seconds", 2, "--participant", pattern
    assert cli("windows", tmp_path / "in", "-o", tmp_path / "w.h5", *options).returncode == 0
    windows = engagekit.open_windows(tmp_path / "w.h5")
    assert (windows.columns["participant"].tolist(), windows.participants_guessed) == (people, False)
    told = json.loads(cli("inspect", tmp_path / "in", "--participant", pattern, "--json").stdout)
    assert [one["participant"] for one in told["recordings"]] == people


@pytest.mark.parametrize(("pattern", "words"), [("(", "not a regular expression"), ("zz9", "finds nobody")])
def test_a_pattern_that_cannot_work_is_refused(tmp_path, pattern, words):
    with pytest.raises(InputError, match=words):
        cut(files(tmp_path, "a b"), tmp_path, participant=pattern)


def test_copies_count_once_and_one_under_a_new_name_is_pointed_out(tmp_path):
    first, second = files(tmp_path / "in", "P01_rest anna")
    shutil.copy(first, first.with_name("P01_rest - Copy.xdf"))
    repair_xdf(first, first.with_name("P01_rest_repaired.xdf"))
    repair_xdf(second, second.with_name("out.xdf"))
    written = cut(tmp_path / "in", tmp_path)
    assert written.windows.columns["participant"].tolist() == ["anna", "out", "P01"]
    assert any("out.xdf has the same first samples" in note for note in written.notes)


def test_labrecorders_tasks_and_runs_are_columns_and_bids_entities(cli, tmp_path):
    ends = ["task-rest_run-001_eeg", "task-rest_run-001_eeg_old1", "task-rest_run-003_eeg"]
    ends += ["task-go_nogo_acq-wet_run-001_eeg"]
    names = [f"sub-A/ses-S001/eeg/sub-A_ses-S001_{end}" for end in ends]
    paths = files(tmp_path / "in", " ".join([*names, "exp002/block_T1", "exp002/block_T2"]))
    table = cut(paths, tmp_path).windows.table
    assert table[["participant", "task", "acq", "run"]].to_numpy().tolist() == [
        ["A", "rest", "", 1],
        ["A", "rest", "old1", 1],
        ["A", "rest", "", 3],
        ["A", "go_nogo", "wet", 1],
        ["exp002", "T1", "", -1],
        ["exp002", "T2", "", -1],
    ]
    assert table.window_id.is_unique

    out = tmp_path / "bids"
    assert cli("export", tmp_path / "in", "--format", "bids", "-o", out).returncode == 0
    assert {path.name.removesuffix("_eeg.vhdr") for path in out.rglob("*.vhdr")} == {
        "sub-A_task-rest_run-1",
        "sub-A_task-rest_acq-old1_run-1",
        "sub-A_task-rest_run-3",
        "sub-A_task-gonogo_acq-wet_run-1",
        "sub-exp002_task-T1_run-1",
        "sub-exp002_task-T2_run-1",
    }
    assert "lecture" not in str(read_json(out / "sub-A/eeg/sub-A_task-rest_run-1_eeg.json"))
    assert "lecture" not in (out / "README").read_text(encoding="utf-8")
    scans = (out / "sub-A/sub-A_scans.tsv").read_text(encoding="utf-8").splitlines()
    assert {line.split("\t")[1] for line in scans[1:]} == {"n/a"}
    assert validator_errors(out) == []


def test_the_reference_case_with_two_tasks(shared, tmp_path):
    out = engagekit.export(shared("data/cases/labrecorder-two-tasks/in"), tmp_path / "bids", "bids").out
    assert {path.name.split("_")[1] for path in out.rglob("*_task-*")} == {"task-rest", "task-lecture"}


def test_an_export_says_how_it_grouped_and_takes_a_pattern(cli, tmp_path):
    files(tmp_path / "in", "xanna1 xanna2")
    command = "export", tmp_path / "in", "--format", "bids", "-o"
    assert "guessed from file names" in cli(*command, tmp_path / "a").stderr
    assert cli(*command, tmp_path / "b", "--participant", "anna").returncode == 0
    assert [path.name for path in tmp_path.glob("b/sub-*")] == ["sub-anna"]


def test_an_evaluation_says_that_its_people_are_a_guess(tmp_path):
    for i, name in enumerate("abc"):
        cues = markers({3: "1", 6: "4"})
        save(Recording([eeg(start_s=START_S - i, seconds=10), cues]), tmp_path / f"in/{name}.xdf")
    written = engagekit.write_windows(tmp_path / "in", tmp_path / "w.h5", seconds=2, match="(?P<rating>.)")
    assert "guessed from file names" in " ".join(engagekit.evaluate(written.windows, ["mean"])["notes"])


def test_a_persons_files_are_on_one_side_of_each_fold(tmp_path):
    for i, name in enumerate(["P1_rest", "P01_task", "P2_rest", "P2_task"]):
        cues = markers({3: "1", 6: "4"})
        save(Recording([eeg(start_s=START_S - i, seconds=10), cues]), tmp_path / f"in/{name}.xdf")
    written = engagekit.write_windows(tmp_path / "in", tmp_path / "w.h5", seconds=2, match="(?P<rating>.)")
    folds = engagekit.evaluate(written.windows, ["mean"], folds="lopo")["models"]["mean"]["per_fold"]
    assert [fold["windows"] for fold in folds] == [4, 4]
