"""A version 2 study is edited between its first and its second participant."""

import json
import re
import shutil
import tomllib

import pytest
from PIL import Image

from engagekit.core.events import probes_of
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from engagekit.sync.reading import read_recording
from tests.support.bids import tsv
from tests.support.designs import lecture_study, reading_study, task_study
from tests.support.sittings import sit
from tests.support.studies import make_study, video


def simulate(study, out, people):
    return simulate_study(out, people, study=study, assume_minutes=0.2, jobs=1)


def rewrite(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def edited(tmp_path):
    def run(design, edit, **values):
        """P1 has the design as it was, and all later people have it edited."""
        study = design(tmp_path / "study", **values).folder
        first = simulate(study, tmp_path / "first", 1)
        edit(study)
        later = simulate(study, tmp_path / "later", 4 if design is reading_study else 2)
        shutil.rmtree(later / "data/P1")
        shutil.copytree(first / "data/P1", later / "data/P1")
        return later

    return run


@pytest.fixture
def warnings(cli):
    def changes(study):
        problems = json.loads(cli("check", study, "--json").stdout)["problems"]
        return {p["key"]: p["message"] for p in problems if "is not what" in p["message"]}

    return changes


@pytest.fixture
def bids(cli, tmp_path):
    def export(study):
        done = cli("export", study, "--format", "bids", "-o", tmp_path / "bids", "-j", 1, "--force")
        assert done.returncode == 0, done.stderr
        return tmp_path / "bids"

    return export


def declare(study, text):
    save_study(study, {"same": re.findall(r'add "(.+?)" to the list', text)})


def test_a_reworded_probe_question_is_another_label_until_declared_the_same(edited, cli, bids, warnings):
    study = edited(lecture_study, lambda folder: rewrite(folder / "study.toml", "The lecture", "The talk"))
    events = tsv(next(bids(study).glob("sub-P2/beh/*run-1_events.tsv"))).query("trial_type == 'probe'")
    refused = cli("windows", study, "-o", study / "w.h5", "-j", 1)

    assert "thought.about" not in events
    assert events[["thought.about_v2", "thought.about_v2.response_time"]].notna().all(axis=None)
    assert (refused.returncode, "thought.about" in refused.stderr) == (2, True)
    declare(study, refused.stderr)
    assert (cli("windows", study, "-o", study / "w.h5", "-j", 1).returncode, warnings(study)) == (0, {})
    said = {probe.answers.get("about") for probe in probes_of(read_recording(study / "data/P1").events)}
    assert ("The talk" in said, "The lecture" in said) == (True, False)


def test_a_forgotten_reverse_splits_the_score_and_not_the_answers(edited, cli, bids, warnings):
    def edit(folder):
        rewrite(folder / "study.toml", "reverse = true", "reverse = false")

    study = edited(task_study, edit, label={"from": "workload.total", "cuts": [50]})
    first, second = (tsv(path) for path in sorted(bids(study).glob("*/beh/*workload_beh.tsv")))
    (warning,) = warnings(study).values()

    assert first["total.score"].tolist() == ((first.hard + 100 - first.calm) / 2).tolist()
    assert second["total_v2.score"].tolist() == ((second.hard + second.calm) / 2).tolist()
    assert "total.score" not in second
    assert ("calm (reversed), hard before, calm, hard now" in warning, "`same`" in warning) == (True, False)
    assert cli("windows", study, "-o", study / "w.h5", "-j", 1).returncode == 2


def test_a_stimulus_that_sets_another_level_is_not_pooled_under_that_label(edited, cli, bids, warnings):
    def edit(folder):
        stimuli = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))["stimuli"]
        stimuli[1]["set"], stimuli[2]["set"] = stimuli[2]["set"], stimuli[1]["set"]
        save_study(folder, {"stimuli": stimuli})

    study = edited(task_study, edit)
    refused = cli("windows", study, "-o", study / "w.h5", "-j", 1)
    assert (refused.returncode, "level of load in n0" in refused.stderr) == (2, True)
    assert "0-back before, 2-back now" in warnings(study)["stimuli[2].set"]
    assert "`same`" not in refused.stderr + "".join(warnings(study).values())
    save_study(study, {"label": {"from": "task.focus", "levels": 5}})
    assert cli("windows", study, "-o", study / "w.h5", "-j", 1).returncode == 0


