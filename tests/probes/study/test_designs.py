"""The steps that whole study files give, and that stored files still give what they gave."""

import json
import re
import shutil
from pathlib import Path

import pytest

from engagekit.core.roster import read_roster
from engagekit.probes.session.steps import steps_for
from engagekit.probes.study import roster
from engagekit.probes.study.allocation import Allocator, Assignment
from engagekit.probes.study.file import examine, load_study

STORED = Path(__file__).parents[2] / "stored"
QUIZ = """items = [
  {text = "Now?", options = ["a", "b"], correct = "a"},
  {text = "Later?", options = ["a", "b"], correct = "b", part = "late"},
]"""
LECTURE = """
factors = [{id = "activity", levels = ["test", "restudy"]}]
label = {from = "thought.about", positive = ["Else"], ignore = ["Noise"]}
stimuli = [
  {file = "part1.mp4"},
  {file = "part2.mp4", quiz = [{text = "Which?", options = ["Mean", "Median"], correct = "Median"}]},
  {id = "review", pages = "review.md", only = {activity = "restudy"}},
]
questionnaires = [
  {id = "check", only = {activity = "test"}, items = [{text = "?", options = ["3", "6"], correct = "3"}]},
  {id = "thought", items = [{id = "about", text = "About?", options = ["Lecture", "Else", "Noise"]}]},
]
probes = [{id = "sample", on = "interval", every_s = [60, 120], ask = "thought"}, {id = "caught", on = "key"}]
blocks = [
  {id = "first", steps = ["part1"], probes = ["sample", "caught"]},
  {id = "stop", steps = ["check", "review"]},
  {id = "second", over = ["part2"], steps = ["play", "quiz"], probes = ["sample", "caught"]},
]"""
READING = """
live_model = "reading.model"
label = {from = "mind.away", positive = ["Yes"]}
sessions = [{id = "lab"}, {id = "week", after_days = [6, 8]}]
factors = [{id = "text", assign = "within", levels = ["e", "h"]}, {id = "arm", levels = ["live", "control"]}]
stimuli = [
  {topic = "bees", pages = "bees-e.md", only = {text = "e"}, probe_pages = [2], quiz = "quiz.toml"},
  {topic = "bees", pages = "bees-h.md", only = {text = "h"}, probe_pages = [2], quiz = "quiz.toml"},
  {topic = "tides", pages = "tides-e.md", only = {text = "e"}, probe_pages = [3], quiz = "quiz.toml"},
  {topic = "tides", pages = "tides-h.md", only = {text = "h"}, probe_pages = [3], quiz = "quiz.toml"},
]
questionnaires = [
  {id = "mind", items = [{id = "away", text = "Wandered?", options = ["No", "Yes"]}]},
  {id = "explain", items = [{text = "Explain.", kind = "text"}]},
]
probes = [
  {id = "turn", on = "cues", ask = "mind"},
  {id = "nudge", on = "estimate", above = 0.7, gap_s = 90, ask = "explain", back = 1, only = {arm = "live"}},
]
blocks = [
  {id = "read", over = ["bees", "tides"], steps = ["play", "quiz", "break"], probes = ["turn", "nudge"]},
  {id = "recall", session = "week", over = ["bees", "tides"], steps = ["quiz:late"]},
]"""
OUTSIDE_TASK = """
lsl_streams = ["Task"]
label = {from = "load", positive = ["2-back"], ignore = ["rest"]}
factors = [{id = "load", assign = "set", levels = ["rest", "0-back", "2-back"]}]
stimuli = [
  {id = "rest", text = "+", duration_s = 120, set = {load = "rest"}},
  {id = "n0", external = true, until = "operator", set = {load = "0-back"}},
  {id = "n2", external = true, until = "operator", set = {load = "2-back"}},
]
questionnaires = [{id = "workload", items = [{text = "Hard?", levels = 21, first = 0, step = 5}]}]
probes = [{id = "task", on = "marker", stream = "Task", match = 'probe focus=(?P<focus>[0-9]+)'}]
[[blocks]]
id = "nback"
over = ["n0", "n2", "n2", "n0"]
order = "fixed"
steps = ["rest", "play", "workload"]
probes = ["task"]"""


def study_of(folder, text):
    (folder / "quiz.toml").write_text(QUIZ, encoding="utf-8")
    study, problems = examine(f"version = 2\n{text}", folder)
    assert [str(problem) for problem in problems] == []
    return study


def people(study, count):
    return [Allocator(study).assignment(slot) for slot in range(1, count + 1)]


def keys(steps):
    return " ".join(step.key for step in steps)


@pytest.mark.parametrize("page", ["designs.md", "study-file.md"])
def test_the_studies_in_the_manual_have_no_mistakes_and_no_warnings(tmp_path, page):
    text = (Path(__file__).parents[3] / "docs" / page).read_text(encoding="utf-8")
    studies = re.findall(r"```toml\nversion = 2\n(.*?)```", text, re.DOTALL)

    assert studies
    assert all(study_of(tmp_path, each).stimuli for each in studies)


def test_a_lecture_with_a_test_for_one_group_and_a_review_for_the_other(tmp_path):
    study = study_of(tmp_path, LECTURE)

    by_group = {each.levels["activity"]: steps_for(study, each) for each in people(study, 2)}

    assert {group: keys(steps) for group, steps in by_group.items()} == {
        "test": "instructions video:part1 questionnaire:check video:part2 quiz_post:part2 end",
        "restudy": "instructions video:part1 video:review video:part2 quiz_post:part2 end",
    }
    assert [rule.id for rule in by_group["test"][3].rules] == ["sample", "caught"]


