"""What a pilot runs on: the real rig, or simulated devices on a clock that can outrun real time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from engagekit.acquisition.offline import OfflineDevice
from engagekit.acquisition.recent import Recent
from engagekit.acquisition.recording.files import RecordingFiles, event_chunk
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.acquisition.status import DeviceStatus
from engagekit.core.errors import OutputError
from engagekit.core.events import Event
from engagekit.core.recording import Stream
from engagekit.core.streams import StreamInfo
from engagekit.devices.base import CONNECTED, Packet, Simulator
from engagekit.devices.person import Person
from engagekit.devices.registry import check_devices, device_for, get_device
from engagekit.probes.session.awake import KeepAwake
from engagekit.sync.clock import TIMING_TYPE

_POLL_S = 0.05
_UNPACED_STRIDE_S = 4.0
_EXPECTED_S = 900.0
_START_S = 1000.0


@dataclass(frozen=True, slots=True)
class DeviceLink:
    """How a device is doing at the moment."""

    device: str
    title: str
    streaming: bool
    reason: str
    """Why it is not streaming, or else what would make its signals better."""
    streams: Sequence[StreamInfo]
    """Those that it has sent so far."""
    unit: str = ""


class PilotRig(Protocol):
    person: Person
    simulators: dict[str, Simulator]

    def now(self) -> float: ...

    def pass_time(self, until_s: float, *, hurry: bool = True) -> None:
        """Let a moment go by, which ends by ``until_s``."""

    def links(self) -> list[DeviceLink]: ...

    def recent(self, seconds: float) -> list[Stream]:
        """The last samples of every stream. Any thread may ask."""

    def emit(self, event: Event) -> None: ...

    def close(self) -> Path:
        """Stop the devices, and give the finished recording."""


def _advice(device: DeviceStatus) -> str:
    if any(stream.usable is False for stream in device.streams):
        return device.why_not_ready
    return next((stream.advice for stream in device.streams if stream.advice), "")


class LiveRig:
    """The rig of a session, recording from the first attempt to connect. Nothing is published."""

    def __init__(self, settings: RigSettings, path: Path) -> None:
        self._rig = rig = Rig(settings)
        self.person, self.simulators = rig.person, rig.simulators
        rig.start_recording(path, _EXPECTED_S)
        rig.describe_session("pilot")
        rig.start()
        self._awake = KeepAwake()

    def now(self) -> float:
        return self._rig.clock()

    def pass_time(self, until_s: float, *, hurry: bool = True) -> None:
        time.sleep(min(max(until_s - self.now(), 0), _POLL_S))

    def links(self) -> list[DeviceLink]:
        infos = self._rig.streams()
        alarms = {alarm.key: alarm.message for alarm in self._rig.alarms()}

        def why_silent(device: DeviceStatus) -> str:
            notice = alarms.get(f"notice:{device.name}", "").removeprefix(f"{device.title}: ")
            return f"{device.reason} {notice}".strip()

        return [
            DeviceLink(
                each.name,
                each.title,
                each.state == "streaming",
                _advice(each) if each.state == "streaming" else why_silent(each),
                [infos[stream.name] for stream in each.streams if stream.name in infos],
                each.unit,
            )
            for each in self._rig.status()
        ]

    def recent(self, seconds: float) -> list[Stream]:
        return self._rig.recent_recording(seconds).streams

    def emit(self, event: Event) -> None:
        self._rig.emit(event)

    def close(self) -> Path:
        self._awake.release()
        self._rig.stop()
        if (status := self._rig.stop_recording()).problem:
            raise OutputError(status.problem)
        return status.path


class HurriedRig:
    """Simulated packets go through the real decoders, clocks and files, with no driver and no waiting.

    A faster clock under the live rig would multiply this computer's delays, and blame them on the devices.
    """

    def __init__(self, settings: RigSettings, path: Path, speed: float = math.inf) -> None:
        check_devices(settings.devices)
        self.person, self._speed, self._now_s = Person(settings.seed), speed, _START_S
        self.simulators = {
            entry.device: get_device(entry.device).simulator(entry, self.person, _START_S, settings.seed)
            for entry in settings.devices
        }
        self._devices = {entry.device: OfflineDevice(entry, simulated=True) for entry in settings.devices}
        self._infos: dict[str, dict[str, StreamInfo]] = {name: {} for name in self._devices}
        self._described = [device_for(entry) for entry in settings.devices]
        self._heard_s: dict[str, float] = {}
        self._recent = Recent(settings.history_s)
        self._files = RecordingFiles(path, list(self._devices), simulated=True)
        for name in self._devices:
            self._take(name, [Packet(_START_S, CONNECTED, b"")])

    def now(self) -> float:
        return self._now_s

    def pass_time(self, until_s: float, *, hurry: bool = True) -> None:
        speed = self._speed if hurry else 1.0
        stride_s = min(until_s - self._now_s, _POLL_S * speed, _UNPACED_STRIDE_S)
        time.sleep(stride_s / speed)
        now_s = min(self._now_s + stride_s, until_s)
        for name, device in self._devices.items():
            self._take(name, self.simulators[name].packets(now_s))
            for event in device.events(now_s):
                self.emit(event)
        self._files.flush()
        self._now_s = now_s

    def _take(self, name: str, packets: list[Packet]) -> None:
        chunks = self._devices[name].take(packets)
        self._files.write_packets(name, packets, chunks)
        for chunk in chunks:
            if chunk.info.type != TIMING_TYPE:
                self._recent.add(chunk)
                self._infos[name][chunk.info.name] = chunk.info
                self._heard_s[chunk.info.name] = chunk.times_s[-1]

    def links(self) -> list[DeviceLink]:
        links = []
        for device in self._described:
            name, infos = device.name, self._infos[device.name]
            streaming = all(
                self._now_s - self._heard_s.get(stream, -math.inf) < limit_s
                for stream, limit_s in device.silence_s.items()
            )
            links.append(DeviceLink(name, device.title, streaming, "", list(infos.values())))
        return links

    def recent(self, seconds: float) -> list[Stream]:
        found = (self._recent.since(key, self._now_s - seconds) for key in self._recent.streams())
        return [stream for stream in found if stream]

    def emit(self, event: Event) -> None:
        self._files.write(event_chunk(event))

    def close(self) -> Path:
        self._files.finish()
        problem = self._files.problem()
        self._files.close()
        if problem:
            raise OutputError(f"{problem} Free some space, and try again.")
        return self._files.path
