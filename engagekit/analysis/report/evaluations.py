"""The sections of an evaluation: what it comes to, then its tables and charts."""

from collections.abc import Mapping
from functools import partial

from engagekit.analysis.report import score_tables, tidy
from engagekit.analysis.report.blocks import Block, Chart, Details, Fields, Section, Table, number
from engagekit.analysis.report.charts import confusion_matrices
from engagekit.analysis.report.methods import classes_in_words
from engagekit.analysis.report.page import note
from engagekit.analysis.report.score_charts import draw_gates, draw_scores, draw_trajectories
from engagekit.analysis.report.score_tables import as_shown, with_interval
from engagekit.core.text import counted, in_natural_order

__all__ = ["evaluation_sections", "with_interval"]

_LONGEST_CLASS_NAME = 7  # longer ones would overlap on an axis, and the caption names them
_MOST_PEOPLE_DRAWN = 40
_CONSTANTS = ("mean", "median")
_NOT_WORTH_DRAWING = (*_CONSTANTS, "mode", "random")
_KINDS = {"sensor": "sensors", "sensor-free": "no sensor"}
_REFERENCES = "A reference uses no sensor."
_CONTEXT = "A reference uses no sensor, and context knows only the video and the place in it."
_FORECASTS = (
    "A forecast has no within-person r. It is made from ratings that are part of the person's mean, so it "
    "would correlate even with random ratings."
)


def evaluation_sections(result: Fields) -> list[Section]:
    models = result["models"]
    forecasts = {name: scores for name, scores in models.items() if scores["kind"] == "forecast"}
    others = {name: scores for name, scores in models.items() if name not in forecasts}
    blocks = [
        *map(note, score_tables.notes_of(result)),
        *_scores(result, others, "models", "On unseen people"),
    ]
    design, finding = score_tables.design_in_words(result), result.get("conclusion", "")
    sections = [Section("Models compared", blocks, design, finding=finding)]

    if forecasts:
        forecasts["mean"] = next(iter(forecasts.values()))["mean_on_same_windows"]
        count = forecasts["mean"]["windows"]
        title = f"Forecasts from the person's earlier ratings ({counted(count, 'window')} after one)"
        sections.append(Section("Forecasts", _scores(result, forecasts, "forecasts", title)))
    sections += score_tables.comparisons(result)

    first = " of the first repeat" if result.get("repeats", 1) > 1 else ""
    drawn = [name for name in models if name not in _CONSTANTS] or list(models)
    matrices = {name: models[name]["confusion"] for name in drawn}
    ratings = [str(rating) for rating in range(1, result["rating_levels"] + 1)]
    if result.get("label") and max(map(len, result["label"]["classes"])) <= _LONGEST_CLASS_NAME:
        ratings = result["label"]["classes"]
    caption = f"Windows of all folds{first}. {classes_in_words(result)}".strip()
    confusions = Chart(partial(confusion_matrices, matrices, ratings), caption, "confusion")
    sections.append(Section("Confusion matrices", [confusions]))

    if gates := {name: scores["gates"] for name, scores in models.items() if "gates" in scores}:
        bars = Chart(
            partial(draw_gates, gates), "Means over the test windows that have the modality.", "gates"
        )
        lead = "What a model leans on. Whether a sensor is needed is a question for an ablation."
        sections.append(Section("Gate weights", [bars], lead))

    if not tidy.has_categories(result):  # a line through their numbers would give them an order
        lead = f"Each person's windows in order, predicted by a model{first} that never saw them."
        sections.append(Section("Predicted against reported", _trajectories(result), lead))
    return [*sections, *score_tables.methods(result)]


def _scores(result: Fields, models: Mapping[str, Fields], name: str, title: str) -> list[Block]:
    references = tidy.references(result)
    kinds = {model: "reference" if model in references else s["kind"] for model, s in models.items()}
    metrics = score_tables.headline_metrics(models["mean"])
    caption = (
        f"{score_tables.headline_caption(models['mean'])} {_CONTEXT if 'context' in models else _REFERENCES}"
    )
    if name == "forecasts":
        caption = _FORECASTS if metrics.pop("within_r", None) else ""
    blocks: list[Block] = [
        Table(
            ["Model", "Kind", *metrics.values()],
            [
                [model, _KINDS.get(kinds[model], kinds[model]), *score_tables.headline_cells(s, metrics)]
                for model, s in models.items()
            ],
            caption,
            title=title,
            name=name,
            records=[
                {"model": model, "kind": kinds[model], **tidy.numbers(s)} for model, s in models.items()
            ],
        )
    ]
    if len(models) > 1:
        caption = "Bars are 95% intervals over people. Grey rows use no sensor."
        hardest = score_tables.best_reference(result, models)
        blocks.append(Chart(partial(draw_scores, models, kinds, list(metrics), hardest), caption, name))

    by_fold, has_categories = tidy.fold_metrics(models["mean"]), tidy.has_categories(result)
    headings = ["Model", *by_fold.values()]
    spreads = [[model, *(_with_sd(s, metric) for metric in by_fold)] for model, s in models.items()]
    intervals = [[model, *(with_interval(s, metric) for metric in by_fold)] for model, s in models.items()]
    folds = [score_tables.fold_table(f"{m}, by fold", s, f"{name}-{m}-by-fold") for m, s in models.items()]
    blocks += [
        Table(
            headings,
            spreads,
            "Mean ± SD over folds.",
            "Right classes" if has_categories else "EduGage's metrics",
            headline=has_categories or result["folds"] == "paper",
        ),
        Details("Intervals of these metrics", [Table(headings, intervals)]),
        Details("Each fold", folds),
    ]
    if result.get("repeats", 1) > 1:
        blocks.append(Details("Each repeat", [_repeat_table(models, metrics, f"{name}-by-repeat")]))
    return blocks


def _with_sd(scores: Fields, metric: str) -> str:
    return f"{as_shown(scores[metric], metric)} ± {as_shown(scores['sd'][metric], metric)}"


def _repeat_table(models: Mapping[str, Fields], metrics: Mapping[str, str], name: str) -> Table:
    records: list[tidy.Record] = [
        {"model": model, "repeat": count} | {metric: repeat[metric] for metric in metrics}
        for model, scores in models.items()
        for count, repeat in enumerate(scores.get("per_repeat", ()), 1)
    ]
    rows = [[one["model"], one["repeat"], *(number(one[m]) for m in metrics)] for one in records]
    caption = "Repeats test the same people, so their spread says nothing of how other people would score."
    return Table(["Model", "Repeat", *metrics.values()], rows, caption, name=name, records=records)


def _trajectories(result: Fields) -> list[Block]:
    viewings = result.get("viewings", [])
    everyone = in_natural_order(viewing["participant"] for viewing in viewings)
    people = {
        name: [v for v in viewings if v["participant"] == name] for name in everyone[:_MOST_PEOPLE_DRAWN]
    }
    caption = f"Dotted lines separate viewings. {classes_in_words(result)}".strip()
    if len(people) < len(everyone):
        caption += f" The first {len(people)} of {len(everyone)} people are shown."
    blocks: list[Block] = []
    for model, predicted in result.get("predictions", {}).items():
        if model not in _NOT_WORTH_DRAWING:
            draw = partial(draw_trajectories, people, predicted, result["rating_levels"])
            blocks.append(Details(model, [Chart(draw, caption, f"predicted-{model}")], opened=not blocks))
    return blocks
