"""Asking which unit is the user's, when ``record`` or ``stream`` is given a device without one."""

import asyncio
import sys
from dataclasses import replace

import typer

from engagekit.acquisition.rig import RigSettings
from engagekit.cli.common import warn
from engagekit.core.errors import InputError
from engagekit.devices.base import ANY_UNIT, DeviceSettings
from engagekit.devices.registry import get_device
from engagekit.devices.units import is_bluetooth, is_unnamed, why_unnamed


def with_units_picked(settings: RigSettings) -> RigSettings:
    """Only a person at a terminal is asked. A script is told what to add."""
    unnamed = [] if settings.simulate else list(filter(is_unnamed, settings.devices))
    if not unnamed:
        return settings
    if not (sys.stdin.isatty() and all(map(is_bluetooth, unnamed))):
        device = unnamed[0].device
        raise InputError(
            f'{why_unnamed(unnamed)} Then write it in the study, or as --device "{device}=UNIT". '
            f"If any will do, use --device {device}={ANY_UNIT}."
        )
    from engagekit.devices.ble.scanning import scan

    warn("Looking for units in range.")
    sightings = asyncio.run(scan(adapter=settings.adapter))
    picked = []
    for entry in settings.devices:
        units = [(seen.name, seen.address) for seen in sightings if seen.device == entry.device]
        picked.append(_picked(entry, units) if entry in unnamed else entry)
    return replace(settings, devices=picked)


def _picked(entry: DeviceSettings, units: list[tuple[str, str]]) -> DeviceSettings:
    """There is no default answer, even for a lone unit: if yours is off, the lone one is someone else's."""
    title = get_device(entry.device).title
    if not units:
        raise InputError(f"No {title} is in range. Switch it on, close its phone app, and try again.")
    choices = {str(number): unit for number, unit in enumerate(units, 1)}
    for number, (name, address) in choices.items():
        warn(f"  {number}  {name} ({address})")
    answer = typer.prompt(f"Which {title} is yours? Type its number, or 0 for none", err=True).strip()
    if answer not in choices:
        raise InputError(f"No {title} was picked, so nothing was started.")
    name, address = choices[answer]
    return replace(entry, name=name, address=address)
