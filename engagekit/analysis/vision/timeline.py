"""Engagement over time from a trained camera model: for videos, frame tables, or a live camera."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.tasks import resumable, resumable_beside
from engagekit.analysis.vision.cells import files_in
from engagekit.analysis.vision.face.extract import MAX_HOURS, MeasuredVideo, measure_videos
from engagekit.analysis.vision.face.measurements import Measurements
from engagekit.analysis.vision.face.reading import TABLE_ENDINGS, Frames, frames_of, read_frames
from engagekit.analysis.vision.face.tiles import Tile
from engagekit.analysis.vision.trained import CameraModel, load_camera_model
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import check_target, output
from engagekit.core.streams import Array, Floats
from engagekit.core.tables import write_table
from engagekit.core.text import counted
from engagekit.core.video import VIDEO_SUFFIXES
from engagekit.devices.child import Parent
from engagekit.devices.webcam import run_without_rig

ENDINGS = (".csv", ".html", ".json")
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
    every_s = _spacing(model, every_s)
    if _is_table(source):
        return _timeline_of(model, model_path, source, every_s)
    measurements = model.measurements(emotions, models)
    with resumable(str(source.resolve()), jobs=jobs, progress=progress) as runner:
        done, failures = measure_videos({source: [Tile()]}, measurements, runner)
        if failures:
            raise InputError(failures[0])
        return _timeline_of(model, model_path, source, every_s, (done[0], measurements))


@dataclass(slots=True)
class Timelines:
    written: list[dict[str, Any]] = field(default_factory=list)
    """For each: ``timeline``, ``source``, ``estimates`` and ``estimates_without_face``."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def timelines(
    model_path: Path,
    folder: Path,
    out: Path,
    *,
    ending: str = ".csv",
    every_s: float | None = None,
    emotions: str | None = None,
    models: Path | None = None,
    jobs: int = 0,
    force: bool = False,
    progress: Progress = no_progress,
) -> Timelines:
    """A timeline in ``out`` for each video in ``folder``, in the same tree. Without videos, for each table.

    One that fails is named among the failures, and costs no other.
    """
    model = load_camera_model(model_path)
    every_s = _spacing(model, every_s)
    found = files_in(folder, (*VIDEO_SUFFIXES, *TABLE_ENDINGS), "videos or frame tables")
    videos = [path for path in found if not _is_table(path)]
    names = _output_names(folder, videos or found, out, ending)
    check_target(out, force=force)
    result = Timelines()
    if videos and (tables := len(found) - len(videos)):
        result.notes.append(f"{folder} holds videos, so its {counted(tables, 'table')} went unread.")
    made: dict[Path, Result] = {}

    def add(source: Path, measured: tuple[MeasuredVideo, Measurements] | None = None) -> None:
        progress(len(made), len(names), "Estimating")
        try:
            made[source] = _timeline_of(model, model_path, source, every_s, measured)
        except InputError as error:
            result.failures.append(str(error) if str(source) in str(error) else f"{source}: {error}")

    with resumable_beside(out, list(names), jobs, progress) as runner:
        if videos:
            measurements = model.measurements(emotions, models)
            done, result.failures = measure_videos({path: [Tile()] for path in videos}, measurements, runner)
            for video in done:
                add(video.video.path, (video, measurements))
        else:
            for table in found:
                add(table)
        if made:
            with output(out, "camera results", [*made, model_path], force=force) as draft:
                for source, one in made.items():
                    (draft.path / names[source]).parent.mkdir(parents=True, exist_ok=True)
                    _write(one, draft.path / names[source])
                    result.written.append(_described(one, source, out / names[source]))
                    result.notes += one.notes()
            result.notes += draft.notes
    if not made:
        raise InputError("\n".join(result.failures))
    return result


def _output_names(folder: Path, sources: Sequence[Path], out: Path, ending: str) -> dict[Path, Path]:
    """Relative to ``out``."""
    if out.suffix.lower() in ENDINGS:
        raise InputError(f"{folder} gives a timeline for each of its files. Give -o the name of a folder.")
    if folder.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} and {folder} lie one inside the other. Write the timelines elsewhere.")
    names: dict[Path, Path] = {}
    taken: dict[str, Path] = {}
    for source in sources:
        relative = source.relative_to(folder)
        packed = relative.suffix.lower() in (".gz", ".xz")
        names[source] = name = (relative.with_suffix("") if packed else relative).with_suffix(ending)
        if (other := taken.setdefault(str(name).casefold(), source)) != source:
            raise InputError(f"{other} and {source} would both become {name}. Rename one of them.")
    return names


def _write(result: Result, path: Path) -> None:
    if path.suffix == ".csv":
        write_table(pd.DataFrame(result["estimates"]), path)
    else:
        path.write_text(result.to_html(), encoding="utf-8")


def _described(result: Result, source: Path, path: Path) -> dict[str, Any]:
    rows = result["estimates"]
    faceless = sum(math.isnan(row["engaged"]) for row in rows)
    return {"timeline": path, "source": source, "estimates": len(rows), "estimates_without_face": faceless}


def _is_table(source: Path) -> bool:
    return source.name.lower().endswith(TABLE_ENDINGS)


def _spacing(model: CameraModel, every_s: float | None) -> float:
    every_s = model.seconds if every_s is None else every_s
    _check_spacing(every_s)
    return every_s


def _timeline_of(
    model: CameraModel,
    model_path: Path,
    source: Path,
    every_s: float,
    measured: tuple[MeasuredVideo, Measurements] | None = None,
) -> Result:
    """``source`` is a frame table, unless it was ``measured``."""
    notes: list[str] = []
    parts: Iterable[Frames]
    if measured is None:
        parts = [read_frames(source)]
    else:
        video, measurements = measured
        notes += video.notes()
        parts = (_frames(part["time_s"], part["values"], measurements, source) for part in video.stretches())
    arrays = [(part.times_s, model.values(part)) for part in parts]
    times_s, values = (np.concatenate(column) for column in zip(*arrays, strict=True))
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
