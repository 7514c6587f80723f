"""Starts and stops an eSense."""

from engagekit.core.errors import DeviceError, PacketError
from engagekit.devices.base import Link
from engagekit.devices.ble.link import connect
from engagekit.devices.esense import protocol
from engagekit.devices.esense.protocol import BATTERY, COMMAND, CONFIGURATION

_BATTERY_EVERY_S = 60.0


async def drive(link: Link) -> None:
    options = link.settings.over(protocol.OPTIONS)
    ranges = protocol.Ranges(options["acc_range_g"], options["gyro_range"])
    async with connect(link, protocol.PROFILE) as connection:
        connection.goodbye = lambda: connection.write(COMMAND, protocol.STOP, response=True)
        await connection.goodbye()  # Another program may have left it sampling at another rate.
        try:
            reported = await connection.read(CONFIGURATION)
            if (wanted := protocol.configure(reported, ranges, options["low_pass_hz"]))[3:] != reported[3:]:
                await connection.write(CONFIGURATION, wanted, response=True)
                reported = await connection.read(CONFIGURATION)
            if (kept := protocol.decode_ranges(reported)) != ranges:
                link.report(f"The eSense kept ranges of {kept.acc_g} g and {kept.gyro} degrees a second.")
        except PacketError as error:
            raise DeviceError(f"The eSense's ranges cannot be read. {error} Switch it off and on.") from error
        link.deliver(CONFIGURATION, reported)
        if options["fast_link"]:
            await connection.write(COMMAND, protocol.FAST_LINK, response=True)
        link.deliver(COMMAND, start := protocol.encode_start(options["rate_hz"]))
        await connection.subscribe(protocol.SAMPLES)
        await connection.write(COMMAND, start, response=True)
        link.started()
        while True:
            if battery := await connection.read_if_possible(BATTERY):
                link.deliver(BATTERY, battery)
            await connection.wait(_BATTERY_EVERY_S)
