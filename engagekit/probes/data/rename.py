"""Correcting a participant's id. Recordings keep their bytes: ``core.renames`` says whose they really are.

What is to be done is written to ``pending/`` first, and every step can be repeated, so a correction that was
killed is finished by the next command. Folders pass through a name that is no id, so two can be swapped.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from engagekit.analysis.session_cache.entries import kept_of
from engagekit.core.errors import InputError, OutputError
from engagekit.core.folder import DATA
from engagekit.core.ledger import CACHE, UNFINISHED, Output, erase_output, rename_participant
from engagekit.core.outputs import replace_file
from engagekit.core.register import ANNOTATIONS
from engagekit.core.renames import Correction, add_correction
from engagekit.core.roster import RosterEntry, find, id_key, listed_in_roster
from engagekit.core.text import did_you_mean, listed
from engagekit.probes.data.annotations import annotation_names, write_corrected
from engagekit.probes.data.backup import checksum_corrections, follow_corrections
from engagekit.probes.data.drives import Drive, reach
from engagekit.probes.data.elsewhere import find_elsewhere
from engagekit.probes.data.fingerprints import Start
from engagekit.probes.data.made import outputs_of
from engagekit.probes.data.pending import (
    Away,
    PendingCorrection,
    add_pending,
    add_pending_backups,
    pending_files,
    refuse_half_renamed,
    remove_pending,
)
from engagekit.probes.data.person import subject_in
from engagekit.probes.data.search import FoundFiles, Search, links_in, search_study
from engagekit.probes.data.sessions import id_of, sessions_in, starts_of
from engagekit.probes.data.stored import Versioned, load, store
from engagekit.probes.session.store import study_lock
from engagekit.probes.study import roster
from engagekit.probes.study.file import load_study, study_file
from engagekit.probes.study.model import Study

_UNAFFECTED = (CACHE, "camera frames", "face tables", "clips")
"""The kinds of output that hold no id."""
_KEPT = (*_UNAFFECTED, ANNOTATIONS, "model")


class Move(msgspec.Struct, frozen=True):
    old: str
    """The id that their session gives."""
    folder: str
    """Its name now, which differs if it was renamed by hand."""
    row: RosterEntry
    """As it will be, under the new id."""
    known_as: tuple[str, ...] = ()
    """The ids by which outputs list them."""


class PendingRename(Versioned, frozen=True):
    moves: tuple[Move, ...]
    dropped: tuple[str, ...]
    """The ids that leave the roster."""
    annotations: dict[str, str]
    """Each file's new name, relative to the study."""
    backups: Away
    wall_time: str
    halfway: bool = False


@dataclass(frozen=True, slots=True)
class Renaming:
    study: Study
    task: PendingRename
    outdated: list[Output]
    """In the study, and showing the wrong id. They are erased."""
    redo: list[Path]
    """Outputs that keep the wrong id."""
    unreachable: list[Path]
    original: Path | None

    @property
    def erased(self) -> list[Path]:
        found = FoundFiles()
        for output in self.outdated:
            found.add_output(output.path, output.files)
        return found.names()

    def question(self) -> str:
        title = "These show the wrong id and are erased, for you to make again:"
        return self._said("becomes", listed(title, self.erased))

    def outcome(self, erased: Sequence[Path]) -> str:
        return self._said(
            "is now", listed("These showed the wrong id and were erased. Make them again:", erased)
        )

    def _said(self, verb: str, erasing: str) -> str:
        swapped = (
            "Playlists go with the recordings. Notes and your own columns in the roster stay with the ids."
        )
        parts = [
            *(f"{move.old} {verb} {move.row.participant}." for move in self.task.moves),
            swapped if len(self.task.moves) > 1 else "",
            f"This study is a copy of {self.original}. That and its backup are not touched."
            if self.original
            else "",
            erasing,
            listed("These keep the old id. Make them again:", self.redo),
            listed("Out of reach, and corrected when the drive is back:", self.unreachable),
        ]
        return "\n".join(filter(None, parts))


class IdTakenError(InputError):
    """The new id is someone else's, with whom it could be swapped."""


