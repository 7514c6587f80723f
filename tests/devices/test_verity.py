import struct

import numpy as np
import pytest

from engagekit.devices.base import Packet
from engagekit.devices.polar import protocol as polar
from engagekit.devices.polar.protocol import ACC, CONTROL, DATA, GYRO, PPG, RATE, PmdFrame
from engagekit.devices.verity import protocol
from tests.support.devices import decode, decoder_for, drive_simulator, numbers, simulator_for, values

REAL_PPG = "01 0e1e98beea36ed0a 80 3b5e06 066405 bac305 940c00 0802 f97542ca 376d703a"
REAL_MG = (
    "02 00416fc41245930a 81 ee02 1ffe 82ff 080a 10da20 d6a30b d9cbe7 d6f6c4 e6f1e1 f3e015 1afe28 1bf837"
    "2c2520 131911"
)
REAL_COUNTS = "02 607a287d9f268009 80 87f2 b4fa 92f8 0803 0a05ff ea18ff e9fff8"  # with 3 of its 27 deltas
REAL_PULSES = "03 0000000000000000 00 3c2c04060006 3c0904060006 3ca203070006 3c8203090006 3c23040a0006"


def frame_of(text):
    return polar.decode_frame(bytes.fromhex(text), protocol.LAYOUTS)


def test_real_ppg():
    frame = frame_of(REAL_PPG)
    assert frame.last_sample_ns == 787345891707592206
    assert protocol.in_units(frame, 1).tolist() == [
        [417339, 353286, 377786, 3220],
        [417332, 353403, 377852, 3166],
        [417387, 353512, 377964, 3224],
    ]
    assert protocol.encode_compressed(frame) == bytes.fromhex(REAL_PPG)


def test_real_acceleration_in_thousandths_of_a_g():
    g = protocol.in_units(frame_of(REAL_MG), 1)
    assert len(g) == 11
    np.testing.assert_allclose(
        g[[0, 1, -1]] * 1000, [[750, -481, -126], [766, -519, -94], [720, -670, -34]], 1e-6
    )


def test_real_acceleration_in_counts_has_a_16_bit_reference_and_reads_gravity():
    frame = frame_of(REAL_COUNTS)
    assert frame.codes[[0, 1, 3]].tolist() == [
        [-3449, -1356, -1902],
        [-3439, -1351, -1903],
        [-3484, -1328, -1912],
    ]
    assert np.linalg.norm(protocol.in_units(frame, 0.000244), axis=1) == pytest.approx(1.02, abs=0.01)


def test_real_pulse_intervals_and_one_that_is_invalid():
    packet = bytes.fromhex(REAL_PULSES)
    assert protocol.encode_pulses(protocol.decode_pulses(packet)) == packet
    (block,) = decoder_for("verity").feed(Packet(0, DATA, packet[:-1] + b"\x07"))
    np.testing.assert_array_equal(
        block.values.T, [[1068, 1033, 930, 898, np.nan], [1068, 1033, 930, 898, 1059], [6, 6, 7, 9, 10]]
    )


def test_a_gyroscopes_floats_are_differenced_as_bit_patterns():
    first, second = (struct.unpack("<i", struct.pack("<f", value))[0] for value in (-1.5, -1.75))
    packet = bytes([GYRO, *bytes(8), 0x81]) + struct.pack(
        "<3iBB3i", *[first] * 3, 32, 1, second - first, 0, 0
    )
    assert protocol.in_units(frame_of(packet.hex()), 1).tolist() == [[-1.5] * 3, [-1.75, -1.5, -1.5]]


def test_the_start_commands_are_those_seen_to_work():
    sent = {
        p.payload.hex(" ")
        for p in drive_simulator(simulator_for("verity"), 2).packets
        if p.channel == CONTROL
    }
    assert sent >= {
        "02 01 00 01 37 00 01 01 16 00 04 01 04",
        "02 02 00 01 34 00 01 01 10 00 02 01 08 00 04 01 03",
        "02 03",
    }


def frames(kind, rate_hz, counts, channels):
    ends_s = np.cumsum(counts) / rate_hz
    made = (
        PmdFrame(kind, int(s * 1e9), np.full((n, channels), 4096), 0x80)
        for s, n in zip(ends_s, counts, strict=True)
    )
    return [Packet(s, DATA, protocol.encode_compressed(frame)) for s, frame in zip(ends_s, made, strict=True)]


def test_counts_are_scaled_by_the_start_reply_and_never_without_it():
    packets = frames(ACC, 52, [40] * 3, 3)
    reply = Packet(0, CONTROL, bytes.fromhex("f0 02 02 00 00 05 01") + struct.pack("<f", 1 / 4096))
    assert (
        values(decode(decoder_for("verity"), [reply, *packets])["verity_acc"]).tolist() == [[1, 1, 1]] * 120
    )
    assert not decode(decoder := decoder_for("verity"), packets)
    assert "how its acceleration is scaled" in decoder.warnings[0]


@pytest.mark.parametrize(("listed_hz", "true_hz"), [(55, 55), (135, 55), (130, 135)])
@pytest.mark.parametrize("lost", [1, 2, 5])
def test_the_rate_is_that_of_the_stamps_even_if_a_frame_is_lost(listed_hz, true_hz, lost):
    counts = [42, 39, 47, 35, 44, 40, 38, 45]
    packets = frames(PPG, true_hz * 1.002, counts, 4)
    del packets[lost]
    start = Packet(0, CONTROL, polar.start_command(PPG, {RATE: listed_hz}))
    blocks = decode(decoder := decoder_for("verity"), [start, *packets])["verity_ppg"]
    assert blocks[0].info.rate_hz == true_hz
    assert numbers(blocks).tolist() == np.flatnonzero(np.repeat(np.arange(8), counts) != lost).tolist()
    assert +decoder.counts == {"lost": counts[lost]}


def test_sdk_mode_is_switched_off_so_that_pulses_come():
    sensor = simulator_for("verity", acc=False, gyro=False)
    sensor.sdk_mode = True
    bench = drive_simulator(sensor, 35)
    assert bench.streams().keys() == {"verity_ppg", "verity_hr", "verity_ppi", "verity_battery"}
    assert bench.reports == ["The sensor was in SDK mode, which has no heart rate. That was switched off."]


def test_an_oh1_is_started_with_what_it_offers():
    sensor = simulator_for("verity", name="Polar OH1 1A2B3C4D")
    del sensor.offered[GYRO]
    sensor.offered[PPG][RATE], sensor.offered[ACC][RATE], sensor.rate_error[PPG] = (130,), (50,), 135 / 130
    bench = drive_simulator(sensor, 5)
    ppg, acc = (bench.streams()[name][0].info for name in ("verity_ppg", "verity_acc"))
    assert (ppg.rate_hz, acc.rate_hz, ppg.meta["model"], bench.reports) == (135, 50, "OH1", [])
