"""Each example goes from its study file to windows, and gives what its paper's design implies.

They run at their own durations, on the cheapest device, with the fewest people who show the balance. Only
videos and open-ended activities are shorter than published. Results are read without engagekit.
"""

import json
import shutil
from collections import Counter
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit

from engagekit.probes.simulate.lecture import make_lecture
from tests.support.outside import WindowsFile, xdf_streams

EXAMPLES = Path(__file__).parents[1] / "examples"
LOW, HIGH = 1, 2


class Outcome:
    def __init__(self, folder, windows):
        self.folder, self.windows = folder, WindowsFile(windows).table
        self.people = pd.read_csv(folder / "roster.csv")["participant"].tolist()

    def events(self, who, *kinds, session=1):
        lines = (self.folder / f"data/{who}/{session}/journal.jsonl").read_text(encoding="utf-8").splitlines()
        return [event for event in map(json.loads, lines) if event["kind"] in kinds]

    def story(self, who, session=1):
        """Each stimulus, questionnaire and quiz, in order."""
        return [
            f"{e['phase']} {e['topic']}" if e["kind"] == "quiz" else e.get("instrument") or e["topic"]
            for e in self.events(who, "video_start", "questionnaire", "quiz", session=session)
        ]

    def windows_of(self, who, session=1):
        rows = self.windows
        return rows[(rows["participant"] == who) & (rows["session"].astype(int) == session)]

    def assert_tiled(self, who, seconds, expected, session=1):
        """``expected`` has each showing's number of windows and their class. They start with the showing."""
        starts, own = self.events(who, "video_start", session=session), self.windows_of(who, session)
        tiles = [
            (start["time_s"] + seconds * number, rating)
            for start, (count, rating) in zip(starts, expected, strict=True)
            for number in range(1, count + 1)
        ]
        assert own["onset_s"].tolist() == pytest.approx([end_s for end_s, _ in tiles], abs=1e-3)
        assert own["rating"].tolist() == [rating for _, rating in tiles]

    def assert_before(self, who, events, ratings):
        own = self.windows_of(who)
        assert own["onset_s"].tolist() == pytest.approx([event["time_s"] for event in events], abs=1e-3)
        assert own["rating"].tolist() == ratings


@pytest.fixture
def run(cli, tmp_path):
    """Supply what the README asks for, and then check, simulate and cut."""

    def succeed(*arguments):
        ended = cli(*arguments)
        assert ended.returncode == 0, ended.stderr

    def run(name, people, videos_s=(), open_minutes=1, model_from=None):
        study, made, windows = tmp_path / name, tmp_path / f"{name}-simulated", tmp_path / f"{name}.h5"
        shutil.copytree(EXAMPLES / name, study)
        for video, seconds in dict(videos_s).items():
            (study / "videos").mkdir(exist_ok=True)
            make_lecture(study / f"videos/{video}.mp4", seconds, (96, 54), fps=1, audio=False)
        if model_from:
            succeed(
                "train", tmp_path / f"{model_from}.h5", "--model", "ridge", "-o", study / "wandering.model"
            )
        else:
            succeed("check", study)
        document = tomlkit.parse((study / "study.toml").read_text(encoding="utf-8"))
        document["devices"] = [{"device": "band"}]
        (study / "study.toml").write_text(tomlkit.dumps(document), encoding="utf-8")
        succeed("check", study)
        options = "--participants", people, "--assume-minutes", open_minutes, "--jobs", 1
        succeed("simulate", made, "--study", study, *options)
        succeed("windows", made, "-o", windows, "--jobs", 1)
        return Outcome(made, windows)

    return run


def test_the_readme_lists_every_example_and_none_holds_a_binary_file():
    readme = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    folders = [path.parent for path in EXAMPLES.glob("*/study.toml")]
    assert len(folders) == 11
    assert [folder.name for folder in folders if f"`{folder.name}`" not in readme] == []
    assert {file.suffix for folder in folders for file in folder.rglob("*.*")} == {".toml", ".md"}


