"""The commands and Python calls of a running study, on a small one and on two ten times larger.

A command is a whole process, with its imports, and finds what those before it left in the session cache.
A call starts with an empty cache and no import left to make, so its time is all work.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import engagekit
from benchmarks.common import Figure, cpu_seconds, process_cost, show
from benchmarks.sizes import ORDER, SIZES, Size, keep_state_in, make_study
from engagekit.core.folder import SESSIONS, cache_folder
from engagekit.probes.study.document import save_study

COMMANDS = {
    "init --template": "init {out}/new --template two-conditions",
    "check": "check {study}",
    "timeline": "timeline {study} --slot {planned} --people {planned}",
    "pilot --simulate": "pilot {study} --simulate -o {out}/pilot.zip",
    "roster": "roster {study}",
    "dropout": "dropout {study} P1",
    "dropout --undo": "dropout {study} P1 --undo",
    "backup": "backup {study}",
    "annotate add": "annotate add {study}/data/P1/1/part-001.xdf 90 Off-Task Bored --by ab",
    "align": "align {study} -j 1",
    "tables": "tables {study} -o {out}/tables -j 1",
    "figure": "figure {study} --stimulus t1 -o {out}/curves.svg",
    "figure --kind gaze": "figure {study} --kind gaze --stimulus t1-a --at 60 -o {out}/gaze.png",
    "update": "update {study}",
    "update, with nothing to do": "update {study}",
    "rename": "rename {study} P1 Q1 --yes",
    "withdraw": "withdraw {study} Q1 --yes",
}
_MOST_GROWTH = 12.0  # ten times, and the timer's noise
_INSTANT_S = 0.05


def command_costs(folder: Path, size: Size) -> dict[str, float]:
    """It ends with a withdrawal, so nothing else can use the study afterwards."""
    values = {"study": folder / "study", "out": folder, "planned": size.planned}
    return {
        f"`{name}`": process_cost("-m", "engagekit", *(word.format(**values) for word in line.split()))[0]
        for name, line in COMMANDS.items()
    }


def calls(study: Path, size: Size) -> dict[str, Callable[[], object]]:
    path = min(study.rglob("*.xdf"))
    recording = engagekit.read_recording(path)
    newcomers = [f"N{number}" for number in range(size.planned)]
    return {
        "check_study": lambda: engagekit.check_study(study),
        "list_participants": lambda: engagekit.list_participants(study),
        "add_participants": lambda: engagekit.add_participants(study.parent / "design", newcomers),
        "mark_dropout": lambda: engagekit.mark_dropout(study, "P1", False),
        "add_annotation": lambda: engagekit.add_annotation(path, "cd", 90, ["Off-Task", "Bored"]),
        "gaze_on_picture": lambda: engagekit.gaze_on_picture(recording["beam_gaze"], recording.events),
        "study_overview": lambda: engagekit.study_overview(study),
        "study_findings": lambda: engagekit.study_findings(study, jobs=1),
        "area_table": lambda: engagekit.area_table(study, jobs=1),
    }


def call_costs(study: Path, size: Size) -> dict[str, float]:
    found = {}
    for name, call in calls(study, size).items():
        shutil.rmtree(cache_folder(SESSIONS), ignore_errors=True)
        found[f"`{name}`"] = cpu_seconds(call, repeats=1)
        if name in ("study_overview", "study_findings", "area_table"):
            found[f"`{name}`, again"] = cpu_seconds(call, repeats=1)
    (study.parent / "design" / "roster.csv").unlink()
    return found


def crowd_costs(folder: Path, people: int) -> dict[str, float]:
    """With sessions of a few seconds, so that whatever each one costs for every other shows."""
    study = engagekit.simulate_study(folder / "study", people, 1, 0.2, devices=["beam"], jobs=1)
    save_study(study, {"backup": "../backup"})
    crowd_calls = {
        "back_up": lambda: engagekit.back_up(study),
        "read_recording": lambda: [engagekit.read_recording(path) for path in study.rglob("*.xdf")],
        "align": lambda: engagekit.align(study, jobs=1),
        "study_overview": lambda: engagekit.study_overview(study),
        "study_findings": lambda: engagekit.study_findings(study, jobs=1),
        "write_tables": lambda: engagekit.write_tables(study, folder / "tables", jobs=1),
        "save_figure": lambda: engagekit.save_figure(study, "curves", folder / "f.svg", stimulus="lecture-1"),
        "update_all": lambda: engagekit.update_all(study),
    }
    return {f"`{name}`": cpu_seconds(call, repeats=1) for name, call in crowd_calls.items()}


def compared(costs: list[dict[str, float]]) -> Iterator[Figure]:
    for name in costs[0]:
        small_s, *large_s = times_s = [each[name] for each in costs]
        met = max(large_s) <= max(_MOST_GROWTH * small_s, _INSTANT_S)
        yield Figure(name, "; ".join(f"{cpu_s:.2f}" for cpu_s in times_s) + " s", "", "about 10×", met)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        keep_state_in(Path(scratch, "state"))
        if not cache_folder(SESSIONS).is_relative_to(scratch):
            raise SystemExit("This would empty your own cache. Run it on Linux.")
        os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the CPU time of a worker process would not be counted
        sizes = {Path(scratch, name): size for name, size in SIZES.items()}
        yield Figure("CPU time", ORDER)
        yield from compared([{"`simulate --study`": make_study(*each)} for each in sizes.items()])
        call_costs(Path(scratch, "small", "study"), SIZES["small"])  # makes the imports
        yield from compared([call_costs(folder / "study", size) for folder, size in sizes.items()])
        yield from compared([command_costs(*each) for each in sizes.items()])
        yield Figure("CPU time, one call after the other", "10; 100 people with one device for 12 s")
        yield from compared([crowd_costs(Path(scratch, f"crowd-{n}"), n) for n in (3, 10, 100)][1:])


if __name__ == "__main__":
    show(measure())
