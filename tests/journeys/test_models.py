"""``evaluate``, ``ablate``, ``train`` and ``predict``, on windows in which one sensor carries the rating."""

import json
import os
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.modelling import HIGH_FROM, check_scores, own_cache, page_shows, write_windows
from tests.support.rig import ROOT
from tests.support.wine import wine_gap


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A windows file, and its table."""
    path = tmp_path_factory.mktemp("planted") / "windows.h5"
    return path, write_windows(path)


def each_model(*names):
    return [word for name in names for word in ("--model", name)]


def saved(path):
    return json.loads(path.read_bytes())


def mae_of(result):
    return {name: scores["mae"] for name, scores in result["models"].items()}


@pytest.mark.journey("evaluate")
def test_the_default_model_finds_the_sensor_and_knows_its_own_error(engagekit, planted, tmp_path):
    pytest.importorskip("torch")
    windows, table = planted
    done = engagekit.run(
        "evaluate", windows, "--folds", 2, "-o", tmp_path / "paper", "-o", tmp_path / "r.html"
    )
    result = saved(tmp_path / "paper/results.json")
    scored, gated = check_scores(result, "gated", table), result["models"]["gated"]
    assert len(scored) == len(table)
    assert gated["mae"] < mae_of(result)["mean"] / 2
    assert gated["gates"]["chest"] > 0.5
    observed = (scored.predicted - scored.rating).abs().mean()
    assert gated["calibration"]["observed_mae"] == pytest.approx(observed)
    assert gated["calibration"]["expected_mae"] == pytest.approx(observed, abs=0.2)
    assert f"{gated['mae']:.3f}" in done.stdout
    assert page_shows(tmp_path / "r.html", "gated", f"{gated['mae']:.3f}")

    found = pd.read_csv(tmp_path / "paper/predictions.csv").set_index("model")
    own = found.loc["gated"].reset_index()
    assert own.filter(regex=r"^p_\d").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)
    assert ((own.gate_wrist > 0) == table.has_wrist).all()
    assert own.gate_chest[table.has_chest].mean() == pytest.approx(gated["gates"]["chest"], abs=1e-4)
    assert found.loc["mean"].filter(regex="^(p|gate)_").isna().all(axis=None)
    assert (tmp_path / "paper/figures/gates.svg").exists()


@pytest.mark.journey("evaluate --model --folds paper --features paper")
def test_the_papers_table_from_the_base_install(engagekit, tmp_path):
    table = write_windows(tmp_path / "w.h5", people=16, each=10)
    names = "mode", "random", "peer", "ridge", "svm", "forest", "last", "history", "history+ridge"
    paper = "--folds", "paper", "--features", "paper"
    done = engagekit.run(
        "evaluate", tmp_path / "w.h5", *paper, *each_model(*names), "-o", tmp_path / "r.json"
    )
    result = saved(tmp_path / "r.json")
    scored = {name: check_scores(result, name, table) for name in (*names, "mean")}

    folds = [fold["participants"] for fold in result["models"]["ridge"]["per_fold"]]
    assert [" ".join(fold) for fold in folds] == [
        "P1 P2 P3 P10",
        "P4 P5 P7 P9",
        "P6 P8 P11 P12",
        "P13 P14 P15 P16",
    ]
    for people in folds:
        tested = table.participant.isin(people)
        others, place = table[~tested], ["video", "probe_index"]
        assert scored["mean"].estimate[tested].to_numpy() == pytest.approx(others.rating.mean(), abs=1e-4)
        assert set(scored["mode"].estimate[tested]) <= set(others.rating.mode())
        peers = table[tested].join(others.groupby(place).rating.mean().rename("peer"), on=place).peer
        assert scored["peer"].estimate[tested].to_numpy() == pytest.approx(peers.to_numpy(), abs=1e-4)
    assert set(scored["random"].estimate) == set(table.rating)
    previous = table.groupby(["participant", "video"]).rating.shift().dropna()
    assert scored["last"].estimate.to_dict() == previous.to_dict()

    mae = mae_of(result)
    assert max(mae["ridge"], mae["svm"], mae["forest"]) < 0.5 * mae["mean"]
    assert mae["history+ridge"] < 0.5 * mae["history"]
    sensors, forecasts = done.stdout.split("Forecasts")
    assert "history" not in sensors
    assert "history+ridge" in forecasts


@pytest.mark.journey("evaluate --folds lopo --modality --normalise participant --no-context --json")
def test_without_the_carrying_sensor_a_model_gains_nothing(engagekit, planted):
    windows, table = planted
    chosen = "--modality", "wrist", "--modality", "ear", "--normalise", "participant", "--no-context"
    done = engagekit.run("evaluate", windows, "--model", "ridge", "--folds", "lopo", *chosen, "--json")
    result = json.loads(done.stdout)
    ridge = result["models"]["ridge"]
    assert [fold["participants"] for fold in ridge["per_fold"]] == [[p] for p in table.participant.unique()]
    assert ridge["mae"] > 0.9 * mae_of(result)["mean"]
    assert ridge["roc_auc"] == pytest.approx(0.5, abs=0.15)
    assert ridge["guessed"] == (~table.has_wrist & ~table.has_ear).sum()
    assert (result["context"], result["uses_test_person_data"]) == (False, True)
    assert "test person's own unlabelled data" in done.stderr


@pytest.mark.journey("evaluate --model --epochs --embeddings")
def test_the_papers_networks_learn_an_obvious_signal(engagekit, tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("lightgbm")
    table = write_windows(tmp_path / "w.h5", people=12, each=16, seconds=1, shift=10, rates_hz={"chest": 8})
    embedded = table.sample(frac=1, random_state=0)[5:]
    embeddings = np.eye(5)[embedded.rating - 1].repeat(40, axis=1)
    np.savez(tmp_path / "chest.npz", window_id=embedded.window_id.to_numpy(str), embeddings=embeddings)
    names = "lightgbm", "gated-published", "deepconvlstm", "deepconvlstm-attention", "tinyhar"
    names += "frozen-concat", "frozen-gated"
    options = "--folds", 2, "--epochs", 12, "--embeddings", tmp_path, "-o", tmp_path / "r.json"
    engagekit.run("evaluate", tmp_path / "w.h5", *each_model(*names), *options)
    result = saved(tmp_path / "r.json")
    for name in names:
        scored = check_scores(result, name, table)
        assert roc_auc_score(scored.rating >= HIGH_FROM, scored.estimate) > 0.8, name
    assert result["models"]["frozen-gated"]["guessed"] == len(table) - embedded.has_chest.sum()


@pytest.mark.journey("evaluate --encoder")
def test_a_frozen_encoder_is_read_from_a_folder(engagekit, tmp_path):
    """Chronos-Bolt's real architecture, tiny and untrained, so that nothing is downloaded."""
    torch = pytest.importorskip("torch")
    bolt = pytest.importorskip("chronos.chronos_bolt")
    config = pytest.importorskip("transformers").T5Config(
        d_model=16, d_ff=16, d_kv=8, num_heads=2, num_layers=1, vocab_size=2, decoder_start_token_id=0
    )
    patching = {"input_patch_size": 8, "input_patch_stride": 8, "use_reg_token": True}
    config.chronos_config = {"context_length": 64, "prediction_length": 8, "quantiles": [0.5], **patching}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        bolt.ChronosBoltModelForForecasting(config).save_pretrained(tmp_path / "tiny")
    table = write_windows(tmp_path / "w.h5", shift=10, rates_hz={"chest": 20})
    options = "--encoder", tmp_path / "tiny", "--folds", 2, "--epochs", 80, "-o", tmp_path / "r.json"
    offline = {"HF_HUB_OFFLINE": "1"}
    engagekit.run("evaluate", tmp_path / "w.h5", "--model", "frozen-gated", *options, env=offline)
    scored = check_scores(saved(tmp_path / "r.json"), "frozen-gated", table)
    assert roc_auc_score(scored.rating >= HIGH_FROM, scored.estimate) > 0.8


