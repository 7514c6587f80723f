"""Keeping apart what was asked or shown differently to different people.

``sessions`` reads what each session presented, ``versions`` gives each thing a mark for its content, and
``history`` names the versions, joining those that the study's ``declarations`` call the same. ``renaming``
puts those names into a recording. Names follow from the whole study, whichever part of it is read.
A session that kept no wording takes no part in this, and ``assuming`` gives it the study file's.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import combinations
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import DATA, JOURNAL, STUDY_FILE, part_number, part_path
from engagekit.core.journal import JournalEntry, read_journal
from engagekit.core.labels import LabelKind, label_sources
from engagekit.core.recording import Recording
from engagekit.core.toml import parse_toml
from engagekit.sync.meaning.declarations import declaration, declared_marks
from engagekit.sync.meaning.history import StudyHistory
from engagekit.sync.meaning.renaming import PartRenamer
from engagekit.sync.meaning.sessions import Presented, presented_in, session_in, sessions_in
from engagekit.sync.meaning.versions import (
    Version,
    asked_versions,
    level_title,
    marker_title,
    named_groups,
    rating_version,
)

_SEPARATELY = "Name one group's folders at a time, such as data/P1 data/P2"
_LEVEL = "the level of "
_STIMULI = "the video ", "the reading ", "the activity "


def tell_versions_apart(recording: Recording, search: str) -> None:
    """Rename, in its events and info, each video and item that meant something else earlier in its study.

    Versions that the study declares the same take the wording and the quiz key of the current one.
    The study's journals are looked through once for all recordings of one ``search``.
    """
    info = recording.info
    if info.videos is None or recording.path is None:  # no study ran it
        return
    folder = _session_folder(recording.path)
    data = folder.parent.parent
    in_study = data.name == DATA
    sessions = _sessions_found(data, search) if in_study else ()
    own, superseded = _own_session(recording, folder)
    if own not in sessions:
        sessions = (*(session for session in sessions if session is not superseded), own)
    source = _source(data.parent / STUDY_FILE) if in_study else ""
    # Files that the study names can change while its own text does not, so each search reads them again.
    today = _today(source, data.parent, search) if _declared(source) else None
    history, current = _history(sessions, source, today)
    renamer = PartRenamer(history, own, recording.part, current)
    recording.events = [renamer.event(event) for event in recording.events]
    recording.problems += renamer.sentences()
    if source and recording.info.probe_question is None and (today := _today(source, data.parent, search)):
        from engagekit.sync.meaning.assuming import with_todays_wording  # loads pydantic

        recording.events = with_todays_wording(recording.events, today, history)


def naming_of(recording: Path, search: str) -> object:
    """All that ``tell_versions_apart`` takes from other sessions, and from files that the study names.

    Names go to the earliest, so a later participant changes this only by changing a name or a wording.
    """
    folder = _session_folder(recording)
    if (data := folder.parent.parent).name != DATA:
        return None
    source, own = _source(data.parent / STUDY_FILE), session_in(folder)
    today = _today(source, data.parent, search) if _declared(source) else None
    history, since_s = _versions_since(_sessions_found(data, search), source, today)
    until_s = math.inf  # for a part that its journal does not tell of, or a session that kept no wording
    if own and own.info.probe_question and 0 < (part_number(recording) or 0) <= len(own.wall_times):
        until_s = max(datetime.fromisoformat(at).timestamp() if at else math.inf for at in own.wall_times)
    elif source:
        today = _today(source, data.parent, search)
    earlier = sorted(version for version, first_s in since_s.items() if first_s <= until_s)
    shown = [(each.version.id, each.name) for each in history.shown_to(folder.parent.name)]
    return earlier, shown, today and (today.info, today.keys)


@lru_cache(maxsize=4)
def _versions_since(
    sessions: tuple[Presented, ...], source: str, today: Presented | None
) -> tuple[StudyHistory, dict[str, float]]:
    """Also each version, with its name and current wording as text, and when its first session began."""
    history, current = _history(sessions, source, today)
    distinct: dict[tuple[object, ...], tuple[str, float]] = {}
    for named in history.entries:
        version, now = named.version, current[named.version.mark]
        key = version.subject, version.holder, version.id, version.mark, named.name, named.marks
        if key not in distinct or named.session.unix_s < distinct[key][1]:
            text = repr((key, now.mark, now.asked, now.correct, now.high_from))
            distinct[key] = text, named.session.unix_s
    return history, dict(distinct.values())


def refuse_unlike(sessions: Sequence[tuple[str, SessionInfo]], *, forms: bool = True) -> None:
    """Raise ``InputError`` if the ratings of these (name, info) differ in meaning.

    Within a study all else has been renamed. Between studies it has not, so one id for two videos is refused
    too, as is one for two items or quizzes. If ``forms`` is False, the only answers that are pooled are those
    that give the label, so no other item counts.
    """
    having: dict[str, dict[tuple[str, ...], list[tuple[str, SessionInfo]]]] = {}
    titles: dict[str, str] = {}
    for name, info in sessions:
        for its, marks in _pooled(info, forms):
            # One id may be a video in one study and pages in another.
            title = titles.setdefault(its.split(" ", 2)[2], its) if its.startswith(_STIMULI) else its
            having.setdefault(title, {}).setdefault(marks, []).append((name, info))
    for title, groups in having.items():
        for one, other in combinations(groups, 2):
            if not set(one) & set(other):
                raise InputError(_refusal(title, groups, one[-1], other[-1]))


def _pooled(info: SessionInfo, forms: bool) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The title and the marks of all that must mean the same in every session."""
    rating = rating_version(info)
    versions = ({rating.title(): (rating.mark,)} if rating else {}) | (info.versions or {})
    for title, marks in versions.items():
        is_level = title.startswith(_LEVEL)  # tables give each as it was recorded
        if (forms and not is_level) or title.startswith(("the probe question", *_STIMULI)):
            yield title, marks
    if not forms and info.label and (source := label_sources(info).get(info.label.source)):
        kind, holder, name = source
        noun = "the score" if kind == "score" else "item"
        if labelling := versions.get(f"{noun} {name} of {holder}"):
            yield f"{noun} {info.label.source}, which gives the label,", labelling
        for title in sorted(_giving(info, kind, holder) & versions.keys()):
            yield f"{title}, which gives the label,", versions[title]


