"""What is kept gives the same report and tables as the recordings, whichever way it was made."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.analysis.alignment import align_session
from engagekit.analysis.curves.measuring import measure_session
from engagekit.analysis.gaze.viewings import read_gaze
from engagekit.analysis.report.digest import digest_session
from engagekit.analysis.session_cache import stamps
from engagekit.analysis.tables.sessions import read_rows
from engagekit.core.folder import AREAS, SESSIONS, cache_folder
from engagekit.probes.simulate import simulate_study
from engagekit.sync import reading
from engagekit.sync.inputs import find_sessions


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept") / "study"
    return simulate_study(folder, 2, videos=1, minutes=1, devices=["muse", "polar", "band", "beam"], jobs=1)


def test_a_second_report_and_tables_read_no_recording_and_are_the_same(study, tmp_path, monkeypatch):
    def written(name):
        (folder := tmp_path / name).mkdir()
        engagekit.write_report(study, folder / "report.html", jobs=1)
        engagekit.write_tables(study, folder / "tables", jobs=1)
        return {path.name: path.read_bytes() for path in folder.rglob("[!.]*.*")}

    monkeypatch.setattr(stamps, "_code", lambda search: "the code")
    with monkeypatch.context() as patch:
        patch.setattr(stamps.Stamps, "of", lambda *_: "")  # nothing is kept, and each work reads for itself
        from_recordings = written("without")
    shutil.rmtree(cache_folder(SESSIONS), ignore_errors=True)
    assert written("first") == from_recordings
    monkeypatch.setattr(reading, "read_xdf", lambda path: pytest.fail(f"{path} was read again."))
    assert written("second") == from_recordings


def test_update_follows_the_areas_of_interest_as_they_come_and_go(study, tmp_path):
    study = shutil.copytree(study, tmp_path / "study")
    area = 'version = 1\n[[areas]]\nname = "the slide"\nstimulus = "lecture-1"\nrectangle = [0, 0, 1, 1]'
    (study / AREAS).write_text(area, encoding="utf-8")
    engagekit.update_all(study)
    tables, report = study / "derived/tables", study / "derived/report.html"
    assert list(pd.read_csv(tables / "areas.csv").participant) == ["P1", "P2"]
    assert "dwell_s" in set(pd.read_csv(tables / "codebook.csv").query("table == 'areas'").column)
    assert "the slide" in report.read_text(encoding="utf-8")

    (study / AREAS).unlink()
    assert engagekit.update_all(study).made == [tables, report]
    assert not (tables / "areas.csv").exists()
    assert "the slide" not in report.read_text(encoding="utf-8")


def test_no_work_changes_the_samples_that_it_shares_with_the_next(study):
    session = find_sessions([study])[0]
    shared = replace(session, shared_reading={})
    for work in (digest_session, read_rows, measure_session, read_gaze, align_session):
        work(shared)
    for used, fresh in zip(reading.read_parts(shared)[0], reading.read_parts(session)[0], strict=True):
        np.testing.assert_array_equal(used.times_s, fresh.times_s)
        np.testing.assert_array_equal(used.values, fresh.values)
