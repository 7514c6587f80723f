"""What can be made to go wrong in a simulated session."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engagekit.core.errors import InputError
from engagekit.devices.simulation import FAULT_KINDS

DURATIONS_S = {
    "drop": (0.2, 2.0),
    "stall": (0.2, 1.5),
    "restart": (4.0, 15.0),
    "hang": (6.0, 15.0),
    "off": (30.0, 90.0),
}
KINDS = (*FAULT_KINDS, "off", "missing", "crash")
"""Besides the link's faults: a device taken off for a while, one never put on, and the app dying."""


class Wanted(NamedTuple):
    kind: str
    device: str
    """Empty for any."""


def parse_faults(typed: Iterable[str], devices: Sequence[str]) -> list[Wanted]:
    """``all`` stands for every fault of the link."""
    wanted = []
    for text in (part for given in typed for part in given.split(",")):
        kind, _, device = (part.strip() for part in text.lower().partition(":"))
        if kind not in (*KINDS, "all"):
            raise InputError(f"There is no fault called {kind!r}. Choose from: {', '.join(KINDS)}, all.")
        if device and device not in devices:
            raise InputError(
                f"The fault {text!r} names no device of this study. Choose from: {', '.join(devices)}."
            )
        wanted += [Wanted(one, device) for one in (FAULT_KINDS if kind == "all" else [kind])]
    return wanted
