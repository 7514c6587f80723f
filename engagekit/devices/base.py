"""What a device provides. The rig runs every device, built in or third-party, through these types.

A *driver* moves bytes: it connects, starts the device and delivers each packet untouched. A *decoder*
turns packets into blocks of samples, with no I/O and no clock, so a raw capture decodes exactly as the
live session did. A *simulator* stands on the far side of the driver and speaks the device's real bytes.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from engagekit.core.streams import Block, Clock

CONNECTED = "connected"
"""The channel of the empty packet that the rig feeds a decoder, and captures, before each connection."""
INFO = "info"
"""The channel on which a driver may deliver a JSON object of facts, such as ``firmware``, before any data."""
ANY_UNIT = "any"
"""As a name or an address: whichever unit or sender is there will do."""


class Packet(NamedTuple):
    """Bytes as a device sent them.

    Args:
        arrival_s: When they came, on the recording's clock.
        channel: A characteristic's UUID, or any word without commas or quotes for other transports.
        payload: The bytes, untouched.
    """

    arrival_s: float
    channel: str
    payload: bytes


class Decoder(Protocol):
    """Lives for a whole recording, across reconnections."""

    counts: Counter[str]
    """Packets that were ``duplicated``, ``short`` or ``garbled``, and samples ``lost``."""
    warnings: list[str]
    """Doubts about the data, as sentences for the operator. Only ever appended to."""

    def feed(self, packet: Packet) -> list[Block]:
        """Decode one packet. Bad bytes are counted, not raised, and never shift later samples."""


@dataclass(frozen=True, slots=True)
class DeviceSettings:
    """One ``[[devices]]`` entry of a study.

    Args:
        device: The kind of device, such as ``polar``.
        name: The unit's advertised name, or ``any`` for a lone unit in range or the first sender.
        address: The unit's Bluetooth address, or the sender's IP address. It wins over ``name``.
        required: Whether a session waits for it before starting.
        delay_s: The device's constant delay, subtracted from its stamps.
        options: Values for any of the device's own ``options``.
    """

    device: str
    name: str = ""
    address: str = ""
    required: bool = True
    delay_s: float = 0.0
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def unit_name(self) -> str:
        """The name to look for; empty if any will do."""
        return "" if self.name.strip().casefold() == ANY_UNIT else self.name

    @property
    def unit_address(self) -> str:
        """The address to look for; empty if any will do."""
        return "" if self.address.strip().casefold() == ANY_UNIT else self.address

    def over(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with ``defaults`` for those not given."""
        return {**defaults, **self.options}


class Simulator(Protocol):
    def packets(self, until_s: float) -> list[Packet]:
        """The packets of a started device that arrive from the last call up to ``until_s``, in order."""


@dataclass(slots=True)
class Link:
    """What the rig hands a driver. Drivers run on an asyncio loop of the rig's.

    Args:
        settings: The study's entry for this device.
        clock: Gives the time on the recording's clock.
        deliver: Takes (channel, payload) and stamps the arrival. Call it on the loop's thread.
        connecting: A lock to hold, by ``async with``, while scanning and connecting: adapters manage one at a
            time.
        started: Call once the device has been told to stream; the wait for data begins then.
        report: Tell the operator something, such as that the ring says it is not worn.
        commands: An ``asyncio.Queue`` of (name, value) from the study, such as ``("probe", True)``. May be
            ignored.
        adapter: The Bluetooth adapter, such as ``hci1``; empty for the default.
        simulator: If set, the driver must reach this in place of hardware.
        memory: The driver's own notes, such as which unit it chose. The same object for every reconnection.
        progress: Say what the connection is waiting for, such as a camera or a person. It is shown, not as an
            alarm, until the next such step, ``started`` or data. Each step may take two minutes.
        deliver_aged: Like ``deliver``, with the seconds for which the driver's own work held the packet back.
            They are taken off the stamp. None where nothing is stamped.
    """

    settings: DeviceSettings
    clock: Clock
    deliver: Callable[[str, bytes], None]
    connecting: Any
    started: Callable[[], None]
    report: Callable[[str], None]
    commands: Any
    adapter: str = ""
    simulator: Simulator | None = None
    memory: dict[str, Any] = field(default_factory=dict)
    progress: Callable[[str], None] = field(default=lambda _: None)
    deliver_aged: Callable[[str, bytes, float], None] | None = None


@dataclass(frozen=True, slots=True)
class Device:
    """A kind of device, as its package offers it.

    Args:
        name: What studies and commands call it.
        title: What people call it.
        decoder: Makes the decoder for one recording.
        drive: One connection: runs until cancelled, then stops the streams and disconnects. Raises if it
            fails.
        simulator: Called as ``simulator(settings, person, start_s, seed)``.
        silence_s: The streams it must send, each with the longest silence that is still normal.
        first_data_s: How long the first data may take after ``started``.
        options: The options it takes, with their defaults.
        choices: The values that an option may take, as a tuple or a range.
        check: Raises ``InputError`` for settings that ``options`` and ``choices`` alone cannot rule out.
        optional_silence_s: Like ``silence_s``, for streams that a unit may lack. They are watched once they
            have sent.
        reconnects: False for a listener: cancelling it cannot end a silence, and would hang up on the sender.
        advertised: A regular expression that the Bluetooth names of such units match.
        fitted: For a device whose streams depend on its settings: gives the device as those settings make it.
        why_unnamed: For a device with its own way to name a unit: what the settings still lack, or nothing.
        presumed_counts: For values that are kept in counts: by unit (``g`` or ``celsius``), how many counts
            one of it may be, the likeliest first. The pilot tests that.
    """

    name: str
    title: str
    decoder: Callable[[DeviceSettings], Decoder]
    drive: Callable[[Link], Awaitable[None]]
    simulator: Callable[..., Simulator]
    silence_s: Mapping[str, float]
    first_data_s: float = 5.0
    options: Mapping[str, Any] = field(default_factory=dict)
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    check: Callable[[DeviceSettings], None] | None = None
    optional_silence_s: Mapping[str, float] = field(default_factory=dict)
    reconnects: bool = True
    advertised: str = ""
    fitted: Callable[[DeviceSettings], "Device"] | None = None
    why_unnamed: Callable[[DeviceSettings], str] | None = None
    presumed_counts: Mapping[str, Sequence[float]] = field(default_factory=dict)
