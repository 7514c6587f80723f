"""One part of a simulated session as files: the devices' packets go through the real decoders and writer."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.acquisition.offline import OfflineDevice
from engagekit.acquisition.recording.files import RecordingFiles, event_chunk
from engagekit.core.errors import OutputError
from engagekit.core.event_kinds import KINDS
from engagekit.core.streams import Channel, Chunk, Floats, StreamInfo
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet, Simulator
from engagekit.devices.simulation import DeviceSimulator
from engagekit.probes.simulate.wearer import SentMarker, Sitting

TRUTH_VERSION = 1
_STEP_S = 20.0  # of recording, made and written at a time
_SYNC_BYTES = 32 * 2**20


def truth_path(xdf: Path) -> Path:
    """The true time of each sample in a simulated recording, as an array per stream."""
    return xdf.with_suffix(".truth.npz")


def record_part(
    path: Path,
    part: Sitting,
    devices: Sequence[DeviceSettings],
    simulators: dict[str, Simulator],
    zero_unix_s: int,
) -> None:
    """A part that ends in a crash is left unfinished, as a real one would be."""
    files = RecordingFiles(path, list(simulators), simulated=True, clock_zero_unix_s=zero_unix_s)
    with closing(files):
        _record(files, devices, simulators, part)
        if part.state.outcome:
            files.finish()
        if problem := files.problem():
            raise OutputError(f"{problem} Free some space, or simulate a smaller study.")


def _marker_chunk(marker: SentMarker) -> Chunk:
    source = f"simulated {marker.stream}"
    info = StreamInfo(marker.stream, "Markers", (Channel("marker"),), 0.0, "string", source, simulated=True)
    return Chunk(info, np.array([marker.time_s]), np.array([[marker.text]], dtype=object))


def _record(
    files: RecordingFiles, devices: Sequence[DeviceSettings], simulators: dict[str, Simulator], part: Sitting
) -> None:
    events = [event for event in part.events if not KINDS[event.kind].journal_only]
    start_s, end_s = part.start_s, part.now_s
    running = {settings.device: OfflineDevice(settings, simulated=True) for settings in devices}
    truthful = [simulator for simulator in simulators.values() if isinstance(simulator, DeviceSimulator)]
    for simulator in truthful:
        simulator.keep_truth()
    true_s: defaultdict[str, list[Floats]] = defaultdict(list)
    after_s = -np.inf
    for until_s in [*np.arange(start_s + _STEP_S, end_s, _STEP_S).tolist(), end_s]:
        due = [event for event in events if after_s < event.time_s <= until_s]
        worn_until_s = min(until_s, part.devices_off_s)
        for name, device in running.items() if after_s < worn_until_s else ():
            opening = [Packet(start_s, CONNECTED, b"")] if after_s < start_s else []
            packets = opening + simulators[name].packets(worn_until_s)
            files.write_packets(name, packets, device.take(packets))
            due += device.events(worn_until_s)
        for event in sorted(due, key=lambda event: event.time_s):
            files.write(event_chunk(event))
        for marker in part.markers:
            if after_s < marker.time_s <= until_s:
                files.write(_marker_chunk(marker))
        for simulator in truthful:
            for stream, truth in simulator.take_truth().items():
                true_s[stream].append(truth.times_s[truth.delivered])
        files.flush()
        if files.held_bytes > _SYNC_BYTES:
            files.sync()
            if files.problem():
                return
        after_s = until_s
    arrays: dict[str, Any] = {stream: np.concatenate(times_s) for stream, times_s in true_s.items()}
    np.savez(truth_path(files.path), version=TRUTH_VERSION, simulated=True, **arrays)
