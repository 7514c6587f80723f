"""The Curves tab's picture and zoom, by what is on screen."""

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QLabel

from engagekit.analysis.curves.values import Curve, Findings, HardMoment, Measure, ShownFile, Timeline
from engagekit.app.results.choice import CurveChoice
from engagekit.app.results.curves import CurvesTab
from engagekit.app.results.lanes import CurveLanes
from engagekit.app.widgets.page_view import PageView
from engagekit.probes.session.store import study_lock
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from tests.support.videos import write_video

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """One version is red and the other blue. The green in each is twice the second."""
    design = tmp_path_factory.mktemp("design")
    for name, (red, blue) in {"red": (255, 0), "blue": (0, 255)}.items():
        frames = [np.full((32, 32, 3), (red, 2 * second, blue), np.uint8) for second in range(120)]
        write_video(design / f"{name}.mp4", frames, fps=1)
    stimuli = [
        {"file": f"{name}.mp4", "topic": "talk", "only": {"colour": name}, "probes_s": [60]}
        for name in ("red", "blue")
    ]
    factors = [{"id": "colour", "levels": ["red", "blue"]}]
    save_study(design, {"version": 2, "factors": factors, "stimuli": stimuli})
    return simulate_study(tmp_path_factory.mktemp("versions") / "study", 2, study=design, jobs=1)


@pytest.fixture
def curves(user, window, versions):
    window.open_study(versions)
    page = window.workspace.show_page("Results")
    user.wait(lambda: not page.results.working)
    return page.show_tab("Curves")


def colour_of(curves):
    image = curves.stage.seen.grab().toImage()
    return image.pixelColor(image.rect().center())


def test_the_picture_is_of_the_version_a_person_saw_at_the_cursor(user, curves):
    curves.stage.seek(100.5)
    seen = set()
    for person in ("P1", "P2", "P1"):
        curves.person.setCurrentText(person)
        [legend] = [each.text() for each in user.sees(curves, QLabel) if f"{person} (" in each.text()]
        seen.add(level := legend.partition("(")[2].rstrip(")"))
        wanted = {"red": (255, 200, 0), "blue": (0, 200, 255)}[level]
        user.wait(lambda wanted=wanted: colour_of(curves).getRgb()[:3] == pytest.approx(wanted, abs=25))
    assert seen == {"red", "blue"}


def test_zoom_keeps_the_cursor_in_sight_and_clicks_at_their_times(user, qtbot, curves):
    curves.stage.seek(90)
    user.click(curves, "Zoom in")
    user.click(curves, "Zoom in")
    curves.person.setCurrentText("P1")
    ruler, plot = curves.lanes.ruler, curves.lanes.lanes[0].plot
    assert (plot.start_s, plot.end_s) == (ruler.start_s, ruler.end_s) == (75, 105)
    user.wait(lambda: plot.width() == ruler.width() > 200)
    qtbot.mouseClick(plot, LEFT, pos=QPoint(plot.width() - 12, 20))
    assert curves.stage.place == pytest.approx(105, abs=0.2)

    curves.stage.seek(3)
    assert (ruler.start_s, ruler.end_s) == (0, 30)
    curves.lanes.zoom.bar.setValue(curves.lanes.zoom.bar.maximum())
    assert (ruler.start_s, ruler.end_s, curves.stage.place) == (90, 120, 3)


def test_the_smallest_values_are_read_out_whole(qtbot):
    def one(value):
        return np.array([value])

    timeline = Timeline("talk", "Talk", "video", (ShownFile("talk", "Talk", None),), 10)
    values = one(0.0), one(10.0), one(-0.021), one(-0.0255), one(-0.0166), one(120)
    curve = Curve("talk", Measure("index", "Index", "", ""), "", "", *values, ())
    qtbot.addWidget(lanes := CurveLanes(timeline, [], [curve], {("", ""): "blue"}, "", {}))
    lanes.show()
    lanes.set_place(5)
    [readout] = [each for each in lanes.findChildren(QLabel) if each.text().endswith("n = 120")]
    qtbot.waitUntil(lambda: readout.width() >= readout.sizeHint().width())


def test_a_moment_that_may_be_chance_is_listed_as_such_and_leads_to_its_place(qtbot, tmp_path):
    timeline = Timeline("talk", "Talk", "video", (ShownFile("talk", "Talk", None),), 100)
    maybe = HardMoment("talk", "", "", 40, 60, 50, 4, "A little higher.", kind="tentative")
    findings = Findings((timeline,), (), (), (), {}, True, (), (), (maybe,))
    qtbot.addWidget(tab := CurvesTab(findings, tmp_path, CurveChoice()))
    tab.show()
    rows = tab.moments.list
    assert rows.item(0).text().startswith("No stretch is clearly harder")
    assert "may be chance: 0:40 to 1:00" in rows.item(1).text()
    qtbot.mouseClick(rows.viewport(), LEFT, pos=rows.visualItemRect(rows.item(1)).center())
    assert tab.stage.place == 50


def test_what_was_analysed_during_a_session_is_renewed_when_it_ends(user, window, versions):
    def shows(text):
        return any(text in each.text() for each in user.sees(page, QLabel))

    with study_lock(versions / "data" / "P2" / "1"):
        window.open_study(versions)
        page = window.workspace.show_page("Results")
        user.wait(lambda: page.results.waiting)
        user.click(page, "Analyse now")
        user.wait(lambda: shows("1 of 2 finished"))
    user.wait(lambda: shows("2 of 2 finished"))


def test_markdown_keeps_its_line_length_when_its_type_is_kept_legible(qtbot, tmp_path):
    (tmp_path / "text.md").write_text("Words.", "utf-8")
    qtbot.addWidget(view := PageView())
    view.text.least_em_px = 14
    view.resize(700, 200)
    view.show()
    view.open(tmp_path / "text.md")
    view.show_page(1)
    assert view.picture_place()[0].width() / 14 == pytest.approx(38, abs=1.5)
