"""The longest that each click keeps the app's main thread busy, on a small study and on two ten times larger.

A figure is that thread's CPU time in one turn of the event loop, from the click until its tasks have ended.
The small study is gone through once beforehand, so that no figure holds an import.
"""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from PyQt6.QtCore import QEvent, Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QCheckBox, QComboBox, QListWidget, QPushButton, QTabBar, QTreeWidget, QWidget

from benchmarks.common import Figure, show
from benchmarks.sizes import ORDER, SIZES, Size, keep_state_in, make_study
from engagekit.app import tasks
from engagekit.app.designer.form import SettingsForm
from engagekit.app.designer.questions import Questions
from engagekit.app.equipment import try_devices
from engagekit.app.main_window import MainWindow, application
from engagekit.app.pilot.window import PilotWindow

FREEZE_S = 0.25
_SQUARE = (0.1, 0.1), (0.4, 0.1), (0.4, 0.4), (0.1, 0.4)
Clicks = Iterator[tuple[str, Callable[[], object]]]


def turn() -> None:
    application().processEvents()
    application().sendPostedEvents(None, QEvent.Type.DeferredDelete)


def busy_s(work: Callable[[], object]) -> float:
    start_s = time.thread_time()
    work()
    return time.thread_time() - start_s


def longest_turn_s(click: Callable[[], object], window: QWidget) -> float:
    """The click counts together with the turn that draws its effect."""
    turns_s, quiet = [busy_s(click) + busy_s(turn)], 0
    while quiet < 3:
        time.sleep(0.01)
        turns_s.append(busy_s(turn))
        due = any(timer.isSingleShot() and timer.isActive() for timer in window.findChildren(QTimer))
        quiet = 0 if tasks.unfinished or due else quiet + 1
    return max(turns_s)


def choose(widget: QWidget, from_end: int) -> None:
    if isinstance(widget, QComboBox):
        widget.setCurrentIndex(max(widget.count() - from_end, 0))
        widget.activated.emit(widget.currentIndex())
    elif isinstance(widget, QListWidget):
        widget.setCurrentRow(max(widget.count() - from_end, 0))
    elif isinstance(widget, QTreeWidget):
        widget.setCurrentItem(widget.topLevelItem(max(widget.topLevelItemCount() - from_end, 0)))
    else:
        widget.click()


def choosers(name: str, page: QWidget) -> Clicks:
    """The last two entries of each list, table and drop-down on show, and each tick box on and off."""
    for number in count():
        found = page.findChildren((QComboBox, QListWidget, QTreeWidget, QCheckBox))  # a choice changes them
        on_show = [widget for widget in found if widget.isVisible() and widget.isEnabled()]
        if number // 2 >= len(on_show):
            return
        yield name, partial(choose, on_show[number // 2], 1 + number % 2)


def press(page: QWidget, text: str) -> None:
    next(each for each in page.findChildren(QPushButton) if each.text() == text).click()


def type_in(page: QWidget, key: str) -> None:
    editor = next(form.editors[key] for form in page.findChildren(SettingsForm) if key in form.editors)
    QTest.keyClicks(editor, "x")


def tab_names(page: QWidget) -> list[str]:
    bar = page.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly)[0]
    return [bar.tabText(number) for number in range(bar.count())]


def designing(window: MainWindow, size: Size) -> Clicks:
    yield "Design", partial(window.workspace.show_page, "Design")
    page = window.workspace.page
    for tab in tab_names(page):
        yield f"Design, {tab}", partial(page.show_tab, tab)
    yield "Design, timeline", partial(page.overview.slot.setValue, size.planned)
    yield "Design, cell counts", partial(page.overview.setCurrentIndex, 1)
    yield "Design, cell counts", partial(page.overview.people.setValue, size.planned)
    for tab, key in (("Stimuli", "title"), ("Questionnaires", "title"), ("Questionnaires", "intro")):
        yield f"Design, {tab}", partial(page.show_tab, tab)
        yield f"Design, a letter typed in {key}, under {tab}", partial(type_in, page.body, key)
        yield "Design, Undo", partial(press, page, "Undo")
    yield "Design, opening a question", partial(page.body.findChild(Questions).open, size.questions - 1)


def analysing(page: QWidget) -> Clicks:
    for tab in tab_names(page):
        yield f"Results, {tab}", partial(page.show_tab, tab)
        yield from choosers(f"Results, {tab}, choosers", page)
    yield "Results, Gaze", partial(page.show_tab, "Gaze")
    view = page.show_tab("Gaze").view
    yield "Results, Gaze, choosers", partial(choose, view.stimuli, view.stimuli.count())  # it has the areas
    yield "Results, Gaze, drawing an area", partial(view.canvas.drawn.emit, _SQUARE, True)
    yield "Results, Gaze, drawing an area", view.editor.undo_button.click
    yield "Results, updating the outputs", partial(press, page, "Update all outputs")


def clicks(window: MainWindow, study: Path, size: Size) -> Clicks:
    yield "Opening the study", partial(window.open_study, study)
    yield from designing(window, size)
    workspace = window.workspace
    for name in ("Probes", "Participants"):
        yield name, partial(workspace.show_page, name)
        yield from choosers(f"{name}, choosers", workspace.page)
    for text in ("Mark as dropout", "Not a dropout"):
        yield "Participants, marking a dropout", partial(press, workspace.page, text)
    yield "Results", partial(workspace.show_page, "Results")
    yield from analysing(workspace.page)
    yield "Replay", partial(window.open_replay, min(study.rglob("*.xdf")))
    yield "Replay", window.replays[0].close
    yield "The pilot's first page", partial(try_devices, workspace, study, workspace.state.study)
    yield "The pilot's first page", workspace.findChild(PilotWindow).close
    yield "Closing the study", window.close_study


def tour(study: Path, size: Size) -> dict[str, float]:
    window = MainWindow()
    window.show()
    found: dict[str, float] = defaultdict(float)
    for name, click in clicks(window, study, size):
        found[name] = max(found[name], longest_turn_s(click, window))
    window.close()
    return found


def figures(folder: Path) -> Iterator[Figure]:
    first = tour(folder / "small" / "study", SIZES["small"])
    slowest = max(first, key=first.get)
    yield Figure("The longest click with its one-off imports", f"{first[slowest]:.2f} s, {slowest}")
    tours = [tour(folder / name / "study", size) for name, size in SIZES.items()]
    yield Figure("Main thread's longest turn after a click", ORDER)
    for name in dict.fromkeys(name for each in tours for name in each):
        turns_s = [each[name] for each in tours]
        result = "; ".join(f"{1000 * turn_s:.0f}" for turn_s in turns_s)
        yield Figure(name, f"{result} ms", "", f"{1000 * FREEZE_S:.0f} ms", max(turns_s) <= FREEZE_S)


def measure() -> Iterator[Figure]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as scratch:
        keep_state_in(Path(scratch, "state"))
        for name, size in SIZES.items():
            make_study(Path(scratch, name), size)
        yield from figures(Path(scratch))


if __name__ == "__main__":
    show(measure())
