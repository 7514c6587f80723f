"""bleak backends that reach simulated units, so that the production drivers run without a radio."""

import asyncio
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from bleak.args import SizedBuffer
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient, NotifyCallback
from bleak.backends.descriptor import BleakGATTDescriptor
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData, AdvertisementDataCallback, BaseBleakScanner
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection
from bleak.exc import BleakError, BleakGATTProtocolError
from bleak.uuids import normalize_uuid_str

from engagekit.core.streams import Clock
from engagekit.devices.ble import standard_uuid
from engagekit.devices.ble.peripheral import Peripheral, RefusedError
from engagekit.devices.ble.scanning import BleakSetup

_ADVERTISING_S = 0.02
_MTU = 247
_NOT_SUPPORTED = 6


def simulated_radio(unit: Peripheral, clock: Clock) -> BleakSetup:
    scanner = {"backend": SimulatedScanner, "units": [unit, *unit.neighbours], "clock": clock}
    return BleakSetup(scanner, {"backend": SimulatedClient, "clock": clock}, search_s=0.5, settle_s=0.05)


class SimulatedScanner(BaseBleakScanner):
    def __init__(
        self,
        detection_callback: AdvertisementDataCallback | None,
        service_uuids: list[str] | None,
        scanning_mode: str,
        *,
        units: list[Peripheral],
        clock: Clock,
        **_: Any,
    ) -> None:
        super().__init__(detection_callback, service_uuids)
        self._units, self._clock = units, clock

    async def start(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_ADVERTISING_S, self._advertise)

    async def stop(self) -> None:
        self._timer.cancel()

    def _advertise(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_ADVERTISING_S, self._advertise)
        for unit in self._units:
            if unit.advertising(self._clock()):
                name = unit.settings.name or unit.name
                address = unit.settings.address or "02:00:" + zlib.crc32(name.encode()).to_bytes(4).hex(":")
                advert = AdvertisementData(name, {}, {}, [], None, -60, ())
                self.call_detection_callbacks(
                    self.create_or_update_device(address, address, name, unit, advert), advert
                )


class SimulatedClient(BaseBleakClient):
    def __init__(self, device: BLEDevice, *, clock: Clock, **arguments: Any) -> None:
        super().__init__(device, **arguments)
        self._unit: Peripheral = device.details
        self._clock = clock
        self._callbacks: dict[str, NotifyCallback] = {}
        self._pump: asyncio.Task[None] | None = None

    @property
    def mtu_size(self) -> int:
        return _MTU

    @property
    def is_connected(self) -> bool:
        return self.services is not None

    async def connect(self, pair: bool, **kwargs: Any) -> None:
        unit = self._unit
        if not unit.connect(self._clock()):
            raise TimeoutError
        if pair:
            await self.pair()
        unit.subscribed, unit.notify = frozenset(), self._reply
        self.services = BleakGATTServiceCollection()
        self.services.add_service(service := BleakGATTService(None, 1, standard_uuid("1800")))
        for handle, (uuid, properties) in enumerate(unit.characteristics.items(), 2):
            names = cast(Any, properties.split())
            self.services.add_characteristic(
                BleakGATTCharacteristic(
                    uuid, handle, normalize_uuid_str(uuid), names, lambda: _MTU - 3, service
                )
            )
        self._pump = asyncio.create_task(unit.pump(self._clock, self._notify))
        self._pump.add_done_callback(self._disconnected)

    async def disconnect(self) -> None:
        if self._pump:
            self._pump.cancel()
            await asyncio.wait([self._pump])
            if not self._pump.cancelled():
                self._pump.result()  # A fault in the simulator itself must not pass as a lost link.

    def _disconnected(self, _: object) -> None:
        self.services = None
        self._callbacks.clear()
        if self._disconnected_callback:
            self._disconnected_callback()

    def _reply(self, uuid: str, data: bytes) -> None:
        asyncio.get_running_loop().call_soon(self._notify, uuid, data)

    def _notify(self, uuid: str, data: bytes) -> None:
        if callback := self._callbacks.get(uuid):
            callback(bytearray(data))

    @contextmanager
    def _using(self, characteristic: BleakGATTCharacteristic, *any_of: str) -> Iterator[str]:
        if not self.is_connected:
            raise BleakError("Not connected")
        if not set(any_of) & set(characteristic.properties):
            raise BleakGATTProtocolError(_NOT_SUPPORTED)
        try:
            yield characteristic.obj  # the UUID as the simulator spells it
        except RefusedError as error:
            raise BleakGATTProtocolError(*error.args) from None

    async def pair(self, *args: Any, **kwargs: Any) -> None:
        self._unit.paired = True

    async def unpair(self) -> None:
        self._unit.paired = False

    async def read_gatt_char(self, characteristic: BleakGATTCharacteristic, **kwargs: Any) -> bytearray:
        with self._using(characteristic, "read") as uuid:
            return bytearray(self._unit.on_read(uuid))

    async def write_gatt_char(
        self, characteristic: BleakGATTCharacteristic, data: SizedBuffer, response: bool
    ) -> None:
        with self._using(characteristic, "write" if response else "write-without-response") as uuid:
            self._unit.on_write(uuid, bytes(data), self._clock())

    async def start_notify(
        self, characteristic: BleakGATTCharacteristic, callback: NotifyCallback, **kwargs: Any
    ) -> None:
        with self._using(characteristic, "notify", "indicate") as uuid:
            self._callbacks[uuid] = callback
            self._unit.subscribed |= {uuid}

    async def stop_notify(self, characteristic: BleakGATTCharacteristic) -> None:
        self._callbacks.pop(characteristic.obj, None)
        self._unit.subscribed -= {characteristic.obj}

    async def read_gatt_descriptor(self, descriptor: BleakGATTDescriptor, **kwargs: Any) -> bytearray:
        raise BleakGATTProtocolError(_NOT_SUPPORTED)

    async def write_gatt_descriptor(self, descriptor: BleakGATTDescriptor, data: SizedBuffer) -> None:
        raise BleakGATTProtocolError(_NOT_SUPPORTED)
