"""Erasing one participant from a study: their recordings, the backups, and whatever was made from them.

Only files that engagekit wrote are erased, and only in the study and the places that it used. All else that
concerns the participant is listed.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

from engagekit.analysis.session_cache.entries import kept_of
from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import DATA
from engagekit.core.ledger import Output, erase_output, forget_participant
from engagekit.core.roster import RosterEntry, find, read_roster
from engagekit.core.scratch import is_in_use, is_scratch
from engagekit.core.text import did_you_mean, listed
from engagekit.probes.data.archives import look_into
from engagekit.probes.data.drives import forget_sessions
from engagekit.probes.data.elsewhere import Elsewhere, backed_up_sessions, find_elsewhere
from engagekit.probes.data.made import ERASED_ANYWHERE, outputs_of
from engagekit.probes.data.original import former_home
from engagekit.probes.data.pending import Away, PendingErasure, add_pending, refuse_half_renamed
from engagekit.probes.data.person import Subject, folders_of, subject_in
from engagekit.probes.data.recognition import file_concerns, is_named_after
from engagekit.probes.data.search import FoundFiles, Search, is_link, search_study
from engagekit.probes.session.rehearsals import REHEARSALS
from engagekit.probes.session.status import participant_status
from engagekit.probes.session.store import study_lock
from engagekit.probes.study import roster
from engagekit.probes.study.file import load_study, study_file
from engagekit.probes.study.model import Study

KEPT = "kept"
_ABOUT_A_DATASET = ("README", "dataset_description.json", "participants.json")


@dataclass(frozen=True, slots=True)
class Erasure:
    """What ``carry_out`` needs."""

    study: Study
    subject: Subject
    folders: list[Path]
    found: FoundFiles
    outputs: list[Output]
    elsewhere: Elsewhere
    moves: dict[Path, Path]


@dataclass(frozen=True, slots=True)
class Withdrawal:
    study: Path
    participant: str
    erased: list[Path]
    redo: list[Path]
    """Exports and models outside the study that hold the participant's data. They are not touched."""
    review: list[Path]
    """Files that concern them and are kept: a signed consent form may have to be."""
    enclosed: list[Path]
    """The lab's own files among their recordings. They are moved to ``kept/``, as ``review`` has it."""
    archives: list[Path]
    """Archives that hold them."""
    unsearched: list[Path]
    """Archives, files and folders that could not be looked into."""
    unreachable: list[Path]
    """Folders that may hold a backup, or a recording that was moved or linked, but are not there now."""
    strays: list[Path]
    """Where the session was ever moved or rescued to, apart from places that are unreachable."""
    original: Path | None
    """The study that this one is a copy of."""
    came_from: Path | None
    """Where it lay at its last backup, if that is out of sight. It was moved or copied from there."""
    erasure: Erasure

    def require_backup(self, skip: bool = False) -> None:
        if self.unreachable and not skip:
            raise OutputError(
                f"{self.unreachable[0]} may hold a copy and cannot be reached, so nothing was erased. "
                "Connect its drive; or use --skip-backup to erase the rest now, and that copy later."
            )

    def question(self) -> str:
        parts = [
            listed(f"Withdrawing {self.participant} erases their roster entry and:", self.erased)
            or f"{self.participant} has only a roster entry, which will be erased.",
            listed(f"Files of your own among their recordings are moved to {KEPT}/:", self.enclosed),
            *self._left(path for path in self.review if path not in self.erasure.moves.values()),
        ]
        return "\n".join(filter(None, parts))

    def outcome(self) -> str:
        but = ", but the erasure is not finished." if self.unreachable else "."
        parts = [
            f"{self.participant} is withdrawn{but}",
            *self._left(self.review),
            listed("Erased:", self.erased),
        ]
        return "\n".join(filter(None, parts))

    def as_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__slots__ if name != "erasure"}

    def _left(self, review: Iterable[Path]) -> list[str]:
        copy = f"This study is a copy of {self.original}. To erase that and its backup, withdraw there too."
        came = (
            f"This study came from {self.came_from}. If it is still there, as on another computer, "
            "withdraw there too."
        )
        return [
            copy if self.original else "",
            came if self.came_from else "",
            listed(
                "Out of reach. Connect the drive and run engagekit check, or open the app:", self.unreachable
            ),
            listed("Made elsewhere from their data. Delete these and make them again:", self.redo),
            listed("Archives that hold their data, and are kept:", self.archives),
            listed("Files that concern them, and are kept. Look through them:", review),
            listed("Could not be looked into, and may hold their data:", self.unsearched),
        ]


