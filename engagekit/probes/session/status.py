"""How far each participant has come, read from the journals alone, and what starting one would do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import Answer, ProbeShown, ProbeStamp, SessionInfo, StepStart
from engagekit.core.events import Event, all_of, last_of
from engagekit.core.folder import DATA, JOURNAL, part_paths, session_folder
from engagekit.core.journal import JournalEntry, read_journal
from engagekit.core.roster import RosterEntry, find, id_key, read_roster
from engagekit.core.text import counted, in_natural_order, natural_key
from engagekit.probes.session.conditions import has_conditions, neutral_title
from engagekit.probes.session.flow import rebuild
from engagekit.probes.session.store import folder_of, is_locked
from engagekit.probes.session.visits import (
    Visit,
    days_ago,
    declined_opt_ins,
    due_number,
    unchecked,
    visits_of,
    why_not_today,
)
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import allocate, next_id

SessionState = Literal["new", "running", "interrupted", "aborted", "returning", "finished"]
"""``returning``: a session is finished, and another is still to come."""


@dataclass(frozen=True, slots=True)
class ProbeCount:
    """Without the practice. A probe that was shown again after a crash counts once."""

    answered: int
    asked: int
    planned: int | None
    """Of those that ask something. None if it depends on how the session goes."""
    stamped: int
    """Key presses, markers and other probes that ask nothing."""

    def words(self, verb: str = "") -> str:
        """Empty for a session without probes."""
        parts = []
        if total := self.asked if self.planned is None else self.planned:
            parts.append(f"{self.answered} of {total} probes {verb}".strip())
        if self.stamped:
            parts.append(f"{counted(self.stamped, 'moment')} marked")
        return ", ".join(parts)


def count_probes(events: Sequence[Event]) -> ProbeCount:
    """``events`` are those of a whole session."""
    asked = {(each.video, each.probe_index) for each in all_of(events, ProbeShown) if not each.practice}
    stamped = {(each.video, each.probe_index) for each in all_of(events, ProbeStamp) if not each.practice}
    answered = asked & {(answer.video, answer.probe_index) for answer in all_of(events, Answer)}
    planned = (last_of(events, SessionInfo) or SessionInfo()).probes
    to_ask = None if planned is None else max(planned - len(stamped), len(answered))
    return ProbeCount(len(answered), len(asked - (stamped - answered)), to_ask, len(stamped))


@dataclass(frozen=True, slots=True)
class Status:
    state: SessionState
    summary: str
    answered: int = 0
    """Probes, in the latest session."""
    simulated: bool = False
    number: int = 1
    """The session that is due, or else the last."""
    visits: Sequence[Visit] = ()

    @property
    def resumable(self) -> bool:
        return self.state in {"interrupted", "aborted"}

    @property
    def was_cut_off(self) -> bool:
        """By a crash, with steps still to do."""
        return self.state == "interrupted" and not self.visits[-1].over


@dataclass(frozen=True, slots=True)
class StartPreview:
    """What to tell an operator who is about to press Start."""

    text: str = ""
    severity: Literal["muted", "warn", "bad"] = "muted"
    status: Status | None = None
    """That of the participant who would start; None if nobody can."""


@dataclass(frozen=True, slots=True)
class Attendance:
    people: list[tuple[RosterEntry, Status]]
    next_ids: dict[bool, str]
    """The next unused id, for a rehearsal (True) and for a real session."""

    def counting(self, simulate: bool) -> list[tuple[RosterEntry, Status]]:
        """Rehearsals give up their ids and playlists to the first real session."""
        return [(entry, status) for entry, status in self.people if simulate or not status.simulated]

    def suggestion(self, simulate: bool) -> str:
        """Whoever a crash interrupted, or else the next new participant."""
        return self.cut_off(simulate) or self.next_ids[simulate]

    def cut_off(self, simulate: bool) -> str:
        """The last in the roster whom a crash interrupted. Empty if there is nobody."""
        people = self.counting(simulate)
        waiting = [e.participant for e, status in people if status.was_cut_off and not e.dropout]
        return waiting[-1] if waiting else ""

    def preview_start(
        self, study: Study, typed: str, simulate: bool, today: date, *, revealed: bool
    ) -> StartPreview:
        """What the typed id would get, or why it deserves a second look. Conditions only if ``revealed``."""
        if not typed.strip():
            return StartPreview()
        people = self.counting(simulate)
        try:
            entry = allocate(study, [other for other, _ in people], typed)
        except EngagekitError as error:
            return StartPreview(str(error), "bad")
        statuses = {other.participant: status for other, status in people}
        status = statuses.pop(entry.participant, Status("new", "Not started"))
        if status.state == "returning":
            return _preview_return(study, entry, status, today)
        if status.state != "new":
            return StartPreview(
                f"{entry.participant} has been here already. {status.summary}.", "warn", status
            )
        for name in statuses:
            if natural_key(name.casefold()) == natural_key(entry.participant.casefold()):  # P1 and p01
                return StartPreview(f"This would be a new participant. Did you mean {name}?", "warn", status)
        text = f"Slot {entry.slot}: {assignment_text(entry)}"
        if has_conditions(study) and not revealed:
            text = f"{entry.participant} is a new participant"
        if len(study.visits) > 1:
            text += f". Session 1 of {len(study.visits)}"
        if find([other for other, theirs in self.people if theirs.simulated], typed):
            text += f". {entry.participant} was a rehearsal: tick the box to go back to it."
        return StartPreview(text, "muted", status)


def _preview_return(study: Study, entry: RosterEntry, status: Status, today: date) -> StartPreview:
    number, last = status.number, status.visits[-1]
    doubt = why_not_today(study.visits[number - 1], number, last.day, today)
    when = doubt or (f"Session {last.number} was {days_ago(last.day, today)}." if last.day else "")
    sentences = [f"{entry.participant} is back for session {number} of {len(study.visits)}.", when]
    if entry.dropout:
        sentences.append("Starting takes their dropout mark away.")
    sentences += [f"Declined: {text}" for text in declined_opt_ins(study, status.visits)]
    return StartPreview(" ".join(filter(None, sentences)), "warn" if doubt else "muted", status)


def assignment_text(entry: RosterEntry) -> str:
    levels = ", ".join(f"{factor}: {level}" for factor, level in entry.levels.items() if level)
    return " · ".join(filter(None, [levels, ", ".join(entry.videos)]))


NOBODY = Attendance([], {True: "", False: ""})


def read_attendance(study: Study) -> Attendance:
    folder = study.folder
    people = [(entry, participant_status(folder, entry.participant, study)) for entry in read_roster(folder)]
    rehearsed = [entry.participant for entry, status in people if status.simulated]
    return Attendance(people, {True: next_id(folder), False: next_id(folder, rehearsed)})


def recordings_of(study_folder: Path, participant: str) -> list[Path]:
    sessions = in_natural_order(path.name for path in (study_folder / DATA / participant).glob("*"))
    return [part for name in sessions for part in part_paths(session_folder(study_folder, participant, name))]


def recorded_distance_cm(study_folder: Path, participant: str, simulated: bool) -> int | None:
    """What the participant's unfinished session stored, with 0 for unknown. None if they have none."""
    for folder in (study_folder / DATA).glob("*"):
        if folder.is_dir() and id_key(folder.name) == id_key(participant):
            for visit in visits_of(study_folder, folder.name)[-1:]:
                if not visit.over and visit.info.simulated == simulated:
                    return round(100 * (visit.info.viewing_distance_m or 0))
    return None


