"""The report's sections on what a study found: the hardest moments, the curves and the conditions."""

import math
from collections.abc import Iterator

from markupsafe import Markup

from engagekit.analysis.curves.frames import frame_at
from engagekit.analysis.curves.values import (
    EVERYONE,
    FEWEST_PEOPLE,
    Contrast,
    Findings,
    HardMoment,
    Timeline,
    amount_text,
    place_text,
)
from engagekit.analysis.report.blocks import MISSING, Block, Cell, Details, Section, Table, p_text, with_ends
from engagekit.analysis.report.curve_lanes import curve_lanes
from engagekit.analysis.report.page import bullets, embedded, paragraph, small_print
from engagekit.core.text import counted

_MOST_FRAMES = 8
"""Each takes a seek in a video. Later moments are listed without one."""
_FRAME_PX = 400
_MOMENT = Markup(
    '<div style="display: flex; gap: 18px; align-items: center; margin: 12px 0">{}<p><b>{}</b><br>{}<br>'
    "<small>{}</small></p></div>"
)
_FRAME = Markup(
    '<img alt="{}" style="flex: none; max-width: 200px; max-height: 150px; border: 1px solid #dfe3e8" '
    'src="{}">'
)


def sections(findings: Findings) -> list[Section]:
    return [_moments(findings), _curves(findings), _contrasts(findings)]


def _moments(findings: Findings) -> Section:
    title = "Hardest moments"
    if not any(curve.people.max() >= FEWEST_PEOPLE for curve in findings.curves):
        return Section(title, [])
    lead = (
        "Stretches in which people's answers pointed more to difficulty than in the rest of the stimulus, "
        "their heart rate, skin conductance or blinks rose, or their EEG index or gaze on the screen fell. "
        "The chance that anything is called hard by luck alone is at most about 5%. A signal cannot tell "
        "difficulty from interest."
    )
    timelines = {timeline.id: timeline for timeline in findings.timelines}
    moments = *findings.moments, *findings.other_moments
    blocks = [_moment(one, timelines[one.timeline], n < _MOST_FRAMES) for n, one in enumerate(moments)]
    none = "No stretch is clearly harder than the rest. With few people, only a large change would show."
    return Section(title, blocks if findings.moments else [paragraph(none), *blocks], lead)


def _moment(moment: HardMoment, timeline: Timeline, with_frame: bool) -> Markup:
    where, picture = f"{timeline.title}, {place_text(timeline, moment.start, moment.end)}", Markup()
    if with_frame and (
        frame := frame_at(timeline, moment.peak, stimulus=moment.stimulus, width_px=_FRAME_PX)
    ):
        picture = _FRAME.format(where, embedded(frame))
    where = where if moment.kind == "hard" else f"{moment.heading}: {where}"
    who = f"{moment.factor}: {moment.level}" if moment.factor else "All conditions"
    return _MOMENT.format(picture, where, moment.evidence, f"{who}, {moment.people} people")


def _splits(findings: Findings, timeline: Timeline) -> list[str]:
    """The factors that have more than one level on it, and then everyone."""
    levels: dict[str, set[str]] = {}
    for curve in findings.curves:
        if curve.timeline == timeline.id:
            levels.setdefault(curve.factor, set()).add(curve.level)
    return [*(factor for factor, its in levels.items() if len(its) > 1), EVERYONE] if levels else []


def _curves(findings: Findings) -> Section:
    blocks: list[Block] = []
    hardest = findings.moments[0].timeline if findings.moments else None
    for timeline in findings.timelines:
        for place, factor in enumerate(_splits(findings, timeline)):
            lanes = curve_lanes(findings, timeline, factor)
            opened = not place and (timeline.id == hardest if hardest else not blocks)
            blocks.append(Details(timeline.title, [lanes], f"by {factor}" if factor else "everyone", opened))
    absent = [f"{title} has no curve. {why}" for title, why in findings.absent.items()] if blocks else []
    if said := [*findings.notes, *absent]:
        blocks.append(bullets(said))
    lead = (
        "The mean over people, with its 95% interval. The strip under each curve is the number of people. "
        "Pauses and probes take no room. Hover over a point for its figures."
    )
    return Section("Along each stimulus", blocks, lead)


def _contrasts(findings: Findings) -> Section:
    pairs: dict[tuple[str, str, str], list[Contrast]] = {}
    for one in findings.contrasts:
        pairs.setdefault((one.factor, one.level, one.other), []).append(one)
    clear = [one for one in findings.contrasts if one.is_clear]
    tested = sum(math.isfinite(one.p) for one in findings.contrasts)
    if not tested:
        finding = "There are too few people to compare the conditions."
    else:
        finding = f"{len(clear) or 'None'} of {counted(tested, 'comparison')} showed a clear difference."
    lead = (
        "Each person gives one value for each condition. The test is a paired t test where people had both "
        "conditions, and otherwise Welch's. Intervals are 95%, and the adjusted p is Holm's, over all tests."
    )
    blocks: list[Block] = [bullets(one.finding for one in clear)] if clear else []
    blocks += [block for contrasts in pairs.values() for block in _pair(contrasts)]
    return Section("Conditions compared", blocks, lead, finding=finding)


def _pair(contrasts: list[Contrast]) -> Iterator[Block]:
    first = contrasts[0]
    name = f"{first.factor}: {first.level} less {first.other}"
    columns = [name, "People", "Difference", "Unit", f"Effect size ({first.effect_name})", "p", "Adjusted p"]
    yield Table(columns, [_row(one) for one in contrasts])
    by_baseline: dict[str, list[str]] = {}
    for one in contrasts:
        by_baseline.setdefault(one.measure.baseline, []).append(one.measure.title)
    yield small_print(" ".join(f"{', '.join(titles)}: {words}" for words, titles in by_baseline.items()))


def _row(one: Contrast) -> list[object]:
    difference = amount_text(one.difference) if math.isfinite(one.difference) else f"{MISSING} too few people"
    if math.isfinite(one.interval[0]):
        difference += f" [{amount_text(one.interval[0])}, {amount_text(one.interval[1])}]"
    return [
        Cell(one.measure.title, hint=one.finding),
        one.people_text,
        difference,
        one.measure.unit_of_difference,
        with_ends(one.effect_size, one.effect_interval, "+.2f").replace("-", "−"),
        p_text(one.p),
        Cell(p_text(one.p_adjusted), "good" if one.is_clear else ""),
    ]
