"""The tau-Ring (OpenRing): PPG, motion and temperature at the finger."""

from engagekit.devices.base import Device, driver_in
from engagekit.devices.ring.decoder import RingDecoder
from engagekit.devices.ring.protocol import OPTIONS, PROFILE
from engagekit.devices.ring.simulator import SimulatedRing

DEVICE = Device(
    name="ring",
    title=PROFILE.title,
    decoder=RingDecoder,
    drive=driver_in("engagekit.devices.ring.driver"),
    simulator=SimulatedRing,
    silence_s={"ring_ppg": 2.5, "ring_imu": 2.5},
    optional_silence_s={"ring_temp": 2.5},
    first_data_s=15.0,
    options=OPTIONS,
    choices={"mode": ("auto", "a", "b"), "led_current": range(51)},
    advertised=PROFILE.advertised,
)
