"""EEG features against blinks and lost electrodes, and the blink rate against outside marks.

The Muse recordings' odd-numbered people are for tuning, and the even-numbered are held out. Each window is
the first 10 s of a round in which all four electrodes pass the quality rule.
"""

import io
import lzma
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

from benchmarks.common import REFERENCE, Figure, show
from engagekit import feature_table, windows_from_arrays
from engagekit.sync.quality import assess

MUSE = "data/labelled/muse-sequence-learning"
EYE_STATE = "data/reference/eeg/eye_state.csv.xz"
MUSE_HZ, _SECONDS = 220, 10
_CALM_UV, _NEGLIGIBLE_UV = 95.0, 5.0
BLINK_SHAPES = {
    "narrow": lambda lag_s: np.exp(-0.5 * (lag_s / 0.06) ** 2),
    "wide": lambda lag_s: np.exp(-0.5 * (lag_s / 0.12) ** 2),
    "with a rebound": lambda lag_s: (
        np.exp(-0.5 * (lag_s / 0.06) ** 2) - 0.4 * np.exp(-0.5 * ((lag_s - 0.28) / 0.13) ** 2)
    ),
}


def muse_windows(folder: Path, *, held_out: bool, most: int | None = None) -> np.ndarray:
    """(N, 4, T) microvolts."""
    counts = np.load(io.BytesIO(lzma.decompress((folder / "eeg_counts.npy.xz").read_bytes())))
    samples, rounds = _SECONDS * MUSE_HZ, pd.read_csv(folder / "rounds.csv")
    rounds = rounds[(rounds.participant % 2 != held_out) & (rounds.length >= samples)][:most]
    windows = [counts[:, start : start + samples] * (1682.815 / 1023) for start in rounds.start]
    return np.array([one for one in windows if not any(assess("eeg", one, MUSE_HZ).channels)])


def calm(windows: np.ndarray) -> np.ndarray:
    """Those without a large swing from 1 to 10 Hz. The filter's ends are not looked at."""
    slow = signal.sosfiltfilt(signal.butter(2, (1, 10), "bandpass", fs=MUSE_HZ, output="sos"), windows)
    return windows[np.abs(slow[..., 60:-60]).max(axis=(1, 2)) < _CALM_UV]


def with_blinks(windows: np.ndarray, shape: str) -> np.ndarray:
    """22 a minute of 130 µV on every electrode, each at a random moment of its own slot."""
    rng, times_s = np.random.default_rng(0), np.arange(windows.shape[2]) / MUSE_HZ
    slots = np.arange(np.ceil(times_s[-1] * 22 / 60))
    blinks_s = (slots + rng.uniform(0.1, 0.9, (len(windows), 1, len(slots)))) * 60 / 22
    return windows + 130 * BLINK_SHAPES[shape](times_s[:, None] - blinks_s).sum(axis=2)[:, None]


def eeg_table(
    windows: np.ndarray, rate_hz: float = MUSE_HZ, channels: list[str] | None = None
) -> pd.DataFrame:
    labels = {"eeg": channels} if channels else None
    made = windows_from_arrays({"eeg": windows}, rates_hz=rate_hz, participant="P", channels=labels)
    return feature_table(made).rename(columns=lambda name: name.removeprefix("eeg_"))


def without(windows: np.ndarray, electrode: int) -> np.ndarray:
    dropped = windows.copy()
    dropped[:, electrode] = 1682.815  # the converter's rail
    return dropped


def _percent(changes: np.ndarray) -> str:
    return "{:.0%} / {:.0%}".format(*np.nanquantile(np.abs(changes), [0.5, 0.9]))


