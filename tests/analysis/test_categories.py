"""Three or more marker classes have no order, unless the user claims one."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import engagekit
from engagekit.analysis.live import LiveEstimator
from engagekit.analysis.report.result import read_result
from engagekit.core.errors import InputError
from tests.support import labrecorder as lr
from tests.support.bridges import START_S, Outlet, record

CLASSES = ["left", "right", "feet"]
RATE_HZ, PEOPLE, CUES = 8, 6, 12
QUICK = "--folds", 2, "--jobs", 1


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Each class lifts a channel of its own for a second, so no class lies between the others."""
    folder, random = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    for person in range(PEOPLE):
        cues = random.permutation([0, 1, 2, *random.integers(0, 3, CUES - 3)])
        lifted = np.repeat(np.eye(3)[cues], RATE_HZ, 0)
        values = 1.2 * np.pad(lifted, ((RATE_HZ, RATE_HZ), (0, 0)))
        markers = lr.header(9, "Cues", 1, 0, "string", "Markers")
        markers += b"".join(lr.marker(9, START_S + 1 + n, CLASSES[cue]) for n, cue in enumerate(cues))
        sensor = Outlet("Pad", "Force", RATE_HZ, values + random.normal(size=values.shape), "a,b,c")
        record(folder / f"sub-0{person}.xdf", sensor, extra=markers)
    return folder


def cut(lab, classes=CLASSES, **more):
    recordings = [engagekit.read_recording(path) for path in sorted(lab.glob("*.xdf"))]
    return engagekit.cut_windows(recordings, 1, after_s=1, classes=classes, **more)


@pytest.fixture(scope="module")
def windows(lab):
    return cut(lab)


@pytest.fixture(scope="module")
def table(windows):
    """The windows' columns, with each channel's mean as a feature."""
    table = engagekit.feature_table(windows).loc[:, :"withheld"].copy()
    table[["a", "b", "c"]] = np.nanmean(windows.signals["pad"].data[:], 2)
    return table


def test_the_scores_are_scikit_learns_and_none_speaks_of_a_scale(cli, lab, tmp_path):
    file, out = tmp_path / "w.h5", tmp_path / "paper"
    said = cli(
        "windows", lab, "-o", file, "--seconds", 1, "--after", 1, "--classes", ",".join(CLASSES)
    ).stdout
    assert "in classes that have no order" in said
    said = cli("evaluate", file, "--model", "ridge", *QUICK, "-o", out).stdout
    scores = pd.read_csv(out / "scores.csv").set_index("model")
    rows = pd.read_csv(out / "predictions.csv").query("model == 'ridge'")

    for name, scorer in {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "macro_f1": lambda *both: metrics.f1_score(*both, average="macro"),
    }.items():
        by_fold = [scorer(fold.label, fold.predicted_label) for _, fold in rows.groupby("fold")]
        assert scores.loc["ridge", name] == pytest.approx(np.mean(by_fold))
    is_class, class_scores = pd.get_dummies(rows.rating).astype(float), rows.filter(like="score_")
    assert scores.roc_auc["ridge"] == pytest.approx(metrics.roc_auc_score(is_class, class_scores))
    truth, estimate = (x - x.groupby(rows.participant).transform("mean") for x in (is_class, class_scores))
    within_r = [truth[k].corr(estimate[f"score_{k}"]) for k in (1, 2, 3)]
    assert scores.within_r["ridge"] == pytest.approx(np.mean(within_r))
    result = read_result(out / "results.json")
    counts = metrics.confusion_matrix(rows.label, rows.predicted_label, labels=CLASSES)
    assert result["models"]["ridge"]["confusion"] == counts.tolist()

    assert scores.accuracy["ridge"] > 0.7
    assert (scores.roc_auc["mean"], scores.balanced_accuracy["mean"]) == pytest.approx((1 / 2, 1 / 3))
    gain = result.comparisons().set_index("versus").accuracy_difference["mean"]
    assert gain == pytest.approx(scores.accuracy["ridge"] - scores.accuracy["mean"])
    assert result["sensors_added"] is True
    assert f"{scores.accuracy['ridge']:.3f}" in said
    for text in said, *(path.read_text("utf-8") for path in out.glob("*.*")):
        assert not any(word in text for word in ("MAE", "mae,", '"mae', "within_1", "Within 1", "high from"))


