"""Runs native code, such as a camera or a vendor's library, in a process of its own.

A crash there becomes a ``DeviceError`` here, and the other devices keep recording. The child is a fresh
interpreter, never a fork, and does not import the user's script. It ends when its parent does.
"""

import asyncio
import ctypes
import logging
import os
import pickle
import queue
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, NoReturn

from engagekit.core.errors import DeviceError, EngagekitError
from engagekit.core.interrupts import leave_stopping_to_parent

if TYPE_CHECKING:
    from engagekit.devices.base import Link

GRACE_S = 2.0
"""How long a child may take to release its device once asked to stop."""
_LENGTH = struct.Struct("<I")
_PR_SET_PDEATHSIG = 1
_LAST_OUTPUT_BYTES = 4000
# Otherwise some cameras take minutes to open on Windows: https://github.com/opencv/opencv/pull/20327
# It is set here so that it precedes every import of OpenCV.
_DEFAULT_ENVIRONMENT = {"OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS": "0"}

_log = logging.getLogger(__name__)


class Parent:
    """The child's side of the link. Any of its threads may use it."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.stopping = threading.Event()
        self.commands: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._pipe, self._lock = pipe, threading.Lock()

    def deliver(self, channel: str, payload: bytes) -> None:
        self.send("deliver", channel, payload)

    def deliver_aged(self, channel: str, payload: bytes, age_s: float) -> None:
        self.send("deliver_aged", channel, payload, age_s)

    def started(self) -> None:
        """Where opening can be slow, call this at the first sample: the wait for data is short."""
        self.send("started")

    def progress(self, text: str) -> None:
        self.send("progress", text)

    def report(self, text: str) -> None:
        self.send("report", text)

    def send(self, *message: object) -> None:
        data = pickle.dumps(message)
        with self._lock, suppress(OSError):  # With the parent gone, stopping is about to be set.
            self._pipe.write(_LENGTH.pack(len(data)) + data)
            self._pipe.flush()


async def run_child(
    link: "Link",
    title: str,
    target: Callable[..., object],
    *args: object,
    commands: "asyncio.Queue[Any] | None" = None,
) -> None:
    """Run ``target(parent, *args)`` in a child process, until it returns or this is cancelled.

    Args:
        link: Gets what the child delivers and reports.
        title: Names the child in errors.
        target: A module-level function.
        *args: Values that can be pickled.
        commands: What goes to ``parent.commands``; by default the link's commands.
    """
    with tempfile.TemporaryFile() as log:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_DEFAULT_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(pickle.dumps((target, args)))
        forwarding = asyncio.create_task(_forward(commands or link.commands, process.stdin))
        relaying = asyncio.create_task(_relay(process.stdout, link))
        try:
            await asyncio.shield(relaying)
        finally:
            forwarding.cancel()
            process.stdin.close()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(GRACE_S + 1):
                        await asyncio.gather(relaying, return_exceptions=True)  # what is still in the pipe
                        await process.communicate()
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        process.kill()
                    await process.wait()
        if process.returncode:
            log.seek(max(log.seek(0, os.SEEK_END) - _LAST_OUTPUT_BYTES, 0))
            output = log.read().decode(errors="replace").strip()
            _log.error("%s crashed. Its last output was:\n%s", title, output)
            last_words = output[-300:].rpartition("\n")[2]
            raise DeviceError(f"{title} crashed ({_cause(process.returncode)}). {last_words}".strip())


async def _forward(commands: "asyncio.Queue[Any]", pipe: asyncio.StreamWriter) -> None:
    while True:
        command = await commands.get()
        if not pipe.is_closing():
            pipe.write(pickle.dumps(command))


async def _relay(pipe: asyncio.StreamReader, link: "Link") -> None:
    with suppress(asyncio.IncompleteReadError):
        while True:
            (length,) = _LENGTH.unpack(await pipe.readexactly(_LENGTH.size))
            call, *arguments = pickle.loads(await pipe.readexactly(length))
            if call == "failed":
                message, trace = arguments
                raise DeviceError(message) from (ChildProcessError(trace) if trace else None)
            if call == "deliver_aged" and link.deliver_aged is None:
                call, arguments = "deliver", arguments[:2]
            getattr(link, call)(*arguments)


def _cause(status: int) -> str:
    return (signal.strsignal(-status) if -signal.NSIG < status < 0 else None) or f"exit status {status}"


def serve() -> NoReturn:
    """The child's main function."""
    leave_stopping_to_parent()
    if sys.platform == "linux":  # This works even when native code hangs while holding the interpreter.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Native libraries print and read as they please, so the pipes move off the standard descriptors.
    incoming, parent = os.fdopen(os.dup(0), "rb"), Parent(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        target, args = pickle.load(incoming)
        threading.Thread(target=_listen, args=(incoming, parent), daemon=True).start()
        target(parent, *args)
    except EngagekitError as error:
        parent.send("failed", str(error), "")
    except Exception as error:
        parent.send("failed", repr(error), traceback.format_exc())
    os._exit(0)  # A library's own threads could hold up an ordinary exit.


def _listen(incoming: IO[bytes], parent: Parent) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            parent.commands.put(pickle.load(incoming))
    parent.stopping.set()
    time.sleep(GRACE_S)
    os._exit(0)
