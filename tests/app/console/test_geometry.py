"""The recorded place of a picture, against the pixels that are drawn."""

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QImage

from engagekit.core.event_kinds import ScreenChange
from tests.app.console.test_playback import sitting  # noqa: F401
from tests.support.videos import write_video

RED = np.full((90, 160, 3), (255, 0, 0), np.uint8)


@pytest.fixture
def seat(sitting):  # noqa: F811
    return sitting


def begin(seat, stimulus):
    seat.write([stimulus])
    seat.open(full_screen=False)
    seat.window.setGeometry(30, 50, 700, 500)
    seat.key(Qt.Key.Key_Space)


def drawn(window):
    """Left, top, width and height of all that is red, in the screen's pixels."""
    image = window.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    pixels = pixels.reshape(image.height(), image.width(), 4)
    rows, columns = np.nonzero((pixels[..., 0] > 200) & (pixels[..., 1] < 60))
    corner = (window.geometry().topLeft() - window.screen().geometry().topLeft()) * window.devicePixelRatio()
    left, top = corner.x() + columns.min(), corner.y() + rows.min()
    return pytest.approx([left, top, np.ptp(columns) + 1, np.ptp(rows) + 1], abs=1.5)


def latest(seat):
    seat.operator.until(lambda: seat.events("picture"))
    seat.wait(0)
    seat.wait(0)
    return seat.events("picture", "page", "rect_px", "visible_px")[-1]


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_video_is_followed_as_its_window_moves_and_changes_size(seat, rotation):
    write_video(seat.folder / "red.mp4", [RED] * 60, fps=2, rotation=rotation)
    begin(seat, {"id": "red", "file": "red.mp4"})
    assert latest(seat) == (None, drawn(seat.window), None)
    for geometry in ((30, 50, 760, 300), (10, 200, 760, 300)):
        seat.window.setGeometry(*geometry)
        assert latest(seat) == (None, drawn(seat.window), None)
    assert len(seat.events("picture")) == 3
    seat.window.hide()
    assert latest(seat) == (None, None, None)


def test_a_slide_and_a_sheet_that_is_scrolled(seat):
    slide, sheet = Image.new("RGB", (160, 60), "red"), Image.new("RGB", (210, 297), "red")
    slide.save(seat.folder / "a.pdf", save_all=True, append_images=[sheet])
    begin(seat, {"id": "text", "pages": "a.pdf"})
    assert latest(seat) == (1, drawn(seat.window), None)
    seat.key(Qt.Key.Key_Right)
    page, (left, top, width, height), visible = latest(seat)
    assert (page, visible) == (2, drawn(seat.window))
    assert [left, top, width] == visible[:3]
    assert height / width == pytest.approx(297 / 210, abs=0.005)
    for _ in range(2):
        seat.key(Qt.Key.Key_Down)
    assert latest(seat)[1][1] < top
    bar = seat.conductor.stimulus_page.reader.view.scroll_bar
    bar.setValue(bar.maximum())
    _, whole, visible = latest(seat)
    assert visible == drawn(seat.window)
    assert whole[1] + whole[3] == pytest.approx(visible[1] + visible[3], abs=0.2)
    assert (whole[0], whole[2:]) == (left, [width, height])


def test_a_place_in_a_text_stays_where_it_is_in_the_picture_while_it_scrolls(seat):
    Image.new("RGB", (40, 40), "red").save(seat.folder / "red.png")
    (seat.folder / "long.md").write_text("Word\n\n" * 5 + "![](red.png)\n\n" + "Word\n\n" * 40)
    begin(seat, {"id": "text", "pages": "long.md"})
    _, before, _ = latest(seat)
    left, top, width, height = drawn(seat.window).expected
    assert left == pytest.approx(before[0], abs=1.5)
    seat.key(Qt.Key.Key_Down, Qt.Key.Key_Down)
    _, after, _ = latest(seat)
    assert after[1] < before[1]
    assert [left, top + after[1] - before[1], width, height] == drawn(seat.window)


def test_a_change_of_screen_is_recorded_once(seat, monkeypatch):
    begin(seat, {"id": "text", "pages": "text.md"})
    latest(seat)
    assert seat.events("screen") == []
    monkeypatch.setattr("engagekit.app.console.playback.place_of", lambda _: ScreenChange((640, 480), (9, 0)))
    latest(seat)
    assert seat.events("screen", "screen_px", "screen_origin_px") == [([640, 480], [9, 0])]
