"""What decoders share: counting bad packets, describing streams and following a device's own stamps."""

import json
import math
import re
from collections import Counter, deque
from typing import ClassVar

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Channel, ChannelFormat, Floats, StreamInfo
from engagekit.devices.base import CONNECTED, INFO, DeviceSettings, Packet

_FACTS = ("manufacturer", "model", "firmware", "hardware")


class ShortPacketError(PacketError):
    """A packet ends before its own layout says that it should."""


def require_length(payload: bytes, length: int) -> None:
    """Raise ``PacketError`` for a packet of another length.

    Args:
        payload: The packet's bytes.
        length: How many there should be.
    """
    if len(payload) != length:
        error = ShortPacketError if len(payload) < length else PacketError
        raise error(f"Expected {length} bytes, got {len(payload)}.")


def encode_facts(**facts: object) -> bytes:
    """The payload of an ``INFO`` packet."""
    return json.dumps({key: str(value) for key, value in facts.items() if value}).encode()


class BaseDecoder:
    """A decoder for which a subclass writes :meth:`decode`, and :meth:`restart` if it keeps counters."""

    manufacturer: ClassVar[str] = ""

    def __init__(self, settings: DeviceSettings) -> None:
        self.settings = settings
        self.counts: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.streams: dict[str, StreamInfo] = {}
        self._facts = {"manufacturer": self.manufacturer} if self.manufacturer else {}
        self._recent: deque[bytes] = deque(maxlen=8)

    def feed(self, packet: Packet) -> list[Block]:
        try:
            if packet.channel == CONNECTED:
                self._recent.clear()
                return self.restart() or []
            if packet.channel == INFO:
                self._facts |= _decode_facts(packet.payload)
                return []
            return self.decode(packet)
        except PacketError as error:
            self.count(error)
            return []

    def decode(self, packet: Packet) -> list[Block]:
        """Decode one packet, raising ``PacketError`` for bad bytes before changing any state."""
        raise NotImplementedError

    def restart(self) -> list[Block] | None:
        """A new connection begins, so counters and clocks start afresh. Returns any samples held back."""
        return None

    def count(self, error: PacketError) -> None:
        self.counts["short" if isinstance(error, ShortPacketError) else "garbled"] += 1

    def is_repeat(self, payload: bytes) -> bool:
        """Count a packet just seen. Only for packets that a counter or a stamp makes unique."""
        if payload in self._recent:
            self.counts["duplicated"] += 1
            return True
        self._recent.append(payload)
        return False

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def stream(
        self,
        name: str,
        type: str,
        channels: tuple[Channel, ...],
        rate_hz: float = 0.0,
        format: ChannelFormat = "float32",
        **meta: str,
    ) -> StreamInfo:
        """The description of a stream, which its first samples settle for the whole recording."""
        if (info := self.streams.get(name)) is None:
            info = self.streams[name] = StreamInfo(
                name, type, channels, rate_hz, format, f"engagekit-{name}", meta=self._facts | meta
            )
        elif len(info.channels) != len(channels):
            self.warn(
                f"{name} began with {len(info.channels)} channels, so packets with another number are left "
                "out. If the device's settings changed, change them back or start a new recording."
            )
            raise PacketError(f"{name} has {len(info.channels)} channels, not {len(channels)}.")
        return info

    def battery(self, name: str, percent: float) -> Block:
        info = self.stream(name, "Battery", catalog.BATTERY)
        return Block(info, np.array([[min(max(percent, 0), 100)]], np.float32))


def _decode_facts(payload: bytes) -> dict[str, str]:
    try:
        facts = json.loads(payload[:1000])
        return {key: re.sub(r"[^ -~]", "", facts[key]) for key in _FACTS if key in facts}
    except (ValueError, TypeError, RecursionError) as error:
        raise PacketError("The device's facts are not a JSON object of text.") from error


class StampedFrames:
    """Follows frames that carry no counter, only the time of their last sample on the device's clock."""

    _JUMP_S = 0.1
    """A stamp this far off its place, or ahead of all earlier arrivals, is on a clock that has jumped."""
    _SETTLING_S = 2.0
    """How late a connection's first frames may all be, and for how long."""
    _DRIFT = 2e-4
    """The least lag creeps up at this rate, to follow a device whose clock is slow."""
    _AVERAGED_FRAMES = 20

    def __init__(self, rate_hz: float, counts: Counter[str]) -> None:
        self.period_s = 1 / rate_hz
        self.measured = 0
        """How many intervals between frames ``period_s`` rests on."""
        self._counts = counts
        self._last_s: float | None = None
        self._least_lag_s = self._settled_s = math.inf
        self._next = 0
        self._run = -1

    def restart(self) -> None:
        self._last_s = None

    def samples_since_last(self, stamp_s: float) -> float | None:
        return None if self._last_s is None else (stamp_s - self._last_s) / self.period_s

    def place(self, info: StreamInfo, values: Array, stamp_s: float, arrival_s: float) -> Block:
        """Number a frame. It follows the last one, or comes after a loss, or else begins a new run."""
        count, period_s, lag_s = len(values), self.period_s, arrival_s - stamp_s
        elapsed = self.samples_since_last(stamp_s)
        if elapsed is None:
            elapsed, self._settled_s = 0.0, arrival_s + self._SETTLING_S
        self._least_lag_s += self._DRIFT * count * period_s
        if self._follows_last(elapsed, count):
            period_s *= elapsed / count
            self.measured += 1
            self.period_s += (period_s - self.period_s) / min(self.measured, self._AVERAGED_FRAMES)
        elif elapsed > count and not self._came_too_early(lag_s, arrival_s):
            # The nominal rate can be some percent out, so until it is measured take whole frames as lost.
            lost = (round(elapsed) if self.measured else round(elapsed / count) * count) - count
            self._counts["lost"] += lost
            self._next += lost
        else:
            self._run, self._next, self._least_lag_s = self._run + 1, 0, math.inf
        self._last_s, self._least_lag_s = stamp_s, min(self._least_lag_s, lag_s)
        self._next += count
        return Block(info, values, self._next - count, stamp_s, period_s, self._run)

    def _follows_last(self, elapsed: float, count: int) -> bool:
        """Whether the samples' worth of time since the last stamp is about one frame, and not two."""
        on_grid = not self.measured or abs(elapsed - count) * self.period_s < self._JUMP_S
        return on_grid and 0.4 * count < elapsed < 1.5 * count

    def _came_too_early(self, lag_s: float, arrival_s: float) -> bool:
        """A loss takes time on our clock too. A stamp that leaps ahead without it is a jump."""
        allowed_s = self._JUMP_S if arrival_s > self._settled_s else self._SETTLING_S
        return lag_s <= self._least_lag_s - allowed_s


def head_rotations(angles_deg: Array) -> Floats:
    """Yaw, pitch and roll (n, 3) as matrices (n, 3, 3) that turn about y, x and z in that order."""
    from scipy.spatial.transform import Rotation

    matrices = np.full((len(angles_deg), 3, 3), np.nan)
    if (known := np.isfinite(angles_deg).all(axis=1)).any():
        matrices[known] = Rotation.from_euler("YXZ", angles_deg[known], degrees=True).as_matrix()
    return matrices
