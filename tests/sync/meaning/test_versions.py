"""A study is changed between participants, and the commands are asked what became of the data."""

import hashlib
import json
import re
import shutil
import threading
import time

import h5py
import pandas as pd
import pytest
from msgspec.structs import replace

from engagekit.acquisition.schedule import ReplaySchedule
from engagekit.core import stimuli
from engagekit.core.event_kinds import Note
from engagekit.core.recording import Recording, events_stream
from engagekit.probes.data.review import load_review
from engagekit.probes.session import forms, session
from engagekit.probes.session.shown import videos_shown
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study
from engagekit.sync import meaning
from engagekit.sync.reading import read_recording
from tests.support.handmade import eeg, opening, save
from tests.support.recorded import at, record
from tests.support.sittings import sit
from tests.support.studies import clip, journal_of, make_study, video

AGE = {"text": "How old are you?", "kind": "number"}
TIRED = {"text": "How tired are you?", "low": "Fresh", "high": "Worn out"}
COFFEE = {"text": "Coffee today?", "options": ["Yes", "No"]}
SNOW = {"text": "What feeds a glacier?", "options": ["Snow", "Rivers"], "correct": "Snow"}
MELT = {"text": "What shrinks it?", "options": ["Heat", "Wind"], "correct": "Heat"}
KNOWS = {SNOW["text"]: "Snow", MELT["text"]: "Heat"}


def ask(study, *items, **more):
    save_study(study, {"questionnaires": [{"id": "about", "items": list(items), **more}]})


def lecture(study, quiz=(), probes_s=(1, 2)):
    save_study(study, {"videos": [{"file": "a.mp4", "probes_s": list(probes_s), "quiz": list(quiz)}]})


def replace_video(study, seconds=3):
    shutil.copy(clip(seconds), study / "a.mp4")


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study").folder


@pytest.fixture
def warnings(cli, study):
    def changes():
        problems = json.loads(cli("check", study, "--json").stdout)["problems"]
        return {p["key"]: p["message"] for p in problems if "is not what" in p["message"]}

    return changes


def declare(study, text):
    """Paste the lines that a command offered."""
    lines = re.findall(r'add "(.+?)" to the list', text)
    assert lines, text
    save_study(study, {"same": [*load_study(study).same, *lines]})


@pytest.fixture
def bids(cli, study, tmp_path):
    def table(pattern, *inputs):
        shutil.rmtree(out := tmp_path / "bids", ignore_errors=True)
        done = cli("export", *(inputs or [study]), "--format", "bids", "-o", out, "-j", 1)
        assert done.returncode == 0, done.stderr
        tables = [pd.read_csv(path, sep="\t", dtype=str) for path in sorted(out.rglob(pattern))]
        return pd.concat(tables).fillna("")

    return table


@pytest.fixture
def windows(cli, tmp_path):
    def cut(*inputs):
        """Each window's video, or the refusal."""
        done = cli("windows", *inputs, "-o", tmp_path / "w.h5", "--force", "-j", 1)
        if done.returncode:
            return done.stderr
        with h5py.File(tmp_path / "w.h5") as file:
            return file["windows/video"].asstr()[:].tolist()

    return cut


@pytest.fixture
def as_first_released(monkeypatch):
    """Sessions store no wording, hash or key until ``undo`` is called."""
    describe, result = session.describe_session, forms.Form.result
    gone = "probe_question distracted_label questionnaires questionnaire_headings quizzes probes_s stimuli"

    def unkeyed(form, answers):
        return replace(made, correct=None) if (made := result(form, answers)).kind == "quiz" else made

    with monkeypatch.context() as patch:
        patch.setattr(
            session, "describe_session", lambda *a: replace(describe(*a), **dict.fromkeys(gone.split()))
        )
        patch.setattr(forms.Form, "result", unkeyed)
        patch.setattr(session.Hasher, "playing", lambda *_: None)
        yield patch


def part(study, participant, number=1):
    return read_recording(study / "data" / participant / "1" / f"part-00{number}.xdf")


def test_items_without_ids_keep_their_column_and_never_share_one(study, bids, warnings):
    ask(study, AGE, TIRED)
    sit(study, "P1", {AGE["text"]: 34, TIRED["text"]: 2})
    ask(study, TIRED, AGE)
    assert warnings() == {}
    sit(study, "P2", {AGE["text"]: 51, TIRED["text"]: 5})
    ask(study, COFFEE, AGE)
    assert "kept apart from theirs, as q1_v2" in warnings()["questionnaires[1].items[1].text"]
    sit(study, "P3", {AGE["text"]: 27, COFFEE["text"]: "No"})

    table = bids("about.tsv")
    assert table[["q1", "q2", "q1_v2"]].to_numpy().tolist() == [
        ["34", "2", ""],
        ["51", "5", ""],
        ["27", "", "No"],
    ]
    assert list(bids("about.tsv", study / "data" / "P3"))[1:] == ["q1_v2", "q1"]
    assert [(item.id, item.text) for item in part(study, "P2").info.questionnaires["about"]] == [
        ("q2", TIRED["text"]),
        ("q1", AGE["text"]),
    ]
    assert part(study, "P1").problems == []
    assert "is named q1_v2" in part(study, "P3").problems[0]


