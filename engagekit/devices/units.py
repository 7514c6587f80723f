"""Whose unit gets recorded. An unnamed one could be the one worn next door, so none is ever assumed."""

from collections.abc import Callable, Iterable

from engagekit.core.errors import EngagekitError, InputError
from engagekit.devices.base import ANY_UNIT, DeviceSettings
from engagekit.devices.listening import hears_the_network
from engagekit.devices.registry import get_device


def is_bluetooth(settings: DeviceSettings) -> bool:
    try:
        return bool(get_device(settings.device).advertised)
    except EngagekitError:  # checking the settings reports an unknown device
        return False


def _own_rule(settings: DeviceSettings) -> Callable[[DeviceSettings], str] | None:
    try:
        return get_device(settings.device).why_unnamed
    except EngagekitError:
        return None


def is_unnamed(settings: DeviceSettings) -> bool:
    """Whether it would take any Bluetooth unit, or any sender on a network, without being told to."""
    if own_rule := _own_rule(settings):
        return bool(own_rule(settings))
    named = settings.name.strip() or settings.address.strip()
    return not named and (is_bluetooth(settings) or hears_the_network(settings))


def why_unnamed(devices: Iterable[DeviceSettings]) -> str:
    """Why these devices cannot record a real person yet, and what to do; empty if they can."""
    unnamed = list(filter(is_unnamed, devices))
    if not unnamed:
        return ""
    titles = ", ".join(get_device(settings.device).title for settings in unnamed)
    advice = [f"So that nobody else is recorded, first say which unit is yours: {titles}."]
    if any(map(is_bluetooth, unnamed)):
        advice.append("Switch it on, and scan to find its name.")
    if any(map(hears_the_network, unnamed)):
        advice.append("For one that sends over the network, give the sender's IP address as its address.")
    advice += [rule(settings) for settings in unnamed if (rule := _own_rule(settings))]
    return " ".join(advice)


def require_named(devices: Iterable[DeviceSettings]) -> None:
    if why := why_unnamed(devices):
        raise InputError(f'{why} If any will do, give "{ANY_UNIT}" as its name.')
