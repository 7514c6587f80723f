"""Faults met in other labs' files, through the commands: each as built here, and as the reference file."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from engagekit import read_recording
from engagekit.core.arrays import within
from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.core.xdf import XdfWriter
from engagekit.sync.clock import LiveClock
from tests.support.stamping import START_S, UNIX_S, markers, send, write


@pytest.fixture(params=["built", "reference"])
def case(request, tmp_path):
    def find(name, build):
        if request.param == "reference":
            return request.getfixturevalue("shared")(f"data/cases/{name}/in.xdf")
        return build(tmp_path / "in.xdf")

    return find


@pytest.fixture
def inspect(cli):
    return lambda path: json.loads(cli("inspect", path, "--json").stdout)


@pytest.fixture
def usable(cli, tmp_path):
    """Cut windows of one signal, and give its summary."""

    def cut(path, *options):
        done = cli("windows", path, *options, "-o", tmp_path / "w.h5", "--json", "--force")
        (modality,) = json.loads(done.stdout)["modalities"].values()
        return modality

    return cut


@pytest.fixture
def heart_rates(cli, usable, tmp_path):
    def measure(path, seconds):
        usable(path, "--unlabelled", "--seconds", seconds)
        cli("features", tmp_path / "w.h5", "-o", tmp_path / "f.csv")
        with (tmp_path / "f.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        (column,) = (name for name in rows[0] if name.endswith(("heart_rate_bpm", "hr_bpm", "heart_rate")))
        return [float(row[column] or "nan") for row in rows]

    return measure


def eeg(sent):
    noise = np.random.default_rng(0).normal(0, 5, (len(sent.true_s), 4))
    return replace(sent, type="EEG", values=noise + 10 * np.sin(20 * np.pi * sent.true_s)[:, None])


def ecg_at_72_bpm(sent):
    since_beat_s = sent.true_s % (60 / 72)
    waves = sum(size * np.exp(-(((since_beat_s - at_s) / width_s) ** 2)) for size, at_s, width_s in _WAVES)
    return replace(sent, type="ECG", values=waves + np.random.default_rng(0).normal(0, 8, len(waves)))


_WAVES = [(1000, 0.2, 0.015), (200, 0.45, 0.05)]  # R and T


def in_unix_time(sent, name):
    return replace(sent, name=name, stamps_s=sent.stamps_s - START_S + UNIX_S)


def test_unix_stamps_are_not_moved_by_lsls_offsets(case, inspect):
    sent = [in_unix_time(send("right", 4, 1, 180), name) for name in "xyz"] + [
        in_unix_time(markers([100]), "M")
    ]
    found = inspect(case("unix-stamps-shifted", lambda path: write(path, *sent, offset_s=-860)))
    assert [stream["start_s"] - UNIX_S for stream in found["streams"]] == pytest.approx(
        [0, 0, 0, 100], abs=1e-3
    )
    assert not [problem for problem in found["problems"] if "Unix" in problem or "clock" in problem]


def test_a_stray_stamp_is_named(case, inspect):
    sent = in_unix_time(eeg(send("right")), "a")
    sent.stamps_s[[1400, 12000]] = sent.true_s[[1400, 12000]]
    found = inspect(case("stray-stamp", lambda path: write(path, sent)))
    assert (found["streams"][0]["duration_s"], found["streams"][0]["gaps"]) == (
        pytest.approx(60, abs=0.01),
        0,
    )
    assert "2 stray stamps (at 5.5 s, 46.9 s)" in found["problems"][0]


def test_backlogs_do_not_squeeze_the_ecg(case, heart_rates):
    faults = {"lost": [(at_s, 4) for at_s in (30, 55, 80)], "held": [(at_s + 4, 6) for at_s in (30, 55, 80)]}
    sent = ecg_at_72_bpm(send("packet", 128, 8, 130, **faults))
    path = case("backlog-squeezes-ecg", lambda path: write(path, sent))
    assert heart_rates(path, 25) == pytest.approx([72] * 5, abs=0.5)


def test_lost_packets_do_not_stretch_the_ecg(case, heart_rates, inspect):
    sent = ecg_at_72_bpm(send("dated back", 130, 73, 95, delay_s=0.1, drop=1 / 7))
    path = case("lost-packets-stretch-ecg", lambda path: write(path, sent))
    assert heart_rates(path, 30) == pytest.approx([72] * 3, abs=0.5)
    found = inspect(path)
    assert found["streams"][0]["measured_hz"] == pytest.approx(130, abs=0.2)
    assert "samples were lost" in found["problems"][0]


def test_a_step_back_is_named_and_spoils_the_window_across_it(case, inspect, usable):
    sent = eeg(send("right"))
    sent.stamps_s[30 * 256 :] -= 3
    path = case("clock-steps-back", lambda path: write(path, sent, markers([31])))
    found = inspect(path)
    assert found["streams"][0]["measured_hz"] == pytest.approx(256, abs=0.01)
    assert "1 step back (at 30.0 s), by 3.0 s" in found["problems"][0]
    assert usable(path, "--markers", "M", "--seconds", 5)["reasons"] == {"unsure timing": 1}
    assert usable(path, "--unlabelled", "--seconds", 5)["present"] >= 8


def test_a_regular_stream_that_is_declared_irregular_gets_its_rate(case, usable):
    sent = eeg(send("burst", size=6, seconds=22, declared_hz=0, held=[(k / 3, 0.09) for k in range(66)]))
    path = case("irregular-eeg", lambda path: write(path, sent))
    found = usable(path, "--unlabelled", "--seconds", 10)
    assert (found["present"], found["rate_hz"]) == (2, 256)
    assert read_recording(path).streams[0].rate_hz == 256


def record(path, true_s, arrival_s, device_s=None, size=73, damage=None):
    """Our own recorder's file of a 130 Hz strap. The times are of each packet's last sample."""
    info = StreamInfo("polar_ecg", "Counter", (Channel("n"),), 130)
    clock, values = LiveClock(info), np.zeros((size, 1))
    packets = zip(true_s if device_s is None else device_s, arrival_s, strict=True)
    live_s = np.concatenate(
        [clock.stamp(Block(info, values, device_s=at_s), came_s) for at_s, came_s in packets]
    )
    timing = clock.take_timing()
    if damage:
        damage(live_s, timing.values)
    with XdfWriter(path) as writer:
        writer.write(writer.add_stream(info), live_s, np.zeros((len(live_s), 1)))
        writer.write(writer.add_stream(timing.info), timing.times_s, timing.values)
    return path


def strap(seconds, **faults):
    sent = send("packet", 130, 73, seconds, **faults)
    return sent.true_s[72::73], sent.arrival_s[72::73]


def test_our_own_recorder_frozen_for_most_of_a_recording(case):
    recording = read_recording(
        case("frozen-recorder", lambda path: record(path, *strap(24.5, held=[(4, 20)])))
    )
    steps_s = np.diff(recording["polar_ecg"].times_s)
    assert np.sum(np.abs(steps_s * 130 - 1) > 0.01) <= 1  # the reference file also has a reconnection
    assert any(problem.startswith("polar_ecg: 1 backlog") for problem in recording.problems)
    assert not recording["polar_ecg"].spoiled_s


def test_heart_beats_that_came_in_one_backlog_are_spoiled(shared):
    recording = read_recording(shared("data/cases/frozen-recorder/in.xdf"))
    ((start_s, end_s),) = recording["polar_hr"].spoiled_s
    assert end_s - start_s == pytest.approx(20, abs=1)


def errors_s(path, true_s):
    return np.abs(read_recording(path)["polar_ecg"].times_s[72::73] - true_s)


@pytest.mark.parametrize(("start_s", "frozen_s"), [(0, 40), (20, 16), (30, 200)])
def test_our_refit_survives_long_freezes(tmp_path, start_s, frozen_s):
    true_s, arrival_s = strap(300, held=[(start_s, frozen_s)])
    assert errors_s(record(tmp_path / "a.xdf", true_s, arrival_s), true_s).max() < 0.015


def test_our_refit_keeps_a_backlog_that_the_recording_ends_in(tmp_path):
    true_s, arrival_s = strap(100, held=[(80, 40)])
    assert errors_s(record(tmp_path / "a.xdf", true_s, arrival_s), true_s).max() < 0.015


@pytest.mark.parametrize("step_s", [-3, -0.3, 0.8, 3, 1e6])
@pytest.mark.parametrize("packets", [slice(200, None), slice(200, 201)], ids=["lasting", "stray"])
def test_our_refit_survives_steps_of_the_devices_clock(tmp_path, step_s, packets):
    true_s, arrival_s = strap(240)
    device_s = true_s.copy()
    device_s[packets] += step_s
    (stream,) = read_recording(record(tmp_path / "a.xdf", true_s, arrival_s, device_s))
    trusted = ~within(stream.times_s[72::73], stream.spoiled_s)
    trusted[200] = False  # a packet that makes a run by itself is as late as it arrived
    assert np.abs(stream.times_s[72::73] - true_s)[trusted].max() < 0.02
    assert trusted.mean() > 0.95


@pytest.mark.parametrize("row", [0, 5000, -1])
def test_our_refit_survives_garbled_stamps_and_arrivals(tmp_path, row):
    def damage(live_s, records):
        live_s[row] = 0
        records[100, 3] -= 30

    true_s, arrival_s = strap(120)
    assert errors_s(record(tmp_path / "a.xdf", true_s, arrival_s, damage=damage), true_s).max() < 0.015


def test_a_freeze_that_loses_samples_without_a_counter_is_spoiled(tmp_path):
    """The socket kept the first 5 s of a 20 s freeze. The arrivals would be the same had it kept the last."""
    true_s, arrival_s = strap(100, held=[(40, 20)], lost=[(45, 15)])
    path = record(tmp_path / "a.xdf", true_s, arrival_s, np.arange(len(true_s)) * 73 / 130)
    ((start_s, end_s),) = read_recording(path)["polar_ecg"].spoiled_s
    wrong_s = read_recording(path)["polar_ecg"].times_s[72::73][errors_s(path, true_s) > 0.02]
    assert START_S + 38 < start_s < START_S + 40
    assert wrong_s.max() <= end_s < START_S + 62
