"""Which windows each kind of label gives. The times are worked out by hand, and read from a counter."""

import numpy as np
import pytest

from engagekit.core import event_kinds as kinds
from engagekit.core.errors import InputError
from engagekit.core.journal import JournalEntry
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.windows import cut_windows, open_windows
from engagekit.sync.windows.labelled import windows_so_far
from tests.support.showings import (
    ABOUT,
    CAUGHT,
    HARD,
    LOAD,
    asked,
    part,
    paused,
    pressed,
    rated,
    shown,
    spans,
)

LECTURE = shown("a", 5, 100, probes=("sample", "caught")) + pressed("a", 20, first_index=3)
for number, (onset_s, about) in enumerate({30: "Else", 60: "Task", 90: "Noise"}.items()):
    LECTURE += asked("a", onset_s, number, about, onset_s - 5 - 3 * number)


def set_load(time_s, level, lead_s=0.0):
    return [(time_s, kinds.LevelsSet("a", 0.0, {"load": level}, lead_s))]


def test_an_answer_labels_the_window_before_it_and_other_probes_get_none():
    windows = cut_windows(part(ABOUT, LECTURE))
    assert spans(windows) == [(20, 30, 2), (50, 60, 1), (80, 90, 0)]
    assert windows.table[["answer", "probe", "trigger"]].iloc[0].tolist() == ["Else", "sample", "interval"]
    assert str(windows.label) == "thought.about (1 is Task, 2 is Else)"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"seconds": 20}, [(10, 30), (40, 60)]),
        ({"stride_s": 12}, [(8, 18), (20, 30), (38, 48), (50, 60)]),
        ({"after_s": -4}, [(16, 26), (46, 56)]),
        ({"after_s": 2}, [(22, 32), (52, 62)]),
    ],
)
def test_the_options_move_a_questionnaire_probes_windows(options, expected):
    windows = cut_windows(part(ABOUT, LECTURE), **options)
    assert [span[:2] for span in spans(windows) if span[2]] == expected


def test_a_markers_window_ends_when_it_was_stamped_and_its_stream_is_no_signal():
    stamps = [
        (time_s, kinds.ProbeStamp("a", 0.0, n, probe="task", trigger="marker", lead_s=0.5, answers=answers))
        for n, (time_s, answers) in enumerate({30: {"focus": "4.0"}, 50: {"focus": "9"}}.items())
    ]
    made = part(kinds.AskedLabel("task.focus", levels=5), shown("a", 5, 100), stamps)
    codes = StreamInfo("Task", "Task", (Channel("code"),), 0, "int32")
    made.streams.append(Stream(codes, np.array([29.5, 49.5]), np.array([[4], [9]])))
    windows = cut_windows(made)
    assert spans(windows) == [(19.5, 29.5, 4), (39.5, 49.5, 0)]
    assert windows.columns["video_position_s"].tolist() == [24.5, 44.5]
    assert (windows.rating_levels, windows.high_from, windows.modalities) == (5, 3, ["counter"])
    assert "task.focus has no class for '9'" in " ".join(windows.notes)


def test_a_factor_tiles_only_the_playing_time_of_each_showing(tmp_path):
    made = part(
        LOAD,
        shown("rest", 2, 13, load="rest"),
        shown("a", 15, 63, load="high", block="b", position=1, topic="t", page=1),
        [(30, kinds.PageTurn("a", 15.0, 2))],
        paused("a", 38, 42, 23.0),
        shown("intro", 65, 90),
        shown("a", 100, 119.98, "#2", load="low", block="b", position=2, topic="t"),
        pressed("a", 105),
        shown("brief", 130, 139, load="low"),
    )
    windows = cut_windows(made)
    assert "brief gave no window" in " ".join(windows.notes)
    windows.save(tmp_path / "w.h5")
    windows = open_windows(tmp_path / "w.h5")
    high = [(15, 25, 2), (25, 35, 2), (42, 52, 2), (52, 62, 2)]
    assert spans(windows) == [(2, 12, 0), *high, (100, 110, 1), (110, 120, 1)]
    table = windows.table[1:]
    assert table["showing"].tolist() == ["video:a"] * 4 + ["video:a#2"] * 2
    assert table["load"].tolist() == ["high"] * 4 + ["low"] * 2
    assert table["position"].tolist() == [1, 1, 1, 1, 2, 2]
    assert table["page"].tolist() == [1, 2, 2, 2, -1, -1]
    assert table["video_position_s"].tolist()[:5] == [10, 20, 33, 43, 10]
    assert table["window_id"].tolist()[3:5] == ["P1:1:1:a:+47", "P1:1:1:a#2:+10"]
    assert windows.label.classes == ("low", "high")


def test_tiles_take_a_stride_and_refuse_to_be_moved():
    made = part(LOAD, shown("a", 5, 26, load="low"))
    assert spans(cut_windows(made, stride_s=5)) == [(5, 15, 1), (10, 20, 1), (15, 25, 1)]
    with pytest.raises(InputError, match="Leave --after out"):
        cut_windows(made, after_s=2)


