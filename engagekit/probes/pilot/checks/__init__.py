"""Testing a pilot's recording against physics. Pure functions of the recording and the steps' times.

The checks follow from each channel's kind and unit, never from a device's name. Three rules hold in all:

- ``fail`` needs a measurement that no wearer could cause by skipping a step or fidgeting;
- ``pass`` needs the expected thing to have been seen;
- all else is ``could not tell``, and what no step can reveal is named as ``Untested``.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from engagekit.core.catalog import signal_title
from engagekit.core.recording import Recording
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import device_for
from engagekit.probes.pilot.checks import body, eeg, eyes, heart, link, motion, samples
from engagekit.probes.pilot.checks.evidence import Findings, Sensed
from engagekit.probes.pilot.steps import TakenStep
from engagekit.probes.pilot.verdict import PilotCheck, Untested
from engagekit.sync.channels.describing import described
from engagekit.sync.quality.kinds import signal_columns

_BY_KIND: dict[str, Callable[[Sensed], Findings]] = {
    "eeg": eeg.check_eeg,
    "ecg": heart.check_ecg,
    "ppg": heart.check_ppg,
    "rr": heart.check_intervals,
    "eda": body.check_eda,
    "temperature": body.check_temperature,
    "respiration": body.check_breathing,
    "gaze": eyes.check_gaze,
    "face": eyes.check_face,
}


def check_recording(
    recording: Recording,
    devices: Sequence[DeviceSettings],
    streams: Mapping[str, Sequence[str]],
    steps: Sequence[TakenStep],
    *,
    waited: bool = True,
) -> tuple[list[PilotCheck], list[Untested]]:
    """``streams`` names those of each device. ``waited`` says that the devices had their time to connect."""
    found: list[PilotCheck | Untested] = []
    sensors: list[Sensed] = []
    for settings in devices:
        device, names = settings.device, streams[settings.device]
        own = [described(stream) for stream in recording if stream.name in names and len(stream.times_s)]
        fitted = device_for(settings)
        found += link.check_link(fitted, own, recording.events, steps, waited=waited)
        for stream in own:
            kinds = signal_columns(stream.info)
            found += samples.check_rate(device, stream, steps) if kinds else ()
            sensors += [
                Sensed(device, stream, kind, columns, steps, fitted.presumed_counts)
                for kind, columns in kinds.items()
            ]
    found += check_sensors(sensors)
    found = sorted(dict.fromkeys(found), key=lambda each: getattr(each, "stream", ""))
    return [f for f in found if isinstance(f, PilotCheck)], [f for f in found if isinstance(f, Untested)]


def check_sensors(sensors: Sequence[Sensed]) -> list[PilotCheck | Untested]:
    found: list[PilotCheck | Untested] = []
    readable = []
    with np.errstate(all="ignore"):  # a wrong decoder gives any numbers at all
        for sensed in sensors:
            if scrambled := samples.find_scrambling(sensed):
                found.append(scrambled)
                continue
            readable.append(sensed)
            if check := _BY_KIND.get(sensed.kind):
                found += check(sensed)
            elif sensed.kind not in ("motion", "hr"):
                title = signal_title(sensed.stream.key)
                found.append(sensed.untested(f"the values of {title}, whose kind is not known"))
        for device in dict.fromkeys(sensed.device for sensed in readable):
            found += motion.check_motion([s for s in readable if (s.device, s.kind) == (device, "motion")])
        hearts = [sensed for sensed in readable if sensed.kind in heart.KINDS]
        found += [*heart.check_heart_rates(hearts), *heart.check_same_heart(hearts)]
    return found
