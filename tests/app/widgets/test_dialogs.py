from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets import table
from engagekit.app.widgets.dialogs import show_dialog


def test_a_dialog_holds_a_table_that_is_wider_than_two_thirds_of_the_screen(qtbot):
    qtbot.addWidget(parent := QWidget())
    wide = table(["Stream"])
    wide.setMinimumWidth(max(700, parent.screen().size().width() * 3 // 4))
    dialog = show_dialog(parent, "Lags", wide)
    assert dialog.rect().contains(wide.geometry())
