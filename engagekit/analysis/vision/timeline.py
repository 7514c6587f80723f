"""Engagement over time from a trained camera model: for a video, a frame table, or a live camera."""

import json
import math
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.tasks import resumable
from engagekit.analysis.vision.face.extract import MAX_HOURS, measure_videos
from engagekit.analysis.vision.face.measurements import Measurements
from engagekit.analysis.vision.face.reading import TABLE_ENDINGS, Frames, frames_of, read_frames
from engagekit.analysis.vision.face.tiles import Tile
from engagekit.analysis.vision.trained import CameraModel, load_camera_model
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array, Floats
from engagekit.devices.child import Parent
from engagekit.devices.webcam import run_without_rig

_BATCH = 256
MIN_EVERY_S = 0.1
_LAST_FRAME_S = 0.25  # the last frame lasts a moment too


def _frames(times_s: Floats, values: Array, measurements: Measurements, where: object) -> Frames:
    return frames_of(
        pd.DataFrame(np.column_stack([times_s, values]), columns=["time_s", *measurements.columns]), where
    )


def _state(score: float) -> str:
    if math.isnan(score):
        return "no face"
    return "engaged" if score > 0.5 else "not engaged"


def estimates(
    model: CameraModel, times_s: Floats, values: Array, starts_s: Sequence[float]
) -> list[dict[str, Any]]:
    """Each has ``start_s``, ``end_s``, the score ``engaged`` (NaN without a face) and a ``state``."""
    scores = np.full(len(starts_s), np.nan)
    samples = ((i, model.sample(times_s, values, start_s)) for i, start_s in enumerate(starts_s))
    usable = ((i, sample) for i, sample in samples if sample is not None)
    while batch := dict(islice(usable, _BATCH)):
        scores[list(batch)] = model.engaged(list(batch.values()))
    ahead_s = model.seconds if model.ahead else 0.0
    return [
        {
            "start_s": round(start_s + ahead_s, 3),
            "end_s": round(start_s + (ahead_s + model.seconds), 3),
            "engaged": round(score, 4),
            "state": _state(score),
        }
        for start_s, score in zip(starts_s, scores.tolist(), strict=True)
    ]


def _check_spacing(every_s: float) -> None:
    if not every_s >= MIN_EVERY_S:
        raise InputError(f"--every is {every_s:g}. Give at least {MIN_EVERY_S} seconds.")


def timeline(
    model_path: Path,
    source: Path,
    *,
    every_s: float | None = None,
    emotions: str | None = None,
    models: Path | None = None,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Result:
    """Estimates for one person's video or frame table, by default without overlap."""
    model = load_camera_model(model_path)
    every_s = model.seconds if every_s is None else every_s
    _check_spacing(every_s)
    notes: list[str] = []
    if source.name.lower().endswith(TABLE_ENDINGS):
        frames = read_frames(source)
        times_s, values = frames.times_s, model.values(frames)
    else:
        measurements = model.measurements(emotions, models)
        with resumable(str(source.resolve()), jobs=jobs, progress=progress) as runner:
            done, failures = measure_videos({source: [Tile()]}, measurements, runner)
            if failures:
                raise InputError(failures[0])
            notes += done[0].notes()
            parts = (
                _frames(part["time_s"], part["values"], measurements, source) for part in done[0].stretches()
            )
            measured = [(part.times_s, model.values(part)) for part in parts]
        times_s, values = (np.concatenate(arrays) for arrays in zip(*measured, strict=True))
    span_s = float(times_s[-1] - times_s[0])
    length_s = span_s + _LAST_FRAME_S
    if not model.seconds <= length_s <= MAX_HOURS * 3600:
        raise InputError(
            f"{source} lasts {span_s:.1f} s. This model needs from {model.seconds:g} s to {MAX_HOURS} hours."
        )
    starts_s = (times_s[0] + np.arange(0, length_s - model.seconds + 1e-9, every_s)).tolist()
    rows = estimates(model, times_s, values, starts_s)
    return camera_result("timeline", source=source.name, model=model_path.name, estimates=rows, notes=notes)


def _follow(
    parent: Parent, path: Path, measurements: Measurements, camera: int | Path, every_s: float, seconds: float
) -> None:
    """The child process of :func:`live`."""
    from engagekit.analysis.vision.face.measure import Measurer, finish
    from engagekit.devices.webcam.camera import live_frames

    model = load_camera_model(path)
    times_s: list[float] = []
    rows: list[Array] = []

    def estimate(start_s: float) -> dict[str, Any]:
        frames = _frames(np.array(times_s), finish(rows), measurements, "The camera's table")
        return estimates(model, frames.times_s, model.values(frames), [start_s])[0]

    model.warm_up()
    first_s, due_s = None, model.seconds
    with Measurer(measurements) as measurer, live_frames(camera, parent.stopping) as frames:
        for _, (taken_s, rgb) in frames:
            first_s = taken_s if first_s is None else first_s
            now_s = taken_s - first_s
            times_s.append(now_s)
            rows.append(measurer.rows(rgb, now_s))
            if now_s >= due_s:
                due_s += (now_s - due_s) // every_s * every_s  # skip what a stall made late
                parent.deliver("estimate", json.dumps(estimate(due_s - model.seconds)).encode())
                due_s += every_s
            if now_s >= seconds:
                return
            while times_s[0] < now_s - model.seconds - 1:
                del times_s[0], rows[0]


def live(
    model_path: Path,
    on_estimate: Callable[[dict[str, Any]], object],
    *,
    camera: int | Path = 0,
    every_s: float = 1.0,
    seconds: float = math.inf,
    emotions: str | None = None,
    models: Path | None = None,
) -> None:
    """Estimate from a camera, or a video played in real time, for ``seconds``. No frame is stored."""
    _check_spacing(every_s)
    measurements = load_camera_model(model_path).measurements(emotions, models)
    arguments = model_path, measurements, camera, every_s, seconds
    run_without_rig(
        "The live estimate", _follow, *arguments, deliver=lambda _, text: on_estimate(json.loads(text))
    )
