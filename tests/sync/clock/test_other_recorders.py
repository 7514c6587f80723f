"""Streams that other programs stamped, against the times that the test planted."""

import numpy as np
import pandas as pd
import pytest

from engagekit import cut_windows, read_recording
from engagekit.core.xdf import repair_xdf
from engagekit.sync.quality.gaps import gaps_of
from tests.support import labrecorder as lr
from tests.support.stamping import STAMPINGS, START_S, UNIX_S, Sent, judge, markers, mixture, send, write


@pytest.fixture
def read(tmp_path):
    return lambda *streams, **how: read_recording(write(tmp_path / "a.xdf", *streams, **how))


def irregular(steps_s, type):
    times_s = START_S + np.cumsum(steps_s)
    return Sent("a", 0, times_s, times_s, times_s.copy(), type)


def test_any_mixture_of_faults_gives_right_times_or_says_where_not(read):
    spoiled = []
    for seed in range(1000, 1060):
        (stream,) = read(sent := mixture(seed))
        error_s, share = judge(stream, sent)
        assert error_s < 0.06, seed
        assert len(stream.times_s) == len(sent.true_s)
        assert (np.diff(stream.times_s) > 0).all()
        # A step spoils 1.5 s on either side. Only losses can cost more: a backlog, or all after a step.
        assert sent.lossy or share * 180 < 4 * sent.steps + 8, seed
        spoiled.append(share)
    assert np.mean(spoiled) < 0.1


@pytest.mark.parametrize("stamping", STAMPINGS)
@pytest.mark.parametrize(("rate_hz", "size"), [(256, 12), (130, 73), (25, 1), (4, 1)])
def test_ordinary_delays_are_no_problem(read, stamping, rate_hz, size):
    recording = read(sent := send(stamping, rate_hz * 1.001, size, declared_hz=rate_hz, held=[(20, 0.8)]))
    assert recording.problems == []
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.015), 0)
    assert not len(gaps_of(recording["a"]))


def test_stamps_that_are_right_are_left_exactly_as_they_are(tmp_path):
    path = write(tmp_path / "a.xdf", send("right", drop=0.1, lost=[(20, 3)], held=[(30, 20)]))
    recording = read_recording(path)
    np.testing.assert_array_equal(recording["a"].times_s, read_recording(path, refit=False)["a"].times_s)
    assert recording.problems == []


@pytest.mark.parametrize("stamping", STAMPINGS[:3])
@pytest.mark.parametrize("declared_hz", [128, 250, 320, 2560])
def test_a_wrong_declared_rate_is_not_believed(read, stamping, declared_hz):
    recording = read(sent := send(stamping, declared_hz=declared_hz))
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.01), 0)
    named = [f"a declares {declared_hz} Hz, but its samples come at 256 Hz" in p for p in recording.problems]
    assert named == [True] * (declared_hz != 250)


@pytest.mark.parametrize("stamping", STAMPINGS[:3])
@pytest.mark.parametrize(("rate_hz", "size", "delay_s"), [(130, 73, 0.05), (256, 12, 0.004)])
def test_every_seventh_packet_lost_is_not_taken_for_a_slower_rate(read, stamping, rate_hz, size, delay_s):
    packet_s = size / rate_hz
    lost = [((k + 0.5) * packet_s, packet_s) for k in range(6, int(55 / packet_s), 7)]
    recording = read(sent := send(stamping, rate_hz, size, delay_s=delay_s, lost=lost))
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.015), 0)
    assert f"leaving {len(lost)} gaps" in recording.problems[0]


@pytest.mark.parametrize("stamping", STAMPINGS[:3])
@pytest.mark.parametrize("drop", [0.03, 0.14])
def test_losses_that_the_delays_hide_spoil_the_stream(read, stamping, drop):
    recording = read(sent := send(stamping, delay_s=0.04, drop=drop))
    assert judge(recording["a"], sent)[1] > 0.95
    assert "fit no steady rate" in recording.problems[-1]


