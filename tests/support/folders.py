"""What lies in a folder: for comparing before and after, or for passing word between processes."""

import json
from contextlib import suppress


def read_when_whole(path):
    """None until then. Windows refuses to open a file while it is being renamed."""
    with suppress(FileNotFoundError, PermissionError):
        return path.read_text(encoding="utf-8")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def recorded_ids(data):
    """For each participant's folder, the id that their journal opens with."""
    journals = sorted(data.glob("*/*/journal.jsonl"))
    return {
        path.parent.parent.name: json.loads(path.read_bytes().partition(b"\n")[0])["participant"]
        for path in journals
    }
