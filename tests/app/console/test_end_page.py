import pytest
from PyQt6.QtWidgets import QLabel

from engagekit.analysis.alignment import Pair
from engagekit.app.console.end_page import EndPage
from engagekit.probes.session.endcheck import EndCheck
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


@pytest.mark.parametrize(
    ("one_disk", "verdict"), [(True, "Backed up, but on the same disk"), (False, "The recording is safe")]
)
def test_two_copies_are_safe_only_on_two_disks(qtbot, tmp_path, monkeypatch, one_disk, verdict):
    if not one_disk:
        monkeypatch.setattr(EndCheck, "on_one_disk", False)
    page = EndPage("P1", EndCheck(tmp_path, copies=[tmp_path, tmp_path.parent]), [], print, print)
    qtbot.addWidget(page)
    assert verdict in [each.text() for each in page.findChildren(QLabel)]


@pytest.mark.parametrize(
    ("verdict", "heading"),
    [("different", "The devices do not line up"), ("unknown", "Whether the devices line up is not known")],
)
def test_devices_that_could_not_be_compared_are_not_said_to_line_up(qtbot, tmp_path, verdict, heading):
    pair = Pair("polar_ecg", "ring_ppg", ("ecg", "ppg"), verdict)
    page = EndPage("P1", EndCheck(tmp_path, pairs=[("", pair)]), [], print, print)
    qtbot.addWidget(page)
    assert heading in [each.text() for each in page.findChildren(QLabel)]
