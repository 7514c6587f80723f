"""The Polar H10 chest strap: ECG, acceleration, heart rate and RR intervals."""

from engagekit.core.errors import DeviceError
from engagekit.devices.base import INFO, Device, Link
from engagekit.devices.decoding import encode_facts
from engagekit.devices.heart_rate import follow_battery, read_text
from engagekit.devices.heart_rate.protocol import HEART_RATE, SOFTWARE
from engagekit.devices.polar import protocol
from engagekit.devices.polar.control import ControlPoint
from engagekit.devices.polar.protocol import ACC, CONTROL, DATA, ECG
from engagekit.devices.polar.simulator import SimulatedH10

_SLOW_START_S = 5.0


async def drive(link: Link) -> None:
    from engagekit.devices.ble.link import connect

    options = link.settings.over(protocol.OPTIONS)
    has_sent = False

    def receive(uuid: str, data: bytes) -> None:
        nonlocal has_sent
        has_sent = True
        link.deliver(uuid, data)

    async with connect(link, protocol.PROFILE) as connection:
        # Software 2.x lacks these: https://github.com/polarofficial/polar-ble-sdk/issues/3
        if not connection.has(CONTROL) or not connection.has(DATA):
            raise DeviceError(
                "This strap offers no ECG, which needs an H10 with software 3 or later. The device "
                "heart-rate can still record its heart rate and beat intervals."
            )
        link.deliver(INFO, encode_facts(model="H10", firmware=await read_text(connection, SOFTWARE)))
        await follow_battery(connection)
        await (control := ControlPoint(connection, (ECG, ACC))).open()
        await connection.subscribe(DATA, receive)
        await connection.subscribe(HEART_RATE)
        if refusal := await control.start(protocol.encode_start(ECG)):
            raise DeviceError(refusal)
        acceleration = protocol.encode_start(ACC, options["acc_rate_hz"], options["acc_range_g"])
        if options["acc"] and (refusal := await control.start(acceleration)):
            link.report(f"{refusal} ECG is still recorded.")
        link.started()
        await connection.wait(_SLOW_START_S)
        if not has_sent:
            link.report(
                "The Polar H10 can take 30 s to send its first ECG. To avoid the wait next time, remove its "
                "pairing in this computer's Bluetooth settings."
            )
        await connection.wait()


DEVICE = Device(
    name="polar",
    title=protocol.PROFILE.title,
    decoder=protocol.PolarDecoder,
    drive=drive,
    simulator=SimulatedH10,
    silence_s={"polar_ecg": 2.5},
    optional_silence_s={"polar_acc": 2.5, "polar_hr": 2.5},
    # The first frame can take 30 s: https://github.com/polarofficial/polar-ble-sdk/issues/414
    first_data_s=45.0,
    options=protocol.OPTIONS,
    choices={"acc_rate_hz": protocol.ACC_RATES_HZ, "acc_range_g": protocol.ACC_RANGES_G},
    advertised=protocol.PROFILE.advertised,
)
