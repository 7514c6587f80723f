"""Functions for child processes, which must be importable by name."""

import asyncio
import ctypes
import faulthandler
import os
import time
from types import SimpleNamespace

from engagekit.core.errors import DeviceError
from engagekit.devices.child import run_child


def echo(parent, released):
    os.write(1, b"a native library's chatter\n")
    parent.started()
    parent.report("Hello.")
    parent.deliver("echo", parent.commands.get())
    parent.stopping.wait()
    released.touch()


def crash(parent):
    os.write(2, b"last words\n")
    faulthandler._sigsegv()


def refuse(parent):
    raise DeviceError("No camera.")


def sleep(parent):
    parent.report(str(os.getpid()))
    time.sleep(60)


def hang_in_native_code(parent):
    parent.report(str(os.getpid()))
    ctypes.PyDLL(None).sleep(60)


def be_parent(target):
    link = SimpleNamespace(report=lambda text: print(text, flush=True), commands=asyncio.Queue())
    asyncio.run(run_child(link, "It", target))
