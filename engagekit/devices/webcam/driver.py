"""Runs the tracker in a child process, and passes the study's calibration into the packet stream."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from engagekit.core.errors import require_extra
from engagekit.devices.base import Link
from engagekit.devices.child import Parent, run_child
from engagekit.devices.simulation import DeviceSimulator
from engagekit.devices.webcam.protocol import CALIBRATION

OPTIONS = {"camera": 0, "height_px": 480, "video": "", "models": "", "keep_frames_hz": 0}


def _track(parent: Parent, options: Mapping[str, Any]) -> None:
    from engagekit.devices.webcam.tracker import track

    track(parent, **options)


async def _pass_calibrations(link: Link) -> None:
    """As a packet, a calibration is in the raw capture, which therefore decodes as the live session did."""
    while True:
        name, value = await link.commands.get()
        if name == CALIBRATION:
            link.deliver(CALIBRATION, json.dumps(value).encode())


async def drive(link: Link) -> None:
    passing = asyncio.create_task(_pass_calibrations(link))
    try:
        if isinstance(link.simulator, DeviceSimulator):
            link.started()
            await link.simulator.play(link.clock, link.deliver)
        else:
            require_extra("webcam", "mediapipe")
            options = {**OPTIONS, **link.settings.options}
            await run_child(link, "The webcam tracker", _track, options, commands=asyncio.Queue())
    finally:
        passing.cancel()
