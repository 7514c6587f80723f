"""Later sessions, hidden conditions, the start check and simulated faults, through the console's buttons."""

import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QAbstractButton, QLabel, QListWidget

from engagekit.acquisition.lsl.setup import local_clock
from engagekit.analysis.trained import train
from engagekit.app.console import console as console_module
from engagekit.app.console.autopilot import Autopilot
from engagekit.core.event_kinds import StartCheck, StepEnd
from engagekit.devices.base import DeviceSettings
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device
from engagekit.probes.session.endcheck import check_session
from engagekit.probes.session.options import SessionOptions
from engagekit.probes.session.session import Session
from engagekit.probes.session.steps import StepKind
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study
from engagekit.sync.windows import MODALITIES, windows_from_arrays
from tests.support.sessions import journalled, write_study
from tests.support.studies import QUIZ, make_study

MONDAY = datetime(2030, 3, 4, 23, 30, tzinfo=UTC)
BASICS = {"version": 2, "lsl": "off", "window_s": 1, "instructions": ""}


def two_visits(folder, **values):
    lesson = {"topic": "bees", "text": "Listen", "duration_s": 0.2, "quiz": QUIZ[:1]}
    study = {
        "factors": [{"id": "arm", "levels": ["spaced", "massed"]}],
        "stimuli": [{"id": f"bees-{arm}", "only": {"arm": arm}, **lesson} for arm in ("spaced", "massed")],
        "sessions": [{"id": "lab"}, {"id": "week", "after_days": [6, 8]}],
        "blocks": [
            {"id": "learn", "steps": ["bees"], "probes": []},
            {"id": "recall", "session": "week", "over": ["bees"], "steps": ["quiz"]},
        ],
    }
    return save_study(folder, BASICS | study | values)


def attend(folder, participant="P01", opt_ins=None, *, check=True, elsewhere=None, **options):
    """The session that is due, with every step ended at once."""
    session = Session(load_study(folder), participant, SessionOptions(now=lambda: MONDAY, **options))
    session.begin(opt_ins)
    if elsewhere:
        session.move_to(elsewhere)
    for step in session.steps:
        session.record(StepEnd(step.key))
    session.close("finished")
    return check and check_session(session.study, session.folder, session.journal.entries)


def shown(window):
    """All that can be read in a window."""
    texts = [each.text() for each in window.findChildren((QLabel, QAbstractButton)) if each.isVisible()]
    for each in window.findChildren(QListWidget):
        texts += [each.item(row).text() for row in range(each.count()) if each.isVisible()]
    table = window.roster.table
    columns = [n for n in range(table.columnCount()) if table.isVisible() and not table.isColumnHidden(n)]
    texts += [table.topLevelItem(row).text(n) for row in range(table.topLevelItemCount()) for n in columns]
    return "\n".join([window.windowTitle(), *texts])


def roster_with(operator, folder, participant, **options):
    console = operator.open(folder, None, **options)
    operator.until(console.roster.table.topLevelItemCount)
    console.roster.participant.setText(participant)
    return console


def test_a_later_session_out_of_its_days_is_confirmed_and_needs_no_devices(operator, tmp_path):
    opt_ins = [{"id": "share", "text": "Share my data"}, {"id": "mail", "text": "Write to me"}]
    two_visits(tmp_path, consent="May we?", opt_ins=opt_ins, devices=[{"device": "band"}])
    attend(tmp_path, opt_ins={"share": False, "mail": True}, simulate=True)

    console = roster_with(operator, tmp_path, "p01", simulate=True, now=lambda: MONDAY + timedelta(hours=49))
    assert "Session 1 of 2: finished · 3 days ago" in shown(console)
    assert "Session 2 is due from Sun 2030-03-10 to Tue 2030-03-12" in shown(console)
    assert "Declined: Share my data" in console.roster.preview.text()
    assert console.roster.start.text() == "Start session 2"
    console.roster.start.click()
    assert "Session 1 was 3 days ago. Session 2 should follow it by 6 to 8 days." in operator.choose(
        console, "Cancel"
    )
    operator.until(console.roster.isVisible)
    assert not (tmp_path / "data" / "P01" / "2").exists()

    console.roster.participant.setText("P01")
    console.roster.start.click()
    operator.choose(console, "Start anyway")
    operator.at(console, "quiz_post")
    assert (console.session.rig.status(), console.dashboard.declined.text()) == (
        [],
        "Declined: Share my data",
    )
    Autopilot(console, patience_s=0)
    operator.until(lambda: console.end_page)
    assert console.end_page.check.problems == []
    ending = shown(console)
    for text in ("P01 has finished session 2 of 2", "Quiz 1: 1 of 1 after the delay.", "Declined: Share my"):
        assert text in ending
    assert "bees-" not in ending
    assert "probes" not in ending
    first, second = (journalled(tmp_path / f"data/P01/{n}/journal.jsonl", "session_start")[0] for n in (1, 2))
    assert (second["session"], second["levels"]) == ("2", first["levels"])

    console.end_page.following.click()
    operator.until(lambda: "Session 2 of 2: finished" in shown(console))
    console.roster.table.setFocus()
    assert console.roster.participant.text() == "P02"