@pytest.mark.parametrize("delay_s", [0.004, 0.03])
def test_dropouts_like_clockwork_are_not_taken_for_a_slower_rate(read, delay_s):
    sent = send("packet", delay_s=delay_s, lost=[(at_s, 0.6) for at_s in range(1, 60, 2)])
    assert judge(read(sent)["a"], sent)[0] < 0.1  # at one steady rate it would be 0.3 s or more


@pytest.mark.parametrize("jitter_s", [0.002, 0.01, 0.03])
def test_jitter_both_ways_is_smoothed_without_bias(read, jitter_s):
    sent = send("right")
    sent.stamps_s += np.random.default_rng(0).normal(0, jitter_s, len(sent.true_s))
    recording = read(sent)
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.002), 0)
    assert recording.problems == []


@pytest.mark.parametrize("stamping", STAMPINGS[:3])
def test_a_freeze_that_outlasts_the_rest_of_the_recording(read, stamping):
    recording = read(sent := send(stamping, 130, 73, 90, held=[(12, 65)]))
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.02), 0)
    assert ["1 backlog" in problem for problem in recording.problems] == [True]


@pytest.mark.parametrize("lost_s", [0.3, 4])
def test_a_loss_before_a_long_backlog_near_the_end(read, lost_s):
    sent = send("dated back", seconds=100, lost=[(60, lost_s)], held=[(60 + lost_s, 28)])
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=0.01), 0)


def test_packets_of_changing_length_are_put_back_too(read):
    sent = send("right", 250, 1, lost=[(15, 2.5), (35, 2.5), (45, 2.5)])
    ends = np.cumsum(np.random.default_rng(0).integers(9, 12, 2000))
    ends = np.union1d(ends[ends < len(sent.true_s)], np.flatnonzero(np.diff(sent.true_s, append=np.inf) > 1))
    sent.arrival_s = sent.true_s[ends[np.searchsorted(ends, np.arange(len(sent.true_s)))]]
    sent.arrival_s[(sent.arrival_s > START_S + 17) & (sent.arrival_s < START_S + 22)] = START_S + 22
    sent.stamps_s = sent.arrival_s
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=0.01), 0)


def test_a_backlog_that_drains_slowly(read):
    sent = send("packet", seconds=120)
    since_s = sent.arrival_s - START_S - 30
    sent.stamps_s = sent.arrival_s = np.maximum(sent.arrival_s, (since_s > 0) * (START_S + 45 + since_s / 2))
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=0.01), 0)


@pytest.mark.parametrize("stamping", STAMPINGS)
@pytest.mark.parametrize("row", [0, 1, 5000, -1])
@pytest.mark.parametrize("stamp_s", [np.nan, 0, UNIX_S])
def test_a_stray_stamp_is_named_and_moves_nothing(read, stamping, row, stamp_s):
    sent = send(stamping, seconds=30)
    sent.stamps_s[row] = stamp_s
    recording = read(sent)
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.01), 0)
    assert [problem.startswith("a: 1 stray stamp (at ") for problem in recording.problems] == [True]


def test_a_stream_that_begins_on_a_wrong_clock_joins_the_recorders(read):
    sent = send("right")
    sent.stamps_s[: 20 * 256] += 40
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=1e-3), pytest.approx(3 / 60, abs=0.01))


def test_a_fast_clock_that_is_put_right_every_minute_does_not_drift_away(read):
    sent = send("right", 50, 5, 310)
    sent.stamps_s += (sent.true_s - START_S) % 60 * 0.004
    assert judge(read(sent)["a"], sent)[0] < 0.05


@pytest.mark.parametrize("stamps", ["shuffled", "backwards", "zero", "two clocks", "wandering"])
@pytest.mark.parametrize("declared_hz", [256, 0])
def test_senseless_stamps_give_sorted_times_that_are_not_trusted(read, stamps, declared_hz):
    sent, random = send("right", seconds=30, declared_hz=declared_hz), np.random.default_rng(0)
    sent.stamps_s = {
        "shuffled": random.permutation(sent.true_s),
        "backwards": sent.true_s[::-1].copy(),
        "zero": 0 * sent.true_s,
        "two clocks": sent.true_s + 50 * random.integers(0, 2, len(sent.true_s)),
        "wandering": START_S + random.normal(0, 1, len(sent.true_s)).cumsum(),
    }[stamps]
    recording = read(sent)
    assert (np.diff(recording["a"].times_s) >= 0).all()
    assert judge(recording["a"], sent)[0] < 0.06
    assert recording.problems


