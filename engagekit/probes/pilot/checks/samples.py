"""What holds for any stream: it comes at the rate that it declares, and its numbers are not scrambled."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.core.streams import Floats
from engagekit.probes.pilot.checks.evidence import DRIVER, CheckSubject, Findings, Sensed, find_step
from engagekit.probes.pilot.steps import STILL, TakenStep
from engagekit.probes.pilot.verdict import PilotCheck, Untested
from engagekit.sync.channels.units import COUNTS, MICROVOLTS
from engagekit.sync.quality.gaps import lost_share
from engagekit.sync.quality.kinds import kind_of

_RATE_TOLERANCE = 0.04
"""Sound sensors are up to 2% off: an H10's accelerometer runs at 51 Hz."""
_NOTABLE_LOSS = 0.01
_SMALLEST, _LARGEST = 1e-30, 1e12
"""No sensor goes beyond these, in any unit. A float with its bytes reversed often does."""
_SEGMENT = 64
_WHITE = 0.48
"""The spectrum's flatness, which is 1 for random numbers. Real EEG, even unworn, stays under 0.35."""
_LOUD = {MICROVOLTS: 150.0, COUNTS: 3000.0}
"""A sensor's own noise is white too, but smaller than this."""
_BYTE = 256


def check_rate(device: str, stream: Stream, steps: Sequence[TakenStep]) -> Findings:
    kind, subject = kind_of(stream.info), CheckSubject(device, stream.key, "rate")
    if not (declared_hz := stream.rate_hz):
        if kind not in ("hr", "rr"):
            yield Untested(device, f"the rate of {signal_title(stream.key)}, which declares none")
        return
    if (still := find_step(steps, STILL)) is None:
        yield subject.skipped(STILL)
        return
    times_s = stream.times_s[(stream.times_s >= still.start_s) & (stream.times_s < still.end_s)]
    seconds = still.end_s - still.start_s
    rate_hz = len(times_s) / seconds
    found = f"{rate_hz:.1f} Hz, declared {declared_hz:g}"
    if abs(rate_hz - declared_hz) <= _RATE_TOLERANCE * declared_hz + 1 / seconds:
        yield subject.passed(found, rate_hz)
    elif stream.times_s[0] > still.start_s:
        yield subject.silent()
    elif len(times_s) < 2 or np.ptp(times_s) < 0.8 * seconds:
        advice = "Check that it is charged and near the computer, and run the pilot again."
        yield subject.failed(f"{found}: it fell silent", rate_hz, advice)
    elif kind in ("gaze", "face") and rate_hz < declared_hz:
        advice = "A camera slows down in dim light and on a busy computer. Add light, and close programs."
        yield subject.failed(found, rate_hz, advice)
    elif (lost := lost_share(times_s, declared_hz)) > _NOTABLE_LOSS:
        advice = (
            "Move nearer, or try another Bluetooth adapter or fewer devices. If that changes nothing, "
            "send the maintainers the pilot's file."
        )
        yield subject.failed(f"{found}: {lost:.0%} of the samples are missing", rate_hz, advice)
    else:
        yield subject.failed(found, rate_hz)


def find_scrambling(sensed: Sensed) -> PilotCheck | None:
    """A failure if the numbers look as bytes in the wrong order do. Their absence proves nothing."""
    subject = sensed.subject("byte order")
    values = sensed.stream.values[:, list(sensed.columns)].astype(np.float64)
    if (np.abs(values) > _LARGEST).any():
        return subject.failed(f"values beyond {_LARGEST:g}", advice=DRIVER)
    if ((values != 0) & (np.abs(values) < _SMALLEST)).mean(axis=0).max() > 0.2:
        return subject.failed(f"values below {_SMALLEST:g}", advice=DRIVER)
    if (still := sensed.taken(STILL)) is None:
        return None
    signs = []
    for label, unit in zip(sensed.labels, sensed.units, strict=True):
        channel = sensed.between(still.start_s, still.end_s, [label])[1][:, 0]
        if unit == COUNTS and _steps_by_whole_bytes(channel):
            signs.append(f"the values change in steps of {_BYTE}")
        elif len(channel) > 8 * _SEGMENT and channel.std() > _LOUD.get(unit, np.inf) and _is_white(channel):
            signs.append("the values are as good as random")
    return subject.failed(signs[0]) if len(signs) >= len(sensed.columns) / 2 else None


def _is_white(channel: Floats) -> bool:
    power = signal.welch(channel, nperseg=_SEGMENT)[1][2:-1]
    return bool(np.exp(np.log(power).mean()) > _WHITE * power.mean())


def _steps_by_whole_bytes(channel: Floats) -> bool:
    """A sensor that only pads its values to the left also steps so, but its last byte is always 0."""
    changes = np.diff(channel)
    changes = changes[changes != 0]
    return len(changes) >= 10 and bool((changes % _BYTE == 0).mean() > 0.8 and (channel % _BYTE).any())