@pytest.mark.parametrize(("days", "doubted"), [(5, True), (6, False), (8, False), (9, True), (-1, True)])
def test_both_ends_of_the_range_of_days_are_in_it(tmp_path, days, doubted):
    two_visits(tmp_path)
    attend(tmp_path)
    session = Session(load_study(tmp_path), "P01", SessionOptions(now=lambda: MONDAY + timedelta(days)))
    session.close()
    assert (session.number, bool(session.doubts)) == (2, doubted)


def test_a_later_session_follows_the_roster_and_says_if_that_was_edited(tmp_path):
    two_visits(tmp_path)
    attend(tmp_path)
    had = journalled(tmp_path / "data/P01/1/journal.jsonl", "session_start")[0]["levels"]["arm"]
    other = {"spaced": "massed", "massed": "spaced"}[had]
    roster = tmp_path / "roster.csv"
    roster.write_text(roster.read_text(encoding="utf-8").replace(had, other), encoding="utf-8")
    session = Session(load_study(tmp_path), "P01", SessionOptions(now=lambda: MONDAY + timedelta(7)))
    session.close()
    assert (session.step.subject, session.assignment.levels) == (f"bees-{other}", {"arm": other})
    assert "roster no longer gives" in session.doubts[0]


def test_a_missing_backup_holds_up_neither_the_next_participant_nor_the_next_session(operator, tmp_path):
    two_visits(tmp_path)
    attend(tmp_path, check=False)
    console = operator.open(tmp_path, None, now=lambda: MONDAY + timedelta(7))
    operator.until(console.roster.table.topLevelItemCount)
    assert console.roster.participant.text() == "P02"
    console.roster.table.setCurrentItem(console.roster.table.topLevelItem(0))
    console.roster.start.click()
    assert "Session 1 of P01 has not been checked" in operator.choose(console, "Check it now")
    operator.until(lambda: console.end_page)
    assert "Session 2 is due from Sun 2030-03-10 to Tue 2030-03-12." in shown(console)
    assert [path.parent.name for path in tmp_path.glob("data/P01/*/SHA256SUMS")] == ["1"]


def test_rescue_backup_renaming_and_withdrawal_keep_sessions_apart(cli, tmp_path):
    study, spare, backup = tmp_path / "study", tmp_path / "spare", tmp_path / "safe"
    for folder in (spare, backup):
        folder.mkdir()
    two_visits(study, backup="../safe")
    attend(study, elsewhere=spare)
    session = Session(load_study(study), "P01", SessionOptions(now=lambda: MONDAY + timedelta(7)))
    session.begin()
    session.close()
    second = check_session(session.study, session.folder, session.journal.entries)
    assert (second.problems, second.copies) == ([], [session.folder, backup / "study/data/P01/2"])
    assert not list(backup.rglob("rescued.*"))

    assert cli("rename", study, "P01", "P07", "--yes").returncode == 0
    assert sorted(path.name for path in backup.glob("study/data/P07/*")) == ["1", "2"]
    resumed = Session(load_study(study), "P07", SessionOptions())
    resumed.close()
    assert (resumed.folder, resumed.doubts) == (study / "data/P07/2", [])

    assert cli("withdraw", study, "P07", "--yes").returncode == 0
    assert [*tmp_path.rglob("*.xdf"), *tmp_path.rglob("*journal.jsonl")] == []


def test_conditions_are_shown_only_on_request_and_hidden_when_the_screen_is_handed_over(operator, tmp_path):
    tasks = [{"id": "nback-two", "until": "operator", "text": "Go", "set": {"load": "heavy"}}]
    factors = [{"id": "load", "assign": "set", "levels": ["light", "heavy"]}]
    blocks = [{"id": "work", "steps": ["nback-two"], "probes": []}]
    save_study(tmp_path, BASICS | {"stimuli": tasks, "factors": factors, "blocks": blocks})
    console = operator.open(tmp_path, None)
    operator.until(console.roster.participant.text)
    assert "nback" not in shown(console)
    console.roster.reveal.click()
    assert "nback-two" in shown(console)
    console.roster.start.click()
    conductor = operator.at(console, "ready")
    operator.qtbot.keyClick(conductor.window, Qt.Key.Key_Space)
    operator.until(lambda: conductor.playback.stimulus)
    conductor.window.operator_wanted.emit()
    console.dashboard.refresh()
    assert "Activity 1" in shown(console)
    assert not any(word in shown(console) for word in ("nback", "heavy"))

    console.dashboard.reveal.click()
    assert "Now: nback-two (load: heavy)" in shown(console)
    console.dashboard.show_participant.click()
    assert "nback" not in shown(console)
    console.stop()
    operator.until(lambda: console.end_page)
    console.end_page.following.click()
    operator.until(lambda: "Stopped at “Activity 1”" in shown(console))
    assert "nback" not in shown(console)


