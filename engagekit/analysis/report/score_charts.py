"""The charts of an evaluation and of an ablation."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.analysis.metrics import main_metric
from engagekit.analysis.report.blocks import Fields
from engagekit.analysis.report.charts import COLOURS, MUTED, REFERENCE_LINE, panels, short_label
from engagekit.core.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "mae": "MAE (lower is better)",
    "accuracy": "Accuracy (higher is better)",
    "roc_auc": "ROC AUC (higher is better)",
    "within_r": "Within-person r (higher is better)",
}
_CHANCE = {"roc_auc": 0.5, "within_r": 0.0}


def _floats(values: object) -> Any:
    """An undefined figure is None in a saved result, and must be NaN to be drawn."""
    return np.array(values, float)


def _dot_and_bar(axes: Any, row: int, value: float | None, interval: object, colour: str) -> None:
    axes.plot(_floats(interval), [row, row], color=colour, linewidth=2, alpha=0.45)
    axes.plot(_floats(value), row, "o", color=colour)


def _name_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_yticks(range(len(names)), [short_label(name) for name in names])
    axes.locator_params(axis="x", nbins=6)


def draw_scores(
    models: Mapping[str, Fields], kinds: Mapping[str, str], metrics: Sequence[str], reference: str
) -> "Figure":
    """A panel for each metric, with a row for each model."""
    with panels(1.0 + 0.28 * len(models), len(metrics), sharey=True) as (figure, grid):
        for axes, metric in zip(grid, metrics, strict=True):
            for row, (name, scores) in enumerate(models.items()):
                colour = COLOURS[0] if kinds[name] in ("sensor", "forecast") else MUTED
                _dot_and_bar(axes, row, scores[metric], scores["interval"][metric], colour)
            axes.axvline(_floats(_CHANCE.get(metric, models[reference][metric])), **REFERENCE_LINE)
            dotted = "chance" if metric in _CHANCE else reference
            axes.set(title=_TITLES[metric], xlabel=f"Dotted line: {dotted}")
            _name_rows(axes, list(models))
    return figure


def draw_differences(records: Mapping[str, Fields]) -> "Figure":
    """A row for each comparison. A measure that none of them has gets no panel."""
    titles = {
        "mae_difference": "Difference in MAE (lower is better)",
        "accuracy_difference": "Difference in accuracy (higher is better)",
        "within_r_difference": "Difference in within-person r (higher is better)",
    }
    titles = {key: title for key, title in titles.items() if all(key in one for one in records.values())}
    if np.isnan(_floats([record["within_r_difference"] for record in records.values()])).all():
        del titles["within_r_difference"]
    with panels(0.8 + 0.28 * len(records), len(titles), sharey=True) as (figure, grid):
        for axes, (key, title) in zip(grid, titles.items(), strict=True):
            for row, record in enumerate(records.values()):
                _dot_and_bar(
                    axes, row, record[key], [record[f"{key}_low"], record[f"{key}_high"]], COLOURS[0]
                )
            axes.axvline(0, **REFERENCE_LINE)
            axes.set(title=title)
            _name_rows(axes, list(records))
    return figure


def draw_gates(gates: Mapping[str, Mapping[str, float | None]]) -> "Figure":
    """A panel for each model, with a bar for each modality."""
    names = list(next(iter(gates.values())))
    with panels(0.9 + 0.25 * len(names), len(gates), sharex=True, sharey=True) as (figure, grid):
        for axes, (model, shares) in zip(grid, gates.items(), strict=True):
            percent = np.nan_to_num(100 * _floats(list(shares.values())))
            axes.bar_label(axes.barh(names, percent, height=0.65), fmt="%.0f", padding=3, color=MUTED)
            axes.set(title=model, xlabel="Share of the fusion, %", ylim=(len(names) - 0.5, -0.5))
    return figure


def draw_trajectories(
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
        figure.supxlabel("Window, in order", fontsize=9, color=MUTED)
        figure.supylabel("Rating", fontsize=9, color=MUTED)
        figure.legend(lines, ["Reported", "Predicted"], loc="outside upper right", ncols=2)
    return figure


def draw_burden(result: Fields, reference: str, without_sensors: Fields) -> "Figure":
    """The error, or the accuracy, against the number of sensors worn, from none."""
    sizes = [{**without_sensors, "size": 0, "devices": []}, *result["sizes"]]
    places, main = [entry["size"] for entry in sizes], main_metric(without_sensors)
    with panels(3.6) as (figure, [axes]):
        low, high = _floats([entry["interval"][main] for entry in sizes]).T
        axes.fill_between(places, low, high, color=COLOURS[0], alpha=0.12, linewidth=0)
        axes.plot(places, [entry[main] for entry in sizes], "o-", label="The chosen subset")
        if tried := result["subsets"]:
            beside = [len(entry["subset"]) + 0.015 * len(sizes) for entry in tried]
            scores = [entry[main] for entry in tried]
            label = "Each subset that every fold tried"
            axes.plot(beside, scores, "_", color=COLOURS[1], alpha=0.7, label=label)
        axes.axhline(without_sensors[main], color=MUTED, linestyle=":", label=f"No sensor ({reference})")
        axes.plot(0, without_sensors[main], "o", color=MUTED)
        if result["by"] == "modality":
            unit = "Modalities"
            labels = [f"{entry['size']}\n{counted(len(entry['devices']), 'device')}" for entry in sizes]
        else:
            unit, labels = "Devices", [str(size) for size in places]
        axes.set_xticks(places, ["0\nno sensor", *labels[1:]])
        axes.set(xlabel=unit, ylabel=_TITLES[main])
        figure.legend(loc="outside upper right", ncols=3)
    return figure
