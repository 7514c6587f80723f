"""A methods paragraph for an evaluation or an ablation, from what its result recorded."""

import json
from collections.abc import Iterator, Sequence

from engagekit.analysis.report import tidy
from engagekit.analysis.report.blocks import Fields
from engagekit.core.labels import LabelMeaning
from engagekit.core.text import counted

_FOLDS = {"paper": "EduGage's four folds of participants", "lopo": "one participant left out at a time"}
_REFERENCES = {
    "mean": "the mean of the training ratings",
    "median": "the median of the training ratings",
    "random": "a random draw from the training ratings",
    "context": "a model that knew only the window's video and its place in it (context)",
}
_NORMALISED = {
    "none": "Inputs were not normalised for each person.",
    "baseline": (
        "From each feature, its median over that session's resting baseline was subtracted (for models that "
        "read samples, each channel's resting mean). A signal without a usable baseline counted as absent."
    ),
}
_SEARCHES = {
    "greedy": "by adding one at a time",
    "backward": "by removing one at a time",
    "all": "among all subsets",
}
_SCORES = (
    "Estimates were rounded to whole ratings. Mean absolute error (MAE), the share within one level, binary "
    "accuracy and macro-F1 are means over folds. ROC AUC (high against low ratings) pools the folds, after "
    "each fit's scores were centred on its scores for its own training windows, so that a constant scores "
    "0.5. Within-person r is the correlation of ratings with unrounded estimates (kept within the scale), "
    "both centred within each participant and fit."
)
_CATEGORY_SCORES = (
    "Each model was fitted to each class against the rest, and the class with the highest estimate was its "
    "answer, so the references mean and median answered the commonest class in training. Accuracy, balanced "
    "accuracy (the mean recall) and macro-F1 are means over folds. ROC AUC and within-person r are means "
    "over the classes, each against the rest. ROC AUC pools the folds, after each fit's scores were centred "
    "on its scores for its own training windows, so that a constant scores 0.5. Within-person r is the "
    "correlation of being in a class with the score for it, both centred within each participant and fit."
)
_INFERENCE = (
    "The 95% intervals and two-sided p values come from a jackknife over participants with Student's t, "
    "widened for the training data that folds share (Nadeau and Bengio, 2003). Comparisons are paired by "
    "participant, and their p values are not corrected for multiple comparisons. Sensors were taken to add "
    "something only if a model beat every reference at p < 0.05 divided by the number of sensor models."
)


def folds_in_words(result: Fields) -> str:
    words = _FOLDS.get(result["folds"], f"{result['folds']} folds of participants")
    if result.get("hold_out_videos"):
        words += ", with the test video held out too"
    if result.get("repeats", 1) > 1:
        words += f", repeated {result['repeats']} times"
    return words


def windows_in_words(result: Fields) -> str:
    return counted(result["windows"], "labelled window" if result.get("label") else "rated window")


def classes_in_words(result: Fields) -> str:
    """Empty where the label is the probe's own rating."""
    if not (label := result.get("label")):
        return ""
    meaning = LabelMeaning(label["source"], label["kind"], label["classes"])
    if tidy.has_categories(result):
        return f"The classes are those of the label {meaning}, and have no order."
    return f"A rating here is a class of the label {meaning}."


def methods_paragraph(result: Fields) -> str:
    scores = _CATEGORY_SCORES if tidy.has_categories(result) else _SCORES
    return " ".join([*_data(result), *_models(result), *_validation(result), scores, _INFERENCE])


def settings_of(result: Fields) -> str:
    """Every setting, also those that none of the models reads."""
    settings = (
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in result["settings"].items()
    )
    return f"Settings (engagekit {result['engagekit_version']}): {'; '.join(settings)}."


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _data(result: Fields) -> Iterator[str]:
    if result.get("simulated"):
        yield "THE DATA WERE SIMULATED, and no score says anything about people."
    length = f" of {result['settings']['window_s']:g} s" if result["settings"].get("window_s") else ""
    yield (
        f"We analysed {windows_in_words(result)}{length} from "
        f"{counted(result['participants'], 'participant')} with engagekit {result['engagekit_version']}."
    )
    if not tidy.has_categories(result):
        levels, high_from = result["rating_levels"], result["high_from"]
        yield f"Ratings ran from 1 to {levels}, and counted as high from {high_from}."
    if classes := classes_in_words(result):
        yield classes


def _models(result: Fields) -> Iterator[str]:
    references, models = tidy.references(result), result.get("models", {})
    names = [
        f"{name} ({scores['estimator']})" if "estimator" in scores else name
        for name, scores in models.items()
        if name not in references
    ]
    if names := [result["model"]] if "model" in result else names:
        what = "Classes" if tidy.has_categories(result) else "Ratings"
        yield f"{what} were predicted with the {'model' if len(names) == 1 else 'models'} {_listed(names)}."
    if "model" in result or any(_reads_sensors(name, scores) for name, scores in models.items()):
        inputs = _listed(result["settings"]["modalities"])
        if columns := result["settings"].get("columns"):
            inputs = f"{counted(len(columns), 'column')} of a table of features, which the settings name"
        yield (
            f"The inputs were {inputs}, "
            f"{'with' if result['context'] else 'without'} the window's place in the video."
        )
        yield _NORMALISED.get(result["normalise"]) or (
            f"Inputs were z-scored within each {result['normalise']}, which uses the test participant's own "
            "unlabelled data."
        )
    if any(scores["kind"] == "forecast" for scores in models.values()):
        yield (
            "Forecasts read the participant's earlier ratings, and were scored and compared only on windows "
            "that followed a rating in the same video. They have no within-person r, since centring on a "
            "mean that includes the ratings they read would bias it, and were compared in error alone."
        )
    described = references if tidy.has_categories(result) else [_REFERENCES[name] for name in references]
    yield f"The references, which use no sensor, were {_listed(described)}."


def _reads_sensors(name: str, scores: Fields) -> bool:
    sensorless = "last", "history", "history+context"
    return bool(scores["kind"] == "sensor" or (scores["kind"] == "forecast" and name not in sensorless))


def _validation(result: Fields) -> Iterator[str]:
    folds = folds_in_words({"folds": result["folds"]})
    yield f"Each window was predicted by a fit to other participants ({folds}; seed {result['seed']})."
    if result["hold_out_videos"]:
        yield "The video of each test window was also kept out of training."
    if (repeats := result["repeats"]) > 1:
        yield f"This was done {repeats} times, with consecutive seeds, and scores are the means."
    if "model" in result:
        unit = "modalities" if result["by"] == "modality" else "devices"
        yield (
            f"In each fold, the best subset of {unit} of each size was found {_SEARCHES[result['search']]}, "
            "using only the training participants, and was then scored on the test participants. "
            f"Size 0 is the reference {tidy.size_zero(result)[0]}."
        )
    if any(scores["guessed"] for scores in tidy.scored(result)[1].values()):
        yield "Where a model had no usable input, its default answer was scored."
