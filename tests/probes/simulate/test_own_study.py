"""``simulate --study``: people go through a lab's own protocol."""

import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.check import check_study
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study
from tests.support.designs import lecture_study, reading_study, simulated, task_study
from tests.support.outside import WindowsFile, read_json, xdf_streams
from tests.support.studies import make_full_study, video

BAND = [{"device": "band"}]


def journal(folder, *kinds, who="P1", session=1):
    lines = (folder / f"data/{who}/{session}/journal.jsonl").read_text(encoding="utf-8").splitlines()
    return [event for event in map(json.loads, lines) if event["kind"] in kinds]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mistakes(folder):
    return [str(problem) for problem in check_study(folder) if not problem.warning]


def test_the_study_is_only_read_and_its_people_and_backup_stay_behind(cli, tmp_path):
    study = lecture_study(tmp_path / "study", backup="../backup").folder
    (study / "data/Ann/1").mkdir(parents=True)
    (study / "data/Ann/1/journal.jsonl").write_text("Ann's answers")
    (study / "roster.csv").write_text("participant,slot\nAnn,1\n")
    (study / "notes.txt").write_text("Ann was tired")
    (tmp_path / "backup").mkdir()
    before = contents(study)

    assert cli("simulate", tmp_path / "made", "--study", study, "--participants", 2).returncode == 0

    assert (contents(study), contents(tmp_path / "backup")) == (before, {})
    made = contents(tmp_path / "made")
    assert [path for path, content in made.items() if b"Ann" in content and path.suffix != ".mp4"] == []
    assert load_study(tmp_path / "made").backup == ""
    assert mistakes(tmp_path / "made") == []


@pytest.mark.parametrize(
    ("target", "options", "told"),
    [
        ("study/trial", "", "is inside"),
        ("backup/trial", "", "is inside"),
        ("made", "--videos 4 --minutes 10", "Leave out --videos and --minutes"),
        ("made", "--device polar", "Leave out --device"),
        ("made", "--baseline 0", "Leave out --baseline"),
        ("made", "--assume-minutes 0", "--assume-minutes is 0"),
        ("made", "--fault drop:polar", "no device of this study"),
        ("made", "--fault crash:lunch", "names no step"),
        ("made", "--fault crash:video", "no video to crash in"),
    ],
)
def test_what_contradicts_the_study_is_refused_and_nothing_is_made(cli, tmp_path, target, options, told):
    study = task_study(tmp_path / "study", backup="../backup").folder
    before = set(tmp_path.rglob("*"))
    ended = cli("simulate", tmp_path / target, "--study", study, "--participants", 1, *options.split())
    assert (ended.returncode, told in ended.stderr, set(tmp_path.rglob("*"))) == (2, True, before)


def test_the_same_seed_gives_the_same_files(tmp_path):
    study = reading_study(tmp_path / "study", title="Reading").folder

    def made(name, seed):
        return contents(simulate_study(tmp_path / name, 2, seed=seed, faults=["crash", "all"], study=study))

    assert made("a", 1) == made("b", 1) != made("c", 2)


