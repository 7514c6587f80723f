from dataclasses import replace

import numpy as np
import pytest
import pyxdf

import engagekit
from engagekit.core import catalog
from engagekit.core.errors import InputError
from engagekit.core.events import playing_of
from engagekit.core.recording import Recording
from engagekit.sync.windows import HISTORY_S, MODALITIES, cut_window, cut_windows
from tests.support.handmade import (
    START_S,
    eeg,
    gaze,
    lecture,
    markers,
    opening,
    recording,
    save,
    stream,
    wave,
)


def grid_s(onset_s, rate_hz=256, seconds=20):
    return onset_s - seconds + np.arange(seconds * rate_hz) / rate_hz


def test_a_window_ends_when_its_probe_appeared():
    windows = cut_windows(recording())
    assert windows["eeg"].shape == (2, 4, 20 * 256)
    assert windows["eeg"].dtype == np.float32
    np.testing.assert_allclose(windows["eeg"][1, 2], wave(grid_s(START_S + 60)), atol=0.02, rtol=0)
    assert windows.table.iloc[1].to_dict() == {
        "window_id": "P1:1:1:tides:1",
        "participant": "P1",
        "session": "1",
        "part": 1,
        "onset_s": START_S + 60,
        "rating": 4,
        "video": "tides",
        "probe_index": 1,
        "answer": "4",
        "video_position_s": 56,
        "video_duration_s": 90,
        "response_time_s": 2,
    }


def test_x_has_no_label_and_practice_has_no_window():
    events = (
        opening() + lecture({10: "3"}, "warm-up", practice=True) + lecture({40: "X", 70: "5"}, start_s=15)
    )
    table = cut_windows(Recording([eeg()], events)).table
    assert list(zip(table.answer, table.rating, strict=True)) == [("X", 0), ("5", 5)]


def test_time_when_this_lecture_did_not_play_is_nan():
    events = opening() + lecture({18: "1"}, "earlier") + lecture({30: "2", 38: "3"}, start_s=22)
    windows = cut_windows(Recording([eeg()], events))
    t = grid_s(38)
    np.testing.assert_array_equal(np.isnan(windows["eeg"][2, 0]), (t < 22) | ((t >= 30) & (t < 32)))
    assert windows.signals["eeg"].coverage[2] == pytest.approx(14 / 20)
    assert windows.signals["eeg"].present[2]


def test_a_window_in_a_dropout_is_not_present():
    signal = cut_windows(recording([eeg(gaps=[(12, 15), (39, 59.9)])])).signals["eeg"]
    assert signal.present.tolist() == [True, False]
    assert signal.reasons[1] == "too little data"
    np.testing.assert_allclose(signal.coverage, [17 / 20, 0.1 / 20], atol=0.001)


def test_what_follows_the_probe_changes_nothing_so_live_equals_offline():
    noise = np.random.default_rng(0).normal
    whole = recording(
        [eeg(signal=lambda t: noise(0, 10, (4, len(t)))), gaze("beam_gaze")], {30: "2", 45: "3"}
    )
    onset_s = START_S + 45
    buffers = []
    for one in whole:
        held = (one.times_s > onset_s - 21 - HISTORY_S) & (one.times_s < onset_s)
        buffers.append(replace(one, times_s=one.times_s[held], values=one.values[held]))
    offline = cut_windows(whole)
    live = cut_window(buffers, onset_s, 20, playing=playing_of(e for e in whole.events if e.time_s < onset_s))
    assert list(live) == ["eeg", "eye"]
    for name, cut in live.items():
        np.testing.assert_array_equal(cut.data, offline[name][1])
        assert cut.present


def test_a_model_is_not_fed_another_source_than_it_was_trained_on():
    wanted = replace(MODALITIES["eye"], source="beam_gaze")
    cut = cut_window([gaze("webcam_gaze")], START_S + 30, 20, modalities=[wanted])["eye"]
    assert not cut.present
    assert np.isnan(cut.data).all()


def test_a_channel_that_the_device_lacks_is_nan_and_extra_ones_are_dropped():
    three = stream("muse_ppg", catalog.optics(3), 64, lambda t: [wave(t, 1.2)] * 3, kind="PPG")
    windows = cut_windows(recording([three]))
    assert np.isnan(windows["ppg"][0]).all(axis=1).tolist() == [False, False, False, True]
    assert windows.signals["ppg"].present.all()
    sixteen = stream("muse_ppg", catalog.optics(16), 64, lambda t: np.arange(16)[:, None] + 0 * t)
    assert cut_windows(recording([sixteen]))["ppg"][0, :, 0].tolist() == [8, 9, 12, 13]


