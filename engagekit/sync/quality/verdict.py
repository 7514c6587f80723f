"""What the quality rule says, and what a person can do about it."""

from dataclasses import dataclass

TOO_LITTLE = "too little data"
NOT_RECORDED = "not recorded"
"""Of a signal that other recordings have. The rule itself never says so."""
FLAT = "flat"
SATURATED = "saturated"
HUM = "mains hum"
NOISY = "noisy"
NO_HEARTBEAT = "no heartbeat"
NO_FACE = "no face"
NO_CONTACT = "no contact"
LOW_BATTERY = "low battery"
UNSURE_TIMING = "unsure timing"
UNKNOWN_UNIT = "unknown unit"

_ADVICE = {
    TOO_LITTLE: "Check that the device is on, charged and near the computer.",
    NO_FACE: "Check that the participant sits in view of the camera, with light on their face.",
    LOW_BATTERY: "Charge the device before the next session.",
    UNKNOWN_UNIT: "Give its unit with --signal, or under signals in the study file.",
    HUM: "Wet and reseat the electrodes, and move chargers and power cables away.",
    NOISY: "Ask the participant to sit still and relax their jaw, and reseat the electrodes.",
}
_CONTACT = {
    "eeg": "Move hair aside, wipe the skin, and press the electrodes onto it.",
    "ecg": "Wet the electrodes, tighten the strap, and check that the sensor is clipped on.",
    "ppg": "Seat the sensor snugly on bare skin, and keep it still for a few seconds.",
    "eda": "Tighten the band so that both electrodes touch the skin.",
    "hr": "Tighten the band or strap, and keep still until it finds the pulse.",
    "rr": "Tighten the band or strap, and keep still until it finds the pulse.",
}


@dataclass(frozen=True, slots=True)
class Quality:
    usable: bool
    reason: str = ""
    """Why it is not usable; empty if it is."""
    advice: str = ""
    """For the operator. A usable signal has some too if one of its electrodes is bad."""
    channels: tuple[str, ...] = ()
    """A reason for each channel, empty for a good one."""


def advice_for(kind: str, reason: str) -> str:
    return _ADVICE.get(reason) or _CONTACT.get(kind, "Check that the device is worn, or restart it.")
