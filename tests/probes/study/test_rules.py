"""Each study here marks the lines at fault: ``#! words`` for a mistake and ``#? words`` for a warning."""

# ruff: noqa: E501 (a mark must stay on its line)

import re
import time
from pathlib import Path
from string import ascii_lowercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from engagekit.probes.session.steps import steps_for
from engagekit.probes.study.allocation import assignment_for
from engagekit.probes.study.check import check_source
from engagekit.probes.study.document import StudyDocument, save_study
from engagekit.probes.study.file import examine, load_study, located
from engagekit.probes.study.roster import enrol
from engagekit.probes.study.upgrade import write_out_blocks
from tests.support.studies import video

TOP = "version = 2\nwindow_s = 10\n"
REST = 'stimuli = [{id = "rest", duration_s = 60}]\n'
ITEM = 'items = [{text = "How?"}]'
QUESTION = 'text = "?", options = ["a", "b"], correct = "a"'


def assert_as_marked(source, problems):
    marked = [
        (number, sign == "?", words.strip())
        for number, line in enumerate(source.split("\n"), 1)
        for sign, words in re.findall(r"#([!?]) ([^#]+)", line)
    ]
    shown = "\n".join(map(str, problems))
    assert sorted((p.line, p.warning) for p in problems) == sorted(mark[:2] for mark in marked), shown
    for number, warning, words in marked:
        assert any((p.line, p.warning) == (number, warning) and words in p.message for p in problems), shown


