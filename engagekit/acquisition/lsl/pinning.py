"""Keeping outlets private. liblsl listens on every interface and has no setting against it, so its
listening sockets are tied to the loopback interface after it has opened them.
"""

import ipaddress
import socket
import sys
from contextlib import suppress

import psutil

from engagekit.acquisition.lsl.setup import PORTS

_IP_BOUND_IF = 25  # netinet/in.h on macOS; Python does not export it


def _pin(listener: socket.socket) -> None:
    if sys.platform == "linux":
        # Without privileges the option can be set only once.
        if not listener.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).startswith(b"lo"):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    elif sys.platform == "darwin":
        listener.setsockopt(socket.IPPROTO_IP, _IP_BOUND_IF, socket.if_nametoindex("lo0"))
    else:
        raise OSError(f"{sys.platform} cannot tie a socket to one interface")


def can_pin() -> bool:
    try:
        with socket.socket() as trial:
            _pin(trial)
    except OSError:
        return False
    return True


def pin_to_loopback(data_port: int) -> None:
    """Pin every LSL socket of this process. Raises ``OSError`` unless ``data_port`` was among them."""
    pinned = set()
    for found in psutil.Process().net_connections("inet4"):
        if not found.laddr or found.laddr.port not in PORTS:
            continue
        # A socket that closed since it was listed needs no pinning; the one that matters is checked below.
        with suppress(OSError), socket.fromfd(found.fd, found.family, found.type) as duplicate:
            if not found.raddr:
                _pin(duplicate)
                pinned.add((found.type, found.laddr.port))
            elif not ipaddress.ip_address(found.raddr.ip).is_loopback:
                duplicate.shutdown(socket.SHUT_RDWR)  # it got in between opening and pinning
    if (socket.SOCK_STREAM, data_port) not in pinned:
        raise OSError(f"port {data_port} could not be tied to the loopback interface")
