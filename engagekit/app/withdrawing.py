"""The dialogs of a withdrawal: what would be erased, the confirmation, and what was done."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engagekit.app.tasks import run_with_progress
from engagekit.app.widgets import button, column, label, row
from engagekit.app.widgets.dialogs import show_dialog, text_box
from engagekit.core.folder import DERIVED
from engagekit.core.progress import Progress

if TYPE_CHECKING:
    from engagekit.probes.data.withdraw import Withdrawal


def withdraw(parent: QWidget, study: Path, participant: str, changed: Callable[[], object]) -> None:
    def work(progress: Progress) -> "Withdrawal":
        from engagekit.probes.data.withdraw import plan_withdrawal

        progress(0, 0, "Finding everything that holds their data")
        return plan_withdrawal(study, participant)

    run_with_progress(parent, f"Withdraw {participant}", work, lambda plan: _confirm(parent, plan, changed))


def _about_outputs(withdrawal: "Withdrawal") -> list[QWidget]:
    if not any(path.is_relative_to(withdrawal.study / DERIVED) for path in withdrawal.erased):
        return []
    told = (
        "Reports, tables and exports that include them are erased whole. Everyone else's recordings stay, "
        "so you can make those again under Results."
    )
    return [label(told, "muted", wrap=True)]


def _confirm(parent: QWidget, withdrawal: "Withdrawal", changed: Callable[[], object]) -> None:
    from engagekit.probes.data.withdraw import carry_out

    name = withdrawal.participant

    def report(_: None) -> None:
        outcome = text_box(withdrawal.outcome())
        outcome.setMinimumSize(760, 300)
        show_dialog(
            parent,
            f"{name} is withdrawn{', but not erased everywhere' * bool(withdrawal.unreachable)}",
            column(outcome, *_about_outputs(withdrawal)),
        )

    def erase() -> None:
        skip = later.isChecked()
        dialog.close()
        task = run_with_progress(
            parent, "Erasing", lambda _: carry_out(withdrawal, skip_backup=skip), report, cancellable=False
        )
        task.finished.connect(changed)

    def enable() -> None:
        reachable = later.isChecked() or not withdrawal.unreachable
        agree.setEnabled(reachable and typed.text().strip().casefold() == name.casefold())

    typed, agree = QLineEdit(), button("Erase for good", erase, "danger")
    later = QCheckBox("Erase the rest now, and finish when the drive is back")
    typed.textChanged.connect(enable)
    later.toggled.connect(enable)
    enable()
    listing = text_box(withdrawal.question())
    listing.setMinimumSize(760, 400)
    parts = column(listing, *_about_outputs(withdrawal))
    for folder in withdrawal.unreachable:
        parts.addWidget(
            label(
                f"{folder} may hold a copy and cannot be reached. Connect its drive first.", "bad", wrap=True
            )
        )
    if withdrawal.unreachable:
        parts.addWidget(later)
    parts.addLayout(row(label(f"This cannot be undone. Type {name} to confirm."), typed))
    dialog = show_dialog(parent, f"Withdraw {name}", parts, actions=[agree])
    typed.setFocus()
