"""muselsl and MuseLSL2 fill a channel's lost packet with zeros. Real files have lost 6% of TP9's or more."""

import numpy as np
import pandas as pd
import pytest

import engagekit
from tests.support.bridges import Outlet, brain, noise, record

LABELS = "TP9,AF7,AF8,TP10,Right AUX"


def with_zeros(values, column, firsts, length):
    lost = np.zeros(values.shape, bool)
    for first in firsts:
        lost[first : first + length, column] = True
    return np.where(lost, 0, values), lost


def test_lost_packets_are_missing_and_add_no_power(tmp_path):
    eeg, lost = with_zeros(brain(256, 5, seconds=21) - 60, 0, range(120, 5300, 384), 12)
    eeg[1000:1011, 1] = 0  # less than a packet, so it was measured
    light, unlit = with_zeros(noise(64, 3, 1e5, 100, seconds=21), 1, [60, 66, 600], 6)
    outlets = (
        Outlet("Muse", "EEG", 256, eeg, LABELS, "microvolts"),
        Outlet("Muse", "PPG", 64, light, "LUX,PPG,RED", "mmHg"),
    )
    recording = engagekit.read_recording(record(tmp_path / "muse.xdf", *outlets))

    np.testing.assert_array_equal(np.isnan(recording["Muse/EEG"].values), lost)
    np.testing.assert_array_equal(np.isnan(recording["Muse/PPG"].values), unlit)
    assert any(problem.startswith("Muse/EEG") and "TP9 3.1" in problem for problem in recording.problems)
    features = engagekit.feature_table(engagekit.cut_windows(recording, 20, unlabelled=True)).iloc[0]
    assert 10**features.eeg_tp9_log_alpha == pytest.approx(50, rel=0.2)
    assert 10**features.eeg_tp9_log_beta < 5  # the noise has 2.1, and the steps to zero would add about 20


@pytest.mark.parametrize(("name", "channels"), [("Muse", 4), ("Muse_EEG", 8), ("Amp", 5)])
def test_zeros_from_an_athena_or_another_amplifier_stay(tmp_path, name, channels):
    eeg, _ = with_zeros(brain(256, channels) + 700, 0, [120], 24)
    outlet = Outlet(name, "EEG", 256, eeg, f"{LABELS},AUX,AUX,AUX".split(",")[:channels], "microvolts")
    recording = engagekit.read_recording(record(tmp_path / "other.xdf", outlet))
    np.testing.assert_array_equal(recording[name].values, eeg.astype(np.float32))


def test_bids_marks_the_packet_that_one_electrode_lost(tmp_path):
    eeg, _ = with_zeros(brain(256, 5), 2, [512], 12)
    eeg[:, 3] = np.nan
    path = record(tmp_path / "muse.xdf", Outlet("Muse", "EEG", 256, eeg, LABELS, "microvolts"))
    (events,) = engagekit.export([path], tmp_path / "bids", "bids").out.rglob("*_events.tsv")
    gaps = pd.read_csv(events, sep="\t").query("trial_type == 'BAD_ACQ_SKIP'")
    np.testing.assert_allclose(gaps[["onset", "duration"]], [[2, 12 / 256]], atol=1.1 / 256)
