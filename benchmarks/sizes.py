"""A small study, one with ten times the participants, and one with ten times the design."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import engagekit
from benchmarks.common import process_cost
from engagekit.core.folder import AREAS
from engagekit.probes.simulate.lecture import make_lecture
from engagekit.probes.study.document import save_study

_LECTURE_S, _LEVELS = 75, ["a", "b"]
_AREA = '[[areas]]\nname = "Area {0}"\ntopic = "t1"\nrectangle = [{1:.2f}, 0.1, 0.3, 0.5]\n'


@dataclass(frozen=True)
class Size:
    recorded: int
    planned: int
    stimuli: int
    """Each person sees half of them: one version of each topic."""
    questions: int
    areas: int


SIZES = {
    "small": Size(recorded=2, planned=40, stimuli=4, questions=20, areas=3),
    "people": Size(recorded=20, planned=400, stimuli=4, questions=20, areas=3),
    "design": Size(recorded=2, planned=40, stimuli=40, questions=200, areas=30),
}
ORDER = "small study; ten times the people; ten times the design"


def keep_state_in(folder: Path) -> None:
    """For this process and its children. On macOS the session cache stays where it is."""
    os.environ |= dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "ENGAGEKIT_STATE"), str(folder))


def write_design(folder: Path, size: Size) -> None:
    topics = [f"t{number + 1}" for number in range(size.stimuli // len(_LEVELS))]
    stimuli = [
        {"id": f"{topic}-{level}", "topic": topic, "file": f"{topic}-{level}.mp4"}
        | {"only": {"version": level}, "probes_s": [35, 70]}
        for topic in topics
        for level in _LEVELS
    ]
    folder.mkdir(parents=True)
    first, *others = (folder / stimulus["file"] for stimulus in stimuli)
    make_lecture(first, _LECTURE_S, (320, 180), fps=1, audio=False)
    for other in others:
        shutil.copyfile(first, other)
    items = [
        {"id": f"q{number}", "text": f"Statement {number}", "levels": 7, "low": "No", "high": "Yes"}
        | {"score": f"scale{number // 10}"}
        for number in range(size.questions)
    ]
    values = {
        "title": "Benchmark",
        "window_s": 30,
        "consent": "You will watch some lectures.",
        "factors": [{"id": "version", "assign": "within", "levels": _LEVELS}],
        "stimuli": [*stimuli, {"id": "rest", "text": "+", "duration_s": 60, "baseline": True}],
        "questionnaires": [{"id": "survey", "items": items}],
        "blocks": [
            {"id": "baseline", "steps": ["rest"]},
            {"id": "lectures", "over": topics, "steps": ["play"]},
            {"id": "end", "steps": ["survey"]},
        ],
        "devices": [{"device": name} for name in ("muse", "polar", "esense", "ring", "band", "beam")],
    }
    save_study(folder, values)


def make_study(folder: Path, size: Size) -> float:
    """Make ``folder / "study"``, which backs up beside itself. Gives the CPU seconds of simulating it."""
    design, study = folder / "design", folder / "study"
    write_design(design, size)
    options = "--study", design, "--participants", size.recorded, "--effect", "version=b", "--seed", 77
    cpu_s = process_cost("-m", "engagekit", "simulate", study, *options, "-j", 1)[0]
    (folder / "backup").mkdir()
    save_study(study, {"backup": "../backup"})
    areas = "".join(_AREA.format(number, number / 50) for number in range(size.areas))
    (study / AREAS).write_text(f"version = 1\n{areas}", encoding="utf-8")
    engagekit.add_participants(study, [f"P{number + 1}" for number in range(size.recorded, size.planned)])
    return cpu_s
