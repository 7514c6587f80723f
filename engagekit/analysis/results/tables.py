"""Results as tables of text, the same in the terminal and on the page."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from engagekit.analysis.results import ABLATION

Result: TypeAlias = Mapping[str, Any]

METRICS = {
    "mae": "MAE",
    "within_1": "Within 1, %",
    "binary_accuracy": "Binary accuracy, %",
    "macro_f1": "Binary macro-F1, %",
}


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def figure_text(value: float | None, metric: str) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:.3f}" if metric in ("mae", "roc_auc") else f"{100 * value:.2f}"


def with_interval(scores: Result, metric: str) -> str:
    low, high = (figure_text(end, metric) for end in scores["interval"][metric])
    return figure_text(scores[metric], metric) + (f" [{low}, {high}]" if low != "–" else "")


def _row(scores: Result) -> list[str]:
    spread = [f"{figure_text(scores[m], m)} ± {figure_text(scores['sd'][m], m)}" for m in METRICS]
    interval = " to ".join(figure_text(end, "mae") for end in scores["interval"]["mae"])
    return [spread[0], interval, *spread[1:], with_interval(scores, "roc_auc")]


def by_kind(result: Result) -> tuple[dict[str, Result], dict[str, Result]]:
    """The models that use no earlier rating, and the forecasts with the mean on their own windows."""
    forecasts = {name: scores for name, scores in result["models"].items() if scores["kind"] == "forecast"}
    others = {name: scores for name, scores in result["models"].items() if name not in forecasts}
    if forecasts:
        forecasts["mean"] = next(iter(forecasts.values()))["mean_on_same_windows"]
    return others, forecasts


def method_of(result: Result) -> str:
    folds = {"paper": "the paper's folds", "lopo": "one participant left out at a time"}
    return (
        f"{result['windows']} rated windows from {result['participants']} participants; "
        f"{folds.get(result['folds'], result['folds'] + ' folds by participant')}; "
        f"{'with' if result['context'] else 'without'} the place in the video as an input."
    )


def summary_tables(result: Result) -> list[Table]:
    if result["format"] == ABLATION:
        return [_ablation_table(result)]
    others, forecasts = by_kind(result)
    found = [model_table("On unseen people", others)]
    return [*found, model_table(forecast_title(forecasts), forecasts)] if forecasts else found


def forecast_title(forecasts: Mapping[str, Result]) -> str:
    count = forecasts["mean"]["windows"]
    return f"Forecasts from the person's earlier ratings ({count} windows that follow one)"


def model_table(title: str, models: Mapping[str, Result]) -> Table:
    columns = ["Model", "MAE", "MAE interval", *list(METRICS.values())[1:], "ROC AUC"]
    return Table(title, columns, [[name, *_row(scores)] for name, scores in models.items()])


def _ablation_table(result: Result) -> Table:
    def row(size: object, entry: Result) -> list[str]:
        agreed = f"{entry['chosen_in_folds']} of {len(entry['chosen_per_fold'])}"
        figures = with_interval(entry, "mae"), with_interval(entry, "roc_auc")
        return [str(size), ", ".join(entry["subset"]), agreed, str(len(entry["devices"])), *figures]

    mean = result["mean"]
    return Table(
        f"{result['model']} by {result['by']}: chosen with training people, scored on the others",
        ["Size", "Most often chosen", "In folds", "Devices", "MAE", "ROC AUC"],
        [
            ["0", "mean", "–", "0", with_interval(mean, "mae"), with_interval(mean, "roc_auc")],
            *(row(entry["size"], entry) for entry in result["sizes"]),
            row("any", result["best"]),
        ],
    )


def fold_table(name: str, scores: Result) -> Table:
    rows = [
        [", ".join(fold["participants"]), str(fold["windows"]), *(figure_text(fold[m], m) for m in METRICS)]
        for fold in scores["per_fold"]
    ]
    return Table(f"{name}, by fold", ["Tested on", "Windows", *METRICS.values()], rows)


def notes_of(result: Result) -> list[str]:
    guesses = [
        f"{name} had nothing to go on in {scores['guessed']} of {scores['windows']} windows. "
        "Its default answer is scored there."
        for name, scores in result.get("models", {}).items()
        if scores["guessed"]
    ]
    return [*result["notes"], *guesses]


def how_to_read(result: Result) -> str:
    spread = "MAE is a mean over folds." if result["format"] == ABLATION else "Mean ± SD over folds."
    return f"{spread} ROC AUC pools all folds. Intervals hold 95% of 1,000 resamplings of the people."
