"""What the checks work on: one kind of signal in one stream, and the steps that were taken."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Floats
from engagekit.probes.pilot.steps import PilotStep, TakenStep
from engagekit.probes.pilot.verdict import CheckOutcome, PilotCheck, Untested
from engagekit.sync.quality.gaps import spacing_of
from engagekit.sync.quality.verdict import Quality
from engagekit.sync.windows.intervals import RATE_HZ as INTERVALS_HZ
from engagekit.sync.windows.modalities import Modality, public_labels
from engagekit.sync.windows.single import Cut, cut_signal

Findings: TypeAlias = Iterator[PilotCheck | Untested]

DRIVER = "The driver may be reading this device wrongly. Send the maintainers the pilot's file."
OTHER_SCALE = (
    "The counts are stored as they come, but the scale in the manual does not hold for this unit, or the "
    "driver reads it wrongly. Send the maintainers the pilot's file."
)
AGAIN = "Run the pilot again"


@dataclass(frozen=True, slots=True)
class CheckSubject:
    """What a check is about. It words the three outcomes."""

    device: str
    stream: str
    name: str

    def passed(self, found: str, value: float | None = None) -> PilotCheck:
        return self._check(CheckOutcome.PASS, found, value, "")

    def failed(self, found: str, value: float | None = None, advice: str = DRIVER) -> PilotCheck:
        return self._check(CheckOutcome.FAIL, found, value, advice)

    def unsure(self, found: str, advice: str, value: float | None = None) -> PilotCheck:
        return self._check(CheckOutcome.UNSURE, found, value, advice)

    def skipped(self, step: PilotStep) -> PilotCheck:
        return self.unsure(f"the step “{step.title}” was not done", f"{AGAIN}, with that step.")

    def silent(self) -> PilotCheck:
        return self.unsure("too little data came during the step", f"{AGAIN}, near the computer.")

    def unusable(self, quality: Quality) -> PilotCheck:
        return self.unsure(f"no clear signal: {quality.reason}", quality.advice)

    def within(
        self, value: float, limits: tuple[float, float], found: str, advice: str = DRIVER
    ) -> PilotCheck:
        if limits[0] <= value <= limits[1]:
            return self.passed(found, value)
        return self.failed(f"{found}, outside {limits[0]:g} to {limits[1]:g}", value, advice)

    def _check(self, outcome: CheckOutcome, found: str, value: float | None, advice: str) -> PilotCheck:
        number = None if value is None else float(value)
        return PilotCheck(self.device, self.stream, self.name, outcome, found, number, advice)


@dataclass(frozen=True, slots=True)
class Sensed:
    """The channels of one kind in a described stream."""

    device: str
    stream: Stream
    kind: str
    columns: Sequence[int]
    steps: Sequence[TakenStep]
    presumed_counts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The device's."""

    @property
    def labels(self) -> list[str]:
        labels = public_labels(self.stream)
        return [labels[column] for column in self.columns]

    @property
    def units(self) -> list[str]:
        return [self.stream.units[column] for column in self.columns]

    def unit_of(self, label: str) -> str:
        return self.units[self.labels.index(label)]

    def has(self, labels: Sequence[str]) -> bool:
        return set(labels) <= set(self.labels)

    def subject(self, name: str) -> CheckSubject:
        return CheckSubject(self.device, self.stream.key, name)

    def untested(self, what: str) -> Untested:
        return Untested(self.device, what)

    def taken(self, step: PilotStep) -> TakenStep | None:
        return find_step(self.steps, step)

    def between(self, start_s: float, end_s: float, labels: Sequence[str] = ()) -> tuple[Floats, Floats]:
        """Times (n,) and values (n, channels) as they were recorded, without the rows that lack a value."""
        columns = [self.columns[self.labels.index(label)] for label in labels] or list(self.columns)
        inside = (self.stream.times_s >= start_s) & (self.stream.times_s < end_s)
        values = self.stream.values[inside][:, columns].astype(np.float64)
        whole = ~np.isnan(values).any(axis=1)
        return self.stream.times_s[inside][whole], values[whole]

    def cut(self, taken: TakenStep) -> Cut:
        """A step as a window: evenly sampled, and judged by the quality rule."""
        rate_hz = self.stream.rate_hz or 1 / spacing_of(self.stream.times_s, 0.0).period_s
        rate_hz = INTERVALS_HZ if self.kind == "rr" else rate_hz
        modality = Modality(self.kind, rate_hz, tuple(self.labels), tuple(self.units), self.kind)
        return cut_signal(self.stream, modality, taken.end_s, taken.end_s - taken.start_s, None)


def find_step(steps: Sequence[TakenStep], step: PilotStep) -> TakenStep | None:
    wanted = step.name, step.device
    return next((taken for taken in steps if (taken.step.name, taken.step.device) == wanted), None)
