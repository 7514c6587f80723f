"""Where HDF5 holds less than Python does, and a layout that other programs write."""

import h5py
import numpy as np

import engagekit


def saved(path, channels, participant="A"):
    values = np.arange(channels * 8, dtype=np.float32).reshape(1, channels, 8)
    engagekit.windows_from_arrays({"x": values}, rates_hz=4, participant=[participant]).save(path)
    return values


def test_a_modality_at_the_channel_limit_is_stored_whole(tmp_path):
    values = saved(tmp_path / "w.h5", 4096)
    windows = engagekit.open_windows(tmp_path / "w.h5")
    assert len(set(windows.signals["x"].channels)) == 4096
    np.testing.assert_array_equal(windows["x"], values)


def test_a_participant_named_after_a_file_that_is_not_utf8_is_stored(tmp_path):
    saved(tmp_path / "w.h5", 1, "é\udcff")
    assert list(engagekit.open_windows(tmp_path / "w.h5").table["participant"]) == ["é?"]


def test_values_are_mapped_from_the_right_place_behind_a_user_block(tmp_path):
    values = saved(tmp_path / "w.h5", 3)
    with (
        h5py.File(tmp_path / "w.h5") as ours,
        h5py.File(tmp_path / "m.h5", "w", userblock_size=512) as matlab,
    ):
        matlab.attrs.update(ours.attrs)
        for name in ours:
            ours.copy(name, matlab)
    np.testing.assert_array_equal(engagekit.open_windows(tmp_path / "m.h5")["x"], values)
