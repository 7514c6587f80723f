"""Which devices a pilot tries."""

from collections.abc import Sequence
from dataclasses import replace

from engagekit.acquisition.rig import RigSettings
from engagekit.core.errors import InputError
from engagekit.devices.registry import STUDY_DEVICES, check_devices, choose_devices, device_names
from engagekit.probes.study.model import Study
from engagekit.sync.channels.corrections import Corrections


def pilot_settings(
    study: Study | None, devices: Sequence[str] = (), *, simulate: bool = False
) -> RigSettings:
    """A study's outside LSL streams are kept only to be named as untested."""
    settings = RigSettings(lsl="off", simulate=simulate)
    if study:
        settings = replace(
            settings,
            devices=study.device_settings,
            lsl_streams=() if devices else study.lsl_streams,
            adapter=study.adapter,
            mains_hz=study.mains_hz,
            corrections=Corrections.given(study.signals, None),
        )
    if isinstance(devices, str):
        devices = [devices]
    if simulate and not (devices or study):
        devices = STUDY_DEVICES
    if devices:
        settings = replace(settings, devices=choose_devices(devices, settings.devices))
    if not settings.devices:
        raise InputError(
            f"{'The study lists no devices' if study else 'No device was named'}. Give a study that has "
            f"some, or --device with one of: {', '.join(device_names())}."
        )
    check_devices(settings.devices)
    return settings
