"""Scoring models on people they have never seen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from engagekit.analysis import examples as prepare
from engagekit.analysis import metrics
from engagekit.analysis.crossvalidation import Estimator, Outcome, cross_validate
from engagekit.analysis.folds import Fold, Indices, make_folds
from engagekit.analysis.models import (
    Examples,
    Model,
    ModelChoice,
    Options,
    Prediction,
    make_model,
    named_models,
    plug_in_modules,
)
from engagekit.analysis.models.scaling import finite_mean
from engagekit.analysis.report.result import EVALUATION, FORMAT_VERSION, Result
from engagekit.analysis.table_input import WindowsOrTable, is_table, windows_to_score
from engagekit.analysis.tasks import resumable
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array
from engagekit.sync.windows import Windows

_DEFAULT_FOLDS = 5


def evaluate(
    windows: WindowsOrTable,
    models: ModelChoice | Sequence[ModelChoice] | Mapping[str, ModelChoice] = ("gated",),
    *,
    folds: str | int | None = None,
    normalise: str = "none",
    context: bool = True,
    modalities: Sequence[str] | None = None,
    seed: int | None = None,
    options: Options | None = None,
    rating_levels: int | None = None,
    high_from: int | None = None,
    jobs: int = 0,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Cross-validate ``models``, and always ``mean``, by participant. The result is plain JSON values.

    Args:
        windows: The windows, the path of their file, or a DataFrame with ``participant``, ``rating`` and
            features. Only rated ones are used.
        models: Names of models, built in or installed, and scikit-learn estimators. A dict names them.
        folds: ``paper``, ``lopo`` or a number; by default five, or one for each of fewer people.
        normalise: ``none``, or ``participant`` or ``session`` to z-score the inputs within each. That uses
            the test person's unlabelled data.
        context: Whether models are told the place in the video.
        modalities: Use only these; by default all.
        seed: Fixes the folds and the training. By default that of ``options``, which is 42.
        options: Settings of particular models.
        rating_levels: For a DataFrame, the highest rating on the scale.
        high_from: For a DataFrame, the lowest rating that counts as high.
        jobs: How many processes to use. With 0, more than one only if the fits prove slow.
        scheduler: The address of a Dask scheduler, whose workers then do the fits.
        progress: Called with ``(done, total, what)``.
    """
    windows = windows_to_score(windows, rating_levels, high_from)
    options = options_for(windows, options, seed)
    choices = named_models(models) | {"mean": "mean"}
    unfitted = [make_model(choice, options) for choice in choices.values()]
    chosen = prepare.choose_modalities(windows, modalities)
    splits = folds_of(windows, folds, options.seed)
    inputs = prepare.make_examples(
        windows, unfitted, chosen, normalise=normalise, context=context, progress=progress
    )
    result = describe(EVALUATION, windows, inputs[0], splits, folds, normalise, options.seed)
    result |= {"modalities": chosen, "features": options.features, "models": {}, "predictions": {}}

    names = [choice for choice in choices.values() if isinstance(choice, str)]
    job = names, options, splits, inputs
    with resumable(
        job, plug_ins=plug_in_modules(names), shared=inputs, jobs=jobs, scheduler=scheduler, progress=progress
    ) as runner:
        for (name, choice), model, examples in zip(choices.items(), unfitted, inputs, strict=True):
            tested = _with_an_earlier_rating(splits, examples) if model.forecast else splits
            new_model = partial(FoldModel, choice, options)
            # An estimator's code may be in a notebook, where no change to it shows, so no fit is kept.
            keeper = runner if isinstance(choice, str) else None
            outcome = cross_validate(new_model, examples, tested, keeper, name, parallel=model.parallel)
            result["models"][name] = {"kind": _kind(model)} | score(outcome, examples, tested, options.seed)
            if not isinstance(choice, str):
                result["models"][name]["estimator"] = " ".join(repr(choice).split())
            if model.forecast:
                result["models"][name]["mean_on_same_windows"] = score_mean(examples, tested, options)
            result["notes"] += unread_modalities(name, examples)
            predicted = np.full(len(windows), None)
            predicted[outcome.rows] = outcome.prediction.rating.round(4).tolist()
            result["predictions"][name] = predicted.tolist()
    result["viewings"] = _viewings(windows, inputs[0])
    return Result(result)


def options_for(windows: Windows, given: Options | None, seed: int | None = None) -> Options:
    """With the defaults that depend on the data."""
    options = given or Options()
    seed = options.seed if seed is None else seed
    return replace(options, seed=seed, llm_scale=options.llm_scale or windows.question)


