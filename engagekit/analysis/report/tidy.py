"""An evaluation or an ablation as tables for a statistics program: a value to a cell, and nothing rounded.

Shares run from 0 to 1. A result that an earlier version saved lacks some figures, and then their columns.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from engagekit.analysis.metrics import main_metric, round_ratings
from engagekit.analysis.report.blocks import Fields

if TYPE_CHECKING:
    import pandas as pd

Record: TypeAlias = dict[str, Any]

_RATING_METRICS = {
    "mae": "MAE",
    "within_1": "Within 1, %",
    "binary_accuracy": "Binary accuracy, %",
    "macro_f1": "Binary macro-F1, %",
}
"""EduGage's four, which are means over folds, with their headings."""
_CATEGORY_METRICS = {
    "accuracy": "Accuracy, %",
    "balanced_accuracy": "Balanced accuracy, %",
    "macro_f1": "Macro-F1, %",
}
_POOLED_METRICS = ("roc_auc", "balanced_accuracy", "within_r")
_COUNTED = ("rating", "probe_index", "part", "run")
"""Columns of whole numbers, in which the windows hold -1 for what is unknown."""


def fold_metrics(scores: Fields) -> dict[str, str]:
    """Those that are means over folds, with their headings."""
    return _RATING_METRICS if main_metric(scores) == "mae" else _CATEGORY_METRICS


def has_categories(result: Fields) -> bool:
    """Whether it scores three or more classes that have no order."""
    return main_metric(result.get("models", result)["mean"]) == "accuracy"


def size_zero(result: Fields) -> tuple[str, Fields]:
    """The name and the scores of what an ablation gets without any sensor."""
    if not result.get("size_0"):
        return "mean", result["mean"]
    return result["size_0"]["model"], result["size_0"]


def scored(result: Fields) -> tuple[str, dict[str, Fields]]:
    """What a row of scores stands for, ``model`` or ``size``, and the scores of each."""
    if "models" in result:
        return "model", result["models"]
    sizes = {str(entry["size"]): entry for entry in result["sizes"]}
    return "size", {"0": size_zero(result)[1], **sizes, "any": result["best"]}


def numbers(scores: Fields) -> Record:
    """Each metric with its interval, and its SD over folds unless it pools them."""
    record = {}
    for metric in dict.fromkeys([*fold_metrics(scores), *_POOLED_METRICS]):
        if metric in scores["interval"]:
            record[metric] = scores[metric]
            if metric in fold_metrics(scores):
                record[f"{metric}_sd"] = scores["sd"][metric]
            record[f"{metric}_low"], record[f"{metric}_high"] = scores["interval"][metric]
    return record | {key: scores[key] for key in ("within_r_p", "windows", "guessed") if key in scores}


def score_records(result: Fields) -> list[Record]:
    unit, entries = scored(result)
    records = []
    for name, scores in entries.items():
        if unit == "model":
            about = {"kind": "reference" if name in references(result) else scores["kind"]}
        else:
            about = {"subset": size_zero(result)[0] if name == "0" else ", ".join(scores["subset"])}
        records.append({unit: name, **about, **numbers(scores)})
    return records


def references(result: Fields) -> list[str]:
    return list(result.get("references", ["mean"]))


def comparison_records(result: Fields) -> list[Record]:
    """Each against the references, then each pair once. A difference is the first less the other."""
    unit, entries = scored(result)
    names = [name for name in entries if name not in references(result)]
    pairs = [*product(names, references(result)), *combinations(names, 2)]
    return [
        {
            unit: name,
            "versus": other,
            **_differences(entries[name]["versus"][other], main_metric(entries[name])),
        }
        for name, other in pairs
        if other in entries[name].get("versus", {})
    ]


def _differences(found: Fields, main: str) -> Record:
    key = f"{main}_difference"
    record = {key: found[key]}
    record[f"{key}_low"], record[f"{key}_high"] = found["interval"]
    record |= {f"{key}_p": found["p"], "within_r_difference": found["within_r_difference"]}
    record["within_r_difference_low"], record["within_r_difference_high"] = found["within_r_interval"]
    return record | {"within_r_difference_p": found["within_r_p"], "windows": found["windows"]}


def fold_records(result: Fields) -> list[Record]:
    unit, entries = scored(result)
    return [{unit: name, **fold} for name, scores in entries.items() for fold in folds_of(scores)]


def folds_of(scores: Fields) -> Iterator[Record]:
    """Repeats and folds count from 1."""
    for place, fold in enumerate(scores["per_fold"]):
        record = {"repeat": fold.get("repeat", 0) + 1, "fold": fold.get("fold", place) + 1}
        record["tested_on"] = ", ".join(fold["participants"])
        if "chosen_per_fold" in scores:
            record["subset"] = ", ".join(scores["chosen_per_fold"][place])
        yield record | {key: fold[key] for key in ("windows", *fold_metrics(scores))}


def prediction_table(result: Fields) -> "pd.DataFrame":
    """A row for each model, repeat and window that was scored."""
    import pandas as pd

    windows = pd.DataFrame(result["window_columns"]).replace("", None)
    for name in windows.columns.intersection(_COUNTED):
        counted = pd.to_numeric(windows[name])
        windows[name] = counted.where(counted >= 0).convert_dtypes()
    if has_categories(result):
        windows["label"] = windows["rating"].map(dict(enumerate(result["label"]["classes"], 1)))
    (unit, entries), parts = scored(result), []
    for name, held_out in result["held_out"].items():
        about = windows.iloc[held_out["row"]].reset_index(drop=True)
        about.insert(0, unit, name)
        parts.append(about.assign(**_predicted(held_out, result, entries[name].get("gates", ()))))
    return pd.concat(parts, ignore_index=True)


def _predicted(held_out: Fields, result: Fields, modalities: Iterable[str]) -> Mapping[str, Any]:
    """Named as the columns of ``predict``."""
    levels, estimates = result["rating_levels"], np.array(held_out["estimate"], float)
    columns = {key: np.add(held_out[key], 1) for key in ("repeat", "fold", "video_fold") if key in held_out}
    predicted = round_ratings(estimates, levels)
    if "class_scores" in held_out:
        names = np.array(result["label"]["classes"])
        by_class = np.array(held_out["class_scores"], float).T
        columns |= {"predicted": predicted, "predicted_label": names[predicted - 1]}
        columns |= {f"score_{number}": column for number, column in enumerate(by_class, 1)}
    else:
        columns |= {"estimate": np.clip(estimates, 1, levels), "predicted": predicted}
        columns["score"] = np.array(held_out["score"], float)
    columns["guessed"] = np.array(held_out.get("guessed", np.zeros(len(estimates))), bool)
    if "probabilities" in held_out:
        by_level = np.array(held_out["probabilities"], float).T
        columns["p_high"] = by_level[result["high_from"] - 1 :].sum(0)
        columns |= {f"p_{level}": column for level, column in enumerate(by_level, 1)}
    if "gates" in held_out:
        by_modality = zip(modalities, np.array(held_out["gates"], float).T, strict=True)
        columns |= {f"gate_{name}": column for name, column in by_modality}
    return columns