def _added_blinks(windows: np.ndarray) -> Iterator[Figure]:
    before = eeg_table(windows)
    for shape in BLINK_SHAPES:
        blinking = with_blinks(windows, shape)
        after = eeg_table(blinking)
        # Any method must do without the time that the blinks cover, and a shorter sample varies by itself.
        unspoiled = eeg_table(np.where(np.abs(blinking - windows) > _NEGLIGIBLE_UV, np.nan, windows))
        changes = (after.engagement_index / before.engagement_index - 1).to_numpy()
        yield Figure(
            f"Engagement index of {len(windows)} calm windows at 22 blinks a minute, {shape}",
            f"median change {np.nanmedian(changes):+.0%}; single windows {_percent(changes)}; "
            f"{after.blinks_per_min.mean():.1f} found, {before.blinks_per_min.mean():.1f} before",
            "with gaps in place of the blinks: "
            + _percent(unspoiled.engagement_index / before.engagement_index - 1),
            "10% in the median window",
            bool(np.median(np.abs(changes)) <= 0.1),
        )


def _dropouts(windows: np.ndarray) -> Iterator[Figure]:
    whole = eeg_table(windows)
    lame = pd.concat([eeg_table(without(windows, electrode)) for electrode in range(4)])
    index = lame.engagement_index / np.tile(whole.engagement_index, 4) - 1
    alpha = 10 ** (lame.log_alpha - np.tile(whole.log_alpha, 4)) - 1
    electrodes = 10 ** whole.filter(regex=r"\d_log_alpha").to_numpy()
    others = (electrodes.sum(axis=1, keepdims=True) - electrodes) / 3
    yield Figure(
        f"Change when one of four electrodes drops out, {len(windows)} windows",
        f"alpha {_percent(alpha)}, index {_percent(index)}",
        f"the mean of the other three: alpha {_percent(others / electrodes.mean(axis=1, keepdims=True) - 1)}",
    )


def marked_blinks(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Blinks found in 3 s round each brief closure seen on video, and in 3 s stretches of closed eyes."""
    table = pd.read_csv(path)
    closed, eeg, length = table.pop("closed").to_numpy(), table.to_numpy().T, 3 * 128
    starts, stops = np.flatnonzero(np.diff(closed, prepend=0, append=0)).reshape(-1, 2).T
    brief = (stops - starts < 128) & (stops < len(closed))
    around = (starts + stops)[brief] // 2 - length // 2
    inside = [at for a, b in zip(starts, stops, strict=True) for at in range(a + 64, b - 64 - length, length)]
    found = eeg_table(np.array([eeg[:, at : at + length] for at in [*around, *inside]]), 128, list(table))
    counts = (found.blinks_per_min * 3 / 60).round().to_numpy()
    return counts[: len(around)], counts[len(around) :]


def _blink_rate(windows: np.ndarray) -> Iterator[Figure]:
    from mne import create_info, io
    from mne.preprocessing import find_eog_events

    brief, shut = marked_blinks(REFERENCE / EYE_STATE)
    yield Figure(
        "Blinks against marks from video (Emotiv, one person)",
        f"{(brief > 0).sum()} of {len(brief)} brief closures found; "
        f"{np.nansum(shut):.0f} blinks in {3 * len(shut)} s with closed eyes",
    )
    ears = windows[:, [0, 3]].mean(axis=1)
    raw = io.RawArray(
        1e-6 * (ears - ears.mean(axis=1, keepdims=True)).reshape(1, -1),
        create_info(["ears"], MUSE_HZ, "eog"),
        verbose=False,
    )
    events = find_eog_events(raw, thresh=100e-6, verbose=False)
    theirs = np.bincount(events[:, 0] // windows.shape[2], minlength=len(windows))
    ours = eeg_table(windows).blinks_per_min.to_numpy() * _SECONDS / 60
    yield Figure(
        f"Blinks in {len(windows)} Muse windows of 10 s, which nobody marked",
        f"{6 * np.nanmean(ours):.1f} a minute; "
        f"within one blink of the peer in {np.mean(abs(ours - theirs) < 1.5):.0%}",
        f"MNE's find_eog_events at 100 µV: {6 * theirs.mean():.1f} a minute",
    )


def measure(*, held_out: bool = True) -> Iterator[Figure]:
    windows = muse_windows(REFERENCE / MUSE, held_out=held_out)
    yield from _added_blinks(calm(windows))
    yield from _dropouts(windows[::3])
    yield from _blink_rate(windows)


if __name__ == "__main__":
    show(measure())
