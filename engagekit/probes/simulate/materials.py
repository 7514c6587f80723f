"""A study and the files that it names, copied for a simulation, and how long each stimulus takes."""

import math
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import tomlkit

from engagekit.core.errors import InputError
from engagekit.core.folder import DATA, DERIVED, STUDY_FILE
from engagekit.core.pages import PICTURE_SUFFIXES, read_pages, reading_s
from engagekit.core.sections import Stimulus
from engagekit.core.study_data import TABLE_SUFFIXES, path_in, read_source
from engagekit.core.text import clock_text
from engagekit.core.video import video_info
from engagekit.probes.simulate.lecture import make_lecture
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study

Note = Callable[[str], object]

_AFTER_LAST_CUE_S = 5.0
_PICTURE_IN_MARKDOWN = re.compile(r"!\[[^\]]*\]\(\s*(?:<([^>]+)>|([^)\s]+))")
_PATH_KEYS = "file", "pages", "subtitles", "image", "quiz"
_FROM_ELSEWHERE = "from-elsewhere"


def refuse_writing_into(study: Study, folder: Path) -> None:
    own = [study.folder, study.folder / DATA, *filter(None, [study.backup_folder])]
    for place in own:
        if folder.resolve().is_relative_to(place.resolve()):
            raise InputError(
                f"{folder} is inside {place}, which is for the real study and its backup. Simulated people "
                "must not be mixed with real ones: choose a folder elsewhere."
            )


def copy_study(study: Study, folder: Path, assumed_s: float, note: Note) -> Study:
    """The study in a new folder, with its materials and without its people or its backup."""
    folder.mkdir(parents=True)
    copier = _Copier(study, folder, note)
    for stimulus in _all_stimuli(study):
        if stimulus.file and not os.path.lexists(study.path(stimulus.file)):
            copier.make_stand_in(stimulus, open_length_s(stimulus, assumed_s))
        elif stimulus.file:
            video_info(study.path(stimulus.file))
            copier.copy(stimulus.file)
        elif stimulus.pages:
            copier.copy_pages(stimulus.pages)
    question_files = [s.quiz_file for s in study.stimuli] + [form.file for form in study.questionnaires]
    for written in filter(None, dict.fromkeys([*_small_files(study), *question_files])):
        copier.copy(written)
    for written in filter(None, dict.fromkeys(question_files)):
        copier.repoint_questions(written)
    document = copier.repointed(study.source)
    document.pop("backup", None)
    if study.live_model and study.path(study.live_model).exists():
        # A model is made from people's data, and a copy would be out of reach when one of them withdraws.
        document["live_model"] = study.path(study.live_model).resolve().as_posix()
    (folder / STUDY_FILE).write_text(tomlkit.dumps(document), encoding="utf-8")
    return load_study(folder)


def lengths_of(study: Study, assumed_s: float) -> dict[str, list[float]]:
    """By stimulus, the seconds that each of its pages takes. A video or an activity has one."""

    def length_s(stimulus: Stimulus) -> list[float]:
        if stimulus.medium == "pages":
            return list(map(reading_s, read_pages(study.path(stimulus.pages))))
        if stimulus.medium == "video":
            return [video_info(study.path(stimulus.file)).duration_s]
        return [stimulus.duration_s or open_length_s(stimulus, assumed_s)]

    return {stimulus.id: length_s(stimulus) for stimulus in _all_stimuli(study)}


def open_length_s(stimulus: Stimulus, assumed_s: float) -> float:
    """For an activity that someone ends, or a video that is not there."""
    return float(math.ceil(stimulus.probes_s[-1] + _AFTER_LAST_CUE_S if stimulus.probes_s else assumed_s))


def _all_stimuli(study: Study) -> list[Stimulus]:
    return [*study.stimuli, *filter(None, [study.practice])]


