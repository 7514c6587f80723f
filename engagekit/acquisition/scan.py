"""Finding what could be recorded: Bluetooth devices in range, and LSL streams."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from engagekit.acquisition.lsl.outlets import is_own
from engagekit.acquisition.lsl.setup import LslMode, configured
from engagekit.core.errors import EngagekitError
from engagekit.devices.ble import scanning

_LSL_S = 2.0


@dataclass(frozen=True, slots=True)
class FoundStream:
    name: str
    type: str
    channels: int
    rate_hz: float
    host: str


@dataclass(frozen=True, slots=True)
class Scan:
    devices: list[scanning.Sighting]
    streams: list[FoundStream]
    problems: list[str]
    """Why one of the two searches could not be made, and what to do."""


def find_streams(mode: LslMode, seconds: float = _LSL_S) -> list[FoundStream]:
    """Other processes' streams: on this computer, or with ``network`` on any that can be reached."""
    found = [info for info in configured(mode).resolve_streams(seconds) if not is_own(info.uid())]
    streams = [
        FoundStream(i.name(), i.type(), i.channel_count(), i.nominal_srate(), i.hostname()) for i in found
    ]
    return sorted(streams, key=lambda stream: (stream.host, stream.name))


def scan(seconds: float = 5.0, adapter: str = "", lsl: LslMode = "machine") -> Scan:
    """Search both at once. Bluetooth gets a fresh thread, because Windows refuses it on a window's thread."""
    result = Scan([], [], [])
    with ThreadPoolExecutor(1) as pool:
        bluetooth = pool.submit(asyncio.run, scanning.scan(seconds, adapter))
        try:
            result.streams.extend(find_streams(lsl, min(seconds, _LSL_S)) if lsl != "off" else ())
        except EngagekitError as error:
            result.problems.append(str(error))
        try:
            result.devices.extend(bluetooth.result())
        except EngagekitError as error:
            result.problems.append(str(error))
    return result
