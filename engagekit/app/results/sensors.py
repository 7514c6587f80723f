"""Which sensor is failing for whom, in words."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engagekit.core.catalog import signal_title

if TYPE_CHECKING:
    from engagekit.analysis.overview import SensorShare
    from engagekit.probes.data.overview import PersonOverview, StudyOverview

_MOST_NAMED = 4


@dataclass(frozen=True, slots=True)
class SensorTrouble:
    sensor: str
    tone: str
    worst: str
    """The participant for whom it was least usable."""
    text: str


def percent_text(share: "SensorShare") -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(100 * share.share + 1e-9)}%"


def person_text(person: "PersonOverview") -> str:
    """Their progress, and why each sensor fell short, the worst first."""
    shares = sorted(person.sensors.items(), key=lambda each: each[1].share)
    short = ", ".join(
        f"{signal_title(name)} {percent_text(share)} ({share.reason})"
        for name, share in shares
        if share.tone != "good"
    )
    return f"{person.participant}: {person.summary}." + (f" Usable: {short}." if short else "")


def sensor_troubles(overview: "StudyOverview") -> list[SensorTrouble]:
    """One for each sensor that fell short for anyone. The one that lost most comes first."""

    def lost(sensor: str) -> float:
        return sum(1 - person.sensors[sensor].share for person in overview.people if sensor in person.sensors)

    troubles = (_trouble(overview, sensor) for sensor in sorted(overview.sensors, key=lost, reverse=True))
    return [trouble for trouble in troubles if trouble]


def _trouble(overview: "StudyOverview", sensor: str) -> SensorTrouble | None:
    shares = [(one.participant, one.sensors[sensor]) for one in overview.people if sensor in one.sensors]
    short = sorted((each for each in shares if each[1].tone != "good"), key=lambda each: each[1].share)
    if not short:
        return None
    reasons = Counter(share.reason for _, share in short)
    reason = ("mostly " if len(reasons) > 1 else "") + reasons.most_common()[0][0]
    named = ", ".join(f"{name} {percent_text(share)}" for name, share in short[:_MOST_NAMED])
    more = f" and {len(short) - _MOST_NAMED} more" if len(short) > _MOST_NAMED else ""
    worst, share = short[0]
    return SensorTrouble(sensor, share.tone, worst, f"{signal_title(sensor)} ({reason}): {named}{more}")
