"""The dialogs for correcting a participant's id."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import button, label, row, say
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.core.errors import EngagekitError

if TYPE_CHECKING:
    from engagekit.probes.data.rename import Renaming

_ABOUT = "The roster, the folder and the backup get the new id. Recordings are not rewritten."


def correct_id(parent: QWidget, study: Path, old: str, changed: Callable[[], object]) -> None:
    def plan() -> None:
        new, swapping = typed.text().strip(), swap.isChecked()
        if new:
            run_with_progress(dialog, "Correct the id", lambda _: _plan(study, old, new, swapping), planned)

    def planned(result: "Renaming | EngagekitError") -> None:
        from engagekit.probes.data.rename import IdTakenError

        if isinstance(result, IdTakenError):
            say(
                refusal,
                f"{typed.text().strip()} is someone else’s id. Choose another, or swap the two.",
                "bad",
            )
            swap.show()
        elif isinstance(result, EngagekitError):
            say(refusal, str(result), "bad")
        else:
            dialog.close()
            _confirm(parent, result, changed)

    def edited(text: str) -> None:
        go_on.setEnabled(bool(text.strip()))
        refusal.hide()
        swap.setChecked(False)
        swap.hide()

    typed, refusal, swap = QLineEdit(), label(wrap=True), QCheckBox("They were mixed up: swap their ids")
    typed.setAccessibleName("New id")
    go_on = button("Continue", plan, "primary")
    typed.textChanged.connect(edited)
    typed.returnPressed.connect(plan)
    edited("")
    parts = label(_ABOUT, "muted", wrap=True), row(label(f"{old} should be"), typed), refusal, swap
    dialog: QDialog = show_dialog(parent, f"Correct the id {old}", *parts, actions=[go_on])
    typed.setFocus()


def _plan(study: Path, old: str, new: str, swap: bool) -> "Renaming | EngagekitError":
    """A refusal is a result, to be shown beside the id that was typed."""
    from engagekit.probes.data.rename import plan_renaming

    try:
        return plan_renaming(study, old, new, swap=swap)
    except EngagekitError as error:
        return error


def _confirm(parent: QWidget, renaming: "Renaming", changed: Callable[[], object]) -> None:
    from engagekit.probes.data.rename import carry_out_renaming

    def report(outcome: str) -> None:
        show_dialog(parent, "The id is corrected", text_box(outcome))

    def correct() -> None:
        dialog.close()
        task = run_with_progress(
            parent, "Correcting", lambda _: carry_out_renaming(renaming), report, cancellable=False
        )
        task.finished.connect(changed)

    agree = button("Correct it", correct, "primary")
    listing = text_box(renaming.question())
    listing.setMinimumSize(760, 340 if renaming.outdated else 120)
    dialog = show_dialog(parent, "Correct the id?", listing, actions=[agree])
