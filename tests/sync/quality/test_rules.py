import lzma
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from engagekit.core import catalog
from engagekit.core.streams import Channel, StreamInfo
from engagekit.devices.muse import athena
from engagekit.sync.quality import KINDS, assess, assess_stream, kind_of
from tests.support.handmade import START_S, eeg, heartbeats, stream

TIMES_S = np.arange(2560) / 256
NOISE = np.random.default_rng(0).normal(0, 10, (4, 2560))
MAINS = np.sin(2 * np.pi * 50 * TIMES_S)


@cache
def captured(path, tags):
    """(channels, samples) of the blocks with these tags."""
    lines = lzma.decompress(path.read_bytes()).decode().splitlines()
    blocks = [block for line in lines for block in athena.split_blocks(bytes.fromhex(line.split("\t")[2]))[0]]
    tag = next(block[1] for block in blocks if block[1] in tags)
    return athena.scale(tag, athena.unpack(tag, b"".join(block[3] for block in blocks if block[1] == tag))).T


@pytest.fixture
def muse(shared):
    def judge(kind, name, start_s, end_s):
        rate_hz, tags = (256, (0x11, 0x12)) if kind == "eeg" else (64, (0x34, 0x35, 0x36))
        values = captured(shared(f"data/captures/muse/{name}.txt.xz"), tags)
        values = values[: 4 if kind == "eeg" else None, start_s * rate_hz : end_s * rate_hz]
        return assess(kind, values, rate_hz, [channel.label for channel in catalog.EEG] * (kind == "eeg"))

    return judge


