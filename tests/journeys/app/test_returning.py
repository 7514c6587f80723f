"""A study with two sessions, and one that waits for another program's markers."""

import pytest

from tests.support.desktop import Desktop
from tests.support.outside import xdf_streams
from tests.support.sessions import digests_of, go_on, journalled

TWO_LESSONS = """
version = 2
lsl = "off"
backup = "../drive/backups"
instructions = "Listen well."
stimuli = [{id = "lesson", text = "+", duration_s = 0.2}]
sessions = [{id = "day", repeat = 2}]
blocks = [{id = "class", steps = ["lesson"], probes = []}]
"""
OUTSIDE_TASK = """
version = 2
lsl = "off"
window_s = 1
instructions = "Do the task."
lsl_streams = ["Task"]
label = {from = "task.focus", levels = 5}
stimuli = [{id = "nback", external = true, until = "operator"}]
probes = [{id = "task", on = "marker", stream = "Task", match = 'focus=(?P<focus>\\d)'}]
blocks = [{id = "work", steps = ["nback"], probes = ["task"]}]
"""
TASK = """
import sys, time, pylsl
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("Task", "Markers", 1, 0, "string", "task"))
sys.stdin.readline()
outlet.push_sample(["focus=4"])
time.sleep(60)
"""


def written(folder, text):
    folder.mkdir()
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder


@pytest.mark.button("Check it now")
def test_a_first_session_is_backed_up_late_and_then_the_second_is_run(engagekit, tmp_path):
    study = written(tmp_path / "study", TWO_LESSONS)
    with Desktop(engagekit, "run", study, "--participant", "P01") as app:
        go_on(app, "Listen well.")
        app.wait_to_show("No backup was made")
        (tmp_path / "drive" / "backups").mkdir(parents=True)
        app.press("Next participant")
        app.wait_to_show("not yet checked")
        app.choose("P01")
        app.press("Start session 2")
        app.press("Check it now")
        app.wait_to_show("verified by SHA-256")
        app.press("Next participant")
        app.wait_to_show("Session 1 of 2: finished ·")
        app.choose("P01")
        app.press("Start session 2")
        go_on(app, "Waiting for the participant to continue.")
        app.wait_to_show("P01 has finished session 2 of 2")
        app.quit()
    digests = digests_of(study / "data" / "P01")
    assert {"1/part-001.xdf", "2/part-001.xdf"} <= digests.keys()
    assert digests_of(tmp_path / "drive" / "backups" / "study" / "data" / "P01") == digests


@pytest.mark.button("Start the activity", "End the activity")
@pytest.mark.parametrize("rehearsal", [False, True])
def test_an_absent_marker_stream_holds_up_a_session_but_no_rehearsal(isolated, tmp_path, rehearsal):
    study = written(tmp_path / "study", OUTSIDE_TASK)
    with Desktop(isolated, "run", study, "--participant", "P01", *["--simulate"] * rehearsal) as app:
        app.wait_to_show("You can start without Task." if rehearsal else "Not ready: Task.")
        with isolated.start_python("-c", TASK) as task:
            app.wait_to_show("● Connected")
            app.press("Start")
            go_on(app, "Do the task.")
            app.press("Start the activity")
            app.wait_to_show("End the activity")
            task.type("go")
            app.wait_to_show("1 moment marked")
            app.wait_to_show("1 marker received")
        app.press("End the activity")
        go_on(app, "Take the devices off.")
        app.wait_to_show("P01 has finished")
        assert not app.shows("Nothing was recorded")
        app.quit()
    session = study / "data" / "P01" / "1"
    assert journalled(session / "journal.jsonl", "start_check")[0]["overridden"] == {}
    assert xdf_streams(session / "part-001.xdf")["Task"]["time_series"] == [["focus=4"]]
