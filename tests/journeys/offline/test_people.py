"""What the Participants page and the replay view do, done from a terminal."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.support.sessions import digests_of, roster_of
from tests.support.speech import RATE_HZ, write_video


@pytest.fixture
def study(recorded_study, tmp_path):
    """With P1's recording alone."""
    others = shutil.ignore_patterns("P[234]", "roster.csv", "derived")
    folder = shutil.copytree(recorded_study, tmp_path / "Studie für alle", ignore=others)
    text = (folder / "study.toml").read_text(encoding="utf-8")
    (folder / "study.toml").write_text(f'backup = "../drive"\n{text}', encoding="utf-8")
    return folder


@pytest.mark.journey("roster --add --show-conditions --set-rehearsals-aside", "dropout --undo", "backup")
def test_a_roster_is_kept_and_backed_up(engagekit, study):
    copy = study.parent / "drive" / study.name
    engagekit.run("backup", study)
    assert digests_of(copy / "data/P1/1") == digests_of(study / "data/P1/1") != {}

    engagekit.run("dropout", study, "p1")
    assert roster_of(study).dropout["P1"] == "yes"
    engagekit.run("dropout", study, "P1", "--undo")
    assert roster_of(study).dropout["P1"] == ""

    options = "--set-rehearsals-aside", "--add", "S07", "--add", "S03", "--show-conditions"
    assert "Next: S07" in engagekit.run("roster", study, *options).stdout
    assert list(roster_of(study).index) == ["S07", "S03"]
    for root in (study, copy):
        assert (root / "rehearsals/1/P1/1/part-001.xdf").exists()
        assert not (root / "data/P1").exists()


@pytest.mark.journey("timeline --people --json")
def test_a_timeline_has_the_lectures_lengths(engagekit, tmp_path):
    write_video(tmp_path / "a.mp4", 3, np.zeros(3 * RATE_HZ), fps=2)
    (tmp_path / "study.toml").write_text(
        """version = 2
        window_s = 1
        factors = [{id = "voice", assign = "between", levels = ["low", "high"]}]
        stimuli = [{file = "a.mp4", probes_s = [2]}]""",
        encoding="utf-8",
    )
    result = json.loads(engagekit.run("timeline", tmp_path, "--people", 6, "--json").stdout)
    assert {"low": 3, "high": 3} in result["cells"].values()
    [video] = [step for step in result["sessions"][0]["steps"] if step["title"] == "a"]
    assert 3 <= video["duration_s"] <= 3 + 10  # at most 10 s for its probe


@pytest.mark.journey("annotate add --by", "annotate list --by", "annotate remove --by")
def test_a_video_is_annotated(engagekit, tmp_path):
    write_video(video := tmp_path / "face.mp4", 4, np.zeros(4 * RATE_HZ), fps=2)
    table = tmp_path / "face_ab.csv"
    header = "participant,session,annotator,second,behaviour,affect\n"
    table.write_text(header + "face,1,ab,0,On-Task,Bored\nface,1,ab,1,Off-Task,Bored\n", encoding="utf-8")

    engagekit.run("annotate", "add", video, "0:03", "calm", "--by", "ab")
    engagekit.run("annotate", "remove", video, 2, "--by", "ab")
    said = engagekit.run("annotate", "list", video, "--by", "ab").stdout

    seconds = pd.read_csv(table)[["behaviour", "affect"]].to_numpy().tolist()
    assert seconds[:4] == [["On-Task", "Bored"]] * 3 + [["Off-Task", "Calm/Satisfied"]]
    assert "0:03" in said
    assert "0:01" not in said


@pytest.mark.journey("figure --stimulus --measure")
def test_a_figure_is_saved(engagekit, study):
    out = study / "ratings.svg"
    engagekit.run("figure", study, "--stimulus", "lecture-1", "--measure", "rating", "-o", out)
    drawing = ElementTree.parse(out).getroot()
    assert drawing.tag.endswith("svg")
    assert "Simulated data" in out.read_text(encoding="utf-8")
