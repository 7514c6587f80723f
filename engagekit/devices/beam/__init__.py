"""The Beam eye tracker, through its vendor's package: gaze and head pose from a webcam."""

from engagekit.devices.base import Device, driver_in
from engagekit.devices.beam.decoder import BeamDecoder
from engagekit.devices.beam.protocol import OPTIONS
from engagekit.devices.beam.simulator import SimulatedBeam

DEVICE = Device(
    name="beam",
    title="Beam eye tracker",
    decoder=BeamDecoder,
    drive=driver_in("engagekit.devices.beam.driver"),
    simulator=SimulatedBeam,
    silence_s={"beam_gaze": 2.5},
    first_data_s=20.0,
    options=OPTIONS,
    choices=dict.fromkeys(OPTIONS, range(2, 32769)),
)
