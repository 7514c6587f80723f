"""The Band's bridge and the Muse's phone app, which both send to a port of ours."""

import asyncio
import socket
import struct
import sys
from itertools import pairwise

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from engagekit.core.errors import DeviceError
from engagekit.devices.band.protocol import OPENED, TEXT
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.muse_osc.protocol import DATAGRAM
from engagekit.devices.simulation import Fault
from tests.support.devices import Bench, decode, decoder_for, numbers, simulator_for, until, values
from tests.support.wine import wine_gap

LINES = (
    b"GSR,1767225600200,1250\nHR,1767225600350,72,Locked\r\nRR,1,2\nGSR,1767225600400,0\nHR,1,80,Acquiring\n"
)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def osc(address, *arguments):
    return Packet(0, DATAGRAM, build_msg(address, list(arguments)).dgram)


@given(st.lists(st.integers(0, len(LINES)), max_size=20))
def test_band_lines_may_be_split_anywhere(cuts):
    edges = [0, *sorted(cuts), len(LINES)]
    reads = [Packet(0, TEXT, LINES[start:end]) for start, end in pairwise(edges)]
    streams = decode(decoder := decoder_for("band"), reads)
    np.testing.assert_allclose(values(streams["band_eda"]), [[0.8], [np.nan]])
    assert values(streams["band_hr"]).tolist() == [[72, 1], [80, 0]]
    assert not +decoder.counts


def test_half_a_line_is_not_joined_to_the_next_connection():
    reads = [Packet(0, TEXT, b"GSR,1,12"), Packet(1, OPENED, b""), Packet(1, TEXT, b"50\nGSR,2,500\n")]
    assert values(decode(decoder := decoder_for("band"), reads)["band_eda"]).tolist() == [[2]]
    assert decoder.counts["short"] == 1


def test_a_damaged_line_keeps_its_place():
    blocks = decode(decoder_for("band"), [Packet(0, TEXT, b"GSR,1,500\nGSR,2,-5\nGSR,3,500\n")])["band_eda"]
    assert numbers(blocks).tolist() == [0, 2]


def test_the_bridge_can_come_back_and_a_stray_connection_cannot_cut_it_off():
    async def run():
        port = free_port()
        bench = Bench(settings=DeviceSettings("band", options={"port": port}))
        readings = lambda: len(bench.streams().get("band_eda", []))  # noqa: E731
        async with bench.driving():
            await until(lambda: bench.starts)
            writers = []
            for count, text in ((1, b"GSR,1,100\n"), (1, b"GET / HTTP/1.1\n"), (3, b"GSR,3,400\n")):
                writers.append((await asyncio.open_connection("127.0.0.1", port))[1])
                writers[-1].write(text)
                await until(lambda count=count: readings() >= count)
                if len(writers) == 2:
                    writers[0].write(b"GSR,2,200\n")
                    await until(lambda: readings() == 2)
        for writer in writers:
            writer.close()
        return bench

    assert values(asyncio.run(run()).streams()["band_eda"]).ravel().tolist() == [10, 5, 2.5]


def test_the_band_vibrates_during_a_probe_even_across_a_restart():
    async def run():
        bench = Bench(band := simulator_for("band", vibrate=True), speed=10)
        async with bench.driving():
            bench.link.commands.put_nowait(("probe", True))
            await until(lambda: band.vibrating)
            band.vibrating = False
            band.inject(Fault("restart", bench.clock(), 1))
            await until(lambda: band.vibrating)
            # Sent together, these reach the app in one read, where START wins.
            for value in (True, False):
                bench.link.commands.put_nowait(("probe", value))
            await until(lambda: not band.vibrating)
        assert "disconnected" in bench.reports[0]

    asyncio.run(run())


def test_the_band_is_sent_nothing_unless_the_study_asks():
    async def run():
        port = free_port()
        bench = Bench(settings=DeviceSettings("band", options={"port": port}))
        async with bench.driving():
            await until(lambda: bench.starts)
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(b"GSR,1,100\n")
            await until(bench.streams)
            bench.link.commands.put_nowait(("probe", True))
            await until(bench.link.commands.empty)
        assert await reader.read() == b""
        writer.close()

    asyncio.run(run())


