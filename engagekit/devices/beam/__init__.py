"""The Beam eye tracker, through its vendor's package: gaze and head pose from a webcam."""

from engagekit.core.errors import require_extra
from engagekit.devices.base import Device, Link
from engagekit.devices.beam import protocol, stand_in, tracker
from engagekit.devices.beam.simulator import SimulatedBeam
from engagekit.devices.child import run_child
from engagekit.devices.simulation import DeviceSimulator
from engagekit.devices.standing_in import run_stand_in

_TITLE = "The Beam eye tracker's process"


async def drive(link: Link) -> None:
    """Runs the vendor's SDK, or for a simulated tracker its stand-in, in a child process."""
    options = link.settings.over(protocol.OPTIONS)
    screen = options["screen_width"], options["screen_height"]
    if not isinstance(simulator := link.simulator, DeviceSimulator):
        require_extra("beam", "eyeware")
        await run_child(link, _TITLE, tracker.track, *screen)
        return

    await run_stand_in(link, simulator, protocol.FRAME, _TITLE, stand_in.track, *screen)


DEVICE = Device(
    name="beam",
    title="Beam eye tracker",
    decoder=protocol.BeamDecoder,
    drive=drive,
    simulator=SimulatedBeam,
    silence_s={"beam_gaze": 2.5},
    first_data_s=20.0,
    options=protocol.OPTIONS,
    choices=dict.fromkeys(protocol.OPTIONS, range(2, 32769)),
)
