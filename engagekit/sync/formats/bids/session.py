"""The files of one session: for each run its signals and events, and then the forms."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import Consent, SessionInfo
from engagekit.core.events import last_of
from engagekit.core.origin import Origin
from engagekit.core.recording import Recording
from engagekit.core.space import NoRoomError, says_full
from engagekit.core.text import counted
from engagekit.sync.channels.screen import lies_elsewhere
from engagekit.sync.clock.beats import RATE_STREAMS
from engagekit.sync.formats.bids import signals
from engagekit.sync.formats.bids.events import EventTables, exported_markers
from engagekit.sync.formats.bids.files import json_bytes, tsv_bytes, write_file
from engagekit.sync.formats.bids.forms import phenotype_rows, write_questionnaires, write_quizzes
from engagekit.sync.formats.bids.gridded import Gridded, on_grid
from engagekit.sync.formats.bids.runs import NO_PROTOCOL, TASKS, TASKS_IN_DESIGN, Run, runs_of
from engagekit.sync.formats.wallclock import on_unix_time
from engagekit.sync.formats.writer import ExportedSession, Naming, Row, is_dropout, labels_for, problems_of
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.reading import read_parts
from engagekit.sync.windows.modalities import modalities_of

_LABELS = {
    "polar_ecg": "ecg",
    "muse_ppg": "ppg",
    "band_eda": "eda",
    "band_hr": "hr",
    "beam_gaze": "eye1",
    "muse_imu": "muse",
    "esense_imu": "esense",
    "ring_imu": "ring",
    "polar_acc": "polar",
}
"""Of ``recording-`` and ``tracksys-``. Any other stream goes by its own name."""


@dataclass(frozen=True, slots=True)
class _RunName:
    task: str
    acq: str
    number: int

    def stem(self, session: str, tracksys: str = "", device: str = "") -> str:
        """BIDS fixes the order of the entities, and allows one ``acq``, which ``device`` is added to."""
        entities = {
            "task": self.task,
            "tracksys": tracksys,
            "acq": self.acq + device,
            "run": str(self.number),
        }
        return "_".join([session, *(f"{key}-{label}" for key, label in entities.items() if label)])


def entities_of(naming: Naming) -> list[str]:
    return [f"sub-{naming.label}", *([f"ses-{naming.session_label}"] if naming.session_label else [])]


def write_session(session: SessionFiles, naming: Naming, folder: Path, alignment: str) -> ExportedSession:
    parts = on_unix_time(read_parts(session))
    scratch, folder, name = folder, folder.joinpath(*entities_of(naming)), "_".join(entities_of(naming))
    notes = problems_of(parts)
    scans: list[tuple[Path, float]] = []
    runs = {part: runs_of(part) for part in parts}
    happened = EventTables.of(parts)
    for part, run, run_name in _named_runs(runs):
        with _scratch_files(scratch) as scratch_file:
            written = _write_run(part, run, folder, name, run_name, happened, scratch_file)
        scans += [(path, run.start_s) for path in written]
    for part in parts:
        notes += _unplaced_markers(part, runs[part])
    events = [event for part in parts for event in part.events]
    scans += write_quizzes(events, folder, name, happened.designed)
    if happened.designed:
        scans += write_questionnaires(events, folder, name)
    if not scans:
        raise InputError(
            f"{session.paths[0]} holds no video, signal, marker or quiz, so there is nothing to export."
        )
    consent = last_of(events, Consent)
    tables: dict[str, list[Row]] = {
        "scans": [{"filename": path.relative_to(folder).as_posix(), "unix_s": at_s} for path, at_s in scans],
        "forms": phenotype_rows(events),
        "study": [{"name": parts[0].info.study, "designed": happened.designed, "rated": happened.rated}],
        "opt_ins": [consent.opt_ins] if consent and consent.opt_ins else [],
    }
    simulated = session_is_simulated(parts)
    return ExportedSession(
        naming, simulated, list(dict.fromkeys(notes)), tables, parts[0].info, is_dropout(parts)
    )


@contextmanager
def _scratch_files(folder: Path) -> Iterator[Callable[[int], IO[bytes]]]:
    """Gives a function that opens one for a signal of so many bytes.

    They lie inside the unfinished export, so that no signal is left elsewhere on the computer.
    """
    sizes_bytes: list[int] = []

    def scratch_file(size_bytes: int) -> IO[bytes]:
        sizes_bytes.append(size_bytes)
        return files.enter_context(TemporaryFile(dir=folder))

    try:
        with ExitStack() as files:
            yield scratch_file
    except OSError as error:
        if sizes_bytes and says_full(error):  # each signal is on the disk twice until the run is written
            raise NoRoomError(2 * sum(sizes_bytes)) from error
        raise


def _named_runs(runs: dict[Recording, list[Run]]) -> Iterator[tuple[Recording, Run, _RunName]]:
    """A run keeps the number in its file's name if that is free. The others are counted within their task."""
    origins = {part: part.origin or Origin(part.participant) for part in runs}
    tasks = labels_for(run.task for its_runs in runs.values() for run in its_runs)
    acqs = labels_for(origin.acq for origin in origins.values() if origin.acq) | {"": ""}
    taken: set[_RunName] = set()
    for part in sorted(runs, key=lambda part: origins[part].run is None):
        origin = origins[part]
        for run in runs[part]:
            numbers = count(1 if origin.run is None else origin.run)
            names = (_RunName(tasks[run.task], acqs[origin.acq], number) for number in numbers)
            taken.add(name := next(name for name in names if name not in taken))
            yield part, run, name


