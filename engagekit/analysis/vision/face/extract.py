"""``face extract``: videos to tables with a row per frame.

A video is measured a minute at a time. The minutes run in parallel, and those already done are kept if
the work is interrupted.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.analysis.tasks import Runner, resumable_beside
from engagekit.analysis.vision.cells import files_in
from engagekit.analysis.vision.face.measurements import Measurements
from engagekit.analysis.vision.face.tiles import Tile, read_tiles
from engagekit.analysis.vision.face.workers import read_part, run_parts
from engagekit.analysis.vision.face.writing import TableWriter
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import check_target, output
from engagekit.core.streams import Array
from engagekit.core.video import VIDEO_SUFFIXES, VideoReader

STRETCH_S = 60.0
MAX_HOURS = 48
_MEASURE = "engagekit.analysis.vision.face.measure:measure_stretch"


@dataclass(slots=True)
class Extraction:
    tables: list[dict[str, Any]] = field(default_factory=list)
    """For each: ``table``, ``video``, ``participant``, ``frames`` and ``frames_without_face``."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class MeasuredVideo:
    video: VideoReader
    tiles: Sequence[Tile]
    parts: Sequence[Path]

    def stretches(self) -> Iterator[dict[str, Array]]:
        """As ``measure_stretch`` gives them, with frames counted from the start of the video."""
        frames = 0
        for part in self.parts:
            stretch = read_part(part)
            yield stretch | {"frame": stretch["frame"] + frames}
            frames += int(stretch["frames"])

    def notes(self) -> Iterator[str]:
        """Raises ``InputError`` if there was nothing to measure."""
        parts = [read_part(part, "frames", "last_s", "damaged", "crowded") for part in self.parts]
        path, last_s = self.video.path, max(float(part["last_s"]) for part in parts)
        if not sum(part["frames"] for part in parts):
            raise InputError(f"No frame of {path} could be decoded. Repair it, or use another copy.")
        if damaged := sum(part["damaged"] for part in parts):
            yield f"{path}: {damaged} damaged frames have no row. Later frames keep their true time_s."
        if last_s < self.video.duration_s - 2:
            yield f"{path} was cut short: its frames end at {last_s:.1f} s of {self.video.duration_s:.1f} s."
        if (crowded := sum(part["crowded"] for part in parts)) > 2:  # the detector errs now and then
            yield (
                f"{path}: about {crowded} s show more faces than were followed, so a table may pass from one "
                "person to another. Separate them with --tiles."
            )


def measure_videos(
    videos: dict[Path, list[Tile]], measurements: Measurements, runner: Runner
) -> tuple[list[MeasuredVideo], list[str]]:
    """The videos that could be measured, and a sentence for each that could not."""
    opened, failures = {}, {}
    tasks: dict[tuple[Path, int], tuple[Any, ...]] = {}
    for path, tiles in videos.items():
        try:
            opened[path] = video = VideoReader(path)
            if video.duration_s > MAX_HOURS * 3600:
                raise InputError(f"{path} lasts over {MAX_HOURS} hours, the limit for a video. Split it.")
        except InputError as error:
            failures[path] = str(error)
            continue
        stretches = max(1, round(video.duration_s / STRETCH_S))
        edges_s = [number * STRETCH_S for number in range(stretches)] + [math.inf]
        for number, (start_s, end_s) in enumerate(pairwise(edges_s)):
            tasks[path, number] = path, start_s, end_s, measurements, tiles
    parts, reasons = run_parts(_MEASURE, tasks, runner)
    failures |= {path: reason for (path, _), reason in reasons.items()}
    by_video = defaultdict(list)
    for (path, _), part in parts.items():
        by_video[path].append(part)
    done = [
        MeasuredVideo(opened[path], videos[path], by_video[path]) for path in videos if path not in failures
    ]
    return done, list(dict.fromkeys(failures.values()))


