"""How a kind of Bluetooth device is recognised, and the far side of a simulated link."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from engagekit.devices.simulation import DeviceSimulator


@dataclass(frozen=True, slots=True)
class Profile:
    """How a kind of Bluetooth device is recognised.

    Args:
        title: What messages call it.
        advertised: A regular expression that the names of such units match.
        service: The UUID of a service that it has, by which a unit that is still connected is found.
        advice: What to try when the unit cannot be reached.
        may_pair: Whether to try pairing after a failed connection. A unit that asks for it is always paired.
    """

    title: str
    advertised: str
    service: str
    advice: str
    may_pair: bool = False


class RefusedError(Exception):
    """A simulated unit rejects a read or write with this ATT error code."""


class Peripheral(DeviceSimulator):
    """A simulator that a Bluetooth driver can find and connect to."""

    name: str
    """What it advertises when the study gives no name."""
    characteristics: ClassVar[Mapping[str, str]]
    """Each UUID with its properties, separated by spaces."""
    neighbours: Sequence["Peripheral"] = ()
    """Other people's units in range."""
    paired = False
    subscribed: frozenset[str] = frozenset()
    notify: Callable[[str, bytes], None]
    """Sends a reply at once. Set on connection."""

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        raise NotImplementedError

    def on_read(self, uuid: str) -> bytes:
        raise RefusedError(2)  # reading is not permitted

    def advertising(self, now_s: float) -> bool:
        return now_s >= self.reachable_s
