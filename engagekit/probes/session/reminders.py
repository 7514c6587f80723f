"""What an operator should hear before a session, although none of it stops the recording."""

import os

from engagekit.core.errors import EngagekitError
from engagekit.core.folder import session_folders
from engagekit.probes.data.drives import Drive, reach
from engagekit.probes.data.pending import pending_files
from engagekit.probes.session.store import CHECKSUMS
from engagekit.probes.study.model import Study


def why_no_backup(study: Study) -> str:
    """Empty if the study names no backup, or if its drive is there. Nothing is written."""
    if study.backup_folder is None:
        return ""
    backup = study.backup_folder.resolve()
    if not (backup.is_dir() and os.access(backup, os.W_OK)):
        return f"{backup} cannot be written to. Connect its drive; or if it is new, make that folder."
    backed_up = any((folder / CHECKSUMS).exists() for folder in session_folders(study.folder))
    try:
        away = backed_up and reach(study, [Drive(str(backup))])[1]
    except (EngagekitError, OSError) as error:
        return str(error)
    if away:
        return (
            f"{backup} holds no backup of this study, so its drive seems not to be connected. If it is a new "
            f"drive, make the folder {backup / study.folder.name}."
        )
    return ""


def catch_up(study: Study) -> list[str]:
    """Finish the erasures whose drives are back. Gives what was done, what waits, and any missing backup."""
    reminders = []
    if pending_files(study.folder):
        from engagekit.probes.data.finishing import finish_pending  # slow to load, and seldom needed

        backlog = finish_pending(study.folder)
        reminders += [*backlog.done, *backlog.waiting]
    if why := why_no_backup(study):
        reminders.append(f"No backup can be made yet. {why}")
    return reminders
