"""What ``--force`` may replace."""

import json
import os
import shutil
import time

import pandas as pd
import pytest

from engagekit.analysis.vision.annotations import Mark, write_annotations
from engagekit.core.register import is_ours, output
from tests.support.planted import planted_windows


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def held(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def windows(tmp_path):
    planted_windows(people=3, each=4).save(path := tmp_path / "w.h5")
    return path


def test_exporting_again_keeps_all_that_the_lab_added(ok, study, tmp_path, another_computer):
    ok("export", study, "--format", "bids", "-o", tmp_path / "first")
    out = (tmp_path / "first").rename(tmp_path / "bids")
    another_computer()
    theirs = {"sub-P1/anat/T1w.nii": "scan", "sub-P2/notes.txt": "late", "code/a.py": "x", "README": "Ours."}
    plant(out, theirs | {"sourcedata/pilot.xdf": "XDF:"})
    description = json.loads((out / "dataset_description.json").read_bytes())
    added = {"Name": "Our name", "Authors": ["Åsa"], "License": "CC0"}
    plant(out, {"dataset_description.json": json.dumps(description | added)})
    people = pd.read_csv(out / "participants.tsv", sep="\t", dtype=str, keep_default_na=False)
    people.assign(hand=["L", "R"]).to_csv(out / "participants.tsv", sep="\t", index=False)

    for _ in range(2):  # the second time, the additions are in files that we wrote
        done = ok("export", study / "data/P1", "--format", "bids", "-o", out, "--force")
        assert {name: held(out)[name].decode() for name in theirs} == theirs
        assert added.items() <= json.loads((out / "dataset_description.json").read_bytes()).items()
        assert pd.read_csv(out / "participants.tsv", sep="\t").hand.tolist() == ["L", "R"]
        assert list(held(out / "sub-P2")) == ["notes.txt"]
        assert "README was kept" in done.stderr
        assert "your entries for sub-P2" in done.stderr


def test_an_edited_file_stops_the_export_or_stays(cli, ok, study, tmp_path):
    arguments = "--format", "edugage-raw", "-o", (out := tmp_path / "raw"), "--force"
    ok("export", study, *arguments)
    plant(out, {"P2/2_1_EEG.csv": "cleaned by hand"})
    before = held(out)

    done = cli("export", study, *arguments)
    assert (done.returncode, "P2/2_1_EEG.csv" in done.stderr, held(out)) == (2, True, before)
    assert "you edited them: P2/2_1_EEG.csv" in ok("export", study / "data/P1", *arguments).stderr
    assert held(out / "P2") == {"2_1_EEG.csv": b"cleaned by hand"}


OLD_BIDS = {
    "dataset_description.json": json.dumps(
        {
            "Name": "Renamed",
            "BIDSVersion": "1.11.1",
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "engagekit"}],
        }
    ),
    "participants.tsv": "participant_id\tsimulated\nsub-P7\tfalse\n",
    "participants.json": '{"simulated": {}}',
    "sub-P7/sub-P7_scans.tsv": "",
    "sub-P7/eeg/sub-P7_task-lecture_run-1_eeg.eeg": "",
    "sub-P7/eeg/sub-P7_task-lecture_run-1_recording-ecg_physio.tsv.gz": "",
    "sub-P7/motion/sub-P7_task-lecture_tracksys-muse_run-1_motion.tsv": "",
    "sub-P7/beh/sub-P7_task-quiz_acq-pre_beh.tsv": "",
}
OLD_EDUGAGE = {
    "participants.csv": "participant,session,participant_id,session_id,simulated\nP7,1,7,1,False\n",
    "preprocessed_data/P7/7_1_supervised_windows.csv": "",
    "artifacts/data/P7/7_1_T-Ring_7.bin": "",
    "artifacts/windows/window_index.csv": "old",
}


@pytest.mark.parametrize(
    ("format", "old", "theirs"),
    [
        ("bids", OLD_BIDS, ["sub-P7/eeg/sub-P7_task-stroop_run-1_eeg.eeg", "sub-P7/anat/sub-P7_T1w.json"]),
        ("edugage", OLD_EDUGAGE, ["preprocessed_data/P7/7_1_notes.csv", "artifacts/models/P7.pt"]),
    ],
)
def test_an_export_that_lists_no_files_is_replaced_by_their_names(ok, study, tmp_path, format, old, theirs):
    plant(out := tmp_path / "out", old | dict.fromkeys(theirs, "theirs"))
    if format == "bids":
        plant(out, {(edited := "sub-P7/eeg/sub-P7_task-lecture_run-1_channels.tsv"): "TP9 is bad"})
        os.utime(out / edited, (time.time() + 3600,) * 2)
        theirs = [*theirs, edited]

    ok("export", study / "data/P1", "--format", format, "-o", out, "--force")

    assert sorted(name for name, content in held(out).items() if "P7" in name) == sorted(theirs)
    assert b"P7" not in b"".join(content for name, content in held(out).items() if "participants" in name)
    assert format != "bids" or json.loads(held(out)["dataset_description.json"])["Name"] == "Renamed"


