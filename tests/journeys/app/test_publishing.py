"""What plain pylsl programs get from a session and from the replay window."""

import configparser
import json
import sys
import tomllib

import numpy as np
import pytest

from tests.support.desktop import Desktop
from tests.support.firewall import StandInFirewall, good_reply
from tests.support.lsl_reader import read_back, reading
from tests.support.outside import xdf_streams
from tests.support.sessions import answer, go_on, open_participants, write_study

# Windows keeps outlets private only behind a firewall rule, which no test adds.
WINDOWS = sys.platform == "win32"
private = pytest.mark.skipif(WINDOWS, reason="machine mode needs the firewall rule")
SEARCH = "import pylsl; print(*(each.name() for each in pylsl.resolve_streams(1)))"
LISTENERS = "import subprocess; subprocess.run(['ss', '--listening', '--tcp', '--numeric', '--no-header'])"


def printed(computer, program, env=None):
    with computer.start_python("-c", program, env=env) as running:
        return running.finish().stdout


def found(computer, env=None):
    return set(printed(computer, SEARCH, env).split())


def open_to_the_network(computer):
    """Whether Linux lists a listening socket that is not tied to the loopback interface."""
    return any("%lo:" not in line for line in printed(computer, LISTENERS).splitlines())


def consenting_study(folder, top):
    tables = 'devices = [{device = "esense", required = false}]'
    return write_study(folder, [1], 1.2, f'{top}\nconsent = "May we record you?"', tables)


def consent(app):
    app.wait_to_show("May we record you?")
    app.press("I agree to take part")


def stop_and_quit(app):
    app.press("Stop")
    app.press("Stop")
    app.wait_to_show("was stopped")
    app.quit()


@pytest.mark.parametrize(
    ("in_study", "option"),
    [
        pytest.param("", (), marks=private, id="default"),
        pytest.param(
            'lsl = "network"',
            ("--lsl", "machine"),
            marks=[private, pytest.mark.journey("run --lsl machine")],
            id="machine",
        ),
        pytest.param(
            'lsl = "off"', ("--lsl", "network"), marks=pytest.mark.journey("run --lsl network"), id="network"
        ),
    ],
)
def test_a_session_is_published_only_after_consent(isolated, tmp_path, in_study, option):
    study = consenting_study(tmp_path / "study", in_study)
    with (
        Desktop(isolated, "run", study, "--participant", "P1", "--simulate", *option) as app,
        reading(isolated, tmp_path / "read", "engagekit_events", "esense_imu") as reader,
    ):
        app.wait_to_show("May we record you?")
        assert found(isolated) == set()
        app.press("I agree to take part")
        reader.wait_to_say("reading esense_imu")
        if sys.platform == "linux":
            assert open_to_the_network(isolated) == ("network" in option)
        app.press("Start")
        go_on(app, "Watch closely.")
        answer(app, "3")
        go_on(app, "Taking off the sensors")
        app.wait_to_show("P1 has finished")
        app.quit()
        reader.finish()

    events, motion = read_back(tmp_path / "read").values()
    heard = {event["kind"]: event for event in (json.loads(text) for (text,) in events.values)}
    assert (heard["session_start"]["participant"], heard["answer"]["answer"]) == ("P1", "3")
    stored = xdf_streams(study / "data" / "P1" / "1" / "part-001.xdf")["esense_imu"]
    np.testing.assert_array_equal(stored["time_series"][-len(motion.values) :], motion.values)
    np.testing.assert_array_equal(stored["time_stamps"][-len(motion.values) :], motion.stamps_s)


@pytest.mark.journey("run --lsl off")
def test_with_lsl_off_a_session_is_recorded_and_not_published(isolated, tmp_path):
    consenting_study(tmp_path, 'lsl = "network"')
    with Desktop(isolated, "run", tmp_path, "--participant", "P1", "--simulate", "--lsl", "off") as app:
        consent(app)
        app.wait_to_show("% lost")
        assert found(isolated) == set()
        stop_and_quit(app)
    assert len(xdf_streams(tmp_path / "data" / "P1" / "1" / "part-001.xdf")["esense_imu"]["time_stamps"])


