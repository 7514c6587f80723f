"""Which rest becomes a session's baseline, and that it stays with its windows."""

import h5py
import numpy as np
import pytest

from engagekit.core.errors import InputError
from engagekit.core.events import Event
from engagekit.sync.windows import cut_windows, open_windows, windows_from_arrays
from tests.support.resting import rest, sitting

BEGUN = Event(5.0, "baseline_start", {"duration_s": 40.0})


@pytest.mark.parametrize(
    ("before", "ends_s"),
    [
        (rest(10, 40), [26, 38, 50]),
        (rest(10, 24), [22, 34]),
        (rest(10, 8), [18]),
        (rest(10, 40, end_s=40, skipped=True), [26, 38]),
        (rest(10, 24) + rest(60, 24), [72, 84]),
        ([BEGUN, *rest(60, 24)], [72, 84]),
        (rest(10, 24) + rest(60, 24, end_s=61, skipped=True), [22, 34]),
    ],
    ids=["longer", "exact", "shorter", "skipped late", "repeated", "begun again", "repeat skipped"],
)
def test_the_windows_lie_in_the_last_rest_that_gives_any(before, ends_s):
    windows = cut_windows(sitting("A", 5, before))
    assert windows.baseline.columns["onset_s"].tolist() == pytest.approx(ends_s)
    assert windows.baseline.present.all()
    assert np.nanmean(windows.baseline["eda"]) == pytest.approx(5, abs=0.01)
    assert windows.table.equals(cut_windows(sitting("A", 5, [])).table)


def test_nothing_from_before_a_short_rest_is_in_its_window():
    (eda,) = cut_windows(sitting("A", 5, rest(10, 8))).baseline["eda"][:, 0]
    assert np.isnan(eda[: 4 * 5]).all()
    assert np.isfinite(eda[4 * 5 + 1 : -1]).all()


@pytest.mark.parametrize(
    "before",
    [
        [BEGUN],
        rest(10, 40, end_s=15, skipped=True),
        [BEGUN, Event(9, "step_start", {"step": "ready"}), Event(90, "step_end", {"step": "ready"})],
    ],
    ids=["never ended", "skipped early", "another step ended"],
)
def test_a_rest_that_was_broken_off_is_no_baseline(before):
    windows = cut_windows(sitting("A", 5, before))
    assert windows.baseline is None
    assert "the baseline was broken off" in " ".join(windows.notes)


def test_a_resumed_session_has_the_rest_of_its_earlier_part():
    first, second = sitting("A", 5, lecture=False), sitting("A", 7, [], part=2)
    windows = cut_windows([second, sitting("B", 9, []), first])
    assert windows.baseline.table[["participant", "part"]].to_numpy().tolist() == [["A", 1]] * 3
    assert np.nanmean(windows.baseline["eda"]) == pytest.approx(5, abs=0.01)


def test_two_people_under_one_id_get_no_baseline():
    windows = cut_windows([sitting("A", 5), sitting("A", 9, []), sitting("B", 7)])
    assert set(windows.baseline.columns["participant"]) == {"B"}
    assert "participant A, session 1, so neither gets a baseline" in " ".join(windows.notes)


def test_a_saved_selection_holds_the_rest_of_its_own_people_and_signals_only(tmp_path):
    cut_windows([sitting("A", 5), sitting("B", 7), sitting("C", 9, [])]).save(tmp_path / "all.h5")
    windows = open_windows(tmp_path / "all.h5")
    windows.select(windows.columns["participant"] != "A", "eda").save(tmp_path / "some.h5")
    with h5py.File(tmp_path / "some.h5") as file:
        assert (file.attrs["format_version"], len(file["windows/rating"])) == (1, 20)
        assert file["baseline/windows/participant"].asstr()[:].tolist() == ["B"] * 3
        assert list(file["baseline/signals"]) == ["eda"]
        assert np.nanmean(file["baseline/signals/eda/data"][:]) == pytest.approx(7, abs=0.01)
    assert windows.select(windows.columns["participant"] == "C").baseline is None


@pytest.mark.parametrize(
    ("samples", "given", "message"),
    [
        (20, {}, "last 5 s and the others 10 s"),
        (80, {"rates_hz": 8}, "another rate"),
        (40, {"participant": "someone else"}, "fits none of these windows"),
        (40, {"simulated": True}, "simulated"),
    ],
)
def test_a_baseline_from_arrays_must_fit_the_windows(samples, given, message):
    about = {"rates_hz": 4, "participant": "A"}
    resting = windows_from_arrays({"eda": np.ones((2, samples))}, **about | given)
    with pytest.raises(InputError, match=message):
        windows_from_arrays({"eda": np.ones((3, 40))}, **about, baseline=resting)
