"""Whole designs, built in the app from an empty study. tomllib reads what the file then says."""

import shutil
import tomllib

import pytest

from tests.journeys.app.test_designing import create, stored
from tests.support.desktop import Desktop
from tests.support.speech import write_video

EXAMPLE = r"""
lsl_streams = ["Task"]
label = {from = "load", positive = ["2-back"], ignore = ["rest"]}
devices = [{device = "polar", name = "Polar H10 1A2B3C4D"}]
factors = [{id = "load", assign = "set", levels = ["rest", "0-back", "2-back"]}]
stimuli = [
  {id = "rest", text = "+", duration_s = 120, set = {load = "rest"}},
  {id = "n0", external = true, until = "operator", set = {load = "0-back"}},
  {id = "n2", external = true, until = "operator", set = {load = "2-back"}},
]
probes = [{id = "task", on = "marker", stream = "Task", match = 'probe focus=(?P<focus>\d+)'}]

[[questionnaires]]
id = "workload"
items = [
  {id = "hard", text = "How hard was that?", levels = 21, first = 0, step = 5, score = "total"},
  {id = "calm", text = "How calm?", levels = 21, first = 0, step = 5, score = "total", reverse = true},
]

[[blocks]]
id = "nback"
over = ["n0", "n2", "n2", "n0"]
order = "fixed"
steps = ["rest", "play", "workload"]
probes = ["task"]
"""
CELLS = """\
id\tQuestion\tLevels\tFirst\tStep\tScore\tReversed
hard\tHow hard was that?\t21\t0\t5\ttotal
calm\tHow calm?\t21\t0\t5\ttotal\tyes"""


def add(app, button, *entries):
    for entry in entries:
        app.press(button)
        app.choose(entry)


@pytest.mark.button(
    "Add a stimulus", "Add a factor", "Add a level", "Add a probe", "Add a block", "Duplicate"
)
@pytest.mark.button("A rest", "A task in another program")
@pytest.mark.button("Add a topic", "Add a step", "Paste from a spreadsheet", "Add them", "↑", "✕")
def test_an_outside_task_with_load_blocks(engagekit, tmp_path):
    with Desktop(engagekit) as app:
        create(app, tmp_path)
        app.choose("Factors")
        app.press("Add a factor")
        app.choose("With the stimulus or block")
        app.press("Add a level")
        for number, level in enumerate(["rest", "0-back", "2-back"], 1):
            app.fill(f"Level {number}", level)

        app.choose("Stimuli")
        add(app, "Add a stimulus", "A task in another program")
        app.fill("Name", "n0")
        app.choose("0-back")
        app.press("Duplicate")
        app.fill("Name", "n2")
        app.choose("2-back")
        add(app, "Add a stimulus", "A rest")
        app.fill("Name", "pause")
        app.choose("rest")
        app.fill("Name", "rest")
        app.press("Up")
        app.press("Up")

        app.choose("Questionnaires")
        app.press("Add a questionnaire")
        app.press("Paste from a spreadsheet")
        app.fill("", CELLS)
        app.press("Add them")
        app.choose("Recording")
        app.fill("Other LSL streams", "Task")
        app.choose("Probes")
        app.press("Add a probe")
        app.fill("Name", "task")
        app.choose("By another program's marker")
        app.choose("Task")
        app.fill("Pattern", r"probe focus=(?P<focus>\d+)")
        app.choose("Nothing: the moment is only noted")

        app.choose("Blocks")
        app.press("Add a block")
        app.fill("Name", "nback")
        add(app, "Add a step", "Take a break", "Ask questionnaire1", "Show rest")
        app.press("✕", beside="1.")
        app.press("↑", beside="2.")
        add(app, "Add a topic", "n0")
        add(app, "Add a step", "Show this round's topic")
        app.press("↑", beside="3.")
        add(app, "Add a topic", "n2", "n2", "n0")
        app.choose("As listed")
        app.choose("Label")
        app.choose("The factor factor1")
        app.press("2-back", beside="Counts as high")
        app.press("rest", beside="Gives no label")
        app.choose("Devices")
        add(app, "Add a device", "Polar H10")
        app.fill("Name", "Polar H10 1A2B3C4D")

        # Named last, so that what refers to them has to follow.
        app.choose("Factors")
        app.fill("Name", "load")
        app.choose("Questionnaires")
        app.fill("Name", "workload", beside="Questionnaire")
        app.wait_to_show("Ready to run")
        app.wait_to_show("n2\n    load: 2-back")
        app.quit()

    expected, study = tomllib.loads(EXAMPLE), stored(tmp_path)
    assert {key: study[key] for key in expected} == expected