@pytest.mark.parametrize(
    ("type", "steps_s"),
    [
        ("RR", np.full(200, 0.8)),
        ("Fixations", np.random.default_rng(0).gamma(3, 0.1, 500)),
        ("Gaze", np.random.default_rng(0).uniform(0.02, 0.05, 2000)),
        ("Gaze", np.random.default_rng(0).exponential(0.01, 6000)),
        ("Gaze", np.random.default_rng(0).choice([1, 2, 3], 2000, p=[0.9, 0.07, 0.03]) / 30),
        ("Markers", np.full(2000, 0.01)),
    ],
)
def test_what_is_truly_irregular_stays_as_it_is(read, type, steps_s):
    recording = read(sent := irregular(steps_s, type))
    np.testing.assert_allclose(recording["a"].times_s, sent.true_s, atol=1e-4, rtol=0)
    assert recording["a"].rate_hz == 0
    assert not recording["a"].spoiled_s


def test_uneven_gaze_that_comes_in_bursts_is_spread_out_and_keeps_its_gaps(read):
    steps_s = np.random.default_rng(0).gamma(4, 0.003, 4000) * np.linspace(0.7, 1.3, 4000)
    steps_s[2000] = 3
    sent = irregular(steps_s, "Gaze")
    sent.stamps_s = sent.arrival_s = np.repeat(sent.true_s[3::4], 4) + np.tile(np.arange(4), 1000) * 2e-5
    recording = read(sent)
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.05), 0)
    assert np.diff(gaps_of(recording["a"]))[:, 0] == pytest.approx([3], abs=0.1)
    assert "came in bursts" in recording.problems[0]


def test_a_camera_that_declares_a_rate_it_does_not_keep_keeps_its_stamps(read):
    sent = irregular(np.random.default_rng(0).uniform(0.03, 0.06, 2000), "Gaze")
    sent.declared_hz = 30
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=1e-4), 0)


def test_markers_keep_their_stamps_whatever_rate_they_declare(read):
    recording = read(sent := markers(np.arange(12) * 10 + 0.3 * (np.arange(12) % 3), declared_hz=10_000))
    np.testing.assert_allclose(recording["M"].times_s, sent.true_s, atol=1e-4, rtol=0)
    assert recording.problems == []


@pytest.mark.parametrize("row", [0, 2, -1])
@pytest.mark.parametrize("stamp_s", [np.nan, 0, UNIX_S])
def test_a_marker_without_a_time_is_left_out_and_named(read, row, stamp_s):
    sent = markers([10, 900, 920, 930, 1800])
    sent.stamps_s[row] = stamp_s
    recording = read(sent)
    np.testing.assert_allclose(recording["M"].times_s, np.delete(sent.true_s, row), atol=1e-4, rtol=0)
    np.testing.assert_array_equal(recording["M"].values[:, 0], np.delete(np.arange(5), row))
    assert recording.problems[0].startswith("M: left out 1 sample")


def test_heart_beats_whose_clock_steps_back_are_sorted_and_spoiled_from_there_on(read):
    sent = irregular(np.full(200, 0.8), "RR")
    sent.stamps_s[100:] -= 10
    (stream,) = read(sent)
    assert (np.diff(stream.times_s) > 0).all()
    ((start_s, end_s),) = np.array(stream.spoiled_s) - START_S
    assert 69 < start_s < 71
    assert end_s == stream.times_s[-1] - START_S


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("on_lsl_time", [send("right", 50, 5), markers([20, 40])], ids=["signal", "markers"])
def test_unix_streams_are_placed_by_the_order_of_the_file(read, on_lsl_time, seed):
    unix = [send("right"), send("right", 4, 1), markers([31])]
    for sent, name in zip(unix, "xyz", strict=True):
        sent.name, sent.stamps_s = name, sent.stamps_s + UNIX_S
    recording = read(on_lsl_time, *unix, seed=seed)
    (problem,) = recording.problems
    assert problem.startswith("x, y, z: stamped in Unix time, and placed")
    errors_s = [recording[sent.name].times_s[0] - sent.true_s[0] for sent in unix]
    assert np.ptp(errors_s) < 1e-5
    assert abs(errors_s[0]) < float(problem.split("about ")[1].split(" s")[0]) <= 0.6


