"""The dialog for listing people in the roster before they come."""

import re
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtWidgets import QPlainTextEdit, QWidget

from engagekit.app.tasks import in_background
from engagekit.app.widgets import button, label, say
from engagekit.app.widgets.dialogs import show_dialog
from engagekit.probes.data.people import add_participants

_ABOUT = (
    "Type their ids, one to a line, or paste a column from a spreadsheet. Use no names. They are offered in "
    "this order, and each gets a playlist on starting."
)


def add_people(parent: QWidget, study: Path, changed: Callable[[], object]) -> None:
    def ids() -> list[str]:
        return [cell for cell in re.split(r"[\n\t,;]", typed.toPlainText()) if cell.strip()]

    def add() -> None:
        people = ids()
        go_on.setEnabled(False)
        task = in_background(parent, lambda _: add_participants(study, people), lambda _: changed())
        task.succeeded.connect(dialog.close)
        task.failed.connect(refused)

    def refused(error: BaseException) -> None:
        if dialog in parent.children():  # it may have been closed meanwhile
            say(refusal, str(error), "bad")
            go_on.setEnabled(bool(ids()))  # the same ids may do once the roster is closed in Excel

    def edited() -> None:
        go_on.setEnabled(bool(ids()))
        refusal.hide()

    typed, refusal, go_on = QPlainTextEdit(), label(wrap=True), button("Add to the roster", add, "primary")
    typed.setAccessibleName("Ids")
    typed.setTabChangesFocus(True)
    typed.textChanged.connect(edited)
    edited()
    parts = label(_ABOUT, "muted", wrap=True), typed, refusal
    dialog = show_dialog(parent, "Add people", *parts, actions=[go_on])
    typed.setFocus()
