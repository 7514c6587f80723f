"""What the Participants page does with the roster: listing people, adding them and marking dropouts."""

from collections.abc import Iterable
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.roster import RosterEntry, find
from engagekit.probes.session.rehearsals import set_aside
from engagekit.probes.session.status import Attendance, read_attendance
from engagekit.probes.study.file import load_study, study_file
from engagekit.probes.study.roster import clean_id, editing, set_dropout

_MOST_AT_ONCE = 2000


def list_participants(study: Path | str) -> Attendance:
    """Everyone in a study. The result's ``people`` pairs each one's row in the roster with their progress.

    Args:
        study: The study's folder or file.
    """
    return read_attendance(load_study(Path(study), draft=True))


def add_participants(study: Path | str, participants: str | Iterable[str]) -> list[str]:
    """List people before they come. They are offered in this order, and get their playlist when they start.

    If one id cannot be used, nobody is added. Gives the ids.

    Args:
        study: The study's folder or file.
        participants: Ids that the study does not have yet.
    """
    ids = list(map(clean_id, [participants] if isinstance(participants, str) else participants))
    if len(ids) > _MOST_AT_ONCE:
        raise InputError(f"At most {_MOST_AT_ONCE:,} people can be added at once; these are {len(ids):,}.")
    with editing(_folder_of(study)) as entries:
        before = len(entries)
        for name in ids:
            if known := find(entries, name):
                why = "is given twice" if known in entries[before:] else "is in the study already"
                raise InputError(f"{known.participant} {why}, so nobody was added. Leave {name} out.")
            entries.append(RosterEntry(name))
    return ids


def mark_dropout(study: Path | str, participant: str, dropout: bool = True) -> None:
    """Give someone's slot to the next new participant. Their data is kept.

    Args:
        study: The study's folder or file.
        participant: Their id.
        dropout: False takes the mark away.
    """
    set_dropout(_folder_of(study), participant, dropout)


def set_rehearsals_aside(study: Path | str) -> list[str]:
    """Move the people who were run on simulated devices to ``rehearsals/``, in the backup too. Gives them.

    Args:
        study: The study's folder or file.
    """
    loaded = load_study(Path(study), draft=True)
    return set_aside(loaded.folder, loaded.backup_folder)


def _folder_of(study: Path | str) -> Path:
    """The roster can be changed while the study file has a mistake, but not where there is none."""
    if not (file := study_file(Path(study))).is_file():
        raise InputError(f"There is no {file}. Give a study's folder.")
    return file.parent
