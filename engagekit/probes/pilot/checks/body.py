"""Skin conductance, temperature and breathing: in a human range, and following a held breath."""

import numpy as np

from engagekit.core.catalog import signal_title
from engagekit.probes.pilot.checks.evidence import AGAIN, DRIVER, OTHER_SCALE, CheckSubject, Findings, Sensed
from engagekit.probes.pilot.steps import BREATH, STILL
from engagekit.probes.pilot.verdict import PilotCheck
from engagekit.sync.channels.units import MICROSIEMENS
from engagekit.sync.quality.verdict import NO_CONTACT, advice_for

_SKIN_MICROSIEMENS = (0.02, 60.0)
_USUAL_MOST_MICROSIEMENS = 20.0
"""Few people at rest have more, even with gel on the fingers."""
_CELSIUS = "celsius"
_SKIN_CELSIUS = (26.0, 39.0)
_ROOM_CELSIUS = (12.0, 45.0)
"""A sensor that is not on the skin, or is on a cold hand or its own warm circuits, still reads this."""
_RESPONSE_S = (1.0, 8.0)
_LEAST_RISE = 0.01
_BREATHING_IN_S = 4.0
_HELD_SHARE = 0.4


def check_eda(sensed: Sensed) -> Findings:
    if sensed.units[0] != MICROSIEMENS:
        yield sensed.untested("its skin conductance, which comes without a unit")
        return
    yield sensed.untested("the exact scale of its skin conductance, since people differ tenfold")
    yield _eda_level(sensed)
    yield _eda_response(sensed)


def _usual(sensed: Sensed, name: str) -> list[float] | PilotCheck:
    """Each channel's median while the wearer kept still."""
    if (still := sensed.taken(STILL)) is None:
        return sensed.subject(name).skipped(STILL)
    _, values = sensed.between(still.start_s, still.end_s)
    return list(np.median(values, axis=0)) if len(values) >= 3 else sensed.subject(name).silent()


def _eda_level(sensed: Sensed) -> PilotCheck:
    if isinstance(levels := _usual(sensed, "level"), PilotCheck):
        return levels
    subject, level = sensed.subject("level"), levels[0]
    if 0 <= level < _SKIN_MICROSIEMENS[0]:
        return subject.unsure(f"{level:.2g} µS, as without contact", advice_for("eda", NO_CONTACT), level)
    if _USUAL_MOST_MICROSIEMENS < level <= _SKIN_MICROSIEMENS[1]:
        advice = "Dry the skin, or try another wearer. If it stays, the scale may be wrong."
        return subject.unsure(f"{level:.3g} µS, which is very high at rest", advice, level)
    return subject.within(level, _SKIN_MICROSIEMENS, f"{level:.3g} µS")


def _eda_response(sensed: Sensed) -> PilotCheck:
    """Some people's skin does not respond, least of all at the wrist, so this cannot fail."""
    subject = sensed.subject("response")
    if (taken := sensed.taken(BREATH)) is None:
        return subject.skipped(BREATH)
    cue_s = taken.cues("hold")[0][0]
    before = sensed.between(cue_s - _RESPONSE_S[1] + _RESPONSE_S[0], cue_s)[1][:, 0]
    after = sensed.between(cue_s + _RESPONSE_S[0], cue_s + _RESPONSE_S[1])[1][:, 0]
    if min(len(before), len(after)) < 5:
        return subject.silent()
    # From the lowest point so far, since the level may be sinking after an earlier response.
    rise = float((after / np.minimum.accumulate(after)).max() - 1)
    fall = float((np.maximum.accumulate(after) / after).max() - 1)
    if rise > _LEAST_RISE and after.min() >= _SKIN_MICROSIEMENS[0]:
        fastest_up, fastest_down = np.diff(after).max(), -np.diff(after).min()
        if rise > fall or fastest_up > fastest_down:  # sweat comes quickly and dries slowly
            return subject.passed(f"rose by {rise:.0%} when a deep breath was asked for", rise)
    advice = (
        f"Some people's skin hardly responds, least of all at the wrist. Wear it for ten minutes, or try "
        f"another wearer. {AGAIN}."
    )
    return subject.unsure("no clear rise after the deep breath", advice)


def check_temperature(sensed: Sensed) -> Findings:
    in_celsius = set(sensed.units) == {_CELSIUS}
    if len(sensed.columns) > 1:
        yield sensed.untested("which thermometer is which")
    if not in_celsius and _CELSIUS not in sensed.presumed_counts:
        yield sensed.untested(f"the scale of {signal_title(sensed.stream.key)}, which comes without a unit")
    elif isinstance(levels := _usual(sensed, "level"), PilotCheck):
        yield levels
    elif in_celsius:
        yield _skin_temperature(sensed.subject("level"), levels, "", DRIVER)
    else:
        scales = sensed.presumed_counts[_CELSIUS]
        counts = min(scales, key=lambda counts: _from_skin(float(np.median(levels)) / counts))
        degrees, presumed = (
            [level / counts for level in levels],
            f" at the presumed {counts:g} counts for each",
        )
        yield _skin_temperature(sensed.subject("level"), degrees, presumed, OTHER_SCALE)


def _from_skin(celsius: float) -> float:
    return abs(celsius - sum(_SKIN_CELSIUS) / 2)


def _skin_temperature(subject: CheckSubject, levels: list[float], remark: str, advice: str) -> PilotCheck:
    furthest = max(levels, key=_from_skin)
    found = f"{', '.join(f'{level:.1f}' for level in levels)} °C{remark}"
    if _ROOM_CELSIUS[0] <= furthest < _SKIN_CELSIUS[0] or _SKIN_CELSIUS[1] < furthest <= _ROOM_CELSIUS[1]:
        advice = "Seat it on warm, bare skin for five minutes, and run the pilot again."
        return subject.unsure(f"{found}, which is not like skin", advice, furthest)
    return subject.within(furthest, _SKIN_CELSIUS, found, advice)


def check_breathing(sensed: Sensed) -> Findings:
    subject = sensed.subject("stops with the breath")
    yield sensed.untested("the scale of its breathing signal")
    if (taken := sensed.taken(BREATH)) is None:
        yield subject.skipped(BREATH)
        return
    start_s, end_s, _ = taken.cues("hold")[0]
    spans_s = (taken.start_s, start_s), (start_s + _BREATHING_IN_S, end_s)
    breathing, held = (sensed.between(*span_s) for span_s in spans_s)
    if min(len(breathing[0]), len(held[0])) < 10:
        yield subject.silent()
        return
    # Less a parabola while it is held: a belt's amplifier sinks back towards 0.
    times_s, values = held[0] - held[0][0], held[1][:, 0]
    share = float(
        (values - np.polyval(np.polyfit(times_s, values, 2), times_s)).std() / breathing[1][:, 0].std()
    )
    if share < _HELD_SHARE:
        yield subject.passed(f"{share:.0%} of its usual movement while the breath was held", share)
    else:
        yield subject.unsure("no pause was seen", f"Tighten the belt. {AGAIN}, and hold the breath.")
