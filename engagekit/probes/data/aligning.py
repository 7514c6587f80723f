"""``align``: the lags in any recordings, and saving or undoing their corrections, in the backup too."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from engagekit.analysis.alignment import Pair, PartAlignment, align_parts, align_session
from engagekit.analysis.alignment.moves import left_behind, plan_moves
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import did_you_mean
from engagekit.probes.data.backup import checksums_of, copy_file, read_checksums, write_checksums
from engagekit.probes.data.drives import backup_of, open_backup
from engagekit.probes.data.sessions import starts_of
from engagekit.probes.session.store import study_lock
from engagekit.probes.study.file import load_study
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.clock.saved import ClockMove, save_moves, saved_path
from engagekit.sync.finding.parts import Part
from engagekit.sync.inputs import Paths, SessionFiles, find_sessions, given_paths, map_sessions
from engagekit.sync.reading import read_parts


@dataclass(slots=True)
class Alignment:
    """What ``align`` found and did. ``result["pairs"]`` and the other keys are those of ``align --json``."""

    recordings: list[PartAlignment] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """What was saved or undone, a sentence each."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def pairs(self) -> list[Pair]:
        return [pair for recording in self.recordings for pair in recording.pairs]

    @property
    def concerns(self) -> list[str]:
        return [f"{each.label}: {concern}" for each in self.recordings for concern in each.concerns]

    def as_json(self) -> dict[str, Any]:
        return {
            "pairs": [_record(each, pair) for each in self.recordings for pair in each.pairs],
            "concerns": self.concerns,
            "changes": self.changes,
            "notes": self.notes,
            "failures": self.failures,
        }

    def __getitem__(self, key: str) -> Any:
        return self.as_json()[key]


def _record(recording: PartAlignment, pair: Pair) -> dict[str, Any]:
    names = "a", "b", "by", "lag_s", "uncertainty_s", "drift_ppm", "drift_uncertainty_ppm", "verdict"
    return {name: getattr(pair, name) for name in names} | {
        "at_s": pair.fit.at_s - pair.start_s if pair.fit else None,
        "events": pair.fit.events if pair.fit else 0,
        "expected_s": list(pair.expected[:2]),
        "steps": [{"at_s": at_s, "size_s": size_s} for at_s, size_s in pair.steps],
        "text": str(pair),
        "session": recording.label,
        "file": str(recording.path),
    }


def align(
    inputs: Paths,
    *,
    save: bool = False,
    undo: bool = False,
    keep: str | Iterable[str] | None = None,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    participant: str | None = None,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Alignment:
    """Measure the lag and drift between each two streams that saw the same heartbeats or movements.

    Args:
        inputs: Studies, XDF files or folders of raw EduGage data.
        save: Store corrections beside each recording that needs any. The lags are then those before them.
        undo: Take saved corrections back.
        keep: With ``save``, the streams whose clock is right. They are never moved.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        participant: A regular expression that finds the participant in the path of another recorder's file.
        jobs: How many processes read the sessions; 0 chooses.
        progress: Called with ``(done, total, what)``.
    """
    kept, corrections = (
        (keep,) if isinstance(keep, str) else tuple(keep or ()),
        Corrections.given(signal, shift),
    )
    if save and undo:
        raise InputError("Give --save or --undo, not both.")
    if kept and not save:
        raise InputError("--keep says which stream --save must not move. Add --save, or leave it out.")
    if save and corrections.shifts:
        raise InputError(
            "Corrections that were measured under --shift would be wrong without it. Leave it out, since "
            "align finds an offset of any size; or put it in the study file's shifts."
        )
    sessions = find_sessions(given_paths(inputs), replace(corrections, saved=not (save or undo)), participant)
    result = Alignment(notes=list(sessions.notes), failures=list(sessions.failures))
    work = partial(_measure, keep=kept) if save else _without_moves
    for session, measured in map_sessions(work, sessions, result.failures, jobs, progress):
        for alignment, moves, notes in measured:
            result.recordings.append(alignment)
            result.notes += [f"{alignment.label}: {note}" for note in (*alignment.applied, *notes)]
            if save or undo:
                part = next(part for part in session.parts if part.path == alignment.path)
                try:
                    told = _store(part, moves, _without_change(alignment, undo))
                    result.changes += [f"{alignment.label}: {text}" for text in told]
                    _back_up(session, part)
                except (EngagekitError, OSError) as error:
                    result.failures.append(f"{alignment.label}: {error}")
    return result


def _without_moves(session: SessionFiles) -> list[tuple[PartAlignment, list[ClockMove], list[str]]]:
    return [(alignment, [], []) for alignment in align_session(session)]


def _measure(
    session: SessionFiles, keep: tuple[str, ...]
) -> list[tuple[PartAlignment, list[ClockMove], list[str]]]:
    parts, measured = read_parts(session), []
    keys = [stream.key for part in parts for stream in part]
    if key := next((key for key in keep if key not in keys), None):
        raise InputError(
            f"There is no stream {key!r} to keep, so nothing was saved. {did_you_mean(key, keys)}"
        )
    for part, alignment in zip(parts, align_parts(session.name, parts), strict=True):
        moves = plan_moves(part, alignment.pairs, keep)
        notes = [
            f"{key} stays on an unrelated clock, since nothing ties it to the others. Move it with --shift."
            for key in left_behind(part, moves, keep)
        ]
        measured.append((alignment, moves, notes))
    return measured


def _without_change(alignment: PartAlignment, undo: bool) -> str:
    if undo:
        return "There are no saved corrections."
    if alignment.concerns:
        return "Nothing was saved: moving a clock would not mend this."
    if not any(pair.fit for pair in alignment.pairs):
        return "Nothing was saved, since no lag could be measured."
    return "Nothing needs correcting."


def _store(part: Part, moves: list[ClockMove], without_change: str) -> list[str]:
    path = saved_path(part)
    if not moves and not path.exists():
        return [without_change]
    with study_lock(part.folder) if part.place else nullcontext():
        changed = save_moves(part, moves)
        _add_checksum(path)
    if not changed:
        return [*map(str, moves), f"{path.name} was up to date."]
    done = f"Saved in {path}." if moves else "The saved corrections were taken back."
    return [*map(str, moves), f"{done} Make any windows, exports and reports of this recording again."]


def _add_checksum(path: Path) -> None:
    """A session without checksums has not been checked, and must not come to look as if it had."""
    if checksums := read_checksums(path.parent):
        write_checksums(path.parent, checksums | checksums_of({path.name: path}))


def _back_up(session: SessionFiles, part: Part) -> None:
    """A session that is not in the backup yet takes the file along when it is checked."""
    path = saved_path(part)
    if not (session.study and path.exists() and read_checksums(path.parent)):
        return
    try:
        study = load_study(session.study, draft=True)
        if study.backup_folder:
            target = backup_of(open_backup(study, study.backup_folder), path.parent)
            if set(starts_of(target)) & set(starts_of(path.parent)):
                copy_file(path, target / path.name)
                _add_checksum(target / path.name)
    except (EngagekitError, OSError) as error:
        raise InputError(
            f"{path.name} is saved, but not backed up. {error} Then run the same command again."
        ) from error