def test_rated_probes_come_at_each_persons_own_times_between_two_quizzes(run):
    outcome = run("rated-probes", 2, {"lecture": 1800})
    times_s = []
    for who in outcome.people:
        assert outcome.story(who) == ["pre lecture", "lecture", "post lecture"]
        probes, answers = outcome.events(who, "probe"), outcome.events(who, "answer")
        times_s.append([probe["position_s"] for probe in probes])
        assert all(300 <= gap_s <= 600 for gap_s in np.diff([0, *times_s[-1]]))
        assert 1800 - times_s[-1][-1] < 600
        assert {answer["answer"] for answer in answers} <= set("12345")
        outcome.assert_before(who, probes, [int(answer["answer"]) for answer in answers])
    assert set(times_s[0]).isdisjoint(times_s[1])


def test_interpolated_testing_fills_two_by_two_groups_and_labels_by_category(run):
    parts = ["part1", "part2", "part3"]
    outcome = run("interpolated-testing", 4, dict.fromkeys(parts, 300))
    classes = dict.fromkeys(["Everyday things", "How I feel just now", "A daydream"], HIGH)
    classes["Something in the room"] = 0
    cells = []
    for who in outcome.people:
        levels = outcome.events(who, "session_start")[0]["levels"]
        cells.append((levels["pretest"], levels["activity"]))
        stop = {"test": "test", "restudy": "review"}[levels["activity"]]
        lecture = [step for n in "123" for step in (f"part{n}", f"{stop}{n}")]
        before, after = ([f"{phase} {part}" for part in parts] for phase in ("pre", "post"))
        assert outcome.story(who) == [*before, *lecture, "interest", *after]
        asked = [
            {(q["topic"], i) for q in quizzes for i in q["answers"]}
            for quizzes in (outcome.events(who, "quiz")[:3], outcome.events(who, "quiz")[3:])
        ]
        assert len(asked[0] & asked[1]) == (9 if levels["pretest"] == "matching" else 0)
        probes, answers = outcome.events(who, "probe"), outcome.events(who, "answer")
        assert {probe["video"] for probe in probes} == set(parts)
        outcome.assert_before(who, probes, [classes.get(a["answers"]["about"], LOW) for a in answers])
        assert set(outcome.windows_of(who)["activity"]) == {levels["activity"]}
    assert len(set(cells)) == 4
    assert {LOW, HIGH} <= set(outcome.windows["rating"])


def test_self_caught_presses_pause_nothing_and_low_windows_keep_away_from_them(run):
    outcome = run("self-caught", 1, {"lecture": 600})
    assert outcome.story("P1") == ["lecture", "interview"]
    start, end = outcome.events("P1", "video_start", "video_end")[:2]
    assert end["time_s"] - start["time_s"] == pytest.approx(600)
    presses_s = np.array([press["time_s"] for press in outcome.events("P1", "probe_stamp")])
    high, low = (outcome.windows[outcome.windows["rating"] == rating] for rating in (HIGH, LOW))
    assert len(presses_s) > 2
    assert high["onset_s"].tolist() == pytest.approx(presses_s - 2)
    assert len(low) > 10
    assert (low["inferred"].all(), high["inferred"].any()) == (True, False)
    for end_s in low["onset_s"]:
        assert not np.any((presses_s > end_s - 10 - 10 + 1e-3) & (presses_s < end_s + 10 - 1e-3))
        assert start["time_s"] + 10 - 1e-3 <= end_s <= end["time_s"] + 0.1


