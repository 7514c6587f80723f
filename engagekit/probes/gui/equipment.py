"""Checking this computer."""

from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QFileDialog, QWidget

from engagekit.core.progress import Progress
from engagekit.probes.gui.tasks import run_with_progress
from engagekit.probes.gui.widgets import (
    button,
    card,
    column,
    label,
    row,
    scrolling,
    show_dialog,
    text_box,
)

if TYPE_CHECKING:
    from engagekit.acquisition.doctor import Finding


def check_computer(parent: QWidget, folder: Path, adapter: str = "") -> None:
    def work(progress: Progress) -> list["Finding"]:
        from engagekit.acquisition.doctor import diagnose

        progress(0, 0, "Bluetooth, LSL, video and free space")
        return diagnose(folder, adapter)

    def show(findings: list["Finding"]) -> None:
        cards = []
        for finding in sorted(findings, key=lambda finding: finding.ok):
            failed = ("Only if you need it", "muted") if finding.optional else ("Needs attention", "warn")
            verdict = label(*(("✓ Fine", "good") if finding.ok else failed))
            text = label(" ".join(filter(None, [finding.detail, finding.advice])), "muted", wrap=True)
            cards.append(card(row(label(finding.topic, "strong"), None, verdict), text, spacing=2, margin=10))
        area = scrolling(column(*cards, None))
        area.setMinimumHeight(460)
        show_dialog(parent, "This computer", area, actions=[button("Settings for LabRecorder…", save_lsl)])

    def save_lsl() -> None:
        from engagekit.acquisition.doctor import write_lsl_config

        if file := QFileDialog.getSaveFileName(parent, "Save LSL settings", str(folder / "lsl_api.cfg"))[0]:
            show_dialog(parent, "Saved", text_box(write_lsl_config(Path(file), force=True)))

    run_with_progress(parent, "Checking this computer", work, show)
