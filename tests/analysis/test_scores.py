import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import RobustScaler

from benchmarks.datasets import edugage_ratings
from engagekit.analysis import metrics
from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.folds import inner_folds, make_folds
from engagekit.analysis.models.calibration import fit_ordinal, median_rating
from engagekit.analysis.models.descriptors import paper_statistics
from engagekit.analysis.models.scaling import fit_robust, standardise
from engagekit.analysis.models.statistical import pack_forest, predict_forest
from engagekit.core.errors import InputError
from engagekit.sync.windows import Windows


@pytest.fixture(scope="module")
def real(shared):
    windows = edugage_ratings(shared("data/edugage-real-probes"))
    return windows, evaluate(windows, ["mode", "peer", "last", "history"], folds="paper", jobs=1)


@pytest.mark.parametrize(
    ("model", "published"),
    [
        ("mean", "0.98 0.18 81.71 8.72 62.11 13.36 37.99 5.29"),
        ("mode", "1.31 0.37 62.11 13.36 62.11 13.36 37.99 5.29"),
    ],
)
def test_the_papers_rows_reproduce_to_the_last_digit(real, model, published):
    scores = real[1]["models"][model]
    scales = {"mae": 1, "within_1": 100, "binary_accuracy": 100, "macro_f1": 100}
    assert " ".join(f"{k * scores[m]:.2f} {k * scores['sd'][m]:.2f}" for m, k in scales.items()) == published
    assert [fold["windows"] for fold in scores["per_fold"]] == [170, 177, 178, 174]


def test_history_beats_repeating_the_last_real_rating(real):
    last, history = (real[1]["models"][name] for name in ("last", "history"))
    assert last["windows"] == history["windows"] == history["mean_on_same_windows"]["windows"] == 635
    assert last["mae"] == pytest.approx(0.623, abs=5e-4)
    assert history["mae"] <= 0.59
    assert history["calibration"]["expected_mae"] == pytest.approx(history["mae"], abs=0.05)


def test_peer_matches_an_independent_reading_of_the_paper(real):
    windows, result = real
    table = windows.table.assign(predicted=result["predictions"]["peer"]).query("rating > 0")
    errors = (table.predicted - table.rating).abs().to_numpy()
    unrounded = np.mean([errors[fold.test].mean() for fold in make_folds(table.participant, "paper")])
    assert unrounded == pytest.approx(1.08, abs=0.005)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, predicted = np.transpose(pairs)
    counts = metrics.confusion(truth, predicted, 4)
    ours = metrics.rating_metrics(counts, high_from=3)
    assert metrics.macro_f1(counts) == pytest.approx(reference.f1_score(truth, predicted, average="macro"))
    assert ours["mae"] == pytest.approx(reference.mean_absolute_error(truth, predicted))
    assert ours["macro_f1"] == pytest.approx(reference.f1_score(truth > 1, predicted > 1, average="macro"))
    if len(set(truth > 1)) == 2:
        assert metrics.roc_auc(truth > 1, predicted) == pytest.approx(
            reference.roc_auc_score(truth > 1, predicted)
        )


def test_class_scores_are_those_worked_out_by_hand():
    truth, score = np.array([True, True, True, False, False]), np.array([0.9, 0.4, 0.2, 0.6, 0.1])
    expected = {
        "precision": 1 / 2,
        "recall": 1 / 3,
        "f1": 2 / 5,
        "roc_auc": 4 / 6,
        "pr_auc": (1 + 2 / 3 + 3 / 4) / 3,
    }
    assert metrics.class_scores(truth, score > 0.5, score) == pytest.approx(expected)
    assert metrics.class_scores(truth, score > 1) == {"precision": 0, "recall": 0, "f1": 0}


def test_ratings_round_as_the_paper_rounds_them():
    assert metrics.round_ratings([-3, 1.5, 2.5, 3.5, 4.5, 9], 5).tolist() == [1, 1, 3, 3, 5, 5]


