"""Natural stopping points: how often they fall between sentences, and how long planning takes.

Needs espeak-ng. The 720p lecture is generated once and kept in the temporary folder.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.common import Figure, cpu_seconds, process_cost, show
from engagekit.probes.plan.audio import find_pauses, listen
from engagekit.probes.plan.choose import Hints, choose_probes
from tests.support import speech

SECONDS = 600
VOICES = (("en-us", 165), ("en-gb+f3", 150), ("en-gb-scotland+m3", 185), ("en-us+f2", 175))
CONDITIONS = {
    "clean": lambda voice, seed: voice,
    "white noise, 10 dB SNR": lambda voice, seed: speech.mixed(voice, speech.noise(len(voice), seed), 10),
    "pink noise, 10 dB SNR": lambda voice, seed: speech.mixed(
        voice, speech.noise(len(voice), seed, True), 10
    ),
    "pink noise, 0 dB SNR": lambda voice, seed: speech.mixed(voice, speech.noise(len(voice), seed, True), 0),
    "music 15 dB below": lambda voice, seed: speech.mixed(voice, speech.music(len(voice), seed), 15),
    "music 6 dB below": lambda voice, seed: speech.mixed(voice, speech.music(len(voice), seed), 6),
    "40 dB quieter": lambda voice, seed: voice / 100,
}
HESITANT = {"sentence_gap_s": (0.35, 1.0), "clause_gap_s": (0.1, 0.8)}


def _placement(name: str, disturb, lectures: int, first_seed: int, **gaps_s) -> Figure:
    ours, fixed = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + lectures):
            voice, gaps = speech.speech(SECONDS, seed, *VOICES[seed % len(VOICES)], **gaps_s)
            sound = listen(speech.write_sound(Path(folder) / "a.wav", disturb(voice, seed)), SECONDS)
            stops = choose_probes(Hints(SECONDS, find_pauses(sound.change)), 60, 44)
            ours += list(speech.in_gaps([stop.time_s for stop in stops], gaps))
            fixed += list(speech.in_gaps(range(60, SECONDS, 60), gaps))
    judged = not gaps_s and (name == "clean" or "10 dB" in name)
    return Figure(
        f"Probes in a sentence gap, {name}",
        f"{sum(ours)} of {len(ours)} ({np.mean(ours):.0%})",
        f"fixed 60 s: {np.mean(fixed):.0%}",
        "95%" if judged else "",
        bool(np.mean(ours) >= 0.95) if judged else None,
    )


def _lecture() -> Path:
    path = Path(tempfile.gettempdir()) / "engagekit-bench-lecture.mp4"
    if not path.exists():
        voice, gaps = speech.speech(SECONDS, 99)
        unfinished = path.with_name(f"unfinished-{path.name}")
        speech.write_video(unfinished, SECONDS, voice, gaps[3::4, 1], (1280, 720), 30, preset="superfast")
        unfinished.replace(path)
    return path


def _decode_all(path: Path) -> None:
    with av.open(str(path)) as container:
        for _ in container.decode():
            pass


def measure(full: bool = False) -> Iterator[Figure]:
    lectures = 20 if full else 4
    for name, disturb in CONDITIONS.items():
        yield _placement(name, disturb, lectures, 100)
    yield _placement("a hesitant speaker", CONDITIONS["clean"], lectures, 100, **HESITANT)
    lecture = _lecture()
    cpu_s, wall_s, peak_mb = process_cost("-m", "engagekit", "plan", lecture, "--json")
    yield Figure(
        "`plan` on a 10-minute 720p lecture, whole process",
        f"{cpu_s:.1f} s CPU, {wall_s:.1f} s wall, {peak_mb:.0f} MB",
        f"only decoding every frame: {cpu_seconds(lambda: _decode_all(lecture), 1):.1f} s CPU",
        "10 s",
        cpu_s <= 10,
    )


if __name__ == "__main__":
    show(measure(full="--full" in sys.argv))