def plan_withdrawal(study_path: Path | str, participant: str) -> Withdrawal:
    """Find what would be erased. Nothing is changed."""
    study = load_study(study_file(Path(study_path)), draft=True)
    refuse_half_renamed(study.folder)
    entry = _entry_of(study.folder, participant)
    folders = folders_of(study.folder, entry)
    subject = subject_in(study.folder, entry.participant, folders)
    began = bool(entry.videos) or any(folder.exists() or is_link(folder) for folder in folders)
    if began and not subject.fingerprint:
        subject = subject.with_sessions(backed_up_sessions(study, subject.name))
    elsewhere = find_elsewhere(study, subject, folders)
    if not began:
        elsewhere = replace(elsewhere, away=Away())

    search = Search(subject)
    for place in (*folders, *elsewhere.linked, *elsewhere.strays):
        search.own(place)
    for copy in elsewhere.copies:
        search.anywhere(copy, backup=True)
    search_study(search, study)
    found = search.found
    if busy := [folder for folder in found.searched if is_scratch(folder) and is_in_use(folder)]:
        raise OutputError(f"A command is writing to {busy[0].parent}. Let it end, or stop it.")
    outputs, own_files = outputs_of(study.folder, subject, found.other_files)
    outputs += kept_of(subject.ids)
    erased = [output for output in outputs if _is_erased(output, [study.folder, *elsewhere.copies])]
    for output in erased:
        found.add_output(output.path, output.files)
    moves = _moves(study.folder, found.enclosed)
    review, archives = _look_through(own_files, subject, found)
    review += [moves.get(path, path) for path in found.enclosed]
    review += [path for path in found.namesakes if REHEARSALS not in path.parts]
    review += [path for output in erased for path in output.edited if not _is_about_all(path, output)]
    return Withdrawal(
        study.folder,
        subject.name,
        erased=found.names(leaving=moves),
        redo=[output.path for output in outputs if output not in erased],
        review=sorted(set(review)),
        enclosed=sorted(moves),
        archives=archives,
        unsearched=sorted(found.unreadable),
        unreachable=elsewhere.away.folders,
        strays=elsewhere.strays,
        original=elsewhere.original,
        came_from=None if elsewhere.original else former_home(study.folder),
        erasure=Erasure(study, subject, folders, found, erased, elsewhere, moves),
    )


def carry_out(withdrawal: Withdrawal, *, skip_backup: bool = False) -> None:
    withdrawal.require_backup(skip_backup)
    folder, name, erasure = withdrawal.study, withdrawal.participant, withdrawal.erasure
    known = erasure.subject.fingerprint
    with study_lock(folder):
        if not participant_status(folder, name).simulated:
            roster.remember_next_id(folder)
        if withdrawal.unreachable:
            ids, marks = tuple(sorted(erasure.subject.ids)), tuple(sorted(known.marks))
            add_pending(
                folder, "erase", PendingErasure(name, erasure.elsewhere.away, ids, known.starts, marks)
            )
        for path, target in erasure.moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)  # data/ may be a link to another disk
        for output in erasure.outputs:
            erase_output(output)
        forget_sessions(erasure.study, known.starts)
        erasure.found.erase(last=[*erasure.folders, *erasure.elsewhere.linked])
        for output in kept_of(erasure.subject.ids):  # a report may have been made since the question
            erase_output(output)
        gone = [
            *(output.path for output in erasure.outputs if not output.edited),
            *erasure.found.files,
            *withdrawal.strays,
        ]
        for each in erasure.subject.unshared_ids:
            forget_participant(folder, each, gone + [Path(stray) for stray in erasure.elsewhere.away.strays])
        roster.remove(folder, name)


def _entry_of(study: Path, participant: str) -> RosterEntry:
    if is_link(study / DATA) and not (study / DATA).is_dir():
        raise InputError(f"{study / DATA} is a link to a folder that is not there. Connect its drive.")
    entries = read_roster(study)
    if (entry := find(entries, participant)) is None:
        advice = did_you_mean(participant, (entry.participant for entry in entries))
        raise InputError(f"{study} has no participant {participant!r}. {advice}")
    return entry


def _is_erased(output: Output, places: Iterable[Path]) -> bool:
    return output.kind in ERASED_ANYWHERE or any(map(output.path.is_relative_to, places))


def _is_about_all(path: Path, output: Output) -> bool:
    """Such a file is listed only if it mentions them, like any other of the lab's."""
    return path.parent == output.path and path.name in _ABOUT_A_DATASET


def _moves(study: Path, enclosed: Iterable[Path]) -> dict[Path, Path]:
    """Whatever stayed under ``data/`` would keep the participant in the roster, and in the next analysis."""
    moves = {}
    for path in sorted(path for path in enclosed if path.is_relative_to(study / DATA)):
        first, *rest = path.relative_to(study / DATA).parts
        targets = (Path(study, KEPT, f"{first}-{number}", *(rest or [first])) for number in count(1))
        moves[path] = next(target for target in targets if not target.exists())
    return moves


def _look_through(
    files: Iterable[Path], subject: Subject, found: FoundFiles
) -> tuple[list[Path], list[Path]]:
    """Which of the lab's files and folders concern them, and which archives hold them."""
    review, archives = [], []
    for path in sorted(files):
        try:
            verdict = look_into(path, subject)
            if verdict == "holds":
                archives.append(path)
            elif verdict == "closed":
                found.unreadable.add(path)
            elif file_concerns(path, subject.ids):
                review.append(path)
        except OSError:
            found.unreadable.add(path)
        around = takewhile(found.searched.__contains__, path.parents)
        review += [folder for folder in around if is_named_after(folder.name, subject.unshared_ids)]
    return review, archives
