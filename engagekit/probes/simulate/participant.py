"""One simulated person's sessions on disk: recordings, journals and ground truth, with any faults."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.core.event_kinds import SessionInfo, VideoStart
from engagekit.core.events import timed
from engagekit.core.folder import JOURNAL, part_path
from engagekit.core.journal import append_entry
from engagekit.core.labels import Target
from engagekit.core.roster import RosterEntry
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device
from engagekit.probes.data.sessions import TRUTH
from engagekit.probes.session import flow, triggers
from engagekit.probes.session.steps import Step, steps_for
from engagekit.probes.session.store import describe_session, folder_of, keep_study
from engagekit.probes.simulate.attention import Mind
from engagekit.probes.simulate.faults import (
    AFTER_ANSWER,
    Crashes,
    RequestedFault,
    missing_devices,
    places_in,
    plan_faults,
)
from engagekit.probes.simulate.planting import Effect, PlantedLook
from engagekit.probes.simulate.recording import TRUTH_VERSION, record_part
from engagekit.probes.simulate.wearer import Sitting
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import assignment_of

SCREEN = {
    "screen_px": [1920, 1080],
    "screen_origin_px": [0, 0],
    "screen_size_m": [0.531, 0.299],
    "viewing_distance_m": 0.6,
}
_FIRST_DAY_UNIX_S = 1_767_258_000
"""A fixed morning, so that the same seed gives the same files."""
_DAY_S = 86_400
_SAME_DAY_GAP_S = 600
_PLAIN_TRUTH = "video", "probe_index", "difficulty", "answer"


@dataclass(frozen=True, slots=True)
class Simulation:
    """What all of a study's simulated people share."""

    study: Study
    target: Target
    lengths_s: Mapping[str, Sequence[float]]
    """By stimulus, how long each of its pages takes. A video or an activity has one."""
    seed: int
    faults: Sequence[RequestedFault]
    own_study: bool
    """It is a lab's study. In the one that ``simulate`` makes up, quizzes take no time, a crash follows the
    middle answer, and the truth is only about ratings and faults."""
    effects: Sequence[Effect] | None
    looks: Sequence[PlantedLook]


def simulate_participant(simulation: Simulation, entry: RosterEntry, number: int) -> Path:
    """``number`` counts the participants from 1. Returns their folder."""
    participant = _Participant(simulation, entry, number)
    for session in range(1, len(simulation.study.visits) + 1):
        participant.attend(session)
    return folder_of(simulation.study.folder, entry.participant).parent


