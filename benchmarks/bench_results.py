"""What results cost for 40 participants: from nothing, again, and with one more.

Each figure is a whole process, with its imports. The study has the six EduGage devices, a rest, four lectures
and an area of interest on each.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Figure, process_cost, show
from engagekit.core.folder import AREAS, DATA, SESSIONS, cache_folder
from engagekit.core.roster import ROSTER
from engagekit.probes.simulate import simulate_study

PEOPLE, LECTURES, MINUTES = 40, 4, 2.5
AREA = '[[areas]]\nname = "diagram"\nstimulus = "lecture-{}"\nrectangle = [0.5, 0.1, 0.4, 0.4]\n'
TARGETS_S = {"`report`": 4.0, "`tables`": 4.0, "`study_overview`": 1.0}


def commands(study: Path) -> dict[str, list[object]]:
    run, options = ["-m", "engagekit"], ["--force", "--jobs", 1]
    return {
        "`report`": [*run, "report", study, "-o", study.parent / "report.html", *options],
        "`tables`": [*run, "tables", study, "-o", study.parent / "tables", *options],
        "`study_overview`": ["-c", "import engagekit, sys; engagekit.study_overview(sys.argv[1])", study],
    }


def costs(study: Path, what: str, command: list[object]) -> Iterator[Figure]:
    """The study has one participant more than ``PEOPLE``, who is first taken out of it."""
    last, aside = study / DATA / f"P{PEOPLE + 1}", study.parent / "aside"
    roster = (study / ROSTER).read_bytes()
    shutil.rmtree(cache_folder(SESSIONS), ignore_errors=True)
    last.rename(aside)
    (study / ROSTER).write_bytes(b"".join(roster.splitlines(keepends=True)[:-1]))
    yield Figure(f"{what}, {PEOPLE} participants, from nothing", f"{process_cost(*command)[0]:.1f} s CPU")
    again_s, target_s = min(process_cost(*command)[0] for _ in range(2)), TARGETS_S[what]
    yield Figure(f"{what}, again", f"{again_s:.1f} s CPU", "", f"{target_s:g} s", again_s < target_s)
    aside.rename(last)
    (study / ROSTER).write_bytes(roster)
    yield Figure(f"{what}, with one more participant", f"{process_cost(*command)[0]:.1f} s CPU")
    kept_mb = sum(path.stat().st_size for path in cache_folder(SESSIONS).glob("*/*")) / 1e6
    yield Figure(f"{what}, kept for each session", f"{kept_mb / (PEOPLE + 1):.2f} MB")


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= dict.fromkeys(("XDG_CACHE_HOME", "ENGAGEKIT_STATE"), scratch)
        if not cache_folder(SESSIONS).is_relative_to(scratch):
            raise SystemExit("This would empty your own cache. Run it on Linux.")
        study = simulate_study(Path(scratch, "study"), PEOPLE + 1, LECTURES, MINUTES, baseline_s=60)
        areas = "".join(AREA.format(number + 1) for number in range(LECTURES))
        (study / AREAS).write_text(f"version = 1\n{areas}", encoding="utf-8")
        for what, command in commands(study).items():
            yield from costs(study, what, command)


if __name__ == "__main__":
    show(measure())
