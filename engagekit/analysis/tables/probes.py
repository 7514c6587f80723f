"""The rows of probes.csv, and what each probe adds to answers.csv."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from engagekit.analysis.tables import items
from engagekit.analysis.tables.columns import Cells, Column, Group
from engagekit.analysis.tables.forms import FilledForm
from engagekit.analysis.tables.places import ShownStimulus, level_cells
from engagekit.analysis.tables.signals import Measurements
from engagekit.core.asked import AskedItem
from engagekit.core.event_kinds import Answer, ProbeBegun, ProbeText, SessionInfo
from engagekit.core.events import DISTRACTED, RATING_PROBE, Probe, probes_of, timed
from engagekit.core.labels import PRESSED, Target
from engagekit.core.recording import Recording
from engagekit.sync.windows.showings import Showing


@dataclass(slots=True)
class ProbeRow:
    probe: Probe
    part: int
    shown: Showing | None
    """None in the practice."""
    cells: Cells
    forms: list[FilledForm]
    window: Measurements | str = "practice"
    """Or why it has none."""


def probe_rows(
    parts: Sequence[Recording], info: SessionInfo, target: Target | None, stimuli: Sequence[ShownStimulus]
) -> list[ProbeRow]:
    """A probe that a crash cut short is asked again after resuming, and is one row."""
    rows: list[ProbeRow] = []
    for part in parts:
        new = list(_in_part(part, info, target, stimuli))
        again = {_identity(row.probe) for row in new}
        rows = [row for row in rows if row.probe.answered or _identity(row.probe) not in again] + new
    return rows


def _identity(probe: Probe) -> tuple[str, int, bool]:
    return probe.video, probe.probe_index, probe.practice


def _in_part(
    part: Recording, info: SessionInfo, target: Target | None, stimuli: Sequence[ShownStimulus]
) -> Iterator[ProbeRow]:
    holders = {
        (probe.onset_s, _identity(probe)): (whole, shown)
        for whole in stimuli
        for number, shown in whole.pieces
        if number == part.part
        for probe in shown.probes
    }
    answers, texts = timed(part.events, Answer), timed(part.events, ProbeText)
    last_s: dict[object, float] = {}
    for probe, (_, begun) in zip(probes_of(part.events), timed(part.events, ProbeBegun), strict=True):
        whole, shown = holders.get((probe.onset_s, _identity(probe)), (None, None))
        place = whole.cells() if whole else Cells(stimulus=probe.video)
        place |= level_cells(info, shown.levels_of(probe) if shown else {})
        place |= {"part": part.part, "probe_index": probe.probe_index}
        given, written = _closing(probe, answers), _closing(probe, texts)
        times_s = (given.response_times_s if isinstance(given, Answer) else None) or {}
        said = {**probe.answers, **((written and written.answers) or {})}
        right = (given.right if isinstance(given, Answer) else None) or {}
        forms = [
            replace(form, place=place, shown_at={item.id: probe.onset_s for item in form.items})
            for form in _asked(probe, info, said, times_s, right)
        ]
        cells = place | {
            "probe": probe.probe,
            "trigger": probe.trigger,
            "planned_s": begun.cue_s,
            "position_s": probe.video_position_s,
            "page": probe.page,
            "onset_s": probe.onset_s,
            "since_last_s": probe.onset_s - last_s.get(shown, math.nan),
            "estimate": begun.estimate,
            "response_time_s": probe.response_time_s,
            "practice": probe.practice,
        }
        last_s[shown] = probe.onset_s
        for form in forms:
            cells |= _answer_cells(probe, form, info)
        yield ProbeRow(probe, part.part, shown, cells | _label_cells(probe, target), forms)


def _closing(probe: Probe, events: Sequence[tuple[float, Answer | ProbeText]]) -> Answer | ProbeText | None:
    its = (e for at_s, e in events if at_s >= probe.onset_s and e.video == probe.video)
    return next((event for event in its if probe.answered and event.probe_index == probe.probe_index), None)


def _asked(
    probe: Probe, info: SessionInfo, said: dict[str, Any], times_s: dict[str, float], right: dict[str, bool]
) -> Iterator[FilledForm]:
    """What its marker gave, and then what it asked."""
    rule = (info.probe_rules or {}).get(probe.probe)
    groups = [name for name in (rule.groups if rule else ()) if name not in (info.factors or {})]
    if rule and groups:
        marked = [
            AskedItem(name, f"{name} in the marker {rule.match} of {rule.stream}", items.MARKED)
            for name in groups
        ]
        yield FilledForm("probe", probe.probe, marked, said)
    if not probe.paused:
        return
    form = probe.instrument or (rule.ask if rule and rule.ask in (info.questionnaires or {}) else "")
    if form:
        asked = items.form_items(info, form, (name for name in said if name not in groups))
        yield FilledForm(
            "probe", form, asked, said, times_s, scores=probe.scores, right=right, submitted=probe.answered
        )
    else:
        item = items.rating_item(info)
        answer, taken_s = {item.id: probe.rating or probe.answer}, {item.id: probe.response_time_s}
        yield FilledForm("probe", RATING_PROBE, [item], answer, taken_s, submitted=probe.answered, rated=True)


def _answer_cells(probe: Probe, form: FilledForm, info: SessionInfo) -> Cells:
    if form.rated:
        column = items.item_column(form.name, form.items[0])
        return {
            Column("rating", "integer", column.description, column.levels, "", Group.ITEMS): probe.rating
            or None
        }
    cells: Cells = {}
    for item in form.items:
        cells[items.item_column(form.name, item)] = items.cell_of(item, form.answers.get(item.id))
        if item.kind != items.MARKED:
            cells[items.time_column(form.name, item)] = form.times_s.get(item.id)
    return cells | items.score_cells(info, form.name, form.scores)


def _label_cells(probe: Probe, target: Target | None) -> Cells:
    ignored = probe.answer == DISTRACTED
    cells: Cells = {}
    if target and target.labels(probe):
        given = probe.answer if target.kind == "rating" else target.answer_in(probe.answers, probe.scores)
        ignored |= any(map(target.ignores, given if isinstance(given, list) else [given]))
        if (number := target.class_of_probe(probe)) and not probe.practice:
            cells = {"label": items.class_names(target)[number - 1], "positive": number >= target.high_from}
    return cells | {"status": "ignored" if ignored else "answered" if probe.answered else "cut short"}


def summary_cells(rows: Sequence[ProbeRow], listened: bool) -> Cells:
    """Of a trial's probes, or a person's. ``listened``: a key probe ran, so that no press is a count of 0."""
    rows = [row for row in rows if not row.probe.practice]
    presses = sum(row.probe.trigger == "key" for row in rows)
    ratings = [row.probe.rating for row in rows if row.probe.rating]
    # A label that is the press itself is always high, so its share would say nothing.
    high = [row.cells["positive"] for row in rows if row.cells.get("label", PRESSED) != PRESSED]
    return {
        "probes": len(rows) - presses,
        "presses": presses if presses or listened else None,
        "mean_rating": fmean(ratings) if ratings else None,
        "share_positive": fmean(high) if high else None,
    }
