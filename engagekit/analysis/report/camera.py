"""The sections of each kind of camera result: their tables first, then their charts."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from engagekit.analysis.report.blocks import MISSING, Block, Chart, Details, Fields, Section, Table
from engagekit.analysis.report.charts import COLOURS, REFERENCE_LINE, RULE, confusion_matrices, panels
from engagekit.core.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUN_BIN_S = 5
"""The width of each of the stored ``bins`` in which runs of annotations are counted."""
_OPEN_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
}
_OPEN_TASKS = {"detect": "Detection", "predict": "Prediction of the next sample"}
_LEAK = "11-fold puts the same people in training and test, which overstates accuracy on new people."
_MOST_MATRICES = 8
_MOST_BINS = 18
_LONGEST_IN_SECONDS = 300  # a longer timeline is drawn in minutes


def _text(value: float | None, style: str = ".3f") -> str:
    return MISSING if value is None or math.isnan(value) else format(value, style)


def _interval(scores: Fields) -> str:
    low, high = map(_text, scores["accuracy_interval"])
    return MISSING if low == MISSING else f"{low} to {high}"


def daisee_labels(result: Fields) -> Iterator[Section]:
    rows = [[name.capitalize(), *counts] for name, counts in result["levels"].items()]
    columns = "Rating", "0 very low", "1 low", "2 high", "3 very high"
    yield Section("Clips at each level", [Table(columns, rows, name="levels")], f"{result['clips']} clips.")
    rows = [[name, *counts.values()] for name, counts in result["policies"].items()]
    columns = "Policy", "Engaged", "Disengaged", "Undetermined", "Balanced"
    yield Section("Clips under each policy", [Table(columns, rows, name="policies")])


def daisee_scores(result: Fields) -> Iterator[Section]:
    compared = result["compared"].capitalize()
    columns = "Policy", compared, "Accuracy", "SD", "95% interval", "Training clips", "Test clips"
    rows, by_class, trials = [], [], {}
    for scores in result["scores"]:
        trial = scores["policy"], scores["name"]
        accuracy = _text(scores["accuracy"]), _text(scores["accuracy_sd"]), _interval(scores)
        rows.append([*trial, *accuracy, scores["n_train"], scores["n_test"]])
        by_class += [[*trial, name, *map(_text, one.values())] for name, one in scores["by_class"].items()]
        trials[", ".join(trial)] = scores
    title = f"Accuracy on the {result['tested_on']}"
    blocks: list[Block] = [Table(columns, rows, name="accuracy"), _accuracies(trials, 0.5, "chance")]
    lead = (
        f"Classes are balanced, so chance and the majority both score 0.500. Means of {result['repeats']} "
        f"balancings. Of {result['clips']} clips, {result['too_few_face_frames']} had too few face frames. "
        f"Emotion model: {result['emotion_model']}."
    )
    if result["compared"] != "classifier":
        yield Section(title, blocks, lead)
        return
    blocks += _confusions(trials, result["classes"], "Test clips, summed over the balancings.")
    yield Section(title, blocks, lead)
    table = Table(("Policy", compared, "Class", "Precision", "Recall", "F1"), by_class, name="classes")
    yield Section("By class", [table])


def daisee_cnn(result: Fields) -> Iterator[Section]:
    rows = [[name, _text(rate)] for name, rate in result["true_positive_rates"].items()]
    yield Section(
        "The emotion network",
        [Table(("Emotion", "True-positive rate"), rows, name="emotions")],
        f"Trained on {result['n_train']} faces. "
        f"Accuracy on {result['n_test']} others: {result['accuracy']:.3f}.",
    )


def _agreement(components: Mapping[str, Fields]) -> Table:
    pairs = [f"Cohen, {' and '.join(pair['annotators'])}" for pair in components["behaviour"]["cohen_kappa"]]
    rows = []
    for name, found in components.items():
        cohen = [pair["kappa"] for pair in found["cohen_kappa"]]
        figures = found["fleiss_kappa"], found["krippendorff_alpha"], *cohen
        rows.append([name.capitalize(), found["seconds"], *map(_text, figures)])
    columns = "Component", "Seconds", "Fleiss' kappa", "Krippendorff's alpha", *pairs
    return Table(columns, rows, name="agreement")


def _run_lengths(runs: Fields) -> Iterator[Block]:
    figures = [_text(runs[f"{name}_s"], ".4g") for name in ("min", "median", "mean", "std", "max")]
    columns = "Runs", "Shortest", "Median", "Mean", "SD", "Longest"
    yield Table(columns, [[runs["count"], *figures]], name="runs")
    if runs["count"]:
        yield Chart(partial(_draw_run_lengths, runs["bins"]), f"Runs in bins of {RUN_BIN_S} s.")


def open_annotations(result: Fields) -> Iterator[Section]:
    yield Section(
        "Agreement",
        [_agreement(result["agreement"])],
        f"Sessions: {result['sessions']}. Annotators: {', '.join(result['annotators'])}. Each second counts, "
        "with Not-Visible as a class.",
    )
    rows = [
        [component.capitalize(), label, seconds]
        for component, labels in result["seconds"].items()
        for label, seconds in labels.items()
    ]
    table = Table(("Component", "Label", "Seconds"), rows, name="labels")
    yield Section("Merged labels", [table], "The majority for each second.")

    states = result["states"]
    rows = [[f"{i + 1}. {states[i]}", *counts] for i, counts in enumerate(result["transitions"])]
    columns = ["From", *(f"to {i + 1}" for i in range(len(states)))]
    yield Section("Transitions", [Table(columns, rows, name="transitions")])

    lead = "Seconds of unchanged behaviour and affect."
    yield Section("Run lengths", list(_run_lengths(result["runs"])), lead)

    if result["context"]:
        rows = [
            [name, found["seconds"], _text(found["share"], ".1%"), _text(found["engaged"], ".1%")]
            for name, found in result["context"].items()
        ]
        columns = ["Context", "Participant-seconds", "Share", "Engaged"]
        yield Section("Context", [Table(columns, rows, name="context")])


def open_samples(result: Fields) -> Iterator[Section]:
    counts = result["counts"]
    rows = [[label, *(scheme[label] for scheme in counts.values())] for label in counts["variable"]]
    yield Section("Samples", [Table(("Label", *counts), rows, name="samples")])


def open_scores(result: Fields) -> Iterator[Section]:
    models, baselines = result["models"], result["baselines"]
    scored = {**models, **{f"baseline: {name}": scores for name, scores in baselines.items()}}
    table = Table(
        ("Model", *_OPEN_METRICS.values(), "95% interval of accuracy"),
        [[name, *(_text(s[metric]) for metric in _OPEN_METRICS), _interval(s)] for name, s in scored.items()],
        warning=_LEAK if result["leaky"] else "",
        name="models",
    )
    task = _OPEN_TASKS.get(result["task"], "Detection by components")
    protocol = "11-fold (leaky)" if result["leaky"] else "leaving one participant out"
    seconds = result["seconds"]
    length = f"{seconds} s, strategy {result['strategy']}" if seconds else "variable length"
    yield Section(
        f"{task}, {protocol}",
        [
            table,
            _accuracies(models, baselines["majority"]["accuracy"], "the majority baseline"),
            *_confusions(models, result["classes"], "Samples, pooled over the folds."),
        ],
        f"{counted(result['n'], 'sample')} ({length}, {result['fps']} fps) of "
        f"{counted(result['participants'], 'participant')}; "
        f"{result['dropped']} more were dropped as mostly without a face. "
        f"Features: {result['features']} from {result['source']}. Positive class: {result['positive']}.",
    )
    if result["task"] == "components":
        rows = [
            [name, _text(scores["behaviour_accuracy"]), _text(scores["affect_accuracy"])]
            for name, scores in scored.items()
        ]
        table = Table(("Model", "Behaviour", "Affect"), rows, name="components")
        yield Section("Accuracy of the components", [table])


def timeline(result: Fields) -> Iterator[Section]:
    estimates = result["estimates"]
    rows = [
        [f"{one['start_s']:.1f}", f"{one['end_s']:.1f}", _text(one["engaged"], ".2f"), one["state"]]
        for one in estimates
    ]
    table = Table(("From (s)", "To (s)", "Score", "State"), rows, name="estimates", records=estimates)
    caption = "Above the dotted line counts as engaged. Grey stretches have no face."
    yield Section(
        "Engagement over time",
        [Chart(partial(_draw_timeline, estimates), caption), Details("Every estimate", [table])],
        f"Estimates of {result['model']} for {result['source']}. The score is not a calibrated probability.",
    )


def _accuracies(scored: Mapping[str, Fields], reference: float, reference_name: str) -> Chart:
    caption = f"Bars are 95% intervals. The dotted line is {reference_name}."
    return Chart(partial(_draw_accuracies, scored, reference), caption)


def _confusions(scored: Mapping[str, Fields], classes: list[str], caption: str) -> Iterator[Chart]:
    if len(scored) <= _MOST_MATRICES:
        matrices = {name: scores["confusion"] for name, scores in scored.items()}
        yield Chart(partial(confusion_matrices, matrices, classes), caption)


def _draw_accuracies(scored: Mapping[str, Fields], reference: float) -> "Figure":
    with panels(0.9 + 0.28 * len(scored)) as (figure, [axes]):
        for row, scores in enumerate(scored.values()):
            interval = np.array(scores["accuracy_interval"], float)
            axes.plot(interval, [row, row], color=COLOURS[0], linewidth=2, alpha=0.45, clip_on=False)
            axes.plot(scores["accuracy"], row, "o", color=COLOURS[0], clip_on=False)
        axes.axvline(reference, **REFERENCE_LINE)
        axes.set(xlabel="Accuracy", xlim=(0, 1), ylim=(len(scored) - 0.5, -0.5))
        axes.set_yticks(range(len(scored)), list(scored))
    return figure


def _draw_run_lengths(bins: list[int]) -> "Figure":
    bars = {f"≤{(i + 1) * RUN_BIN_S}": count for i, count in enumerate(bins[:_MOST_BINS])}
    if longer := bins[_MOST_BINS:]:
        bars["more"] = sum(longer)
    with panels(2.4) as (figure, [axes]):
        axes.bar(list(bars), list(bars.values()))
        axes.set(xlabel="Length, s", ylabel="Runs")
    return figure


def _draw_timeline(estimates: list[Fields]) -> "Figure":
    spans_s = np.array([[one["start_s"], one["end_s"]] for one in estimates])
    scores = np.array([one["engaged"] for one in estimates], float)
    unit, spans = ("min", spans_s / 60) if spans_s.max() > _LONGEST_IN_SECONDS else ("s", spans_s)
    with panels(2.8) as (figure, [axes]):
        axes.plot(spans.mean(axis=1), scores, ".-", clip_on=False)
        without_face = [(start, end - start) for start, end in spans[np.isnan(scores)]]
        axes.broken_barh(without_face, (0, 1), color=RULE, zorder=0)
        axes.axhline(0.5, **REFERENCE_LINE)
        axes.set(xlabel=f"Time, {unit}", ylabel="Engaged", ylim=(0, 1), xlim=(spans.min(), spans.max()))
    return figure
