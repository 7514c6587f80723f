"""A whole recorded study without people or hardware, made through the real decoders, clock and writer.

How the signals follow the ratings is invented, so a score on this data says nothing about real accuracy.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.jobs import choose_jobs, in_parallel
from engagekit.core.outputs import check_output
from engagekit.core.progress import Progress, no_progress
from engagekit.core.scratch import staged
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import STUDY_DEVICES, check_devices
from engagekit.probes.simulate.lecture import make_lecture
from engagekit.probes.simulate.participant import parse_faults, simulate_participant
from engagekit.probes.study.document import save_study
from engagekit.probes.study.roster import allocate, editing

LIMITS = {
    "participants": (1, 1000),
    "videos": (1, 50),
    "minutes": (0.1, 240),
    "seed": (0, 2**32 - 1),
    "baseline": (0, 3600),
}
LONGEST_SESSION_MINUTES = 600
_PROBE_EVERY_S = 60.0
_QUIZ_ITEMS = 5
_WORTH_A_PROCESS_S = 900.0  # less recording than this is made sooner than a process starts


def simulate_study(
    folder: Path | str,
    participants: int,
    videos: int = 4,
    minutes: float = 10.0,
    seed: int = 0,
    faults: Sequence[str] = (),
    devices: Sequence[str] | None = None,
    *,
    baseline_s: float = 0.0,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Path:
    """Make a study in which P1, P2 and so on have watched every lecture, and return its folder.

    Beside each recording, ``truth.json`` holds the difficulty behind each rating and the faults that struck,
    and ``part-001.truth.npz`` the true time of every sample.

    Args:
        folder: Where to make it. A study that is there already is never replaced.
        participants: How many people.
        videos: How many lectures.
        minutes: The length of each lecture. It has about one probe a minute.
        seed: The same seed gives the same files.
        faults: What goes wrong, each as ``KIND`` or ``KIND:DEVICE``, such as ``"drop:polar"``.
        devices: The names of the devices worn. By default, the six of the EduGage study.
        baseline_s: Seconds of rest before the lectures. 0: none.
        jobs: How many processes to use; 0 chooses.
        progress: Called with the work done, the total and what is being done.
    """
    given = {"participants": participants, "videos": videos, "minutes": minutes, "seed": seed}
    given["baseline"] = baseline_s
    for name, (low, high) in LIMITS.items():
        if not low <= given[name] <= high:
            raise InputError(f"--{name} is {given[name]}. Give a number from {low:,} to {high:,}.")
    if videos * minutes > LONGEST_SESSION_MINUTES:
        raise InputError(
            f"A session may last {LONGEST_SESSION_MINUTES} minutes. Lower --videos or --minutes."
        )
    names = list(dict.fromkeys(STUDY_DEVICES if devices is None else devices))
    check_devices(map(DeviceSettings, names))
    requested = parse_faults(faults, names)
    duration_s = float(round(minutes * 60))
    check_output(Path(folder))
    with staged(Path(folder)) as target:
        (target / "videos").mkdir(parents=True)
        rest = {"baseline_s": baseline_s} if baseline_s else {}
        study = save_study(target, _study_values(videos, duration_s, seed, names) | rest)
        first, *others = (study.path(video.file) for video in study.stimuli)
        make_lecture(first, duration_s, (320, 180), fps=1, title="Simulated lecture", audio=False)
        for other in others:
            shutil.copyfile(first, other)
        with editing(target) as roster:
            for number in range(1, participants + 1):
                roster.append(allocate(study, roster, f"P{number}"))
        tasks = [(study, entry, duration_s, (seed, n), requested) for n, entry in enumerate(roster, 1)]
        worthwhile = int(participants * videos * duration_s / _WORTH_A_PROCESS_S)
        if (jobs := choose_jobs(jobs, participants, worthwhile)) > 1:
            from joblib import delayed

            results = in_parallel((delayed(simulate_participant)(*task) for task in tasks), jobs)
        else:
            results = (simulate_participant(*task) for task in tasks)
        progress(0, participants, "Simulating")
        for done, _ in enumerate(results, 1):
            progress(done, participants, "Simulating")
    return Path(folder)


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
        "title": "Simulated study",
        "seed": seed,
        "videos": [lecture(number) for number in range(1, videos + 1)],
        "devices": [{"device": name} for name in devices],
    }