def _giving(info: SessionInfo, kind: LabelKind, holder: str) -> set[str]:
    """The titles of the markers and levels that a label comes from."""
    if kind != "factor":
        return {marker_title(holder)} if kind == "marker" else set()
    rules = info.probe_rules or {}
    markers = {marker_title(probe) for probe, rule in rules.items() if holder in named_groups(rule.match)}
    return markers | {title for title in info.versions or () if title.startswith(level_title(holder))}


def _refusal(
    title: str, groups: dict[tuple[str, ...], list[tuple[str, SessionInfo]]], one: str, other: str
) -> str:
    lines, label = [], title.removeprefix("the ").partition(",")[0]
    for marks, members in groups.items():
        names = ", ".join(dict.fromkeys(name for name, _ in members))
        rating = rating_version(members[0][1])
        if rating and rating.title() == title:
            facts = "; ".join(
                f"{name} {fact}" for name, fact in rating.facts.items() if fact and name != "kind"
            )
            lines.append(f"  {names}: {facts}")
        else:
            lines.append(f"  {names}: version {marks[-1]}")
    if title.startswith(_LEVEL):
        advice = "Each session keeps the level that it ran with, so they can never count as the same."
    elif (line := declaration(label, one, other)) and not title.startswith(("the quiz", "the score")):
        advice = f'Or, if they mean the same, add "{line}" to the list `same` at the top of {STUDY_FILE}.'
    else:
        advice = "With different levels, options, questions or scoring, they can never count as the same."
    what = f"{title[0].upper()}{title[1:]} is not the same for everyone, so their data is not pooled:"
    return "\n".join([what, *lines, f"{_SEPARATELY}. {advice}"])


@lru_cache(maxsize=4)
def _sessions_found(data: Path, search: str) -> tuple[Presented, ...]:
    return sessions_in(data)


def _session_folder(recording: Path) -> Path:
    """A participant's folder may be a link to another disk, and a recording a link into a study."""
    named = recording.absolute().parent
    return named if named.parent.parent.name == DATA else recording.resolve().parent


def _own_session(recording: Recording, folder: Path) -> tuple[Presented, Presented | None]:
    """The recording's session, and the account of it in its folder's journal, if there is one.

    That journal may be missing, or may end where its disk failed. The recording then knows more.
    """
    entries = [JournalEntry(recording.part, event) for event in recording.events]
    recorded, journalled = presented_in(entries, folder), session_in(folder)
    assert recorded  # it has a session_start
    in_place = recording.path and recording.path.name == part_path(folder, recording.part).name
    if journalled is None or not (in_place or recording.info.wall_time in journalled.wall_times):
        return recorded, None
    shown = {(each.video, each.part) for each in journalled.showings}
    has_videos = all((each.video, each.part) in shown for each in recorded.showings)
    if has_videos and all(video in journalled.keys for video in recorded.keys):
        return journalled, journalled
    entries += [entry for entry in read_journal(folder / JOURNAL) if entry.part != recording.part]
    entries.sort(key=lambda entry: entry.part)
    return presented_in(entries, folder) or recorded, journalled


def _source(study_file: Path) -> str:
    """Without a readable study file nothing is declared the same, so versions stay apart."""
    try:
        return study_file.read_text(encoding="utf-8-sig")
    except (OSError, ValueError):
        return ""


@lru_cache(maxsize=4)
def _declared(source: str) -> list[list[str]]:
    declared = []
    with suppress(ValueError, TypeError):
        for line in parse_toml(source).get("same", []):
            with suppress(ValueError):  # the check reports it
                declared.append(declared_marks(str(line)))
    return declared


@lru_cache(maxsize=4)
def _history(
    sessions: tuple[Presented, ...], source: str, today: Presented | None
) -> tuple[StudyHistory, dict[str, Version]]:
    """Also, by mark, the version that stands for all that mean the same: today's, else the last declared."""
    history = StudyHistory(sessions, _declared(source))
    todays = {version.mark: version for version in asked_versions(today)} if today else {}
    known = {named.version.mark: named.version for named in history.entries}
    current = {}
    for named in history.entries:
        latest_first = named.marks[::-1]
        current[named.version.mark] = next(
            versions[mark] for versions in (todays, known) for mark in latest_first if mark in versions
        )
    return history, current


@lru_cache(maxsize=4)
def _today(source: str, folder: Path, search: str) -> Presented | None:
    from engagekit.sync.meaning.assuming import next_session  # loads pydantic

    try:
        return next_session(source, folder)
    except ValueError:
        return None