STUDIES = {
    "new keys in version 1": """
order = "random"  #! version = 2
language = "de"  #! version = 2 #? native speaker
[[videos]]
file = "a.mp4"
probes_s = [60]
[[videos]]
id = "rest"
duration_s = 60  #! version = 2
baseline = true  #! version = 2
[[questionnaires]]
id = "mood"
items = [
  {text = "?", levels = 11},
  {text = "?", levels = 12},  #! version = 2
  {text = "?", kind = "slider"},  #! version = 2
  {text = "?", score = "all"},  #! version = 2
]""",
    "stimuli in version 1": 'stimuli = [{file = "a.mp4", probes_s = [60]}]  #! version = 2',
    "both lists": f'{TOP}{REST}videos = [{{file = "a.mp4"}}]  #! both videos and stimuli',
    "what version 1 accepted": """
videos = [{file = "a.mp4", topic = "play", probes_s = [60]}, {file = "b.mp4", topic = "a:b", probes_s = [60]}]
questionnaires = [
  {id = "no. 1 #2 ", items = [{id = "a.b", text = "?", kind = "text", options = ["x"], levels = 7}]},
  {id = "play", items = [{text = "?", options = ["", "x"], low = "no"}]},
]""",
    "an empty quiz before and after": f"""{TOP}{REST}blocks = [
  {{id = "first", over = ["rest"], steps = ["quiz", "play", "quiz"]}},  #! has no questions yet
  {{id = "again", over = ["rest"], steps = ["quiz"]}},
]
label = {{from = "key"}}  #! Nothing in the study""",
    "when, on what a probe asks": f"""{TOP}{REST}label = {{from = "mood.q1"}}
probes = [{{id = "often", on = "interval", every_s = 20, ask = "mood"}}]
questionnaires = [{{id = "mood", when = "before", {ITEM}}}]  #? not asked before the stimuli""",
    "keys beside blocks": f"""{TOP}{REST}
breaks = true  #! Put a break
baseline_s = 30  #! Add an activity
quiz_positions = [1]  #! positions
questionnaires = [{{id = "mood", when = "before", {ITEM}}}]  #! Make it a step
blocks = [{{id = "all", steps = ["rest", "mood"]}}]""",
    "references": f"""{TOP}
sessions = [{{id = "lab"}}]
factors = [{{id = "arm", levels = ["a", "b"]}}, {{id = "load", assign = "set", levels = ["low", "high"]}}]
label = {{from = "Mood.q1"}}  #! Did you mean 'mood.q1'
stimuli = [
  {{id = "rest", duration_s = 60, only = {{Arm = "a"}}}},  #! Did you mean 'arm'
  {{id = "t1", topic = "task", duration_s = 60, only = {{arm = "A"}}}},  #! Did you mean 'a'
  {{id = "t2", topic = "task", duration_s = 60, set = {{load = "hihg"}}}},  #! Did you mean 'high'
  {{id = "t3", topic = "task", duration_s = 60, set = {{arm = "a"}}}},  #! given out between people
]
questionnaires = [{{id = "mood", {ITEM}}}]
probes = [{{id = "tap", on = "key", ask = "moods"}}]  #! Did you mean 'mood'
[[blocks]]
id = "all"
session = "Lab"  #! Did you mean 'lab'
probes = ["Tap"]  #! Did you mean 'tap'
over = ["TASK", "t1"]  #! variant of the topic 'task'
steps = [
  "Play",
  "REST",
  "Mood",  #! Did you mean 'mood'
]""",
    "kinds of stimulus": f"""{TOP}
stimuli = [
  {{id = "a"}},  #! nothing ends it
  {{id = "b", duration_s = 60, until = "operator"}},  #! Keep one
  {{id = "c", duration_s = 60, probes_s = [30, 60]}},  #! would never appear
  {{id = "d", until = "participant", external = true}},  #? the operator will have to end it
  {{id = "e", until = "operator", probe_pages = [1]}},  #! has no pages
  {{file = "f.mp4", pages = "f.md", probes_s = [20]}},  #! never both
  {{file = "g.mp4", duration_s = 5, probes_s = [20]}},  #! plays to its end
  {{pages = "h.md", probes_s = [20], probe_pages = [0, 2, 2]}},  #! no probe times #! no page 0 #! two probes
  {{duration_s = 60, baseline = true}},  #! Give the activity an id
  {{id = "j#2", duration_s = 60, probes_s = [5]}},  #! cannot be an id #? Less than one window
]
label = {{high_from = 4}}
blocks = [{{id = "all", steps = ["a", "b", "c", "d", "e", "f", "g", "h", "j#2", "x"]}}]  #! no topic""",
    "kinds of item": f"""{TOP}{REST}
[[questionnaires]]
id = "a.b"  #! cannot be an id
items = [
  {{text = "?", kind = "scale", options = ["x", "y"]}},  #! "options" has no effect
  {{text = "?", options = ["x", "y"], levels = 7}},  #? "levels" has no effect
  {{text = "?", kind = "multiple"}},  #! two options
  {{text = "?", options = ["x", "y"], score = "sum"}},  #! could never be worked out
  {{text = "?", options = ["Rain", "Snow"], correct = "rain"}},  #! Did you mean 'Rain'
  {{text = "?", levels = 5, labels = ["x", "y"]}},  #! 2 labels for 5 steps
  {{text = "?", levels = 3, first = 0, step = 5, correct = 7}},  #! Nobody can give
  {{text = "?", kind = "number", minimum = 5, maximum = 1}},  #! no answer fits
  {{text = "?", kind = "number", reverse = true}},  #! between a minimum and a maximum
  {{text = "?", kind = "number", maximum = 10, correct = 10}},
  {{text = "?", id = "sum"}},  #! both a question and a score
  {{text = "?", score = "Sum"}},  #! Did you mean 'sum'
  {{text = "?", label = ["x"]}},  #! Did you mean 'labels'
]""",
    "kinds of probe": f"""{TOP}{REST}
lsl_streams = ["Task"]
factors = [{{id = "arm", levels = ["a", "b"]}}, {{id = "load", assign = "set", levels = ["0", "2"]}}]  #? sets 'load'
probes = [
  {{id = "a", on = "interval", ask = "probe", only = {{arm = "a"}}}},  #! how many seconds
  {{id = "b", on = "interval", ask = "probe", every_s = [5, 20]}},  #? less than a window
  {{id = "c", on = "interval", ask = "probe", every_s = 60}},  #! would be over before
  {{id = "d", every_s = 30, ask = "probe"}},  #! "every_s" has no effect
  {{id = "e", on = "interval", every_s = 20}},  #? asks nothing
  {{id = "f", on = "key", key = "Return"}},  #! Did you mean 'enter'
  {{id = "g", on = "key", key = "M", back = 3}},  #! nothing pauses or goes back
  {{id = "h", on = "key", key = "m"}},  #! both wait for the key
  {{id = "i", on = "marker", stream = "task", match = "x"}},  #! Did you mean 'Task'
  {{id = "j", on = "marker", stream = "Other", match = "x"}},  #! is not recorded
  {{id = "k", on = "marker", stream = "Task", match = '(?P<arm>.)'}},  #! A marker cannot set
  {{id = "l", on = "marker", stream = "Task", match = '(?P<Load>.)'}},  #! Did you mean 'load'
  {{id = "m", on = "estimate", ask = "probe", back = 1}},  #! no live model #! nobody can go back
]""",
    "a key that another program gets": f"""{TOP}
label = {{from = "tap"}}
factors = [{{id = "arm", levels = ["a", "b"]}}]
stimuli = [{{id = "task", external = true, until = "operator"}}, {{id = "rest", duration_s = 60}}]
probes = [
  {{id = "tap", on = "key"}},  #! cannot be heard
  {{id = "one", on = "key", key = "1", only = {{arm = "a"}}}},
  {{id = "two", on = "key", key = "1", only = {{arm = "b"}}}},
]
blocks = [{{id = "a", steps = ["task"], probes = ["tap"]}}, {{id = "b", steps = ["rest"], probes = ["one", "two"]}}]""",
    "steps": f"""{TOP}
stimuli = [
  {{id = "rest", duration_s = 60}},
  {{id = "break", duration_s = 60, quiz = [{{{QUESTION}, part = "late"}}]}},
]
questionnaires = [{{id = "rest", {ITEM}}}, {{id = "quiz", {ITEM}}}]
blocks = [
  {{id = "a", steps = ["rest"]}},  #! write show:rest or ask:rest
  {{id = "b", steps = ["break"]}},
  {{id = "c", steps = ["show:rest", "ask:rest", "show:break", "quiz:late"]}},
  {{id = "d", steps = ["play"]}},  #! nothing to play
  {{id = "e", steps = ["quiz"]}},  #! whose quiz #! both the step quiz and a questionnaire
  {{id = "f", steps = ["quiz:Late"], over = ["break"]}},  #! Did you mean 'late'
  {{id = "g", steps = ["quiz:late"], over = ["break", "rest"]}},  #? 'rest' has no questions
  {{id = "h", steps = ["play"], over = ["rest", "Rest"]}},  #! needs a fixed order
  {{id = "i", steps = ["play"], over = ["rest", "rest"], order = "fixed", positions = [3]}},  #! no round 3
  {{id = "j", steps = ["ask:rest"], over = ["rest"]}},  #? neither plays nor quizzes
  {{id = "J", steps = []}},  #! used twice #! has no steps
]""",
    "cells": f"""{TOP}
label = {{from = "arm", positive = ["a"]}}
factors = [
  {{id = "arm", levels = ["a", "b", "c"]}},
  {{id = "text", assign = "within", levels = ["easy", "hard"]}},  #? 3 topics cannot be divided evenly
]
stimuli = [
  {{id = "a1", topic = "a", duration_s = 60, only = {{text = "easy"}}}},  #! no variant for when text is 'hard'
  {{id = "b1", topic = "b", duration_s = 60, only = {{text = "easy"}}}},
  {{id = "b2", topic = "b", duration_s = 60, only = {{text = "hard"}}}},
  {{id = "c1", topic = "c", duration_s = 60, only = {{text = "easy"}}}},
  {{id = "c2", topic = "c", duration_s = 60}},  #? in place of 'c1'
  {{id = "d1", topic = "d", duration_s = 60, only = {{arm = "a"}}}},  #! no variant for when arm is 'c'
  {{id = "d2", topic = "d", duration_s = 60, only = {{arm = "b"}}}},
  {{id = "e1", topic = "e", duration_s = 60, only = {{arm = "a"}}}},
  {{id = "e2", topic = "e", duration_s = 60, only = {{arm = "b"}}}},
  {{id = "extra", duration_s = 60, only = {{arm = "a"}}}},
]
blocks = [
  {{id = "all", over = ["a", "b", "c", "d"], steps = ["play"]}},
  {{id = "some", over = ["e"], steps = ["play", "extra"], only = {{arm = ["a", "b"]}}}},
]""",
    "factors": f"""{TOP}{REST}
label = {{from = "arm"}}  #! have no rank
factors = [
  {{id = "arm", levels = ["a", "b"]}},
  {{id = "my-drug", levels = ["1", "01"]}},  #! '01' is used twice #? Nothing depends on
  {{id = "my_drug", levels = ["x"]}},  #! 'my_drug' is used twice #! two levels #? Nothing depends on
  {{id = "a b", assign = "within", levels = ["x", "y"]}},  #! cannot be an id #! no topic gets a level
]
blocks = [{{id = "all", steps = ["rest"], only = {{"a b" = "x"}}}}]  #! would never run""",
    "things that never take place": f"""{TOP}
label = {{from = "unasked.q1"}}  #! never collected
sessions = [
  {{id = "lab"}},
  {{id = "home"}},  #! Nothing happens in the session 'home' when arm is 'b'
  {{id = "later"}},  #! Put a block in it
]
factors = [{{id = "arm", levels = ["a", "b"]}}, {{id = "load", assign = "set", levels = ["low", "high"]}}]
stimuli = [
  {{id = "task", duration_s = 60, set = {{load = "low"}}, quiz = [{{{QUESTION}}}]}},  #? would never be asked
  {{id = "cued", duration_s = 60, probes_s = [30]}},  #! nothing in its block comes at set times
  {{id = "spare", duration_s = 60}},  #? never shown
  {{id = "other", duration_s = 60, only = {{arm = "b"}}}},  #! never holds
]
questionnaires = [
  {{id = "unasked", {ITEM}}},  #? never asked
  {{id = "hard", only = {{load = "high"}}, {ITEM}}},  #! never holds
]
probes = [
  {{id = "idle", on = "key"}},  #? never runs
  {{id = "never", on = "key", only = {{load = "high"}}}},  #! never holds
]
blocks = [
  {{id = "one", steps = ["task", "hard", "cued"], probes = ["never"]}},
  {{id = "two", session = "home", only = {{arm = "a"}}, steps = ["task", "other"]}},
]""",
    "each group's topics get one level": f"""{TOP}
label = {{from = "text", positive = ["hard"]}}
factors = [
  {{id = "arm", levels = ["a", "b"]}},
  {{id = "text", assign = "within", levels = ["easy", "hard"]}},  #? unevenly
]
stimuli = [{", ".join(f'{{id = "{t}", duration_s = 60, only = {{text = ["easy", "hard"]}}}}' for t in "wxyz")}]
blocks = [
  {{id = "a", over = ["w", "y"], steps = ["play"], only = {{arm = "a"}}}},
  {{id = "b", over = ["x", "z"], steps = ["play"], only = {{arm = "b"}}}},
]""",
    "too many conditions": f"""{TOP}
stimuli = [{{id = "rest", duration_s = 60, only = {{a = {[*"vwxyz"]}, b = "v", c = "v"}}}}, {{id = "task", duration_s = 60}}]  #? Is that intended
factors = [{", ".join(f"{{id = '{name}', levels = {[*ascii_lowercase[2:]]}}}" for name in "abc")}]  #? too many""",
    "opt-ins": f'{TOP}{REST}opt_ins = [{{id = "video"}}]  #! there is none #! Write what',
}


