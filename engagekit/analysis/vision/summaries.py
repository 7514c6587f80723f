"""Each kind of camera result as tables of text, which the terminal and the report both show."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from engagekit.analysis.vision.results import FORMAT_VERSION
from engagekit.core.errors import require_version

Result: TypeAlias = Mapping[str, Any]
SIX_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
}


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    lead: str = ""
    warnings: Sequence[str] = field(default_factory=tuple)


def _figure(value: float | None, style: str = ".3f") -> str:
    return "–" if value is None or math.isnan(value) else format(value, style)


def _interval(scores: Result) -> str:
    low, high = scores["accuracy_interval"]
    return "–" if _figure(low) == "–" else f"{low:.3f} to {high:.3f}"


def _daisee_labels(result: Result) -> Iterator[Table]:
    levels = [[name.capitalize(), *counts] for name, counts in result["levels"].items()]
    columns = "Rating", "0 very low", "1 low", "2 high", "3 very high"
    yield Table("Clips at each level", columns, levels, f"{result['clips']} clips.")
    policies = [[name, *counts.values()] for name, counts in result["policies"].items()]
    yield Table(
        "Clips under each policy", ("Policy", "Engaged", "Disengaged", "Undetermined", "Balanced"), policies
    )


def _daisee_scores(result: Result) -> Iterator[Table]:
    scores, compared = result["scores"], result["compared"].capitalize()
    yield Table(
        f"Accuracy on the {result['tested_on']}",
        ("Policy", compared, "Accuracy", "SD", "95% interval", "Training clips", "Test clips"),
        [
            [
                s["policy"],
                s["name"],
                _figure(s["accuracy"]),
                _figure(s["accuracy_sd"]),
                _interval(s),
                s["n_train"],
                s["n_test"],
            ]
            for s in scores
        ],
        f"Classes are balanced, so chance and the majority both score 0.500. Means of {result['repeats']} "
        f"balancings. Of {result['clips']} clips, {result['too_few_face_frames']} had too few face frames. "
        f"Emotion model: {result['emotion_model']}.",
    )
    if result["compared"] == "classifier":
        rows = [
            [s["policy"], s["name"], name, *map(_figure, figures.values())]
            for s in scores
            for name, figures in s["by_class"].items()
        ]
        yield Table("By class", ("Policy", compared, "Class", "Precision", "Recall", "F1"), rows)


def _daisee_cnn(result: Result) -> Iterator[Table]:
    rows = [[name, _figure(rate)] for name, rate in result["true_positive_rates"].items()]
    lead = f"Trained on {result['n_train']} faces. "
    lead += f"Accuracy on {result['n_test']} others: {result['accuracy']:.3f}."
    yield Table("The emotion network", ("Emotion", "True-positive rate"), rows, lead)


def _open_annotations(result: Result) -> Iterator[Table]:
    agreement, runs, states = result["agreement"], result["runs"], result["states"]
    pairs = [f"Cohen, {' and '.join(pair['annotators'])}" for pair in agreement["behaviour"]["cohen_kappa"]]
    yield Table(
        "Agreement",
        ("Component", "Seconds", "Fleiss' kappa", "Krippendorff's alpha", *pairs),
        [
            [name.capitalize(), a["seconds"], _figure(a["fleiss_kappa"]), _figure(a["krippendorff_alpha"])]
            + [_figure(pair["kappa"]) for pair in a["cohen_kappa"]]
            for name, a in agreement.items()
        ],
        f"Sessions: {result['sessions']}. Annotators: {', '.join(result['annotators'])}. Each second counts, "
        "with Not-Visible as a class.",
    )
    seconds = [
        [name.capitalize(), *item] for name, counts in result["seconds"].items() for item in counts.items()
    ]
    yield Table("Merged labels", ("Component", "Label", "Seconds"), seconds, "The majority for each second.")
    numbered = [[f"{i + 1}. {states[i]}", *counts] for i, counts in enumerate(result["transitions"])]
    yield Table("Transitions", ("From", *(f"to {i + 1}" for i in range(len(states)))), numbered)
    figures = [_figure(runs[f"{name}_s"], ".4g") for name in ("min", "median", "mean", "std", "max")]
    columns = "Runs", "Shortest", "Median", "Mean", "SD", "Longest"
    yield Table(
        "Run lengths", columns, [[runs["count"], *figures]], "Seconds of unchanged behaviour and affect."
    )
    if context := result["context"]:
        rows = [
            [name, c["seconds"], _figure(c["share"], ".1%"), _figure(c["engaged"], ".1%")]
            for name, c in context.items()
        ]
        yield Table("Context", ("Context", "Participant-seconds", "Share", "Engaged"), rows)


def _open_samples(result: Result) -> Iterator[Table]:
    counts = result["counts"]
    rows = [[label, *(scheme[label] for scheme in counts.values())] for label in counts["variable"]]
    yield Table("Samples", ("Label", *counts), rows)


def _open_scores(result: Result) -> Iterator[Table]:
    scored = {**result["models"], **{f"baseline: {name}": s for name, s in result["baselines"].items()}}
    task = {"detect": "Detection", "predict": "Prediction of the next sample"}.get(
        result["task"], "Detection by components"
    )
    length = (
        f"{result['seconds']} s, strategy {result['strategy']}" if result["seconds"] else "variable length"
    )
    leak = "11-fold puts the same people in training and test, which overstates accuracy on new people."
    yield Table(
        f"{task}, {'11-fold (leaky)' if result['leaky'] else 'leaving one participant out'}",
        ("Model", *SIX_METRICS.values(), "95% interval of accuracy"),
        [[name, *(_figure(s[metric]) for metric in SIX_METRICS), _interval(s)] for name, s in scored.items()],
        f"{result['n']} samples ({length}, {result['fps']} fps) of {result['participants']} participants; "
        f"{result['dropped']} more were dropped as mostly without a face. "
        f"Features: {result['features']} from {result['source']}. Positive class: {result['positive']}.",
        [leak] * result["leaky"],
    )
    if result["task"] == "components":
        rows = [
            [name, _figure(s["behaviour_accuracy"]), _figure(s["affect_accuracy"])]
            for name, s in scored.items()
        ]
        yield Table("Accuracy of the components", ("Model", "Behaviour", "Affect"), rows)


def _timeline(result: Result) -> Iterator[Table]:
    rows = [
        [f"{e['start_s']:.1f}", f"{e['end_s']:.1f}", _figure(e["engaged"], ".2f"), e["state"]]
        for e in result["estimates"]
    ]
    lead = (
        f"Estimates of {result['model']} for {result['source']}. The score is not a calibrated probability."
    )
    yield Table("Engagement over time", ("From (s)", "To (s)", "Score", "State"), rows, lead)


KINDS: dict[str, tuple[str, Callable[[Result], Iterator[Table]]]] = {
    "daisee-labels": ("DAiSEE labels", _daisee_labels),
    "daisee-scores": ("The DAiSEE method", _daisee_scores),
    "daisee-cnn": ("The DAiSEE emotion network", _daisee_cnn),
    "open-annotations": ("HELP annotations", _open_annotations),
    "open-samples": ("OPEN samples", _open_samples),
    "open-scores": ("The OPEN method", _open_scores),
    "timeline": ("Engagement timeline", _timeline),
}
"""Each kind's title and tables."""


def tables_of(result: Result) -> list[Table]:
    require_version(result["format_version"], FORMAT_VERSION, "This result")
    return list(KINDS[result["kind"]][1](result))
