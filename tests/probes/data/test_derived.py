"""The Results page makes features and models from its windows only while those are up to date."""

import os
import shutil

import pytest

from engagekit.probes.data.derived import is_stale
from tests.support.recorded import record, write_roster


@pytest.mark.parametrize(
    "change",
    [lambda study: write_roster(study, ["P1"], ["P1"]), lambda study: shutil.rmtree(study / "data/P1")],
)
def test_marking_a_dropout_or_removing_someone_outdates_the_windows(tmp_path, change):
    record(tmp_path, "P1")
    write_roster(tmp_path, ["P1"])
    (windows := tmp_path / "windows.h5").touch()
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert not is_stale(windows, tmp_path)
    change(tmp_path)
    assert is_stale(windows, tmp_path)
