"""What OPEN's models see: labelled sessions cut into samples, each a regular series of chosen channels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engagekit.analysis.folds import Indices
from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.vision.annotations import (
    AFFECTS,
    BEHAVIOURS,
    ENGAGEMENTS,
    OFF_TASK,
    SessionKey,
    Track,
    equal_runs,
    majority,
    not_engaged,
)
from engagekit.analysis.vision.face.columns import ACTION_UNITS, AFFECT, FACE_POINTS, GAZE_VECTORS, HEAD_POSE
from engagekit.analysis.vision.face.reading import Frames
from engagekit.core.errors import InputError
from engagekit.core.streams import Array, Floats

FEATURE_SETS = ("eg-hp-va", "eg-hp-va-au", "landmarks", "eg-hp", "eg-hp-au")
"""Eye gaze, head pose, valence and arousal, action units. The first three are the paper's."""
SHORT_GAP_S = 1.0
_LABELS = ("behaviour", "affect", "next_label")


@dataclass(frozen=True, slots=True)
class Sampling:
    seconds: int = 10
    """0 gives one sample per run of unchanged behaviour and affect."""
    strategy: int = 2
    """1: the majority behaviour. 2: Off-Task if any second is. Affect is the majority under both."""
    fps: int = 8

    def __post_init__(self) -> None:
        if self.strategy not in (1, 2) or not 0 <= self.seconds <= 600 or not 1 <= self.fps <= 60:
            raise InputError("Give a strategy of 1 or 2, 0 to 600 seconds, and 1 to 60 frames per second.")


class Span(NamedTuple):
    start_s: float
    end_s: float
    behaviour: int
    affect: int


def label_of(track: Track, start: int, end: int, strategy: int) -> tuple[int, int]:
    """The behaviour and the affect of a stretch. A tie goes to the earlier state."""
    behaviour, affect = majority(np.stack([track.behaviour[start:end], track.affect[start:end]]))
    if strategy == 2 and OFF_TASK in track.behaviour[start:end]:
        behaviour = OFF_TASK
    return int(behaviour), int(affect)


def spans_of(track: Track, sampling: Sampling) -> Iterator[Span]:
    """Samples without overlap. None holds a Not-Visible second, and what is left before one is dropped."""
    visible = track.visible
    for first, last in equal_runs(visible if sampling.seconds else track.state):
        if visible[first]:
            length = sampling.seconds or last - first
            for start in range(first, last - length + 1, length):
                yield Span(start, start + length, *label_of(track, start, start + length, sampling.strategy))


def count_samples(tracks: Mapping[SessionKey, Track]) -> Result:
    """The paper's Table III: how many samples have each label, under each way of cutting."""
    schemes = {"variable": Sampling(0)}
    schemes |= {f"{s} s, strategy {k}": Sampling(s, k) for k in (1, 2) for s in (5, 10, 30)}
    counts = {}
    for name, sampling in schemes.items():
        spans = [span for track in tracks.values() for span in spans_of(track, sampling)]
        behaviour, affect = np.array([s.behaviour for s in spans]), np.array([s.affect for s in spans])
        components = {BEHAVIOURS: behaviour, AFFECTS: affect, ENGAGEMENTS: not_engaged(behaviour, affect)}
        counts[name] = {
            label: int((found == code).sum())
            for labels, found in components.items()
            for code, label in enumerate(labels)
        }
    return camera_result("open-samples", counts=counts)


def has_affect(features: str) -> bool:
    return "va" in features.split("-")


def feature_values(frames: Frames, features: str) -> Array:
    """(frames, channels), NaN without a face."""
    if features == "landmarks":
        points = frames.values(FACE_POINTS, "Make the table with 'face extract', keeping the landmarks.")
        return points / frames.values(["width_px"]) if "width_px" in frames.table else points
    columns = [*GAZE_VECTORS, *HEAD_POSE]
    advice = "Is it from 'face extract' or OpenFace?"
    if has_affect(features):
        columns += AFFECT
        advice = (
            "Extract with --emotions emotieff, or leave valence and arousal out with --features eg-hp-au."
        )
    if features.endswith("au"):
        columns += [f"{unit}_{'r' if frames.source == 'openface' else 'proxy'}" for unit in ACTION_UNITS]
    return frames.values(columns, advice)


def regular_series(times_s: Floats, values: Array, start_s: float, end_s: float, fps: int) -> Array | None:
    """The frames (n, channels) of one sample at ``fps``, or None if the face is mostly missing.

    Only the sample's own frames are used. Gaps of up to a second are interpolated; longer ones are NaN.
    """
    first, last = np.searchsorted(times_s, np.array([start_s, end_s]) - 1e-6)
    tracked = np.isfinite(values[first:last]).all(axis=1)
    if not tracked.any() or tracked.mean() < 0.5:
        return None
    times_s, values = times_s[first:last][tracked], values[first:last][tracked]
    grid_s = start_s + np.arange(round((end_s - start_s) * fps)) / fps
    # For each step of the grid, the frames on either side of it.
    after = np.searchsorted(times_s, grid_s + 1e-6, side="right")
    before = np.maximum(after - 1, 0)
    gaps_s = np.diff(np.r_[start_s, times_s, end_s])
    on_a_frame = abs(grid_s - times_s[before]) <= 1e-3
    in_long_gap = (gaps_s[after] > SHORT_GAP_S) & ~on_a_frame
    if in_long_gap.mean() > 0.5:
        return None
    after = np.minimum(after, len(times_s) - 1)
    share = np.clip((grid_s - times_s[before]) / np.maximum(times_s[after] - times_s[before], 1e-9), 0, 1)
    series = values[before] + (values[after] - values[before]) * share[:, None].astype(np.float32)
    series[in_long_gap] = np.nan
    return np.asarray(series, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """Samples of any lengths, end to end in one array that processes share and that folds never copy."""

    values: Array
    """(steps of all samples, channels)."""
    starts: Array
    lengths: Array

    @classmethod
    def of(cls, samples: Sequence[Array]) -> "Series":
        lengths = np.array([len(sample) for sample in samples])
        return cls(np.concatenate(samples, dtype=np.float32), np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.starts[row] : self.starts[row] + self.lengths[row]]

    def take(self, rows: Indices) -> "Series":
        return Series(self.values, self.starts[rows], self.lengths[rows])


@dataclass(frozen=True, slots=True, eq=False)
class LabelledSamples:
    series: Series
    participant: Array
    behaviour: Array
    affect: Array
    next_label: Array
    """Whether the sample that directly follows is Not-Engaged (1) or Engaged (0); -1 if none follows."""
    sampling: Sampling
    features: str
    source: str
    """What measured the frames: ``engagekit`` or ``openface``."""
    dropped: int = 0
    """Samples left out because the face was mostly missing."""
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> Array:
        return not_engaged(self.behaviour, self.affect).astype(int)

    def take(self, rows: Indices) -> "LabelledSamples":
        columns = {name: getattr(self, name)[rows] for name in ("participant", *_LABELS)}
        return replace(self, series=self.series.take(rows), **columns)

    def unlabelled(self) -> "LabelledSamples":
        return replace(self, **{name: np.zeros_like(getattr(self, name)) for name in _LABELS})
