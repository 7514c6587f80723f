"""A user's own table and estimators, judged by scikit-learn's cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from engagekit import EngagekitError, evaluate, feature_table


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    rating = random.integers(1, 6, 120)
    features = {"pulse": 60 + rating + random.normal(0, 1, 120), "noise": random.normal(0, 1, 120)}
    return pd.DataFrame({"participant": np.repeat(list("ABCDEF"), 20), "rating": rating, **features})


def estimates(table, model, **options):
    return evaluate(table, {"mine": model}, folds="lopo", **options)["predictions"]["mine"]


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(3),
        LogisticRegression(solver="newton-cholesky"),
        make_pipeline(make_column_transformer(("passthrough", ["pulse"])), LinearRegression()),
    ],
)
def test_an_estimator_predicts_as_it_does_in_scikit_learn(table, estimator):
    theirs = cross_val_predict(
        estimator, table[["pulse", "noise"]], table.rating, groups=table.participant, cv=LeaveOneGroupOut()
    )
    assert estimates(table, estimator) == pytest.approx(theirs, abs=1e-4)


def test_a_table_as_people_keep_it_gives_the_same_result(table):
    untidy = table.rename(columns={"participant": "Participant ", "rating": "Rating"}).assign(note="fine")
    untidy = untidy.assign(**{"Unnamed: 0": table.rating, "response_time_s": table.rating})
    untidy.loc[len(untidy)] = np.nan
    assert estimates(untidy, Ridge()) == estimates(table, Ridge())
    assert estimates(table.set_index("participant"), Ridge()) == estimates(table, Ridge())
    assert "left out: note" in evaluate(untidy, "ridge")["notes"][1]


def test_our_own_table_keeps_its_modalities_and_gives_nothing_away(planted, tmp_path):
    seen = []

    class Spy(Ridge):
        def fit(self, features, ratings):
            seen.extend(features.columns)
            return super().fit(features, ratings)

    table = feature_table(planted)
    table.insert(3, "copied_rating", table.rating)
    table.to_csv(tmp_path / "features.csv")
    result = evaluate(pd.read_csv(tmp_path / "features.csv"), Spy(), context=False)
    assert (result["modalities"], result["simulated"]) == (planted.modalities, planted.simulated)
    assert all(name.startswith(tuple(planted.modalities)) and "rejected" not in name for name in seen)
    assert result["models"]["Spy"]["windows"] == table.rating.count()
    assert "left out: copied_rating." in " ".join(result["notes"])
    assert result["settings"]["columns"] == list(dict.fromkeys(seen))


def test_ratings_of_zero_are_not_dropped_without_a_word(table):
    notes = evaluate(table.assign(rating=table.rating - 1), "ridge")["notes"]
    assert notes[0].startswith(f"{(table.rating == 1).sum()} rows with the rating 0")


def test_the_saved_predictions_give_the_reported_correlation_even_beyond_the_scale(table):
    table.loc[0, "pulse"] = 90
    result = evaluate(table, {"mine": LinearRegression()}, folds="lopo")
    saved = result.predictions().query("model == 'mine'")
    values = saved[["rating", "estimate"]].astype(float)
    within = values - values.groupby(saved.participant).transform("mean")
    assert result["models"]["mine"]["within_r"] == pytest.approx(within.rating.corr(within.estimate))


def test_the_seed_fixes_the_folds_and_the_estimator(table):
    forest = RandomForestRegressor(5)
    assert estimates(table, forest, seed=1) == estimates(table, forest, seed=1) != estimates(table, forest)
    assert forest.random_state is None


def test_classifiers_are_named_and_ranked_by_their_confidence(table):
    table["rating"] = 1 + (table.rating > 2)
    table["pulse"] -= 63
    result = evaluate(table, [LinearSVC(), LinearSVC(C=2)])
    assert (result["rating_levels"], result["high_from"]) == (2, 2)
    scores = result["models"]["LinearSVC-2"]
    assert (scores["estimator"], scores["roc_auc"] > scores["balanced_accuracy"]) == ("LinearSVC(C=2)", True)


@pytest.mark.parametrize(
    ("change", "models", "message"),
    [
        (lambda table: table.drop(columns="rating"), "ridge", "no column rating"),
        (lambda table: table.assign(rating=table.rating % 2), "ridge", "Count classes from 1"),
        (lambda table: table.assign(rating="high"), "ridge", "rating must hold numbers"),
        (lambda table: table.assign(participant=table.participant.shift()), "ridge", "Row 0"),
        (lambda table: table[["participant", "rating"]], "ridge", "no column of numbers"),
        (lambda table: table, "tinyhar", "no samples"),
        (lambda table: table, [Ridge], "like Ridge()"),
        (lambda table: table, {"mean": Ridge()}, "built-in"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_the_cause(table, change, models, message):
    with pytest.raises(EngagekitError, match=message):
        evaluate(change(table), models)
