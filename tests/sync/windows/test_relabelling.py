"""``engagekit windows STUDY`` on simulated studies, whose label is then changed."""

import json
import shutil

import pytest

from engagekit.core.toml import parse_toml
from engagekit.probes.simulate import simulate_study
from engagekit.probes.study.document import save_study
from engagekit.sync.windows import open_windows
from tests.support.designs import lecture_study, reading_study, simulated, task_study


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return simulated(task_study, tmp_path_factory.mktemp("task"))


@pytest.fixture
def study(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "study")


def edit(study, **values):
    path = study / "study.toml"
    save_study(study, parse_toml(path.read_text(encoding="utf-8")) | values)


def test_the_command_names_the_classes(cli, study, tmp_path):
    done = cli("windows", study, "-o", tmp_path / "w.h5")
    # Two people have two blocks of each load, of 24 s, and four rests of 8 s.
    assert "64 windows of 4 s (48 labelled)" in done.stdout
    assert "Labelled by load, from low to high: 0-back (24), 2-back (24)." in done.stdout
    assert "today" not in done.stdout + done.stderr


def test_todays_label_is_used_with_a_note(cli, study, tmp_path):
    edit(study, label={"from": "workload.total", "cuts": [50]})
    told = json.loads(cli("windows", study, "-o", tmp_path / "w.h5", "--json").stdout)
    assert list(told["label"]["classes"]) == ["under 50", "50 or more"]
    assert sum("sessions ran with load" in note for note in told["notes"]) == 1
    table = open_windows(tmp_path / "w.h5").table
    for journal in study.glob("data/*/1/journal.jsonl"):
        lines = map(json.loads, journal.read_text(encoding="utf-8").splitlines())
        forms = [line for line in lines if line["kind"] == "questionnaire"]
        totals = {f["about"]: (f["answers"]["hard"] + 100 - f["answers"]["calm"]) / 2 for f in forms}
        own = table[table["participant"] == journal.parent.parent.name]
        assert len(own) == 24
        assert own["rating"].tolist() == [1 + (totals[step] >= 50) for step in own["showing"]]


@pytest.mark.parametrize(
    ("label", "message"),
    [({"from": "mood.now"}, "cannot give the new one"), ({}, "no probe that asks the rating")],
)
def test_a_label_that_was_not_recorded_is_an_error(cli, study, tmp_path, label, message):
    forms = parse_toml((study / "study.toml").read_text(encoding="utf-8"))["questionnaires"]
    added = {"id": "mood", "items": [{"id": "now", "text": "How are you?"}]}
    blocks = [{"id": "later", "over": ["n0", "n2"], "steps": ["rest", "play", "workload", "mood"]}]
    edit(study, label=label, questionnaires=[*forms, added], blocks=blocks)
    done = cli("windows", study, "-o", tmp_path / "w.h5")
    assert done.returncode == 2
    assert message in " ".join(done.stderr.split())
    assert cli("windows", study, "-o", tmp_path / "w.h5", "--unlabelled").returncode == 0


def test_a_broken_study_file_leaves_the_sessions_own_label(cli, study, tmp_path):
    (study / "study.toml").write_text("label = {", encoding="utf-8")
    told = json.loads(cli("windows", study, "-o", tmp_path / "w.h5", "--json").stdout)
    assert told["label"]["from"] == "load"
    assert any("has the one that it ran with" in note for note in told["notes"])


def test_a_forms_label_without_the_journal_says_so(cli, study, tmp_path):
    edit(study, label={"from": "workload.hard"})
    for journal in study.glob("data/*/1/journal.jsonl"):
        journal.unlink()
    done = cli("windows", study, "-o", tmp_path / "w.h5")
    assert done.returncode == 2
    assert "journal.jsonl, which is not beside the recording" in " ".join(done.stderr.split())


def test_one_lost_journal_is_named_where_probes_ask_the_form_too(cli, tmp_path):
    blocks = [{"id": "all", "steps": ["part1", "thought", "check", "review", "part2"], "probes": ["sample"]}]
    study = simulated(lecture_study, tmp_path, blocks=blocks)
    (study / "data/P1/1/journal.jsonl").unlink()
    told = json.loads(cli("windows", study, "-o", tmp_path / "w.h5", "--json").stdout)
    assert sum("not beside the recording" in note for note in told["notes"]) == 1
    table = open_windows(tmp_path / "w.h5").table
    assert set(table["participant"]) == {"P1", "P2"}
    assert set(table["participant"][table["probe_index"] < 0]) == {"P2"}


def test_a_label_whose_question_changed_is_not_pooled(cli, tmp_path):
    study = simulated(lecture_study, tmp_path / "first", participants=1)
    forms = parse_toml((study / "study.toml").read_text(encoding="utf-8"))["questionnaires"]
    forms[1]["items"][0]["text"] = "What would you rather think about?"
    later = lecture_study(tmp_path / "changed", questionnaires=forms)
    other = simulate_study(tmp_path / "second", 2, study=later.folder, jobs=1)
    second = max((other / "data").iterdir())
    shutil.copytree(second, study / "data" / second.name)
    refusal = " ".join(cli("windows", study, "-o", tmp_path / "w.h5").stderr.split())
    assert "not pooled" in refusal
    edit(study, same=[refusal.partition('add "')[2].partition('"')[0]])
    assert cli("windows", study, "-o", tmp_path / "w.h5").returncode == 0
    assert len(set(open_windows(tmp_path / "w.h5").columns["participant"])) == 2


def test_a_session_that_only_asks_questions_is_no_news(cli, tmp_path):
    study = simulated(reading_study, tmp_path, participants=1)
    told = json.loads(cli("windows", study, "-o", tmp_path / "w.h5", "--json").stdout)
    assert told["notes"] == []
    table = open_windows(tmp_path / "w.h5").table
    assert sorted(zip(table["topic"], table["page"], strict=True)) == [
        ("bees", 2),
        ("bees", 5),
        ("tides", 3),
        ("tides", 6),
    ]
