"""What simulators share: sample clocks, radio delays, injected faults and the ground truth.

A simulator is used in one of two ways. Asked for :meth:`DeviceSimulator.packets`, it acts as a device that
has been started, and runs as fast as it is asked. Handed to a driver, it waits to be started by the
device's real commands and then follows the driver's clock.
"""

import asyncio
import math
import zlib
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import ClassVar, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from engagekit.core.errors import DeviceError, InputError
from engagekit.core.streams import Array, Clock, Floats
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet
from engagekit.devices.person import Person

FaultKind: TypeAlias = Literal["drop", "stall", "restart", "hang", "duplicate", "garbage", "short"]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

Samples: TypeAlias = tuple[str, Floats, Array]
"""A stream's name, true times (n,), and values (n, channels) as a decoder should give them."""
Sent: TypeAlias = tuple[float, str, bytes, Iterable[Samples]]
"""When a packet was ready to leave, its channel, its payload and the samples it carries."""

_AHEAD_S = 0.5
"""Signals are made at least this much at a time: numpy is slow on a handful of samples."""
_MOST_AT_ONCE_S = 60.0
_POLL_S = 0.02


@dataclass(frozen=True, slots=True)
class Fault:
    """Something that goes wrong between a device and the computer.

    ``drop`` loses the packets of ``duration_s``, and at least one. ``stall`` holds them back for that long.
    ``restart`` breaks the link and keeps the device out of reach for that long. ``hang`` silences the device
    with the link still up, until a driver starts it again (with no driver, for ``duration_s``).
    ``duplicate`` repeats the next data packet, ``garbage`` adds random bytes before it, ``short`` cuts it.

    Args:
        kind: One of the above.
        at_s: When it strikes, on the simulator's clock.
        duration_s: How long it lasts.
    """

    kind: FaultKind
    at_s: float
    duration_s: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in FAULT_KINDS:
            raise InputError(
                f"There is no fault called {self.kind!r}. Choose from: {', '.join(FAULT_KINDS)}."
            )


class Truth(NamedTuple):
    times_s: Floats
    values: Array
    delivered: NDArray[np.bool_]
    """Whether each sample reached the computer in a whole packet."""


class SampleClock:
    """A sensor's own oscillator: off its nominal rate, and slowly wandering.

    Args:
        rate_hz: Its true mean rate.
        start_s: The time of its first sample.
        wander_ppm: How far the rate swings about the mean.
    """

    _WANDER_PERIOD_S = 1500.0

    def __init__(self, rate_hz: float, start_s: float, wander_ppm: float = 3.0) -> None:
        self.rate_hz, self.start_s, self.taken = rate_hz, start_s, 0
        self._swing_s = wander_ppm * 1e-6 * self._WANDER_PERIOD_S / math.tau

    def _times(self, numbers: Floats) -> Floats:
        elapsed_s = numbers / self.rate_hz
        wander_s: Floats = self._swing_s * np.sin(elapsed_s * math.tau / self._WANDER_PERIOD_S)
        return self.start_s + elapsed_s + wander_s

    def take(self, until_s: float, group: int = 1) -> Floats:
        """The times of the samples not yet taken.

        Args:
            until_s: None is later than this.
            group: They come only in whole groups of this many.
        """
        most = math.ceil((until_s - self.start_s + self._swing_s) * self.rate_hz) + 1
        times_s = self._times(np.arange(self.taken, most, dtype=float))
        count = int(np.searchsorted(times_s, until_s, "right")) // group * group
        self.taken += count
        return times_s[:count]


