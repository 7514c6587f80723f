"""The Results page makes features and models from its windows only while those are up to date."""

import os
import shutil

import pytest

from engagekit.core.folder import AREAS, alignment_path
from engagekit.probes.data import freshness
from engagekit.probes.data.derived import DERIVED_FILES, outdated, update_all
from engagekit.probes.data.freshness import is_stale
from tests.support.recorded import record, write_roster


@pytest.mark.parametrize(
    "change",
    [lambda study: write_roster(study, ["P1"], ["P1"]), lambda study: shutil.rmtree(study / "data/P1")],
)
def test_marking_a_dropout_or_removing_someone_outdates_the_windows(tmp_path, change):
    record(tmp_path, "P1")
    write_roster(tmp_path, ["P1"])
    (windows := tmp_path / "windows.h5").touch()
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert not is_stale(windows, tmp_path)
    change(tmp_path)
    assert is_stale(windows, tmp_path)


def age(study):
    for path in study.rglob("*"):
        os.utime(path, (1e9, 1e9))


def due(study):
    return [file.title for file in outdated(study)]


def test_what_each_change_outdates(tmp_path):
    recording = record(tmp_path, "P1")
    assert due(tmp_path) == ["Tables", "Report"]
    (tmp_path / "derived/tables").mkdir(parents=True)
    for name in ("report.html", "windows.h5"):
        (tmp_path / "derived" / name).touch()
    everything, results = ["Windows", "Tables", "Report"], ["Tables", "Report"]
    for change, outdates in [
        (alignment_path(recording).touch, everything),
        (alignment_path(recording).unlink, everything),
        ((tmp_path / AREAS).touch, results),
        ((tmp_path / "derived/evaluation-ridge.json").touch, results),
        ((tmp_path / "notes.txt").touch, []),
    ]:
        age(tmp_path)
        assert due(tmp_path) == []
        change()
        assert due(tmp_path) == outdates


@pytest.mark.parametrize(
    "source",
    ['videos = [{file = "a.mp4", quiz = "q.csv"}]', 'questionnaires = [{id = "mood", file = "q.csv"}]'],
)
def test_a_file_of_questions_outdates_the_outputs(tmp_path, source):
    (tmp_path / "study.toml").write_text(source, encoding="utf-8")
    (windows := tmp_path / "windows.h5").touch()
    age(tmp_path)
    assert not is_stale(windows, tmp_path)
    (tmp_path / "q.csv").touch()
    assert is_stale(windows, tmp_path)


def test_an_older_file_an_upgrade_and_a_change_meanwhile_outdate_what_was_made(tmp_path, monkeypatch):
    recording = record(tmp_path, "P1")
    [tables] = [file for file in DERIVED_FILES["Data"] if file.title == "Tables"]

    def is_due_when_made(progress=lambda *_: None):
        tables.make(tmp_path, "ridge", progress)
        return "Tables" in due(tmp_path)

    assert not is_due_when_made()
    os.utime(recording, (1e9, 1e9))
    assert "Tables" in due(tmp_path)
    assert not is_due_when_made()
    monkeypatch.setattr(freshness, "__version__", "99")
    assert "Tables" in due(tmp_path)
    assert is_due_when_made(lambda *_: write_roster(tmp_path, ["P1"], ["P1"]))
    assert not is_due_when_made()


def test_tables_that_lack_one_are_made_again(tmp_path):
    record(tmp_path, "P1")
    [tables] = [file for file in DERIVED_FILES["Data"] if file.title == "Tables"]
    tables.make(tmp_path, "ridge", lambda *_: None)
    assert "Tables" not in due(tmp_path)
    (tmp_path / "derived/tables/probes.csv").unlink()
    assert "Tables" in due(tmp_path)


def test_an_output_that_fails_does_not_stop_the_others_and_the_live_model_is_kept(tmp_path):
    record(tmp_path, "P1")
    (tmp_path / "derived").mkdir()
    for name in ("windows.h5", "ridge.model"):
        (tmp_path / "derived" / name).write_text("the lab's own", encoding="utf-8")
    age(tmp_path)
    (tmp_path / "study.toml").write_text('live_model = "derived/ridge.model"', encoding="utf-8")

    updated = update_all(tmp_path)

    assert [path.name for path in updated.made] == ["tables", "report.html"]
    assert [failure.partition(":")[0] for failure in updated.failures] == ["Windows"]
    assert any("live_model" in note for note in updated.notes)
    assert update_all(tmp_path).current == updated.made
