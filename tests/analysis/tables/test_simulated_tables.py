"""The tables of simulated studies, against what the simulator planted."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import engagekit
from engagekit.analysis.features import feature_names
from engagekit.analysis.features.meanings import meaning_of
from engagekit.probes.study.document import save_study
from engagekit.sync.windows.modalities import MODALITIES
from tests.support.designs import SHARED, lecture_study, reading_study, simulated, task_study
from tests.support.edugage_raw import Cue, Video, write_session
from tests.support.studies import video


def truths(study):
    for path in sorted(study.glob("data/*/*/truth.json")):
        yield path.parent.parent.name, json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("design", "fault"),
    [(lecture_study, "crash:probe"), (reading_study, "crash:quiz"), (task_study, "crash:activity")],
)
def test_every_probe_and_showing_is_one_row_with_what_was_planted(tmp_path, design, fault):
    study = simulated(design, tmp_path, faults=[fault])
    written = engagekit.write_tables(study, tmp_path / "tables")
    probes, trials = written.tables["probes"], written.tables["trials"]

    planted = [(who, probe) for who, truth in truths(study) for probe in truth["probes"]]
    assert len(planted) == len(probes) > 5
    assert probes.part.max() == 2
    for (who, probe), (_, row) in zip(planted, probes.iterrows(), strict=True):
        assert (row.participant, row.showing, row.probe_index) == (who, probe["step"], probe["probe_index"])
        answers = {name.partition(".")[2]: given for name, given in row.dropna().items() if "." in name}
        assert probe.get("answers", {}).items() <= answers.items()
        if design is not task_study:  # whose label is a factor, which probes do not give
            assert (0 if pd.isna(row.positive) else row.positive + 1) == probe["label"]

    showings = [(who, shown) for who, truth in truths(study) for shown in truth["stimuli"]]
    for (who, shown), (_, row) in zip(showings, trials.iterrows(), strict=True):
        assert (row.participant, row.showing, row.completed) == (who, shown["step"], 1)
        assert shown["levels"] == {factor: row[factor] for factor in shown["levels"]}

    book = written.tables["codebook"]
    for name in ("probes", "answers", "trials", "participants", "curves", "moments", "contrasts"):
        assert list(book.column[(book.table == name) & (book["item"] == "")]) == list(written.tables[name])
    assert all(book.description)
    assert (written.failures, written.simulated) == ([], True)

    if design is reading_study:
        late = (
            written.tables["answers"]
            .query("phase == 'delayed'")
            .merge(trials, on=["participant", "stimulus"])
        )
        assert len(late) == 4
        assert list(late.text_x) == list(late.text_y)
        assert list(late.correct) == list(late.delayed_right)
        assert written.tables["participants"].days_before_session_2.between(6, 8).all()
    if design is task_study:
        given = written.tables["answers"].query("questionnaire == 'workload'").answer.astype(int).to_numpy()
        assert list(trials["workload.total"].dropna()) == list((given[::2] + 100 - given[1::2]) / 2)


def test_a_test_question_inside_a_probe_is_marked(tmp_path):
    def design(folder):
        sums = [
            {"id": f"q{n}", "text": f"{n} + 1?", "options": ["2", "3"], "correct": f"{n + 1}"} for n in (1, 2)
        ]
        probes = [{"id": "test", "on": "interval", "every_s": [5, 6], "ask": "sums"}]
        values = {"questionnaires": [{"id": "sums", "items": sums}], "probes": probes}
        blocks = [{"id": "only", "steps": ["part1"], "probes": ["test"]}]
        label = {"from": "sums.q1", "positive": ["3"]}
        return save_study(
            folder,
            SHARED | values | {"stimuli": [video(folder, "part1", 24, [])], "blocks": blocks, "label": label},
        )

    answers = engagekit.write_tables(simulated(design, tmp_path), tmp_path / "tables").tables["answers"]
    assert list(answers.correct) == list(answers.answer == answers["item"].map({"q1": "2", "q2": "3"}))
    assert set(answers.correct) == set(answers.value) == {0, 1}


def test_edugage_data_has_tables_too(tmp_path):
    videos = [Video("healthcare", 110, (Cue(48, "2"), Cue(98, "X")))]
    write_session(tmp_path / "EduGage", 4, videos, devices=["band"])

    tables = engagekit.write_tables(tmp_path / "EduGage", tmp_path / "tables").tables

    assert list(tables["probes"].status) == ["answered", "ignored"]
    assert list(tables["trials"].mean_rating) == [2]
    assert list(tables["participants"].order) == ["healthcare"]


def test_a_session_of_the_first_release_has_its_slot_and_quizzes(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "stored/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    session = tmp_path / "study/data/P1/1"
    lines = map(json.loads, (session / "journal.jsonl").read_text(encoding="utf-8").splitlines())
    scores = [line["score"] for line in lines if line["kind"] == "quiz"]
    roster = pd.read_csv(tmp_path / "study/roster.csv", index_col="participant")

    tables = engagekit.write_tables(session.parent, tmp_path / "tables").tables

    assert list(tables["participants"].slot) == [roster.slot["P1"]]
    assert tables["trials"][["pre_right", "post_right"]].to_numpy().tolist() == [scores]
    assert list(tables["trials"].position) == list(tables["trials"].completed) == [1]


def test_the_codebook_has_words_for_every_feature_of_the_standard_signals():
    for modality in MODALITIES.values():
        assert [name for name in feature_names(modality) if meaning_of(modality, name)[0] == name] == []
    assert meaning_of(MODALITIES["eeg"], "af7_log_alpha") == (
        "Power from 8 to 13 Hz at this electrode",
        "log10 µV²",
    )
