"""Speed of training, evaluation and the live estimate, on 715 synthetic windows of eleven modalities.

``--live`` measures only the live estimate, in under a minute.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import torch

from benchmarks.common import Figure, cpu_seconds, show
from benchmarks.datasets import full_size, full_size_streams
from engagekit.analysis.examples import make_examples
from engagekit.analysis.live import LiveEstimator
from engagekit.analysis.models import Options, make_model
from engagekit.analysis.models.neural import Inputs
from engagekit.analysis.models.published import PRESETS, PublishedNetwork
from engagekit.analysis.trained import train
from engagekit.analysis.training import one_thread, train_network
from engagekit.sync.windows import Windows
from engagekit.sync.windows.single import cut_window

PUBLISHED_STEPS = 3


def gated_epoch_s(windows: Windows) -> float:
    """Of all five members, with the validation pass; features are computed once, beforehand."""
    model = make_model("gated", Options(epochs=5))
    (examples,) = make_examples(windows, [model], windows.modalities)
    starts: list[float] = []
    model.progress = lambda *_: starts.append(time.process_time())
    model.fit(examples)
    return float(np.median(np.diff(starts)))


def published_epoch_s(windows: Windows) -> float:
    """Scaled up from the quickest of a few steps, with no validation pass. Both favour this model."""
    schedule = replace(PRESETS["default"].schedule, epochs=1)
    rows = np.arange(schedule.batch)
    samples = [torch.tensor(windows[name][rows]) for name in windows.modalities]
    inputs = Inputs(samples, torch.ones(len(rows), len(samples)), torch.zeros(len(rows), 4))
    network = PublishedNetwork({name: windows[name].shape[1:] for name in windows.modalities})
    targets = torch.tensor(windows.columns["rating"][rows] - 1.0).float()

    def step() -> None:
        train_network(
            network, lambda _: network.loss(network(inputs), targets, torch.ones(5)), rows, schedule
        )

    with one_thread():
        return cpu_seconds(step, PUBLISHED_STEPS) * len(windows) / schedule.batch


def live_ms(windows: Windows, folder: Path) -> float:
    """The median wall time, from raw samples: cutting, the quality rule, features and the ensemble."""
    train(windows.select(slice(None, None, 8)), folder / "live.model", options=Options(epochs=1))
    estimator, streams = LiveEstimator(folder / "live.model"), full_size_streams(seconds=100)
    times_s = []
    for end_s in np.linspace(60, 99, 40):
        start = time.perf_counter()
        estimate = estimator.estimate(streams, end_s)
        times_s.append(time.perf_counter() - start)
        assert estimate
    cuts = cut_window(streams, end_s, windows.window_s, modalities=estimator.trained.modalities)
    assert sum(cut.present for cut in cuts.values()) == len(windows.modalities), (
        "Some modality was not usable."
    )
    return 1000 * float(np.median(times_s))


def evaluation_cost(path: Path) -> tuple[float, float]:
    """Wall seconds of the command, and the peak of its and its workers' resident memory together, in GB."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "engagekit", "evaluate", str(path), "--folds", "paper"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
                )
            time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e9


def measure(full: bool = False) -> Iterator[Figure]:
    windows = full_size()
    with tempfile.TemporaryDirectory() as folder:
        live = live_ms(windows, Path(folder))
        yield Figure("One live estimate, 11 modalities", f"{live:.1f} ms", "", "at most 20 ms", live <= 20)
        ours, theirs = gated_epoch_s(windows), published_epoch_s(windows)
        yield Figure(
            "An epoch of `gated`, 715 windows",
            f"{ours:.2f} CPU s, {theirs / ours:.0f} times faster",
            f"`gated-published`: {theirs:.0f} CPU s, scaled up from the best of {PUBLISHED_STEPS} steps",
            "50 times",
            theirs / ours >= 50,
        )
        if full:
            windows.save(path := Path(folder) / "windows.h5")
            wall_s, peak = evaluation_cost(path)
            yield Figure(
                "`evaluate`, `gated`, four folds of those windows",
                f"{wall_s:.0f} s, {peak:.2f} GB in all processes",
                "",
                "10 min, 2 GB",
                wall_s <= 600 and peak <= 2,
            )


if __name__ == "__main__":
    figures = measure(full="--full" in sys.argv)
    show(islice(figures, 1) if "--live" in sys.argv else figures)