def test_files_from_outside_come_along_and_a_missing_video_gets_a_stand_in(cli, tmp_path):
    (library := tmp_path / "library").mkdir()
    (tmp_path / "study").mkdir()
    video(library, "real", 3, [])
    for name in ("figure.png", "face.png"):
        Image.new("RGB", (8, 8)).save(library / name)
    (library / "text.md").write_text("Look: ![a figure](figure.png)")
    (library / "form.toml").write_text('[[items]]\ntext = "How?"\nimage = "../library/face.png"\n')
    stimuli = [
        {"file": (library / "real.mp4").as_posix(), "probes_s": [2]},
        {"file": "videos/unfilmed.webm", "probes_s": [20]},
        {"file": "videos/unplanned.mp4"},
        {"pages": "../library/text.md"},
    ]
    roundabout = "../study/../library/face.png"
    (library / "form.csv").write_text(f"Question,Picture\nWhy?,../library/face.png\nHow?,{roundabout}\n")
    forms = [{"id": "how", "file": "../library/form.toml"}, {"id": "why", "file": "../library/form.csv"}]
    study = {"version": 2, "window_s": 1, "order": "fixed", "stimuli": stimuli, "questionnaires": forms}
    save_study(tmp_path / "study", study | {"devices": BAND})

    options = "--participants", 1, "--assume-minutes", 0.2
    ended = cli("simulate", made := tmp_path / "made", "--study", tmp_path / "study", *options)
    library.rename(tmp_path / "gone")

    assert "'videos/unfilmed.webm' yet, so one of 0:25 stands in" in ended.stderr
    ends = journal(made, "video_end")
    assert [(end["video"], end["position_s"]) for end in ends[:3]] == [
        ("real", 3),
        ("unfilmed", 25),
        ("unplanned", 12),
    ]
    assert mistakes(made) == []
    copy = load_study(made)
    assert [copy.path(i.image).is_file() for form in copy.questionnaires for i in form.items] == [True] * 3
    assert copy.path(copy.stimuli[3].pages).with_name("figure.png").is_file()


def test_a_version_1_study_is_gone_through_from_consent_to_its_last_quiz(tmp_path):
    study = make_full_study(tmp_path / "study", devices=BAND, break_s=30)
    made = simulate_study(tmp_path / "made", 1, study=study.folder)
    started = {event["step"]: event["time_s"] for event in journal(made, "step_start")}
    assert list(started) == [
        *("consent", "questionnaire:about", "quiz_pre:a", "start_check", "baseline", "instructions"),
        *("practice:try", "ready", "video:a", "break:b", "video:b", "devices_off", "quiz_post:a", "end"),
    ]
    assert started["video:b"] - started["break:b"] == pytest.approx(30)
    probes = [(probe["video"], probe["position_s"], probe["practice"]) for probe in journal(made, "probe")]
    assert probes == [("try", 0.3, True), ("a", 1, False), ("a", 2, False), ("b", 1, False)]
    assert (
        xdf_streams(made / "data/P1/1/part-001.xdf")["band_eda"]["time_stamps"][-1] < started["quiz_post:a"]
    )


def test_pages_are_read_at_about_200_words_a_minute(tmp_path):
    (tmp_path / "text.md").write_text("\n---\n".join(["word " * 100] * 20))
    study = save_study(tmp_path, {"version": 2, "stimuli": [{"pages": "text.md", "probe_pages": [20]}]})
    made = simulate_study(tmp_path.with_name(f"{tmp_path.name}-made"), 6, study=study.folder)
    took_s = [journal(made, "video_end", who=f"P{n}")[0]["position_s"] for n in range(1, 7)]
    assert np.mean(took_s) == pytest.approx(600, rel=0.2)


def test_every_kind_of_item_gets_an_answer_that_it_accepts_and_opt_ins_vary(tmp_path):
    items = [
        {"id": "scale", "levels": 3, "first": -2, "step": 2},
        {"id": "slider", "kind": "slider"},
        {"id": "choice", "options": ["a", "b"], "correct": "a"},
        {"id": "multiple", "kind": "multiple", "options": ["a", "b", "c"]},
        {"id": "number", "kind": "number", "minimum": 0.5, "maximum": 1.5},
        {"id": "text", "kind": "text", "required": False},
    ]
    values = {
        "version": 2,
        "consent": "May we?",
        "opt_ins": [{"id": "share", "text": "Share it."}],
        "questionnaires": [{"id": "all", "items": [item | {"text": "?"} for item in items]}],
        "stimuli": [{"id": "wait", "duration_s": 2, "probes_s": [1]}],
    }
    made = simulate_study(tmp_path / "made", 20, study=save_study(tmp_path / "study", values).folder)
    forms = [journal(made, "questionnaire", who=f"P{n}")[0]["answers"] for n in range(1, 21)]
    assert {form["scale"] for form in forms} <= {-2, 0, 2}
    assert {form["slider"] for form in forms} <= set(range(101))
    assert {form["choice"] for form in forms} == {"a", "b"}
    assert all(form["multiple"] and set(form["multiple"]) <= set("abc") for form in forms)
    assert all(0.5 <= form["number"] <= 1.5 for form in forms)
    assert {type(form["text"]) for form in forms} == {str, type(None)}
    assert {journal(made, "consent", who=f"P{n}")[0]["opt_ins"]["share"] for n in range(1, 21)} == {
        True,
        False,
    }


