"""Muse headbands over Bluetooth: the Muse S Athena, and the Muse 2 and earlier Muse S."""

from engagekit.devices.base import Device, driver_in
from engagekit.devices.muse.athena import PRESETS
from engagekit.devices.muse.decoder import MuseDecoder
from engagekit.devices.muse.protocol import OPTIONS, PROFILE
from engagekit.devices.muse.simulator import SimulatedAthena

DEVICE = Device(
    name="muse",
    title=PROFILE.title,
    decoder=MuseDecoder,
    drive=driver_in("engagekit.devices.muse.driver"),
    simulator=SimulatedAthena,
    silence_s={"muse_eeg": 2.0, "muse_imu": 2.0},
    optional_silence_s={"muse_ppg": 2.0},
    options=OPTIONS,
    choices={"preset": tuple(PRESETS)},
    advertised=PROFILE.advertised,
)
