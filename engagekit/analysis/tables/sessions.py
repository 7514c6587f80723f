"""One session boiled down to its rows, so that a study's signals are never in memory together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from engagekit.analysis.tables import signals
from engagekit.analysis.tables.columns import Cells
from engagekit.analysis.tables.forms import FilledForm, forms_in
from engagekit.analysis.tables.places import ShownStimulus, level_cells, stimuli_shown
from engagekit.analysis.tables.probes import ProbeRow, probe_rows, summary_cells
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import Consent, SessionEnd, SessionInfo
from engagekit.core.events import all_of, last_of
from engagekit.core.folder import JOURNAL
from engagekit.core.labels import Target, target_of
from engagekit.core.recording import Recording
from engagekit.core.roster import find, listed_in_roster
from engagekit.sync.formats.writer import is_dropout
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.reading import read_parts
from engagekit.sync.windows import Modality
from engagekit.sync.windows.labelled import window_before
from engagekit.sync.windows.placing import CutOptions, place_windows
from engagekit.sync.windows.relabelling import info_with_todays_label


@dataclass(slots=True)
class TrialRow:
    cells: Cells
    usable: dict[Modality, float] | None
    """None if it played too briefly to be judged."""


@dataclass(slots=True)
class SessionRows:
    name: str
    info: SessionInfo
    target: Target | None
    """None if the session cannot give the study's label."""
    cells: Cells
    """What all its rows share."""
    finished: bool
    probes: list[ProbeRow]
    forms: list[FilledForm]
    trials: list[TrialRow]
    rest: signals.Measurements | None
    opt_ins: dict[str, bool]
    notes: list[str]


def read_rows(session: SessionFiles) -> SessionRows:
    parts = read_parts(session)
    if not any(part.events for part in parts):
        raise InputError(
            "No study ran this recording, so it has no rows. Use `windows` and `features` for it."
        )
    first = next((part for part in parts if part.session_info), parts[0])
    notes = [problem for part in parts for problem in part.problems]
    if session.study and session.kind == "xdf" and not any(part.journals for part in session.parts):
        notes.append(f"Its {JOURNAL} is missing, and with it all questionnaires, quizzes and typed text.")
    info, target = first.info, None
    try:
        info = info_with_todays_label(first, notes, session.study)
        target = target_of(info)
    except InputError as error:  # its answers and signals are still worth having
        notes.append(f"It has no label. {error}")
    if info.slot is None and session.study:
        info = replace(info, slot=_slot_in_roster(session.study, first.participant))
    seconds, stimuli = CutOptions().seconds_for(first), stimuli_shown(parts)
    probes = probe_rows(parts, info, target, list(stimuli.values()))
    labelled = place_windows(parts, info, CutOptions(), []) if target else [[] for _ in parts]
    for part, places in zip(parts, labelled, strict=True):
        _add_windows(part, probes, {place.name for place in places}, seconds, notes)
    events = [event for part in parts for event in part.events]
    end, simulated, dropout = last_of(events, SessionEnd), session_is_simulated(parts), is_dropout(parts)
    return SessionRows(
        session.name,
        info,
        target,
        {
            "participant": first.participant,
            "session": first.session,
            "dropout": dropout,
            "simulated": simulated,
        },
        end.outcome == "finished" if end else info.videos is None and not dropout,  # EduGage logs no end
        probes,
        forms_in(parts, info, stimuli),
        [_trial(whole, parts, info, probes, seconds, notes) for whole in stimuli.values()],
        signals.measure_rest(parts, seconds),
        {name: agreed for each in all_of(events, Consent) for name, agreed in (each.opt_ins or {}).items()},
        notes,
    )


def _slot_in_roster(study: Path, participant: str) -> int | None:
    """Sessions of the first release do not say theirs."""
    try:
        entry = find(listed_in_roster(study), participant)
    except (InputError, OSError):  # finding the sessions has named what is wrong with it
        return None
    return entry.slot if entry else None


def _add_windows(
    part: Recording, probes: Sequence[ProbeRow], labelled: set[str], seconds: float, notes: list[str]
) -> None:
    """Every probe outside the practice is measured, whether or not it gives the label."""
    rows = [
        (row, window_before(row.probe, row.shown)) for row in probes if row.shown and row.part == part.part
    ]
    if not rows:
        return
    piece = signals.cut_places(part, [place for _, place in rows], seconds, notes)
    for (row, place), name, window in zip(
        rows, piece.columns["window_id"], signals.measure(piece), strict=True
    ):
        row.window = window
        row.cells |= {"window_id": name if place.name in labelled else None, "window_s": seconds}


def _trial(
    whole: ShownStimulus,
    parts: Sequence[Recording],
    info: SessionInfo,
    probes: list[ProbeRow],
    seconds: float,
    notes: list[str],
) -> TrialRow:
    by_number, windows, usable = {part.part: part for part in parts}, 0, Counter[Modality]()
    for number, shown in whole.pieces:
        count, its = signals.judge_showing(by_number[number], shown, seconds, notes)
        windows += count
        usable.update(its)
    number, first = whole.pieces[0]
    playing = [stretch for _, shown in whole.pieces for stretch in shown.playing]
    keys = {name for name, rule in (info.probe_rules or {}).items() if rule.on == "key"}
    own = [row for row in probes if row.cells.get("showing") == first.step]
    cells = whole.cells() | level_cells(info, whole.levels)
    cells |= summary_cells(own, listened=not keys.isdisjoint(whole.start.probes or ()))
    cells |= {
        "part": number,
        "trial": whole.number,
        "baseline": whole.start.baseline,
        "onset_s": first.playing[0].start_s if first.playing else None,
        "duration_s": sum(stretch.end_s - stretch.start_s for stretch in playing),
        "completed": whole.completed,
    }
    return TrialRow(cells, {modality: n / windows for modality, n in usable.items()} if windows else None)
