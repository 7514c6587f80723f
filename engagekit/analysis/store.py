"""Saved models: a zip file of one JSON description and plain ``.npy`` arrays. Loading runs no code."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from engagekit import __version__
from engagekit.core.errors import InputError, OutputError, require_version
from engagekit.core.register import check_target, output
from engagekit.core.text import in_natural_order

FORMAT = "engagekit-model"
FORMAT_VERSION = 1
CAMERA_KIND = "camera"
MAX_BYTES = 2**31
_DESCRIPTION = "model.json"
_ARRAY = "$array"


@dataclass(frozen=True, slots=True)
class SavedModel:
    kind: str
    """Which part of engagekit can use it: ``windows`` for the models of ``train``."""
    participants: tuple[str, ...]
    """Whose data it was trained on."""
    content: dict[str, Any]


def check_model_path(path: Path, source: Path | None, *, force: bool) -> None:
    """Before training: a model may go under any name, but never over the data it learns from."""
    if source and path.resolve() == source.resolve():
        raise OutputError(f"{path} is the data to train on. Give the model another name.")
    check_target(path, force=force)


def save_model(
    path: Path,
    kind: str,
    participants: Iterable[object],
    content: Mapping[str, Any],
    *,
    sources: Iterable[Path] = (),
    force: bool = False,
) -> None:
    """Write ``content``: JSON values and numeric numpy arrays, nested in any way."""
    people = in_natural_order(participants)
    with (
        output(path, "model", sources, force=force) as draft,
        zipfile.ZipFile(draft.path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        draft.participants = set(people) or None

        def put_aside(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise OutputError(
                    f"The model keeps a {type(value).__name__} in its state, which cannot be saved. "
                    "Keep only JSON values and numeric arrays there."
                )
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w") as file:
                np.save(file, value, allow_pickle=False)
            return {_ARRAY: name}

        description = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "engagekit": __version__,
            "kind": kind,
            "participants": people,
            "content": content,
        }
        archive.writestr(_DESCRIPTION, json.dumps(description, indent=1, default=put_aside))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its description, in which arrays are still only names."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 30} GB, the limit for a model.")
            description = json.loads(archive.read(_DESCRIPTION))
            if description["format"] != FORMAT:
                raise ValueError(description["format"])
            require_version(description["format_version"], FORMAT_VERSION, path)
            yield archive, description
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise InputError(
            f"{path} is not an engagekit model, or it is damaged. Give a file that training wrote."
        ) from error


def trained_on(path: Path) -> tuple[str, ...]:
    """Whose data a model of any kind was trained on."""
    with _opened(path) as (_, description):
        return tuple(description["participants"])


def normalisation_of(path: Path) -> str:
    """How a model normalises its inputs. Neither its arrays nor its libraries are loaded."""
    with _opened(path) as (_, description):
        if description["kind"] == CAMERA_KIND:
            return "none"
        return str(description["content"]["settings"]["normalise"])


def load_model(path: Path, kind: str) -> SavedModel:
    """Read what :func:`save_model` wrote. Tuples come back as lists."""
    with _opened(path) as (archive, description):
        if description["kind"] != kind:
            raise InputError(f"{path} is a model for {description['kind']}; this needs one for {kind}.")

        def fetch(value: dict[str, Any]) -> object:
            if _ARRAY not in value:
                return value
            with archive.open(value[_ARRAY]) as file:
                return np.asarray(np.load(file, allow_pickle=False))

        content = json.loads(archive.read(_DESCRIPTION), object_hook=fetch)["content"]
        return SavedModel(kind, tuple(description["participants"]), dict(content))


def require_fields(expected: type[BaseModel], content: object, where: object, advice: str) -> None:
    """Name the first field of ``expected`` that ``content`` lacks, or holds as another type."""
    try:
        expected.model_validate(content, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
        raise InputError(f"{where} is incomplete or damaged ({problem}). {advice}") from None
