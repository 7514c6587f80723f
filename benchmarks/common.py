"""What every benchmark shares: a result row, CPU timers and the table printer."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

REFERENCE = Path(os.environ.get("ENGAGEKIT_REFERENCE", Path(__file__).parents[2] / "shared"))


@dataclass(frozen=True)
class Figure:
    what: str
    result: str
    peer: str = ""
    target: str = ""
    met: bool | None = None


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least process CPU time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def process_cost(*arguments: object) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and peak MB of ``python ARGUMENTS`` as a whole process. POSIX only."""
    # A child's peak memory starts from its parent's, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, *map(str, arguments)]
    cpu_s, wall_s, peak = map(float, subprocess.check_output(command).split())
    return cpu_s, wall_s, peak / (2**20 if sys.platform == "darwin" else 2**10)


def show(figures: Iterable[Figure]) -> None:
    for figure in figures:
        verdict = {True: "met", False: "MISSED", None: ""}[figure.met]
        print(
            f"| {figure.what} | {figure.result} | {figure.peer} | {figure.target} | {verdict} |", flush=True
        )
