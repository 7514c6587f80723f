"""A whole recorded study without people or hardware, made through the real decoders, clock and writer.

How the signals follow the label is invented, so a score on this data says nothing about real accuracy.
"""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.jobs import choose_jobs, in_parallel
from engagekit.core.labels import Target, target_of
from engagekit.core.outputs import check_output
from engagekit.core.progress import Progress, no_progress
from engagekit.core.roster import RosterEntry
from engagekit.core.scratch import staged
from engagekit.core.text import clock_text
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import STUDY_DEVICES, check_devices
from engagekit.probes.session.steps import steps_for
from engagekit.probes.session.store import describe_session
from engagekit.probes.simulate.faults import RequestedFault, parse_faults, places_in
from engagekit.probes.simulate.lecture import make_lecture
from engagekit.probes.simulate.markers import MarkerWriter
from engagekit.probes.simulate.materials import Note, copy_study, lengths_of, refuse_writing_into
from engagekit.probes.simulate.participant import Simulation, simulate_participant
from engagekit.probes.simulate.planting import parse_effects, parse_looks
from engagekit.probes.study.allocation import assignment_for
from engagekit.probes.study.document import save_study
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.probes.study.roster import allocate, assignment_of, editing

LIMITS = {
    "participants": (1, 1000),
    "videos": (1, 50),
    "minutes": (0.1, 240),
    "assume-minutes": (0.1, 240),
    "seed": (0, 2**32 - 1),
    "baseline": (0, 3600),
}
LONGEST_SESSION_MINUTES = 600
_USUAL_VIDEOS, _USUAL_MINUTES, _ASSUMED_MINUTES = 4, 10.0, 5.0
_PROBE_EVERY_S = 60.0
_QUIZ_ITEMS = 5
_WORTH_A_PROCESS_S = 900.0  # less recording than this is made sooner than a process starts

_log = logging.getLogger(__name__)


def simulate_study(
    folder: Path | str,
    participants: int,
    videos: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    faults: Sequence[str] = (),
    devices: Sequence[str] | None = None,
    *,
    baseline_s: float | None = None,
    study: Path | str | None = None,
    assume_minutes: float | None = None,
    effects: Sequence[str] = (),
    gaze: Sequence[str] = (),
    jobs: int = 0,
    progress: Progress = no_progress,
    note: Note = _log.warning,
) -> Path:
    """Make a study that P1, P2 and so on have been through, and return its folder.

    Beside each recording, ``truth.json`` holds the difficulty behind each answer and the faults that struck,
    and ``part-001.truth.npz`` the true time of every sample.

    Args:
        folder: Where to make it. A study that is there already is never replaced.
        participants: How many people.
        videos: How many lectures. By default, 4.
        minutes: The length of each lecture, by default 10. It has about one probe a minute.
        seed: The same seed gives the same files.
        faults: What goes wrong, as ``KIND``, ``KIND:DEVICE`` or ``crash:STEP``, such as ``"drop:polar"``.
        devices: The names of the devices worn. By default, the six of the EduGage study.
        baseline_s: Seconds of rest before the lectures. By default, none.
        study: A study of your own to follow, in place of ``videos``, ``minutes``, ``devices`` and
            ``baseline_s``. It is only read.
        assume_minutes: With ``study``, the length of a video that is not there yet, and of an activity that
            someone ends. By default, 5.
        effects: Where it is harder to attend, as ``FACTOR=LEVEL``, ``STIMULUS@FROM-TO`` or both with a comma
            between them. People then have nothing else in common. ``"none"`` plants nothing at all.
        gaze: Where everyone looks, as ``STIMULUS@FROM-TO=LEFT,TOP,WIDTH,HEIGHT`` in shares of the picture.
        jobs: How many processes to use; 0 chooses.
        progress: Called with the work done, the total and what is being done.
        note: Called with each thing that had to be assumed or left out.
    """
    made_up = {"videos": videos, "minutes": minutes, "baseline": baseline_s}
    _check_limits(made_up | {"participants": participants, "seed": seed, "assume-minutes": assume_minutes})
    original = None if study is None else _own_study(study, Path(folder), made_up | {"device": devices})
    if original is None and assume_minutes is not None:
        raise InputError("--assume-minutes is for --study. Without a study, give --minutes.")
    videos, minutes = videos or _USUAL_VIDEOS, minutes or _USUAL_MINUTES
    if videos * minutes > LONGEST_SESSION_MINUTES:
        raise InputError(
            f"A session may last {LONGEST_SESSION_MINUTES} minutes. Lower --videos or --minutes."
        )
    names = list(dict.fromkeys(STUDY_DEVICES if devices is None else devices))
    worn = original.device_settings if original else list(map(DeviceSettings, names))
    check_devices(worn)
    requested = parse_faults(faults, [settings.device for settings in worn])
    assumed_s = 60 * (assume_minutes or _ASSUMED_MINUTES)
    check_output(Path(folder))
    with staged(Path(folder)) as target:
        if original:
            made = copy_study(original, target, assumed_s, note)
            for text in _assumptions(made, assumed_s):
                note(text)
        else:
            made = _made_up_study(target, videos, float(round(minutes * 60)), seed, names, baseline_s)
        with editing(target) as roster:
            for number in range(1, participants + 1):
                roster.append(allocate(made, roster, f"P{number}"))
        _check_crashes(made, roster, requested)
        lengths_s = lengths_of(made, assumed_s)
        planted = parse_effects(effects, made, lengths_s), parse_looks(gaze, made, lengths_s)
        simulation = Simulation(made, _target_of(made), lengths_s, seed, requested, bool(original), *planted)
        _run(simulation, roster, jobs, progress)
    return Path(folder)


