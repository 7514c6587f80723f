"""The meeting point of the pilot's thread and the window. No Qt: the window polls it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engagekit.app.tasks import quitting
from engagekit.probes.pilot.guiding import PilotGuide, Readiness
from engagekit.probes.pilot.rigs import DeviceLink, PilotRig
from engagekit.probes.pilot.steps import PilotCue, PilotStep


@dataclass(frozen=True, slots=True)
class PilotMoment:
    phase: Literal["connecting", "before", "during", "judging"] = "connecting"
    links: Sequence[DeviceLink] = ()
    step: PilotStep | None = None
    cue: PilotCue | None = None
    seconds: float = 0.0
    """Left to connect, or gone of the step."""


class WindowGuide(PilotGuide):
    def __init__(self) -> None:
        self.moment = PilotMoment()
        self.rig: PilotRig | None = None
        self.steps: Sequence[PilotStep] = ()
        self.answers: dict[PilotStep | None, Readiness] = {}
        """By step, so that a click which comes late cannot reach the next. None is for the connecting."""
        self.stop = threading.Event()

    @property
    def stopped(self) -> bool:
        return self.stop.is_set() or quitting.is_set()

    def begin(self, rig: PilotRig) -> None:
        self.rig = rig

    def connecting(self, links: Sequence[DeviceLink], left_s: float) -> bool:
        self.moment = PilotMoment("connecting", links, seconds=left_s)
        return None not in self.answers

    def planned(self, steps: Sequence[PilotStep]) -> None:
        self.steps = steps

    def before(self, step: PilotStep, waited_s: float) -> Readiness:
        self.moment = PilotMoment("before", self._links(), step)
        return self.answers.get(step, "wait")

    def during(self, step: PilotStep, cue: PilotCue, elapsed_s: float) -> bool:
        self.moment = PilotMoment("during", self._links(), step, cue, elapsed_s)
        return self.answers[step] != "skip"

    def judging(self) -> None:
        self.moment = replace(self.moment, phase="judging", step=None, cue=None)

    def _links(self) -> Sequence[DeviceLink]:
        return self.rig.links() if self.rig else ()