@pytest.mark.parametrize(
    ("choice", "mode"),
    [
        pytest.param("Add the firewall rule", None, marks=pytest.mark.button("Add the firewall rule")),
        pytest.param("Publish to the network", "network", marks=pytest.mark.button("Publish to the network")),
        pytest.param("Do not publish", "off", marks=pytest.mark.button("Do not publish")),
    ],
)
def test_the_answer_to_the_firewall_question_is_kept_to(isolated, tmp_path, choice, mode):
    """A stand-in answers for Windows Firewall, which at first lacks the rule."""
    study = consenting_study(tmp_path / "study", "")
    windows = StandInFirewall(tmp_path / "firewall")
    windows.says(good_reply(local_rules=[]))
    windows.consents(good_reply())
    behind = "-m", "tests.support.firewall", windows.folder
    with Desktop(isolated, "run", study, "--participant", "P1", "--simulate", behind=behind) as app:
        app.press(choice)
        consent(app)
        app.wait_to_show("% lost")
        if mode == "off":
            assert found(isolated) == set()
        else:
            app.wait_until(lambda: found(isolated), "an outlet")
        stop_and_quit(app)
    assert tomllib.loads((study / "study.toml").read_text(encoding="utf-8")).get("lsl") == mode
    assert len(windows.prompts) == (mode is None)


def assert_replayed(got, stored):
    """What an inlet got is one unbroken stretch of the recording."""
    assert len(got.values) > 0
    assert np.array(got.values, stored["time_series"].dtype).tobytes() in stored["time_series"].tobytes()


@pytest.mark.journey("replay", "replay --model --speed")
def test_the_replay_command_plays_to_lsl_with_a_models_estimate(isolated, study, model, tmp_path):
    part = study / "data" / "P1" / "1" / "part-001.xdf"
    options = "--speed", 5, "--model", model, *(("--lsl", "network") if WINDOWS else ())
    with (
        reading(isolated, tmp_path / "read", "polar_ecg", "engagekit_estimate") as reader,
        Desktop(isolated, "replay", part, *options) as app,
    ):
        reader.wait_to_say("reading engagekit_estimate")
        app.wait_to_show("Lecture 1 at ")
        app.quit()
        reader.finish()
    ecg, estimate = read_back(tmp_path / "read").values()
    assert_replayed(ecg, xdf_streams(part)["polar_ecg"])
    assert estimate.labels[0] == "rating"
    assert all(1 <= rating <= 5 for rating, *_ in estimate.values)


@pytest.mark.button("Settings for LabRecorder", "Publish to LSL", "Live estimate")
def test_the_app_replays_to_a_program_with_the_saved_settings(isolated, study, model, tmp_path):
    settings = tmp_path / "lsl_api.cfg"
    theirs = {} if WINDOWS else {"LSLAPICFG": str(settings)}
    with Desktop(isolated) as app:
        app.press("Check this computer")
        app.press("Settings for LabRecorder")
        app.choose_file(settings)
        app.wait_to_show("LSLAPICFG")
        app.press("Close")
        app.press("Close")
        (saved := configparser.ConfigParser()).read_string(settings.read_text(encoding="utf-8"))
        assert saved["multicast"]["ResolveScope"] == "machine"

        open_participants(app, study)
        app.choose("P2")
        app.press("Replay")
        app.wait_to_show("Lecture 1 at 0:02")
        app.choose("2×")
        app.key("Home")
        app.wait_to_show("0:00.0 / ")
        app.key(*["Right"] * 13)  # five seconds each, to where the lecture has played for a whole window
        app.press("Live estimate")
        app.choose_file(model)
        app.wait_to_show("Estimate ")
        app.press("Play")
        assert found(isolated, theirs) == set()
        with reading(isolated, tmp_path / "read", "muse_eeg", "engagekit_estimate", env=theirs) as reader:
            app.press("Publish to LSL")
            if WINDOWS:
                app.press("Publish to the network")
            reader.wait_to_say("reading engagekit_estimate")
            stored = xdf_streams(study / "data" / "P2" / "1" / "part-001.xdf")
            signals = {name for name in stored if not name.endswith("_timing")}
            app.wait_until(
                lambda: found(isolated, theirs) == {*signals, "engagekit_estimate"}, "every stream"
            )
            app.press("Publish to LSL")
            reader.finish()  # it ends when the outlets close
        app.quit()
    eeg, estimate = read_back(tmp_path / "read").values()
    assert_replayed(eeg, stored["muse_eeg"])
    assert all(1 <= rating <= 5 for rating, *_ in estimate.values)