class LanguageModel(BaseHTTPRequestHandler):
    """It takes the window's level for ten times the rating, and as a judge repeats the answer it is shown."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        question = request["messages"][-1]["content"]
        if levels := re.findall(r"\ba_mean=([^,]+)", question):
            answer = round(float(levels[-1]) / 10)
        else:
            answer = int(re.search(r"answered (\d)", question)[1])
        said = json.dumps({"answer": answer, "reason": f"call {len(self.server.requests)}"})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": said}}]}).encode())

    def log_message(self, *_):
        pass


@pytest.mark.journey("evaluate --model llm --llm-url --llm-model --llm-scale")
def test_a_language_model_gets_features_but_no_ids_and_is_asked_only_once(engagekit, tmp_path):
    pytest.importorskip("httpx")
    table = write_windows(tmp_path / "w.h5", people=3, each=8, shift=10, rates_hz={"chest": 20})
    env = own_cache(tmp_path / "cache") | {"ENGAGEKIT_LLM_KEY": "ours"}
    with HTTPServer(("127.0.0.1", 0), LanguageModel) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        llm = (
            "--model",
            "llm",
            "--llm-url",
            f"http://127.0.0.1:{server.server_port}/v1",
            "--llm-model",
            "tiny",
        )
        command = "evaluate", tmp_path / "w.h5", *llm, "--llm-scale", "5 is sleepy."
        try:
            engagekit.run(*command, "-o", tmp_path / "r.json", env=env)
            requests = server.requests.copy()
            engagekit.run(*command, "-o", tmp_path / "again.json", env=env)
        finally:
            server.shutdown()
    result = saved(tmp_path / "r.json")
    assert (
        check_scores(result, "llm", table).estimate.tolist()
        == table.rating.where(table.has_chest, 3).tolist()
    )
    assert len(requests) == 4 * table.has_chest.sum()
    assert {(r["path"], r["key"], r["model"]) for r in requests} == {
        ("/v1/chat/completions", "Bearer ours", "tiny")
    }
    assert all("5 is sleepy." in json.dumps(request) for request in requests)
    assert not re.search(r"P\d", json.dumps(requests))
    assert (server.requests, saved(tmp_path / "again.json")["predictions"]) == (
        requests,
        result["predictions"],
    )


WATCHED = """
import os


