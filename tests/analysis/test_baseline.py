"""Normalising against a person's resting baseline, offline and live."""

import numpy as np
import pytest

from engagekit import feature_table
from engagekit.analysis.ablation import ablate
from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.examples import make_examples
from engagekit.analysis.live import LiveEstimator
from engagekit.analysis.models import Options, make_model
from engagekit.analysis.trained import predict, train
from engagekit.core.errors import InputError
from engagekit.core.streams import Chunk
from engagekit.sync.windows import cut_windows, windows_from_arrays
from tests.support.resting import LECTURE_S, RATINGS, STEP, rest, sitting

LEVELS = {"A": 2.0, "B": 11.0, "C": 5.0, "D": 17.0, "E": 8.0, "F": 14.0}


@pytest.fixture(scope="module")
def windows():
    return cut_windows([sitting(name, level) for name, level in LEVELS.items()])


@pytest.fixture(scope="module")
def model(windows, tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "gated.model"
    return train(windows, path, normalise="baseline", context=False, options=Options(epochs=12))


def test_people_who_differ_far_more_than_their_ratings_do_are_told_apart_no_longer(windows):
    """People lie 3 µS apart and ratings 0.2 µS. Always answering 3 is wrong by 1.2."""
    plain, corrected = (
        evaluate(windows, ["lightgbm"], modalities=["eda"], context=False, normalise=how, folds=3, jobs=1)
        for how in ("none", "baseline")
    )
    assert plain["models"]["lightgbm"]["mae"] > 1
    assert corrected["models"]["lightgbm"]["mae"] < 0.5
    assert not corrected["uses_test_person_data"]


@pytest.mark.parametrize("name", ["tinyhar", "gated-published"])
def test_a_model_that_reads_samples_gets_the_planted_step_alone(windows, name):
    (examples,) = make_examples(windows, [make_model(name, Options())], ["eda"], normalise="baseline")
    levels = np.nanmean(examples.inputs["eda"].series, (1, 2))
    assert levels == pytest.approx(STEP * np.tile(RATINGS, len(LEVELS)), abs=0.01)


def test_each_session_has_its_own_rest_and_one_wild_window_does_not_move_it():
    def made(levels, sessions, **more):
        values = np.array(levels, float)[:, None] + np.tile([-1.0, 1.0], 4)
        about = {"participant": "A", "columns": {"session": sessions}, "present": {"x": True}}
        return windows_from_arrays({"x": values}, rates_hz=4, **about, **more)

    resting = made([10, 11, 500, 30], ["am", "am", "am", "pm"])
    windows = made([14, 35, 50], ["am", "pm", "night"], baseline=resting)
    ridge = make_model("ridge", Options(features="paper"))
    (examples,) = make_examples(windows, [ridge], ["x"], normalise="baseline")
    mean, sd = examples.inputs["x"].features.T[:2]
    np.testing.assert_allclose([mean, sd], [[3, 5, np.nan], [0, 0, np.nan]])
    assert examples.present["x"].tolist() == [True, True, False]


def test_what_has_no_resting_value_is_absent_and_named(model):
    new = cut_windows([sitting("G", 20), sitting("H", 3, []), sitting("I", 6, silent=["muse_imu"])])
    frame = predict(model, new).set_index("participant")
    assert (frame.loc["G", "predicted"] - RATINGS).abs().mean() < 0.7
    assert frame.loc["H", "estimate"].isna().all()
    assert (frame.loc["I", "gate_imu_muse"] == 0).all()
    assert frame.loc["G", "video_position_s"].tolist() == [13.0 * k for k in range(1, 11)]
    assert set(frame.video_duration_s) == {130}
    assert "no baseline for H, so every signal counts as absent from their 10" in frame.attrs["notes"][0]
    assert "imu_muse was not usable during the baseline of I," in frame.attrs["notes"][1]


def test_training_evaluation_and_ablation_name_whoever_has_no_baseline(tmp_path):
    some = cut_windows([sitting(name, level, [] if name == "C" else None) for name, level in LEVELS.items()])
    settings = {"normalise": "baseline", "modalities": ["eda"]}
    for notes in (
        train(some, tmp_path / "a.model", "ridge", **settings).notes,
        evaluate(some, "ridge", folds=2, jobs=1, **settings)["notes"],
        ablate(some, "ridge", folds=2, jobs=1, **settings)["notes"],
    ):
        assert "There is no baseline for C," in " ".join(notes)


def test_windows_and_tables_without_a_baseline_are_refused(windows, model):
    without = cut_windows([sitting("G", 20, []), sitting("H", 3, [])])
    with pytest.raises(InputError, match=r"no resting baseline.*cut the windows again"):
        predict(model, without)
    with pytest.raises(InputError, match="no resting baseline"):
        evaluate(without, "ridge", normalise="baseline")
    with pytest.raises(InputError, match="A table of features holds no baseline"):
        evaluate(feature_table(windows, ["eda"]), "ridge", normalise="baseline")
    with pytest.raises(InputError, match="unusable then"):
        predict(model, cut_windows(sitting("G", 20, silent=["muse_imu", "band_eda"])))


def recent(recording, estimator, now_s):
    """What a buffer of ``history_s`` holds, with the events so far."""
    chunks = []
    for stream in recording:
        kept = (stream.times_s >= now_s - estimator.history_s) & (stream.times_s < now_s)
        chunks.append(Chunk(stream.info, stream.times_s[kept], stream.values[kept]))
    return chunks, now_s, [event for event in recording.events if event.time_s <= now_s]


def check_against_offline(model, estimator, parts):
    offline = predict(model, cut_windows(parts))
    assert offline.estimate.std() > 0.5
    for row in offline.itertuples():
        live = estimator.estimate(*recent(parts[-1], estimator, row.onset_s))
        assert [live.rating, live.sd, live.p_high] == pytest.approx(
            [row.estimate, row.sd, row.p_high], abs=1e-4
        )
    return live


@pytest.mark.parametrize(
    "before", [rest(10, 70), rest(10, 8), rest(5, 24) + rest(40, 40, end_s=70, skipped=True)]
)
def test_live_the_rest_is_picked_up_as_it_goes_by(model, before):
    estimator = LiveEstimator(model.path)
    for recording in (
        sitting("G", 20, before),
        sitting("H", 3, before),
    ):  # the second must not get the first's
        for now_s in np.arange(1, LECTURE_S, 14):
            found = estimator.estimate(*recent(recording, estimator, now_s))
            assert found is None or now_s > before[1].time_s
        check_against_offline(model, estimator, [recording])


def test_live_a_resumed_session_reads_the_rest_from_its_earlier_part(model):
    parts = [sitting("G", 20, lecture=False, silent=["muse_imu"]), sitting("G", 20, [], part=2)]
    estimator = LiveEstimator(model.path)
    assert estimator.read_baseline(parts[:1])
    assert "(no baseline for imu_muse)" in check_against_offline(model, estimator, parts).text()
    with pytest.raises(InputError, match="there is none for this session"):
        estimator.estimate(*recent(sitting("H", 3, []), estimator, 150))


def test_live_there_is_no_estimate_from_half_a_baseline(model):
    recording, estimator = sitting("G", 20, rest(10, 70)), LiveEstimator(model.path)
    assert estimator.estimate(*recent(recording, estimator, 82)) is None
    with pytest.raises(InputError, match="skipped or missed"):
        estimator.estimate(*recent(recording, estimator, 150))
    estimator.prepare_replay(recording)
    check_against_offline(model, estimator, [recording])
    with pytest.raises(InputError, match="has none"):
        estimator.prepare_replay(sitting("G", 20, []))