def test_a_broken_variant_is_not_named_until_the_operator_asks(operator, tmp_path):
    variants = [
        {"file": f"tides-{level}.mp4", "topic": "tides", "probes_s": [1]} for level in ("easy", "hard")
    ]
    make_study(tmp_path, videos=variants)
    console = operator.open(tmp_path)
    assert "tides" not in operator.choose(console, "Show the details")
    assert "tides-" in operator.choose(console, "Cancel")
    operator.until(console.roster.isVisible)


def test_a_video_with_sound_needs_a_sound_output_except_in_a_rehearsal(operator, tmp_path, monkeypatch):
    monkeypatch.setattr(console_module, "has_sound_output", lambda: False)
    real = write_study(tmp_path / "real", [1], 2)
    rehearsal = operator.open(shutil.copytree(real, tmp_path / "rehearsal"), simulate=True)
    operator.at(rehearsal, "instructions")
    operator.until(lambda: any("no sound output" in text for text in rehearsal.dashboard.alarms.texts))

    console = operator.open(real)
    assert "no sound output" in operator.choose(console, "Start anyway")
    operator.at(console, "instructions")
    assert list(console.session.last(StartCheck).overridden) == ["Sound"]


@pytest.mark.parametrize(("screen_px", "fails"), [([1920, 1080], False), ([2560, 1440], True)])
def test_a_tracker_must_be_set_for_the_participants_screen(tmp_path, screen_px, fails):
    study = make_study(tmp_path, devices=[{"device": "beam"}])
    tracker = get_device("beam").simulator(DeviceSettings("beam"), Person(), local_clock(), 0)
    session = Session(
        study, "P1", SessionOptions(screen={"screen_px": screen_px}, simulators={"beam": tracker})
    )
    reason = session.not_ready().get("Screen", "")
    session.close()
    assert ("set for 1920 × 1080 pixels, and the participant's screen has 2560 × 1440" in reason) == fails
    assert bool(reason) == fails


def test_an_unfed_model_fails_the_check_and_a_lost_link_shows_no_rate(operator, tmp_path):
    skin = MODALITIES["eda"]
    about = {"channels": {"eda": skin.channels}, "units": {"eda": skin.units}, "rates_hz": skin.rate_hz}
    signals = {"eda": np.random.default_rng(0).uniform(1, 2, (20, 1, round(2 * skin.rate_hz)))}
    made = windows_from_arrays(signals, participant=np.arange(20) % 4, rating=4, **about)
    train(made, tmp_path / "model.zip", "ridge")
    make_study(tmp_path, window_s=2, live_model="model.zip", devices=[{"device": "esense"}])
    console = operator.open(tmp_path, simulate=True)
    operator.at(console, "start_check")
    dashboard, card = console.dashboard, console.dashboard.cards["esense"]
    operator.until(lambda: "No device sends" in dashboard.prompt.text() and " Hz" in card.measured.text())
    dashboard.action_buttons[0].click()
    assert "Live model: No device sends what it was trained on" in operator.choose(dashboard, "Cancel")

    dashboard.drill.click()
    operator.choose(dashboard, "Link lost")
    operator.until(lambda: "Reconnecting" in card.state.text())
    assert card.measured.text().startswith("No data for")
    assert "Simulated for 30 s" in shown(console)


def test_the_gaze_calibration_is_made_again_in_each_session(tmp_path):
    blocks = [{"id": "learn", "steps": ["bees"], "probes": []}]
    two_visits(tmp_path, devices=[{"device": "webcam"}], sessions=[{"id": "day", "repeat": 2}], blocks=blocks)
    attend(tmp_path, simulate=True, check=False)
    camera = get_device("webcam").simulator(DeviceSettings("webcam"), Person(), local_clock(), 0)
    session = Session(load_study(tmp_path), "P01", SessionOptions(simulators={"webcam": camera}))
    session.close()
    assert (session.number, session.step.kind, session.steps[1].kind) == (2, "fitting", StepKind.CALIBRATION)
