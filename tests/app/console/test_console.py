"""Whole sessions through the real windows."""

import shutil
import sys

import numpy as np
import pytest
from PyQt6.QtCore import QEvent, Qt, QTimer
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QApplication, QLabel, QPushButton

from engagekit.acquisition.lsl.setup import local_clock
from engagekit.analysis.trained import train
from engagekit.app.application import report_uncaught
from engagekit.app.console.autopilot import Autopilot
from engagekit.core.event_kinds import Note, StartCheck
from engagekit.core.events import playing_of, probes_of
from engagekit.core.journal import read_journal
from engagekit.core.roster import read_roster
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device
from engagekit.devices.simulation import Fault
from engagekit.probes.data.withdraw import carry_out, plan_withdrawal
from engagekit.probes.session.status import participant_status
from engagekit.probes.session.store import is_locked
from engagekit.probes.study.document import save_study
from engagekit.sync.reading import read_recording
from engagekit.sync.windows import MODALITIES, windows_from_arrays
from tests.support.studies import FPS, clip, journal_of, make_full_study, make_study, shown_frame, video


def finish(operator, console, **script):
    Autopilot(console, patience_s=0, **script)
    operator.until(lambda: console.end_page)
    return console.end_page.check


def start_watching(operator, console):
    conductor = operator.at(console, "instructions")
    operator.qtbot.keyClick(conductor.window, Qt.Key.Key_Space)
    return conductor


def at_probe(operator, conductor):
    operator.until(lambda: conductor.stimulus_page.asking and conductor.stimulus_page.settled)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name[0] != "."}


def test_a_whole_study(operator, tmp_path):
    folder = tmp_path / "study"
    devices = [{"device": name} for name in ("polar", "beam")]
    screen = {"width_cm": 53, "height_cm": 30, "distance_cm": 65}
    (tmp_path / "safe").mkdir()
    study = make_full_study(folder, devices=devices, backup="../safe", screen=screen, sync_check=False)
    console = operator.open(folder, simulate=True)
    conductor = operator.at(console, "consent")
    assert not conductor.window.camera_sign.isVisible()
    pilot = Autopilot(console, answers="12X5", patience_s=0, fitting_s=0)
    operator.until(lambda: conductor.step.kind == "video" and conductor.window.camera_sign.isVisible())
    assert not console.dashboard.signals.traces.isVisible()  # there is one screen
    pilot.timer.stop()
    check = finish(operator, console, answers="12X5")

    assert check.problems == []
    assert "Quiz on a: 0, then 2 of 2; normalised gain 1.00." in check.findings
    assert "part-001.xdf reopens in pyxdf with the same samples and times." in check.findings
    assert {"polar_ecg", "beam_gaze"} <= {captured.stream for captured in check.captured}
    assert [event.data["step"] for event in journal_of(folder, kind="step_start")] == [
        *("questionnaire:about", "quiz_pre:a", "start_check", "baseline", "instructions"),
        *("practice:try", "ready", "video:a", "break:b", "video:b", "devices_off", "quiz_post:a", "end"),
    ]
    assert journal_of(folder, kind="questionnaire")[0].data["answers"] == {
        "age": 25,
        "hand": "left",
        "sleepy": 1,
    }
    assert len(journal_of(folder, kind="window_quality")) == 3

    session = folder / "data" / "P1" / "1"
    alone = shutil.copy(session / "part-001.xdf", tmp_path / "alone.xdf")  # away from its journal
    recording = read_recording(alone)
    assert [(p.video, p.answer, p.practice) for p in probes_of(recording.events)] == [
        *(("try", "1", True), ("a", "2", False), ("a", "X", False), ("b", "5", False))
    ]
    assert not {"questionnaire", "quiz", "form_answer"} & {event.kind for event in recording.events}
    assert recording.simulated
    assert recording.session_info["screen_size_m"] == [0.53, 0.30]
    assert recording.session_info["viewing_distance_m"] == 0.65
    assert (session / "study-as-run.toml").read_text(encoding="utf-8") == study.source
    copy = tmp_path / "safe" / "study" / "data" / "P1" / "1"
    assert list(files_of(copy).values()) != []
    assert {p.name: b for p, b in files_of(copy).items()} == {p.name: b for p, b in files_of(session).items()}
    assert participant_status(folder, "P1").summary == "Finished; 3 of 3 probes"


