"""Recording without ever making a source wait: one thread writes, and another waits for the disk."""

import logging
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from engagekit.acquisition.recording.files import RecordingFiles
from engagekit.acquisition.status import RecordingStatus
from engagekit.core.errors import EngagekitError, OutputError
from engagekit.core.folder import rescue_folder
from engagekit.core.log import Log

FLUSH_EVERY_S = 0.2
SYNC_EVERY_S = 2.0
BYTES_PER_SOURCE_S = 20_000
"""Samples and raw packets of one source, on the generous side of the average."""
RESERVE_BYTES = 100 * 10**6
MAX_HELD_BYTES = 10**9
HUNG_S = {"write": 5.0, "sync": 30.0}
"""A network disk that has gone away often does not fail: it just never answers."""

Job: TypeAlias = Callable[[RecordingFiles], None]

_log = logging.getLogger(__name__)


def require_space(folder: Path, sources: int, seconds: float) -> None:
    needed = RESERVE_BYTES + sources * seconds * BYTES_PER_SOURCE_S
    if (free := shutil.disk_usage(folder).free) < needed:
        raise OutputError(
            f"{folder} has {free / 1e6:,.0f} MB free, and this recording may need {needed / 1e6:,.0f} MB. "
            "Free some space, or record to another disk."
        )


class Recorder:
    def __init__(self, files: RecordingFiles) -> None:
        self._files = files
        self._jobs: deque[Job] = deque()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._lost = ""
        self._busy_since_s: dict[str, float] = {}
        self.free_bytes: int | None = None
        self._log_file = Log(lambda text: self.submit(lambda files: files.write_log(text)))
        self._threads = [
            threading.Thread(target=target, name=f"engagekit-{name}", daemon=True)
            for name, target in (("recorder", self._keep_writing), ("sync", self._keep_syncing))
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job) -> None:
        """Queue a write. Jobs run in order on the recorder's thread."""
        self._jobs.append(job)

    def status(self) -> RecordingStatus:
        files = self._files
        hung = any(time.monotonic() - s > HUNG_S[what] for what, s in self._busy_since_s.copy().items())
        if problem := files.problem() or (f"The disk with {files.path} is not answering." if hung else ""):
            advice = self._lost or (
                "Nothing is lost yet: new data is held in memory. Keep engagekit open, and free some space "
                "or bring the disk back. Otherwise the recording is saved elsewhere when it ends."
            )
            return RecordingStatus(files.path, files.size, files.held_bytes, f"{problem} {advice}")
        return RecordingStatus(files.path, files.size, 0, self._lost)

    def move(self, folder: Path) -> Path:
        with self._lock:
            self._files.move(folder)
        return self._files.path

    def close(self) -> RecordingStatus:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._write()
        self._log_file.close()
        self._write()  # what the last writes logged
        files = self._files
        files.finish()
        note = self._rescue(problem) if (problem := files.problem()) else ""
        if files.lacks_start:
            note += f" Its beginning is only in {files.first_path}: keep both files."
        status = RecordingStatus(files.path, files.size, files.held_bytes if files.problem() else 0)
        files.close()
        return replace(status, problem=f"{self._lost} {note}".strip())

    def _rescue(self, problem: str) -> str:
        try:
            rescue_folder().mkdir(parents=True, exist_ok=True)
            self._files.move(Path(tempfile.mkdtemp(prefix="recording-", dir=rescue_folder())))
        except OSError as error:
            return (
                f"{problem} It could not be saved in {rescue_folder()} either ({error}), so its end is lost."
            )
        return f"{problem} The recording was saved as {self._files.path}."

    def _write(self) -> None:
        with self._lock:
            jobs = [self._jobs.popleft() for _ in range(len(self._jobs))]
            if self._files.held_bytes > MAX_HELD_BYTES:
                self._lost = "Data was lost, because more arrived than memory could hold for the disk."
                jobs = []
            for job in jobs:
                try:
                    job(self._files)
                except Exception as error:  # one malformed chunk must not end the recording
                    _log.exception("A write failed")
                    cause = str(error) if isinstance(error, EngagekitError) else f"{error!r}."
                    self._lost = f"Some samples could not be recorded. {cause}"
            self._files.flush()

    @contextmanager
    def _timed(self, what: str) -> Iterator[None]:
        self._busy_since_s[what] = time.monotonic()
        yield
        del self._busy_since_s[what]

    def _keep_writing(self) -> None:
        while not self._closing.wait(FLUSH_EVERY_S):
            with self._timed("write"):
                self._write()

    def _keep_syncing(self) -> None:
        while not self._closing.wait(SYNC_EVERY_S):
            with self._timed("sync"), suppress(OSError):
                self._files.sync()
                self.free_bytes = shutil.disk_usage(self._files.path.parent).free
