"""Pairing, with bleak's backend made to behave as its source does on each system."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import pytest
from bleak.exc import BleakError

from engagekit.core.errors import DeviceError
from engagekit.devices.ble.backend import SimulatedClient
from engagekit.devices.ble.link import connect
from engagekit.devices.polar import protocol as polar
from tests.support.devices import Bench, run_skipping, simulator_for


def attempts(unit, count, seconds=55):
    """Each failure's message, and the steps that the operator was shown."""

    async def run():
        bench, failures, steps = Bench(unit), [], []
        bench.link.progress = steps.append
        for _ in range(count):
            try:
                await bench.drive_for(seconds)
            except DeviceError as error:
                failures.append(str(error))
        return bench, failures, [step for step in steps if step]

    return run_skipping(run())


@pytest.fixture
def strap_on_a_mac(monkeypatch):
    async def pair(self):
        raise NotImplementedError("Pairing is not available in Core Bluetooth.")

    monkeypatch.setattr(SimulatedClient, "pair", pair)
    strap = simulator_for("polar")
    strap.needs_pairing = True
    return strap


@pytest.mark.parametrize("holds_the_call", [False, True])
def test_a_person_may_take_45_s_over_the_dialog_of_macos(strap_on_a_mac, monkeypatch, holds_the_call):
    write = SimulatedClient.write_gatt_char

    async def write_with_dialog(self, *arguments):
        if holds_the_call:
            await asyncio.sleep(1045 - self._clock())
        strap_on_a_mac.paired = self._clock() > 1044.9
        await write(self, *arguments)

    monkeypatch.setattr(SimulatedClient, "write_gatt_char", write_with_dialog)
    bench, failures, steps = attempts(strap_on_a_mac, 1)
    assert not failures
    assert "polar_ecg" in bench.streams()
    assert "accept within a minute" in steps[0]


def test_a_dialog_that_nobody_answers_is_named(strap_on_a_mac):
    _, [failure], _ = attempts(strap_on_a_mac, 1, 100)
    assert "must be paired" in failure


@pytest.fixture
def connections(monkeypatch):
    """Whether each connection asked to pair. One fails in discovery while ``fails(unit)``."""

    class Asked(list):
        fails = staticmethod(lambda unit: not unit.paired)

    asked, real = Asked(), SimulatedClient.connect

    async def dropping(self, pair, **arguments):
        asked.append(pair)
        await real(self, pair, **arguments)
        if asked.fails(self._unit):
            raise BleakError("Could not get GATT services: Unreachable")

    monkeypatch.setattr(SimulatedClient, "connect", dropping)
    return asked


def test_a_strap_that_drops_in_discovery_is_paired_on_the_next_attempt(connections):
    bench, failures, steps = attempts(simulator_for("polar"), 2, 4)
    assert (connections, len(failures)) == ([False, True], 1)
    assert "with pairing" in steps[0]
    assert "polar_ecg" in bench.streams()


def test_where_pairing_does_not_help_attempts_alternate(connections):
    connections.fails = lambda unit: True
    _, failures, _ = attempts(simulator_for("polar"), 4)
    assert connections == [False, True, False, True]
    assert "Bluetooth settings" in failures[1]


def test_a_headband_is_never_paired_on_a_guess(connections):
    attempts(simulator_for("muse"), 3)
    assert connections == [False] * 3


def test_a_unit_that_has_worked_is_not_paired_and_a_hung_call_is_given_up_soon(connections, monkeypatch):
    async def hang(*_, **__):
        await asyncio.sleep(1000)

    async def run():
        bench, profile = Bench(simulator_for("polar")), replace(polar.PROFILE, may_pair=True)
        connections.fails = lambda unit: False
        async with connect(bench.link, profile) as connection:
            await connection.wait(1)
        monkeypatch.setattr(SimulatedClient, "read_gatt_char", hang)
        began_s = bench.clock()
        for _ in range(2):
            with suppress(DeviceError):
                async with connect(bench.link, profile) as connection:
                    await connection.read(polar.CONTROL)
        return bench.clock() - began_s

    assert run_skipping(run()) < 25
    assert connections == [False] * 3
