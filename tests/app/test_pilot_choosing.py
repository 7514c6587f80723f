"""Choosing the devices and units to try out."""

from types import SimpleNamespace

from PyQt6.QtWidgets import QCheckBox, QComboBox, QPushButton

from engagekit.acquisition import scan
from engagekit.app.pilot.choosing import DevicesPage


def test_a_unit_in_range_is_offered_and_never_assumed(qtbot, monkeypatch):
    strap = SimpleNamespace(device="polar", name="Polar H10 1A2B3C4D", address="02:00:00:00:00:01")
    monkeypatch.setattr(scan, "scan", lambda **_: scan.Scan([strap], [], []))
    started = []
    qtbot.addWidget(page := DevicesPage(None, started.append, lambda: None))
    buttons = {each.text(): each for each in [*page.findChildren(QPushButton), *page.findChildren(QCheckBox)]}

    def offering():
        return [box for box in page.findChildren(QComboBox) if box.count()]

    buttons["Look for units in range"].click()
    qtbot.waitUntil(lambda: bool(offering()))
    buttons["Polar H10"].click()
    buttons["Connect"].click()
    assert not started

    offering()[0].setCurrentIndex(0)
    buttons["Connect"].click()
    assert [(entry.device, entry.name) for entry in started[0].devices] == [("polar", strap.name)]
