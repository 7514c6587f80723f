"""Which physical unit each Bluetooth device is. Left open, it could be the one worn next door."""

from collections.abc import Iterable

from engagekit.core.errors import EngagekitError
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import get_device
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.model import Study


def is_unnamed(settings: DeviceSettings) -> bool:
    try:
        bluetooth = bool(get_device(settings.device).advertised)
    except EngagekitError:  # the check reports an unknown device
        return False
    return bluetooth and not (settings.name.strip() or settings.address.strip())


def why_unnamed(devices: Iterable[DeviceSettings]) -> str:
    """Why these devices cannot record a real person yet; empty if they can."""
    titles = [get_device(settings.device).title for settings in devices if is_unnamed(settings)]
    if not titles:
        return ""
    return f"A real session cannot start until you say which unit is yours: {', '.join(titles)}."


def ready_to(study: Study) -> str:
    """What a study without mistakes is fit for."""
    return "rehearse" if any(map(is_unnamed, study.device_settings)) else "run"


def set_unit(document: StudyDocument, device: str, name: str, address: str = "") -> None:
    """Make this the study's unit of a device, adding the device if need be."""
    listed = [entry.get("device") for entry in document.get(("devices",), [])]
    at = listed.index(device) if device in listed else document.append(("devices",), {"device": device})
    document.set(("devices", at, "name"), name)
    if address:
        document.set(("devices", at, "address"), address)
    else:  # that of an earlier unit would win over the name
        document.remove(("devices", at, "address"))