@pytest.mark.parametrize(
    ("device", "kind"),
    [
        pytest.param(
            "band", socket.SOCK_STREAM, marks=wine_gap("psutil is not shown our listening TCP socket")
        ),
        ("muse-osc", socket.SOCK_DGRAM),
    ],
)
def test_listeners_stay_on_loopback(device, kind):
    async def run():
        settings = DeviceSettings(device, options={"port": (port := free_port(kind))})
        async with (bench := Bench(settings=settings)).driving():
            await until(lambda: bench.starts)
            return {c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == port}

    assert asyncio.run(run()) == {"127.0.0.1"}


@pytest.mark.parametrize(("device", "kind"), [("band", socket.SOCK_STREAM), ("muse-osc", socket.SOCK_DGRAM)])
def test_listeners_explain_a_busy_port(device, kind):
    async def run():
        settings = DeviceSettings(device, options={"port": (port := free_port(kind))})
        async with (first := Bench(settings=settings)).driving():
            await until(lambda: first.starts)
            with pytest.raises(DeviceError, match=f"port {port}.*Close the program"):
                await Bench(settings=settings).drive()

    asyncio.run(run())


def test_osc_messages_become_the_muse_streams():
    bundle = OscBundleBuilder(IMMEDIATELY)
    for first in (801.0, 802.0):
        bundle.add_content(build_msg("/muse/eeg", [first, 2.0, 3.0, 4.0, 5.0]))
    outer = OscBundleBuilder(IMMEDIATELY)
    outer.add_content(bundle.build())
    packets = [
        Packet(0, DATAGRAM, outer.build().dgram),
        osc("/muse/optics", *[1.5] * 8),
        *(osc("/muse/acc", 0.0, 0.0, 1.0), osc("/muse/acc", 0.0, 1.0, 0.0), osc("/muse/gyro", 4.0, 5.0, 6.0)),
        *(osc("/muse/batt", 8250, 0, 0, 0), osc("/muse/elements/horseshoe", 1.0, 1.0, 2.0, 4.0)),
        *(osc("/muse/elements/jaw_clench", 1), osc("/muse/elements/alpha_absolute", 0.5)),
    ]
    streams = decode(decoder := decoder_for("muse-osc"), packets)
    np.testing.assert_array_equal(values(streams.pop("muse_imu")), [[0, 0, 1, 4, 5, 6]])
    assert {name: values(blocks).tolist() for name, blocks in streams.items()} == {
        "muse_eeg": [[801, 2, 3, 4], [802, 2, 3, 4]],
        "muse_ppg": [[1.5] * 8],
        "muse_battery": [[82.5]],
        "muse_fit": [[1, 1, 2, 4]],
        "muse_gestures": [[0, 1]],
    }
    assert not +decoder.counts


@pytest.mark.parametrize(
    "datagram",
    [
        osc("/muse/eeg", 1.0, 2.0, 3.0, 4.0).payload[:-4],
        osc("/muse/eeg", 1.0, 2.0, 3.0).payload,
        osc("/muse/eeg", "a", "b", "c", "d").payload,
        b"#bundle\0" + bytes(8) + struct.pack(">i", -4),
    ],
)
def test_a_bad_osc_message_is_counted_and_gives_no_sample(datagram):
    assert not decode(decoder := decoder_for("muse-osc"), [Packet(0, DATAGRAM, datagram)])
    assert decoder.counts.total() == 1


@wine_gap("a datagram sent from 127.0.0.2 arrives from 127.0.0.1")
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
@pytest.mark.parametrize(("address", "heard"), [("", [1, 3]), ("127.0.0.2", [2, 4])])
def test_a_second_phone_is_ignored(address, heard):
    async def run():
        port = free_port(socket.SOCK_DGRAM)
        bench = Bench(settings=DeviceSettings("muse-osc", address=address, options={"port": port}))
        async with bench.driving():
            await until(lambda: bench.starts)
            for value in range(1, 5):
                with socket.socket(type=socket.SOCK_DGRAM) as phone:
                    phone.bind((f"127.0.0.{2 - value % 2}", 0))
                    phone.sendto(osc("/muse/eeg", *[float(value)] * 4).payload, ("127.0.0.1", port))
            await until(lambda: len(bench.packets) >= 3)
        return bench

    bench = asyncio.run(run())
    assert values(bench.streams()["muse_eeg"])[:, 0].tolist() == heard
    assert "second sender" in bench.reports[-1]
