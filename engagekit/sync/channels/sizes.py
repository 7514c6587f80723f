"""Telling a unit from the size of the values, where only one unit makes them possible.

A brain makes tens of microvolts and the earth pulls with 1 g. Where units lie a million apart, as volts and
microvolts do, the size settles it. Millivolts cannot be told from scaled data, nor counts from anything.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array
from engagekit.sync.channels.units import Conversion, conversion_from, is_arbitrary

_STRETCHES, _FEWEST_SAMPLES, _MOST_SAMPLES = 12, 8, 256


def _median(values: Array) -> float:
    """Of the values that say something; 0 if there are none."""
    telling = np.sort(values[np.isfinite(values) & (values > 0)])
    middle = len(telling) // 2  # np.median takes longer than all the rest, which a live estimate would feel
    return float(telling[middle] + telling[-1 - middle]) / 2 if telling.size else 0.0


def _swing(stretches: Array) -> float:
    return _median((stretches - stretches[:, :1]).std(axis=1))


def _gravity(stretches: Array) -> float:
    return _median(np.linalg.norm(stretches.mean(axis=1), axis=1)) if stretches.shape[2] == 3 else 0.0


class _SizeRule(NamedTuple):
    size: Callable[[Array], float]
    """From (stretches, samples, channels)."""
    possible: tuple[float, float]
    """In the kind's unit. Outside these sizes the declared unit is false."""
    telling: Mapping[str, tuple[float, float]]
    """The sizes that only one unit explains."""
    whole_numbers_are_counts: bool = True


_RULES = {
    "eeg": _SizeRule(_swing, (0.1, 1e6), {"microvolts": (1.5, 1e3), "volts": (5e-7, 1e-3)}),
    "ecg": _SizeRule(_swing, (2, 1e6), {"microvolts": (10, 5e3), "volts": (1e-5, 5e-3)}),
    "eda": _SizeRule(_median, (1e-4, 1e3), {"microsiemens": (0.01, 40), "siemens": (1e-8, 4e-5)}),
    "rr": _SizeRule(_median, (100, 1e4), {"milliseconds": (300, 2e3), "seconds": (0.3, 2)}, False),
    "acceleration": _SizeRule(_gravity, (0, 5), {"g": (0.9, 1.1), "m/s^2": (8.8, 10.8)}),
}


class FoundUnit(NamedTuple):
    conversion: Conversion | None
    """None if the unit is not known."""
    inferred: str = ""
    """The unit that the size of the values shows, if that decided."""
    doubtful: bool = False
    """The values rule out the declared unit, or there is none, and they show no other."""


def find_unit(
    declared: str, kind: str, quantity: str, values: Array, columns: list[int], rate_hz: float
) -> FoundUnit:
    """For these columns of (n, C). The declared unit stands unless the values rule it out."""
    conversion, rule = conversion_from(declared, kind), _RULES.get(quantity)
    if rule is None or len(values) < _FEWEST_SAMPLES:
        return FoundUnit(conversion)
    length = min(len(values), int(min(max(rate_hz or _MOST_SAMPLES, _FEWEST_SAMPLES), _MOST_SAMPLES)))
    starts = np.linspace(0, len(values) - length, _STRETCHES).astype(int)
    stretches = values[starts[:, None] + np.arange(length)][..., columns].astype(np.float64)
    with np.errstate(all="ignore"):
        size = rule.size(stretches)
    if not size:
        return FoundUnit(conversion)
    if conversion and rule.possible[0] <= conversion.apply(np.array(size)) <= rule.possible[1]:
        return FoundUnit(conversion)
    finite = stretches[np.isfinite(stretches)]
    if not is_arbitrary(declared) and not (rule.whole_numbers_are_counts and (finite % 1 == 0).all()):
        for unit, (least, most) in rule.telling.items():
            if least <= size <= most:
                return FoundUnit(conversion_from(unit, kind), inferred=unit)
    return FoundUnit(None, doubtful=True)