def test_an_estimate_sends_a_video_back_by_its_seconds(tmp_path):
    nudge = {"id": "nudge", "on": "estimate", "above": 0.01, "gap_s": 8, "ask": "probe", "back": 3}
    blocks = [{"id": "watch", "steps": ["part1"], "probes": ["nudge"]}]
    made = simulated(lecture_study, tmp_path, 1, probes=[nudge], blocks=blocks, label={}, live_model="none")
    probes, resumes = journal(made, "probe"), journal(made, "video_resume")
    assert len(probes) > 1
    assert [r["position_s"] for r in resumes] == pytest.approx([p["position_s"] - 3 for p in probes])
    start, end = journal(made, "video_start", "video_end")
    paused_s = sum(resume["time_s"] - probe["time_s"] for probe, resume in zip(probes, resumes, strict=True))
    assert end["time_s"] - start["time_s"] - paused_s == pytest.approx(24 + 3 * len(probes))


ITEMS = [
    {"id": "rank", "text": "?", "levels": 7, "score": "sum"},
    {"id": "back", "text": "?", "levels": 7, "score": "sum", "reverse": True},
    {"id": "kind", "text": "?", "options": ["off", "on", "noise"]},
    {"id": "ticks", "text": "?", "kind": "multiple", "options": ["bored", "fine"]},
    {"id": "count", "text": "?", "kind": "number"},
    {"id": "test", "text": "?", "options": ["a", "b"], "correct": "a"},
]
ASKING = {"on": "interval", "every_s": 20, "ask": "form"}
MARKER = {"on": "marker", "stream": "Task"}


@pytest.mark.parametrize(
    ("label", "probe"),
    [
        ({}, ASKING | {"ask": "probe"}),
        ({"positive": ["1", "2"]}, ASKING | {"ask": "probe"}),
        ({"from": "form.back"}, ASKING),
        ({"from": "form.kind", "positive": ["off"], "ignore": ["noise"]}, ASKING),
        ({"from": "form.ticks", "positive": ["bored"]}, ASKING),
        ({"from": "form.count", "cuts": [500]}, ASKING),
        ({"from": "form.correct", "cuts": [1]}, ASKING),
        ({"from": "form.sum", "cuts": [3, 5]}, None),
        ({"from": "p"}, {"on": "key", "lead_s": 1}),
        ({"from": "p.state", "positive": ["off"]}, MARKER | {"match": "(?P<state>on|off) task"}),
        ({"from": "p.x", "cuts": [0.5]}, MARKER | {"match": r"x=(?P<x>\d\.\d\d)$"}),
        ({"from": "p.x", "cuts": [3.5]}, MARKER | {"match": r"x=(?P<x>\d+)$"}),
        ({"from": "load", "positive": ["easy"]}, MARKER | {"match": r"^load (?P<load>\w+)"}),
    ],
)
def test_the_heart_beats_faster_in_the_high_class_whatever_gives_the_label(cli, tmp_path, label, probe):
    """The simulated heart gains 7 beats a minute over the whole range of difficulty."""
    values = {
        "version": 2,
        "window_s": 10,
        "label": label,
        "devices": BAND,
        "lsl_streams": ["Task"],
        "factors": [{"id": "load", "assign": "set", "levels": ["easy", "hard"]}],
        "stimuli": [{"id": "task", "duration_s": 85}],
        "questionnaires": [{"id": "form", "items": ITEMS}],
        "probes": [{"id": "p", **probe}] if probe else [],
        "blocks": [
            {
                "id": "all",
                "over": ["task"] * 14,
                "order": "fixed",
                "steps": ["play"] if probe else ["play", "form"],
                "probes": ["p"] if probe else [],
            }
        ],
    }
    made = simulate_study(tmp_path / "made", 1, study=save_study(tmp_path / "study", values).folder)
    assert cli("windows", made, "-o", tmp_path / "w.h5", "--jobs", 1).returncode == 0
    windows = WindowsFile(tmp_path / "w.h5")
    ratings, per_minute = windows.table["rating"], np.nanmean(windows.data["hr"][:, 0], axis=1)
    high = ratings >= windows.attrs["high_from"]
    assert per_minute[high].mean() - per_minute[~high & (ratings > 0)].mean() > 1.5


