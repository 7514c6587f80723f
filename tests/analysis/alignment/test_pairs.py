"""Lags on real recordings, against what was planted in their clocks."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import engagekit
from engagekit.analysis.alignment import compare_streams
from engagekit.analysis.alignment.pairs import concerns_of
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.devices.person import Person
from engagekit.sync.clock.heartbeats import pair_beats
from engagekit.sync.clock.lags import fit_lag
from tests.support.aligning import START_S, excerpt, intervals, planted, shaken, wave, wrists
from tests.support.handmade import save


@pytest.fixture(scope="module")
def people(shared):
    folder = shared("data/reference/ppg_ecg")
    return lambda name, kind, called="": wave(folder / f"{name}.npz", kind, called)


@pytest.fixture(scope="module")
def patient(people):
    """An ECG, a pulse, and the lag between them as it was recorded."""
    ecg, ppg = people("bidmc_11", "ecg"), people("bidmc_11", "ppg")
    return ecg, ppg, compare_streams([ecg, ppg])[0].lag_s


def test_a_pulse_follows_its_r_wave_by_a_travel_time(people, shared):
    ecg, ppg = people("neurokit_rest", "ecg"), people("neurokit_rest", "ppg")
    [pair] = compare_streams([ppg, ecg])
    beats = np.rint(100 * np.load(shared("data/reference/ppg_ecg/neurokit_rest.npz"))["beats_s"][:-3]).astype(
        int
    )
    mean_pulse = ppg.values[beats[:, None] + np.arange(70), 0].mean(axis=0)
    assert (pair.a, pair.b, pair.by, pair.verdict) == ("ecg", "ppg", "heartbeats", "plausible")
    assert pair.lag_s == pytest.approx(np.diff(mean_pulse).argmax() / 100, abs=pair.uncertainty_s)


@pytest.mark.parametrize(("shift_s", "drift_ppm"), [(7.3, 0), (-59.2, 400), (1.7e9, -250)])
def test_a_planted_shift_and_drift_are_found(patient, shift_s, drift_ppm):
    ecg, ppg, lag_s = patient
    [pair] = compare_streams([ecg, planted(ppg, shift_s, drift_ppm)])
    assert pair.lag_s - lag_s == pytest.approx(shift_s, abs=0.02)
    assert pair.drift_ppm == pytest.approx(drift_ppm, abs=50)
    assert pair.verdict == "implausible"


def test_a_pulse_without_any_lag_is_implausible(patient):
    ecg, ppg, lag_s = patient
    assert compare_streams([ecg, planted(ppg, -lag_s)])[0].verdict == "implausible"


@pytest.mark.parametrize("size_s", [0.2, 3.0, 400.0])
def test_a_step_is_placed_and_sized(patient, size_s):
    ecg, ppg, _ = patient
    [pair] = compare_streams([ecg, planted(ppg, step=(300, size_s))])
    assert pair.verdict == "steps"
    assert pair.steps == [(pytest.approx(300, abs=20), pytest.approx(size_s, abs=0.04))]


def test_an_hour_of_a_drifting_pulse_still_shows_its_step():
    person, times_s = Person(), np.arange(0, 3600, 1 / 25)
    ring = Stream(StreamInfo("ring", "PPG", (Channel("ppg"),), 25), times_s, person.pulse(times_s)[:, None])
    [pair] = compare_streams([intervals(person.beats(0, 3600)), planted(ring, 0, 1500, (2000, 5))])
    assert pair.drift_ppm == pytest.approx(1500, abs=50)
    assert [size_s for _, size_s in pair.steps] == [pytest.approx(5, abs=0.1)]


def test_intervals_that_arrive_in_bunches_and_with_a_loss_are_placed(people, shared):
    beats_s = START_S + np.load(shared("data/reference/ppg_ecg/neurokit_rest.npz"))["beats_s"]
    strap = intervals(beats_s)
    kept = np.r_[:200, 207 : len(strap.times_s)]
    strap = replace(strap, times_s=strap.times_s[kept] + 20, values=strap.values[kept])
    [pair] = compare_streams([people("neurokit_rest", "ecg"), strap])
    assert pair.lag_s == pytest.approx(20, abs=0.05)
    assert not pair.steps


def test_a_neighbours_strap_is_named_once(people, patient):
    ring = people("bidmc_11", "ppg", "ring")
    pairs = compare_streams([people("bidmc_13", "ecg", "strap"), patient[1], ring])
    assert [(pair.verdict, pair.lag_s is None) for pair in pairs] == [("different", True)] * 2 + [
        ("plausible", False)
    ]
    [concern] = concerns_of(pairs)
    assert concern.startswith("The heartbeats in strap are clean, but are not those in ppg and ring.")


def test_a_strap_that_changes_wearer_is_raised(people, patient):
    ecg, ppg, _ = patient
    values = np.vstack([ecg.values[:30000], people("bidmc_13", "ecg").values[30000:]])
    assert compare_streams([replace(ecg, values=values), ppg])[0].verdict == "partly"


@pytest.mark.parametrize("fault", ["noise", "flat", "empty values", "short"])
def test_too_little_signal_is_not_called_another_heart(patient, fault):
    ecg, ppg, _ = patient
    values = {"noise": np.random.default_rng(0).normal(size=ppg.values.shape), "flat": 0 * ppg.values}
    bad = (
        excerpt(ppg, 0, 15)
        if fault == "short"
        else replace(ppg, values=values.get(fault, np.nan * ppg.values))
    )
    [pair] = compare_streams([ecg, bad])
    assert (pair.verdict, pair.lag_s, pair.raised) == ("unknown", None, False)
    assert "too few clean beats in ppg" in str(pair)


def test_a_paced_heart_gives_no_lag():
    rng, beats_s = np.random.default_rng(0), np.arange(0, 480, 60 / 70)
    paired = pair_beats(*(beats_s + lag_s + rng.normal(0, 0.003, len(beats_s)) for lag_s in (0, 0.3)))
    assert not len(paired.times_s)
    assert paired.in_step_s > 400


def test_two_hearts_at_the_same_rate_do_not_match():
    hearts = sorted((Person(seed).beats(0, 400) for seed in range(30)), key=len)
    assert not any(len(pair_beats(one, other).times_s) for one, other in pairwise(hearts[:9]))


@pytest.mark.parametrize("shift_s", [0, -45, 1.7e9])
def test_two_devices_that_were_shaken_together(shared, shift_s):
    faros, physilog = (shaken(shared("data/reference/two_devices"), name) for name in ("faros", "physilog"))
    [pair] = compare_streams([faros, planted(physilog, shift_s)])
    assert pair.by == "motion"
    assert pair.lag_s - shift_s == pytest.approx(3.737, abs=0.02)
    assert compare_streams([faros, replace(physilog, values=physilog.values[::-1])])[0].lag_s is None


def test_the_intervals_hold_the_truth_when_errors_wander():
    rng, times_s, inside = np.random.default_rng(0), np.arange(500.0), []
    for _ in range(200):
        wander_s = np.convolve(rng.normal(0, 0.002, 519), np.ones(20), "valid")
        fit = fit_lag(times_s, 1 + 1e-4 * (times_s - times_s.mean()) + wander_s, 0.1, 20, 0, 0)
        inside.append([abs(fit.lag_s - 1) < fit.uncertainty_s, abs(fit.drift - 1e-4) < fit.drift_uncertainty])
    assert np.mean(inside, axis=0) == pytest.approx([0.95, 0.95], abs=0.045)


def test_a_real_straps_late_and_uneven_intervals_raise_no_alarm(shared):
    table = pd.read_csv(shared("data/labelled/heartbeats/polar_h10.csv.xz"))
    sent = table.dropna(subset="rr_ms")
    ecg = StreamInfo("chest", "ECG", (Channel("ecg", "millivolts"),), 130)
    strap = StreamInfo("strap", "RR", (Channel("rr", "milliseconds"),))
    [pair] = compare_streams(
        [
            Stream(ecg, table.t.to_numpy(), table[["ecg_mv"]].to_numpy()),
            Stream(strap, sent.t.to_numpy(), sent[["rr_ms"]].to_numpy()),
        ]
    )
    assert pair.verdict == "plausible"
    assert pair.fit.events > 0.95 * len(sent)
    assert abs(pair.drift_ppm) < pair.drift_uncertainty_ppm  # both come from one strap


def test_minutes_too_even_to_match_by_themselves_count_if_they_keep_the_lag(people):
    [pair] = compare_streams([people("bidmc_05", "ecg"), people("bidmc_05", "ppg")])
    assert pair.fit.stretches[0].start_s < START_S + 10


def test_a_watch_with_uneven_stamps_is_its_wearers_and_nobody_elses(shared, tmp_path):
    worn = wrists(shared("data/labelled/cogwear"))
    band, watch = worn["15_post_cognitive_load"]
    [own], [late] = compare_streams([band, watch]), compare_streams([band, planted(watch, 7.3)])
    assert late.lag_s - own.lag_s == pytest.approx(7.3, abs=0.02)
    assert compare_streams([worn["11_post_baseline"][0], watch])[0].verdict == "different"
    # Reading cannot put this one's stamps right.
    [pair] = engagekit.align(save(Recording(worn["15_pre_survey"]), tmp_path / "one.xdf")).pairs
    assert pair.verdict != "different"
