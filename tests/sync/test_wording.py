"""What BIDS, the report and the windows say about a rating is what the study asked."""

import re

import pytest

import engagekit
from engagekit.core.errors import InputError
from tests.support.bids import tsv, validator_errors
from tests.support.edugage_raw import write_session
from tests.support.outside import Page, read_json
from tests.support.recorded import at, record

OUR_OWN_WORDS = re.compile("hard|difficult|effortless|struggl|pay attention", re.IGNORECASE)
FOCUS = {"id": "rating", "text": "How <b>focused</b> were you?", "kind": "scale", "levels": 5}
FOCUS |= {"low": "Not at all", "high": "Fully"}
ITEMS = [
    {
        "id": "tired",
        "text": "How tired are you?",
        "kind": "scale",
        "levels": 3,
        "low": "Awake",
        "high": "Asleep",
    },
    {"id": "hand", "text": "Which hand?", "kind": "choice", "options": ["Left", "=both  of them"]},
    {"id": "age", "text": "Your age?", "kind": "number"},
]
QUIZ = [{"id": "q1", "text": "What pulls the sea?", "kind": "choice", "options": ["Moon", "Wind"]}]


def text_of(folder):
    paths = [folder / "README", *folder.rglob("*.json")]
    return " ".join(path.read_text(encoding="utf-8") for path in paths)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    forms = [
        at(1, "questionnaire", instrument="intro", answers={"tired": 2, "hand": "=both  of them", "age": 30}),
        at(24, "quiz", video="tides", phase="post", score=1, out_of=1, answers={"q1": "Moon"}),
    ]
    asked = {"probe_question": FOCUS, "questionnaires": {"intro": ITEMS}, "quizzes": {"tides": QUIZ}}
    record(folder, "P1", answers="5X", more=forms, **asked)
    record(folder, "P2", answers=["2", None], more=forms, **asked)
    return folder


def test_bids(study, tmp_path):
    out = engagekit.export(study, tmp_path / "bids", "bids").out
    assert not OUR_OWN_WORDS.search(text_of(out))
    assert FOCUS["text"] in (out / "README").read_text(encoding="utf-8")
    rating = read_json(out / "sub-P1/eeg/sub-P1_task-lecture_run-1_events.json")["rating"]
    assert FOCUS["text"] in rating["Description"]
    assert (rating["Levels"]["1"], rating["Levels"]["5"]) == ("Not at all", "Fully")
    for person, given in (("P1", 5), ("P2", 2)):
        events = tsv(out / f"sub-{person}/eeg/sub-{person}_task-lecture_run-1_events.tsv")
        assert events.query("trial_type == 'probe'").rating.fillna(-1).tolist() == [given, -1]

    items = read_json(out / "phenotype/intro.json")
    assert [items[item["id"]]["Description"] for item in ITEMS] == [item["text"] for item in ITEMS]
    assert (items["tired"]["Levels"]["1"], items["tired"]["Levels"]["3"]) == ("Awake", "Asleep")
    assert items["hand"]["Levels"][tsv(out / "phenotype/intro.tsv").hand[0]] == "=both  of them"
    quiz = tsv(out / "sub-P1/beh/sub-P1_task-quiz_acq-post_beh.tsv")
    assert quiz[["question", "options"]].to_numpy().tolist() == [["What pulls the sea?", "Moon | Wind"]]
    assert validator_errors(out) == []


def test_windows_keep_the_question_only_where_it_gave_the_ratings(study, tmp_path):
    question = engagekit.write_windows(study, tmp_path / "w.h5").windows.question
    assert all(words in question for words in (FOCUS["text"], "1 is “Not at all”", "5 is “Fully”"))
    assert engagekit.write_windows(study, tmp_path / "u.h5", unlabelled=True).windows.question == ""