@pytest.mark.parametrize("name", STUDIES)
def test_every_mistake_is_found_in_one_pass_on_its_line(name, tmp_path):
    source = STUDIES[name]
    assert_as_marked(source, located(examine(source, tmp_path)[1], source))


LABELLED = f"""{TOP}
factors = [{{id = "load", assign = "set", levels = ["rest", "low", "high"]}}]
stimuli = [{{id = "a", duration_s = 60, set = {{load = "rest"}}}}, {{id = "b", duration_s = 60, set = {{load = "low"}}}}]
probes = [{{id = "tap", on = "key"}}]
blocks = [{{id = "all", steps = ["before", "a", "b", "after"], probes = ["tap"]}}]
questionnaires = [
  {{id = "before", {ITEM}}},
  {{id = "after", items = [{{text = "?", score = "all"}}, {{text = "?", options = ["x", "y"]}}]}},
]
"""


@pytest.mark.parametrize(
    "label",
    [
        '{from = "after.q1"}',
        '{from = "after.all", cuts = [3]}',
        '{from = "load", positive = ["low"]}',
        '{from = "tap"}',
        "{}  #? no labelled windows",
        "{cuts = [3]}  #! never collected",
        '{from = "before.q1"}  #! no step asks it after a stimulus',
        '{from = "after.q2"}  #! have no rank',
        '{from = "after.q2", positive = ["X"]}  #! Did you mean \'x\'',
        '{from = "after.all"}  #! under cuts',
        '{from = "after.q1", cuts = [6]}  #! leaves one empty',
        '{from = "load", positive = ["high"]}  #! a level that counts as high',
        '{from = "load", positive = ["low"], ignore = ["rest"]}  #! a level that counts as low',
        '{from = "tap", positive = ["x"]}  #! has no effect',
        "{form = \"tap\"}  #! Did you mean 'from' #? no labelled windows",
    ],
)
def test_a_label_needs_classes_and_must_be_collected(label, tmp_path):
    source = f"{LABELLED}label = {label}"
    assert_as_marked(source, located(examine(source, tmp_path)[1], source))


