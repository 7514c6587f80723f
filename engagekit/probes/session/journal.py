"""Writing the journal so that a slow, full or missing disk neither freezes the app nor loses an answer."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from engagekit.core.journal import Entry, append_entry, read_journal

_PATIENCE_S = 0.5


class Journal:
    """Keeps every entry in memory, and writes on its own thread whatever a file still lacks."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = read_journal(path)
        self.problem = ""
        self._written = {path: len(self.entries)}
        self._writer = ThreadPoolExecutor(1, "journal")

    @property
    def complete_copy(self) -> Path | None:
        """The first file that holds every entry."""
        return next(
            (path for path, count in self._written.copy().items() if count == len(self.entries)), None
        )

    def append(self, entry: Entry, *, urgent: bool = True) -> None:
        """An urgent entry is on disk when this returns, unless the disk fails or hangs."""
        self.entries.append(entry)
        writing = self._writer.submit(self._write)
        if urgent:
            wait([writing], _PATIENCE_S)

    def copy_to(self, path: Path) -> None:
        """From now on keep a second, complete journal at ``path``, which must be new."""
        self._written[path] = 0
        self.flush()

    def flush(self) -> None:
        self._writer.submit(self._write).result()

    def close(self) -> None:
        self.flush()
        self._writer.shutdown()

    def _write(self) -> None:
        problem = ""
        for path in list(self._written):
            try:
                for entry in self.entries[self._written[path] :]:
                    append_entry(path, entry.part, entry.event)
                    self._written[path] += 1
            except OSError as error:
                problem = f"Cannot write {path}: {error.strerror}."
        self.problem = "" if self.complete_copy else problem
