import numpy as np
import pytest

from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.trained import train
from engagekit.core.errors import InputError, OutputError
from engagekit.sync.windows import open_windows, windows_from_arrays


def noise(rating):
    """The ECG is marked as usable, and has no sample."""
    values = np.random.default_rng(0).normal(size=(12, 40))
    return windows_from_arrays(
        {"belt": values, "ecg": values * np.nan},
        rates_hz=10,
        participant=np.arange(12) // 4,
        rating=np.resize(rating, 12),
        present={"ecg": True},
    )


def test_classes_coded_0_and_1_are_not_scored_as_perfect():
    windows = noise([1, 2])
    windows.columns["rating"] -= 1
    with pytest.raises(InputError, match="0 means no label"):
        evaluate(windows, "mean")


def test_scores_that_mean_nothing_are_pointed_out():
    one_sided, unread = evaluate(noise([1, 2]), "ridge")["notes"]
    assert "Every rating is low" in one_sided
    assert "ridge got no input from ecg" in unread
    assert evaluate(noise([1, 4]), "ridge", modalities="belt")["notes"] == []


def test_a_model_never_replaces_its_own_training_data(tmp_path):
    noise([1, 4]).save(path := tmp_path / "windows.h5")
    with pytest.raises(OutputError, match="data to train on"):
        train(path, path, "mean", force=True)
    assert len(open_windows(path)) == 12
