"""Choosing the design that a new study starts from."""

from collections.abc import Callable

from PyQt6.QtWidgets import QButtonGroup, QRadioButton, QWidget

from engagekit.app.widgets import button, column, label
from engagekit.app.widgets.dialogs import show_dialog
from engagekit.probes.study.starters import STARTERS, Starter


def choose_starter(parent: QWidget, then: Callable[[Starter], object]) -> None:
    def go_on() -> None:
        chosen = starters[group.checkedId()]
        dialog.close()
        then(chosen)

    starters, group, parts = list(STARTERS.values()), QButtonGroup(), []
    for number, starter in enumerate(starters):
        option = QRadioButton(starter.title)
        option.setStyleSheet("font-weight: 600")
        option.setChecked(number == 0)
        group.addButton(option, number)
        about = label(f"{starter.about} You supply {starter.to_supply}.", "muted", wrap=True)
        about.setContentsMargins(22, 0, 0, 0)
        parts.append(column(option, about, spacing=2))
    actions = [button("Choose its folder…", go_on, "primary")]
    dialog = show_dialog(parent, "Start from a design", *parts, actions=actions)
    dialog.setMinimumWidth(760)
    group.setParent(dialog)