def test_only_a_fresh_press_during_a_probe_is_an_answer(operator, qtbot, tmp_path):
    make_study(tmp_path)
    console = operator.open(tmp_path, full_screen=False)
    conductor = start_watching(operator, console)
    window, lecture = conductor.window, conductor.stimulus_page
    qtbot.keyClick(window, "5")
    at_probe(operator, conductor)
    frames = [shown_frame(lecture.video)]
    held = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_5, Qt.KeyboardModifier.NoModifier, "5", True)
    QApplication.sendEvent(window, held)
    qtbot.keyClicks(window, "7 q")
    assert lecture.asking
    qtbot.keyClick(window, Qt.Key.Key_2, Qt.KeyboardModifier.KeypadModifier)
    qtbot.keyClick(window, "4")
    at_probe(operator, conductor)
    frames.append(shown_frame(lecture.video))
    qtbot.mouseClick(lecture.choices["X"], Qt.MouseButton.LeftButton)
    operator.until(lambda: console.end_page)

    events = journal_of(tmp_path)
    probes = probes_of(events)
    assert [event.data["answer"] for event in events if event.kind == "answer"] == ["2", "X"]
    assert frames == [round(probe.video_position_s * FPS) for probe in probes] == [20, 40]
    resumed_s = [stretch.start_s for stretch in playing_of(events)[1:]]
    assert all(p.onset_s < p.onset_s + p.response_time_s < s for p, s in zip(probes, resumed_s, strict=True))


def test_declining_stores_nothing(operator, tmp_path):
    make_study(tmp_path, consent="<b>May we?</b>", devices=[{"device": "polar"}])
    before = files_of(tmp_path)
    console = operator.open(tmp_path, simulate=True)
    conductor = operator.at(console, "consent")
    assert all(each.textFormat() == Qt.TextFormat.PlainText for each in conductor.window.findChildren(QLabel))
    operator.qtbot.keyClick(conductor.window, Qt.Key.Key_Space)  # agreeing takes more than a stray key
    assert not conductor.starting
    assert conductor.session.rig.streams() == {}
    next(b for b in conductor.window.findChildren(QPushButton) if b.text() == "I do not agree").click()
    operator.until(lambda: "declined" in console.roster.message.text())
    assert files_of(tmp_path) == before
    assert not (tmp_path / "data").exists()


def test_the_operator_overrides_notes_pauses_skips_and_stops(operator, qtbot, tmp_path):
    videos = [video(tmp_path, "a", 20, [15]), video(tmp_path, "b", 1.5, [1])]
    make_study(tmp_path, videos=videos, devices=[{"device": "polar"}])
    console = operator.open(tmp_path, simulate=True)
    conductor = operator.at(console, "start_check")
    dashboard = console.dashboard
    conductor.session.rig.stop_device("polar")
    operator.until(lambda: conductor.session.rig.status()[0].state == "stopped")
    dashboard.action_buttons[0].click()
    assert "Polar H10" in operator.choose(dashboard, "Start anyway")
    start_watching(operator, console)
    operator.until(lambda: journal_of(tmp_path, kind="video_start"))

    conductor.window.operator_wanted.emit()
    assert conductor.playback.paused
    assert not conductor.window.isVisible()
    qtbot.keyClicks(dashboard.notes.entry, "coughed\r")
    dashboard.pause.click()
    operator.until(lambda: journal_of(tmp_path, kind="video_resume"))
    dashboard.skip.click()
    operator.choose(dashboard, "Cancel")
    assert conductor.step.key == "video:a"
    dashboard.skip.click()
    operator.choose(dashboard, "Skip")
    assert conductor.step.key == "break:b"
    assert not console.close()
    operator.choose(console, "Stop and mark a dropout")
    operator.until(lambda: not console.isVisible())

    events = {event.kind: event.data for event in journal_of(tmp_path)}
    assert events["start_check"]["overridden"] == {"Polar H10": "Switched off."}
    assert events["note"] == {"text": "coughed"}
    assert events["video_end"]["skipped"]
    assert "video_pause" in events
    assert participant_status(tmp_path, "P1").state == "aborted"
    assert read_roster(tmp_path)[0].dropout


