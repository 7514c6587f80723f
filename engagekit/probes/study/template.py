"""The commented ``study.toml`` that a new study starts from. Its comments are the model's own help."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from engagekit.core.errors import OutputError
from engagekit.core.folder import STUDY_FILE
from engagekit.core.sections import StudySection
from engagekit.core.video import VIDEO_SUFFIXES
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.model import Study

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
    "language",
)

_INTRODUCTION = """\
# An engagekit study. Edit it here or in the app (run: engagekit), which keeps your comments.
# "engagekit check" on this folder finds mistakes. Paths start from this folder; write them with /.
#
# Lectures, devices and questionnaires go at the END of the file, in tables like these:
#
#   [[videos]]
#   file = "videos/glaciers.mp4"
#   topic = "climate"             # each participant watches one of the videos that share a topic
#   probes_s = [58, "2:01", 183]  # "engagekit plan videos/glaciers.mp4" proposes these
#
#   [[videos.quiz]]               # belongs to the video above; asked before and after the lectures
#   text = "What feeds a glacier?"
#   options = ["Snow", "Rivers", "Groundwater"]
#   correct = "Snow"
#
#   [practice]
#   file = "videos/practice.mp4"
#   probes_s = [20, 40]
#
#   [[devices]]
#   device = "polar"              # muse, muse-osc, polar, esense, ring, band, beam or webcam
#   name = "Polar H10 1A2B3C4D"   # "engagekit scan" lists the units in range
#
#   [[questionnaires]]
#   id = "state"
#   when = "before"               # or "after"
#   items = [
#     {text = "How rested do you feel?", low = "Exhausted", high = "Fully rested"},
#     {text = "Have you had coffee today?", options = ["Yes", "No"]},
#     {text = "How old are you?", kind = "number", required = false},
#   ]
"""


def _keys(section: StudySection) -> Iterator[str]:
    for key, field in type(section).model_fields.items():
        if key not in _TABLES + _LISTS:
            if field.description:
                yield from ["", *(f"# {line}" for line in textwrap.wrap(field.description, 108))]
            document = StudyDocument(Path(), "")
            document.set((key,), getattr(section, key))
            yield document.text.rstrip()


def template() -> str:
    defaults = Study()
    lines = [_INTRODUCTION.rstrip(), *_keys(defaults)]
    for name in _TABLES:
        help_text = Study.model_fields[name].description
        lines += ["", f"[{name}]  # {help_text}", *_keys(getattr(defaults, name))]
    return "\n".join(lines) + "\n"


def create_study(folder: Path) -> list[Path]:
    """Make a study in a folder, which may exist. Gives the videos found in it, which become its lectures."""
    if (folder / STUDY_FILE).exists():
        raise OutputError(f"{folder} already holds a study, which is never replaced. Choose another folder.")
    (folder / VIDEOS).mkdir(parents=True, exist_ok=True)
    files = sorted([*folder.iterdir(), *(folder / VIDEOS).iterdir()])
    videos = [
        file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and not file.name.startswith(".")
    ]
    document = StudyDocument(folder, template())
    for video in videos:
        document.append(("videos",), {"file": video.relative_to(folder).as_posix(), "probes_s": []})
    document.save()
    return videos
