"""The unit of each kind of signal, and the way to it from whatever a sender declares."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array

MICROVOLTS, MICROSIEMENS, MILLISECONDS = "microvolts", "microsiemens", "milliseconds"
G, DEGREES_S = "g", "degrees/second"
COUNTS, ARBITRARY = "counts", "a.u."
GRAVITY_M_S2 = 9.80665

NEEDED_UNIT = {"eeg": MICROVOLTS, "eda": MICROSIEMENS, "rr": MILLISECONDS}
"""Kinds whose quality and features mean nothing in another unit. A heartbeat shows at any scale."""


class Conversion(NamedTuple):
    """To ``unit``: multiply by ``factor`` and add ``offset``. From a resistance, divide ``factor`` by it."""

    unit: str
    factor: float = 1.0
    offset: float = 0.0
    inverse: bool = False

    @property
    def changes_values(self) -> bool:
        return self != Conversion(self.unit)

    def apply(self, values: Array) -> Array:
        if self.inverse:
            return np.asarray(self.factor / np.where(values > 0, values, np.nan))
        with np.errstate(over="ignore"):
            return np.asarray(values * self.factor + self.offset)


def _to(unit: str, factors: dict[str, float], *, inverse: bool = False) -> dict[str, Conversion]:
    return {
        spelling: Conversion(unit, factor, inverse=inverse)
        for spellings, factor in factors.items()
        for spelling in spellings.split()
    }


_VOLTAGE = _to(MICROVOLTS, {"uv microvolt": 1, "mv millivolt": 1e3, "v volt": 1e6, "nv nanovolt": 1e-3})
_SPELLINGS = {
    "eeg": _VOLTAGE,
    "ecg": _VOLTAGE,
    "eda": {
        **_to(MICROSIEMENS, {"us microsiemens umho": 1, "ms millisiemens": 1e3, "s siemens": 1e6}),
        **_to(MICROSIEMENS, {"ns nanosiemens": 1e-3}),
        **_to(MICROSIEMENS, {"kohm kiloohm kilohm": 1e3, "ohm": 1e6, "mohm megaohm megohm": 1}, inverse=True),
    },
    "rr": _to(MILLISECONDS, {"ms millisecond msec": 1, "s second sec": 1e3}),
    "hr": _to("beats/minute", {"bpm beats/minute beats/min beatsperminute 1/min": 1, "hz": 60}),
    "temperature": {
        **_to("celsius", {"c celsius degc degreesc degreecelsius degreescelsius": 1}),
        **dict.fromkeys(("f", "fahrenheit", "degf"), Conversion("celsius", 5 / 9, -160 / 9)),
        **dict.fromkeys(("k", "kelvin"), Conversion("celsius", 1, -273.15)),
    },
    "motion": {
        **_to(G, {"g": 1, "m/s^2 m/s2 m/s/s meters/second^2": 1 / GRAVITY_M_S2, "mg millig": 1e-3}),
        **_to(DEGREES_S, {"dps deg/s deg/sec degrees/s degrees/second degreespersecond": 1, "mdps": 1e-3}),
        **_to(DEGREES_S, {"rad/s rad/sec radians/second": 180 / math.pi}),
    },
    "gaze": {
        **_to("pixels", {"pixel px": 1}),
        **_to("normalized", {"normalized normalised screencoords": 1}),
        **_to("degrees", {"degree deg": 1, "radian rad": 180 / math.pi}),
    },
    "ppg": _to(COUNTS, {"count": 1}),
}
_PER_SI_UNIT = {"eeg": "v", "ecg": "v", "eda": "s"}
_SCALED = re.compile(r"(\d*\.?\d+(?:e[-+]?\d+)?)[ *]*([^\d .*].*)")
_SIGNS = str.maketrans({"μ": "u", "ω": "ohm", "²": "2", "°": "deg", " ": None, "-": None, "_": None})


@lru_cache(maxsize=1024)  # a live estimate asks for each channel, each time
def conversion_from(unit: str, kind: str) -> Conversion | None:
    """None if the text is no unit of that kind. It may begin with the size of a step, as ``0.02 uV`` does."""
    known = _SPELLINGS.get(kind, {})
    if kind in _PER_SI_UNIT and re.fullmatch(r"-?\d{1,2}", unit):  # mne-lsl's power of ten: 0 is volts
        si = known[_PER_SI_UNIT[kind]]
        return si._replace(factor=float(f"{si.factor:.0f}e{unit}"))
    if scaled := _SCALED.fullmatch(unit):
        step, plain = float(scaled[1]), conversion_from(scaled[2], kind)
        if plain and 0 < step < math.inf:
            return plain._replace(factor=plain.factor / step if plain.inverse else plain.factor * step)
    spelling = unit.casefold().translate(_SIGNS)
    return known.get(spelling) or (known.get(spelling.removesuffix("s")) if len(spelling) > 2 else None)


def units_of(kind: str) -> list[str]:
    """A spelling of each unit that the kind can be converted from; none if any unit will do."""
    firsts: dict[Conversion, str] = {}
    for spelling, conversion in _SPELLINGS.get(kind, {}).items():
        firsts.setdefault(conversion, spelling)
    return [] if kind == "ppg" else list(firsts.values())


def is_arbitrary(unit: str) -> bool:
    """Whether the sender says outright that its numbers are on no physical scale."""
    return bool(re.fullmatch(r"a\.?u\.?|arb.*|(adc.?)?counts?|adc|raw|lsb|bits?", unit, re.IGNORECASE))


def same_unit(one: str, other: str, kind: str) -> bool:
    """However they are spelt. A unit that is not given differs from none."""
    if not one or not other:
        return True
    return (conversion_from(one, kind) or one) == (conversion_from(other, kind) or other)