def test_a_broken_video_and_a_failing_slot_do_not_end_the_recording(operator, qtbot, tmp_path, monkeypatch):
    make_study(tmp_path, videos=[video(tmp_path, "a", 1.5, [1])])
    console = operator.open(tmp_path)
    operator.at(console, "instructions")
    monkeypatch.setattr(sys, "excepthook", report_uncaught)
    QTimer.singleShot(0, lambda: 1 / 0)
    operator.until(lambda: any("ZeroDivisionError" in text for text in console.dashboard.alarms.texts))
    (tmp_path / "a.mp4").write_text("no longer a video")
    conductor = start_watching(operator, console)
    operator.until(lambda: "a.mp4 cannot be played" in conductor.prompt.text)
    shutil.copy(clip(1.5), tmp_path / "a.mp4")
    console.dashboard.action_buttons[0].click()
    assert "1 of 1 probes answered." in finish(operator, console).findings
    assert [path.name for path in tmp_path.rglob("*.xdf")] == ["part-001.xdf"]


def test_a_missing_video_is_found_before_the_participant_starts(operator, tmp_path):
    make_study(tmp_path)
    (tmp_path / "a.mp4").unlink()
    console = operator.open(tmp_path)
    assert "There is no file 'a.mp4'" in operator.choose(console, "Cancel")
    operator.until(console.roster.isVisible)
    assert not (tmp_path / "data").exists()


def test_a_second_copy_and_a_repeated_id_cannot_harm_a_recording(operator, tmp_path):
    make_study(tmp_path, videos=[video(tmp_path, "a", 1.5, [1])])
    first = operator.open(tmp_path)
    operator.at(first, "instructions")
    assert participant_status(tmp_path, "P1").state == "running"
    second = operator.open(tmp_path, "p1")
    operator.until(lambda: "another window" in second.roster.message.text())
    finish(operator, first)
    before = files_of(tmp_path)
    second.roster.start.click()
    operator.until(lambda: second.end_page)
    assert files_of(tmp_path) == before


def test_rehearsals_and_real_sessions_never_share_a_study(operator, tmp_path):
    make_study(tmp_path, videos=[video(tmp_path, "a", 1.5, [1])])
    rehearsal = operator.open(tmp_path, simulate=True)
    finish(operator, rehearsal)

    real = operator.open(tmp_path)
    operator.choose(real, "Move them and start")
    operator.at(real, "instructions")
    real.stop()
    operator.until(lambda: real.end_page)
    assert [event.data["simulated"] for event in journal_of(tmp_path, kind="session_start")] == [False]
    assert read_recording(tmp_path / "rehearsals" / "1" / "P1" / "1" / "part-001.xdf").simulated

    late = operator.open(tmp_path, "P2", simulate=True)
    operator.until(lambda: "holds real recordings" in late.roster.message.text())


def test_the_roster_offers_to_resume_with_the_protocol_that_was_begun(operator, tmp_path):
    make_study(tmp_path)
    console = operator.open(tmp_path)
    operator.at(console, "instructions")
    console.stop()
    operator.until(lambda: console.end_page)
    save_study(tmp_path, {"videos": [{"file": "a.mp4", "probes_s": [1.5]}]})
    console.end_page.following.click()
    operator.until(console.roster.table.topLevelItemCount)
    console.roster.table.setCurrentItem(console.roster.table.topLevelItem(0))
    assert console.roster.start.text() == "Resume"
    console.roster.start.click()
    operator.at(console, "instructions")
    assert console.session.study.stimulus("a").probes_s == [1, 2]
    assert "1.5" in (console.session.folder / "part-002.study.toml").read_text(encoding="utf-8")


