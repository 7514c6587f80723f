"""The demo: the real console on simulated devices, then the windows, the export and the report."""

import os
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QLoggingCategory, QTimer
from PyQt6.QtGui import QCursor

from engagekit.acquisition.lsl.privacy import can_pin
from engagekit.acquisition.lsl.setup import LslMode
from engagekit.app.application import application, errors, has_display, run_until_closed
from engagekit.app.console.autopilot import Autopilot
from engagekit.app.console.console import Console
from engagekit.app.console.geometry import place_of
from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import button, card, label, open_path, row
from engagekit.core.errors import EngagekitError
from engagekit.probes.simulate.demo import PARTICIPANT, make_demo_outputs
from engagekit.probes.study.document import StudyDocument

_LINGER_MS = 8000
"""How long the results stay up on a display with nobody at it."""
_PATIENCE_S = 2.0
"""How long someone who is watching gets to answer for themselves."""


def _fit_tracker_to_screen(folder: Path) -> None:
    """Or the first thing that a newcomer reads is to stop and correct it."""
    if screen := application().primaryScreen():
        width, height = place_of(screen).screen_px
        document = StudyDocument.open(folder)
        for number, settings in enumerate(document.get(("devices",), [])):
            if settings["device"] == "beam":
                document.set(("devices", number, "options"), {"screen_width": width, "screen_height": height})
        document.save()


def demo_console(
    folder: Path, *, watched: bool = True, made: Callable[[dict[str, Path]], object] | None = None
) -> Console:
    """A console that runs the demo study in ``folder``. If ``watched``, it goes on to show the results."""
    lsl: LslMode = "machine" if can_pin() else "off"  # a demo asks for no firewall rule
    if watched:
        _fit_tracker_to_screen(folder)
    console = Console(folder, PARTICIPANT, simulate=True, lsl=lsl, full_screen=False)
    Autopilot(console, patience_s=_PATIENCE_S if watched else 0.6)

    def arrange() -> None:
        """The participant's window goes over a corner of the console, so that both can be seen."""
        console.stepped.disconnect(arrange)
        if (window := console.participant_window) and (screen := console.screen()):
            room = screen.availableGeometry()
            width = min(880, room.width() // 2)
            window.resize(width, width * 9 // 16)
            window.move(room.right() - window.width() - 16, room.bottom() - window.height() - 48)
            console.move(room.topLeft())

    def show(outputs: dict[str, Path]) -> None:
        if page := console.end_page:
            lines = (label(f"{name}: {path}", wrap=True) for name, path in outputs.items())
            report = button("Open the report", lambda: open_path(outputs["Report"]), "primary")
            page.cards.insertWidget(
                0, card(label("Made from this recording", "heading"), *lines, row(report, None))
            )
        if made:
            made(outputs)

    def analyse() -> None:
        console.checked.disconnect(analyse)
        if window := console.participant_window:
            window.hide()
        run_with_progress(
            console, "Making windows, export and report", lambda p: make_demo_outputs(folder, p), show
        )

    if watched:
        console.stepped.connect(arrange)
        console.checked.connect(analyse)
    return console


def watchable() -> bool:
    """Whether anyone could see a window."""
    return has_display() and os.environ.get("QT_QPA_PLATFORM") not in {"offscreen", "minimal"}


def run_demo(
    folder: Path, *, watched: bool, say: Callable[[str], object], made: Callable[[dict[str, Path]], object]
) -> None:
    """Run the demo study. Watched, the console stays open on the results; otherwise any fault raises."""
    if not watched:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        # With no screen Qt warns each time a window is raised or resized.
        QLoggingCategory.setFilterRules("*.warning=false\n*.info=false")

    def linger(outputs: dict[str, Path]) -> None:
        made(outputs)
        QTimer.singleShot(_LINGER_MS, close_if_unattended)

    def close_if_unattended() -> None:
        if QCursor.pos() == pointer:
            console.close()

    console = demo_console(folder, watched=watched, made=linger)
    pointer = QCursor.pos()
    console.stepped.connect(say)
    console.show()
    if watched:
        run_until_closed()
        return
    failures: list[BaseException] = []
    for trouble in (console.refused, errors.raised):
        trouble.connect(failures.append)
        trouble.connect(console.stop)
    console.refused.connect(console.close)
    console.checked.connect(console.close)
    run_until_closed()
    if failures:
        raise failures[0]
    if console.end_page and console.end_page.check.problems:
        raise EngagekitError(" ".join(console.end_page.check.problems))
    say("Cutting windows, exporting and writing the report")
    made(make_demo_outputs(folder))
