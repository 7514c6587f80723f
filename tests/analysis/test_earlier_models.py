"""Models of the first features version, with the predictions that they gave then. Never regenerate them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from engagekit import cut_windows, predict, train
from engagekit.analysis import features
from engagekit.analysis.features.versions import first_names
from engagekit.analysis.live import LiveEstimator
from engagekit.analysis.trained import load_trained
from engagekit.core.errors import InputError
from engagekit.sync.windows import Modality
from tests.support.earlier import RATED, SECONDS, rated_recording
from tests.test_stored import unpacked


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return unpacked("first-features", tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="module")
def windows():
    return cut_windows(rated_recording(9), SECONDS, match=RATED)


def then(folder, name):
    return np.array(json.loads((folder / "predictions.json").read_bytes())[name], float)


def with_data(windows, name, change):
    signal = windows.signals[name]
    return replace(
        windows, signals=windows.signals | {name: replace(signal, values=change(signal.data.copy()))}
    )


def test_the_first_names_are_those_that_the_first_version_gave_and_all_remain(folder):
    for listed in json.loads((folder / "features.json").read_bytes()):
        modality = Modality(**listed["modality"])
        assert list(first_names(modality)) == listed["features"]
        assert set(listed["features"]) <= set(features.input_names(modality))


@pytest.mark.parametrize(
    ("name", "within"),
    [
        ("ridge-imu_muse", 0.001),  # its features are unchanged
        ("ridge-polar_rr", 0.5),  # then of no known kind, at 4 Hz
        ("ridge-amp", 0.5),  # then in millivolts, under other labels
        ("ridge-muse", 0.5),  # then under its bridge's name, with a spare input
        ("ridge-eda", 0.5),  # then with false responses
        ("ridge", 0.5),
        ("forest", 0.5),
        ("history+ridge", 0.5),
        ("svm", 1),
    ],
)
def test_it_predicts_from_todays_windows_much_as_it_did_and_says_so(folder, windows, name, within):
    frame = predict(folder / f"{name}.model", windows)
    np.testing.assert_allclose(frame.estimate, then(folder, name), atol=within)
    assert "trained on earlier features" in frame.attrs["notes"][0]
    assert "lack" not in " ".join(frame.attrs["notes"])


def test_the_command_says_so_and_names_a_sensor_that_it_took_for_another(folder, windows, cli, tmp_path):
    windows.save(tmp_path / "w.h5")
    said = " ".join(cli("predict", folder / "ridge-muse.model", tmp_path / "w.h5").stderr.split())
    assert "trained on earlier features" in said
    assert "Check that muse_eeg is the same sensor" in said


def test_a_model_that_never_read_the_features_has_nothing_to_say_of_them(folder):
    assert not load_trained(folder / "paper.model").earlier_features


def test_one_of_our_own_sensors_is_never_taken_for_another(folder, windows):
    imu = windows.signals["imu_muse"]
    other = replace(imu, modality=replace(imu.modality, source="unicorn_imu"))
    with pytest.raises(InputError, match="comes from unicorn_imu, not muse_imu"):
        predict(folder / "ridge-imu_muse.model", replace(windows, signals={"imu_muse": other}))


def test_features_on_another_scale_or_withheld_give_no_wild_prediction(folder, windows):
    def without_ears(data):
        data[:, [0, 3]] = 0
        return data

    for change in (lambda data: data / 1000, without_ears):
        frame = predict(folder / "ridge-muse.model", with_data(windows, "eeg", change))
        assert abs((frame.estimate - frame.rating).mean()) < 0.3
        assert frame.estimate.corr(frame.rating.astype(float)) > 0.8


def test_a_new_model_keeps_to_its_own_features_when_more_are_added(windows, tmp_path, monkeypatch):
    model = train(windows, tmp_path / "new.model", "ridge", modalities=["imu_muse"])
    before, todays = predict(model, windows), features.signal_features
    monkeypatch.setattr(features, "signal_features", lambda *given: {"added": 1.0, **todays(*given)})
    after = predict(tmp_path / "new.model", windows)
    assert after.estimate.tolist() == before.estimate.tolist()
    assert "rejected_share" not in model.features["imu_muse"]
    assert "earlier" not in " ".join(after.attrs["notes"])


@pytest.mark.parametrize("name", ["ridge", "ridge-polar_rr"])
def test_it_runs_live_as_it_does_offline_and_says_so(folder, windows, name):
    estimator, recording = LiveEstimator(folder / f"{name}.model"), rated_recording(9)
    offline = predict(folder / f"{name}.model", windows).iloc[3]
    live = estimator.estimate(recording.streams, offline.onset_s)
    assert live.rating == pytest.approx(offline.estimate, abs=1e-4)
    assert "earlier features" in live.text()
    assert estimator.estimate([], offline.onset_s) is None
