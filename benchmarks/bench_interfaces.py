"""Every command and Python call on a small study and on one ten times its size, as whole processes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench_xdf import compare
from benchmarks.common import Figure, process_cost, show

COMMANDS = [
    "inspect {study}",
    "windows {study} -o {out}/w.h5",
    "features {out}/w.h5 -o {out}/f.csv",
    "report {study} -o {out}/r.html",
    "export {study} --format edugage -o {out}/e",
    "export {study} --format edugage-raw -o {out}/raw",
    "export {study} --format bids -o {out}/b",
    "evaluate {out}/w.h5 --model ridge --folds 2",
    "train {out}/w.h5 --model ridge -o {out}/m.model",
    "predict {out}/m.model {out}/w.h5 -o {out}/p.csv",
    "check {study}",
]
PYTHON = "import sys, engagekit as e; [e.cut_windows(e.read_recording(p)) for p in sys.argv[1:]]"
PARALLEL = ("windows", "report", "export", "evaluate")


def costs(folder: Path, participants: int, videos: int) -> dict[str, tuple[float, float, float]]:
    study = folder / "study"
    size = "--participants", participants, "--videos", videos, "--seed", 77, "-j", 1
    found = {"`simulate`": process_cost("-m", "engagekit", "simulate", study, *size)}
    for command in COMMANDS:
        words = [word.format(study=study, out=folder) for word in command.split()]
        name = " ".join(words[:1] + [word for word in command.split()[1:] if word[0].isalpha()])
        found[f"`{name}`"] = process_cost("-m", "engagekit", *words, *["-j", 1] * (words[0] in PARALLEL))
    found["`read_recording` and `cut_windows`"] = process_cost("-c", PYTHON, *study.rglob("*.xdf"))
    return found


def measure(full: bool = False) -> Iterator[Figure]:
    """Two and twenty participants of 10 minutes; in full, four and forty of 40 minutes."""
    help_s = min(process_cost("-m", "engagekit", "--help")[1] for _ in range(5))
    yield Figure("`engagekit --help`", f"{help_s:.2f} s", "", "0.3 s", help_s <= 0.3)
    few, videos = (4, 4) if full else (2, 1)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (costs(Path(scratch, str(n)), n, videos) for n in (few, 10 * few))
        yield compare(f"our own {10 * videos}-minute recording", next(Path(scratch).rglob("*.xdf")))
    for name in small:
        (small_s, _, small_mb), (large_s, _, large_mb) = small[name], large[name]
        yield Figure(
            f"{name}, {few} and {10 * few} participants",
            f"{small_s:.1f} and {large_s:.1f} s; {small_mb:.0f} and {large_mb:.0f} MB",
            target="at most 10× the time",
            met=large_s <= 10.5 * small_s,
        )
    if full:
        bids_s = large["`export bids`"][0]
        yield Figure("BIDS for 40 participants", f"{bids_s:.0f} s", "", "25 s", bids_s <= 25)


if __name__ == "__main__":
    show(measure())
