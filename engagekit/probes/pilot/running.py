"""A pilot from the choice of devices to its verdict."""

import math
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engagekit.acquisition.rig import RigSettings
from engagekit.core.event_kinds import DeviceState, ScreenChange
from engagekit.core.events import Event, all_of
from engagekit.core.log import Log
from engagekit.probes.pilot.checks import check_recording
from engagekit.probes.pilot.guiding import CONNECT_S, PilotGuide, PrintedGuide, connect, take_steps
from engagekit.probes.pilot.privacy import private_words
from engagekit.probes.pilot.rigs import HurriedRig, LiveRig, PilotRig
from engagekit.probes.pilot.settings import pilot_settings
from engagekit.probes.pilot.sharing import PilotFile, gather
from engagekit.probes.pilot.verdict import PilotResult
from engagekit.probes.study.file import load_study
from engagekit.sync.channels.screen import on_screen
from engagekit.sync.reading import read_recording


class Piloted(NamedTuple):
    result: PilotResult
    file: PilotFile
    """For the maintainers. Read its ``description``, and ``save`` it if you wish."""


def pilot(
    study: Path | str | None = None,
    devices: Sequence[str] = (),
    *,
    simulate: bool = False,
    guide: PilotGuide | None = None,
) -> Piloted:
    """Guide a wearer through a few minutes with the devices, and test each stream against physics.

    Gives the ``result`` and a ``file`` for the maintainers. The recording itself is deleted.

    Args:
        study: Use this study's devices and their settings.
        devices: In place of those, such as ``["polar=Polar H10 1A2B3C4D"]``.
        simulate: A simulated person wears simulated devices, as fast as the computer can go.
        guide: Shows the steps. By default they are printed, with time to read each.
    """
    settings = pilot_settings(load_study(Path(study)) if study else None, devices, simulate=simulate)
    return run_pilot(settings, guide or PrintedGuide(brief=simulate))


def run_pilot(
    settings: RigSettings,
    guide: PilotGuide,
    *,
    speed: float = math.inf,
    wait_s: float = CONNECT_S,
    screen: ScreenChange | None = None,
) -> Piloted:
    """``speed`` is for simulated devices. At 1 they are reached through their drivers, as real ones are.

    ``screen`` is the one that the wearer looks at, if it may not be the primary one.
    """
    notes = [f"Another program's LSL stream is not tested: {name}." for name in settings.lsl_streams]
    settings = replace(settings, lsl="off", lsl_streams=())
    log: list[str] = []
    with tempfile.TemporaryDirectory(prefix="engagekit-pilot-") as folder, closing(Log(log.append)):
        path = Path(folder, "pilot.xdf")
        hurried = settings.simulate and speed != 1
        rig: PilotRig = HurriedRig(settings, path, speed) if hurried else LiveRig(settings, path)
        zero_s = math.floor(rig.now() - 1)
        try:
            waited = connect(rig, guide, wait_s)
            steps = take_steps(rig, guide)
            stopped, links = guide.stopped, rig.links()
            guide.judging()
        finally:
            path = rig.close()
        recording = read_recording(path, signal=[signal.text for signal in settings.corrections.signals])
        if screen:
            recording.streams = [on_screen(stream, [Event.of(-math.inf, screen)]) for stream in recording]
        streams = {link.device: [info.name for info in link.streams] for link in links}
        titles = {link.device: link.title for link in links}
        checks, untested = check_recording(recording, settings.devices, streams, steps, waited=waited)
        states = all_of(recording.events, DeviceState)
        notes += [f"{titles[state.device]}: {state.reason}" for state in states if state.remark]
        notes = list(dict.fromkeys(notes + recording.problems))
        result = PilotResult(titles, checks, untested, notes, settings.simulate, stopped)
        named = [word for entry in settings.devices for word in (entry.name, entry.address)]
        private = private_words([*named, *(link.unit for link in links)])
        file = gather(result, recording, streams, steps, log="".join(log), zero_s=zero_s, private=private)
    return Piloted(result, file)
