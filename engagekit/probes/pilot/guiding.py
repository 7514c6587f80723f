"""Leading the wearer through the steps. A guide shows them, on a screen or in a terminal."""

import logging
import sys
import textwrap
from collections.abc import Sequence
from typing import Literal, TypeAlias

from engagekit.core.events import Event
from engagekit.probes.pilot.acting import act_out
from engagekit.probes.pilot.rigs import DeviceLink, PilotRig
from engagekit.probes.pilot.steps import COMING_BACK, WALK, PilotCue, PilotStep, TakenStep, steps_for

Readiness: TypeAlias = Literal["start", "wait", "skip"]

CONNECT_S = 90.0
"""Devices connect one at a time, and a strap's first data can take 45 s."""
_SETTLING_S = 7.0
"""Enough for a device's slower streams to show, and for their quality to be judged."""
_RETURNING_S = 10.0
"""For a device's other streams to follow its main one."""
_READING_S = 12.0
_ASK_EVERY_S = 0.5

_log = logging.getLogger(__name__)


class PilotGuide:
    """This one says nothing, and starts each step at once. Its methods are called many times a second."""

    @property
    def stopped(self) -> bool:
        """Once true, the pilot ends and judges what it has."""
        return False

    def begin(self, rig: PilotRig) -> None:
        """The devices are being connected."""

    def connecting(self, links: Sequence[DeviceLink], left_s: float) -> bool:
        """False to go on without those that are missing."""
        return True

    def planned(self, steps: Sequence[PilotStep]) -> None:
        """The steps that will follow."""

    def before(self, step: PilotStep, waited_s: float) -> Readiness:
        return "start"

    def during(self, step: PilotStep, cue: PilotCue, elapsed_s: float) -> bool:
        """False to skip the step after all."""
        return True

    def judging(self) -> None:
        """The steps are over."""


class PrintedGuide(PilotGuide):
    """Prints to standard error, and leaves time to read. With ``brief``, nobody is there to follow it."""

    def __init__(self, *, brief: bool = False) -> None:
        self._brief = brief
        self._steps: Sequence[PilotStep] = ()
        self._told: dict[str, object] = {}
        self._rig: PilotRig | None = None

    def begin(self, rig: PilotRig) -> None:
        self._rig = rig

    def tell(self, topic: str, state: object, text: str) -> None:
        """Print the text if the topic's state has changed."""
        if self._told.get(topic) != state:
            self._told[topic] = state
            print(text, file=sys.stderr, flush=True)

    def connecting(self, links: Sequence[DeviceLink], left_s: float) -> bool:
        self.tell("", True, f"Connecting, for up to {left_s:.0f} s. Ctrl-C stops at any time.")
        for link in links:
            if link.streaming:
                unit = f" The unit is {link.unit!r}." if link.unit else ""
                self.tell(link.device, True, f"  {link.title} is streaming.{unit}")
            elif link.reason:
                self.tell(link.device, link.reason, f"  {link.title}: {link.reason}")
        return True

    def planned(self, steps: Sequence[PilotStep]) -> None:
        self._steps = steps
        for link in self._rig.links() if self._rig else ():
            if link.streaming and link.reason:
                self.tell(link.device, link.reason, f"  {link.title}: {link.reason}")

    def before(self, step: PilotStep, waited_s: float) -> Readiness:
        heading = f"Step {self._steps.index(step) + 1} of {len(self._steps)}. {step.title}"
        if self._brief:
            self.tell("step", step, heading)
            return "start"
        self.tell("step", step, f"\n{heading} ({step.seconds:.0f} s)\n{textwrap.fill(step.instruction, 78)}")
        return "start" if waited_s >= _READING_S else "wait"

    def during(self, step: PilotStep, cue: PilotCue, elapsed_s: float) -> bool:
        if not self._brief:
            self.tell("cue", (step, cue), f"  > {cue.text}")
        return True


def connect(rig: PilotRig, guide: PilotGuide, wait_s: float) -> bool:
    """Whether those that are missing had all their time."""
    guide.begin(rig)
    end_s = rig.now() + wait_s
    while not guide.stopped and guide.connecting(links := rig.links(), left_s := end_s - rig.now()):
        if left_s <= 0 or all(link.streaming for link in links):
            break
        rig.pass_time(min(end_s, rig.now() + _ASK_EVERY_S))
    waited, end_s = rig.now() >= end_s, rig.now() + _SETTLING_S
    while not guide.stopped and rig.now() < end_s and any(link.streaming for link in rig.links()):
        rig.pass_time(end_s)
    return waited


def take_steps(rig: PilotRig, guide: PilotGuide) -> list[TakenStep]:
    """Gives those that ran to their end."""
    taken = []
    steps = steps_for({link.device: link.streams for link in rig.links()})
    guide.planned(steps)
    for step in steps:
        if _is_wanted(step, rig, guide) and (done := _take(step, rig, guide)):
            taken.append(done)
            facts = {"step": step.name, "device": step.device, "start_s": done.start_s}
            rig.emit(Event(done.end_s, "pilot_step", facts))
            _log.info("Pilot step done: %s", step.title)
        else:
            _log.info("Pilot step not done: %s", step.title)
    return taken


def _is_wanted(step: PilotStep, rig: PilotRig, guide: PilotGuide) -> bool:
    asked_s = rig.now()
    while not guide.stopped:
        if (answer := guide.before(step, rig.now() - asked_s)) != "wait":
            return answer == "start"
        rig.pass_time(rig.now() + _ASK_EVERY_S, hurry=False)
    return False


def _take(step: PilotStep, rig: PilotRig, guide: PilotGuide) -> TakenStep | None:
    start_s = rig.now()
    expected = {link.device for link in rig.links() if link.streaming}
    act_out(step, start_s, rig.person, rig.simulators)

    def goes_on(cue: PilotCue, until_s: float) -> bool:
        if guide.stopped or not guide.during(step, cue, rig.now() - start_s):
            return False
        rig.pass_time(until_s)
        return True

    for _, end_s, cue in step.timed_cues(start_s):
        while rig.now() < end_s:
            if not goes_on(cue, end_s):
                return None
    if step is WALK:
        end_s = rig.now() + COMING_BACK.seconds
        while rig.now() < end_s:
            if all(link.streaming for link in rig.links() if link.device in expected):
                end_s = min(end_s, rig.now() + _RETURNING_S)
            if not goes_on(COMING_BACK, end_s):
                return None
    return TakenStep(step, start_s, rig.now())
