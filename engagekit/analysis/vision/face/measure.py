"""Measuring frames. Import this only in a child process: it loads MediaPipe and OpenCV."""

from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engagekit.analysis.vision.face.columns import DERIVED, EMOTIONS, derive
from engagekit.analysis.vision.face.emotions import emotion_reader
from engagekit.analysis.vision.face.measurements import EmotionModel, Measurements
from engagekit.analysis.vision.face.tiles import Tile, crop
from engagekit.core.streams import Array
from engagekit.core.video import VideoReader
from engagekit.devices.webcam.channels import FACE
from engagekit.devices.webcam.landmarker import BodyTracker, FaceSpotter, FaceTracker, HandTracker

_LEAD_IN_S = 0.3
"""Tracking starts this long before a stretch, so that the trackers have settled when it begins."""
_FACE = slice(3, 3 + len(FACE))
_DERIVED = slice(_FACE.stop, _FACE.stop + len(DERIVED))
_PICTURES_AHEAD = 6
"""How far decoding may run ahead of the slowest tracker."""
_THREADS = {part: ThreadPoolExecutor(1, part) for part in ("face", "hands", "body")}
"""A tracker uses only one core, so they work side by side. One thread each keeps its frames in order, and
lets all tiles share the emotion model."""


class Measuring(NamedTuple):
    """One picture that the trackers are working on."""

    faces: Future[Array]
    limbs: Sequence[Future[Array]]

    def rows(self) -> Array:
        """Waits for them. A row for each face, or one with ``face`` 0. :func:`finish` fills in the rest."""
        rows = self.faces.result()
        if self.limbs:
            limbs = np.concatenate([points.result().ravel() for points in self.limbs])
            rows[0, -len(limbs) :] = limbs
        return rows


class Measurer(ExitStack):
    """Follows the people in one picture over time."""

    def __init__(self, measurements: Measurements) -> None:
        super().__init__()
        self._measurements, self._width = measurements, len(measurements.columns)
        self._emotions = emotion_reader(measurements.emotions) if measurements.emotions else None
        self._faces = self.enter_context(closing(FaceTracker(measurements.face, faces=measurements.faces)))
        self._limbs: dict[str, HandTracker | BodyTracker] = {}
        if measurements.hands:
            self._limbs["hands"] = self.enter_context(closing(HandTracker(measurements.hands)))
        if measurements.body:
            self._limbs["body"] = self.enter_context(closing(BodyTracker(measurements.body)))
        self._latest: list[Future[Array]] = []
        self.callback(lambda: wait(self._latest))  # before any tracker is closed

    def start(self, rgb: Array, time_s: float) -> Measuring:
        """Hand the next picture to the trackers, without waiting for them."""
        rgb = np.ascontiguousarray(rgb)
        faces = _THREADS["face"].submit(self._face_rows, rgb, time_s)
        limbs = [_THREADS[part].submit(tracker.find, rgb, time_s) for part, tracker in self._limbs.items()]
        self._latest = [faces, *limbs]
        return Measuring(faces, limbs)

    def rows(self, rgb: Array, time_s: float) -> Array:
        return self.start(rgb, time_s).rows()

    def _face_rows(self, rgb: Array, time_s: float) -> Array:
        faces = self._faces.find(rgb, time_s)
        rows = np.full((max(1, len(faces)), self._width), np.nan, np.float32)
        rows[:, :3] = 0, rgb.shape[1], rgb.shape[0]
        for number, face in enumerate(faces):
            rows[number, 0], rows[number, _FACE] = number + 1, face.values
            parts = [self._emotions.read(rgb, face.points_px)] if self._emotions else []
            if self._measurements.landmarks:
                parts.append(face.points_px.ravel())
            if parts:
                further = np.concatenate(parts)
                rows[number, _DERIVED.stop : _DERIVED.stop + len(further)] = further
        return rows


