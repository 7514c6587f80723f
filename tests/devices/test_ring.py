import struct

import numpy as np
import pytest

from engagekit.core.errors import DeviceError
from engagekit.devices.base import Packet
from engagekit.devices.person import Person
from engagekit.devices.ring import protocol
from engagekit.devices.ring.protocol import NOTIFY, Command
from engagekit.devices.ring.simulator import SimulatedRing
from tests.support.devices import decode, decoder_for, drive_simulator, simulator_for, values


class Listening(SimulatedRing):
    heard = ()

    def on_write(self, uuid, data, now_s):
        self.heard += (data,)
        super().on_write(uuid, data, now_s)


def waveform(stamp_ms, kind=b"\x3c\x02"):
    sample = struct.pack("<3I6h3H", 1, 2, 2**24 + 1, -4, 5, 500, 7, 8, -9, 33000, 11, 12)
    return Packet(
        stamp_ms / 1000, NOTIFY, b"\0\x09" + kind + b"\0\5" + struct.pack("<Q", stamp_ms) + sample * 5
    )


def test_start_commands():
    frames = [
        protocol.encode_command(9, command, protocol.start_data(command, duration_s, 20)).hex(" ")
        for command, duration_s in ((Command.START_A, 30), (Command.START_B, 0))
    ]
    assert frames == ["00 09 3c 00 1e 19 14 14 14 01 01", "00 09 32 00 00 19 01 01"]


@pytest.mark.parametrize("kind", [b"\x3c\x01", b"\x3c\x02", b"\x32\x02"])
def test_sample_layout(kind):
    streams = decode(decoder_for("ring"), [waveform(1000, kind)])
    ppg = streams["ring_ppg"][0]
    assert dict(zip(ppg.info.labels, ppg.values[0], strict=True)) == {"green": 1, "red": 2, "ir": 2**24 + 1}
    assert values(streams["ring_imu"])[4].tolist() == [-4, 5, 500, 7, 8, -9]
    assert values(streams["ring_temp"])[0].tolist() == [33000, 11, 12]


def test_the_older_form_has_no_green_light_or_rotation():
    packet = Packet(0, NOTIFY, b"\0\0\x32\x01\0\1" + struct.pack("<2I3h", 10, 20, 1, 2, 3))
    streams = decode(decoder_for("ring"), [packet, packet])
    np.testing.assert_array_equal(values(streams["ring_ppg"]), [[20, 10, np.nan]] * 2)
    np.testing.assert_array_equal(values(streams["ring_imu"])[0], [1, 2, 3, np.nan, np.nan, np.nan])


def test_other_frames_are_neither_samples_nor_faults():
    frames = [b"\0\1\x3c\x01" + bytes(9), b"\0\1\x3c\xff\x32", b"\0\1\x12\x00\x65", b"\0\1\x12\x00\x40"]
    streams = decode(decoder := decoder_for("ring"), [Packet(0, NOTIFY, frame) for frame in frames])
    assert {name: values(blocks).tolist() for name, blocks in streams.items()} == {"ring_battery": [[64]]}
    assert not +decoder.counts


def test_a_ring_at_50_hz_is_timed_by_its_stamps():
    blocks = decode(decoder := decoder_for("ring"), [waveform(100 * i) for i in range(60)])["ring_ppg"]
    assert blocks[-1].period_s == pytest.approx(0.02)
    assert decoder.warnings == ["The ring samples at 50 Hz, not 25 Hz."]


@pytest.mark.parametrize(
    ("starts", "continuous", "runs"),
    [((Command.START_A,), True, 1), ((Command.START_B,), True, 1), ((Command.START_A,), False, 2)],
)
def test_every_firmware_is_kept_measuring_and_never_formatted(starts, continuous, runs):
    ring = simulator_for("ring", make=Listening)
    ring.starts, ring.continuous = starts, continuous
    seconds = 20 if continuous else 280
    bench = drive_simulator(ring, seconds)
    blocks = bench.streams()["ring_ppg"]
    assert len(values(blocks)) > (seconds - 12) * 25
    assert len({block.run for block in blocks}) == runs
    assert not ring.streaming
    assert ring.heard[0][2:4] == b"\x10\x00"
    assert 0x36 not in {frame[2] for frame in ring.heard} | protocol.KNOWN_COMMANDS


def test_the_operator_hears_that_the_ring_is_not_worn():
    person = Person()
    person.take_off("ring", 0)
    with pytest.raises(DeviceError, match="says that it is not worn"):
        drive_simulator(simulator_for("ring", person=person), 20)
