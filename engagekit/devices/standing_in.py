"""Plays a simulator into a child process, in which a stand-in takes the place of a vendor's library."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from engagekit.devices.base import Link
from engagekit.devices.child import run_child
from engagekit.devices.simulation import DeviceSimulator


async def run_stand_in(
    link: Link,
    simulator: DeviceSimulator,
    channel: str,
    title: str,
    target: Callable[..., object],
    *args: object,
) -> None:
    """Like ``run_child``. The simulator's packets on ``channel`` are the started child's commands."""
    packets: asyncio.Queue[bytes] = asyncio.Queue()
    listening = asyncio.Event()

    def pass_on(its_channel: str, payload: bytes) -> None:
        if its_channel == channel:
            packets.put_nowait(payload)

    async def play() -> None:
        await listening.wait()
        link.started()
        await simulator.play(link.clock, pass_on)

    child = run_child(replace(link, started=listening.set), title, target, *args, commands=packets)
    tasks = asyncio.create_task(child), asyncio.create_task(play())
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
