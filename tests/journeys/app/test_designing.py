"""From an empty folder to a study file, which tomllib reads."""

import shutil
import sys
import tomllib

import pytest

from tests.support.desktop import Desktop
from tests.support.sessions import open_participants, write_study
from tests.support.speech import RATE_HZ, noise, write_video


def stored(folder):
    return tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))


def create(app, folder, design="Empty"):
    app.press("Create")
    app.press(design)
    app.press("Choose its folder")
    app.choose_file(folder)


def saved(app, folder):
    """Leaving a page saves it."""
    app.press("Results")
    app.wait_to_show("Run a participant first.")
    return stored(folder)


def lecture(path, silent_from_s):
    """Thirty seconds of noise, with a second of silence at each of these times."""
    sound = noise(30 * RATE_HZ) / 10
    for second in silent_from_s:
        sound[second * RATE_HZ : (second + 1) * RATE_HZ] = 0
    return write_video(path, 30, sound)


@pytest.mark.journey("")
@pytest.mark.button(
    "Create", "Choose its folder", "Add a question", "Add a device", "Add a questionnaire", "Browse"
)
@pytest.mark.button("Choose a clip", "Up", "Down", "Remove", "Undo", "Redo")
def test_a_study_is_designed_from_a_folder_of_lectures(engagekit, tmp_path):
    (folder := tmp_path / "Étude 1").mkdir()
    (backup := tmp_path / "drive").mkdir()
    write_video(folder / "ice.mp4", 30)
    outside = shutil.copy(folder / "ice.mp4", tmp_path / "wind.mp4")
    with Desktop(engagekit) as app:
        create(app, folder)
        app.fill("Probes (s)", "9.5, 0:21")
        app.press("Add a question")
        app.fill("Text", "What is ice?")
        app.fill("Options", "Rock\nWater")
        app.choose("Water")
        # Nothing is pressed to save it.
        app.wait_until(lambda: 'correct = "Water"' in (folder / "study.toml").read_text("utf-8"), "the file")

        def order():
            files = [video["file"] for video in saved(app, folder)["stimuli"]]
            app.press("Design")
            return files

        both = ["ice.mp4", outside.resolve().as_posix()]
        app.press("Add a stimulus")
        app.choose("Videos…")
        app.choose_file(outside)
        app.press("Up")
        assert order() == both[::-1]
        app.choose("wind")
        app.press("Down")
        assert order() == both
        app.choose("wind")
        app.press("Remove")
        assert order() == both[:1]
        app.press("Undo")
        assert order() == both
        app.press("Redo")

        app.choose("Devices")
        app.press("Add a device")
        app.choose("Polar H10")
        app.fill("Name", "Polar H10 1A2B3C4D")
        app.choose("Rating")
        app.press("Choose a clip")
        app.choose_file(shutil.copy(outside, folder / "try.mp4"))
        app.fill("Probes (s)", "2")
        app.choose("Study")
        app.fill("Title", 'Glaciers, "für alle"')
        app.fill("Window (s)", "7,5")
        app.fill("Consent", "May we record you?\nYou can stop at any time.")
        app.choose("Questionnaires")
        app.press("Add a questionnaire")
        app.fill("Text", "Coffee?")
        app.choose("One of several options")
        app.fill("Options", "Yes\nNo")
        app.choose("Recording")
        app.press("Browse", beside="Backup")
        app.choose_file(backup)
        app.wait_to_show("Ready to run")
        app.choose("With nobody")
        app.quit()  # at once: the last change has not been saved yet

    study = stored(folder)
    quiz = [{"id": "q1", "text": "What is ice?", "options": ["Rock", "Water"], "correct": "Water"}]
    assert study["stimuli"] == [{"file": "ice.mp4", "probes_s": [9.5, "0:21"], "quiz": quiz}]
    assert study["devices"] == [{"device": "polar", "name": "Polar H10 1A2B3C4D"}]
    assert study["practice"] == {"file": "try.mp4", "probes_s": [2]}
    assert (study["title"], study["window_s"], study["lsl"]) == ('Glaciers, "für alle"', 7.5, "off")
    assert study["consent"] == "May we record you?\nYou can stop at any time."
    assert study["questionnaires"][0]["items"] == [
        {"id": "q1", "text": "Coffee?", "kind": "choice", "options": ["Yes", "No"]}
    ]
    assert study["backup"] == backup.resolve().as_posix()


@pytest.mark.button("Save and open", "Propose", "Propose for all", "Import", "Replace", "Add here", "Remove")
def test_a_broken_file_is_mended_and_its_probes_are_placed(engagekit, tmp_path):
    lecture(tmp_path / "ice.mp4", [9, 21])
    lecture(tmp_path / "wind.mp4", [11, 19])
    text = 'lsl = "off"\nwindow_s = 5\nvideos = [{file = "ice.mp4"}, {file = "wind.mp4"}]'
    (tmp_path / "study.toml").write_text(text[:-1], encoding="utf-8")
    (tmp_path / "times.csv").write_text("video,time_s\nice,7.25\nwind,8\nice,14\n", encoding="utf-8")

    def probes_s():
        found = [video.get("probes_s", []) for video in saved(app, tmp_path)["stimuli"]]
        app.press("Probes")
        return found

    with Desktop(engagekit) as app:
        app.press("Open")
        app.choose_file(tmp_path)
        app.fill("", text)
        app.press("Save and open")
        app.press("Probes")
        app.fill("", 10)
        app.press("Propose")
        ice, wind = probes_s()
        assert ([int(time_s) for time_s in ice[:2]], wind) == ([9, 21], [])

        app.press("Import")
        app.choose_file(tmp_path / "times.csv")
        app.press("Replace")
        app.press("Propose for all")
        app.wait_to_show("Proposed probes for 1 lecture")
        ice, wind = probes_s()
        assert (ice, [int(time_s) for time_s in wind[:2]]) == ([7.25, 14], [11, 19])

        app.choose("2")
        app.wait_to_show("0:14.0 / 0:30")
        app.press("Remove")
        assert probes_s()[0] == [7.25]
        app.choose("1")
        app.press("Play")
        app.wait_until(lambda: not app.shows("0:07.") or app.shows("0:08."), "the lecture to move")
        app.press("Pause")
        app.press("Add here")
        clock = app.wait_to_show(" / 0:30")
        app.quit()
    first_s, added_s = stored(tmp_path)["stimuli"][0]["probes_s"]
    assert first_s == 7.25 < added_s == pytest.approx(float(clock[2:6]), abs=0.1)


@pytest.mark.button("Scan", "Use in this study")
def test_scan_offers_another_programs_stream(isolated, tmp_path):
    write_study(tmp_path, [1], 2, top='lsl = "network"')
    with (
        isolated.start_python("-m", "tests.support.lsl_sender", "Triggers") as sender,
        Desktop(isolated) as app,
    ):
        sender.wait_to_say("open")
        app.press("Open")
        app.choose_file(tmp_path)
        app.choose("Devices")
        app.press("Scan")
        app.choose("Triggers")
        app.press("Use in this study")
        app.press("Close")
        app.quit()
    assert stored(tmp_path)["lsl_streams"] == ["Triggers"]


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("dbus-daemon"), reason="needs a private D-Bus"
)
@pytest.mark.button("Scan and choose", "Use in this study")
def test_the_unit_in_range_is_chosen_before_the_first_real_participant(engagekit, tmp_path):
    from tests.support.bluez import in_range
    from tests.support.devices import simulator_for

    write_study(tmp_path, [1], 2, tables='devices = [{device = "polar"}]')
    strap, heart_rate = simulator_for("polar"), "0000180d-0000-1000-8000-00805f9b34fb"
    with in_range(strap, heart_rate) as bus, Desktop(engagekit, env=bus) as app:
        open_participants(app, tmp_path)
        app.press("Scan and choose")
        app.choose(strap.name)
        app.press("Use in this study")
        app.press("Close")
        app.wait_to_show("Slot 1: tides")
        app.quit()
    assert stored(tmp_path)["devices"] == [{"device": "polar", "name": strap.name}]
