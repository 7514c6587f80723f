"""Scores must not flatter: constants and noise score as chance, and a finding has to beat every reference."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import engagekit
from benchmarks.datasets import edugage_ratings
from engagekit.analysis.ablation import ablate
from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.models import Options
from engagekit.analysis.ranking import centred_scores
from engagekit.analysis.report.result import read_result
from engagekit.core.errors import InputError
from tests.support.modelling import whole_ratings, write_windows
from tests.support.planted import planted_windows

PLACE = ["video", "video_position_s", "video_duration_s"]


@pytest.fixture(scope="module")
def real(shared):
    """EduGage's real ratings, with a feature that is noise."""
    table = edugage_ratings(shared("data/edugage-real-probes")).table.query("rating > 0")
    table = table[["participant", "rating", "probe_index", *PLACE]].reset_index(drop=True)
    return table.assign(noise=np.random.default_rng(0).normal(size=len(table)))


def run(table, models, **settings):
    return evaluate(table, models, rating_levels=5, high_from=3, jobs=1, **settings)


def predictions(result, name):
    held_out = pd.DataFrame(result["held_out"][name])
    return held_out.join(pd.DataFrame(result["window_columns"]), on="row")


class NearTheMedian(BaseEstimator):
    """What a network that is trained on absolute error makes of noise."""

    def fit(self, features, ratings):
        self.median_ = np.median(ratings)
        return self

    def predict(self, features):
        return self.median_ + 0.01 * features["noise"].to_numpy()


@pytest.mark.parametrize(
    "settings", [{"folds": "lopo"}, {"folds": "paper"}, {"folds": 3, "hold_out_videos": True}]
)
def test_every_constant_scores_exactly_a_half(real, settings):
    models = {
        "mode": "mode",
        "training mean": DummyRegressor(),
        "two": DummyRegressor(strategy="constant", constant=2),
        "changes between folds": DummyRegressor(strategy="quantile", quantile=0.62),
        "base rates": DummyClassifier(),
    }
    scores = run(real.drop(columns=PLACE[1:]), models, **settings)["models"]
    assert {name: each["roc_auc"] for name, each in scores.items()} == dict.fromkeys(scores, 0.5)
    assert all(math.isnan(each["within_r"]) and math.isnan(each["within_r_p"]) for each in scores.values())


def test_noise_scores_as_chance_whatever_the_model_leans_on(real):
    """One AUC of 699 windows has an SD of 0.022. A tree's whole ratings tie between folds."""
    models = {"on mean": LinearRegression(), "on median": NearTheMedian(), "ties": DecisionTreeRegressor()}
    scores = run(real.drop(columns=PLACE), models, folds="lopo")["models"]
    assert [scores[name]["roc_auc"] for name in models] == pytest.approx([0.5] * 3, abs=0.05)


def test_rounding_in_a_network_does_not_order_constants():
    tested = [np.float32([2.1, 2.1000002]), np.float32([2.3, 2.3])]
    trained = [np.full(7, 2.1), np.float32([2.3, 2.2999998])]
    assert not np.concatenate(centred_scores(tested, trained)).any()


def test_a_base_rate_does_not_order_probabilities_that_are_all_but_certain():
    tested = [np.array([1e-9, 1 - 1e-5]), np.array([1e-5, 1 - 1e-9])]
    first, second = centred_scores(tested, [np.array([0.1, 0.4]), np.array([0.1, 0.5])])
    assert (first < second).all()


