import json

import numpy as np
import pandas as pd
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QInputDialog

from engagekit.analysis.trained import predict, train
from engagekit.probes.simulate import simulate_study
from engagekit.sync.windows import write_windows
from tests.support.studies import frame_number


def opened(user, window, path):
    window.open_replay(path)
    user.wait(lambda: window.replays[-1].player)
    return window.replays[-1].player


def frame_on_screen(video):
    video.setFixedSize(320, 180)
    image = video.grab().toImage().convertToFormat(QImage.Format.Format_RGB888)
    return frame_number(
        np.frombuffer(image.bits().asstring(image.sizeInBytes()), np.uint8).reshape(180, 320, 3)
    )


def journal(study, kind):
    lines = (study / "data" / "P1" / "1" / "journal.jsonl").read_text(encoding="utf-8").splitlines()
    return [event for event in map(json.loads, lines) if event["kind"] == kind]


def test_seeking_shows_the_frame_and_answer_of_that_moment(user, window, study, qtbot):
    player = opened(user, window, study / "data" / "P1" / "1" / "part-001.xdf")
    probe, answer = journal(study, "probe")[1], journal(study, "answer")[1]

    player.seek(probe["time_s"] + 0.2 - player.replay.start_s)
    user.wait(lambda: frame_on_screen(player.video) == int(probe["position_s"] * 2))
    assert "paused" in player.caption.text()
    assert any(m.text.startswith(f"Probe 2: {answer['answer']} after") for m in player.review.moments)
    assert len(player.review.gaps_s["polar_ecg"]) > 0

    qtbot.mouseClick(
        player.overview, Qt.MouseButton.LeftButton, pos=QPoint(round(player.overview.x_of(40)), 30)
    )
    assert player.elapsed_s == pytest.approx(40, abs=0.2)
    user.wait(
        lambda: frame_on_screen(player.video) == int(player.review.on_screen(player.replay.time_s)[1] * 2)
    )

    player.speed.setCurrentText("16×")
    user.click(player, "Play")
    user.wait(lambda: player.elapsed_s > 45 and player.video.position_s > 32)
    assert player.replay.speed == 16


def test_keys_write_help_labels_and_a_second_sitting_carries_on(user, window, study, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("ab", True))
    for keys in (
        ["Q", "2", Qt.Key.Key_Right, "W", Qt.Key.Key_Right, "4"],
        [Qt.Key.Key_Right] * 2 + [Qt.Key.Key_Backspace, Qt.Key.Key_Right, "N"],
    ):
        player = opened(user, window, study / "data" / "P1" / "1" / "part-001.xdf")
        user.click(player, "Annotate…")
        player.seek(0.5)
        user.press(player, *keys)
        window.replays[-1].close()

    rows = pd.read_csv(study / "annotations" / "P1_1_part-001_ab.csv").set_index("second")
    assert rows.loc[[4, 5, 14, 15], ["behaviour", "affect"]].values.tolist() == [
        ["On-Task", "Calm/Satisfied"],
        ["Off-Task", "Calm/Satisfied"],
        ["Off-Task", "Calm/Satisfied"],
        ["Not-Visible", "Not-Visible"],
    ]
    assert set(zip(rows.participant, rows.annotator, strict=True)) == {("P1", "ab")}


def test_a_bare_video_can_be_watched(user, window, study):
    player = opened(user, window, study / "videos" / "lecture-1.mp4")

    player.seek(30.2)

    user.wait(lambda: frame_on_screen(player.video) == 60)


def test_a_trained_model_gives_a_running_estimate(user, window, study, tmp_path):
    write_windows([study], tmp_path / "windows.h5", jobs=1)
    train(tmp_path / "windows.h5", tmp_path / "ridge.model", "ridge")
    player = opened(user, window, study / "data" / "P1" / "1" / "part-001.xdf")
    player.seek(journal(study, "probe")[0]["time_s"] - player.replay.start_s)

    user.will_choose(tmp_path / "ridge.model")
    user.click(player, "Live estimate…")

    user.wait(lambda: player.estimate.text.text().startswith("Estimate"))
    assert "simulated model" in player.estimate.text.text()


@pytest.mark.parametrize("file", ["part-001.xdf", "part-002.xdf"])
def test_a_replayed_part_finds_the_baseline_in_the_part_before(user, window, tmp_path, file):
    study = simulate_study(tmp_path / "rested", 2, 1, 4, faults=["crash"], devices=["band"], baseline_s=50)
    write_windows([study], tmp_path / "windows.h5", jobs=1)
    trained = train(tmp_path / "windows.h5", tmp_path / "ridge.model", "ridge", normalise="baseline")
    last = predict(trained, tmp_path / "windows.h5").query("participant == 'P1'").iloc[-1]
    player = opened(user, window, study / "data" / "P1" / "1" / file)
    player.seek(last.onset_s + player.review.parts[1].shift_s - player.replay.start_s)

    user.will_choose(trained.path)
    user.click(player, "Live estimate…")

    user.wait(lambda: player.estimate.text.text().startswith("Estimate"))
    assert player.replay.recent("engagekit_estimate", 1).values[0, 0] == pytest.approx(
        last.estimate, abs=1e-4
    )


def test_other_labs_recordings_open_with_their_markers(user, window, shared):
    player = opened(user, window, shared("data/xdf/minimal.xdf"))

    player.seek(1)

    assert "Hello" in [moment.text for moment in player.review.moments]
    assert not player.video.isVisible()
    assert not player.grab().isNull()


def test_a_file_that_is_no_recording_is_explained(user, window, tmp_path):
    (path := tmp_path / "a.xdf").write_text("hello")
    window.open_replay(path)

    user.wait(lambda: "XDF" in window.replays[0].waiting.text())
    assert window.replays[0].player is None


def test_closing_with_labels_that_cannot_be_saved_asks_first(user, window, study):
    (study / "annotations").touch()  # no folder can be made here
    player = opened(user, window, study / "data" / "P1" / "1" / "part-001.xdf")
    player.annotate("ab")
    user.click(player, "Q  On-Task")
    (replay,) = window.replays

    replay.close()
    user.click(replay, "Cancel")
    assert replay.isVisible()
    replay.close()
    user.click(replay, "Discard them")
    assert window.replays == []
