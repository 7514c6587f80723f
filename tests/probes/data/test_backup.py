"""The end of a session: the backup's drive, and a recording that was rescued from a full disk."""

import errno
import hashlib
import shutil

import pytest

from engagekit.core.journal import read_journal
from engagekit.core.ledger import note_stray
from engagekit.probes.data import backup
from engagekit.probes.study.document import save_study
from tests.support.folders import contents


def test_a_missing_backup_folder_is_not_made_and_an_empty_one_is_used(study, end_check):
    save_study(study, {"backup": "../drive"})
    drive, session = study.parent / "drive", study / "data/P1/1"

    check = end_check(study, "P1")
    assert (f"{drive} is not there" in check.problems[0], check.copies) == (True, [session])
    assert not drive.exists()

    drive.mkdir()
    check = end_check(study, "P1")
    assert (check.problems, check.copies) == ([], [session, drive / "study/data/P1/1"])
    assert contents(check.copies[1]) == contents(session)


def test_nothing_is_put_in_an_empty_mount_point_unless_it_is_declared_a_new_drive(study, drive, end_check):
    drive.unplug()
    assert "seems not to be connected" in end_check(study, "P3").problems[0]
    assert list(drive.folder.iterdir()) == []

    (drive.folder / "study").mkdir()
    assert end_check(study, "P3").problems == []
    assert contents(drive.data / "P3") == contents(study / "data/P3")


@pytest.mark.parametrize("drive", ["today's backup"], indirect=True)
def test_a_second_drive_in_the_same_place_does_not_pass_for_the_first(cli, study, drive, end_check):
    drive.unplug()
    (drive.folder / "study").mkdir()
    end_check(study, "P2")

    assert cli("withdraw", study, "P2", "--yes").returncode == 2
    assert cli("withdraw", study, "P2", "--yes", "--skip-backup").returncode == 0
    assert list(drive.data.iterdir()) == []
    shutil.rmtree(drive.folder / "study")
    drive.plug_in()
    end_check(study, "P3")
    assert sorted(path.name for path in drive.data.iterdir()) == ["P1", "P3"]


@pytest.fixture
def rescued(study, tmp_path):
    """P2's files are cut in the study, and whole in this folder."""
    session, folder = study / "data/P2/1", tmp_path.resolve() / "rescued"
    began = read_journal(session / "journal.jsonl")[0].event.data["wall_time"]
    folder.mkdir()
    for name in ("part-001.xdf", "part-001.band.packets.txt", "journal.jsonl"):
        whole = (session / name).read_bytes()
        (folder / name.replace("journal", "part-001.journal")).write_bytes(whole)
        (session / name).write_bytes(whole[: len(whole) * 2 // 3])
    note_stray(folder, study, "P2", began)
    (study.parent / "drive").mkdir()
    save_study(study, {"backup": "../drive"})
    return folder


def test_the_whole_recording_is_backed_up_and_comes_home_once_there_is_room(
    study, rescued, two_studies, end_check, monkeypatch
):
    session, copy = study / "data/P2/1", study.parent / "drive/study/data/P2/1"
    whole, cut = contents(two_studies / "study/data/P2/1"), contents(session)

    def copy_unless_to_the_study(source, target, length):
        if target.name.startswith(str(study / "data")):
            raise OSError(errno.ENOSPC, "No space left on device")
        target.write(source.read())

    with monkeypatch.context() as patch:
        patch.setattr(backup.shutil, "copyfileobj", copy_unless_to_the_study)
        check = end_check(study, "P2")
    assert f"The recording is in {rescued}" in check.problems[0]
    assert (check.copies, contents(session)) == ([rescued, copy], cut)
    backed_up = contents(copy)
    assert hashlib.sha256(whole["part-001.xdf"]).hexdigest().encode() in backed_up.pop("SHA256SUMS")
    assert backed_up == whole

    check = end_check(study, "P2")
    assert (check.problems, check.copies) == ([], [session, rescued, copy])
    assert contents(session) == contents(copy)


def test_a_rescued_file_that_lacks_its_beginning_replaces_nothing(study, rescued, end_check):
    whole, cut = (rescued / "part-001.xdf").read_bytes(), (study / "data/P2/1/part-001.xdf").read_bytes()
    (rescued / "part-001.xdf").write_bytes(end := whole[:200] + whole[len(whole) // 4 :])

    assert "is in two files" in end_check(study, "P2").problems[0]

    copy = contents(study.parent / "drive/study/data/P2/1")
    assert (copy["part-001.xdf"], copy["rescued.part-001.xdf"]) == (cut, end)
    assert (study / "data/P2/1/part-001.xdf").read_bytes() == cut
