"""The report on version 2 studies, set against their journals."""

from statistics import fmean

from engagekit.analysis.report import write_report
from tests.support.designs import lecture_study, reading_study, simulated
from tests.support.outside import Page
from tests.support.sessions import journalled


def reported(study):
    assert write_report(study, study.parent / "r.html", jobs=1, force=True) == []
    return Page(study.parent / "r.html")


def everyones(study, kind):
    return [
        event for path in sorted(study.glob("data/*/*/journal.jsonl")) for event in journalled(path, kind)
    ]


def test_probes_that_ask_a_questionnaire_are_counted_by_the_label(tmp_path):
    study = simulated(lecture_study, tmp_path)
    page, answers = reported(study), everyones(study, "answer")
    said = [answer["answers"]["about"] for answer in answers if answer["video"] == "part1"]
    thoughts = "The lecture", "Something else", "A noise in the room"
    right = fmean(quiz["score"] for quiz in everyones(study, "quiz"))

    assert ["Stimulus", *thoughts[:2], "No label"] in page.rows
    assert ["part1", *(str(said.count(thought)) for thought in thoughts)] in page.rows
    assert next(row for row in page.rows if row[0] == "sample")[3:5] == [str(len(answers))] * 2
    assert ["part2", "After", "2", f"{right:.2f}", "1", "–"] in page.rows
    assert [words for words in ("ratings", "no answer", "How difficult") if words in page.text] == []

    file = study / "study.toml"
    file.write_text(
        file.read_text(encoding="utf-8").replace("thought.about", "thought.gone"), encoding="utf-8"
    )
    assert "It has no windows." in reported(study).text


def test_sessions_stand_apart_and_unlike_parts_give_no_gain(tmp_path):
    blocks = [
        {"id": "read", "over": ["bees"], "steps": ["quiz:late", "play", "quiz"], "probes": ["turn"]},
        {"id": "recall", "session": "week", "over": ["bees"], "steps": ["quiz:late"]},
    ]
    page = reported(simulated(reading_study, tmp_path, participants=1, blocks=blocks))
    quizzes = [row for row in page.rows if row[0].startswith("bees") and len(row) == 6]

    assert [(row[1], row[5]) for row in quizzes] == [
        ("After", "–"),
        ("Before", "–"),
        ("In a later session", "–"),
    ]
    assert "Quiz scores, session lab" in page.text
    assert "Quiz scores, session week" in page.text
