import shutil
import tomllib

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QMessageBox, QPushButton

from engagekit.app.gaze.page import GazeTab
from engagekit.app.open_study import OpenStudy
from engagekit.app.widgets.page_view import PageView
from engagekit.probes.data.derived import update_all
from tests.support.glanced import REGION, glanced_study
from tests.support.handmade import START_S, save
from tests.support.looking import calibration, film, watching

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def glanced(tmp_path_factory):
    return glanced_study(tmp_path_factory.mktemp("glanced"), 2)


@pytest.fixture
def folder(glanced, tmp_path):
    return shutil.copytree(glanced, tmp_path / "study")


@pytest.fixture
def tab(qtbot, user, folder):
    qtbot.addWidget(made := GazeTab(OpenStudy(folder)))
    made.resize(1100, 660)
    made.show()
    made.refresh()
    user.wait(lambda: made.view and not made.stage.picture_place().isEmpty())
    yield made
    made.stage.unload()


def stored(folder):
    return tomllib.loads((folder / "areas.toml").read_text("utf-8")).get("areas", [])


def point(tab, x, y):
    """From the video's proportions alone, and not from what the app takes for the picture."""
    room = tab.stage.seen
    width = room.height() * (4 / 3 if tab.stage.medium == "video" else 16 / 9)
    scale = min(room.width() / width, 1)
    left, top = (room.width() - width * scale) / 2, room.height() * (1 - scale) / 2
    return QPoint(round(left + x * width * scale), round(top + y * room.height() * scale))


def drag(qtbot, tab, start, end):
    qtbot.mousePress(tab.view.canvas, LEFT, pos=point(tab, *start))
    qtbot.mouseMove(tab.view.canvas, point(tab, *end))
    qtbot.mouseRelease(tab.view.canvas, LEFT, pos=point(tab, *end))


def measured(user, tab):
    table = tab.view.figures.table
    user.wait(table.isEnabled)
    return [[table.topLevelItem(r).text(c) for c in range(9)] for r in range(table.topLevelItemCount())]


def middle_of_marks(widget):
    """Of what a layer paints, in the widget's pixels."""
    image = widget.grab().toImage()
    image.fill(Qt.GlobalColor.black)
    widget.render(image, flags=widget.RenderFlag.DrawChildren)
    pixels = np.frombuffer(image.bits().asstring(image.sizeInBytes()), np.uint8)
    down, across = np.nonzero(pixels.reshape(image.height(), image.width(), 4)[..., 2] > 150)
    return across.mean(), down.mean()


def test_the_heat_map_follows_the_scrubber_at_once(qtbot, tab):
    strip = tab.view.strip
    qtbot.mouseClick(strip, LEFT, pos=QPoint(round(strip.x_of(20)), 10))
    middle = point(tab, 0.75, 0.25)
    assert middle_of_marks(tab.view.canvas) == pytest.approx((middle.x(), middle.y()), abs=30)
    qtbot.mouseClick(strip, LEFT, pos=QPoint(round(strip.x_of(35)), 10))
    assert middle_of_marks(tab.view.canvas)[1] > point(tab, 0.5, 0.38).y()
    assert tab.view.people.text() == "Gaze from 2 of 2 people"
    qtbot.keyClick(tab.view.groups, Qt.Key.Key_Down)
    assert (tab.view.groups.currentText(), tab.view.people.text()) == (
        "pace: calm",
        "Gaze from 1 of 1 person",
    )


