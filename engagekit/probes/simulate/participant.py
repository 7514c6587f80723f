"""One simulated session on disk: its recording, packets, journal and ground truth, with any faults."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engagekit.acquisition.offline import OfflineDevice
from engagekit.acquisition.recording.files import RecordingFiles, event_chunk
from engagekit.core.errors import InputError, OutputError
from engagekit.core.event_kinds import KINDS, BaselineStart, VideoStart
from engagekit.core.events import Event, all_of
from engagekit.core.folder import JOURNAL, part_path
from engagekit.core.journal import append_entry
from engagekit.core.roster import RosterEntry
from engagekit.core.streams import Floats
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet, Simulator
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device
from engagekit.devices.simulation import FAULT_KINDS, DeviceSimulator, Fault
from engagekit.probes.session.flow import State
from engagekit.probes.session.store import describe_session, folder_of
from engagekit.probes.simulate.wearer import SETTLE_S, Responses, Sitting, draw_responses
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import assignment_of

TRUTH = "truth.json"
TRUTH_VERSION = 1
SCREEN = {"screen_px": [1920, 1080], "screen_size_m": [0.531, 0.299], "viewing_distance_m": 0.6}
_STEP_S = 20.0  # of recording, made and written at a time
_SYNC_BYTES = 32 * 2**20
_FIRST_DAY_UNIX_S = 1_767_258_000
"""A fixed morning, so that the same seed gives the same files."""


_FAULT_DURATIONS_S = {
    "drop": (0.2, 2.0),
    "stall": (0.2, 1.5),
    "restart": (4.0, 15.0),
    "hang": (6.0, 15.0),
    "off": (30.0, 90.0),
}
_ALL_FAULTS = (*FAULT_KINDS, "off", "missing", "crash")
"""Besides the link's faults: a device taken off for a while, one never put on, and the app dying."""


class RequestedFault(NamedTuple):
    kind: str
    device: str
    """Empty for any."""


def parse_faults(typed: Iterable[str], devices: Sequence[str]) -> list[RequestedFault]:
    """``all`` stands for every fault of the link."""
    requested = []
    for text in (part for given in typed for part in given.split(",")):
        kind, _, device = (part.strip() for part in text.lower().partition(":"))
        if kind not in (*_ALL_FAULTS, "all"):
            raise InputError(
                f"There is no fault called {kind!r}. Choose from: {', '.join(_ALL_FAULTS)}, all."
            )
        if device and device not in devices:
            raise InputError(
                f"The fault {text!r} names no device of this study. Choose from: {', '.join(devices)}."
            )
        requested += [RequestedFault(one, device) for one in (FAULT_KINDS if kind == "all" else [kind])]
    return requested


def simulate_participant(
    study: Study,
    entry: RosterEntry,
    duration_s: float,
    seeds: tuple[int, int],
    requested: Sequence[RequestedFault],
) -> Path:
    """``seeds`` are the study's seed and the participant's number. Returns the session's folder."""
    rng, fault_rng = np.random.default_rng(seeds).spawn(2)
    seed = int(rng.integers(2**31))
    folder = folder_of(study.folder, entry.participant)
    folder.mkdir(parents=True)
    assignment = assignment_of(study, entry)
    responses = draw_responses(study, assignment, duration_s, rng)
    crash_after = (
        (len(responses.probes) + 1) // 2 if any(fault.kind == "crash" for fault in requested) else None
    )
    missing = _missing(study.device_settings, requested, seeds[1], fault_rng)
    devices = [settings for settings in study.device_settings if settings.device not in missing]
    struck: list[dict[str, Any]] = [{"kind": "missing", "device": name} for name in missing]
    zero_unix_s = _FIRST_DAY_UNIX_S + 86_400 * seeds[1]
    start_s = float(rng.integers(1_000, 20_000))
    state = State()
    while not state.outcome:
        number, wall_time = state.part + 1, datetime.fromtimestamp(zero_unix_s + start_s, UTC)
        part = Sitting(study, responses, duration_s, state, start_s)
        opening = describe_session(study, entry.participant, assignment, 1, number, True, wall_time, SCREEN)
        part.sit_through(opening, assignment, crash_after)
        state = part.state
        for event in part.events:
            append_entry(folder / JOURNAL, number, event)

        person = Person(seed)
        for time_s, level in part.difficulty:
            person.set_difficulty(time_s, level)
        simulators = {
            each.device: get_device(each.device).simulator(each, person, start_s, seed + number)
            for each in devices
        }
        faults = _plan_faults(part, requested, person, simulators, fault_rng)
        _record_part(part_path(folder, number), part, devices, simulators, zero_unix_s)
        for name, simulator in simulators.items():
            faults += [(name, f.kind, f.at_s, f.duration_s) for f in getattr(simulator, "applied", ())]
        fields = "device", "kind", "at_s", "duration_s"
        struck += [{"part": number, **dict(zip(fields, fault, strict=True))} for fault in faults]
        start_s = float(round(part.now_s + 60))
    _write_truth(folder, responses, struck)
    return folder


