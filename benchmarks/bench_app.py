"""How soon the app shows its first window, a full study and its results, and how smoothly those scrub."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Figure, process_cost, show
from engagekit.probes.simulate import simulate_study

_QUIT_ON_PAINT = """
import os
from PyQt6.QtWidgets import QMainWindow
QMainWindow.paintEvent = lambda *_: os._exit(0)
"""
_BARE = """
from PyQt6.QtWidgets import QApplication
class Window(QMainWindow): pass
app = QApplication([]); window = Window(); window.show(); app.exec()
"""
_HOME = "from engagekit.cli import main; main()"
_STUDY = """
from pathlib import Path
from engagekit.app.main_window import MainWindow, application
window = MainWindow(); window.open_study(Path({study!r})); window.show(); application().exec()
"""
_RESULTS = """
import json, sys, time
from pathlib import Path
from engagekit.app import tasks
from engagekit.app.main_window import MainWindow, application

def until(condition):
    while not condition():
        application().processEvents()
        time.sleep(0.005)
    window.repaint()
    return time.process_time() - cpu_s, time.perf_counter() - wall_s

cpu_s = wall_s = 0
window = MainWindow(); window.open_study(Path(sys.argv[1])); window.show()
until(lambda: not tasks.unfinished)
cpu_s, wall_s = time.process_time(), time.perf_counter()
page = window.workspace.show_page("Results")
found = {"overview": until(lambda: page.results.overview), "findings": until(lambda: page.results.findings)}
curves = page.show_tab("Curves")
until(lambda: not tasks.unfinished)
steps_s = []
for step in range(200):
    wall_s = time.perf_counter()
    curves.lanes.ruler.sought.emit(curves.stage.length * step / 200)
    application().processEvents()
    steps_s.append(time.perf_counter() - wall_s)
print(json.dumps(found | {"steps": sorted(steps_s)}))
window.close()
"""
_PEOPLE, _LECTURES, _MINUTES = 40, 2, 5


def _until_painted(script: str) -> tuple[float, float]:
    cpu_s, wall_s, _ = min(process_cost("-c", _QUIT_ON_PAINT + script) for _ in range(3))
    return cpu_s, wall_s


def _results(study: Path) -> Iterator[Figure]:
    """Each run is a new process, so the times include loading the analysis code."""
    simulate_study(study, _PEOPLE, videos=_LECTURES, minutes=_MINUTES)
    first, *later = (
        json.loads(subprocess.check_output([sys.executable, "-c", _RESULTS, study])) for _ in range(4)
    )
    size = f"{_PEOPLE} participants of {_LECTURES * _MINUTES} minutes on six devices"
    yield Figure(f"Results for the first time, {size}", f"{first['findings'][1]:.0f} s wall")
    cpu_s, wall_s = min(run["overview"] for run in later)
    result = f"{cpu_s:.2f} s CPU, {wall_s:.2f} s wall"
    yield Figure(
        "From a click on Results to the filled overview, after that", result, "", "1.5 s", wall_s <= 1.5
    )
    cpu_s, wall_s = min(run["findings"] for run in later)
    yield Figure("From that click to the curves and comparisons", f"{cpu_s:.2f} s CPU, {wall_s:.2f} s wall")
    steps_ms = [1000 * step_s for step_s in later[-1]["steps"]]
    result = f"median {steps_ms[len(steps_ms) // 2]:.0f} ms, longest {steps_ms[-1]:.0f} ms"
    yield Figure("One step of scrubbing, until the cursor and values are drawn (no video)", result)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as settings:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ.update(dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "ENGAGEKIT_STATE"), settings))
        peer = f"an empty Qt window: {_until_painted(_BARE)[0]:.2f} s CPU"
        study = _STUDY.format(study=str(Path(__file__).parents[1] / "examples" / "edugage"))
        for what, script in {"the first window": _HOME, "the EduGage example in the designer": study}.items():
            cpu_s, wall_s = _until_painted(script)
            result = f"{cpu_s:.2f} s CPU, {wall_s:.2f} s wall"
            yield Figure(f"From launch to {what}", result, peer, "1.5 s", wall_s <= 1.5)
        yield from _results(Path(settings, "study"))


if __name__ == "__main__":
    show(measure())
