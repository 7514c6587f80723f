"""Recording other programs' LSL streams, however late they appear and however often they restart.

Their own stamps are stored with clock offsets, as LabRecorder does. They are never published again. LSL's
offsets do not apply to stamps in Unix time, so for those the offset is measured from when the samples arrive.

Silence alone never closes an inlet. A sender that froze sends its backlog when it wakes, but only down the
connection that was open all along. A quiet inlet is given up only for one that does deliver: the restarted
sender's, or a spare one to the same sender.
"""

import logging
import statistics
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engagekit.acquisition.health import Health
from engagekit.acquisition.hub import Hub
from engagekit.acquisition.lsl.outlets import is_own
from engagekit.acquisition.lsl.setup import LslError, LslMode, configured
from engagekit.acquisition.recording.recorder import Recorder
from engagekit.acquisition.source import Source
from engagekit.core.streams import Chunk, Clock, StreamInfo
from engagekit.core.xdf import parse_header
from engagekit.sync.clock.spans import UNIX_S, is_unix

POLL_S = 0.01
"""liblsl drops what has not been pulled when a sender closes, so this bounds the loss at that moment."""
LOOK_EVERY_S = 0.2
OFFSET_EVERY_S = 5.0
OPEN_TIMEOUT_S = 3.0
RETRY_S = 2.0
FORGET_S = 10.0
SILENCE_S = 2.5
FIRST_DATA_S = 10.0
SPARE_S = 10.0
"""How long a spare inlet must hold samples, while the first gets none, to prove the first broken."""
PULL_SAMPLES = 1024
LAGS_KEPT = 5
"""A Unix-stamped sender's offset is the median of this many least lags, which one stall cannot move."""

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Slot:
    """One stream of the recording. A restarted sender takes over the slot that its predecessor left."""

    key: str
    info: StreamInfo
    xml: str
    sender: tuple[str, str]
    """The host and source id, which survive a well-behaved sender's restart."""
    uid: str = ""
    inlet: Any = None
    spare: Any = None
    spare_fed_s: float = np.inf
    """Since when the spare inlet has had samples waiting."""
    out_of_reach: bool = False
    offset_s: float | None = None
    offset_due_s: float = 0.0
    least_lag_s: float = np.inf
    """Arrival minus stamp at its smallest, which stands in for the offset until that is measured."""
    on_unix_time: bool | None = None
    """Whether its stamps count from 1970 while its LSL clock does not. None until its first samples."""
    unix_lags_s: deque[float] = field(default_factory=lambda: deque(maxlen=LAGS_KEPT))


def _shape(info: StreamInfo) -> tuple[object, ...]:
    return info.type, info.labels, info.format, info.rate_hz, info.simulated, info.replayed