class Watched(Neighbours):
    def fit(self, examples):
        with open(os.environ["FITS"], "a+") as fits:
            fits.seek(0)
            if len(fits.readlines()) == int(os.environ.get("POWER_CUT_AFTER", -1)):
                os._exit(9)
            print(os.getpid(), file=fits)
        super().fit(examples)
"""


@pytest.fixture
def plug_in(tmp_path):
    """The variables with which the manual's model is installed, and one that also notes each of its fits."""
    manual = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    source = re.search(r"```python\n(# my_models.py.*?)```", manual, re.S)[1]
    (about := tmp_path / "installed/my_models-1.dist-info").mkdir(parents=True)
    (about.parent / "my_models.py").write_text(source + WATCHED, encoding="utf-8")
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: my-models\nVersion: 1\n", encoding="utf-8")
    points = "[engagekit.models]\nneighbours = my_models:Neighbours\nwatched = my_models:Watched\n"
    (about / "entry_points.txt").write_text(points, encoding="utf-8")
    paths = os.pathsep.join(filter(None, [str(about.parent), os.environ.get("PYTHONPATH")]))
    return own_cache(tmp_path / "cache") | {"PYTHONPATH": paths, "FITS": str(tmp_path / "fits.txt")}


def fitted_by(tmp_path):
    """The process of each fit of ``watched``."""
    return [int(line) for line in (tmp_path / "fits.txt").read_text(encoding="utf-8").split()]


