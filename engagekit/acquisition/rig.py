"""The rig: every source of a session, supervised, behind one thread-safe object."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from engagekit import __version__
from engagekit.acquisition.alarms import Alarms, Concern, device_concerns, disk_concerns, measure
from engagekit.acquisition.hub import Hub, Monitor
from engagekit.acquisition.lsl.inlets import OutsideSource
from engagekit.acquisition.lsl.setup import LslMode, local_clock
from engagekit.acquisition.recording.files import RecordingFiles
from engagekit.acquisition.recording.recorder import Recorder, require_space
from engagekit.acquisition.runner import AdapterLock, DeviceRunner, DriverLoop
from engagekit.acquisition.source import Source
from engagekit.acquisition.status import Alarm, DeviceStatus, RecordingStatus
from engagekit.core.errors import InputError, OutputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import EVENTS, Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Chunk, Clock, StreamInfo
from engagekit.devices.base import DeviceSettings, Simulator
from engagekit.devices.person import Person
from engagekit.devices.registry import check_devices, get_device, is_built_in
from engagekit.devices.units import require_named
from engagekit.sync.channels import corrected_live
from engagekit.sync.channels.corrections import NO_CORRECTIONS, Corrections
from engagekit.sync.channels.screen import on_screen
from engagekit.sync.quality import RECENT_S, kind_of

CHECK_EVERY_S = 0.1
MEASURE_EVERY_S = 1.0
NOTICE_S = 30.0
"""How long a driver's remark stays among the alarms."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RigSettings:
    """What a rig runs.

    Args:
        devices: The devices to connect.
        lsl: Who can read the streams: this ``machine``, the ``network``, or nobody (``off``).
        lsl_streams: The names of other programs' LSL streams to record.
        adapter: The Bluetooth adapter, such as ``hci1``; empty for the default.
        mains_hz: The local mains frequency, which is noted in the recording.
        simulate: Use each device's simulator in place of hardware.
        seed: Chooses the simulated person.
        history_s: How far back ``Rig.recent`` reaches.
        corrections: A study's ``signals`` and ``shifts``, for the live views only.
        streams_required: Whether a session waits for the ``lsl_streams`` before starting.
    """

    devices: Sequence[DeviceSettings] = ()
    lsl: LslMode = "machine"
    lsl_streams: Sequence[str] = ()
    adapter: str = ""
    mains_hz: float = 50.0
    simulate: bool = False
    seed: int = 0
    history_s: float = 120.0
    corrections: Corrections = NO_CORRECTIONS
    streams_required: bool = True


