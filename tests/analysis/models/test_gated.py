"""Broken sensors, unusual people, weak effects and tables. The standard is a constant or another model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from benchmarks.bench_accuracy import under_fault
from benchmarks.datasets import EFFECTS, FAULTS, NEW_FAULTS, planted_effect, with_fault
from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.trained import predict, train
from engagekit.sync.windows import windows_from_arrays
from tests.support.planted import planted_windows


def strong(seed, effect="amplitude"):
    return planted_effect(effect, EFFECTS[effect][2], seed, people=10, each=24)


def changed(windows, name, change):
    signal = windows.signals[name]
    return replace(windows, signals=windows.signals | {name: replace(signal, values=change(signal.data))})


def skin_temperature(seed):
    rng = np.random.default_rng(seed)
    rating = rng.integers(1, 6, 200)
    celsius = (33 + 0.3 * rating + rng.normal(0, 0.15, 200))[:, None] + rng.normal(0, 0.02, (200, 40))
    signals = {"skin": celsius, "other": rng.normal(size=(200, 40))}
    return windows_from_arrays(signals, rates_hz=4, participant=np.arange(200) // 20, rating=rating)


@pytest.fixture(scope="module")
def thermometer(tmp_path_factory):
    return train(skin_temperature(0), tmp_path_factory.mktemp("gated") / "skin.model", seed=1)


@pytest.fixture(scope="module")
def new():
    return strong(1)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gated")
    return {
        "three sensors": train(strong(0), folder / "three.model"),
        "one sensor": train(strong(0), folder / "one.model", modalities=["chest"]),
        "normalised": train(strong(0), folder / "normalised.model", normalise="participant"),
    }


@pytest.mark.parametrize("fault", FAULTS + NEW_FAULTS)
@pytest.mark.parametrize("model", ["three sensors", "one sensor"])
def test_a_broken_sensor_loses_its_gate_and_misleads_no_more_than_a_constant(models, new, model, fault):
    found = under_fault(models[model], new, "chest", fault)
    assert found["clean_gate"] > 0.6
    assert found["gate"] < found["clean_gate"] / 2
    assert found["sd"] > 1.2 * found["clean_sd"]
    assert found["mae"] <= found["constant_mae"] + 0.01


def test_normalising_does_not_hide_a_broken_sensor(models, new):
    faulty, rows = with_fault(new, "chest", "ten times the gain")
    gates = predict(models["normalised"], faulty).gate_chest
    assert gates[rows].mean() < 0.1 < 0.6 < gates[~rows].mean()


def test_a_broken_sensor_counts_as_absent_and_leaves_other_windows_alone(models, new):
    faulty, rows = with_fault(new, "chest", "loud noise")
    model = models["three sensors"]
    found, clean, without = (
        predict(model, w) for w in (faulty, new, new.select(modalities=["wrist", "ear"]))
    )
    np.testing.assert_allclose(found.estimate[~rows], clean.estimate[~rows], atol=1e-5)
    rows &= without.estimate.notna().to_numpy()
    np.testing.assert_allclose(found.estimate[rows], without.estimate[rows], atol=1e-5)


@pytest.mark.parametrize(
    "unusual",
    [
        lambda data: data + 4,
        lambda data: data * 1.35,
        lambda data: np.where(np.arange(256) < 25, np.nan, data),
    ],
    ids=["a level nearly 6 SD above other people's", "an amplitude 3 SD above", "a gap of a tenth"],
)
def test_an_unusual_person_with_a_working_sensor_is_still_trusted(models, new, unusual):
    usual, found = (predict(models["one sensor"], w) for w in (new, changed(new, "chest", unusual)))
    assert found.gate_chest.mean() > 0.85 * usual.gate_chest.mean() > 0.8
    assert found.estimate.corr(found.rating.astype(float)) > 0.6


@pytest.mark.parametrize("shift", [-3, 3, -8])
def test_a_level_that_carries_the_rating_is_distrusted_outside_its_range(thermometer, shift):
    """A thermometer that has come loose is as smooth as one on the skin."""
    new = skin_temperature(1)
    shifted = changed(new, "skin", lambda data: data + shift)
    clean, found = predict(thermometer, new), predict(thermometer, shifted)
    assert found.gate_skin.mean() < clean.gate_skin.mean() / 2
    assert found.sd.mean() > 1.5 * clean.sd.mean()
    assert (found.predicted - found.rating).abs().mean() <= (found.rating - 3).abs().mean() + 0.05


def test_it_finds_a_weak_effect_at_least_as_well_as_the_baselines():
    names = ["gated", "ridge", "svm"]
    runs = [
        evaluate(planted_effect(effect, EFFECTS[effect][1], 7), names, folds=2, jobs=1)["models"]
        for effect in ("level", "rhythm")
    ]
    gated, *others = (np.mean([run[name]["roc_auc"] for run in runs]) for name in names)
    assert gated >= max(others)


def test_it_learns_from_a_table_of_features():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 6)), columns=list("abcdef"))
    table = table.assign(
        participant=np.arange(120) // 15, rating=1 + np.digitize(table.a, [-1, -0.3, 0.3, 1])
    )
    scores = evaluate(table, folds=2, jobs=1)["models"]
    assert scores["gated"]["mae"] < scores["mean"]["mae"] / 2


def test_the_statistical_models_get_the_features_that_gated_has_by_name():
    """No physiological feature of an unknown sensor shows whether its spikes point up or down."""
    windows = planted_windows(carrier=None, levels=2)
    sign = 2 * windows.columns["rating"][:, None, None] - 3
    skewed = (sign * (np.random.default_rng(0).exponential(size=windows["chest"].shape) - 1)).astype(
        np.float32
    )
    seen = []

    class Spy(DummyRegressor):
        def fit(self, features, ratings):
            seen.extend(features.columns)
            return super().fit(features, ratings)

    windows = changed(windows, "chest", lambda _: skewed)
    assert evaluate(windows, ["ridge", Spy()], folds=2, jobs=1)["models"]["ridge"]["roc_auc"] > 0.75
    assert {f"chest_{windows.signals['chest'].channels[0]}_{name}" for name in ("mean", "skew")} <= set(seen)
