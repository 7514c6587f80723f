import math
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import engagekit
from engagekit.core.errors import InputError
from engagekit.devices.base import DeviceSettings
from engagekit.devices.registry import GROUP, check_devices, check_settings, device_names, get_device

EXAMPLE = Path(__file__).parents[2] / "examples" / "device-plugin"


def install(folder, monkeypatch, entries):
    """What pip leaves of a package's entry points."""
    (info := folder / "added-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: added\nVersion: 1.0\n", encoding="utf-8")
    lines = [f"[{GROUP}]", *(f"{name} = {value}" for name, value in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.syspath_prepend(folder)


@pytest.fixture(autouse=True)
def forget_plugins():
    yield
    get_device.cache_clear()


def test_the_example_device_records_through_its_entry_point(tmp_path, monkeypatch, cli):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    install(tmp_path, monkeypatch, project["entry-points"][GROUP])
    monkeypatch.syspath_prepend(EXAMPLE)
    assert len((EXAMPLE / "engagekit_belt.py").read_text(encoding="utf-8").splitlines()) < 100
    assert device_names()[-1] == "belt"

    out = tmp_path / "belt.xdf"
    result = cli("record", "--device", "belt", "--simulate", "--lsl", "off", "--seconds", 2, "-o", out)
    assert result.returncode == 0, result.stderr
    breath = engagekit.read_recording(out)["belt_breath"]
    assert len(breath.values) > 5
    assert 0 < np.abs(breath.values).max() <= 1000


def test_a_broken_plugin_is_named_and_cannot_replace_a_built_in(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, {"gone": "no_such_module:DEVICE", "odd": "math:pi", "polar": "math:pi"})
    with pytest.raises(InputError, match="could not be loaded from no_such_module"):
        get_device("gone")
    with pytest.raises(InputError, match="should be a Device named 'odd'"):
        get_device("odd")
    assert get_device("polar").title == "Polar H10"


def test_every_device_accepts_its_own_defaults():
    for name in device_names():
        check_settings(DeviceSettings(name, options=get_device(name).options))


def test_looking_devices_up_loads_no_radio():
    code = (
        "import sys; from engagekit.devices.registry import *; device_names();"
        "assert 'engagekit.devices.muse' not in sys.modules;"
        "[get_device(name) for name in STUDY_DEVICES]; assert 'bleak' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (DeviceSettings("Polar"), "Did you mean 'polar'"),
        (DeviceSettings("polar", delay_s=40), "Give seconds"),
        (DeviceSettings("polar", delay_s=math.nan), "Give seconds"),
        (DeviceSettings("polar", options={"acc_rate": 50}), "Did you mean 'acc_rate_hz'"),
        (DeviceSettings("polar", options={"acc_rate_hz": 60}), "one of 25, 50, 100, 200"),
        (DeviceSettings("polar", options={"acc": "no"}), "true or false"),
        (DeviceSettings("esense", options={"rate_hz": True}), "whole number from 1 to 100"),
        (DeviceSettings("muse", options={"preset": ["p21"]}), "one of 'p20'"),
        (DeviceSettings("band", options={"listen": ""}), "must be an IP address"),
        (DeviceSettings("band", name="Band 2"), "no name to look for"),
        (DeviceSettings("muse-osc", address="192.0.2.7"), "only this one is heard"),
    ],
)
def test_wrong_settings_say_what_is_allowed(settings, message):
    with pytest.raises(InputError, match=message):
        check_settings(settings)


def test_two_routes_to_one_stream_are_refused():
    with pytest.raises(InputError, match="muse and muse-osc would both record muse_eeg"):
        check_devices([DeviceSettings(name) for name in ("muse", "polar", "muse-osc")])
