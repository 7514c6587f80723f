import json

import numpy as np
import pandas as pd
import pytest

from engagekit.analysis.report import write_report
from engagekit.analysis.report.learning import quiz_gains, ratings_by_video
from engagekit.analysis.report.result import read_result
from engagekit.core.errors import InputError
from engagekit.core.events import Event, Probe
from engagekit.core.recording import Recording
from engagekit.sync.windows import windows_from_arrays
from tests.support.handmade import START_S, eeg, lecture, opening, recording, save, stream
from tests.support.outside import Page

ODD = "<script>$a^$ 講義"


def quiz(phase, score, video=ODD):
    return Event(START_S + 90, "quiz", {"video": video, "phase": phase, "score": score, "out_of": 5})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    people = {"P1": ("1", "3", 5, []), "P2": ("2", "4", 3, [(35, 65)]), "P10": ("3", "5", 1, [])}
    for person, (first, second, score, gaps) in people.items():
        events = opening(person, study=ODD) + lecture({30: first, 60: second, 85: "X"}, ODD)
        streams = [eeg(gaps=gaps), stream("belt 00:07:80:4D:2E:76", 1, 10)]
        made = Recording(streams, [*events, quiz("pre", 1), quiz("post", score)])
        save(made, folder / f"data/{person}/1/part-001.xdf")
    return folder


@pytest.fixture(scope="module")
def page(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "report.html"
    assert write_report([study], out) == []
    return Page(out)


def test_usable_windows_gaps_and_clocks(page):
    assert ["All", "9", "8", "9"] in page.rows
    assert ["P2", "3", "2", "3"] in page.rows
    assert "0:35 to 1:05: 30.0" in page.text
    assert ["muse_eeg", "256", "256.256", "+1,000", "+1,000", "+1,000"] in page.rows


def test_ratings_response_times_and_quiz_gain(page):
    highest = page.rows.index(["Highest ratings", "Just before", "Mean rating", "Rated high"])
    assert page.rows[highest + 1] == [ODD, "0:56", "4.00", "3 of 3"]
    assert ["P10", "2", "1", "4.00", "2.00", "2.0", "0"] in page.rows
    assert [ODD, "3", "3.00", "+0.50"] in page.rows
    assert ["Across 3 viewings", "3", "-1.00", "–", "–"] in page.rows
    assert "too few people for an interval or a p" in page.text


def test_the_page_fetches_nothing_runs_nothing_and_names_no_device(page):
    assert "script" not in {tag for tag, _ in page.tags}
    links = [attrs[key] for _, attrs in page.tags for key in ("src", "href") if key in attrs]
    assert links
    assert all(link.startswith(("data:image/", "#")) for link in links)
    assert "4D:2E" not in page.text
    assert "Simulated" not in page.text


def test_a_damaged_recording_is_named_in_the_page_and_the_status(cli, tmp_path):
    save(recording(simulated=True), tmp_path / "in/good.xdf")
    (tmp_path / "in/bad.xdf").write_bytes(b"nothing")
    assert cli("report", tmp_path / "in", "-o", tmp_path / "r.html").returncode == 1
    text = Page(tmp_path / "r.html").text
    assert "Could not be read: bad.xdf" in text
    assert "Simulated data" in text


def test_simulated_and_real_are_not_pooled(cli, study, tmp_path):
    done = cli(
        "report", study, save(recording(simulated=True), tmp_path / "s.xdf"), "-o", tmp_path / "r.html"
    )
    assert (done.returncode, "is simulated and" in done.stderr) == (2, True)


def test_every_real_file_gets_a_timeline(shared, tmp_path):
    folder = shared("data/xdf")
    assert write_report([folder], tmp_path / "r.html") == []
    page = Page(tmp_path / "r.html")
    assert sum(tag == "svg" for tag, _ in page.tags) == len(list(folder.glob("*.xdf")))
    assert "on an unrelated clock" in page.text


def test_saved_results_are_reported(cli, tmp_path):
    eda = np.random.default_rng(0).normal(2, 0.1, (24, 40))
    windows = windows_from_arrays(
        {"eda": eda}, rates_hz=4, participant=np.arange(24) // 6, rating=[1, 2, 4] * 8
    )
    windows.save(tmp_path / "w.h5")
    assert cli("evaluate", tmp_path / "w.h5", "--model", "mean", "-o", tmp_path / "e.json").returncode == 0
    assert cli("report", tmp_path / "e.json", "-o", tmp_path / "r.html").returncode == 0
    assert any(
        row[:2] == ["mean", "reference"] and row[2].startswith("1.000")
        for row in Page(tmp_path / "r.html").rows
    )
    (tmp_path / "again.json").write_bytes((tmp_path / "e.json").read_bytes())
    write_report([tmp_path / "e.json", tmp_path / "again.json"], tmp_path / "two.html")
    for name in ("e.json", "again.json"):
        assert f"<h2>Models compared <small>{name}<" in (tmp_path / "two.html").read_text(encoding="utf-8")
    (tmp_path / "study/derived").mkdir(parents=True)
    (tmp_path / "study/study.toml").write_text("version = 1", encoding="utf-8")
    save(recording(), tmp_path / "study/data/P1/1/part-001.xdf")
    read_result(tmp_path / "e.json").save(tmp_path / "study/derived/paper")
    write_report(tmp_path / "study", tmp_path / "study.html", jobs=1)
    assert "Models compared" in Page(tmp_path / "study.html").text
    (tmp_path / "study/derived/paper/results.json").rename(tmp_path / "study/derived/evaluation-mean.json")
    (tmp_path / "study/derived/evaluation-mean.html").touch()  # as the app saves one
    write_report(tmp_path / "study", tmp_path / "study.html", force=True, jobs=1)
    assert "Models compared" not in Page(tmp_path / "study.html").text
    with pytest.raises(InputError, match=r"must end in \.html"):
        write_report(str(tmp_path / "e.json"), tmp_path / "r.pdf")
    (tmp_path / "other.json").write_text(json.dumps([1]), encoding="utf-8")
    assert cli("report", tmp_path / "other.json", "-o", tmp_path / "s.html").returncode == 2


def test_the_real_answers_fall_into_the_catalogs_cues(shared):
    table = pd.read_csv(shared("data/edugage-real-probes/probes.csv"), dtype={"answer": str})
    probes = [Probe(0, row.video_uid, 0, row.video_s, 0, False, row.answer) for row in table.itertuples()]
    found = {(m.video, round(m.position_s)): m.mean for ms in ratings_by_video(probes).values() for m in ms}
    rated = table[table.answer != "X"].astype({"answer": int})
    assert found == pytest.approx(rated.groupby(["video_uid", "cue_s"]).answer.mean().to_dict())


def test_a_perfect_pretest_or_a_missing_half_has_no_gain():
    events = [
        quiz("pre", 5, "a"),
        quiz("post", 4, "a"),
        quiz("post", 3, "b"),
        quiz("pre", 3),
        quiz("post", 2),
    ]
    assert quiz_gains(events) == {ODD: -0.5}
