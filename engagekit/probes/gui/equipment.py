"""Finding devices, and checking this computer."""

from collections.abc import Callable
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
    table,
    text_box,
)

if TYPE_CHECKING:
    from engagekit.acquisition.doctor import Finding
    from engagekit.acquisition.lsl.setup import LslMode
    from engagekit.acquisition.scan import Scan


def choose_unit(parent: QWidget, adapter: str, lsl: "LslMode", use: Callable[[str, str], object]) -> None:
    """Scan, and call ``use(device, name)`` for each find that is picked. An LSL stream has no device."""
    window = parent.window() or parent

    def work(progress: Progress) -> "Scan":
        from engagekit.acquisition.scan import scan

        progress(0, 0, "Listening for five seconds. Switch the devices on.")
        return scan(adapter=adapter, lsl=lsl)

    def show(found: "Scan") -> None:
        units = [(unit.device, unit.name, f"{unit.rssi} dBm") for unit in found.devices if unit.device]
        finds = units + [("", stream.name, stream.type) for stream in found.streams]
        listed = table(["Kind", "Name", "Signal"], ((kind or "LSL stream", *rest) for kind, *rest in finds))

        def pick() -> None:
            use(*finds[listed.currentIndex().row()][:2])
            add.setEnabled(False)

        add = button("Use in this study", pick, "primary")
        add.setEnabled(False)
        listed.itemSelectionChanged.connect(lambda: add.setEnabled(True))
        notes = [label(problem, "warn", wrap=True) for problem in found.problems]
        body = (
            listed
            if finds
            else label(
                "Nothing was found. Switch the devices on and close their phone apps.", "muted", wrap=True
            )
        )
        show_dialog(window, "In range", *notes, body, actions=[add] if finds else [])

    run_with_progress(window, "Scanning", work, show)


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
