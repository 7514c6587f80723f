"""Hidden folders of work in progress, which hold participants' data and so must never be left for good.

A run first takes a lock beside its folder, then notes the folder on this computer, and only then makes it.
A kill releases the lock. So a folder whose lock is free is a leftover, and the notes say where to look.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from engagekit.core.errors import OutputError
from engagekit.core.folder import state_folder
from engagekit.core.outputs import SCRATCH_PREFIX, replace_file
from engagekit.core.provenance.lists import OutputOrigin, origins_in
from engagekit.core.provenance.old_exports import displaced_files
from engagekit.core.space import disk_full, is_full, size_bytes

_SCRATCH = re.compile(rf"{re.escape(SCRATCH_PREFIX)}[0-9a-f]{{8}}")
_RESUMABLE_FOR_S = 30 * 86_400
_UNPLUGGED_FOR_S = 365 * 86_400
_OUTLASTS_A_LOOK_S = 0.5
_LONG_PATH = 248 if sys.platform == "win32" else sys.maxsize


@dataclass(slots=True)
class Scratch:
    folder: Path
    expected_bytes: int = 0
    """How much will be written, where that is known. It is told to the user if the disk fills up."""


@dataclass(frozen=True, slots=True)
class Leftover:
    folder: Path
    resumable: bool
    origins: tuple[OutputOrigin, ...]
    age_s: float


@contextmanager
def scratch_folder(within: Path, target: Path) -> Iterator[Scratch]:
    """A hidden folder in which ``target`` is made, and which is removed afterwards.

    Not from ``tempfile``: on Windows, what is moved out of its folders stays closed to all other accounts.
    """
    with _working_in(
        within / f"{SCRATCH_PREFIX}{secrets.token_hex(4)}", target, (), resumable=False
    ) as scratch:
        yield scratch


@contextmanager
def resumable_folder(folder: Path, target: Path, origins: Sequence[OutputOrigin] = ()) -> Iterator[Path]:
    """Keeps what is put in it until the block ends well, the disk fills up, or a month passes.

    While another run is using ``folder``, this one gets a scratch folder instead.
    """
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(_working_in(folder, target, origins, resumable=True))
        except Timeout:
            scratch = stack.enter_context(scratch_folder(folder.parent, target))
        yield scratch.folder


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """For what is no output, such as a new study: a path to write at, which becomes ``target`` on success."""
    target = target.resolve()
    with scratch_folder(target.parent, target) as scratch:
        yield (written := scratch.folder / target.name)
        if target.is_dir():
            target.rmdir()
        replace_file(written, target)


@contextmanager
def _working_in(
    folder: Path, target: Path, origins: Sequence[OutputOrigin], *, resumable: bool
) -> Iterator[Scratch]:
    _clear_leftovers(folder.parent, target)
    scratch = Scratch(folder)
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, [parent for parent in folder.parents if not parent.exists()])
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_holding(folder))
            _note(folder, origins, resumable=resumable)
            stack.callback(_tidy, folder, keep=resumable)
            folder.mkdir(exist_ok=resumable)
            yield scratch
        except Exception as error:
            explain_long_path(error, target)
            if not is_full(error, folder):
                raise
            written_bytes = size_bytes(folder)
            _remove(folder)
            raise disk_full(target, error, written_bytes, scratch.expected_bytes) from error
        _remove(folder)


def explain_long_path(error: Exception, target: Path) -> None:
    """Windows reports a path over its limit as one that does not exist."""
    if isinstance(error, FileNotFoundError) and len(str(error.filename2 or error.filename)) >= _LONG_PATH:
        raise OutputError(
            f"{target} was not written, because its files' paths are too long for Windows. Choose a folder "
            "nearer the top of the drive, or a shorter name."
        ) from error


def _tidy(folder: Path, *, keep: bool) -> None:
    if not (keep and any(folder.glob("*"))):
        _remove(folder)


def _remove_if_empty(folders: list[Path]) -> None:
    """Those that were made for an output that never came."""
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    lock = FileLock(lock_of(folder), timeout=_OUTLASTS_A_LOOK_S, thread_local=False)
    with suppress(NotImplementedError):  # some network drives have no locks
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            lock_of(folder).unlink()


def is_in_use(folder: Path) -> bool:
    """Where that cannot be told, it is taken to be."""
    if not lock_of(folder).exists():
        return False
    try:
        with FileLock(lock_of(folder), timeout=0):
            return False
    except (OSError, NotImplementedError):
        return True


def is_scratch(path: Path) -> bool:
    return bool(_SCRATCH.fullmatch(path.name)) and path.is_dir() and not path.is_symlink()


def _notes_folder() -> Path:
    return state_folder() / "unfinished"


def _note_of(folder: Path) -> Path:
    return _notes_folder() / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.json"


def _note(folder: Path, origins: Sequence[OutputOrigin], *, resumable: bool) -> None:
    """Work goes on without a note if none can be written. A leftover is then found only from beside it."""
    content = {"folder": str(folder), "resumable": resumable, "origins": list(map(asdict, origins))}
    with suppress(OSError):
        _notes_folder().mkdir(parents=True, exist_ok=True)
        _note_of(folder).write_text(json.dumps(content), encoding="utf-8")


def noted_leftovers() -> list[Leftover]:
    """Of this computer's runs that were killed or interrupted. Some may be gone, or out of reach."""
    leftovers = []
    for note in sorted(_notes_folder().glob("*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            content, age_s = json.loads(note.read_bytes()), time.time() - note.stat().st_mtime
            if not is_in_use(folder := Path(content["folder"])):
                leftovers.append(Leftover(folder, content["resumable"], origins_in(content), age_s))
    return leftovers


def _clear_leftovers(*places: Path) -> None:
    """All that were noted, and any in these places from another computer or from version 0.1."""
    for left in noted_leftovers():
        with suppress(OSError):
            may_be_resumed = left.resumable and left.folder.exists() and left.age_s < _RESUMABLE_FOR_S
            may_be_unplugged = not left.folder.parent.is_dir() and left.age_s < _UNPLUGGED_FOR_S
            if not may_be_resumed and not may_be_unplugged:
                discard(left.folder)
    for folder in filter(is_scratch, [path for place in places for path in place.glob(f"{SCRATCH_PREFIX}*")]):
        with suppress(OSError):
            discard(folder)


def recoverable(folder: Path) -> dict[Path, Path]:
    """The lab's own files in a leftover of version 0.1, and where ``discard`` puts each."""
    recovered = folder.with_name(folder.name.replace(SCRATCH_PREFIX, "recovered-"))
    files = displaced_files(folder) if is_scratch(folder) else []
    return {file: recovered / file.relative_to(folder) for file in files}


def discard(folder: Path) -> None:
    """Remove a leftover with its lock and its note, unless a run is using it."""
    if not is_in_use(folder):
        for hidden, place in recoverable(folder).items():
            place.parent.mkdir(parents=True, exist_ok=True)
            hidden.rename(place)
        _remove(folder)
        with suppress(OSError):
            lock_of(folder).unlink()


def _remove(folder: Path) -> None:
    """What cannot be removed now, as when a file is still open on Windows, keeps its note."""
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        if not folder.exists():
            _note_of(folder).unlink()
