"""Checking this computer and its devices, and keeping its LSL streams from the network."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtGui import QGuiApplication
from PyQt6.QtWidgets import QFileDialog, QWidget

from engagekit.acquisition.lsl.privacy import add_firewall_rule
from engagekit.acquisition.lsl.setup import Doubt, LslMode
from engagekit.app.tasks import Task, run_with_progress
from engagekit.app.widgets import Part, button, card, column, label, row, scrolling
from engagekit.app.widgets.dialogs import ask, show_dialog, show_error, text_box
from engagekit.core.errors import EngagekitError
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from engagekit.acquisition.doctor import Finding
    from engagekit.probes.study.model import Study

ADD_RULE = "Add the firewall rule"


def has_sound_output() -> bool:
    """True as well where the windows go to no screen, since nobody is there to listen."""
    return QGuiApplication.platformName() in {"offscreen", "minimal"} or bool(sound_outputs())


def sound_outputs() -> list[str]:
    """Without the dummy that PulseAudio and PipeWire offer when there is no real one."""
    from PyQt6.QtMultimedia import QMediaDevices

    return [each.description() for each in QMediaDevices.audioOutputs() if each.id().data() != b"auto_null"]


def add_rule(parent: QWidget, done: Callable[[Doubt | None], object]) -> Task:
    """``done`` gets what the check says afterwards. An error is shown instead."""

    def work(progress: Progress) -> Doubt | None:
        progress(0, 0, "Answer Yes when Windows asks about PowerShell")
        return add_firewall_rule()

    return run_with_progress(parent, "Adding the firewall rule", work, done, cancellable=False)


def try_devices(parent: QWidget, folder: Path | None = None, study: "Study | None" = None) -> None:
    """Open the pilot, with a study's devices chosen. Nothing else may take those devices meanwhile."""
    from engagekit.app.pilot.window import PilotWindow

    PilotWindow(parent, folder, study).open()


def check_computer(parent: QWidget, folder: Path, adapter: str = "") -> None:
    def work(progress: Progress) -> list["Finding"]:
        from engagekit.acquisition.doctor import diagnose

        progress(0, 0, "Bluetooth, LSL, video and free space")
        return diagnose(folder, adapter)

    def show(findings: list["Finding"]) -> None:
        def check_again(_: Doubt | None) -> None:
            dialog.close()
            check_computer(parent, folder, adapter)

        cards = []
        for finding in sorted(findings, key=lambda finding: finding.ok):
            if finding.ok:
                verdict = label("✓ Fine", "good")
            elif finding.optional:
                verdict = label("Only if you need it", "muted")
            else:
                verdict = label("Needs attention", "warn")
            text = label(" ".join(filter(None, [finding.detail, finding.advice])), "muted", wrap=True)
            parts: list[Part] = [row(label(finding.topic, "strong"), None, verdict), text]
            if finding.needs_firewall_rule:
                parts.append(row(None, button(ADD_RULE, lambda: add_rule(dialog, check_again), "primary")))
            cards.append(card(*parts, spacing=2, margin=10))
        area = scrolling(column(*cards, None))
        area.setMinimumHeight(460)
        settings = button("Settings for LabRecorder…", save_lsl)
        dialog = show_dialog(parent, "This computer", area, actions=[settings])

    def save_lsl() -> None:
        from engagekit.acquisition.doctor import write_lsl_config

        if file := QFileDialog.getSaveFileName(parent, "Save LSL settings", str(folder / "lsl_api.cfg"))[0]:
            show_dialog(parent, "Saved", text_box(write_lsl_config(Path(file), force=True)))

    run_with_progress(parent, "Checking this computer", work, show)


def ask_how_to_publish(
    parent: QWidget,
    doubt: Doubt,
    chosen: Callable[[LslMode], object],
    *,
    remember: Callable[[LslMode], object] | None = None,
    cancelled: Callable[[], object] = lambda: None,
) -> None:
    """Ask what to do where streams cannot be kept to this computer yet.

    ``chosen`` gets ``machine`` once the firewall rule works. Any other answer goes to ``remember`` first,
    which saves it in the study.
    """

    def after_the_rule(remaining: Doubt | None) -> None:
        if remaining:
            ask_how_to_publish(parent, remaining, chosen, remember=remember, cancelled=cancelled)
        else:
            chosen("machine")

    def try_the_rule() -> None:
        add_rule(parent, after_the_rule).failed.connect(lambda _: cancelled())

    def choose(mode: LslMode) -> None:
        if remember:
            try:
                remember(mode)
            except (EngagekitError, OSError) as error:
                show_error(parent, error)  # the answer still holds for this session
        chosen(mode)

    choices: list[tuple[str, Callable[[], object]]] = [
        ("Publish to the network", partial(choose, "network")),
        ("Do not publish", partial(choose, "off")),
    ]
    advice = doubt.advice
    if doubt.rule_helps:
        choices.insert(0, (ADD_RULE, try_the_rule))
        advice = "Adding it keeps them here. Windows will ask for an administrator's consent, once."
    scope = (
        "The recording is the same either way. Publishing to the network, or not at all, is saved in this "
        "study alone, as 'Share over LSL'."
        if remember
        else "Your answer holds for this window only."
    )
    paragraphs = [
        f"Live LSL signals cannot be kept to this computer yet. {doubt.reason} {advice}".strip(),
        "If you publish them to the network, anyone on it can read them, with no password.",
        scope,
    ]
    ask(parent, "\n\n".join(paragraphs), choices, cancelled)