def plan_renaming(study_path: Path | str, old: str, new: str, *, swap: bool = False) -> Renaming:
    """Find what would change. Nothing does."""
    study = load_study(study_file(Path(study_path)), draft=True)
    refuse_half_renamed(study.folder)
    moves, dropped = _moves(study.folder, old.strip(), roster.clean_id(new), swap)
    outputs: list[Output] = []
    backups: list[Drive] = []
    annotations: dict[Path, Path] = {}
    unreachable, original = [], None
    for move in moves:
        folder = study.folder / DATA / move.folder
        subject = subject_in(study.folder, move.folder, [folder], read=False)
        elsewhere = find_elsewhere(study, subject, [folder])
        _refuse_unless_theirs(folder, subject.others_starts, elsewhere.away, elsewhere.original)
        if sessions_in(folder):
            backups += elsewhere.drives
            unreachable += Away(elsewhere.away.drives).folders
            original = original or elsewhere.original
            search_study(search := Search(subject), study)
            found = outputs_of(study.folder, subject, search.found.other_files)[0]
            outputs += [output for output in found if output not in outputs]
            for name in move.known_as:
                annotations |= annotation_names(study.folder, found, name, move.row.participant)
    remade = [output for output in outputs if output.kind not in _KEPT and output.files]
    outdated = [each for each in remade if each.kind == UNFINISHED or each.path.is_relative_to(study.folder)]
    kept = (
        each.path
        for each in outputs
        if each.kind not in (*_UNAFFECTED, UNFINISHED) and (each.edited or each not in outdated)
    )
    for path in set(annotations.values()) - set(annotations):
        if path.exists() and not any(map(path.samefile, annotations)):
            raise OutputError(f"{path} is in the way of the corrected annotations. Move it aside.")
    task = PendingRename(
        tuple(moves),
        tuple(dropped),
        {str(a.relative_to(study.folder)): str(b.relative_to(study.folder)) for a, b in annotations.items()},
        Away(tuple(dict.fromkeys(backups))),
        datetime.now(UTC).isoformat(),
    )
    redo = [path for path in kept if path not in annotations]
    return Renaming(study, task, outdated, redo, list(dict.fromkeys(unreachable)), original)


def carry_out_renaming(renaming: Renaming) -> str:
    """Gives what was done, in words."""
    study, erased = renaming.study, renaming.erased
    with study_lock(study.folder):
        for output in renaming.outdated:
            erase_output(output)
        finish_renaming(study, add_pending(study.folder, "rename", renaming.task))
    if pending_files(study.folder, "backup") and not renaming.unreachable:
        return f"{renaming.outcome(erased)}\nThe backup does not have it yet. engagekit check tells why."
    return renaming.outcome(erased)


def finish_renaming(study: Study, path: Path) -> None:
    """The study must be locked."""
    task, data = load(path, PendingRename), study.folder / DATA
    between = [(move, f"{move.row.participant} (renaming)") for move in task.moves]
    annotations = [
        (study.folder / name, study.folder / f"{new} (renaming)", study.folder / new)
        for name, new in task.annotations.items()
    ]
    if not task.halfway:
        for move, name in between:
            for session in sessions_in(data / move.folder):
                add_correction(session, Correction(move.old, move.row.participant, task.wall_time))
                checksum_corrections(session)
            _rename(data / move.folder, data / name)
            for old in move.known_as:
                rename_participant(study.folder, old, name)
        for file, waiting, _ in annotations:
            _rename(file, waiting)
        store(path, msgspec.structs.replace(task, halfway=True))
    for move, name in between:
        _rename(data / name, data / move.row.participant)
        rename_participant(study.folder, name, move.row.participant)
    ids = {old: move.row.participant for move in task.moves for old in (move.old, *move.known_as)}
    for output in kept_of(ids):
        erase_output(output)
    for _, waiting, file in annotations:
        if waiting.exists():
            write_corrected(waiting, file, ids)
            waiting.unlink()
    _correct_roster(study.folder, task)
    if task.backups.drives:
        backups = add_pending_backups(study.folder, task.backups.drives)
        with suppress(OSError):  # it stays pending, and the next attempt gives the reason
            correct_backups(study, backups)
    remove_pending(path)


def correct_backups(study: Study, path: Path) -> Away:
    """Gives the backups that are still out of reach."""
    copies, drives = reach(study, load(path, PendingCorrection).away.drives)
    follow_corrections(study.folder, copies)
    if drives:
        store(path, PendingCorrection(Away(tuple(drives))))
    else:
        remove_pending(path)
    return Away(tuple(drives))


