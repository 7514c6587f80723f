import asyncio
import itertools
import struct

import numpy as np
import pytest
from bleak.backends.scanner import AdvertisementData

from engagekit.core.errors import DeviceError
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.ble import backend, scanning
from engagekit.devices.heart_rate import protocol
from engagekit.devices.heart_rate.protocol import BATTERY, HEART_RATE
from engagekit.devices.simulation import FAULT_KINDS, Fault
from tests.support.devices import (
    assert_same_as_truth,
    decode,
    decoder_for,
    drive_simulator,
    run_skipping,
    simulator_for,
    values,
)


@pytest.mark.parametrize(
    ("text", "rate", "rr_ms", "contact"),
    [
        ("10 4b 34 03", 75, [800.8], None),  # H10
        ("10 4b 3b 03 59 03", 75, [807.6, 836.9], None),  # H10
        ("10 38 2d 04 35 00", 56, [1043.9, 51.8], None),  # Garmin HRM-Dual, with a false interval
        ("16 4d 16 03", 77, [771.5], True),  # H7
        ("04 00", 0, [], False),
    ],
)
def test_real_packets(text, rate, rr_ms, contact):
    reading = protocol.decode_heart_rate(packet := bytes.fromhex(text))
    assert (reading.beats_per_minute, reading.contact) == (rate, contact)
    assert reading.rr_ms == pytest.approx(rr_ms, abs=0.05)
    assert protocol.encode_heart_rate(reading) == packet


@pytest.mark.parametrize("flags", range(32))
def test_every_layout_of_the_flags(flags):
    packet = bytes([flags]) + (struct.pack("<H", 300) if flags & 1 else bytes([70]))
    packet += struct.pack("<H", 999) * bool(flags & 8) + struct.pack("<2H", 1024, 512) * bool(flags & 16)
    assert protocol.decode_heart_rate(packet) == protocol.HeartRateMeasurement(
        300 if flags & 1 else 70,
        (1000, 500) if flags & 16 else (),
        {0: None, 2: None, 4: False, 6: True}[flags & 6],
        999 if flags & 8 else None,
    )


def heard(times_s, *texts):
    packets = zip(times_s, itertools.cycle(texts), strict=False)
    decoder = decoder_for("heart-rate")
    return decode(decoder, [Packet(s, HEART_RATE, bytes.fromhex(text)) for s, text in packets]), decoder


def test_no_beat_is_not_a_heart_rate_of_zero():
    assert np.isnan(values(heard([0], "00 00")[0]["heart_hr"])).all()


@pytest.mark.parametrize(
    ("times_s", "kept"), [([0, 1, 2], 3), ([0, 1, 1.1, 2], 3), ([0, 3, 3, 3, 4], 5), ([0, 2, 2, 2], 3)]
)
def test_only_an_equal_packet_that_is_not_due_is_a_repeat(times_s, kept):
    streams, decoder = heard(times_s, "10 3c 00 04")
    assert (len(streams["heart_rr"]), decoder.counts["duplicated"]) == (kept, len(times_s) - kept)


def test_a_frozen_rate_is_not_trusted():
    streams, decoder = heard(range(120), "06 48")
    assert values(streams["heart_hr"])[[60, 100], 1].tolist() == [1, 0]
    assert "stood at one value" in decoder.warnings[0]
    assert not heard(range(120), "06 48", "06 49")[1].warnings


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_no_fault_changes_a_value(kind):
    strap = simulator_for("heart-rate")
    strap.keep_truth()
    strap.inject(Fault(kind, 1005, 3))
    streams = decode(decoder := decoder_for("heart-rate"), strap.packets(1025))
    assert_same_as_truth(streams, strap.take_truth())
    assert bool(+decoder.counts) == (kind in strap.revealed)


def test_the_driver_records_rate_intervals_and_model():
    streams = drive_simulator(simulator_for("heart-rate"), 12).streams()
    rates, intervals_ms = values(streams["heart_hr"])[:, 0], values(streams["heart_rr"])
    assert len(rates) >= 11
    assert 60_000 / intervals_ms.mean() == pytest.approx(rates.mean(), rel=0.05)
    assert streams["heart_hr"][0].info.meta["model"] == "Simulated strap"


def test_an_optical_armbands_intervals_and_contact_are_left_out():
    bench = drive_simulator(simulator_for("heart-rate", name="Polar OH1 1A2B3C4D"), 5)
    assert "heart_rr" not in (streams := bench.streams())
    assert np.isnan(values(streams["heart_hr"])[:, 1]).all()
    assert "use the device verity" in bench.reports[0]


def test_a_unit_without_the_service_is_told_apart():
    watch = simulator_for("heart-rate")
    watch.characteristics = {BATTERY: "read"}
    with pytest.raises(DeviceError, match="broadcasting"):
        drive_simulator(watch, 3)


def test_a_strap_of_any_name_is_found_by_its_service(monkeypatch):
    def advert(name, *rest):
        services = [protocol.SERVICE] if name != "Kettle" else []
        return AdvertisementData(name, *rest)._replace(service_uuids=services)

    async def scan():
        radio = backend.simulated_radio(strap, asyncio.get_running_loop().time)
        return {seen.name: seen.device for seen in await scanning.scan(1, radio=radio)}

    monkeypatch.setattr(backend, "AdvertisementData", advert)
    strap = simulator_for("heart-rate", name="808S 0012345")
    assert "heart_hr" in drive_simulator(strap, 3, DeviceSettings("heart-rate", "any")).streams()
    names = ("Kettle", "Polar H10 1A2B3C4D", "Polar Sense 1A2B3C4D")
    strap.neighbours = [simulator_for("heart-rate", name=name) for name in names]
    assert run_skipping(scan()) == dict(
        zip(("808S 0012345", *names), ("heart-rate", "", "polar", "verity"), strict=True)
    )
