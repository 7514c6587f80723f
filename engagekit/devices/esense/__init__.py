"""The eSense earbud: acceleration and rotation at the ear."""

from engagekit.devices.base import Device, driver_in
from engagekit.devices.esense import protocol
from engagekit.devices.esense.decoder import EsenseDecoder
from engagekit.devices.esense.simulator import SimulatedEsense

DEVICE = Device(
    name="esense",
    title=protocol.PROFILE.title,
    decoder=EsenseDecoder,
    drive=driver_in("engagekit.devices.esense.driver"),
    simulator=SimulatedEsense,
    silence_s={"esense_imu": 2.0},
    options=protocol.OPTIONS,
    choices={
        "rate_hz": range(1, 101),
        "acc_range_g": tuple(protocol.COUNTS_PER_G),
        "gyro_range": tuple(protocol.COUNTS_PER_DEGREE_S),
        "low_pass_hz": tuple(protocol.LOW_PASS_CODES),
    },
    advertised=protocol.PROFILE.advertised,
)
