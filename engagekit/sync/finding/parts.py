"""One file for each recording: a copy counts once, and a cut file gives way to a whole one."""

import filecmp
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from engagekit.core.folder import DATA, EDUGAGE_LOG
from engagekit.core.origin import Origin, origins_of
from engagekit.core.roster import id_key
from engagekit.sync.finding.claims import Claim, sitting_of
from engagekit.sync.finding.files import real_path, study_of
from engagekit.sync.finding.peeking import beginning_of, contents_of, opening_of, samples_in


@dataclass(frozen=True, slots=True)
class Part:
    """A file to read, and what is known about it from outside."""

    path: Path
    origin: Origin
    folder: Path
    """Its session's folder, even if the file lies elsewhere."""
    place: Path | None = None
    """The file that it is, or stands in for, among that session's parts."""
    journals: tuple[Path, ...] = ()
    rest: Path | None = None
    """The file in which it goes on, if its disk went away during the recording."""
    notes: tuple[str, ...] = ()
    is_named_as_cut: bool = False
    """The account has it already, since the rest of it is known to be out of reach."""


@dataclass(slots=True)
class Account:
    """What there is to say about the inputs as a whole."""

    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    people: set[tuple[Path, str]] = field(default_factory=set)
    """The study and the id's key of everyone whose data was met, whether or not it could be used."""


def shown(path: Path) -> str:
    """From its study's folder down, or else with its own folder: notes end up in reports."""
    if within := study_of(path.parent):
        return "/".join([DATA, *within[1], path.name])
    return "/".join(path.parts[-2:])


def settle_parts(
    claims: Sequence[Claim], pattern: re.Pattern[str] | None, account: Account, *, or_journals: bool = False
) -> list[Part]:
    rescued = {real_path(file) for claim in claims for file in claim.rescued}
    claims = [c for c in claims if not c.files or not rescued.issuperset(map(real_path, c.files))]
    claims = _without_extras(claims, account)
    origins = _origins(claims, pattern)
    in_folder = Counter(claim.folder for claim in claims)
    chosen = {}
    for copies in _same_recordings(claims, origins):
        copies.sort(key=lambda claim: (*_likeness_to_original(claim), in_folder[claim.folder]), reverse=True)
        origin = origins[copies[0]]
        for within in filter(None, (study_of(claim.folder) for claim in copies)):
            account.people.add((within[0], id_key(origin.participant)))
        chosen[copies[0]] = _choose(copies, origin, account)
    return _with_journals(chosen, origins, account) if or_journals else list(filter(None, chosen.values()))


def _with_journals(
    chosen: dict[Claim, Part | None], origins: dict[Claim, Origin], account: Account
) -> list[Part]:
    """A session that has lost every XDF file is its journal, which still holds all of its answers."""
    recorded = {
        claim.folder
        for claim, part in chosen.items()
        if part and (not claim.in_journal or opening_of(part.path) or samples_in(contents_of(part.path)))
    }
    parts = []
    for claim, part in chosen.items():
        journal = next((path for path in claim.journals if path.is_file()), None)
        if claim.folder in recorded or not (claim.in_journal and journal):
            parts += [part] if part else []
            continue
        origin = origins[claim]
        if part:
            account.failures.append(
                f"{origin.participant}/{origin.session}: {shown(part.path)} is empty or damaged. "
                "Restore it from the backup."
            )
        note = "Its signals are lost. Its answers were taken from its journal."
        parts.append(Part(journal, origin, claim.folder, claim.place, claim.journals, notes=(note,)))
    return parts


def _without_extras(claims: Sequence[Claim], account: Account) -> list[Claim]:
    """A file among our sessions that names nobody, such as what ``decode`` wrote, is no person."""

    def around(folder: Path) -> object:
        """In a study, the whole of a participant's folder."""
        within = study_of(folder)
        return (within[0], within[1][:1]) if within else real_path(folder)

    ours = {claim.folder for claim in claims if claim.number is not None and claim.opening}
    studies = {within[0] for folder in ours if (within := study_of(folder))}
    sessions = {*map(around, ours), *studies, *((study, ()) for study in studies)}
    extras = [claim for claim in claims if claim.origin is None and around(claim.folder) in sessions]
    account.notes += [
        f"{shown(claim.files[0])} is not a part of any session, and was left out. "
        "Name it by itself to read it."
        for claim in extras
    ]
    return [claim for claim in claims if claim not in extras]


