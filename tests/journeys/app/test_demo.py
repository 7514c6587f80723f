"""The demo, which runs in real time: from the command with and without a window, and from the app."""

import tomllib

import pandas as pd
import pytest

from tests.support.desktop import Desktop
from tests.support.outside import Page, WindowsFile, events_in, xdf_streams

OUTPUTS = "data/P1/1/part-001.xdf", "windows.h5", "edugage/preprocessed_data", "report.html"
MODALITIES = [
    "eeg",
    "ecg",
    "ppg",
    "eda",
    "eye",
    "imu_muse",
    "imu_esense",
    "hr",
    "ring_ppg",
    "ring_temp",
    "ring_imu",
]


def check_outputs(folder, told, ratings):
    for name in OUTPUTS:
        assert str((folder / name).resolve()) in told
    answers = events_in(xdf_streams(folder / OUTPUTS[0]), "answer")
    windows = WindowsFile(folder / "windows.h5")
    exported = pd.read_csv(folder / OUTPUTS[2] / "P1" / "1_1_supervised_windows.csv")
    assert [int(event["answer"]) for event in answers] == ratings
    assert list(windows.table.rating) == list(exported.label_5class) == ratings
    assert windows.attrs["simulated"]
    assert [name for name in MODALITIES if not any(windows.present[name])] == []
    assert Page(folder / "report.html").cell("P1", "Ratings") == str(len(ratings))


@pytest.fixture(scope="module", autouse=True)
def headless(engagekit, tmp_path_factory):
    """A demo mostly waits, so all three run side by side."""
    folder = tmp_path_factory.mktemp("headless")
    with engagekit.start("demo", "--headless", cwd=folder) as running:
        yield running, folder / "engagekit-demo"


@pytest.mark.journey("demo")
@pytest.mark.button("Run the demo")
def test_a_watched_demo_runs_by_itself_and_ends_on_its_results(isolated, tmp_path):
    with (
        Desktop(isolated, "demo", "--out", tmp_path, screens=1) as command,
        Desktop(isolated, screens=1) as app,
    ):
        app.press("Run the demo")
        command.wait_to_show("Live signals")
        command.running.wait_to_say("Report:")
        app.wait_to_show("Made from this recording")
        check_outputs(app.documents / "engagekit-demo", " ".join(app.texts()), [2, 4, 3])
        app.close("Made from this recording")
        app.wait_to_show("1 of 1 finished")
        app.quit()
        check_outputs(tmp_path, command.running.finish().stdout, [2, 4, 3])  # nobody is there, so it closes
    (start,) = events_in(xdf_streams(tmp_path / OUTPUTS[0]), "session_start")
    devices = tomllib.loads((tmp_path / "study.toml").read_text(encoding="utf-8"))["devices"]
    (tracker,) = (each["options"] for each in devices if each["device"] == "beam")
    assert [tracker["screen_width"], tracker["screen_height"]] == start["screen_px"]


@pytest.mark.journey("demo --headless")
def test_the_demo_leaves_a_recording_windows_an_export_and_a_report(headless):
    running, folder = headless
    check_outputs(folder, running.finish().stdout, [2, 4, 3])
    (check,) = events_in(xdf_streams(folder / OUTPUTS[0]), "sync_check")
    together = dict.fromkeys(["muse_imu", "polar_acc", "esense_imu", "ring_imu"], 0)
    assert check["lags_s"] == pytest.approx(together, abs=0.15)
