"""Running camera code in a child process when there is no rig."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from engagekit.devices.base import DeviceSettings, Link
from engagekit.devices.child import run_child


def _ignore(*_: object) -> None:
    pass


def run_alone(
    title: str,
    target: Callable[..., object],
    *args: object,
    deliver: Callable[[str, bytes], Any] = _ignore,
    timeout_s: float | None = None,
) -> None:
    """Wait for ``target(parent, *args)``, passing on what it delivers."""
    link = Link(DeviceSettings("webcam"), time.monotonic, deliver, None, _ignore, _ignore, asyncio.Queue())
    asyncio.run(asyncio.wait_for(run_child(link, title, target, *args), timeout_s))
