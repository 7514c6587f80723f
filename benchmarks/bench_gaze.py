"""Fixation rate against two experts' labels (Lund 2013), beside pymovements' I-DT.

Viewers are split by the order of their names: the first, third and so on are for tuning, and the rest are
held out. Each trial is one window, cut and described as ``engagekit windows`` and ``features`` would.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import REFERENCE, Figure, show
from engagekit import cut_windows, feature_table
from engagekit.core.arrays import runs
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo

LUND = "data/reference/gaze/lund2013.csv.xz"
PIXELS_PER_DEGREE = 1024 / np.degrees(2 * np.arctan(0.38 / 2 / 0.67))
_FIXATION, _PURSUIT = 1, 4
_DRAWS = 5


@dataclass(frozen=True)
class Trial:
    pictures: bool
    pixels: np.ndarray
    """(n, 2), with NaN where the eye was lost."""
    rate_hz: float
    experts_per_min: float


def lund_trials(path: Path, *, held_out: bool) -> list[Trial]:
    table = pd.read_csv(path)
    table = table[table.viewer.isin(sorted(set(table.viewer))[held_out::2])]
    trials = []
    for (_, kind, _, rate_hz), rows in table.groupby(["viewer", "kind", "stimulus", "fs"]):
        counts = [
            (np.diff(runs(rows[coder].to_numpy() == label)) >= 0.1 * rate_hz).sum()
            for coder in ("label_mn", "label_ra")
            for label in (_FIXATION, _PURSUIT)
        ]
        per_min = sum(counts) / 2 / (len(rows) / rate_hz / 60)
        trials.append(Trial(kind == "img", rows[["x", "y"]].to_numpy(), float(rate_hz), per_min))
    return trials


def as_webcam(trials: list[Trial], noise_degrees: float, draws: int = _DRAWS) -> list[Trial]:
    """Each trial at 30 Hz with white noise, several times over."""
    rng, degraded = np.random.default_rng(0), []
    for trial in trials * draws:
        step = trial.rate_hz / 30
        pixels = trial.pixels[np.arange(rng.uniform(0, step), len(trial.pixels), step).astype(int)]
        pixels = pixels + rng.normal(0, noise_degrees * PIXELS_PER_DEGREE, pixels.shape)
        degraded.append(replace(trial, pixels=pixels, rate_hz=30.0))
    return degraded


def fixations_per_min(trial: Trial, unit: str = "pixels", scale: float = 1.0, late: float = 0.0) -> float:
    """``late`` puts the window's grid so many samples after the tracker's own."""
    info = StreamInfo("tracker", "Gaze", (Channel("gaze_x", unit), Channel("gaze_y", unit)), trial.rate_hz)
    times_s = np.arange(len(trial.pixels)) / trial.rate_hz
    end_s = times_s[-1] + late / trial.rate_hz
    marker = Stream(
        StreamInfo("end", "Markers", (Channel("text"),), 0, "string"),
        np.array([end_s]),
        np.array([["end"]], object),
    )
    recording = Recording([Stream(info, times_s, trial.pixels * scale), marker])
    return float(
        feature_table(cut_windows(recording, times_s[-1], markers="end")).tracker_fixations_per_min[0]
    )


def errors_percent(trials: list[Trial], found: list[float]) -> np.ndarray:
    return 100 * np.abs(np.array(found) / [trial.experts_per_min for trial in trials] - 1)


def _idt_per_min(trial: Trial, noise_degrees: float) -> float:
    """It is told the screen's geometry and the noise, which we are not."""
    from pymovements.events import idt

    with warnings.catch_warnings(action="ignore"):  # of stretches that are all NaN
        events = idt(
            trial.pixels / PIXELS_PER_DEGREE,
            minimum_duration=round(0.1 * trial.rate_hz),
            dispersion_threshold=1 + 6 * noise_degrees,
        )
    return len(events.frame) / (len(trial.pixels) / trial.rate_hz / 60)


def _summary(errors: np.ndarray) -> str:
    given = errors[np.isfinite(errors)]
    if not len(given):
        return "never given"
    share = f", given in {len(given) / len(errors):.0%}" if len(given) < len(errors) else ""
    return f"{np.median(given):.1f} / {np.quantile(given, 0.9):.0f}%{share}"


def _figures(trials: list[Trial], what: str, *, targets: bool) -> Iterator[Figure]:
    conditions = [  # name, added noise, how the stream is given, target
        ("native rate", None, {}, 4),
        ("30 Hz", 0.0, {}, None),
        ("30 Hz, 0.5° of noise, in pixels", 0.5, {}, 12),
        ("the same in degrees", 0.5, {"unit": "degrees", "scale": 1 / PIXELS_PER_DEGREE}, 12),
        ("the same with no unit", 0.5, {"unit": ""}, 12),
        ("the same with twice the pixels", 0.5, {"scale": 2.0}, 12),
        ("the same half a sample off the grid", 0.5, {"late": 0.5}, 12),
        ("30 Hz, 1° of noise", 1.0, {}, None),
        ("30 Hz, 2° of noise", 2.0, {}, None),
    ]
    for name, noise, given, target in conditions:
        shown = trials if noise is None else as_webcam(trials, noise)
        errors = errors_percent(shown, [fixations_per_min(trial, **given) for trial in shown])
        peer = ""
        if not given:
            theirs = errors_percent(shown, [_idt_per_min(trial, noise or 0) for trial in shown])
            peer = f"pymovements I-DT: {_summary(theirs)}"
        aim = (f"{target}%", bool(np.median(errors) <= target)) if targets and target else ()
        yield Figure(f"Fixation rate, {what}: {name}", _summary(errors), peer, *aim)


def measure(*, held_out: bool = True) -> Iterator[Figure]:
    trials = lund_trials(REFERENCE / LUND, held_out=held_out)
    yield from _figures([trial for trial in trials if trial.pictures], "pictures", targets=True)
    yield from _figures([trial for trial in trials if not trial.pictures], "video", targets=False)


if __name__ == "__main__":
    show(measure())
