"""Charts of results."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from engagekit.analysis.report.page import COLOURS, INK, MUTED, chart
from engagekit.analysis.results.tables import Result
from engagekit.core.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_ACROSS = 4


def confusion_figures(matrices: Mapping[str, ArrayLike], classes: Sequence[str]) -> "Figure":
    """A panel for each title. Shading is the share of the true class, and the numbers are counts."""
    across = _PANELS_ACROSS if max(map(len, classes)) < 4 else 2
    down = -(-len(matrices) // across)
    with chart(2.6 * down, across, down, squeeze=False) as (drawing, panels):
        for axes, (title, matrix) in zip(panels.flat, matrices.items(), strict=False):
            counts = np.asarray(matrix)
            shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
            axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if shares[row, column] > 0.55 else INK if count else MUTED
                axes.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=colour, size=8)
            middles = np.arange(len(classes)) + 0.5
            axes.set(title=title, xlabel="Predicted", ylabel="Reported", aspect=1, ylim=(len(classes), 0))
            axes.set_xticks(middles, classes)
            axes.set_yticks(middles, classes)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        for axes in panels.flat[len(matrices) :]:
            axes.set_visible(False)
    return drawing


def _interval(scores: Result, metric: str) -> Any:
    return np.array(scores["interval"][metric], float)


def comparison_figure(models: Mapping[str, Result]) -> "Figure":
    with chart(0.9 + 0.28 * len(models), 2, sharey=True) as (drawing, panels):
        for axes, metric, title in zip(
            panels, ("mae", "roc_auc"), ("MAE (lower is better)", "ROC AUC (higher is better)"), strict=True
        ):
            for row, scores in enumerate(models.values()):
                colour = COLOURS[0] if scores.get("kind") in ("sensor", "forecast") else MUTED
                axes.plot(_interval(scores, metric), [row, row], color=colour, linewidth=2, alpha=0.45)
                axes.plot(np.array(scores[metric], float), row, "o", color=colour)
            axes.axvline(np.array(models["mean"][metric], float), color=MUTED, linestyle=":", linewidth=1)
            axes.set(title=title, ylim=(len(models) - 0.5, -0.5))
            axes.set_yticks(range(len(models)), list(models))
    return drawing


def gates_figure(gates: Mapping[str, Mapping[str, float | None]]) -> "Figure":
    """A panel for each model, with a bar for each modality."""
    names = list(next(iter(gates.values())))
    with chart(0.9 + 0.25 * len(names), len(gates), squeeze=False, sharex=True, sharey=True) as (
        drawing,
        panels,
    ):
        for axes, (model, shares) in zip(panels.flat, gates.items(), strict=True):
            percent = np.nan_to_num(100 * np.array(list(shares.values()), float))
            axes.bar_label(axes.barh(names, percent, height=0.65), fmt="%.0f", padding=3, color=MUTED)
            axes.set(title=model, xlabel="Share of the fusion, %", ylim=(len(names) - 0.5, -0.5))
    return drawing


def trajectories_figure(
    people: Mapping[str, Sequence[Result]], predicted: Sequence[float | None], levels: int
) -> "Figure":
    """A panel for each person, with their viewings one after another."""
    across = min(len(people), 2)
    down = -(-len(people) // across)
    estimates = np.clip(np.array(predicted, float), 1, levels)
    with chart(0.5 + 1.25 * down, across, down, squeeze=False, sharey=True) as (drawing, panels):
        for axes, (person, viewings) in zip(panels.flat, people.items(), strict=False):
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
        for axes in panels.flat[len(people) :]:
            axes.set_visible(False)
        drawing.legend(lines, ["Reported", "Predicted"], loc="outside upper right", ncols=2)
    return drawing


def burden_figure(result: Result) -> "Figure":
    sizes, mean = result["sizes"], result["mean"]
    places = [entry["size"] for entry in sizes]
    with chart(3.6) as (drawing, axes):
        if tried := result["subsets"]:
            axes.plot(
                [len(entry["subset"]) + 0.08 for entry in tried],
                [entry["mae"] for entry in tried],
                "_",
                color=COLOURS[1],
                alpha=0.6,
                label="Each subset that every fold tried",
            )
        low, high = np.transpose([_interval(entry, "mae") for entry in sizes])
        axes.fill_between(places, low, high, color=COLOURS[0], alpha=0.12, linewidth=0)
        axes.plot(places, [entry["mae"] for entry in sizes], "o-", label="The chosen subset")
        axes.axhline(mean["mae"], color=MUTED, linestyle=":", label="No sensor (mean)")
        labels = [str(size) for size in places]
        if result["by"] == "modality":
            worn = (len(entry["devices"]) for entry in sizes)
            labels = [f"{size}\n{counted(n, 'device')}" for size, n in zip(places, worn, strict=True)]
        axes.set_xticks(places, labels)
        axes.set(
            xlabel="Modalities" if result["by"] == "modality" else "Devices", ylabel="MAE (lower is better)"
        )
        drawing.legend(loc="outside upper right", ncols=3)
    return drawing
