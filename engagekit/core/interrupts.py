"""Being told to stop: Ctrl-C, Ctrl-Break, SIGTERM, or a terminal that closes."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")


def _stop_signals() -> Iterator[int]:
    """Those that this system has. A hang-up that is being ignored, as under ``nohup``, stays ignored."""
    for name in _NAMES:
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            yield number


@contextmanager
def on_stop_signal(handler: Callable[[int], object]) -> Iterator[None]:
    """Call ``handler`` with the signal's number, in place of whatever would have happened."""
    previous = {number: signal.signal(number, lambda got, _: handler(got)) for number in _stop_signals()}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Only collect the signals, so that none can break into a recording or its clean-up."""
    received: list[int] = []
    with on_stop_signal(received.append):
        yield received


def leave_stopping_to_parent() -> None:
    """For a child process. A terminal sends Ctrl-C to it too, but its parent ends it in good order."""
    for name in ("SIGINT", "SIGBREAK"):
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_IGN)
