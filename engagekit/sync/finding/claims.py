"""The recordings that one folder should hold, by its journal and its files, and where each may be."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engagekit.core.event_kinds import SessionEnd, SessionInfo
from engagekit.core.folder import JOURNAL, part_number, part_path, part_paths
from engagekit.core.journal import JournalEntry, read_journal
from engagekit.core.ledger import find_strays
from engagekit.core.origin import Origin
from engagekit.core.renames import corrected_id
from engagekit.sync.finding.files import study_of
from engagekit.sync.finding.peeking import ends_cleanly, opening_of

_RESCUED = re.compile(r"rescued\.part-\d+\.xdf")
"""How a backup names the second half of a part that is in two files."""


@dataclass(slots=True, eq=False)
class Claim:
    """One recording that there should be."""

    folder: Path
    number: int | None = None
    """Of the part, if the folder is its session's."""
    opening: SessionInfo | None = None
    files: list[Path] = field(default_factory=list)
    """Those that hold it, the session's own first."""
    rescued: list[Path] = field(default_factory=list)
    """Those written elsewhere after the study's disk had failed."""
    out_of_reach: list[Path] = field(default_factory=list)
    """Where it was rescued to, if the study's file is cut and that place is gone."""
    journals: tuple[Path, ...] = ()
    in_journal: bool = False
    origin: Origin | None = None
    """None if only the file's name can tell."""
    corrected: bool = False

    @property
    def place(self) -> Path | None:
        """Where it belongs."""
        return None if self.number is None else part_path(self.folder, self.number)


def sitting_of(opening: SessionInfo) -> tuple[object, ...]:
    """Equal for all copies of one part."""
    return str(opening.participant), str(opening.session or 1), opening.part or 1, opening.wall_time


def read_journals(paths: Sequence[Path]) -> list[JournalEntry]:
    """A rescued journal repeats the session's own and goes on, so each part is taken from the longest."""
    longest: dict[int, list[JournalEntry]] = {}
    for entries in map(read_journal, paths):
        for part in {entry.part for entry in entries}:
            longest[part] = max(longest.get(part, []), [e for e in entries if e.part == part], key=len)
    return [entry for part in sorted(longest) for entry in longest[part]]


def claims_in(folder: Path, files: Sequence[Path], *, whole: bool) -> list[Claim]:
    """Unless the ``whole`` folder is wanted, there is a claim only for each of ``files``."""
    journals = [folder / JOURNAL]
    rescued = [file for file in files if whole and _RESCUED.fullmatch(file.name)]
    files = [file for file in files if file not in rescued]
    inside = {file: opening_of(file) for file in files}
    gone: list[Path] = []
    entries = read_journals(journals)
    if whole:
        known = [*_openings(entries).values(), *filter(None, inside.values())]
        more_recordings, more_journals, gone = _strays(folder, known)
        rescued += more_recordings
        if more_journals:
            journals += more_journals
            entries = read_journals(journals)
    openings = _openings(entries)
    parts = {n: Claim(folder, n, openings.get(n), in_journal=True) for n in {entry.part for entry in entries}}
    others = []
    for file in sorted(files, key=lambda file: part_number(file) is None):
        if (number := _number(file, inside[file], openings)) is None:
            others.append(Claim(folder, None, inside[file], [file]))
        else:
            claim = parts.setdefault(number, Claim(folder, number))
            claim.opening = claim.opening or inside[file]
            claim.files.append(file)
    for file in rescued:
        if (number := _number(file, opening := opening_of(file), openings)) is not None:
            claim = parts.setdefault(number, Claim(folder, number))
            claim.opening = claim.opening or opening
            claim.rescued.append(file)
    if whole and study_of(folder) and any(claim.opening for claim in parts.values()):
        parts = {number: Claim(folder, number) for number in range(1, min(max(parts), 1000))} | parts
    claims = [parts[number] for number in sorted(parts)]
    for claim in claims:
        claim.journals = tuple(journals)
        if gone and not claim.rescued and _is_cut(claim, claim is claims[-1], entries):
            claim.out_of_reach = gone
    _identify(claims, others, folder)
    return [claim for claim in claims if whole or claim.files] + others


def _openings(entries: Sequence[JournalEntry]) -> dict[int, SessionInfo]:
    starts = ((entry.part, entry.event.fields) for entry in entries)
    return {part: info for part, info in starts if isinstance(info, SessionInfo) and info.participant}


def _number(file: Path, opening: SessionInfo | None, journalled: dict[int, SessionInfo]) -> int | None:
    """Which of the session's parts a file holds, whatever it is called. None if it is another recording."""
    number = part_number(file.with_name(file.name.removeprefix("rescued.")))
    if opening is None:
        return number
    same = [part for part, info in journalled.items() if sitting_of(info) == sitting_of(opening)]
    if same:
        return number if number in same else same[0]
    return None if number in journalled else number


def _strays(folder: Path, openings: Sequence[SessionInfo]) -> tuple[list[Path], list[Path], list[Path]]:
    """The session's recordings and journals that lie outside its study, and the places that are gone."""
    if not (within := study_of(folder)) or len(within[1]) != 2:
        return [], [], []
    study, (person, _) = within
    began = {opening.wall_time for opening in openings if opening.wall_time}
    names = {person, *(str(opening.participant) for opening in openings)}
    recordings, journals, gone = [], [], []
    for stray in sorted({path for name in names for path in find_strays(study, name, began)}):
        its_journals = [stray] if stray.name.endswith(JOURNAL) else sorted(stray.glob(f"*{JOURNAL}"))
        its_parts = [stray] if part_number(stray) is not None else part_paths(stray)
        if not (files := [path for path in (*its_journals, *its_parts) if path.is_file()]):
            gone.append(stray)
            continue
        theirs = list(_openings(read_journals(its_journals)).values())
        theirs += filter(None, map(opening_of, its_parts))
        # An id is given out again after a rehearsal, whose strays are still listed under it.
        if not (began and theirs) or began & {info.wall_time for info in theirs}:
            recordings += [path for path in files if path in its_parts]
            journals += [path for path in files if path in its_journals]
    return recordings, journals, gone


def _is_cut(claim: Claim, is_last: bool, entries: Sequence[JournalEntry]) -> bool:
    """A part that a crash ended, and that was resumed, is as long as it ever was."""
    closed = any(e.part == claim.number and isinstance(e.event.fields, SessionEnd) for e in entries)
    return not claim.files or ((closed or is_last) and not any(map(ends_cleanly, claim.files)))


def _identify(parts: Sequence[Claim], others: Sequence[Claim], folder: Path) -> None:
    """The parts of one journal are one person's, even if the folder was renamed between them."""
    corrected = corrected_id(folder)
    first = next((claim.opening for claim in parts if claim.opening), None)
    for claim in parts:
        opening = first if claim.in_journal else claim.opening or first
        if opening:
            person, session = str(opening.participant), str(opening.session or 1)
        elif folder.name.isdecimal() or study_of(folder):
            person, session = folder.absolute().parent.name, folder.absolute().name
        else:
            person, session = folder.absolute().name, "1"
        number = (claim.opening and claim.opening.part) or claim.number or 1
        claim.origin, claim.corrected = Origin(corrected or person, session, number), bool(corrected)
    for claim in others:
        if opening := claim.opening:
            claim.corrected = bool(corrected) and (first is None or first.participant == opening.participant)
            person = str(corrected if claim.corrected else opening.participant)
            claim.origin = Origin(person, str(opening.session or 1), opening.part or 1)
