"""The simulated person follows the guidance."""

from collections.abc import Mapping

from engagekit.devices.base import Simulator
from engagekit.devices.person import Person
from engagekit.devices.simulation import DeviceSimulator, Fault
from engagekit.probes.pilot.steps import PilotStep, is_wireless

_REACTION_S = 0.4
_LOOKED_AT = 0.04
"""The width of the area in which the eyes rest, as a share of the screen's."""
_OUT_OF_RANGE_AFTER_S, _OUT_OF_RANGE_S = 12.0, 16.0
_TURNS = {"over": (0, 170.0), "side": (1, 85.0)}
"""The axis and the degrees. Nobody turns a thing by exactly what they were asked."""


def act_out(step: PilotStep, start_s: float, person: Person, simulators: Mapping[str, Simulator]) -> None:
    """Plan all that they do in a step. Simulators work a little ahead, so no step opens with an action."""
    for shown_s, end_s, cue in step.timed_cues(start_s):
        at_s = shown_s + _REACTION_S
        if cue.action == "blink":
            person.blink(at_s)
        elif cue.action == "hold":
            person.hold_breath(at_s, end_s)
        elif cue.action in _TURNS:
            person.turn_sensors(at_s, end_s, *_TURNS[cue.action], until_s=start_s + step.seconds)
        elif cue.action == "look" and cue.target:
            left, top = (share - _LOOKED_AT / 2 for share in cue.target)
            person.look_at((left, top, _LOOKED_AT, _LOOKED_AT), at_s, end_s + _REACTION_S)
        elif cue.action == "leave":
            for device, simulator in simulators.items():
                if is_wireless(device) and isinstance(simulator, DeviceSimulator):
                    simulator.inject(Fault("restart", shown_s + _OUT_OF_RANGE_AFTER_S, _OUT_OF_RANGE_S))
