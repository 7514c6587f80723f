"""The end check once more, for sessions that are over: after a drive was away, or onto a new one."""

from pathlib import Path

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.folder import JOURNAL, session_folders
from engagekit.core.journal import read_journal
from engagekit.core.progress import Progress, no_progress
from engagekit.core.roster import id_key
from engagekit.core.text import did_you_mean
from engagekit.probes.data.backup import checksums_of, files_of, read_checksums
from engagekit.probes.data.finishing import finish_pending
from engagekit.probes.data.pending import refuse_half_renamed
from engagekit.probes.session.endcheck import EndCheck, check_session
from engagekit.probes.session.store import CHECKSUMS, study_as_run, study_lock
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.sync.inputs import new_search


def back_up(
    study: Path | str, participant: str | None = None, *, progress: Progress = no_progress
) -> list[EndCheck]:
    """Check each session's files and copy them to the study's backup folder, as the end of a session does.

    Each result has the session's ``folder``, its ``copies``, its ``findings`` and its ``problems``. A drive
    that is away, or a damaged file, is among the problems and does not stop the other sessions.

    Args:
        study: The study's folder or file.
        participant: Only this person's sessions.
        progress: Called with ``(done, total, what)``.
    """
    loaded = load_study(Path(study), draft=True)
    backlog = finish_pending(loaded.folder)
    refuse_half_renamed(loaded.folder)
    checks, search = [], new_search()
    with study_lock(loaded.folder):  # a session that is running must not be copied, nor marked as checked
        sessions = _sessions_of(loaded.folder, participant)
        for done, folder in enumerate(sessions):
            progress(done, len(sessions), session_title(folder))
            try:
                checks.append(_check_again(loaded, folder, search))
            except (EngagekitError, OSError) as error:
                checks.append(EndCheck(folder, problems=[f"No backup was made. {error}"]))
    checks[0].findings[:0] = backlog.done
    return checks


def session_title(folder: Path) -> str:
    return f"{folder.parent.name}, session {folder.name}"


def _sessions_of(study: Path, participant: str | None) -> list[Path]:
    if not (sessions := session_folders(study)):
        raise InputError(f"{study} has no recordings to back up yet.")
    if participant is None:
        return sessions
    if theirs := [each for each in sessions if id_key(each.parent.name) == id_key(participant)]:
        return theirs
    recorded = (each.parent.name for each in sessions)
    raise InputError(f"{study} has no recording of {participant!r}. {did_you_mean(participant, recorded)}")


def _check_again(study: Study, folder: Path, search: str) -> EndCheck:
    """New checksums would hide that a file was damaged since the last ones, so those are verified first."""
    earlier = read_checksums(folder)
    now = checksums_of({name: path for name, path in files_of(folder).items() if name in earlier})
    if changed := [name for name, digest in earlier.items() if now.get(name) != digest]:
        raise InputError(
            f"Changed or gone since the session was checked: {', '.join(changed)}. Restore that from the "
            f"backup; or if the change was meant, delete {folder / CHECKSUMS} and back up again."
        )
    return check_session(study_as_run(folder, study), folder, read_journal(folder / JOURNAL), search)
