"""Whether noise can pass for a finding: EduGage's real ratings, with signals that are pure noise.

    python -m benchmarks.bench_null ridge forest --runs 100

Every run has new noise and new folds. The figures are discussed in docs/validation.md.
"""

import argparse
import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import REFERENCE, Figure, show
from benchmarks.datasets import edugage_ratings
from engagekit.analysis.comparisons import Candidate, conclude
from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.models import Options
from engagekit.analysis.report.result import Result
from engagekit.sync.windows import Windows, windows_from_arrays

CASES = {
    "noise": "noise alone",
    "context": "noise and the place in the video",
    "rising": "the same, with ratings that rise through the lecture",
}
MOST_FALSE_FINDINGS = 0.07
RATE_HZ, SECONDS = 8, 2


def null_windows(ratings: Windows, seed: int, rising: bool = False) -> Windows:
    """White noise, and noise around a level of each person's own, as a real sensor has."""
    random, columns = np.random.default_rng(seed), dict(ratings.columns)
    rating, people = columns.pop("rating"), columns.pop("participant")
    if rising:
        progress = columns["video_position_s"] / columns["video_duration_s"]
        rating = np.where(rating > 0, np.clip(np.rint(0.5 * rating + 3.5 * progress), 1, 5), 0).astype(int)
    person = np.unique(people, return_inverse=True)[1]
    white, personal = random.normal(size=(2, len(rating), RATE_HZ * SECONDS))
    personal += random.normal(size=(person.max() + 1, 1))[person]
    return windows_from_arrays(
        {"white": white, "personal": personal},
        rates_hz=RATE_HZ,
        participant=people,
        rating=rating,
        columns={name: values for name, values in columns.items() if name != "window_id"},
    )


def figures_of(result: Result, model: str, case: str) -> dict[str, float]:
    """Models share a run to save time, but each is judged as if it were the only one, which is harder."""
    scores = result["models"][model]
    forecasts = ["history", "history+context"] if scores["kind"] == "forecast" else []
    alone = Candidate(model, scores, [*result["references"], *forecasts])
    rivals = forecasts or result["references"]
    best = min(rivals, key=lambda name: result["models"][name]["mae"])
    versus, versus_last = scores["versus"][best], scores["versus"][rivals[-1]]
    if forecasts:
        follows = math.nan  # they have no within_r
    elif case == "noise":
        follows = scores["within_r_p"] < 0.05
    else:  # what it is told besides the noise does follow people, so it has to do better than that
        follows = versus_last["within_r_p"] < 0.05 and versus_last["within_r_difference"] > 0
    figures = {
        "less_error": versus["p"] < 0.05 and versus["mae_difference"] < 0,
        "follows": follows,
        "concluded": conclude([alone])["sensors_added"] is not False,
        "context_auc": result["models"]["context"]["roc_auc"],
    }
    low, high = scores["interval"]["roc_auc"]
    return figures | {"roc_auc": scores["roc_auc"], "misses": not low <= 0.5 <= high}


def summarise(model: str, case: str, runs: pd.DataFrame) -> Iterator[Figure]:
    what, auc = f"`{model}`, {CASES[case]}, {len(runs)} runs", runs.roc_auc.mean()
    if case == "noise" and not model.startswith("history+"):
        missed = runs.misses.mean()
        result = f"{auc:.3f} (SD {runs.roc_auc.std():.3f})"
        yield Figure(f"{what}: mean ROC AUC", result, "", "0.48 to 0.52", abs(auc - 0.5) <= 0.02)
        met = missed <= MOST_FALSE_FINDINGS
        yield Figure(f"{what}: AUC intervals that miss 0.5", f"{missed:.0%}", "", "at most 7%", met)
    else:
        yield Figure(f"{what}: mean ROC AUC", f"{auc:.3f}", f"`context`: {runs.context_auc.mean():.3f}")
    shares = runs[["less_error", "follows", "concluded"]].mean()
    yield Figure(
        f"{what}: p < 0.05 for error, for `within_r`, and in the conclusion",
        ", ".join("none" if math.isnan(share) else f"{share:.0%}" for share in shares),
        "",
        "each at most 7%",
        bool((shares.dropna() <= MOST_FALSE_FINDINGS).all()),
    )


def null_runs(
    models: Sequence[str], cases: Sequence[str], seeds: range, folds: str = "5", epochs: int | None = None
) -> Iterator[Figure]:
    ratings = edugage_ratings(REFERENCE / "data/edugage-real-probes")
    for case in cases:
        runs: dict[str, list[dict[str, float]]] = {model: [] for model in models}
        for done, seed in enumerate(seeds, 1):
            windows, options = null_windows(ratings, seed, case == "rising"), Options(seed, epochs=epochs)
            with threadpool_limits(1):  # on fits this small, threads only wait for each other
                result = evaluate(
                    windows, models, folds=folds, context=case != "noise", options=options, jobs=1
                )
            for model in models:
                runs[model].append(figures_of(result, model, case))
            so_far = ", ".join(f"{model} {pd.DataFrame(runs[model]).roc_auc.mean():.3f}" for model in models)
            print(f"{case}, run {done} of {len(seeds)}. Mean AUC: {so_far}", file=sys.stderr, flush=True)
        for model in models:
            yield from summarise(model, case, pd.DataFrame(runs[model]))


def measure(full: bool = False) -> Iterator[Figure]:
    models = ["ridge", "svm", "forest", "lightgbm", "history+ridge", "gated", "tinyhar"]
    models += ["deepconvlstm-attention", "frozen-concat", "frozen-gated"]
    return null_runs(models if full else ["ridge"], list(CASES) if full else ["noise"], range(1000, 1100))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench_null")
    parser.add_argument("models", nargs="*", default=["ridge"], metavar="MODEL")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--case", action="append", choices=CASES, help="may be repeated; by default all")
    parser.add_argument("--folds", default="5", help="paper, lopo or a number")
    parser.add_argument("--epochs", type=int, help="in place of a network's own limit")
    parser.add_argument("--first-seed", type=int, default=1000, help="the method was developed on 0 to 999")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.runs)
    show(null_runs(given.models, given.case or list(CASES), seeds, given.folds, given.epochs))
