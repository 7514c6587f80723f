"""Finds devices by name, and checks a study's settings for them. A device is imported when asked for."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.text import did_you_mean
from engagekit.devices.base import Device, DeviceSettings

GROUP = "engagekit.devices"
STUDY_DEVICES = ("muse", "polar", "esense", "ring", "band", "beam")
"""The six devices of the EduGage study."""
MAX_DELAY_S = 10.0

_BUILT_IN = {
    name: EntryPoint(name, f"engagekit.devices.{name.replace('-', '_')}:DEVICE", GROUP)
    for name in (
        *("muse", "muse-osc", "polar", "verity", "heart-rate"),
        *("esense", "ring", "band", "beam", "webcam", "brainflow"),
    )
}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_OPTION = re.compile(r",\s*(?=[a-z_]+=)")
_ADDRESS = re.compile(r".*:.*|[0-9.]+|localhost|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
"""A Bluetooth address, a host with or without its port, or the UUID by which macOS knows a unit."""


def _installed() -> dict[str, EntryPoint]:
    added = {entry.name: entry for entry in entry_points(group=GROUP) if entry.name not in _BUILT_IN}
    return _BUILT_IN | dict(sorted(added.items()))


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


def device_names() -> list[str]:
    """The built-in devices, then those that other packages add."""
    return list(_installed())


@cache
def get_device(name: str) -> Device:
    """A built-in device, or one that another package adds.

    Args:
        name: Such as ``polar``.
    """
    entry = _BUILT_IN.get(name) or _installed().get(name)
    if entry is None:
        raise InputError(f"There is no device called {name!r}. {did_you_mean(name, device_names())}")
    try:
        device = entry.load()
    except EngagekitError:
        raise
    except Exception as error:
        raise InputError(
            f"The device {name!r} could not be loaded from {entry.value}: {error!r}. Reinstall its package."
        ) from error
    if not isinstance(device, Device) or device.name != name:
        raise InputError(f"{entry.value} should be a Device named {name!r}. Tell its package's authors.")
    return device


def device_for(settings: DeviceSettings) -> Device:
    """The device, with the streams that it must send under these settings."""
    device = get_device(settings.device)
    return device.fitted(settings) if device.fitted else device


def choose_devices(typed: Iterable[str], known: Iterable[DeviceSettings] = ()) -> list[DeviceSettings]:
    """Devices as a command line names them: ``polar``, or ``polar=Polar H10 1A2B3C4D`` for one unit.

    Options follow after commas: ``brainflow,board=cyton,serial_port=COM3``. A device that is among ``known``
    keeps the other settings that it has there.
    """
    by_name = {settings.device: settings for settings in known}
    chosen = []
    for text in dict.fromkeys(typed):
        device, *options = _OPTION.split(text)
        name, _, unit = (part.strip() for part in device.partition("="))
        settings = by_name.get(name.lower(), DeviceSettings(name.lower()))
        if unit:
            is_address = _ADDRESS.fullmatch(unit)
            settings = replace(settings, name="" if is_address else unit, address=unit if is_address else "")
        for option, _, value in (each.partition("=") for each in options):
            default = get_device(settings.device).options.get(option, "")
            settings = replace(settings, options={**settings.options, option: _typed(value.strip(), default)})
        chosen.append(settings)
    return chosen


def _typed(text: str, default: Any) -> Any:
    """An option's value. Text that is no number or truth value stays text, which the check then names."""
    try:
        return text if isinstance(default, str) else json.loads(text)
    except ValueError:
        return text


def check_settings(settings: DeviceSettings) -> None:
    """Raise ``InputError`` unless the device exists and takes these settings."""
    device = get_device(settings.device)
    if not abs(settings.delay_s) <= MAX_DELAY_S:
        raise InputError(
            f"{device.name}: delay_s is {settings.delay_s:g}. Give seconds, {MAX_DELAY_S:g} at most."
        )
    for option, value in settings.options.items():
        if option not in device.options:
            advice = did_you_mean(option, device.options) if device.options else "It takes none."
            raise InputError(f"{device.name} has no option {option!r}. {advice}")
        if wanted := _wanted_instead(value, device.options[option], device.choices.get(option)):
            raise InputError(f"{device.name}: the option {option} is {value!r}, but must be {wanted}.")
    if device.check:
        device.check(settings)


def check_devices(devices: Iterable[DeviceSettings]) -> None:
    """Check each entry, and that no two would write the same stream."""
    senders: dict[str, str] = {}
    for settings in devices:
        check_settings(settings)
        device = get_device(settings.device)
        for stream in {**device.silence_s, **device.optional_silence_s}:
            if stream in senders:
                raise InputError(
                    f"The devices {senders[stream]} and {settings.device} would both record {stream}. "
                    "Remove one of them."
                )
            senders[stream] = settings.device


def _wanted_instead(value: Any, default: Any, choices: Sequence[Any] | None) -> str | None:
    kind = type(default)
    fits = type(value) is kind or (kind is float and type(value) is int)
    if isinstance(choices, range):
        return None if fits and value in choices else f"a whole number from {choices[0]} to {choices[-1]}"
    if choices is not None:
        return None if fits and value in choices else "one of " + ", ".join(map(repr, choices))
    if kind in _KINDS and (not fits or (isinstance(value, float) and not math.isfinite(value))):
        return _KINDS[kind]
    return None
