"""The one question about LSL, on systems where it cannot be kept to this computer."""

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QMessageBox, QWidget

from engagekit.acquisition.lsl.setup import LslMode, can_stay_on_machine

_KEY = "lsl_without_pinning"


def lsl_mode(parent: QWidget, wanted: LslMode) -> LslMode:
    """The mode to use. Asks only the first time; ``--lsl`` or the study's ``lsl`` overrides the answer."""
    if wanted != "machine" or can_stay_on_machine():
        return wanted
    settings = QSettings("engagekit", "engagekit")
    if not settings.contains(_KEY):
        question = (
            "On this system, live LSL signals cannot be kept to this computer. If they are published, anyone "
            "on the same network can read them, with no password.\n\nThe recording is the same either way. "
            "Your answer is remembered."
        )
        box = QMessageBox(QMessageBox.Icon.Question, "Publish live signals?", question, parent=parent)
        publish = box.addButton("Publish to the network", QMessageBox.ButtonRole.AcceptRole)
        box.setDefaultButton(box.addButton("Do not publish", QMessageBox.ButtonRole.RejectRole))
        box.exec()
        settings.setValue(_KEY, "network" if box.clickedButton() is publish else "off")
    return "network" if settings.value(_KEY) == "network" else "off"
