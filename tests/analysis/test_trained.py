import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engagekit.analysis.examples import make_examples
from engagekit.analysis.live import ESTIMATE, LiveEstimator
from engagekit.analysis.models import Options, make_model
from engagekit.analysis.store import load_model, save_model
from engagekit.analysis.trained import load_trained, predict, train
from engagekit.core import catalog
from engagekit.core.errors import InputError
from engagekit.core.events import Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Chunk, StreamInfo
from engagekit.sync.windows import cut_windows
from tests.support.planted import planted_windows


@pytest.mark.parametrize(
    "name", ["gated", "tinyhar", "peer", "ridge", "svm", "forest", "lightgbm", "history", "history+gated"]
)
def test_a_saved_model_predicts_as_it_did_before_saving(planted, tmp_path, name):
    windows, options = planted.select(slice(54)), Options(epochs=1)
    fresh = make_model(name, options)
    (examples,) = make_examples(windows, [fresh], windows.modalities)
    fresh.fit(examples)
    train(windows, tmp_path / "saved.model", name, options=options)
    loaded = load_trained(tmp_path / "saved.model")
    rows, prediction = loaded.predict(windows)
    np.testing.assert_allclose(prediction.rating, fresh.predict(examples.take(rows)).rating, atol=1e-6)
    assert loaded.participants == ("P1", "P2", "P3")


def test_a_model_stored_in_the_first_format_still_works():
    """It was trained on ``planted_windows()``. Never replace it: users' models are as old."""
    frame = predict(Path(__file__).parents[1] / "stored/gated-format-1.model", planted_windows(seed=1))
    assert (frame.predicted - frame.rating).abs().mean() < 0.4


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (members | {name: change(members[name])}).items():
            archive.writestr(member, content)


def test_a_model_holding_a_pickle_is_refused(tmp_path):
    save_model(path := tmp_path / "a.model", "windows", [], {"weights": np.ones(2)})
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    rewritten(path, "arrays/0.npy", lambda _: pickled.getvalue())
    with pytest.raises(InputError, match="damaged"):
        load_model(path, "windows")


def test_newer_foreign_and_cut_models_are_refused(tmp_path):
    save_model(path := tmp_path / "a.model", "daisee", [], {})
    with pytest.raises(InputError, match="a model for daisee"):
        load_trained(path)
    rewritten(path, "model.json", lambda text: json.dumps(json.loads(text) | {"format_version": 2}))
    with pytest.raises(InputError, match="newer engagekit"):
        load_trained(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match="damaged"):
        load_trained(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate_hz": 25.0}, "chest is at 25 Hz, not 20 Hz"),
        ({"channels": ("ch2", "ch1")}, "chest has the channels ch2, ch1, not ch1, ch2"),
    ],
)
def test_predict_names_what_does_not_match(planted, gated_model, change, message):
    chest = planted.signals["chest"]
    signals = planted.signals | {"chest": replace(chest, modality=replace(chest.modality, **change))}
    with pytest.raises(InputError, match=message):
        predict(gated_model, replace(planted, signals=signals))


def test_predict_leaves_a_window_without_signals_empty_and_says_so(planted, gated_model, tmp_path):
    frame = predict(gated_model, planted.select(modalities=["chest"]), out=tmp_path / "p.csv")
    assert (pd.read_csv(tmp_path / "p.csv").predicted.notna() == planted.signals["chest"].present).all()
    notes = " ".join(frame.attrs["notes"])
    assert "lack wrist, ear" in notes
    assert "144 windows have the id of a participant it was trained on" in notes


def session(participant, seed):
    """Ten probes 12 s apart, each pausing the lecture for 2 s, so that 15 s windows hold a pause."""
    rng = np.random.default_rng(seed)
    events = [
        Event(0, "session_start", {"participant": participant}),
        Event(10, "video_start", {"video": "v", "position_s": 0.0, "duration_s": 130.0}),
    ]
    for k in range(10):
        onset_s, place = 22.0 + 14 * k, {"video": "v", "probe_index": k, "position_s": 12.0 * (k + 1)}
        events += [
            Event(onset_s, "probe", place),
            Event(onset_s + 2, "answer", place | {"answer": str(1 + k // 2)}),
            Event(onset_s + 2, "video_resume", place),
        ]
    streams = []
    for name, channels, rate_hz in (("muse_imu", catalog.IMU, 52), ("band_eda", catalog.EDA, 5)):
        times_s = 0.004 + np.arange(160 * rate_hz) / (rate_hz * 1.0002)
        values = 5 + rng.normal(0, 0.002, (len(times_s), len(channels))) * (1 + times_s[:, None] / 20)
        streams.append(Stream(StreamInfo(name, "", channels, rate_hz), times_s, values.astype(np.float32)))
    return Recording(streams, events)


@pytest.fixture(scope="module")
def live_model(tmp_path_factory):
    windows = cut_windows(session("a", 0), seconds=15)
    windows.columns["participant"][::2] = "b"
    return train(windows, tmp_path_factory.mktemp("live") / "live.model", options=Options(epochs=3))


def test_the_live_estimate_equals_the_offline_one(live_model):
    recording, estimator = session("c", 1), LiveEstimator(live_model.path)
    offline = predict(live_model, cut_windows(recording, seconds=15))
    assert offline.estimate.std() > 0.3
    for row in offline.itertuples():
        recent = []
        for stream in recording:
            kept = (stream.times_s >= row.onset_s - estimator.history_s) & (stream.times_s < row.onset_s + 1)
            recent.append(Chunk(stream.info, stream.times_s[kept], stream.values[kept]))
        chunk = estimator.estimate(recent, row.onset_s, recording.events).chunk()
        assert (chunk.info, chunk.times_s.tolist()) == (ESTIMATE, [row.onset_s])
        assert chunk.values[0] == pytest.approx([row.estimate, row.sd, row.p_high], abs=1e-4)


def test_live_a_stream_fills_only_the_layout_that_it_has(tmp_path):
    """An accelerometer that does not show gravity loses its unit, and is kept apart from one that does."""
    recordings = [session(name, seed) for seed, name in enumerate("abcd")]
    for recording in recordings[:2]:
        recording["muse_imu"].values[:] -= 5 - 3**-0.5
    trained = train(cut_windows(recordings, seconds=15), tmp_path / "a.model", "ridge")
    assert [modality.source for modality in trained.modalities].count("muse_imu") == 2
    offline = predict(trained, cut_windows(recordings[0], seconds=15)).iloc[3]
    live = LiveEstimator(trained.path).estimate(recordings[0].streams, offline.onset_s, recordings[0].events)
    assert live.rating == pytest.approx(offline.estimate, abs=1e-4)


def test_there_is_no_live_estimate_without_usable_signals(live_model):
    recording, estimator = session("c", 1), LiveEstimator(live_model.path)
    assert estimator.estimate([], 50) is None
    assert estimator.estimate(recording.streams, 500) is None
    assert estimator.estimate(recording.streams[:1], 50).gates == {"eda": 0, "imu_muse": pytest.approx(1)}


def test_a_model_that_needs_the_whole_session_cannot_run_live(planted, tmp_path):
    train(planted, tmp_path / "a.model", "ridge", normalise="session")
    with pytest.raises(InputError, match="without --normalise"):
        LiveEstimator(tmp_path / "a.model")
