"""The Polar H10 chest strap: ECG, acceleration, heart rate and RR intervals."""

from engagekit.devices.base import Device, driver_in
from engagekit.devices.polar.decoder import PolarDecoder
from engagekit.devices.polar.protocol import ACC_RANGES_G, ACC_RATES_HZ, OPTIONS, PROFILE
from engagekit.devices.polar.simulator import SimulatedH10

DEVICE = Device(
    name="polar",
    title=PROFILE.title,
    decoder=PolarDecoder,
    drive=driver_in("engagekit.devices.polar.driver"),
    simulator=SimulatedH10,
    silence_s={"polar_ecg": 2.5},
    optional_silence_s={"polar_acc": 2.5, "polar_hr": 2.5},
    first_data_s=45.0,
    options=OPTIONS,
    choices={"acc_rate_hz": ACC_RATES_HZ, "acc_range_g": ACC_RANGES_G},
    advertised=PROFILE.advertised,
)
