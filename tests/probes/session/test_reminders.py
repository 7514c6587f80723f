import shutil

from engagekit.core.journal import read_journal
from engagekit.probes.session.endcheck import check_session
from engagekit.probes.session.options import SessionOptions
from engagekit.probes.session.session import Session
from engagekit.probes.study.file import load_study
from tests.support.sittings import sit
from tests.support.studies import make_study


def alarms_at_the_start(folder):
    session = Session(load_study(folder), "P9", SessionOptions())
    try:
        return " ".join(alarm.message for alarm in session.alarms())
    finally:
        session.close()


def test_an_empty_mount_point_and_a_pending_erasure_are_told_before_the_next_participant(cli, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    study = make_study(tmp_path / "study", backup="../drive")
    assert "backup" not in cli("check", study.folder).stderr
    assert list(drive.iterdir()) == []
    for participant in ("P1", "P2"):
        sit(study.folder, participant)
        folder = study.folder / "data" / participant / "1"
        check_session(study, folder, read_journal(folder / "journal.jsonl"))
    assert alarms_at_the_start(study.folder) == ""

    shutil.move(drive, tmp_path / "unplugged")
    drive.mkdir()
    assert "seems not to be connected" in cli("check", study.folder).stderr
    assert cli("withdraw", study.folder, "P1", "--yes", "--skip-backup").returncode == 0
    told = alarms_at_the_start(study.folder)
    assert "No backup can be made yet" in told
    assert "P1 is withdrawn" in told

    drive.rmdir()
    shutil.move(tmp_path / "unplugged", drive)
    assert "No backup" not in alarms_at_the_start(study.folder)
    assert [path.name for path in drive.glob("study/data/*")] == ["P2"]