@pytest.mark.parametrize("folds", ["lopo", 4])
def test_the_interval_is_as_wide_as_the_people_differ(folds):
    """Ten of 40 people always answer 5 and the rest 1, so the error of answering 1 is 4 x Binomial / 40."""
    person = np.repeat(np.arange(40), 20)
    columns = {"window_id": np.arange(800), "participant": person, "rating": np.where(person < 10, 5, 1)}
    interval = evaluate(Windows(columns, {}, 44), ["mode"], folds=folds, jobs=1)["models"]["mode"]["interval"]
    assert interval["mae"] == pytest.approx(4 * np.array(stats.binom.interval(0.95, 40, 0.25)) / 40, abs=0.11)


@given(
    st.lists(st.integers(1, 16), min_size=2).filter(lambda ids: len(set(ids)) > 2),
    st.sampled_from(["lopo", 2, 3]),
)
def test_each_row_is_tested_once_and_nobody_is_on_both_sides(ids, scheme):
    people, folds = np.array(ids), make_folds(ids, scheme)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(ids)))
    assert not any(set(people[fold.train]) & set(people[fold.test]) for fold in folds)


def test_the_papers_folds_take_ids_as_people_write_them():
    folds = make_folds(["P10", "p04", "2", "P16"], "Paper")
    assert [fold.people for fold in folds] == [("2", "P10"), ("p04",), ("P16",)]


@pytest.mark.parametrize(
    ("people", "scheme", "message"),
    [
        (["P1", "P17"], "paper", "'P17' is not one of them"),
        (["P1", "P2"], "paper", "nobody to train on"),
        (["a", "b"], 3, "from 2 to 2"),
        (["a", "a"], "lopo", "at least two"),
    ],
)
def test_impossible_folds_are_explained(people, scheme, message):
    with pytest.raises(InputError, match=message):
        make_folds(people, scheme)


def test_validation_needs_a_second_person():
    with pytest.raises(InputError, match="ridge"):
        inner_folds(["a", "a"], 5)


def test_ordinal_regression_recovers_what_made_the_data():
    rng = np.random.default_rng(0)
    predictors, cuts = rng.normal(size=(20_000, 2)), [-1, 0.5, 2]
    ratings = 1 + np.searchsorted(cuts, predictors @ [1.5, -0.5] + rng.logistic(size=20_000))
    fitted = fit_ordinal(predictors, ratings, 4)
    assert [*fitted.slopes, *fitted.cuts] == pytest.approx([1.5, -0.5, *cuts], abs=0.06)


def test_the_median_rounds_to_the_rating_of_least_error():
    probabilities = np.random.default_rng(0).dirichlet(np.full(5, 0.5), 200)
    errors = probabilities @ np.abs(np.arange(5)[:, None] - np.arange(5))
    assert (metrics.round_ratings(median_rating(probabilities), 5) == 1 + errors.argmin(1)).all()


def test_the_papers_statistics_agree_with_scipy():
    data = np.random.default_rng(0).gamma(2, size=(1, 1, 50))
    data[..., [0, 20]] = np.nan
    x = data[np.isfinite(data)]
    expected = x.mean(), x.std(), stats.kurtosis(x), x.min(), x.max(), stats.iqr(x), np.diff(x).std()
    assert paper_statistics(data, 10)[0] == pytest.approx([*expected, (x[-1] - x[0]) / 4.8])


def test_robust_scaling_agrees_with_scikit_learn():
    values = np.random.default_rng(0).gamma(2, size=(30, 4))
    values[::4, 1] = np.nan
    np.testing.assert_allclose(standardise(values, fit_robust(values)), RobustScaler().fit_transform(values))


def test_a_packed_forest_predicts_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    forest = RandomForestClassifier(20, random_state=0).fit(
        rng.normal(size=(80, 5)), rng.integers(3, size=80)
    )
    unseen = rng.normal(size=(40, 5))
    np.testing.assert_allclose(predict_forest(pack_forest(forest), unseen), forest.predict_proba(unseen))
