"""How far each participant has come, read from the journals alone, and what starting one would do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import Answer, ProbeShown, SessionInfo, StepStart
from engagekit.core.events import all_of, last_of
from engagekit.core.folder import DATA, JOURNAL, STUDY_AS_RUN, part_paths, session_folder
from engagekit.core.journal import journal_events, read_journal
from engagekit.core.roster import RosterEntry, find, id_key, read_roster
from engagekit.core.text import in_natural_order, natural_key
from engagekit.probes.session.flow import rebuild
from engagekit.probes.session.store import CHECKSUMS, folder_of, is_locked
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import allocate, next_id

SessionState = Literal["new", "running", "interrupted", "aborted", "finished"]


@dataclass(frozen=True, slots=True)
class Status:
    state: SessionState
    summary: str
    answered: int = 0
    probes: int = 0
    simulated: bool = False

    @property
    def resumable(self) -> bool:
        return self.state in {"interrupted", "aborted"}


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
        people = self.counting(simulate)
        waiting = [e.participant for e, status in people if status.state == "interrupted" and not e.dropout]
        return waiting[-1] if waiting else self.next_ids[simulate]

    def preview_start(self, study: Study, typed: str, simulate: bool) -> StartPreview:
        """Which playlist the typed id would get, or why it deserves a second look."""
        if not typed.strip():
            return StartPreview()
        people = self.counting(simulate)
        try:
            entry = allocate(study, [other for other, _ in people], typed)
        except EngagekitError as error:
            return StartPreview(str(error), "bad")
        statuses = {other.participant: status for other, status in people}
        status = statuses.pop(entry.participant, Status("new", "Not started"))
        if status.state != "new":
            return StartPreview(
                f"{entry.participant} has been here already. {status.summary}.", "warn", status
            )
        for name in statuses:
            if natural_key(name.casefold()) == natural_key(entry.participant.casefold()):  # P1 and p01
                return StartPreview(f"This would be a new participant. Did you mean {name}?", "warn", status)
        text = f"Slot {entry.slot}: {', '.join(entry.videos)}"
        if find([other for other, theirs in self.people if theirs.simulated], typed):
            text += f". {entry.participant} was a rehearsal: tick the box to go back to it."
        return StartPreview(text, "muted", status)


NOBODY = Attendance([], {True: "", False: ""})


def read_attendance(folder: Path) -> Attendance:
    people = [(entry, participant_status(folder, entry.participant)) for entry in read_roster(folder)]
    rehearsed = [entry.participant for entry, status in people if status.simulated]
    return Attendance(people, {True: next_id(folder), False: next_id(folder, rehearsed)})


def recordings_of(study_folder: Path, participant: str) -> list[Path]:
    sessions = in_natural_order(path.name for path in (study_folder / DATA / participant).glob("*"))
    return [part for name in sessions for part in part_paths(session_folder(study_folder, participant, name))]


def recorded_distance_cm(study_folder: Path, participant: str, simulated: bool) -> int | None:
    """What the participant's session last stored, with 0 for unknown. None if it has not begun."""
    for folder in (study_folder / DATA).glob("*"):
        if folder.is_dir() and id_key(folder.name) == id_key(participant):
            info = last_of(journal_events(folder_of(study_folder, folder.name) / JOURNAL), SessionInfo)
            if info and info.simulated == simulated:
                return round(100 * (info.viewing_distance_m or 0))
    return None


def participant_status(study_folder: Path, participant: str) -> Status:
    folder = folder_of(study_folder, participant)
    entries = read_journal(folder / JOURNAL)
    events = [entry.event for entry in entries]
    if not events and not part_paths(folder):
        return Status("new", "Not started")
    info, step = last_of(events, SessionInfo) or SessionInfo(), last_of(events, StepStart)
    asked = {(probe.video, probe.probe_index) for probe in all_of(events, ProbeShown) if not probe.practice}
    answered = len(asked & {(answer.video, answer.probe_index) for answer in all_of(events, Answer)})
    probes = len(asked) if info.probes is None else info.probes
    place = f"“{step.title}”" if step else "the start"
    outcome = rebuild(entries).outcome

    def status(state: SessionState, words: str) -> Status:
        return Status(state, f"{words}; {answered} of {probes} probes", answered, probes, info.simulated)

    if is_locked(folder):
        return status("running", f"Running {place}")
    if not (folder / STUDY_AS_RUN).exists():  # simulated or copied in: there is nothing to resume
        return status("finished", "Finished")
    if outcome == "finished":
        if (folder / CHECKSUMS).exists():
            return status("finished", "Finished")
        return status("interrupted", "Finished, but not yet checked and backed up")
    if outcome == "stopped":
        return status("aborted", f"Stopped at {place}")
    return status("interrupted", f"Interrupted at {place}")