def _write_run(
    part: Recording,
    run: Run,
    folder: Path,
    session: str,
    name: _RunName,
    happened: EventTables,
    scratch_file: Callable[[int], IO[bytes]],
) -> list[Path]:
    """Every file starts at the same instant, so one table of events fits them all."""
    beats = {rate: part[name] for name, rate in RATE_STREAMS.items() if name in part and rate in part}
    as_events = {stream.name for stream in beats.values()}
    found = {
        modality: stream for modality, stream in modalities_of(part).items() if stream.name not in as_events
    }
    gridded = [
        signal
        for modality, stream in found.items()
        if (signal := on_grid(stream, modality, run, scratch_file))
    ]
    labels = labels_for(modality.source for modality in found) | _LABELS
    events = happened.rows(part, run) + [gap for signal in gridded for gap in signal.gaps()]
    events.sort(key=lambda row: row["onset"])
    tasks = TASKS_IN_DESIGN if happened.designed else TASKS
    task = {"TaskName": run.task, "TaskDescription": NO_PROTOCOL if run.whole else tasks[run.task]}
    screen, columns = _screen(part.info), happened.columns(part)

    # Each kind of signal has its own copy of the events.
    table, sidecar = tsv_bytes(events, ["onset", "duration", *columns]), json_bytes(task | columns | screen)

    def write_events(stem: Path) -> Path:
        if events or screen:
            write_file(stem.with_name(f"{stem.name}_events.tsv"), table)
            write_file(stem.with_name(f"{stem.name}_events.json"), sidecar)
        return stem.with_name(f"{stem.name}_events.tsv")

    written, stems = [], []
    eegs = [signal for signal in gridded if signal.modality.kind == "eeg"]
    for signal in eegs:
        device = labels[signal.modality.source] if len(eegs) > 1 else ""
        stems.append(folder / "eeg" / name.stem(session, device=device))
        written.append(signals.write_eeg(signal, stems[-1], task, events, part.info.mains_hz))
        write_events(stems[-1])
    main = stems[0] if stems else folder / "beh" / name.stem(session)
    if not stems and (path := write_events(main)).exists():
        written.append(path)
    for signal in gridded:
        label = labels[signal.modality.source]
        if channels := signals.motion_channels(signal):
            stem = folder / "motion" / name.stem(session, tracksys=label)
            written.append(signals.write_motion(signal, channels, stem, task))
            write_events(stem)
        elif signal.modality.kind != "eeg":
            stem = main.with_name(f"{main.name}_recording-{label}")
            has_beats = signal.stream.name in beats
            described = _gaze_space(signal, part.info) if signal.modality.kind == "gaze" else {}
            written.append(signals.write_physio(signal, stem, described | task, timed=has_beats))
            if has_beats:
                signals.write_beats(beats[signal.stream.name], run, stem)
    return written


def _screen(info: SessionInfo) -> Row:
    """Empty unless all of it was recorded."""
    screen = {
        "ScreenDistance": info.viewing_distance_m,
        "ScreenSize": info.screen_size_m,
        "ScreenResolution": info.screen_px,
        "ScreenOrigin": ["top", "left"],
    }
    return {"StimulusPresentation": screen} if all(screen.values()) else {}


def _gaze_space(signal: Gridded, info: SessionInfo) -> Row:
    """BIDS calls gaze ``gaze-on-screen`` only if the screen's size and distance are known."""
    if signal.modality.name != "eye":  # a tracker on the head has its own picture
        system, origin = "custom", "the tracker's own"
    elif lies_elsewhere(signal.stream, info):
        system, origin = "custom", "pixels over all displays. The screen's place among them is not known"
    else:
        system = "gaze-on-screen" if _screen(info) else "custom"
        origin = "screen pixels, from the top left corner"
    return {"SampleCoordinateSystem": system, "Description": f"The coordinates are {origin}."}


def _unplaced_markers(part: Recording, runs: list[Run]) -> list[str]:
    """Without a protocol everything is meant to be exported, so markers that fit no run are worth a word."""
    notes = []
    for stream in exported_markers(part) if any(run.whole for run in runs) else []:
        inside = [(stream.times_s >= run.start_s) & (stream.times_s <= run.end_s) for run in runs]
        if outside := int(np.count_nonzero(~np.any(inside, axis=0))):
            notes.append(f"Left out {counted(outside, 'marker')} of {stream.key}, outside every signal.")
    return notes
