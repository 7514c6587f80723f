"""Each person's value in each condition, for the curves' measures, the quizzes and the questionnaires."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

from engagekit.analysis.curves.baselines import PooledMeasure
from engagekit.analysis.curves.contrasts import adjusted, contrast_of
from engagekit.analysis.curves.measures import ESTIMATE, PERCENT, label_rule, label_value
from engagekit.analysis.curves.timelines import StudyLayout
from engagekit.analysis.curves.tracks import PersonTrack
from engagekit.analysis.curves.values import Contrast, Measure
from engagekit.analysis.report.charts import short_label
from engagekit.analysis.report.learning import normalised_gain
from engagekit.analysis.tables.columns import Cells, Column, factor_of
from engagekit.analysis.tables.forms import FilledForm
from engagekit.analysis.tables.people import add_scores
from engagekit.analysis.tables.sessions import SessionRows
from engagekit.core.labels import Target

ByLevel: TypeAlias = dict[str, dict[str, float]]
"""By level, then by participant."""
_Terms: TypeAlias = tuple[str, str, float, float]
"""The level, the participant, and what a row adds above and below the line of that person's mean."""

_AS_SCORED = "Nothing is subtracted."
_GAIN = Measure("gain", "Quiz gain", "", "It is the share that was learnt of what was left to learn.")
_QUIZZES = {
    "post": Measure("post_percent", "Quiz afterwards", PERCENT, _AS_SCORED),
    "delayed": Measure("delayed_percent", "Quiz in a later session", PERCENT, _AS_SCORED),
}


def contrasts_of(
    layout: StudyLayout, measures: Sequence[PooledMeasure], rows: Sequence[SessionRows]
) -> list[Contrast]:
    """Every later level of a factor against every earlier one."""
    people: dict[str, list[SessionRows]] = {}
    for session in rows:
        people.setdefault(session.cells["participant"], []).append(session)
    for sessions in people.values():
        add_scores(sessions)
    contrasts = []
    for factor, levels in layout.factors.items():
        pairs = {
            (level, other): _is_paired(layout, factor, level, other)
            for other, level in combinations(levels, 2)
        }
        found = [
            _of_curve(layout, factor, pooled)
            for pooled in measures
            if not _is_circular(layout, factor, pooled)
        ]
        found += [*_of_quizzes(layout, factor, rows), *_of_forms(layout, factor, rows)]
        for measure, values in found:
            for (level, other), paired in pairs.items():
                # A form that is asked once says nothing of a factor within people.
                if (
                    level in values
                    and other in values
                    and (not paired or values[level].keys() & values[other])
                ):
                    contrasts.append(contrast_of(measure, factor, level, other, paired, values))
    return adjusted(contrasts)


def _is_paired(layout: StudyLayout, factor: str, level: str, other: str) -> bool:
    """Whether the design gives people both levels. Dropouts with only one do not change that."""
    met: dict[str, set[str]] = {}
    for (participant, _), session in layout.sessions.items():
        met.setdefault(participant, set()).update(layout.levels_in(factor, session) & {level, other})
    both = sum(len(its) == 2 for its in met.values())
    alone = [sum(its == {name} for its in met.values()) for name in (level, other)]
    return both > 0 and both >= min(alone)


def _is_circular(layout: StudyLayout, factor: str, pooled: PooledMeasure) -> bool:
    """A model that learnt a factor is tested on it by ``evaluate``, which allows for the shared training."""
    targets = (session.target for session in layout.sessions.values())
    learnt = any(target and target.kind == "factor" and target.holder == factor for target in targets)
    return learnt and pooled.rule.measure.name == ESTIMATE


def _means(terms: Iterable[_Terms]) -> ByLevel:
    sums: dict[tuple[str, str], tuple[float, float]] = {}
    for level, who, above, below in terms:
        if level and math.isfinite(above):
            before = sums.get((level, who), (0.0, 0.0))
            sums[level, who] = before[0] + above, before[1] + below
    found: ByLevel = {}
    for (level, who), (above, below) in sums.items():
        if below:
            found.setdefault(level, {})[who] = above / below
    return found