def _origins(claims: Sequence[Claim], pattern: re.Pattern[str] | None) -> dict[Claim, Origin]:
    origins = {claim: claim.origin for claim in claims if claim.origin}
    for claim in claims:
        if claim.origin:
            continue
        if log := EDUGAGE_LOG.fullmatch(claim.files[0].name):
            origins[claim] = Origin(f"P{int(log[1])}", str(int(log[2])))
        elif (within := study_of(claim.folder)) and within[1]:  # another recorder's file, put into a study
            person, *below = within[1]
            named = origins_of([Path(person, claim.files[0].name)], re.compile(re.escape(person)))[0]
            origins[claim] = replace(named, session=below[0] if below else named.session, from_name=False)
    unnamed = [claim for claim in claims if claim not in origins]
    return origins | dict(zip(unnamed, origins_of([c.files[0] for c in unnamed], pattern), strict=True))


def _same_recordings(claims: Sequence[Claim], origins: dict[Claim, Origin]) -> list[list[Claim]]:
    """Ours are known by when they began. Others are compared only if their names say the same."""

    def label(claim: Claim) -> object:
        if claim.opening is None:
            return origins[claim]
        return sitting_of(claim.opening), origins[claim].part

    def content(claim: Claim) -> object:
        if claim.opening and claim.opening.wall_time:
            return None
        if not claim.files:
            return claim
        file = claim.files[0]
        if EDUGAGE_LOG.fullmatch(file.name):
            return file.read_bytes()
        return beginning_of(file) or real_path(file)

    labels = Counter(map(label, claims))
    groups: dict[object, list[Claim]] = {}
    for claim in claims:
        groups.setdefault((label(claim), labels[label(claim)] > 1 and content(claim)), []).append(claim)
    return list(groups.values())


def _likeness_to_original(claim: Claim) -> tuple[bool, bool, bool, bool, int]:
    in_own_folder = claim.origin is not None and (
        (id_key(claim.folder.parent.name), claim.folder.name)
        == (id_key(claim.origin.participant), claim.origin.session)
    )
    name_length = len(str(claim.files[0])) if claim.number is None else 0
    return claim.corrected, claim.number is not None, in_own_folder, claim.in_journal, -name_length


def _choose(copies: Sequence[Claim], origin: Origin, account: Account) -> Part | None:
    claim = copies[0]
    files = list(dict.fromkeys(file for one in copies for file in one.files))
    rescued = list(dict.fromkeys(file for one in copies for file in one.rescued))
    # If the first disk could no longer be read, the rescued file begins where that one ends.
    rests = [file for file in rescued if not opening_of(file) and samples_in(contents_of(file))]
    whole = [file for file in (*files, *rescued) if file not in rests]
    path = _fullest(whole) if whole else None
    if rests and (path is None or not samples_in(contents_of(path))):
        path = None
    who, own = f"{origin.participant}/{origin.session}", shown(claim.place or files[0])
    if claim.out_of_reach and (path is None or path in claim.files):
        account.failures.append(
            f"{who}: {own} is {'cut short' if path else 'missing'}, because its disk failed. The rest was "
            f"saved in {' and '.join(map(str, claim.out_of_reach))}, which is out of reach. Connect that "
            "drive or use that computer, and copy the files into the session's folder."
        )
    elif path is None:
        lost = "The beginning of its rescued file is lost with it" if rests else "It was left out"
        account.failures.append(f"{who}: {own} is missing or empty. {lost}. Restore it from the backup.")
    if path is None and not rests:
        return None
    path, rest = (path, rests[-1] if rests else None) if path else (rests[-1], None)
    notes = []
    if rest:
        notes.append(f"{own} is cut short, and was joined with the rest of it, which was saved as {rest}.")
    elif path in rescued:
        notes.append(f"{own} is cut or missing, so the rescued {path} was read. Copy it into the study.")
    elif claim.place and path != claim.place and (claim.place in files or path.parent != claim.folder):
        notes.append(f"{own} is damaged or missing, so its copy {shown(path)} was read.")
    if spare := [shown(file) for file in files if file != claim.place and shown(file) != shown(path)]:
        notes.append(f"{', '.join(dict.fromkeys(spare))}: the same recording as {own}, so it counts once.")
    return Part(
        path, origin, claim.folder, claim.place, claim.journals, rest, tuple(notes), bool(claim.out_of_reach)
    )


def _fullest(files: Sequence[Path]) -> Path:
    """The first, unless it is damaged and another holds more."""
    first, *others = files
    others = [file for file in others if not _same_bytes(first, file)]
    if not others or EDUGAGE_LOG.fullmatch(first.name) or not (contents := contents_of(first)).problems:
        return first
    samples = {first: samples_in(contents)} | {file: samples_in(contents_of(file)) for file in others}
    return max(samples, key=samples.__getitem__)


def _same_bytes(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False