def _small_files(study: Study) -> Iterator[str]:
    for stimulus in _all_stimuli(study):
        yield stimulus.subtitles
        yield from (question.image for question in stimulus.quiz)
    yield from (item.image for form in study.questionnaires for item in form.items)


class _Copier:
    """A file keeps its place in the folder. One from outside gets a place, and its path is rewritten."""

    def __init__(self, study: Study, folder: Path, note: Note) -> None:
        self._study, self._folder, self._note = study, folder, note
        self._moved: dict[str, str] = {}

    def place(self, written: str) -> Path:
        """Where the copy goes. Its folder is made."""
        relative = Path(os.path.normpath(path_in(Path(), written)))
        if relative.anchor or relative.parts[:1] in ((), ("..",), (DATA,), (DERIVED,)):
            name = Path(os.path.normpath(self._study.path(written))).name
            relative = Path(
                self._moved.setdefault(written, f"{_FROM_ELSEWHERE}/{len(self._moved) + 1}/{name}")
            )
        elif ".." in path_in(Path(), written).parts:
            self._moved[written] = relative.as_posix()
        (self._folder / relative).parent.mkdir(parents=True, exist_ok=True)
        return self._folder / relative

    def copy(self, written: str) -> None:
        if self._study.path(written).is_file():
            shutil.copyfile(self._study.path(written), self.place(written))
        else:
            self._note(f"There is no file {written!r} yet. The simulation does without it.")

    def copy_pages(self, written: str) -> None:
        source = self._study.path(written)
        pages, copy = read_pages(source), self.place(written)
        if source.is_dir():
            copy.mkdir(exist_ok=True)
            for page in pages:
                shutil.copyfile(page.path, copy / page.path.name)
            return
        shutil.copyfile(source, copy)
        for found in (found for page in pages for found in _PICTURE_IN_MARKDOWN.finditer(page.text)):
            name = unquote(found[1] or found[2])
            picture, its_copy = source.parent / name, Path(os.path.normpath(copy.parent / name))
            is_picture = picture.suffix.lower() in PICTURE_SUFFIXES and os.path.isfile(picture)  # noqa: PTH113
            if is_picture and its_copy.is_relative_to(self._folder):
                its_copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(picture, its_copy)

    def make_stand_in(self, stimulus: Stimulus, seconds: float) -> None:
        """Two stimuli may name one file, which must then be long enough for both."""
        path = self.place(stimulus.file)
        if not path.exists() or video_info(path).duration_s < seconds:
            made = path.with_name(f".{path.stem}.mp4")  # whatever its ending, players go by the content
            make_lecture(made, seconds, (320, 180), fps=1, title=f"Stand-in: {stimulus.id}", audio=False)
            made.replace(path)
            self._note(f"There is no video {stimulus.file!r} yet, so one of {clock_text(seconds)} stands in.")

    def repoint_questions(self, written: str) -> None:
        """Their pictures may have moved."""
        source = read_source(self._study.path(written))
        if written.lower().endswith(TABLE_SUFFIXES):
            for old, new in self._moved.items():
                whole_cell = rf'(?:^|(?<=[,;\t|]))([ "]*){re.escape(old)}(?=[ "]*(?:[,;\t|]|$))'
                source = re.sub(whole_cell, rf"\g<1>{new}", source, flags=re.MULTILINE)
        else:
            source = tomlkit.dumps(self.repointed(source))
        self.place(written).write_text(source, encoding="utf-8")

    def repointed(self, source: str) -> tomlkit.TOMLDocument:
        def repoint(value: Any) -> None:
            if isinstance(value, dict):
                for key in _PATH_KEYS:
                    if isinstance(value.get(key), str) and value[key].strip() in self._moved:
                        value[key] = self._moved[value[key].strip()]
            if isinstance(value, dict | list):
                for inner in value.values() if isinstance(value, dict) else value:
                    repoint(inner)

        repoint(document := tomlkit.parse(source))
        return document