def test_each_reader_gets_four_easy_and_four_difficult_passages_in_a_balanced_order(run):
    outcome = run("text-difficulty", 8)
    versions, places, neighbours = Counter(), Counter(), Counter()
    for who in outcome.people:
        starts = outcome.events(who, "video_start")
        topics = [start["topic"] for start in starts]
        assert len(set(topics)) == 8
        assert outcome.story(who) == [step for topic in topics for step in (topic, f"post {topic}")]
        assert Counter(start["levels"]["text"] for start in starts) == {"easy": 4, "difficult": 4}
        assert all(start["video"] == f"{start['topic']}-{start['levels']['text']}" for start in starts)
        versions.update(start["video"] for start in starts)
        places.update(enumerate(topics))
        neighbours.update(pairwise(topics))
        probes, answers = outcome.events(who, "probe"), outcome.events(who, "answer")
        assert [probe["video"] for probe in probes] == [start["video"] for start in starts for _ in range(2)]
        outcome.assert_before(who, probes, [HIGH if a["answers"]["away"] == "Yes" else LOW for a in answers])
    assert list(versions.values()) == [4] * 16
    assert (list(places.values()), list(neighbours.values())) == ([1] * 64, [1] * 56)


def test_a_survey_labels_each_of_three_lessons_on_twenty_school_days(run):
    outcome = run("live-classes", 1, open_minutes=2.5)
    assert outcome.story("P1") == ["background"]
    assert sorted(int(path.name) for path in (outcome.folder / "data/P1").iterdir()) == list(range(1, 22))
    for session in range(2, 22):
        assert outcome.story("P1", session) == ["lesson", "survey"] * 3
        surveys = [form["answers"] for form in outcome.events("P1", "questionnaire", session=session)]
        means = [(s["followed"] + s["joined"] + 6 - s["clock"]) / 3 for s in surveys]
        outcome.assert_tiled("P1", 60, [(2, 1 + (mean >= 2.5) + (mean >= 3.5)) for mean in means], session)
    openings = (outcome.events("P1", "session_start", session=n)[0] for n in range(1, 22))
    days = [datetime.fromisoformat(opening["wall_time"]).toordinal() for opening in openings]
    assert set(np.diff(days)) <= {1, 2, 3}
    assert set(outcome.windows["rating"]) == {1, 2, 3}


def test_workload_blocks_come_in_one_order_and_0_back_stands_against_the_rest(run):
    outcome = run("workload-blocks", 2)
    loads = [0, 2, 3, 2, 3, 0]
    for who in outcome.people:
        assert outcome.story(who) == [
            "sleep",
            "rest",
            *(step for n in loads for step in (f"n{n}", "workload")),
        ]
        outcome.assert_tiled(who, 60, [(0, 0), *((5, HIGH if n else LOW) for n in loads)])
        for form in outcome.events(who, "questionnaire")[1:]:
            ratings = list(form["answers"].values())
            assert len(ratings) == 6
            assert set(ratings) <= set(range(0, 101, 5))
            assert form["scores"]["workload"] == pytest.approx(sum(ratings) / 6)


def test_stress_and_amusement_come_in_both_orders_and_only_stress_is_high(run):
    outcome = run("stress-and-amusement", 2, {"funny-clips": 130}, open_minutes=10)
    forms = ["mood", "feeling"]
    steps = {"stress": ["stress", *forms, "strain"], "amusement": ["amusement", *forms]}
    tiles = {"stress": (10, HIGH), "amusement": (2, LOW)}
    orders = set()
    for who in outcome.people:
        story = outcome.story(who)
        first, second = (step for step in story if step in steps)
        orders.add((first, second))
        calming = ["meditation", *forms]
        assert story == ["neutral", *forms, *steps[first], *calming, *steps[second], *calming]
        outcome.assert_tiled(who, 60, [(20, LOW), tiles[first], (7, 0), tiles[second], (7, 0)])
    assert orders == {("stress", "amusement"), ("amusement", "stress")}