def _write(
    measured: MeasuredVideo, measurements: Measurements, tables: dict[str, Path], draft: Path, out: Path
) -> list[dict[str, Any]]:
    """Write each participant's table under ``draft``, and describe it as it will lie under ``out``."""
    people = np.array([tile.participant for tile in measured.tiles])
    frames, faceless = Counter[str](), Counter[str]()
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(TableWriter(draft / table, measurements.columns))
            for name, table in tables.items()
        }
        for stretch in measured.stretches():
            for name, writer in writers.items():
                own = people[stretch["tile"]] == name
                values = stretch["values"][own]
                writer.write(stretch["frame"][own], stretch["time_s"][own], values)
                face = values[:, 0]  # 0 for none; a frame's further faces count on from 2
                frames[name] += int((face <= 1).sum())
                faceless[name] += int((face == 0).sum())
    return [
        {
            "table": out / table,
            "video": measured.video.path,
            "participant": name or None,
            "frames": frames[name],
            "frames_without_face": faceless[name],
        }
        for name, table in tables.items()
    ]


def _table_names(source: Path, videos: dict[Path, list[Tile]], ending: str) -> dict[Path, dict[str, Path]]:
    """Relative to the output: the source's own tree, or with tiles a folder for each participant."""
    names: dict[Path, dict[str, Path]] = {}
    taken: dict[str, Path] = {}
    for video, tiles in videos.items():
        relative = video.relative_to(source) if source.is_dir() else Path(video.name)
        people = [tile.participant for tile in tiles if tile.consent]
        names[video] = {p: (Path(p, video.name) if p else relative).with_suffix(ending) for p in people}
        for name in names[video].values():
            if (other := taken.setdefault(str(name).casefold(), video)) != video:
                raise InputError(f"{other} and {video} would both become {name}. Rename one of them.")
    return names


def extract(
    source: Path,
    out: Path,
    measurements: Measurements,
    *,
    tiles: Path | None = None,
    parquet: bool = False,
    jobs: int = 0,
    force: bool = False,
    progress: Progress = no_progress,
) -> Extraction:
    """One video gives the table ``out``. A folder, or a video with ``tiles``, gives a folder of tables."""
    paths = files_in(source, VIDEO_SUFFIXES, "videos")
    single = source.is_file() and not tiles
    if any(given.resolve().is_relative_to(out.resolve()) for given in (source, *paths, tiles or source)):
        raise InputError(f"Writing {out} would replace the input. Choose another name.")
    if single != (out.suffix.lower() in (".csv", ".parquet")):
        advice = "a name that ends in .csv or .parquet" if single else "the name of a folder for the tables"
        raise InputError(f"{out} does not fit this input. Give {advice}.")
    check_target(out, force=force)
    result = Extraction()
    videos, result.notes = read_tiles(tiles, paths) if tiles else ({path: [Tile()] for path in paths}, [])
    for path in paths:
        if not any(tile.consent for tile in videos[path]):
            result.failures.append(f"{tiles} has no tile with consent for {path.name}, so it was not read.")
            del videos[path]
    names = _table_names(source, videos, ".parquet" if parquet else ".csv")
    with resumable_beside(out, paths, jobs, progress) as runner:
        done, failures = measure_videos(videos, measurements, runner)
        result.failures += failures
        readable = []
        for measured in done:
            try:
                result.notes += measured.notes()
                readable.append(measured)
            except InputError as error:
                result.failures.append(str(error))
        if readable:
            with output(out, "face tables", paths, force=force) as draft:
                for number, measured in enumerate(readable):
                    progress(number, len(readable), "Writing tables")
                    tables = {"": Path()} if single else names[measured.video.path]
                    result.tables += _write(measured, measurements, tables, draft.path, out)
                named = {table["participant"] for table in result.tables}
                draft.participants = None if None in named else named
            result.notes += draft.notes
    if not readable:
        raise InputError("\n".join(result.failures))
    return result