def test_the_scores_follow_from_the_held_out_predictions(real):
    table = real.assign(signal=real.rating + 2 * real.noise).drop(columns="noise")
    result = run(table, "ridge", folds="lopo")
    scores, ours, median = result["models"]["ridge"], *(predictions(result, n) for n in ("ridge", "median"))
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(ours.rating >= 3, ours.score))
    pairs = ours[["rating", "estimate"]].clip(1, 5)
    within = pairs - pairs.groupby(ours.participant).transform("mean")
    assert scores["within_r"] == pytest.approx(stats.pearsonr(within.rating, within.estimate).statistic)

    # Nadeau and Bengio's corrected t test, as they give it.
    errors = [
        (whole_ratings(each.estimate) - each.rating).abs().groupby(each.fold).mean()
        for each in (ours, median)
    ]
    gain = errors[0] - errors[1]
    t = stats.t(15, gain.mean(), math.sqrt((1 / 16 + 1 / 15) * gain.var()))
    versus = scores["versus"]["median"]
    assert versus["mae_difference"] == pytest.approx(scores["mae"] - result["models"]["median"]["mae"])
    assert versus["interval"] == pytest.approx(t.interval(0.95))
    assert versus["p"] == pytest.approx(2 * min(t.cdf(0), t.sf(0)))


@pytest.mark.parametrize("course", ["rise", "arch", "videos"])
def test_the_place_in_the_video_is_not_credited_to_the_sensors(real, course):
    progress = real.video_position_s / real.video_duration_s
    level = {
        "rise": 1 + 4 * progress,
        "arch": 1 + 4 * np.sin(np.pi * progress),
        "videos": 1 + pd.factorize(real.video)[0] % 5,
    }[course]
    rating = np.rint(level + np.random.default_rng(1).normal(0, 0.7, len(real))).clip(1, 5)
    result = run(real.assign(rating=rating), {"trees": RandomForestRegressor(10, min_samples_leaf=5)})
    trees = result["models"]["trees"]
    assert trees["versus"]["median"]["mae_difference"] < -0.1
    assert trees["versus"]["context"]["mae_difference"] > -0.02
    assert result["sensors_added"] is False
    assert "no evidence" in result["conclusion"]


def test_context_keeps_the_place_when_it_is_hidden_from_the_others(real):
    told, hidden = (run(real, "ridge", context=context)["models"] for context in (True, False))
    assert hidden["context"]["within_r"] == told["context"]["within_r"] > 0.2
    assert abs(hidden["ridge"]["within_r"]) < 0.1 < told["ridge"]["within_r"]
    assert run(real.drop(columns=PLACE), "ridge")["references"] == ["mean", "median"]
    with pytest.raises(InputError, match="no video_position_s"):
        run(real.drop(columns=PLACE), "context")


@pytest.mark.parametrize("folds", ["paper", "lopo"])
def test_knowing_each_persons_average_is_not_following_them(real, folds):
    table = real.drop(columns="noise").assign(average=real.groupby("participant").rating.transform("mean"))
    result = run(table, "ridge", folds=folds, context=False)
    assert result["models"]["ridge"]["mae"] < 0.8
    assert (result["models"]["ridge"]["within_r"], result["models"]["ridge"]["within_r_p"]) == (0, 1)
    assert "tell people apart" in result["conclusion"]


def test_a_real_effect_is_found_in_sixteen_people_and_not_claimed_in_five():
    windows = planted_windows(people=16, strength=0.4)
    found = evaluate(windows, "ridge", jobs=1)
    assert found["sensors_added"] is True
    assert "follows people from moment to moment" in found["conclusion"]
    assert all(versus["p"] < 0.01 for versus in found["models"]["ridge"]["versus"].values())
    few = evaluate(windows.select(slice(5 * 18)), "ridge", jobs=1)
    assert few["sensors_added"] is None
    assert "too few people" in few["conclusion"]
    assert few.comparisons().filter(regex="_p$").isna().all(axis=None)
    assert math.isnan(few["models"]["ridge"]["within_r_p"])


def test_a_forecast_is_compared_on_its_windows_and_history_is_not_credited_to_sensors(real):
    result = run(real, "history+ridge", folds="paper")
    joined = result["models"]["history+ridge"]
    versus = joined["versus"]["mean"]
    assert versus["windows"] == 635
    assert versus["mae_difference"] == pytest.approx(joined["mae"] - joined["mean_on_same_windows"]["mae"])
    assert versus["p"] < 0.05
    assert result["sensors_added"] is False