def test_unlabelled_windows_keep_two_showings_apart():
    made = part(LOAD, shown("a", 5, 26, load="low"), shown("a", 32, 43, "#2", load="high"))
    windows = cut_windows(made, unlabelled=True)
    assert spans(windows) == [(5, 15, 0), (15, 25, 0), (32, 42, 0)]
    assert windows.columns["load"].tolist() == ["low", "low", "high"]
    assert windows.label is None


def test_tiles_follow_the_markers_that_set_the_factor():
    changes = set_load(12, "low", 1) + set_load(25, "low") + set_load(36, "high") + set_load(50, "3-back")
    windows = cut_windows(part(LOAD, shown("a", 0, 61), changes))
    assert spans(windows) == [(11, 21, 1), (21, 31, 1), (36, 46, 2), (50, 60, 0)]
    assert windows.columns["load"].tolist() == ["low", "low", "high", "3-back"]


def test_a_late_marker_probe_has_the_level_of_its_window_or_of_its_own_text():
    def stamp(time_s, index, marker):
        how = {"probe": "task", "trigger": "marker", "lead_s": 3.0, "answers": {"focus": "4"}}
        return [(time_s, kinds.ProbeStamp("a", 0.0, index, marker=marker, **how))]

    rule = kinds.AskedProbe("marker", "", ("focus",), "Task", r"(?P<focus>\d)(?: (?P<load>\w+))?")
    happened = [*set_load(29, "high"), *stamp(30, 0, "4"), *set_load(50, "rest"), *stamp(50, 1, "4 rest")]
    label = kinds.AskedLabel("task.focus", levels=5)
    made = part(label, shown("a", 5, 60, load="low"), happened, probe_rules={"task": rule})
    assert cut_windows(made).columns["load"].tolist() == ["low", "rest"]


def test_after_a_crash_a_markers_level_is_unknown_until_the_next():
    first = part(LOAD, shown("a", 0, load="low"), set_load(10, "high"), seconds=22)
    second = part(LOAD, shown("a", 5, 50, position_s=21.0, load="low"), set_load(30, "high"), number=2)
    assert spans(cut_windows([first, second])) == [(0, 10, 1), (10, 20, 2), (30, 40, 2), (40, 50, 2)]


def test_a_factor_named_like_a_column_leaves_it_alone():
    start = kinds.VideoStart("a", 0.0, step="video:a", topic="bees", levels={"topic": "x", "rating": "y"})
    label, factors = kinds.AskedLabel("rating", ("y",)), {"topic": ("x", "y"), "rating": ("x", "y")}
    windows = cut_windows(part(label, [(0, start)], factors=factors, seconds=12))
    assert windows.table[["topic", "rating", *windows.factors]].to_numpy().tolist() == [["bees", 2, "x", "y"]]


@pytest.mark.parametrize(
    ("label", "classes"), [(HARD, (3, 1)), (kinds.AskedLabel("effort.total", cuts=(50,)), (2, 1))]
)
def test_a_form_labels_the_showing_that_it_is_about_even_from_a_later_part(label, classes):
    first = part(
        label,
        shown("rest", 0, 12),
        shown("a", 15, 30),
        rated(35, "video:a", 100),
        rated(38, "video:a", 50, "#2"),
        shown("a", 40, 55, "#2"),
    )
    second = part(label, rated(5, "video:a#2", 0, "#3"), number=2)
    assert spans(cut_windows([second, first])) == [(15, 25, classes[0]), (40, 50, classes[1])]


def test_a_stretch_that_is_played_again_is_counted_once_and_each_session_has_its_own():
    first = part(LOAD, shown("a", 5, load="low"), [(32, kinds.VideoPosition("a", 27.0))], seconds=36)
    second = part(LOAD, shown("a", 50, 80, position_s=14.0, load="low"), number=2)
    other = part(LOAD, shown("a", 5, 16, load="high"), session="2")
    windows = cut_windows([first, second, other])
    assert spans(windows) == [(5, 15, 1), (15, 25, 1), (56, 66, 1), (66, 76, 1), (5, 15, 2)]
    assert windows.columns["video_position_s"].tolist() == [10, 20, 30, 40, 10]
    assert not any("#" in name for name in windows.columns["window_id"])


