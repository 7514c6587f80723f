"""A study's curves, hardest moments and contrasts, from what is kept of each session."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from engagekit.analysis.curves import measures
from engagekit.analysis.curves.baselines import PooledMeasure, pooled_measure
from engagekit.analysis.curves.comparing import contrasts_of
from engagekit.analysis.curves.directions import answer_directions
from engagekit.analysis.curves.estimates import held_out_estimates
from engagekit.analysis.curves.listing import list_moments
from engagekit.analysis.curves.measuring import measure_session
from engagekit.analysis.curves.pooling import curves_of
from engagekit.analysis.curves.timelines import StudyLayout
from engagekit.analysis.curves.tracks import SessionTracks
from engagekit.analysis.curves.values import Curve, Findings, HardMoment
from engagekit.analysis.session_cache import map_cached
from engagekit.analysis.tables.sessions import read_rows
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.sync.channels.corrections import NO_CORRECTIONS
from engagekit.sync.clock.saved import saved_path
from engagekit.sync.inputs import SessionFiles, refuse_mixing
from engagekit.sync.meaning import refuse_unlike

_SELF_CHOSEN = (
    "Answers after a key press or a live estimate are in no curve or comparison, since the person's state "
    "chose their moment."
)
_UNDIRECTED = {
    measures.RATING: "No moment is called hard by the ratings, as the study does not say which end of its "
    "question means that. Set “Hard to attend at” on the Rating tab, or hard_end under [probe].",
    measures.LABEL: "No moment is called hard by the label, as the study does not say which end of it means "
    "that. Set “Hard to attend at” with the label, or hard_end under [label].",
    measures.PRESSES: "No moment is called hard by key presses, unless they are the label and the study says "
    "what they mean. Set “Hard to attend at” with the label, or hard_end under [label].",
}


def findings_in(found: Sequence[SessionFiles], jobs: int = 0, progress: Progress = no_progress) -> Findings:
    """For sessions that have been found. Those that no study ran add nothing."""
    failures: list[str] = []
    read = [
        (files, its) for files, its in map_cached(measure_session, found, failures, jobs, progress) if its
    ]
    refuse_mixing([(files.name, its.simulated) for files, its in read], "Analyse one kind at a time.")
    nothing = Findings((), (), (), (), {}, any(its.simulated for _, its in read), (), tuple(failures))
    if not read:
        return nothing
    studies, unlike = {files.study for files, _ in read}, _why_unlike(read)
    if len({its.who for _, its in read}) < len(read):
        why = "two recordings are the same participant and session. Name one study, without any copy."
        return replace(nothing, notes=(f"There are no curves, since {why}",))
    if unlike and len(studies) > 1:  # within a study, stimuli that differ have been given different names
        return replace(nothing, notes=(f"There are no curves. {unlike}",))
    study = studies.pop() if len(studies) == 1 else None
    recordings = {its.who: files.paths[0] for files, its in read}
    layout = StudyLayout({its.who: its for _, its in read}, recordings, study)
    files = [files for files, _ in read]
    pooled, absent = _measures(layout, files, unlike)
    order = {timeline.id: place for place, timeline in enumerate(layout.timelines)}
    curves = [curve for measure in pooled for curve in curves_of(layout, measure)]
    curves.sort(key=lambda curve: order[curve.timeline])
    rows = [its for _, its in map_cached(read_rows, files, [], jobs, progress)] if layout.factors else []
    notes = [note for measure in pooled for note in measure.notes]
    notes += [_SELF_CHOSEN] if any(its.self_chosen for _, its in read) else []
    harder = _directions(layout, pooled, files)
    notes += [_UNDIRECTED[name] for name, sign in harder.items() if sign is None]
    hard, others = _moments(layout, harder, curves)
    return replace(
        nothing,
        timelines=tuple(layout.timelines),
        curves=tuple(curves),
        moments=tuple(hard),
        other_moments=tuple(others),
        contrasts=tuple(
            contrasts_of(layout, pooled, [replace(r, target=None) for r in rows] if unlike else rows)
        ),
        absent=absent,
        notes=tuple(notes),
    )


def _why_unlike(read: Sequence[tuple[SessionFiles, SessionTracks]]) -> str:
    """Empty if the answers mean the same for everyone."""
    try:
        for forms in (True, False):
            refuse_unlike([(files.name, its.info) for files, its in read], forms=forms)
    except InputError as error:
        return " ".join(str(error).split())
    labels = {its.target.meaning for _, its in read if its.target}
    if len(labels) > 1 or len({its.info.rating_levels for _, its in read}) > 1:
        return "The label does not mean the same for everyone. Name one group's folders at a time."
    return ""


def _measures(
    layout: StudyLayout, files: Sequence[SessionFiles], unlike: str
) -> tuple[list[PooledMeasure], dict[str, str]]:
    """Those that have values, and by title why the others have none."""
    answers = [] if unlike else [pooled_measure(rule, layout) for rule in _answer_rules(layout)]
    found = [measure for measure in answers if measure.by_session]
    absent = (
        {} if found else {"Rating": unlike or "No probe that samples a place gave a rating or the label."}
    )
    for rule in (measures.PRESS_RULE, *measures.SIGNAL_RULES):
        if (measure := pooled_measure(rule, layout)).by_session:
            found.append(measure)
        elif rule.sensed:
            absent[rule.measure.title] = _why_not_sensed(rule.measure.name, layout.sessions)
    estimates = _estimates(layout, files, unlike)
    if isinstance(estimates, str):
        return found, absent | {measures.ESTIMATE_TITLE: estimates}
    return [*found, estimates], absent


def _answer_rules(layout: StudyLayout) -> Iterator[measures.MeasureRule]:
    sessions = list(layout.sessions.values())
    yield measures.rating_rule(sessions[0].info.rating_levels, sessions[0].info.probe_question)
    if target := next((session.target for session in sessions if session.target), None):
        yield measures.label_rule(target)


def _why_not_sensed(name: str, sessions: Mapping[tuple[str, str], SessionTracks]) -> str:
    sources = {its.source: None for session in sessions.values() for its in session.measures.get(name, ())}
    if not sources:
        return "No sensor that gives it was recorded."
    place = " It also takes the screen's size and place." if name == measures.GAZE else ""
    return f"{', '.join(sources)} gave no usable value of it in 5 s or more of a stimulus.{place}"


def _estimates(layout: StudyLayout, files: Sequence[SessionFiles], unlike: str) -> PooledMeasure | str:
    if layout.study is None:
        return "It is taken from an evaluation that is saved with a study, and these are not of one study."
    if any(session.corrections != NO_CORRECTIONS for session in files):
        return (
            "It is not known whether an evaluation had this --signal or --shift. Put them in the study file."
        )
    recordings: list[Path] = [path for session in files for path in session.paths]
    recordings += filter(Path.exists, (saved_path(part) for session in files for part in session.parts))
    return unlike or held_out_estimates(layout.study, layout.sessions, recordings)


def _directions(
    layout: StudyLayout, pooled: Sequence[PooledMeasure], files: Sequence[SessionFiles]
) -> dict[str, int | None]:
    sessions = layout.sessions.values()
    target = next((session.target for session in sessions if session.target), None)
    is_edugage = all(session.kind == "edugage" for session in files)
    answers = answer_directions(next(iter(sessions)).info, target, layout.study, is_edugage)
    return {one.rule.measure.name: answers.get(one.rule.measure.name, one.rule.harder) for one in pooled}


def _moments(
    layout: StudyLayout, harder: Mapping[str, int | None], curves: Sequence[Curve]
) -> tuple[list[HardMoment], list[HardMoment]]:
    rests = {one.id for one in layout.timelines if layout.shown[one.files[0].stimulus][0].start.baseline}
    return list_moments([curve for curve in curves if curve.timeline not in rests], harder)
