"""Loading liblsl and choosing, once per process, whether it looks beyond this computer."""

import threading
from functools import cache
from typing import Any, Literal, TypeAlias

from engagekit.core.errors import EngagekitError

LslMode: TypeAlias = Literal["machine", "network", "off"]

PORTS = range(16571, 16572 + 128)
"""The discovery port, and the range that the configuration below gives to outlets."""

MACHINE_CONFIG = f"""\
[ports]
IPv6=disable
PortRange={len(PORTS) - 1}
AllowRandomPorts=0
[multicast]
ResolveScope=machine
ListenAddress=127.0.0.1
Interfaces={{127.0.0.1}}
[lab]
KnownPeers={{127.0.0.1}}
[tuning]
MulticastMinRTT=0.05
UnicastMinRTT=0.1
[log]
level=-2
"""

_lock = threading.Lock()
_scope: list[str] = []


class LslError(EngagekitError, RuntimeError):
    """LSL cannot be used as asked."""


@cache
def _library() -> Any:
    try:
        import pylsl
    except (RuntimeError, OSError) as error:
        raise LslError(
            "liblsl could not be loaded. pylsl includes it only for Windows x64, macOS and x86-64 Linux with "
            "glibc 2.35 or later. Elsewhere, install liblsl 1.17.7 or later and set PYLSL_LIB to its path."
        ) from error
    return pylsl


def local_clock() -> float:
    """The clock of every recording. Reading it opens no socket and fixes no configuration."""
    return float(_library().local_clock())


def library_version() -> str:
    return "{}.{}".format(*divmod(_library().library_version(), 100))


def configured(mode: LslMode) -> Any:
    """The ``pylsl`` module, set up for ``mode``. Every other use of liblsl goes through here."""
    scope = "network" if mode == "network" else "machine"
    pylsl = _library()
    with _lock:
        if not _scope:
            if scope == "machine":
                try:
                    pylsl.set_config_content(MACHINE_CONFIG)
                except NotImplementedError as error:
                    raise LslError(
                        "This liblsl cannot be kept to this computer. Install liblsl 1.17.7 or later."
                    ) from error
            _scope.append(scope)
    if _scope != [scope]:  # liblsl reads its configuration once, and silently ignores a later one
        raise LslError(
            f"LSL is already running in {_scope[0]} mode. To use {scope} mode, close engagekit and reopen it."
        )
    return pylsl


def can_stay_on_machine() -> bool:
    """Whether ``machine`` mode can open outlets on this computer."""
    from engagekit.acquisition.lsl.pinning import can_pin

    return can_pin()
