"""The study app: does it stop on the cue's frame, how soon is it up, and what does a session cost?"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QEventLoop, QTimer

from benchmarks.common import Figure, show
from engagekit.app.application import application
from engagekit.app.console.autopilot import Autopilot, press
from engagekit.app.console.console import Console
from engagekit.core.event_kinds import VideoEnd
from engagekit.core.events import probes_of
from engagekit.devices.registry import STUDY_DEVICES
from engagekit.probes.simulate.lecture import make_lecture
from engagekit.probes.study.document import save_study
from engagekit.sync.quality.gaps import gaps_of
from engagekit.sync.reading import read_recording
from tests.support.studies import shown_frame

FPS = 30
PROBES = 100
_FIRST_PAINT = """
import os, sys
from PyQt6.QtWidgets import QMainWindow
QMainWindow.paintEvent = lambda *_: os._exit(0)
from engagekit.cli import main
main()
"""


def _wait(condition: Callable[[], object]) -> None:
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start(20)
    loop.exec()


def _first_window(folder: Path) -> Figure:
    save_study(folder, {"videos": [{"file": "../lecture.mp4", "probes_s": [10]}], "window_s": 5})
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", _FIRST_PAINT, "run", str(folder)], check=True)
        seconds.append(time.perf_counter() - start)
    middle_s = float(np.median(seconds))
    return Figure(
        "`engagekit run` to its first painted window", f"{middle_s:.2f} s", "", "1.5 s", middle_s <= 1.5
    )


def _exact_frames(folder: Path) -> Iterator[Figure]:
    cues_s = np.round(0.25 * np.arange(1, PROBES + 1) + np.random.default_rng(0).uniform(0, 0.08, PROBES), 2)
    practice = {"file": "../lecture.mp4", "id": "many", "probes_s": cues_s.tolist()}
    save_study(folder, {"practice": practice, "videos": [{"file": "../lecture.mp4"}], "lsl": "off"})
    console = Console(folder, "P1", full_screen=False)
    pilot = Autopilot(console, patience_s=0)
    _wait(lambda: console.conductor and console.conductor.playback.stimulus)
    pilot.timer.stop()
    assert console.conductor
    assert console.session
    lecture, seen = console.conductor.stimulus_page, []
    for _ in cues_s:
        _wait(lambda: lecture.asking and lecture.settled)
        seen.append(shown_frame(lecture.video))
        press(console.conductor.window, "3")
    probes = probes_of(console.session.events)
    resumed_s = [event.time_s for event in console.session.events if event.kind == "video_resume"]
    console.stop()
    _wait(console.close)

    on_cue = int((np.array(seen) == np.floor(cues_s * FPS + 1e-6)).sum())
    logged = sum(
        frame == round(probe.video_position_s * FPS) for frame, probe in zip(seen, probes, strict=True)
    )
    waits_s = [
        at_s - probe.onset_s - probe.response_time_s for at_s, probe in zip(resumed_s, probes, strict=False)
    ]
    yield Figure(
        "Pauses on the cue's frame, read from the pixels", f"{on_cue} of {PROBES}", "", "99", on_cue >= 99
    )
    yield Figure("Logged frame is the one on screen", f"{logged} of {PROBES}", "", "all", logged == PROBES)
    yield Figure("From an answer to moving frames, median", f"{1000 * np.median(waits_s):.0f} ms")


def _session_cost(folder: Path) -> Iterator[Figure]:
    study = {
        "videos": [{"file": "../lecture.mp4", "probes_s": [12, 24]}],
        "devices": [{"device": name} for name in STUDY_DEVICES],
        "window_s": 10,
        "sync_check": False,
    }
    save_study(folder, study)
    console = Console(folder, "P1", simulate=True, full_screen=False)
    console.resize(1280, 800)
    console.show()
    Autopilot(console)
    _wait(lambda: console.conductor and console.conductor.playback.stimulus)
    assert console.dashboard
    assert console.dashboard.signals.traces.isVisible()
    session = console.session
    assert session
    cpu_s, wall_s = time.process_time(), time.perf_counter()
    _wait(lambda: session.last(VideoEnd))
    cores = (time.process_time() - cpu_s) / (time.perf_counter() - wall_s)
    counted = sum(device.counts.get("lost", 0) for device in session.rig.status())
    _wait(lambda: console.end_page)
    console.close()

    recording = read_recording(session.folder / "part-001.xdf")
    gaps = sum(len(gaps_of(stream)) for stream in recording)
    samples = sum(len(stream.times_s) for stream in recording)
    what = "720p lecture, six simulated devices, LSL and live traces, offscreen"
    yield Figure(what, f"{cores:.2f} core", "", "0.7", cores <= 0.7)
    lost = f"{counted} of {samples:,}; {gaps} gaps in the file"
    yield Figure("Samples lost in that session", lost, "", "0", counted == gaps == 0)


def measure() -> Iterator[Figure]:
    os.environ.update(QT_QPA_PLATFORM="offscreen", WAKEPY_FAKE_SUCCESS="1")
    application().setQuitOnLastWindowClosed(False)
    with tempfile.TemporaryDirectory() as scratch:
        make_lecture(Path(scratch, "lecture.mp4"), 26, fps=FPS)
        yield _first_window(Path(scratch, "start"))
        yield from _exact_frames(Path(scratch, "frames"))
        yield from _session_cost(Path(scratch, "cost"))


if __name__ == "__main__":
    show(measure())
