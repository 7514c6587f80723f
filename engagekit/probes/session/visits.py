"""A participant's several sessions: which one is due, and whether today is its day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from engagekit.core.design import SessionEntry
from engagekit.core.event_kinds import Consent, SessionEnd, SessionInfo
from engagekit.core.events import Event, last_of
from engagekit.core.folder import DATA, JOURNAL, STUDY_AS_RUN, part_paths
from engagekit.core.journal import read_journal
from engagekit.core.text import counted
from engagekit.probes.data.sessions import TRUTH, sessions_in
from engagekit.probes.session.store import CHECKSUMS, assignment_in
from engagekit.probes.study.allocation import Assignment
from engagekit.probes.study.model import Study

_MOST_DAYS = 36_500
"""A study may write any large number for "no limit", but a date has one."""


@dataclass(frozen=True, slots=True)
class Visit:
    """A session that has begun."""

    number: int
    info: SessionInfo
    """As its latest part was opened."""
    over: bool
    checked: bool
    """Its end check has passed, or it was simulated or copied in and needs none."""
    consent: Consent | None

    @property
    def day(self) -> date | None:
        return _day_of(self.info)


def _day_of(info: SessionInfo) -> date | None:
    """By the lab's calendar."""
    return datetime.fromisoformat(info.wall_time).date() if info.wall_time else None


def local_time() -> datetime:
    return datetime.now(UTC).astimezone()


def visits_of(study_folder: Path, participant: str) -> list[Visit]:
    """In order."""
    numbered = (each for each in sessions_in(study_folder / DATA / participant) if each.name.isdecimal())
    return sorted(filter(None, map(_visit_in, numbered)), key=lambda visit: visit.number)


def _visit_in(folder: Path) -> Visit | None:
    entries = read_journal(folder / JOURNAL, (SessionInfo.kind, SessionEnd.kind, Consent.kind))
    if not entries and not part_paths(folder):
        return None
    events = [entry.event for entry in entries]
    run_here = (folder / STUDY_AS_RUN).exists() and not (folder / TRUTH).exists()
    finished = bool(events) and events[-1].fields == SessionEnd("finished")
    return Visit(
        int(folder.name),
        last_of(events, SessionInfo) or SessionInfo(),
        over=finished or not run_here,
        checked=(folder / CHECKSUMS).exists() or not run_here,
        consent=last_of(events, Consent),
    )


def due_number(visits: list[Visit], planned: int) -> int:
    """An unfinished session, or else the next. After the last: one that lacks its end check, or the last.

    So a backup drive that is away never keeps a participant from their next session.
    """
    if not visits:
        return 1
    latest = visits[-1]
    if not latest.over:
        return latest.number
    if latest.number < planned:
        return latest.number + 1
    return next(iter(unchecked(visits)), latest.number)


def unchecked(visits: Iterable[Visit]) -> list[int]:
    return [visit.number for visit in visits if visit.over and not visit.checked]


def days_asked(entry: SessionEntry) -> str:
    least, most = entry.after_days
    return counted(most, "day") if least == most else f"{least} to {most} days"


def days_ago(day: date, today: date) -> str:
    days = (today - day).days
    if days < 0:
        return f"dated {day}, which is after today by this computer's clock"
    return {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")


def why_not_today(entry: SessionEntry, number: int, last_day: date | None, today: date) -> str:
    """Empty if session ``number`` may begin, when the one before it was on ``last_day``."""
    if number == 1 or not entry.after_days:
        return ""
    asked = f"Session {number} should follow it by {days_asked(entry)}."
    if last_day is None:
        return f"The date of session {number - 1} is not known. {asked}"
    least, most = entry.after_days
    in_range = least <= (today - last_day).days <= most
    return "" if in_range else f"Session {number - 1} was {days_ago(last_day, today)}. {asked}"


def doubts_about(study: Study, visits: list[Visit], assignment: Assignment, today: date) -> list[str]:
    """Reasons not to begin the session that follows ``visits``. ``assignment`` is the roster's."""
    if not visits or (last := visits[-1]).number >= len(study.visits):
        return []
    doubts = [why_not_today(study.visits[last.number], last.number + 1, last.day, today)]
    had = assignment_in(last.info)
    if had and (had.slot, had.levels) != (assignment.slot, assignment.levels):
        doubts.append(
            f"The roster no longer gives this participant the slot and conditions of session {last.number}. "
            "Unless that is meant, restore their row in roster.csv."
        )
    return [doubt for doubt in doubts if doubt]


def next_session_text(study: Study, number: int, info: SessionInfo) -> str:
    """When the one after session ``number`` is due. Empty after the last."""
    if number >= len(study.visits):
        return ""
    if not ((after_days := study.visits[number].after_days) and (day := _day_of(info))):
        return f"Session {number + 1} is still to come."
    first, last = (f"{day + timedelta(min(days, _MOST_DAYS)):%a %Y-%m-%d}" for days in after_days)
    return f"Session {number + 1} is due " + (f"on {first}." if first == last else f"from {first} to {last}.")


def declined_opt_ins(study: Study, visits: Iterable[Visit], events: Iterable[Event] = ()) -> list[str]:
    """In the study's words. Consent is given once, in ``events`` or in an earlier session."""
    consent = last_of(events, Consent) or next((visit.consent for visit in visits if visit.consent), None)
    texts = {opt_in.id: opt_in.text for opt_in in study.opt_ins}
    choices = (consent and consent.opt_ins) or {}
    return [texts.get(name) or name for name, agreed in choices.items() if not agreed]
