"""One figure of a study as SVG or PNG. It may show individuals, so a withdrawal must be able to find it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engagekit.analysis.curves import study_findings
from engagekit.analysis.curves.values import Findings
from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.areas_file import read_areas
from engagekit.analysis.gaze.group import GazeStimulus, StudyGaze, study_gaze
from engagekit.analysis.gaze.heat import TRAILING_S, heat_map
from engagekit.analysis.gaze.pictures import is_markdown, still_of
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.analysis.report.charts import short_label, to_png_file, to_svg_file
from engagekit.analysis.report.curve_charts import draw_contrasts, draw_curves
from engagekit.analysis.report.gaze_charts import HeatPanel, heat_figure
from engagekit.analysis.report.people_chart import draw_people
from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import STUDY_FILE
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import check_target, output
from engagekit.core.streams import Array
from engagekit.core.text import clock_text, did_you_mean
from engagekit.sync.inputs import find_sessions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OPTIONS = {
    "curves": {"stimulus", "by", "measure", "person"},
    "effects": {"by"},
    "people": {"by", "measure", "level"},
    "gaze": {"stimulus", "by", "at", "seconds"},
}
_STILL_PX = 1600


def write_figure(
    draw: Callable[[], "Figure"], out: Path, study: Path, simulated: bool, *, force: bool = True
) -> None:
    """In the format that ``out`` ends in. ``force`` replaces an earlier figure, but no file of the user's."""
    encode = _encoder(out)
    with output(out, "figure", [study], force=force) as draft:
        draft.path.write_bytes(encode(draw(), simulated=simulated))


def _encoder(out: Path) -> Callable[..., bytes]:
    if encode := {".svg": to_svg_file, ".png": to_png_file}.get(out.suffix.lower()):
        return encode
    raise OutputError(f"A figure cannot be saved as {out.name}. End its name in .svg or .png.")


def draw_heat(
    stimulus: GazeStimulus,
    groups: Mapping[str, Sequence[GazeViewing]],
    place: float,
    stretch: tuple[float, float, int],
    shapes: Sequence[AreaShape],
    picture: Array | None = None,
) -> "Figure":
    """A panel for each group. ``stretch`` is from, to and the page; ``picture`` stands in for the file's."""
    from_s, to_s, page = stretch
    where = f"page {page}" if page else f"{clock_text(from_s)}–{clock_text(min(to_s, stimulus.length))}"
    if picture is None:
        picture = still_of(stimulus.path, stimulus.medium, place, _STILL_PX)
    aspect = stimulus.aspect(page) if picture is None else picture.shape[1] / picture.shape[0]
    title = f"{short_label(stimulus.title)}, {where}"
    panels = [
        HeatPanel(title, name, heat_map(viewings, aspect, *stretch), picture, shapes)
        for name, viewings in groups.items()
    ]
    return heat_figure(panels, min(len(panels), 2))


