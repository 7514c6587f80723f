import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engagekit import ablate, evaluate, windows_from_arrays
from engagekit.analysis.report.result import FOLDER, Result, check_result_path, read_result
from engagekit.core.errors import InputError, OutputError
from tests.support.outside import Page
from tests.support.planted import planted_windows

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
    by_fold = [f"models-{name}-by-fold.csv" for name in ("ridge", "mean", "median")]
    names = ["models.csv", *by_fold, "comparisons.csv"]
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
    names = ["../a", "..\\A", "mean"]
    renamed = Result(result, models=dict.fromkeys(names, scores), references=["mean"])
    written = renamed.to_csv(tmp_path)
    assert (len(written), set(written)) == (4, set(tmp_path.iterdir()))


def test_an_ablation_has_a_row_for_each_size(windows, tmp_path):
    ablate(windows, "ridge", folds=2, jobs=1).save(tmp_path / "sizes.csv")
    sizes = pd.read_csv(tmp_path / "sizes.csv", dtype={"size": str})
    assert (list(sizes["size"]), list(sizes["subset"])) == (["0", "1", "any"], ["median", "eda", "eda"])
    assert sizes["mae"][0] == pytest.approx(1)


def test_a_notebook_shows_the_table_and_escapes_text(result, tmp_path):
    (tmp_path / "cell.html").write_text(Result(result, notes=[SCRIPT])._repr_html_(), encoding="utf-8")
    cell = Page(tmp_path / "cell.html")
    assert ["mean", "reference", "1.000 [1.00, 1.00]"] in [row[:3] for row in cell.rows]
    assert cell.text.index("too few people") < cell.text.index("MAE")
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
        assert len(result.scores())


@pytest.mark.parametrize("name", ["evaluate", "ablate"])
def test_an_earlier_versions_result_gives_what_it_holds_and_says_what_it_lacks(stored, tmp_path, name):
    result = read_result(stored / f"{name}.json")
    result.save(tmp_path / "paper")
    assert {path.name for path in tmp_path.glob("paper/*.csv")} == {"scores.csv", "folds.csv"}
    assert "Compute it again" in Page(tmp_path / "paper/report.html").text
    for ask in (result.predictions, result.comparisons, result.methods):
        with pytest.raises(InputError, match="holds no"):
            ask()


def test_a_saved_result_gives_the_same_tables_and_methods(result, tmp_path):
    result.save(tmp_path / "r.json")
    again = read_result(tmp_path / "r.json")
    for table in ("scores", "comparisons", "predictions"):
        pd.testing.assert_frame_equal(getattr(again, table)(), getattr(result, table)())
    assert again.methods() == result.methods()


@pytest.mark.parametrize(
    "damage",
    [
        lambda fields: fields["held_out"]["ridge"]["estimate"].pop(),
        lambda fields: fields["window_columns"].update(participant=["P3"]),
        lambda fields: fields["models"]["ridge"]["versus"]["mean"].update(p="small"),
        lambda fields: fields["models"]["ridge"].pop("within_r"),
        lambda fields: fields["models"].pop("median"),
        lambda fields: fields.pop("engagekit_version"),
    ],
)
def test_damage_to_what_the_tables_read_is_refused(result, tmp_path, damage):
    damage(fields := json.loads(result.to_json()))
    (tmp_path / "r.json").write_text(json.dumps(fields), encoding="utf-8")
    with pytest.raises(InputError, match="damaged"):
        read_result(tmp_path / "r.json")


def test_what_a_window_lacks_is_missing_in_the_predictions():
    windows = planted_windows(people=4, each=6)
    windows.columns["rating"][0], windows.columns["probe_index"][1] = 0, -1
    windows.columns["video_position_s"][2] = np.nan
    table = evaluate(windows, ["ridge"], folds=2, jobs=1).predictions().set_index(["model", "window_id"])
    ridge = table.loc["ridge"]
    assert list(ridge.index) == list(windows.columns["window_id"][1:])
    assert list(ridge.probe_index[:2].fillna(-9)) == [-9, 2]
    assert list(ridge.video_position_s[:2].fillna(-9)) == [120, -9]
    assert ridge.p_1.isna().all()
    assert table.loc["context"].filter(regex=r"p_\d").sum(axis=1).to_numpy() == pytest.approx(1)


def test_a_folder_is_replaced_around_the_users_files(result, tmp_path):
    result.save(paper := tmp_path / "paper")
    (paper / "figures/mine.svg").write_bytes(b"mine")
    with pytest.raises(OutputError, match="already exists"):
        result.save(paper)
    Result(result, predictions={}, simulated=True).save(paper, force=True)
    assert (paper / "figures/mine.svg").read_bytes() == b"mine"
    assert not (paper / "figures/predicted-ridge.svg").exists()
    assert "SIMULATED" in (paper / "methods.txt").read_text(encoding="utf-8")
    assert "Simulated data" in (paper / "figures/models.svg").read_text(encoding="utf-8")
    assert all(pd.read_csv(path)["simulated"].all() for path in paper.glob("*.csv"))

    for file in paper.rglob("[!.]*.*"):
        if file.name != "mine.svg":
            written = file.read_bytes()
            file.write_bytes(b"edited")
            with pytest.raises(OutputError, match=file.name):
                check_result_path(paper, [], force=True, endings=[FOLDER])
            file.write_bytes(written)


def test_an_output_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path):
    """The windows do not exist, so any work would end with another message."""
    (tmp_path / "file").write_bytes(b"")
    for out in ("file", "file/paper", "file/r.html"):
        done = cli("evaluate", tmp_path / "none.h5", "-o", tmp_path / out, "--force")
        assert (done.returncode, "none.h5" in done.stderr) == (2, False)
        assert str(tmp_path / "file") in done.stderr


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
