"""areas.csv: a row for each person, showing and area of interest."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.areas_file import read_areas
from engagekit.analysis.gaze.group import StudyGaze, study_gaze
from engagekit.analysis.gaze.metrics import (
    BEST_WEBCAM_ERROR_DEG,
    LEAST_FOR_COUNTS,
    LEAST_FOR_SHARE,
    is_too_small,
    measure_area,
)
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.analysis.tables.columns import Cells, Column, Group, ValueType, laid_out
from engagekit.analysis.tables.places import ShownStimulus, level_cells
from engagekit.core.errors import InputError
from engagekit.core.folder import AREAS
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import natural_key
from engagekit.sync.inputs import Paths, SessionFiles, find_sessions, given_paths

if TYPE_CHECKING:
    import pandas as pd

_DECIMALS = 4
_ABOUT: dict[str, tuple[ValueType, str, str]] = {
    "area": ("category", "", f"The area's name in {AREAS}."),
    "shown_s": ("number", "s", "How long the area was on show, without probes and pauses."),
    "tracked_share": ("number", "", "The share of that time with a gaze point. Blinks have none."),
    "dwell_s": ("number", "s", "The time for which the gaze was inside."),
    "dwell_share": ("number", "", f"The same, of the tracked time. It needs {LEAST_FOR_SHARE:.0%} tracked."),
    "looked": (
        "0 or 1",
        "",
        f"A fixation was inside. Like all figures but dwell_share, it needs {LEAST_FOR_COUNTS:.0%} tracked.",
    ),
    "first_fixation_s": (
        "number",
        "s",
        "How long the area had been on show when the first fixation inside began. Missing if there was none.",
    ),
    "fixations": ("integer", "", "How many fixations were inside."),
    "fixation_s": ("number", "s", "Their total length."),
    "visits": ("integer", "", "How many runs of fixations were inside."),
    "visit_s": ("number", "s", "Their total length, with the saccades, blinks and gaps within each."),
    "revisits": ("integer", "", "Visits after the first. Missing if there was none."),
    "tracker": ("category", "", "Whose gaze it is."),
    "error_px": ("number", "px", "The tracker's error at its calibration. Missing where none was measured."),
    "error_deg": ("number", "degrees", "The same as an angle of sight."),
    "too_small": (
        "0 or 1",
        "",
        "The area is narrower than twice that error. Without a measured one it is 1 under "
        f"{2 * BEST_WEBCAM_ERROR_DEG:g} degrees, and otherwise missing.",
    ),
    "withheld": ("text", "", "Why figures are missing, other than that the person never looked."),
}
_COLUMNS = {
    name: Column(name, kind, description, unit=unit, group=Group.SIGNALS)
    for name, (kind, unit, description) in _ABOUT.items()
}


def area_table(inputs: Paths, *, jobs: int = 0, progress: Progress = no_progress) -> "pd.DataFrame":
    """Dwell, first fixation and visits for each person, showing and area in the study's ``areas.toml``.

    ``attrs["notes"]`` names the areas that gave no row, and ``attrs["failures"]`` the sessions that could not
    be read.

    Args:
        inputs: A study, or some of its participants' folders.
        jobs: How many processes read the sessions; 0 chooses.
        progress: Called with ``(done, total, what)``.
    """
    sessions = find_sessions(given_paths(inputs))
    failures = list(sessions.failures)
    rows, notes = area_rows(sessions, jobs, progress, failures)
    if not rows:
        raise InputError(
            "\n".join(notes)
            or f"The study has no areas of interest. Draw one under Results > Gaze, or write {AREAS}."
        )
    table = laid_out("areas", rows)[0]
    table.attrs = {"notes": notes, "failures": failures}
    return table


def area_rows(
    sessions: Sequence[SessionFiles],
    jobs: int = 0,
    progress: Progress = no_progress,
    failures: list[str] | None = None,
) -> tuple[list[Cells], list[str]]:
    """The rows, and notes on areas that gave none. Each study's areas are for its own sessions."""
    by_study: dict[Path, list[SessionFiles]] = {}
    for session in sessions:
        if session.study:
            by_study.setdefault(session.study, []).append(session)
    rows: list[Cells] = []
    notes: list[str] = []
    for study, its in by_study.items():
        if shapes := read_areas(study):
            gaze = study_gaze(its, [] if failures is None else failures, jobs, progress)
            notes += gaze.unmeasured(shapes)
            found = [
                (viewing, areas)
                for stimulus in gaze.stimuli
                if (areas := stimulus.areas_of(shapes))
                for viewing in stimulus.viewings
            ]
            for viewing, areas in sorted(found, key=lambda pair: _in_order(pair[0])):
                rows += [_place(gaze, viewing) | _figures(viewing, area) for area in areas.values()]
    return rows, notes


def _in_order(viewing: GazeViewing) -> tuple[str, str, int]:
    return natural_key(viewing.participant), natural_key(viewing.session), viewing.number


def _place(gaze: StudyGaze, viewing: GazeViewing) -> Cells:
    session = gaze.sessions[viewing.participant, viewing.session][1]
    whole = ShownStimulus(viewing.number, list(viewing.pieces))
    cells: Cells = {
        "participant": viewing.participant,
        "session": viewing.session,
        "part": whole.pieces[0][0],
    }
    marks: Cells = {"dropout": session.dropout, "simulated": session.simulated}
    return cells | whole.cells() | level_cells(session.info, whole.levels) | marks


def _figures(viewing: GazeViewing, shapes: Sequence[AreaShape]) -> Cells:
    metrics, accuracy = measure_area(viewing, shapes), viewing.accuracy
    known = {"area": shapes[0].name, "too_small": is_too_small(viewing, shapes)}
    known |= {name: getattr(accuracy, name, None) for name in ("tracker", "error_px", "error_deg")}
    cells: Cells = {}
    for name, column in _COLUMNS.items():
        value = known[name] if name in known else getattr(metrics, name)
        if isinstance(value, float):
            value = None if math.isnan(value) else round(value, _DECIMALS)
        cells[column] = None if value == "" else value
    return cells
