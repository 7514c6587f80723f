"""What each column means, and where it stands. The codebook is made from the columns that a table got."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal, TypeAlias

import pandas as pd

from engagekit.sync.windows.places import factor_column

ValueType = Literal["text", "category", "integer", "number", "0 or 1"]
_DTYPES: dict[ValueType, Any] = {"integer": "Int64", "number": "float64", "0 or 1": "Int64"}
_TIME_DECIMALS = 6
_CODEBOOK = "table", "column", "item", "type", "unit", "levels", "description"


class Group(Enum):
    """The place, among a table's fixed columns, of those that depend on the study."""

    FACTORS = auto()
    ITEMS = auto()
    DAYS = auto()
    SIGNALS = auto()


@dataclass(frozen=True, slots=True)
class Column:
    """Sessions describe their own columns. Two are the same if their name, group and source are."""

    name: str
    type: ValueType = field(compare=False)
    description: str = field(compare=False)
    levels: tuple[str, ...] = field(default=(), compare=False)
    unit: str = field(default="", compare=False)
    group: Group | None = None
    source: tuple[str, ...] = ()


Cells: TypeAlias = dict[str | Column, Any]
"""One row. A fixed column goes by its name, and None is a missing value."""
LaidOut: TypeAlias = tuple[pd.DataFrame, list[Column]]

_PHASES = {"pre": "before the stimulus", "post": "after the stimulus", "delayed": "in a later session"}
_CLOCK = "on the clock of its part's recording"
_FIXED = (
    Column("participant", "category", "The participant's id."),
    Column("session", "category", "The session's number."),
    Column("part", "integer", "The session's recording. Resuming begins a new one, with its own clock."),
    Column("block", "category", "The id of the study's block."),
    Column(
        "position", "integer", "The round of that block, from 1: the topic's place in this person's order."
    ),
    Column("topic", "category", "The stimulus's topic, which its variants share."),
    Column("stimulus", "category", "The stimulus's id, with a suffix if it was replaced during the study."),
    Column("showing", "category", "With participant and session, it names a row of trials.csv."),
    Column("dropout", "0 or 1", "The roster says so, or the session was left unfinished."),
    Column("simulated", "0 or 1", "The data is made up."),
    Column("probe", "category", "The id of the probe's rule in the study file."),
    Column("trigger", "category", "What set it off.", ("cues", "interval", "key", "marker", "estimate")),
    Column("probe_index", "integer", "Counts a stimulus's probes in the session, from 0."),
    Column("planned_s", "number", "Where in the stimulus it was planned or drawn.", unit="s"),
    Column("position_s", "number", "Where in the stimulus it came, not counting pauses.", unit="s"),
    Column("page", "integer", "The page on show, from 1."),
    Column("onset_s", "number", f"When it began, {_CLOCK}.", unit="s"),
    Column("since_last_s", "number", "Since the previous probe of this showing and part began.", unit="s"),
    Column("estimate", "number", "The live model's probability of the high class, where that set it off."),
    Column("response_time_s", "number", "How long it was in sight before it was answered.", unit="s"),
    Column(
        "status",
        "category",
        "A probe that asks nothing counts as answered. Ignored is an X, or an answer that the label ignores.",
        ("answered", "ignored", "cut short"),
    ),
    Column("label", "category", "The class of the study's label that this probe gave."),
    Column("positive", "0 or 1", "That class counts as high."),
    Column("window_id", "text", "Its row in the windows and the features, if the label gives it one."),
    Column("window_s", "number", "The length of the window before the probe, for the features.", unit="s"),
    Column("practice", "0 or 1", "It came in the practice. Leave these rows out of an analysis."),
    Column("asked_in", "category", "Where the item was asked.", ("probe", "questionnaire", "quiz")),
    Column("questionnaire", "category", "The id of the questionnaire, or of the stimulus whose quiz it is."),
    Column("phase", "category", "When a quiz was asked.", tuple(_PHASES)),
    Column("asking", "integer", "Counts the session's askings of this questionnaire, or quiz and phase."),
    Column("item", "category", "The item's id. The codebook has a row with the wording of each."),
    Column("shown_at", "number", f"When the item was shown, or its probe began, {_CLOCK}.", unit="s"),
    Column(
        "answer", "text", "The value, option or text that was given. Several options have | between them."
    ),
    Column("value", "number", "The answer as a number, after reversing. For a test question, 1 if right."),
    Column("correct", "0 or 1", "A test question was answered rightly."),
    Column("submitted", "0 or 1", "Its form was finished. Otherwise it counts towards no score."),
    Column("trial", "integer", "Its place among the session's stimuli, from 1."),
    Column("baseline", "0 or 1", "The stimulus is a resting baseline."),
    Column(
        "duration_s", "number", "How long it played, without pauses and with what was repeated.", unit="s"
    ),
    Column("completed", "0 or 1", "It came to its end, and was not skipped."),
    Column("probes", "integer", "How many probes it had, without key presses and the practice."),
    Column("presses", "integer", "How often a key probe was pressed. Missing where none ran."),
    Column("mean_rating", "number", "The mean of the probes' ratings, without X."),
    Column("share_positive", "number", "Of the probes that gave a label, the share in a high class."),
    *(
        Column(f"{phase}_{count}", "integer", f"Quiz questions {words} {when}.")
        for phase, when in _PHASES.items()
        for count, words in {"right": "answered rightly", "asked": "asked"}.items()
    ),
    Column("gain", "number", "(post − pre) / (asked − pre), over the questions asked both before and after."),
    Column("slot", "integer", "The roster's slot, which settles conditions and order."),
    Column(
        "order",
        "category",
        "The stimuli that they were given, each where it first comes, with | between them.",
    ),
    Column("sessions_done", "integer", "How many sessions they finished."),
)
FIXED = {column.name: column for column in _FIXED}

