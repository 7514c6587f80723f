import pytest

from engagekit.acquisition import rig
from engagekit.acquisition.recording import recorder
from engagekit.devices import registry
from tests.support.rig import HandClock, HandDevice


@pytest.fixture(autouse=True)
def rescue_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "rescue_folder", lambda: tmp_path / "rescued")
    return tmp_path / "rescued"


@pytest.fixture
def clock():
    return HandClock()


@pytest.fixture
def hand_device(clock, monkeypatch):
    """``hand_device("left")`` installs a device of that name, which the test then drives."""
    made = {}
    for module in (rig, registry):
        monkeypatch.setattr(module, "get_device", lambda name: made[name].device)
    monkeypatch.setattr(rig, "CHECK_EVERY_S", 0.005)
    monkeypatch.setattr(recorder, "FLUSH_EVERY_S", 0.01)
    monkeypatch.setattr(recorder, "SYNC_EVERY_S", 0.03)
    return lambda name, **fields: made.setdefault(name, HandDevice(name, clock, **fields))
