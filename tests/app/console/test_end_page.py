from PyQt6.QtWidgets import QLabel

from tests.support.studies import make_study


def test_a_recording_with_no_backup_is_not_called_safe(operator, tmp_path):
    make_study(tmp_path)
    console = operator.open(tmp_path)
    operator.at(console, "instructions")
    console.stop()
    operator.until(lambda: console.end_page)

    shown = [each.text() for each in console.end_page.findChildren(QLabel)]
    assert shown[shown.index("There is only one copy") + 1] == str(tmp_path.resolve() / "data" / "P1" / "1")
    assert "Recorded, but not backed up" in shown
    assert not any("is safe" in text for text in shown)
