import numpy as np
import pytest

from engagekit.devices.base import Packet
from engagekit.devices.esense import protocol
from engagekit.devices.esense.protocol import CONFIGURATION, SAMPLES
from engagekit.devices.esense.simulator import SimulatedEsense
from engagekit.devices.simulation import rows
from tests.support.devices import decode, decoder_for, drive_simulator, simulator_for, values

SAMPLE = bytes.fromhex("55 07 eb 0c 00 83 ff 7d 00 00 00 00 e0 00 00 00")
FOUR_G = Packet(0, CONFIGURATION, bytes.fromhex("59 20 04 06 08 08 06"))


def samples(count, counts_z=8192, rate_hz=50):
    counts = np.column_stack(
        [np.zeros((count, 2)), np.full(count, counts_z), np.arange(count)[:, None] * [1, 1, 1]]
    )
    return [
        Packet(i / rate_hz, SAMPLES, row) for i, row in enumerate(rows(protocol.encode_samples(0, counts)))
    ]


def test_commands():
    assert protocol.encode_start(50).hex(" ") == "53 35 02 01 32"
    assert protocol.encode_start(100).hex(" ") == "53 67 02 01 64"
    assert protocol.STOP.hex(" ") == "53 02 02 00 00"
    assert protocol.FAST_LINK.hex(" ") == "57 0a 08 06 40 0c 80 00 10 00 20"


def test_configuration_changes_only_the_named_bits():
    ranges = protocol.Ranges(4, 500)
    assert protocol.configure(protocol.encode_message(0x59, bytes(4)), ranges, 5) == FOUR_G.payload
    assert protocol.configure(protocol.encode_message(0x59, b"\xff" * 4), ranges, 5)[3:].hex() == "feeceff6"


def test_sample_is_big_endian_and_scaled_by_the_reported_range():
    decoder = decoder_for("esense", acc_range_g=16, gyro_range=2000)
    (block,) = decode(decoder, [FOUR_G, Packet(0, SAMPLES, SAMPLE)])["esense_imu"]
    assert block.values[0] == pytest.approx([0, -1, 0, 2, -2, 0])
    assert protocol.encode_samples(7, np.array([[0, -8192, 0, 131, -131, 0]])).tobytes() == SAMPLE
    assert not decoder.warnings


def test_a_loss_across_the_wrap_is_a_jump():
    packets = samples(300)
    blocks = decode(decoder := decoder_for("esense"), packets[:250] + packets[260:])["esense_imu"]
    assert (blocks[-1].index, blocks[-1].run, decoder.counts["lost"]) == (299, 0, 10)


def test_a_loss_longer_than_the_index_can_tell_begins_a_new_run():
    packets = samples(700)
    blocks = decode(decoder := decoder_for("esense"), packets[:50] + packets[650:])["esense_imu"]
    assert (blocks[-1].index, blocks[-1].run, decoder.counts["lost"]) == (49, 1, 600)


def test_the_same_index_with_new_values_is_a_new_sample():
    first, second = samples(2)
    second = second._replace(payload=second.payload[:1] + b"\0" + second.payload[2:])
    assert [block.index for block in decode(decoder_for("esense"), [first, second])["esense_imu"]] == [0, 1]


@pytest.mark.parametrize(
    ("packets", "warning"),
    [(samples(200, counts_z=16384), "reads 2.0 g"), (samples(1200, rate_hz=35), "sends 35 samples")],
)
def test_implausible_data_is_warned_of(packets, warning):
    decode(decoder := decoder_for("esense"), [FOUR_G, *packets])
    assert [warning in text for text in decoder.warnings] == [True]


def test_a_stall_is_not_taken_for_a_low_rate():
    packets = [
        packet._replace(arrival_s=32) if 25 < packet.arrival_s < 32 else packet for packet in samples(1700)
    ]
    decode(decoder := decoder_for("esense"), [FOUR_G, *packets])
    assert not decoder.warnings


def test_a_bud_that_keeps_its_own_ranges_still_reads_one_g():
    class Stubborn(SimulatedEsense):
        def on_write(self, uuid, data, now_s):
            if uuid != CONFIGURATION:
                super().on_write(uuid, data, now_s)

    bench = drive_simulator(simulator_for("esense", make=Stubborn, acc_range_g=16, rate_hz=100), 4)
    streams = bench.streams()
    assert np.median(values(streams["esense_imu"])[:, 2]) == pytest.approx(1, abs=0.02)
    assert streams["esense_imu"][0].info.rate_hz == 100
    assert values(streams["esense_battery"])[0, 0] == 80
    assert "kept ranges of 4 g and 1000" in bench.reports[0]
