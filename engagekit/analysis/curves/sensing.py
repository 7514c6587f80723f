"""What the sensors give for each stretch of a session, and for its rest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engagekit.analysis.baseline import resting_median
from engagekit.analysis.curves.measures import BLINKS, EEG_INDEX, GAZE, HEART_RATE, SKIN
from engagekit.analysis.curves.stretches import PlayedStretch
from engagekit.analysis.curves.tracks import SessionKey, SourceTracks, tracks_of
from engagekit.analysis.features import signal_features
from engagekit.core.arrays import within
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import GazeCalibration, ScreenChange
from engagekit.core.events import Playing, all_of, timed
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Floats
from engagekit.sync.channels import screen
from engagekit.sync.windows.baseline import baseline_of
from engagekit.sync.windows.modalities import Modality, modalities_of
from engagekit.sync.windows.signals import check_size
from engagekit.sync.windows.single import cut_signal

_HEART = {"ecg": "hr_bpm", "rr": "hr_bpm", "hr": "mean_bpm", "ppg": "hr_bpm"}
"""By kind of signal, best first, the feature that is the heart rate."""
_FEATURES = {kind: {HEART_RATE: feature} for kind, feature in _HEART.items()} | {
    "eda": {SKIN: "tonic_mean"},
    "face": {BLINKS: "blinks_per_min"},
    "eeg": {EEG_INDEX: "engagement_index", BLINKS: "blinks_per_min"},
    "gaze": {BLINKS: "blinks_per_min", GAZE: GAZE},
}
_ENOUGH_HEART = 0.8
"""A source that gives a rate for this share of the windows spares the work on the lesser ones."""


class _Wanted(NamedTuple):
    part: int
    end_s: float
    seconds: float
    playing: Sequence[Playing] | None


def sense(
    who: SessionKey, parts: Sequence[Recording], windows: Sequence[Sequence[PlayedStretch]], window_s: float
) -> dict[str, list[SourceTracks]]:
    """By measure. A session's heart rate is all from one source, so that its rest is from the same."""
    wanted = [_Wanted(its[0].part, its[-1].end_s, its[-1].end_s - its[0].start_s, None) for its in windows]
    wanted += _rest_windows(parts, window_s)
    found: dict[str, list[SourceTracks]] = {}
    most_rates = -1
    for modality, streams in _signals(parts).items():
        is_heart = modality.kind in _HEART
        if is_heart and most_rates >= _ENOUGH_HEART * len(windows):
            continue
        for name, values in _read(modality, streams, wanted).items():
            along, at_rest = values[: len(windows)], values[len(windows) :]
            tracks = tracks_of(who, ((one.span, along[n]) for n, its in enumerate(windows) for one in its))
            own = SourceTracks(modality.source, tracks, float(resting_median(at_rest[:, None])[0]))
            if not is_heart:
                found.setdefault(name, []).append(own)
            elif (rates := int(np.isfinite(along).sum())) > most_rates:
                found[name], most_rates = [own], rates
    return found


def _rest_windows(parts: Sequence[Recording], window_s: float) -> Iterator[_Wanted]:
    """Those that the tables and the models take."""
    if found := baseline_of(parts, window_s):
        part, rest = found
        yield from (_Wanted(part.part, one.onset_s, window_s, one.playing) for one in rest.places(window_s))


def _signals(parts: Sequence[Recording]) -> dict[Modality, list[tuple[Recording, Stream]]]:
    found: dict[Modality, list[tuple[Recording, Stream]]] = {}
    for part in parts:
        for modality, stream in modalities_of(part).items():
            if modality.kind in _FEATURES and len(stream.times_s):
                found.setdefault(modality, []).append((part, stream))
    return dict(sorted(found.items(), key=lambda item: list(_FEATURES).index(item[0].kind)))


def _read(
    modality: Modality, streams: Sequence[tuple[Recording, Stream]], wanted: Sequence[_Wanted]
) -> dict[str, Floats]:
    features = _FEATURES[modality.kind]
    values = {name: np.full(len(wanted), math.nan) for name in features}
    try:
        check_size(modality, max((one.seconds for one in wanted), default=1.0))
    except InputError:  # the tables name the reason
        return values
    for part, stream in streams:
        on_screen = _on_screen(stream, part) if modality.kind == "gaze" else None
        for row, one in enumerate(wanted):
            if one.part != part.part:
                continue
            cut = cut_signal(stream, modality, one.end_s, one.seconds, one.playing)
            if not cut.present:
                continue
            measured = signal_features(modality, cut.data)
            if on_screen is not None:
                measured[GAZE] = _percent_in(one, stream.times_s, on_screen)
            for name, feature in features.items():
                values[name][row] = measured.get(feature, math.nan)
    return values


def _on_screen(gaze: Stream, part: Recording) -> Floats | None:
    """For each sample 1 or 0, and NaN without a gaze point. None if it is not known where the screen is."""
    columns = screen.point_columns(gaze, screen.UNBOUNDED_POINT) or screen.point_columns(gaze, screen.POINT)
    size_px = np.array(_screen_px(gaze, part), np.float64)
    is_ours = screen.is_beam(gaze) or gaze.name == screen.WEBCAM
    if not (columns and is_ours and np.isfinite(size_px).all()) or screen.is_unplaced(gaze):
        return None
    points = gaze.values[:, columns].astype(np.float64)
    # A tracker may hold its point at the edge while the person looks past it, so the edge is outside.
    inside: Floats = np.where(((points > 0) & (points < size_px - 1)).all(axis=1), 1.0, 0.0)
    changed_s = min((time_s for time_s, _ in timed(part.events, ScreenChange)), default=math.inf)
    inside[np.isnan(points).any(axis=1) | (gaze.times_s >= changed_s)] = math.nan
    return inside


def _screen_px(gaze: Stream, part: Recording) -> Sequence[float]:
    """The webcam's gaze is on the screen of its calibration."""
    if gaze.name != screen.WEBCAM:
        return screen.screen_size_px(gaze, part.info)
    calibrated = (one.screen_px for one in all_of(part.events, GazeCalibration) if one.screen_px)
    return next(calibrated, None) or part.info.screen_px or (math.nan, math.nan)


def _percent_in(window: _Wanted, times_s: Floats, inside: Floats) -> float:
    rows = slice(*np.searchsorted(times_s, [window.end_s - window.seconds, window.end_s]))
    counted = np.isfinite(inside[rows])
    if window.playing:
        counted &= within(times_s[rows], [(one.start_s, one.end_s) for one in window.playing])
    return 100 * float(inside[rows][counted].mean()) if counted.any() else math.nan
