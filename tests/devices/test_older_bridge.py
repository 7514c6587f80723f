"""The Band's older bridge app. The messages follow the format strings in its source; there is no capture."""

import asyncio
import socket
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagekit.devices.band.protocol import TEXT, decode_line
from engagekit.devices.base import DeviceSettings, Packet
from tests.support.devices import Bench, decode, decoder_for, until, values

MESSAGES = (
    b"GSR,2026-01-01 00:00:00.20000,1250",
    b"HR,2026-01-01 00:00:00.350,72,Locked",
    b"GSR,2026-01-01 00.00.00.40000,500",
)


def framed(order="big"):
    return b"".join(len(message).to_bytes(4, order) + message for message in MESSAGES)


@given(st.lists(st.integers(0, len(framed())), max_size=12), st.sampled_from(["big", "little"]))
def test_its_messages_may_be_split_anywhere(cuts, order):
    text = framed(order)
    reads = [Packet(0, TEXT, text[start:end]) for start, end in pairwise([0, *sorted(cuts), len(text)])]
    streams = decode(decoder := decoder_for("band"), reads)
    np.testing.assert_allclose(values(streams["band_eda"]), [[0.8], [2]])
    assert values(streams["band_hr"]).tolist() == [[72, 1]]
    assert not +decoder.counts
    assert not decoder.warnings


def test_a_capture_may_begin_inside_a_message():
    for start in range(5, 38):
        streams = decode(decoder_for("band"), [Packet(0, TEXT, framed()[start:])])
        assert values(streams["band_eda"]).tolist() == [[2]]


def test_its_stamps_are_utc():
    assert decode_line(MESSAGES[0]).bridge_ms == 1767225600200


def test_the_operator_learns_that_it_cannot_vibrate():
    decode(decoder := decoder_for("band", vibrate=True), [Packet(0, TEXT, framed())])
    assert "cannot vibrate" in decoder.warnings[0]


@pytest.mark.parametrize(
    ("text", "is_read"), [(framed(), True), (b'{"gsr": 1250}\n' * 40, False), (b"GSR,1;1250;" * 50, False)]
)
def test_what_an_app_sends_is_recorded_or_said_to_be_unreadable(text, is_read):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    async def run():
        bench, steps = Bench(settings=DeviceSettings("band", options={"port": port})), []
        bench.link.progress = steps.append
        is_refused = lambda: "cannot read" in str(steps + bench.decoder.warnings)  # noqa: E731
        async with bench.driving():
            await until(lambda: bench.starts)
            assert "port = 5000" in steps[0]
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(text)
            await until(lambda: bench.streams() or is_refused(), 20)
            writer.close()
        assert (bool(bench.streams()), is_refused()) == (is_read, not is_read)

    asyncio.run(run())
