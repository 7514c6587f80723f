"""Faults on request in a rehearsal, so that an assistant meets them before a participant is in the chair."""

from dataclasses import dataclass

from engagekit.core.event_kinds import Note
from engagekit.devices.simulation import DeviceSimulator, Fault, FaultKind
from engagekit.probes.session.session import Session

DRILL_S = 30.0
"""Long enough for a poor signal to raise its alarm."""
_LINK_FAULTS: dict[FaultKind, str] = {"restart": "Link lost", "drop": "Data stops"}


@dataclass(frozen=True, slots=True)
class Drill:
    title: str
    device_title: str
    simulator: DeviceSimulator
    fault: FaultKind | None
    """None: the wearer takes it off."""


def drills_for(session: Session) -> dict[str, list[Drill]]:
    """By the title of each simulated device that is switched on. A real device never has any."""
    drills: dict[str, list[Drill]] = {}
    for device in session.rig.status() if session.begun else ():
        simulator = session.rig.simulators.get(device.name)
        if isinstance(simulator, DeviceSimulator) and device.state != "stopped":
            faults: dict[FaultKind | None, str] = {
                k: t for k, t in _LINK_FAULTS.items() if k in simulator.kinds
            }
            if simulator.feels_removal:
                faults[None] = "Sensor taken off"
            drills[device.title] = [
                Drill(text, device.title, simulator, kind) for kind, text in faults.items()
            ]
    return drills


def run_drill(session: Session, drill: Drill) -> None:
    if not session.begun:
        return
    now_s, simulator = session.rig.clock(), drill.simulator
    if drill.fault:
        simulator.inject(Fault(drill.fault, now_s, DRILL_S))
    else:
        simulator.person.take_off(simulator.settings.device, now_s, DRILL_S)
    session.record(Note(f"Simulated for {DRILL_S:g} s: {drill.device_title}, {drill.title.lower()}"))