def usable_share(kind, values, rate_hz, seconds):
    length = seconds * rate_hz
    stretches = values[: len(values) // length * length].reshape(-1, 1, length)
    return np.mean([assess(kind, stretch, rate_hz).usable for stretch in stretches])


def test_a_worn_headband_passes_and_one_on_the_desk_does_not(muse):
    assert muse("eeg", "test_eeg_quality", 50, 60).channels == ("",) * 4
    for name in "data_new_firmware", "data_p21", "data_p1045":
        assert muse("eeg", name, 0, 27).reason == "saturated"
    for name in "data_new_firmware", "data_p1045":
        assert muse("ppg", name, 0, 60).reason == "no heartbeat"


def test_bad_ears_do_not_cost_the_forehead(muse):
    quality = muse("eeg", "data_p1035", 15, 25)
    assert quality.usable
    assert quality.channels == ("saturated", "", "", "saturated")
    assert quality.advice.startswith("TP9, TP10: saturated.")


def test_the_pulse_is_found_on_the_channels_that_have_one(muse):
    reasons = muse("ppg", "test_eeg_quality", 16, 26).channels
    assert [i for i, reason in enumerate(reasons) if not reason] == [0, 1, *range(8, 16)]
    assert muse("ppg", "data_p1035", 15, 25).usable
    assert muse("ppg", "test_optics4", 14, 24).usable


def test_ecg_is_refused_more_often_as_the_noise_rises(shared):
    ladder = [
        np.load(shared(f"data/labelled/heartbeats/nstdb_118e{db}.npz"))["ecg_mv"]
        for db in ("24", "12", "06", "00")
    ]
    shares = [usable_share("ecg", ecg, 360, 10) for ecg in ladder]
    assert 1 == shares[0] > shares[1] > shares[2] > shares[3]
    assert [assess("ecg", ecg[None], 360).usable for ecg in (ladder[1], ladder[3])] == [True, False]


def test_a_real_strap_with_premature_beats_is_always_usable(shared):
    ecg = pd.read_csv(shared("data/labelled/heartbeats/polar_h10.csv.xz")).ecg_mv.to_numpy()
    assert usable_share("ecg", ecg, 130, 10) == 1


@pytest.mark.parametrize(
    ("name", "kind", "rate_hz"), [("bvp", "ppg", 64), ("eda", "eda", 4), ("temp", "temperature", 4)]
)
def test_real_wrist_signals_are_usable(shared, name, kind, rate_hz):
    table = pd.read_csv(shared(f"data/labelled/cogwear/empatica_{name}.csv.xz"), nrows=rate_hz * 3000)
    assert usable_share(kind, table.value.to_numpy(), rate_hz, 30) > 0.9


@pytest.mark.parametrize(
    ("kind", "values", "reason"),
    [
        ("eeg", 800 + NOISE, ""),
        ("eeg", 800 + NOISE + 60 * MAINS, ""),
        ("eeg", 800 + 0 * NOISE, "flat"),
        ("eeg", np.clip(100 * NOISE, -725, 725), "saturated"),
        ("eeg", NOISE + 650 * MAINS, "mains hum"),
        ("eeg", NOISE + 650 * np.sin(2 * np.pi * 60 * TIMES_S), "mains hum"),
        ("eeg", 50 * NOISE, "noisy"),
        ("eeg", np.where(TIMES_S < 6, np.nan, NOISE), "too little data"),
        ("ecg", heartbeats(TIMES_S, np.arange(0.3, 10, 60 / 38))[None], ""),
        ("ecg", -heartbeats(TIMES_S, np.arange(0.3, 10, 60 / 170))[None], ""),
        ("ecg", NOISE[:1], "no heartbeat"),
        ("ecg", heartbeats(TIMES_S[:2048], [0.5, 1.3, 2.5, 3.3])[None], "no heartbeat"),
        ("ecg", NOISE[:1] + 300 * MAINS, "mains hum"),
        ("ecg", np.clip(100 * NOISE[:1], -900, 900), "saturated"),
        ("ppg", 2e5 + NOISE, "no heartbeat"),
        ("ppg", 0 * NOISE, "flat"),
        ("eda", 0.003 + NOISE[:1] / 1e5, "no contact"),
        ("temperature", 33 + 0 * NOISE, ""),
        ("motion", 1 + 0 * NOISE, "flat"),
        ("hr", 0 * NOISE[:1], "no heartbeat"),
    ],
)
def test_reasons(kind, values, reason):
    quality = assess(kind, values, 256)
    assert (quality.usable, quality.reason, bool(quality.advice)) == (not reason, reason, bool(reason))


@pytest.mark.parametrize(
    ("microsiemens", "seconds", "reason"),
    [
        (1000 / 167, 10, ""),
        (1000 / 700, 44, ""),
        (1000 / 700, 120, "flat"),
        (1000 / 20_000, 10, "flat"),
        (2.345678, 10, "flat"),
        (1000 / 340_330, 10, "no contact"),
    ],
)
def test_skin_read_in_whole_kilo_ohms_may_stand_still(microsiemens, seconds, reason):
    assert assess("eda", np.full((1, 5 * seconds), microsiemens, np.float32), 5).reason == reason


def live(one, now_s=None):
    return assess_stream(one.info, one.times_s, one.values, now_s)


def test_a_live_stream_is_judged_by_its_last_seconds():
    died = eeg(seconds=30)
    assert live(died, START_S + 30).usable
    assert live(died, START_S + 37).reason == "too little data"
    assert live(eeg(seconds=0)).reason == "too little data"


def test_trackers_batteries_and_heart_rates_speak_for_themselves():
    lost = stream(
        "beam_gaze",
        catalog.GAZE,
        30,
        lambda t: np.array([0, np.nan, np.nan, 0, *[np.nan] * 3])[:, None] + 0 * t,
    )
    assert live(lost).reason == "no face"
    assert live(stream("webcam_face", 5, 30, lambda t: np.nan * t)).reason == "no face"
    draining = stream("polar_battery", catalog.BATTERY, 0.1, lambda t: 100 - (t - START_S))
    assert (live(draining, START_S + 50).reason, live(draining, START_S + 500).reason) == ("", "low battery")
    acquiring = stream("band_hr", catalog.HEART_RATE, 1, lambda t: [70 + 0 * t, t > START_S + 50])
    assert (live(acquiring, START_S + 40).reason, live(acquiring).reason) == ("no heartbeat", "")


@pytest.mark.parametrize(
    ("name", "type_", "labels", "kind"),
    [
        ("obci_eeg1", "", ["1"], "eeg"),
        ("Muse", "GYRO", ["X"], "motion"),
        ("polar_rr", "HeartRate", ["rr"], "rr"),
        ("wrist", "", ["BVP1", "BVP2"], "ppg"),
        ("OpenSignals", "", ["nSeq", "ECG", "EDA"], "ecg"),
    ],
)
def test_kinds(name, type_, labels, kind):
    assert kind_of(StreamInfo(name, type_, tuple(map(Channel, labels)))) == kind


@given(
    st.sampled_from(KINDS),
    arrays(np.float32, st.tuples(st.integers(1, 3), st.integers(0, 700))),
    st.floats(0.5, 300),
)
def test_no_values_make_the_rule_raise_or_warn(kind, values, rate_hz):
    quality = assess(kind, values, rate_hz)
    assert quality.usable != bool(quality.reason)


def test_cutting_needs_none_of_the_slow_imports():
    code = "import sys, engagekit.sync.windows; print({'scipy', 'pandas', 'neurokit2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
