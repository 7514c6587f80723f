"""What a camera sees of the eyes: gaze, the face, and the blinks in both."""

import math

import numpy as np

from engagekit.analysis.features.basics import Features, length, mean, ratio, rows_matching, spread
from engagekit.analysis.features.fixations import find_fixations
from engagekit.analysis.features.general import channel_features
from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats
from engagekit.sync.picture import LEAST_CONFIDENCE
from engagekit.sync.windows import Modality

HEAD, EYELIDS = "^head_[xyz]$", "^eye_?blink"
_HEAD_WORN = ("neon_gaze", "pupil_labs_gaze", "pupil_capture")
_FIXATIONS = ("fixations_per_min", "fixation_mean_s", "saccade_mean")
_BLINK_S = (0.05, 0.5)
# A degree of sight is known only roughly without the screen's size and distance, and need be no better.
_PIXELS_PER_DEGREE = (30.0, 80.0)
_SCREEN_DEGREES, _CORNER_TO_MIDDLE_DEGREES = 35.0, 22.0
_USUAL_SPREAD_DEGREES = 8.0
_LARGEST_ANGLE = 180.0


def _gaps(closed: Array, opened: Array, rate_hz: float) -> tuple[Array, Floats]:
    """(n, 2) closures no longer than a blink with open eyes on both sides, and their seconds."""
    gaps = runs(closed)
    around = np.concatenate([[False], opened, [False]])
    seconds = (gaps[:, 1] - gaps[:, 0]) / rate_hz
    brief = around[gaps[:, 0]] & around[gaps[:, 1] + 1] & (seconds <= _BLINK_S[1])
    return gaps[brief], seconds[brief]


def _blinks(closed: Array, opened: Array, rate_hz: float) -> Features:
    _, seconds = _gaps(closed, opened, rate_hz)
    seconds = seconds[seconds >= _BLINK_S[0]]
    minutes = (closed | opened).sum() / rate_hz / 60 if opened.any() else 0
    return {"blinks_per_min": ratio(len(seconds), minutes), "blink_mean_s": mean(seconds)}


def _point_rows(modality: Modality) -> list[int]:
    for x, y in (("^gaze_x$", "^gaze_y$"), ("(^|[_ ])x$", "(^|[_ ])y$")):
        rows = [*rows_matching(modality.channels, x)[:1], *rows_matching(modality.channels, y)[:1]]
        if len(rows) == 2:
            return rows
    return list(range(len(modality.channels)))[:2]


def _trusted_gaze(modality: Modality, data: Floats) -> Floats:
    """(2, T), with NaN where the eyes were lost. A tracker without a confidence may write 0 or -1."""
    gaze = data[_point_rows(modality)]
    if confidence := rows_matching(modality.channels, "^gaze_confidence$"):
        lost = data[confidence[0]] < LEAST_CONFIDENCE
    else:
        lost = (gaze == 0).all(axis=0) | (gaze == -1).all(axis=0)
    gaze[:, lost | np.isnan(gaze).any(axis=0)] = math.nan
    return gaze if spread(gaze) > 0 else np.full_like(gaze, math.nan)


def _eyes_seen(modality: Modality, data: Floats, gaze: Floats) -> Array:
    """A window from which the points were left out still has the tracker's confidence."""
    confidence = rows_matching(modality.channels, "^gaze_confidence$")
    if confidence and np.isnan(data[_point_rows(modality)]).all():
        return np.asarray(data[confidence[0]] >= LEAST_CONFIDENCE)
    return np.asarray(np.isfinite(gaze[0]))


def one_degree(gaze: Floats, unit: str) -> float:
    """About one degree of sight, in the gaze's own unit.

    Screens fill a similar angle whatever their resolution, and gaze gathers round their middle.
    """
    if unit == "degrees":
        return 1.0
    if unit == "normalized":
        return 1 / _SCREEN_DEGREES
    if unit == "pixels" or (np.abs(gaze) > _LARGEST_ANGLE).any():
        middle = math.hypot(*map(mean, gaze))
        return float(np.clip(middle / _CORNER_TO_MIDDLE_DEGREES, *_PIXELS_PER_DEGREE))
    return spread(gaze) / _USUAL_SPREAD_DEGREES


def is_head_worn(modality: Modality) -> bool:
    """Its points are in a scene camera's picture, so a steady look moves whenever the head does."""
    return modality.source.startswith(_HEAD_WORN)


def _fixation_features(gaze: Floats, unit: str, watching_s: float, rate_hz: float) -> Features:
    degree = one_degree(gaze, unit)
    found = find_fixations(gaze / degree, rate_hz)
    if found is None:
        return dict.fromkeys(_FIXATIONS, math.nan)
    return {
        "fixations_per_min": ratio(len(found.durations_s), watching_s / 60),
        "fixation_mean_s": mean(found.durations_s),
        "saccade_mean": mean(found.saccade_degrees) * degree,
    }


def gaze_features(modality: Modality, data: Floats) -> Features:
    rate_hz, head = modality.rate_hz, rows_matching(modality.channels, HEAD)
    gaze = _trusted_gaze(modality, data)
    seen = _eyes_seen(modality, data, gaze)
    # A tracker that sends nothing during a blink was still tracking, and the person still watching.
    watching = seen.copy()
    for start, stop in _gaps(~seen, seen, rate_hz)[0].tolist():
        watching[start:stop] = True
    tracked = watching | np.isfinite(data).any(axis=0)
    in_view = np.isfinite(data[head[0]]) if head else tracked  # without the head too, the person has gone
    valid_share = ratio(seen.sum(), tracked.sum())
    unit = modality.units[_point_rows(modality)[0]]
    if is_head_worn(modality):
        fixations = dict.fromkeys(_FIXATIONS, math.nan)
    else:
        fixations = _fixation_features(gaze, unit, watching.sum() / rate_hz, rate_hz)
    features = {
        "valid_share": valid_share,
        "spread": spread(gaze),
        "speed": mean(length(np.diff(gaze))) * rate_hz,
        **fixations,
        **_blinks(~seen & in_view, seen, rate_hz),
    }
    if head:
        features["head_spread"] = spread(data[head])
        features["head_speed"] = mean(length(np.diff(data[head]))) * rate_hz or math.nan
    return features | {"rejected_share": 1 - valid_share}


def face_features(modality: Modality, data: Floats) -> Features:
    features = channel_features(modality, data)
    if lids := rows_matching(modality.channels, EYELIDS):
        closure = data[lids].mean(axis=0) if spread(data[lids]) > 0 else np.full(1, math.nan)
        features |= _blinks(closure > 0.5, closure <= 0.5, modality.rate_hz)
    return features
