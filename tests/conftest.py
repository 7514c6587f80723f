import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import fetch_models

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning threads starve the tests that run beside them
os.environ.pop(
    "PYTHONDONTWRITEBYTECODE", None
)  # or each of a journey's processes compiles all that it imports
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("ENGAGEKIT_REFERENCE", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_desktop(tmp_path_factory):
    """Tests leave the developer's folders, speakers, screen saver and Bluetooth adapter alone."""
    with pytest.MonkeyPatch.context() as patch:
        nowhere = tmp_path_factory.mktemp("sockets") / "none"
        patch.setenv("WAKEPY_FAKE_SUCCESS", "1")
        patch.setenv("PULSE_SERVER", f"unix:{nowhere}")
        for bus in ("SYSTEM", "SESSION"):
            patch.setenv(f"DBUS_{bus}_BUS_ADDRESS", f"unix:path={nowhere}")
        # A withdrawal empties engagekit's caches. Those of other programs take long to fill, and stay in use.
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(caches / "huggingface")))
        patch.setenv("MPLCONFIGDIR", os.environ.get("MPLCONFIGDIR", str(caches / "matplotlib")))
        patch.setenv("ENGAGEKIT_TEST_MODELS", str(fetch_models.FOLDER))
        own = "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"
        for name in ("ENGAGEKIT_STATE", *own):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def shared():
    """``shared("data/xdf/minimal.xdf")`` is that reference file, read in place."""

    def find(relative):
        path = SHARED / relative
        if not path.exists():
            missing = pytest.fail if os.environ.get("ENGAGEKIT_REQUIRE_REFERENCE") else pytest.skip
            missing(f"the reference file {relative} is not in {SHARED}")
        return path

    return find


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process, as ``engagekit`` would. Gives returncode, stdout and stderr."""
    from engagekit.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["engagekit", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run
