"""The exports of version 0.1, which list no files. The names here are those it wrote, and never change."""

import json
import re
import zlib
from pathlib import Path
from typing import Any

from engagekit.core.provenance.marks import marked_kind

DEEPEST = 4
"""How many folders up from one of its files an export may begin."""
_EDITED_AFTER_S = 10.0
_DESCRIPTION = "dataset_description.json"
_DESCRIPTION_KEYS = {"Name", "BIDSVersion", "DatasetType", "GeneratedBy"}
_README_CRCS = {859949080, 420105370}
_LABEL = "[A-Za-z0-9]+"
_BIDS = re.compile(
    rf"(?P<sub>sub-{_LABEL})/(ses-{_LABEL}/)?("
    rf"(?P=sub)(_ses-{_LABEL})?_scans\.tsv"
    rf"|beh/(?P=sub)(_ses-{_LABEL})?_task-quiz_acq-(pre|post)_beh\.(tsv|json)"
    rf"|(eeg|motion|beh)/(?P=sub)(_ses-{_LABEL})?_task-(lecture|practice|rest|recording)"
    rf"(_(acq|tracksys)-{_LABEL})?_run-\d+_(eeg\.(eeg|vhdr|vmrk|json)|(events|motion)\.(tsv|json)"
    rf"|channels\.tsv|recording-{_LABEL}_physio(events)?\.(tsv\.gz|json)))"
)
_PIECE = re.compile(
    r"sub-.*|P\d+|phenotype|preprocessed_data|artifacts|README|dataset_description\.json|participants\.\w+"
)
_BIDS_SIGNALS = (".eeg", ".tsv.gz", "_motion.tsv", "participants.json")
_EDUGAGE_PEOPLE = "participant,session,participant_id,session_id,simulated"
_EDUGAGE_SESSION = re.compile(
    r"(preprocessed_data/|artifacts/data/)?P(?P<number>\d+)/(?P<prefix>(?P=number)_\d+_)("
    r"(EEG|ACC|GYRO|PPG|Polar_ECG|msband_gsr|msband_hr|BeamEyeTracker|MARKERS|eSense|engagement_log"
    r"|supervised_windows)\.csv|T-Ring[^/.]*\.(bin|csv)|engagekit\.json)"
)
_EDUGAGE_SHARED = {
    "participants.csv",
    "SIMULATED.txt",
    "preprocessed_data/export_summary.csv",
    "artifacts/windows/window_index.csv",
    "artifacts/manifests/session_manifest.csv",
}


def is_export(folder: Path) -> bool:
    return _is_bids(folder) or _text(folder / "participants.csv").startswith(_EDUGAGE_PEOPLE)


def is_in_export(folder: Path, path: Path) -> bool:
    """Whether an export in ``folder`` wrote this file."""
    name = path.relative_to(folder).as_posix()
    if _is_bids(folder):
        return bool(_BIDS.fullmatch(name)) or _describes_bids(name, path)
    if not is_export(folder):
        return False
    if not (session := _EDUGAGE_SESSION.fullmatch(name)):
        return name in _EDUGAGE_SHARED
    # A session of the EduGage release has the same names, but not our note.
    return bool(session[1]) or path.with_name(f"{session['prefix']}engagekit.json").exists()


def export_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files that the export wrote: those that are as they were, and those that were edited since.

    With no checksums, an edit shows only as a date well after that of every signal. Copying keeps that so.
    """
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and is_in_export(folder, path)]
    dates_s = [path.stat().st_mtime for path in files if path.name.endswith(_BIDS_SIGNALS)]
    if not dates_s:
        return files, []
    edited = [
        path
        for path in files
        if path.stat().st_mtime > max(dates_s) + _EDITED_AFTER_S and path.parent != folder
    ]
    return sorted(set(files) - set(edited)), edited


def displaced_files(scratch: Path) -> list[Path]:
    """The lab's own files in the hidden folder of an export that was killed while it replaced another.

    It moved the earlier export there: whole, as ``NAME.replaced``, or piece by piece beside ``new``. Some of
    it may have been deleted by then, so that only the names tell what was ours.
    """
    places = [(folder, folder) for folder in scratch.glob("*.replaced")]
    if (scratch / "new").is_dir() or is_export(scratch.parent):
        places += [(scratch, piece) for piece in scratch.glob("*") if _PIECE.fullmatch(piece.name)]
    return sorted(
        path
        for root, place in places
        for path in (place, *place.rglob("*"))
        if path.is_file() and not _is_named_as_ours(path.relative_to(root).as_posix(), path)
    )


def _is_named_as_ours(name: str, path: Path) -> bool:
    if _BIDS.fullmatch(name) or _EDUGAGE_SESSION.fullmatch(name) or name in _EDUGAGE_SHARED:
        return True
    return _describes_bids(name, path) or marked_kind(path) == "face tables"


def _is_bids(folder: Path) -> bool:
    makers = _json(folder / _DESCRIPTION).get("GeneratedBy")
    return isinstance(makers, list) and any(
        isinstance(m, dict) and m.get("Name") == "engagekit" for m in makers
    )


def _describes_bids(name: str, path: Path) -> bool:
    """The files that people add to, which are ours only while they hold nothing else."""
    if name == _DESCRIPTION:
        return _json(path).keys() == _DESCRIPTION_KEYS
    if name == "README":
        return zlib.crc32(_text(path).encode()) in _README_CRCS
    if name == "participants.tsv":
        return _text(path).startswith("participant_id\tsimulated\n")
    if name == "participants.json":
        return _json(path).keys() == {"simulated"}
    if re.fullmatch(r"phenotype/[^/]+\.(tsv|json)", name):
        tool = _json(path.with_suffix(".json")).get("MeasurementToolMetadata")
        return "The study's questionnaire " in str(tool)
    return False


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _json(path: Path) -> dict[str, Any]:
    try:
        return content if isinstance(content := json.loads(_text(path).lstrip("\ufeff")), dict) else {}
    except (ValueError, RecursionError):
        return {}