_PLACE: tuple[str | Group, ...] = (
    *("participant", "session", "part", "block", "position", "topic", "stimulus"),
    Group.FACTORS,
)
_QUIZZES = *(f"{phase}_{count}" for phase in _PHASES for count in ("right", "asked")), "gain"
_OF_PROBES = "probes", "presses", "mean_rating", "share_positive"
_MARKS = "dropout", "simulated"
LAYOUTS: dict[str, tuple[str | Group, ...]] = {
    "probes": (
        *_PLACE,
        *("probe", "trigger", "probe_index", "planned_s", "position_s", "page", "onset_s", "since_last_s"),
        "estimate",
        Group.ITEMS,
        *("response_time_s", "status", "label", "positive", "window_id", "practice", "showing", *_MARKS),
        "window_s",
        Group.SIGNALS,
    ),
    "answers": (
        *_PLACE,
        *("questionnaire", "item", "shown_at", "answer", "value", "correct", "response_time_s"),
        *("probe_index", "asked_in", "phase", "asking", "submitted", "showing", *_MARKS),
    ),
    "trials": (
        *_PLACE,
        *("showing", "trial", "baseline", "onset_s", "duration_s", "completed", *_OF_PROBES),
        Group.ITEMS,
        *_QUIZZES,
        *_MARKS,
        Group.SIGNALS,
    ),
    "areas": (*_PLACE, "showing", *_MARKS, Group.SIGNALS),
    "participants": (
        *("participant", "slot"),
        Group.FACTORS,
        *("order", *_MARKS, "sessions_done"),
        Group.DAYS,
        Group.ITEMS,
        *_QUIZZES,
        *_OF_PROBES,
    ),
}


def factor_of(factor: str, levels: Sequence[str]) -> Column:
    name = f"factor_{factor}" if factor.lower() in FIXED else factor_column(factor)
    return Column(name, "category", f"The level of the factor {factor}.", tuple(levels), "", Group.FACTORS)


def laid_out(table: str, rows: Sequence[Cells], fixed: Iterable[Column] = ()) -> LaidOut:
    """The table and its columns. ``fixed`` are fixed columns as this study words them."""
    worded = FIXED | {column.name: column for column in fixed}
    found = merged(key for row in rows for key in row if isinstance(key, Column))
    taken = set(FIXED)
    columns, values = [], {}
    for place in LAYOUTS[table]:
        keys: Sequence[str | Column] = [place] if isinstance(place, str) else _in(place, found)
        for key in keys:
            column = worded[key] if isinstance(key, str) else replace(key, name=_unused(key.name, taken))
            columns.append(column)
            cells = pd.Series([row.get(key) for row in rows], dtype=_DTYPES.get(column.type, object))
            is_time = column.unit == "s" and column.group is not Group.SIGNALS
            values[column.name] = cells.round(_TIME_DECIMALS) if is_time else cells
    return pd.DataFrame(values), columns


def _in(group: Group, columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if column.group is group]


def merged(columns: Iterable[Column]) -> list[Column]:
    """Each once, with every level that any session gave it."""
    known: dict[Column, Column] = {}
    for column in columns:
        if (first := known.setdefault(column, column)).levels != column.levels:
            known[column] = replace(first, levels=tuple(dict.fromkeys(first.levels + column.levels)))
    return list(known.values())


def _unused(name: str, taken: set[str]) -> str:
    """Some statistics programs ignore the case of a name."""
    while name.lower() in taken:
        name += "_"
    taken.add(name.lower())
    return name


def codebook(columns: dict[str, list[Column]], items: Iterable[Column]) -> pd.DataFrame:
    """``items`` say what ``answer`` holds in answers.csv, where each item is a row."""

    def rows() -> Iterator[tuple[str, ...]]:
        for table, its in columns.items():
            yield from ((table, column.name, "", *_described(column)) for column in its)
            if table == "answers":
                yield from ((table, "answer", item.name, *_described(item)) for item in items)

    return pd.DataFrame(rows(), columns=list(_CODEBOOK))


def _described(column: Column) -> tuple[str, ...]:
    return column.type, column.unit, " | ".join(column.levels), column.description
