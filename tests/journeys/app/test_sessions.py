"""Running participants, and what pyxdf, pandas and hashlib then find in the study's folder."""

import shutil

import numpy as np
import pytest

from tests.support.desktop import Desktop
from tests.support.outside import xdf_streams
from tests.support.sessions import (
    answer,
    digests_of,
    events_of,
    go_on,
    journalled,
    open_participants,
    roster_of,
    write_study,
)

POLAR = 'devices = [{device = "polar", required = false}]'
SCREEN = "screen = {distance_cm = 60}"
HAND = 'questionnaires = [{id = "about", items = [{text = "Which hand?", options = ["Left", "Right"]}]}]'


def pass_start_check(app):
    app.wait_to_show("% lost")
    app.press("Start")


@pytest.mark.button("Rehearse on simulated devices", "Start", "I agree to take part", "Resume")
@pytest.mark.button("Pause", "Check and back up again")
def test_a_rehearsal_is_killed_resumed_finished_and_backed_up(engagekit, tmp_path):
    (drive := tmp_path / "drive").touch()  # no folder can be made in it, as on a drive that is missing
    top = f'lsl = "off"\nconsent = "May we record you?"\nbackup = "{drive.as_posix()}"'
    study = write_study(tmp_path / "Studie für alle", [3, 4.2], 4.5, top, f"{POLAR}\n{HAND}\n{SCREEN}")
    session = study / "data" / "P07" / "1"
    first, second, journal = (session / name for name in ("part-001.xdf", "part-002.xdf", "journal.jsonl"))

    with Desktop(engagekit) as app:
        open_participants(app, study)
        app.press("Rehearse on simulated devices")
        app.fill("Participant id", "P07")
        app.fill("Eyes to screen", 65)
        app.press("Start")
        app.wait_to_show("May we record you?")
        assert not (study / "data").exists()
        app.press("I agree to take part")
        app.wait_to_show("Which hand?")
        app.key("2", "Space")
        pass_start_check(app)
        go_on(app, "Watch closely.")
        app.wait_until(lambda: journalled(journal, "video_start"), "the lecture")
        app.press("Pause")
        app.fill("Type a note, then Enter", "Fenster geöffnet, 3 mal\n")
        app.press("Resume")
        answer(app, "4")
        app.wait_until(lambda: len(journalled(journal, "probe")) == 2, "the second probe")
        app.wait_until(lambda: first.read_bytes().count(b'"cue_s"') == 2, "the recording to catch up")
        app.running.kill()
    cut = first.read_bytes()

    with Desktop(engagekit) as app:
        open_participants(app, study)
        app.choose("P07")
        app.press("Resume")
        pass_start_check(app)
        go_on(app, "Sorry for the interruption")
        answer(app, "x")
        go_on(app, "Taking off the sensors")
        app.wait_to_show("No backup was made.")
        drive.unlink()
        drive.mkdir()
        app.press("Check and back up again")
        app.wait_to_show("Backed up, but on the same disk")
        app.close("Backed up, but on the same disk")
        app.wait_to_show("1 of 1 finished")
        app.quit()

    assert first.read_bytes() == cut
    for part, given in ((first, (0, "4")), (second, (1, "X"))):
        assert [(event["probe_index"], event["answer"]) for event in events_of(part, "answer")] == [given]
        (start,) = events_of(part, "session_start")
        assert (start["participant"], start["simulated"], start["viewing_distance_m"]) == ("P07", True, 0.65)
        stamps = xdf_streams(part)["polar_ecg"]["time_stamps"]
        assert 1 / np.median(np.diff(stamps)) == pytest.approx(130, rel=0.02)
    (note,), (pause,) = journalled(journal, "note"), events_of(first, "video_pause")
    assert events_of(first, "note") == []
    assert note["text"] == "Fenster geöffnet, 3 mal"
    assert pause["time_s"] < note["time_s"] < events_of(first, "video_resume")[0]["time_s"]
    assert [event["answers"] for event in journalled(journal, "questionnaire")] == [{"q1": "Right"}]
    assert b': "Right"' not in cut  # it is there as an option, but not as an answer
    assert roster_of(study).videos.to_dict() == {"P07": "tides"}

    digests = digests_of(session)
    assert digests_of(drive / study.name / "data" / "P07" / "1") == digests
    del digests["SHA256SUMS"]
    listed = (session / "SHA256SUMS").read_text(encoding="utf-8").splitlines()
    assert sorted(listed) == sorted(f"{digest}  {name}" for name, digest in digests.items())


