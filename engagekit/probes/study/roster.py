"""Changing the roster: giving out ids and playlists, and marking dropouts. ``core.roster`` reads it."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, replace
from pathlib import Path

from filelock import FileLock, Timeout

from engagekit.core.errors import InputError, OutputError, require_version
from engagekit.core.folder import DATA
from engagekit.core.names import NAME_RULE, is_safe_name
from engagekit.core.outputs import rewritten
from engagekit.core.roster import (
    COLUMNS,
    LEVEL_COLUMN,
    ROSTER,
    ROSTER_VERSION,
    RosterEntry,
    find,
    id_key,
    level_key,
    read_roster,
)
from engagekit.core.tables import write_table
from engagekit.core.text import did_you_mean
from engagekit.probes.study.allocation import Allocator, Assignment
from engagekit.probes.study.model import Study

_COUNTER = ".next-id.json"


def clean_id(typed: str) -> str:
    if not is_safe_name(name := typed.strip()):
        raise InputError(f"{typed[:80]!r} cannot be a participant's id, which names a folder. {NAME_RULE}")
    return name


def next_id(folder: Path, without: Collection[str] = ()) -> str:
    """The first person listed who has not started, or else the id after the highest: P07 gives P08."""
    entries = [entry for entry in read_roster(folder) if entry.participant not in without]
    for entry in entries:
        if not (entry.videos or entry.dropout or (folder / DATA / entry.participant).exists()):
            return entry.participant
    return _id_after_highest(folder, entries)


def remember_next_id(folder: Path) -> None:
    """Note the next id before someone is erased, so that theirs, still on paper, is not offered again."""
    following = _id_after_highest(folder, read_roster(folder))
    with rewritten(folder / _COUNTER) as unfinished:
        unfinished.write_text(json.dumps({"v": ROSTER_VERSION, "next": following}), encoding="utf-8")


def _id_after_highest(folder: Path, entries: Sequence[RosterEntry]) -> str:
    names = [(entry.participant, 1) for entry in entries]
    with suppress(OSError, ValueError, KeyError):  # it only improves a suggestion
        noted = json.loads((folder / _COUNTER).read_text(encoding="utf-8"))
        require_version(noted["v"], ROSTER_VERSION, folder / _COUNTER)
        names.append((noted["next"], 0))
    numbered = [
        (int(found[2]) + step, found[1], len(found[2]))
        for name, step in names
        if (found := re.fullmatch(r"(.*?)(\d+)", name))
    ]
    number, prefix, digits = max(numbered, default=(1, "P", 2))
    return f"{prefix}{number:0{digits}}"


def allocate(study: Study, entries: Sequence[RosterEntry], participant: str) -> RosterEntry:
    """A participant's entry as they start, with what they were assigned or what the lowest free slot has."""
    known = find(entries, participant)
    entry = replace(known or RosterEntry(clean_id(participant)), has_started=True)
    if entry.videos and not (study.blocks or study.factors or study.probes):
        return replace(entry, videos=playlist_of(study, entry))
    allocator, given = Allocator(study), _levels_in_playlist(study, entry) | levels_of(study, entry)
    slot = entry.slot or _free_slot(
        allocator, [e for e in entries if not e.dropout], entry.participant, given
    )
    dealt = allocator.assignment(slot, given)
    levels = {**entry.levels, **{level_key(factor): level for factor, level in dealt.levels.items()}}
    allocated = replace(entry, slot=slot, videos=playlist_of(study, entry) or dealt.playlist, levels=levels)
    if not (known and known.should_have_data) and (why := contradiction_in(study, allocated)):
        raise InputError(why)
    return allocated


def _levels_in_playlist(study: Study, entry: RosterEntry) -> dict[str, str]:
    """Someone who was given the stimuli of one group by hand is in that group."""
    conditions = [study.stimulus(name).only for name in playlist_of(study, entry)]
    levels = {}
    for factor in (factor for factor in study.factors if factor.assign == "between"):
        fitting = [
            each for each in factor.levels if all(each in c.get(factor.id, [each]) for c in conditions)
        ]
        if len(fitting) == 1:
            levels[factor.id] = fitting[0]
    return levels


def contradiction_in(study: Study, entry: RosterEntry) -> str:
    """Why an entry's stimuli cannot be those of its groups. Empty if they can."""
    for factor, level in levels_of(study, entry).items():
        for name in playlist_of(study, entry):
            if level not in (wanted := study.stimulus(name).only.get(factor, [level])):
                return (
                    f"{study.folder / ROSTER} gives {entry.participant} the {factor} {level!r}, but also "
                    f"{name!r}, which is only for {' or '.join(map(repr, wanted))}. Correct one of the two."
                )
    return ""


def _free_slot(
    allocator: Allocator, active: Sequence[RosterEntry], own: str, levels: Mapping[str, str]
) -> int:
    """The lowest that has these levels. Someone else with videos but no slot fills one with those videos."""
    taken = {entry.slot for entry in active}
    unslotted = [list(map(id_key, e.videos)) for e in active if not e.slot and e.participant != own]
    slot = 0
    while True:
        slot += 1
        if slot in taken or not levels.items() <= (dealt := allocator.assignment(slot)).levels.items():
            continue
        playlist = list(map(id_key, dealt.playlist))
        if not playlist or playlist not in unslotted:
            return slot
        unslotted.remove(playlist)


