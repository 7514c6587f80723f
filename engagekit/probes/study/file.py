"""Reading ``study.toml``, with every mistake found in one pass and placed on its line."""

import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from engagekit.core.errors import InputError, require_version
from engagekit.core.folder import STUDY_FILE
from engagekit.core.sections import StudySection
from engagekit.core.study_data import read_named_files, read_source, stimuli_key_in, upgraded
from engagekit.core.text import did_you_mean
from engagekit.core.toml import TooDeepError, parse_toml
from engagekit.probes.study.lines import Place, line_numbers, line_of
from engagekit.probes.study.model import STUDY_VERSION, Study
from engagekit.probes.study.rules import Problem, study_problems

_SHOWN = 50
_EXPECTED = {
    "list_type": "a list: [a, b] for values, [[double brackets]] for tables",
    "model_type": "a table, with [single brackets] around its name",
    "dict_type": "a table, such as {key = 1}",
    "string_type": "text in quotes",
}


class StudyFileError(InputError):
    """The study file has mistakes. The message lists them all."""

    def __init__(self, path: Path, problems: list[Problem]) -> None:
        self.problems = problems
        lines = [f"\n  {problem}" for problem in problems[:_SHOWN]]
        more = f"\n  and {len(problems) - _SHOWN} more" if len(problems) > _SHOWN else ""
        count = "a mistake" if len(problems) == 1 else f"{len(problems)} mistakes"
        super().__init__(f"{path} has {count}:{''.join(lines)}{more}")


def study_file(study: Path) -> Path:
    """The file of a study that is given as its folder or as the file itself."""
    path = study / STUDY_FILE if study.is_dir() else study
    if not path.is_file():
        raise InputError(
            f"There is no study at {study}. Give a folder with a {STUDY_FILE}, or make one with init."
        )
    return path.resolve()


def load_study(study: Path | str, *, draft: bool = False) -> Study:
    """Read a study. Raises an error that lists every mistake in its file.

    Args:
        study: The study's folder, or its ``study.toml``.
        draft: Accept a study that is not yet fit to run, such as one without lectures.
    """
    path = study_file(Path(study))
    loaded, problems = examine(read_source(path), path.parent, draft=draft)
    mistakes = [problem for problem in problems if not problem.warning]
    if mistakes or loaded is None:
        raise StudyFileError(path, located(mistakes, read_source(path)))
    return loaded


def examine(source: str, folder: Path, *, draft: bool = False) -> tuple[Study | None, list[Problem]]:
    """The study with defaults in place of its wrong values (None if it is not TOML), and what is wrong."""
    try:
        data = parse_toml(source)
    except ValueError as error:
        return None, [_syntax_problem(error, source)]
    require_version(data.get("version", 1), STUDY_VERSION, folder / STUDY_FILE)
    context = {"folder": folder, "source": source, "stimuli_key": stimuli_key_in(data)}
    data = upgraded(data)
    problems = [Problem(place, reason) for place, reason in read_named_files(data, folder)]
    dropped: set[Place] = {(*p.place[:2], "items") for p in problems}
    while True:
        try:
            study = Study.model_validate(data, context=context)
            break
        except ValidationError as error:
            found = [_value_problem(details) for details in error.errors()]
            problems += found
            dropped |= {_drop(data, problem.place) for problem in found}
    problems = [_as_written(problem, study) for problem in problems]
    dropped = {_as_written(Problem(place, ""), study).place for place in dropped}
    problems += [] if draft else [p for p in study_problems(study) if p.place not in dropped]
    return study, in_named_files(problems, study)