def test_a_file_whose_order_tells_nothing_leaves_unix_streams_where_they_are(tmp_path):
    data = lr.START + lr.header(1, "lsl", 1, 10) + lr.header(2, "unix", 1, 10)
    for number, start_s in ((1, START_S), (2, UNIX_S)):
        for second in range(30):
            data += lr.samples(number, start_s + second + np.arange(10) / 10, np.ones((10, 1), "<f4"))
        data += b"".join(lr.offset(number, START_S + second, 1e-5) for second in range(0, 30, 5))
    (tmp_path / "a.xdf").write_bytes(data)
    assert read_recording(tmp_path / "a.xdf")["unix"].times_s[0] == UNIX_S


def test_clock_offsets_are_never_extrapolated(tmp_path):
    stamps_s = 900_000 + np.arange(100) / 10  # on some clock of the sender's own
    data = lr.START + lr.header(1, "a", 1, 10) + lr.samples(1, stamps_s, np.ones((100, 1), "<f4"))
    data += b"".join(lr.offset(1, 100 + second, 2 + 1e-5 * second) for second in range(0, 30, 5))
    (tmp_path / "a.xdf").write_bytes(data)
    np.testing.assert_allclose(
        read_recording(tmp_path / "a.xdf")["a"].times_s, stamps_s + 2, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("sensor", [(128, 16), (130, 73)])
@pytest.mark.parametrize("step_s", [-3600, -4, -0.4, 10])
@pytest.mark.parametrize("shared_clock", [True, False])
def test_after_a_step_a_window_ends_at_its_marker_or_is_unusable(read, sensor, step_s, shared_clock):
    sent, marks = send("packet", *sensor, 90), markers([10, 30, 50, 60, 70, 80])
    for stepping in (sent, marks) if shared_clock else (sent,):
        stepping.stamps_s[stepping.arrival_s > START_S + 40] += step_s
    signal = cut_windows(read(sent, marks), 1, markers="M").signals["a"]
    starts_s = signal.data[:, 0, 0] / sensor[0]  # a sample's value is its number
    errors_s = np.abs(START_S + starts_s + 1 - marks.true_s)
    assert (errors_s[signal.present] < 0.03).all()
    assert signal.present[:2].all()
    assert signal.present.all() or abs(step_s) < 2  # the order of the file does not show less


def test_a_step_spoils_what_follows_if_the_file_does_not_say_whose_clock_stamped_the_markers(tmp_path):
    sent = send("right", 100, 10)
    sent.stamps_s[3000:] -= 5
    data = lr.START + lr.header(1, "a", 1, 100, type="Count") + lr.header(2, "M", 1, 0, "string", "Markers")
    data += lr.samples(1, sent.stamps_s, np.arange(6000, dtype="<f4")[:, None])
    (tmp_path / "a.xdf").write_bytes(data + b"".join(lr.marker(2, START_S + at_s, "x") for at_s in (10, 45)))
    recording = read_recording(tmp_path / "a.xdf")
    assert cut_windows(recording, 1, markers="M").signals["a"].reasons.tolist() == ["", "unsure timing"]
    assert "whether its clock also stamped the markers" in recording.problems[-1]


def test_a_sender_that_declares_no_rate_but_dates_its_packets_back(read):
    sent = send("dated back", 128, 16, lost=[(15, 2)], held=[(35, 4)])
    sent.declared_hz = 0
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=0.01), 0)


def test_a_backlog_that_is_still_draining_at_the_end_is_not_taken_for_a_loss(read):
    sent = send("packet", 128, 16, held=[(54, 8.2)])
    error_s, spoiled = judge(read(sent)["a"], sent)
    assert error_s < 0.01
    assert spoiled < 0.12