def folds_of(windows: Windows, scheme: str | int | None, seed: int) -> list[Fold]:
    """Folds over the rated windows, as rows of all of them."""
    rows = prepare.labelled_rows(windows)
    people = windows.columns["participant"][rows]
    scheme = min(_DEFAULT_FOLDS, len(set(people))) if scheme is None else scheme
    return [fold.among(rows) for fold in make_folds(people, scheme, seed)]


def describe(
    kind: str,
    windows: Windows,
    examples: Examples,
    folds: Sequence[Fold],
    scheme: str | int | None,
    normalise: str,
    seed: int,
) -> dict[str, Any]:
    """What a result must say about its data and method to be read rightly."""
    notes = list(windows.notes) if is_table(windows) else []
    if windows.participants_guessed:
        notes.append(
            "The participants were guessed from file names. If one person has files under several of them, "
            "these scores are too good. Cut the windows again with --participant REGEX."
        )
    if normalise != "none":
        notes.append(
            f"Inputs were normalised per {normalise}, which uses the test person's own unlabelled data, "
            "later windows included. These scores do not describe live use."
        )
    given = np.unique(examples.ratings[examples.ratings > 0])
    if given[0] >= windows.high_from or given[-1] < windows.high_from:
        notes.append(
            f"Every rating is {'high' if given[0] >= windows.high_from else 'low'} (high begins at "
            f"{windows.high_from}, and they run from {given[0]} to {given[-1]}), "
            "so the binary scores mean nothing."
        )
    return {
        "format": kind,
        "format_version": FORMAT_VERSION,
        "source": windows.path.name if windows.path else "",
        "simulated": windows.simulated,
        "windows": sum(len(fold.test) for fold in folds),
        "participants": sum(len(fold.people) for fold in folds),
        "rating_levels": windows.rating_levels,
        "high_from": windows.high_from,
        "folds": str(scheme or len(folds)).lower(),
        "normalise": normalise,
        "uses_test_person_data": normalise != "none",
        "context": bool(np.isfinite(examples.context).any()),
        "seed": seed,
        "question": windows.question,
        "notes": notes,
    }


def unread_modalities(name: str, examples: Examples) -> list[str]:
    """A note on usable signals from which the model got nothing, such as an ECG too slow to show beats."""
    unread = ", ".join(modality for modality, present in examples.present.items() if not present.any())
    return [f"{name} got no input from {unread}, so its scores say nothing about it."] if unread else []


class FoldModel(Estimator[Examples, Prediction]):
    """The chosen model in one fold: with a seed of its own, and only its training people's sensors."""

    model: Model
    seen: list[str]

    def __init__(self, choice: ModelChoice, options: Options, fold_number: int) -> None:
        super().__init__()
        self.choice, self.options = choice, replace(options, seed=options.seed + fold_number + 1)

    def fit(self, examples: Examples) -> None:
        self.seen = prepare.seen_modalities(examples)
        self.model = make_model(self.choice, self.options)
        self.model.fit(examples.only(self.seen))

    def predict(self, examples: Examples) -> Prediction:
        return checked_prediction(str(self.choice), self.model, examples, self.seen)


def checked_prediction(name: str, model: Model, examples: Examples, seen: Sequence[str]) -> Prediction:
    """A model's answer from the modalities it has ``seen``, with a gate for all and a mark on each guess."""
    test = examples.only(seen)
    prediction = model.predict(test)
    if not isinstance(prediction, Prediction):
        raise EngagekitError(f"The model {name} must return a Prediction, not a {type(prediction).__name__}.")
    rating = np.asarray(prediction.rating, float)
    if rating.shape != (len(test),) or not np.isfinite(rating).all():
        raise EngagekitError(
            f"The model {name} did not give one finite rating for each of {len(test)} windows."
        )
    guessed = np.zeros(len(test), bool) if prediction.guessed is None else prediction.guessed
    if test.present and not np.isfinite(test.earlier).any():
        guessed = guessed | ~test.presence().any(1)
    gates = None
    if prediction.gates is not None:
        modalities = list(examples.inputs)
        gates = np.zeros((len(test), len(modalities)))
        gates[:, [modalities.index(modality) for modality in test.inputs]] = prediction.gates
    return replace(prediction, rating=rating, gates=gates, guessed=guessed)


def _kind(model: Model) -> str:
    if model.forecast:
        return "forecast"
    return "sensor" if model.uses_sensors else "sensor-free"


