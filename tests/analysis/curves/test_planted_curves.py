"""Through ``tables`` and ``report``: what ``simulate`` planted is found, and nothing else."""

import base64
import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import engagekit
from engagekit.analysis.curves import frames
from engagekit.analysis.curves.frames import frame_at
from engagekit.analysis.curves.values import ShownFile, Timeline
from engagekit.analysis.report.charts import to_svg
from engagekit.analysis.report.curve_charts import draw_contrasts, draw_curves
from engagekit.core.errors import InputError
from engagekit.core.folder import cache_folder
from engagekit.core.video import VideoReader
from engagekit.probes.study.document import save_study
from tests.support import designs
from tests.support.edugage_raw import write_session
from tests.support.studies import FPS, frame_number, video

TITLE = "Waves <b>& tides"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The group fast finds 0:40 to 1:00 hard."""
    folder = tmp_path_factory.mktemp("planted")
    design = {
        "version": 2,
        "window_s": 10,
        "baseline_s": 20,
        "devices": [{"device": "band"}],
        "factors": [{"id": "pace", "assign": "between", "levels": ["slow", "fast"]}],
        "stimuli": [video(folder / "design", "waves", 102, list(range(10, 101, 10)), title=TITLE)],
    }
    save_study(folder / "design", design)
    effects = ["pace=fast,waves@40-60"]
    return engagekit.simulate_study(folder / "study", 16, study=folder / "design", effects=effects, jobs=1)


def test_the_tables_have_the_planted_stretch_in_its_condition_alone(study, cli, tmp_path):
    assert cli("tables", study, "-o", tmp_path / "out").returncode == 0
    curves, moments, contrasts, probes, codebook = (
        pd.read_csv(tmp_path / f"out/{name}.csv")
        for name in ("curves", "moments", "contrasts", "probes", "codebook")
    )

    assert moments[["timeline", "level", "start", "end"]].to_numpy().tolist() == [["waves", "fast", 40, 60]]
    ratings = curves[curves["measure"] == "rating"].pivot(index="end", columns="level", values="mean")
    assert set((ratings["fast"] - ratings["slow"]).nlargest(2).index.round()) == {50, 60}
    theirs = probes.pivot_table(index="planned_s", columns="pace", values="rating")
    assert ratings[["fast", "slow"]].to_numpy() == pytest.approx(theirs.to_numpy())
    by_person = probes.groupby(["pace", "participant"])["rating"].mean()
    test = stats.ttest_ind(by_person["fast"], by_person["slow"], equal_var=False)
    row = contrasts.set_index("measure").loc["rating"]
    assert [row["p"], row["low"], row["high"]] == pytest.approx([test.pvalue, *test.confidence_interval()])
    assert codebook[codebook["table"] == "curves"]["column"].tolist() == curves.columns.tolist()


def test_the_report_shows_the_curves_and_the_frame_of_the_moment(study, cli, tmp_path):
    assert cli("report", study, "-o", tmp_path / "report.html").returncode == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    assert "Waves &lt;b&gt;&amp; tides, 0:40 to 1:00" in page
    assert TITLE not in page
    assert "pace: fast less slow" in page
    assert re.search(r"0:40 to 0:50\nslow: [\d.]+ \[.*\], n = \d\nfast: ", page)
    [frame] = re.findall(r'data:image/jpeg;base64,([^"]+)', page)
    assert 40 <= frame_number(np.asarray(Image.open(io.BytesIO(base64.b64decode(frame))))) / FPS <= 60


def test_figures_are_drawn_of_what_is_chosen(study):
    findings = engagekit.study_findings(study, jobs=1)
    figure = draw_curves(findings, "waves", "pace", ["heart_rate"], participant="P2")

    [fast] = [c for c in findings.curves if (c.measure.name, c.level) == ("heart_rate", "fast")]
    drawn = [line.get_ydata() for line in figure.axes[0].lines]
    assert len(drawn) == 3
    assert any(np.array_equal(line, fast.mean) for line in drawn)
    assert to_svg(draw_contrasts(findings)).count(b"n = 8 and 8") == 3
    with pytest.raises(InputError, match="no such curve"):
        draw_curves(findings, "waves", measures=["blinks"])


def estimates_of(study):
    findings = engagekit.study_findings(study, jobs=1)
    curves = [c for c in findings.curves if c.measure.name == "estimate" and not c.factor]
    return curves[0] if curves else findings.absent["Model's estimate"]


def test_an_estimate_is_drawn_only_from_a_current_evaluation_that_left_the_person_out(study, tmp_path):
    people = [f"P{n}" for n in range(1, 7)]
    study = shutil.copytree(study, tmp_path / "study", ignore=shutil.ignore_patterns("P[7-9]", "P1?"))
    assert "no saved evaluation" in estimates_of(study)
    saved = study / "derived/evaluation.json"
    saved.parent.mkdir(exist_ok=True)
    engagekit.write_windows(study, tmp_path / "windows.h5", jobs=1)
    result = engagekit.evaluate(tmp_path / "windows.h5", ["ridge"], folds=3, jobs=1)
    result.save(saved)

    theirs = result.predictions().query("model == 'ridge'").groupby("participant")["estimate"]
    drawn = {one.participant: one.values[np.isfinite(one.values)] for one in estimates_of(study).individuals}
    assert list(drawn) == people
    for who in people:
        assert drawn[who] == pytest.approx(theirs.get_group(who).to_numpy())

    def changed(change):
        fields = json.loads(result.to_json())
        change(fields)
        saved.write_text(json.dumps(fields), encoding="utf-8")
        return estimates_of(study)

    def mix_folds(fields):
        fields["held_out"]["ridge"]["fold"][0] += 1

    assert "also in the training" in changed(mix_folds)
    assert "that P1 has now" in changed(lambda fields: fields["window_columns"]["rating"].reverse())
    assert "that P1 has now" in changed(lambda fields: fields["window_columns"]["participant"].reverse())
    assert "sensors alone" in changed(lambda fields: fields["models"].pop("ridge"))
    assert "lacks the estimate" in changed(lambda fields: fields.pop("held_out"))
    changed(lambda _: None)
    (aligned := study / "data/P1/1/part-001.alignment.jsonl").touch()
    os.utime(aligned, (saved.stat().st_mtime + 1,) * 2)
    assert "is older than" in estimates_of(study)
    aligned.unlink()
    os.utime(saved, (0, 0))
    assert "is older than" in estimates_of(study)


def test_a_video_that_was_replaced_gives_no_frame(study, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study", ignore=shutil.ignore_patterns("P[2-9]", "P1?"))
    [timeline] = engagekit.study_findings(copy).timelines
    assert frame_number(np.asarray(frame_at(timeline, 12.5))) == 12.5 * FPS
    assert frame_at(timeline, timeline.length) is not None

    file = copy / "study.toml"
    source = file.read_text(encoding="utf-8")
    video(copy, "recut", 2.5, [])
    assert 'waves.mp4"' in source
    file.write_text(source.replace('waves.mp4"', 'recut.mp4"'), encoding="utf-8")
    assert engagekit.study_findings(copy).timelines[0].files[0].path == timeline.files[0].path

    file.write_text(source, encoding="utf-8")
    video(copy, "waves", 2.5, [])
    assert frame_at(engagekit.study_findings(copy).timelines[0], 1.0) is None


def test_a_frame_is_decoded_once_unless_its_video_changed_or_what_was_kept_is_damaged(tmp_path, monkeypatch):
    path, opened = tmp_path / video(tmp_path, "waves", 3, [])["file"], []
    timeline = Timeline("t", "t", "video", (ShownFile("t", "t", path),), 3)
    monkeypatch.setattr(frames, "VideoReader", lambda path: opened.append(path) or VideoReader(path))

    def shown(place_s):
        return frame_number(np.asarray(frame_at(timeline, place_s))) / FPS, len(opened)

    assert [shown(1), shown(2), shown(1)] == [(1, 1), (2, 2), (1, 2)]
    for kept in cache_folder("frames").iterdir():
        kept.write_bytes(kept.read_bytes()[:60])
    assert [shown(1), shown(1)] == [(1, 3), (1, 3)]
    video(tmp_path, "waves", 2, [])
    assert shown(1) == (1, 4)


def test_the_picture_of_a_page(tmp_path):
    for number, colour in enumerate(("red", "blue"), 1):
        Image.new("RGB", (800, 400), colour).save(tmp_path / f"{number}.png")
    (tmp_path / "text.md").write_text("# Bees\n---\n" + "They dance. " * 99, encoding="utf-8")

    def page(path, place):
        return frame_at(Timeline("t", "t", "pages", (ShownFile("t", "t", path),), 2), place, width_px=200)

    assert (page(tmp_path, 1.5).size, page(tmp_path, 1.5).getpixel((9, 9))) == ((200, 100), (0, 0, 255))
    assert np.mean(page(tmp_path / "text.md", 1.5)) < np.mean(page(tmp_path / "text.md", 0.5)) < 255
    assert page(tmp_path / "gone.md", 0.5) is None


def test_a_factor_within_people_compares_their_scores(tmp_path):
    task = designs.simulated(designs.task_study, tmp_path / "task", 3)
    tables = engagekit.write_tables(task, tmp_path / "tables", jobs=1).tables

    scores = tables["trials"].pivot_table(index="participant", columns="load", values="workload.total")
    row = tables["contrasts"].set_index("measure").loc["workload.total"]
    assert (row["level"], row["other"], row["paired"]) == ("2-back", "0-back", 1)
    assert row["p"] == pytest.approx(stats.ttest_rel(scores["2-back"], scores["0-back"]).pvalue)


def test_quiz_gain_and_a_lone_scale_are_those_of_the_participants_table(tmp_path):
    quiz = [{"text": f"{n}?", "options": ["a", "b", "c"], "correct": "b"} for n in range(6)]
    design = {
        "version": 2,
        "factors": [{"id": "pace", "assign": "between", "levels": ["slow", "fast"]}],
        "stimuli": [video(tmp_path / "design", name, 2.5, [], quiz=quiz) for name in ("a", "b")],
        "questionnaires": [
            {"id": "end", "when": "after", "items": [{"id": "fun", "text": "Fun?", "levels": 9}]}
        ],
    }
    save_study(tmp_path / "design", design | designs.SHARED)
    study = engagekit.simulate_study(tmp_path / "study", 6, study=tmp_path / "design", jobs=1)
    tables = engagekit.write_tables(study, tmp_path / "tables", jobs=1).tables

    for name in ("gain", "end.fun"):
        means = tables["participants"].groupby("pace")[name].mean()
        row = tables["contrasts"].set_index("measure").loc[name]
        assert [row["mean_level"], row["mean_other"]] == pytest.approx([means["fast"], means["slow"]])
    assert row["finding"].startswith("“Fun?” (end)")


def test_a_resumed_session_of_the_first_release(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "stored/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    truth = json.loads((tmp_path / "study/data/P1/1/truth.json").read_text(encoding="utf-8"))
    curves = engagekit.study_findings(tmp_path / "study/data/P1").curves

    given = sorted(int(probe["answer"]) for probe in truth["probes"] if probe["answer"].isdecimal())
    assert sorted(value for one in curves if one.measure.name == "rating" for value in one.mean) == given
    assert {"heart_rate", "skin_conductance"} < {one.measure.name for one in curves}


def test_sessions_in_edugages_layout_share_their_probes(tmp_path):
    for participant in (1, 2):
        write_session(tmp_path, participant, devices=("polar",))
    curves = {one.measure.name: one for one in engagekit.study_findings(tmp_path, jobs=1).curves}

    assert curves["rating"].ends == pytest.approx([48, 98], abs=0.5)
    assert curves["rating"].mean.tolist() == [2, 4]
    assert curves["heart_rate"].people.tolist() == [2] * 10