def _of_curve(layout: StudyLayout, factor: str, pooled: PooledMeasure) -> tuple[Measure, ByLevel]:
    offsets = pooled.offsets(layout, factor)
    tracks = [track for who in offsets.by_session for track in pooled.by_session[who].tracks]
    if any(factor in (session.info.levels or {}) for session in layout.sessions.values()):
        tracks = _alike_for_groups(layout, factor, tracks)
    terms = []
    for track in tracks:
        total = float((track.values - offsets.by_session[track.who]) @ track.weights)
        terms.append((layout.level_of(factor, track), track.who[0], total, float(track.weights.sum())))
    return offsets.measure, _means(terms)


def _alike_for_groups(layout: StudyLayout, factor: str, tracks: list[PersonTrack]) -> list[PersonTrack]:
    """Without the rest, which comes before a person's group can have had an effect.

    Where all groups share a medium, one that only some had is left out: eyes move otherwise in reading.
    """
    tracks = [track for track in tracks if not layout.facts(track).start.baseline]
    media: dict[str, set[str]] = {}
    for track in tracks:
        media.setdefault(layout.level_of(factor, track), set()).add(layout.facts(track).start.medium)
    shared = set.intersection(*media.values()) if media else set()
    return [track for track in tracks if not shared or layout.facts(track).start.medium in shared]


def _level_in(layout: StudyLayout, factor: str, column: Column, cells: Cells) -> str:
    return layout.level(factor, cells.get("stimulus") or "", {factor: cells.get(column) or ""})


def _of_quizzes(
    layout: StudyLayout, factor: str, rows: Sequence[SessionRows]
) -> Iterator[tuple[Measure, ByLevel]]:
    column = factor_of(factor, ())
    trials = [
        (_level_in(layout, factor, column, trial.cells), session.cells["participant"], trial.cells)
        for session in rows
        for trial in session.trials
    ]
    yield _GAIN, _gains(trials)
    for phase, measure in _QUIZZES.items():
        right, asked = f"{phase}_right", f"{phase}_asked"
        yield (
            measure,
            _means((level, who, 100 * c[right], c[asked]) for level, who, c in trials if c.get(asked)),
        )


def _gains(trials: Sequence[tuple[str, str, Cells]]) -> ByLevel:
    """Over the questions that were asked both before and after."""
    counts: dict[tuple[str, str], list[tuple[int, int, int]]] = {}
    for level, who, cells in trials:
        if level and cells.get("pre_asked") and cells["pre_asked"] == cells.get("post_asked"):
            own = cells["pre_right"], cells["post_right"], cells["post_asked"]
            counts.setdefault((level, who), []).append(own)
    found: ByLevel = {}
    for (level, who), its in counts.items():
        if (gain := normalised_gain(*map(sum, zip(*its, strict=True)))) is not None:
            found.setdefault(level, {})[who] = gain
    return found


def _of_forms(
    layout: StudyLayout, factor: str, rows: Sequence[SessionRows]
) -> Iterator[tuple[Measure, ByLevel]]:
    """Of the questionnaires that are steps."""
    # By name, since a question may have been reworded and declared the same.
    measures: dict[str, Measure] = {}
    terms: dict[str, list[_Terms]] = {}
    column = factor_of(factor, ())
    for session in rows:
        for form in session.forms:
            if form.asked_in != "questionnaire" or not form.submitted:
                continue
            level = _level_in(layout, factor, column, form.place)
            for measure, value in _form_values(form, session.target):
                measures.setdefault(measure.name, measure)
                terms.setdefault(measure.name, []).append((level, session.cells["participant"], value, 1.0))
    return ((measures[name], _means(its)) for name, its in terms.items())


def _form_values(form: FilledForm, target: Target | None) -> Iterator[tuple[Measure, float]]:
    """Its scores, each scale that counts towards none, and the item that is the label."""
    values = {name: (name, value) for name, value in form.scores.items()}
    for item in form.items:
        answer = form.answers.get(item.id)
        if target and target.kind == "item" and (target.holder, target.name) == (form.name, item.id):
            yield label_rule(target).measure, label_value(target, answer)
        elif item.kind in ("scale", "slider") and not item.score and isinstance(answer, int | float):
            values.setdefault(item.id, (f"“{short_label(item.text)}”", answer))
    for name, (words, value) in values.items():
        yield Measure(f"{form.name}.{name}", f"{words} ({form.name})", "", _AS_SCORED), value