def test_a_failed_backup_is_reported_and_can_be_repeated(operator, tmp_path):
    (tmp_path / "drive").write_text("a file where the folder should be")
    make_study(tmp_path / "study", backup="../drive")
    console = operator.open(tmp_path / "study")
    operator.at(console, "instructions")
    console.stop()
    operator.until(lambda: console.end_page)
    assert "No backup was made" in console.end_page.check.problems[0]
    assert "There is only one copy" in [each.text() for each in console.end_page.findChildren(QLabel)]
    (tmp_path / "drive").unlink()
    (tmp_path / "drive").mkdir()
    console.end_page.again.click()
    operator.until(lambda: not console.end_page.check.problems)
    assert (tmp_path / "drive" / "study" / "data" / "P1" / "1" / "part-001.xdf").exists()


def test_calibration_is_offered_for_a_webcam_and_escape_skips_it(operator, qtbot, tmp_path):
    study = make_study(tmp_path, devices=[{"device": "webcam"}], texts={"calibration_title": "Blickmessung"})
    camera = get_device("webcam").simulator(study.device_settings[0], Person(), local_clock(), 0)
    console = operator.open(tmp_path, simulators={"webcam": camera})
    conductor = operator.at(console, "fitting")
    console.dashboard.action_buttons[0].click()
    assert conductor.window.page.title.text() == "Blickmessung"
    operator.until(lambda: "webcam_face" in conductor.session.rig.streams())
    operator.until(conductor.window.camera_sign.isVisible)
    qtbot.keyClick(conductor.window.page, Qt.Key.Key_Escape)
    assert conductor.step.kind == "start_check"
    assert journal_of(tmp_path, kind="session_start")[0].data["simulated"]


def test_the_live_estimate_is_shown_and_recorded(operator, tmp_path):
    ear = MODALITIES["imu_esense"]
    made = windows_from_arrays(
        {"imu_esense": np.random.default_rng(0).normal(size=(20, 6, 100))},
        rates_hz=50,
        channels={"imu_esense": ear.channels},
        units={"imu_esense": ear.units},
        participant=[f"P{n % 4}" for n in range(20)],
        rating=[4] * 20,
        simulated=True,
    )
    made.save(tmp_path / "windows.h5")
    train(tmp_path / "windows.h5", tmp_path / "model.zip", "ridge")
    videos = [video(tmp_path, "a", 20, [19])]
    make_study(tmp_path, videos=videos, window_s=2, live_model="model.zip", devices=[{"device": "esense"}])
    console = operator.open(tmp_path, simulate=True, full_screen=False)
    Autopilot(console, patience_s=0, fitting_s=0)
    operator.until(
        lambda: console.dashboard and "Estimated rating 4.0" in console.dashboard.signals.estimate.text()
    )
    console.stop()
    operator.until(lambda: console.end_page)
    estimates = read_recording(tmp_path / "data" / "P1" / "1" / "part-001.xdf")["engagekit_estimate"]
    assert estimates.values[0, 0] == pytest.approx(4)


def test_on_one_screen_a_lost_device_fetches_the_operator_once(operator, tmp_path):
    make_study(tmp_path, devices=[{"device": "esense"}])
    console = operator.open(tmp_path, simulate=True)
    conductor = operator.at(console, "start_check")
    rig, sign = conductor.session.rig, conductor.window.call_sign
    operator.until(lambda: not conductor.session.not_ready())
    console.dashboard.action_buttons[0].click()
    assert conductor.session.last(StartCheck).overridden == {}
    assert not sign.isVisible()
    rig.simulators["esense"].inject(Fault("restart", rig.clock(), 600))
    operator.until(sign.isVisible)

    conductor.window.operator_wanted.emit()
    console.dashboard.refresh()
    assert "eSense" in console.dashboard.alarms.texts[0]
    console.dashboard.show_participant.click()
    assert conductor.window.isVisible()
    assert not sign.isVisible()
    console.dashboard.cards["esense"].give_up.click()
    operator.until(lambda: not console.dashboard.alarms.texts)


