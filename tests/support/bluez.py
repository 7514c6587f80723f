"""A fake ``org.bluez`` that puts a simulated unit behind bleak's real Linux backend."""

import asyncio
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from engagekit.devices.ble.peripheral import RefusedError

ADDRESS = "C0:11:22:33:44:55"
_SIGNATURES = {bool: "b", int: "n", str: "s", list: "as", bytes: "ay"}
_BUS = """<busconfig><listen>unix:path={}/bus</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


@contextmanager
def private_bus():
    """The address of a D-Bus that nobody else uses."""
    with tempfile.TemporaryDirectory() as short:  # A socket's path may have only about 100 characters.
        (path := Path(short, "bus.conf")).write_text(_BUS.format(short), encoding="utf-8")
        command = ["dbus-daemon", f"--config-file={path}", "--nofork", "--print-address"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            try:
                yield daemon.stdout.readline().strip()
            finally:
                daemon.terminate()


@contextmanager
def in_range(unit, service, **options):
    """The environment in which another process finds this unit through bleak."""

    async def serve(address):
        await (bluez := FakeBluez(unit, service, **options)).serve(address)
        ready.set()
        await asyncio.to_thread(over.wait)
        bluez.bus.disconnect()
        await bluez.bus.wait_for_disconnect()

    ready, over = threading.Event(), threading.Event()
    with private_bus() as address:
        (thread := threading.Thread(target=asyncio.run, args=[serve(address)])).start()
        try:
            assert ready.wait(60)
            yield {"DBUS_SYSTEM_BUS_ADDRESS": address}
        finally:
            over.set()
            thread.join()


def _variants(properties):
    return {
        name: Variant("o" if name in ("Adapter", "Device", "Service") else _SIGNATURES[type(value)], value)
        for name, value in properties.items()
    }


class FakeBluez:
    def __init__(self, unit, service, *, adapter="hci0", powered=True, left_connected=False, aborts=0):
        self.unit, self.calls, self.pump, self.aborts = unit, [], None, aborts
        self.device = f"/org/bluez/{adapter}/dev_{ADDRESS.replace(':', '_')}"
        service_path = f"{self.device}/service0001"
        self.paths = {uuid: f"{service_path}/char{i:04x}" for i, uuid in enumerate(unit.characteristics, 2)}
        device = {
            "Address": ADDRESS,
            "Name": unit.name,
            "Alias": unit.name,
            "Adapter": f"/org/bluez/{adapter}",
        }
        device |= {"Connected": left_connected, "ServicesResolved": left_connected, "Paired": False}
        self.objects = {
            f"/org/bluez/{adapter}": ("Adapter1", {"Powered": powered, "Roles": ["central"]}),
            self.device: ("Device1", device | {"UUIDs": [service]}),
            service_path: ("GattService1", {"UUID": service, "Device": self.device}),
        }
        for uuid, path in self.paths.items():
            flags = unit.characteristics[uuid].split()
            self.objects[path] = (
                "GattCharacteristic1",
                {"UUID": uuid, "Service": service_path, "Flags": flags},
            )

    async def serve(self, address):
        self.bus = await MessageBus(address).connect()
        self.bus.add_message_handler(self._answer)
        await self.bus.request_name("org.bluez")
        if self.connected:
            self._connect()

    @property
    def connected(self):
        return self.objects[self.device][1]["Connected"]

    def _change(self, path, **properties):
        interface, state = self.objects[path]
        state |= properties
        body = [f"org.bluez.{interface}", _variants(properties), []]
        self.bus.send(
            Message.new_signal(path, "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as", body)
        )

    def _notify(self, uuid, data):
        if uuid in self.unit.subscribed:
            self._change(self.paths[uuid], Value=data)

    def _connect(self):
        self.unit.connect(time.monotonic())
        self.unit.subscribed, self.unit.notify = frozenset(), self._notify
        self.pump = asyncio.create_task(self.unit.pump(time.monotonic, self._notify))
        self.pump.add_done_callback(
            lambda _: self._change(self.device, Connected=False, ServicesResolved=False)
        )
        self._change(self.device, Connected=True, ServicesResolved=True)

    def _answer(self, message):
        if message.message_type is not MessageType.METHOD_CALL:
            return None
        self.calls.append(member := message.member)
        uuid = self.objects.get(message.path, ("", {}))[1].get("UUID")
        if member == "GetManagedObjects":
            tree = {
                path: {f"org.bluez.{name}": _variants(state)} for path, (name, state) in self.objects.items()
            }
            return Message.new_method_return(message, "a{oa{sa{sv}}}", [tree])
        if member == "ReadValue":
            return Message.new_method_return(message, "ay", [self.unit.on_read(uuid)])
        if member == "StartDiscovery" and not self.connected:
            self._change(self.device, RSSI=-50)
        elif member == "Connect" and self.aborts:
            self.aborts -= 1
            self._change(self.device, Connected=True)
            self._change(self.device, Connected=False)
            return Message.new_error(message, "org.bluez.Error.Failed", "le-connection-abort-by-local")
        elif member == "Connect":
            self._connect()
        elif member == "Disconnect" and self.pump:
            self.pump.cancel()
        elif member == "Pair":
            self.unit.paired = True
            self._change(self.device, Paired=True)
            if not self.connected:
                self._connect()
        elif member == "StartNotify":
            self.unit.subscribed |= {uuid}
        elif member == "WriteValue":
            try:
                self.unit.on_write(uuid, bytes(message.body[0]), time.monotonic())
            except RefusedError:
                return Message.new_error(message, "org.bluez.Error.NotPermitted", "Not paired")
        return Message.new_method_return(message)
