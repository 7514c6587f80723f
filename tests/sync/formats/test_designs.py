"""Version 2 studies in BIDS and in EduGage's layout, set against their journals."""

import json

import mne
import pandas as pd
import pytest

from engagekit.sync.formats.export import export
from engagekit.sync.reading import read_recording
from engagekit.sync.windows.mne_raw import to_mne
from tests.support.bids import tsv, validator_errors
from tests.support.designs import lecture_study, reading_study, simulated, task_study
from tests.support.outside import read_json
from tests.support.sessions import journalled, roster_of

OPT_IN = {"consent": "May we?", "opt_ins": [{"id": "share", "text": "My data may be shared."}]}


def exported(design, folder, **values):
    study = simulated(design, folder, **values)
    result = export(study, folder / "bids", "bids", jobs=1)
    assert result.failures == []
    return study, result.out


def journal(study, who, kind, session=1):
    return journalled(study / "data" / who / str(session) / "journal.jsonl", kind)


def events_of(folder):
    return pd.concat(tsv(path) for path in sorted(folder.glob("*_events.tsv")) if "tracksys" not in path.name)


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    return exported(lecture_study, tmp_path_factory.mktemp("lecture"), devices=[{"device": "muse"}], **OPT_IN)


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    return exported(reading_study, tmp_path_factory.mktemp("reading"), faults=["crash:pages"])


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return exported(task_study, tmp_path_factory.mktemp("task"), participants=1)


@pytest.mark.parametrize("design", ["lecture", "reading", "task"])
def test_the_official_validator_finds_no_error(request, design):
    assert validator_errors(request.getfixturevalue(design)[1]) == []


def test_each_answer_to_a_probe_has_its_response_time_and_its_wording(lecture):
    study, bids = lecture
    events, answers = events_of(bids / "sub-P1/eeg"), journal(study, "P1", "answer")
    probes, presses = events[events.trial_type == "probe"], events[events.trial_type == "probe_stamp"]
    about = read_json(bids / "sub-P1/eeg/sub-P1_task-lecture_run-1_events.json")

    assert probes["thought.about"].tolist() == [each["answers"]["about"] for each in answers]
    assert probes["thought.sleepy.response_time"].tolist() == pytest.approx(
        [each["response_times_s"]["sleepy"] for each in answers]
    )
    assert presses[["trigger", "duration"]].to_numpy().tolist() == [["key", 0]] * len(
        journal(study, "P1", "probe_stamp")
    )
    assert about["thought.about"]["Description"] == "What were you thinking about?"
    assert list(about["thought.sleepy"]["Levels"]) == list("1234567")
    assert ("rating" in events, "difficult" in (bids / "README").read_text(encoding="utf-8")) == (
        False,
        False,
    )


def test_participants_have_their_group_and_opt_ins(lecture):
    study, bids = lecture
    people = tsv(bids / "participants.tsv")
    agreed = [journal(study, who, "consent")[0]["opt_ins"]["share"] for who in ("P1", "P2")]

    assert people["factor_activity"].tolist() == roster_of(study)["factor_activity"].tolist()
    assert people["opt_in_share"].tolist() == agreed
    assert read_json(bids / "participants.json")["opt_in_share"]["Description"] == "My data may be shared."


def test_mne_selects_by_answer_and_condition(lecture):
    study, _ = lecture
    raw = to_mne(read_recording(study / "data/P1"))
    epochs = mne.Epochs(raw, tmin=-0.5, tmax=0, baseline=None, event_repeated="drop", verbose="error")
    said = [each["answers"]["about"] for each in journal(study, "P1", "answer")]
    group = roster_of(study)["factor_activity"]["P1"]

    assert len(epochs[f"about={said[0]}"].events) == said.count(said[0])
    assert f"start/part2/activity={group}" in raw.annotations.description
    assert "probe/none" not in raw.annotations.description


def test_pages_free_text_and_a_delayed_quiz_lie_in_their_sessions(reading):
    study, bids = reading
    who = roster_of(study).query("factor_arm == 'live'").index[0]
    events = events_of(bids / f"sub-{who}/ses-1/beh")
    written = [each["answers"]["q1"] for each in journal(study, who, "probe_text")]
    late = tsv(bids / f"sub-{who}/ses-2/beh/sub-{who}_ses-2_task-quiz_acq-delayed_beh.tsv")

    assert events.query("trial_type == 'page'").page.tolist() == [
        e["page"] for e in journal(study, who, "page")
    ]
    assert events["explain.q1"].dropna().tolist() == written != []
    assert late.correct.tolist() == [quiz["score"] for quiz in journal(study, who, "quiz", 2)]
    assert (set(late.quiz_part), set(late.factor_text)) == ({"late"}, {"easy", "hard"})
    assert tsv(bids / f"sub-{who}/sub-{who}_sessions.tsv").session.tolist() == ["lab", "week"]


