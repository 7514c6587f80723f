"""The commented ``study.toml`` that a new study starts from. Its comments are the model's own help."""

import textwrap
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import STUDY_FILE
from engagekit.core.sections import StudySection
from engagekit.core.text import did_you_mean
from engagekit.core.video import VIDEO_SUFFIXES
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.model import STUDY_VERSION, Study
from engagekit.probes.study.starters import EMPTY, STARTERS, Starter
from engagekit.probes.study.texts import Texts

VIDEOS = "videos"
_TABLES = ("probe", "screen", "texts")
_LISTS = (
    "practice",
    "stimuli",
    "devices",
    "questionnaires",
    "label",
    "factors",
    "probes",
    "blocks",
    "sessions",
    "opt_ins",
)
_WITHOUT_BLOCKS = ("baseline_s", "breaks", "quiz_positions")
_WORDING = ("instructions", "question", "low", "high", "distracted_label", *Texts.model_fields)
"""These are left as comments: once written, they would no longer follow the language."""

_INTRODUCTION = """\
# An engagekit study. Edit it here or in the app (run: engagekit), which keeps your comments.
# "engagekit check" on this folder finds mistakes. Paths start from this folder; write them with /.
"""
_EXAMPLES = """\
#
# Stimuli, devices and questionnaires go at the END of the file, in tables like those below. So do factors,
# probes, blocks and sessions; "engagekit init --template" writes whole designs with them.
# The stimuli may also be called videos, but a file uses only one of the two names.
#
#   [[stimuli]]
#   file = "videos/glaciers.mp4"  # or pages = "text.md", or neither for an activity
#   topic = "climate"             # each participant gets one of the stimuli that share a topic
#   probes_s = [58, "2:01", 183]  # "engagekit plan videos/glaciers.mp4" proposes these
#
#   [[stimuli.quiz]]              # belongs to the stimulus above; without blocks, asked before and after
#   text = "What feeds a glacier?"
#   options = ["Snow", "Rivers", "Groundwater"]
#   correct = "Snow"
#
#   [practice]
#   file = "videos/practice.mp4"
#   probes_s = [20, 40]
#
#   [[devices]]
#   device = "polar"              # or muse, verity, heart-rate, brainflow, webcam and others
#   name = "Polar H10 1A2B3C4D"   # "engagekit scan" lists the units in range
#
#   [[questionnaires]]
#   id = "state"
#   when = "before"               # or "after"; with blocks, leave this out and make it a step
#   items = [
#     {text = "How rested do you feel?", low = "Exhausted", high = "Fully rested"},
#     {text = "Have you had coffee today?", options = ["Yes", "No"]},
#     {text = "How old are you?", kind = "number", required = false},
#   ]
"""


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 108)]


def _keys(section: StudySection, left_out: Collection[str] = ()) -> Iterator[str]:
    for key, field in type(section).model_fields.items():
        if key not in (*_TABLES, *_LISTS, *left_out):
            if field.description:
                note = " Delete this key if you add blocks." if key in _WITHOUT_BLOCKS else ""
                yield from ["", *_comment(field.description + note)]
            document = StudyDocument(Path(), "")
            document.set((key,), getattr(section, key))
            lines = document.text.rstrip().splitlines()
            yield from (f"# {line}".rstrip() if key in _WORDING else line for line in lines)


def template(starter: Starter = STARTERS[EMPTY]) -> str:
    defaults = Study(version=STUDY_VERSION)
    about = _comment(f"{starter.title}: {starter.about} You supply {starter.to_supply}.")
    lines = [_INTRODUCTION.rstrip(), *(["#", *about] if starter.values else [_EXAMPLES.rstrip()])]
    lines += _keys(defaults, _WITHOUT_BLOCKS if "blocks" in starter.values else ())
    for name in _TABLES:
        keys = _keys(getattr(defaults, name))
        lines += ["", f"[{name}]  # {Study.model_fields[name].description}", *keys]
    document = StudyDocument(Path(), "\n".join(lines) + "\n")
    for key, value in starter.values.items():
        document.set((key,), value)
    return document.text


def starter_named(name: str) -> Starter:
    if not (starter := STARTERS.get(name.strip().lower())):
        raise InputError(f"There is no template {name!r}. {did_you_mean(name, STARTERS)}")
    return starter


def create_study(folder: Path, starter: Starter = STARTERS[EMPTY]) -> list[Path]:
    """Make a study in a folder, which may exist. An empty one takes in the videos there, which are given."""
    if (folder / STUDY_FILE).exists():
        raise OutputError(f"{folder} already holds a study, which is never replaced. Choose another folder.")
    document = StudyDocument(folder, template(starter))
    videos = [] if starter.values else _videos_in(folder)
    for video in videos:
        # Under the name that both versions of the file accept, so that a script can add to the list.
        document.append(("videos",), {"file": video.relative_to(folder).as_posix(), "probes_s": []})
    if videos:
        document.text = document.text.replace("#   [[stimuli", "#   [[videos")
    for stimulus in starter.values.get("stimuli", ()):
        wanted = PurePosixPath(stimulus.get("file") or stimulus.get("pages", ""))
        (folder / wanted.parent).mkdir(parents=True, exist_ok=True)
    document.save()
    return videos


def _videos_in(folder: Path) -> list[Path]:
    (folder / VIDEOS).mkdir(parents=True, exist_ok=True)
    files = sorted([*folder.iterdir(), *(folder / VIDEOS).iterdir()])
    return [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and not file.name.startswith(".")]