def test_history_and_the_place_in_the_video_together_are_not_credited_to_sensors(real):
    """Each person has a level, which history knows, and all follow a wave, which context knows."""
    random, progress = np.random.default_rng(0), real.video_position_s / real.video_duration_s
    level = random.uniform(2, 4, 16)[pd.factorize(real.participant)[0]]
    rating = np.rint(level + 1.3 * np.sin(2 * np.pi * progress) + random.normal(0, 0.3, len(real)))
    result = run(real.assign(rating=rating.clip(1, 5)), "history+ridge", folds="paper")
    versus = result["models"]["history+ridge"]["versus"]
    assert all(versus[name]["mae_difference"] < -0.1 for name in ("history", "context"))
    assert result["sensors_added"] is False


def test_a_forecast_has_no_within_r_since_random_ratings_would_give_it_one(cli, tmp_path):
    write_windows(tmp_path / "w.h5", people=8, each=6, rates_hz={"ear": 4})
    models = "--model", "last", "--model", "history+ridge", "--model", "ridge"
    out = tmp_path / "scores.json"
    said = cli("evaluate", tmp_path / "w.h5", *models, "--folds", 2, "--jobs", 1, "-o", out).stdout
    result = read_result(out)
    scores, versus = result.scores().set_index("model"), result.comparisons()
    forecasts = ["last", "history+ridge", "history", "history+context"]
    assert scores.loc[forecasts].filter(like="within_r").isna().all(axis=None)
    assert scores.loc["ridge"].filter(like="within_r").notna().all()
    with_one = versus.model.isin(forecasts) | versus.versus.isin(forecasts)
    assert versus[with_one].filter(like="within_r").isna().all(axis=None)
    assert versus[with_one].mae_difference_p.notna().all()
    assert "A forecast has no within-person r" in " ".join(said.split())
    assert result["sensors_added"] is False


def test_a_forecast_that_sensors_improve_does_not_claim_that_they_follow_people(real):
    table = real.drop(columns=PLACE).assign(signal=real.rating + 0.2 * real.noise.to_numpy()[::-1])
    alone = run(table, "history+ridge", folds=2)
    assert alone["conclusion"].startswith("The sensors improved the forecast")
    assert alone["sensors_added"] is None
    both = run(table, ["history+ridge", "ridge"], folds=2)
    assert both["conclusion"].startswith("The sensors added something: ridge")


def test_each_repeat_is_the_run_of_its_seed(real):
    table = real.drop(columns=PLACE).assign(signal=real.rating + real.noise.to_numpy()[::-1])
    result = run(table, "ridge", repeats=2, seed=7)
    singles = [run(table, "ridge", seed=seed)["models"]["ridge"] for seed in (7, 8)]
    scores = result["models"]["ridge"]
    assert [each["mae"] for each in scores["per_repeat"]] == [each["mae"] for each in singles]
    assert singles[0]["mae"] != singles[1]["mae"]
    assert scores["mae"] == pytest.approx(np.mean([each["mae"] for each in singles]))
    assert np.ptp(scores["interval"]["mae"]) > 0.85 * min(np.ptp(each["interval"]["mae"]) for each in singles)
    assert predictions(result, "ridge").groupby("repeat").row.nunique().tolist() == [699, 699]
    assert "same folds" in run(table, "mean", folds="paper", repeats=2)["notes"][-1]


class CountsWhatItKnows(BaseEstimator):
    """Answers 1, plus 1 if it was trained on the person and 2 if on the video."""

    def fit(self, features, ratings):
        self.known_ = features
        return self

    def predict(self, features):
        return 1 + features.who.isin(self.known_.who) + 2 * features.what.isin(self.known_.what)