def _check_limits(given: Mapping[str, float | None]) -> None:
    for name, (low, high) in LIMITS.items():
        if (value := given[name]) is not None and not low <= value <= high:
            raise InputError(f"--{name} is {value}. Give a number from {low:,} to {high:,}.")


def _own_study(path: Path | str, folder: Path, options: Mapping[str, object]) -> Study:
    """``options`` describe a made-up study, so none of them may be given."""
    if given := [f"--{name}" for name, value in options.items() if value is not None]:
        raise InputError(
            f"With --study, the study file says what is shown and worn. Leave out {' and '.join(given)}."
        )
    study = load_study(path)
    refuse_writing_into(study, folder)
    for rule in study.probes:
        if rule.on == "marker":
            MarkerWriter(study, rule, _target_of(study))  # refuses before any video is copied
    return study


def _target_of(study: Study) -> Target:
    return target_of(describe_session(study, "", assignment_for(study, 1), 1, 1, True, datetime.now(UTC), {}))


def _assumptions(study: Study, assumed_s: float) -> Iterator[str]:
    if ended := [s.id for s in study.stimuli if s.medium == "activity" and not (s.duration_s or s.probes_s)]:
        yield f"No length is set for {', '.join(ended)}, so {clock_text(assumed_s)} is assumed."
    if any(rule.on == "estimate" for rule in study.probes):
        yield "The live model is not run. The planted difficulty stands in for its estimate."
    with_markers = {rule.stream for rule in study.probes if rule.on == "marker"}
    if unknown := [name for name in study.lsl_streams if name not in with_markers]:
        yield f"The study does not say what {', '.join(unknown)} would send, so that is not simulated."
    if not study.devices:
        yield "The study lists no devices, so its recordings hold no signals."


def _check_crashes(study: Study, roster: Sequence[RosterEntry], faults: Sequence[RequestedFault]) -> None:
    if named := {fault.where for fault in faults if fault.kind == "crash" and fault.where}:
        sessions = range(1, len(study.visits) + 1)
        assignments = [assignment_of(study, entry) for entry in roster]
        steps = [step for each in assignments for n in sessions for step in steps_for(study, each, n, True)]
        if absent := sorted(named - set(places := places_in(study, steps))):
            raise InputError(f"The study has no {absent[0]} to crash in. Choose from: {', '.join(places)}.")


def _run(simulation: Simulation, roster: Sequence[RosterEntry], jobs: int, progress: Progress) -> None:
    tasks = [(simulation, entry, number) for number, entry in enumerate(roster, 1)]
    total_s = sum(sum(simulation.lengths_s[name]) for entry in roster for name in entry.videos)
    if (jobs := choose_jobs(jobs, len(roster), int(total_s / _WORTH_A_PROCESS_S))) > 1:
        from joblib import delayed

        results = in_parallel((delayed(simulate_participant)(*task) for task in tasks), jobs)
    else:
        results = (simulate_participant(*task) for task in tasks)
    progress(0, len(roster), "Simulating")
    for done, _ in enumerate(results, 1):
        progress(done, len(roster), "Simulating")


def _made_up_study(
    folder: Path, videos: int, duration_s: float, seed: int, devices: Sequence[str], baseline_s: float | None
) -> Study:
    (folder / "videos").mkdir(parents=True)
    rest = {"baseline_s": baseline_s} if baseline_s else {}
    study = save_study(folder, _study_values(videos, duration_s, seed, devices) | rest)
    first, *others = (study.path(video.file) for video in study.stimuli)
    make_lecture(first, duration_s, (320, 180), fps=1, title="Simulated lecture", audio=False)
    for other in others:
        shutil.copyfile(first, other)
    return study


def _study_values(videos: int, duration_s: float, seed: int, devices: Sequence[str]) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    count = max(1, int(duration_s // _PROBE_EVERY_S))
    evenly_s = np.arange(1, count + 1) * duration_s / count
    early_s = 9 if duration_s >= _PROBE_EVERY_S else 2

    def lecture(number: int) -> dict[str, Any]:
        quiz = [
            {"text": f"Question {item} on lecture {number}", "options": list("ABCD"), "correct": str(correct)}
            for item, correct in enumerate(rng.choice(list("ABCD"), _QUIZ_ITEMS), 1)
        ]
        probes_s = np.floor(evenly_s - rng.uniform(1, early_s, count)).tolist()
        return {
            "file": f"videos/lecture-{number}.mp4",
            "title": f"Lecture {number}",
            "probes_s": probes_s,
            "quiz": quiz,
        }

    return {
        "version": 1,
        "title": "Simulated study",
        "seed": seed,
        "videos": [lecture(number) for number in range(1, videos + 1)],
        "devices": [{"device": name} for name in devices],
    }