def test_a_first_session_is_ses_1_before_anyone_has_a_second(reading, tmp_path):
    export(reading[0] / "data/P1/1", tmp_path, "bids", jobs=1)
    assert [path.name for path in tmp_path.glob("sub-P1/ses-*")] == ["ses-1"]


def test_each_showing_is_a_run_and_each_asking_a_row(task):
    study, bids = task
    events = events_of(bids / "sub-P1/beh")
    starts, stamps = events[events.trial_type == "video_start"], events[events.trial_type == "probe_stamp"]
    forms = tsv(bids / "sub-P1/beh/sub-P1_task-questionnaire_acq-workload_beh.tsv")

    assert starts.factor_load.tolist()[1::2] == forms.factor_load.tolist() == [f"{n}-back" for n in "0220"]
    assert starts.block_position.tolist() == [1, 1, 2, 2, 3, 3, 4, 4]
    assert forms.after_step.tolist() == starts.step.tolist()[1::2]
    assert forms.hard.tolist() == [form["answers"]["hard"] for form in journal(study, "P1", "questionnaire")]
    assert forms["total.score"].tolist() == ((forms.hard + 100 - forms.calm) / 2).tolist()
    assert [f"probe focus={focus:g}" for focus in stamps["task.focus"]] == stamps.value.tolist() != []
    assert not (bids / "phenotype").exists()


def test_inspect_counts_what_happened(task, cli):
    study, _ = task
    stamps = len(journal(study, "P1", "probe_stamp"))
    assert f"; {stamps} probes that asked nothing; 4 questionnaires." in cli("inspect", study).stdout
    (summary,) = json.loads(cli("inspect", study, "--json").stdout)["recordings"]
    assert summary["design"]["shown"][1::2] == ["n0", "n2", "n2", "n0"]


@pytest.mark.parametrize("layout", ["edugage", "edugage-raw"])
def test_edugage_refuses_what_it_would_misstate(lecture, cli, tmp_path, layout):
    done = cli("export", lecture[0], "--format", layout, "-o", tmp_path / "out", "-j", 1)
    assert (done.returncode, "the label thought.about" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_rated_videos_in_two_groups_after_a_baseline_fit_both_formats(tmp_path):
    rest = {"id": "rest", "duration_s": 6, "baseline": True}
    design = {
        "label": {},
        "stimuli": [rest, {"file": "part1.mp4", "probes_s": [8, 16]}],
        "questionnaires": [],
        "probes": [],
        "blocks": [{"id": "all", "steps": ["rest", "part1"]}],
    }
    study, bids = exported(lecture_study, tmp_path, **design)
    raw = export(study, tmp_path / "raw", "edugage-raw", jobs=1).out
    resting = tsv(bids / "sub-P1/beh/sub-P1_task-rest_run-1_events.tsv")

    assert resting.onset.tolist() == pytest.approx([0, 6], abs=0.1)
    assert set(pd.read_csv(raw / "P1/1_1_engagement_log.csv").video_uid) == {"part1"}
    assert pd.read_csv(raw / "conditions.csv").factor_activity.tolist() == [*roster_of(study).factor_activity]


def test_conditions_from_markers_sliders_and_choices_of_several_are_valid_too(tmp_path):
    items = [
        {"id": "block", "text": "How calm?", "kind": "slider", "score": "calm"},
        {"id": "felt", "text": "What did you feel?", "kind": "multiple", "options": ["=Joy", "Fear", "Awe"]},
    ]
    design = {
        "stimuli": [{"id": "task", "external": True, "until": "operator"}],
        "questionnaires": [{"id": "after", "items": items}],
        "probes": [{"id": "cue", "on": "marker", "stream": "Task", "match": r"load=(?P<load>\S+)"}],
        "blocks": [{"id": "all", "steps": ["task", "after"], "probes": ["cue"]}],
    }
    study, bids = exported(task_study, tmp_path, participants=1, **design)
    changes = events_of(bids / "sub-P1/beh").query("trial_type == 'levels'")
    answers = journal(study, "P1", "questionnaire")[0]["answers"]
    asked = tsv(bids / "sub-P1/beh/sub-P1_task-questionnaire_acq-after_beh.tsv").iloc[0]
    once = tsv(bids / "phenotype/after.tsv").iloc[0]

    assert changes.factor_load.tolist() == [e["levels"]["load"] for e in journal(study, "P1", "levels")] != []
    assert (asked.block, asked.block2, once["calm.score"]) == ("all", answers["block"], answers["block"])
    assert once.felt.removeprefix("'").split(" | ") == answers["felt"]
    assert validator_errors(bids) == []