def test_the_distracted_pass_repeats_each_persons_own_order_without_tests(run):
    lengths_s = {"stars": 60, "lamps": 70, "immunity": 95, "internet": 30, "heredity": 120}
    outcome = run("attentive-and-distracted", 3, lengths_s)
    orders, question_orders = set(), set()
    for who in outcome.people:
        order = [start["topic"] for start in outcome.events(who, "video_start")[:5]]
        assert sorted(order) == sorted(lengths_s)
        tested = [step for topic in order for step in (f"pre {topic}", topic, f"post {topic}")]
        assert outcome.story(who) == [*tested, "count", *order]
        assert {quiz["out_of"] for quiz in outcome.events(who, "quiz")[1::2]} == {11, 12}
        attentive, distracted = ([(lengths_s[t] // 30, rating) for t in order] for rating in (LOW, HIGH))
        outcome.assert_tiled(who, 30, [*attentive, (0, 0), *distracted])
        orders.add(tuple(order))
        given = outcome.events(who, "form_answer")
        question_orders.add(tuple(each["item"] for each in given if each["step"] == "quiz_post:stars"))
    assert len(orders) > 1
    assert len(question_orders) == 3


def test_only_the_intervention_group_is_sent_back_and_everyone_is_tested_a_week_later(run):
    run("text-difficulty", 4)
    outcome = run("live-intervention", 4, model_from="text-difficulty")
    nudged = Counter()
    for who in outcome.people:
        assert (outcome.story(who), outcome.story(who, 2)) == (["water", "post water"], ["delayed water"])
        first, later = (outcome.events(who, "session_start", session=n)[0] for n in (1, 2))
        gap = datetime.fromisoformat(later["wall_time"]) - datetime.fromisoformat(first["wall_time"])
        assert 6 <= gap.days <= 8
        probes = outcome.events(who, "probe")
        nudges = [probe for probe in probes if probe["trigger"] == "estimate"]
        nudged[first["levels"]["arm"]] += len(nudges)
        assert all(nudge["estimate"] > 0.7 for nudge in nudges)
        assert all(gap_s >= 60 for gap_s in np.diff([nudge["time_s"] for nudge in nudges]))
        pages = [1, *(turn["page"] for turn in outcome.events(who, "page"))]
        assert [a for a, b in pairwise(pages) if b < a] == [n["page"] for n in nudges if n["page"] > 1]
        assert (pages[-1], len(outcome.events(who, "probe_text"))) == (8, len(nudges))
        said = [a["answers"]["away"] for a in outcome.events(who, "answer") if a["instrument"] == "mind"]
        caught = [probe for probe in probes if probe not in nudges]
        assert [probe["page"] for probe in caught] == [4, 8]
        outcome.assert_before(who, caught, [HIGH if answer == "Yes" else LOW for answer in said])
    assert nudged["intervention"] > nudged["control"] == 0
    assert Counter(outcome.windows["arm"]) == {"intervention": 4, "control": 4}


def test_an_outside_tasks_markers_give_its_blocks_and_thirteen_ratings(run):
    outcome = run("outside-task", 1, open_minutes=4)
    assert outcome.story("P1") == ["task"]
    stream = xdf_streams(outcome.folder / "data/P1/1/part-001.xdf")["Task"]
    blocks, probes = [], []
    for (text,), time_s in zip(stream["time_series"], stream["time_stamps"], strict=True):
        word, *rest = text.split()
        if word == "block":
            blocks += rest
        else:
            ratings = dict(pair.split("=") for pair in rest)
            assert len(ratings) == 13
            probes.append({"time_s": time_s, "load": blocks[-1], "focus": int(ratings["focus"])})
    assert blocks in (["0-back", "1-back"] * 2, ["1-back", "0-back"] * 2)
    assert {probe["focus"] for probe in probes} <= set(range(1, 11))
    outcome.assert_before("P1", probes, [probe["focus"] for probe in probes])
    assert outcome.windows["load"].tolist() == [probe["load"] for probe in probes]
    assert outcome.events("P1", "probe") == []