@pytest.mark.button("Add a variant", "The same quiz", "The same probes", "Same probes in its variants")
@pytest.mark.button("Turn into blocks", "Add a session", "Add an opt-in", "Remove it", "Clear")
@pytest.mark.button("Videos", "Load a file", "Edit a copy here", "Remove them")
def test_two_lectures_in_two_versions(engagekit, tmp_path):
    (folder := tmp_path / "study").mkdir()
    clip = write_video(tmp_path / "clip.mp4", 6)
    with Desktop(engagekit) as app:
        create(app, folder)
        app.choose("Factors")
        app.press("Add a factor")
        app.fill("Name", "style")
        app.choose("Within people: a level for each topic")
        app.fill("Level 1", "plain")
        app.fill("Level 2", "lively")
        app.choose("Stimuli")
        quiz = folder / "quiz.toml"
        quiz.write_text('items = [{text = "Why?", options = ["So", "No"], correct = "So"}]', encoding="utf-8")
        for topic in ("ice", "wind"):
            add(app, "Add a stimulus", "Videos…")
            app.choose_file(shutil.copy(clip, folder / f"{topic}.mp4"))
            app.press("plain")
            app.press("Add a variant")
            app.choose_file(shutil.copy(clip, folder / f"{topic}-lively.mp4"))
            app.press("lively")
            app.fill("Probes (s)", "2, 4")
            app.press("Load a file")
            app.choose_file(quiz)
            app.wait_to_show("1. Why?")
            if topic == "ice":
                app.press("Edit a copy here")
                app.fill("Text", "Why ice?")
        app.press("The same probes")
        app.fill("Probes (s)", "3")
        app.press("The same quiz")
        app.press("Remove them")
        app.press("The same quiz")
        app.press("Probes")
        app.press("Same probes in its variants")
        app.press("Same probes in its variants")
        app.press("Design")

        app.choose("Study")
        app.fill("Window (s)", "2")
        app.fill("Consent", "May we?")
        app.press("Add an opt-in")
        app.fill("Text", "Share my data")
        app.choose("Blocks")
        app.press("Turn into blocks")
        app.choose("Sessions")
        app.press("Add a session")
        app.press("Add a session")
        app.choose("Blocks")
        app.choose("posttest")
        app.choose("session2")
        app.wait_to_show("Session 2: session2")
        app.wait_to_show("Delayed quiz: ice")
        app.press("Preview all")
        app.press("Next")
        app.press("Close")
        app.choose("Cell counts")
        app.fill("Planned participants", 14)
        app.wait_until(lambda: app.texts().count("7") >= 4, "seven people for each variant")

        app.choose("Stimuli")
        add(app, "Add a stimulus", "A rest")
        app.choose("Blocks")
        app.choose("pretest")
        add(app, "Add a step", "Show rest")
        app.choose("Stimuli")
        app.choose("rest")
        app.press("Remove")
        app.wait_to_show("Block “pretest”, Steps")
        app.press("Remove it")
        app.choose("Blocks")
        app.fill("Only in rounds", "1")
        app.press("✕", beside="Repeat for")
        app.press("✕", beside="Repeat for")
        app.press("Clear")
        app.press("Remove")
        app.wait_to_show("Ready to run")
        app.quit()

    study = stored(folder)
    own = [{"text": "Why ice?", "options": ["So", "No"], "correct": "So"}]
    assert [(s["file"], s["only"]["style"], s["probes_s"], s["quiz"]) for s in study["stimuli"]] == [
        ("ice.mp4", "plain", [2, 4], own),
        ("ice-lively.mp4", "lively", [2, 4], own),
        ("wind.mp4", "plain", [2, 4], "quiz.toml"),
        ("wind-lively.mp4", "lively", [3], "quiz.toml"),
    ]
    assert study["blocks"] == [
        {"id": "main", "over": ["ice", "wind"], "steps": ["play", "break"]},
        {"id": "posttest", "over": ["ice", "wind"], "steps": ["quiz"], "session": "session2"},
    ]
    assert study["opt_ins"] == [{"id": "optin1", "text": "Share my data"}]
    assert "4 videos, 7 probes, 2 conditions, 2 sessions" in engagekit.run("check", folder).stdout


@pytest.mark.button(
    "Texts to read (Markdown or PDF)", "A folder of pictures", "Another activity, such as a class"
)
def test_a_template_is_added_to_and_its_pages_are_previewed(engagekit, tmp_path):
    (tmp_path / "slides").mkdir()
    (tmp_path / "bees.md").write_text("One\n---\nTwo", encoding="utf-8")
    with Desktop(engagekit) as app:
        create(app, tmp_path, "Live class")
        app.wait_to_show("Sessions 2 to 4: class")
        add(app, "Add a stimulus", "Texts to read (Markdown or PDF)…")
        app.choose_file(tmp_path / "bees.md")
        app.press("Preview")
        app.press("Next")
        app.wait_to_show("bees · Page 2")
        app.press("Close")
        add(app, "Add a stimulus", "A folder of pictures…")
        app.choose_file(tmp_path / "slides")
        add(app, "Add a stimulus", "Another activity, such as a class")
        app.choose("After a fixed time")
        app.fill("Duration (s)", "90")
        app.quit()
    assert stored(tmp_path)["stimuli"][1:] == [
        {"pages": "bees.md"},
        {"pages": "slides"},
        {"id": "activity", "duration_s": 90},
    ]
