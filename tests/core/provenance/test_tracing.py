"""What a study knows of the outputs that were made from it."""

import json
import shutil
from pathlib import Path

import pytest

from engagekit.core.ledger import erase_output, forget_participant, read_ledger, rename_participant
from engagekit.core.provenance import lists
from engagekit.core.register import output
from tests.support.planted import planted_windows


def write(path, *sources, text=None):
    with output(path, "features", sources, force=True) as draft:
        draft.path.write_text(text or str(path), encoding="utf-8")
    return path


def people(study):
    """By name, for the outputs that are still ours."""
    return {
        one.path.name: one.participants and sorted(one.participants)
        for one in read_ledger(study)
        if one.files
    }


def test_repair_and_decode_are_recorded_with_their_participant(ok, study, tmp_path):
    loose = shutil.copy(study / "data/P1/1/part-001.xdf", tmp_path / "loose.xdf")
    capture = study / "data/P2/1/part-001.polar.packets.txt"
    beats = "2026-01-01T00:00:0{}+00:00\t00002a37-0000-1000-8000-00805f9b34fb\t104b3403\n"
    capture.write_text("".join(map(beats.format, range(9))), encoding="utf-8")

    ok("repair", study / "data/P2/1/part-001.xdf", "-o", tmp_path / "outside.xdf")
    ok("repair", loose, "-o", study / "inside.xdf")
    ok("decode", "polar", capture, "-o", study / "decoded.xdf")

    assert people(study) == {"outside.xdf": ["P2"], "inside.xdf": ["P1"], "decoded.xdf": ["P2"]}


def test_what_is_made_after_a_move_is_traced(ok, study, tmp_path):
    ok("windows", study / "data/P2", "-o", tmp_path / "w.h5")
    moved = study.rename(tmp_path / "moved")
    ok("features", tmp_path / "w.h5", "-o", tmp_path / "f.csv", "--modality", "hr")
    write(tmp_path / "later.csv", (tmp_path / "w.h5").rename(tmp_path / "renamed.h5"))
    (study / "data/P2").mkdir(parents=True)
    (study / "study.toml").touch()

    assert people(moved) == {"f.csv": ["P2"], "later.csv": ["P2"]}
    assert people(study) == {}


def test_a_copy_claims_only_its_own_outputs(study, tmp_path):
    write(study / "inside.csv", study)
    write(tmp_path / "original.csv", study)
    moved = study.rename(study.with_name("moved"))
    write(tmp_path / "moved.csv", moved)
    copy = shutil.copytree(moved, study.with_name("copy"))
    write(tmp_path / "copy.csv", copy / "data/P1")
    copy = copy.rename(study.with_name("copy, renamed"))

    assert {one.path for one in read_ledger(copy)} == {copy / "inside.csv", tmp_path.resolve() / "copy.csv"}
    assert sorted(people(moved)) == ["inside.csv", "moved.csv", "original.csv"]


def test_an_output_that_moved_with_its_study_is_found(study, tmp_path, another_computer):
    write(study.parent / "beside.csv", study / "data/P1")
    lab = study.parent.rename(tmp_path.resolve() / "elsewhere")
    another_computer()
    assert [one.files for one in read_ledger(lab / "study")] == [(lab / "beside.csv",)]


def test_the_lists_of_version_1_are_read_and_carried_on(study, tmp_path):
    planted_windows(people=2, each=2).write(windows := tmp_path.resolve() / "w.h5")
    (study / "f.csv").write_text("window_id,code\nP1:0,bored\n", encoding="utf-8")
    for name in ("raw/P2/2_1_engagekit.json", "raw/P2/2_1_EEG.csv", "raw/P2/notes.txt", "raw/mine.txt"):
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).touch()
    (study / "raw/participants.csv").write_bytes(b"participant,session,participant_id,session_id,simulated\n")
    old = {
        windows.as_posix(): "windows",
        "f.csv": "features",
        "raw/P2": "export",
        "raw/participants.csv": "export",
    }
    lines = [
        json.dumps({"v": 1, "path": path, "kind": kind, "participants": ["P2"]}) for path, kind in old.items()
    ]
    (study / "outputs.jsonl").write_text("\n".join([*lines, '{"v": 1, "pa']), encoding="utf-8")
    lists.state_folder().mkdir()
    noted = {"v": 1, "path": windows.as_posix(), "study": str(study)}
    (lists.state_folder() / "outputs.jsonl").write_text(json.dumps(noted), encoding="utf-8")

    assert people(shutil.copytree(study, tmp_path / "a/b/copy")) == {"raw": ["P2"]}
    moved = study.rename(study.with_name("moved"))
    write(tmp_path / "new.csv", windows)
    write(moved / "inside.csv", moved / "data/P1")
    assert people(moved) == {"w.h5": ["P2"], "raw": ["P2"], "new.csv": None, "inside.csv": ["P1"]}
    erase_output(next(one for one in read_ledger(moved) if one.kind == "export"))
    assert sorted(path.name for path in (moved / "raw").rglob("*")) == ["P2", "mine.txt", "notes.txt"]


def test_erasing_an_export_leaves_the_labs_files(ok, study):
    ok("export", study, "--format", "bids", "-o", out := study / "bids")
    (out / "sub-P1/anat").mkdir()
    for name in ("sub-P1/anat/T1w.nii", "README"):
        (out / name).write_text("theirs", encoding="utf-8")

    (export,) = read_ledger(study)
    erase_output(export)

    assert (export.participants, export.edited) == ({"P1", "P2"}, (out / "README",))
    assert sorted(path.name for path in out.rglob("*")) == [
        ".engagekit.json",
        "README",
        "T1w.nii",
        "anat",
        "sub-P1",
    ]
    assert b"P2" not in (out / ".engagekit.json").read_bytes()


def test_a_labs_file_where_an_output_was_is_not_ours(study):
    write(study / "a.csv", study).write_text("window_id,code", encoding="utf-8")
    assert people(study) == {}


def test_an_id_is_corrected_and_forgotten_in_both_lists(study, tmp_path):
    write(tmp_path / "a.csv", study)
    rename_participant(study, "P2", "Zoe")
    assert people(study) == {"a.csv": ["P1", "Zoe"]}
    forget_participant(study, "Zoe", [])
    for folder in (study, lists.state_folder()):
        assert b"Zoe" not in (folder / "outputs.jsonl").read_bytes()


def test_the_lists_stay_short(study, monkeypatch):
    monkeypatch.setattr(lists, "MOST_MISSING", 3)
    for round_number in range(8):
        write(study / f"{round_number}.csv", study).unlink()
        with output(study / "many", "export", [study], force=True) as draft:
            draft.path.mkdir()
            for number in range(20):
                (draft.path / f"{round_number}-{number}").touch()
    assert len(list((study / "many").glob("[!.]*"))) == 20
    for folder in (study, lists.state_folder()):
        assert len((folder / "outputs.jsonl").read_bytes().splitlines()) <= 5


@pytest.mark.parametrize("computer_too", [False, True])
def test_a_read_only_study_exports(ok, study, tmp_path, monkeypatch, computer_too):
    closed, opening = [study, *[lists.state_folder()] * computer_too], Path.open

    def open_unless_closed(path, mode="r", *arguments, **options):  # permissions do not bind root
        if mode[0] != "r" and any(map(path.is_relative_to, closed)):
            raise PermissionError(13, "Read-only", str(path))
        return opening(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_closed)
    ok("export", study / "data/P1", "--format", "edugage-raw", "-o", tmp_path / "raw")
    assert not (study / "outputs.jsonl").exists()
    assert people(study) == ({} if computer_too else {"raw": ["P1"]})