def test_an_area_is_drawn_timed_moved_resized_deleted_and_brought_back(qtbot, user, tab, folder):
    editor = tab.view.editor
    tab.stage.seek(10)
    user.click(tab, "Rectangle")
    drag(qtbot, tab, (0.9, 0.4), (0.6, 0.1))
    for field, text in ((editor.name, "Moon\r"), (editor.end, "0:05\r")):
        user.type(field, text)
    assert "Not changed. It must begin before it ends" in editor.hint.text()
    tab.stage.seek(25)
    qtbot.mouseClick(
        [each for each in editor.findChildren(type(editor.undo_button)) if each.text() == "Now"][1], LEFT
    )
    rectangle = pytest.approx(REGION, abs=0.005)
    assert stored(folder) == [
        {"name": "Moon", "stimulus": "film", "from_s": 10, "to_s": 25, "rectangle": rectangle}
    ]
    everyone, calm, _ = measured(user, tab)
    assert everyone[:4] + everyone[5:6] == ["Moon", "Everyone", "2", "100 [34, 100]", "100 [100, 100]"]
    assert calm[1:4] == ["pace: calm", "1", "100"]

    qtbot.mouseClick(editor.list.viewport(), LEFT, pos=QPoint(20, 10))
    drag(qtbot, tab, (0.75, 0.25), (0.05, 0.75))
    assert stored(folder)[0]["rectangle"] == pytest.approx([0, 0.6, 0.3, 0.3], abs=0.01)
    assert measured(user, tab)[0][3] == "0 [0, 66]"
    drag(qtbot, tab, (0.3, 0.9), (0.05, 0.7))
    assert stored(folder)[0]["rectangle"] == pytest.approx([0, 0.6, 0.05, 0.1], abs=0.01)
    measured(user, tab)
    assert "“Moon” is narrower than" in tab.view.figures.warning.text()
    qtbot.keyClick(tab.view.canvas, Qt.Key.Key_Delete)
    assert stored(folder) == measured(user, tab) == []
    for _ in range(3):
        user.click(tab, "Undo")
    assert stored(folder)[0]["rectangle"] == rectangle


def test_a_polygon_lies_on_the_page_that_it_was_drawn_on(qtbot, user, tab, folder):
    qtbot.keyClick(tab.view.stimuli, Qt.Key.Key_Down)
    user.click(tab, "Next")
    user.click(tab, "Polygon")
    corners = [(0.5, 0.02), (0.98, 0.02), (0.98, 0.5), (0.5, 0.45)]
    for corner in (*corners, corners[0]):
        qtbot.mouseClick(tab.view.canvas, LEFT, pos=point(tab, *corner))
    (area,) = stored(folder)
    assert (area["stimulus"], area["page"]) == ("slides", 2)
    np.testing.assert_allclose(area["polygon"], corners, atol=0.005)
    assert measured(user, tab)[0][5] == "100 [100, 100]"
    user.click(tab, "Previous")
    assert tab.view.canvas.shapes == []


def test_stimuli_are_listed_in_the_studys_order(qtbot, user, folder):
    film, slides = '{file = "film.mp4", probes_s = [15, 35]}', '{pages = "slides"}'
    text = (folder / "study.toml").read_text("utf-8")
    (folder / "study.toml").write_text(text.replace(f"{film}, {slides}", f"{slides}, {film}"), "utf-8")
    qtbot.addWidget(tab := GazeTab(OpenStudy(folder)))
    tab.refresh()
    user.wait(lambda: tab.view)
    assert [tab.view.stimuli.itemText(number) for number in (0, 1)] == ["slides", "film"]


def test_a_new_area_offers_to_update_the_outputs(qtbot, user, window, folder):
    assert not update_all(folder).failures
    window.open_study(folder)
    page = window.workspace.show_page("Results")
    user.wait(lambda: not page.results.working)
    tab = page.show_tab("Gaze")
    user.wait(lambda: tab.view and not tab.stage.picture_place().isEmpty())
    [update] = [each for each in user.sees(page, QPushButton) if each.text() == "Outputs are up to date"]
    user.click(tab, "Rectangle")
    drag(qtbot, tab, (0.1, 0.1), (0.5, 0.5))
    assert (update.text(), update.isEnabled()) == ("Update all outputs", True)