@pytest.mark.journey("run", "run --simulate")
@pytest.mark.button("Resume", "Stop", "Next participant", "Move them and start", "I do not agree")
@pytest.mark.button("Skip", "Stop and mark a dropout", "Check again")
def test_on_one_screen_a_rehearsal_is_stopped_and_makes_way_for_real_people(engagekit, tmp_path):
    top = 'lsl = "off"\nconsent = "May we record you?"\nbackup = "../drive"'
    (tmp_path / "drive").mkdir()
    study = write_study(tmp_path / "study", [100], 120, top)

    def start(participant):
        app.fill("Participant ID", participant)
        app.press("Start")

    def consent(choice="I agree to take part"):
        app.wait_to_show("May we record you?")
        app.press(choice)

    def watch(participant):
        go_on(app, "Watch closely.")
        journal = study / "data" / participant / "1" / "journal.jsonl"
        app.wait_until(lambda: journalled(journal, "video_start"), "the lecture")
        app.key("F12")
        return journal

    with Desktop(engagekit, "run", study, "--simulate", screens=1) as app:
        start("P01")
        consent()
        journal = watch("P01")
        app.press("Resume")
        app.wait_until(lambda: journalled(journal, "video_resume"), "the lecture to go on")
        app.key("F12")
        app.press("Stop")
        app.press("Stop")
        app.wait_to_show("P01 was stopped")
        app.press("Next participant")
        rehearsal = digests_of(study / "data" / "P01")

        app.press("Rehearse on simulated devices")
        start("P01")
        app.press("Move them and start")
        consent("I do not agree")
        go_on(app, "Nothing was recorded.")
        app.wait_to_show("P01 declined.")
        assert (list((study / "data").iterdir()), len(roster_of(study))) == ([], 0)

        start("P02")
        consent()
        watch("P02")
        app.press("Stop")
        app.press("Stop and mark a dropout")
        app.press("Next participant")

        start("P03")
        consent()
        watch("P03")
        app.press("Skip")
        app.press("Skip")
        app.press("Next participant")
        recorded = digests_of(study / "data")
        shutil.rmtree(tmp_path / "drive" / "study" / "data")
        app.choose("P03")
        app.press("Check again")
        app.wait_to_show("P03 has finished")
        app.quit()

    assert digests_of(study / "data") == recorded
    assert digests_of(tmp_path / "drive" / "study" / "data" / "P03") == digests_of(study / "data" / "P03")
    assert digests_of(study / "rehearsals" / "1" / "P01") == rehearsal
    rehearsed = study / "rehearsals" / "1" / "P01" / "1" / "part-001.xdf"
    stopped, skipped = (study / "data" / name / "1" / "part-001.xdf" for name in ("P02", "P03"))
    parts = rehearsed, stopped, skipped
    assert [events_of(part, "session_start")[0]["simulated"] for part in parts] == [True, False, False]
    assert [events_of(part, "session_end")[0]["outcome"] for part in parts] == ["stopped"] * 2 + ["finished"]
    assert [len(events_of(rehearsed, kind)) for kind in ("video_pause", "video_resume")] == [2, 1]
    assert events_of(skipped, "video_end")[0]["skipped"]
    roster = roster_of(study)
    assert roster.dropout.to_dict() == {"P02": "yes", "P03": ""}
    assert list(roster.slot) == ["1", "1"]


@pytest.mark.journey("run --participant")
@pytest.mark.button("Start anyway", "Try again", "Record in another folder")
def test_a_session_goes_on_without_its_stream_its_video_and_its_disk(isolated, tmp_path):
    study = write_study(tmp_path / "study", [1.5], 2, 'lsl = "off"\nlsl_streams = ["Triggers"]')
    (spare := tmp_path / "spare").mkdir()
    away = (study / "tides.mp4").rename(tmp_path / "away.mp4")
    journal = study / "data" / "Ann" / "1" / "journal.jsonl"

    with Desktop(isolated, "run", study, "--participant", "Ann") as app:
        app.wait_to_show("Repair this before the participant begins.")
        app.press("Start anyway")
        app.press("Start")
        app.wait_to_show("The start check fails")
        app.press("Start anyway")
        go_on(app, "Watch closely.")
        app.wait_to_show("Repair it and try again")
        away.rename(study / "tides.mp4")
        journal.unlink()
        journal.mkdir()  # nothing can be written there now, on any system
        app.press("Try again")
        app.press("Record in another folder")
        app.choose_file(spare)
        app.wait_until(lambda: list(spare.rglob("*.jsonl")) and not app.shows("Moving"), "the move")
        answer(app, "5")
        go_on(app, "Taking off the sensors")
        told = app.wait_to_show("The recording is in")
        app.quit()

    (moved,), (copy,) = spare.rglob("*.xdf"), spare.rglob("*.jsonl")
    assert str(moved.parent) in told
    assert "Triggers" in str(events_of(moved, "start_check")[0]["overridden"])
    for events in (events_of(moved, "answer"), journalled(copy, "answer")):
        assert [event["answer"] for event in events] == ["5"]
    assert journalled(copy, "session_start")[0]["participant"] == "Ann"
    assert journalled(copy, "session_end")[0]["outcome"] == "finished"


@pytest.mark.button("Mark as dropout", "Not a dropout", "Withdraw", "Erase for good")
def test_a_dropout_keeps_their_data_and_a_withdrawal_erases_it(engagekit, study):
    before = digests_of(study / "data")
    with Desktop(engagekit) as app:
        open_participants(app, study)
        for name, count in (("P1", "1 dropout"), ("P3", "2 dropouts")):
            app.choose(name)
            app.press("Mark as dropout")
            app.wait_to_show(count)
        app.choose("P1")
        app.press("Not a dropout")
        app.wait_to_show("1 dropout")
        assert digests_of(study / "data") == before

        app.press("Results")
        app.choose("Files")
        app.press("Make", beside="Windows")
        app.wait_to_show("Make again")
        assert (study / "derived" / "windows.h5").exists()
        app.press("Participants")
        app.choose("P2")
        app.press("Withdraw")
        app.wait_to_show("Type P2 to confirm.")
        app.fill("", "P2")
        app.press("Erase for good")
        app.wait_to_show("P2 is withdrawn")
        app.quit()

    assert roster_of(study).dropout.to_dict() == {"P1": "", "P3": "yes", "P4": ""}
    kept = {name: digest for name, digest in before.items() if not name.startswith("P2/")}
    assert digests_of(study / "data") == kept != before
    assert not (study / "data" / "P2").exists()
    assert not (study / "derived" / "windows.h5").exists()
