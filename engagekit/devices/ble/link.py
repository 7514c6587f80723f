"""One connection to one unit, from the scan to an orderly goodbye.

Errors never name a unit or its address, because they are stored in the recording.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from bleak import BleakClient
from bleak.backends.device import BLEDevice
from bleak.exc import BleakCharacteristicNotFoundError, BleakDBusError, BleakError, BleakGATTProtocolError

from engagekit.core.errors import DeviceError
from engagekit.devices.base import Link
from engagekit.devices.ble.backend import simulated_radio
from engagekit.devices.ble.peripheral import Peripheral, Profile
from engagekit.devices.ble.scanning import BleakSetup, UnitFilter, find

T = TypeVar("T")
_LINK_ERRORS = (BleakError, OSError, EOFError)
"""What bleak raises when a link fails. ``TimeoutError`` is an ``OSError``; EOF is the system bus closing."""

_ADDRESS = re.compile(r"[0-9A-Fa-f]{2,8}([:_-][0-9A-Fa-f]{2,12}){4,5}")
_CONNECT_S = 20.0
_CALL_S = 10.0
_ANSWER_S = 60.0
"""How long a person gets to find and answer the system's pairing dialog."""
_HINT_S = 3.0
_ASK_AGAIN_S = 2.0
_GOODBYE_S = 1.5
_NEEDS_PAIRING = (5, 15)  # ATT: insufficient authentication, insufficient encryption
_ACCEPT = "If this computer asks whether to pair, accept within a minute."
# Notes in ``link.memory``.
_HAS_WORKED, _PAIR_NEXT = "has worked", "pair next"


class Connection:
    def __init__(
        self, link: Link, profile: Profile, unit: BLEDevice, radio: BleakSetup, *, pair: bool = False
    ) -> None:
        self.link, self.profile = link, profile
        self.goodbye: Callable[[], Awaitable[object]] | None = None
        """Stops the device's streams. Awaited before disconnecting, however the driver ends."""
        self._lost = asyncio.Event()
        self.pairs_first = pair
        timeout_s = _CONNECT_S + (_ANSWER_S if pair else 0)
        self.client = BleakClient(
            unit, lambda _: self._lost.set(), timeout=timeout_s, pair=pair, **radio.client
        )

    async def open(self) -> None:
        if self.pairs_first:
            self.link.progress(f"Trying again with pairing. {_ACCEPT}")
        await self.client.connect()
        self.link.progress("")
        # On BlueZ, bleak also reports the failed tries that it repeats by itself.
        if self.client.is_connected:
            self._lost.clear()

    def has(self, uuid: str) -> bool:
        return self.client.services.get_characteristic(uuid) is not None

    async def read(self, uuid: str) -> bytes:
        return bytes(await self._call(lambda: self.client.read_gatt_char(uuid)))

    async def read_if_possible(self, uuid: str) -> bytes:
        """For what a recording can do without."""
        with suppress(*_LINK_ERRORS):
            return await self.read(uuid)
        return b""

    async def write(self, uuid: str, data: bytes, *, response: bool) -> None:
        await self._call(lambda: self.client.write_gatt_char(uuid, data, response=response))

    async def subscribe(self, uuid: str, receive: Callable[[str, bytes], None] | None = None) -> None:
        """Pass each notification's UUID and bytes to ``receive``, by default to the rig."""
        deliver = receive or self.link.deliver
        await self._call(lambda: self.client.start_notify(uuid, lambda _, data: deliver(uuid, bytes(data))))

    async def subscribe_if_possible(
        self, uuid: str, receive: Callable[[str, bytes], None] | None = None
    ) -> None:
        with suppress(*_LINK_ERRORS):
            await self.subscribe(uuid, receive)

    async def wait(self, seconds: float | None = None) -> None:
        """Wait, by default for ever. Raises as soon as the link is lost."""
        if seconds is None and not self._lost.is_set():
            self.link.memory[_HAS_WORKED] = True
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._lost.wait()
        if self._lost.is_set():
            raise DeviceError(f"The link to the {self.profile.title} was lost. {self.profile.advice}")
        self.link.memory[_HAS_WORKED] = True

    async def _call(self, call: Callable[[], Awaitable[T]]) -> T:
        # A system that pairs by itself holds the call until its dialog is answered. A unit that has worked
        # needs no dialog, so a link that hangs in mid-session is given up soon.
        if _HAS_WORKED in self.link.memory:
            patience_s, waiting = _CALL_S, "No answer yet."
        else:
            patience_s, waiting = _CALL_S + _ANSWER_S, f"No answer yet. {_ACCEPT}"
        hint = asyncio.get_running_loop().call_later(_HINT_S, self.link.progress, waiting)
        try:
            async with asyncio.timeout(patience_s):
                return await call()
        except BleakError as error:
            if not _needs_pairing(error):
                raise
            hint.cancel()
            return await self._call_paired(call)
        finally:
            hint.cancel()
            self.link.progress("")

    async def _call_paired(self, call: Callable[[], Awaitable[T]]) -> T:
        self.link.progress(f"It asks to be paired. {_ACCEPT}")
        try:
            async with asyncio.timeout(_CALL_S + _ANSWER_S):
                with suppress(NotImplementedError):  # macOS pairs by itself, prompted by the refused call.
                    await self.client.pair()
                while True:
                    try:
                        return await call()
                    except BleakError as error:
                        if not _needs_pairing(error):
                            raise
                    await asyncio.sleep(_ASK_AGAIN_S)
        except TimeoutError:
            raise TimeoutError("it must be paired, and the request was not accepted in time") from None

    async def close(self) -> None:
        try:
            if self.goodbye and self.client.is_connected:
                with suppress(DeviceError, *_LINK_ERRORS):
                    async with asyncio.timeout(_GOODBYE_S):
                        await self.goodbye()
        finally:
            with suppress(*_LINK_ERRORS):
                async with asyncio.timeout(_CALL_S):
                    await self.client.disconnect()


