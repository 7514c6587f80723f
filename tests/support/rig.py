"""Helpers for tests that run a rig: waiting, a hand-driven device, and a private network for LSL."""

import asyncio
import functools
import inspect
import shutil
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.devices.base import CONNECTED, Device

ROOT = Path(__file__).parents[2]
ENGAGEKIT = (sys.executable, "-m", "engagekit")


def wait_for(condition, what="the condition", seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


class HandClock:
    def __init__(self, now_s=1000.0):
        self.now_s = now_s

    def __call__(self):
        return self.now_s


class CountingDecoder:
    """A packet is a sample's number, which is also its value, times whatever a ``gain`` packet said."""

    def __init__(self, name):
        self.info = StreamInfo(f"{name}_count", "Count", (Channel("count"),), 10.0, "double64")
        self.counts, self.warnings, self.gain, self.run = Counter(), [], 1, 0

    def feed(self, packet):
        self.run += packet.channel == CONNECTED
        if packet.channel == "gain":
            self.gain = packet.payload[0]
        if packet.channel != "data":
            return []
        (number,) = struct.unpack("<I", packet.payload)
        return [Block(self.info, np.array([[float(number * self.gain)]]), number, run=self.run)]


class HandDevice:
    """A device whose every packet and failure the test decides."""

    def __init__(self, name, clock, **fields):
        self.name, self.clock = name, clock
        self.link = self.failure = None
        self.connections = self.clean_ups = self.sent = 0
        self.gain = 1
        self.device = Device(
            name,
            name.title(),
            lambda _: CountingDecoder(name),
            self._drive,
            None,
            {f"{name}_count": 2.0},
            **fields,
        )

    async def _drive(self, link):
        self.loop = asyncio.get_running_loop()
        self.failure = self.loop.create_future()
        link.deliver("gain", bytes([self.gain]))
        link.started()
        self.link = link
        self.connections += 1
        try:
            raise await self.failure
        finally:
            self.link = None
            self.clean_ups += 1

    def deliver(self, payload):
        async def deliver():
            link.deliver("data", payload)

        link = wait_for(lambda: self.link, f"{self.name} to connect")
        asyncio.run_coroutine_threadsafe(deliver(), self.loop).result(60)

    def send(self, count=1):
        for _ in range(count):
            self.clock.now_s += 0.1
            self.deliver(struct.pack("<I", self.sent))
            self.sent += 1

    def fail(self, error):
        self.loop.call_soon_threadsafe(self.failure.set_result, error)


@functools.cache
def private_network():
    """The prefix that runs a command in a new network namespace; empty where there is no such thing."""
    prefix = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    possible = shutil.which("unshare") and not subprocess.run([*prefix, "true"], check=False).returncode
    return prefix if possible else []


def run_alone(function, *paths):
    """Call a test module's function in a process, and if possible a network, of its own.

    liblsl is configured once per process, and may abort it.
    """
    call = "import runpy, sys, pathlib; _, m, f, *a = sys.argv; runpy.run_path(m)[f](*map(pathlib.Path, a))"
    command = [
        *private_network(),
        sys.executable,
        "-c",
        call,
        inspect.getfile(function),
        function.__name__,
        *paths,
    ]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=280, check=False)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout
