import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from engagekit.core.errors import DeviceError
from engagekit.devices.base import DeviceSettings
from engagekit.devices.child import run_child
from tests.support import children
from tests.support.devices import Bench, until


def bench():
    return Bench(settings=DeviceSettings("beam"))


def test_packets_and_commands_pass_and_the_child_may_tidy_up(tmp_path):
    async def run():
        host = bench()
        task = asyncio.create_task(run_child(host.link, "It", children.echo, tmp_path / "released"))
        host.link.commands.put_nowait(b"x" * 200_000)
        await until(lambda: host.packets)
        task.cancel()
        await asyncio.wait([task])
        return host

    host = asyncio.run(run())
    assert (host.packets[0][1:], host.starts, host.reports) == (("echo", b"x" * 200_000), 1, ["Hello."])
    assert (tmp_path / "released").exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [(children.crash, r"^The camera crashed \(.+\)\. last words$"), (children.refuse, r"^No camera\.$")],
)
def test_a_failure_becomes_a_device_error(target, message):
    async def run():
        await run_child(bench().link, "The camera", target)

    with pytest.raises(DeviceError, match=message):
        asyncio.run(run())


@pytest.mark.parametrize("target", ["sleep", *(["hang_in_native_code"] if sys.platform == "linux" else [])])
def test_no_orphan_outlives_a_killed_parent(target):
    command = [sys.executable, "-c", f"from tests.support.children import *; be_parent({target})"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    asyncio.run(until(gone, 30))
