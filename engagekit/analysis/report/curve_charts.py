"""Curves and contrasts as figures of their own, for a paper."""

import textwrap
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.analysis.curves.values import EVERYONE, Contrast, Curve, Findings, Timeline
from engagekit.analysis.report.charts import COLOURS, INK, MUTED, REFERENCE_LINE, panels, short_label
from engagekit.core.errors import InputError
from engagekit.core.text import clock_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOMENT_COLOUR = "#f6e3b4"
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MOST_TICKS = 12
_MOST_MARKED = 40
"""A curve with more points has no dot on each."""


def level_colours(findings: Findings, factor: str) -> dict[str, str]:
    """The same on every timeline."""
    levels = dict.fromkeys(curve.level for curve in findings.curves if curve.factor == factor)
    return {level: COLOURS[number % len(COLOURS)] for number, level in enumerate(levels)}


def by_measure(findings: Findings, timeline: str, factor: str) -> list[list[Curve]]:
    found: dict[str, list[Curve]] = {}
    for curve in findings.curves:
        if (curve.timeline, curve.factor) == (timeline, factor):
            found.setdefault(curve.measure.name, []).append(curve)
    return list(found.values())


def place_ticks(timeline: Timeline) -> list[tuple[float, str]]:
    if timeline.medium == "pages":
        pages = range(1, round(timeline.length) + 1, 1 + round(timeline.length) // (2 * _MOST_TICKS))
        return [(page - 0.5, str(page)) for page in pages]
    step_s = next((s for s in _TICKS_S if timeline.length / s <= _MOST_TICKS), 2 * _TICKS_S[-1])
    return [(place_s, clock_text(place_s)) for place_s in range(0, int(timeline.length) + 1, step_s)]


def place_title(timeline: Timeline) -> str:
    return {"pages": "Page", "video": "Place in the video", "activity": "Time in the activity"}[
        timeline.medium
    ]


def draw_curves(
    findings: Findings,
    timeline_id: str,
    factor: str = EVERYONE,
    measures: Collection[str] | None = None,
    *,
    participant: str = "",
) -> "Figure":
    """A panel for each measure, or for those named, with the number of people at each point under it."""
    groups = by_measure(findings, timeline_id, factor)
    groups = [curves for curves in groups if measures is None or curves[0].measure.name in measures]
    if not groups:
        raise InputError(f"{timeline_id} has no such curve to draw. Choose another measure or condition.")
    timeline = next(one for one in findings.timelines if one.id == timeline_id)
    colours, ratios = level_colours(findings, factor), [4.5, 1] * len(groups)
    with panels(0.9 + 1.9 * len(groups), len(ratios), 1, sharex=True, height_ratios=ratios) as (figure, grid):
        named: dict[str, Any] = {}
        for axes, counts, curves in zip(grid[::2], grid[1::2], groups, strict=True):
            for moment in findings.moments_on(timeline_id):
                named["Hardest moments"] = axes.axvspan(moment.start, moment.end, color=MOMENT_COLOUR, lw=0)
            named |= _draw_measure(axes, curves, colours, participant)
            _draw_people(counts, curves, colours)
        grid[-1].set_xticks(*zip(*place_ticks(timeline), strict=True))
        grid[-1].set(xlim=(0, timeline.length), xlabel=f"{place_title(timeline)}. Bands are 95% intervals.")
        figure.suptitle(short_label(timeline.title), x=0.01, ha="left", weight="bold")
        figure.align_ylabels(grid)
        figure.legend(list(named.values()), list(named), loc="outside lower center", ncols=min(len(named), 4))
    return figure


def _draw_measure(
    axes: Any, curves: Sequence[Curve], colours: dict[str, str], participant: str
) -> dict[str, Any]:
    """Gives the lines by their names."""
    named = {}
    for curve in curves:
        places, colour = (curve.starts + curve.ends) / 2, colours[curve.level]
        dots = {"marker": "o", "markersize": 3 if len(places) <= _MOST_MARKED else 1.4}
        axes.fill_between(places, curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
        known = np.pad(np.isfinite(curve.low), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]  # a band takes two points
        axes.vlines(places[alone], curve.low[alone], curve.high[alone], color=colour, alpha=0.3, linewidth=5)
        name = short_label(f"{curve.factor}: {curve.level}") if curve.factor else "Everyone"
        [named[name]] = axes.plot(places, curve.mean, color=colour, linewidth=1.6, **dots)
        for one in (one for one in curve.individuals if one.participant == participant):
            [named[short_label(participant)]] = axes.plot(places, one.values, "--", color=INK, lw=1, **dots)
    measure = curves[0].measure
    axes.set_title(short_label(measure.title))
    about = textwrap.fill(measure.baseline, 90)
    axes.set_title(about, loc="right", fontsize=7.5, fontweight="normal", color=MUTED)
    axes.set_ylabel(measure.unit)
    axes.grid(axis="y")
    return named


def _draw_people(axes: Any, curves: Sequence[Curve], colours: dict[str, str]) -> None:
    for curve in curves:
        axes.hlines(curve.people, curve.starts, curve.ends, color=colours[curve.level], alpha=0.7, lw=1.4)
    most = max(int(curve.people.max()) for curve in curves)
    axes.set(ylim=(0, 1.2 * max(most, 1)), yticks=(0, most))
    axes.set_ylabel("People", fontsize=7)
    axes.tick_params(axis="y", labelsize=7)


def draw_contrasts(findings: Findings, factor: str | None = None) -> "Figure":
    """Each effect size with its interval, for one factor or for all."""
    if not (contrasts := [one for one in findings.contrasts if factor in (None, one.factor)]):
        raise InputError("There are no conditions to compare. Give the study a factor.")
    with panels(1.1 + 0.3 * len(contrasts)) as (figure, [axes]):
        axes.axvline(0, **REFERENCE_LINE)
        for row, one in enumerate(contrasts):
            _draw_contrast(axes, row, one)
        names = [
            f"{short_label(one.measure.title)}: {short_label(f'{one.level} − {one.other}')}"
            for one in contrasts
        ]
        axes.set_yticks(range(len(contrasts)), names, color=INK)
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(len(contrasts) - 0.5, -0.5), title=short_label(factor or "Conditions compared"))
        axes.set_xlabel(
            "Hedges' g, with its 95% interval over people. Filled: p < 0.05 after Holm's adjustment."
        )
    return figure


def _draw_contrast(axes: Any, row: int, one: Contrast) -> None:
    about = f"{one.people_text}{', paired' if one.paired else ''}"
    if np.isfinite(one.effect_size):
        axes.plot(one.effect_interval, (row, row), color=COLOURS[0], linewidth=1.6)
        axes.plot(one.effect_size, row, "o", color=COLOURS[0], mfc=COLOURS[0] if one.is_clear else "white")
    else:
        about += ": too few" if np.isnan(one.difference) else ": no spread"
    axes.text(
        1.01, row, f"n = {about}", transform=axes.get_yaxis_transform(), va="center", color=MUTED, size=8
    )