def assignment_of(study: Study, entry: RosterEntry) -> Assignment:
    """For an entry that ``allocate`` gave."""
    return Assignment(playlist_of(study, entry), entry.slot, levels_of(study, entry))


def playlist_of(study: Study, entry: RosterEntry) -> tuple[str, ...]:
    """The entry's stimuli as the study spells them."""
    known = {id_key(stimulus.id): stimulus.id for stimulus in study.stimuli}
    for name in entry.videos:
        if id_key(name) not in known:
            raise InputError(
                f"{study.folder / ROSTER} gives {entry.participant} the stimulus {name!r}, which the study "
                f"does not have. {did_you_mean(name, known.values())} Restore that id, or correct the roster."
            )
    return tuple(known[id_key(name)] for name in entry.videos)


def levels_of(study: Study, entry: RosterEntry) -> dict[str, str]:
    """The entry's levels of the between factors as the study spells them, as far as it has any."""
    levels = {}
    for factor in study.factors:
        if factor.assign == "between" and (written := entry.levels.get(level_key(factor.id))):
            known = {id_key(level): level for level in factor.levels}
            if id_key(written) not in known:
                raise InputError(
                    f"{study.folder / ROSTER} gives {entry.participant} the {factor.id} {written!r}, which "
                    f"the study does not have. {did_you_mean(written, factor.levels)} Restore that level, or "
                    "correct the roster."
                )
            levels[factor.id] = known[id_key(written)]
        elif factor.assign == "between" and entry.videos and (old := _column_without_factor(study, entry)):
            raise InputError(
                f"{study.folder / ROSTER} gives {entry.participant} a group under {LEVEL_COLUMN}{old}, but "
                f"none for {factor.id}. If the factor was renamed, restore its id. If it is new, fill in a "
                f"column {LEVEL_COLUMN}{level_key(factor.id)}."
            )
    return levels


def _column_without_factor(study: Study, entry: RosterEntry) -> str:
    known = {level_key(factor.id) for factor in study.factors}
    return next((name for name, level in entry.levels.items() if level and name not in known), "")


def preview(study: Study, participant: str) -> RosterEntry:
    """What ``enrol`` would give, without storing anything."""
    return allocate(study, read_roster(study.folder), participant)


def enrol(study: Study, participant: str) -> RosterEntry:
    """Give a participant their playlist, for good. Doing so again changes nothing."""
    with editing(study.folder) as entries:
        entry = allocate(study, entries, participant)
        _replace_or_add(entries, entry)
    return entry


def set_dropout(folder: Path, participant: str, dropout: bool = True) -> None:
    with editing(folder) as entries:
        if (entry := find(entries, participant)) is None:
            raise InputError(f"{folder} has no participant {participant!r}. Check the id.")
        _replace_or_add(entries, replace(entry, dropout=dropout))


def remove(folder: Path, participant: str) -> None:
    """Take someone off the roster, which frees their slot. Their data is not touched."""
    with editing(folder) as entries:
        entries[:] = [entry for entry in entries if id_key(entry.participant) != id_key(participant)]


@contextmanager
def editing(folder: Path) -> Iterator[list[RosterEntry]]:
    """The roster as a list to change, held against other copies of the app and saved if it changed."""
    try:
        with FileLock(folder / ".roster.lock", timeout=20):
            before = read_roster(folder)
            yield (entries := list(before))
            if list(map(astuple, entries)) != list(map(astuple, before)):
                _write(folder / ROSTER, entries)
    except Timeout as error:
        raise OutputError(f"Another copy of engagekit is holding {folder / ROSTER}. Close it.") from error


def _replace_or_add(entries: list[RosterEntry], entry: RosterEntry) -> None:
    if old := find(entries, entry.participant):
        entries[entries.index(old)] = entry
    else:
        entries.append(entry)


def _write(path: Path, entries: Sequence[RosterEntry]) -> None:
    import pandas as pd

    def started(entry: RosterEntry) -> bool:
        """Their folder may be a link to a drive that is away."""
        return entry.has_started or os.path.lexists(path.parent / DATA / entry.participant)

    extra = list(dict.fromkeys(name for entry in entries for name in entry.extra))
    factors = list(dict.fromkeys(name for entry in entries for name in entry.levels))
    headings = [*COLUMNS, *(LEVEL_COLUMN + name for name in factors), *extra, "version", "has_started"]
    rows = [
        [e.participant, str(e.slot or ""), " ".join(e.videos), "yes" if e.dropout else "", e.note]
        + [e.levels.get(name, "") for name in factors]
        + [e.extra.get(name, "") for name in extra]
        + [str(ROSTER_VERSION), "yes" if started(e) else ""]
        for e in entries
    ]
    with rewritten(path) as unfinished:
        write_table(pd.DataFrame(rows, columns=headings), unfinished)
