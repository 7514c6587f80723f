"""The rig's cost, the speed of ``simulate``, and alignment across devices. All devices are simulated."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import Figure, process_cost, show
from engagekit.core.recording import Recording
from engagekit.core.streams import Floats
from engagekit.devices.registry import STUDY_DEVICES, get_device
from engagekit.probes.simulate import simulate_study
from engagekit.probes.simulate.recording import truth_path
from engagekit.sync.reading import read_recording

_RECORD = sys.executable, "-m", "engagekit", "record"
_WARM_UP_S = 12
_MAIN_STREAMS = {name: next(iter(get_device(name).silence_s)) for name in STUDY_DEVICES}


@contextmanager
def _six_devices(folder: Path) -> Iterator[psutil.Process]:
    """``record --simulate``, while a second process reads its streams over LSL."""
    streams = [f"--lsl-stream={name}" for device in STUDY_DEVICES for name in get_device(device).silence_s]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen([*_RECORD, "--simulate", "-o", folder / "rig.xdf"], **quiet) as rig,
        subprocess.Popen([*_RECORD, "--lsl=off", *streams, "-o", folder / "copy.xdf"], **quiet) as reader,
    ):
        try:
            while not (folder / "copy.xdf").exists() or not (folder / "rig.xdf").exists():
                time.sleep(0.1)
            time.sleep(_WARM_UP_S)
            yield psutil.Process(rig.pid)
        finally:
            reader.terminate()
            rig.terminate()


def _used(rig: psutil.Process) -> tuple[float, float]:
    """CPU seconds and MB, with those of its children, which a reconnection replaces."""
    cpu_s, memory = sum(rig.cpu_times()[:4]), rig.memory_info().rss
    for child in rig.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            cpu_s, memory = cpu_s + sum(child.cpu_times()[:2]), memory + child.memory_info().rss
    return cpu_s, memory / 1e6


def _running(seconds: float) -> tuple[float, float, float, int]:
    """The share of a core, the first and the highest memory in MB, and the reconnections."""
    with tempfile.TemporaryDirectory() as folder:
        with _six_devices(Path(folder)) as rig:
            start_s, cpu_s = time.perf_counter(), _used(rig)[0]
            memory_mb = []
            while (elapsed_s := time.perf_counter() - start_s) < seconds:
                memory_mb.append(_used(rig)[1])
                time.sleep(1)
            share = (_used(rig)[0] - cpu_s) / elapsed_s
        recording, copy = (read_recording(Path(folder, name)) for name in ("rig.xdf", "copy.xdf"))
    for stream in _MAIN_STREAMS.values():
        assert min(np.ptp(file[stream].times_s) for file in (recording, copy)) > seconds, f"{stream} stopped"
    reconnections = sum(event.data.get("state") == "reconnecting" for event in recording.events)
    return share, memory_mb[0], max(memory_mb), reconnections


def _errors_s(recording: Recording, stream: str) -> tuple[Floats, Floats]:
    """Each sample's true time and its error, less the device's constant delay."""
    with np.load(truth_path(recording.path)) as truth:
        true_s = truth[stream]
    error_s = recording[stream].times_s - true_s
    return true_s, error_s - np.median(error_s)


def _p99_ms(errors_s: list[Floats]) -> float:
    return float(np.percentile(np.abs(np.concatenate(errors_s)), 99)) * 1000


def _apart_s(recording: Recording, stream: str, reference: str) -> Floats:
    """Only where both have samples: within a gap of the reference there is nothing to be apart from."""
    true_s, error_s = _errors_s(recording, stream)
    other_s, other_error_s = _errors_s(recording, reference)
    nearest = np.searchsorted(other_s, true_s).clip(max=len(other_s) - 1)
    return (error_s - other_error_s[nearest])[np.abs(other_s[nearest] - true_s) < 0.05]


def _alignment(paths: list[Path], condition: str) -> Iterator[Figure]:
    refitted, live = ([read_recording(path, refit=refit) for path in paths] for refit in (True, False))
    for device, stream in _MAIN_STREAMS.items():
        if device != "muse":
            ours, stamped = (
                _p99_ms([_apart_s(r, stream, "muse_eeg") for r in rs]) for rs in (refitted, live)
            )
            promised = device == "polar"
            yield Figure(
                f"{stream} against muse_eeg, p99, {condition}",
                f"{ours:.1f} ms",
                f"live stamps {stamped:.1f} ms",
                "5 ms" if promised else "",
                ours <= 5 if promised else None,
            )


def measure(full: bool = False) -> Iterator[Figure]:
    seconds = 1800 if full else 25
    share, first_mb, most_mb, reconnections = _running(seconds)
    what = "Six devices with their simulators, the recorder and LSL to one reader"
    yield Figure(what, f"{share:.1%} of a core", target="15%", met=share <= 0.15)
    if full:
        result = f"{most_mb - first_mb:.1f} MB from {first_mb:.0f} MB; {reconnections} reconnections"
        yield Figure(
            "Growth over 30 minutes in real time", result, target="20 MB", met=most_mb - first_mb < 20
        )
    with tempfile.TemporaryDirectory() as scratch:
        clean, faulty = Path(scratch, "clean"), Path(scratch, "faulty")
        cpu_s, _, peak_mb = process_cost(
            "-m", "engagekit", "simulate", clean, "--participants=1", "--seed=731"
        )
        paths = sorted(clean.rglob("*.xdf"))
        speed = np.ptp(read_recording(paths[0])["muse_eeg"].times_s) / cpu_s
        result = f"{speed:.0f} times real time on one core, {peak_mb:.0f} MB"
        yield Figure("simulate, 44 minutes of six devices", result, target="100 times", met=speed >= 100)
        yield from _alignment(paths, "no faults")
        simulate_study(faulty, 2, seed=732, faults=["all"], jobs=1)
        yield from _alignment(sorted(faulty.rglob("*.xdf")), "28 faults a device")


if __name__ == "__main__":
    show(measure(full="--full" in sys.argv))
