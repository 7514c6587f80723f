"""The measures that have a curve, and how each is read."""

import math
from dataclasses import dataclass

from engagekit.analysis.curves.values import Measure
from engagekit.core.asked import AskedItem
from engagekit.core.labels import Target

RATING, LABEL, PRESSES, ESTIMATE = "rating", "label", "presses", "estimate"
HEART_RATE, SKIN, EEG_INDEX = "heart_rate", "skin_conductance", "eeg_index"
BLINKS, GAZE = "blinks", "gaze_on_screen"
AS_GIVEN = "Nothing is subtracted, as it has no resting value."
PERCENT = "%"


@dataclass(frozen=True, slots=True)
class MeasureRule:
    measure: Measure
    harder: int | None
    """1 if it rises when attending is harder, -1 if it falls, and 0 if it is no evidence of that.

    None for answers, where it depends on what the study asked.
    """
    sensed: bool = False
    """It comes from a sensor, and so has a baseline."""
    at_probes: bool = False
    """It has a value for each probe or labelled window, and not all along."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    is_share: bool = False
    """Each of its values is 0 or 100."""


def _sensed(name: str, title: str, unit: str, harder: int) -> MeasureRule:
    return MeasureRule(Measure(name, title, unit, ""), harder, sensed=True)


SIGNAL_RULES = (
    _sensed(HEART_RATE, "Heart rate", "1/min", 1),
    _sensed(SKIN, "Skin conductance", "µS", 1),
    _sensed(EEG_INDEX, "EEG engagement index", "", -1),
    _sensed(BLINKS, "Blinks", "1/min", 1),
    _sensed(GAZE, "Gaze on the screen", PERCENT, -1),
)
PRESS_RULE = MeasureRule(
    Measure(PRESSES, "Self-caught presses", "1/min", AS_GIVEN), None, bounds=(0, math.inf)
)
ESTIMATE_TITLE = "Model's estimate"


def rating_rule(levels: int, asked: AskedItem | None) -> MeasureRule:
    """It names the scale's ends, without which a higher rating could mean either thing."""
    about = AS_GIVEN
    if asked and all(asked.ends):
        low, high = asked.ends
        about = f"Nothing is subtracted. 1 is “{low}”, and {levels} is “{high}”."
    return MeasureRule(Measure(RATING, "Rating", f"1 to {levels}", about), None, False, True, (1, levels))


def label_rule(target: Target) -> MeasureRule:
    """Categories give the share of answers that count as high, and a number is taken as it was given."""
    source = target.label.source or "Rating"
    if target.label.positive:
        measure = Measure(LABEL, f"{source}: {' or '.join(target.label.positive)}", PERCENT, AS_GIVEN)
        return MeasureRule(measure, None, at_probes=True, bounds=(0, 100), is_share=True)
    bounds = (min(target.steps), max(target.steps)) if target.steps else (-math.inf, math.inf)
    unit = f"{bounds[0]} to {bounds[1]}" if target.steps else ""
    return MeasureRule(Measure(LABEL, source, unit, AS_GIVEN), None, at_probes=True, bounds=bounds)


def label_value(target: Target, answer: object) -> float:
    """As ``label_rule`` describes it. NaN for an answer that gives no label."""
    if not (number := target.class_of(answer)):
        return math.nan
    if target.label.positive:
        return 100.0 * (number >= target.high_from)
    value = target.spelling(answer)
    return float(value) if isinstance(value, int | float) else math.nan


def estimate_rule(model: str, levels: int) -> MeasureRule:
    """It is made from the signals and from other people's labels, so it adds no evidence to theirs."""
    about = f"Nothing is subtracted. From {model}, fitted without that person."
    measure = Measure(ESTIMATE, ESTIMATE_TITLE, f"class, 1 to {levels}", about)
    return MeasureRule(measure, 0, at_probes=True, bounds=(1, levels))
