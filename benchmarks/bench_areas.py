"""Areas of interest on real gaze against two experts' fixations (Lund 2013), and what scrubbing costs.

Each picture that a held-out viewer saw is parted into nine areas. The experts' figures come from their labels
by the plain definitions below, and ours from the samples alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pandas as pd

from benchmarks.bench_gaze import LUND, PIXELS_PER_DEGREE
from benchmarks.common import REFERENCE, Figure, cpu_seconds, show
from engagekit.analysis.gaze.areas import AreaShape, rectangle_between
from engagekit.analysis.gaze.heat import heat_map
from engagekit.analysis.gaze.metrics import measure_area
from engagekit.analysis.gaze.viewings import GazeViewing, session_gaze
from engagekit.core import catalog
from engagekit.core.arrays import runs
from engagekit.core.events import Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import StreamInfo
from engagekit.devices.person import Person

_SCREEN_PX = np.array([1024, 768])
_CELLS = list(product(range(3), repeat=2))
_FIXATION_OR_PURSUIT = 1, 4


def _viewing(pixels: np.ndarray, rate_hz: float) -> GazeViewing:
    seconds, values = len(pixels) / rate_hz, np.zeros((len(pixels), len(catalog.GAZE)))
    values[:, 0], values[:, 1:3] = 3, pixels
    screen = {"screen_px": _SCREEN_PX.tolist(), "screen_size_m": [0.38, 0.3], "viewing_distance_m": 0.67}
    events = [
        Event(0.0, "session_start", screen),
        Event(0.0, "picture", {"video": "v", "rect_px": [0, 0, *_SCREEN_PX.tolist()]}),
        Event(0.0, "video_start", {"video": "v", "position_s": 0, "duration_s": seconds}),
        Event(seconds, "video_end", {"video": "v", "position_s": seconds}),
    ]
    info = StreamInfo("webcam_gaze", "Gaze", catalog.GAZE, rate_hz)
    return session_gaze(
        [Recording([Stream(info, np.arange(len(pixels)) / rate_hz, values)], events)]
    ).viewings[0]


def _area(across: int, down: int) -> list[AreaShape]:
    return [
        AreaShape("a", rectangle_between((across / 3, down / 3), ((across + 1) / 3, (down + 1) / 3)), True)
    ]


def _by_labels(pixels: np.ndarray, labels: np.ndarray, rate_hz: float) -> Iterator[tuple[float, ...]]:
    """For each cell: looked, first fixation, total fixation length and visits."""
    found = sorted(span for label in _FIXATION_OR_PURSUIT for span in runs(labels == label).tolist())
    found = [(first, stop) for first, stop in found if stop - first >= 0.1 * rate_hz]
    cells = [tuple(np.floor(3 * np.nanmean(pixels[a:b], axis=0) / _SCREEN_PX)) for a, b in found]
    for cell in _CELLS:
        inside = [span for span, its in zip(found, cells, strict=True) if its == cell]
        visits = sum(its == cell for its, _ in groupby(cells))
        first_s = inside[0][0] / rate_hz if inside else np.nan
        yield bool(inside), first_s, sum(stop - first for first, stop in inside) / rate_hz, visits


def _ours(pixels: np.ndarray, rate_hz: float) -> Iterator[tuple[float, ...]]:
    viewing = _viewing(pixels, rate_hz)
    for cell in _CELLS:
        found = measure_area(viewing, _area(*cell))
        yield found.looked, found.first_fixation_s, found.fixation_s, found.visits


def _agreement(one: np.ndarray, other: np.ndarray) -> str:
    given = np.isfinite(one[:, 0])
    both = (one[:, 0] == 1) & (other[:, 0] == 1)
    first_s, total_s, visits = np.abs(one - other)[both, 1:].T
    return (
        f"given for {given.sum()} of {len(one)} areas; "
        f"looked agrees in {(one[:, 0] == other[:, 0])[given].mean():.1%}; "
        f"of {both.sum()} looked at, first fixation within 0.1 s in {(first_s <= 0.1).mean():.0%}, "
        f"total fixation off by {np.median(total_s):.2f} s (median), "
        f"visits equal in {(visits == 0).mean():.0%}"
    )


def _on_real_gaze() -> Iterator[Figure]:
    table = pd.read_csv(REFERENCE / LUND)
    table = table[table.viewer.isin(sorted(set(table.viewer))[1::2]) & (table.kind == "img")]
    found: dict[str, list[tuple[float, ...]]] = {name: [] for name in ("MN", "RA", "native", "webcam")}
    random = np.random.default_rng(0)
    for (*_, rate_hz), rows in table.groupby(["viewer", "stimulus", "fs"]):
        pixels = rows[["x", "y"]].to_numpy()
        found["MN"] += _by_labels(pixels, rows.label_mn.to_numpy(), rate_hz)
        found["RA"] += _by_labels(pixels, rows.label_ra.to_numpy(), rate_hz)
        found["native"] += _ours(pixels, rate_hz)
        slow = pixels[np.arange(0, len(pixels), rate_hz / 30).astype(int)]
        found["webcam"] += _ours(slow + random.normal(0, 0.5 * PIXELS_PER_DEGREE, slow.shape), 30)
    expert = np.array(found["MN"], float)
    titles = {"RA": "the other expert", "native": "native rate", "webcam": "30 Hz, 0.5° of noise"}
    for name, title in titles.items():
        yield Figure(f"Areas against expert MN: {title}", _agreement(np.array(found[name], float), expert))


def _speed() -> Iterator[Figure]:
    pixels = Person(0).gaze(np.arange(600 * 30) / 30) * _SCREEN_PX
    first = _viewing(pixels, 30)
    group = [replace(first, participant=f"P{number}") for number in range(40)]
    works = {
        "Fixations and path of one person's 10 min": lambda: _viewing(pixels, 30),
        "Heat map of 40 people, trailing 2 s": lambda: heat_map(group, 16 / 9, 300, 302).colours(),
        "Heat map of 40 people, all 10 min": lambda: heat_map(group, 16 / 9).colours(),
        "One area for 40 people, 10 min": lambda: [measure_area(each, _area(1, 1)) for each in group],
    }
    for what, work in works.items():
        yield Figure(what, f"{1000 * cpu_seconds(work):.1f} ms")


def measure() -> Iterator[Figure]:
    yield from _speed()
    yield from _on_real_gaze()


if __name__ == "__main__":
    show(measure())