def finish(rows: Sequence[Array]) -> Array:
    table = np.concatenate(rows)
    table[:, _DERIVED] = derive(table[:, _FACE])
    return table


def measure_stretch(
    path: Path, start_s: float, end_s: float, measurements: Measurements, tiles: Sequence[Tile]
) -> dict[str, Array]:
    """For each row its ``values``, ``tile``, ``time_s`` and ``frame`` (from 0 in this stretch)."""
    video = VideoReader(path)
    measurers: dict[int, Measurer] = {}
    rows = [np.empty((0, len(measurements.columns)), np.float32)]
    places: list[tuple[int, float, int]] = []
    frames, last_s, crowded, next_count_s = 0, 0.0, 0, start_s
    under_way: deque[tuple[int, float, int, Measuring]] = deque()

    def collect(leaving: int) -> None:
        while len(under_way) > leaving:
            index, time_s, frame, measuring = under_way.popleft()
            found = measuring.rows()
            if time_s >= start_s:
                rows.append(found)
                places.extend([(index, time_s, frame)] * len(found))

    with ExitStack() as stack:
        spotter = stack.enter_context(closing(FaceSpotter(measurements.face, least_confidence=0.7)))
        for time_s, rgb in video.frames(max(0.0, start_s - _LEAD_IN_S), end_s):
            counting_faces = time_s >= next_count_s  # once a second
            for index, tile in enumerate(tiles):
                if tile.consent and tile.shown_at(time_s):
                    if index not in measurers:
                        measurers[index] = stack.enter_context(Measurer(measurements))
                    picture = crop(rgb, tile, tiles, time_s)
                    under_way.append((index, time_s, frames, measurers[index].start(picture, time_s)))
                    if counting_faces and len(spotter.find(picture)) > measurements.faces:
                        crowded += 1
                elif index in measurers:
                    measurers.pop(index).close()
            if counting_faces:
                next_count_s = time_s + 1
            if time_s >= start_s:
                frames += 1
            last_s = time_s
            collect(leaving=_PICTURES_AHEAD)
        collect(leaving=0)
    tile_of_row, times_s, frame = np.array(places, float).reshape(-1, 3).T
    return {
        "values": finish(rows),
        "tile": tile_of_row.astype(int),
        "time_s": times_s,
        "frame": frame.astype(int),
        "frames": np.array(frames),
        "last_s": np.array(last_s),
        "crowded": np.array(crowded),
        "damaged": np.array(sum(start_s <= max(at_s, 0) < end_s for at_s in video.damaged_s)),
    }


def clip_emotions(
    path: Path, face_model: Path, model: EmotionModel, kept: Collection[int] | None, evenly: int = 0
) -> dict[str, Array]:
    """For a DAiSEE clip: ``emotions`` has a row for each frame with a face, NaN unless it will be kept.

    Those are the face frames numbered in ``kept`` (None for all) and ``evenly`` evenly spaced ones. Only
    the quick face detector sees every frame. No stage remembers earlier frames, so a row is the same
    whichever others are computed.
    """
    if evenly and kept is not None:
        count = len(clip_emotions(path, face_model, model, ())["emotions"])
        kept = {*kept, *(index * count // evenly for index in range(evenly))}
    reader = emotion_reader(model)
    rows: list[Array] = []
    skipped = np.full(len(EMOTIONS), np.nan, np.float32)
    with (
        closing(FaceSpotter(face_model)) as spotter,
        closing(FaceTracker(face_model, tracking=False)) as tracker,
    ):
        for _, rgb in VideoReader(path).frames():
            if not (boxes := spotter.find(rgb)):
                continue
            if kept is None or len(rows) in kept:
                faces = tracker.find(rgb)
                rows.append(reader.read(rgb, faces[0].points_px if faces else boxes[0])[: len(EMOTIONS)])
            else:
                rows.append(skipped)
    return {"emotions": np.array(rows, np.float32).reshape(-1, len(EMOTIONS))}
