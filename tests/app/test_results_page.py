"""The Results page when data is missing, changes or is being recorded, and its plots by their pixels."""

import re
import shutil

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QLabel, QListWidget, QMessageBox

from engagekit.analysis.curves.values import Contrast, Curve, Measure, PersonCurve, Timeline
from engagekit.analysis.report.saving import write_figure
from engagekit.app import tasks
from engagekit.app.results.contrast_plots import PeoplePlot
from engagekit.app.results.lanes import CurveLanes
from engagekit.app.results.reading import estimate_text, round_values
from engagekit.core.errors import OutputError
from engagekit.probes.data.withdraw import carry_out, plan_withdrawal
from engagekit.probes.session.store import study_lock
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study

PULSE = Measure("heart_rate", "Heart rate", "1/min", "Less the rest.")
NAN = np.nan


@pytest.fixture
def opened(user, window):
    def results_of(study):
        window.open_study(study)
        page = window.workspace.show_page("Results")
        user.wait(lambda: not page.results.working)
        assert not user.sees(window, QMessageBox)
        return page

    return results_of


def words(user, page):
    rows = [view.item(n).text() for view in user.sees(page, QListWidget) for n in range(view.count())]
    return "\n".join([*(label.text() for label in user.sees(page, QLabel)), *rows])


def test_an_unreadable_session_and_a_missing_video_are_named(user, opened, study):
    (study / "data" / "P2" / "1" / "part-001.xdf").write_bytes(b"not a recording")
    (study / "data" / "P2" / "1" / "journal.jsonl").unlink()
    (study / "videos" / "lecture-1.mp4").unlink()
    page = opened(study)
    assert "P2" in page.show_tab("Overview").attention.item(0).text()

    curves = page.show_tab("Curves")
    assert "is missing, or has changed" in words(user, page)
    assert [curves.person.itemText(n) for n in range(1, curves.person.count())] == ["P1", "P3"]
    assert re.search("Blinks.*: No sensor that gives it was recorded", words(user, page))
    assert page.show_tab("Conditions") is None
    assert "no conditions to compare" in words(user, page)


def test_one_participant_with_no_devices_has_ratings_and_no_interval(user, opened, tmp_path):
    save_study(tmp_path / "design", {"videos": [{"file": "talk.mp4", "probes_s": [50]}]})
    page = opened(simulate_study(tmp_path / "one", 1, study=tmp_path / "design", jobs=1))
    assert "No sensor was recorded." in words(user, page)

    page.show_tab("Curves").stage.seek(45)
    assert ".00, n = 1" in words(user, page)


def test_the_cursor_follows_the_video_and_the_video_a_click(user, qtbot, opened, tmp_path):
    save_study(tmp_path / "design", {"videos": [{"file": "talk.mp4", "probes_s": [100]}]})
    study = simulate_study(tmp_path / "one", 1, study=tmp_path / "design", jobs=1)
    curves = opened(study).show_tab("Curves")
    ruler = curves.lanes.ruler
    user.wait(lambda: not curves.stage.picture_place().isEmpty())
    qtbot.mouseClick(ruler, Qt.MouseButton.LeftButton, pos=QPoint(round(ruler.x_of(90.5)), 8))
    user.wait(lambda: round(curves.stage.seen.video.position_s) == 90)

    before = ruler.grab().toImage()
    user.click(curves, "Play")
    user.wait(lambda: curves.stage.place >= 91)
    assert ruler.grab().toImage() != before


def test_a_withdrawal_clears_the_page_before_anything_is_worked_out(user, window, opened, study):
    page = opened(study)
    page.show_tab("Curves").show_person("P2")
    assert "P2" in words(user, page)

    window.workspace.show_page("Participants")
    carry_out(plan_withdrawal(study, "P2"))
    window.workspace.show_page("Results")
    assert "P2" not in words(user, page)
    user.wait(lambda: page.results.findings)
    assert page.show_tab("Curves").person.findText("P2") == -1


def test_nothing_is_worked_out_while_a_session_is_recorded(user, opened, study):
    with study_lock(study / "data" / "P3" / "1"):
        page = opened(study)
        assert "A session is being recorded" in words(user, page)
        assert page.results.overview is None
    user.wait(lambda: "3 of 3 finished" in words(user, page))