def test_words_asked_twice_follow_the_question_before_them(study):
    why = {"text": "Why?", "kind": "text"}
    ask(study, TIRED, why, COFFEE, why)
    sit(study, "P1")
    ask(study, COFFEE, why, TIRED, why)
    sit(study, "P2")
    assert [item.id for item in part(study, "P2").info.questionnaires["about"]] == ["q3", "q4", "q1", "q2"]


def test_a_corrected_typo_is_pooled_once_declared_but_a_later_change_is_not(study, bids, warnings):
    ask(study, {"text": "Cofee today?", "options": ["Yse", "No"]})
    sit(study, "P1", {"Cofee today?": "Yse"})
    ask(study, COFFEE)
    sit(study, "P2", {COFFEE["text"]: "Yes"})
    assert list(bids("about.tsv"))[1:] == ["q1", "q1_v2"]

    declare(study, *warnings().values())
    assert warnings() == {}
    assert bids("about.tsv")["q1"].tolist() == ["Yes", "Yes"]
    ask(study, COFFEE, when="after")
    assert "P1, P2 had (asked: before the lectures" in warnings()["questionnaires[1].items[1].text"]


def test_ratings_of_two_questions_are_refused_until_declared_the_same(
    study, cli, tmp_path, windows, warnings
):
    sit(study, "P1")
    save_study(study, {"probe": {"question": "How focused were you?"}})
    assert "not what P1 had" in warnings()["probe.question"]
    assert [change.people for change in sit(study, "P2")] == [("P1",)]
    assert sit(study, "P3") == []

    refusal = windows(study)
    assert re.search(r"P1.*How difficult.*\n.*P2.*How focused", refusal)
    assert windows(study / "data" / "P2", study / "data" / "P3") == ["a"] * 4
    exported = cli("export", study, "--format", "bids", "-o", tmp_path / "bids", "-j", 1)
    assert (exported.returncode, "How focused" in exported.stderr) == (2, True)
    declare(study, refusal)
    assert windows(study) == ["a"] * 6
    assert part(study, "P1").info.probe_question.text == "How focused were you?"


def test_different_numbers_of_levels_can_never_be_the_same(study, cli, windows, warnings):
    sit(study, "P1")
    save_study(study, {"probe": {"levels": 7}})
    assert "levels: 5 before, 7 now" in warnings()["probe.question"]
    assert "`same`" not in warnings()["probe.question"]
    sit(study, "P2")
    marks = [part(study, who).info.versions["the probe question"][0] for who in ("P1", "P2")]
    file = study / "study.toml"
    file.write_text(f'same = ["{" = ".join(marks)}"]\n{file.read_text(encoding="utf-8")}', encoding="utf-8")

    checked = cli("check", study)
    assert (checked.returncode, "never be the same" in checked.stderr) == (2, True)
    assert "P2" in windows(study)


def test_a_replaced_video_is_kept_apart_whichever_part_of_the_study_is_read(study, windows, bids, warnings):
    first = hashlib.sha256((study / "a.mp4").read_bytes()).hexdigest()
    sit(study, "P2")
    replace_video(study)
    assert "not what P2 had" in warnings()["videos[1].file"]
    sit(study, "P1")

    assert journal_of(study, "P2")[0].data["stimuli"]["a"]["sha256"] == first
    assert windows(study) == ["a_v2", "a_v2", "a", "a"]
    assert windows(study / "data" / "P1") == ["a_v2", "a_v2"]
    assert set(bids("sub-P1*_events.tsv")["video"]) - {""} == {"a_v2"}
    declare(study, *warnings().values())
    assert windows(study) == ["a"] * 4


def test_the_file_that_each_person_watched_is_found_again(study):
    sit(study, "P1")
    save_study(study, {"videos": [video(study, "recut", 3, [1, 2], id="a")]})
    sit(study, "P2")
    first, second, today = part(study, "P1"), part(study, "P2"), load_study(study)
    assert (videos_shown(today, first)["a"].name, first.problems) == ("a.mp4", [])
    assert videos_shown(today, second)["a_v2"].name == "recut.mp4"

    (study / "a.mp4").unlink()
    assert videos_shown(today, first)["a"].name == "recut.mp4"
    assert "has been replaced since" in first.problems[0]


