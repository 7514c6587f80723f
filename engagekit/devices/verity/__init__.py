"""The Polar Verity Sense and OH1 armbands: PPG, motion, heart rate and pulse intervals."""

from contextlib import suppress

from engagekit.core.errors import DeviceError, PacketError
from engagekit.devices.base import INFO, Device, Link
from engagekit.devices.decoding import encode_facts
from engagekit.devices.heart_rate import follow_battery, optical_model, read_text
from engagekit.devices.heart_rate.protocol import HEART_RATE, SOFTWARE
from engagekit.devices.polar import protocol as polar
from engagekit.devices.polar.control import ControlPoint, status_of
from engagekit.devices.polar.protocol import CONTROL, DATA, GYRO, PPG, PPI
from engagekit.devices.verity import protocol
from engagekit.devices.verity.decoder import STREAMS, VerityDecoder
from engagekit.devices.verity.simulator import SimulatedVerity


async def _leave_sdk_mode(control: ControlPoint, link: Link) -> None:
    """Another program may have left it on, which silences heart rate and pulse intervals."""
    is_on = None  # older firmware has the mode, but cannot be asked about it
    with suppress(TimeoutError):
        if status_of(reply := await control.ask(bytes([protocol.SDK_MODE_STATUS]))) == polar.SUCCESS:
            is_on = any(polar.reply_parameters(reply))
    if is_on is False:
        return
    if status_of(await control.ask(bytes([polar.STOP, protocol.SDK_MODE]))) == polar.SUCCESS:
        link.report("The sensor was in SDK mode, which has no heart rate. That was switched off.")
    elif is_on:
        link.report("The sensor is in SDK mode, and sends no heart rate. Switch it off and on again.")


async def _start(control: ControlPoint, measurement: int) -> str | None:
    """With the settings that this unit offers. Returns why it could not be started, if so."""
    offered = {}
    if measurement != PPI:
        if refusal := control.refusal(reply := await control.ask(bytes([polar.GET_SETTINGS, measurement]))):
            return refusal
        try:
            offered = polar.decode_settings(polar.reply_parameters(reply))
        except PacketError as error:
            return f"The sensor's settings for {polar.MEASUREMENTS[measurement]} cannot be read. {error}"
    return await control.start(
        polar.start_command(measurement, protocol.choose_settings(measurement, offered))
    )


async def drive(link: Link) -> None:
    from engagekit.devices.ble.link import connect

    early: list[bytes] | None = []

    def receive(uuid: str, data: bytes) -> None:
        """A frame may overtake the reply that holds its scale, so none is passed on until all have come."""
        if early is None:
            link.deliver(uuid, data)
        else:
            early.append(data)

    async with connect(link, protocol.PROFILE) as connection:
        if not connection.has(CONTROL) or not connection.has(DATA):
            raise DeviceError(
                "This unit offers no PPG. The device heart-rate can still record its heart rate."
            )
        model = optical_model(link)
        link.deliver(INFO, encode_facts(model=model, firmware=await read_text(connection, SOFTWARE)))
        await follow_battery(connection)
        await (control := ControlPoint(connection, STREAMS)).open()
        if model != "OH1":  # which has neither that mode nor a gyroscope
            await _leave_sdk_mode(control, link)
        await connection.subscribe(DATA, receive)
        await connection.subscribe_if_possible(HEART_RATE)
        for measurement in protocol.wanted_measurements(link.settings.over(protocol.OPTIONS)):
            if (measurement, model) != (GYRO, "OH1") and (refusal := await _start(control, measurement)):
                if measurement == PPG:
                    raise DeviceError(refusal)
                link.report(f"{refusal} PPG is still recorded.")
        link.started()
        frames, early = early or [], None
        for frame in frames:
            link.deliver(DATA, frame)
        await connection.wait()


DEVICE = Device(
    name="verity",
    title=protocol.PROFILE.title,
    decoder=VerityDecoder,
    drive=drive,
    simulator=SimulatedVerity,
    # A compressed frame can span over 2 s: https://github.com/polarofficial/polar-ble-sdk/issues/317
    silence_s={"verity_ppg": 4.0},
    optional_silence_s={"verity_acc": 8.0, "verity_gyro": 8.0, "verity_hr": 8.0},
    first_data_s=45.0,
    options=protocol.OPTIONS,
    advertised=protocol.PROFILE.advertised,
)