@pytest.mark.journey("evaluate --model watched --jobs")
def test_a_plug_in_is_scored_and_an_interrupted_run_fits_nothing_twice(engagekit, planted, plug_in, tmp_path):
    windows, table = planted
    command = (
        "evaluate",
        windows,
        *each_model("watched", "neighbours"),
        "--jobs",
        1,
        "-o",
        tmp_path / "r.json",
    )
    engagekit.run(*command, status=9, env=plug_in | {"POWER_CUT_AFTER": "3"})
    assert not (tmp_path / "r.json").exists()
    engagekit.run(*command, env=plug_in)
    assert len(fitted_by(tmp_path)) == 5
    result = saved(tmp_path / "r.json")
    assert result["predictions"]["watched"] == result["predictions"]["neighbours"]
    scored = check_scores(result, "neighbours", table)
    assert roc_auc_score(scored.rating >= HIGH_FROM, scored.estimate) > 0.8
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


CLUSTER = """
import os, sys
from distributed import LocalCluster

loopback = dict(host="127.0.0.1", protocol="tcp", scheduler_port=0)
loopback |= dict(dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0")
with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as cluster:
    print(cluster.scheduler_address, os.getpid(), "ready", flush=True)
    sys.stdin.read()
"""


@wine_gap("Dask waits for a clock as coarse as that of Windows, for ever")
@pytest.mark.journey("evaluate --scheduler", "ablate --scheduler", "ablate --jobs")
def test_the_fits_run_on_a_dask_clusters_only_worker_and_give_what_a_pool_gives(
    engagekit, planted, plug_in, tmp_path
):
    pytest.importorskip("distributed")
    windows, table = planted
    with engagekit.start_python("-c", CLUSTER, env=plug_in) as cluster:
        cluster.wait_to_say("ready")
        address, worker, _ = cluster.stdout.split()
        options = windows, "--model", "watched", "--scheduler", address
        engagekit.run("evaluate", *options, "-o", tmp_path / "r.json", env=plug_in)
        assert fitted_by(tmp_path) == [int(worker)] * 5
        ablation = json.loads(engagekit.run("ablate", *options, "--folds", 2, "--json", env=plug_in).stdout)
    scored = check_scores(saved(tmp_path / "r.json"), "watched", table)
    assert roc_auc_score(scored.rating >= HIGH_FROM, scored.estimate) > 0.8
    assert set(fitted_by(tmp_path)) == {int(worker)}
    assert of_size(ablation, 1)["subset"] == ["chest"]
    here = "--model", "neighbours", "--folds", 2, "--jobs", 2, "--json"
    assert (
        json.loads(engagekit.run("ablate", windows, *here, env=plug_in).stdout)["sizes"] == ablation["sizes"]
    )


def of_size(ablation, size):
    (entry,) = (entry for entry in ablation["sizes"] if entry["size"] == size)
    return entry


@pytest.mark.journey("ablate")
def test_ablation_of_the_default_model_finds_the_sensor(engagekit, planted, tmp_path):
    pytest.importorskip("torch")
    outs = "-o", tmp_path / "a.json", "-o", tmp_path / "a.html"
    engagekit.run("ablate", planted[0], "--folds", 2, "--epochs", 5, *outs)
    result = saved(tmp_path / "a.json")
    alone = of_size(result, 1)
    assert (alone["chosen_per_fold"], result["fits"]) == ([["chest"]] * 2, 2 * (3 + 2 + 1))
    assert alone["mae"] < result["mean"]["mae"] / 2
    assert page_shows(tmp_path / "a.html", "chest", "2 of 2", f"{alone['mae']:.3f}")


