import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from engagekit.analysis.models import model_names
from engagekit.analysis.results.page import read_results, results_sections
from engagekit.core import errors
from tests.support.planted import planted_windows


def test_evaluate_prints_the_contracts_json_with_the_mean_beside(cli, planted_file):
    done = cli(
        "evaluate", planted_file, "--model", "ridge", "--folds", "paper", "--no-context", "--json", "-j", 1
    )
    result = json.loads(done.stdout)
    assert (done.returncode, list(result["models"]), result["context"]) == (0, ["ridge", "mean"], False)
    ridge = result["models"]["ridge"]
    assert all(0.7 < ridge[key] <= 1 for key in ("within_1", "binary_accuracy", "macro_f1", "roc_auc"))
    assert ridge["mae"] == pytest.approx(sum(fold["mae"] for fold in ridge["per_fold"]) / 3)
    assert ridge["interval"]["mae"][0] < ridge["mae"] < ridge["interval"]["mae"][1]


def test_forecasts_are_shown_apart_and_gain_from_sensors(cli, planted_file, tmp_path):
    models = "--model", "history", "--model", "history+ridge"
    done = cli("evaluate", planted_file, *models, "--folds", 2, "-j", 1, "-o", tmp_path / "r.json")
    sensors, forecasts = done.stdout.split("Forecasts from the person's earlier ratings (128 windows")
    assert "history" not in sensors
    assert "history+ridge" in forecasts
    scores = read_results(tmp_path / "r.json")["models"]
    assert scores["history+ridge"]["mae"] < scores["history"]["mae"] / 2


def test_the_report_has_every_part_and_keeps_names_as_text(cli, tmp_path):
    windows = planted_windows(people=4, each=6)
    windows.columns["participant"][:6] = "<script>$x$"
    windows.save(tmp_path / "w.h5")
    outs = "-o", tmp_path / "r.html", "-o", tmp_path / "r.json"
    assert cli("evaluate", tmp_path / "w.h5", "--epochs", 1, "--folds", 2, "-j", 1, *outs).returncode == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    titles = ["Models compared", "Confusion matrices", "Gate weights", "Predicted against reported"]
    assert all(title in page for title in titles)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert [section.title for section in results_sections(read_results(tmp_path / "r.json"))] == titles


def test_ablate_draws_accuracy_against_burden(cli, planted_file, tmp_path):
    done = cli("ablate", planted_file, "--model", "ridge", "--folds", 2, "-j", 1, "-o", tmp_path / "a.html")
    assert re.search(r"1 +chest +2 of 2", done.stdout)
    assert "data:image/svg" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_train_then_predict(cli, planted_file, tmp_path):
    model = tmp_path / "ridge.model"
    assert "8 participants" in cli("train", planted_file, "--model", "ridge", "-o", model).stdout
    assert "already exists" in cli("train", planted_file, "--model", "ridge", "-o", model).stderr
    planted_windows(seed=1).save(tmp_path / "new.h5")
    done = cli("predict", model, tmp_path / "new.h5", "-o", tmp_path / "p.csv", "--json")
    table = pd.read_csv(tmp_path / "p.csv")
    assert table.estimate.corr(table.rating) > 0.8
    assert [row["predicted"] for row in json.loads(done.stdout)["predictions"]] == table.predicted.tolist()
    assert "P8:143" in cli("predict", model, tmp_path / "new.h5").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "--model", "gatd"], "Choose from gated,"),
        (["evaluate", "--model", "history+mean"], "followed by a sensor model"),
        (["evaluate", "--folds", "9"], "from 2 to 8"),
        (["evaluate", "--normalise", "video"], "none, participant, session"),
        (["evaluate", "--features", "all"], "ours or paper"),
        (["evaluate", "--modality", "eeg"], "no modality 'eeg'"),
        (["evaluate", "-o", "results.pdf"], "must end in .html"),
        (["ablate", "--model", "mean"], "not a sensor-only model"),
    ],
)
def test_a_mistake_gives_one_message(cli, planted_file, arguments, message):
    done = cli(*arguments, planted_file)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


def test_a_missing_extra_gives_one_line(cli, planted_file, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    done = cli("evaluate", planted_file)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert 'pip install ".[train]"' in done.stderr


def test_statistical_models_need_no_torch(planted_file, tmp_path):
    script = (
        "import sys; from engagekit.analysis.evaluation import evaluate; import engagekit.analysis.live;"
        "evaluate(sys.argv[1], ['svm', 'peer', 'history+ridge'], folds=2, jobs=1);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, planted_file], check=True)


def test_the_help_lists_every_model(cli):
    listed = re.sub(r"\s+", "", cli("evaluate", "--help").stdout)
    assert all(f"{name}," in listed for name in model_names())


def test_the_documented_plug_in_is_found_scored_and_saved(
    cli, planted_file, tmp_path, monkeypatch, pytestconfig
):
    manual = (pytestconfig.rootpath / "docs/models.md").read_text(encoding="utf-8")
    (tmp_path / "my_models.py").write_text(
        re.search(r"```python\n(# my_models.py.*?)```", manual, re.S)[1], encoding="utf-8"
    )
    (about := tmp_path / "my_models-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: my-models\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[engagekit.models]\nneighbours = my_models:Neighbours\n")
    monkeypatch.syspath_prepend(tmp_path)
    done = cli("evaluate", planted_file, "--model", "neighbours", "--folds", 2, "--json", "-j", 1)
    assert json.loads(done.stdout)["models"]["neighbours"]["roc_auc"] > 0.7
    assert cli("train", planted_file, "--model", "neighbours", "-o", tmp_path / "n.model").returncode == 0
    assert cli("predict", tmp_path / "n.model", planted_file).returncode == 0