@pytest.mark.parametrize("seed", [5187, 5288, 50044, 1638, 2540, 3339])
def test_packets_lost_in_a_backlog_or_beside_a_step_leave_no_wrong_time_usable(read, seed):
    assert judge(read(sent := mixture(seed))["a"], sent)[0] < 0.06


@pytest.mark.parametrize("seed", [82197, 82977, 83636, 85350, 85487, 87906, 200842, 208750])
def test_a_stall_beside_a_lost_packet_is_in_doubt(read, seed):
    assert judge(read(sent := mixture(seed))["a"], sent)[0] < 0.06


@pytest.mark.parametrize("stamping", STAMPINGS[:3])
def test_a_packet_that_is_late_by_nearly_its_length_does_not_take_a_lost_ones_place(read, stamping):
    sent = send(stamping, 200, 36, delay_s=0.01, drop=0.1)
    first = np.flatnonzero(np.diff(sent.true_s) > 0.1)[10] - 35  # of a packet that a loss follows
    sent.stamps_s[first : first + 36] += sent.true_s[first + 35] + 0.14 - sent.arrival_s[first]
    assert judge(read(sent)["a"], sent) == pytest.approx((0, 0), abs=0.01)


@pytest.mark.parametrize("seed", [85352, 86729, 87812])
def test_delays_as_long_as_a_packet_are_not_counted_as_losses(read, seed):
    assert judge(read(sent := mixture(seed))["a"], sent)[0] < 0.03


@pytest.mark.parametrize("stamping", ["packet", "dated back", "right"])
@pytest.mark.parametrize("step_s", [-20, -3, 20])
@pytest.mark.parametrize(("rate_hz", "size", "packets"), [(130, 73, 1), (200, 36, 1), (128, 16, 50)])
def test_a_loss_at_the_moment_of_a_step_spoils_what_follows(read, stamping, step_s, rate_hz, size, packets):
    packet_s = size / rate_hz
    at_s = (round(60 / packet_s) + 0.5) * packet_s
    for lost_s in (packets * packet_s, 0):
        sent = send(stamping, rate_hz, size, 120, lost=[(at_s, lost_s)])
        sent.stamps_s[np.repeat(sent.true_s[size - 1 :: size], size) > START_S + at_s] += step_s
        recording = read(sent)
        error_s, spoiled = judge(recording["a"], sent)
        assert error_s < 0.02
        assert spoiled == pytest.approx(0.5 if lost_s else 0, abs=0.04)
        assert any("lost as its clock stepped" in problem for problem in recording.problems) == bool(lost_s)


def test_a_loss_at_a_step_that_is_undone_later_leaves_no_wrong_time_usable(read):
    sent = send("packet", 130, 73, 180, lost=[(60.3, 0.56)])
    sent.stamps_s[(sent.arrival_s > START_S + 60.3) & (sent.arrival_s < START_S + 100)] -= 20
    assert judge(read(sent)["a"], sent)[0] < 0.02


@pytest.mark.parametrize("rounding", [np.floor, np.round])
@pytest.mark.parametrize(("rate_hz", "declared_hz"), [(4, 4), (25, 25), (25, 0)])
def test_stamps_in_whole_seconds_are_in_doubt(read, rounding, rate_hz, declared_hz):
    sent = send("right", rate_hz, 1, declared_hz=declared_hz)
    sent.stamps_s = rounding(sent.true_s)
    recording = read(sent)
    assert judge(recording["a"], sent) == (0, 1)
    assert any("only to the whole second" in problem for problem in recording.problems)


def test_packets_that_arrive_once_a_second_are_not_taken_for_rounded_stamps(read):
    sent = send("packet", 25, 25, delay_s=1e-4)
    assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=0.001), 0)


def test_a_step_is_undone_by_its_own_opposite_and_not_by_one_that_is_much_like_it(read):
    sent = send("right", 52, 3, 120)
    sent.stamps_s[20 * 52 :] -= 7.8
    sent.stamps_s[60 * 52 : 68 * 52] -= 7.72
    assert judge(read(sent)["a"], sent)[0] < 0.001


