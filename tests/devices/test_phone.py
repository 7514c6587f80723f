"""The phone route, against what a real Mind Monitor recording of an Athena shows."""

import numpy as np
import pytest
from pythonosc.osc_message_builder import build_msg
from pythonosc.osc_packet import OscPacket

from engagekit import read_recording
from engagekit.devices.base import Packet
from engagekit.devices.capture import format_header, format_line
from tests.support.devices import decode, decoder_for, simulator_for, values


def osc(address, *arguments, at_s=0.0):
    return Packet(at_s, "osc", build_msg(address, [float(value) for value in arguments]).dgram)


def motion(script):
    """From "a1 g1": the acceleration and rotation of sample 1, each of which holds that number."""
    paths = {"a": "/muse/acc", "g": "/muse/gyro"}
    packets = [osc(paths[word[0]], *[word[1:]] * 3) for word in script.split()]
    rows = values(decode(decoder_for("muse-osc"), packets)["muse_imu"])
    return " ".join("".join("-" if np.isnan(v) else f"{v:g}" for v in row[[0, 3]]) for row in rows)


@pytest.mark.parametrize(
    ("sent", "pairs"),
    [
        ("a1 a2 a3 g1 g2 g3 a4 a5 a6 g4 g5 g6", "11 22 33 44 55 66"),
        ("a1 g1 a2 g2", "11 22"),
        ("g2 g3 a4 a5 a6 g4 g5 g6", "-2 -3 44 55 66"),
        ("a1 a2 a3 g1 g2 a4 a5 a6 g4 g5 g6", "11 22 3- 44 55 66"),
        ("a1 a2 a3 a4 a5 a6 g4 g5 g6", "1- 2- 3- 44 55 66"),
        ("a1 a2 a3 g1 g2 g3 g4 g5 g6 a7 a8 a9 g7 g8 g9", "11 22 33 -4 -5 -6 77 88 99"),
    ],
)
def test_acceleration_and_rotation_pair_by_order_and_a_loss_shifts_no_later_group(sent, pairs):
    assert motion(sent) == pairs


def test_an_app_that_sends_no_rotation_loses_no_acceleration():
    assert motion("a1 " * 200) == " ".join(["1-"] * 200)


def test_an_older_muses_pulse_is_recorded():
    (block,) = decode(decoder_for("muse-osc"), [osc("/muse/ppg", 10, 2e5, 3e5)])["muse_ppg"]
    assert (block.values.tolist(), block.info.rate_hz) == ([[10, 2e5, 3e5]], 64)


def test_each_unknown_path_is_reported_once():
    paths = ["/muse/new", "/Marker/1", "/muse/elements/alpha_absolute", "/muse/elements/beta_absolute"]
    assert not decode(decoder := decoder_for("muse-osc"), [osc(path, 1) for path in paths * 50])
    assert [warning.split()[3].rstrip(",") for warning in decoder.warnings] == paths[:3]
    assert not +decoder.counts


def test_the_simulator_sends_what_the_real_phone_does():
    phone = simulator_for("muse-osc")
    phone.keep_truth()
    sent = [(p.arrival_s, m.message) for p in phone.packets(1060) for m in OscPacket(p.payload).messages]
    truth = phone.take_truth()
    order = "".join(m.address[6] for _, m in sent if m.address in ("/muse/acc", "/muse/gyro"))
    assert set(order.split("aaaggg")) == {""}
    light = np.array([m.params for _, m in sent if m.address == "/muse/optics"])
    assert 0.01 < light.min() < light.max() < 17
    assert len(light) / 60 == pytest.approx(62.5, abs=0.5)
    for path, stream, late_s in (("eeg", "muse_eeg", 0.103), ("optics", "muse_ppg", 0.147)):
        arrivals_s = np.array([at_s for at_s, m in sent if m.address == f"/muse/{path}"])
        assert np.median(arrivals_s - truth[stream].times_s) == pytest.approx(late_s, abs=0.015)


@pytest.mark.parametrize("optics_hz", [62.5, 64.2])
def test_a_phones_packets_decode_to_whole_rows_at_their_true_rates(cli, tmp_path, optics_hz):
    packets = []
    for k in range(3 * 520):
        at_s = 100 + (k // 3 * 3 + 2) / 52
        packets += [osc("/muse/acc", 0, 0, k, at_s=at_s), osc("/muse/gyro", 0, 0, k, at_s=at_s + 1e-4)]
    packets += [
        osc("/muse/optics", *[1.5] * 4, at_s=100 + (k // 16 * 16 + 15) / optics_hz) for k in range(1872)
    ]
    packets.sort(key=lambda packet: packet.arrival_s)
    (tmp_path / "phone.txt").write_text(format_header("muse-osc") + "".join(map(format_line, packets)))
    assert cli("decode", "muse-osc", tmp_path / "phone.txt", "-o", tmp_path / "a.xdf").returncode == 0
    recording = read_recording(tmp_path / "a.xdf")
    imu, optics = recording["muse_imu"], recording["muse_ppg"]
    assert imu.values[:, 2].tolist() == imu.values[:, 5].tolist() == list(range(1560))
    assert imu.times_s == pytest.approx(100 + np.arange(1560) / 52, abs=0.005)
    assert optics.times_s == pytest.approx(100 + np.arange(1872) / optics_hz, abs=0.02)
    assert "counts" not in optics.units
