"""An area's figures on looks that were written out, against the definitions of Tobii and iMotions."""

import math
from dataclasses import asdict, replace

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from scipy import stats

from engagekit.analysis.gaze.areas import AreaShape, rectangle_between
from engagekit.analysis.gaze.heat import heat_map
from engagekit.analysis.gaze.metrics import is_too_small, measure_area
from engagekit.analysis.gaze.summary import accuracy_text, group_mean
from engagekit.analysis.gaze.viewings import session_gaze
from tests.support.looking import PICTURE_PX, at, calibration, film, watching

AREA = AreaShape("diagram", rectangle_between((0.5, 0.0), (1.0, 0.5)), True, "film")
IN, ALSO_IN, OUT, BESIDE = (0.6, 0.1), (0.9, 0.4), (0.2, 0.8), (1.05, 0.2)
NAN = math.nan


def viewing(*arguments, **options):
    return session_gaze([watching(*arguments, **options)]).viewings[0]


def check(found, **expected):
    figures = {name: asdict(found)[name] for name in expected}
    assert figures == pytest.approx(expected, abs=0.005, nan_ok=True)


def test_a_visit_runs_from_its_first_fixation_to_its_last_with_the_blinks_between():
    looks = [(2, OUT), (1, IN), (0.2, None), (0.8, ALSO_IN), (3, OUT), (0.5, IN), (1, BESIDE), (1.5, ALSO_IN)]
    found = measure_area(viewing(looks), [AREA])
    check(found, shown_s=10, tracked_share=0.98, dwell_s=3.8, dwell_share=3.8 / 9.8, looked=1, withheld="")
    check(found, first_fixation_s=2, fixations=4, fixation_s=3.8, visits=3, visit_s=2 + 0.5 + 1.5, revisits=2)


def test_one_who_never_looked_has_zeros_but_no_first_fixation_or_revisits():
    found = measure_area(viewing([(5, OUT), (0.06, IN), (4.94, BESIDE)]), [AREA])
    check(
        found, dwell_s=0.06, looked=0, fixations=0, visits=0, first_fixation_s=NAN, revisits=NAN, withheld=""
    )


@pytest.mark.parametrize("point", [IN, OUT])
@pytest.mark.parametrize(("lost_s", "has_share"), [(3, True), (6, False)])
def test_missing_gaze_gives_no_figure_wherever_the_rest_fell(point, lost_s, has_share):
    found = measure_area(viewing([(10 - lost_s, point), (lost_s, None)]), [AREA])
    check(found, looked=NAN, dwell_s=NAN, visits=NAN, dwell_share=float(point == IN) if has_share else NAN)
    assert found.withheld.startswith("the eyes were tracked for only")


def test_no_tracker_no_picture_and_no_origin_are_each_named():
    made = watching([(10, IN)])
    reasons = {
        "neither Beam nor the webcam recorded gaze": replace(made, streams=[]),
        "the recording does not say where the picture lay": watching([(10, IN)], film(10)[1:]),
        "the screen's place among the displays was not recorded": watching([(10, IN)], screen_origin_px=None),
        "the tracker never found the eyes": watching([(10, None)]),
    }
    for reason, recording in reasons.items():
        found = measure_area(session_gaze([recording]).viewings[0], [AREA])
        check(found, looked=NAN, dwell_share=NAN, withheld=reason)


def test_a_first_fixation_after_a_blind_stretch_is_not_given():
    check(measure_area(viewing([(2, None), (8, IN)]), [AREA]), looked=1, first_fixation_s=NAN)


def test_noisy_gaze_has_dwell_but_no_fixations():
    found = measure_area(viewing([(10, (0.75, 0.25))], noise_px=70), [AREA])
    assert found.dwell_share > 0.98
    check(found, looked=NAN, visits=NAN, withheld="the gaze is too noisy or too slow for fixations")


def test_an_area_counts_only_while_it_is_on_show_and_times_run_from_its_coming():
    seen = viewing([(4.04, IN), (1.96, OUT), (3, IN), (1, OUT)])
    found = measure_area(seen, [replace(AREA, from_s=4, to_s=8)])
    check(found, shown_s=4, dwell_s=2.04, first_fixation_s=2, fixations=1, fixation_s=2, revisits=0)
    check(measure_area(seen, [replace(AREA, from_s=3, to_s=5)]), first_fixation_s=0, fixation_s=1.04)


def test_shapes_of_one_name_follow_something_that_moves():
    later = replace(AREA, corners=rectangle_between((0, 0.5), (0.5, 1)), from_s=5)
    found = measure_area(viewing([(5, IN), (3, OUT), (2, IN)]), [replace(AREA, to_s=5), later])
    check(found, shown_s=10, dwell_s=8, fixations=2, visits=1, visit_s=8)


def test_a_probe_stops_the_clock_and_makes_no_revisit():
    start, end = film(14, duration_s=10)[:2], at(14, "video_end", position_s=10)
    asked = [at(3, "probe", position_s=3, probe_index=0), at(7, "video_resume", position_s=3)]
    seen = viewing([(2, OUT), (1, IN), (4, OUT), (1, IN), (6, OUT)], [*start, *asked, end])
    check(measure_area(seen, [AREA]), shown_s=10, dwell_s=2, visits=1, visit_s=2)
    check(measure_area(seen, [replace(AREA, from_s=3.5, to_s=6)]), dwell_s=0.5)


