"""Checking and backing up recorded sessions again, from the Participants page."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import card, column, label, row, scrolling
from engagekit.app.widgets.dialogs import show_dialog
from engagekit.core.progress import Progress
from engagekit.core.text import counted

if TYPE_CHECKING:
    from engagekit.probes.session.endcheck import EndCheck


def back_up_again(
    parent: QWidget, study: Path, participant: str | None, changed: Callable[[], object]
) -> None:
    """With no ``participant``, everyone."""

    def work(progress: Progress) -> list["EndCheck"]:
        from engagekit.probes.session.rechecking import back_up

        return back_up(study, participant, progress=progress)

    def show(checks: list["EndCheck"]) -> None:
        worst_first = sorted(checks, key=lambda check: (not check.problems, len(check.copies)))
        area = scrolling(column(*map(_card, worst_first), None))
        area.setMinimumSize(760, min(240 * len(checks), 440))
        copied = sum(len(check.copies) > 1 for check in checks)
        show_dialog(parent, f"Backed up: {copied} of {counted(len(checks), 'session')}", area)

    run_with_progress(parent, "Checking and backing up", work, show).finished.connect(changed)


def _card(check: "EndCheck") -> QWidget:
    from engagekit.probes.session.rechecking import session_title

    role = "bad" if check.problems else "warn" if check.on_one_disk else "good"
    heading = row(label(session_title(check.folder), "strong"), None, label(check.verdict, role))
    lines = [(text, "bad") for text in check.problems] + [(text, "muted") for text in check.findings]
    lines += [(f"Copy: {folder}", "muted") for folder in check.copies]
    return card(heading, *(label(*line, wrap=True) for line in lines), spacing=2, margin=12)
