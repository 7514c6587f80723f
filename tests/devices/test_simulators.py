"""Every simulator against its own decoder and driver, with and without faults."""

import asyncio
from functools import partial

import numpy as np
import pytest

from engagekit.core.errors import DeviceError, InputError
from engagekit.devices.muse.simulator import SimulatedAthena
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device
from engagekit.devices.simulation import FAULT_KINDS, Fault
from tests.support.devices import (
    Bench,
    assert_same_as_truth,
    decode,
    decoder_for,
    drive_simulator,
    run_skipping,
    simulator_for,
    until,
    values,
)
from tests.support.headbands import SimulatedClassic

BLUETOOTH = {
    "athena": partial(simulator_for, "muse"),
    "athena-new": partial(
        simulator_for, "muse", make=partial(SimulatedAthena, new_firmware=True), preset="p1041"
    ),
    **{name: partial(simulator_for, name) for name in ("polar", "verity", "esense", "ring")},
}
CLASSIC = {"classic": partial(simulator_for, "muse", make=SimulatedClassic)}
OTHERS = {name: partial(simulator_for, name) for name in ("band", "beam", "muse-osc", "brainflow")}


def each(simulators):
    return pytest.mark.parametrize("make", simulators.values(), ids=simulators)


def run_fast(simulator, until_s):
    simulator.keep_truth()
    decoder = decoder_for(simulator.settings.device)
    return decode(decoder, simulator.packets(until_s)), simulator.take_truth(), decoder


@each(BLUETOOTH | CLASSIC | OTHERS)
def test_decoding_gives_exactly_what_was_sent(make):
    streams, truth, decoder = run_fast(simulator := make(), 1012)
    assert get_device(simulator.settings.device).silence_s.keys() <= truth.keys() == streams.keys()
    assert_same_as_truth(streams, truth)
    assert not +decoder.counts
    assert not decoder.warnings
    for name, blocks in streams.items():
        assert all(block.info is blocks[0].info for block in blocks)
        if rate_hz := blocks[0].info.rate_hz:
            assert 1 / np.diff(truth[name].times_s).mean() == pytest.approx(rate_hz, rel=0.03)


@each(BLUETOOTH | CLASSIC | OTHERS)
def test_packets_do_not_depend_on_how_often_they_are_asked_for(make):
    stepped = make()
    packets = [packet for step in range(1, 41) for packet in stepped.packets(1000 + step / 10)]
    assert [packet[1:] for packet in packets] == [packet[1:] for packet in make().packets(1004)]
    assert np.all(np.diff([packet.arrival_s for packet in packets]) >= 0)


@each(BLUETOOTH | OTHERS)
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_is_counted_if_the_protocol_can_reveal_it(make, kind):
    simulator = make()
    possible = simulator.inject(fault := Fault(kind, 1003, 1.0 if kind not in ("short", "garbage") else 0))
    streams, truth, decoder = run_fast(simulator, 1008)
    assert simulator.applied == [fault] * possible
    assert_same_as_truth(streams, truth)
    assert bool(+decoder.counts) == (kind in simulator.revealed)


@each(BLUETOOTH | CLASSIC)
@pytest.mark.parametrize("seed", range(3))
def test_no_fault_shifts_a_later_sample(make, seed):
    simulator, rng = make(seed=seed), np.random.default_rng(seed)
    classic = isinstance(simulator, SimulatedClassic)
    # The truth does not describe a classic chunk that lacks one electrode.
    kinds = [kind for kind in FAULT_KINDS if not (classic and kind in ("drop", "short", "restart", "hang"))]
    for at_s in np.sort(rng.uniform(1003, 1100, 25)):
        simulator.inject(Fault(rng.choice(kinds), at_s, rng.choice([0, 0.4, 3.3])))
    streams, truth, _ = run_fast(simulator, 1110)
    for name, sent in truth.items():
        blocks = streams[name]
        np.testing.assert_array_equal(values(blocks), sent.values[sent.delivered], err_msg=name)
        if blocks[0].index is None:
            continue
        ends = np.cumsum([len(block.values) for block in blocks]) - 1
        steps = np.diff([block.index + len(block.values) for block in blocks])
        true_steps = np.diff(np.flatnonzero(sent.delivered)[ends])
        same_run = np.diff([block.run for block in blocks]) == 0
        np.testing.assert_array_equal(steps[same_run], true_steps[same_run], err_msg=name)
        assert (~same_run).sum() <= len(simulator.applied)


