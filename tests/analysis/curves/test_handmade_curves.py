"""Recordings in which the heart rate is a known function of the place in the stimulus."""

import numpy as np
import pytest

import engagekit
from engagekit.core import catalog
from engagekit.core.events import Event
from engagekit.core.recording import Recording
from tests.support import handmade
from tests.support.handmade import START_S

PACE = {"factors": {"pace": ["slow", "fast"]}}
ELSEWHERE = 150
"""The heart rate at every time that must not count."""


def at(time_s, kind, video="waves", **fields):
    return Event(START_S + time_s, kind, {"video": video, **fields})


def played(start_s, end_s, position_s=0, duration_s=40, **fields):
    video = fields.pop("video", "waves")
    return [
        at(start_s, "video_start", video, position_s=position_s, duration_s=duration_s, **fields),
        at(end_s, "video_end", video, position_s=position_s + end_s - start_s),
    ]


def rest():
    return [at(0, "baseline_start", duration_s=20), at(20, "step_end", step="baseline")]


def save(folder, who, events, rates, part=1, more=(), **info):
    """``rates`` gives the heart rate from and to each pair of times."""

    def rate(times_s):
        bpm = np.full(len(times_s), float(ELSEWHERE))
        for (start_s, end_s), value in rates.items():
            bpm[(times_s >= START_S + start_s - 0.01) & (times_s < START_S + end_s - 0.01)] = value
        return bpm + 0.01 * (-1) ** np.arange(len(bpm))

    heart = handmade.stream("strap", catalog.HEART_RATE[:1], 20, rate, kind="HR", seconds=130)
    made = Recording([heart, *more], handmade.opening(who, session=1, part=part, **info) + events)
    handmade.save(made, folder / "data" / who / "1" / f"part-00{part}.xdf")


def curve(findings, measure="heart_rate", level="", timeline="waves"):
    [found] = [
        c for c in findings.curves if (c.timeline, c.measure.name, c.level) == (timeline, measure, level)
    ]
    return found


def close(values):
    return pytest.approx(values, abs=0.7, nan_ok=True)


def test_a_probe_takes_no_room_and_what_is_played_again_counts_once(tmp_path):
    probe = {"probe_index": 0, "position_s": 20}
    events = [
        *rest(),
        at(30, "video_start", position_s=0, duration_s=40),
        at(50, "probe", **probe),
        at(57, "answer", probe_index=0, answer="4"),
        at(57, "video_resume", position_s=10),
        at(87, "video_end", position_s=40),
    ]
    save(tmp_path, "P1", events, {(0, 20): 60, (30, 40): 61, (40, 50): 64, (67, 77): 70, (77, 87): 80})
    findings = engagekit.study_findings(tmp_path)

    heart, rating = curve(findings), curve(findings, "rating")
    assert heart.ends.tolist() == [10, 20, 30, 40]
    assert heart.mean == close([1, 4, 10, 20])
    assert "resting baseline" in heart.measure.baseline
    assert np.isnan(heart.low).all()
    assert (rating.starts.tolist(), rating.ends.tolist(), rating.mean.tolist()) == ([0], [20], [4])
    assert findings.absent["Skin conductance"] == "No sensor that gives it was recorded."


def test_a_resumed_session_is_one_curve(tmp_path):
    save(
        tmp_path,
        "P1",
        [*rest(), *played(30, 50)[:1], at(50, "video_pause", position_s=20)],
        {(0, 20): 60, (30, 50): 65},
    )
    save(tmp_path, "P1", played(5, 35, position_s=10), {(15, 35): 72}, part=2)
    heart = curve(engagekit.study_findings(tmp_path))

    assert heart.mean == close([5, 5, 12, 12])
    assert len(heart.individuals) == 1


def test_someone_who_saw_it_twice_counts_once(tmp_path):
    twice = [*rest(), *played(30, 70, step="video:waves"), *played(80, 120, step="video:waves#2")]
    save(tmp_path, "P1", twice, {(0, 20): 60, (30, 70): 70, (80, 120): 90})
    save(tmp_path, "P2", [*rest(), *played(30, 50, step="video:waves")], {(0, 20): 80, (30, 50): 80})
    heart = curve(engagekit.study_findings(tmp_path))

    assert heart.mean == close([10, 10, 20, 20])
    assert heart.people.tolist() == [2, 2, 1, 1]
    assert len(heart.individuals) == 3


def test_without_a_rest_a_difference_between_groups_is_kept(tmp_path):
    for n, bpm in enumerate([60, 62, 64, 80, 83, 86]):
        levels = {"pace": "slow" if n < 3 else "fast"}
        save(tmp_path, f"P{n}", played(30, 70), {(30, 50): bpm - 3, (50, 70): bpm + 3}, levels=levels, **PACE)
    findings = engagekit.study_findings(tmp_path)

    assert curve(findings).mean == close([-3, -3, 3, 3])
    assert "each person's mean" in curve(findings).measure.baseline
    assert curve(findings, level="fast").mean == close([80, 80, 86, 86])
    assert curve(findings, level="fast").measure.baseline.startswith("Nothing is subtracted")
    [contrast] = findings.contrasts
    assert (contrast.level, contrast.paired, contrast.difference) == ("fast", False, close(21))