def participant_status(study_folder: Path, participant: str, study: Study | None = None) -> Status:
    """Without the ``study``, no session is expected beyond those that have begun."""
    if not (visits := visits_of(study_folder, participant)):
        return Status("new", "Not started")
    latest = visits[-1]
    planned = max(latest.number, len(study.visits) if study else 1)
    folder = folder_of(study_folder, participant, latest.number)
    entries = read_journal(folder / JOURNAL)
    probes = count_probes([entry.event for entry in entries])
    state, summary = _progress(folder, entries, latest, conceal=bool(study and has_conditions(study)))
    summary += f"; {probes.words()}" if probes.words() else ""
    status = Status(
        state, summary, probes.answered, latest.info.simulated, due_number(visits, planned), visits
    )
    if planned == 1:
        return status
    summary = f"Session {latest.number} of {planned}: {summary[0].lower()}{summary[1:]}"
    if earlier := unchecked(visits[:-1]):
        summary += f"; session {earlier[0]} is not yet checked and backed up"
    if state != "running" and status.number != latest.number:
        state = "returning" if status.number > latest.number else "interrupted"
    return replace(status, state=state, summary=summary)


def _progress(
    folder: Path, entries: Sequence[JournalEntry], visit: Visit, *, conceal: bool
) -> tuple[SessionState, str]:
    place = "the start"
    if step := last_of((entry.event for entry in entries), StepStart):
        place = f"“{neutral_title(step.step, step.title) if conceal else step.title}”"
    if is_locked(folder):
        return "running", f"Running {place}"
    if visit.over and visit.checked:
        return "finished", "Finished"
    if visit.over:
        return "interrupted", "Finished, but not yet checked and backed up"
    if rebuild(entries).outcome == "stopped":
        return "aborted", f"Stopped at {place}"
    return "interrupted", f"Interrupted at {place}"
