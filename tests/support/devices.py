"""Runs drivers and decoders without the rig, on a clock that skips every wait."""

import asyncio
import selectors
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

import numpy as np

from engagekit.devices.base import CONNECTED, DeviceSettings, Link, Packet
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device


class _SkippingSelector(selectors.DefaultSelector):
    now_s = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting for ever"
        self.now_s += timeout
        return []


class _SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._skipping = _SkippingSelector()
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now_s


def run_skipping(coroutine):
    """Like ``asyncio.run`` for code without real I/O. The loop's clock starts at 1000 s."""
    with asyncio.Runner(loop_factory=_SkippingLoop) as runner:
        return runner.run(coroutine)


def decoder_for(device, **options):
    return get_device(device).decoder(DeviceSettings(device, options=options))


def simulator_for(device, *, make=None, person=None, seed=0, name="", address="", **options):
    settings = DeviceSettings(device, name, address, options=options)
    return (make or get_device(device).simulator)(settings, person or Person(seed), 1000.0, seed)


def decode(decoder, packets):
    """Each stream's blocks."""
    streams = defaultdict(list)
    for packet in packets:
        for block in decoder.feed(packet):
            streams[block.info.name].append(block)
    return dict(streams)


def values(blocks):
    return np.concatenate([block.values for block in blocks])


def numbers(blocks):
    return np.concatenate([block.index + np.arange(len(block.values)) for block in blocks])


def assert_same_as_truth(streams, truth):
    for name, sent in truth.items():
        np.testing.assert_array_equal(values(streams[name]), sent.values[sent.delivered], err_msg=name)


async def until(condition, limit_s=60):
    async with asyncio.timeout(limit_s):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


class Bench:
    """What the rig gives a driver, keeping all that the driver says. Make it within the running loop."""

    def __init__(self, simulator=None, settings=None, *, speed=None, adapter=""):
        self.settings = settings or simulator.settings
        self.device = get_device(self.settings.device)
        self.packets, self.reports, self.starts = [], [], 0
        began_s = time.monotonic()
        real_time = lambda: 1000 + (time.monotonic() - began_s) * speed  # noqa: E731
        self.clock = real_time if speed else asyncio.get_running_loop().time
        calls = self._deliver, asyncio.Lock(), self._started, self.reports.append
        self.link = Link(self.settings, self.clock, *calls, asyncio.Queue(), adapter, simulator)

    def _deliver(self, channel, payload):
        self.packets.append(Packet(self.clock(), channel, payload))

    def _started(self):
        self.starts += 1

    async def drive(self):
        self._deliver(CONNECTED, b"")
        await self.device.drive(self.link)

    @asynccontextmanager
    async def driving(self):
        task = asyncio.create_task(self.drive())
        try:
            yield task
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def drive_for(self, seconds):
        async with self.driving() as task:
            await asyncio.wait([task], timeout=seconds)

    def streams(self):
        """Decoded without the settings, as a capture would be."""
        self.decoder = decoder_for(self.settings.device)
        return decode(self.decoder, self.packets)


def drive_simulator(simulator, seconds, settings=None):
    async def run():
        bench = Bench(simulator, settings)
        await bench.drive_for(seconds)
        return bench

    return run_skipping(run())
