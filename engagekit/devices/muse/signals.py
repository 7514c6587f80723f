"""What a simulated headband senses, on the head and off it."""

import numpy as np

from engagekit.core.streams import Floats
from engagekit.devices.person import Person

TRUE_HZ = {"muse_eeg": 256.26, "muse_ppg": 64.21, "muse_imu": 51.97}
"""The median rates of real Athena captures."""

# The level in counts of each of an Athena's sixteen optical channels, and the share of it that pulses.
_LEVELS = np.repeat([220e3, 400, 341e3, 341e3, 200e3, 25e3, 205e3, 17e3], 2)
_PULSING = np.repeat([0.004, 0, 0, 0, 0.005, 0.008, 0.01, 0.01], 2)


def eeg(person: Person, device: str, times_s: Floats, channels: int = 4) -> Floats:
    """Microvolts. An electrode that touches nothing, like the spare inputs, picks up the mains."""
    microvolts = np.repeat(1100 * np.sin(2 * np.pi * 50 * times_s)[:, None], channels, axis=1)
    worn = person.worn(device, times_s)
    microvolts[worn, :4] = person.eeg(times_s[worn])
    return microvolts


def optics(person: Person, device: str, times_s: Floats, positions: tuple[int, ...]) -> Floats:
    """Counts. More blood lets less light through."""
    levels, pulsing = _LEVELS[list(positions)], _PULSING[list(positions)]
    counts: Floats = levels * (1 - pulsing * person.pulse(times_s)[:, None])
    counts[~person.worn(device, times_s)] = levels * np.where(pulsing, 0.01, 1)
    return counts + 15 * person.noise(times_s, 64, len(positions), 30)
