"""The small JSON files in which a study keeps track of its backups and of unfinished work."""

from pathlib import Path
from typing import TypeVar

import msgspec

from engagekit.core.errors import InputError, require_version
from engagekit.core.outputs import rewritten

VERSION = 1


class Versioned(msgspec.Struct, frozen=True, kw_only=True):
    v: int = VERSION


S = TypeVar("S", bound=Versioned)


def load(path: Path, kind: type[S]) -> S:
    data = path.read_bytes()
    try:
        require_version(msgspec.json.decode(data, type=Versioned).v, VERSION, path)
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or delete it.") from error


def store(path: Path, value: Versioned) -> None:
    with rewritten(path) as unfinished:
        unfinished.write_bytes(msgspec.json.encode(value))
