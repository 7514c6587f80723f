import subprocess
import sys
from dataclasses import replace

import pytest

from engagekit.analysis import ablation
from engagekit.analysis.ablation import ablate
from engagekit.analysis.models import Options
from engagekit.sync.windows import MODALITIES
from tests.support.planted import planted_windows


@pytest.mark.parametrize(
    ("model", "search", "fits"), [("gated", "greedy", 6), ("ridge", "backward", 6), ("ridge", "all", 7)]
)
def test_a_planted_signal_is_found(planted, model, search, fits):
    result = ablate(planted, model, search=search, folds=2, options=Options(epochs=5), jobs=1)
    alone = result["sizes"][0]
    assert (alone["chosen_per_fold"], result["fits"]) == ([["chest"], ["chest"]], 2 * fits)
    assert alone["mae"] < result["mean"]["mae"] / 2
    assert "chest" in result["best"]["subset"]


def test_a_folds_test_people_have_no_say_in_its_choice():
    windows = planted_windows(carrier=None, people=4)
    altered = windows.select()
    for name in ("wrist", "ear"):  # a perfect predictor, in the first person only
        altered[name][:18] = 100 * altered.columns["rating"][:18, None, None]
    before, after = (
        ablate(w, "ridge", search="all", folds="lopo", jobs=1)["sizes"] for w in (windows, altered)
    )
    assert [size["chosen_per_fold"][0] for size in before] == [size["chosen_per_fold"][0] for size in after]
    assert [size["chosen_per_fold"] for size in before] != [size["chosen_per_fold"] for size in after]


def test_modalities_of_one_device_come_and_go_together(planted):
    sources = {"wrist": "watch_acc", "chest": "watch_ppg", "ear": ""}
    signals = {
        n: replace(s, modality=replace(s.modality, source=sources[n])) for n, s in planted.signals.items()
    }
    first, _ = ablate(replace(planted, signals=signals), "ridge", by="device", folds=2, jobs=1)["sizes"]
    assert (first["subset"], first["modalities"]) == (["watch"], ["wrist", "chest"])
    assert len({ablation.device_of(modality) for modality in MODALITIES.values()}) == 6


def test_an_interrupted_run_resumes_with_the_same_result(planted, monkeypatch, cache):
    expected, fits, real = ablate(planted, "ridge", folds=2, jobs=1), [], ablation._try_subset

    def interrupt(done, total, what):
        if len(fits) == 8:
            raise KeyboardInterrupt

    monkeypatch.setattr(ablation, "_try_subset", lambda *arguments: fits.append(1) or real(*arguments))
    with pytest.raises(KeyboardInterrupt):
        ablate(planted, "ridge", folds=2, jobs=1, progress=interrupt)
    assert ablate(planted, "ridge", folds=2, jobs=1) == expected
    assert len(fits) == expected["fits"]
    assert not any((cache / "resume").iterdir())


def test_other_data_never_resumes_an_interrupted_run(planted):
    def interrupt(done, total, what):
        if what.endswith("of 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ablate(planted, "ridge", folds=2, jobs=1, progress=interrupt)
    assert ablate(planted_windows("wrist"), "ridge", folds=2, jobs=1)["sizes"][0]["subset"] == ["wrist"]


ELSEWHERE = """
import sys
from distributed import LocalCluster
from engagekit.analysis.ablation import ablate

here = ablate(sys.argv[1], "ridge", folds=2, jobs=1)["sizes"]
assert ablate(sys.argv[1], "ridge", folds=2, jobs=2)["sizes"] == here
loopback = dict(host="127.0.0.1", protocol="tcp", worker_dashboard_address="127.0.0.1:0")
with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, scheduler_port=0,
                  dashboard_address="127.0.0.1:0", **loopback) as cluster:
    assert ablate(sys.argv[1], "ridge", folds=2, scheduler=cluster.scheduler_address)["sizes"] == here
    assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 3
"""


def test_a_process_pool_and_a_dask_cluster_give_the_same_result(planted_file):
    done = subprocess.run(
        [sys.executable, "-c", ELSEWHERE, planted_file], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