def test_presses_are_high_and_lows_keep_a_window_away_where_the_key_was_heard():
    made = part(
        CAUGHT,
        shown("a", 0, 105, probes=("caught",)),
        pressed("a", 41, 41.2, 47, 90, lead_s=2.0),
        shown("deaf", 110, 140, probes=()),
        shown("calm", 150, 161, probes=("caught",)),
    )
    windows = cut_windows(made)
    # Clear of the presses are 0 to 29, 57 to 78 and 100 to 105.
    lows = [(0, 10, 1), (10, 20, 1), (57, 67, 1), (67, 77, 1), (150, 160, 1)]
    assert spans(windows) == sorted([*lows, (29, 39, 2), (78, 88, 2)])
    assert windows.columns["inferred"].tolist() == (windows.columns["rating"] == 1).tolist()
    assert "2 of the key presses" in " ".join(windows.notes)
    assert [span for span in spans(cut_windows(made, stride_s=5)) if span[2] == 2] == [
        (29, 39, 2),
        (78, 88, 2),
    ]
    moved = spans(cut_windows(made, after_s=-10))
    assert moved[:4] == [(0, 10, 1), (19, 29, 2), (57, 67, 1), (68, 78, 2)]


def test_a_gap_does_not_tell_a_press_from_a_low_window():
    made = part(
        CAUGHT,
        shown("a", 5, 105, probes=("caught",)),
        paused("a", 40, 43, 35.0),
        pressed("a", 12, 48, 54, 95),
    )
    windows = cut_windows(made)
    # The windows of 12 and 48 would begin before the start and hold the pause. 54 follows no counted press.
    assert spans(windows) == [(22, 32, 1), (44, 54, 2), (64, 74, 1), (74, 84, 1), (85, 95, 2)]
    assert not np.isnan(windows["counter"]).any()
    assert "2 of the key presses got no window" in " ".join(windows.notes)
    assert [span for span in spans(cut_windows(made, after_s=-9)) if span[2] == 2] == [
        (29, 39, 2),
        (76, 86, 2),
    ]


def journal(*parts, until_s):
    entries = [JournalEntry(each.part, event) for each in parts for event in each.events]
    return [entry for entry in entries if entry.part < parts[-1].part or entry.event.time_s <= until_s]


@pytest.mark.parametrize(
    ("now_s", "ends_s"), [(9.95, []), (24, [10, 20]), (26, [10, 25]), (46, [10, 25, 45])]
)
def test_the_console_is_given_the_windows_that_are_complete(now_s, ends_s):
    made = part(CAUGHT, shown("a", 0, 60, probes=("caught",)), pressed("a", 25))
    assert [place.onset_s for place in windows_so_far(journal(made, until_s=now_s), now_s)[1]] == ends_s


def test_the_console_counts_tiles_before_their_form_is_answered():
    made = part(HARD, shown("rest", 0, 12), shown("a", 15, 40), rated(45, "video:a", 100))
    for now_s, rating in (30, 0), (50, 3):
        places = windows_so_far(journal(made, until_s=now_s), now_s, {"video:a"})[1]
        assert (places[0].onset_s, places[0].rating) == (25, rating)


def rest(start_s, end_s, duration_s, count="", **start):
    return shown(
        "rest", start_s, end_s, count, medium="activity", baseline=True, duration_s=duration_s, **start
    )


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (rest(5, 29.98, 25), [(10, 20), (20, 30)]),
        (rest(5, 34, 25) + paused("rest", 22, 26, 17.0), [(10, 20), (26, 34)]),
        (rest(5, 32, None), [(5, 15), (15, 25)]),
        (rest(5, 12, None), [(5, 12)]),
        (rest(5, 22, 25), [(10, 20)]),
        (rest(5, 15, 10) + rest(20, 30, 10, "#2"), [(5, 15)]),
        (shown("intro", 1, 4) + rest(5, 15, 10), [(5, 15)]),
    ],
    ids=["timed", "paused", "open-ended", "short", "skipped", "repeated", "after another stimulus"],
)
def test_a_baseline_activity_is_the_sessions_rest(before, expected):
    windows = cut_windows(part(LOAD, before, shown("a", 50, 61, load="low")))
    assert [span[:2] for span in spans(windows.baseline)] == expected
    assert spans(windows) == [(50, 60, 1)]


def test_a_baseline_that_starts_afresh_counts_from_the_later_part_and_can_be_labelled():
    label = kinds.AskedLabel("load", ("high",))
    first = part(label, rest(5, None, 20, load="rest"), seconds=12)
    windows = cut_windows([first, part(label, rest(30, 50, 20, load="rest"), number=2)])
    assert spans(windows) == [(30, 40, 1), (40, 50, 1)]
    assert spans(windows.baseline) == [(30, 40, 0), (40, 50, 0)]


def test_a_rest_is_not_labelled_with_the_persons_group():
    windows = cut_windows(part(LOAD, rest(5, 15, 10), shown("a", 20, 31), levels={"load": "high"}))
    assert spans(windows) == [(20, 30, 2)]


def test_labels_that_differ_in_meaning_are_not_pooled():
    events = shown("a", 5, 16, load="low")
    reversed_ = kinds.AskedLabel("load", ("low",), ("rest",))
    with pytest.raises(InputError, match=r"(?s)1 is low, 2 is high.*1 is high, 2 is low"):
        cut_windows([part(LOAD, events), part(reversed_, events, participant="P2")])
