"""The firewall button and the question about LSL, as on Windows, with a stand-in for the firewall."""

import tomllib

import pytest
from PyQt6.QtWidgets import QDialog, QLabel, QMessageBox

from engagekit.acquisition.lsl import outlets
from engagekit.acquisition.lsl.setup import LslError
from tests.support.firewall import StandInFirewall, good_reply
from tests.support.studies import make_study

RULE, NETWORK, OFF = "Add the firewall rule", "Publish to the network", "Do not publish"


@pytest.fixture(autouse=True)
def windows(tmp_path, monkeypatch):
    def no_real_outlet(mode):
        raise LslError(f"An outlet would open in {mode} mode.")

    monkeypatch.setattr(outlets, "configured", no_real_outlet)
    monkeypatch.setattr("engagekit.probes.session.options._PRIVACY_CHECK_S", 60)
    made = StandInFirewall(tmp_path / "firewall").install(monkeypatch)
    made.says(good_reply(local_rules=[]))
    yield made
    made.set_slow(False)


@pytest.fixture
def start(window, user, tmp_path):
    """``start("a")`` opens that study in the app, and gives the console that is starting P1."""

    def leave():
        if console := window.console:
            user.wait(lambda: not (console.conductor and console.conductor.starting))
            console.stop()
            user.wait(lambda: window.console is None or console.close())

    def start(name):
        leave()
        if not (tmp_path / name).exists():
            make_study(tmp_path / name, lsl="machine", consent="May we record you?")
        window.open_study(tmp_path / name)
        window.workspace.run.emit("P1", True, 60)
        return window.console

    start.leave = leave
    yield start
    leave()


def question(user, parent):
    user.wait(lambda: user.sees(parent, QMessageBox))
    return user.sees(parent, QMessageBox)[0]


def mode_of_session(user, console):
    user.wait(lambda: console.session)
    return console.session.rig.settings.lsl


def stored(folder):
    return tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("choice", "mode"), [(NETWORK, "network"), (OFF, "off")])
def test_the_answer_holds_for_its_study_and_no_other(window, user, start, tmp_path, choice, mode):
    console = start("first")
    user.click(question(user, console), choice)
    assert mode_of_session(user, console) == mode
    start.leave()
    with window.workspace.state.editing() as document:  # the designer was open all along
        document.set(("mains_hz",), 60)
    window.workspace.state.save()
    assert (stored(tmp_path / "first")["mains_hz"], stored(tmp_path / "first")["lsl"]) == (60, mode)

    user.click(question(user, console := start("second")), "Cancel")
    assert (console.session, stored(tmp_path / "second")["lsl"]) == (None, "machine")
    assert mode_of_session(user, start("first")) == mode


def test_the_rule_is_the_first_choice_and_leaves_the_study_private(user, start, windows, tmp_path):
    windows.consents(good_reply())
    box = question(user, console := start("first"))
    offered = [each.text() for each in box.buttons() if each.text() != "Cancel"]
    assert offered == [RULE, NETWORK, OFF]
    user.click(box, RULE)
    assert mode_of_session(user, console) == stored(tmp_path / "first")["lsl"] == "machine"
    assert mode_of_session(user, start("second")) == "machine"
    assert len(windows.prompts) == 1


def test_another_firewall_is_named_and_the_rule_is_not_offered(user, start, windows):
    windows.says(good_reply(products=[{"name": "Guard 9", "categories": [2]}]))
    box = question(user, start("first"))
    assert "Guard 9" in box.text()
    assert RULE not in [each.text() for each in box.buttons()]
    user.click(box, "Cancel")


def test_a_session_does_not_wait_for_a_slow_check(user, start, windows, monkeypatch):
    monkeypatch.setattr("engagekit.probes.session.options._PRIVACY_CHECK_S", 0.1)
    windows.set_slow(True)
    assert mode_of_session(user, start("first")) == "machine"


def test_in_replay_the_answer_holds_for_that_window_only(window, user, study):
    before = stored(study)
    for choice in (NETWORK, "Cancel"):
        window.open_replay(study / "data/P1/1/part-001.xdf")
        user.wait(lambda: window.replays[-1].player)
        player = window.replays[-1].player
        player.publish.click()
        user.click(question(user, player), choice)
    first, second = (replay.player for replay in window.replays)
    user.wait(lambda: "would open in network mode" in first.note.text())
    assert (first.publish.isChecked(), second.publish.isChecked()) == (True, False)
    assert stored(study) == before


@pytest.mark.button("Add the firewall rule")
def test_one_button_adds_the_rule_and_checks_again(window, user, windows):
    def shown():
        return " ".join(
            text.text() for each in user.sees(window, QDialog) for text in user.sees(each, QLabel)
        )

    windows.consents(good_reply())
    user.click(window, "Check this computer")
    user.wait(lambda: "engagekit-lsl-TCP is missing" in shown())
    user.click(window, RULE)
    user.wait(lambda: "Streams can be kept to this computer" in shown())
    assert "is missing" not in shown()
    assert len(windows.prompts) == 1
