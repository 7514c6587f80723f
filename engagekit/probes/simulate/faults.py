"""What goes wrong in a simulated session: reading ``--fault``, and choosing when each one strikes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engagekit.core.errors import InputError
from engagekit.devices.base import DeviceSettings, Simulator
from engagekit.devices.person import Person
from engagekit.devices.simulation import FAULT_KINDS, DeviceSimulator, Fault
from engagekit.probes.session.steps import Step, StepKind
from engagekit.probes.study.model import Study

IN_PROBE, AFTER_ANSWER = "probe", "answer"
CRASH_PLACES = (
    *("video", "pages", "activity", IN_PROBE, "questionnaire", "quiz", "baseline", "break", "practice"),
    *("instructions", "ready", "start_check", "sync_check", "devices_off", "end"),
)
"""Where the app can die, in the order in which they take turns. Before consent, nothing is stored."""
_DURATIONS_S = {
    "drop": (0.2, 2.0),
    "stall": (0.2, 1.5),
    "restart": (4.0, 15.0),
    "hang": (6.0, 15.0),
    "off": (30.0, 90.0),
}
_ALL_FAULTS = (*FAULT_KINDS, "off", "missing", "crash")
"""Besides the link's faults: a device taken off for a while, one never put on, and the app dying."""


class RequestedFault(NamedTuple):
    kind: str
    where: str
    """A device, or for a crash one of ``CRASH_PLACES``. Empty for any."""


@dataclass(slots=True)
class Crashes:
    """Those that are still to come in a session. Each strikes the first step that is in its place."""

    places: set[str] = field(default_factory=set)
    after_answers: int | None = None
    """For ``AFTER_ANSWER``: how many probes are answered by then."""

    def is_due(self, place: str) -> bool:
        return place in self.places

    def strikes(self, place: str) -> bool:
        due = self.is_due(place)
        self.places.discard(place)
        return due


def parse_faults(typed: Iterable[str], devices: Sequence[str]) -> list[RequestedFault]:
    """``all`` stands for every fault of the link."""
    requested = []
    for text in (part for given in typed for part in given.split(",")):
        kind, _, where = (part.strip() for part in text.lower().partition(":"))
        if kind not in (*_ALL_FAULTS, "all"):
            raise InputError(
                f"There is no fault called {kind!r}. Choose from: {', '.join(_ALL_FAULTS)}, all."
            )
        if kind == "crash" and where in ("", *devices):  # it takes every device with it
            where = ""
        elif kind == "crash" and where not in CRASH_PLACES:
            raise InputError(f"The fault {text!r} names no step. Choose from: {', '.join(CRASH_PLACES)}.")
        elif kind != "crash" and where and where not in devices:
            raise InputError(
                f"The fault {text!r} names no device of this study. Choose from: {', '.join(devices)}."
            )
        requested += [RequestedFault(one, where) for one in (FAULT_KINDS if kind == "all" else [kind])]
    return requested


def place_of(study: Study, step: Step) -> str:
    if step.kind == StepKind.STIMULUS:
        stimulus = study.stimulus(step.subject)
        return "baseline" if stimulus.baseline else stimulus.medium
    return "quiz" if step.kind in (StepKind.PRE_QUIZ, StepKind.POST_QUIZ) else str(step.kind)


def places_in(study: Study, steps: Sequence[Step]) -> list[str]:
    """Where a session can crash."""
    found = {place_of(study, step) for step in steps}
    if any(rule.ask for step in steps for rule in step.rules):
        found.add(IN_PROBE)
    return [place for place in CRASH_PLACES if place in found]


def missing_devices(
    devices: Sequence[DeviceSettings],
    requested: Sequence[RequestedFault],
    number: int,
    rng: np.random.Generator,
) -> list[str]:
    """Every second participant, from the first, goes without a device."""
    names = [settings.device for settings in devices]
    chosen = [
        f.where or str(rng.choice(names)) for f in requested if f.kind == "missing" and number % 2 and names
    ]
    return list(dict.fromkeys(chosen))


def plan_faults(
    edges_s: Sequence[float],
    requested: Sequence[RequestedFault],
    person: Person,
    simulators: dict[str, Simulator],
    rng: np.random.Generator,
) -> list[tuple[str, str, float, float]]:
    """Let each fault strike each device once between two edges. Returns those that no simulator keeps."""
    taken_off = []
    for kind, device in requested:
        for name, simulator in simulators.items():
            if device not in ("", name):
                continue
            for at_s in rng.uniform(edges_s[:-1], edges_s[1:]).tolist():
                duration_s = float(rng.uniform(*_DURATIONS_S.get(kind, (0, 0))))
                if kind == "off":
                    person.take_off(name, at_s, duration_s)
                    taken_off.append((name, kind, at_s, duration_s))
                elif kind in FAULT_KINDS and isinstance(simulator, DeviceSimulator):
                    simulator.inject(Fault(kind, at_s, duration_s))
    return taken_off
