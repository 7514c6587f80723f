import json
import shutil

import numpy as np
import pytest

from tests.support.outside import Page, read_json

SECTIONS = ("Overview", "Usable windows", "Ratings", "Responses", "Quiz gain", "Clock fit", "Timelines")


def planted_ratings(study):
    truths = {path.parts[-3]: read_json(path) for path in study.glob("data/*/1/truth.json")}
    return {
        who: [int(p["answer"]) for p in truth["probes"] if p["answer"] != "X"]
        for who, truth in truths.items()
    }


def quiz_gain(session):
    entries = map(json.loads, (session / "journal.jsonl").read_text(encoding="utf-8").splitlines())
    pre, post = (entry for entry in entries if entry["kind"] == "quiz")
    return (post["score"] - pre["score"]) / (pre["out_of"] - pre["score"])


@pytest.mark.journey("report")
def test_a_studys_page_stands_alone_and_shows_the_planted_answers(engagekit, short_study, tmp_path):
    engagekit.run("report", short_study, "-o", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    links = [attrs[key] for _, attrs in page.tags for key in ("src", "href") if key in attrs]
    gains = [quiz_gain(session) for session in short_study.glob("data/*/1")]

    assert set(SECTIONS) <= {text.strip() for text in page.texts}
    assert "Simulated data" in page.text
    assert "script" not in {tag for tag, _ in page.tags}
    assert {link.startswith(("data:", "#")) for link in links} == {True}
    assert page.cell("All", "Windows") == page.cell("All", "ecg") == "6"
    assert float(page.cell("lecture-1", "Mean gain").replace("−", "-")) == pytest.approx(
        np.mean(gains), abs=0.006
    )
    assert float(page.cell("polar_ecg", "Measured Hz")) == pytest.approx(130, abs=0.5)
    for who, ratings in planted_ratings(short_study).items():
        assert int(page.cell(who, "Distracted (X)")) == 2 - len(ratings)
        assert int(page.cell(who, "Ratings")) == len(ratings)


@pytest.mark.journey("report")
def test_raw_edugage_data_shows_its_dropout_and_an_unreadable_session_is_named(engagekit, release, tmp_path):
    folder = shutil.copytree(release[0], tmp_path / "EduGage")
    (folder / "P7/7_1_engagement_log.csv").write_bytes(b"")

    engagekit.run("report", folder, "-o", tmp_path / "report.html", status=1)
    page = Page(tmp_path / "report.html")

    assert "7_1_engagement_log.csv" in page.text
    assert "Simulated data" not in page.text
    assert [page.cell("P4", column) for column in ("Windows", "eeg", "ecg")] == ["3", "2", "3"]
    assert float(page.cell("P4", "Longest, s")) == pytest.approx(20, abs=0.2)
    assert float(page.cell("muse_eeg", "Longest gap, s")) == pytest.approx(55, abs=0.2)


@pytest.mark.journey("report")
def test_saved_results_show_the_error_that_a_constant_must_have(
    engagekit, recorded_study, windows_file, tmp_path
):
    engagekit.run(
        "evaluate", windows_file, "--model", "mean", "--folds", "lopo", "-o", tmp_path / "mean.json"
    )
    engagekit.run("report", tmp_path / "mean.json", "-o", tmp_path / "results.html")
    page, ratings, errors = Page(tmp_path / "results.html"), planted_ratings(recorded_study), []
    for who, own in ratings.items():
        others = [rating for other, theirs in ratings.items() if other != who for rating in theirs]
        guess = 1 + np.rint(np.mean(others) - 1)  # halves go to even on a scale from 0, as in the paper
        errors.append(np.abs(np.array(own) - guess).mean())

    assert float(page.cell("mean", "MAE").split()[0]) == pytest.approx(np.mean(errors), abs=0.001)
    assert "Simulated data" in page.text


@pytest.mark.journey("evaluate", "withdraw --yes")
def test_a_withdrawal_finds_what_was_saved_for_a_paper(engagekit, short_study, tmp_path):
    study = shutil.copytree(short_study, tmp_path / "study")
    engagekit.run("windows", study, "-o", windows := study / "derived/w.h5")
    engagekit.run("evaluate", windows, "--model", "mean", "-o", study / "paper")
    (study / "paper/draft.txt").write_text("mine", encoding="utf-8")
    script = "import engagekit, sys; engagekit.evaluate(sys.argv[1], ['mean']).save(sys.argv[2])"
    with engagekit.start_python("-c", script, windows, tmp_path / "from a notebook.csv") as python:
        python.finish()

    said = engagekit.run("withdraw", study, "P2", "--yes").stdout

    assert [path.name for path in (study / "paper").rglob("*")] == ["draft.txt"]
    assert "from a notebook.csv" in said
