import time

import av
import numpy as np
import pytest
from PyQt6.QtCore import QTimer

from engagekit.app.widgets.video import VideoView
from tests.support.studies import FPS, clip, shown_frame
from tests.support.videos import write_video

LONG = 60_000


@pytest.fixture
def view(qtbot):
    view = VideoView()
    qtbot.addWidget(view)
    view.resize(320, 180)
    view.show()
    yield view
    view.unload()


def test_opening_and_seeking_show_the_exact_frame(qtbot, view):
    with qtbot.waitSignal(view.loaded, timeout=LONG):
        view.open(clip(2.5), 1.35)
    assert shown_frame(view) == 27
    for position_s, frame in [(0.26, 5), (2.0, 40), (0.0, 0)]:
        view.seek(position_s)
        qtbot.waitUntil(lambda frame=frame: shown_frame(view) == frame, timeout=LONG)
        assert view.position_s == pytest.approx(frame / FPS)


def test_no_timer_runs_while_it_stands_still(qtbot, view):
    def ticking():
        return any(timer.isActive() for timer in view.findChildren(QTimer))

    with qtbot.waitSignal(view.loaded, timeout=LONG):
        view.open(clip(2.5))
    assert not ticking()
    with qtbot.waitSignal(view.reached, timeout=LONG):
        view.stop_at(0.2)
        view.play()
        assert ticking()
    assert not ticking()


def test_a_small_still_picture_keeps_every_thin_line(qtbot, view, tmp_path):
    lines = np.zeros((720, 1280, 3), np.uint8)
    lines[:, ::4] = 255
    with qtbot.waitSignal(view.loaded, timeout=LONG):
        view.open(write_video(tmp_path / "lines.mp4", [lines] * 2, fps=1))
    image = view.grab().toImage()
    assert [image.pixelColor(x, 90).red() for x in range(10, 310)] == pytest.approx([255 / 4] * 300, abs=12)


def test_a_busy_computer_still_holds_the_cues_frame_and_skips_none(qtbot, view):
    def stall(position_s):
        if round(position_s * FPS) == 8:
            time.sleep(0.4)  # the player runs on past the cue meanwhile

    view.moved.connect(stall)
    view.open(clip(2.5))
    view.stop_at(0.5)
    with qtbot.waitSignal(view.reached, timeout=LONG) as reached:
        view.play()
    qtbot.wait(100)
    assert shown_frame(view) == round(reached.args[0] * FPS) == 10
    with qtbot.waitSignal(view.started, timeout=LONG) as started:
        view.play()
    assert round(started.args[0] * FPS) == 11


def test_a_cue_on_a_held_slide_does_not_wait_for_the_next_frame(qtbot, view, tmp_path):
    with av.open(str(tmp_path / "slides.mkv"), "w") as container:
        stream = container.add_stream("libx264", rate=FPS, width=64, height=36)
        sound = container.add_stream("aac", rate=8000, layout="mono")
        speech = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * 12), np.float32), "fltp", "mono")
        speech.sample_rate, speech.pts = 8000, 0
        container.mux(sound.encode(speech) + sound.encode())
        for number in (0, 1, 11 * FPS, 11 * FPS + 1):
            frame = av.VideoFrame.from_ndarray(np.zeros((36, 64, 3), np.uint8))
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    view.open(tmp_path / "slides.mkv")
    view.stop_at(0.8)
    with qtbot.waitSignal(view.reached, timeout=LONG) as reached:
        view.play()
    assert 0.8 <= reached.args[0] < 10


def test_a_file_that_is_no_video_is_reported(qtbot, view, tmp_path):
    (tmp_path / "a.mp4").write_text("not a video")
    with qtbot.waitSignal(view.failed, timeout=LONG):
        view.open(tmp_path / "a.mp4")


def silent_slides(folder):
    return write_video(folder / "slides.mp4", [np.zeros((36, 64, 3), np.uint8)] * 4, [0, 0.05, 11, 11.05])


def test_a_cue_on_a_held_slide_comes_in_time_without_sound_too(qtbot, view, tmp_path):
    view.open(silent_slides(tmp_path))
    view.stop_at(0.6)
    with qtbot.waitSignal(view.reached, timeout=LONG) as reached:
        view.play()
    assert 0.6 <= reached.args[0] < 10


def test_resuming_on_a_held_slide_does_not_skip_it(qtbot, view, tmp_path):
    with qtbot.waitSignal(view.loaded, timeout=LONG):
        view.open(silent_slides(tmp_path), 5)
    assert view.position_s <= 5


@pytest.mark.parametrize(("position_s", "key_frame_s"), [(2, 0), (5, 4), (9, 8)])
def test_an_mpeg_ts_file_resumes_at_the_key_frame_before(qtbot, view, tmp_path, position_s, key_frame_s):
    frames = [np.full((36, 64, 3), number, np.uint8) for number in range(100)]
    path = write_video(tmp_path / "camcorder.ts", frames, fps=10, g="40", sc_threshold="0")
    with qtbot.waitSignal(view.loaded, timeout=LONG):
        view.open(path, position_s)
    assert view.position_s == pytest.approx(key_frame_s)
