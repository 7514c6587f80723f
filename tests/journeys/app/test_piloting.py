"""The pilot, in the app."""

import json
import zipfile

import pytest

from tests.support.desktop import Desktop


@pytest.mark.button("Try out devices", "Rehearse on simulated devices", "Connect", "Try again")
@pytest.mark.button("Start this step", "Skip this step", "Stop and see the verdict")
@pytest.mark.button("File for the maintainers", "Save this file")
def test_a_rehearsed_pilot_gives_a_verdict_and_a_file(engagekit, tmp_path):
    with Desktop(engagekit, screens=1) as app:
        app.press("Try out devices")
        app.press("eSense earbud")
        app.press("Connect")
        app.wait_to_show("first say which unit is yours")
        app.press("Rehearse on simulated devices")
        app.press("Connect")
        for step, choice in (("Step 1", "Skip"), ("Step 2", "Skip"), ("Step 3", "Start")):
            app.wait_to_show(step)
            app.press(f"{choice} this step")
        app.wait_to_show("Not everything could be checked")
        app.press("File for the maintainers")
        app.wait_to_show("body signals")
        app.press("Save this file")
        app.choose_file(tmp_path / "pilot.zip")
        app.wait_to_show("Nothing was sent")
        with zipfile.ZipFile(tmp_path / "pilot.zip") as archive:
            found = {
                check["name"]: check["outcome"]
                for check in json.loads(archive.read("results.json"))["checks"]
            }
        assert (found["gyroscope"], found["gravity"]) == ("pass", "could not tell")

        app.press("Try again")
        app.press("Connect")
        app.press("Stop and see the verdict")
        app.wait_to_show("stopped early")
        app.press("Try again")
        app.press("Connect")
        app.wait_to_show("Step 1")
        app.close("Step 1")
        app.wait_until(lambda: not app.shows("Simulated devices"), "the pilot's window to close")
        app.quit()
