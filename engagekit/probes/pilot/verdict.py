"""What a pilot found, and the verdict that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from engagekit.core.catalog import signal_title
from engagekit.core.text import counted

VERSION = 1


class CheckOutcome(StrEnum):
    """From the best to the worst."""

    PASS = "pass"
    UNSURE = "could not tell"
    FAIL = "fail"


@dataclass(frozen=True, slots=True)
class PilotCheck:
    """One test of one stream.

    Args:
        device: Such as ``polar``.
        stream: Empty where it concerns the whole device.
        name: What was tested, such as ``gravity``.
        outcome: ``pass``, ``fail`` or ``could not tell``.
        found: What was measured, in words.
        value: The same as a number, if there is one.
        advice: What to do, unless it passed.
    """

    device: str
    stream: str
    name: str
    outcome: CheckOutcome
    found: str
    value: float | None = None
    advice: str = ""

    @property
    def title(self) -> str:
        signal = signal_title(self.stream)
        if not signal:
            return self.name.capitalize()
        return signal if signal.lower().endswith(self.name) else f"{signal}, {self.name}"


@dataclass(frozen=True, slots=True)
class Untested:
    """Something that no step could test. It is named, so that nobody takes it to have passed."""

    device: str
    what: str


def worst(checks: Iterable[PilotCheck]) -> CheckOutcome:
    return max((check.outcome for check in checks), key=list(CheckOutcome).index, default=CheckOutcome.UNSURE)


@dataclass(frozen=True, slots=True)
class PilotResult:
    """What a pilot found.

    Args:
        titles: What people call each device, by its name.
        checks: Every test that applies to these devices.
        untested: What physics cannot reveal about them.
        notes: Remarks of the drivers, and what was repaired or inferred on reading.
        simulated: Whether the devices were simulated.
        stopped: Whether it was ended before its last step.
    """

    titles: Mapping[str, str]
    checks: list[PilotCheck]
    untested: list[Untested]
    notes: list[str] = field(default_factory=list)
    simulated: bool = False
    stopped: bool = False

    @property
    def verdict(self) -> CheckOutcome:
        """``pass`` only if every check passed."""
        return worst(self.checks)

    def checks_of(self, device: str) -> list[PilotCheck]:
        return [check for check in self.checks if check.device == device]

    def untested_of(self, device: str) -> list[str]:
        return [each.what for each in self.untested if each.device == device]

    @property
    def summary(self) -> str:
        """The verdict in a sentence or two."""
        told = [check for check in self.checks if check.outcome == self.verdict]
        names = ", ".join(dict.fromkeys(self.titles[check.device] for check in told))
        share = f"{len(told)} of {counted(len(self.checks), 'check')}"
        text = {
            CheckOutcome.PASS: f"All {counted(len(told), 'check')} passed.",
            CheckOutcome.UNSURE: f"No fault was found, but {share} could not tell: {names}.",
            CheckOutcome.FAIL: f"{share} failed. Do not record participants yet with: {names}.",
        }[self.verdict]
        if self.untested and self.verdict != CheckOutcome.FAIL:
            text += " What a pilot cannot reveal is listed as not tested."
        stopped = "The pilot was stopped early. " * self.stopped
        return (
            stopped + text + " The devices were simulated: this says nothing of real ones." * self.simulated
        )

    def to_dict(self) -> dict[str, Any]:
        """As ``--json`` prints it."""
        return {
            "version": VERSION,
            "verdict": self.verdict,
            "summary": self.summary,
            "simulated": self.simulated,
            "stopped": self.stopped,
            "devices": {device: worst(self.checks_of(device)) for device in self.titles},
            "checks": list(map(asdict, self.checks)),
            "untested": list(map(asdict, self.untested)),
            "notes": self.notes,
        }
