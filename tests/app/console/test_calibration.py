import json

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel, QPushButton

from engagekit.app.console.calibration import CalibrationWidget
from engagekit.app.console.participant import ParticipantScreen
from engagekit.core.languages import default_wording
from engagekit.core.streams import Chunk, StreamInfo
from engagekit.devices.webcam.channels import FACE
from engagekit.probes.study.texts import Texts
from tests.support.gazing import looking_at

INFO = StreamInfo("webcam_face", "Face", FACE, 30)


@pytest.fixture
def screen(qtbot):
    """The widget, with ``now`` as its clock and the ``results`` it has emitted."""
    now = [100.0]
    widget = CalibrationWidget(lambda: now[0], (0.5, 0.3), 0.6)
    widget.now, widget.results = now, []
    widget.finished.connect(widget.results.append)
    qtbot.addWidget(widget)
    widget.showFullScreen()
    return widget


def follow_the_dots(widget, face_for):
    """The eyes reach each dot half a second after it appears."""
    trail = []
    while widget.stage == "dots":
        trail.append(widget.dot_px)
        widget.now[0] += 1 / 30
        widget.feed(Chunk(INFO, np.array(widget.now), face_for(trail[max(0, len(trail) - 15)])))
        widget.tick()
    return list(dict.fromkeys(trail))


def test_following_the_dots_gives_a_calibration_to_accept(screen, qtbot):
    assert "does not see" in screen.status.text()
    screen.feed(Chunk(INFO, np.array(screen.now), looking_at((0, 0), 1)))
    screen.tick()
    assert "sees your face" in screen.status.text()
    qtbot.keyClick(screen, Qt.Key.Key_Return)
    dots = follow_the_dots(screen, lambda dot: looking_at(dot, 1))
    assert len(dots) == 13
    assert screen.results == []
    qtbot.keyClick(screen, Qt.Key.Key_Return)
    (found,) = json.loads(json.dumps(screen.results, allow_nan=False))
    assert found["error_px"] < 2
    assert [tuple(check["dot_px"]) for check in found["check_dots"]] == dots[9:]


def test_eyes_that_ignore_the_dots_are_told_to_repeat(screen, qtbot):
    screen.start()
    follow_the_dots(screen, lambda _: looking_at((100, 100), 1))
    assert "too large" in screen.status.text()
    qtbot.keyClick(screen, Qt.Key.Key_Return)
    assert (screen.stage, screen.results) == ("dots", [])


def test_without_a_face_there_is_nothing_to_accept_and_escape_skips(screen, qtbot):
    screen.start()
    follow_the_dots(screen, lambda dot: looking_at(dot, 1) * np.nan)
    assert "too few of the dots" in screen.message.text()
    assert screen.accept_button.isHidden()
    qtbot.keyClick(screen, Qt.Key.Key_Escape)
    assert screen.results == [None]


def test_the_result_is_in_the_studys_language(qtbot):
    now = [100.0]
    widget = CalibrationWidget(lambda: now[0], texts=Texts(**default_wording("zh", True)["texts"]))
    widget.now = now
    qtbot.addWidget(widget)
    widget.start()
    follow_the_dots(widget, lambda dot: looking_at(dot, 1))
    words = "".join(each.text() for each in widget.findChildren(QLabel))
    assert "像素" in words
    assert not any(letter.isascii() and letter.isalpha() for letter in words)


def test_a_german_result_cuts_off_no_button_on_a_small_screen(qtbot):
    now, window = [100.0], ParticipantScreen()
    widget = CalibrationWidget(lambda: now[0], texts=Texts(**default_wording("de", True)["texts"]))
    widget.now = now
    qtbot.addWidget(window)
    window.resize(1366, 768)
    window.show_page(widget)
    window.show()
    widget.start()
    follow_the_dots(widget, lambda _: looking_at((100, 100), 1))
    qtbot.wait(10)
    assert [each.width() >= each.sizeHint().width() for each in widget.findChildren(QPushButton)] == [
        True
    ] * 3
