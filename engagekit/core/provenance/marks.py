"""Knowing an output by what is in it, for copies and for files that no list names.

A test here must never pass for a lab's own file, so it asks for our name or for a whole layout of ours.
"""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path

_END_BYTES = 4096
_RESULT = re.compile(rb'\s*\{\s*"format": "engagekit-(evaluation|ablation|camera-results)"')
_PAGE = re.compile(rb"<footer[^>]*>Made with engagekit ")
_LSL_SETTINGS = re.compile(
    rb"\[ports\]\s+IPv6=disable\s+(BasePort=\d+\s+)?PortRange=\d+\s+AllowRandomPorts=0\s+\[multicast\]\s+"
    rb"ResolveScope=machine\s+ListenAddress=127\.0\.0\.1\s+Interfaces=\{127\.0\.0\.1\}\s+\[lab\]\s+"
    rb"KnownPeers=\{127\.0\.0\.1\}\s+\[tuning\]\s+MulticastMinRTT=0\.05\s+UnicastMinRTT=0\.1\s*"
)
VIDEO_MARK = "Camera frames, written by engagekit"
TABLES = (".csv", ".parquet")
_NAME = r"[^,]+"
_TABLES = {
    "features": rf"window_id,participant,({_NAME},)*rating,({_NAME},)*simulated(,{_NAME}_{_NAME})*",
    "predictions": (
        rf"window_id,participant,({_NAME},)*in_training,simulated,predicted,estimate"
        rf"(,sd|,p_high|,p_\d+|,gate_{_NAME})*"
    ),
    "face tables": rf"frame,time_s,face,({_NAME},)*format_version",
    "annotations": r"participant,session,annotator,second,behaviour,affect,engagement,format_version",
    "camera results": r"start_s,end_s,engaged,state(,simulated)?",
}
"""Each kind's columns, joined by commas."""


def marked_kind(path: Path, *, listed: bool = False) -> str | None:
    """The kind of output that a file says it is; None for any other file, and for one that is damaged.

    ``listed`` says that an output was once written at this path. Version 0.1 did not mark its videos.
    """
    try:
        with path.open("rb") as file:
            start = file.read(_END_BYTES)
            file.seek(max(0, path.stat().st_size - _END_BYTES))
            end = file.read()
        for magic, read in _BY_MAGIC.items():
            if start.startswith(magic):
                return read(path)
        if start.startswith(b"\x1a\x45\xdf\xa3"):
            return (
                "camera frames" if VIDEO_MARK.encode() in start or (listed and b"V_MJPEG" in start) else None
            )
        if _RESULT.match(start):
            return "evaluation"
        if _PAGE.search(end):
            return "report"
        if _LSL_SETTINGS.fullmatch(start):
            return "LSL settings"
        return _csv_kind(path) if path.suffix.lower() == ".csv" else None
    except (OSError, ValueError, EOFError, RuntimeError, csv.Error, zipfile.BadZipFile, zlib.error):
        return None


def _hdf5_kind(path: Path) -> str | None:
    import h5py

    with h5py.File(path, "r") as file:
        attributes = {name: str(file.attrs.get(name)) for name in ("format", "software")}
    # The layout is public, so a lab may have written it by its own means.
    written_by_us = attributes["software"].startswith("engagekit")
    return "windows" if attributes["format"] == "engagekit-windows" and written_by_us else None


def _zip_kind(path: Path) -> str | None:
    described = {
        "model.json": ("model", b'"format": "engagekit-model"'),
        "description.npy": ("clips", '"format": "engagekit-daisee-clips"'.encode("utf-32-le")),
    }
    with zipfile.ZipFile(path) as archive:
        for name in described.keys() & archive.namelist():
            kind, mark = described[name]
            with archive.open(name) as file:
                if mark in file.read(_END_BYTES):
                    return kind
    return None


def _parquet_kind(path: Path) -> str | None:
    from pyarrow import parquet

    with path.open("rb") as file:
        schema = parquet.read_schema(file)
    kind = _table_kind(schema.names)
    if kind == "features":
        types = schema.types[schema.names.index("simulated") + 1 :]
        return kind if all(str(each) == "double" for each in types) else None
    return kind


def _csv_kind(path: Path) -> str | None:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        kind = _table_kind(header := next(rows, []))
        if kind == "features":  # their names are open, but a lab's own codes are not all decimal numbers
            cells = (cell for row in islice(rows, 20) for cell in row[header.index("simulated") + 1 :])
            return kind if all(re.fullmatch(r"|-?\d+[.e][\de+-]+", cell) for cell in cells) else None
    return kind


def _table_kind(columns: list[str]) -> str | None:
    header = ",".join(name.replace(",", " ") for name in columns)
    return next((kind for kind, layout in _TABLES.items() if re.fullmatch(layout, header)), None)


_BY_MAGIC: dict[bytes, Callable[[Path], str | None]] = {
    b"\x89HDF": _hdf5_kind,
    b"PK\x03\x04": _zip_kind,
    b"PAR1": _parquet_kind,
}