@pytest.mark.journey("ablate --search backward", "ablate --search all")
def test_the_other_searches_find_it_too(engagekit, planted):
    for search, subsets in (("backward", 1 + 3 + 2), ("all", 2**3 - 1)):
        done = engagekit.run(
            "ablate", planted[0], "--model", "ridge", "--search", search, "--folds", 2, "--json"
        )
        result = json.loads(done.stdout)
        assert (of_size(result, 1)["chosen_per_fold"], result["fits"]) == ([["chest"]] * 2, 2 * subsets)
        assert "chest" in result["best"]["subset"]
        assert result["best"]["mae"] < result["mean"]["mae"] / 2


@pytest.mark.journey("ablate --by device")
def test_a_simulated_study_is_ablated_by_device_and_called_simulated(engagekit, windows_file):
    done = engagekit.run("ablate", windows_file, "--model", "ridge", "--by", "device", "--folds", 2, "--json")
    with h5py.File(windows_file) as file:
        device_of = {name: signal.attrs["source"].split("_")[0] for name, signal in file["signals"].items()}
        rated = (file["windows/rating"][:] > 0).sum()
    result = json.loads(done.stdout)
    for size in range(1, 7):
        entry = of_size(result, size)
        assert (len(entry["subset"]), entry["windows"]) == (size, rated)
        assert set(entry["modalities"]) == {name for name in device_of if device_of[name] in entry["subset"]}
    assert "simulated" in done.stderr


@pytest.mark.journey("train", "predict")
def test_the_default_model_is_saved_and_predicts_new_people(engagekit, planted, tmp_path):
    pytest.importorskip("torch")
    engagekit.run("train", planted[0], "-o", model := tmp_path / "gated.model")
    with zipfile.ZipFile(model) as archive:
        assert json.loads(archive.read("model.json"))["participants"] == list(planted[1].participant.unique())
        for name in set(archive.namelist()) - {"model.json"}:
            with archive.open(name) as array:
                np.load(array, allow_pickle=False)

    table = write_windows(tmp_path / "new.h5", seed=1, first=9)
    engagekit.run("predict", model, tmp_path / "new.h5", "-o", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv")
    assert found.window_id.tolist() == table.window_id.tolist()
    assert found.video_position_s.tolist() == table.video_position_s.tolist()
    assert (found.predicted - table.rating)[table.has_chest].abs().mean() < 0.3
    assert found.filter(regex=r"^p_\d").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)
    assert found.p_high.to_numpy() == pytest.approx((found.p_3 + found.p_4 + found.p_5).to_numpy(), abs=1e-4)
    assert ((found.gate_chest > 0) == table.has_chest).all()
    assert found.sd[~table.has_chest].min() > found.sd[table.has_chest].median()


@pytest.mark.journey("train --model", "predict --json")
def test_a_plug_in_is_saved_and_refuses_other_windows(engagekit, planted, plug_in, tmp_path):
    model = tmp_path / "my.model"
    engagekit.run("train", planted[0], "--model", "neighbours", "-o", model, env=plug_in)
    table = write_windows(tmp_path / "new.h5", seed=1, first=9, rates_hz={"chest": 20})
    outs = "-o", tmp_path / "p.parquet", "--json"
    done = engagekit.run("predict", model, tmp_path / "new.h5", *outs, env=plug_in)
    found = pd.read_parquet(tmp_path / "p.parquet")
    assert (found.estimate.notna() == table.has_chest).all()
    assert found.estimate.corr(table.rating) > 0.8
    printed = pd.DataFrame(json.loads(done.stdout)["predictions"])
    assert printed.estimate.to_numpy() == pytest.approx(found.estimate.to_numpy(), nan_ok=True)
    assert re.search("lack (wrist, ear|ear, wrist)", done.stderr)

    write_windows(tmp_path / "faster.h5", rates_hz={"chest": 25})
    refused = engagekit.run("predict", model, tmp_path / "faster.h5", status=2, env=plug_in)
    assert "chest is at 25 Hz, not 20 Hz" in refused.stderr