def test_a_damaged_file_is_named_and_never_written_over(qtbot, user, tab, folder):
    (folder / "areas.toml").write_text("version = 1\n[[areas]\n", "utf-8")
    user.click(tab, "Rectangle")
    drag(qtbot, tab, (0.1, 0.1), (0.5, 0.5))
    assert "The area was not saved" in user.sees(tab, QMessageBox)[0].text()
    measured(user, tab)
    assert "areas.toml is not valid TOML" in tab.view.figures.warning.text()
    assert (folder / "areas.toml").read_text("utf-8") == "version = 1\n[[areas]\n"


@pytest.mark.parametrize(("number", "place", "caption"), [(0, 20, "film at 0:20"), (1, 1.5, "page 2 of 2")])
def test_replay_opens_at_the_place_and_shows_the_gaze_there(qtbot, user, window, tab, number, place, caption):
    tab.replay.connect(lambda path, step, place: window.open_replay(path, (step, place)))
    qtbot.keyClick(tab.view.stimuli, Qt.Key.Key_Down if number else Qt.Key.Key_Up)
    tab.stage.seek(place)
    tab.view.replay_button.menu().actions()[1].trigger()
    user.wait(lambda: (player := window.replays[-1].player) and player.gaze.isVisible())
    player = window.replays[-1].player
    user.wait(lambda: not player.seen.picture_place().isEmpty() and player.gaze.marks.trail)
    assert (player.review.recording.participant, caption in player.caption.text()) == ("P2", True)
    assert window.replays[-1].windowTitle().startswith("P2, ")
    picture, (x, y) = player.seen.picture_place(), middle_of_marks(player.gaze.marks)
    assert 0.6 < (x - picture.x()) / picture.width() < 0.9
    assert 0.1 < (y - picture.y()) / picture.height() < 0.4
    qtbot.mouseClick(player.gaze.box, LEFT, pos=QPoint(8, 8))
    assert player.gaze.marks.trail == []


def test_replay_shows_the_fixation_so_far_its_error_and_when_the_eyes_are_lost(user, window, tmp_path):
    looks = [(3, (0.2, 0.8)), (3, (0.7, 0.3)), (2, None)]
    made = watching(looks, [calibration(80), *film(8)], tracker="webcam_gaze")
    window.open_replay(save(made, tmp_path / "part.xdf"))
    user.wait(lambda: (player := window.replays[-1].player) and player.gaze.isVisible())
    player = window.replays[-1].player
    player.seek(START_S + 4.5 - player.replay.start_s)
    marks = player.gaze.marks
    assert (*marks.point, marks.fixated_s, marks.error) == pytest.approx(
        (0.7, 0.3, 1.49, 80 / 1600), abs=0.012
    )
    assert "measured error: 80 px, 2.5°" in player.gaze.text.text()
    player.seek(START_S + 7 - player.replay.start_s)
    assert (marks.point, player.gaze.text.text()) == (None, "The eyes are not tracked at this moment.")


def test_a_figure_gets_all_of_a_markdown_page_that_scrolls(qtbot, tmp_path):
    (tmp_path / "text.md").write_text("\n\n".join(["A line of words."] * 60), "utf-8")
    qtbot.addWidget(view := PageView())
    view.resize(600, 400)
    view.show()
    view.open(tmp_path / "text.md")
    view.show_page(1)
    image, column = view.text.whole(), view.picture_place()[0]
    pixels = np.frombuffer(image.bits().asstring(image.sizeInBytes()), np.uint8)
    down, across = np.nonzero(pixels.reshape(image.height(), image.width(), 4)[..., 1] < 100)
    assert column.height() > 2 * view.height()
    assert image.width() / image.height() == pytest.approx(column.width() / column.height(), rel=0.01)
    assert across.min() < 0.02 * image.width()
    assert (down.min() / image.height(), down.max() / image.height()) == pytest.approx((0, 1), abs=0.03)
