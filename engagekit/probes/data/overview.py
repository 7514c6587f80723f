"""A study at a glance: who is done, and which sensor is failing for whom."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from engagekit.analysis.overview import SensorShare, sensor_shares
from engagekit.analysis.report.digest import Digest, digest_session, labelled
from engagekit.analysis.session_cache import map_cached
from engagekit.core.errors import InputError
from engagekit.core.folder import JOURNAL, session_folders
from engagekit.core.journal import journal_events
from engagekit.core.progress import Progress, no_progress
from engagekit.core.roster import RosterEntry, id_key, level_key, read_roster
from engagekit.probes.session.status import SessionState, count_probes, participant_status
from engagekit.probes.session.store import folder_of
from engagekit.probes.study.file import load_study, study_file
from engagekit.probes.study.model import Study
from engagekit.sync.inputs import find_sessions, merged_notes


@dataclass(frozen=True, slots=True)
class PersonOverview:
    participant: str
    state: SessionState
    summary: str
    """The state in words, as the roster shows it."""
    dropout: bool
    """As the roster has it."""
    simulated: bool
    sessions_done: int
    sessions_due: int
    conditions: Mapping[str, str]
    """The level of each between factor."""
    probes_answered: int
    """Over all their sessions, without the practice and the probes that ask nothing."""
    probes_asked: int
    sensors: Mapping[str, SensorShare]
    """Empty until they have a recording that can be read."""


@dataclass(frozen=True, slots=True)
class StudyOverview:
    people: tuple[PersonOverview, ...]
    """In the order of the roster."""
    sensors: tuple[str, ...]
    """All that anyone wore."""
    failures: tuple[str, ...]
    """The people, sessions and parts that are missing or could not be read."""
    notes: tuple[str, ...]
    """What was repaired, left out or kept apart."""


def study_overview(study: Path | str, progress: Progress = no_progress) -> StudyOverview:
    """How far each person in the roster has come, and how much of each sensor's time is usable.

    Args:
        study: The study's folder or file. It need not have any recordings yet.
        progress: Called with ``(done, total, what)`` while sessions are read, which is done once for each.
    """
    loaded = load_study(study_file(Path(study)), draft=True)
    digests, failures, notes = _digests(loaded.folder, progress)
    shares = {id_key(who): theirs for who, theirs in sensor_shares(digests).items()}
    people = tuple(
        _person(loaded, entry, shares.get(id_key(entry.participant), {}))
        for entry in read_roster(loaded.folder)
    )
    sensors = dict.fromkeys(name for theirs in shares.values() for name in theirs)
    notes += merged_notes(
        (label, problem)
        for label, digest in labelled(digests)
        for part in digest.parts
        for problem in part.problems
    )
    return StudyOverview(people, tuple(sensors), tuple(failures), tuple(notes))


def _digests(study: Path, progress: Progress) -> tuple[list[Digest], list[str], list[str]]:
    """With the failures and the notes. The roster is worth showing even if no session can be read."""
    failures: list[str] = []
    try:
        found = find_sessions([study])
        failures += found.failures
        digests = [digest for _, digest in map_cached(digest_session, found, failures, progress=progress)]
    except InputError as error:
        began = session_folders(study) or any(entry.should_have_data for entry in read_roster(study))
        return [], failures or (str(error).splitlines() if began else []), []
    return digests, failures, found.notes


def _person(study: Study, entry: RosterEntry, sensors: Mapping[str, SensorShare]) -> PersonOverview:
    status = participant_status(study.folder, entry.participant, study)
    counts = [
        count_probes(journal_events(folder_of(study.folder, entry.participant, visit.number) / JOURNAL))
        for visit in status.visits
    ]
    levels = {factor.id: entry.levels.get(level_key(factor.id)) for factor in study.factors}
    return PersonOverview(
        entry.participant,
        status.state,
        status.summary,
        entry.dropout,
        status.simulated,
        sum(visit.over for visit in status.visits),
        max(len(study.visits), len(status.visits)),
        {factor: level for factor, level in levels.items() if level},
        sum(count.answered for count in counts),
        sum(count.asked for count in counts),
        sensors,
    )
