"""Keeping outlets private. liblsl cannot be told which interface to listen on, so its
listening sockets are tied to the loopback interface after it has opened them.
"""

import ipaddress
import socket
import sys
from collections.abc import Set
from contextlib import suppress

import psutil

from engagekit.acquisition.lsl.setup import PORTS

# From netinet/in.h and netinet6/in6.h on macOS; Python exports neither.
_IP_BOUND_IF, _IPV6_BOUND_IF = 25, 125


def _pin(listener: socket.socket) -> None:
    if sys.platform == "linux":
        # Without privileges the option can be set only once.
        if not listener.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).startswith(b"lo"):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    elif sys.platform == "darwin":
        v4 = listener.family == socket.AF_INET
        option = (socket.IPPROTO_IP, _IP_BOUND_IF) if v4 else (socket.IPPROTO_IPV6, _IPV6_BOUND_IF)
        listener.setsockopt(*option, socket.if_nametoindex("lo0"))
    else:
        raise OSError(f"{sys.platform} cannot tie a socket to one interface")


def can_pin() -> bool:
    try:
        with socket.socket() as trial:
            _pin(trial)
    except OSError:
        return False
    return True


def pin_to_loopback(data_ports: Set[tuple[int, int]]) -> None:
    """Pin this process's LSL sockets. Raises ``OSError`` unless each (family, data port) was among them.

    IPv6 is covered too: a script that used pylsl before us has left liblsl in its default configuration.
    """
    unpinned = set(data_ports)
    for found in psutil.Process().net_connections("inet"):
        place = found.family, found.laddr.port if found.laddr else 0
        if place[1] not in PORTS and place not in data_ports:
            continue
        # A socket may have closed since it was listed, and its descriptor may now be another's.
        with suppress(OSError), socket.fromfd(found.fd, found.family, found.type) as duplicate:
            if duplicate.getsockname()[1:2] != place[1:]:
                continue
            if not found.raddr:
                _pin(duplicate)
                unpinned -= {place} if found.type == socket.SOCK_STREAM else set()
            elif not ipaddress.ip_address(found.raddr.ip).is_loopback:
                duplicate.shutdown(socket.SHUT_RDWR)  # it got in between opening and pinning
    if unpinned:
        raise OSError(f"port {min(unpinned)[1]} could not be tied to the loopback interface")
