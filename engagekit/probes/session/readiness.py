"""The start check's rule for one device."""

from engagekit.acquisition.status import DeviceStatus
from engagekit.core.catalog import signal_title

_STATES = {
    "connecting": "Connecting.",
    "waiting": "Connected; waiting for data.",
    "silent": "No data.",
    "reconnecting": "Reconnecting.",
    "stopped": "Switched off.",
}


def why_not_ready(device: DeviceStatus) -> str:
    """Empty once every stream flows and every sampled signal has been judged usable."""
    if device.state != "streaming":
        return device.reason or _STATES[device.state]
    if bad := [stream for stream in device.streams if stream.usable is False]:
        main = max(bad, key=lambda stream: stream.nominal_hz)  # slower streams often just follow from it
        return f"{signal_title(main.name)}: {main.reason}. {main.advice}".strip()
    if not device.streams or any(stream.usable is None and stream.nominal_hz for stream in device.streams):
        return "Checking the signal."
    return ""