def test_leaving_or_closing_stops_the_work(user, window, study):
    window.open_study(study)
    page = window.workspace.show_page("Results")
    window.workspace.show_page("Participants")
    user.wait(lambda: not tasks.unfinished)
    assert page.results.overview is None

    window.workspace.show_page("Results")
    assert page.results.working
    window.close_study()
    user.wait(lambda: not tasks.unfinished)
    assert not user.sees(window, QMessageBox)


def test_a_curve_is_drawn_and_read_at_its_own_places(user, qtbot):
    starts, mean = np.arange(6.0), np.array([0, 0, NAN, 0, 8, 8])
    own = PersonCurve("<b>P1", "1", "text", None, mean + 0.5)
    curve = Curve(
        "text",
        PULSE,
        "",
        "",
        starts,
        starts + 1,
        mean,
        mean - 1,
        mean + 1,
        np.array([4, 4, 0, 4, 3, 3]),
        (own,),
    )
    lanes = CurveLanes(Timeline("text", "Text", "pages", (), 6), [], [curve], {("", ""): "#ff0000"}, "", {})
    qtbot.addWidget(lanes)
    lanes.resize(1000, 300)
    lanes.show()
    plot = lanes.lanes[0].plot
    image = plot.grab().toImage()

    def red_rows(place):
        x = round(plot.x_of(place))
        return [y for y in range(image.height()) if image.pixelColor(x, y) == QColor("#ff0000")]

    assert max(red_rows(5)) < image.height() / 4 < image.height() / 2 < min(red_rows(1))
    assert red_rows(2.5) == red_rows(2) == [], "a line was drawn across a page without data"
    lanes.set_place(4.2)
    assert "8.00 (7.00 to 9.00), n = 3" in words(user, lanes)
    lanes.set_place(2.5)
    assert "no value here" in words(user, lanes)
    assert lanes.ruler.ticks()[0] == (0.5, "p. 1")


def test_a_click_on_the_highest_dot_chooses_that_person(qtbot):
    values = {"fast": {"P1": 3.0, "P2": 9.0}, "steady": {"P1": 2.0, "P2": 1.0}}
    contrast = Contrast(
        PULSE, "pace", "fast", "steady", True, values, 4.5, (NAN, NAN), NAN, (NAN, NAN), NAN, NAN, ""
    )
    plot = PeoplePlot()
    qtbot.addWidget(plot)
    plot.show_contrast(contrast, {("pace", "fast"): "#ff0000", ("pace", "steady"): "#0000ff"})
    plot.grab()
    highest = min(plot.dots.values(), key=lambda dot: dot.y())
    with qtbot.waitSignal(plot.chosen) as chosen:
        qtbot.mouseClick(plot, Qt.MouseButton.LeftButton, pos=highest.toPoint())
    assert chosen.args == ["P2"]


def test_an_estimate_has_the_decimals_of_its_interval():
    assert estimate_text(0.0134, -0.1244, 0.149) == "0.013 (−0.124 to 0.149)"
    assert estimate_text(71.26, NAN, NAN, signed=True) == "+71.3"
    assert estimate_text(NAN, NAN, NAN) == "–"


def test_an_axis_is_marked_at_round_values_within_its_range():
    random = np.random.default_rng(1)
    for low, span in zip(random.normal(0, 50, 200), 10 ** random.uniform(-4, 4, 200), strict=True):
        marks = round_values(low, low + span, 4)
        assert 1 <= len(marks) <= 4
        assert low <= marks[0] <= marks[-1] <= low + span


def test_a_figure_replaces_no_file_of_the_users(study, tmp_path):
    theirs = tmp_path / "photo.png"
    shutil.copy(study / "study.toml", theirs)
    with pytest.raises(OutputError, match="did not write it"):
        write_figure(lambda: None, theirs, study, simulated=True)
    with pytest.raises(OutputError, match=r"\.svg or \.png"):
        write_figure(lambda: None, tmp_path / "figure.jpg", study, simulated=True)
    assert theirs.read_bytes() == (study / "study.toml").read_bytes()