def test_a_probe_that_sends_readers_back_faster_than_they_read(tmp_path):
    (tmp_path / "text.md").write_text("\n---\n".join(["word " * 100] * 4), encoding="utf-8")  # 30 s a page
    asking = 'on = "interval", ask = "probe"'
    source = f"""{TOP}devices = [{{device = "webcam"}}]
stimuli = [{{pages = "text.md"}}]
probes = [
  {{id = "never", {asking}, every_s = [40, 80], back = 2}},  #! about 90 s, so a reader may never finish
  {{id = "slow", {asking}, every_s = 80, back = 1}},  #? a slow reader may never finish
  {{id = "fine", {asking}, every_s = [60, 121], back = 1}},
  {{id = "stays", {asking}, every_s = 10}},
]"""
    assert_as_marked(source, check_source(source, tmp_path))


def test_writing_out_the_blocks_of_a_begun_study_moves_nobody(tmp_path):
    videos = [video(tmp_path, name, 2, [1]) for name in "ab"]
    study = save_study(tmp_path, {"version": 1, "baseline_s": 30, "videos": videos})
    enrol(study, "P1")
    document = StudyDocument.open(tmp_path)
    write_out_blocks(document, study)

    def unbalanced():
        return [p for p in check_source(document.text, tmp_path) if "their slots" in p.message]

    assert not unbalanced()
    document.append(("stimuli",), {"id": "more", "duration_s": 5})
    document.set(("blocks", 0, "steps"), ["rest", "more"])
    assert unbalanced()