def score_mean(examples: Examples, folds: Sequence[Fold], options: Options) -> dict[str, Any]:
    outcome = cross_validate(partial(FoldModel, "mean", options), examples.only(()), folds)
    return score(outcome, examples, folds, options.seed)


def score(
    outcome: Outcome[Prediction], examples: Examples, folds: Sequence[Fold], seed: int
) -> dict[str, Any]:
    """The paper's four metrics as means over folds, two pooled ones, and the spread of each."""
    prediction, levels, high_from = outcome.prediction, examples.levels, examples.high_from
    truth, people = examples.ratings[outcome.rows], examples.people[outcome.rows]
    predicted = metrics.round_ratings(prediction.rating, levels)
    shape = len(folds), levels, levels  # of the folds' confusion matrices
    cells = np.ravel_multi_index((outcome.fold, truth - 1, predicted - 1), shape)
    _, person, rows_per_person = np.unique(people, return_inverse=True, return_counts=True)
    people_per_fold = np.array([len(fold.people) for fold in folds])
    # A fold counts as much as the share of its people who were drawn: 1 each, without resampling.
    weight = 1 / (rows_per_person[person] * people_per_fold[outcome.fold])

    def confusions(rows: Indices) -> Array:
        return np.bincount(cells[rows], minlength=math.prod(shape)).reshape(shape)

    def statistic(rows: Indices) -> dict[str, float]:
        weights = np.bincount(outcome.fold[rows], weight[rows], len(folds))
        by_fold = metrics.rating_metrics(confusions(rows)[weights > 0], high_from)
        weights = weights[weights > 0] / weights.sum()
        high = truth[rows] >= high_from
        return {name: float(values @ weights) for name, values in by_fold.items()} | {
            "roc_auc": metrics.auc_of_resampling(high, prediction.ranking[rows]),
            "balanced_accuracy": metrics.balanced_accuracy(
                metrics.confusion(high, predicted[rows] >= high_from, 2)
            ),
        }

    everyone = np.arange(len(truth))
    by_fold = metrics.rating_metrics(confusions(everyone), high_from)
    per_fold = [{name: float(values[k]) for name, values in by_fold.items()} for k in range(len(folds))]
    means, deviations = metrics.over_folds(per_fold)
    result: dict[str, Any] = statistic(everyone) | means
    result |= {
        "roc_auc": metrics.roc_auc(truth >= high_from, prediction.ranking),
        "windows": len(truth),
        "guessed": 0 if prediction.guessed is None else int(prediction.guessed.sum()),
        "sd": deviations,
        "interval": metrics.bootstrap_people(people, statistic, seed=seed),
        "per_fold": [
            {"participants": list(fold.people), "windows": len(fold.test), **scores}
            for fold, scores in zip(folds, per_fold, strict=True)
        ],
        "confusion": confusions(everyone).sum(0).tolist(),
    }
    if prediction.gates is not None:
        shares = np.where(examples.presence()[outcome.rows], prediction.gates, np.nan)
        result["gates"] = dict(zip(examples.inputs, finite_mean(shares, 0)[0].tolist(), strict=True))
    if prediction.probabilities is not None:
        result["calibration"] = _calibration(prediction.probabilities, truth, predicted)
    return result


def _calibration(probabilities: Array, truth: Array, predicted: Array) -> dict[str, float]:
    """Whether the stated uncertainty can be believed: the error the model expected, and the error it made."""
    distance = np.abs(np.arange(1, probabilities.shape[1] + 1) - predicted[:, None])
    return {
        "expected_mae": float((probabilities * distance).sum(1).mean()),
        "observed_mae": float(np.abs(predicted - truth).mean()),
    }


def _with_an_earlier_rating(folds: Sequence[Fold], examples: Examples) -> list[Fold]:
    kept = []
    for fold in folds:
        test = fold.test[examples.follows_a_rating[fold.test]]
        if len(test):
            people = tuple(person for person in fold.people if person in examples.people[test])
            kept.append(Fold(people, fold.train, test))
    if not kept:
        raise InputError("No rating follows another in the same video, so there is nothing to forecast.")
    return kept


def _viewings(windows: Windows, examples: Examples) -> list[dict[str, Any]]:
    """Each viewing's rows and ratings in order, against which the report draws the predictions."""
    return [
        {
            "participant": str(examples.people[rows[0]]),
            "video": str(examples.videos[rows[0]]),
            "rows": rows.tolist(),
            "ratings": [rating or None for rating in examples.ratings[rows].tolist()],
        }
        for rows in prepare.viewings_in_order(windows.columns)
    ]
