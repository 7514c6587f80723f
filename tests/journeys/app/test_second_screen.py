"""Gaze on a second monitor, as pyxdf and pandas find it."""

import numpy as np

from tests.support.bids import physio
from tests.support.desktop import Desktop
from tests.support.outside import xdf_streams
from tests.support.sessions import answer, events_of, go_on, write_study

BEAM = 'devices = [{device = "beam", required = false}]'
SCREEN = "screen = {width_cm = 52, height_cm = 32, distance_cm = 60}"


def test_on_a_scaled_screen_left_of_and_above_the_primary_one(engagekit, tmp_path):
    study = write_study(tmp_path / "study", [1.5], 2, tables=f"{BEAM}\n{SCREEN}")
    with Desktop(engagekit, "run", study, "--simulate", "--participant", "P01", screens="scaled") as app:
        app.wait_to_show("% lost")
        app.press("Start")
        go_on(app, "Watch closely.")
        answer(app, "4")
        go_on(app, "Taking off the sensors")
        app.wait_to_show("Next participant")
    part = study / "data" / "P01" / "1" / "part-001.xdf"

    (start,), (picture,) = events_of(part, "session_start"), events_of(part, "picture")
    assert (start["screen_origin_px"], start["screen_px"]) == ([-1920, -1200], [1920, 1200])
    assert events_of(part, "screen") == []
    assert picture["rect_px"] == [0, 60, 1920, 1080]  # 16:9 between two bars
    assert picture["time_s"] <= events_of(part, "video_start")[0]["time_s"]
    reported = xdf_streams(part)["beam_gaze"]["time_series"][:, 1:3]
    assert np.nanmax(reported) < 0

    engagekit.run("export", study, "--format", "bids", "-o", tmp_path / "bids")
    table, sidecar = physio(tmp_path / "bids/sub-P01/beh/sub-P01_task-lecture_run-1_recording-eye1")
    assert sidecar["SampleCoordinateSystem"] == "gaze-on-screen"
    points = table[["x_coordinate", "y_coordinate"]].dropna()
    assert len(points) > 20
    assert points.x_coordinate.between(0, 1919).all()
    assert points.y_coordinate.between(0, 1199).all()