def _write_truth(folder: Path, responses: Responses, struck: list[dict[str, Any]]) -> None:
    probes = [
        {"video": video, "probe_index": index, "difficulty": response.difficulty, "answer": response.answer}
        for (video, index), response in responses.probes.items()
    ]
    truth = {"version": TRUTH_VERSION, "simulated": True, "probes": probes, "faults": struck}
    (folder / TRUTH).write_text(json.dumps(truth, indent=1), encoding="utf-8")


def truth_path(xdf: Path) -> Path:
    """The true time of each sample in a simulated recording, as an array per stream."""
    return xdf.with_suffix(".truth.npz")


def _missing(
    devices: Sequence[DeviceSettings],
    requested: Sequence[RequestedFault],
    number: int,
    rng: np.random.Generator,
) -> list[str]:
    """Every second participant, from the first, goes without a device."""
    names = [settings.device for settings in devices]
    chosen = [
        f.device or str(rng.choice(names)) for f in requested if f.kind == "missing" and number % 2 and names
    ]
    return list(dict.fromkeys(chosen))


def _plan_faults(
    part: Sitting,
    requested: Sequence[RequestedFault],
    person: Person,
    simulators: dict[str, Simulator],
    rng: np.random.Generator,
) -> list[tuple[str, str, float, float]]:
    """Let each fault strike each device once per lecture. Returns those that no simulator keeps track of."""
    taken_off = []
    lectures = len(all_of(part.events, VideoStart))
    resting_s = sum(rest.duration_s for rest in all_of(part.events, BaselineStart))
    edges_s = np.linspace(part.start_s + SETTLE_S + resting_s, part.now_s - 2, lectures + 1)
    for kind, device in requested:
        for name, simulator in simulators.items():
            if device not in ("", name):
                continue
            for at_s in rng.uniform(edges_s[:-1], edges_s[1:]).tolist():
                duration_s = float(rng.uniform(*_FAULT_DURATIONS_S.get(kind, (0, 0))))
                if kind == "off":
                    person.take_off(name, at_s, duration_s)
                    taken_off.append((name, kind, at_s, duration_s))
                elif kind in FAULT_KINDS and isinstance(simulator, DeviceSimulator):
                    simulator.inject(Fault(kind, at_s, duration_s))
    return taken_off


def _record_part(
    path: Path,
    part: Sitting,
    devices: Sequence[DeviceSettings],
    simulators: dict[str, Simulator],
    zero_unix_s: int,
) -> None:
    """A part that ends in a crash is left unfinished, as a real one would be."""
    events = [event for event in part.events if not KINDS[event.kind].journal_only]
    files = RecordingFiles(path, list(simulators), simulated=True, clock_zero_unix_s=zero_unix_s)
    with closing(files):
        _record(files, devices, simulators, events, part.start_s, part.now_s)
        if part.state.outcome:
            files.finish()
        if problem := files.problem():
            raise OutputError(f"{problem} Free some space, or simulate a smaller study.")


def _record(
    files: RecordingFiles,
    devices: Sequence[DeviceSettings],
    simulators: dict[str, Simulator],
    events: Sequence[Event],
    start_s: float,
    end_s: float,
) -> None:
    running = {settings.device: OfflineDevice(settings, simulated=True) for settings in devices}
    truthful = [simulator for simulator in simulators.values() if isinstance(simulator, DeviceSimulator)]
    for simulator in truthful:
        simulator.keep_truth()
    true_s: defaultdict[str, list[Floats]] = defaultdict(list)
    after_s = -np.inf
    for until_s in [*np.arange(start_s + _STEP_S, end_s, _STEP_S).tolist(), end_s]:
        due = [event for event in events if after_s < event.time_s <= until_s]
        for name, device in running.items():
            opening = [Packet(start_s, CONNECTED, b"")] if after_s < start_s else []
            packets = opening + simulators[name].packets(until_s)
            files.write_packets(name, packets, device.take(packets))
            due += device.events(until_s)
        for event in sorted(due, key=lambda event: event.time_s):
            files.write(event_chunk(event))
        for simulator in truthful:
            for stream, truth in simulator.take_truth().items():
                true_s[stream].append(truth.times_s[truth.delivered])
        files.flush()
        if files.held_bytes > _SYNC_BYTES:
            files.sync()
            if files.problem():
                return
        after_s = until_s
    arrays: dict[str, Any] = {stream: np.concatenate(times_s) for stream, times_s in true_s.items()}
    np.savez(truth_path(files.path), version=TRUTH_VERSION, simulated=True, **arrays)