class Rig:
    """Starting connects the devices and shows their data. Nothing is stored until ``start_recording``, and
    nothing leaves the process until ``start_publishing``.

    Args:
        settings: What to run.
        clock: Gives the time in seconds; by default LSL's clock.
        simulators: Stand in for the named devices. With ``settings.simulate``, the others get their own.
    """

    def __init__(
        self,
        settings: RigSettings,
        clock: Clock | None = None,
        simulators: Mapping[str, Simulator] | None = None,
    ) -> None:
        check_devices(settings.devices)
        self.settings = settings
        self.clock = clock or local_clock
        self.person = Person(settings.seed)
        """Who wears the simulated devices."""
        self.simulators = dict(simulators or {})
        for entry in settings.devices:
            if settings.simulate and entry.device not in self.simulators:
                make = get_device(entry.device).simulator
                self.simulators[entry.device] = make(entry, self.person, self.clock(), settings.seed)
        require_named(entry for entry in settings.devices if entry.device not in self.simulators)
        self._hub = Hub(settings.history_s)
        shared_loop = DriverLoop(settings.adapter, AdapterLock())
        self._loops = [shared_loop]
        self._sources: list[Source] = []
        for entry in settings.devices:
            loop = shared_loop
            if not is_built_in(entry.device):
                loop = DriverLoop(settings.adapter, shared_loop.connecting)
                self._loops.append(loop)
            simulator = self.simulators.get(entry.device)
            self._sources.append(DeviceRunner(entry, simulator, loop, self._hub, self.clock))
        for name in dict.fromkeys(settings.lsl_streams):
            required = settings.streams_required
            self._sources.append(OutsideSource(name, settings.lsl, self._hub, self.clock, required=required))
        self._alarms = Alarms()
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="engagekit-watch", daemon=True)
        self._last_recording: RecordingStatus | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        with self._lock:
            if self._watcher.ident is None:
                for loop in self._loops:
                    loop.start()
                for source in self._sources:
                    source.start()
                self._watcher.start()

    def stop(self) -> None:
        """Stop the devices, then close the recording and the outlets. A stopped rig cannot start again."""
        with self._lock:
            if self._stopped.is_set():
                return
            self._stopped.set()
            try:
                if self._watcher.ident is not None:
                    self._watcher.join()
                    for source in self._sources:
                        source.stop()
                    for source in self._sources:
                        source.wait()
            finally:
                if self._hub.recorder:
                    self.stop_recording()
                self._hub.close()
                for loop in self._loops:
                    loop.stop()
                self._alarms.update((), self.clock())

    def start_recording(self, path: Path, expected_s: float = 3600.0) -> None:
        """Record to a new XDF file, beside its raw packets and log.

        Args:
            path: The file, which must not exist.
            expected_s: The disk must have room for a recording this long.
        """
        with self._lock:
            if recorder := self._hub.recorder:
                raise OutputError(f"{recorder.status().path} is being recorded. Stop that recording first.")
            path = Path(path).absolute()
            path.parent.mkdir(parents=True, exist_ok=True)
            require_space(path.parent, len(self._sources), expected_s)
            devices = [entry.device for entry in self.settings.devices]
            zero_s = round(time.time() - self.clock())
            files = RecordingFiles(path, devices, simulated=bool(self.simulators), clock_zero_unix_s=zero_s)
            self._hub.events.clear()
            self._hub.recorder = Recorder(files)

    def stop_recording(self) -> RecordingStatus:
        """Close the file. The status names where it is, and anything that went wrong."""
        with self._lock:
            if recorder := self._hub.recorder:
                for source in self._sources:
                    source.check(final=True)
                self._hub.recorder = None
                for source in self._sources:
                    source.check()  # waits for a packet that is on its way to the recorder
                self._last_recording = recorder.close()
            if self._last_recording is None:
                raise OutputError("Nothing has been recorded.")
            return self._last_recording

    def recording(self) -> RecordingStatus | None:
        """The recording under way, or else the last one."""
        return recorder.status() if (recorder := self._hub.recorder) else self._last_recording

    def move_recording(self, folder: Path) -> Path:
        """Carry on in another folder, with everything recorded or held so far. Returns the new path.

        Args:
            folder: Where the recording goes on.
        """
        if not (recorder := self._hub.recorder):
            raise OutputError("Nothing is being recorded.")
        return recorder.move(Path(folder).absolute())

    def start_publishing(self) -> None:
        """Open LSL outlets as the settings say. Trouble becomes the alarm ``lsl``, and recording goes on."""
        self._hub.start_publishing(self.settings.lsl)

    def stop_publishing(self) -> None:
        self._hub.stop_publishing()

    def emit(self, event: Event) -> None:
        """Record and publish an event.

        Args:
            event: It is stamped with its own time.
        """
        self._hub.emit(event)

    def describe_session(self, participant: str) -> None:
        """Open a recording that no study runs. One that takes in another rig's events gets theirs instead.

        Args:
            participant: The id that the recording is to carry.
        """
        if EVENTS.name not in self.settings.lsl_streams:
            info = SessionInfo(
                participant=participant,
                session="1",
                part=1,
                simulated=bool(self.simulators),
                wall_time=datetime.now(UTC).astimezone().isoformat(),
                mains_hz=self.settings.mains_hz,
                engagekit=__version__,
            )
            self.emit(Event.of(self.clock(), info))

    def publish(self, chunk: Chunk) -> None:
        """Record and publish samples of an extra stream.

        Args:
            chunk: Stamped on the rig's clock. Do not change its arrays afterwards.
        """
        if chunk.values.shape != (expected := (len(chunk.times_s), len(chunk.info.channels))):
            raise InputError(
                f"{chunk.info.name} needs (samples, channels) = {expected}, not {chunk.values.shape}."
            )
        self._hub.publish(chunk)

    def add_monitor(self, monitor: Monitor) -> Callable[[], None]:
        """Watch every stream. Returns a function that removes the monitor.

        Args:
            monitor: Called with every chunk, on a thread of its own.
        """
        return self._hub.add_monitor(monitor)

    def command(self, name: str, value: object, device: str | None = None) -> None:
        """Send a command, such as ``("probe", True)``, to one device or to all.

        Args:
            name: What the drivers know it by.
            value: Goes with it.
            device: Such as ``band``; None for all.
        """
        for source in self._named(device):
            source.command(name, value)

    def stop_device(self, name: str) -> None:
        """Disconnect a device that is being taken off, with no alarm.

        Args:
            name: Such as ``polar``.
        """
        for source in self._named(name):
            source.stop()

    def stop_devices(self) -> None:
        for source in self._named(None):
            source.stop()

    def restart_device(self, name: str) -> None:
        """Connect a device afresh, now, even if it was stopped.

        Args:
            name: Such as ``polar``.
        """
        if self._watcher.is_alive():
            for source in self._named(name):
                source.start()

    def status(self) -> list[DeviceStatus]:
        return [source.status() for source in self._sources]

    def alarms(self) -> list[Alarm]:
        """Those in force, most urgent first."""
        return self._alarms.active

    def streams(self) -> dict[str, StreamInfo]:
        """The numeric streams seen so far, by the key that ``recent`` takes."""
        return self._hub.recent.streams()

    def recent(self, key: str, seconds: float) -> Stream | None:
        """A copy of a stream's last samples; None if it has sent nothing.

        Args:
            key: One of ``streams()``.
            seconds: How far back to go.
        """
        return self._corrected(self._hub.recent.since(key, self.clock() - seconds))

    def _corrected(self, stream: Stream | None) -> Stream | None:
        if stream and (corrections := self.settings.corrections) != NO_CORRECTIONS:
            stream = corrected_live(stream, corrections)
        return stream and on_screen(stream, self._hub.screens)

    def recent_recording(self, seconds: float) -> Recording:
        """The last samples of every numeric stream, with the events so far.

        Args:
            seconds: How far back the samples go.
        """
        streams = [stream for key in self.streams() if (stream := self.recent(key, seconds))]
        return Recording(streams, sorted(self._hub.events.copy(), key=lambda event: event.time_s))

    def _named(self, name: str | None) -> list[Source]:
        if not (found := [source for source in self._sources if name in (None, source.name)]) and name:
            names = ", ".join(source.name for source in self._sources)
            raise InputError(f"This rig has no device called {name!r}. It has: {names}.")
        return [] if self._stopped.is_set() else found

    def _watch(self) -> None:
        measure_s = float("-inf")
        while not self._stopped.wait(CHECK_EVERY_S):
            if due := self.clock() >= measure_s:
                measure_s = self.clock() + MEASURE_EVERY_S
            for source in self._sources:
                try:
                    source.check()
                    if due:
                        self._measure(source)
                except Exception as error:  # the other sources still need watching
                    _log.exception("Watching %s failed", source.name)
                    source.notice = self.clock(), f"Its signal could not be checked: {error!r}."
            self._hub.greet_first_listener()
            self._alarms.update(self._concerns(), self.clock())

    def _measure(self, source: Source) -> None:
        measured = []
        for name, info in source.infos.copy().items():
            now_s = self.clock()
            is_battery = kind_of(info) == "battery"
            since_s = float("-inf") if is_battery else now_s - 2 * RECENT_S
            stream = self._corrected(self._hub.recent.since(info, since_s))
            if stream is not None:
                measured.append(measure(name, stream, now_s, now_s - source.heard_s.get(name, now_s)))
                if is_battery:
                    source.battery = float(stream.values[-1, 0])
        source.streams = tuple(measured)

    def _concerns(self) -> Iterator[Concern]:
        if recorder := self._hub.recorder:
            yield from disk_concerns(recorder.status(), recorder.free_bytes)
        for key, problem in self._hub.problems.copy().items():
            yield key, f"{problem} Recording is not affected." if recorder else problem, False
        devices = self.status()
        for source, device in zip(self._sources, devices, strict=True):
            others_flow = any(other.state == "streaming" for other in devices if other is not device)
            yield from device_concerns(device, others_flow)
            if (notice := source.notice) and device.state != "stopped":
                said_s, text = notice
                if self.clock() - said_s < NOTICE_S:
                    yield f"notice:{device.name}", f"{device.title}: {text}", False
