"""``edugage``: the authors' ``preprocessed_data/``, and the manifest and window index of their gated model.

Their baselines read ``preprocessed_data/`` and slice it on ``t_sec``. The gated model reads the files that
the manifest names as if they were raw, and takes its times from their raw time column. A preprocessed file
serves it too wherever it can; the others get a second copy under ``artifacts/data/``.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engagekit.core.arrays import within
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import ProbeShown
from engagekit.core.events import all_of, playing_of, probes_of
from engagekit.core.recording import Recording
from engagekit.core.streams import Floats
from engagekit.sync.formats.delimited import CSV
from engagekit.sync.formats.edugage import layout, raw
from engagekit.sync.formats.edugage.designs import condition_rows, lectures_of
from engagekit.sync.formats.edugage.layout import Sheet
from engagekit.sync.formats.edugage.published import PUBLISHED, as_published
from engagekit.sync.formats.edugage.ring_file import even_packets_of, write_packets
from engagekit.sync.formats.edugage.session import read_published
from engagekit.sync.formats.wallclock import on_unix_time
from engagekit.sync.formats.writer import ExportedSession, Naming, Row, is_dropout, problems_of, rows_of
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.reading import read_parts

_PREPROCESSED = "preprocessed_data"
_LONGEST_RING_S = 86_400
_SUMMARY = (
    "session_key",
    "participant_id",
    "session_id",
    "modality",
    "source_path",
    "output_path",
    "rows_written",
    "interval_count",
    "t_start_sec",
    "t_end_sec",
)


def write_session(session: SessionFiles, naming: Naming, folder: Path, alignment: str) -> ExportedSession:
    from_release = session.kind == "edugage"
    sources: dict[str, str] = {}
    notes: list[str] = []
    if verbatim := from_release and alignment == PUBLISHED:
        recording, sheets = read_published(session.paths[0])
        parts = [recording]
    else:
        parts = lectures_of(on_unix_time(read_parts(session)))
        sheets, sources, notes = raw.session_sheets(parts)
        parts = [as_published(part) for part in parts] if alignment == PUBLISHED else parts
    windows, spans = _windows(parts, naming)
    if not windows:
        raise InputError(
            f"{session.paths[0]} has no rated probe outside the practice video, so it gives no window. "
            "To keep its signals, export it with --format bids."
        )
    identity = {
        "session_key": _key(naming),
        "participant_id": naming.number,
        "session_id": naming.session_number,
    }
    manifest: Row = identity | {f"{kind.modality}_path": None for kind in layout.SENSORS}
    manifest["simulated"] = simulated = session_is_simulated(parts)
    summary = []
    bounds = np.array([(window["t_start_sec"], window["t_end_sec"]) for window in windows])
    for sheet in sorted(sheets, key=lambda sheet: sheet.kind.modality):
        modality = sheet.kind.modality
        if not len(kept := sheet.take(within(sheet.times_s, spans))):
            continue
        for window, (first, end) in zip(windows, np.searchsorted(kept.times_s, bounds), strict=True):
            window[f"has_{modality}"] = bool(end > first)
        path = _write_preprocessed(kept, naming, folder)
        manifest[f"{modality}_path"] = path
        if verbatim or sheet.kind in (layout.EEG, layout.RING):
            whole = verbatim or sheet.kind is layout.RING
            manifest[f"{modality}_path"] = _write_for_model(sheet if whole else kept, naming, folder, notes)
        source = _source(session, naming, sheet) if from_release else session.paths[0].name
        times_s = float(kept.times_s[0]), float(kept.times_s[-1])
        values = (*identity.values(), modality, source, path, len(kept), _count_apart(bounds), *times_s)
        summary.append(dict(zip(_SUMMARY, values, strict=True)))
    _write_table(
        folder / _PREPROCESSED / f"P{naming.number}" / f"{naming.prefix}supervised_windows.csv", windows
    )
    manifest |= {f"has_{kind.modality}": bool(manifest[f"{kind.modality}_path"]) for kind in layout.SENSORS}
    tables = {"windows": windows, "summary": summary, "manifest": [manifest], "sources": [sources]}
    tables["conditions"] = condition_rows(parts, naming)
    return ExportedSession(
        naming, simulated, problems_of(parts) + notes, tables, parts[0].info, is_dropout(parts)
    )


def finish(sessions: Sequence[ExportedSession], folder: Path) -> list[str]:
    sessions = sorted(sessions, key=lambda session: (session.naming.number, session.naming.session_number))
    summary = [_SUMMARY, *(row.values() for row in rows_of(sessions, "summary"))]
    (folder / _PREPROCESSED / "export_summary.csv").write_bytes(CSV.lines(summary))
    _write_table(folder / "artifacts/windows/window_index.csv", rows_of(sessions, "windows"))
    _write_table(folder / "artifacts/manifests/session_manifest.csv", rows_of(sessions, "manifest"))
    return raw.finish(sessions, folder)


def _key(naming: Naming) -> str:
    return f"P{naming.number}_S{naming.session_number}"


def _windows(parts: Sequence[Recording], naming: Naming) -> tuple[list[Row], Floats]:
    """A row per rated probe, and the (n, 2) spans of time inside those windows when their lecture played."""
    rows: list[Row] = []
    spans: list[tuple[float, float]] = []
    per_video: dict[str, int] = {}
    answers = -1
    for part in parts:
        window_s = part.info.window_s or layout.WINDOW_S
        published = part.info.alignment == PUBLISHED
        playing = playing_of(part.events)
        numbers = [shown.event_number for shown in all_of(part.events, ProbeShown)]
        for probe, number in zip(probes_of(part.events), numbers, strict=True):
            answers += bool(probe.answer)
            if probe.practice or not probe.rating:
                continue
            per_video[probe.video] = per_video.get(probe.video, -1) + 1
            interval = f"{_key(naming)}:{probe.video}:interval:{per_video[probe.video]}"
            event = number if published and len(parts) == 1 else answers
            start_s, end_s = probe.onset_s - window_s, probe.onset_s
            lecture = (
                [(-np.inf, np.inf)]
                if published
                else [(p.start_s, p.end_s) for p in playing if p.video == probe.video]
            )
            spans += [(max(start_s, began_s), min(end_s, ended_s)) for began_s, ended_s in lecture]
            rows.append(
                {
                    "window_id": f"{interval}:window:0",
                    "session_key": _key(naming),
                    "participant_id": naming.number,
                    "video_uid": probe.video,
                    "event_id": f"{_key(naming)}:event:{event}",
                    "interval_id": interval,
                    "label_5class": probe.rating,
                    "label_3class": probe.rating,
                    "t_start_video_sec": probe.video_position_s - window_s,
                    "t_end_video_sec": probe.video_position_s,
                    "t_start_sec": start_s,
                    "t_end_sec": end_s,
                    "window_size_sec": window_s,
                    "stride_sec": window_s,
                    "window_generation_mode": "event_trailing",
                    "time_basis": "absolute_system_slice",
                    "is_padded_window": False,
                    "split_group": f"participant_{naming.number}",
                }
                | {f"has_{kind.modality}": False for kind in layout.SENSORS}
            )
    return rows, np.array([span for span in spans if span[0] < span[1]]).reshape(-1, 2)


def _count_apart(spans: Floats) -> int:
    """How many spans are left after joining those that touch."""
    starts_s, ends_s = np.sort(spans, axis=0).T
    return 1 + int(np.sum(starts_s[1:] > ends_s[:-1]))


def _write_preprocessed(sheet: Sheet, naming: Naming, folder: Path) -> str:
    dropped = ("tp9", "tp10") if sheet.kind is layout.EEG else ()
    columns = {name: column for name, column in sheet.columns.items() if name not in dropped}
    relative = f"{_PREPROCESSED}/P{naming.number}/{naming.prefix}{Path(sheet.name).stem}.csv"
    (folder / relative).parent.mkdir(parents=True, exist_ok=True)
    raw.write_sheet(replace(sheet, columns=columns | {"t_sec": sheet.times_s}), folder / relative)
    return relative


def _write_for_model(sheet: Sheet, naming: Naming, folder: Path, notes: list[str]) -> str | None:
    relative = f"artifacts/data/P{naming.number}/{naming.prefix}{sheet.name}"
    (folder / relative).parent.mkdir(parents=True, exist_ok=True)
    if sheet.kind is not layout.RING:
        raw.write_sheet(sheet, folder / relative)
    elif sheet.times_s[-1] - sheet.times_s[0] < _LONGEST_RING_S:
        write_packets(folder / relative, *even_packets_of(sheet))
    else:
        notes.append("The ring is not in the manifest: the authors' loader cannot place over a day of it.")
        return None
    return relative


def _source(session: SessionFiles, naming: Naming, sheet: Sheet) -> str:
    """Like the authors', from the folder that holds the participants' folders, and no further up."""
    log = session.paths[0]
    return f"data/P{naming.number}/{log.name[: -len(layout.LOG.suffix)]}{sheet.name}"


def _write_table(path: Path, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(CSV.lines([rows[0], *(row.values() for row in rows)]))
