"""A study is changed after people were run, in the app and behind its back."""

import tomllib

import numpy as np
import pytest

from tests.support.desktop import Desktop
from tests.support.sessions import answer, go_on, journalled, write_study
from tests.support.speech import RATE_HZ, write_video


def finish(app):
    go_on(app, "Watch closely.")
    answer(app, "2")
    app.wait_to_show("has finished")


@pytest.mark.button("Cancel the change", "Keep them apart", "They mean the same")
def test_changes_are_decided_before_the_next_participant_and_before_they_are_saved(engagekit, tmp_path):
    study = write_study(tmp_path / "study", [1], 1.5)

    def stored():
        return tomllib.loads((study / "study.toml").read_text(encoding="utf-8"))

    with Desktop(engagekit, "run", study, "--participant", "P1") as app:
        finish(app)
        app.press("Next participant")
        app.wait_until(lambda: "P2" in app.texts(), "the next id")
        write_video(study / "new.mp4", 1.8, np.zeros(round(1.8 * RATE_HZ)), fps=10)
        text = (study / "study.toml").read_text(encoding="utf-8")
        (study / "study.toml").write_text(
            text.replace('"tides.mp4"', '"new.mp4", id = "tides"'), encoding="utf-8"
        )
        app.press("Start")
        app.wait_to_show("The video tides is not what P1 had")
        app.press("Cancel")
        app.press("Start")
        assert not (study / "data" / "P2").exists()
        app.press("Keep them apart")
        finish(app)
        app.quit()
    first, second = (journalled(path, "session_start")[0] for path in sorted(study.rglob("journal.jsonl")))
    assert first["stimuli"]["tides"]["sha256"] != second["stimuli"]["tides"]["sha256"]

    with Desktop(engagekit) as app:
        app.press("Open")
        app.choose_file(study)
        app.press("Design")
        app.choose("Rating")
        app.fill("Question", "Anything else?")
        app.wait_to_show("is not what P1, P2 had")
        app.press("Cancel the change")
        app.fill("Question", "Where was your mind just now?")
        app.wait_to_show("just now?” now")
        assert stored()["probe"]["question"] == "Where was your mind?"
        app.press("They mean the same")
        app.quit()
    assert (stored()["probe"]["question"], len(stored()["same"])) == ("Where was your mind just now?", 1)
    assert "probe question" not in engagekit.run("check", study).stderr