def test_other_streams_go_under_a_slug_without_serials_or_hosts():
    streams = [
        stream("Polar H10 A1B2C3D4", 1, 10),
        stream("OpenSignals 00:07:80:4D:2E:76", 1, 10),
        stream("Tobii on lab-pc7", 1, 10, meta={"hostname": "LAB-PC7"}),
        stream("EEG", 2, 100),
        stream("webcam_face", 3, 30),
        stream("engagekit_estimate", 3, 1),
        stream("muse_fit", 4, 10, kind="Quality"),
        stream("muse_battery", catalog.BATTERY, 1),
    ]
    names = cut_windows(recording(streams)).modalities
    assert sorted(names) == ["eeg_stream", "face", "opensignals", "polar_h10", "tobii_on"]


def test_two_sources_of_one_modality_are_kept_apart():
    windows = cut_windows(
        [
            recording([gaze("webcam_gaze", 100)], participant="P1"),
            recording([gaze("beam_gaze", 900)], participant="P2"),
        ]
    )
    assert windows.signals["eye"].source == "beam_gaze"
    assert windows.signals["eye"].present.tolist() == [False, False, True, True]
    assert windows.signals["webcam_gaze"].present.tolist() == [True, True, False, False]
    assert windows["eye"][2, 1, 0] == pytest.approx(910)
    assert "kept apart" in windows.notes[0]
    assert cut_windows(recording([gaze("webcam_gaze")])).modalities == ["eye"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"simulated": True}, "is simulated and"),
        ({"window_s": 30}, "--seconds"),
        ({"rating_levels": 7}, "1 to 7"),
    ],
)
def test_unlike_recordings_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        cut_windows([recording(), recording(participant="P2", **fields)])


def test_a_probe_asked_again_after_a_crash_is_one_window():
    first = Recording([eeg()], opening(part=1) + lecture({30: "2", 60: None}))
    second = Recording([eeg()], opening(part=2) + lecture({25: "5", 50: None}, position_s=33, first_index=1))
    table = cut_windows([first, second]).table
    assert table[["part", "probe_index", "rating"]].to_numpy().tolist() == [[1, 0, 2], [2, 1, 5], [2, 2, 0]]


def test_sliding_windows_share_the_next_probes_label_and_never_reach_the_previous_one():
    table = cut_windows(recording(), 10, stride_s=8).table
    assert (table.onset_s - START_S).tolist() == [14, 22, 30, 44, 52, 60]
    assert table.rating.tolist() == [2, 2, 2, 4, 4, 4]
    assert table.before_probe_s.tolist() == [16, 8, 0, 16, 8, 0]
    assert table.video_position_s.tolist() == [12, 20, 28, 40, 48, 56]
    assert table.window_id.is_unique


def test_unlabelled_windows_run_through_the_lecture_or_else_the_recording():
    table = cut_windows(recording(), unlabelled=True).table
    assert (table.onset_s - START_S).tolist() == [22, 42, 62]
    assert not table.rating.any()
    assert len(cut_windows(Recording([eeg()]), 10, unlabelled=True, stride_s=5)) == 18


def test_markers_are_matched_and_can_carry_a_rating():
    made = Recording([eeg(), markers({20: "rest", 30: "rated 4", 40: "rated 1"})])
    table = cut_windows(made, 5, match=r"rated (?P<rating>\d)").table
    assert list(zip(table.marker, table.rating, strict=True)) == [("rated 4", 4), ("rated 1", 1)]
    with pytest.raises(InputError, match=r"no marker .* 'rest'"):
        cut_windows(made, 5, match="stim")
    with pytest.raises(InputError, match="'cues' with --markers"):
        cut_windows(made)


def test_markers_can_be_rated_on_any_scale(cli, tmp_path):
    made = Recording([eeg(), markers({20: "rated 7", 30: "rated  3.0", 40: "rated 0", 50: "rated skip"})])
    command = "windows", save(made, tmp_path / "a.xdf"), "-o", tmp_path / "w.h5", "--match", "d(?P<rating>.+)"
    assert "--rating-levels" in cli(*command).stderr
    said = cli(*command, "--rating-levels", "7").stderr
    assert "2 of 4 windows have no label" in said
    assert "'0', 'skip'" in said
    windows = engagekit.open_windows(tmp_path / "w.h5")
    assert (windows.table.rating.tolist(), windows.rating_levels, windows.high_from) == ([7, 3, 0, 0], 7, 4)
    assert cut_windows(made, match="d(?P<rating>.+)", rating_levels=7, high_from=6).high_from == 6
    with pytest.raises(InputError, match="their own scale"):
        cut_windows(recording(), rating_levels=7)


def test_windows_too_long_for_the_recording_get_advice():
    (note,) = cut_windows(Recording([eeg(), markers({10: "go"})]), markers="cues").notes
    assert "If 44 s is long" in note