def test_reading_with_a_prompt_for_one_group_and_a_test_a_week_later(tmp_path):
    study = study_of(tmp_path, READING)

    for each in people(study, 8):
        a, b = each.playlist
        lab, week = steps_for(study, each), steps_for(study, each, 2)
        assert keys(lab) == f"instructions video:{a} quiz_post:{a} break:{b} video:{b} quiz_post:{b} end"
        assert [(s.subject, s.phase, s.quiz_part, s.levels["text"]) for s in week[:-1]] == [
            (name, "delayed", "late", name[-1]) for name in (a, b)
        ]
        assert [rule.id for rule in lab[1].rules] == ["turn", "nudge"][: 1 + (each.levels["arm"] == "live")]


def test_an_outside_task_whose_blocks_repeat(tmp_path):
    study = study_of(tmp_path, OUTSIDE_TASK)

    steps = steps_for(study, people(study, 1)[0])

    assert keys(steps) == (
        "start_check instructions video:rest video:n0 questionnaire:workload "
        "video:rest#2 video:n2 questionnaire:workload#2 video:rest#3 video:n2#2 questionnaire:workload#3 "
        "video:rest#4 video:n0#2 questionnaire:workload#4 devices_off end"
    )
    assert [(step.about, step.levels["load"]) for step in steps if step.subject == "workload"] == [
        ("video:n0", "0-back"),
        ("video:n2", "2-back"),
        ("video:n2#2", "2-back"),
        ("video:n0#2", "0-back"),
    ]


def test_instructions_forms_and_probes_follow_the_level_of_their_round(tmp_path):
    study = study_of(
        tmp_path,
        """
        label = {from = "goal", positive = ["learn"]}
        factors = [{id = "goal", assign = "within", levels = ["learn", "relax"]}]
        stimuli = [
          {id = "do-learn", topic = "brief", pages = "l.md", only = {goal = "learn"}},
          {id = "a", duration_s = 60, only = {goal = ["learn", "relax"]}},
          {id = "do-relax", topic = "brief", pages = "r.md", only = {goal = "relax"}},
          {id = "b", duration_s = 60, only = {goal = ["learn", "relax"]}},
        ]
        questionnaires = [{id = "effort", only = {goal = "learn"}, items = [{text = "?"}]}]
        probes = [{id = "tap", on = "key", ask = "effort"}]
        blocks = [{id = "all", over = ["a", "b"], steps = ["brief", "play", "effort"], probes = ["tap"]}]
        """,
    )

    found = {
        " ".join(step.subject + "*" * len(step.rules) for step in steps_for(study, each) if step.subject)
        for each in people(study, 4)
    }

    assert found == {
        "do-learn* a* effort do-relax b",
        "do-learn* b* effort do-relax a",
        "do-relax a do-learn* b* effort",
        "do-relax b do-learn* a* effort",
    }


def test_a_block_chooses_the_variant_by_the_level_that_it_sets(tmp_path):
    study = study_of(
        tmp_path,
        """
        label = {from = "sound", positive = ["on"]}
        factors = [{id = "sound", assign = "set", levels = ["on", "off"]}]
        sessions = [{id = "day", repeat = 2}, {id = "last"}]
        stimuli = [
          {id = "loud", topic = "film", duration_s = 60, only = {sound = "on"}},
          {id = "mute", topic = "film", duration_s = 60, only = {sound = "off"}},
        ]
        blocks = [
          {id = "two", session = "last", over = ["film"], steps = ["play"], set = {sound = "off"}},
          {id = "one", over = ["film"], steps = ["play"], set = {sound = "on"}},
        ]
        """,
    )

    assert [keys(steps_for(study, people(study, 1)[0], session)) for session in (1, 2, 3)] == [
        "instructions video:loud end",
        "ready video:loud end",
        "ready video:mute end",
    ]


@pytest.mark.parametrize("line", (STORED / "version-1-playlists.jsonl").read_bytes().splitlines(), ids=len)
def test_version_1_gives_the_playlists_and_steps_that_the_first_release_gave(tmp_path, line):
    then = json.loads(line)
    (tmp_path / "study.toml").write_text(then["study"], encoding="utf-8")
    study = load_study(tmp_path)
    allocator, playlists = Allocator(study), [tuple(each.split()) for each in then["playlists"].split(",")]

    assert [allocator.assignment(n).playlist for n in range(1, len(playlists) + 1)] == playlists
    for playlist, steps in zip(playlists, then["steps"], strict=False):
        assert [step.key for step in steps_for(study, Assignment(playlist))] == steps


def test_a_stored_study_of_version_2_keeps_its_people_and_deals_its_slots_as_it_did(tmp_path):
    """Never write these files again: a lab that upgrades in mid-study relies on the same deals."""
    study = load_study(shutil.copytree(STORED / "study-version-2", tmp_path / "study"))
    then = read_roster(study.folder)

    assert len(then) == 16
    assert [roster.enrol(study, entry.participant) for entry in then] == then
    (study.folder / "roster.csv").unlink()
    assert [roster.enrol(study, entry.participant) for entry in then] == then
