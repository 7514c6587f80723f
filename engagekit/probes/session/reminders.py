"""What an operator should hear before a session, although none of it stops the recording."""

from engagekit.probes.data.drives import why_no_backup
from engagekit.probes.data.pending import pending_files
from engagekit.probes.study.model import Study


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