@each(BLUETOOTH | CLASSIC)
def test_driver_starts_records_and_stops_through_bleak(make):
    simulator = make()
    simulator.keep_truth()
    bench = drive_simulator(simulator, 12)
    streams, truth = bench.streams(), simulator.take_truth()
    for name in bench.device.silence_s:
        np.testing.assert_array_equal(values(streams[name]), truth[name].values)
        assert len(truth[name].values) > 9 * streams[name][0].info.rate_hz
    assert (bench.starts, bench.reports, +bench.decoder.counts) == (1, [], {})
    assert not getattr(simulator, "measuring", simulator.streaming)
    stored = repr([blocks[0].info for blocks in streams.values()]).encode()
    stored += b"".join(packet.payload for packet in bench.packets)
    assert b"SERIAL" not in stored
    assert simulator.name.encode() not in stored


@each(BLUETOOTH | CLASSIC)
def test_driver_reports_a_lost_link_and_starts_afresh(make):
    async def run():
        bench = Bench(simulator := make())
        simulator.inject(Fault("restart", 1005, 2))
        for message in ("was lost", "was not found"):
            with pytest.raises(DeviceError, match=message):
                await bench.drive()
        await asyncio.sleep(2)
        await bench.drive_for(5)
        return bench

    bench = run_skipping(run())
    streams = bench.streams()
    assert all(len({block.run for block in streams[name]}) == 2 for name in bench.device.silence_s)


@each(OTHERS)
def test_driver_records_through_its_socket_or_child_process(make):
    async def run():
        bench = Bench(simulator := make(), speed=1)
        simulator.keep_truth()
        async with bench.driving():
            await until(lambda: len(bench.packets) > 4)
            for kind in ("duplicate", "garbage", "short"):
                simulator.inject(Fault(kind, bench.clock()))
            wanted = len(simulator.revealed - {"drop"})
            await until(lambda: bench.streams() and bench.decoder.counts.total() >= wanted)
        return bench, simulator.take_truth()

    bench, truth = asyncio.run(run())
    for name in bench.device.silence_s:
        got = values(bench.streams()[name])
        np.testing.assert_array_equal(got, truth[name].values[truth[name].delivered][: len(got)])


@pytest.mark.parametrize(
    ("device", "stream", "jolt"),
    [
        (device, stream, jolt)
        for device, stream in (
            ("muse", "muse_imu"),
            ("polar", "polar_acc"),
            ("verity", "verity_acc"),
            ("esense", "esense_imu"),
            ("ring", "ring_imu"),
        )
        for jolt in ("nod", "tap")
    ],
)
def test_a_jolt_reaches_every_motion_sensor(device, stream, jolt):
    person = Person()
    getattr(person, jolt)(1003)
    streams, truth, _ = run_fast(simulator_for(device, person=person), 1006)
    assert truth[stream].times_s[values(streams[stream])[:, 2].argmax()] == pytest.approx(1003, abs=0.03)


def test_a_headband_off_the_head_saturates():
    person = Person()
    person.take_off("muse", 1002, 2)
    eeg = run_fast(simulator_for("muse", person=person), 1006)[1]["muse_eeg"]
    off = (eeg.times_s >= 1002) & (eeg.times_s < 1004)
    assert (np.abs(eeg.values[off]) > 724).mean() > 0.4
    assert np.abs(eeg.values[~off]).max() < 250


def test_an_unknown_fault_lists_the_known():
    with pytest.raises(InputError, match="drop, stall"):
        Fault("explode", 0)