def test_someone_without_the_rest_that_others_had_is_left_out_and_named(tmp_path):
    for who in ("P1", "P2", "P3"):
        save(tmp_path, who, [*(rest() if who != "P3" else ()), *played(30, 70)], {(0, 20): 60, (30, 70): 66})
    findings = engagekit.study_findings(tmp_path)

    assert curve(findings).mean == close([6] * 4)
    assert curve(findings).people.tolist() == [2] * 4
    assert findings.notes == ("Heart rate leaves out P3/1, without a usable resting baseline.",)


def test_a_marker_that_changes_the_condition_splits_the_showing(tmp_path):
    for n in range(4):
        start, end = played(30, 70, levels={"pace": "slow"})
        changed = [at(50, "levels", position_s=20, levels={"pace": "fast"})] if n else []
        save(tmp_path, f"P{n}", [start, *changed, end], {(30, 50): 60 + 9 * n, (50, 70): 64 + 10 * n}, **PACE)
    findings = engagekit.study_findings(tmp_path)

    assert curve(findings, level="fast").people.tolist() == [0, 0, 3, 3]
    [contrast] = findings.contrasts
    assert (contrast.paired, contrast.people_text, contrast.difference) == (True, "3", close(6))


def test_pages_are_points_however_long_they_took_and_quick_ones_share_a_window(tmp_path):
    start, end = played(30, 91, duration_s=None, medium="pages", page=1, pages=5)
    turns = [at(s, "page", position_s=s - 30, page=page) for s, page in {75: 2, 78: 3, 81: 4}.items()]
    save(
        tmp_path, "P1", [*rest(), start, *turns, end], {(0, 20): 60, (30, 75): 62, (75, 81): 70, (81, 91): 80}
    )
    heart = curve(engagekit.study_findings(tmp_path))

    assert heart.ends.tolist() == [1, 2, 3, 4, 5]
    assert heart.mean == close([2, 10, 10, 20, np.nan])


def test_variants_share_a_timeline_only_if_they_keep_step(tmp_path):
    for who, (video, seconds) in {"P1": ("a", 40), "P2": ("b", 40), "P3": ("c", 60)}.items():
        events = played(30, 30 + seconds, duration_s=seconds, video=video, topic="waves")
        save(tmp_path, who, events, {(30, 90): 50 + 10 * int(who[1])})
    findings = engagekit.study_findings(tmp_path)

    assert [(one.id, len(one.files), one.length) for one in findings.timelines] == [
        ("waves", 2, 40),
        ("c", 1, 60),
    ]
    assert curve(findings, level="b").factor == "waves variant"
    assert curve(findings, level="b").mean == close([70] * 4)


def test_presses_are_a_rate_and_answers_after_them_sample_nothing(tmp_path):
    start, end = played(30, 72, probes=["caught"])
    about = {"probe": "caught", "trigger": "key"}
    stamps = [at(s, "probe_stamp", position_s=s - 30, probe_index=n, **about) for n, s in enumerate([42, 47])]
    asked = [
        at(65, "probe", position_s=35, probe_index=2, **about),
        at(67, "answer", probe_index=2, answer="5"),
        at(67, "video_resume", position_s=35),
    ]
    save(tmp_path, "P1", [start, *stamps, *asked, end], {}, probe_rules={"caught": {"on": "key"}})
    findings = engagekit.study_findings(tmp_path)

    assert curve(findings, "presses").mean == pytest.approx([0, 12, 0, 6])
    assert "Rating" in findings.absent
    assert "key press" in findings.notes[0]


@pytest.mark.parametrize("screen", [{"screen_px": [1920, 1080], "screen_origin_px": [0, 0]}, {}])
@pytest.mark.parametrize("tracker", ["beam_gaze", "webcam_gaze"])
def test_gaze_on_the_screen_takes_the_screens_size(tmp_path, screen, tracker):
    def looks(times_s):
        away = (times_s >= START_S + 40) & (times_s < START_S + 43)
        wobble = np.sin(times_s)
        return [
            3 + 0 * wobble,
            np.where(away, 2500, 900 + 99 * wobble),
            500 + wobble,
            3 + 0 * wobble,
            *[wobble] * 3,
        ]

    gaze = handmade.stream(tracker, catalog.GAZE, 30, looks, kind="Gaze")
    save(tmp_path, "P1", [*rest(), *played(30, 70)], {}, more=[gaze], **screen)
    findings = engagekit.study_findings(tmp_path)

    if screen:
        assert curve(findings, "gaze_on_screen").mean == close([0, -30, 0, 0])
    else:
        assert "screen's size" in findings.absent["Gaze on the screen"]


def test_ratings_on_different_scales_are_not_pooled_but_the_signals_are(tmp_path):
    for who, levels in {"P1": 5, "P2": 7}.items():
        save(tmp_path, who, handmade.lecture({30: "2", 60: "4"}, "waves"), {}, rating_levels=levels)
    findings = engagekit.study_findings(tmp_path)

    assert {one.measure.name for one in findings.curves} == {"heart_rate"}
    assert "group's folders" in findings.absent["Rating"]


def test_a_recording_that_no_study_ran_has_none(tmp_path):
    findings = engagekit.study_findings(handmade.save(Recording([handmade.eeg()], []), tmp_path / "own.xdf"))

    assert (findings.curves, findings.failures) == ((), ())
