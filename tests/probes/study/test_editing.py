"""What the designer does to a study file: templates, upgrading, renaming, and the overview."""

import tomllib
from pathlib import Path

import pytest
import tomlkit

from engagekit.core.errors import InputError
from engagekit.probes.session.steps import StepKind, steps_for
from engagekit.probes.study.allocation import assignment_for, playlists
from engagekit.probes.study.check import check_study
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.file import examine, load_study
from engagekit.probes.study.overview import cell_counts, timeline
from engagekit.probes.study.references import drop, rename, uses_of_entry
from engagekit.probes.study.starters import STARTERS
from engagekit.probes.study.template import create_study, template
from engagekit.probes.study.upgrade import upgrade, write_out_blocks

OLD = '''\
# Our study
consent = """
videos = are kept
[[videos]]
"""
baseline_s = 30
quiz_positions = [1, 3]

[[videos]]  # the first
file = "a.mp4"
topic = "ice"
  [[ videos.quiz ]]
  text = "?"
  options = ["x", "y"]
  correct = "x"
[[questionnaires]]
id = "rest"
items = [{text = "?"}]
[[videos]]
file = "b.mp4"
topic = "ice"
[[videos]]
file = "c.mp4"
[[videos]]
file = "mood.mp4"
[[questionnaires]]
id = "mood"
when = "after"
items = [{text = "?"}]
'''
DESIGN = """\
version = 2
lsl_streams = ["Task"]
label = {from = "load", positive = ["high"]}
sessions = [{id = "lab"}, {id = "week", after_days = [6, 8], repeat = 3}]
factors = [
  {id = "load", assign = "set", levels = ["low", "high"]},
  {id = "arm", assign = "between", levels = ["a", "b", "c"]},
]
stimuli = [
  {id = "n0", duration_s = 60, set = {load = "low"}},
  {id = "n2", duration_s = 90, set = {load = "high"}},
  {id = "n2b", topic = "n2", until = "operator", set = {load = "high"}, only = {arm = ["b", "c"]}},
]
questionnaires = [{id = "form", only = {load = "high"}, items = [{text = "?"}, {text = "?"}]}]
probes = [{id = "task", on = "marker", stream = "Task", match = 'load=(?P<load>.+)', ask = "form"}]
blocks = [
  {id = "work", over = ["n0", "n2"], steps = ["play", "form"], probes = ["task"]},
  {id = "later", session = "week", steps = ["show:n0", "ask:form"]},
]
"""


def study_of(document):
    return examine(document.text, Path(), draft=True)[0]


def mistakes_in(document):
    return [str(problem) for problem in examine(document.text, Path())[1] if not problem.warning]


@pytest.mark.parametrize("name", [name for name in STARTERS if name != "empty"])
def test_a_template_lacks_only_the_labs_files_units_and_probe_times(name, tmp_path):
    create_study(tmp_path, STARTERS[name])
    wanting = {(problem.place[-1], problem.warning) for problem in check_study(tmp_path)}
    unplanned = {("probes_s", True)} if name == "edugage" else set()
    assert wanting <= {("file", False), ("pages", False), ("name", True), *unplanned}


@pytest.mark.parametrize("found", [[], ["a.mp4"]])
def test_videos_tables_can_be_appended_to_a_new_file(found, tmp_path):
    for name in found:
        (tmp_path / name).touch()
    create_study(tmp_path)
    with (tmp_path / "study.toml").open("a", encoding="utf-8") as file:
        file.write('\n[[videos]]\nfile = "b.mp4"\n')
    assert [stimulus.file for stimulus in load_study(tmp_path).stimuli] == [*found, "b.mp4"]


def test_a_new_file_follows_its_language():
    study = examine(template().replace('language = "en"', 'language = "de"'), Path(), draft=True)[0]
    assert study.texts.continue_button == "Weiter"
    assert "attention" not in study.probe.question


def test_upgrading_renames_the_list_and_nothing_that_only_looks_like_it():
    document = StudyDocument(Path(), OLD)
    before = study_of(document)
    upgrade(document)

    old, new = tomllib.loads(OLD), tomllib.loads(document.text)
    assert new == {"version": 2, "stimuli": old.pop("videos"), **old}
    assert "[[stimuli]]  # the first" in document.text
    assert playlists(study_of(document)) == playlists(before)


