"""A Muse headband relayed by a phone app over OSC."""

from engagekit.devices.base import Device
from engagekit.devices.listening import PORTS, check_addresses
from engagekit.devices.muse_osc.decoder import OscDecoder
from engagekit.devices.muse_osc.driver import drive
from engagekit.devices.muse_osc.protocol import OPTIONS
from engagekit.devices.muse_osc.simulator import SimulatedPhone

DEVICE = Device(
    name="muse-osc",
    title="Muse through a phone app",
    decoder=OscDecoder,
    drive=drive,
    simulator=SimulatedPhone,
    silence_s={"muse_eeg": 2.5},
    optional_silence_s={"muse_ppg": 2.5, "muse_imu": 2.5},
    first_data_s=30.0,
    options=OPTIONS,
    choices={"port": PORTS},
    check=check_addresses,
    reconnects=False,
)