def test_no_figure_changes_with_the_order_of_the_classes(lab, windows):
    models = ["ridge", "random", "mode"]
    results = [
        engagekit.evaluate(each, models, folds=2, jobs=1)
        for each in (windows, cut(lab, np.roll(CLASSES, 1).tolist()))
    ]
    for shown in "scores", "comparisons":
        pd.testing.assert_frame_equal(*(getattr(result, shown)() for result in results))
    assert results[0]["conclusion"] == results[1]["conclusion"]


def test_a_classifier_answers_as_scikit_learns_one_against_the_rest_also_from_a_csv_file(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    result = engagekit.evaluate(pd.read_csv(tmp_path / "table.csv"), LogisticRegression(), folds=2, jobs=1)
    rows = result.predictions().query("model == 'LogisticRegression'")
    features = table[["a", "b", "c"]].to_numpy()
    tested = (rows.fold == 1).to_numpy()
    expected = OneVsRestClassifier(LogisticRegression()).fit(features[~tested], table.label[~tested])
    assert rows.predicted_label[tested].tolist() == expected.predict(features[tested]).tolist()


def test_high_from_declares_a_scale(cli, lab, table, tmp_path):
    file, classes = tmp_path / "w.h5", ",".join(CLASSES)
    said = cli(
        "windows", lab, "-o", file, "--seconds", 1, "--after", 1, "--classes", classes, "--high-from", 3
    )
    assert "from low to high" in said.stdout
    result = json.loads(cli("evaluate", file, "--model", "median", *QUICK, "--json").stdout)
    folds = [
        table[table.participant.isin(fold["participants"])] for fold in result["models"]["median"]["per_fold"]
    ]
    errors = [(fold.rating - 2).abs().mean() for fold in folds]
    assert (result["high_from"], result["models"]["median"]["mae"]) == (3, pytest.approx(np.mean(errors)))
    assert "mae" in engagekit.evaluate(table, "median", folds=2, high_from=3, jobs=1).scores()


def test_a_saved_model_names_the_class_and_gives_no_estimate_or_live_rating(lab, windows, tmp_path):
    frames = [
        engagekit.predict(engagekit.train(each, tmp_path / "m.model", "ridge", force=True), windows)
        for each in (cut(lab, CLASSES[::-1]), windows)
    ]
    assert frames[0].predicted_label.tolist() == frames[1].predicted_label.tolist()
    assert (frames[1].predicted_label == frames[1].label).mean() > 0.8
    assert not {"estimate", "sd", "p_high"} & set(frames[1])
    with pytest.raises(InputError, match="have no order"):
        LiveEstimator(tmp_path / "m.model")


def test_an_ablation_is_by_accuracy(table, tmp_path):
    noise = np.random.default_rng(1).normal(size=len(table))
    two = table.rename(columns={name: f"pad_{name}" for name in "abc"})
    two = two.assign(pad_rejected_share=0.0, hum_level=noise, hum_rejected_share=0.0)
    engagekit.ablate(two, "ridge", folds=2, jobs=1).save(tmp_path / "ablation.json")
    result = read_result(tmp_path / "ablation.json")
    alone = engagekit.evaluate(two, "ridge", modalities=["pad"], folds=2, jobs=1)["models"]["ridge"]
    assert result["sizes"][0]["chosen_per_fold"] == [["pad"], ["pad"]]
    assert result["sizes"][0]["accuracy"] == pytest.approx(alone["accuracy"])
    assert "MAE" not in result.to_html()


def test_a_class_that_never_came_is_left_out(lab, windows):
    results = [
        engagekit.evaluate(each, "ridge", folds=2, jobs=1)
        for each in (windows, cut(lab, ["tongue", *CLASSES]))
    ]
    pd.testing.assert_frame_equal(*(result.scores() for result in results))
    assert any("No window is of the class tongue" in note for note in results[1]["notes"])


@pytest.mark.parametrize("model", ["last", "history+ridge", "llm"])
def test_a_model_that_reads_ratings_needs_a_scale(windows, model):
    with pytest.raises(InputError, match=r"have no order.*--high-from"):
        engagekit.evaluate(windows, model, jobs=1)
