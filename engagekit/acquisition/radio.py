"""Where drivers run. The built-in ones share a loop; each plug-in gets its own, since it may block it."""

import asyncio
import concurrent.futures
import threading
from collections import deque

CLEAN_UP_S = 5.0
"""How long a cancelled driver gets to stop its streams and disconnect."""
_POLL_S = 0.02


class Turn:
    """A first-come, first-served lock for ``async with`` that, unlike asyncio's, works across loops."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[object] = deque()

    async def __aenter__(self) -> None:
        with self._lock:
            self._queue.append(ticket := object())
        try:
            while self._queue[0] is not ticket:  # noqa: ASYNC110
                await asyncio.sleep(_POLL_S)
        except asyncio.CancelledError:
            with self._lock:
                self._queue.remove(ticket)
            raise

    async def __aexit__(self, *_: object) -> None:
        with self._lock:
            self._queue.popleft()


class Radio:
    """An event loop on a thread of its own, with the adapter and the turn to use it."""

    def __init__(self, adapter: str, connecting: Turn) -> None:
        self._loop: concurrent.futures.Future[asyncio.AbstractEventLoop] = concurrent.futures.Future()
        self.adapter = adapter
        self.connecting = connecting
        self._thread = threading.Thread(target=self._run, name="engagekit-devices", daemon=True)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._loop.result(0)

    def start(self) -> None:
        self._thread.start()
        self._loop.result()

    def stop(self) -> None:
        if self._thread.ident is not None:
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join(CLEAN_UP_S)

    def _run(self) -> None:
        # Made here: on Windows, a loop made on the main thread takes over the wake-up for Ctrl-C.
        self._loop.set_result(asyncio.new_event_loop())
        self.loop.run_forever()
        if left := asyncio.all_tasks(self.loop):
            for task in left:
                task.cancel()
            self.loop.run_until_complete(asyncio.wait(left, timeout=1.0))
        self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        self.loop.close()