def _rename(folder: Path, target: Path) -> None:
    """It does nothing if that was done before."""
    if not folder.exists():
        return
    if target.exists():
        raise OutputError(f"{target} is in the way of {folder}. Move it aside, then try again.")
    try:
        replace_file(folder, target)
    except OutputError as error:
        raise OutputError(
            f"{folder} cannot be renamed. If a program has it open, close it and try again."
        ) from error


def _correct_roster(study: Path, task: PendingRename) -> None:
    """A corrected row keeps its place."""
    with roster.editing(study) as entries:
        for move in task.moves:
            keys = [id_key(entry.participant) for entry in entries]
            wanted = map(id_key, (*task.dropped, move.row.participant))
            place = next((keys.index(key) for key in wanted if key in keys), len(entries))
            entries[place : place + 1] = [move.row]
            same = {id_key(name) for name in (*task.dropped, move.row.participant)}
            entries[:] = [e for e in entries if e is move.row or id_key(e.participant) not in same]


def _moves(study: Path, old: str, new: str, swap: bool) -> tuple[list[Move], list[str]]:
    """Who gets which id, and which ids leave the roster."""
    rows = listed_in_roster(study)
    folders = {id_key(path.name): path.name for path in (study / DATA).glob("*") if not path.is_file()}
    # The id that each folder's session gives, which is the folder's own unless it was renamed by hand.
    given = {
        key: next(filter(None, map(id_of, sessions_in(study / DATA / name))), name)
        for key, name in folders.items()
    }
    old_key, new_key = id_key(old), id_key(new)
    key = new_key if id_key(given.get(new_key, "")) == old_key else old_key
    if key not in folders and not find(rows, old):
        advice = did_you_mean(old, [*folders.values(), *(row.participant for row in rows)])
        raise InputError(f"{study} has no participant {old!r}. {advice}")
    row = find(rows, old) or RosterEntry(old)
    folder, was = folders.get(key, row.participant), given.get(key, row.participant)
    if folder == was == new:
        raise InputError(f"{new} has that id already. Give the id that it should be.")
    swapped_by_hand = key != old_key and id_key(given.get(old_key, "")) == new_key
    # Their row is still under the recorded id if only the folder was renamed.
    left_behind = find(rows, was) if id_key(was) not in folders or swapped_by_hand else None
    row = left_behind or find(rows, folder) or RosterEntry(new)
    theirs = {key, id_key(row.participant)} if find(rows, row.participant) else {key}
    taken = new_key not in theirs and (new_key in folders or find(rows, new))
    if not (swapped_by_hand or (taken and swap)):
        if taken:
            raise IdTakenError(
                f"{study} has a participant {new} already. Choose another id; or if the two were mixed up, "
                "exchange them with --swap."
            )
        if swap and key == old_key:
            raise InputError(f"{study} has no participant {new!r} to swap with. Leave out --swap.")
        dropped = [each.participant for each in rows if id_key(each.participant) in theirs - {new_key}]
        known_as = (folder,) if id_key(was) in folders else (folder, was)
        return [Move(was, folder, replace(row, participant=new), known_as)], dropped
    first, second = (find(rows, name) or RosterEntry(name) for name in (old, new))
    first = replace(first, participant=folders.get(old_key, first.participant))
    second = replace(second, participant=folders.get(new_key, second.participant))
    return [
        Move(
            one.participant,
            (other if swapped_by_hand else one).participant,
            replace(other, slot=one.slot, videos=one.videos, levels=one.levels, dropout=one.dropout),
            (one.participant,),
        )
        for one, other in ((first, second), (second, first))
    ], []


def _refuse_unless_theirs(
    folder: Path, others_starts: frozenset[Start], away: Away, original: Path | None
) -> None:
    if away.linked:
        raise InputError(f"{folder} leads to {away.linked[0]}, which is not there. Connect its drive.")
    if original and links_in(folder):
        raise InputError(f"{folder} shares its files with {original}. Correct the id in that study.")
    if any(start in others_starts for session in sessions_in(folder) for start in starts_of(session)):
        raise InputError(f"{folder} holds a copy of another participant's session. Move it out of {DATA}/.")
