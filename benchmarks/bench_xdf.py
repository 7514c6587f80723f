"""Reading a nine-stream XDF against ``pyxdf.load_xdf``; in full, also commands' memory on a large one."""

import logging
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyxdf

from benchmarks.common import Figure, cpu_seconds, process_cost, show
from engagekit import read_recording
from tests.support import labrecorder as lr

# Channels and rate of EEG, optics, head motion, ECG, ear motion, ring, EDA, heart rate and gaze.
SIGNALS = [(4, 256), (4, 64), (6, 52), (1, 130), (6, 50), (12, 25), (1, 5), (1, 2), (16, 30)]
STAMPING = {"every sample stamped": slice(None), "every second sample stamped": slice(None, None, 2)}
COMMANDS = {
    "inspect": "inspect {file}",
    "windows": "windows {file} --markers markers -o {out}/w.h5",
    "report": "report {file} -o {out}/r.html",
    "export --format bids": "export {file} --format bids -o {out}/bids",
}


def write_labrecorder_file(path, minutes, stamped):
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(lr.START + lr.header(99, "markers", 1, 0, "string", "Markers"))
        file.writelines(lr.header(i, f"signal{i}", *signal) for i, signal in enumerate(SIGNALS))
        for half in range(minutes * 120):
            for i, (channels, rate_hz) in enumerate(SIGNALS):
                k = np.arange(half * rate_hz // 2, (half + 1) * rate_hz // 2)
                values = random.random((len(k), channels), np.float32)
                file.write(lr.samples(i, 1000 + k / rate_hz + random.normal(0, 1e-3), values, stamped))
                file.write(lr.offset(i, 1000 + half / 2, random.normal(0, 2e-5)) * (half % 10 == 9))
            file.write(lr.marker(99, 1000 + half / 2, "probe") * (half % 120 == 119))


def write_amplifier_file(path, minutes, channels=64, rate_hz=1000):
    """EEG in volts, which must be converted, with a marker every minute."""
    random = np.random.default_rng(7)
    volts = "<channels>" + "<channel><unit>volts</unit></channel>" * channels + "</channels>"
    with path.open("wb") as file:
        file.write(lr.START + lr.header(99, "markers", 1, 0, "string", "Markers"))
        file.write(lr.header(1, "amp", channels, rate_hz, desc=volts))
        for half in range(minutes * 120):
            k = np.arange(half * rate_hz // 2, (half + 1) * rate_hz // 2)
            values = 2e-5 * random.standard_normal((len(k), channels), np.float32)
            file.write(lr.samples(1, 1000 + k / rate_hz + random.normal(0, 1e-4), values))
            file.write(lr.offset(1, 1000 + half / 2, random.normal(0, 2e-5)) * (half % 10 == 9))
            file.write(lr.marker(99, 1000 + half / 2, "probe") * (half % 120 == 119))


def peaks(path):
    size_mb = path.stat().st_size / 1e6
    most_mb = 1.5 * size_mb + 300
    only_markers = "import sys, engagekit; engagekit.read_recording(sys.argv[1], streams='markers')"
    runs = {
        f"`{name}`": ["-m", "engagekit", *(word.format(file=path, out=path.parent) for word in words.split())]
        for name, words in COMMANDS.items()
    }
    for name, arguments in (runs | {"Reading only its markers": ["-c", only_markers, path]}).items():
        cpu_s, _, peak_mib = process_cost(*arguments)
        peak_mb = peak_mib * 2**20 / 1e6
        what = f"{name}, 64-channel XDF of {size_mb:.0f} MB"
        yield Figure(what, f"{peak_mb:.0f} MB, {cpu_s:.1f} s", "", f"{most_mb:.0f} MB", peak_mb <= most_mb)


def compare(what, path, times=10, their_repeats=2):
    ours_s = cpu_seconds(partial(read_recording, path))
    theirs_s = cpu_seconds(partial(pyxdf.load_xdf, path), their_repeats)
    ours_mb, theirs_mb = (
        process_cost("-c", f"import sys, {module}; {module}.{call}(sys.argv[1])", path)[2]
        for module, call in (("engagekit", "read_recording"), ("pyxdf", "load_xdf"))
    )
    return Figure(
        f"Read {what} ({path.stat().st_size / 1e6:.0f} MB), clocks fitted",
        f"{ours_s:.2f} s ({theirs_s / ours_s:.1f}× faster), {ours_mb:.0f} MB",
        f"pyxdf {theirs_s:.2f} s, {theirs_mb:.0f} MB",
        f"{times}×, no more memory",
        theirs_s >= times * ours_s and ours_mb <= theirs_mb,
    )


def measure(full=False) -> Iterator[Figure]:
    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.xdf")
        for what, stamped in STAMPING.items():
            write_labrecorder_file(path, 45, stamped)
            yield compare(f"a 45-minute XDF of nine streams, {what}", path)
        if full:
            write_labrecorder_file(path, 450, slice(None))
            yield compare("an XDF ten times as long", path, times=15, their_repeats=1)
            write_amplifier_file(path, 30)
            yield from peaks(path)


if __name__ == "__main__":
    show(measure(full="--full" in sys.argv))
