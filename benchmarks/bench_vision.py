"""Face extraction against a bare MediaPipe loop, and the fast paths of the DAiSEE and OPEN methods.

It needs the models that ``python -m tests.support.fetch_models`` fetches. ``--full`` lets CatBoost run
its published 1000 iterations, which takes many minutes. ``--limbs`` measures only extraction with hands,
body and emotions, on a shorter clip, in under a minute.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.common import REFERENCE, Figure, cpu_seconds, process_cost, show
from engagekit.analysis.vision.face.workers import silence_native_logs
from tests.support.fetch_models import FOLDER
from tests.support.videos import frames_of, write_video

BARE_LOOP = """
import os, sys, cv2, mediapipe
from mediapipe.tasks.python import BaseOptions, vision
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
options = vision.FaceLandmarkerOptions(
    BaseOptions(sys.argv[2]), vision.RunningMode.VIDEO,
    output_face_blendshapes=True, output_facial_transformation_matrixes=True)
video = cv2.VideoCapture(sys.argv[1])
with vision.FaceLandmarker.create_from_options(options) as landmarker:
    for number in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT))):
        rgb = cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB)
        landmarker.detect_for_video(mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb), number * 33)
"""


def clip(path: Path, seconds: int) -> Path:
    """A real 640 x 480 clip at 30 fps, played forwards and backwards."""
    frames = frames_of(REFERENCE / "data/faces/hands_body.mkv")
    return write_video(path, list(islice(cycle(frames + frames[::-1]), 30 * seconds)), crf="26")


def extraction(scratch: Path, seconds: int) -> Iterator[Figure]:
    video = clip(scratch / f"{seconds}.mp4", seconds)
    command = "-m", "engagekit", "face", "extract", video, "-o", video.with_suffix(".csv"), "--models", FOLDER
    ours_s, _, _ = process_cost(*command, "--jobs", 1)
    bare_s, _, _ = process_cost("-c", BARE_LOOP, video, FOLDER / "face_landmarker.task")
    yield Figure(
        f"`face extract`, {seconds} s of 640 x 480 to CSV with landmarks, whole command",
        f"{ours_s:.1f} s CPU, {seconds / ours_s:.1f}x real time, {ours_s / bare_s:.2f}x the bare loop",
        f"bare MediaPipe loop, keeping nothing: {bare_s:.1f} s",
        ">= 3x real time, <= 1.25x",
        seconds / ours_s >= 3 and ours_s <= 1.25 * bare_s,
    )


def extraction_with_limbs(scratch: Path, seconds: int) -> Iterator[Figure]:
    """One stretch, so one process. The target is in wall time, and needs two free cores."""
    video = clip(scratch / "limbs.mp4", seconds)
    command = "-m", "engagekit", "face", "extract", video, "-o", video.with_suffix(".csv"), "--models", FOLDER
    cpu_s, wall_s, peak_mb = process_cost(*command, "--hands", "--body", "--emotions", "fer")
    yield Figure(
        f"`face extract --hands --body --emotions fer`, {seconds} s of 640 x 480, whole command",
        f"{wall_s:.1f} s wall, {seconds / wall_s:.2f}x real time; {cpu_s:.1f} s CPU, {peak_mb:.0f} MB",
        "",
        ">= 1.5x real time on two cores",
        seconds / wall_s >= 1.5,
    )


def _daisee_costs(video: Path) -> tuple[float, float, bool]:
    from engagekit.analysis.vision.daisee.recipe import Recipe
    from engagekit.analysis.vision.face.measure import clip_emotions
    from engagekit.analysis.vision.face.measurements import choose_measurements

    files, costs_s, features = choose_measurements(emotions="fer", models=FOLDER), [], []
    assert files.emotions
    for kept in (range(0, 300, 30), None):

        def run(kept: range | None = kept) -> None:
            features.append(clip_emotions(video, files.face, files.emotions, kept)["emotions"])

        costs_s.append(cpu_seconds(run, 2))
    ours, every = Recipe().pipeline()[:5].transform([features[0], features[-1]])
    return *costs_s, bool(np.array_equal(ours, every))


def daisee(scratch: Path) -> Iterator[Figure]:
    with ProcessPoolExecutor(1, get_context("spawn"), silence_native_logs) as child:
        ours_s, every_s, same = child.submit(_daisee_costs, clip(scratch / "clip.mp4", 10)).result()
    yield Figure(
        "DAiSEE features of a 10 s clip (fer model)",
        f"{ours_s:.2f} s CPU, {every_s / ours_s:.1f}x faster, {'same' if same else 'DIFFERENT'} features",
        f"every stage on every frame: {every_s:.2f} s",
        ">= 2x, identical",
        same and every_s >= 2 * ours_s,
    )


def open_models(iterations: int, trained: int = 100, tested: int = 400) -> Iterator[Figure]:
    """Made-up series of the paper's shape (31 x 80): random walks, with a brief sway in half of them."""
    from engagekit.analysis.vision.open.detector import DetectorSettings
    from engagekit.analysis.vision.open.evaluation import make_detector
    from engagekit.analysis.vision.open.samples import LabelledSamples, Sampling, Series

    random, count = np.random.default_rng(0), trained + tested
    values = 0.2 * random.normal(size=(count, 80, 31)).cumsum(axis=1) + random.normal(size=(count, 1, 31))
    labels = np.arange(count) % 2
    for row in np.flatnonzero(labels):
        start = random.integers(56)
        values[row, start : start + 24, :6] += 0.5 * np.sin(np.arange(24) * np.pi / 6)[:, None]
    calm, rows = np.ones(count, int), np.arange(count)
    samples = LabelledSamples(
        Series.of(list(values)), rows, labels, calm, labels, Sampling(), "eg-hp-va-au", ""
    )

    def run(settings: DetectorSettings) -> tuple[float, float]:
        start_s = time.process_time()
        detector = make_detector(settings)
        detector.fit(samples.take(rows[:trained]))
        predicted = detector.predict(samples.take(rows[trained:]))
        return time.process_time() - start_s, (predicted.rating == labels[trained:]).mean()

    for model in ("minirocket", "rocket"):  # compile first
        run(DetectorSettings(model, kernels=84, iterations=1))
    (ours_s, ours), (paper_s, paper) = (
        run(DetectorSettings()),
        run(DetectorSettings("rocket", iterations=iterations)),
    )
    yield Figure(
        f"OPEN: fit {trained} and predict {tested} made-up samples",
        f"MiniRocket, linear: {ours_s:.2f} s CPU, {paper_s / ours_s:.0f}x faster, accuracy {ours:.3f}",
        f"ROCKET, CatBoost with {iterations} of 1000 iterations: {paper_s:.0f} s, accuracy {paper:.3f}",
        ">= 20x",
        paper_s >= 20 * ours_s,
    )


def measure(full: bool = False) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        for seconds in (10, 60, 300) if full else (60,):
            yield from extraction(Path(scratch), seconds)
        yield from extraction_with_limbs(Path(scratch), 60)
        yield from daisee(Path(scratch))
    yield from open_models(1000 if full else 20)


if __name__ == "__main__":
    if "--limbs" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            show(extraction_with_limbs(Path(folder), 45))
    else:
        show(measure(full="--full" in sys.argv))