@pytest.mark.parametrize("stray_s", [None, np.nan, 0, -2.013])
def test_samples_that_overtook_each_other_are_sorted_with_their_values(read, stray_s):
    sent = send("right", 25, 1, lost=[(40, 8)])
    late_s = np.random.default_rng(0).exponential(0.3, len(sent.true_s)) * (sent.true_s % 10 < 2)
    sent.values = np.argsort(sent.true_s + late_s)
    sent.stamps_s = sent.true_s[sent.values]
    if stray_s is not None:
        sent.stamps_s[450] = stray_s and sent.stamps_s[450] + stray_s
    recording = read(sent)
    np.testing.assert_array_equal(recording["a"].values[:, 0], np.arange(len(sent.true_s)))
    assert judge(recording["a"], sent) == (pytest.approx(0, abs=0.001), 0)
    assert "came out of order" in recording.problems[0]


@pytest.mark.parametrize("step_s", [0.4, 0.413, 2])
def test_the_samples_around_a_small_step_back_are_not_shuffled_together(read, step_s):
    sent = send("right", 25, 1)
    sent.stamps_s[700:] -= step_s
    np.testing.assert_array_equal(read(sent)["a"].values[:, 0], np.arange(len(sent.true_s)))


def test_a_real_watch_keeps_the_stamps_that_it_gave_each_sample(read, shared):
    """CogWear's Galaxy Watch. The pilots have only whole seconds, and mostly silence."""
    table = pd.read_csv(shared("data/labelled/cogwear") / "samsung_bvp.csv.xz")
    for name in (
        "22_pre_baseline",
        "23_pre_survey",
        "13_pre_baseline",
        "05_pilot_baseline",
        "07_pilot_baseline",
    ):
        stamps_s = table["t"][table["recording"] == name].to_numpy()
        stamps_s = stamps_s - stamps_s.min() + START_S
        sent = Sent("a", 25, stamps_s, np.maximum.accumulate(stamps_s), stamps_s)
        assert judge(read(sent)["a"], sent) == (pytest.approx(0, abs=0.02), "pilot" in name), name


def test_two_small_losses_in_quick_succession_are_both_gaps(read):
    sent = send("dated back", 200, 36, delay_s=0.01, lost=[(20, 0.18), (21.5, 3)])
    stream = read(sent)["a"]
    assert judge(stream, sent) == (pytest.approx(0, abs=0.01), 0)
    assert len(gaps_of(stream)) == 2


@pytest.mark.parametrize(("type", "declared_hz", "every_s"), [("Markers", 0, 0.08), ("Trigger", 1000, 2)])
def test_every_code_counts_at_its_own_time_however_often_it_is_repeated(read, type, declared_hz, every_s):
    at_s = np.arange(5, 55, every_s)
    codes = markers(at_s + np.random.default_rng(0).uniform(0, 0.01, len(at_s)), declared_hz)
    codes.type, codes.values = type, np.ones(len(at_s))
    recording = read(send("right", 25, 1), codes)
    assert recording.problems == []
    onsets_s = cut_windows(recording, 1, markers="M").columns["onset_s"]
    np.testing.assert_allclose(onsets_s, codes.true_s, atol=1e-4, rtol=0)


def test_a_repaired_file_reads_as_the_original_does(tmp_path):
    unix, stepping, marks = send("packet"), send("packet", 50, 5), markers([10, 30, 50])
    unix.name, unix.stamps_s = "unix", unix.stamps_s + UNIX_S
    for sent in (stepping, marks):
        sent.stamps_s[sent.arrival_s > START_S + 40] -= 8
    repair_xdf(write(tmp_path / "a.xdf", unix, stepping, marks), tmp_path / "b.xdf")
    original, repaired = (read_recording(tmp_path / name) for name in ("a.xdf", "b.xdf"))
    assert repaired.problems == original.problems
    assert repaired["unix"].times_s[0] == pytest.approx(START_S, abs=0.6)
    for stream in original:
        np.testing.assert_array_equal(repaired[stream.key].times_s, stream.times_s)
