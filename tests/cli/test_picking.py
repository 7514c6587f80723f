"""No unit and no sender is recorded unless the user names it, picks it, or says that any will do."""

import io

import pytest

from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.cli import terminal
from engagekit.core.errors import InputError
from engagekit.devices.base import DeviceSettings
from engagekit.devices.ble import scanning
from tests.support.studies import make_study


@pytest.fixture
def started(monkeypatch):
    """The devices of each rig that a command started, with two straps and a headband in range."""

    async def scan(adapter):
        units = [
            ("polar", "Polar H10 AAAA", "AA:AA"),
            ("muse", "Muse-1", "CC"),
            ("polar", "Polar H10 BBBB", "BB:BB"),
        ]
        return [scanning.Sighting(*unit, -50) for unit in units]

    devices = []
    monkeypatch.setattr(scanning, "scan", scan)
    monkeypatch.setattr(terminal, "run_rig", lambda settings, *_: devices.extend(settings.devices))
    return devices


def type_at_a_terminal(monkeypatch, text):
    keyboard = io.StringIO(text)
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)


@pytest.mark.parametrize("command", ["record -o a.xdf", "stream --lsl machine"])
def test_a_script_is_told_how_to_name_the_unit(cli, started, monkeypatch, command):
    monkeypatch.setattr("engagekit.acquisition.lsl.outlets.check_publishable", lambda mode: None)
    done = cli(*command.split(), "--device", "polar")
    assert (done.returncode, started) == (2, [])
    assert "--device polar=any" in done.stderr


def test_a_person_picks_among_the_units_of_that_kind(cli, started, monkeypatch):
    type_at_a_terminal(monkeypatch, "2\n")
    done = cli("record", "-o", "a.xdf", "--device", "polar")
    assert [(entry.name, entry.address) for entry in started] == [("Polar H10 BBBB", "BB:BB")]
    assert "Muse-1" not in done.stderr


def test_a_lone_unit_is_not_taken_for_granted(cli, started, monkeypatch):
    type_at_a_terminal(monkeypatch, "\n0\n")
    assert (cli("record", "-o", "a.xdf", "--device", "muse").returncode, started) == (2, [])


@pytest.mark.parametrize("device", ["band", "muse-osc"])
def test_a_listener_that_is_open_to_a_network_needs_its_sender(cli, started, tmp_path, device):
    make_study(tmp_path, devices=[{"device": device, "options": {"listen": "192.0.2.1"}}])
    refused = cli("record", tmp_path, "-o", "a.xdf")
    assert (refused.returncode, started) == (2, [])
    assert "sender's IP address" in refused.stderr
    checked = cli("check", tmp_path)
    assert "sender's IP address" in checked.stderr
    assert "is ready to rehearse" in checked.stdout
    for unit in ("192.0.2.7", "any"):
        assert cli("record", tmp_path, "-o", "a.xdf", "--device", f"{device}={unit}").returncode == 0
    assert [entry.unit_address for entry in started] == ["192.0.2.7", ""]


def test_the_python_rig_keeps_the_same_rule():
    with pytest.raises(InputError, match="which unit is yours"):
        Rig(RigSettings([DeviceSettings("polar")], lsl="off"))