class _Participant:
    def __init__(self, simulation: Simulation, entry: RosterEntry, number: int) -> None:
        self._simulation, self._study, self._number = simulation, simulation.study, number
        self._id, self._assignment = entry.participant, assignment_of(simulation.study, entry)
        self._rng, self._fault_rng, other_rng = np.random.default_rng((simulation.seed, number)).spawn(3)
        self._seed = int(self._rng.integers(2**31))
        self._mind = Mind(
            self._study, simulation.target, simulation.lengths_s, self._rng, other_rng, simulation.effects
        )
        self._missing = missing_devices(
            self._study.device_settings, simulation.faults, number, self._fault_rng
        )
        self._zero_unix_s = _FIRST_DAY_UNIX_S + _DAY_S * number
        self._arrived_s = self._left_s = 0.0

    def attend(self, session: int) -> None:
        study, own_study = self._study, self._simulation.own_study
        folder = folder_of(study.folder, self._id, session)
        folder.mkdir(parents=True)
        if own_study:
            keep_study(folder, study, 1)
        steps = steps_for(study, self._assignment, session, simulated=True)
        self._mind.draw_session(steps)
        crashes, state = self._crashes(steps, session), flow.State()
        start_s = self._arrived_s = self._arrival_s(session)
        parts: list[Sitting] = []
        struck: list[dict[str, Any]] = [{"kind": "missing", "device": name} for name in self._missing]
        while not state.outcome:
            number, needs_devices = state.part + 1, flow.needs_devices(steps, state)
            part = Sitting(study, self._mind, crashes, self._simulation.looks, state, start_s, own_study)
            parts.append(part)
            part.sit_through(self._opening(session, number, start_s), steps)
            state = part.state
            for event in part.events:
                append_entry(folder / JOURNAL, number, event)
            struck += self._record(part, session, needs_devices)
            if part.crashed_in and own_study:
                struck.append({"part": number, "kind": "crash", "in": part.crashed_in, "at_s": part.now_s})
            start_s = self._left_s = float(round(part.now_s + 60))
        (folder / TRUTH).write_text(json.dumps(self._truth(parts, steps, struck), indent=1), encoding="utf-8")

    def _arrival_s(self, session: int) -> float:
        """Each visit is at the same time of day. With no ``after_days``, it is on the next day."""
        if session == 1:
            return float(self._rng.integers(1_000, 20_000))
        least, most = self._study.visits[session - 1].after_days or (1, 1)
        days = int(self._rng.integers(least, most + 1))
        return max(self._arrived_s + _DAY_S * days, self._left_s + _SAME_DAY_GAP_S)

    def _opening(self, session: int, part: int, start_s: float) -> SessionInfo:
        wall_time = datetime.fromtimestamp(self._zero_unix_s + start_s, UTC)
        screen = self._study.screen
        stated = {"screen_size_m": screen.size_m, "viewing_distance_m": screen.distance_cm / 100}
        known = SCREEN | {name: value for name, value in stated.items() if value}
        return describe_session(
            self._study, self._id, self._assignment, session, part, True, wall_time, known
        )

    def _crashes(self, steps: Sequence[Step], session: int) -> Crashes:
        """Where no step is named, the kinds of step take turns from one person and session to the next."""
        places = {fault.where for fault in self._simulation.faults if fault.kind == "crash"}
        if "" not in places:
            return Crashes(places)
        if not self._simulation.own_study:
            middle = ((triggers.planned_probes(self._study, steps) or 0) + 1) // 2
            return Crashes(places - {""} | {AFTER_ANSWER}, middle)
        possible = places_in(self._study, steps)
        return Crashes(places - {""} | {possible[(self._number + session - 2) % len(possible)]})

    def _record(self, part: Sitting, session: int, needs_devices: bool) -> list[dict[str, Any]]:
        """Gives the faults that struck the devices."""
        number, person = part.state.part, Person(self._seed)
        for time_s, difficulty, _ in part.planted:
            person.set_difficulty(time_s, difficulty)
        for area, start_s, end_s in part.looked:
            person.look_at(area, start_s, end_s)
        devices = [s for s in self._study.device_settings if needs_devices and s.device not in self._missing]
        seed = self._seed + number + 1000 * (session - 1)
        simulators = {
            s.device: get_device(s.device).simulator(s, person, part.start_s, seed) for s in devices
        }
        faults = plan_faults(
            _fault_edges_s(part), self._simulation.faults, person, simulators, self._fault_rng
        )
        path = part_path(folder_of(self._study.folder, self._id, session), number)
        record_part(path, part, devices, simulators, self._zero_unix_s)
        for name, simulator in simulators.items():
            faults += [(name, f.kind, f.at_s, f.duration_s) for f in getattr(simulator, "applied", ())]
        fields = "device", "kind", "at_s", "duration_s"
        return [{"part": number, **dict(zip(fields, fault, strict=True))} for fault in faults]

    def _truth(
        self, parts: Sequence[Sitting], steps: Sequence[Step], struck: list[dict[str, Any]]
    ) -> dict[str, Any]:
        probes = [probe for part in parts for probe in part.probes]
        truth = {"version": TRUTH_VERSION, "simulated": True, "probes": probes, "faults": struck}
        if not self._simulation.own_study:
            return truth | {"probes": [{name: probe[name] for name in _PLAIN_TRUTH} for probe in probes]}
        stimuli = [
            {"step": step.key, "video": step.subject, "levels": step.levels, "difficulty": showing.difficulty}
            for step in steps
            if (showing := self._mind.showings.get(step.key))
        ]
        spells = [{"part": part.state.part, **each._asdict()} for part in parts for each in part.planted]
        return truth | {"stimuli": stimuli, "spells": spells}


def _fault_edges_s(part: Sitting) -> list[float]:
    """The time from the first stimulus until the devices come off, in as many pieces as it has stimuli."""
    if not (starts := timed(part.events, VideoStart)):
        return []
    first_s, last_s = starts[0][0], min(part.now_s, part.devices_off_s) - 2
    edges_s: list[float] = np.linspace(first_s, max(first_s, last_s), len(starts) + 1).tolist()
    return edges_s
