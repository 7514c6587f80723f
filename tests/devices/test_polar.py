import numpy as np
import pytest

from engagekit.acquisition.offline import OfflineDevice
from engagekit.core.errors import DeviceError
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet
from engagekit.devices.heart_rate.protocol import HEART_RATE
from engagekit.devices.polar import protocol
from engagekit.devices.polar.protocol import ACC, DATA, ECG, PmdFrame
from engagekit.sync.clock import refit
from tests.support.devices import decode, decoder_for, drive_simulator, simulator_for, values

R_WAVE = bytes.fromhex(
    "00 91f770aa30495208 00 7a0000 670000 830000 ac0000 ac0000 a10000 a50000 a10000 a80000 ac0000 9a0000"
    "910000 750000 320000 df0000 940300 390700 b90800 070600 520100 fafeff 64ffff"
)
R_WAVE_CODES = "122 103 131 172 172 161 165 161 168 172 154 145 117 50 223 916 1849 2233 1543 338 -262 -156"
FRAMES = [
    (R_WAVE, 599622173760485265, list(map(int, R_WAVE_CODES.split()))),
    (
        bytes.fromhex("00 e416f868ff445208 00 f1fbff 49f1ff cae8ff 6fe9ff"),
        599617564162135780,
        [-1039, -3767, -5942, -5777],
    ),
    (
        bytes.fromhex("02 b697048c02455208 01 06fe5bff6803 08fe3eff5803"),
        599617577635059638,
        [-506, -165, 872, -504, -194, 856],
    ),
]
REAL_STEPS_NS = [560808939, 560798769, 560819111, 560819117, 560819113]


@pytest.mark.parametrize(("packet", "stamp_ns", "codes"), FRAMES)
def test_real_frames(packet, stamp_ns, codes):
    frame = protocol.decode_frame(packet)
    assert (frame.last_sample_ns, frame.codes.ravel().tolist()) == (stamp_ns, codes)
    assert protocol.encode_frame(frame) == packet


def test_compressed_acceleration():
    packet = bytes.fromhex("02 0000000000000000 81 f1ff1400f003 0601 7b0f08")
    assert protocol.decode_frame(packet).codes.tolist() == [[-15, 20, 1008], [-20, 17, 1008]]


def test_acceleration_is_in_g():
    block = decoder_for("polar").feed(Packet(0, DATA, FRAMES[2][0]))[0]
    assert block.values[0] == pytest.approx([-0.506, -0.165, 0.872])


def test_random_bytes_behind_a_valid_header_are_not_taken_for_ecg():
    decoder, random = decoder_for("polar"), np.random.default_rng(0)
    for i in range(100):
        assert decoder.feed(Packet(i, DATA, R_WAVE[:10] + random.bytes(3 * 73))) == []
    assert decoder.counts["garbled"] == 100


@pytest.mark.parametrize(
    "codes",
    [FRAMES[1][2], [20_000, -20_000] * 36, [2**23 - 1] * 30 + [-(2**23)] * 43, [0] * 36 + [2**23 - 1, 0]],
    ids=["settling", "swinging", "at its limits", "a spike"],
)
def test_an_ecg_is_kept_however_bad_the_contact(codes):
    payload = protocol.encode_frame(PmdFrame(ECG, FRAMES[1][1], np.array(codes)[:, None]))
    (block,) = decoder_for("polar").feed(Packet(0, DATA, payload))
    assert block.values[:, 0].tolist() == codes


def test_start_commands():
    assert protocol.encode_start(ECG).hex(" ") == "02 00 00 01 82 00 01 01 0e 00"
    assert protocol.encode_start(ACC, 200, 8).hex(" ") == "02 02 00 01 c8 00 01 01 10 00 02 01 08 00"


def real_frames():
    stamps_ns = np.cumsum([599622173760485265, *REAL_STEPS_NS]).tolist()
    frames = (PmdFrame(ECG, stamp_ns, np.full((73, 1), i)) for i, stamp_ns in enumerate(stamps_ns))
    return [Packet(0.56 * i, DATA, protocol.encode_frame(frame)) for i, frame in enumerate(frames)]


def test_real_stamps_give_the_straps_rate_and_reveal_a_loss():
    packets = real_frames()
    blocks = decode(decoder := decoder_for("polar"), packets[:3] + packets[5:])["polar_ecg"]
    assert [block.index for block in blocks] == [0, 73, 146, 365]
    assert 1 / blocks[-1].period_s == pytest.approx(130.17, abs=0.01)
    assert +decoder.counts == {"lost": 146}


