import h5py
import pandas as pd
from PyQt6.QtWidgets import QDialog, QLabel, QLineEdit, QMessageBox, QPlainTextEdit, QTreeWidget

from engagekit.acquisition import scan
from engagekit.app.tasks import ProgressDialog
from engagekit.core.roster import read_roster
from engagekit.devices.ble.scanning import Sighting
from engagekit.probes.data.sessions import TRUTH
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study


def participants(user, window, study):
    window.open_study(study)
    page = window.workspace.page
    user.wait(lambda: page.attendance.people and page.preview.text())
    return page


def test_the_roster_shows_progress_and_reissues_a_dropouts_slot(user, window, study):
    page = participants(user, window, study)
    page.simulate.setChecked(True)
    user.wait(page.start.isEnabled)
    assert (page.participant.text(), page.preview.text()) == ("P4", "Slot 4: lecture-1")
    assert page.table.topLevelItem(1).text(1).startswith("Finished; 2 of 2 probes")

    page.table.setCurrentItem(page.table.topLevelItem(1))
    user.click(page, "Mark as dropout")
    user.wait(lambda: page.preview.text() == "Slot 2: lecture-1")

    for typed, reason in {"p1": "P1 has been here already", "a/b": "cannot be a participant's id"}.items():
        user.type(page.participant, typed)
        assert reason in page.preview.text()
        assert not page.start.isEnabled()
    user.type(page.participant, "p01")
    assert "Did you mean P1?" in page.preview.text()


def test_the_first_real_participant_needs_a_chosen_unit_and_starts_afresh(user, window, study, monkeypatch):
    save_study(study, {"devices": [{"device": "polar"}, {"device": "band"}]})
    twins = [Sighting("polar", "Polar H10", "far", -80), Sighting("polar", "Polar H10", "near", -40)]
    monkeypatch.setattr(scan, "scan", lambda **_: scan.Scan(twins, [], []))
    page = participants(user, window, study)
    assert "which unit is yours: Polar H10." in page.preview.text()
    assert not page.start.isEnabled()

    user.click(page, "Scan and choose…")
    user.wait(lambda: len(user.sees(window, QTreeWidget)) == 2)
    listed = next(table for table in user.sees(window, QTreeWidget) if table is not page.table)
    listed.setCurrentItem(listed.topLevelItem(0))
    user.click(window, "Use in this study")
    user.wait(page.start.isEnabled)

    assert load_study(study).devices[0].address == "near"
    assert (page.participant.text(), page.preview.text()) == ("P01", "Slot 1: lecture-1")


def test_start_hands_over_to_the_console_and_comes_back(user, window, study):
    save_study(study, {"lsl": "off"})
    page = participants(user, window, study)

    page.simulate.setChecked(True)
    user.click(page, "Start")
    user.click(window.console, "Keep them apart")  # the fixture replaced the lecture after recording
    user.wait(lambda: window.console.conductor and not window.console.conductor.starting)
    hidden_meanwhile = window.isHidden()
    window.console.stop()
    user.wait(lambda: window.console.end_page)
    user.click(window.console.end_page, "Back to the study")

    user.wait(lambda: window.isVisible() and window.console is None)
    assert hidden_meanwhile


def test_resume_is_ready_for_a_rehearsal_that_a_crash_interrupted(user, window, study):
    journal = study / "data" / "P2" / "1" / "journal.jsonl"
    (journal.parent / TRUTH).rename(journal.parent / "study-as-run.toml").write_text("")  # as if run here
    lines = journal.read_text(encoding="utf-8").splitlines(keepends=True)
    journal.write_text("".join(lines[: len(lines) // 2]), encoding="utf-8")
    page = participants(user, window, study)
    page.run.disconnect()
    started = []
    page.run.connect(lambda who, simulate, _: started.append((who, simulate)))

    user.click(page, "Resume")

    assert started == [("P2", True)]
    assert not page.simulate.isChecked()  # the next person may be a real one


def test_a_study_with_a_mistake_cannot_be_started(user, window, study):
    (study / "videos" / "lecture-1.mp4").unlink()
    window.open_study(study)
    page = window.workspace.page

    user.wait(lambda: page.attendance.people and "There is no file" in page.preview.text())
    assert not page.start.isEnabled()


def test_results_are_made_and_a_withdrawal_takes_them_with_it(user, window, study):
    window.open_study(study)
    results = window.workspace.show_page("Results").show_tab("Files")
    for file, (made, make, _) in results.rows.items():
        make.click()
        user.wait(lambda: not user.sees(window, ProgressDialog))
        assert [box.text() for box in user.sees(window, QMessageBox)] == [], file.title
        user.wait(lambda made=made: made.text().startswith("Made"))
        for dialog in user.sees(window, QDialog):
            dialog.close()
    with h5py.File(study / "derived" / "windows.h5") as file:
        assert len(file["windows/rating"]) == len(pd.read_csv(study / "derived" / "features.csv")) == 6

    page = window.workspace.show_page("Participants")
    user.wait(lambda: page.attendance.people)
    page.table.setCurrentItem(page.table.topLevelItem(1))
    user.click(page, "Withdraw…")
    user.wait(lambda: user.sees(window, QPlainTextEdit))
    assert "ridge.model" in user.sees(window, QPlainTextEdit)[0].toPlainText()
    assert any("make those again under Results" in each.text() for each in user.sees(window, QLabel))
    assert (study / "data" / "P2").exists()
    user.type(user.sees(user.sees(window, QDialog)[-1], QLineEdit)[0], "p2")
    user.click(window, "Erase for good")
    user.wait(lambda: len(page.attendance.people) == 2)

    assert [entry.participant for entry in read_roster(study)] == ["P1", "P3"]
    assert list((study / "derived").iterdir()) == []
