"""Areas recover the looks that ``simulate`` planted, and show nothing where none was."""

import shutil

import pandas as pd
import pytest

from engagekit import area_table
from engagekit.analysis.gaze import viewings
from engagekit.core.errors import InputError
from tests.support.glanced import REGION, glanced_study

AREAS = f"""version = 1
areas = [
  {{name = "planted", stimulus = "film", from_s = 10, to_s = 25, rectangle = {REGION}}},
  {{name = "whole time", stimulus = "film", rectangle = {REGION}}},
  {{name = "elsewhere", stimulus = "film", from_s = 10, to_s = 25, rectangle = [0, 0.45, 1, 0.55]}},
  {{name = "later", stimulus = "film", from_s = 26, rectangle = {REGION}}},
  {{name = "<i>planted", stimulus = "slides", page = 2, polygon = [[0.5, 0], [1, 0], [1, 0.5], [0.5, 0.4]]}},
  {{name = "page before", stimulus = "slides", page = 1, rectangle = {REGION}}},
  {{name = "tiny", stimulus = "slides", rectangle = [0, 0, 0.02, 0.02]}},
  {{name = "lost", stimulus = "flim", rectangle = {REGION}}},
  {{name = "no such page", stimulus = "slides", page = 3, rectangle = {REGION}}},
]"""


@pytest.fixture(scope="module")
def glanced(tmp_path_factory):
    study = glanced_study(tmp_path_factory.mktemp("glanced"))
    (study / "areas.toml").write_text(AREAS, "utf-8")
    return study


@pytest.fixture
def study(glanced, tmp_path):
    return shutil.copytree(glanced, tmp_path / "study")


def test_the_table_recovers_the_region_and_shows_nothing_elsewhere(cli, glanced, tmp_path):
    said = cli("tables", glanced, "-o", tmp_path / "tables")
    table, trials, codebook = (
        pd.read_csv(tmp_path / "tables" / f"{name}.csv") for name in ("areas", "trials", "codebook")
    )
    by_area = dict(list(table.groupby("area")))
    assert {len(rows) for rows in by_area.values()} == {4}
    for planted in (by_area["planted"], by_area["<i>planted"]):
        assert (planted.dwell_share > 0.99).all()
        assert (planted.first_fixation_s < 0.5).all()
        assert planted[["looked", "visits", "revisits"]].to_numpy().tolist() == [[1, 1, 0]] * 4
    assert by_area["planted"].shown_s.tolist() == pytest.approx([15] * 4)
    assert by_area["planted"].visit_s.tolist() == pytest.approx([15] * 4, abs=0.5)
    assert by_area["whole time"].dwell_share.mean() == pytest.approx(15 / 40, abs=0.06)
    assert by_area["elsewhere"][["dwell_s", "looked", "visits"]].eq(0).all(axis=None)
    assert by_area["elsewhere"].first_fixation_s.isna().all()
    # Left to itself, gaze scatters round the middle with an SD of 0.14 screens: 7% of it falls there.
    assert max(by_area[name].dwell_share.mean() for name in ("later", "page before")) < 0.15
    assert set(table.area[table.too_small == 1]) == {"tiny"}
    assert table.error_px.isna().all()

    place = ["participant", "session", "part", "block", "position", "topic", "stimulus", "pace", "showing"]
    assert len(table.merge(trials, on=place)) == len(table)
    assert codebook[codebook.table == "areas"].column.tolist() == table.columns.tolist()
    assert "'lost' is not measured" in said.stderr
    assert "Did you mean 'film'?" in said.stderr
    assert "slides has no page 3" in said.stderr


def test_a_new_area_reads_no_recording_again(study, monkeypatch):
    before = area_table(study)
    monkeypatch.setattr(viewings, "read_parts", None)
    (study / "areas.toml").write_text(AREAS.replace('"planted"', '"renamed"'), "utf-8")
    assert area_table(study).equals(before.replace({"area": {"planted": "renamed"}}))
    (study / "areas.toml").unlink()
    with pytest.raises(InputError, match="has no areas of interest"):
        area_table(study)


def test_the_report_has_the_areas_by_condition_and_survives_a_bad_file(cli, study, tmp_path):
    def gaze_section():
        done = cli("report", study, "-o", tmp_path / "report.html", "--force")
        assert done.returncode == 0, done.stderr
        return (tmp_path / "report.html").read_text("utf-8").partition("Gaze</h2>")[2].partition("<h2")[0]

    section = gaze_section()
    assert section.count('class="maps"') == 2
    assert "<polygon" in section
    assert all(text in section for text in ("&lt;i&gt;planted", "pace: hurried", "100 [51, 100]", "“tiny”"))
    assert "error was not measured" in section
    (study / "areas.toml").write_text("version = 1\nareas = 3", "utf-8")
    section = gaze_section()
    assert ("is not a list of areas" in section, section.count('class="maps"')) == (True, 2)
