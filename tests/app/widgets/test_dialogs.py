from PyQt6.QtWidgets import QWidget

from engagekit.app.widgets import label, table
from engagekit.app.widgets.dialogs import show_dialog, text_box


def test_a_dialog_holds_a_table_that_is_wider_than_two_thirds_of_the_screen(qtbot):
    qtbot.addWidget(parent := QWidget())
    wide = table(["Stream"])
    wide.setMinimumWidth(max(700, parent.screen().size().width() * 3 // 4))
    dialog = show_dialog(parent, "Lags", wide)
    assert dialog.rect().contains(wide.geometry())


def test_wrapped_text_is_not_drawn_over_a_tall_listing(qtbot):
    qtbot.addWidget(parent := QWidget())
    listing, note = text_box("Erased:"), label("All of this is to be read. " * 20, wrap=True)
    listing.setMinimumSize(760, parent.screen().size().height() * 2 // 3)
    show_dialog(parent, "Withdraw", listing, note)

    assert listing.geometry().bottom() < note.geometry().top()
    assert note.height() >= note.heightForWidth(note.width())
