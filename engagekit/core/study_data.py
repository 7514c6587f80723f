"""A study file's plain values: in today's keys, and with the files that it names read in."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from engagekit.core.errors import InputError
from engagekit.core.item_table import items_from_csv
from engagekit.core.languages import with_default_wording
from engagekit.core.sections import Questionnaire
from engagekit.core.text import did_you_mean, unquoted
from engagekit.core.toml import parse_toml

MAX_BYTES = 2**20
_HEADINGS = "title", "intro", "total"
TABLE_SUFFIXES = ".csv", ".tsv"
_LISTS = "items", "quiz", "questions"


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """With ``stimuli`` for ``videos``, and the default wording of its language.

    The other keys of version 1 stay, as the arrangement without blocks.
    """
    if "stimuli" not in data:
        data = {"stimuli" if key == "videos" else key: value for key, value in data.items()}
    return with_default_wording(data)


def stimuli_key_in(data: dict[str, Any]) -> str:
    """What a file calls its list of stimuli, or would call it. Version 2 may use either name."""
    usual = "videos" if data.get("version", 1) == 1 else "stimuli"
    return next((key for key in ("stimuli", "videos") if key in data), usual)


def read_source(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES >> 20} MB, the limit for a study file. Is it the right file?"
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from error


def path_in(folder: Path, written: str) -> Path:
    """Where a path in the file points. Either slash works on every system."""
    path = unquoted(written).replace("\\", "/")
    if re.fullmatch("[A-Za-z]:", path):  # to Windows, E: alone is whichever folder is current on that drive
        path += "/"
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path's raises on ~draft.mp4)


def read_named_files(data: dict[str, Any], folder: Path) -> list[tuple[tuple[str, int, str], str]]:
    """Fill in each quiz and questionnaire that names a file. Gives the place and reason of each failure."""
    failures = []
    named: list[tuple[str, str, Callable[[dict[str, Any], Path], None]]]
    named = [("stimuli", "quiz", _fill_quiz), ("questionnaires", "file", _fill_questionnaire)]
    for table, key, fill in named:
        for number, entry in _entries(data, table):
            if isinstance(entry.get(key), str) and entry[key]:
                try:
                    fill(entry, folder)
                except InputError as error:
                    failures.append(((table, number, key), str(error)))
            elif entry.get("quiz_file") and table == "stimuli":
                failures.append(((table, number, "quiz_file"), "Name the file as the quiz itself instead."))
    return failures


def question_files(data: dict[str, Any]) -> list[str]:
    """The quizzes and questionnaires that a study file takes from other files, as it writes their paths."""
    named = [entry.get("quiz") for _, entry in _entries(data, stimuli_key_in(data))]
    named += [entry.get("file") for _, entry in _entries(data, "questionnaires")]
    return [written for written in named if isinstance(written, str) and written]


def _entries(data: dict[str, Any], table: str) -> Iterator[tuple[int, dict[str, Any]]]:
    if isinstance(entries := data.get(table), list):
        yield from ((number, entry) for number, entry in enumerate(entries) if isinstance(entry, dict))


def _fill_quiz(stimulus: dict[str, Any], folder: Path) -> None:
    stimulus["quiz_file"] = stimulus.pop("quiz")
    stimulus["quiz"] = read_questions(folder, stimulus["quiz_file"])["items"]


def _fill_questionnaire(form: dict[str, Any], folder: Path) -> None:
    if form.get("items"):
        raise InputError("The questionnaire has both a file and questions of its own. Remove one of them.")
    form.pop("items", None)
    form |= read_questions(folder, form["file"]) | form


def read_questions(folder: Path, written: str) -> dict[str, Any]:
    """A file's questions, as ``items``, and whatever it says of their title, introduction and total."""
    try:
        source = read_source(path_in(folder, written))
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"There is no file {written!r}. Copy it there, or correct the path.") from error
    if written.lower().endswith(TABLE_SUFFIXES):
        return {"items": items_from_csv(source, written)}
    try:
        data = parse_toml(source)
    except ValueError as error:
        raise InputError(
            f"{written} is not valid TOML ({error}). A table's name must end in .csv."
        ) from error
    if stray := [key for key in data if key not in _HEADINGS + _LISTS]:
        raise InputError(
            f"{written} has the unknown key {stray[0]!r}. {did_you_mean(stray[0], _HEADINGS + _LISTS)}"
        )
    if len(lists := [data[key] for key in _LISTS if key in data]) != 1:
        raise InputError(f"{written} must hold one list of questions. Give each an [[items]] table.")
    headings = {key: data[key] for key in _HEADINGS if key in data}
    try:
        Questionnaire.model_validate(headings)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"In {written}, {first['loc'][0]}: {first['msg']}.") from None
    return headings | {"items": lists[0]}
