"""No packet may make a decoder raise, or give a block that the rig cannot stamp and store."""

import math
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.devices.base import CONNECTED, INFO, Packet
from engagekit.devices.esense import protocol as esense
from tests.support.devices import decoder_for, simulator_for
from tests.support.headbands import SimulatedClassic

KINDS = ["muse", "classic", "muse-osc", "polar", "esense", "ring", "band", "beam"]
KINDS += ["heart-rate", "verity", "brainflow"]


@cache
def valid_packets(kind):
    simulator = simulator_for("muse", make=SimulatedClassic) if kind == "classic" else simulator_for(kind)
    packets = simulator.packets(1003)
    return simulator.settings.device, packets[:: len(packets) // 60 + 1 if kind == "muse-osc" else 1][:60]


def feed_and_check(device, packets):
    decoder = decoder_for(device)
    for packet in packets:
        for block in decoder.feed(packet):
            assert block.values.shape[1:] == (len(block.info.channels),)
            assert len(block.values)
            assert block.index is None or block.index >= 0
            assert block.device_s is None or math.isfinite(block.device_s)
            assert block.period_s is None or 0 < block.period_s < math.inf
    assert min(decoder.counts.values(), default=0) >= 0


@pytest.mark.parametrize("kind", KINDS)
@given(
    st.lists(
        st.tuples(st.integers(0, 59), st.integers(0, 30), st.binary(max_size=4), st.booleans()), max_size=20
    )
)
def test_damaged_packets(kind, damage):
    device, packets = valid_packets(kind)
    packets = list(packets)
    for which, offset, data, cut in damage:
        packet = packets[which := which % len(packets)]
        rest = b"" if cut else packet.payload[offset + len(data) :]
        packets[which] = packet._replace(payload=packet.payload[:offset] + data + rest)
    feed_and_check(device, packets)


@pytest.mark.parametrize("kind", KINDS)
@given(st.data())
def test_random_packets(kind, data):
    device, packets = valid_packets(kind)
    channels = sorted({packet.channel for packet in packets} | {INFO, CONNECTED, esense.BATTERY, "other"})
    random = st.builds(Packet, st.floats(0, 1e6), st.sampled_from(channels), st.binary(max_size=250))
    feed_and_check(device, data.draw(st.lists(random | st.sampled_from(packets), max_size=15)))
