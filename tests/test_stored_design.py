"""What version 0.2 stores must open, whole, for ever. Never regenerate ``stored/designed-study.tar.xz``.

It holds a simulated version 2 study, with its backup drive, as it lay in ``/lab``. P3 was renamed P30, and P4
withdrew while the drive was away. Beside it are two models with their predictions, an evaluation, a Verity
Sense's packets, the events that only the console writes, and the tasks that an interrupted rename leaves.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.acquisition.decode import decode_capture
from engagekit.core.journal import read_journal
from engagekit.core.ledger import find_strays
from engagekit.core.roster import read_roster
from tests.support.modelling import page_shows
from tests.test_stored import unpacked

PEOPLE = ["P1", "P2", "P30"]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGAGEKIT_STATE", str(tmp_path / "state"))
    folder = unpacked("designed-study", tmp_path.resolve() / "lab")
    for path in folder.rglob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b'"/lab/', f'"{folder.as_posix()}/'.encode()))
    return folder


def test_every_event_keeps_its_fields(lab):
    kinds = set()
    for journal in [*lab.glob("study/data/*/1/journal.jsonl"), lab / "console.jsonl"]:
        events = [entry.event for entry in read_journal(journal)]
        assert len(events) == journal.read_bytes().count(b"\n")
        assert all(event.sound and event.fields.kind == event.kind for event in events)
        kinds |= {event.kind for event in events}
    assert kinds >= {"consent", "page", "picture", "screen", "levels", "probe_plan", "probe_stamp"}
    assert kinds >= {"probe_text", "stimulus", "window_quality", "note"}


def test_the_windows_stored_and_cut_again_have_the_planted_labels_and_a_baseline(lab):
    truths = [json.loads((lab / f"study/data/{name}/1/truth.json").read_bytes()) for name in PEOPLE]
    planted = [probe["label"] for truth in truths for probe in truth["probes"] if probe["label"]]
    engagekit.write_windows(lab / "study", lab / "new.h5")
    for path in (lab / "study/derived/windows.h5", lab / "new.h5"):
        windows = engagekit.open_windows(path)
        assert windows.table.rating.tolist() == planted
        assert list(windows.label.classes) == ["No", "Yes"]
        assert set(windows.table.notes) == {"take", "none"}
        assert sorted(set(windows.baseline.table.participant)) == PEOPLE


@pytest.mark.parametrize("model", ["ridge", "gated"])
def test_a_model_with_a_label_and_a_baseline_predicts_what_it_did(lab, model):
    then = pd.read_csv(lab / f"{model}-predictions.csv")
    now = engagekit.predict(lab / f"{model}.model", lab / "study/derived/windows.h5")
    np.testing.assert_allclose(now.estimate.astype(float), then.estimate, atol=0.02)


def test_the_evaluation_is_reported_with_its_comparisons(lab, cli):
    assert cli("report", lab / "results.json", "-o", lab / "r.html").returncode == 0
    assert page_shows(lab / "r.html", "ridge", "0.222")
    assert page_shows(lab / "r.html", "ridge", "-0.04 [-0.29, +0.21]")


def test_the_packets_of_a_strap_and_of_a_verity_sense_decode_to_what_was_recorded(lab):
    session = lab / "study/data/P1/1"
    decode_capture("heart-rate", session / "part-001.heart-rate.packets.txt", lab / "strap.xdf")
    again, recorded = (engagekit.read_recording(path) for path in (lab / "strap.xdf", session))
    np.testing.assert_array_equal(again["heart_rr"].values, recorded["heart_rr"].values)
    decode_capture("verity", lab / "verity.packets.txt", lab / "verity.xdf")
    again = engagekit.read_recording(lab / "verity.xdf")
    for name, first_rows in json.loads((lab / "verity.json").read_bytes()).items():
        np.testing.assert_allclose(again[name].values[:3], first_rows)


def test_an_erasure_that_waited_is_finished_on_its_drive(lab, cli):
    assert (lab / "drive/study/data/P4").exists()
    assert cli("check", lab / "study").returncode == 0
    assert sorted(path.name for path in lab.glob("drive/study/data/*")) == PEOPLE
    assert not (lab / "study/pending").exists()


def test_an_interrupted_rename_is_finished(lab, cli):
    shutil.copytree(lab / "interrupted", lab / "study/pending", dirs_exist_ok=True)
    assert cli("check", lab / "study").returncode == 0
    assert [entry.participant for entry in read_roster(lab / "study")] == ["P1", "P20", "P30"]
    assert sorted(path.name for path in lab.glob("drive/study/data/*")) == ["P1", "P20", "P30"]


def test_a_withdrawal_finds_what_the_lists_name(lab, cli):
    assert find_strays(lab / "study", "P2", ()) == [lab / "stick"]
    (own := lab / "study/derived/tables/mine.R").write_text("summary(probes)")
    told = json.loads(cli("withdraw", lab / "study", "P30", "--yes", "--json").stdout)
    assert {str(lab / name) for name in ("ridge.model", "gated-predictions.csv")} <= set(told["redo"])
    assert [path for path in lab.glob("study/derived/**/[!.]*") if path.is_file()] == [own]
    assert not (lab / "drive/study/data/P30").exists()
