import numpy as np
import pandas as pd
import pytest

from engagekit import feature_table, predict, windows_from_arrays
from engagekit.sync.quality import KINDS


@pytest.fixture(scope="module")
def windows():
    rng = np.random.default_rng(0)
    belt, acc = rng.normal(size=(2, 4, 3, 40))
    belt[1], acc[1], acc[2] = 0, np.nan, 1
    columns = {"probe_index": [0, -1, 2, 3], "run": [1, 2, -1, 1], "condition": [-1, 1, -1, 1]}
    columns |= {"task": ["rest"] * 4, "dropout": [False, True, False, False]}
    signals = {"belt": belt, "acc": acc}
    return windows_from_arrays(signals, rates_hz=10, participant="P1", rating=[2, 0, 4, 0], columns=columns)


def test_what_is_unknown_is_missing_in_both_tables_and_whole_numbers_stay_whole(windows, cli, tmp_path):
    windows.save(source := tmp_path / "w.h5")
    assert cli("train", source, "--model", "ridge", "-o", tmp_path / "m.model").returncode == 0
    tables = [feature_table(source), predict(tmp_path / "m.model", source)]
    for command in (("features",), ("predict", tmp_path / "m.model")):
        csv, parquet = (tmp_path / f"{command[0]}.{ending}" for ending in ("csv", "parquet"))
        assert [cli(*command, source, "-o", out).returncode for out in (csv, parquet)] == [0, 0]
        assert pd.read_csv(csv, dtype=str, keep_default_na=False).rating.tolist() == ["2", "", "4", ""]
        tables.append(pd.read_parquet(parquet))
    for table in tables:
        assert (table.rating.mean(), table.rating.dtype.kind) == (3, "i")
        assert (table.probe_index.count(), table.run.count()) == (3, 3)
        assert (table.task[0], table.dropout.tolist()) == ("rest", [False, True, False, False])
    assert tables[0].condition.tolist() == [-1, 1, -1, 1]
    assert windows.table.rating.tolist() == windows.columns["rating"].tolist() == [2, 0, 4, 0]


def test_the_table_says_why_values_are_missing_and_its_features_stay_numbers(windows):
    table = feature_table(windows)
    assert table.withheld.tolist() == ["", "belt: flat; acc: too little data", "acc: flat", ""]
    assert feature_table(windows, "belt").withheld.tolist() == ["", "belt: flat", "", ""]
    assert set(table.loc[:, "simulated":].dtypes[1:]) == {np.dtype(float)}


@pytest.mark.parametrize("kind", ["eeg", "eda", "temperature", "motion", "gaze", "face", "other"])
def test_a_signal_reports_what_was_rejected_and_a_pause_is_not(kind):
    data = np.random.default_rng(0).normal(5, 0.1, (2, 3, 3000))
    data[:, :, 1500:], data[1, :, :1500] = np.nan, 0
    table = feature_table(
        windows_from_arrays(
            {"s": data}, rates_hz=100, participant="P", kinds={"s": kind}, present={"s": True}
        )
    )
    assert table.s_rejected_share.tolist() == pytest.approx([0, 1], abs=0.03)
    assert table.withheld[1].startswith("s: ")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_rejected_share(kind):
    windows = windows_from_arrays({"s": np.ones((1, 600))}, rates_hz=60, participant="P", kinds={"s": kind})
    assert "s_rejected_share" in feature_table(windows)
