"""Which sensor is failing for whom: the usable share of each, from the digests that the report is made of."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from engagekit.analysis.report.digest import Digest, Lane, tone_of
from engagekit.sync.quality.verdict import NOT_RECORDED, TOO_LITTLE


@dataclass(frozen=True, slots=True)
class SensorShare:
    share: float
    """Of the time that the devices were worn, from 0 to 1."""
    reason: str
    """What cost most of the rest. Empty if nothing was lost."""

    @property
    def tone(self) -> str:
        return tone_of(self.share)


def sensor_shares(digests: Sequence[Digest]) -> dict[str, dict[str, SensorShare]]:
    """By participant and sensor, over all of a person's sessions.

    A sensor is expected of everyone in each session, by number, for which anyone wore it.
    """
    expected: dict[str, dict[str, None]] = {}
    for digest in digests:
        names = (lane.name for part in digest.parts for lane in part.lanes)
        expected.setdefault(digest.session, {}).update(dict.fromkeys(names))
    seconds: dict[str, dict[str, Counter[str]]] = {}
    for digest in digests:
        theirs = seconds.setdefault(digest.participant, {})
        for part in digest.parts:
            lanes = {lane.name: lane for lane in part.lanes}
            for name in expected[digest.session]:
                outcomes = _outcomes(lanes[name]) if name in lanes else {NOT_RECORDED: 1.0}
                weighted = {reason: share * part.worn_s for reason, share in outcomes.items()}
                theirs.setdefault(name, Counter()).update(weighted)
    return {
        who: {name: _share(its) for name, its in theirs.items() if its.total()}
        for who, theirs in seconds.items()
    }


def _outcomes(lane: Lane) -> dict[str, float]:
    """Shares of the time by reason, the usable one under ``""``."""
    usable = lane.usable_share
    faults_s = {reason: time_s for reason, time_s in lane.faults_s.items() if reason}
    faults_s = faults_s or {lane.remark or TOO_LITTLE: 1}  # short gaps leave every verdict good
    total_s = sum(faults_s.values())
    return {"": usable} | {reason: (1 - usable) * time_s / total_s for reason, time_s in faults_s.items()}


def _share(seconds: Counter[str]) -> SensorShare:
    reasons = (reason for reason, lost_s in seconds.most_common() if reason and lost_s)
    return SensorShare(seconds[""] / seconds.total(), next(reasons, ""))
