"""The findings as tables for a statistics program, each with its columns for the codebook."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from statistics import fmean

import pandas as pd

from engagekit.analysis.curves.values import Contrast, Findings
from engagekit.analysis.tables.columns import FIXED, Column

_TIMELINE = Column("timeline", "category", "The stimulus, or the topic if its variants keep step.")
_SPLIT = (
    Column("factor", "category", "The factor that people are split by. Empty for everyone."),
    Column("level", "category", "Its level. Empty for everyone."),
)
_STRETCH = (
    Column("start", "number", "Where the stretch begins on the timeline, which leaves out pauses."),
    Column("end", "number", "Where it ends."),
    Column("place_unit", "category", "Of start and end. The first page runs from 0 to 1.", ("s", "pages")),
)
_KINDS = ("hard", "unusual = answers stand out, and the study does not say which end means hard")
_UNIT = Column("unit", "category", "The measure's unit.")
_BASELINE = Column("baseline", "category", "What was subtracted from each person's values.")


def tidy_tables(findings: Findings) -> dict[str, tuple[pd.DataFrame, list[Column]]]:
    """By the name of each file."""
    tables = {
        "curves": (_curve_rows(findings), _curve_columns(findings)),
        "moments": (_moment_rows(findings), _moment_columns()),
        "contrasts": (map(_contrast_row, findings.contrasts), _contrast_columns(findings)),
    }
    return {
        name: (_frame(rows, columns, findings.simulated), [*columns, FIXED["simulated"]])
        for name, (rows, columns) in tables.items()
    }


def _frame(rows: Iterator[tuple[object, ...]], columns: Sequence[Column], simulated: bool) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=[column.name for column in columns])
    types = {"integer": "Int64", "0 or 1": "Int64", "number": "float64"}
    frame = frame.astype({column.name: types.get(column.type, "object") for column in columns})
    return frame.assign(simulated=pd.Series(int(simulated), frame.index, "Int64"))


def _place_units(findings: Findings) -> dict[str, str]:
    return {one.id: "pages" if one.medium == "pages" else "s" for one in findings.timelines}


def _measure_column(named: Iterator[tuple[str, str]]) -> Column:
    levels = tuple(f"{name} = {title}" if name != title else name for name, title in dict(named).items())
    return Column("measure", "category", "What was measured.", levels)


def _curve_columns(findings: Findings) -> list[Column]:
    return [
        _TIMELINE,
        _measure_column((curve.measure.name, curve.measure.title) for curve in findings.curves),
        *_SPLIT,
        *_STRETCH,
        Column("mean", "number", "The mean over people, each of whom counts once."),
        Column("low", "number", "The lower end of its 95% interval. It takes three people who differ."),
        Column("high", "number", "The upper end."),
        Column("people", "integer", "How many people have a value here."),
        _UNIT,
        _BASELINE,
    ]


def _curve_rows(findings: Findings) -> Iterator[tuple[object, ...]]:
    units = _place_units(findings)
    for curve in findings.curves:
        about = curve.timeline, curve.measure.name, curve.factor or None, curve.level or None
        places = curve.starts.round(3).tolist(), curve.ends.round(3).tolist(), repeat(units[curve.timeline])
        figures = (its.tolist() for its in (curve.mean, curve.low, curve.high, curve.people))
        for point in zip(*places, *figures, strict=False):
            yield *about, *point, curve.measure.unit or None, curve.measure.baseline


def _moment_columns() -> list[Column]:
    return [
        _TIMELINE,
        *_SPLIT,
        *_STRETCH,
        Column("peak", "number", "The place in it that stands out most clearly."),
        Column("people", "integer", "How many people it rests on."),
        Column("kind", "category", "Only a hard one is known to point to difficulty.", _KINDS),
        Column("evidence", "text", "The measures that stand out in it, each against its mean elsewhere."),
    ]


def _moment_rows(findings: Findings) -> Iterator[tuple[object, ...]]:
    units = _place_units(findings)
    for one in (*findings.moments, *(one for one in findings.other_moments if one.kind == "unusual")):
        stretch = round(one.start, 3), round(one.end, 3), units[one.timeline], round(one.peak, 3)
        split = one.factor or None, one.level or None
        yield one.timeline, *split, *stretch, one.people, one.kind, one.evidence


def _contrast_columns(findings: Findings) -> list[Column]:
    return [
        _measure_column((one.measure.name, one.measure.title) for one in findings.contrasts),
        Column("factor", "category", "The factor whose levels are compared."),
        Column("level", "category", "One of its levels."),
        Column("other", "category", "The level that it is compared with."),
        Column(
            "paired", "0 or 1", "The same people had both, so the test is a paired t test and not Welch's."
        ),
        Column("people_level", "integer", "How many people have a value in level."),
        Column("people_other", "integer", "How many have one in other."),
        Column("mean_level", "number", "The mean of those people's values in level."),
        Column("mean_other", "number", "The same in other."),
        Column("difference", "number", "level less other. Missing with fewer than three people."),
        Column("low", "number", "The lower end of its 95% interval."),
        Column("high", "number", "The upper end."),
        Column("effect_size", "number", "Hedges' g. If paired, in standard deviations of the differences."),
        Column("effect_low", "number", "The lower end of its 95% interval, by the noncentral t."),
        Column("effect_high", "number", "The upper end."),
        Column("p", "number", "Two-sided."),
        Column("p_adjusted", "number", "By Holm's method, over all the rows that have a p."),
        _UNIT,
        _BASELINE,
        Column("finding", "text", "The row in a sentence."),
    ]


def _contrast_row(one: Contrast) -> tuple[object, ...]:
    sides = [list(one.by_person[name].values()) for name in (one.level, one.other)]
    return (
        *(one.measure.name, one.factor, one.level, one.other, int(one.paired)),
        *map(len, sides),
        *(fmean(side) if side else None for side in sides),
        *(one.difference, *one.interval, one.effect_size, *one.effect_interval, one.p, one.p_adjusted),
        *(one.measure.unit or None, one.measure.baseline, one.finding),
    )
