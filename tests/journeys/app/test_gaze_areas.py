"""An area is drawn on the video with the mouse, and its figures and the heat map leave the app."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.support.desktop import Desktop


@pytest.mark.button("Now", "Delete", "Undo", "On every version of this topic")
def test_an_area_that_is_drawn_is_measured(engagekit, tmp_path):
    source, study, figure = tmp_path / "source", tmp_path / "study", tmp_path / "heat.png"
    source.mkdir()
    (source / "study.toml").write_text(
        """version = 2
        title = "Tides"
        window_s = 10
        consent = "Agreed?"
        factors = [{id = "voice", assign = "between", levels = ["a", "b"]}]
        devices = [{device = "beam"}]
        stimuli = [
            {file = "a.mp4", topic = "tides", only = {voice = "a"}, probes_s = [20]},
            {file = "b.mp4", topic = "tides", only = {voice = "b"}, probes_s = [20]},
        ]""",
        "utf-8",
    )
    planted = "--gaze", "tides=0.55,0.3,0.1,0.1"
    engagekit.run("simulate", study, "--study", source, "--participants", 2, *planted)

    with Desktop(engagekit) as app:
        app.press("Open")
        app.choose_file(study)
        app.press("Results")
        app.choose("Gaze")
        app.wait_to_show("The tracker's error was not measured")
        app.press("Rectangle")
        app.drag("Picture", (0.5, 0.1), (0.95, 0.5))
        app.fill("Name", "Moon\n")
        app.press("Now", beside="From")
        app.press("On every version of this topic")
        app.wait_to_show("voice: b")
        app.press("Delete")
        app.wait_until(lambda: not app.shows("Moon"), "the area to go")
        app.press("Undo")
        app.wait_to_show("voice: b")
        app.press("Save figure")
        app.choose_file(figure)
        app.wait_until(figure.exists, "the figure")
        app.wait_until(lambda: not app.shows("Saving the figure"), "the dialog to close")
        app.quit()

    (area,) = tomllib.loads((study / "areas.toml").read_text("utf-8"))["areas"]
    assert (area["name"], area["topic"], area["from_s"]) == ("Moon", "tides", 2)
    engagekit.run("tables", study, "-o", tmp_path / "tables")
    table = pd.read_csv(tmp_path / "tables" / "areas.csv").sort_values("voice")
    assert table[["voice", "area", "looked"]].to_numpy().tolist() == [["a", "Moon", 1], ["b", "Moon", 1]]
    played_s = pd.read_csv(tmp_path / "tables" / "trials.csv").duration_s
    assert table.shown_s.tolist() == pytest.approx((played_s - 2).tolist(), abs=0.1)
    assert (table.dwell_share > 0.95).all()
    with Image.open(figure) as saved:
        red, green, blue = np.asarray(saved.convert("RGB"), int).transpose(2, 0, 1)
    down, across = np.nonzero((red > 200) & (green > 180) & (green - blue > 90))
    assert (across.mean() / red.shape[1], down.mean() / len(red)) == pytest.approx((0.6, 0.38), abs=0.07)
