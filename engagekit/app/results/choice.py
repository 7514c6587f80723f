"""What the user has chosen to see among the curves, and which of the findings that is."""

from dataclasses import dataclass, field

from engagekit.analysis.curves.values import EVERYONE, Curve, Findings, PersonCurve, Timeline
from engagekit.core.text import in_natural_order


@dataclass(slots=True)
class CurveChoice:
    """It outlives the findings, so that a new participant does not cost the user their place."""

    timeline: str = ""
    stimulus: str = ""
    """The version that plays."""
    factor: str | None = None
    """None until the user chooses: split by the first factor, if there is one."""
    hidden: set[str] = field(default_factory=set)
    """Names of measures."""
    participant: str = ""
    place: float = 0.0


def curves_on(findings: Findings, timeline: str, factor: str) -> list[Curve]:
    return [curve for curve in findings.curves if (curve.timeline, curve.factor) == (timeline, factor)]


def factors_on(findings: Findings, timeline: str) -> list[str]:
    factors = (curve.factor for curve in findings.curves if curve.timeline == timeline)
    return [factor for factor in dict.fromkeys(factors) if factor != EVERYONE]


def opening_place(findings: Findings, timeline: Timeline) -> float:
    """Its hardest moment, or else its beginning."""
    peaks = (moment.peak for moment in findings.moments_on(timeline.id))
    return next(peaks, 0.5 if timeline.medium == "pages" else 0.0)


def opening_version(findings: Findings, timeline: Timeline, wanted: str) -> str:
    """``wanted`` if it is one of its versions, or else the one that its hardest moment is in."""
    hardest = (moment.stimulus for moment in findings.moments_on(timeline.id))
    return wanted if any(file.stimulus == wanted for file in timeline.files) else next(hardest, "")


def people_on(findings: Findings, timeline: str) -> list[str]:
    curves = (curve for curve in findings.curves if curve.timeline == timeline)
    return in_natural_order(person.participant for curve in curves for person in curve.individuals)


def versions_shown_to(findings: Findings, timeline: str, participant: str) -> list[str]:
    showings = (person for curve in curves_on(findings, timeline, EVERYONE) for person in curve.individuals)
    return [person.stimulus for person in showings if person.participant == participant]


def showings_to(curves: list[Curve], participant: str) -> dict[str, PersonCurve]:
    """Each time that a person was shown the stimulus, by words that tell them apart."""
    found = {
        (person.session, person.showing): (curve.level, person)
        for curve in curves
        for person in curve.individuals
        if person.participant == participant
    }
    return {
        f"{number}. {level or person.showing}, session {person.session}": person
        for number, (level, person) in enumerate(found.values(), 1)
    }


def timeline_for(findings: Findings, choice: CurveChoice) -> Timeline:
    """The chosen one, or else that of the hardest moment. With a person chosen, one that they saw."""
    hardest = findings.moments[0].timeline if findings.moments else ""
    return max(
        findings.timelines,
        key=lambda each: (
            choice.participant in people_on(findings, each.id),
            each.id == choice.timeline,
            each.id == hardest,
            each.medium != "activity",
        ),
    )
