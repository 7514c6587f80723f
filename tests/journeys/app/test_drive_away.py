import shutil

import pytest

from tests.support.desktop import Desktop
from tests.support.folders import recorded_ids
from tests.support.sessions import open_participants, roster_of


@pytest.mark.button("Correct the id", "They were mixed up: swap their ids", "Continue", "Correct it")
@pytest.mark.button("Erase the rest now, and finish when the drive is back", "Look again")
def test_a_swap_and_a_withdrawal_wait_for_the_backup_drive(engagekit, study, tmp_path):
    drive, drawer = study.parent / "drive", study.parent / "drawer"
    shutil.copytree(study / "data", drawer / study.name / "data")
    drive.mkdir()
    text = (study / "study.toml").read_text(encoding="utf-8")
    (study / "study.toml").write_text(f'backup = "../drive"\n{text}', encoding="utf-8")

    with Desktop(engagekit) as app:
        open_participants(app, study)
        app.choose("P1")
        app.press("Correct the id")
        app.fill("New id", "P3\n")
        app.press("They were mixed up: swap their ids")
        app.press("Continue")
        app.press("Correct it")
        app.wait_to_show("P3 is now P1")
        app.press("Close")

        app.choose("P2")
        app.press("Withdraw")
        app.wait_to_show("Type P2 to confirm.")
        app.fill("", "P2")
        app.press("Erase the rest now, and finish when the drive is back")
        app.press("Erase for good")
        app.wait_to_show("not erased everywhere")
        app.press("Close")
        app.wait_to_show("P2 is withdrawn, but is still to be erased")
        assert list(drive.iterdir()) == []

        drive.rmdir()
        drawer.rename(drive)
        app.press_unless_shown("Look again", "The erasure of P2 is now finished")
        app.wait_to_show("The erasure of P2 is now finished")
        app.quit()

    expected = {"P1": "P3", "P3": "P1", "P4": "P4"}
    assert recorded_ids(study / "data") == recorded_ids(drive / study.name / "data") == expected
    assert list(roster_of(study).index) == ["P1", "P3", "P4"]
