"""Finding units in range, choosing the right one, and saying why Bluetooth cannot be used."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from bleak import BleakAdapter, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakBluetoothNotAvailableReason,
    BleakDBusError,
    BleakError,
)

from engagekit.core.errors import DeviceError, EngagekitError
from engagekit.devices.heart_rate.protocol import SERVICE as HEART_RATE_SERVICE
from engagekit.devices.registry import device_names, get_device

_Reason = BleakBluetoothNotAvailableReason
_ABSENT = "This computer has no Bluetooth adapter that is working. Plug one in, or install its driver."
_NO_SERVICE = (
    "The Bluetooth service is not running. Install BlueZ and start it: sudo systemctl start bluetooth."
)
_DENIED = (
    "This program may not use Bluetooth. On macOS, allow it (or the terminal) in System Settings > "
    "Privacy & Security > Bluetooth. On Linux, join the bluetooth group and log in again."
)
_ADVICE = {
    _Reason.NO_BLUETOOTH: _ABSENT,
    _Reason.NO_BLE_CENTRAL_ROLE: "The Bluetooth adapter is too old. Use one for Bluetooth 4.2 or later.",
    _Reason.POWERED_OFF: "Bluetooth is switched off. Switch it on, and leave flight mode.",
    _Reason.DENIED_BY_USER: _DENIED,
    _Reason.DENIED_BY_SYSTEM: _DENIED,
    _Reason.DENIED_BY_UNKNOWN: _DENIED,
}


@dataclass(frozen=True, slots=True)
class BleakSetup:
    """How bleak is reached: its keyword arguments, and how long to listen."""

    scanner: dict[str, Any] = field(default_factory=dict)
    client: dict[str, Any] = field(default_factory=dict)
    search_s: float = 6.0
    settle_s: float = 2.5
    """After one unit answers, the time for a second to show. The slowest advertise once a second."""

    @classmethod
    def hardware(cls, adapter: str = "") -> "BleakSetup":
        arguments = {"bluez": {"adapter": adapter}} if adapter else {}
        return cls(arguments, arguments)


@dataclass(frozen=True, slots=True)
class Sighting:
    device: str
    """The engagekit device that such a name belongs to, or empty."""
    name: str
    address: str
    rssi: int


@dataclass(frozen=True, slots=True)
class UnitFilter:
    """The unit to look for: by address if given, else by name, else any whose name fits ``pattern``."""

    pattern: str
    name: str = ""
    address: str = ""

    def matches(self, name: str, address: str, *, is_of_kind: bool = False) -> bool:
        """``is_of_kind`` says that the unit is of the wanted kind, whatever it is called."""
        if self.address:
            return _plain(address) == _plain(self.address)
        if self.name:
            return _plain(name) == _plain(self.name)
        return is_of_kind or bool(re.search(self.pattern, name))


def _offers_heart_rate(advert: AdvertisementData | None) -> bool:
    """Straps have all sorts of names, but each advertises the standard service."""
    return advert is not None and HEART_RATE_SERVICE in advert.service_uuids


def _plain(text: str) -> str:
    return re.sub(r"[\s:-]", "", text).casefold()


@contextmanager
def _advising(radio: BleakSetup) -> Iterator[None]:
    """Turn each way in which Bluetooth can be missing into a ``DeviceError`` that says what to do."""
    try:
        yield
    except BleakBluetoothNotAvailableError as error:
        raise DeviceError(
            _ADVICE.get(error.reason, f"Bluetooth is not available. {error.args[0]}")
        ) from error
    except BleakDBusError as error:
        name = error.dbus_error.rpartition(".")[2]
        known = {"AccessDenied": _DENIED, "NotReady": _ADVICE[_Reason.POWERED_OFF]}
        other = f"Bluetooth could not scan ({error}). Switch it off and on again."
        raise DeviceError(known.get(name, other if "bluez" in error.dbus_error else _NO_SERVICE)) from error
    except (FileNotFoundError, ConnectionRefusedError) as error:  # There is no system bus.
        raise DeviceError(_NO_SERVICE) from error
    except PermissionError as error:
        raise DeviceError(_DENIED) from error
    except (BleakError, OSError) as error:
        advice = "Check the adapter setting." if "bluez" in radio.scanner else "Switch it off and on again."
        raise DeviceError(f"Bluetooth could not scan ({error}). {advice}") from error


async def find(radio: BleakSetup, wanted: UnitFilter, service: str) -> list[BLEDevice]:
    """Every unit in range that is ``wanted``."""
    found: dict[str, BLEDevice] = {}
    answered = asyncio.Event()

    def consider(unit: BLEDevice, advert: AdvertisementData | None = None) -> None:
        is_strap = service == HEART_RATE_SERVICE and _offers_heart_rate(advert)
        if wanted.matches(
            (advert and advert.local_name) or unit.name or "", unit.address, is_of_kind=is_strap
        ):
            found[unit.address] = unit
            answered.set()

    with _advising(radio):
        async with BleakScanner(consider, **radio.scanner):
            if "backend" not in radio.scanner:
                # After a crash the system can stay connected to a unit, which then does not advertise.
                with suppress(BleakError, NotImplementedError):
                    adapter = await BleakAdapter.get(**radio.scanner)
                    for unit in await adapter.get_connected_devices([service]):
                        consider(unit)
            with suppress(TimeoutError):
                async with asyncio.timeout(radio.search_s):
                    await answered.wait()
            if found and not wanted.address:
                await asyncio.sleep(radio.settle_s)
    return list(found.values())


async def scan(seconds: float = 5.0, adapter: str = "", radio: BleakSetup | None = None) -> list[Sighting]:
    """Every named unit in range: those of known devices first, then by signal strength."""
    radio = radio or BleakSetup.hardware(adapter)
    with _advising(radio):
        seen = await BleakScanner.discover(seconds, return_adv=True, **radio.scanner)
    patterns = {}
    for device in device_names():
        with suppress(EngagekitError):  # One broken plug-in should not hide the other devices.
            patterns[device] = get_device(device).advertised
    sightings = []
    for address, (unit, advert) in seen.items():
        if name := advert.local_name or unit.name:
            fitting = (device for device, pattern in patterns.items() if pattern and re.search(pattern, name))
            otherwise = "heart-rate" if _offers_heart_rate(advert) else ""
            sightings.append(Sighting(next(fitting, otherwise), name, address, advert.rssi))
    return sorted(sightings, key=lambda sighting: (not sighting.device, -sighting.rssi))


async def bluetooth_problem(adapter: str = "") -> str | None:
    """Why Bluetooth cannot be used and what to do, or None if a scan starts."""
    radio = BleakSetup.hardware(adapter)
    try:
        with _advising(radio):
            async with BleakScanner(**radio.scanner):
                return None
    except DeviceError as error:
        return str(error)