def save_figure(
    study: Path | str,
    kind: str,
    out: Path | str,
    *,
    stimulus: str = "",
    by: str = "",
    measure: str | Iterable[str] = (),
    level: str | Iterable[str] = (),
    person: str = "",
    at: float | None = None,
    seconds: float | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> tuple[list[str], list[str]]:
    """Save one of the Results page's figures. Gives the notes on it, and the sessions that were unreadable.

    A stimulus, factor or measure need not be named where there is only one.

    Args:
        study: The study's folder or file.
        kind: ``curves``; ``effects``, for effect sizes; ``people``, for a dot each; or ``gaze``.
        out: A name that ends in ``.svg`` or ``.png``.
        stimulus: Of the curves or the heat map.
        by: The factor whose levels are set against each other.
        measure: Such as ``rating`` or ``heart_rate``. Curves take several, and by default all.
        level: For ``people``, which two levels, if the factor has more.
        person: Whose own curves to add.
        at: The heat map's page, or the second of its frame.
        seconds: How much of the video up to that frame it covers. By default as in the app.
        force: Replace an earlier figure.
        progress: Called with ``(done, total, what)``.
    """
    folder, out = Path(study).parent if Path(study).name == STUDY_FILE else Path(study), Path(out)
    measures, levels = ([each] if isinstance(each, str) else list(each) for each in (measure, level))
    named = {"stimulus": stimulus, "by": by, "measure": measures, "level": levels, "person": person}
    given = {**named, "at": at is not None, "seconds": seconds is not None}
    _one_of(_OPTIONS, kind, "figure", "--kind")
    if unused := [name for name, value in given.items() if value and name not in _OPTIONS[kind]]:
        raise InputError(f"--{unused[0]} does not apply to the figure {kind!r}. Leave it out.")
    _encoder(out)
    check_target(out, kind="figure", force=force)
    if kind == "gaze":
        sessions = find_sessions([folder])
        failures = list(sessions.failures)
        gaze = study_gaze(sessions, failures, progress=progress)
        draw, notes = _gaze_drawer(gaze, read_areas(folder), stimulus, by, at, seconds)
        write_figure(draw, out, folder, gaze.simulated, force=force)
        return notes, failures
    findings = study_findings(folder, progress=progress)
    if kind == "curves":
        draw = _curves_drawer(findings, stimulus, by, measures, person)
    else:
        factor = _one_of((each.factor for each in findings.contrasts), by, "factor", "--by")
        effects = partial(draw_contrasts, findings, factor)
        draw = effects if kind == "effects" else _people_drawer(findings, factor, measures, levels)
    write_figure(draw, out, folder, findings.simulated, force=force)
    return list(findings.notes), list(findings.failures)


def _one_of(choices: Iterable[str], given: str, what: str, option: str = "") -> str:
    known = [choice for choice in dict.fromkeys(choices) if choice]
    if given in known or (not given and len(known) == 1):
        return given or known[0]
    problem = f"There is no {what} {given!r} to draw." if given else f"The figure needs a {what} ({option})."
    raise InputError(f"{problem} {did_you_mean(given, known)}")


def _curves_drawer(
    findings: Findings, stimulus: str, by: str, measures: Sequence[str], person: str
) -> Callable[[], "Figure"]:
    timeline = _one_of((each.timeline for each in findings.curves), stimulus, "stimulus", "--stimulus")
    curves = [curve for curve in findings.curves if curve.timeline == timeline]
    factor = by and _one_of((curve.factor for curve in curves), by, "factor")
    curves = [curve for curve in curves if curve.factor == factor]
    names = [_one_of((curve.measure.name for curve in curves), name, "measure") for name in measures]
    people = (each.participant for curve in curves for each in curve.individuals)
    person = person and _one_of(people, person, "participant")
    return partial(draw_curves, findings, timeline, factor, names or None, participant=person)


def _people_drawer(
    findings: Findings, factor: str, measures: Sequence[str], levels: Sequence[str]
) -> Callable[[], "Figure"]:
    contrasts = [each for each in findings.contrasts if each.factor == factor]
    name = _one_of((each.measure.name for each in contrasts), ", ".join(measures), "measure", "--measure")
    contrasts = [each for each in contrasts if each.measure.name == name]
    fitting = [each for each in contrasts if set(levels) <= {each.level, each.other}]
    if len(fitting) != 1:
        pairs = "; ".join(f"{each.level} and {each.other}" for each in contrasts)
        raise InputError(f"Give --level for each of the two levels to compare. The pairs are: {pairs}.")
    return partial(draw_people, fitting[0])


def _gaze_drawer(
    gaze: StudyGaze, shapes: Sequence[AreaShape], name: str, by: str, at: float | None, seconds: float | None
) -> tuple[Callable[[], "Figure"], list[str]]:
    if not (seen := {each.id: each for each in gaze.stimuli if each.has_gaze}):
        raise InputError("There is no gaze on a video or page yet. It takes Beam or the webcam.")
    stimulus = seen[_one_of(seen, name, "stimulus", "--stimulus")]
    factor = by and _one_of(gaze.factors_in(stimulus.viewings), by, "factor")
    if stimulus.medium == "pages":
        if at not in range(1, int(stimulus.length) + 1) or at is None or seconds is not None:
            raise InputError(f"Give --at a page from 1 to {stimulus.length:g}, and no --seconds.")
        place, stretch = at - 0.5, (0.0, math.inf, int(at))
    else:
        seconds = TRAILING_S if seconds is None else seconds
        if at is None or not (0 < at <= stimulus.length and seconds > 0):
            raise InputError(f"Give --at a time up to {stimulus.length:g} s, and any --seconds above 0.")
        place, stretch = at, (max(at - seconds, 0.0), at, 0)
    outlined = [shape for shape in stimulus.shapes_of(shapes) if shape.is_on_show(place, stretch[2])]
    notes = []
    if stimulus.path is None:
        notes.append("The file that people saw is not in the study, so it is not shown.")
    elif is_markdown(stimulus.path, stimulus.medium):
        notes.append("Only the app lays out Markdown, so the text is not shown. Save the figure there.")
    groups = gaze.by_level(stimulus.viewings, factor)
    return partial(draw_heat, stimulus, groups, place, stretch, outlined), notes
