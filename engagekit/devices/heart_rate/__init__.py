"""Any strap or watch with Bluetooth's standard heart rate service: the rate, and beat intervals if sent."""

from typing import TYPE_CHECKING

from engagekit.core.errors import DeviceError
from engagekit.devices.base import INFO, Device, Link
from engagekit.devices.decoding import encode_facts
from engagekit.devices.heart_rate import protocol
from engagekit.devices.heart_rate.simulator import SimulatedStrap

if TYPE_CHECKING:
    from engagekit.devices.ble.link import Connection


async def read_text(connection: "Connection", uuid: str) -> str:
    """A string of the device information service; empty if the unit lacks it."""
    return (await connection.read_if_possible(uuid)).rstrip(b"\0").decode("latin-1")


async def follow_battery(connection: "Connection") -> None:
    if battery := await connection.read_if_possible(protocol.BATTERY):
        connection.link.deliver(protocol.BATTERY, battery)
    await connection.subscribe_if_possible(protocol.BATTERY)


def optical_model(link: Link) -> str:
    """The model of the unit that was reached, if it is one of Polar's optical sensors."""
    name = link.memory.get("unit", "")
    return next((model for start, model in protocol.OPTICAL_MODELS.items() if name.startswith(start)), "")


async def drive(link: Link) -> None:
    from engagekit.devices.ble.link import connect

    async with connect(link, protocol.PROFILE) as connection:
        if not connection.has(protocol.HEART_RATE):
            raise DeviceError(
                "This unit offers no heart rate. On a watch, switch heart rate broadcasting on."
            )
        facts = encode_facts(
            manufacturer=await read_text(connection, protocol.MANUFACTURER),
            model=optical_model(link) or await read_text(connection, protocol.MODEL),
            firmware=await read_text(connection, protocol.FIRMWARE),
        )
        link.deliver(INFO, facts)
        if model := optical_model(link):
            link.report(
                f"A Polar {model} gives only its rate this way. For its pulse, use the device verity."
            )
        await follow_battery(connection)
        await connection.subscribe(protocol.HEART_RATE)
        link.started()
        await connection.wait()


DEVICE = Device(
    name="heart-rate",
    title=protocol.PROFILE.title,
    decoder=protocol.HeartRateDecoder,
    drive=drive,
    simulator=SimulatedStrap,
    # A watch's broadcast can pause: https://github.com/cagnulein/qdomyos-zwift/issues/4653
    silence_s={"heart_hr": 4.0},
    first_data_s=15.0,
    advertised=protocol.PROFILE.advertised,
)
