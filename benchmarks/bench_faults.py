"""Faults thrown at the running rig, in real time, through every device's own driver."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Figure, show
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.core.streams import Array
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import STUDY_DEVICES
from engagekit.devices.simulation import Fault
from engagekit.sync.reading import read_recording

_FAULTS_EACH = 30
_LINK_FAULTS = {"restart": (0.5, 9.0), "hang": (0.0, 12.0)}
"""Each strikes once: how long it lasts, and how long the rig then has to recover."""
_PACKET_FAULT_S = 1.5


def _plan(kinds: frozenset[str], start_s: float, rng: np.random.Generator) -> Iterator[Fault]:
    link = sorted(kinds & _LINK_FAULTS.keys())
    packet = np.resize(sorted(kinds - _LINK_FAULTS.keys()), _FAULTS_EACH - len(link)).tolist()
    for kind in rng.permutation(link + packet).tolist():
        duration_s, recovery_s = _LINK_FAULTS.get(kind, (rng.uniform(0.1, 0.5), _PACKET_FAULT_S))
        yield Fault(kind, start_s, duration_s)
        start_s += recovery_s


def _left_out(recorded: Array, sent: Array) -> int | None:
    """How many of the sent rows are missing; None unless the rest are there once each, in order."""
    rows = (row.tobytes() for row in np.nan_to_num(sent.astype(np.float32)))
    in_order = all(row.tobytes() in rows for row in np.nan_to_num(recorded.astype(np.float32)))
    return len(sent) - len(recorded) if in_order else None


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(5)
    rig = Rig(
        RigSettings([DeviceSettings(name) for name in (*STUDY_DEVICES, "webcam")], "off", simulate=True)
    )
    for simulator in rig.simulators.values():
        simulator.keep_truth()
    with tempfile.TemporaryDirectory() as scratch:
        rig.start_recording(path := Path(scratch, "a.xdf"))
        with rig:
            while not all(device.state == "streaming" for device in rig.status()):
                time.sleep(0.1)
            end_s = 0.0
            for simulator in rig.simulators.values():
                for fault in _plan(simulator.kinds, rig.clock() + 1, rng):
                    simulator.inject(fault)
                    end_s = max(end_s, fault.at_s + 14)
            time.sleep(end_s - rig.clock())
            ended = {device.name: device for device in rig.status()}
        recording = read_recording(path)
    for name, simulator in rig.simulators.items():
        # A driver also reads the battery for itself, which the simulator does not list.
        truths = [item for item in simulator.take_truth().items() if "battery" not in item[0]]
        missing = [_left_out(recording[stream].values, t.values[t.delivered]) for stream, t in truths]
        device, struck = ended[name], Counter(fault.kind for fault in simulator.applied)
        counts = ", ".join(f"{count} {what}" for what, count in device.counts.items())
        kept = "out of order" if None in missing else f"{sum(missing)} samples missing"
        result = f"{kept}; {counts}, {device.reconnections} reconnections; {device.state}"
        met = not any(missing) and None not in missing and device.state == "streaming"
        yield Figure(
            f"{name}: {struck.total()} faults {dict(struck)}", result, target="none missing", met=met
        )


if __name__ == "__main__":
    show(measure())