def test_a_problem_that_sessions_share_is_said_once(tmp_path):
    for name in "ab":
        path = save(Recording([eeg()]), tmp_path / f"{name}.xdf")
        path.write_bytes(path.read_bytes()[:-20])
    notes = engagekit.write_windows(str(tmp_path), tmp_path / "w.h5", unlabelled=True).notes
    assert [note.partition(": ")[0] for note in notes if "footer" in note] == ["a.xdf, b.xdf"]


def test_unrelated_clocks_get_a_diagnosis_and_not_empty_windows():
    cues = markers({20: "a", 30: "b"})
    with pytest.raises(InputError, match=r"'muse_eeg' from 90,000 .* unrelated clocks"):
        cut_windows(Recording([eeg(start_s=90_000), cues]), 5, markers="cues")
    windows = cut_windows(Recording([eeg(start_s=90_000), stream("belt", 1, 10), cues]), 5, markers="cues")
    assert windows.modalities == ["belt"]
    assert "unrelated clocks" in windows.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"seconds": 0},
        {"seconds": float("nan")},
        {"seconds": 1e9},
        {"stride_s": 0},
        {"match": "("},
        {"markers": "no"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        cut_windows(recording(), **options)


def test_windows_from_a_real_openbci_file_agree_with_pyxdf(shared):
    path = shared("data/xdf/openbci_4min_markers.xdf")
    cues, signal = sorted(pyxdf.load_xdf(path)[0], key=lambda one: one["info"]["name"][0])
    windows = cut_windows(engagekit.read_recording(path), 2, markers="MyMarkerStream")
    assert windows.table.marker.tolist() == [row[0] for row in cues["time_series"]]
    np.testing.assert_allclose(windows.table.onset_s, cues["time_stamps"], atol=0.001, rtol=0)
    assert windows.signals["obci_eeg1"].present.all()
    for onset_s, data in list(zip(cues["time_stamps"], windows["obci_eeg1"], strict=True))[2:]:
        # Each reader fits its own line through stamps that jitter, so allow a few samples between them.
        theirs = [
            np.interp(grid_s(onset_s + lag_s, 250, 2), signal["time_stamps"], signal["time_series"][:, 3])
            for lag_s in np.arange(-0.02, 0.021, 0.001)
        ]
        assert np.corrcoef(data[3], theirs)[0, 1:].max() > 0.95


def test_real_namesakes_stay_distinct_and_real_unrelated_clocks_are_named(shared):
    muse = cut_windows(
        engagekit.read_recording(shared("data/xdf/muse_four_streams.xdf")), 10, unlabelled=True
    )
    shapes = {name: muse[name].shape[1:] for name in muse.modalities}
    assert shapes == {"eeg": (4, 2560), "ppg": (4, 640), "imu_muse": (6, 520)}
    mixed = cut_windows(engagekit.read_recording(shared("data/xdf/athena_bitalino.xdf")), 10, unlabelled=True)
    assert "'OpenSignals' from 942,528" in mixed.notes[0]
    assert set(mixed.signals["eeg"].reasons) == {"saturated"}  # its spare inputs look healthy
    assert mixed.signals["imu_muse"].present.all()


def test_a_sampled_trigger_line_marks_its_changes_and_a_signal_is_no_marker_stream():
    line = stream("trigger", 1, 500, lambda t: np.select([t < START_S + 20, t < START_S + 21], [0, 7], 0))
    windows = cut_windows(Recording([eeg(), line]), 5, markers="trigger")
    assert (windows.table.marker.tolist(), windows.modalities) == (["7"], ["eeg"])
    assert windows.table.onset_s[0] == pytest.approx(START_S + 20, abs=0.002)
    with pytest.raises(InputError, match="is a signal, not markers"):
        cut_windows(Recording([eeg(), line]), 5, markers="muse_eeg")


def test_a_change_of_headband_is_noted_and_recording_two_heart_rates_is_not():
    rates = [stream(name, catalog.HEART_RATE, 1) for name in ("polar_hr", "band_hr")]
    direct = recording([eeg(meta={"model": "Athena"}), *rates])
    windows = cut_windows(direct)
    assert (windows.modalities, windows.notes) == (["eeg", "hr", "polar_hr"], [])
    relayed = recording([eeg(meta={"route": "osc"})], participant="P2")
    assert "'eeg' comes from different devices" in cut_windows([direct, relayed]).notes[0]


def test_more_than_memory_holds_is_refused_before_any_work():
    with pytest.raises(InputError, match="GB, more than"):
        cut_windows(
            Recording([eeg(), markers(dict.fromkeys(np.linspace(1, 99, 2000), "a"))]), 3600, match="a"
        )