def test_the_report_shows_ratings_of_different_questions_apart(tmp_path):
    record(tmp_path, "P1", answers="12", probe_question=FOCUS)
    record(tmp_path, "P2", answers="55", probe_question=FOCUS | {"text": "How bored were you?"})
    assert engagekit.write_report(tmp_path, tmp_path / "r.html") == []
    page = Page(tmp_path / "r.html")
    assert all(words in page.text for words in (FOCUS["text"], "How bored were you?", "Only P2."))
    assert not OUR_OWN_WORDS.search(page.text)
    assert sorted(row[2] for row in page.rows if row[0] == "tides") == ["1.00", "2.00", "5.00", "5.00"]
    assert ["All", "4", "4"] in page.rows
    with pytest.raises(InputError, match="not the same for everyone"):
        engagekit.write_windows(tmp_path, tmp_path / "w.h5")


def test_an_unknown_question_gets_neutral_words(tmp_path):
    out = engagekit.export(record(tmp_path / "in", "P1"), tmp_path / "bids", "bids").out
    assert "do not say what was asked" in text_of(out)
    assert not OUR_OWN_WORDS.search(text_of(out))


def test_the_edugage_release_has_the_question_of_its_paper(tmp_path):
    folder, _ = write_session(tmp_path, seed=5)
    assert "difficult was it to pay attention" in engagekit.read_recording(folder).info.probe_question.text


def test_a_result_quotes_the_question_and_has_no_rating_of_0(study, tmp_path):
    result = engagekit.evaluate(engagekit.write_windows(study, tmp_path / "w.h5").windows, ["mean"])
    result.save(tmp_path / "r.html")
    assert FOCUS["text"] in Page(tmp_path / "r.html").text
    assert [viewing["ratings"] for viewing in result["viewings"]] == [[5, None], [2, None]]
    result.save(tmp_path / "r.json")
    assert engagekit.write_report([tmp_path / "r.json"], tmp_path / "again.html") == []
    assert FOCUS["text"] in Page(tmp_path / "again.html").text


def test_a_raw_edugage_export_keeps_the_question(study, tmp_path):
    out = engagekit.export(study, tmp_path / "raw", "edugage-raw").out
    assert engagekit.read_recording(out / "P1").info.probe_question.text == FOCUS["text"]


STUDY = """
probe = {question = "How focused were you?"}
questionnaires = [{id = "intro", items = [{text = "Which hand?", options = ["Left", "Right"]}]}]
videos = [{file = "tides.mp4", quiz = [{text = "What pulls?", options = ["Moon", "Wind"], correct = "Moon"}]}]
"""


@pytest.mark.parametrize(
    ("before", "now", "unknown"),
    [
        ("", "", ""),
        ('you?"}', 'you?", levels = 7}', "focused"),
        ('"Left"', '"Both"', "hand?"),
        ('correct = "Moon"', 'correct = "Wind"', "pulls"),
        ("tides.mp4", "ice.mp4", "focused hand? pulls"),
    ],
)
def test_a_session_without_wording_takes_what_fits_it_from_the_study_file(tmp_path, before, now, unknown):
    forms = [
        at(1, "questionnaire", instrument="intro", answers={"q1": "Left"}),
        at(24, "quiz", video="tides", phase="post", score=1, out_of=1, answers={"q1": "Moon"}),
    ]
    record(study := tmp_path / "study", "P1", more=forms, videos=["tides"])
    (study / "study.toml").write_text(STUDY.replace(before, now), encoding="utf-8")
    exported = engagekit.export(study, tmp_path / "bids", "bids")
    text = text_of(exported.out) + next(exported.out.rglob("*quiz*.tsv")).read_text(encoding="utf-8")
    assert [word for word in ("focused", "hand?", "pulls") if word not in text] == unknown.split()
    assert not any("changed" in note for note in exported.notes)


def test_the_study_files_question_is_not_assumed_if_someone_had_another(tmp_path):
    unknown = record(tmp_path, "P1", videos=["tides"])
    record(tmp_path, "P2", videos=["tides"], probe_question=FOCUS)
    (tmp_path / "study.toml").write_text(STUDY, encoding="utf-8")
    assert engagekit.read_recording(unknown).info.probe_question is None