@pytest.mark.parametrize("which", [1, 3])
def test_a_frame_cut_between_samples_is_not_misplaced(which):
    packets = real_frames()
    packets[which] = packets[which]._replace(payload=packets[which].payload[:-3])
    blocks = decode(decoder := decoder_for("polar"), packets)["polar_ecg"]
    assert [block.index / 73 for block in blocks] == [i for i in range(6) if i != which]
    assert +decoder.counts == {"short": 1, "lost": 73}


def test_a_cut_frame_is_also_known_just_after_a_reconnection():
    first, second, third, *_ = real_frames()
    packets = [first, Packet(0.5, CONNECTED, b""), second._replace(payload=second.payload[:-30]), third]
    assert [len(block.values) for block in decode(decoder_for("polar"), packets)["polar_ecg"]] == [73, 73]


@pytest.mark.parametrize("jump_ns", [-(10**10), 10**12])
def test_a_stamp_that_jumps_costs_no_samples_and_counts_no_loss(jump_ns):
    packets = real_frames()
    frame = protocol.decode_frame(packets[3].payload)
    jumped = PmdFrame(ECG, frame.last_sample_ns + jump_ns, frame.codes)
    packets[3] = packets[3]._replace(payload=protocol.encode_frame(jumped))
    blocks = decode(decoder := decoder_for("polar"), packets)["polar_ecg"]
    assert [block.run for block in blocks] == [0, 0, 0, 1, 2, 2]
    assert not +decoder.counts


@pytest.mark.parametrize("jump_s", [0.2, -0.2, 1, -1])
@pytest.mark.parametrize("frames", [1, 5, 100])
def test_stamps_that_jump_back_and_forth_move_no_samples(jump_s, frames):
    true_s = 100 + np.arange(200) * 73 / 130.1
    stamps_s = true_s + 6e8
    stamps_s[100 : 100 + frames] += jump_s
    delays_s = np.random.default_rng(0).uniform(0, 0.05, 200)
    strap = OfflineDevice(DeviceSettings("polar"))
    *chunks, timing = strap.take(
        Packet(at_s, DATA, protocol.encode_frame(PmdFrame(ECG, int(stamp_s * 1e9), np.zeros((73, 1)))))
        for at_s, stamp_s in zip(true_s + delays_s, stamps_s, strict=True)
    )
    times_s, _ = refit(np.concatenate([chunk.times_s for chunk in chunks]), timing.times_s, timing.values, 0)
    assert np.abs(times_s[72::73] - true_s).max() < 0.05
    assert not strap.feed.counts()["lost"]


def test_a_capture_knows_its_own_acceleration_rate():
    bench = drive_simulator(simulator_for("polar", acc_rate_hz=200, acc_range_g=2), 4)
    assert bench.streams()["polar_acc"][0].info.rate_hz == 200
    assert not +bench.decoder.counts


def test_streams_left_on_by_a_crash_are_cleared_and_ours_are_stopped():
    strap = simulator_for("polar", acc_rate_hz=200)
    strap.packets(1001)
    assert len(strap.measuring) == 2
    bench = drive_simulator(strap, 5, DeviceSettings("polar", options={"acc": False}))
    assert {"polar_ecg", "polar_acc"} & bench.streams().keys() == {"polar_ecg"}
    assert not strap.measuring


def test_the_slow_first_frame_is_waited_for_and_explained():
    strap = simulator_for("polar")
    strap.first_frame_s = 30
    bench = drive_simulator(strap, 35)
    assert len(values(bench.streams()["polar_ecg"])) > 400
    assert bench.device.first_data_s > 31
    assert "remove its pairing" in bench.reports[0]


def test_a_strap_that_wants_pairing_is_paired():
    strap = simulator_for("polar")
    strap.needs_pairing = True
    assert "polar_ecg" in drive_simulator(strap, 3).streams()
    assert strap.paired


def test_old_software_is_named_as_the_cause():
    strap = simulator_for("polar")
    strap.characteristics = {HEART_RATE: "notify"}
    with pytest.raises(DeviceError, match="software 3 or later"):
        drive_simulator(strap, 3)


def test_refused_acceleration_leaves_the_ecg_running():
    bench = drive_simulator(simulator_for("polar"), 3, DeviceSettings("polar", options={"acc_rate_hz": 60}))
    assert "refused to send acceleration: wrong rate" in bench.reports[0]
    assert "polar_ecg" in bench.streams()
