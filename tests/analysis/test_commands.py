import re
import subprocess
import sys

import pytest

from engagekit.analysis.models import model_names
from engagekit.analysis.report.result import read_result
from engagekit.core import errors
from tests.support.planted import planted_windows


def test_the_report_has_every_part_and_keeps_names_as_text(cli, tmp_path):
    windows = planted_windows(people=4, each=6)
    windows.columns["participant"][:6] = "<script>$x$"
    windows.save(tmp_path / "w.h5")
    outs = "-o", tmp_path / "r.html", "-o", tmp_path / "r.json"
    assert cli("evaluate", tmp_path / "w.h5", "--epochs", 1, "--folds", 2, "-j", 1, *outs).returncode == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    titles = ["Models compared", "Paired comparisons", "Confusion matrices", "Gate weights"]
    titles += ["Predicted against reported", "Methods"]
    assert all(title in page for title in titles)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert [section.title for section in read_result(tmp_path / "r.json").sections()] == titles


def test_train_replaces_nothing_and_predict_prints_a_table(cli, planted_file, tmp_path):
    model = tmp_path / "ridge.model"
    assert "8 participants" in cli("train", planted_file, "--model", "ridge", "-o", model).stdout
    assert "already exists" in cli("train", planted_file, "--model", "ridge", "-o", model).stderr
    assert re.search(r"P8:143 +second +540\.0", cli("predict", model, planted_file).stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "--model", "gatd"], "Choose from gated,"),
        (["evaluate", "--model", "history+mean"], "followed by a sensor model"),
        (["evaluate", "--folds", "9"], "from 2 to 8"),
        (["evaluate", "--normalise", "video"], "participant, session"),
        (["evaluate", "--model", "gated-published", "--preset", "best"], "class_mae_091"),
        (["ablate", "--model", "gated-published", "--loss", "huber"], "multitask"),
        (["evaluate", "-o", "paper", "-o", "paper/report.html"], "lies in, the other output"),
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
