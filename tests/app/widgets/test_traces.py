import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QPainter

from engagekit.app.widgets.lanes import lane_points, range_text
from engagekit.app.widgets.trace_plot import ticks
from engagekit.app.widgets.traces import TracesView
from engagekit.core import catalog
from engagekit.core.recording import Stream
from engagekit.core.streams import StreamInfo


def test_traces_keep_spikes_and_leave_gaps_open():
    times_s = np.delete(np.arange(10_000) / 1000, np.s_[4000:6000])
    values = np.zeros((len(times_s), 1))
    values[1234] = 7
    at_s, heights, joined, low, high = lane_points(times_s, values)
    assert len(at_s) < 1500
    assert at_s[heights[:, 0].argmax()] == pytest.approx(1.234, abs=0.02)
    assert np.diff(at_s)[joined[:-1]].max() < 0.1
    assert (low[0], high[0]) == (0, 7)


@pytest.mark.parametrize(
    ("low", "high", "unit", "text"),
    [
        (-52.4, 118.2, "microvolts", "−52 to 118 µV"),
        (2.2013, 2.2049, "microsiemens", "2.2013 to 2.2049 µS"),
        (-0.01, 30, "furlongs", "0 to 30 furlongs"),
        (72, 72, "beats/minute", "72 bpm"),
        (np.nan, np.nan, "pixels", "no data"),
    ],
)
def test_a_range_has_its_unit_and_enough_digits(low, high, unit, text):
    assert range_text(low, high, unit) == text


def test_the_axis_counts_back_when_live_and_is_a_clock_in_a_replay():
    assert ticks(500, 10, 140, None) == [(500, "now"), (495, "−5 s"), (490, "−10 s")]
    assert ticks(167, 10, 140, 100) == [(160, "1:00"), (165, "1:05")]
    assert ticks(101, 10, 140, 100) == [(100, "0:00")]


@pytest.fixture
def view(qtbot):
    """A minute of EEG whose electrodes swing by 10, 20, 30 and 40 µV, and half a minute at 72 bpm."""
    times_s = np.arange(60 * 256) / 256
    waves = np.sin(2 * np.pi * 8 * times_s)[:, None] * [10, 20, 30, 40]
    streams = [
        Stream(StreamInfo("muse_eeg", "EEG", catalog.EEG, 256), times_s, waves),
        Stream(
            StreamInfo("band_hr", "HR", catalog.HEART_RATE, 1), np.arange(30.0), np.tile([72.0, 1], (30, 1))
        ),
    ]
    made = TracesView(lambda seconds: streams, zero_s=0)
    qtbot.addWidget(made)
    made.resize(900, 400)
    made.show()
    made.show_until(25)
    return made


@pytest.fixture
def written(view, monkeypatch):
    """Gives the texts that are painted in the plot."""
    texts, draw = [], QPainter.drawText
    monkeypatch.setattr(QPainter, "drawText", lambda *given: texts.append(given[-1]) or draw(*given))

    def now():
        texts.clear()
        view.plot.grab()
        return set(texts)

    return now


def test_a_click_opens_a_row_for_each_electrode_and_another_closes_it(view, written, qtbot):
    def click():
        qtbot.mouseClick(
            view.plot.canvas, Qt.MouseButton.LeftButton, pos=view.plot.row_box(0).center().toPoint()
        )

    assert {"EEG", "TP9", "AF7", "AF8", "TP10", "−40 to 40 µV", "72 bpm"} <= written()
    click()
    assert {"−10 to 10 µV", "−20 to 20 µV", "−30 to 30 µV", "−40 to 40 µV", "TP10"} <= written()
    click()
    assert "−10 to 10 µV" not in written()


def test_zooming_changes_the_axis(view, written, user):
    assert {"0:16", "0:24"} <= written()
    user.click(view, "Zoom in")
    assert "0:16" not in written()
    for _ in range(3):
        user.click(view, "Zoom out")
    assert "0:00" in written()


def test_the_heart_rate_goes_at_once_where_it_is_not_known(view, written, user):
    user.wait(lambda: "72 bpm" in view.heart.text())
    view.show_until(50)
    assert view.heart.text() == "Heart rate –"
    assert "no data" in written()
