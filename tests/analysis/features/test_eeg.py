import numpy as np
import pytest
from scipy import signal

from benchmarks import bench_eeg
from benchmarks.bench_eeg import eeg_table, without
from engagekit import cut_windows, feature_table, read_recording

T = np.arange(44 * 256) / 256
MUSE_BLINK_UV = np.array([[-130], [25], [25], [-130]])


def brain(*gains):
    """An index of 50 / (200 + 50), by the power of the three sines."""
    waves = sum(size * np.sin(2 * np.pi * hz * T) for size, hz in ((10, 6), (20, 10), (10, 20)))
    return (
        800 + np.array(gains)[:, None] * waves + np.random.default_rng(0).normal(0, 1, (len(gains), len(T)))
    )


def blinks(count):
    times_s = (np.arange(count) + np.random.default_rng(1).uniform(0.2, 0.8, count)) * 44 / count
    return np.exp(-0.5 * ((T[:, None] - times_s) / 0.07) ** 2).sum(axis=1)


def features(eeg, channels=None):
    return eeg_table(eeg[None], 256, channels).iloc[0]


def test_clean_eeg_has_welchs_band_powers_and_nothing_rejected():
    eeg = np.random.default_rng(0).normal(800, 10, (4, len(T)))
    hz, density = signal.welch(eeg, 256, nperseg=512)
    found = features(eeg)
    for band, (low, high) in {"delta": (1, 4), "alpha": (8, 13), "gamma": (30, 45)}.items():
        expected = density[:, (hz >= low) & (hz < high)].sum(axis=1).mean() * 0.5
        assert 10 ** found[f"log_{band}"] == pytest.approx(expected, rel=1e-4)
    assert (found.rejected_share, found.blinks_per_min) == pytest.approx((0, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("channels", "sizes_uv"),
    [(None, MUSE_BLINK_UV), (None, 130), (["Fp1", "Fp2", "O1", "O2"], np.array([[-130], [-130], [0], [0]]))],
    ids=["muse", "everywhere", "inverted cap"],
)
def test_22_blinks_a_minute_are_counted_and_leave_the_index_alone(channels, sizes_uv):
    found = features(brain(1, 1, 1, 1) + sizes_uv * blinks(16), channels)
    assert found.engagement_index == pytest.approx(0.2, rel=0.05)
    assert found.log_alpha == pytest.approx(np.log10(200), abs=0.02)
    assert found.blinks_per_min == pytest.approx(16 / 44 * 60)
    assert 0.1 < found.rejected_share < 0.5


def test_a_pop_a_glance_and_closing_the_eyes_are_no_blinks():
    pops, glances = np.array([[300], [0], [0], [0]]), np.array([[0], [150], [-150], [0]])
    for added in (pops * blinks(9), glances * blinks(9), MUSE_BLINK_UV * (T % 8 > 4)):
        assert features(brain(1, 1, 1, 1) + added).blinks_per_min == 0


def test_there_is_no_blink_rate_without_an_electrode_near_the_eyes():
    assert "blinks_per_min" not in features(brain(1, 1), ["Cz", "Pz"])


@pytest.mark.parametrize("electrode", range(4))
def test_the_summary_does_not_jump_when_an_electrode_drops_out(electrode):
    eeg = brain(2, 0.5, 0.5, 2)
    whole, lame = features(eeg), features(without(eeg[None], electrode)[0])
    assert lame.log_alpha == pytest.approx(whole.log_alpha, abs=0.005)
    assert lame.rejected_share == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("stuck_at", [800, 1682, np.nan])
def test_nor_when_it_drops_out_part_way(stuck_at):
    eeg = brain(2, 0.5, 0.5, 2)
    whole = features(eeg)
    eeg[0, 30 * 256 :] = stuck_at
    assert features(eeg).log_alpha == pytest.approx(whole.log_alpha, abs=0.005)


def test_without_both_ears_there_is_no_summary_but_the_reason_and_the_forehead():
    found = features(brain(0, 1, 1, 0).round(-1) * np.array([[0], [1], [1], [0]]))
    assert np.isnan([found.engagement_index, found.blinks_per_min, found.tp9_log_alpha]).all()
    assert found.withheld == "eeg: too few clean electrodes for a summary"
    assert (found.af7_log_alpha, found.alpha_asymmetry) == pytest.approx((np.log10(200), 0), abs=0.02)


@pytest.mark.parametrize(
    ("name", "feature", "expected"),
    [("athena-aux-in-eeg/four_only", "engagement_index", 0.04), ("eeg-declared-units/uV", "log_alpha", 1.70)],
)
def test_clean_reference_files_keep_their_values(shared, name, feature, expected):
    windows = cut_windows(read_recording(shared(f"data/cases/{name}.xdf")), 10, unlabelled=True)
    assert feature_table(windows)[f"{windows.modalities[0]}_{feature}"][0] == pytest.approx(
        expected, abs=0.005
    )


def test_on_real_muse_eeg_added_blinks_and_a_lost_electrode_change_little(shared):
    windows = bench_eeg.muse_windows(shared(bench_eeg.MUSE), held_out=True, most=250)
    calm = bench_eeg.calm(windows)
    before, after = (eeg_table(one).engagement_index for one in (calm, bench_eeg.with_blinks(calm, "narrow")))
    assert len(calm) >= 10
    assert np.median(after / before) == pytest.approx(1, abs=0.1)
    whole, lame = (eeg_table(one).log_alpha for one in (windows[::6], without(windows[::6], 0)))
    assert np.nanmedian(lame - whole) == pytest.approx(0, abs=0.04)


def test_blinks_seen_on_video_are_found_and_closed_eyes_give_none(shared):
    brief, shut = bench_eeg.marked_blinks(shared(bench_eeg.EYE_STATE))
    assert (brief > 0).tolist() == [True] * 4
    assert shut.tolist() == [0] * 11


def test_the_alpha_of_eyes_that_close_for_a_while_is_no_artefact():
    closed = 60 * np.sin(2 * np.pi * 11.5 * T) * (T >= 33)
    found = features(brain(1, 1, 1, 1) + closed)
    assert 10**found.log_alpha == pytest.approx(200 + 1800 / 4, rel=0.05)


def test_shares_of_the_power_are_withheld_at_a_rate_too_low_for_beta():
    found = eeg_table(brain(1, 1, 1, 1)[None, :, ::5], 256 / 5).iloc[0]
    assert found.log_alpha == pytest.approx(np.log10(200), abs=0.02)
    assert np.isnan(found.relative_alpha)