def test_a_journal_that_ends_early_does_not_hide_a_replaced_video(study):
    sit(study, "P1")
    replace_video(study)
    sit(study, "P2")
    journal = study / "data" / "P2" / "1" / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    assert part(study, "P2").info.videos == ("a_v2",)


def test_a_video_replaced_before_the_resume_is_caught(study, windows):
    sit(study, "P1", probes=1)
    replace_video(study)
    assert [(change.new.subject, change.people) for change in sit(study, "P1")] == [("video", ("P1",))]
    assert windows(study) == ["a", "a_v2"]


def test_a_large_video_is_hashed_once_while_the_session_runs(study, tmp_path, monkeypatch):
    monkeypatch.setattr(stimuli, "cache_folder", lambda name: tmp_path / name)
    with (study / "a.mp4").open("ab") as file:
        file.write(bytes(5 * 2**20))
    whole, started, reads = stimuli._sha256, threading.Event(), []

    def slow(path, progress):
        reads.append(path)
        assert started.wait(60)
        return whole(path, progress)

    monkeypatch.setattr(stimuli, "_sha256", slow)
    running = session.Session(load_study(study), "P1", session.SessionOptions())
    running.begin()
    started.set()
    deadline = time.monotonic() + 60
    while not journal_of(study, "P1", "stimulus") and time.monotonic() < deadline:
        running.journal.flush()
    running.close()
    sit(study, "P2")

    expected = hashlib.sha256((study / "a.mp4").read_bytes()).hexdigest()
    assert [event.data["file"]["sha256"] for event in journal_of(study, "P1", "stimulus")] == [expected]
    assert (journal_of(study, "P2")[0].data["stimuli"]["a"]["sha256"], len(reads)) == (expected, 1)


def test_a_changed_key_keeps_scores_apart_or_rescores_them(study, bids, windows, warnings):
    def scores():
        table = bids("*acq-post_beh.tsv")
        return table[table["response"] == "Snow"][["video", "item", "quiz_score"]].to_numpy().tolist()

    lecture(study, [SNOW | {"correct": "Rivers"}, MELT])
    sit(study, "P1", KNOWS)
    lecture(study, [SNOW, MELT])
    (warning,) = warnings().values()
    assert "right answer: “Rivers” before, “Snow” now" in warning
    declare(study, warning)
    assert scores() == [["a", "q1", "2"]]  # before anyone has had the corrected key

    save_study(study, {"same": []})
    sit(study, "P2", KNOWS)
    assert scores() == [["a", "q1", "1"], ["a_quiz2", "q1_v2", "2"]]
    assert windows(study) == ["a"] * 4
    declare(study, warning)
    assert scores() == [["a", "q1", "2"], ["a", "q1", "2"]]


def test_the_report_does_not_average_the_gains_of_two_quizzes(study, cli, tmp_path, warnings):
    lecture(study, [SNOW, MELT])
    sit(study, "P1", KNOWS)
    lecture(study, [MELT, SNOW])
    sit(study, "P2", KNOWS)
    lecture(study, [SNOW])
    assert "questions: q1, q2 before, q1 now" in warnings()["videos[1].quiz"]
    sit(study, "P3")

    assert cli("report", study, "-o", tmp_path / "r.html", "-j", 1).returncode == 0
    text = " ".join(re.sub("<[^>]+>", " ", (tmp_path / "r.html").read_text(encoding="utf-8")).split())
    assert " a 2 2.00 +1.00 a_quiz2 1 2.00 +0.00" in text


def test_moved_probes_are_warned_of_and_split_nothing(study, windows, warnings):
    sit(study, "P1")
    lecture(study, probes_s=[1.2, 2.3])
    assert "seconds: 1, 2 before, 1.2, 2.3 now" in warnings()["videos[1].probes_s"]
    sit(study, "P2")
    assert windows(study) == ["a"] * 4


def test_a_new_introduction_takes_no_question_for_its_neighbour_in_nearly_the_same_words(study, cli):
    items = [TIRED | {"text": f"How tired were you in part {number}?"} for number in (1, 2, 3)]
    ask(study, *items)
    sit(study, "P1")
    ask(study, *items, intro="Think of today.")
    problems = json.loads(cli("check", study, "--json").stdout)["problems"]
    changes = [problem["message"] for problem in problems if "is not what" in problem["message"]]
    assert len(changes) == 3
    assert all("(introduction: none before, “Think of today.” now)" in change for change in changes)


