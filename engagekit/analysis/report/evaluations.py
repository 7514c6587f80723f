"""The sections of an evaluation and of an ablation: their tables first, then their charts."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.analysis.report.blocks import MISSING, Block, Chart, Details, Fields, Section, Table
from engagekit.analysis.report.charts import COLOURS, MUTED, REFERENCE_LINE, confusion_matrices, panels
from engagekit.analysis.report.page import note
from engagekit.core.text import counted, in_natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRICS = {
    "mae": "MAE",
    "within_1": "Within 1, %",
    "binary_accuracy": "Binary accuracy, %",
    "macro_f1": "Binary macro-F1, %",
}
_HOW_TO_READ = "ROC AUC pools all folds. Intervals hold 95% of 1,000 resamplings of the people."
_MOST_PEOPLE_DRAWN = 40
_NOT_WORTH_DRAWING = ("mean", "mode", "random")


def evaluation_sections(result: Fields) -> list[Section]:
    models = result["models"]
    forecasts = {name: scores for name, scores in models.items() if scores["kind"] == "forecast"}
    others = {name: scores for name, scores in models.items() if name not in forecasts}
    compared = [*map(note, notes_of(result)), *_comparison(others, "models", "On unseen people")]
    sections = [Section("Models compared", compared, _method(result))]

    if forecasts:
        forecasts["mean"] = next(iter(forecasts.values()))["mean_on_same_windows"]
        count = forecasts["mean"]["windows"]
        title = f"Forecasts from the person's earlier ratings ({counted(count, 'window')} after one)"
        sections.append(Section("Forecasts", _comparison(forecasts, "forecasts", title)))

    matrices = {name: scores["confusion"] for name, scores in models.items()}
    ratings = [str(rating) for rating in range(1, result["rating_levels"] + 1)]
    confusions = Chart(partial(confusion_matrices, matrices, ratings), "Windows of all folds.")
    sections.append(Section("Confusion matrices", [confusions]))

    if gates := {name: scores["gates"] for name, scores in models.items() if "gates" in scores}:
        bars = Chart(partial(_draw_gates, gates), "Means over the test windows that have the modality.")
        lead = "What a model leans on. Whether a sensor is needed is a question for an ablation."
        sections.append(Section("Gate weights", [bars], lead))

    lead = "Each person's windows in order, predicted by a model that never saw them."
    return [*sections, Section("Predicted against reported", _trajectories(result), lead)]


def ablation_sections(result: Fields) -> list[Section]:
    choices = [[entry["size"], *map(", ".join, entry["chosen_per_fold"])] for entry in result["sizes"]]
    folds = [f"Fold {number}" for number in range(1, len(choices[0]))]
    caption = (
        "The band is a 95% interval over people. The lowest dash of a size was picked by looking at the test "
        "people, so it is too good: report the line."
    )
    blocks: list[Block] = [
        *map(note, notes_of(result)),
        Chart(partial(_draw_burden, result), caption),
        _ablation_table(result),
        Details("What each fold chose", [Table(["Size", *folds], choices, name="choices")]),
    ]
    return [Section("Accuracy against burden", blocks, _method(result))]


def notes_of(result: Fields) -> list[str]:
    guesses = [
        f"{name} had nothing to go on in {scores['guessed']} of {counted(scores['windows'], 'window')}. "
        "Its default answer is scored there."
        for name, scores in result.get("models", {}).items()
        if scores["guessed"]
    ]
    return [*result["notes"], *guesses]


def _method(result: Fields) -> str:
    folds = {"paper": "the paper's folds", "lopo": "one participant left out at a time"}
    return (
        f"{counted(result['windows'], 'rated window')} from "
        f"{counted(result['participants'], 'participant')}; "
        f"{folds.get(result['folds'], result['folds'] + ' folds by participant')}; "
        f"{'with' if result['context'] else 'without'} the place in the video as an input. "
        f"{result.get('question', '')}"
    ).rstrip()


def _text(value: float | None, metric: str) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:.3f}" if metric in ("mae", "roc_auc") else f"{100 * value:.2f}"


def with_interval(scores: Fields, metric: str) -> str:
    value = _text(scores[metric], metric)
    low, high = (_text(end, metric) for end in scores["interval"][metric])
    return value if low == MISSING else f"{value} [{low}, {high}]"


def _numbers(scores: Fields) -> dict[str, float | None]:
    """Each metric with its interval, and its SD over folds unless it pools them. Shares run from 0 to 1."""
    numbers = {}
    for metric in (*_METRICS, "roc_auc"):
        numbers[metric] = scores[metric]
        if metric in _METRICS:
            numbers[f"{metric}_sd"] = scores["sd"][metric]
        numbers[f"{metric}_low"], numbers[f"{metric}_high"] = scores["interval"][metric]
    return numbers


def _model_row(model: str, scores: Fields) -> list[str]:
    mae, *others = (f"{_text(scores[m], m)} ± {_text(scores['sd'][m], m)}" for m in _METRICS)
    interval = " to ".join(_text(end, "mae") for end in scores["interval"]["mae"])
    return [model, mae, interval, *others, with_interval(scores, "roc_auc")]


def _fold_table(model: str, scores: Fields, name: str) -> Table:
    rows = [
        [", ".join(fold["participants"]), fold["windows"], *(_text(fold[m], m) for m in _METRICS)]
        for fold in scores["per_fold"]
    ]
    records = [
        {"tested_on": ", ".join(fold["participants"]), "windows": fold["windows"]}
        | {metric: fold[metric] for metric in _METRICS}
        for fold in scores["per_fold"]
    ]
    columns = ["Tested on", "Windows", *_METRICS.values()]
    return Table(columns, rows, title=f"{model}, by fold", name=name, records=records)


def _comparison(models: Mapping[str, Fields], name: str, title: str) -> list[Block]:
    mae, *others = _METRICS.values()
    blocks: list[Block] = [
        Table(
            ["Model", mae, "MAE interval", *others, "ROC AUC"],
            [_model_row(model, scores) for model, scores in models.items()],
            f"Mean ± SD over folds. {_HOW_TO_READ}",
            title=title,
            name=name,
            records=[{"model": model, **_numbers(scores)} for model, scores in models.items()],
        )
    ]
    if len(models) > 1:
        caption = "Bars are 95% intervals over people. The dotted line is always answering the mean."
        blocks.append(Chart(partial(_draw_comparison, models), caption))
    intervals = [[model, *(with_interval(s, m) for m in _METRICS)] for model, s in models.items()]
    folds = [_fold_table(model, scores, f"{name}-{model}-by-fold") for model, scores in models.items()]
    return [
        *blocks,
        Details("Intervals of every metric", [Table(["Model", *_METRICS.values()], intervals)]),
        Details("Each fold", folds),
    ]


def _ablation_table(result: Fields) -> Table:
    mean = result["mean"]
    rows = [[0, "mean", MISSING, 0, with_interval(mean, "mae"), with_interval(mean, "roc_auc")]]
    records = [{"size": 0, "subset": "mean", **_numbers(mean)}]
    for entry in (*result["sizes"], {**result["best"], "size": "any"}):
        subset = ", ".join(entry["subset"])
        agreed = f"{entry['chosen_in_folds']} of {len(entry['chosen_per_fold'])}"
        figures = with_interval(entry, "mae"), with_interval(entry, "roc_auc")
        rows.append([entry["size"], subset, agreed, len(entry["devices"]), *figures])
        records.append({"size": entry["size"], "subset": subset, **_numbers(entry)})
    return Table(
        ["Size", "Most often chosen", "In folds", "Devices", "MAE", "ROC AUC"],
        rows,
        f"MAE is a mean over folds. {_HOW_TO_READ}",
        title=f"{result['model']} by {result['by']}: chosen with training people, scored on the others",
        name="sizes",
        records=records,
    )


def _trajectories(result: Fields) -> list[Block]:
    viewings = result.get("viewings", [])
    everyone = in_natural_order(viewing["participant"] for viewing in viewings)
    people = {
        name: [v for v in viewings if v["participant"] == name] for name in everyone[:_MOST_PEOPLE_DRAWN]
    }
    caption = "Dotted lines separate viewings."
    if len(people) < len(everyone):
        caption += f" The first {len(people)} of {len(everyone)} people are shown."
    blocks: list[Block] = []
    for model, predicted in result.get("predictions", {}).items():
        if model not in _NOT_WORTH_DRAWING:
            chart = Chart(partial(_draw_trajectories, people, predicted, result["rating_levels"]), caption)
            blocks.append(Details(model, [chart], opened=not blocks))
    return blocks


def _floats(values: object) -> Any:
    """An undefined figure is None in a saved result, and must be NaN to be drawn."""
    return np.array(values, float)


def _draw_comparison(models: Mapping[str, Fields]) -> "Figure":
    titles = {"mae": "MAE (lower is better)", "roc_auc": "ROC AUC (higher is better)"}
    with panels(0.9 + 0.28 * len(models), len(titles), sharey=True) as (figure, grid):
        for axes, (metric, title) in zip(grid, titles.items(), strict=True):
            for row, scores in enumerate(models.values()):
                colour = COLOURS[0] if scores.get("kind") in ("sensor", "forecast") else MUTED
                interval = _floats(scores["interval"][metric])
                axes.plot(interval, [row, row], color=colour, linewidth=2, alpha=0.45)
                axes.plot(_floats(scores[metric]), row, "o", color=colour)
            axes.axvline(_floats(models["mean"][metric]), **REFERENCE_LINE)
            axes.set(title=title, ylim=(len(models) - 0.5, -0.5))
            axes.set_yticks(range(len(models)), list(models))
    return figure


def _draw_gates(gates: Mapping[str, Mapping[str, float | None]]) -> "Figure":
    """A panel for each model, with a bar for each modality."""
    names = list(next(iter(gates.values())))
    with panels(0.9 + 0.25 * len(names), len(gates), sharex=True, sharey=True) as (figure, grid):
        for axes, (model, shares) in zip(grid, gates.items(), strict=True):
            percent = np.nan_to_num(100 * _floats(list(shares.values())))
            axes.bar_label(axes.barh(names, percent, height=0.65), fmt="%.0f", padding=3, color=MUTED)
            axes.set(title=model, xlabel="Share of the fusion, %", ylim=(len(names) - 0.5, -0.5))
    return figure


def _draw_trajectories(
    people: Mapping[str, Sequence[Fields]], predicted: Sequence[float | None], levels: int
) -> "Figure":
    """A panel for each person, with their viewings one after another."""
    across = min(len(people), 2)
    down = math.ceil(len(people) / across)
    estimates = np.clip(_floats(predicted), 1, levels)
    with panels(0.5 + 1.25 * down, len(people), across, sharey=True) as (figure, grid):
        for axes, (person, viewings) in zip(grid, people.items(), strict=True):
            start = 1
            for viewing in viewings:
                places = start + np.arange(len(viewing["rows"]))
                reported = np.array([rating or np.nan for rating in viewing["ratings"]])
                lines = axes.plot(places, reported, "o-", color=MUTED, markersize=3, linewidth=0.7)
                lines += axes.plot(places, estimates[viewing["rows"]], ".-", color=COLOURS[0], markersize=3)
                if start > 1:
                    axes.axvline(start - 0.5, color=MUTED, linestyle=":", linewidth=0.7)
                start += len(places)
            axes.set(title=person, ylim=(0.7, levels + 0.3))
            axes.locator_params(integer=True, nbins=6)
        figure.legend(lines, ["Reported", "Predicted"], loc="outside upper right", ncols=2)
    return figure


def _draw_burden(result: Fields) -> "Figure":
    """The error against the number of sensors worn."""
    sizes = result["sizes"]
    places = [entry["size"] for entry in sizes]
    with panels(3.6) as (figure, [axes]):
        if tried := result["subsets"]:
            beside = [len(entry["subset"]) + 0.08 for entry in tried]
            errors = [entry["mae"] for entry in tried]
            label = "Each subset that every fold tried"
            axes.plot(beside, errors, "_", color=COLOURS[1], alpha=0.6, label=label)
        low, high = _floats([entry["interval"]["mae"] for entry in sizes]).T
        axes.fill_between(places, low, high, color=COLOURS[0], alpha=0.12, linewidth=0)
        axes.plot(places, [entry["mae"] for entry in sizes], "o-", label="The chosen subset")
        axes.axhline(result["mean"]["mae"], color=MUTED, linestyle=":", label="No sensor (mean)")
        if result["by"] == "modality":
            unit = "Modalities"
            labels = [f"{entry['size']}\n{counted(len(entry['devices']), 'device')}" for entry in sizes]
        else:
            unit, labels = "Devices", [str(size) for size in places]
        axes.set_xticks(places, labels)
        axes.set(xlabel=unit, ylabel="MAE (lower is better)")
        figure.legend(loc="outside upper right", ncols=3)
    return figure