def test_an_answer_survives_a_journal_that_cannot_be_written(operator, qtbot, tmp_path, monkeypatch):
    folder = tmp_path / "study"
    monkeypatch.setenv("ENGAGEKIT_STATE", str(tmp_path))
    make_study(folder, videos=[video(folder, "a", 1.5, [1])])
    console = operator.open(folder)
    conductor = start_watching(operator, console)
    at_probe(operator, conductor)
    journal = conductor.session.journal.path
    journal.unlink()
    journal.mkdir()
    conductor.session.record(Note("the disk has gone"))
    operator.until(lambda: any("held in memory" in text for text in console.dashboard.alarms.texts))
    qtbot.keyClick(conductor.window, "4")
    operator.until(lambda: console.end_page)
    (rescued,) = tmp_path.glob("rescued/P1-*.journal.jsonl")
    assert str(rescued.parent) in " ".join(console.end_page.check.problems)
    assert [probe.answer for probe in probes_of(entry.event for entry in read_journal(rescued))] == ["4"]
    journal.rmdir()
    assert rescued.resolve() in plan_withdrawal(folder, "P1").erased


def test_a_session_can_carry_on_in_another_folder(operator, tmp_path, monkeypatch):
    monkeypatch.setenv("ENGAGEKIT_STATE", str(tmp_path / "state"))
    folder, spare = tmp_path / "study", tmp_path / "spare"
    spare.mkdir()
    make_study(folder, videos=[video(folder, "a", 1.5, [1])])
    console = operator.open(folder)
    operator.at(console, "instructions").session.move_to(spare)
    check = finish(operator, console)
    (moved,) = spare.rglob("*.xdf")
    assert (check.problems, check.copies) == ([], [check.folder, moved.parent])
    assert (check.folder / moved.name).read_bytes() == moved.read_bytes()
    assert [probe.answer for probe in probes_of(read_recording(moved).events)] == ["2"]
    assert read_journal(next(spare.rglob("*.jsonl")))[-1].event.kind == "session_end"
    carry_out(plan_withdrawal(folder, "P1"))
    assert list(spare.iterdir()) == []


def test_a_real_session_waits_until_each_bluetooth_unit_is_named(operator, tmp_path):
    devices = [{"device": "polar"}, {"device": "ring", "name": "Ours"}, {"device": "band"}]
    make_study(tmp_path, devices=devices)
    console = operator.open(tmp_path)
    operator.until(console.roster.message.text)
    assert "which unit is yours: Polar H10. " in console.roster.message.text()
    assert not (tmp_path / "data").exists()


def test_on_one_screen_a_lecture_waits_only_while_it_is_out_of_sight(operator, tmp_path):
    make_study(tmp_path, videos=[video(tmp_path, "a", 20, [19])])
    console = operator.open(tmp_path)
    conductor = start_watching(operator, console)
    conductor.window.operator_wanted.emit()
    assert conductor.playback.paused
    console.dashboard.show_participant.click()
    assert not conductor.playback.paused


def test_quitting_while_the_participants_window_is_up_asks_to_stop(operator, tmp_path):
    make_study(tmp_path)
    console = operator.open(tmp_path)
    operator.at(console, "instructions").window.close()
    operator.choose(console, "Stop")
    operator.until(console.isHidden)
    assert journal_of(tmp_path)[-1].data == {"outcome": "stopped"}


def test_a_session_is_closed_when_the_app_ends_under_it(operator, tmp_path, qapp):
    make_study(tmp_path)
    console = operator.open(tmp_path, distance_cm=65)
    start_watching(operator, console)
    qapp.aboutToQuit.emit()
    first, *_, last = journal_of(tmp_path)
    assert (first.data["viewing_distance_m"], last.data) == (0.65, {"outcome": "stopped"})
    assert not is_locked(tmp_path)