@pytest.mark.parametrize(("hold_out_videos", "answer"), [(False, 3), (True, 1)])
def test_videos_can_be_held_out_with_the_people(real, hold_out_videos, answer):
    table = real.assign(who=pd.factorize(real.participant)[0], what=pd.factorize(real.video)[0])
    result = run(table, {"spy": CountsWhatItKnows()}, folds="paper", hold_out_videos=hold_out_videos)
    assert result["predictions"]["spy"] == [answer] * 699


def test_impossible_splits_are_explained(real):
    for table in real.drop(columns="video"), real.assign(video="one"):
        with pytest.raises(InputError, match="at least two videos"):
            run(table, "mean", hold_out_videos=True)
    one_video_for_training = real.query(
        "participant == 'P1' or participant == 'P2' and video == @real.video[0]"
    )
    with pytest.raises(InputError, match="nothing is left to train on"):
        run(one_video_for_training, "mean", hold_out_videos=True)
    with pytest.raises(InputError, match="at least 1"):
        run(real, "mean", repeats=0)


def test_an_ablation_starts_from_the_place_in_the_video_and_credits_no_noise(real):
    table = real.assign(rating=np.rint(0.5 * real.rating + 3 * real.video_position_s / real.video_duration_s))
    table["rating"] = table.rating.clip(1, 5)
    result = ablate(table, "ridge", seed=3, rating_levels=5, jobs=1)
    assert result["size_0"]["mae"] == run(table, "context", seed=3)["models"]["context"]["mae"]
    assert result["best"]["mae"] < result["mean"]["mae"] - 0.1
    assert result["sensors_added"] is False
    assert ablate(table.assign(signal=table.rating), "ridge", jobs=1)["sensors_added"] is True


def test_a_result_records_its_settings_but_no_key(real):
    options = Options(epochs=3, llm_url="http://me:secret@127.0.0.1/v1?key=secret")
    text = run(real, "ridge", folds=3, seed=9, context=False, options=options).to_json()
    saved = json.loads(text)
    expected = {"folds": "3", "seed": 9, "context": False, "epochs": 3, "llm_url": "http://127.0.0.1/v1"}
    assert expected.items() <= saved["settings"].items()
    assert saved["engagekit_version"] == engagekit.__version__
    assert "secret" not in text


def test_a_constant_that_differs_between_folds_has_a_balanced_accuracy_of_a_half():
    """Leaving out someone who rates high makes the commonest rating low, and the other way round."""
    ratings = [[5, 5, 5, 1], [1, 1, 1, 5]] * 4
    table = pd.DataFrame({"participant": np.repeat(list("abcdefgh"), 4), "rating": np.ravel(ratings)})
    result = run(table.assign(noise=np.arange(32.0)), "mode", folds="lopo")
    assert result["models"]["mode"]["binary_accuracy"] == 0.25
    assert result["models"]["mode"]["balanced_accuracy"] == 0.5


@pytest.mark.parametrize(("sees_the_moment", "added"), [(False, None), (True, True)])
def test_a_sensor_that_only_drifts_gets_no_credit_for_ratings_that_rise(sees_the_moment, added):
    random, minutes = np.random.default_rng(0), np.tile(np.arange(24.0), 12)
    moment = random.normal(0, 0.6, len(minutes))
    table = pd.DataFrame(
        {
            "participant": np.repeat(list("abcdefghijkl"), 24),
            "onset_s": 60 * minutes,
            "rating": np.rint(1.5 + minutes / 8 + moment).clip(1, 5).astype(int),
            "warmth": minutes / 8 + sees_the_moment * moment + random.normal(0, 0.2, len(minutes)),
        }
    )
    result = run(table, "ridge")
    assert result["models"]["ridge"]["within_r"] > 0.7
    assert result["sensors_added"] is added
    assert ("may only have drifted" in result["conclusion"]) != sees_the_moment
