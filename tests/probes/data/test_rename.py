import hashlib
import itertools
import json
import shutil
from pathlib import Path

import pytest

from engagekit.core.register import output
from tests.support.folders import contents, recorded_ids
from tests.support.outside import WindowsFile
from tests.support.sessions import roster_of

HEADER = "participant,session,annotator,second,behaviour,affect,engagement,format_version\n"
today = pytest.mark.parametrize("drive", ["today's backup"], indirect=True)


def annotate(study, name):
    path = study / "annotations" / f"{name}_1_part-001_AB.csv"
    with output(path, "annotations", [study / "data" / name]) as draft:
        draft.path.write_text(f"{HEADER}{name},1,AB,{name[1]},On-Task,Bored,,1\n")


def annotations(study):
    return {path.name[:2]: path.read_text().splitlines()[1][:9] for path in study.glob("annotations/*")}


def assert_checksums_hold(session):
    files = contents(session)
    listed = files.pop("SHA256SUMS").decode().splitlines()
    assert sorted(listed) == sorted(
        f"{hashlib.sha256(data).hexdigest()}  {name}" for name, data in files.items()
    )


def test_everything_follows_and_no_recording_changes(cli, succeed, study, drive, tmp_path, monkeypatch):
    for path in (study / "all.h5", tmp_path / "sent.h5"):
        succeed("windows", study, "-o", path)
    succeed("windows", study / "data/P1", "-o", study / "first.h5")
    annotate(study, "P2")
    before = contents(study / "data/P2")

    said = succeed("rename", study, "P2", "P9", "--yes")

    assert recorded_ids(study / "data") == recorded_ids(drive.data) == {"P1": "P1", "P3": "P3", "P9": "P2"}
    assert list(roster_of(study).slot.items()) == [("P1", "1"), ("P9", "2"), ("P3", "3")]
    after = contents(study / "data/P9")
    assert {name for name in after if after[name] != before.get(name)} == {"1/renames.jsonl", "1/SHA256SUMS"}
    assert contents(drive.data / "P9") == after
    assert_checksums_hold(study / "data/P9/1")
    assert ([path.name for path in study.glob("*.h5")], "sent.h5" in said) == (["first.h5"], True)
    assert annotations(study) == {"P9": "P9,1,AB,2"}
    succeed("windows", study, "-o", study / "all.h5")
    assert set(WindowsFile(study / "all.h5").table["participant"]) == {"P1", "P3", "P9"}


def test_a_taken_or_impossible_id_is_refused(cli, study):
    shutil.copytree(study / "data/P1", study / "data/P8")
    before = contents(study)
    refusals = {
        ("P2", "p3"): "has a participant p3 already",
        ("P2", "a/b"): "cannot be a participant's id",
        ("P2", "P2"): "has that id already",
        ("P22", "P5"): "Did you mean 'P2'?",
        ("P8", "P5"): "a copy of another participant's session",
        ("P2", "P5", "--swap"): "to swap with",
    }
    for arguments, reason in refusals.items():
        result = cli("rename", study, *arguments)
        assert (result.returncode, reason in result.stderr) == (2, True), result.stderr
    assert contents(study) == before


@today
@pytest.mark.parametrize("arguments", [("P2", "P9"), ("P9", "P9")])
def test_a_folder_renamed_by_hand_is_adopted(succeed, study, drive, arguments):
    (study / "data/P2").rename(study / "data/P9")

    succeed("rename", study, *arguments)

    assert roster_of(study).slot.to_dict() == {"P1": "1", "P9": "2", "P3": "3"}
    assert recorded_ids(drive.data)["P9"] == "P2"
    succeed("windows", study / "data/P9", "-o", study / "one.h5")
    assert set(WindowsFile(study / "one.h5").table["participant"]) == {"P9"}


@today
def test_ids_are_swapped_by_way_of_a_third_while_the_backup_is_away(cli, succeed, study, drive):
    drive.unplug()
    for old, new in (("P1", "X"), ("P2", "P1"), ("X", "P2")):
        assert str(drive.folder) in succeed("rename", study, old, new)
    assert cli("check", study).stderr.count("An id is still to be corrected") == 1

    drive.plug_in()
    cli("check", study)

    assert recorded_ids(study / "data") == {"P1": "P2", "P2": "P1", "P3": "P3"}
    assert contents(drive.data) == contents(study / "data")
    assert not (study / "pending").exists()


class Killed(BaseException):
    pass


@today
def test_a_swap_that_is_killed_at_any_point_is_finished_by_the_same_command(
    succeed, study, drive, monkeypatch
):
    for name in ("P1", "P2"):
        annotate(study, name)
    ids, slots, seconds = ["P1", "P2"], ["1", "2"], ["1", "2"]

    def dying(real):
        def step(self, target):
            if next(steps) == fatal:
                raise Killed
            return real(self, target)

        return step

    for fatal in itertools.count(0, 3):
        steps = itertools.count()
        with monkeypatch.context() as patch:
            for name in ("rename", "replace"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            try:
                succeed("rename", study, "P1", "P2", "--swap")
                break
            except Killed:
                pass
        succeed("rename", study, "P1", "P2", "--swap")
        for each in (ids, slots, seconds):
            each.reverse()
        assert list(recorded_ids(study / "data").values()) == [*ids, "P3"], fatal
        assert list(roster_of(study).slot.items())[:2] == list(zip(["P1", "P2"], slots, strict=True))
        assert annotations(study) == {"P1": f"P1,1,AB,{seconds[0]}", "P2": f"P2,1,AB,{seconds[1]}"}
        assert contents(drive.data) == contents(study / "data")
    assert fatal > 20


@today
def test_withdrawal_finds_the_old_id_and_spares_whoever_has_it_now(succeed, study, drive, tmp_path):
    succeed("windows", study / "data/P2", "-o", tmp_path / "theirs.h5")
    annotate(study, "P2")
    shutil.copy(study / "data/P2/1/part-001.xdf", study / "spare.xdf")
    drive.unplug()
    succeed("rename", study, "P2", "P9")
    succeed("rename", study, "P3", "P2")
    for path in (study / "later.h5", tmp_path / "later.h5"):
        succeed("windows", study / "data/P2", "-o", path)
    drive.plug_in()

    told = json.loads(succeed("withdraw", study, "P9", "--yes", "--json"))

    assert [Path(path).name for path in told["redo"]] == ["theirs.h5"]
    assert recorded_ids(study / "data") == recorded_ids(drive.data) == {"P1": "P1", "P2": "P3"}
    assert (annotations(study), (study / "spare.xdf").exists(), (study / "later.h5").exists()) == (
        {},
        False,
        True,
    )
