"""The report's section on where people looked."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from markupsafe import Markup

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.areas_file import read_areas
from engagekit.analysis.gaze.group import GazeStimulus, StudyGaze, study_gaze
from engagekit.analysis.gaze.heat import TRAILING_S, heat_map
from engagekit.analysis.gaze.pictures import is_markdown, still_of
from engagekit.analysis.gaze.summary import (
    HEADINGS,
    HOW_TO_READ,
    absence_text,
    accuracy_text,
    measure_topic,
    summary_rows,
)
from engagekit.analysis.report.blocks import Block, Details, Section, Table
from engagekit.analysis.report.page import embedded, note, render, small_print
from engagekit.core.errors import InputError
from engagekit.core.pages import read_pages
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import clock_text, people_text
from engagekit.sync.inputs import SessionFiles

_PLACES, _MOST_PLACES = 3, 12
"""How many pages or moments of a stimulus get heat maps. Each adds to the report's size and time."""
_STILL_PX = 520
_TITLE = "Gaze"


def sections(
    sessions: Sequence[SessionFiles], jobs: int = 0, progress: Progress = no_progress
) -> list[Section]:
    """One for each study in which anyone has gaze on a picture."""
    studies = dict.fromkeys(session.study for session in sessions)
    found = []
    for study in studies:
        gaze = study_gaze([each for each in sessions if each.study == study], [], jobs, progress)
        if not any(stimulus.has_gaze for stimulus in gaze.stimuli):
            continue
        try:
            shapes = read_areas(study) if study else []
            problems = list(gaze.unmeasured(shapes))
        except (InputError, OSError) as error:
            shapes, problems = [], [f"No area of interest is shown. {error}"]
        viewings = [viewing for stimulus in gaze.stimuli for viewing in stimulus.viewings]
        lead = " ".join(filter(None, [accuracy_text(viewings), absence_text(viewings)]))
        title = f"{_TITLE} in {study.name}" if study and len(studies) > 1 else _TITLE
        found.append(Section(title, [*map(note, problems), *_blocks(gaze, shapes)], lead))
    return found


def _blocks(gaze: StudyGaze, shapes: Sequence[AreaShape]) -> Iterator[Block]:
    yield from _area_tables(gaze, shapes)
    seen = sorted(
        (each for each in gaze.stimuli if each.has_gaze), key=lambda each: not each.shapes_of(shapes)
    )
    for number, stimulus in enumerate(seen):
        blocks: list[Block] = [_maps(gaze, stimulus, shapes)]
        if stimulus.path is None:
            blocks.append(small_print("The file that people saw is not in the study, so it is not shown."))
        elif is_markdown(stimulus.path, stimulus.medium):
            blocks.append(small_print("The text's lines may break elsewhere than on people's screens."))
        yield Details(stimulus.title, blocks, "heat maps", opened=not number)


def _area_tables(gaze: StudyGaze, shapes: Sequence[AreaShape]) -> Iterator[Details]:
    for stimulus in {each.topic: each for each in gaze.stimuli}.values():
        results = measure_topic(versions := gaze.versions_of(stimulus), shapes)
        if rows := list(summary_rows(gaze, results)):
            cautions = " ".join(filter(None, (result.caution for result in results)))
            table = Table(HEADINGS, rows, HOW_TO_READ, warning=cautions)
            title = stimulus.title if len(versions) == 1 else stimulus.topic
            yield Details(title, [table], "areas of interest", opened=True)


def _places(stimulus: GazeStimulus, shapes: Sequence[AreaShape]) -> list[float]:
    """Those that have areas, and if they are few, others from all through it."""
    its = [shape for area in stimulus.areas_of(shapes).values() for shape in area]
    if stimulus.medium == "pages":
        wanted = [shape.page - 1.0 for shape in its if shape.page]
        others = np.linspace(0, stimulus.length - 1, _PLACES).round().tolist()
    else:
        wanted = [(shape.from_s + min(shape.to_s, stimulus.length)) / 2 for shape in its]
        others = [(a + b) / 2 for a, b in pairwise(np.linspace(0, stimulus.length, _PLACES + 1).tolist())]
    count = min(max(len(set(wanted)), _PLACES), _MOST_PLACES)
    return sorted(list(dict.fromkeys([*wanted, *others]))[:count])


def _maps(gaze: StudyGaze, stimulus: GazeStimulus, shapes: Sequence[AreaShape]) -> Markup:
    """At each place, one for each level of the first factor that varies among its showings."""
    from PIL import Image

    groups = gaze.by_level(stimulus.viewings, next(iter(gaze.factors_in(stimulus.viewings)), ""))
    maps = []
    for place in _places(stimulus, shapes):
        page = int(place) + 1 if stimulus.medium == "pages" else 0
        still = still_of(stimulus.path, stimulus.medium, place, _STILL_PX)
        ground = {
            "picture": "" if still is None else embedded(Image.fromarray(still)),
            "text": _text(stimulus, page),
            "aspect": (aspect := stimulus.aspect(page)),
            "shapes": [shape for shape in stimulus.shapes_of(shapes) if shape.is_on_show(place, page)],
        }
        heats = [heat_map(its, aspect, place - TRAILING_S, place, page) for its in groups.values()]
        top = max(float(heat.shares.max()) for heat in heats)
        for level, heat in zip(groups, heats, strict=True):
            people = people_text(heat.people)
            title = [f"Page {page}" if page else clock_text(place), level if len(groups) > 1 else "", people]
            colours = embedded(Image.fromarray(heat.colours(top)))
            maps.append(ground | {"title": " · ".join(filter(None, title)), "heat": colours})
    window = "on a page" if stimulus.medium == "pages" else f"in the {TRAILING_S:g} s up to a frame"
    caption = (
        f"Where people looked {window}, from purple for a little to yellow for the most. Each person "
        "weighs the same, and the conditions of one place share a scale."
    )
    across = min(len(groups), 4) if len(groups) > 1 else 2 if maps[0]["text"] else _PLACES
    if len(groups) == 2 and aspect < 1 and not maps[0]["text"]:  # two upright pages would overfill a screen
        across = 4
    return render("heat.html", maps=maps, across=across, caption=caption)


def _text(stimulus: GazeStimulus, page: int) -> str:
    """Empty for anything but a Markdown page that can be read."""
    if not (stimulus.path and is_markdown(stimulus.path, stimulus.medium)):
        return ""
    from engagekit.analysis.report.markdown import page_html

    try:
        return page_html(read_pages(stimulus.path)[page - 1])
    except (InputError, IndexError):
        return ""
