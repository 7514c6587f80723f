import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engagekit import ablate, evaluate, windows_from_arrays
from engagekit.analysis.report.result import Result, read_result
from engagekit.core.errors import OutputError
from tests.support.outside import Page

FORMULA, SCRIPT = "=1+1", "<script>"


@pytest.fixture(scope="module")
def windows():
    """Everyone rates 1, 2, 4 twice, so always answering the mean is off by 1 on average."""
    eda = np.random.default_rng(0).normal(2, 0.1, (24, 40))
    people = np.repeat([FORMULA, SCRIPT, "P3", "P4"], 6)
    return windows_from_arrays({"eda": eda}, rates_hz=4, participant=people, rating=[1, 2, 4] * 8)


@pytest.fixture(scope="module")
def result(windows):
    return evaluate(windows, ["ridge"], folds="lopo", jobs=1)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parents[2] / "stored/camera-and-results-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "results"


def test_a_result_is_still_a_dict(result):
    assert result["models"]["mean"]["mae"] == pytest.approx(1)
    assert result == dict(result.items())
    assert json.dumps(result) == json.dumps(dict(result))
    copy = pickle.loads(pickle.dumps(result))
    assert (type(copy), json.dumps(copy)) == (Result, json.dumps(result))


def test_csv_files_hold_numbers_as_numbers_and_names_as_text(result, tmp_path):
    written = result.to_csv(tmp_path / "new")
    names = ["models.csv", "models-ridge-by-fold.csv", "models-mean-by-fold.csv"]
    assert written == [tmp_path / "new" / name for name in names]
    mean = pd.read_csv(written[0], index_col="model").loc["mean"]
    assert list(mean[["mae", "mae_sd", "mae_low", "mae_high"]]) == pytest.approx([1, 0, 1, 1])
    folds = pd.read_csv(written[2])
    assert set(folds["tested_on"]) == {f"'{FORMULA}", SCRIPT, "P3", "P4"}
    assert list(folds["mae"]) == [1] * 4
    assert folds["within_1"].mean() == pytest.approx(mean["within_1"])  # on one scale
    with pytest.raises(ValueError, match="give a folder"):
        result.to_csv(tmp_path / "all.csv")


def test_csv_files_replace_only_themselves_and_only_when_forced(result, tmp_path):
    for name in ("mine.txt", "models-mean-by-fold.csv"):
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(OutputError, match="already exists"):
        result.to_csv(tmp_path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"mine"] * 2
    with pytest.raises(OutputError, match="did not write it"):
        result.to_csv(tmp_path, force=True)
    (tmp_path / "models-mean-by-fold.csv").unlink()
    assert result.to_csv(tmp_path) == result.to_csv(tmp_path, force=True)
    assert [file.name for file in tmp_path.iterdir() if file.read_bytes() == b"mine"] == ["mine.txt"]


def test_a_models_name_cannot_leave_the_folder_or_replace_anothers_file(result, tmp_path):
    scores = result["models"]["mean"]
    renamed = Result(result, models=dict.fromkeys(["../a", "..\\A", "mean"], scores))
    written = renamed.to_csv(tmp_path)
    assert (len(written), set(written)) == (4, set(tmp_path.iterdir()))


def test_an_ablation_has_a_row_for_each_size(windows, tmp_path):
    ablate(windows, "ridge", folds=2, jobs=1).save(tmp_path / "sizes.csv")
    sizes = pd.read_csv(tmp_path / "sizes.csv", dtype={"size": str})
    assert (list(sizes["size"]), list(sizes["subset"])) == (["0", "1", "any"], ["mean", "eda", "eda"])
    assert sizes["mae"][0] == pytest.approx(1)


def test_a_notebook_shows_the_table_and_escapes_text(result, tmp_path):
    (tmp_path / "cell.html").write_text(Result(result, notes=[SCRIPT])._repr_html_(), encoding="utf-8")
    cell = Page(tmp_path / "cell.html")
    assert ["mean", "1.000 ± 0.000"] in [row[:2] for row in cell.rows]
    assert SCRIPT in cell.text
    assert not {"script", "style"} & {tag for tag, _ in cell.tags}


def test_every_presenter_says_when_the_data_were_simulated(result, tmp_path):
    simulated = Result(result, simulated=True)
    assert "are simulated" in simulated._repr_html_()
    assert "Simulated data" in simulated.to_html()
    assert all(pd.read_csv(path)["simulated"].all() for path in simulated.to_csv(tmp_path))
    assert "simulated" not in result._repr_html_()


def test_every_kind_of_stored_result_shows_in_a_notebook_and_as_csv(stored, tmp_path):
    files = sorted(stored.glob("*.json"))
    assert len(files) == 9
    for file in files:
        result = read_result(file)
        assert "<table>" in result._repr_html_()
        tables = [pd.read_csv(path) for path in result.to_csv(tmp_path / file.stem)]
        assert tables
        assert all(len(table) and "–" not in table.to_numpy() for table in tables)


def test_model_and_camera_commands_save_and_tell_alike(cli, windows, stored, tmp_path):
    windows.save(tmp_path / "w.h5")
    commands = {
        "model": ("evaluate", tmp_path / "w.h5", "--model", "mean", "-j", 1),
        "camera": ("open", "samples", stored.parent / "merged.csv"),
    }
    for name, command in commands.items():
        out = tmp_path / f"{name}.json"
        assert cli(*command, "-o", out).stderr.endswith(f"Wrote {out}.\n")
        assert "must end in .html (a report) or .json" in cli(*command, "-o", tmp_path / "r.pdf").stderr


def test_a_result_never_replaces_its_own_input(cli, windows, tmp_path):
    windows.save(tmp_path / "w.h5")
    source = (tmp_path / "w.h5").rename(tmp_path / "w.json")
    done = cli("evaluate", source, "--model", "mean", "-o", source, "--force")
    assert (done.returncode, "Give a new name" in done.stderr) == (2, True)
