"""The geometry of a part's timeline. It is inline SVG, so that hovering over a mark explains it."""

from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from engagekit.analysis.report.digest import Lane, PartDigest
from engagekit.analysis.report.page import render
from engagekit.core.events import Probe
from engagekit.core.text import clock_text
from engagekit.sync.wording import answers_in_words, probe_sign

_LEFT, _RIGHT, _TOP, _ROW = 128.0, 996.0, 20, 20  # like every length here, in the SVG's own units
_THINNEST = 1.2
_LETTER_WIDTH, _NARROWEST_WITH_LABEL = 7.5, 40
_TICKS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
_MOST_MARKS = 400


class TimelineBar(NamedTuple):
    x: float
    width: float
    style: str
    hint: str
    label: str = ""


class TimelineRow(NamedTuple):
    name: str
    y: int
    bars: list[TimelineBar]
    remark: str = ""


def _x(part: PartDigest, time_s: float) -> float:
    return round(_LEFT + (_RIGHT - _LEFT) * min(max(time_s / part.duration_s, 0), 1), 1)


def _bar(
    part: PartDigest, start_s: float, end_s: float, style: str, what: str, label: str = ""
) -> TimelineBar:
    x = _x(part, start_s)
    width = round(max(_x(part, end_s) - x, _THINNEST), 1)
    hint = f"{clock_text(start_s)} to {clock_text(end_s)}: {what}"
    return TimelineBar(
        x, width, style, hint, label[: int(width / _LETTER_WIDTH)] if width > _NARROWEST_WITH_LABEL else ""
    )


def _lane_bars(part: PartDigest, lane: Lane) -> list[TimelineBar]:
    bars = [
        _bar(part, start_s, end_s, "unusable" if reason else "usable", reason or "usable")
        for start_s, end_s, reason in lane.verdicts
    ]
    merged: list[tuple[float, float, float]] = []  # gaps that would be drawn on top of each other
    for start_s, end_s in lane.gaps_s.tolist():
        if merged and _x(part, start_s) - _x(part, merged[-1][0]) < 2 * _THINNEST:
            first_s, _, lost_s = merged[-1]
            merged[-1] = first_s, end_s, lost_s + end_s - start_s
        else:
            merged.append((start_s, end_s, end_s - start_s))
    return bars + [_bar(part, start, end, "gap", f"{lost_s:,.2f} s missing") for start, end, lost_s in merged]


def _video_bars(part: PartDigest) -> list[TimelineBar]:
    """A bar for each viewing, its pauses included."""
    bars = []
    names = {stretch: showing.name for showing in part.showings for stretch in showing.playing}
    for video, viewing in groupby(part.playing, key=lambda stretch: names.get(stretch, stretch.video)):
        stretches = list(viewing)
        start_s, end_s = stretches[0].start_s - part.start_s, stretches[-1].end_s - part.start_s
        style = "practice" if stretches[0].practice else "video"
        bars.append(_bar(part, start_s, end_s, style, video, label=video))
    return bars


def _hint(probe: Probe) -> str:
    place = f", page {probe.page}" if probe.page else f" at {clock_text(probe.video_position_s)}"
    given = probe.answer or answers_in_words(probe.answers) or ("answered" if probe.paused else probe.probe)
    return f"{probe.video}{place}: {given if probe.answered else 'no answer'}"


def timeline(part: PartDigest) -> Markup:
    shown = "video" if all(showing.start.medium == "video" for showing in part.showings) else "stimulus"
    named = [(shown, _video_bars(part), "")] if part.playing else []
    named += [(lane.name, _lane_bars(part, lane), lane.remark) for lane in part.lanes]
    rows = [TimelineRow(name, _TOP + i * _ROW, bars, remark) for i, (name, bars, remark) in enumerate(named)]
    marks = [
        (_x(part, probe.onset_s - part.start_s), probe_sign(probe), _hint(probe))
        for probe in part.probes
        if not probe.practice
    ]
    marks += [(x, "", "marker") for x in sorted({round(_x(part, time_s)) for time_s in part.markers_s})]
    step_s = next((s for s in _TICKS_S if part.duration_s / s <= 12), part.duration_s / 10)
    ticks = [(_x(part, i * step_s), clock_text(i * step_s)) for i in range(int(part.duration_s / step_s) + 1)]
    return render(
        "timeline.html",
        rows=rows,
        marks=marks[:: 1 + len(marks) // _MOST_MARKS],
        mark="probe, with its answer"
        if any(sign for _, sign, _ in marks)
        else "probe"
        if part.probes
        else "marker",
        ticks=ticks,
        left=_LEFT,
        right=_RIGHT,
        top=_TOP,
        bottom=_TOP + len(rows) * _ROW,
    )
