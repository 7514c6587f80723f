"""Which stretches are listed: the hard ones, those whose answers have no known direction, and the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engagekit.analysis.curves.moments import hardest_moments, testable
from engagekit.analysis.curves.tentative import hardest_looking
from engagekit.analysis.curves.values import CHANCE, EVERYONE, Curve, HardMoment

_UNDIRECTED = "The study does not say whether that means hard or easy."


def list_moments(
    curves: Sequence[Curve], harder: Mapping[str, int | None]
) -> tuple[list[HardMoment], list[HardMoment]]:
    """The hard ones, and the others. A measure whose direction is None is tested both ways."""
    tested = [curve for curve in testable(curves) if harder[curve.measure.name] != 0]
    known = {name: sign for name, sign in harder.items() if sign}
    directed = [curve for curve in tested if curve.measure.name in known]
    chance = CHANCE / max(len(tested), 1)
    hard, others = hardest_moments(directed, known, chance * len(directed)), []
    for name in (name for name, sign in harder.items() if sign is None):
        own = [curve for curve in tested if curve.measure.name == name]
        for sign in (1, -1):
            for one in hardest_moments(own, {name: sign}, chance * len(own) / 2):
                others.append(replace(one, kind="unusual", evidence=f"{one.evidence} {_UNDIRECTED}"))
    found, without = {one.timeline for one in hard}, dict[str, list[Curve]]()
    for curve in directed:
        if curve.factor == EVERYONE and curve.timeline not in found:
            without.setdefault(curve.timeline, []).append(curve)
    looking = (hardest_looking(its, known) for its in without.values())
    return hard, [*others, *filter(None, looking)]
