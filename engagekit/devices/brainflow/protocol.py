"""BrainFlow has no wire protocol. This is how we store what it says, untouched, as packets.

Both kinds are compressed, which shrinks the many rows that are empty and adds a checksum.
"""

import json
import math
import struct
import zlib
from typing import Any, NamedTuple

import msgspec
import numpy as np

from engagekit.core.errors import PacketError
from engagekit.core.streams import Floats
from engagekit.devices.decoding import ShortPacketError

SESSION, ROWS = "session-v1", "rows-v1"
"""The channels. Another layout needs another name."""
MOST_VALUES = 20_000
"""In a packet, so that it fits a line of a capture."""

_HEADER = struct.Struct("<BHd")  # the preset, its number of rows, and when the last sample was parsed
_MOST_BYTES = _HEADER.size + 8 * MOST_VALUES


class BoardSession(msgspec.Struct, frozen=True):
    """All that is needed to read a board's rows, so that a capture decodes without BrainFlow or the study."""

    board: str
    presets: dict[int, dict[str, Any]]
    """BrainFlow's description of each, with the rate that the board reports."""
    simulated: bool = False
    inputs: str = "eeg"
    electrodes: list[str] = []
    ppg_rate_hz: int = 25


class BoardRows(NamedTuple):
    preset: int
    values: Floats
    """(rows, samples), as BrainFlow gives them."""
    parsed_s: float = math.nan
    """When BrainFlow parsed the last sample, on a steady clock; NaN if that is not known."""


def _unpacked(packet: bytes) -> bytes:
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(packet, _MOST_BYTES + 1)
    except zlib.error as error:
        raise PacketError("The packet is damaged.") from error
    if not unpacker.eof:
        raise ShortPacketError("The packet ends early.")
    return data


def encode_session(session: BoardSession) -> bytes:
    return zlib.compress(json.dumps(msgspec.to_builtins(session)).encode())


def decode_session(packet: bytes) -> BoardSession:
    try:
        return msgspec.json.decode(_unpacked(packet), type=BoardSession)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PacketError("The board's description cannot be read.") from error


def encode_rows(rows: BoardRows) -> bytes:
    header = _HEADER.pack(rows.preset, len(rows.values), rows.parsed_s)
    return zlib.compress(header + rows.values.astype("<f8").tobytes(), 1)


def decode_rows(packet: bytes) -> BoardRows:
    if len(data := _unpacked(packet)) <= _HEADER.size:
        raise ShortPacketError("The packet holds no sample.")
    preset, count, parsed_s = _HEADER.unpack_from(data)
    if not count or (len(data) - _HEADER.size) % (8 * count):
        raise PacketError("The packet's values do not fill its rows.")
    return BoardRows(preset, np.frombuffer(data, "<f8", offset=_HEADER.size).reshape(count, -1), parsed_s)
