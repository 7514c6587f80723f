"""What users stored with format version 1 must open, whole, for ever. Never regenerate the archives.

``format-1`` holds one simulated participant whose session was killed and resumed, with the simulator's truth;
their windows; three models; and what those models predicted when they were saved.
``format-1-features.csv`` has the features that those windows had then.

``camera-and-results-format-1`` holds each kind of camera model with the timeline it gave for ``frames.csv``,
an emotion network with what it read in ``faces.mp4``, DAiSEE clips, merged annotations, and each kind of
saved result. The face is the portrait of ``tests/support/faces.py``. The networks' large layers hold a
repeating pattern, so that they compress.
"""

import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import pyxdf

import engagekit
from engagekit.acquisition.decode import decode_capture
from engagekit.core.journal import read_journal
from engagekit.core.roster import read_roster
from engagekit.probes.study.file import load_study
from tests.support.faces import EMOTIONS, offline
from tests.support.modelling import page_shows

SESSION = "study/data/P1/1"


def unpacked(name, folder):
    with tarfile.open(Path(__file__).with_name("stored") / f"{name}.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpacked("format-1", tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    return unpacked("camera-and-results-format-1", tmp_path_factory.mktemp("camera"))


def test_the_study_file_roster_and_journal_open(stored):
    assert load_study(stored / "study").title == "Simulated study"
    assert [entry.participant for entry in read_roster(stored / "study")] == ["P1", "P2", "P3", "P4"]
    journal = stored / SESSION / "journal.jsonl"
    assert len(read_journal(journal)) == journal.read_bytes().count(b"\n")


@pytest.mark.parametrize("part", ["part-001", "part-002"])
def test_recordings_open_whole_and_their_packets_decode_to_the_same(stored, tmp_path, part):
    recording = engagekit.read_recording(stored / SESSION / f"{part}.xdf")
    theirs = {s["info"]["name"][0]: s for s in pyxdf.load_xdf(stored / SESSION / f"{part}.xdf")[0]}
    assert {stream.name for stream in recording} == {name for name in theirs if not name.endswith("_timing")}
    for stream in recording:
        np.testing.assert_array_equal(stream.values, theirs[stream.name]["time_series"])
    assert recording["polar_ecg"].arrival_delays_s is not None

    decode_capture("polar", stored / SESSION / f"{part}.polar.packets.txt", tmp_path / "again.xdf")
    again = engagekit.read_recording(tmp_path / "again.xdf")
    np.testing.assert_array_equal(again["polar_ecg"].values, recording["polar_ecg"].values)


def test_the_study_still_gives_the_answers_that_were_given(stored, tmp_path):
    truth = json.loads((stored / SESSION / "truth.json").read_bytes())
    engagekit.write_windows([stored / "study"], tmp_path / "new.h5", seconds=12)
    for path in (tmp_path / "new.h5", stored / "windows.h5"):
        windows = engagekit.open_windows(path)
        assert list(windows.table["answer"]) == [probe["answer"] for probe in truth["probes"]]
        assert windows.present.all()


def test_the_windows_file_opens_whole(stored):
    windows = engagekit.open_windows(stored / "windows.h5")
    with h5py.File(stored / "windows.h5") as file:
        assert set(windows.table) == set(file["windows"])
        for name, signal in file["signals"].items():
            np.testing.assert_array_equal(windows[name], signal["data"])


@pytest.mark.parametrize("model", ["gated", "ridge", "forest"])
def test_a_model_predicts_what_it_did_when_saved(stored, monkeypatch, model):
    """Nearly so from today's features, and exactly so from those that it was given then."""
    then = pd.read_csv(stored / f"{model}-predictions.csv")["estimate"]
    now = engagekit.predict(stored / f"{model}.model", stored / "windows.h5")
    np.testing.assert_allclose(now["estimate"], then, atol=0.02)
    assert "trained on earlier features" in " ".join(now.attrs["notes"])

    windows = engagekit.open_windows(stored / "windows.h5")
    table = pd.read_csv(Path(__file__).with_name("stored") / "format-1-features.csv")

    def earlier_features(modality, data):
        row = next(row for row, one in enumerate(windows[modality.name]) if one.tobytes() == data.tobytes())
        return {name.removeprefix(f"{modality.name}_"): value for name, value in table.iloc[row].items()}

    monkeypatch.setattr("engagekit.analysis.features.signal_features", earlier_features)
    now = engagekit.predict(stored / f"{model}.model", windows)
    np.testing.assert_allclose(now["estimate"], then, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "old", "new", "command"),
    [
        ("study/study.toml", b"version = 1", b"version = 3", "check study"),
        ("study/roster.csv", b",1\n", b",2\n", "withdraw study P2 --yes"),
        (f"{SESSION}/journal.jsonl", b'"v": 1', b'"v": 2', "inspect study"),
        (f"{SESSION}/part-001.xdf", b"_format>1<", b"_format>2<", "inspect study"),
        (
            f"{SESSION}/part-001.band.packets.txt",
            b"capture: 1",
            b"capture: 2",
            f"decode band {SESSION}/part-001.band.packets.txt -o x.xdf",
        ),
    ],
    ids=["study", "roster", "journal", "xdf", "packets"],
)
def test_a_file_from_a_newer_version_is_refused(stored, tmp_path, monkeypatch, cli, name, old, new, command):
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "copy"))
    Path(name).write_bytes(Path(name).read_bytes().replace(old, new))
    result = cli(*command.split())
    assert result.returncode == 2
    assert "newer engagekit" in result.stderr