def test_written_out_blocks_give_each_slot_the_same_steps():
    def steps(study, slot):
        def is_rest(step):
            return step.kind == StepKind.STIMULUS and study.stimulus(step.subject).baseline

        found = steps_for(study, assignment_for(study, slot))
        return [("baseline", "", []) if is_rest(s) else (s.kind, s.subject, list(s.rules)) for s in found]

    document = StudyDocument(Path(), OLD)
    before = study_of(document)
    write_out_blocks(document, before)
    after = study_of(document)

    assert mistakes_in(document) == []
    assert (after.blocks[0].steps, after.stimuli[-1].duration_s) == (["rest"], 30)
    assert all(steps(after, slot) == steps(before, slot) for slot in range(1, 25))


@pytest.mark.parametrize("inline", [True, False])
@pytest.mark.parametrize(
    ("place", "old"),
    [
        (("factors", 0, "id"), "load"),
        (("factors", 0, "levels", 1), "high"),
        (("factors", 1, "id"), "arm"),
        (("stimuli", 0, "id"), "n0"),
        (("questionnaires", 0, "id"), "form"),
        (("probes", 0, "id"), "task"),
        (("sessions", 1, "id"), "week"),
    ],
)
def test_a_rename_is_like_replacing_the_name_throughout(place, old, inline):
    document = StudyDocument(Path(), DESIGN if inline else tomlkit.dumps(tomllib.loads(DESIGN)))
    rename(document, study_of(document), place, "fresh")
    assert tomllib.loads(document.text) == tomllib.loads(
        DESIGN.replace(old, "fresh").replace("'fresh=", "'load=")
    )


def test_a_topic_takes_its_variants_along_and_a_taken_name_is_refused():
    document = StudyDocument(Path(), DESIGN)
    for name in ("n0", "Form", "play", "two words", ""):
        with pytest.raises(InputError):
            rename(document, study_of(document), ("stimuli", 1, "id"), name)
    assert document.text == DESIGN

    rename(document, study_of(document), ("stimuli", 1, "id"), "hard")
    study = study_of(document)
    assert ([each.topic for each in study.stimuli], study.blocks[0].over) == (
        ["n0", "hard", "hard"],
        ["n0", "hard"],
    )


def test_removing_takes_out_steps_but_never_changes_what_a_probe_asks():
    document = StudyDocument(Path(), DESIGN)
    drop(document, uses_of_entry(study_of(document), ("questionnaires", 0)))
    document.remove(("questionnaires", 0))
    assert [block.steps for block in study_of(document).blocks] == [["play"], ["show:n0"]]
    assert any("probes[1].ask" in mistake for mistake in mistakes_in(document))


def test_the_timeline_has_each_session_with_its_conditions_and_lengths():
    study = study_of(StudyDocument(Path(), DESIGN))
    slot = next(slot for slot in range(1, 4) if assignment_for(study, slot).levels == {"arm": "a"})
    lab, week = timeline(study, slot, {"n0": 60, "n2": 90})

    shown = {
        e.title: (e.duration_s, e.step.levels["load"]) for e in lab.steps if e.step.kind == StepKind.STIMULUS
    }
    assert shown == {"n0": (60, "low"), "n2": (90, "high")}
    assert (week.number, week.id, week.times, week.after_days) == (2, "week", 3, [6, 8])
    assert timeline(study, slot, {"n0": 60})[0].is_open_ended


def test_cell_counts_are_even_and_add_up():
    groups, variants, first = cell_counts(study_of(StudyDocument(Path(), DESIGN)), 8)
    assert (groups.title, sorted(groups.people.values())) == ("arm", [2, 3, 3])
    assert sum(variants.people.values()) == 8
    assert first.people == {"n0": 4, "n2": 4}


def test_a_restored_text_is_read_and_edited_with_its_comments(tmp_path):
    text = 'baseline_s = 30  # ours\nquiz_positions = [1, 3]\n[[videos]]\nfile = "b.mp4"\n'
    document = StudyDocument(tmp_path, text)
    document.set(("baseline_s",), 45)
    assert document.text == text.replace("baseline_s = 30", "baseline_s = 45")
    document.restore(text)
    document.get(("quiz_positions",)).append(4)  # the caller's own copy
    assert (document.text, document.get(("quiz_positions",))) == (text, [1, 3])
    document.set(("stimuli", 0, "file"), "d.mp4")
    assert document.text == text.replace("b.mp4", "d.mp4")