def test_a_marker_read_by_another_pattern_is_another_label_until_declared_the_same(edited, cli, warnings):
    def edit(folder):
        rewrite(folder / "study.toml", "probe focus=", "probe sleepy=")

    study = edited(task_study, edit, label={"from": "task.focus", "levels": 5})
    refused = cli("windows", study, "-o", study / "w.h5", "-j", 1)
    assert (refused.returncode, list(warnings(study))) == (2, ["probes[1].match"])
    declare(study, refused.stderr)
    assert (cli("windows", study, "-o", study / "w.h5", "-j", 1).returncode, warnings(study)) == (0, {})


def test_an_item_of_a_repeated_form_is_renamed_in_every_asking(edited, bids):
    study = edited(task_study, lambda folder: rewrite(folder / "study.toml", "How hard", "How easy"))
    table = tsv(next(bids(study).glob("sub-P2/beh/*workload_beh.tsv")))
    assert table[["hard_v2", "hard_v2.response_time", "total_v2.score"]].count().tolist() == [4, 4, 4]
    assert "hard" not in table


def test_changed_pages_and_one_changed_part_of_a_quiz_stay_apart_a_week_later(edited, bids):
    def edit(folder):
        for path in folder.glob("bees-*.md"):
            rewrite(path, "Page 2.", "Page two.")
        rewrite(folder / "tides.toml", 'correct = "right"\npart', 'correct = "wrong"\npart')

    dataset = bids(edited(reading_study, edit))

    def quizzed(who, phase):
        return set(tsv(next(dataset.glob(f"sub-{who}/*/beh/*{phase}_beh.tsv"))).video)

    bees, tides = sorted(quizzed("P1", "post"))
    twin = next(who for who in ("P2", "P3", "P4") if tides in quizzed(who, "post"))
    assert quizzed("P1", "delayed") == {bees, tides}
    assert quizzed(twin, "post") == {f"{bees}_v2", tides}
    assert quizzed(twin, "delayed") == {f"{bees}_v2", f"{tides}_quiz2"}


SCALE = {"id": "scale", "text": "How much?", "levels": 3, "score": "total"}
OTHERS = [
    {"id": "age", "text": "Age?", "kind": "number"},
    {"id": "test", "text": "Which?", "options": ["A", "B"], "correct": "A"},
    {"id": "face", "text": "Which face?", "image": "face.png"},
]
REST = {"id": "rest", "text": "Sit still.", "duration_s": 5}
SLIDES = {"id": "slides", "pages": "slides", "probe_pages": [1]}
NOTES = {"id": "notes", "pages": "notes.md"}


def picture(path, colour):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (8, 8), colour).save(path)


def ask(folder, scale=SCALE, others=OTHERS, **more):
    save_study(folder, {"questionnaires": [{"id": "form", "items": [scale, *others], **more}]})


def show(folder, rest=REST, slides=SLIDES):
    save_study(folder, {"stimuli": [rest, slides, NOTES]})


@pytest.fixture(scope="module")
def run_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("once") / "study"
    folder.mkdir()
    for name in ("face.png", "figure.png", "slides/1.png"):
        picture(folder / name, "red")
    (folder / "notes.md").write_text("One two\n\n![](figure.png)\n", encoding="utf-8")
    blocks = [{"id": "all", "steps": ["rest", "slides", "form", "notes"]}]
    lists = {"stimuli": [REST, SLIDES, NOTES], "questionnaires": [{"id": "form", "items": [SCALE, *OTHERS]}]}
    save_study(
        folder, {"version": 2, "window_s": 2, "devices": [{"device": "band"}], "blocks": blocks, **lists}
    )
    shutil.copytree(simulate(folder, folder.with_name("simulated"), 1) / "data", folder / "data")
    return folder


