"""Gaze on a second monitor, and on the picture."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engagekit import cut_windows, export, feature_table, gaze_on_picture, read_recording, simulate_study
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.analysis.live import LiveEstimator
from engagekit.analysis.trained import train
from engagekit.core import catalog
from engagekit.core.errors import InputError
from engagekit.core.events import Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, Chunk
from engagekit.devices.beam.protocol import CHANNELS
from engagekit.devices.person import Person
from tests.support.bids import physio
from tests.support.handmade import START_S, opening, recording, save, stream

SCREEN = {"screen_px": [1920, 1080], "screen_size_m": [0.53, 0.3], "viewing_distance_m": 0.6}
ORIGINS = [(1920, 0), (-1920, 0), (300, -1080)]


def looking(origin=(0, 0), name="beam_gaze", seed=0):
    def signal(times_s):
        x, y = (np.rint(Person(seed).gaze(times_s) * (1919, 1079)).clip(0, (1919, 1079)) + origin).T
        return [0 * x + 3, x, y, 0 * x + 3, *[0 * x] * 12, x, y]

    return stream(name, CHANNELS, 30, signal, kind="Gaze", source_id="engagekit-beam")


def stored(folder, gaze, **fields):
    return save(recording([gaze], **SCREEN, **fields), folder / "part.xdf")


def bids_gaze(path):
    export(path, path.parent / "bids", "bids", jobs=1)
    (table,) = path.parent.glob("bids/**/*_physio.tsv.gz")
    return physio(table.with_name(table.name.removesuffix("_physio.tsv.gz")))


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_second_monitor_gives_what_the_primary_one_would(tmp_path, origin):
    primary = stored(tmp_path / "a", looking(), screen_origin_px=[0, 0])
    second = stored(tmp_path / "b", looking(origin), screen_origin_px=origin)
    read = read_recording(second)
    assert read.problems == []
    np.testing.assert_array_equal(read["beam_gaze"].values, looking().values)
    assert feature_table(cut_windows(read)).equals(feature_table(cut_windows(read_recording(primary))))
    (table, sidecar), (expected, _) = bids_gaze(second), bids_gaze(primary)
    assert table.equals(expected)
    assert sidecar["SampleCoordinateSystem"] == "gaze-on-screen"
    again = read_recording(save(Recording([read["beam_gaze"]], read.events), tmp_path / "replayed.xdf"))
    np.testing.assert_array_equal(again["beam_gaze"].values, looking().values)


def test_only_beam_counts_over_all_displays_also_through_another_program(tmp_path):
    labels = "gaze_conf_int", "gaze_por_x", "gaze_por_y"
    bridge = stream("Eyes", tuple(map(Channel, labels)), 30, lambda t: [0 * t + 3, 0 * t + 2000, 0 * t + 70])
    made = recording([bridge, looking(name="webcam_gaze")], **SCREEN, screen_origin_px=[1920, 20])
    read = read_recording(save(made, tmp_path / "part.xdf"))
    assert read["Eyes"].values[0].tolist() == [3, 80, 50]
    np.testing.assert_array_equal(read["webcam_gaze"].values, looking().values)


@pytest.mark.parametrize("origin", [(0, 0), *ORIGINS])
def test_without_an_origin_nothing_is_guessed_and_gaze_that_is_off_is_flagged(tmp_path, origin):
    read, is_off = read_recording(path := stored(tmp_path, looking(origin))), any(origin)
    np.testing.assert_array_equal(read["beam_gaze"].values, looking(origin).values)
    assert ["outside the participant's screen" in problem for problem in read.problems] == [True] * is_off
    assert bids_gaze(path)[1]["SampleCoordinateSystem"] == ("custom" if is_off else "gaze-on-screen")


def test_gaze_that_is_off_has_no_fixations_and_says_why_but_keeps_its_blinks(tmp_path):
    def features(origin):
        gaze = looking(origin)
        for first in range(100, len(gaze.times_s), 150):
            gaze.values[first : first + 6, :3] = 0, np.nan, np.nan
        return feature_table(cut_windows(read_recording(stored(tmp_path / str(origin), gaze))))

    primary, second = features((0, 0)), features((1920, 0))
    withheld = ["eye_fixations_per_min", "eye_fixation_mean_s", "eye_saccade_mean", "eye_spread"]
    assert primary[withheld].notna().all(axis=None)
    assert second[withheld].isna().all(axis=None)
    assert set(second["withheld"]) == {"eye: the screen's place among the displays was not recorded"}
    assert second["eye_blinks_per_min"].tolist() == pytest.approx([12] * len(second), abs=1.5)


def test_bids_events_say_where_the_picture_lay(tmp_path):
    gaze = looking()
    events = opening(**SCREEN, screen_origin_px=[0, 0]) + WATCHED
    path = save(Recording([gaze], events), tmp_path / "part.xdf")
    export(path, tmp_path / "bids", "bids", jobs=1)
    files = sorted(tmp_path.glob("bids/**/*lecture*_events.tsv"))
    film, text = (pd.read_csv(file, sep="\t").query("trial_type == 'picture'") for file in files)
    assert film["onset"].tolist() == pytest.approx([2, 10])
    assert film.filter(regex="^(picture|visible)_").fillna(-1).to_numpy().tolist() == [
        [240, 0, 1440, 1080] * 2,
        [-1] * 8,
    ]
    assert text[["picture_top", "picture_height", "visible_height"]].to_numpy().tolist() == [
        [0, 2000, 1000],
        [-900, 2000, 1000],
    ]
    assert json.loads(files[0].with_suffix(".json").read_text())["picture_left"]["Units"] == "pixel"


def test_gaze_follows_a_change_of_screen_which_is_reported(tmp_path):
    gaze = looking((1920, 0))
    gaze.values[gaze.times_s >= START_S + 40] = looking().values[gaze.times_s >= START_S + 40]
    made = recording([gaze], **SCREEN, screen_origin_px=[1920, 0])
    made.events.append(at(40, "screen", screen_px=[1920, 1080], screen_origin_px=[0, 0]))
    made.events.sort(key=lambda event: event.time_s)
    read = read_recording(save(made, tmp_path / "part.xdf"))
    np.testing.assert_array_equal(read["beam_gaze"].values, looking().values)
    assert ["screen changed 0:40 into" in problem for problem in read.problems] == [True]


def test_live_views_and_estimates_are_those_of_the_primary_monitor(tmp_path):
    people = [recording([looking(seed=n)], {30: "1", 55: "3", 80: "5"}, f"P{n}") for n in range(4)]
    model = train(cut_windows(people), tmp_path / "eye.model", "ridge", context=False)
    estimator, gaze, end_s = LiveEstimator(model.path), looking((1920, 0)), START_S + 60
    events, expected = opening(screen_origin_px=[1920, 0]), estimator.estimate([looking()], end_s).rating
    assert estimator.estimate([gaze], end_s).rating != pytest.approx(expected)
    assert estimator.estimate([gaze], end_s, events).rating == pytest.approx(expected)

    with Rig(RigSettings(lsl="off"), clock=lambda: START_S + 100) as rig:
        rig.emit(events[0])
        rig.publish(Chunk(gaze.info, gaze.times_s, gaze.values))
        recent = rig.recent_recording(101)
    np.testing.assert_array_equal(recent["beam_gaze"].values, looking().values)
    assert estimator.estimate(recent.streams, end_s, recent.events).rating == pytest.approx(expected)


def at(time_s, kind, **data):
    return Event(START_S + time_s, kind, data)


def beam(points_by_time):
    """On a screen of 1920 by 1080 at -1920, 0, with nothing left of it."""
    values = np.zeros((len(points_by_time), len(CHANNELS)))
    values[:, 0] = 3
    values[:, -2:] = np.array(list(points_by_time.values())) - (1920, 0)
    values[:, 1:3] = values[:, -2:].clip((-1920, 0), (1919, 1079))
    return Stream(looking().info, START_S + np.array(list(points_by_time), float), values)


WATCHED = [
    at(1, "picture", video="film", rect_px=[240, 0, 1440, 1080]),
    at(1, "video_start", video="film", position_s=0),
    at(5, "probe", video="film", position_s=4, probe_index=0),
    at(7, "video_resume", video="film", position_s=4),
    at(9, "picture", video="film"),
    at(10, "video_end", video="film", position_s=7),
    at(11, "video_start", video="talk", position_s=0, medium="activity"),
    at(13, "video_end", video="talk", position_s=2),
    at(20, "video_start", video="text", position_s=0),
    at(20, "picture", video="text", page=1, rect_px=[500, 0, 1000, 2000], visible_px=[500, 0, 1000, 1000]),
    at(25, "picture", video="text", page=1, rect_px=[500, -900, 1000, 2000], visible_px=[500, 0, 1000, 1000]),
]
MIDDLE, NONE = (960, 540), ((np.nan, np.nan), False, "", 0, np.nan)


@pytest.mark.parametrize(
    ("time_s", "point_px", "expected"),
    [
        (0.5, MIDDLE, NONE),
        (2, (600, 810), ((0.25, 0.75), True, "film", 0, 1)),
        (3, (96, 540), ((-0.1, 0.5), False, "film", 0, 2)),
        (3, (960, -108), ((0.5, -0.1), False, "film", 0, 2)),
        (4, (np.nan, np.nan), ((np.nan, np.nan), False, "film", 0, 3)),
        (6, MIDDLE, NONE),
        (8, MIDDLE, ((0.5, 0.5), True, "film", 0, 5)),
        (9.5, MIDDLE, NONE),
        (12, MIDDLE, NONE),
        (21, (750, 500), ((0.25, 0.25), True, "text", 1, 1)),
        (22, (750, 1040), ((0.25, 0.52), False, "text", 1, 2)),
        (26, (750, 500), ((0.25, 0.7), True, "text", 1, 6)),
    ],
)
def test_gaze_becomes_a_point_of_the_picture_on_show(time_s, point_px, expected):
    found = gaze_on_picture(beam({time_s: point_px}), opening(screen_origin_px=[-1920, 0]) + WATCHED)
    np.testing.assert_allclose([*found.points[0], found.position_s[0]], [*expected[0], expected[4]])
    assert (found.on_picture[0], found.video[0], found.page[0]) == expected[1:4]


def test_no_point_is_given_for_gaze_whose_origin_is_unknown():
    gaze = beam({2: (1920 + 600, 810)})
    assert np.isnan(gaze_on_picture(gaze, opening() + WATCHED).points).all()
    webcam = Stream(replace(gaze.info, name="webcam_gaze", channels=catalog.GAZE), gaze.times_s, gaze.values)
    assert gaze_on_picture(webcam, opening() + WATCHED).points.tolist() == [[0.25, 0.75]]
    with pytest.raises(InputError, match="not known to be in pixels"):
        gaze_on_picture(looking(name="glasses"), WATCHED)


def test_the_webcam_gives_no_point_on_a_screen_that_it_was_not_calibrated_on():
    changes = [at(2, "screen", screen_px=[1920, 1080]), at(3, "calibration", version=1, model={})]
    gaze = looking(name="webcam_gaze")
    found = gaze_on_picture(gaze, sorted(opening() + WATCHED + changes, key=lambda event: event.time_s))
    has_point = np.isfinite(found.points).all(axis=1)
    assert has_point[np.searchsorted(gaze.times_s - START_S, [1.5, 2.5, 3.5])].tolist() == [True, False, True]


def test_a_simulated_person_looks_around_the_middle_of_the_picture(tmp_path):
    study = simulate_study(tmp_path / "study", 1, videos=1, minutes=1, devices=["beam"])
    read = read_recording(study / "data/P1/1")
    found = gaze_on_picture(read["beam_gaze"], read.events)
    assert np.isfinite(found.position_s).sum() == pytest.approx(60 * 29.97, abs=5)
    assert np.median(found.points[found.on_picture], axis=0) == pytest.approx([0.5, 0.5], abs=0.05)
