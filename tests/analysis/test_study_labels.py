"""Models on labels that are conditions, forms and key presses."""

import numpy as np
import pandas as pd
import pytest

from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.examples import context_of, earlier_ratings
from engagekit.analysis.features import feature_table
from engagekit.analysis.live import LiveEstimator
from engagekit.analysis.models import Options, model_names
from engagekit.analysis.trained import predict, train
from engagekit.core import event_kinds as kinds
from engagekit.core.errors import InputError
from engagekit.sync.windows import cut_windows
from tests.support.showings import ABOUT, CAUGHT, HARD, LOAD, asked, part, paused, pressed, rated, shown

LOW = shown("a", 5, 35, load="low", duration_s=30.0)
HIGH = shown("b", 40, 100, load="high", duration_s=60.0)


def of_people(label, events, people=8, effect=0.0, design=lambda person: {}):
    """Their signal is noise, which ``effect`` lifts from 40 s on."""
    parts = []
    for person in range(people):
        made = part(label, events, participant=f"P{person}", seconds=105, **design(person))
        counter = made.streams[0]
        noise = np.random.default_rng(person).normal(size=counter.values.shape)
        counter.values = noise + effect * (counter.values >= 40)
        parts.append(made)
    return cut_windows(parts)


@pytest.fixture(scope="module")
def noise():
    return of_people(LOAD, LOW + HIGH)


def test_a_model_cannot_read_the_condition_off_the_stimulus(noise):
    result = evaluate(noise, ["ridge", "context"], folds=4, jobs=1)
    assert result["models"]["context"]["roc_auc"] == 1  # so the design does give it away
    assert result["models"]["ridge"]["roc_auc"] < 0.7
    assert (result["context"], result["references"]) == (False, ["mean", "median"])
    assert result["label"]["classes"] == ["low", "high"]
    notes = " ".join(result["notes"])
    assert "come from the design" in notes
    assert "in the same order" in notes


def test_nor_off_a_table_that_went_through_a_file(noise, tmp_path):
    feature_table(noise).replace({"low": 0, "high": 2}).drop(columns="withheld").to_csv(tmp_path / "f.csv")
    result = evaluate(pd.read_csv(tmp_path / "f.csv"), ["ridge"], folds=4, jobs=1)
    assert result["label"]["kind"] == "factor"
    assert not result["context"]
    assert all(name.startswith("counter_") for name in result["settings"]["columns"])


def test_a_stored_model_names_its_classes_and_ignores_the_place(cli, tmp_path):
    windows = of_people(LOAD, LOW + HIGH, effect=3)
    windows.save(tmp_path / "w.h5")
    done = cli("train", tmp_path / "w.h5", "--model", "ridge", "-o", tmp_path / "m")
    assert "It predicts load (1 is low, 2 is high)." in done.stdout
    cli("predict", tmp_path / "m", tmp_path / "w.h5", "-o", tmp_path / "p.csv")
    table = pd.read_csv(tmp_path / "p.csv")
    assert table["predicted_label"].tolist() == table["label"].tolist() == table["load"].tolist()
    windows.columns["video_duration_s"] = 90 - windows.columns["video_duration_s"]
    assert predict(tmp_path / "m", windows)["estimate"].tolist() == pytest.approx(table["estimate"].tolist())
    other = of_people(HARD, LOW + rated(37, "video:a", 50), people=1)
    assert "Do not compare rating with predicted" in " ".join(predict(tmp_path / "m", other).attrs["notes"])


def test_noise_does_not_beat_the_references_for_groups_of_people():
    groups = of_people(
        LOAD, shown("a", 5, 100), 12, design=lambda n: {"levels": {"load": ("low", "high")[n % 2]}}
    )
    result = evaluate(groups, ["ridge"], folds="lopo", jobs=1)
    assert result["models"]["median"]["mae"] == 1  # the others are mostly of the other group
    assert "random" in result["references"]
    assert result["conclusion"].startswith("There is no evidence")
    assert "random" in result.methods()


def test_sensors_get_no_credit_for_telling_open_ended_stimuli_apart():
    events = (
        shown("a", 5, 35) + rated(37, "video:a", 0) + shown("b", 40, 100) + rated(102, "video:b", 100, "#2")
    )
    windows = of_people(HARD, events, effect=3)
    assert np.isnan(context_of(windows.columns, windows.window_s)).all()
    result = evaluate(windows, ["ridge"], folds=4, jobs=1)
    assert (result["models"]["context"]["mae"], result["models"]["context"]["guessed"]) == (0, 0)
    assert result["sensors_added"] is False