def test_the_truth_holds_what_was_planted_and_answered(tmp_path):
    made = simulated(task_study, tmp_path, 1)
    truth = read_json(made / "data/P1/1/truth.json")
    sent = [text for (text,) in xdf_streams(made / "data/P1/1/part-001.xdf")["Task"]["time_series"]]
    assert sent == [f"probe focus={probe['answers']['focus']}" for probe in truth["probes"]]
    easy, hard = (
        [each["difficulty"] for each in truth["stimuli"] if each["levels"]["load"] == load]
        for load in ("0-back", "2-back")
    )
    assert max(easy) < 0.5 < min(hard)
    starts_s = {(start["step"], start["time_s"]) for start in journal(made, "video_start")}
    assert starts_s <= {(spell["step"], spell["time_s"]) for spell in truth["spells"]}


def full_study(folder):
    return make_full_study(folder, devices=BAND)


@pytest.mark.parametrize(
    ("design", "place", "step"),
    [
        (lecture_study, "video", "video:part1"),
        (lecture_study, "probe", "video:part1"),
        (reading_study, "pages", "video:bees-e"),
        (reading_study, "break", "break:tides-h"),
        (task_study, "activity", "video:rest"),
        (task_study, "questionnaire", "questionnaire:workload"),
        (full_study, "quiz", "quiz_pre:a"),
        (full_study, "start_check", "start_check"),
        (full_study, "baseline", "baseline"),
        (full_study, "practice", "practice:try"),
        (full_study, "devices_off", "devices_off"),
        (full_study, "end", "end"),
    ],
)
def test_after_a_crash_in_any_step_everything_is_done_once(cli, tmp_path, design, place, step):
    made = simulated(design, tmp_path, 1, faults=[f"crash:{place}", "drop"])
    whole = simulate_study(tmp_path / "whole", 1, study=tmp_path / "study", assume_minutes=0.4)

    def done(folder):
        ends = journal(folder, "video_end", "quiz", "questionnaire", "form_answer", "answer", "session_end")
        return [(e["kind"], e.get("step"), e.get("item"), e.get("video")) for e in ends]

    steps = journal(made, "step_start")
    assert [each["step"] for each in steps if each["in_part"] == 1][-1] == step
    assert steps[-1]["in_part"] == 2
    assert done(made) == done(whole)
    ended = cli("windows", made, "-o", tmp_path / "w.h5", "--jobs", 1)
    assert ended.returncode == 0, ended.stderr


def test_a_crash_with_no_step_named_strikes_another_kind_for_each_person(tmp_path):
    made = simulated(reading_study, tmp_path, 4, faults=["crash"])
    crashes = [read_json(made / f"data/P{n}/1/truth.json")["faults"] for n in range(1, 5)]
    assert Counter(crash["in"] for [crash] in crashes) == Counter(["pages", "probe", "quiz", "break"])
