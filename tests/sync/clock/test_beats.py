import numpy as np
import pandas as pd
import pytest

from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.clock.beats import are_beats, beat_times, time_beats
from engagekit.sync.windows.intervals import RATE_HZ, intervals_from_grid, intervals_to_grid
from tests.support.handmade import heartbeats
from tests.support.straps import heard


def beats(bpm=70, count=600):
    return np.cumsum(60 / bpm * (1 + 0.05 * np.random.default_rng(bpm).standard_normal(count)))


def breaks(times_s, intervals_ms):
    return (np.flatnonzero(np.diff(times_s) > intervals_ms[1:] / 1000 + 0.125) + 1).tolist()


@pytest.mark.parametrize(("faults", "p95_s"), [(0, 0.06), (0.01, 0.1)])
def test_a_real_hearts_beats_are_timed_from_their_intervals(shared, faults, p95_s):
    marked = np.load(shared("data/labelled/heartbeats/mitdb_100.npz"))
    sent = heard(marked["beats"] / marked["fs"], 7, faults=faults)
    times_s = beat_times(sent.arrival_s, sent.intervals_ms, sent.packets_s)
    assert np.percentile(np.abs(times_s - sent.true_s), 95) < p95_s
    assert are_beats(times_s, sent.intervals_ms).tolist() == sent.fresh.tolist()


@pytest.mark.parametrize("bpm", [42, 57, 75, 160])
def test_a_loss_is_a_break_and_a_stall_is_none(bpm):
    sent = heard(beats(bpm))
    for times_s in (sent.arrival_s, sent.packets_s):
        times_s[(times_s > 50) & (times_s < 58.5)] = 58.5
    kept, came = (np.abs(times_s - 120) > 1 for times_s in (sent.arrival_s, sent.packets_s))
    times_s = beat_times(sent.arrival_s[kept], sent.intervals_ms[kept], sent.packets_s[came])
    assert breaks(times_s, sent.intervals_ms[kept]) == [kept.argmin()]
    assert np.abs(times_s - sent.true_s[kept]).max() < 0.12


def test_a_false_interval_is_kept_and_moves_no_beat():
    sent = heard(beats())
    arrival_s, intervals_ms = (
        np.insert(sent.arrival_s, 9, sent.arrival_s[8]),
        np.insert(sent.intervals_ms, 9, 51.8),
    )
    times_s = beat_times(arrival_s, intervals_ms)
    assert times_s[are_beats(times_s, intervals_ms)] == pytest.approx(
        beat_times(sent.arrival_s, sent.intervals_ms)
    )
    staircase = intervals_to_grid(times_s, intervals_ms[:, None], 0, int(600 * RATE_HZ), RATE_HZ)[0]
    found = intervals_from_grid(staircase, RATE_HZ)
    assert found[np.isfinite(found)].tolist() == sent.intervals_ms.tolist()


def ours(name, times_s, *columns, **info):
    channels = tuple(Channel(f"c{i}") for i in range(len(columns)))
    described = StreamInfo(name, "", channels, **{"source_id": f"engagekit-{name}"} | info)
    return Stream(described, times_s.copy(), np.column_stack(columns))


def test_lost_contact_is_a_break_even_with_no_packet_missing():
    sent = heard(beats())
    contact = np.arange(len(sent.packets_s)) != 200
    intervals = ours("heart_rr", sent.arrival_s, sent.intervals_ms)
    time_beats([intervals, ours("heart_hr", sent.packets_s, np.full(len(contact), 70), contact)])
    assert breaks(intervals.times_s, sent.intervals_ms) == [
        np.searchsorted(sent.arrival_s, sent.packets_s[200])
    ]


@pytest.mark.parametrize("info", [{"replayed": True}, {"source_id": "another program"}])
def test_a_replay_and_another_programs_stream_keep_their_times(info):
    sent = heard(beats())
    time_beats([stream := ours("polar_rr", sent.arrival_s, sent.intervals_ms, **info)])
    assert stream.times_s.tolist() == sent.arrival_s.tolist()


@pytest.mark.parametrize("read", [False, True])
def test_a_pulse_that_the_sensor_disowns_keeps_time_and_parts_its_neighbours(read):
    sent = heard(beats(), period_s=5)
    trusted_ms = np.where(np.arange(len(sent.true_s)) == 21, np.nan, sent.intervals_ms)
    stream = ours("verity_ppi", sent.arrival_s, trusted_ms, sent.intervals_ms)
    if read:
        time_beats([stream])
        assert np.abs(stream.times_s - sent.true_s).max() < 0.1
    staircase = intervals_to_grid(stream.times_s[:40], trusted_ms[:40, None], -5, int(50 * RATE_HZ), RATE_HZ)[
        0
    ]
    runs = np.ma.clump_unmasked(np.ma.masked_invalid(intervals_from_grid(staircase, RATE_HZ)))
    assert [run.stop - run.start for run in runs] == [21, 18]


def test_a_real_h10s_beats_are_put_on_the_r_waves_of_its_own_ecg(shared):
    table = pd.read_csv(shared("data/labelled/heartbeats/polar_h10.csv.xz"))
    sent, times_s, ecg = table.dropna(subset="rr_ms"), table.t.to_numpy(), table.ecg_mv.to_numpy()
    intervals = ours("polar_rr", sent.t.to_numpy(), sent.rr_ms.to_numpy())
    time_beats([intervals, ours("polar_ecg", times_s, ecg, rate_hz=130)])
    # Every third beat here is premature, so the ECG is this high at all of them only if none is a beat off.
    heights_mv = np.interp(intervals.times_s[2:], times_s, ecg)
    assert np.mean(heights_mv > 0.15) > 0.97
    assert not breaks(intervals.times_s, sent.rr_ms.to_numpy())


@pytest.mark.parametrize(("late_s", "sign"), [(0, 1), (2, -1)])
def test_beats_match_the_marked_r_waves_across_losses_and_a_gap_in_the_ecg(shared, late_s, sign):
    marked = np.load(shared("data/labelled/heartbeats/mitdb_100.npz"))
    sent, rate_hz = heard(marked["beats"][:600] / marked["fs"], 7, faults=0.01), float(marked["fs"])
    times_s = np.arange(round(500 * rate_hz)) / rate_hz
    kept = (times_s < 100) | (times_s > 110)
    ecg = ours("polar_ecg", times_s[kept], sign * marked["ecg_mv"][: len(kept)][kept], rate_hz=rate_hz)
    time_beats([intervals := ours("polar_rr", sent.arrival_s + late_s, sent.intervals_ms), ecg])
    assert np.percentile(np.abs(intervals.times_s - sent.true_s), 95) < 0.01
    assert are_beats(intervals.times_s, sent.intervals_ms).tolist() == sent.fresh.tolist()


@pytest.mark.parametrize("heart", ["none", "paced"])
def test_an_ecg_that_cannot_tell_the_beats_apart_moves_none(heart):
    beats_s, times_s = np.arange(1, 300) * 0.8, np.arange(0, 240, 1 / 130)
    noise = np.random.default_rng(0).normal(size=len(times_s))
    ecg = ours("polar_ecg", times_s, noise if heart == "none" else heartbeats(times_s, beats_s), rate_hz=130)
    sent = heard(beats_s if heart == "paced" else beats(count=280))
    time_beats([intervals := ours("polar_rr", sent.arrival_s, sent.intervals_ms), ecg])
    assert intervals.times_s == pytest.approx(beat_times(sent.arrival_s, sent.intervals_ms))
