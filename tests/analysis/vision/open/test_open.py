from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engagekit.analysis.vision.annotations import Mark, read_annotations, write_annotations
from engagekit.analysis.vision.face.columns import AFFECT, GAZE_VECTORS, HEAD_POSE
from engagekit.analysis.vision.face.reading import read_frames
from engagekit.analysis.vision.open import evaluation
from engagekit.analysis.vision.open.dataset import load_samples
from engagekit.analysis.vision.open.detector import Detector, DetectorSettings
from engagekit.analysis.vision.open.evaluation import evaluate, make_detector, train
from engagekit.analysis.vision.open.samples import (
    LabelledSamples,
    Sampling,
    Series,
    feature_values,
    regular_series,
)
from engagekit.analysis.vision.trained import load_camera_model
from engagekit.core.errors import InputError

SMALL = {"kernels": 84, "iterations": 15, "epochs": 8, "learning_rate": 0.003}


def planted(count=160, channels=4, steps=16, features="eg-hp"):
    """Off-Task moves the first half of the channels, and Bored the second. The label alternates."""
    random = np.random.default_rng(0)
    disengaged = np.arange(count) % 2 == 1
    off_task = disengaged & (random.random(count) < 0.5)
    bored = disengaged & ~off_task
    values = random.normal(size=(count, steps, channels)) + random.normal(size=channels)
    values[off_task, :, : channels // 2] += 3
    values[bored, :, channels // 2 :] += 3
    people = (np.arange(count) * 2 // count).astype(str)
    labels = off_task.astype(int), np.where(bored, 0, 1), (~disengaged).astype(int)
    return LabelledSamples(
        Series.of(list(values)), people, *labels, Sampling(steps // 8), features, "engagekit"
    )


def shuffled(samples):
    order = np.random.default_rng(1).permutation(len(samples.behaviour))
    return replace(samples, behaviour=samples.behaviour[order], affect=samples.affect[order])


def fitted(samples, settings):
    detector = make_detector(settings)
    detector.fit(samples)
    return detector


def accuracy(samples, settings, trained=80):
    rows = np.arange(len(samples.series))
    predicted = fitted(samples.take(rows[:trained]), settings).predict(samples.take(rows[trained:]))
    return (predicted.rating == samples.label[trained:]).mean()


@pytest.mark.parametrize("model", ["lstm", "transformer"])
def test_sequence_networks_score_at_chance_on_shuffled_labels(model):
    assert accuracy(shuffled(planted()), DetectorSettings(model, **SMALL)) == pytest.approx(0.5, abs=0.15)


class BaseRate(Detector):
    def _fit(self, series, targets):
        return {"share": targets[0].mean()}

    def _chances(self, series):
        share = self.state["fitted"]["share"]
        return [np.tile([1 - share, share], (len(series), 1))]


@pytest.mark.parametrize("positive", ["Engaged", "Not-Engaged"])
def test_a_model_that_knows_only_the_base_rate_has_an_auc_of_a_half(monkeypatch, positive):
    """People differ in how often they are engaged, so each fold has another base rate."""
    samples = planted()
    order = np.argsort(samples.label + np.random.default_rng(0).normal(size=160))
    samples = replace(samples, participant=(np.argsort(order) // 20).astype(str))
    monkeypatch.setattr(evaluation, "make_detector", lambda settings, fold: BaseRate(settings))
    scores = evaluate(samples, [DetectorSettings("lstm")], positive=positive, jobs=1)["models"]["lstm"]
    assert scores["roc_auc"] == 0.5


def test_st_gcn_scores_at_chance_on_shuffled_labels():
    samples = planted(64, channels=1434, steps=1, features="landmarks")
    settings = DetectorSettings("st-gcn", **SMALL | {"epochs": 12})
    assert accuracy(shuffled(samples), settings, trained=16) == pytest.approx(0.5, abs=0.2)


def test_the_kernel_models_learn_the_components_and_can_be_saved(tmp_path):
    """One test, because aeon compiles for a long time on first use."""
    samples = planted()
    for model in ("minirocket", "rocket"):
        settings = DetectorSettings(model, "components", **SMALL)
        found = evaluate(samples, [settings], jobs=1)["models"][model]
        assert min(found["accuracy"], found["behaviour_accuracy"], found["affect_accuracy"]) > 0.9
        assert accuracy(shuffled(samples), DetectorSettings(model, **SMALL)) == pytest.approx(0.5, abs=0.15)
        train(samples, settings, tmp_path / model)
        unsaved = fitted(samples, settings).predict(samples.take(np.arange(9)))
        engaged = load_camera_model(tmp_path / model).engaged([samples.series[row] for row in range(9)])
        assert engaged == pytest.approx(1 - unsaved.score)


def test_the_lstm_reads_a_short_sample_the_same_beside_a_long_one():
    samples = planted(40)
    samples = replace(samples, series=Series.of([samples.series[row][: 3 + row % 12] for row in range(40)]))
    detector = fitted(samples, DetectorSettings("lstm", epochs=1))
    alone, together = (detector.predict(samples.take(np.array(rows))).score[0] for rows in ([0], [0, 11]))
    assert alone == pytest.approx(together, abs=1e-6)
    with pytest.raises(InputError, match="Only the LSTM"):
        evaluate(samples)


def scaled_by_the_first(*samples):
    both = replace(planted(2), series=Series.of([np.array(sample, float) for sample in samples]))
    detector = fitted(both.take(np.array([0])), DetectorSettings("lstm", epochs=1))
    return detector.scaled(both.series, np.array([0, 1]))[..., 0].tolist()


def test_scaling_learns_only_from_the_training_rows():
    assert scaled_by_the_first([[1], [3], [np.nan]], [[1000]]) == [[-1, 1, 0], [998, 0, 0]]


def test_a_channel_that_never_varied_in_training_counts_for_nothing():
    assert scaled_by_the_first([[5], [5]], [[1000], [-3]]) == [[0, 0], [0, 0]]


def test_short_gaps_are_filled_long_ones_kept_and_mostly_gap_dropped():
    times_s = np.arange(320) / 16
    values = times_s[:, None].copy()
    assert regular_series(times_s, values, 10, 20, 8)[:, 0].tolist() == times_s[160::2].tolist()
    values[10:20] = values[64:96] = np.nan
    series = regular_series(times_s, values, 0, 10, 8)[:, 0]
    assert np.flatnonzero(np.isnan(series)).tolist() == list(range(32, 48))
    assert series[:32] == pytest.approx(np.arange(32) / 8)
    assert regular_series(times_s, values, 3.5, 6.5, 8) is None
    assert regular_series(times_s, values, 18, 28, 8) is None


def test_openface_gives_the_papers_channels_once_affect_is_added(shared):
    frames = read_frames(shared("data/openface/exploface_video2.csv.xz"))
    with pytest.raises(InputError, match="no column valence, arousal"):
        feature_values(frames, "eg-hp-va")
    frames = replace(frames, table=frames.table.assign(valence=0.0, arousal=0.0))
    assert [feature_values(frames, name).shape for name in ("eg-hp-va", "eg-hp-va-au")] == [
        (608, 14),
        (608, 31),
    ]


def write_table(path, frames, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = [*GAZE_VECTORS, *HEAD_POSE, *AFFECT]
    pd.DataFrame(np.ones((frames, 14)), columns=columns).assign(**more).to_csv(path, index=False)


def test_no_prediction_pair_spans_a_hidden_second(tmp_path):
    write_table(tmp_path / "tables/P1/W1.csv", 16 * 21, face=(np.arange(16 * 21) < 16 * 16).astype(int))
    behaviours = {0: "On-Task", 5: "Off-Task", 10: "Not-Visible", 11: "On-Task"}
    marks = [Mark(second, behaviour, "Calm/Satisfied") for second, behaviour in behaviours.items()]
    write_annotations(tmp_path / "a.csv", marks, 21, participant="p1", session="w1", annotator="A")
    samples = load_samples(tmp_path / "tables", read_annotations([tmp_path / "a.csv"]), Sampling(5, fps=16))
    assert (samples.label.tolist(), samples.next_label.tolist(), samples.dropped) == (
        [0, 1, 0],
        [1, -1, 0],
        1,
    )
    assert samples.series[0].shape == (80, 14)


def test_the_released_layout_has_a_file_per_sample_with_labels_last(tmp_path):
    for name, behaviour in (("2", "On-task"), ("10", "Off-task")):
        write_table(tmp_path / f"words/P1/s1/{name}.csv", 160, a="Calm", b=behaviour, c="Engaged")
        write_table(tmp_path / f"codes/P1/s1/{name}.csv", 160, a=2, b=int(name == "2"), c=1)
    rename = {
        "a": "affect",
        "b": "behaviour",
        "affect=2": "Calm",
        "behaviour=1": "On-Task",
        "behaviour=0": "Off-Task",
    }
    for samples in (load_samples(tmp_path / "words"), load_samples(tmp_path / "codes", rename=rename)):
        assert (samples.label.tolist(), samples.next_label.tolist()) == ([0, 1], [1, -1])
        assert samples.series.lengths.tolist() == [80, 80]
    with pytest.raises(InputError, match="--rename"):
        load_samples(tmp_path / "codes")
    with pytest.raises(InputError, match="a sample of 10 s, not 5 s"):
        load_samples(tmp_path / "words", sampling=Sampling(5))