def _needs_pairing(error: BleakError) -> bool:
    if isinstance(error, BleakDBusError):
        return "not paired" in str(error).lower()
    return isinstance(error, BleakGATTProtocolError) and error.code in _NEEDS_PAIRING


def _radio(link: Link) -> BleakSetup:
    if link.simulator is None:
        return BleakSetup.hardware(link.adapter)
    assert isinstance(link.simulator, Peripheral), "A Bluetooth device's simulator must be a Peripheral."
    return simulated_radio(link.simulator, link.clock)


async def _choose(link: Link, profile: Profile, radio: BleakSetup) -> BLEDevice:
    name, address = link.settings.unit_name, link.settings.unit_address
    wanted = UnitFilter(profile.advertised, name, link.memory.get("address", address))
    units = await find(radio, wanted, profile.service)
    if len(units) > 1:
        raise DeviceError(
            f"{len(units)} units of the {profile.title} are in range, and one may be someone else's. Run "
            f"'engagekit scan' and give yours as the device's {'address' if name else 'name'}."
        )
    if not units:
        check = " Check its name or address with 'engagekit scan'." if name or address else ""
        raise DeviceError(f"The {profile.title} was not found. {profile.advice}{check}")
    return units[0]


@asynccontextmanager
async def connect(link: Link, profile: Profile) -> AsyncIterator[Connection]:
    """Find the unit and connect. Once one has been reached, later calls accept no other.

    Args:
        link: What the rig handed the driver.
        profile: How this kind of device is recognised.
    """
    radio = _radio(link)
    connection = None
    try:
        async with link.connecting:
            unit = await _choose(link, profile, radio)
            # H10 straps on software 4 are reported to drop during discovery on Windows 11, before any call
            # could be refused: https://github.com/polarofficial/polar-ble-sdk/issues/774. Pairing may not be
            # the cure, so attempts alternate. A unit that has worked is left unpaired: a paired H10 starts
            # 30 s late.
            pair = link.memory.get(_PAIR_NEXT, False) and _HAS_WORKED not in link.memory
            link.memory[_PAIR_NEXT] = profile.may_pair and not pair
            connection = Connection(link, profile, unit, radio, pair=pair)
            await connection.open()
        link.memory.update(address=unit.address, unit=unit.name or unit.address)
        yield connection
    except DeviceError:
        raise
    except BleakCharacteristicNotFoundError as error:
        raise DeviceError(
            f"The {profile.title} lacks the characteristic {error.char_specifier}. Check its firmware."
        ) from error
    except _LINK_ERRORS as error:
        detail = _ADDRESS.sub("...", str(error)) or "no answer"
        advice = profile.advice
        if connection and connection.pairs_first and _HAS_WORKED not in link.memory:
            advice += " If this goes on, remove it in this computer's Bluetooth settings."
        raise DeviceError(f"The link to the {profile.title} failed ({detail}). {advice}") from error
    finally:
        if connection:
            await connection.close()