def in_named_files(problems: Iterable[Problem], study: Study) -> list[Problem]:
    """What is wrong inside a quiz's or a questionnaire's file is said once, where that file is named."""
    files: dict[Place, str] = {
        (study.stimuli_key, n, "quiz"): s.quiz_file for n, s in enumerate(study.stimuli)
    }
    files |= {("questionnaires", n, "items"): form.file for n, form in enumerate(study.questionnaires)}
    others: list[Problem] = []
    inside: dict[str, Problem] = {}
    for problem in problems:
        holder, within = problem.place[:3], problem.place[3:]
        if not (file := files.get(holder)):
            others.append(problem)
            continue
        where = [
            f"In {file}",
            *([f"question {int(within[0]) + 1}", *map(str, within[1:2])] if within else []),
        ]
        message = problem.message if file in problem.message else f"{', '.join(where)}: {problem.message}"
        place = (*holder[:2], "file" if holder[2] == "items" else "quiz")
        inside.setdefault(message, replace(problem, place=place, message=message))
    return [*others, *inside.values()]


def _as_written(problem: Problem, study: Study) -> Problem:
    is_stimulus = problem.place[:1] == ("stimuli",)
    return replace(problem, place=(study.stimuli_key, *problem.place[1:])) if is_stimulus else problem


def located(problems: Iterable[Problem], source: str) -> list[Problem]:
    """The problems with their lines, from the top of the file down."""
    problems = list(problems)
    lines = line_numbers(source) if any(problem.place for problem in problems) else {}
    placed = (replace(problem, line=problem.line or line_of(problem.place, lines)) for problem in problems)
    return sorted(placed, key=lambda problem: problem.line or 0)


def section_at(place: Place) -> type[StudySection]:
    """The kind of table found at a place."""
    section: type[StudySection] = Study
    for key in place:
        if isinstance(key, str):
            annotation: Any = section.model_fields["stimuli" if key == "videos" else key].annotation
            section = (get_args(annotation) or [annotation])[0]
    return section


def _drop(data: Any, place: Place) -> Place:
    """Remove the key that holds a wrong value. Never a list entry, which would renumber the others."""
    while isinstance(place[-1], int):
        place = place[:-1]
    for key in place[:-1]:
        data = data[key] if isinstance(key, int) else data.get(key)
        if data is None:  # went with an earlier mistake
            return place
    data.pop(place[-1], None)
    return place


def _value_problem(details: ErrorDetails) -> Problem:
    place, kind, value = details["loc"], details["type"], details["input"]
    if kind == "extra_forbidden":
        key = str(place[-1])
        if place == ("videos",):
            return Problem(place, "The file lists both videos and stimuli. Call them all stimuli.")
        fields = section_at(place[:-1]).model_fields
        known = [field.alias or name for name, field in fields.items() if name != "quiz_file"]
        if len(place) > 1 and key in Study.model_fields and not get_close_matches(key, known, cutoff=0.8):
            return Problem(place, "This key belongs at the top of the file, above the first [table].")
        return Problem(place, f"Unknown key. {did_you_mean(key, known)}")
    if kind == "value_error":
        return Problem(place, str(details["ctx"]["error"]))
    if kind in _EXPECTED:
        return Problem(place, f"This should be {_EXPECTED[kind]}.")
    message = details["msg"].replace("Input should", "This should").split(", unable")[0]
    return Problem(
        place, f"{message}." if isinstance(value, list) else f"{message}, not {str(value)[:40]!r}."
    )


def _syntax_problem(error: Exception, source: str) -> Problem:
    if isinstance(error, TooDeepError):
        return Problem((), "Keys or brackets are nested too deeply. Is this the right file?", line=error.line)
    what, _, where = str(error).partition(" (at ")
    lines = source.split("\n")
    number = int(found[1]) if (found := re.match(r"line (\d+)", where)) else len(lines)
    line = lines[number - 1]
    if re.search("[\u2018-\u201e\N{NO-BREAK SPACE}]", line):
        advice = 'Use straight quotes (") and plain spaces; a word processor may have changed them.'
    elif "\\" in line:
        advice = "Write paths with / in place of a backslash."
    elif "Unterminated string" in what or what.endswith(r"character '\n'"):
        advice = "A closing quote is missing."
    elif "overwrite" in what or "twice" in what:
        advice = "Each key and [table] may appear only once."
    else:
        advice = "Text needs quotes, decimals a point, list entries commas, and true and false small letters."
    return Problem((), f"This is not valid TOML ({what[:100]}). {advice}", line=number)