def test_settings_that_are_not_asked_change_nothing(study, warnings):
    ask(study, AGE, COFFEE)
    sit(study, "P1")
    ask(study, AGE | {"text": " How old  are you? "}, COFFEE | {"options": ["No", "Yes"]}, title="You")
    same = ["probe: scale5-00000000 = scale5-11111111"]
    save_study(study, {"signals": ["Data=eeg:uV"], "shifts": ["Data=-0.1"], "same": same, "title": "New"})
    assert (warnings(), sit(study, "P2")) == ({}, [])
    assert [item.id for item in part(study, "P2").info.questionnaires["about"]] == ["q1", "q2"]


def test_one_id_for_two_videos_in_two_studies_is_refused(study, tmp_path, windows):
    other = make_study(tmp_path / "other", videos=[video(tmp_path / "other", "a", 3, [1, 2])]).folder
    sit(study, "P1")
    sit(other, "Q1")
    refusal = windows(study, other)
    assert "The video a is not the same for everyone" in refusal
    declare(other, refusal)
    assert windows(study, other) == ["a"] * 4


def test_sessions_of_the_first_release_get_their_wording_from_the_file_they_kept(
    study, as_first_released, bids, windows
):
    save_study(study, {"probe": {"question": "How focused were you?", "low": "Not at all"}})
    ask(study, AGE, title="You")
    lecture(study, [SNOW | {"correct": "Rivers"}])
    sit(study, "P1", {AGE["text"]: 34})
    ask(study, TIRED)
    replace_video(study)
    sit(study, "P2", {TIRED["text"]: 4})
    as_first_released.undo()
    lecture(study, [SNOW])
    sit(study, "P3", {TIRED["text"]: 1})

    assert "probe_question" not in journal_of(study, "P1")[0].data
    info = part(study, "P1").info
    asked = info.probe_question
    assert (asked.text, asked.low, asked.high) == ("How focused were you?", "Not at all", "A struggle")
    assert (info.questionnaire_headings["about"].title, info.quizzes["a"][0].text) == ("You", SNOW["text"])
    assert "distracted me" in info.distracted_label
    assert bids("about.tsv")[["q1", "q1_v2"]].to_numpy().tolist() == [["34", ""], ["", "4"], ["", "1"]]
    assert windows(study) == ["a"] * 2 + ["a_v2"] * 4
    assert list(part(study, "P3").info.quizzes) == ["a_v2_quiz2"]


def test_notes_and_right_answers_are_never_among_the_markers(study):
    lecture(study, [SNOW])
    running = session.Session(load_study(study), "P1", session.SessionOptions())
    running.begin()
    running.record(Note("seems hung over"))
    running.close()
    sit(study, "P1", KNOWS)

    markers = b"".join(path.read_bytes() for path in study.glob("data/P1/1/*.xdf"))
    assert (b"glacier" in markers, b"hung over" in markers, b"correct" in markers) == (True, False, False)
    assert [e.data["text"] for e in part(study, "P1").events if e.kind == "note"] == ["seems hung over"]


@pytest.mark.parametrize("written", ["{key} = 1", "[{key}]", "x = {{{key} = 1}}", "x = [\n{{{key} = 1}}]"])
def test_check_refuses_a_key_of_80_kb(study, cli, written):
    (study / "study.toml").write_text(written.format(key=".".join("a" * 40_000)), encoding="utf-8")
    checked = cli("check", study)
    assert (checked.returncode, "nested too deeply" in checked.stderr) == (2, True)


def test_replay_finds_a_video_under_its_later_name(study):
    sit(study, "P1")
    replace_video(study)
    sit(study, "P2")
    review = load_review(study / "data/P2/1/part-001.xdf")
    shown, *_ = review.on_screen(review.playing[0].start_s)
    assert (shown, review.videos[shown].name) == ("a_v2", "a.mp4")


def test_notes_among_the_markers_of_an_earlier_recording_are_not_replayed(tmp_path):
    events = [*opening("P1"), at(1, "note", text="seems hung over")]
    path = save(Recording([eeg(seconds=2), events_stream(events)]), tmp_path / "earlier.xdf")
    assert b"hung over" in path.read_bytes()
    published = str(ReplaySchedule(read_recording(path)).streams["engagekit_events"].values.tolist())
    assert ("session_start" in published, "hung over" in published) == (True, False)


def test_a_batch_looks_through_its_study_once(tmp_path, windows, monkeypatch):
    for person in ("P1", "P2", "P3"):
        record(tmp_path / "study", person, videos=["tides"])
    look, looks = meaning.sessions_in, []
    monkeypatch.setattr(meaning, "sessions_in", lambda data: looks.append(data) or look(data))
    assert (len(windows(tmp_path / "study")), len(looks)) == (6, 1)
