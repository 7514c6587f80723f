"""The end of a session: the backup's drive, and a recording that was rescued from a full disk."""

import errno
import hashlib
import shutil
from types import SimpleNamespace

import pytest

from engagekit.core.journal import read_journal
from engagekit.core.ledger import note_stray
from engagekit.probes.data import backup
from engagekit.probes.session.rehearsals import set_aside
from engagekit.probes.study.document import save_study
from tests.support.folders import contents


def test_the_backup_folder_is_made_the_first_time_and_never_again(cli, study, end_check):
    save_study(study, {"backup": "../drive"})
    drive, session = study.parent / "drive", study / "data/P1/1"
    assert ("backup" in cli("check", study).stderr, drive.exists()) == (False, False)

    check = end_check(study, "P1")
    assert (check.problems, check.copies) == ([], [session, drive / "study/data/P1/1"])
    assert contents(check.copies[1]) == contents(session)

    shutil.rmtree(drive)
    assert f"{drive} is not there" in end_check(study, "P2").problems[0]
    assert not drive.exists()


@pytest.mark.parametrize("backup", ["mount/backups", "mount/usb/backups"])
def test_the_backup_folder_is_not_made_on_an_empty_mount_point(cli, study, end_check, backup):
    (mount := study.parent / "mount").mkdir()
    save_study(study, {"backup": f"../{backup}"})

    assert "is not there" in cli("check", study).stderr
    assert "is not there" in end_check(study, "P1").problems[0]
    assert list(mount.iterdir()) == []


def test_the_studys_shifts_and_units_do_not_fail_the_comparison_with_pyxdf(study, end_check):
    save_study(study, {"shifts": ["band_eda=-0.5"], "signals": ["band_eda=eda:nS"]})
    check = end_check(study, "P1")
    assert check.problems == []
    assert "part-001.xdf reopens in pyxdf with the same samples and times." in check.findings


def test_a_first_backup_is_no_cause_for_a_warning_in_a_study_that_has_begun(cli, study, end_check):
    end_check(study, "P1")
    (study.parent / "drive").mkdir()
    save_study(study, {"backup": "../drive"})
    assert "backup" not in cli("check", study).stderr


def test_a_damaged_list_of_backups_does_not_cost_the_backup(study, end_check):
    save_study(study, {"backup": "../drive"})
    end_check(study, "P1")
    (study / ".backups.json").write_bytes(bytes(40))

    check = end_check(study, "P2")

    assert ".backups.json is damaged" in check.problems[0]
    assert (study.parent / "drive/study/data/P2/1/part-001.xdf").exists()


def test_a_full_backup_drive_is_reported_with_the_space_needed(study, end_check, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_study(study, {"backup": "../drive"})
    megabytes = sum(map(len, contents(study / "data/P1/1").values())) / 1e6
    monkeypatch.setattr(backup.shutil, "copyfileobj", fill)
    monkeypatch.setattr(backup.shutil, "disk_usage", lambda _: SimpleNamespace(free=2000))

    (problem,) = end_check(study, "P1").problems

    size = f"{megabytes:.1f} MB" if megabytes >= 1 else f"{1000 * megabytes:.0f} kB"
    assert (
        f"{study.parent / 'drive/study/data/P1/1'} was not written. It needs about {size}, and 2 kB"
        in problem
    )


@pytest.mark.parametrize("place", ["lab/study - Copy", "desktop/study"])
def test_rehearsals_are_moved_in_the_backup_by_the_study_and_not_by_its_copy(study, drive, place):
    before = contents(drive.folder)
    set_aside(shutil.copytree(study, study.parents[1] / place), drive.folder)
    assert contents(drive.folder) == before

    set_aside(study, drive.folder)
    assert list(drive.data.iterdir()) == []
    assert contents(drive.folder / "study/rehearsals/1") == contents(study / "rehearsals/1")


def test_a_namesake_is_not_moved_with_the_rehearsals(study, drive, two_studies):
    elsewhere = shutil.copytree(two_studies / "other", study.parents[1] / "desktop/study")
    before = contents(drive.folder)
    set_aside(elsewhere, drive.folder)
    assert contents(drive.folder) == before


def test_rehearsals_on_a_drive_that_was_away_make_way_for_the_first_participant(
    study, drive, two_studies, end_check
):
    drive.unplug()
    set_aside(study, drive.folder)
    drive.plug_in()
    shutil.copytree(two_studies / "other/data/P1", study / "data/P1")

    assert end_check(study, "P1").problems == []
    assert contents(drive.data) == contents(study / "data")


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


def test_a_path_too_long_for_windows_is_not_called_missing(study, end_check, monkeypatch):
    def as_on_windows(path, target):
        raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified", str(target))

    save_study(study, {"backup": "../drive"})
    monkeypatch.setattr("engagekit.core.scratch._LONG_PATH", len(str(study)))
    monkeypatch.setattr(backup, "copy_file", as_on_windows)
    [problem] = end_check(study, "P1").problems
    assert all(words in problem for words in ("No backup was made", "too long for Windows"))