def test_a_manifest_cannot_name_a_file_outside_its_folder(tmp_path):
    plant(tmp_path, {"thesis.txt": "123456789"})
    names = {name: ["9:cbf43926"] for name in ("../thesis.txt", str(tmp_path / "thesis.txt"), "own.txt")}
    plant(tmp_path / "out", {".engagekit.json": json.dumps({"v": 1, "files": names}), "own.txt": "123456789"})
    with output(tmp_path / "out", "export", [], force=True) as draft:
        plant(draft.path, {"new.txt": ""})
    assert sorted(held(tmp_path)) == ["out/.engagekit.json", "out/new.txt", "thesis.txt"]


def test_force_replaces_no_file_of_the_labs(cli, study, windows):
    theirs = {
        "roster.csv": ("features", windows),
        "coding.csv": ("features", windows),
        "videos/lecture.mp4": ("windows", study / "data/P1"),
        "index.html": ("report", study / "data/P1"),
        "scores.json": ("evaluate", windows),
        "model.zip": ("train", windows, "--model", "ridge"),
    }
    plant(study, dict.fromkeys(theirs, text := "window_id,participant,rating,code\nP1:0,P1,2,bored\n"))
    for name, command in theirs.items():
        done = cli(*command, "-o", study / name, "--force")
        assert (done.returncode, "did not write it" in done.stderr) == (2, True), done.stderr
        assert held(study)[name] == text.encode()
        assert not is_ours(study / name)


def test_force_replaces_our_own_on_another_computer_and_a_placeholder(ok, study, windows, another_computer):
    made = {
        "w.h5": ("windows", study / "data/P1"),
        "f.csv": ("features", windows),
        "f.parquet": ("features", windows),
        "r.json": ("evaluate", windows, "--model", "mean"),
        "r.html": ("evaluate", windows, "--model", "mean"),
        "m.model": ("train", windows, "--model", "mean"),
        "p.csv": ("predict", study.parent / "m.model", windows),
    }
    for name, command in made.items():
        (study.parent / name).touch()
        ok(*command, "-o", study.parent / name, "--force")
    another_computer()
    assert [name for name in made if not is_ours(study.parent / name)] == []
    ok(*made["f.csv"], "-o", study.parent / "p.csv", "--force")


def test_a_table_with_no_mark_is_known_by_its_checksum(study, tmp_path, another_computer):
    for folder in (study, tmp_path):
        with output(folder / "scores.csv", "evaluation", []) as draft:
            draft.path.write_text(f"model,mae\n{folder.name},1.05\n", encoding="utf-8")
    assert is_ours((tmp_path / "scores.csv").rename(tmp_path / "moved.csv"))
    another_computer()
    assert is_ours(shutil.copytree(study, tmp_path / "copy") / "scores.csv")
    assert not is_ours(tmp_path / "moved.csv")


def test_a_table_that_was_added_to_is_the_labs(cli, ok, windows, tmp_path):
    ok("features", windows, "-o", out := tmp_path / "f.csv")
    pd.read_csv(out).assign(coder_1=0.5).to_csv(out, index=False)
    assert "edited since" in cli("features", windows, "-o", out, "--force").stderr
    pd.read_csv(out).assign(coder_1="bored").to_csv(tmp_path / "coding.csv", index=False)
    assert not is_ours(tmp_path / "coding.csv")


def test_annotations_are_replaced_only_by_annotations(cli, windows, tmp_path):
    plant(tmp_path, {"a.csv": "typed by hand, and then opened in the app"})
    marks = [Mark(0, "On-Task", "Bored")]
    write_annotations(tmp_path / "a.csv", marks, 3, participant="P1", session="1", annotator="A")
    assert "cannot be made again" in cli("features", windows, "-o", tmp_path / "a.csv", "--force").stderr
    assert pd.read_csv(tmp_path / "a.csv").affect.tolist() == ["Bored"] * 3
