"""Editing ``study.toml`` in place, keeping its comments and layout."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from engagekit.core.errors import OutputError
from engagekit.core.folder import STUDY_FILE
from engagekit.core.outputs import rewritten
from engagekit.core.study_data import read_source
from engagekit.core.toml import parse_toml
from engagekit.probes.study.file import StudyFileError, examine, load_study, study_file
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import STUDY_VERSION, Study
from engagekit.probes.study.rules import Problem

_INLINE = {"options", "only", "set"}
"""The keys whose tables are written on one line."""


def _toml(value: Any, key: str | int = "") -> Any:
    if isinstance(value, dict) and key in _INLINE:
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    if isinstance(value, str) and "\n" in value:
        return tomlkit.string(value, multiline=True)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list | tuple):
        return [_toml(entry) for entry in value]
    return {name: _toml(entry, name) for name, entry in value.items()} if isinstance(value, dict) else value


class StudyDocument:
    """A study file being edited. It may hold mistakes; ``check`` finds them.

    A place may begin with ``stimuli`` or ``videos``. Either leads to the list that the file has.
    """

    def __init__(self, folder: Path, text: str = f"version = {STUDY_VERSION}\n") -> None:
        self.path = folder / STUDY_FILE
        self._on_disk: str | None = None
        self._toml: Any = None
        self._is_editable = False
        """Whether ``_toml`` keeps the layout, or has only the values, which are far quicker to read."""
        self._text: str | None = None
        """None after an edit. Writing a long study out anew each time would slow typing."""
        self.text = text

    @classmethod
    def open(cls, study: Path) -> "StudyDocument":
        path = study_file(study)
        source = read_source(path)
        document = cls(path.parent, source)
        document.path, document._on_disk = path, source
        return document

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = tomlkit.dumps(self._toml)
        return self._text

    @text.setter
    def text(self, source: str) -> None:
        readable, problems = examine(source, self.folder, draft=True)
        if readable is None:
            raise StudyFileError(self.path, problems)
        try:
            self._toml, self._is_editable, self._text = tomlkit.parse(source), True, None
        except TOMLKitError as error:
            raise StudyFileError(self.path, [Problem((), str(error))]) from error

    def restore(self, text: str) -> None:
        """Go back to a text that it has had. Its layout is not read until the next edit."""
        self._toml, self._is_editable, self._text = parse_toml(text), False, text

    @property
    def changed_on_disk(self) -> bool:
        """Another program has written the file since it was opened or saved here."""
        return self.path.exists() and read_source(self.path) != self._on_disk

    def get(self, place: Place, default: Any = None) -> Any:
        """The plain value written at a place."""
        value = self._toml
        try:
            for key in self._as_written(place):
                value = value[key]
        except (LookupError, TypeError):
            return default
        return value.unwrap() if hasattr(value, "unwrap") else deepcopy(value)

    def set(self, place: Place, value: Any) -> None:
        place = self._as_written(place)
        if self.get(place) != value:
            if isinstance(value, list | dict) != isinstance(self.get(place, value), list | dict):
                self.remove(place)  # a plain value cannot stand where a table stood
            self._holder(place)[place[-1]] = _toml(value, place[-1])

    def remove(self, place: Place) -> None:
        place = self._as_written(place)
        if self.get(place) is not None:
            del self._holder(place)[place[-1]]

    def append(self, place: Place, entry: dict[str, Any]) -> int:
        """Add a table to a list of tables, and give its position."""
        place = self._as_written(place)
        if (entries := self.get(place)) and isinstance(entries, list):
            self._holder(place)[place[-1]].append(_toml(entry))
            return len(entries)
        self.remove(place)
        self.set(place, [entry])
        return 0

    def move(self, place: Place, position: int, to: int) -> None:
        place = self._as_written(place)
        entries = self._holder(place)[place[-1]]
        entry = entries[position]
        del entries[position]
        entries.insert(to, entry)

    def save(self) -> None:
        """Write the file whole or not at all, and never over another program's changes."""
        if self.changed_on_disk:
            raise OutputError(f"{self.path} was changed by another program. Open it again, then edit it.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with rewritten(self.path) as unfinished:
            unfinished.write_text(text := self.text, encoding="utf-8")
        self._on_disk = text

    def _as_written(self, place: Place) -> Place:
        names = [name for name in ("stimuli", "videos") if name in self._toml]
        return (
            (names[0], *place[1:]) if len(names) == 1 and place[:1] in (("stimuli",), ("videos",)) else place
        )

    def _holder(self, place: Place) -> Any:
        """The table or list that holds a place, to be changed. Every edit goes through here."""
        if not self._is_editable:
            self._toml, self._is_editable = tomlkit.parse(self.text), True
        holder, self._text = self._toml, None
        for key in place[:-1]:
            if isinstance(key, str) and not isinstance(holder.get(key), dict | list):
                holder.pop(key, None)  # a plain value that was written where a table belongs
                holder[key] = tomlkit.inline_table() if key in _INLINE else {}
            holder = holder[key]
        return holder


def save_study(folder: Path, values: Mapping[str, Any]) -> Study:
    """Set these top-level values in a study's file, which is made if need be. Comments are kept."""
    document = StudyDocument.open(folder) if (folder / STUDY_FILE).exists() else StudyDocument(folder)
    for key, value in values.items():
        document.set((key,), value)
    if mistakes := [problem for problem in examine(document.text, folder)[1] if not problem.warning]:
        raise StudyFileError(folder / STUDY_FILE, mistakes)
    document.save()
    return load_study(folder)


def set_unit(document: StudyDocument, device: str, name: str, address: str = "") -> None:
    """Make this the study's unit of a device, adding the device if need be."""
    listed = [entry.get("device") for entry in document.get(("devices",), [])]
    at = listed.index(device) if device in listed else document.append(("devices",), {"device": device})
    document.set(("devices", at, "name"), name)
    if address:
        document.set(("devices", at, "address"), address)
    else:  # that of an earlier unit would win over the name
        document.remove(("devices", at, "address"))


def written_path(path: Path, folder: Path) -> str:
    """A path as the study file holds it: relative where possible, so that the study can be moved."""
    path = path.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
