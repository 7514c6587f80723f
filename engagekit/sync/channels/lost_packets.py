"""Packets that a bridge lost, and sent on as zeros.

A Muse 2 or S sends each channel in a packet of its own. muselsl and MuseLSL2 gather these in an array of
zeros, which they push when the last channel's packet comes, whether or not the others did. Left as they are,
the steps to zero and back add power to every band of the EEG, and hide the pulse.
"""

from dataclasses import replace

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.recording import Stream
from engagekit.core.streams import StreamInfo
from engagekit.sync.channels.bridges import MUSE

_SAMPLES_A_PACKET = {("eeg", 5): 12, ("ppg", 3): 6}
"""By kind and number of channels. An Athena has other numbers, and on it zero is the converter's limit."""


def _packet_lengths(info: StreamInfo) -> dict[int, int]:
    """By column, for the channels in which zeros can stand for a lost packet."""
    if (info.sensor, info.name) != (MUSE, "Muse"):
        return {}
    lengths = (_SAMPLES_A_PACKET.get((channel.kind, len(info.channels)), 0) for channel in info.channels)
    return {column: length for column, length in enumerate(lengths) if length}


def without_lost_packets(stream: Stream) -> tuple[Stream, list[str]]:
    """A described stream with NaN for each packet of zeros, and a sentence if there were any."""
    lost = {}
    for column, length in _packet_lengths(stream.info).items():
        zeros = runs(stream.values[:, column] == 0)
        if len(packets := zeros[zeros[:, 1] - zeros[:, 0] >= length]):
            lost[column] = packets
    if not lost or stream.values.dtype.kind != "f":
        return stream, []
    values, shares = stream.values.copy(), []
    for column, packets in lost.items():
        for first, end in packets.tolist():
            values[first:end, column] = np.nan
        shares.append(f"{stream.channels[column]} {100 * np.diff(packets).sum() / len(values):.3g}%")
    return replace(stream, values=values), [
        f"{stream.key}: its bridge sent zeros for packets that it lost ({', '.join(shares)}). "
        "Those samples count as missing."
    ]
