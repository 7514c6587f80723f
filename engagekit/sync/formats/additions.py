"""Carrying over what people add to the top of a BIDS dataset, when it is exported again."""

import csv
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engagekit.core.errors import OutputError
from engagekit.core.provenance.folders import is_unchanged, named, read_manifest
from engagekit.core.register import Draft

_DESCRIPTION = "dataset_description.json"
_SIMULATED = " (simulated)"
_ID = "participant_id"
_MISSING = "n/a"


def keep_additions(draft: Draft, out: Path) -> None:
    """Put into the draft's files what the user added to their namesakes in ``out``."""
    for name, merge in _MERGES.items():
        theirs, new = out / name, draft.path / name
        if not theirs.is_file() or not new.is_file() or theirs.read_bytes() == (ours := new.read_bytes()):
            continue
        unchanged = is_unchanged(theirs)
        if unchanged and (name != _DESCRIPTION or read_manifest(out)):  # else its Name may be theirs
            continue
        try:
            draft.notes += merge(theirs, new)
        except (ValueError, csv.Error) as error:
            raise OutputError(
                f"{theirs} cannot be read ({error}), so what you added to it could not be kept. Nothing was "
                "changed. Mend it, or move it out of the folder."
            ) from error
        if not unchanged or new.read_bytes() != ours:
            draft.merged.add(name)


def _description(theirs: Path, new: Path) -> list[str]:
    old, ours = _read_json(theirs), _read_json(new)
    name = str(old.get("Name", ours["Name"])).removesuffix(_SIMULATED)
    makers = old["GeneratedBy"] if isinstance(old.get("GeneratedBy"), list) else []
    others = [maker for maker in makers if not (isinstance(maker, dict) and maker.get("Name") == "engagekit")]
    facts = {
        "Name": name + _SIMULATED if ours["Name"].endswith(_SIMULATED) else name,
        "BIDSVersion": ours["BIDSVersion"],
        "GeneratedBy": ours["GeneratedBy"] + others,
    }
    _write_json(new, ours | old | facts)
    return []


def _column_descriptions(theirs: Path, new: Path) -> list[str]:
    _write_json(new, _read_json(new) | _read_json(theirs))
    return []


def _readme(theirs: Path, new: Path) -> list[str]:
    ours = new.read_text(encoding="utf-8")
    shutil.copyfile(theirs, new)
    if ours.strip() in theirs.read_text(encoding="utf-8", errors="replace"):
        return []
    return [f"Your README was kept as it is. Check that it agrees with what engagekit would say:\n{ours}"]


def _participants(theirs: Path, new: Path) -> list[str]:
    """Their columns join ours. A row that holds something of theirs stays, even if its person does not."""
    (old_columns, old_rows), (columns, rows) = _read_tsv(theirs), _read_tsv(new)
    added = [column for column in old_columns if column not in columns]
    absent, corrected = [], []
    for who, old in old_rows.items():
        if who in rows:
            corrected += [
                column for column in columns if old.get(column, _MISSING) not in (rows[who][column], _MISSING)
            ]
            rows[who] = old | rows[who]
        elif any(old[column] != _MISSING for column in added) or old.get("simulated", _MISSING) == _MISSING:
            rows[who] = old
            absent.append(who)
    with new.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns + added, _MISSING, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows.values())
    notes = []
    if absent:
        notes.append(
            f"participants.tsv keeps your entries for {named(absent)}, who are not in this export. "
            "Delete the row of anyone who has withdrawn."
        )
    if corrected:
        notes.append(f"participants.tsv has new values in {named(corrected)}, which engagekit fills in.")
    return notes


def _read_tsv(path: Path) -> tuple[list[str], dict[str, dict[str, str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, delimiter="\t", restval="")
        columns, rows = list(reader.fieldnames or ()), list(reader)
    if _ID not in columns or len(set(columns)) < len(columns) or any(None in row for row in rows):
        raise ValueError(f"it needs a name of its own for each column, {_ID} among them")
    by_id = {row[_ID]: {name: cell or _MISSING for name, cell in row.items()} for row in rows}
    if len(by_id) < len(rows):
        raise ValueError("someone has two rows")
    return columns, by_id


def _read_json(path: Path) -> dict[str, Any]:
    if not isinstance(content := json.loads(path.read_bytes()), dict):
        raise ValueError("it is not a JSON object")
    return content


def _write_json(path: Path, content: dict[str, Any]) -> None:
    """Unlike our own sidecars, this keeps a key whose value is null."""
    path.write_bytes(json.dumps(content, indent=2, ensure_ascii=False).encode() + b"\n")


_MERGES: dict[str, Callable[[Path, Path], list[str]]] = {
    _DESCRIPTION: _description,
    "participants.json": _column_descriptions,
    "participants.tsv": _participants,
    "README": _readme,
}