@pytest.mark.parametrize(
    "model",
    [
        *(f"daisee-{name}" for name in ("knn", "xgboost", "mlp", "svm", "logistic")),
        *(f"open-{name}" for name in ("minirocket", "minirocket-predict", "rocket-components")),
        *(f"open-{name}" for name in ("lstm", "transformer", "st-gcn")),
    ],
)
def test_a_camera_model_gives_the_timeline_it_gave_when_saved(camera, cli, tmp_path, model):
    inputs = camera / f"models/{model}.zip", camera / "frames.csv"
    assert cli("face", "timeline", *inputs, "--every", 2, "-o", tmp_path / "now.csv").returncode == 0
    now, then = pd.read_csv(tmp_path / "now.csv"), pd.read_csv(camera / f"timelines/{model}.csv")
    columns = ["start_s", "end_s", "engaged"]
    np.testing.assert_allclose(now[columns], then[columns], atol=2e-3)


def test_an_emotion_network_reads_what_it_read_when_saved(camera, cli, tmp_path):
    options = "--emotions", camera / "emotions.zip", "--models", offline()["ENGAGEKIT_MODELS"]
    assert cli("face", "extract", camera / "faces.mp4", "-o", tmp_path / "now.csv", *options).returncode == 0
    now, then = pd.read_csv(tmp_path / "now.csv"), pd.read_csv(camera / "emotions.csv")
    np.testing.assert_allclose(now[EMOTIONS], then[EMOTIONS], atol=0.01)


def result_of(camera, kind):
    return json.loads((camera / f"results/{kind}.json").read_bytes())


def test_clips_and_annotations_give_the_results_they_gave(camera, cli):
    done = cli("daisee", "evaluate", camera / "clips.npz", "--face-frames", 20, "--evenly", 10, "--json")
    (now,), (then,) = json.loads(done.stdout)["scores"], result_of(camera, "daisee-scores")["scores"]
    assert (now["n_train"], now["confusion"]) == (then["n_train"], then["confusion"])
    done = cli("open", "samples", camera / "merged.csv", "--json")
    assert json.loads(done.stdout)["counts"] == result_of(camera, "open-samples")["counts"]


ROWS = {  # of each kind of result: a row's name, and where its figure is stored
    "evaluate": ("gated", "models/gated/mae"),
    "ablate": ("chest", "sizes/0/mae"),
    "daisee-labels": ("E+C", "policies/E+C/balanced"),
    "daisee-scores": ("knn", "scores/0/accuracy"),
    "daisee-cnn": ("sad", "true_positive_rates/sad"),
    "open-annotations": ("Behaviour", "agreement/behaviour/fleiss_kappa"),
    "open-samples": ("Engaged", "counts/variable/Engaged"),
    "open-scores": ("minirocket", "models/minirocket/accuracy"),
    "timeline": ("not engaged", "estimates/2/engaged"),
}


def holder_of(result, place):
    """The part of a result that holds this figure, and its key there."""
    *steps, key = place.split("/")
    for step in steps:
        result = result[int(step) if step.isdecimal() else step]
    return result, key


@pytest.mark.parametrize("kind", ROWS)
def test_a_saved_result_is_reported_with_its_figures(camera, cli, tmp_path, kind):
    name, place = ROWS[kind]
    holder, key = holder_of(result_of(camera, kind), place)
    style = "d" if isinstance(holder[key], int) else ".2f" if kind == "timeline" else ".3f"
    assert cli("report", camera / f"results/{kind}.json", "-o", tmp_path / "r.html").returncode == 0
    assert page_shows(tmp_path / "r.html", name, format(holder[key], style))


@pytest.mark.parametrize("kind", ROWS)
def test_a_damaged_result_is_refused_with_the_field_that_is_wrong(camera, cli, tmp_path, kind):
    holder, key = holder_of(result := result_of(camera, kind), ROWS[kind][1])
    holder[key] = "a word"
    (tmp_path / "r.json").write_text(json.dumps(result), encoding="utf-8")
    done = cli("report", tmp_path / "r.json", "-o", tmp_path / "r.html")
    assert done.returncode == 2
    assert "damaged" in done.stderr
    assert f".{key}: " in done.stderr


@pytest.mark.parametrize(
    ("model", "field"),
    [("ridge.model", "settings"), ("daisee-knn.zip", "labels"), ("open-lstm.zip", "scale")],
)
def test_a_model_that_lacks_a_part_is_refused_with_its_name(stored, camera, cli, tmp_path, model, field):
    if model.endswith(".model"):
        whole, command = stored / model, ("predict", tmp_path / model, stored / "windows.h5")
    else:
        whole, command = (
            camera / "models" / model,
            ("face", "timeline", tmp_path / model, camera / "frames.csv"),
        )
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(tmp_path / model, "w") as copy:
        description = json.loads(source.read("model.json"))
        del description["content"][field]
        for name in source.namelist():
            copy.writestr(name, json.dumps(description) if name == "model.json" else source.read(name))
    done = cli(*command)
    assert done.returncode == 2
    assert f"damaged ({field}: " in done.stderr
