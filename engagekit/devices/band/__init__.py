"""The Microsoft Band 2, through its Windows bridge app: skin conductance and heart rate."""

from engagekit.devices.band.decoder import BandDecoder
from engagekit.devices.band.driver import drive
from engagekit.devices.band.protocol import OPTIONS
from engagekit.devices.band.simulator import SimulatedBridge
from engagekit.devices.base import Device
from engagekit.devices.listening import PORTS, check_addresses

DEVICE = Device(
    name="band",
    title="Microsoft Band 2",
    decoder=BandDecoder,
    drive=drive,
    simulator=SimulatedBridge,
    silence_s={"band_eda": 2.5},
    optional_silence_s={"band_hr": 5.0},
    first_data_s=30.0,
    options=OPTIONS,
    choices={"port": PORTS},
    check=check_addresses,
    reconnects=False,
)