@pytest.mark.parametrize(
    ("label", "events"),
    [
        (LOAD, LOW + HIGH),
        (HARD, LOW + rated(37, "video:a", 100)),
        (CAUGHT, shown("a", 5, 100, probes=("caught",)) + pressed("a", 40, 80)),
    ],
)
def test_no_forecast_copies_a_label_from_the_window_beside_it(label, events):
    with pytest.raises(InputError, match="Leave them out"):
        evaluate(of_people(label, events, people=2), ["last"], jobs=1)


def test_a_second_showing_has_no_earlier_answer_of_its_own():
    events = shown("a", 5, 45) + asked("a", 20, 0, "Else", 15) + asked("a", 40, 1, "Task", 32)
    events += shown("a", 50, 100, "#2") + asked("a", 70, 2, "Task", 20)
    last = earlier_ratings(cut_windows(part(ABOUT, events)).columns)[:, 0]
    assert np.array_equal(last, [np.nan, 2, np.nan], equal_nan=True)


def test_holding_out_the_only_stimulus_of_a_condition_is_refused(noise):
    with pytest.raises(InputError, match="nothing to train on, since the condition"):
        evaluate(noise, ["ridge"], hold_out_videos=True)


def test_a_labelled_rest_that_is_also_subtracted_is_named():
    events = shown("a", 5, 35, load="rest", duration_s=30.0, baseline=True) + HIGH
    windows = of_people(kinds.AskedLabel("load", ("high",)), events, people=2)
    result = evaluate(windows, ["ridge"], normalise="baseline", jobs=1)
    assert "6 labelled windows lie in the very rest" in " ".join(result["notes"])


def test_a_live_estimate_subtracts_a_baseline_activity_as_offline_does(tmp_path):
    resting = shown("rest", 5, 29, duration_s=20.0, baseline=True) + paused("rest", 12, 16, 7.0)
    events = resting + shown("a", 30, 40, load="low", duration_s=10.0) + HIGH
    train(of_people(LOAD, events, 3, effect=3), tmp_path / "m", "ridge", normalise="baseline")
    made = part(LOAD, events, seconds=105)
    made.streams[0].values = 2 + np.random.default_rng(9).normal(size=made.streams[0].values.shape)
    estimator = LiveEstimator(tmp_path / "m")
    assert [estimator.estimate(made.streams, end_s, made.events) for end_s in (15, 28)] == [None, None]
    live = [estimator.estimate(made.streams, end_s, made.events).rating for end_s in range(40, 101, 10)]
    assert live == pytest.approx(predict(tmp_path / "m", cut_windows(made))["estimate"].tolist())
    assert len(set(live)) > 1


def test_a_live_estimate_leaves_out_an_earlier_showing_of_the_same_stimulus(tmp_path):
    train(of_people(LOAD, LOW + HIGH, 3, effect=3), tmp_path / "m", "ridge")
    estimator, ratings = LiveEstimator(tmp_path / "m"), []
    second = shown("a", 33, 70, "#2")
    for events in (second, shown("a", 5, 33) + second):
        made = part(LOAD, events, seconds=75)
        counter = made.streams[0]
        counter.values = np.random.default_rng(9).normal(size=counter.values.shape) + 9 * (
            counter.values < 33
        )
        ratings.append(estimator.estimate(made.streams, 42, made.events).rating)
    assert ratings[0] == ratings[1]


@pytest.fixture(scope="module")
def answers():
    events = shown("a", 0, 104)
    for index, onset_s in enumerate([12, 26, 39, 55, 70, 85]):
        events += asked("a", onset_s, index, "Else" if onset_s > 40 else "Task", onset_s - 3 * index)
    return of_people(ABOUT, events, people=3, effect=3)


# The others need a download or a server.
@pytest.mark.parametrize(
    "name", [n for n in model_names() if not n.startswith(("frozen", "llm"))] + ["history+ridge"]
)
def test_every_model_learns_and_predicts_two_named_classes(answers, name, tmp_path):
    train(answers, tmp_path / "m", name, options=Options(epochs=1))
    table = predict(tmp_path / "m", answers).dropna(subset="predicted")
    assert len(table) >= 15
    assert table["predicted_label"].tolist() == [{1: "Task", 2: "Else"}[each] for each in table["predicted"]]
