"""Publishing chunks to LSL. An outlet lives until the publisher closes, whatever its device does."""

import socket
import threading
import time
from typing import Any
from xml.etree import ElementTree

import psutil

from engagekit.acquisition.identity import Identity, identity
from engagekit.acquisition.lsl.pinning import can_pin, pin_to_loopback
from engagekit.acquisition.lsl.setup import LslError, LslMode, configured
from engagekit.core.streams import Chunk, StreamInfo
from engagekit.core.xdf import header_xml

LINGER_S = 1.0
"""liblsl discards what it has not sent when an outlet closes, and cannot say whether it has."""

_opening = threading.Lock()
_own_uids: set[str] = set()


def is_own(uid: str) -> bool:
    """Whether this process published the stream. Waits for an outlet that is being opened."""
    with _opening:
        return uid in _own_uids


def check_publishable(mode: LslMode) -> None:
    """Refuse ``machine`` mode where outlets could be read from other computers."""
    if mode == "machine" and not can_pin():
        raise LslError(
            "This system cannot keep LSL streams to this computer, so none were opened. To publish them "
            "where anyone on the network can read them, use --lsl network."
        )


def _copy_children(element: ElementTree.Element, node: Any) -> None:
    for child in element:
        if len(child):
            _copy_children(child, node.append_child(child.tag))
        else:
            node.append_child_value(child.tag, child.text or "")


def _data_ports(xml: str) -> set[tuple[int, int]]:
    root = ElementTree.fromstring(xml)
    tags = {socket.AF_INET: "v4data_port", socket.AF_INET6: "v6data_port"}
    return {(family, port) for family, tag in tags.items() if (port := int(root.findtext(tag) or 0))}


class Outlets:
    """One outlet per stream, opened at its first chunk. Thread-safe."""

    def __init__(self, mode: LslMode) -> None:
        check_publishable(mode)
        self._pylsl = configured(mode)
        self._pinned = mode != "network"
        self._lock = threading.RLock()
        self._outlets: dict[Identity, Any] = {}
        self._tried: set[Identity] = set()
        self._closed = False

    def open(self, info: StreamInfo) -> None:
        with self._lock:
            if not self._closed and (key := identity(info)) not in self._tried:
                self._tried.add(key)  # one that is refused is not tried again with every packet
                self._outlets[key] = self._create(info)

    def push(self, chunk: Chunk) -> None:
        with self._lock:
            self.open(chunk.info)
            if (outlet := self._outlets.get(identity(chunk.info))) is None:
                return
            values = chunk.values.tolist() if chunk.info.format == "string" else chunk.values
            stamps = chunk.times_s.tolist()
            if 0.0 in stamps:  # liblsl takes zero to mean "now"
                stamps = [stamp or 1e-12 for stamp in stamps]
            outlet.push_chunk(values, stamps)

    def listened_to(self) -> set[Identity]:
        """The streams that have an inlet connected."""
        with self._lock:
            return {key for key, outlet in self._outlets.items() if outlet.have_consumers()}

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self.listened_to():
            time.sleep(LINGER_S)
        with self._lock:
            self._outlets.clear()  # pylsl closes an outlet only when its last reference goes

    def _create(self, info: StreamInfo) -> Any:
        # An inlet that loses its stream takes any other with the same source id, so the id must survive a
        # restart, yet differ between computers and between real, simulated and replayed data.
        marks = ["simulated"] * info.simulated + ["replayed"] * info.replayed
        source_id = "-".join([info.source_id or info.name, *marks, socket.gethostname()])
        shape = len(info.channels), info.rate_hz, info.format
        description = self._pylsl.StreamInfo(info.name or "unnamed", info.type, *shape, source_id)
        for desc in ElementTree.fromstring(header_xml(info)).findall("desc"):
            _copy_children(desc, description.desc())
        with _opening:
            try:
                outlet = self._pylsl.StreamOutlet(description)
            except RuntimeError as error:
                raise LslError(
                    f"No LSL outlet could be opened for {info.name}. Close other LSL programs."
                ) from error
            opened = outlet.get_info()
            _own_uids.add(opened.uid())
        if self._pinned:
            try:
                pin_to_loopback(_data_ports(opened.as_xml()))
            except (OSError, psutil.Error) as error:
                del outlet
                raise LslError(
                    f"{info.name} was not published, because it could not be kept to this computer: {error}. "
                    "To publish it where anyone on the network can read it, use --lsl network."
                ) from error
        return outlet
