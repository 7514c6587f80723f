"""For devices whose app sends to us over the network: where to listen, and whom to believe."""

import asyncio
import errno
import ipaddress
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from engagekit.core.errors import DeviceError, InputError
from engagekit.devices.base import DeviceSettings, Link

LOOPBACK = "127.0.0.1"
PORTS = range(1, 65536)


def check_addresses(settings: DeviceSettings) -> None:
    given = {
        "the option listen": settings.options.get("listen", LOOPBACK),
        "address": settings.unit_address or LOOPBACK,
    }
    for what, text in given.items():
        try:
            ipaddress.ip_address(text)
        except ValueError:
            raise InputError(
                f"{settings.device}: {what} is {text!r}, but must be an IP address such as 192.168.1.20."
            ) from None
    if settings.unit_name:
        raise InputError(
            f"{settings.device} has no name to look for. Give the sender's IP address as address."
        )
    listen, sender = map(ipaddress.ip_address, given.values())
    if listen.is_loopback and not sender.is_loopback:
        raise InputError(
            f"{settings.device}: {settings.address} is another computer, but only this one is heard. Set the "
            "option listen to this computer's own IP address."
        )


def hears_the_network(settings: DeviceSettings) -> bool:
    try:
        return not ipaddress.ip_address(settings.options.get("listen", LOOPBACK)).is_loopback
    except ValueError:  # check_addresses says so
        return False


@contextmanager
def endpoint(link: Link, defaults: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """The address to bind within the block. A simulated device gets any free port on this computer."""
    options = link.settings.over(defaults)
    host, port = (LOOPBACK, 0) if link.simulator else (options["listen"], options["port"])
    try:
        yield host, port
    except OSError as error:
        advice = "Check that the option listen is one of this computer's IP addresses."
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            advice = "Close the program that is using it, or choose another with the option port."
        raise DeviceError(
            f"{link.settings.device} cannot listen on port {port} of {host}. {advice}"
        ) from error


def is_our_sender(link: Link, host: str) -> bool:
    """Whether this is the study's sender or, if any will do, the first that was asked about."""
    ours = link.memory.setdefault("sender", host if link.simulator else link.settings.unit_address or host)
    if host != ours and not link.memory.get("told"):
        link.memory["told"] = True
        link.report("A second sender is being ignored. If it is the participant's, give it as the address.")
    return bool(host == ours)


async def keep_sending(send: Callable[[], Awaitable[None]]) -> None:
    """Run a simulated app, and start it again whenever a fault has ended it."""
    while True:
        with suppress(DeviceError):
            await send()
        await asyncio.sleep(0.05)