def test_pages_pictures_and_mistakes_inside_named_files(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "fine one.png")
    (tmp_path / "slides").mkdir()
    files = {
        "text.md": "One ![x](fine%20one.png) `![x](code.png)`\n---\nTwo ![x](gone.png)",
        "short.md": "One\n---\nTwo",
        "slides/1.png": "not a picture",
        "quiz.toml": f"items = [{{{QUESTION}}}, {{text = '?', options = ['Snow', 'Rain'], correct = 'snow'}}]",
        "scale.csv": "Question;Levels;Image\nFine?;7;fine one.png\nHow?;200;\nWhich?;;lost.png\n",
        "total.toml": f"total = 'average'\n{ITEM}",
        "key.toml": f"titel = 'Mood'\n{ITEM}",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    source = f"""{TOP}devices = [{{device = "webcam"}}]
stimuli = [
  {{pages = "text.md", probe_pages = [2]}},  #! Page 2 of text.md: there is no picture 'gone.png'
  {{pages = "short.md", probe_pages = [2, 3]}},  #! a probe after page 3 would never appear
  {{pages = "~draft.md", probe_pages = [1]}},  #! There is no file
  {{pages = "slides", probe_pages = [1]}},  #! 1.png cannot be opened
  {{id = "a", file = "short.md", probes_s = [20], quiz = "quiz.toml"}},  #! as pages #! In quiz.toml, question 2, correct
  {{id = "b", duration_s = 60, probes_s = [20], quiz = "quiz.toml"}},
  {{id = "c", duration_s = 60, probes_s = [20], quiz = "gone.toml"}},  #! There is no file 'gone.toml'
]
questionnaires = [
  {{id = "a", file = "scale.csv"}},  #! In scale.csv, question 2, levels #! In scale.csv, question 3, image
  {{id = "b", file = "total.toml"}},  #! In total.toml, total
  {{id = "c", file = "key.toml"}},  #! Did you mean 'title'
]"""
    assert_as_marked(source, check_source(source, tmp_path))


def test_instruments_and_quizzes_load_from_toml_or_csv(tmp_path):
    (tmp_path / "mood.toml").write_text(f'title = "Mood"\ntotal = "sum"\n{ITEM}', encoding="utf-8")
    (tmp_path / "quiz.csv").write_text(
        "Question,Option A,Option B,Correct\nÉté?,1,2,2\n", encoding="utf-8-sig"
    )
    source = (
        'stimuli = [{file = "a.mp4", quiz = "quiz.csv"}]\nquestionnaires = [{id = "m", file = "mood.toml"}]'
    )
    (tmp_path / "study.toml").write_text(TOP + source, encoding="utf-8")

    study = load_study(tmp_path)

    assert [(q.id, q.text, q.options, q.correct) for q in study.stimuli[0].quiz] == [
        ("q1", "Été?", ["1", "2"], "2")
    ]
    assert [(f.title, f.total, f.items[0].text) for f in study.questionnaires] == [("Mood", "sum", "How?")]


def test_too_many_steps_are_refused_without_laying_them_out(tmp_path):
    blocks = (
        f"{{id = 'b{n}', order = 'fixed', over = {['rest'] * 200}, steps = {['play'] * 200}}}"
        for n in range(50)
    )
    source = (
        f"{TOP}{REST}devices = [{{device = 'webcam'}}]\nblocks = [{', '.join(blocks)}]  #! 2,000,000 steps"
    )
    began = time.process_time()

    assert_as_marked(source, check_source(source, tmp_path))
    assert time.process_time() - began < 5


def test_the_last_line_counts_conditions_and_sessions_and_an_idle_study_is_not_ready(cli, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(f'title = "Idle"\n{TOP}{REST}', encoding="utf-8")
    said = cli("check", file).stdout
    assert "ready to run" not in said
    assert "It has no probes, no label and no devices" in said

    in_no_block = 'probes = [{id = "tap", on = "key"}]\nblocks = [{id = "all", steps = ["rest"]}]'
    file.write_text(f"{TOP}{REST}{in_no_block}", encoding="utf-8")
    assert "It has no probes, no label and no devices" in cli("check", file).stdout

    file.write_text(f'{LABELLED}label = {{from = "tap"}}\nsessions = [{{repeat = 4}}]', encoding="utf-8")
    assert (
        "ready to run: 2 activities, 1 kind of probe, 3 conditions, 4 sessions" in cli("check", file).stdout
    )


def tables(ids, **optional):
    entry = st.fixed_dictionaries({"id": st.sampled_from(ids)}, optional=optional)
    return st.lists(entry, max_size=len(ids), unique_by=lambda each: each["id"])


def some(*names):
    return st.lists(st.sampled_from(names), max_size=3)


LEVELS = st.dictionaries(st.sampled_from("fg"), st.sampled_from("xy"), max_size=1)
DESIGNS = st.fixed_dictionaries(
    {
        "stimuli": tables(
            "abc", topic=st.sampled_from("ab"), only=LEVELS, set=LEVELS, probes_s=st.just([20])
        ),
        "factors": tables("fg", assign=st.sampled_from(["between", "within", "set"]), levels=some("x", "y")),
        "questionnaires": tables("q", only=LEVELS, items=st.just([{"text": "?"}])),
        "probes": tables(
            "pf", on=st.sampled_from(["cues", "key", "interval"]), ask=st.just("q"), only=LEVELS
        ),
        "sessions": tables("st"),
        "blocks": tables(
            "uvw",
            steps=some("play", "a", "b", "q", "quiz", "break"),
            over=some("a", "b", "c"),
            probes=some("p", "f"),
            session=st.sampled_from("st"),
            only=LEVELS,
            set=LEVELS,
        ),
        "label": st.fixed_dictionaries(
            {}, optional={"from": st.sampled_from(["f", "q.q1"]), "positive": some("x")}
        ),
    }
)


@settings(max_examples=60)
@given(DESIGNS)
def test_any_design_is_checked_and_laid_out_without_a_crash(values):
    document = StudyDocument(Path(), TOP)
    for key, value in values.items():
        document.set((key,), [each | {"duration_s": 60} for each in value] if key == "stimuli" else value)

    study, problems = examine(document.text, Path())

    assert all(problem.line for problem in located(problems, document.text))
    for session in range(1, len(study.visits) + 1):
        keys = [step.key for step in steps_for(study, assignment_for(study, 2), session)]
        assert len(set(keys)) == len(keys)
