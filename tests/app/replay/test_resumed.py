"""Where a replay opens, and a session in several parts."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
import pyxdf
from PyQt6.QtCore import Qt

from engagekit.probes.data.review import load_review
from engagekit.probes.simulate import simulate_study
from tests.support.sessions import journalled


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    return simulate_study(tmp_path_factory.mktemp("crashed") / "study", 2, 1, 3, 0, ["crash"], ["band"])


@pytest.fixture
def session(crashed, tmp_path):
    return shutil.copytree(crashed, tmp_path / "study") / "data" / "P1" / "1"


def opened(user, window, path):
    window.open_replay(path)
    user.wait(lambda: window.replays[-1].player and window.replays[-1].player.isVisible())
    return window.replays[-1].player


def test_a_part_that_ended_before_any_stimulus_opens_on_the_next_parts(session):
    review = load_review(session / "part-001.xdf")
    later = [stretch for stretch in review.playing if stretch.start_s >= review.parts[1].start_s]
    assert later[0].start_s < replace(review, playing=later).opening_s() < later[0].end_s


def test_it_opens_on_the_lecture_and_plays_through_the_interruption(user, window, session):
    player = opened(user, window, session / "part-001.xdf")
    user.wait(lambda: player.video.isVisible() and "Lecture 1 at 0:02" in player.caption.text())

    listed = [moment.text for moment in player.review.moments]
    assert "Video: Lecture 1" in listed
    assert any(text.startswith("Pre-quiz on Lecture 1: ") for text in listed)
    for answer in journalled(session / "journal.jsonl", "answer"):
        assert any(
            text.startswith(f"Probe {answer['probe_index'] + 1}: {answer['answer']}") for text in listed
        )
    resumed_s = player.review.moments[listed.index("Resumed in part 2")].time_s
    player.seek(resumed_s - 1 - player.replay.start_s)
    assert player.seen.words.text() == "The session was interrupted here."
    assert "bpm" not in player.traces.heart.text()
    player.speed.setCurrentText("16×")
    user.click(player, "Play")
    user.wait(lambda: player.video.isVisible() and player.replay.time_s > resumed_s)


def test_every_sample_is_there_once_and_in_order_whichever_part_is_opened(session):
    stored = []
    for path in sorted(session.glob("part-*.xdf")):
        (eda,), _ = pyxdf.load_xdf(path, [{"name": "band_eda"}], synchronize_clocks=False)
        stored += eda["time_series"][:, 0].tolist()

    for path in (session, session / "part-002.xdf"):
        played = load_review(path).recording["band_eda"]
        assert played.values[:, 0].tolist() == stored
        assert (played.times_s[1:] > played.times_s[:-1]).all()


def test_a_damaged_part_costs_only_itself(session):
    (session / "part-002.xdf").write_text("hello")

    review = load_review(session / "part-001.xdf")

    assert len(review.parts) == 1
    assert any("part-002.xdf is not played" in problem for problem in review.problems)


def test_another_persons_file_in_the_folder_is_not_joined(session, tmp_path):
    (loose := tmp_path / "loose").mkdir()
    shutil.copy(session / "part-002.xdf", loose)
    shutil.copy(session.parents[1] / "P2" / "1" / "part-001.xdf", loose)

    assert [part.recording.participant for part in load_review(loose / "part-001.xdf").parts] == ["P2"]


def test_labels_go_to_each_parts_own_file_and_seconds(user, window, session):
    player = opened(user, window, session / "part-002.xdf")
    player.annotate("ab")
    player.seek(player.review.parts[1].start_s + 7.5 - player.replay.start_s)
    user.press(player, "W", Qt.Key.Key_Home, Qt.Key.Key_Right, "Q")
    window.replays[-1].close()

    for part, second, behaviour in ((1, 5, "On-Task"), (2, 7, "Off-Task")):
        rows = pd.read_csv(session.parents[2] / "annotations" / f"P1_1_part-00{part}_ab.csv")
        assert rows.second[rows.behaviour == behaviour].min() == second
