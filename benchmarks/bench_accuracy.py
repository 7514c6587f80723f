"""Accuracy on public real data and planted effects, broken sensors, and checks for leaks.

Figures of ``gated`` are means over five seeds. They are discussed in docs/validation.md.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import REFERENCE, Figure, show
from benchmarks.datasets import (
    EFFECTS,
    FAULTS,
    NEW_FAULTS,
    cogwear,
    edugage_ratings,
    planted_effect,
    sequence_learning,
    with_fault,
)
from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.models import Options
from engagekit.analysis.report.score_tables import with_interval
from engagekit.analysis.trained import Trained, predict, train
from engagekit.sync.windows import Windows

SEEDS = range(5)
BASELINES = ("ridge", "forest", "svm", "lightgbm")
STRENGTHS = ("weak", "medium", "strong")


def scores_of(
    windows: Windows, models: Sequence[str], folds: str | int, seed: int, normalise: str = "none"
) -> dict:
    result = evaluate(windows, models, folds=folds, normalise=normalise, context=False, seed=seed, jobs=1)
    return {name: result["models"][name] for name in models}


def mean_and_range(values: Sequence[float]) -> str:
    return f"{np.mean(values):.3f} (seeds from {min(values):.3f} to {max(values):.3f})"


def cogwear_figure(stroop: Windows, normalise: str, target: float) -> Figure:
    runs = [scores_of(stroop, ["gated", "forest"], "lopo", seed, normalise) for seed in SEEDS]
    gated, forest = ([run[name]["roc_auc"] for run in runs] for name in ("gated", "forest"))
    return Figure(
        f"`gated`, ROC AUC on CogWear, normalisation {normalise}",
        mean_and_range(gated),
        f"`forest`: {mean_and_range(forest)}",
        f"{target:.2f}",
        bool(np.mean(gated) >= target),
    )


def planted_figures(strength: str) -> Iterator[Figure]:
    """Each seed draws other data too. These are simulated scores, for comparing the models only."""
    runs = []
    for number, (effect, sizes) in enumerate(EFFECTS.items()):
        for seed in SEEDS:
            windows = planted_effect(effect, sizes[STRENGTHS.index(strength)], seed * len(EFFECTS) + number)
            scores = scores_of(windows, ["gated", *BASELINES], 3, seed)
            runs.append({"effect": effect} | {name: own["roc_auc"] for name, own in scores.items()})
    means = pd.DataFrame(runs).groupby("effect", sort=False).mean()
    means.loc["all kinds"] = means.mean()
    for effect, row in means.iterrows():
        best, overall = row[list(BASELINES)].max(), effect == "all kinds"
        yield Figure(
            f"`gated`, ROC AUC on a {strength} planted effect: {effect}",
            f"{row.gated:.3f}",
            ", ".join(f"`{name}` {row[name]:.3f}" for name in BASELINES),
            "the best of those" if overall else "",
            bool(row.gated >= best) if overall else None,
        )


def under_fault(model: Trained, windows: Windows, sensor: str, fault: str, seed: int = 0) -> dict[str, float]:
    """Means over the corrupted windows, and over the same windows left clean.

    The constant is the best on the training ratings. That of hindsight is the best on these very windows.
    """
    faulty, rows = with_fault(windows, sensor, fault, seed)
    clean, broken = (predict(model, one.select(np.flatnonzero(rows))) for one in (windows, faulty))
    levels, trained_on = range(1, model.levels + 1), model.model.state["held_out"]["ratings"]
    errors = [(broken.rating - level).abs().mean() for level in levels]
    return {
        "clean_gate": clean[f"gate_{sensor}"].mean(),
        "gate": broken[f"gate_{sensor}"].mean(),
        "clean_sd": clean.sd.mean(),
        "sd": broken.sd.mean(),
        "mae": (broken.predicted - broken.rating).abs().mean(),
        "constant_mae": errors[np.argmin([np.abs(trained_on - level).sum() for level in levels])],
        "hindsight_mae": min(errors),
    }


def fault_figures(
    what: str, splits: Sequence[tuple[Windows, Windows]], sensor: str | None = None
) -> Iterator[Figure]:
    """Trained on the first of each split and tested on the second. By default the best breaks."""
    runs = []
    for seed, (known, new) in enumerate(splits):
        with tempfile.TemporaryDirectory() as folder:
            model = train(known, Path(folder) / "gated.model", options=Options(seed=seed))
        best = sensor or predict(model, known).filter(like="gate_").mean().idxmax().removeprefix("gate_")
        runs += [{"fault": one} | under_fault(model, new, best, one, seed) for one in FAULTS + NEW_FAULTS]
    for fault, row in pd.DataFrame(runs).groupby("fault", sort=False).mean().iterrows():
        yield Figure(
            f"{what}: {fault}{' (not trained on)' if fault in NEW_FAULTS else ''}",
            f"gate {row.gate:.2f}, sd {row.sd:.2f}, MAE {row.mae:.3f}",
            f"clean: gate {row.clean_gate:.2f}, sd {row.clean_sd:.2f}; "
            f"best constant: MAE {row.constant_mae:.3f}, or {row.hindsight_mae:.3f} with hindsight",
            "half the gate, a higher sd, the constant's MAE",
            bool(
                row.gate <= row.clean_gate / 2
                and row.sd > row.clean_sd
                and round(row.mae - row.constant_mae, 3) <= 0
            ),
        )


def planted_splits(modalities: Sequence[str] | None = None) -> list[tuple[Windows, Windows]]:
    def strong(seed: int) -> Windows:
        return planted_effect("amplitude", EFFECTS["amplitude"][2], seed).select(modalities=modalities)

    return [(strong(50 + seed), strong(60 + seed)) for seed in SEEDS]


def splits_by_person(windows: Windows) -> list[tuple[Windows, Windows]]:
    _, person = np.unique(windows.columns["participant"], return_inverse=True)
    tested = [person % len(SEEDS) == seed for seed in SEEDS]
    return [(windows.select(np.flatnonzero(~rows)), windows.select(np.flatnonzero(rows))) for rows in tested]


def relabelled(windows: Windows, ratings: np.ndarray) -> Windows:
    return replace(windows, columns=windows.columns | {"rating": ratings})


def measure(full: bool = False) -> Iterator[Figure]:
    ratings = edugage_ratings(REFERENCE / "data/edugage-real-probes")
    scores = evaluate(ratings, ["history", "last"], folds="paper")["models"]
    yield Figure(
        "`history`, MAE on 635 real EduGage ratings",
        with_interval(scores["history"], "mae"),
        f"`last`: {scores['last']['mae']:.3f}",
        "at most 0.59",
        scores["history"]["mae"] <= 0.59,
    )
    stroop = cogwear(REFERENCE / "data/labelled/cogwear")
    yield cogwear_figure(stroop, "none", 0.83)
    yield from fault_figures("The best planted sensor breaks", planted_splits(), "chest")
    if not full:
        return
    yield cogwear_figure(stroop, "session", 0.93)
    yield from fault_figures("The only planted sensor breaks", planted_splits(["chest"]), "chest")
    yield from fault_figures("CogWear's best sensor breaks", splits_by_person(stroop))
    for strength in STRENGTHS:
        yield from planted_figures(strength)
    yield from leak_figures(stroop)


def leak_figures(stroop: Windows) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    _, person = np.unique(stroop.columns["participant"], return_inverse=True)
    for what, baseline, windows in (
        ("CogWear, labels shuffled", 0.5, relabelled(stroop, rng.permutation(stroop.columns["rating"]))),
        (
            "CogWear, one label a person",
            0.5,
            relabelled(stroop, 1 + rng.permutation(person.max() + 1)[person] % 2),
        ),
        (
            "sequence learning, first 4 s",
            0.539,
            sequence_learning(REFERENCE / "data/labelled/muse-sequence-learning"),
        ),
    ):
        runs = [scores_of(windows, ["gated"], 5, seed)["gated"] for seed in SEEDS]
        low, high = np.mean([run["interval"]["roc_auc"] for run in runs], 0)
        result = f"{np.mean([run['roc_auc'] for run in runs]):.3f} [{low:.3f}, {high:.3f}]"
        target = f"the interval reaches down to {baseline}"
        yield Figure(f"Leak check, ROC AUC: {what}", result, "", target, bool(low <= baseline))


if __name__ == "__main__":
    show(measure(full="--full" in sys.argv))
