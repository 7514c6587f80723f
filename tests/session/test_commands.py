import subprocess
import sys

import pytest

from engagekit.probes.session import demo
from engagekit.probes.session.store import study_lock
from engagekit.sync.windows import MODALITIES, open_windows
from tests.support.studies import journal_of, make_study


def engagekit(*arguments):
    command = [sys.executable, "-m", "engagekit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_demo_leaves_a_recording_windows_an_export_and_a_report(tmp_path):
    result = engagekit("demo", "--headless", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    for name in ("data/P1/1/part-001.xdf", "windows.h5", "edugage/preprocessed_data", "report.html"):
        assert (tmp_path / name).exists()
        assert str((tmp_path / name).resolve()) in result.stdout
    lags_s = journal_of(tmp_path, kind="sync_check")[0].data["lags_s"]
    assert lags_s == pytest.approx(
        dict.fromkeys(["muse_imu", "polar_acc", "esense_imu", "ring_imu"], 0), abs=0.15
    )
    windows = open_windows(tmp_path / "windows.h5")
    assert windows.simulated
    assert list(windows.table.rating) == [2, 4, 3]
    assert all(windows.signals[name].present.any() for name in MODALITIES)


def test_a_second_demo_goes_beside_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "_LECTURE_S", 0.1)
    folders = [demo.make_demo_study(tmp_path) for _ in range(3)]
    assert folders == [tmp_path.resolve() / name for name in ("", "demo-2", "demo-3")]


def test_run_names_a_mistake(cli, tmp_path):
    assert "no study" in cli("run", tmp_path).stderr
    make_study(tmp_path)
    result = cli("run", tmp_path, "--participant", "../P1")
    assert result.returncode == 2
    assert "cannot be a participant's id" in result.stderr


def test_run_exits_if_another_copy_has_the_study(tmp_path):
    make_study(tmp_path)
    with study_lock(tmp_path):
        result = engagekit("run", tmp_path, "--participant", "P1")
    assert result.returncode == 2
    assert "another window" in result.stderr
