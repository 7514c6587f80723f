"""Which session a folder holds, and which of the files in it a session wrote."""

import re
from pathlib import Path

from engagekit.core.folder import ALIGNMENT, JOURNAL, STUDY_AS_RUN, part_paths, session_folders
from engagekit.core.renames import RENAMES, corrected_id, read_corrections
from engagekit.core.roster import id_key
from engagekit.probes.data.fingerprints import Fingerprint, Start, fingerprint_of, whole_fingerprint_of
from engagekit.probes.session.store import CHECKSUMS

RESCUED = "rescued."
"""In a backup, it begins the name of a rescued file that does not hold all that the study's own does."""
TRUTH = "truth.json"
"""Beside a session that ``simulate`` made."""
_NAMES = {JOURNAL, STUDY_AS_RUN, CHECKSUMS, RENAMES, TRUTH, ".running.lock"}
_OF_A_PART = re.compile(
    r"part-\d+\.(xdf|.+\.packets\.txt|engagekit\.log|study\.toml|truth\.npz|journal\.jsonl)"
)


def is_session_file(path: Path) -> bool:
    """Whether it is named as one of a session's files, or as one that was being rewritten."""
    name = path.name.removeprefix(".new-").removeprefix(RESCUED)
    return name in _NAMES or name.endswith(ALIGNMENT) or bool(_OF_A_PART.fullmatch(name))


def starts_of(session: Path) -> tuple[Start, ...]:
    """From the journal, or from the first whole part if that is lost."""
    for path in (session / JOURNAL, *part_paths(session)):
        if path.is_file() and (found := fingerprint_of(path)) and found.starts:
            return found.starts
    return ()


def starts_in(study: Path) -> set[Start]:
    """Of every session in a study, or in its backup."""
    return {start for session in session_folders(study) for start in starts_of(session)}


def sessions_in(participant_folder: Path) -> list[Path]:
    return sorted(path for path in participant_folder.glob("*") if path.is_dir())


def session_fingerprint(session: Path) -> Fingerprint:
    found = Fingerprint()
    for path in sorted(session.iterdir()):
        if is_session_file(path) and path.is_file():
            found |= whole_fingerprint_of(path)
    return found


def id_of(session: Path) -> str:
    """Whose the session says it is, whatever its folder is called. Empty if it does not say."""
    return corrected_id(session) or next((start.participant for start in starts_of(session)), "")


def ids_of(session: Path) -> set[str]:
    """Every id that the session has had."""
    corrected = (
        name for correction in read_corrections(session) for name in (correction.old, correction.new)
    )
    return {*corrected, *(start.participant for start in starts_of(session))}


def is_in_place(session: Path) -> bool:
    """Whether it lies under the id that it gives. A copy, or a folder renamed by hand, does not."""
    return id_key(id_of(session)) == id_key(session.parent.name)
