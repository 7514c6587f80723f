"""Keeping a running session's record of its video files true, on threads of its own."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from engagekit.core.asked import StimulusFile
from engagekit.core.event_kinds import StimulusRead
from engagekit.core.stimuli import identify, identify_whole


class Hasher:
    """Journals each hash that the session's start did not wait for, and any file replaced under it."""

    def __init__(
        self,
        paths: Mapping[str, Path],
        known: Mapping[str, StimulusFile],
        record: Callable[[StimulusRead], object],
    ) -> None:
        self._paths, self._known, self._record = paths, dict(known), record
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._sampling, self._reading = ThreadPoolExecutor(1, "sampling"), ThreadPoolExecutor(1, "hashing")
        for video, file in known.items():
            if not file.sha256:
                self._reading.submit(self._read_whole, video)

    def playing(self, video: str) -> None:
        """Returns at once."""
        if video in self._paths:
            self._sampling.submit(self._sample, video)

    def close(self) -> None:
        """A file that is still being read is given up. Its sampled hash is in the journal."""
        self._closing.set()
        self._sampling.shutdown()
        self._reading.shutdown(cancel_futures=True)

    def _sample(self, video: str) -> None:
        with suppress(OSError):
            self._note(video, file := identify(self._paths[video]))
            if not file.sha256:
                self._reading.submit(self._read_whole, video)

    def _read_whole(self, video: str) -> None:
        with suppress(OSError):
            self._note(video, identify_whole(self._paths[video], self._stop_if_closing))

    def _stop_if_closing(self, done: float, total: float, what: str) -> None:
        if self._closing.is_set() and done < total:
            raise InterruptedError

    def _note(self, video: str, file: StimulusFile) -> None:
        with self._lock:
            if file != self._known.get(video):
                self._known[video] = file
                self._record(StimulusRead(video, file))
