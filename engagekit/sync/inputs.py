"""Finding the sessions in whatever a user names, and working through them in a batch.

A batch holds simulated sessions or real ones, never both. The rule for that is at the end.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar
from uuid import uuid4

from threadpoolctl import threadpool_limits

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.folder import DATA, EDUGAGE_LOG, STUDY_FILE, session_folder
from engagekit.core.jobs import choose_jobs, in_parallel
from engagekit.core.origin import how_grouped, participant_pattern, short_names
from engagekit.core.progress import Progress, no_progress
from engagekit.core.recording import Recording
from engagekit.core.roster import RosterEntry, id_key
from engagekit.core.space import says_full
from engagekit.sync.channels.corrections import NO_CORRECTIONS, Corrections
from engagekit.sync.finding.claims import Claim, claims_in
from engagekit.sync.finding.files import list_files, real_path, study_of
from engagekit.sync.finding.parts import Account, Part, settle_parts
from engagekit.sync.finding.studies import account_for_roster, reconcile, roster_of

_WORTH_A_PROCESS_BYTES = 40 * 2**20  # less is read before another process has started
_MOST_IN_MEMORY = 4  # sessions at once, unless more jobs are asked for

Paths: TypeAlias = Path | str | Iterable[Path | str]
Outcome = TypeVar("Outcome")
Attempt: TypeAlias = tuple[list[Outcome], list[str]]
"""The outcome of work on a session, if there is one, and what went wrong."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SessionFiles:
    """One sitting of one participant: its XDF parts in order, or its EduGage engagement log."""

    name: str
    kind: Literal["xdf", "edugage"]
    parts: tuple[Part, ...]
    study: Path | None = None
    """The study folder it lies in, if any."""
    corrections: Corrections = NO_CORRECTIONS
    search: str = field(default="", compare=False)
    """Equal for the sessions that were found together, for which their study is looked through only once."""
    failures: list[str] = field(default_factory=list, compare=False)
    """Reading adds each part that it had to leave out."""
    shared_reading: dict[str, tuple[list[Recording], list[str]]] | None = field(default=None, compare=False)
    """If given, what was read stays here with its failures, by alignment, for the next kind of work."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(part.path for part in self.parts)


class Sessions(list[SessionFiles]):
    """The sessions that were found, and the account of all else."""

    def __init__(self, sessions: Iterable[SessionFiles], account: Account) -> None:
        super().__init__(sessions)
        self.notes = account.notes
        """How files were grouped, who has not started, and what belongs to nobody."""
        self.failures = account.failures
        """Who and what should be there, and is not."""


def new_search() -> str:
    """A value for ``SessionFiles.search`` that no earlier look through a study has had."""
    return uuid4().hex


def given_paths(inputs: Paths) -> list[Path]:
    """One path or several, as a list."""
    paths = [Path(inputs)] if isinstance(inputs, Path | str) else [Path(one) for one in inputs]
    if not paths:
        raise InputError("Name at least one recording.")
    return paths


def find_sessions(
    inputs: Iterable[Path | str],
    corrections: Corrections = NO_CORRECTIONS,
    participant: str | None = None,
    *,
    or_journals: bool = False,
) -> Sessions:
    """The sessions in studies, folders, XDF files and EduGage raw folders; each once, in order.

    ``participant`` is a regular expression that finds the participant in the path of another recorder's file.
    ``or_journals`` is for outputs that hold answers: a session without any XDF file is read from its journal.
    """
    pattern, account = participant_pattern(participant), Account()
    paths = [path.parent if path.name == STUDY_FILE else path for path in map(_existing, inputs)]
    folders, walked, studies = _listed(paths, account)
    rosters = {study: roster_of(study, account) for study in studies}
    met = {(within[0], tuple(map(id_key, within[1]))) for folder in folders if (within := study_of(folder))}
    lacking: list[Path] = []
    for study, roster in rosters.items():
        for entry in roster or []:
            for number in _sessions_lacking(study, entry, met):
                lacking.append(session_folder(study, entry.participant, number))
    folders |= {folder: [] for folder in lacking}  # they may have been rescued elsewhere
    walked.update(lacking)
    claims: list[Claim] = []
    for folder, files in folders.items():
        try:
            claims += claims_in(folder, files, whole=folder in walked)
        except (EngagekitError, OSError) as error:
            account.failures.append(f"{folder} was left out. {error}")
            if (within := study_of(folder)) and within[1]:
                account.people.add((within[0], id_key(within[1][0])))
    parts = settle_parts(claims, pattern, account, or_journals=or_journals)
    account.failures += _lost_sessions(lacking, claims)
    for study in dict.fromkeys([*studies, *sorted(study for study, _ in met)]):
        roster = rosters[study] if study in rosters else roster_of(study, account)
        parts = list(reconcile(parts, study, roster, account))
        if roster is not None and study in rosters:
            account_for_roster(study, roster, account)
    account.notes += how_grouped([(part.path, part.origin) for part in parts])
    if paths and not parts:
        raise InputError("\n".join(account.failures) or _nothing_in(paths[0]))
    return Sessions(_sessions(parts, corrections), account)


def _sessions_lacking(
    study: Path, entry: RosterEntry, met: Collection[tuple[Path, tuple[str, ...]]]
) -> list[str]:
    """The first, and any other that comes before one which is there."""
    own = (id_key(entry.participant),)
    there = [its[1] for where, its in met if where == study and len(its) == 2 and its[:1] == own]
    last = max((int(name) for name in there if name.isdecimal() and len(name) <= 3), default=1)
    return [str(n) for n in range(1, last + 1) if entry.should_have_data and str(n) not in there]


def _lost_sessions(lacking: Sequence[Path], claims: Sequence[Claim]) -> Iterator[str]:
    """Someone who has no session at all is named with the roster."""
    for folder in lacking:
        theirs = [claim for claim in claims if claim.folder.parent.resolve() == folder.parent.resolve()]
        numbers = {claim.folder.name for claim in theirs} | {c.origin.session for c in theirs if c.origin}
        if theirs and folder.name not in numbers:
            yield (
                f"{folder.parent.name} has a later session, but {DATA}/{folder.parent.name}/{folder.name} "
                "holds no recording. Restore it from the backup."
            )


def _existing(given: Path | str) -> Path:
    if not (path := Path(given)).exists():
        raise InputError(f"{path} does not exist. Give a recording (.xdf), a study or an EduGage folder.")
    return path


def _nothing_in(path: Path) -> str:
    if (path / STUDY_FILE).exists():
        return f"The study {path} has no recordings yet. Run a participant first."
    return f"{path} holds no .xdf file and no EduGage log (1_1_engagement_log.csv)."


def _listed(paths: Sequence[Path], account: Account) -> tuple[dict[Path, list[Path]], set[Path], list[Path]]:
    """The files by folder, the folders that are wanted whole, and the studies that are."""
    folders: dict[Path, list[Path]] = {}
    walked: set[Path] = set()
    studies: list[Path] = []
    seen: set[Path] = set()
    for path in paths:
        found = {path.parent: [path]}
        if path.is_dir():
            listing = list_files(path)
            if not (listing.folders or listing.failures or (listing.studies and len(paths) == 1)):
                raise InputError(_nothing_in(path))
            found = listing.folders
            walked |= set(found)
            studies += listing.studies
            account.failures += listing.failures
        for folder, files in found.items():
            if (new := [file for file in files if real_path(file) not in seen]) or not files:
                folders.setdefault(folder, []).extend(new)
        seen |= {real_path(file) for files in found.values() for file in files}
    return folders, walked, list(dict.fromkeys(studies))


def _sessions(parts: Sequence[Part], corrections: Corrections) -> Iterator[SessionFiles]:
    groups: dict[object, list[Part]] = {}
    for part in parts:
        key = (part.folder, part.origin.participant) if part.place else part
        groups.setdefault(key, []).append(part)
    file_names = short_names([first.path for first, *_ in groups.values()])
    search = new_search()
    for group, file_name in zip(groups.values(), file_names, strict=True):
        group.sort(key=lambda part: part.origin.part)
        first, within = group[0], study_of(group[0].folder)
        is_log = bool(EDUGAGE_LOG.fullmatch(first.path.name))
        name = f"{first.origin.participant}/{first.origin.session}" if first.place or is_log else file_name
        study = within[0] if within else None
        yield SessionFiles(name, "edugage" if is_log else "xdf", tuple(group), study, corrections, search)


def attempt(function: Callable[[SessionFiles], Outcome], session: SessionFiles) -> Attempt[Outcome]:
    try:
        # Resampling multiplies many small matrices, between which further threads only spin.
        with threadpool_limits(1, "blas"):
            return [function(session)], session.failures
    except (EngagekitError, OSError) as error:
        if says_full(error):  # which is no fault of this session, and must not cost its place in the output
            raise
        _log.debug("%s could not be used", session.name, exc_info=True)
        return [], [*session.failures, str(error)]
    except Exception as error:
        error.add_note(f"It happened while working on {session.paths[0]}.")
        raise


def _size_bytes(session: SessionFiles) -> int:
    files = session.paths if session.kind == "xdf" else session.paths[0].parent.glob("*.*")
    return sum(file.stat().st_size for file in files if file.exists())


def map_sessions(
    function: Callable[[SessionFiles], Outcome],
    sessions: Sequence[SessionFiles],
    failures: list[str],
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Iterator[tuple[SessionFiles, Outcome]]:
    """Yield each session with ``function(session)``, in order. ``jobs=0`` chooses how many processes.

    A session or a part that fails is named in ``failures`` and the rest go on. If all fail, that is an error.
    """
    return outcomes_of(sessions, attempt_each(function, sessions, jobs), failures, progress)


def attempt_each(
    function: Callable[[SessionFiles], Outcome], sessions: Sequence[SessionFiles], jobs: int
) -> Iterator[Attempt[Outcome]]:
    worthwhile = 0 if jobs else sum(map(_size_bytes, sessions)) // _WORTH_A_PROCESS_BYTES
    jobs = choose_jobs(jobs, len(sessions), min(worthwhile, _MOST_IN_MEMORY))
    if jobs > 1:
        yield from _attempt_in_parallel(function, sessions, jobs)
    else:
        yield from (attempt(function, session) for session in sessions)


def outcomes_of(
    sessions: Sequence[SessionFiles],
    attempts: Iterator[Attempt[Outcome]],
    failures: list[str],
    progress: Progress,
) -> Iterator[tuple[SessionFiles, Outcome]]:
    reasons, succeeded = list(failures), False
    for done, session in enumerate(sessions):
        progress(done, len(sessions), session.name)
        results, errors = next(attempts)
        reasons += errors
        failures += [f"{session.name}: {error}" for error in dict.fromkeys(errors)]
        if results:
            succeeded = True
            yield session, results.pop()
    if sessions and not succeeded:
        raise InputError("\n".join(dict.fromkeys(reasons)))
    progress(len(sessions), len(sessions), "Done")


def _attempt_in_parallel(
    function: Callable[[SessionFiles], Outcome], sessions: Sequence[SessionFiles], jobs: int
) -> Iterator[Attempt[Outcome]]:
    from joblib import delayed

    # A few at a time: joblib would otherwise run ahead of a slow consumer and hold every result.
    for start in range(0, len(sessions), 2 * jobs):
        batch = sessions[start : start + 2 * jobs]
        results = list(in_parallel((delayed(attempt)(function, one) for one in batch), jobs))
        while results:
            yield results.pop(0)


def merged_notes(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each (who, what) as a sentence, said once for all whom it concerns so that rare ones stand out."""
    concerned: dict[str, dict[str, None]] = {}
    for who, what in notes:
        concerned.setdefault(what, {})[who] = None
    return (f"{', '.join(names)}: {what}" for what, names in concerned.items())


def simulated_and_real(sources: Iterable[tuple[str, bool]]) -> tuple[list[str], list[str]]:
    """From (name, whether it is simulated): the simulated names and the real ones, each once."""
    unique = dict.fromkeys(sources)
    simulated = [name for name, is_simulated in unique if is_simulated]
    real = [name for name, is_simulated in unique if not is_simulated]
    return simulated, real


def refuse_mixing(sources: Iterable[tuple[str, bool]], advice: str) -> None:
    """Simulated and real data never share an output: once pooled, invented numbers pass for measured ones.

    Calling the whole output simulated would be no way out, since that hides a real participant.
    """
    simulated, real = simulated_and_real(sources)
    if simulated and real:
        raise InputError(f"{simulated[0]} is simulated and {real[0]} is real. {advice}")


def session_is_simulated(parts: Sequence[Recording]) -> bool:
    """A part is simulated if its session or any one stream says so. All parts of a session must agree."""
    refuse_mixing(
        [(str(part.path), part.simulated) for part in parts],
        "They cannot be one session: move the simulated part out of the folder.",
    )
    return parts[0].simulated