class OutsideSource(Source):
    """Every stream with one name, other than this process's own."""

    def __init__(self, name: str, mode: LslMode, hub: Hub, clock: Clock, *, required: bool = True) -> None:
        self._silence_s: dict[str, float] = {}
        super().__init__(name, Health(name, self._silence_s, FIRST_DATA_S), hub, clock, required=required)
        self._mode = mode
        self._slots: list[_Slot] = []
        self._tried_s: dict[str, float] = {}
        self._stopping = threading.Event()
        self._overdue = False
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self.stop()
        self.wait()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"engagekit-lsl-{self.name}", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            with self.lock:
                self._stopping.set()
                self.health.stopped(self.clock())

    def wait(self) -> None:
        if self._thread:
            self._thread.join(3 * OPEN_TIMEOUT_S)

    def reconnect(self, reason: str) -> None:
        self._overdue = True

    def sends_only_markers(self) -> bool:
        connected = [slot.info for slot in self._slots if slot.inlet]
        return bool(connected) and all(info.format == "string" or not info.rate_hz for info in connected)

    def introduce(self, recorder: Recorder) -> None:
        for slot in self._slots:
            if slot.inlet:
                self._record_offset(recorder, slot)

    def _run(self) -> None:
        with self.lock:
            self.health.attempt(self.clock())
        while not self._stopping.is_set():
            try:
                self._receive(configured(self._mode))
            except Exception as error:
                _log.exception("Receiving %s failed", self.name)
                self._fail(str(error) if isinstance(error, LslError) else f"LSL failed: {error!r}.")
                self._stopping.wait(RETRY_S)
            finally:
                for slot in self._slots:
                    self._drop_inlet(slot)

    def _receive(self, pylsl: Any) -> None:
        resolver = pylsl.ContinuousResolver(forget_after=FORGET_S)
        look_s, late_s, stopping = -np.inf, self.clock() + SILENCE_S, False
        while not stopping:
            stopping = self._stopping.wait(POLL_S)
            for slot in self._slots:
                if slot.inlet:
                    try:
                        self._pull(slot)
                        self._consider_spare(slot, stopping=stopping)
                        self._measure_offset(pylsl, slot, 0.0)
                    except pylsl.util.LostError:
                        self._close(slot, "Its sender closed the stream.")
            if not stopping and self.clock() > look_s:
                look_s = self.clock() + LOOK_EVERY_S
                self._look(pylsl, [found for found in resolver.results() if found.name() == self.name])
                if self.health.state == "connecting" and self.clock() > late_s:
                    where = "" if self._mode == "network" else " On another computer, it needs network mode."
                    self._fail(f"No LSL stream has this name yet. Start the program that sends it.{where}")

    def _look(self, pylsl: Any, found_now: list[Any]) -> None:
        now_s = self.clock()
        visible = {found.uid(): found for found in found_now if not is_own(found.uid())}
        overdue, self._overdue = self._overdue, False
        for slot in self._slots:
            if slot.inlet:
                quiet = now_s - self.health.heard_s.get(slot.key, -np.inf) > SILENCE_S
                self._set_reach(slot, out_of_reach=quiet and slot.uid not in visible)
        self._tried_s = {uid: when_s for uid, when_s in self._tried_s.items() if now_s - when_s < RETRY_S}
        connected = {slot.uid: slot for slot in self._slots if slot.inlet}
        for uid in [uid for uid in visible if uid not in self._tried_s]:
            try:
                if uid not in connected:
                    self._open(pylsl, visible[uid])
                elif overdue and self._needs_spare(connected[uid]):
                    connected[uid].spare = _connect(pylsl, visible[uid])
            except (pylsl.util.LostError, pylsl.util.TimeoutError):
                self._tried_s[uid] = self.clock()  # discovery lists a closed stream for a while

    def _set_reach(self, slot: _Slot, *, out_of_reach: bool) -> None:
        if slot.out_of_reach == out_of_reach:
            return
        slot.out_of_reach = out_of_reach
        if not out_of_reach:
            self._start_waiting()
        elif all(other.out_of_reach or not other.inlet for other in self._slots):
            self._fail("Its sender can no longer be reached.")

    def _needs_spare(self, slot: _Slot) -> bool:
        """Not an inlet that has had nothing yet: its sender may be about to begin."""
        silent_s = self.clock() - self.health.heard_s.get(slot.key, np.inf)
        return not slot.spare and silent_s > self._silence_s.get(slot.key, np.inf)

    def _consider_spare(self, slot: _Slot, *, stopping: bool) -> None:
        """A connection can break without either end being told, as when a cable is out for long."""
        if slot.spare and slot.spare.samples_available():
            slot.spare_fed_s = min(slot.spare_fed_s, self.clock())
            if not slot.inlet.samples_available() and (stopping or self.clock() > slot.spare_fed_s + SPARE_S):
                slot.inlet = slot.spare
                self._pull(slot)

    def _open(self, pylsl: Any, found: Any) -> None:
        inlet = _connect(pylsl, found)
        slot = self._slot_for(inlet.info(OPEN_TIMEOUT_S).as_xml(), (found.hostname(), found.source_id()))
        self._drop_inlet(slot)
        with self.lock:
            slot.uid, slot.inlet, slot.offset_s, slot.offset_due_s = found.uid(), inlet, None, -np.inf
            slot.least_lag_s, slot.on_unix_time = np.inf, None
            slot.unix_lags_s.clear()
        try:
            self._measure_offset(pylsl, slot, OPEN_TIMEOUT_S)
        except pylsl.util.LostError:
            slot.inlet = None
            raise
        with self.lock:
            if slot.info.rate_hz:
                self._silence_s[slot.key] = max(SILENCE_S, 2 / slot.info.rate_hz)
            self.health.heard_s.pop(slot.key, None)
            self._start_waiting()

    def _start_waiting(self) -> None:
        with self.lock:
            if not self._stopping.is_set():
                self.health.started(self.clock())

    def _slot_for(self, xml: str, sender: tuple[str, str]) -> _Slot:
        info = parse_header(xml)
        alike = [slot for slot in self._slots if _shape(slot.info) == _shape(info)]
        free = [slot for slot in alike if not slot.inlet or (slot.out_of_reach and slot.sender == sender)]
        if free:
            return max(free, key=lambda slot: (slot.sender == sender, slot.sender[0] == sender[0]))
        key = f"{self.name} {len(self._slots) + 1}" if self._slots else self.name
        slot = _Slot(key, replace(info, source_id=f"lsl:{key}"), xml, sender)
        self._slots = [*self._slots, slot]
        return slot

    def _pull(self, slot: _Slot) -> None:
        while True:
            values, times_s = slot.inlet.pull_chunk(0.0, PULL_SAMPLES)
            if not len(times_s):
                return
            slot.spare, slot.spare_fed_s = None, np.inf
            if slot.info.format == "string":
                values = np.vectorize(_as_text, otypes=[object])(values)
            chunk = Chunk(slot.info, np.array(times_s), np.array(values))
            now_s = self.clock()
            with self.lock:
                self.heard(slot.key, chunk, now_s)
                if recorder := self.recorder():
                    recorder.submit(lambda files, chunk=chunk: files.write(chunk, slot.xml))  # type: ignore[misc]
            slot.least_lag_s = min(slot.least_lag_s, now_s - times_s[-1])
            if slot.on_unix_time is None:
                sender_s = now_s - (slot.offset_s or 0.0)
                slot.on_unix_time = is_unix(chunk.times_s) and sender_s < UNIX_S
                if slot.on_unix_time:
                    self._measure_by_arrival(slot)
            offset_s = slot.least_lag_s if slot.offset_s is None else slot.offset_s
            self.hub.show(Chunk(slot.info, chunk.times_s + offset_s, chunk.values))
            if len(times_s) < PULL_SAMPLES:
                return

    def _measure_offset(self, pylsl: Any, slot: _Slot, timeout_s: float) -> None:
        if self.clock() < slot.offset_due_s:
            return
        slot.offset_due_s = self.clock() + OFFSET_EVERY_S
        if slot.on_unix_time:
            self._measure_by_arrival(slot)
            return
        try:
            offset_s = float(slot.inlet.time_correction(timeout_s))
        except pylsl.util.TimeoutError:
            advice = (
                "Its clock cannot be read, so its samples may be misaligned. Let UDP through the firewall."
            )
            self.notice = self.clock(), advice
            slot.offset_due_s = self.clock() + LOOK_EVERY_S
            return
        self._keep_offset(slot, offset_s)

    def _measure_by_arrival(self, slot: _Slot) -> None:
        if slot.least_lag_s < np.inf:
            slot.unix_lags_s.append(float(slot.least_lag_s))
            slot.least_lag_s = np.inf
            self._keep_offset(slot, statistics.median_low(slot.unix_lags_s))

    def _keep_offset(self, slot: _Slot, offset_s: float) -> None:
        with self.lock:
            recorder = self.recorder()
            slot.offset_s = offset_s
            if recorder:
                self._record_offset(recorder, slot)

    def _record_offset(self, recorder: Recorder, slot: _Slot) -> None:
        if (offset_s := slot.offset_s) is not None:
            sender_s = self.clock() - offset_s
            recorder.submit(lambda files: files.write_offset(slot.info, slot.xml, sender_s, offset_s))

    def _drop_inlet(self, slot: _Slot) -> None:
        """A sender that never answered a clock query must not inherit its predecessor's offset."""
        if slot.inlet and slot.offset_s is None and slot.least_lag_s < np.inf:
            self._keep_offset(slot, float(slot.least_lag_s))
        slot.inlet = slot.spare = None
        slot.spare_fed_s, slot.out_of_reach = np.inf, False

    def _close(self, slot: _Slot, reason: str) -> None:
        self._drop_inlet(slot)
        if not any(other.inlet for other in self._slots):
            self._fail(reason)

    def _fail(self, reason: str) -> None:
        with self.lock:
            if not self._stopping.is_set():
                self.health.failed(self.clock(), reason)


def _connect(pylsl: Any, found: Any) -> Any:
    # liblsl's own recovery is off: it hides restarts, and mixes two senders' clocks under one offset.
    inlet = pylsl.StreamInlet(found, recover=False, as_numpy=True)
    inlet.open_stream(OPEN_TIMEOUT_S)
    inlet.info(OPEN_TIMEOUT_S)  # without this, a pull can block for ever
    return inlet


def _as_text(value: bytes | str) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
