"""What the pages of an evaluation and of an ablation share: their words, and their scores as text."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from engagekit.analysis.metrics import as_error, main_metric
from engagekit.analysis.report import tidy
from engagekit.analysis.report.blocks import Chart, Details, Fields, Section, Table, number, p_text, with_ends
from engagekit.analysis.report.methods import folds_in_words, methods_paragraph, settings_of, windows_in_words
from engagekit.analysis.report.page import paragraph, small_print
from engagekit.analysis.report.score_charts import draw_differences
from engagekit.analysis.uncertainty import FEWEST_PEOPLE
from engagekit.core.text import counted

_HEADLINE = {"mae": "MAE", "accuracy": "Accuracy", "roc_auc": "ROC AUC", "within_r": "Within-person r"}
_STYLES = {"mae": ".3f", "accuracy": ".3f", "roc_auc": ".2f", "within_r": "+z.2f"}
_MEANINGS = {
    "mae": "MAE: the mean error, in rating steps.",
    "roc_auc": "ROC AUC: telling high ratings from low; 0.5 is chance.",
    "within_r": "Within-person r: following one person's ups and downs; 0 is none.",
}
_MEANINGS_FOR_CATEGORIES = {
    "accuracy": "Accuracy: the share of right classes. The references mean and median answer the commonest.",
    "roc_auc": "ROC AUC: telling a class from the rest, averaged over the classes; 0.5 is chance.",
    "within_r": "Within-person r: following when one person is in a class, averaged likewise; 0 is none.",
}
_MOST_BRIEF_ROWS = 9
_EARLIER = (
    "An earlier version of engagekit saved this result. Its ROC AUC could flatter a model that knows "
    "nothing, and it has no paired comparisons. Compute it again before you report it."
)


def notes_of(result: Fields) -> list[str]:
    guesses = [
        f"{name} had nothing to go on in {scores['guessed']} of {counted(scores['windows'], 'window')}. "
        "Its default answer is scored there."
        for name, scores in result.get("models", {}).items()
        if scores["guessed"]
    ]
    return [*result["notes"], *guesses, *([] if "settings" in result else [_EARLIER])]


def design_in_words(result: Fields) -> str:
    return (
        f"{windows_in_words(result)} from "
        f"{counted(result['participants'], 'participant')}; {folds_in_words(result)}; "
        f"{'with' if result['context'] else 'without'} the place in the video as an input. "
        f"{result.get('question', '')}"
    ).rstrip()


def headline_metrics(scores: Fields) -> dict[str, str]:
    """Those that a result has, with their headings."""
    return {metric: heading for metric, heading in _HEADLINE.items() if metric in scores["interval"]}


def headline_cells(scores: Fields, metrics: Iterable[str] = ()) -> list[str]:
    metrics = metrics or headline_metrics(scores)
    return [with_ends(scores[m], scores["interval"][m], _STYLES[m]) for m in metrics]


def headline_caption(scores: Fields, without: str = "") -> str:
    meaning = _MEANINGS if main_metric(scores) == "mae" else _MEANINGS_FOR_CATEGORIES
    meanings = (meaning[metric] for metric in headline_metrics(scores) if metric != without)
    return " ".join([*meanings, "Brackets hold 95% intervals over people."])


def as_shown(value: float | None, metric: str) -> str:
    """A mean over folds. Shares are shown in per cent."""
    if metric == "mae" or value is None:
        return number(value)
    return number(100 * value, ".2f")


def with_interval(scores: Fields, metric: str) -> str:
    value, *ends = (as_shown(one, metric) for one in (scores[metric], *scores["interval"][metric]))
    return value if as_shown(None, metric) in ends else f"{value} [{ends[0]}, {ends[1]}]"


def fold_table(title: str, scores: Fields, name: str) -> Table:
    records, metrics = list(tidy.folds_of(scores)), tidy.fold_metrics(scores)
    about = {"repeat": "Repeat", "fold": "Fold", "tested_on": "Tested on", "windows": "Windows"}
    if records[-1]["repeat"] == 1:
        del about["repeat"]
    rows = [
        [*(fold[key] for key in about), *(as_shown(fold[metric], metric) for metric in metrics)]
        for fold in records
    ]
    return Table([*about.values(), *metrics.values()], rows, title=title, name=name, records=records)


def comparisons(result: Fields) -> list[Section]:
    records = tidy.comparison_records(result)
    if not records:
        return []
    unit, references, to_beat = tidy.scored(result)[0], tidy.references(result), _to_beat(result)
    against_those = [one for one in records if one["versus"] in to_beat or _adds_to_history(one)]
    brief = [one for one in records if one in against_those or one["versus"] not in references]
    if len(brief) > _MOST_BRIEF_ROWS:
        brief = against_those
    whole = _comparison_table(unit, records, result["windows"])
    named = {f"{_in_words(unit, one[unit])} against {one['versus']}": one for one in against_those}
    caption = "Bars are 95% intervals over people. Where one crosses the line, the difference may be chance."
    chart = Chart(partial(draw_differences, named), caption, "comparisons")
    if len(records) <= max(len(brief), _MOST_BRIEF_ROWS):
        return [Section("Paired comparisons", [whole, chart])]
    title = f"The main {len(brief)} of {len(records)} paired comparisons"
    short = replace(_comparison_table(unit, brief, result["windows"]), title=title, name="")
    return [Section("Paired comparisons", [short, chart, Details("Every comparison", [whole])])]


def _adds_to_history(record: Fields) -> bool:
    """Only these pairs tell what the sensors gave a forecast."""
    pair = {record.get("model", ""), record["versus"]}
    return bool(pair & {"history", "history+context"}) and all(name.startswith("history") for name in pair)


def _in_words(unit: str, name: str) -> str:
    if unit == "model":
        return name
    return "any size" if name == "any" else f"size {name}"


def _to_beat(result: Fields) -> set[str]:
    """The last reference, which knows the most, and of an evaluation also the one that errs least."""
    references = tidy.references(result)
    return (
        {references[-1], best_reference(result, result["models"])} if "models" in result else {references[-1]}
    )


def best_reference(result: Fields, models: Mapping[str, Fields]) -> str:
    """Of equals, the last."""
    present = [name for name in tidy.references(result) if name in models]
    main = main_metric(models["mean"])
    return min(reversed(present), key=lambda name: as_error(main, models[name][main] or 0))


def _comparison_table(unit: str, records: list[tidy.Record], windows: int) -> Table:
    def cells(record: Fields, key: str) -> tuple[str, str]:
        interval = record[f"{key}_low"], record[f"{key}_high"]
        return with_ends(record[key], interval, "+.2f"), p_text(record[f"{key}_p"])

    main = "accuracy" if "accuracy_difference" in records[0] else "mae"
    better = "a negative MAE difference and a positive r difference" if main == "mae" else "positive values"
    rows = [
        [
            one[unit],
            one["versus"],
            *cells(one, f"{main}_difference"),
            *cells(one, "within_r_difference"),
        ]
        for one in records
    ]
    caption = (
        f"The first less the second: {better} favour the first. "
        "Sensors must beat every reference, not just one. Each p is two-sided, and not corrected for the "
        f"number of comparisons. There is none with fewer than {FEWEST_PEOPLE} people."
    )
    if any(record["windows"] < windows for record in records):
        caption += " A pair with a forecast is compared on the forecast's windows, and only in error."
    columns = [unit.capitalize(), "Against", f"{_HEADLINE[main]} difference", "p", "r difference", "p"]
    return Table(columns, rows, caption, name="comparisons", records=records)


def methods(result: Fields) -> list[Section]:
    if "settings" not in result:
        return []
    settings = small_print(settings_of(result))
    return [Section("Methods", [paragraph(methods_paragraph(result)), settings], "A draft for your paper.")]