@pytest.mark.parametrize(
    ("edit", "said", "can_be_same"),
    [
        (lambda f: ask(f, SCALE | {"first": 0}), "values: none before, 0 to 2 now", False),
        (lambda f: ask(f, SCALE | {"step": 5}), "1 to 11 in steps of 5 now", False),
        (lambda f: ask(f, SCALE | {"kind": "slider", "first": 1}), "scale before, slider now", False),
        (lambda f: ask(f, SCALE | {"labels": ["a", "b", "c"]}), "1 “a”, 2 “b”, 3 “c” now", True),
        (lambda f: ask(f, total="sum"), "total: mean before, sum now", False),
        (lambda f: ask(f, others=[OTHERS[0] | {"score": "total"}, *OTHERS[1:]]), "age, scale now", False),
        (lambda f: ask(f, others=[OTHERS[0] | {"minimum": 18}, *OTHERS[1:]]), "at least 18 now", True),
        (lambda f: ask(f, others=[OTHERS[1] | {"correct": "B"}]), "answer key", True),
        (lambda f: picture(f / "face.png", "blue"), "Item face of form", True),
        (lambda f: picture(f / "figure.png", "blue"), "The reading notes", True),
        (lambda f: picture(f / "slides/2.png", "blue"), "pages: 1 before, 2 now", True),
        (lambda f: show(f, slides=SLIDES | {"probe_pages": []}), "pages: 1 before, none now", True),
        (lambda f: show(f, REST | {"text": "Count."}), "“Sit still.” before, “Count.” now", True),
        (lambda f: show(f, REST | {"duration_s": 9}), "length: 5 s before, 9 s now", True),
    ],
)
def test_check_warns_of_each_change_of_meaning(run_once, tmp_path, warnings, edit, said, can_be_same):
    edit(study := shutil.copytree(run_once, tmp_path / "study"))
    (warning,) = warnings(study).values()
    assert (said in warning, "`same`" in warning) == (True, can_be_same), warning


def test_line_ends_file_names_and_moving_questions_to_a_file_change_nothing(run_once, tmp_path, warnings):
    study = shutil.copytree(run_once, tmp_path / "study")
    (study / "notes.md").write_bytes(b"One\r\ntwo\r\n\r\n![](figure.png)")
    (study / "slides/1.png").rename(study / "slides/first.png")
    items = [
        "[[items]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in e.items()) for e in [SCALE, *OTHERS]
    ]
    (study / "form.toml").write_text("".join(items), encoding="utf-8")
    save_study(study, {"questionnaires": [{"id": "form", "file": "form.toml"}]})
    assert warnings(study) == {}

    rewrite(study / "form.toml", "How much?", "How little?")
    assert list(warnings(study)) == ["questionnaires[1].file"]


def test_marks_of_version_1_hold_in_blocks_that_ask_at_the_same_places(tmp_path, warnings):
    """The marks are those that this study had before there was a version 2."""
    quiz = [{"text": "Which?", "options": ["A", "B"], "correct": "A"}]
    forms = [
        {"id": when, "when": when, "items": [{"text": "Tired?", "low": "No"}]} for when in ("before", "after")
    ]
    lecture = video(tmp_path, "a", 2.5, [1, 2], quiz=quiz)
    sit(make_study(tmp_path, videos=[lecture], questionnaires=forms).folder, "P1")
    marks = read_recording(tmp_path / "data/P1").info.versions
    assert [marks[title][0] for title in marks if "video" not in title] == [
        "scale5-ef81c229",
        "scale5-45bbf43f",
        "scale5-00c29acf",
        "choice2-4cd4c344",
        "quiz-6afa3417",
    ]

    def arrange(*steps):
        (tmp_path / "study.toml").unlink()
        placed = [{"id": form["id"], "items": form["items"]} for form in forms]
        blocks = [{"id": "all", "over": ["a"], "steps": steps}]
        save_study(tmp_path, {"version": 2, "stimuli": [lecture], "questionnaires": placed, "blocks": blocks})
        return list(warnings(tmp_path).values())

    assert arrange("ask:before", "quiz", "play", "quiz", "ask:after") == []
    (moved,) = arrange("ask:before", "ask:after", "play")
    assert "asked: after the lectures before, before the lectures now" in moved
