"""The replay of pages and activities."""

from engagekit.probes.data.review import load_review
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from tests.support.designs import reading_study, simulated, task_study
from tests.support.sessions import journalled


def opened(user, window, study):
    window.open_replay(study / "data/P1/1/part-001.xdf")
    user.wait(lambda: window.replays[-1].player and window.replays[-1].player.isVisible())
    return window.replays[-1].player


def seek(player, study, kind, number):
    event = journalled(study / "data/P1/1/journal.jsonl", kind)[number]
    player.seek(event["time_s"] + 0.01 - player.replay.start_s)
    return event


def test_stimuli_that_share_a_title_keep_their_ids(tmp_path):
    titles = {"hard": "Tides", "easy": "Tides", "other": "Rockets", "bare": ""}
    stimuli = [{"id": name, "title": title, "duration_s": 5} for name, title in titles.items()]
    design = {"version": 2, "window_s": 2, "stimuli": stimuli, "blocks": [{"id": "all", "steps": [*titles]}]}
    (tmp_path / "design").mkdir()
    save_study(tmp_path / "design", design)
    study = simulate_study(tmp_path / "study", 1, study=tmp_path / "design")
    listed = [moment.text for moment in load_review(next(study.rglob("*.xdf"))).moments]
    assert listed == [f"Activity: {name}" for name in ("hard", "easy", "Rockets", "bare")]


def test_the_page_that_was_being_read_is_on_show(user, window, tmp_path):
    study = simulated(reading_study, tmp_path, participants=1)
    player = opened(user, window, study)
    pages = player.seen.pages

    for number in (-1, 2):
        turn = seek(player, study, "page", number)
        assert pages.isVisible()
        assert pages.text.toPlainText().startswith(f"Page {turn['page']}.")
        assert turn["video"][:-2] in pages.text.toPlainText()
    seek(player, study, "probe", 0)
    assert "paused to ask “Had it wandered?”" in player.caption.text()
    answer = seek(player, study, "answer", 0)
    assert f"Probe 1: away = {answer['answers']['away']} after" in player.moments.currentItem().text(1)
    seek(player, study, "form_answer", 0)
    assert not pages.isVisible()


def test_an_activity_shows_the_text_that_it_had_then(user, window, tmp_path):
    study = simulated(task_study, tmp_path, participants=1)
    (study / "study.toml").unlink()
    player = opened(user, window, study)

    seek(player, study, "video_start", 2)
    assert (player.seen.words.isVisible(), player.seen.words.text()) == (True, "+")
    seek(player, study, "video_start", 3)
    assert "Another program" in player.seen.words.text()
    listed = [moment.text for moment in player.review.moments]
    form, stamp = seek(player, study, "questionnaire", 1), seek(player, study, "probe_stamp", 0)
    assert "Activity: n2 (load = 2-back)" in listed
    assert f"Probe 1 (task): focus = {stamp['answers']['focus']}" in listed
    assert stamp["marker"] not in listed
    assert any("hard = {hard}, calm = {calm}; score".format(**form["answers"]) in text for text in listed)
