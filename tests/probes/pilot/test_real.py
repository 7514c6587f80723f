"""The checks pass real recordings, and fail the same ones once they are spoiled."""

from dataclasses import replace

import numpy as np
import pytest

from engagekit.core.streams import Channel
from engagekit.probes.pilot.checks.evidence import Sensed
from engagekit.probes.pilot.checks.heart import check_same_heart
from engagekit.probes.pilot.steps import BREATH, TakenStep
from engagekit.sync.channels.describing import described
from tests.support import miswired, piloted
from tests.support.piloted import blinking, checked, still, stream_of, turning


@pytest.fixture
def muse(shared, tmp_path):
    return lambda name: piloted.muse_streams(shared(f"data/captures/muse/{name}.txt.xz"), tmp_path)


def times(stream, factor):
    return replace(stream, values=stream.values * factor)


def test_a_real_gyroscope_passes_and_the_vendors_scale_for_it_fails(muse):
    imu, steps = muse("test_accgyro")["muse_imu"], (still(1, 28), turning(0, 90))
    found = checked([imu], *steps)
    assert [check.outcome for check in found.values()] == ["pass"] * 4
    vendors = times(imu, [1] * 3 + [0.0074768 / 0.00875] * 3)
    assert checked([vendors], *steps)["muse_imu", "gyroscope"].outcome == "fail"


def test_a_worn_muse_shows_its_blinks_and_its_pulse(muse):
    streams, steps = muse("test_eeg_quality"), (still(1, 28), blinking(*piloted.MUSE_BLINKS_S))
    found = checked(streams.values(), *steps)
    assert found["muse_eeg", "blinks"].outcome == found["muse_eeg", "rate"].outcome == "pass"
    assert found["muse_ppg", "heart rate"].value == pytest.approx(78, abs=4)  # by autocorrelation
    assert "TP9 (saturated)" in found["muse_eeg", "size"].found

    eeg = streams["muse_eeg"]
    swapped = replace(eeg, values=eeg.values[:, [0, 3, 2, 1, 4, 5, 6, 7]])
    assert checked([swapped], *steps)["muse_eeg", "blinks"].outcome == "fail"
    miswired.reversed_bytes("muse", eeg.info, eeg.values)
    assert checked([eeg], *steps)["muse_eeg", "byte order"].outcome == "fail"


def test_a_cytons_inverted_blinks_are_named_and_not_failed(shared):
    cyton = piloted.cyton_stream(shared("data/brainflow/cyton_30s.tsv"))
    steps = still(4, 25), blinking(4.3, 5.3, 5.9, 13.9, 15.5, 16.2)
    found = checked([cyton], *steps)
    assert found["eeg", "size"].outcome == "pass"
    assert (found["eeg", "blinks"].outcome, "upside down" in found["eeg", "blinks"].advice) == (
        "could not tell",
        True,
    )
    assert checked([times(cyton, -1)], *steps)["eeg", "blinks"].outcome == "pass"


def test_a_real_ecg_and_skin_pass_and_an_inverted_ecg_fails(shared):
    ecg, eda = piloted.heart_streams(shared("data/reference/eda/systole_pictures.npz"))
    assert {check.outcome for check in checked([ecg, eda], still(5)).values() if check.value} == {"pass"}
    assert checked([times(ecg, -1)], still(5))["ecg", "sign"].outcome == "fail"


def test_two_peoples_heart_rates_disagree(shared):
    ecg, own = piloted.heart_streams(shared("data/reference/ppg_ecg/bidmc_01.npz"))
    _, other = piloted.heart_streams(shared("data/reference/ppg_ecg/bidmc_09.npz"))
    assert checked([ecg, own], still(55))["ppg", "heart rate"].outcome == "pass"
    assert checked([ecg, other], still(55))["ppg", "heart rate"].outcome == "fail"


@pytest.mark.parametrize(("celsius", "outcome"), [(33, "pass"), (22, "could not tell"), (91.4, "fail")])
def test_skin_temperature(celsius, outcome):
    sensor = stream_of("Temperature", [Channel("temp", "celsius")], 4, np.full(400, celsius))
    assert checked([sensor], still(5))["temperature", "level"].outcome == outcome


@pytest.mark.parametrize(("held", "outcome"), [(True, "pass"), (False, "could not tell")])
def test_a_breathing_belt_must_pause(held, outcome):
    times_s = np.arange(0, 30, 0.04)
    chest = np.where(held & (times_s > 11) & (times_s < 22), 1.5, np.sin(1.5 * times_s))
    belt = stream_of("Respiration", [Channel("belt")], 25, chest)
    assert (
        checked([belt], TakenStep(BREATH, 0, 25))["respiration", "stops with the breath"].outcome == outcome
    )


@pytest.mark.parametrize(("wearer", "outcome"), [("same", "pass"), ("other", "fail")])
def test_a_neighbours_pulse_has_other_heartbeats(shared, wearer, outcome):
    ecg, pulse = piloted.heart_streams(shared("data/reference/ppg_ecg/neurokit_rest.npz"))
    if wearer == "other":
        _, pulse = piloted.heart_streams(shared("data/reference/ppg_ecg/bidmc_09.npz"))
    sensors = [Sensed(each.key, described(each), each.key, [0], []) for each in (ecg, pulse)]
    assert [check.outcome for check in check_same_heart(sensors)] == [outcome] * 2
