"""Devices as they are named on a command line: ``polar``, or ``polar=Polar H10 1A2B3C4D`` for one unit."""

import re
from collections.abc import Iterable
from dataclasses import replace

from engagekit.devices.base import DeviceSettings

_ADDRESS = re.compile(r".*:.*|[0-9.]+|localhost|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
"""A Bluetooth address, a host with or without its port, or the UUID by which macOS knows a unit."""


def choose_devices(typed: Iterable[str], known: Iterable[DeviceSettings] = ()) -> list[DeviceSettings]:
    """The settings of each device named. One that is among ``known`` keeps the settings it has there."""
    by_name = {settings.device: settings for settings in known}
    chosen = []
    for text in dict.fromkeys(typed):
        name, _, unit = (part.strip() for part in text.partition("="))
        settings = by_name.get(name.lower(), DeviceSettings(name.lower()))
        if unit:
            is_address = _ADDRESS.fullmatch(unit)
            settings = replace(settings, name="" if is_address else unit, address=unit if is_address else "")
        chosen.append(settings)
    return chosen
