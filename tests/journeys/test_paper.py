"""What ``evaluate`` and ``ablate`` write for a paper, read by pandas, scikit-learn and an XML parser."""

import re
from importlib.metadata import version
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

from tests.support.modelling import HIGH_FROM, page_shows, write_windows
from tests.support.outside import Page, read_json


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "windows.h5"
    return path, write_windows(path, people=6, each=12)


def error_over_folds(predictions):
    folds = predictions.groupby(["repeat", "fold"])
    return np.mean([mean_absolute_error(fold.rating, fold.predicted) for _, fold in folds])


def within_r(predictions):
    """Of one repeat."""
    values = predictions[["rating", "estimate"]]
    centred = values - values.groupby(predictions.participant).transform("mean")
    return centred.rating.corr(centred.estimate)


def stands_alone(svg):
    root = ElementTree.parse(svg).getroot()
    links = [value for one in root.iter() for key, value in one.attrib.items() if key.endswith("href")]
    tags = {one.tag.rpartition("}")[2] for one in root.iter()}
    inside = all(link.startswith("#") for link in links)
    return root.get("viewBox") and inside and "path" in tags and not tags & {"text", "script", "image"}


@pytest.mark.journey("evaluate --repeats --seed")
def test_a_folder_holds_the_predictions_that_give_its_scores(engagekit, planted, tmp_path):
    windows, table = planted
    paper, options = tmp_path / "paper", ("--model", "ridge", "--folds", 3, "--repeats", 2, "--seed", 7)
    outs = "-o", paper, "-o", tmp_path / "scores.csv"
    said = engagekit.run("evaluate", windows, *options, *outs, env={"COLUMNS": "80"}).stdout
    predictions, scores = (
        pd.read_csv(paper / "predictions.csv"),
        pd.read_csv(paper / "scores.csv", index_col=0),
    )
    compared = pd.read_csv(paper / "comparisons.csv", index_col="versus")

    assert scores.kind.to_dict() == {"ridge": "sensor"} | dict.fromkeys(compared.index, "reference")
    assert list(compared.index) == ["mean", "median", "context"]
    identity = ["window_id", "participant", "video", "probe_index", "video_position_s", "rating"]
    for name, own in predictions.groupby("model"):
        repeats = [own[own.repeat == number].reset_index() for number in (1, 2)]
        for repeat in repeats:
            assert repeat[identity].equals(table[identity])
            assert set(repeat.fold) == {1, 2, 3}
            assert (repeat.groupby("participant").fold.nunique() == 1).all()
        aucs = [roc_auc_score(repeat.rating >= HIGH_FROM, repeat.score) for repeat in repeats]
        assert scores.mae[name] == pytest.approx(error_over_folds(own))
        assert scores.roc_auc[name] == pytest.approx(np.mean(aucs))
        if name == "ridge":
            assert scores.within_r[name] == pytest.approx(np.mean([*map(within_r, repeats)]))
            assert not repeats[0].fold.equals(repeats[1].fold)
    differences = scores.mae["ridge"] - scores.mae[compared.index]
    assert compared.mae_difference.to_numpy() == pytest.approx(differences.to_numpy())
    assert (compared.mae_difference_low < differences).all()
    assert (compared.mae_difference_high > differences).all()
    by_fold = pd.read_csv(paper / "folds.csv").set_index(["model", "repeat", "fold"])
    errors = (predictions.predicted - predictions.rating).abs()
    expected = errors.groupby([predictions.model, predictions.repeat, predictions.fold]).mean()
    assert by_fold.mae.to_dict() == pytest.approx(expected.to_dict())
    assert (tmp_path / "scores.csv").read_bytes() == (paper / "scores.csv").read_bytes()

    figures = {path.stem: path for path in paper.glob("figures/*.svg")}
    assert {"models", "comparisons", "confusion", "predicted-ridge"} <= figures.keys()
    assert all(map(stands_alone, figures.values()))

    methods, result = (paper / "methods.txt").read_text(encoding="utf-8"), read_json(paper / "results.json")
    told = f"engagekit {version('engagekit')}", "72 rated windows of 4 s", "3 folds", "seed 7", "2 times"
    assert all(words in methods for words in told)
    assert all(f"{name} = " in methods for name in result["settings"])
    assert methods.splitlines()[0] in Page(paper / "report.html").text

    assert " ".join(said.split()).startswith(result["conclusion"])
    assert max(map(len, said.splitlines())) <= 80
    assert re.search(rf"context[ |]+reference[ |]+{scores.mae['context']:.3f} \[", said)
    engagekit.run("report", paper / "results.json", "-o", tmp_path / "again.html")
    assert page_shows(tmp_path / "again.html", "ridge", "context", f"{differences['context']:+.2f}")


@pytest.mark.journey("evaluate --hold-out-videos")
def test_with_videos_held_out_a_fit_has_seen_neither_the_person_nor_the_video(engagekit, planted, tmp_path):
    windows, table = planted
    engagekit.run("evaluate", windows, "--model", "mean", "--hold-out-videos", "--folds", 2, "-o", tmp_path)
    mean = pd.read_csv(tmp_path / "predictions.csv").query("model == 'mean'")
    assert len(mean) == len(table)
    for (_, video), tested in mean.groupby(["fold", "video"]):
        trained = table[~table.participant.isin(tested.participant) & (table.video != video)]
        assert tested.estimate.to_numpy() == pytest.approx(trained.rating.mean())
    assert "video of each test window was also kept out" in (tmp_path / "methods.txt").read_text("utf-8")


@pytest.mark.journey("ablate --model")
def test_an_ablations_folder_starts_from_no_sensor(engagekit, planted, tmp_path):
    engagekit.run("ablate", planted[0], "--model", "ridge", "--folds", 2, "-o", paper := tmp_path / "paper")
    scores, predictions = (
        pd.read_csv(paper / "scores.csv", index_col=0),
        pd.read_csv(paper / "predictions.csv"),
    )
    assert list(scores.index) == ["0", "1", "2", "3", "any"]
    assert list(scores.subset[:2]) == ["context", "chest"]
    errors = {size: error_over_folds(own) for size, own in predictions.groupby("size")}
    assert scores.mae.to_dict() == pytest.approx(errors)
    compared = pd.read_csv(paper / "comparisons.csv", index_col=["size", "versus"])
    assert compared.mae_difference["1", "context"] == pytest.approx(errors["1"] - errors["0"])
    assert stands_alone(paper / "figures/burden.svg")
    assert "No sensor (context)" in (paper / "figures/burden.svg").read_text(encoding="utf-8")


@pytest.mark.journey("evaluate --model gated-published --preset --loss")
def test_a_preset_and_a_loss_change_the_published_network(engagekit, planted, tmp_path):
    pytest.importorskip("torch")
    command = "evaluate", planted[0], "--model", "gated-published", "--epochs", 1, "--folds", 2, "-j", 1
    estimates = []
    for number, chosen in enumerate([(), ("--preset", "class_mae_091", "--loss", "multitask")]):
        engagekit.run(*command, *chosen, "-o", out := tmp_path / f"{number}.json")
        estimates.append(read_json(out)["predictions"]["gated-published"])
    assert estimates[0] != estimates[1]
    assert [read_json(out)["settings"][name] for name in ("preset", "loss")] == ["class_mae_091", "multitask"]
