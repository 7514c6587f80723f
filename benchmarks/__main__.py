"""Run every benchmark, or those named, and print the figures as a Markdown table."""

import argparse
import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.common import show

TOPICS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    parser.add_argument("--full", action="store_true", help="add the long ones, which take hours in all")
    options = parser.parse_args()
    if len(options.topics) == 1:
        measure = import_module(f"benchmarks.bench_{options.topics[0]}").measure
        show(measure(full=options.full) if "full" in inspect.signature(measure).parameters else measure())
    else:  # a process each, so that no topic inherits another's memory, threads or imports
        print("| What | engagekit | Peer | Target | |\n|---|---|---|---|---|", flush=True)
        commands = [
            [sys.executable, "-m", "benchmarks", topic, *["--full"] * options.full]
            for topic in options.topics or TOPICS
        ]
        sys.exit(max([subprocess.call(command) for command in commands]))