class DeviceSimulator:
    """A subclass writes :meth:`begin` and :meth:`produce`."""

    delay_ms: dict[float, float] | None = None
    """Percentiles of a packet's delay above the least possible. By default, an assumed 30 ms radio link."""
    kinds: ClassVar[frozenset[str]] = frozenset(FAULT_KINDS)
    """The faults that this transport can have."""
    revealed: ClassVar[frozenset[str]] = frozenset({"drop", "duplicate", "garbage", "short"})
    """The faults that show in the decoder's counts."""
    feels_removal: ClassVar[bool] = False
    """Its signal changes when the person takes it off."""
    data_channels: tuple[str, ...] = ()
    """The channels whose packets the single-packet faults strike. By default, all with samples."""

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        self.settings, self.person, self.start_s = settings, person, start_s
        entropy = [seed, zlib.crc32(settings.device.encode())]
        self.rng, self._delay_rng, self._fault_rng = np.random.default_rng(entropy).spawn(3)
        self.applied: list[Fault] = []
        self.streaming = False
        self.link_up = True
        self.reachable_s = -math.inf
        """When the device is back in range after a ``restart``."""
        self.driven = False
        self._starts_s = start_s
        self._produced_s = self._last_arrival_s = self._stalled_to_s = self._dropping_s = -math.inf
        self._in_flight: deque[Sent] = deque()
        self._injected: deque[Fault] = deque()
        self._planned: list[Fault] = []
        self._packet_faults: deque[Fault] = deque()
        self._truth: list[tuple[Iterable[Samples], bool]] | None = None

    def begin(self, at_s: float) -> None:
        """Reset the counters and sample clocks for a stream that starts at ``at_s``."""
        raise NotImplementedError

    def produce(self, until_s: float) -> list[Sent]:
        """The packets that become ready from the last call up to ``until_s``, in any order."""
        raise NotImplementedError

    def greeting(self) -> list[tuple[str, bytes]]:
        """The (channel, payload) that the driver reads and delivers while starting the device."""
        return []

    def garbage(self, payload: bytes) -> bytes:
        return self._fault_rng.bytes(len(payload))

    def cut(self, payload: bytes) -> bytes:
        return payload[: self._fault_rng.integers(1, len(payload))]

    def inject(self, fault: Fault) -> bool:
        """Plan a fault, from any thread. False if this transport cannot have it."""
        if possible := fault.kind in self.kinds:
            self._injected.append(fault)
        return possible

    def keep_truth(self) -> None:
        self._truth = []

    def take_truth(self) -> dict[str, Truth]:
        """Every sample sent since :meth:`keep_truth` or the last call, by stream."""
        if self._truth is None:
            raise RuntimeError("Call keep_truth() before the simulator runs.")
        packets, self._truth = self._truth, []
        streams: dict[str, list[tuple[Floats, Array, bool]]] = {}
        for samples, delivered in packets:
            for name, times_s, values in samples:
                streams.setdefault(name, []).append((times_s, values, delivered))
        truth = {}
        for name, parts in streams.items():
            all_times, all_values, flags = zip(*parts, strict=True)
            mask = np.repeat(flags, [len(part) for part in all_times])
            truth[name] = Truth(np.concatenate(all_times), np.concatenate(all_values), mask)
        return truth

    def start(self, at_s: float) -> None:
        self.begin(at_s)
        self.streaming, self._produced_s = True, at_s

    def stop(self, at_s: float) -> None:
        """Stop sampling. Packets that have already left still arrive."""
        self.streaming = False
        while self._in_flight and self._in_flight[-1][0] > at_s + _POLL_S:
            self._in_flight.pop()
        self._last_arrival_s = min(self._last_arrival_s, at_s + _POLL_S)

    def connect(self, now_s: float) -> bool:
        """A driver takes over, and must start the device itself. False while it is out of reach."""
        self.driven, self._starts_s, self.streaming = True, math.inf, False
        self._in_flight.clear()
        self._last_arrival_s = -math.inf
        self.packets(now_s)
        self.link_up = now_s >= self.reachable_s
        return self.link_up

    async def play(self, clock: Clock, deliver: Callable[[str, bytes], None]) -> None:
        """Start, and deliver each packet when it is due. Raises ``DeviceError`` when the link is lost."""
        if self.connect(clock()):
            for greeting in self.greeting():
                deliver(*greeting)
            self.start(clock())
            await self.pump(clock, deliver)
        raise DeviceError(f"The simulated {self.settings.device} is out of reach.")

    async def pump(self, clock: Clock, deliver: Callable[[str, bytes], None]) -> None:
        """Deliver each packet when it is due, until the link is lost."""
        while True:
            now_s = clock()
            for packet in self.packets(now_s):
                deliver(packet.channel, packet.payload)
            if not self.link_up:
                return
            due_s = max(self._in_flight[0][0], self._stalled_to_s) if self._in_flight else math.inf
            # Never for long: the clock may run faster than real time, and commands may come.
            await asyncio.sleep(min(max(due_s - now_s, 0.001), _POLL_S))

    def packets(self, until_s: float) -> list[Packet]:
        """The packets that arrive from the last call up to ``until_s``, in order."""
        while self._injected:
            insort(self._planned, self._injected.popleft(), key=attrgetter("at_s"))
        arrived: list[Packet] = []
        while self._planned and self._planned[0].at_s <= until_s:
            fault = self._planned.pop(0)
            self._run(fault.at_s, arrived)
            self._strike(fault)
        self._run(until_s, arrived)
        return arrived

    def _strike(self, fault: Fault) -> None:
        end_s = fault.at_s + fault.duration_s
        if fault.kind == "stall":
            self._stalled_to_s = max(self._stalled_to_s, end_s)
        elif fault.kind in ("restart", "hang"):
            self.streaming, self._stalled_to_s, self._last_arrival_s = False, -math.inf, -math.inf
            self._in_flight.clear()
            if fault.kind == "restart":
                self.link_up, self.reachable_s = False, max(self.reachable_s, end_s)
            if not self.driven:
                self._starts_s = max(end_s, self.reachable_s)
        else:
            if fault.kind == "drop":
                self._dropping_s = max(self._dropping_s, end_s)
            self._packet_faults.append(fault)
            return
        self.applied.append(fault)

    def _run(self, until_s: float, arrived: list[Packet]) -> None:
        if self._starts_s <= until_s:
            at_s, self._starts_s, self.link_up = self._starts_s, math.inf, True
            reconnection = [(CONNECTED, b"")] if at_s > self.start_s else []
            arrived += [Packet(at_s, *packet) for packet in reconnection + self.greeting()]
            self.start(at_s)
        while self.streaming and self._produced_s < until_s:
            self._produced_s += min(max(until_s - self._produced_s, _AHEAD_S), _MOST_AT_ONCE_S)
            self._send(self.produce(self._produced_s))
        if self._stalled_to_s > until_s:
            return
        while self._in_flight and self._in_flight[0][0] <= until_s:
            due_s, channel, payload, samples = self._in_flight.popleft()
            packet = Packet(max(due_s, self._stalled_to_s), channel, payload)
            if self._packet_faults and (channel in self.data_channels or not self.data_channels):
                delivered = self._damage(packet, due_s, arrived)
            else:
                delivered = due_s >= self._dropping_s
                if delivered:
                    arrived.append(packet)
            if self._truth is not None:
                self._truth.append((samples, delivered))

    def _send(self, ready: list[Sent]) -> None:
        if not ready:
            return
        ready.sort(key=itemgetter(0))
        table = self.delay_ms or {0: 0.0, 90: 30.0, 99: 60.0, 100: 120.0}
        delays_ms = np.interp(self._delay_rng.random(len(ready)) * 100, list(table), list(table.values()))
        ready_s = np.array([sent[0] for sent in ready])
        due_s = ready_s + delays_ms[np.searchsorted(ready_s, ready_s)] / 1000  # A burst shares its delay.
        due_s = np.maximum.accumulate(np.maximum(due_s, self._last_arrival_s)).tolist()
        self._last_arrival_s = due_s[-1]
        self._in_flight += [(at_s, *sent[1:]) for at_s, sent in zip(due_s, ready, strict=True)]

    def _damage(self, packet: Packet, due_s: float, arrived: list[Packet]) -> bool:
        """Apply the oldest waiting fault to a packet, and say whether its samples got through."""
        if self._packet_faults[0].kind != "drop" and due_s < self._dropping_s:
            return False
        self.applied.append(fault := self._packet_faults.popleft())
        if fault.kind == "short":
            arrived.append(packet._replace(payload=self.cut(packet.payload)))
        elif fault.kind == "garbage":
            arrived += [packet._replace(payload=self.garbage(packet.payload)), packet]
        elif fault.kind == "duplicate":
            arrived += [packet, packet]
        return fault.kind in ("garbage", "duplicate")


def rows(table: Array) -> list[bytes]:
    """The bytes of each row of an array."""
    data, size = table.tobytes(), table[:1].nbytes
    return [data[start : start + size] for start in range(0, len(data), size or 1)]


def quantise(values: Floats, low: int, high: int) -> NDArray[np.int64]:
    return np.clip(np.rint(values), low, high).astype(np.int64)


def in_packets(
    channel: str, payloads: Iterable[bytes], times_s: Floats, count: int, **streams: Array
) -> list[Sent]:
    """Pair each payload with the samples that it carries.

    Args:
        channel: Where the packets are sent.
        payloads: One for each ``count`` samples.
        times_s: (n,) true times of the samples.
        count: Samples in a packet.
        **streams: By stream, the (n, channels) values that a decoder should give.
    """
    sent: list[Sent] = []
    ready_s = times_s[count - 1 :: count].tolist()
    for start, at_s, payload in zip(range(0, len(times_s), count), ready_s, payloads, strict=True):
        part = slice(start, start + count)
        samples = [(name, times_s[part], values[part]) for name, values in streams.items()]
        sent.append((at_s, channel, payload, samples))
    return sent