def test_one_who_left_before_the_area_had_its_time_is_not_said_to_have_ignored_it():
    seen = viewing([(10, OUT)], film(10, duration_s=60))
    check(measure_area(seen, [replace(AREA, from_s=8, to_s=30)]), shown_s=2, looked=NAN)
    check(measure_area(seen, [replace(AREA, from_s=20)]), looked=NAN, withheld="the area was never on show")


def test_a_resumed_showing_is_one():
    resumed = [at(0, "picture", rect_px=PICTURE_PX), at(0, "video_start", position_s=4, duration_s=10)]
    first = watching([(3, OUT), (1, IN)], [calibration(90), *film(10)[:2]], tracker="webcam_gaze", part=1)
    second = watching(
        [(2, OUT), (4, IN)], [*resumed, at(6, "video_end", position_s=10)], tracker="webcam_gaze", part=2
    )
    (seen,) = session_gaze([first, second]).viewings
    found = measure_area(seen, [AREA])
    assert (found.dwell_s, found.visits) == pytest.approx((5, 2), abs=0.03)
    assert seen.accuracy.error_px == 90


def test_coming_back_to_a_page_is_a_revisit_and_scrolling_moves_the_area():
    def page(time_s, number, top=90):
        place = {"rect_px": [160, top, 1600, 900], "visible_px": [160, 90, 1600, 450]}
        return [
            at(time_s, "page", position_s=time_s, page=number),
            at(time_s, "picture", page=number, **place),
        ]

    start = at(0, "video_start", position_s=0, medium="pages", page=1, pages=2)
    events = [start, *page(0, 1)[1:], *page(2, 2), *page(5, 1), *page(7, 1, top=-360)[1:]]
    seen = viewing([(10, IN)], [*events, at(10, "video_end", position_s=10)])
    check(measure_area(seen, [replace(AREA, page=2)]), shown_s=3, dwell_s=3, visits=1, first_fixation_s=0)
    check(measure_area(seen, [replace(AREA, page=1)]), shown_s=4, dwell_s=4)
    lower = replace(AREA, page=1, corners=rectangle_between((0.5, 0.5), (1, 1)))
    check(measure_area(seen, [lower]), shown_s=3, dwell_s=3, looked=1, first_fixation_s=0)
    check(measure_area(seen, [replace(AREA, page=1)]), fixation_s=4, revisits=1)


def test_a_look_at_what_is_scrolled_out_of_sight_is_not_on_it():
    events = [at(0, "picture", rect_px=PICTURE_PX, visible_px=[160, 540, 1600, 450]), *film(10)[1:]]
    check(measure_area(viewing([(10, IN)], events), [AREA]), dwell_s=0, looked=0)


def test_an_area_is_too_small_under_twice_the_error_and_unknown_without_one():
    def strip(width_px):
        return [replace(AREA, corners=rectangle_between((0, 0), (width_px / 1600, 1)))]

    webcam = viewing([(2, IN)], [calibration(120), *film(2)], tracker="webcam_gaze")
    beam = viewing([(2, IN)], [calibration(120), *film(2)])
    assert [is_too_small(webcam, strip(width_px)) for width_px in (230, 250)] == [True, False]
    assert [is_too_small(beam, strip(width_px)) for width_px in (145, 160)] == [True, None]
    assert "120 px (2.5°, 8% of the picture's width)" in accuracy_text([webcam])
    assert accuracy_text([beam]).startswith("The tracker's error was not measured.")


def test_any_polygon_holds_the_points_that_matplotlib_says():
    random = np.random.default_rng(1)
    for corners in range(3, 12):
        outline, points = random.random((corners, 2)), random.random((500, 2))
        shape = AreaShape("", tuple(map(tuple, outline)), False)
        assert shape.contains(points).tolist() == Outline(outline).contains_points(points).tolist()


def test_intervals_are_those_of_scipy():
    dwell = [3.0, 5.5, 4.2, 8.0, 6.1]
    found = group_mean("dwell_s", dwell)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(dwell, 0).confidence_interval())
    for looked in range(8):
        found = group_mean("looked", [1.0] * looked + [0.0] * (7 - looked))
        expected = stats.binomtest(looked, 7).proportion_ci(method="wilson")
        assert (found.low, found.high) == pytest.approx(expected, abs=1e-6)


def test_each_person_weighs_the_same_in_the_heat_map():
    left, right = (0.25, 0.5), (0.75, 0.5)
    briefly = viewing([(1, left), (9, None)], participant="P2")
    twice = [viewing([(10, right)]), viewing([(10, right)])]
    heat = heat_map([briefly, *twice, viewing([(10, None)], participant="P3")], 16 / 9)
    assert heat.people == 2
    assert [half.sum() for half in np.hsplit(heat.shares, 2)] == pytest.approx([0.5, 0.5], abs=0.001)
    later = heat_map([briefly, *twice], 16 / 9, 4, 6)
    down, across = np.unravel_index(later.shares.argmax(), later.shares.shape)
    assert later.people == 1
    assert (across / later.shares.shape[1], down / len(later.shares)) == pytest.approx(right, abs=0.02)
    assert heat_map([viewing([(5, right), (5, BESIDE)])], 16 / 9).shares.sum() == pytest.approx(
        0.5, abs=0.001
    )
