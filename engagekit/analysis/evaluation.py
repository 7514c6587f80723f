"""Scoring models on people they have never seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from engagekit.analysis import examples as prepare
from engagekit.analysis.cautions import check_held_out_videos, is_condition, is_fixed_per_person
from engagekit.analysis.columns import texts_in
from engagekit.analysis.comparisons import Candidate, compare_all, conclude
from engagekit.analysis.crossvalidation import Estimator, cross_validate
from engagekit.analysis.drift import may_be_drift
from engagekit.analysis.folds import Fold, Split, make_folds, without_test_videos
from engagekit.analysis.method import describe, unread_modalities, viewings
from engagekit.analysis.models import (
    JOINED,
    Examples,
    Model,
    ModelChoice,
    Options,
    Prediction,
    make_model,
    named_models,
    plug_in_modules,
)
from engagekit.analysis.models.categories import model_for
from engagekit.analysis.report.result import EVALUATION, Result
from engagekit.analysis.scoring import Repeat, Tested, held_out, score
from engagekit.analysis.table_input import WindowsOrTable, windows_to_score
from engagekit.analysis.tasks import Runner, resumable
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array
from engagekit.sync.windows import Windows

_DEFAULT_FOLDS = 5
_PLACED = ("context", f"{JOINED}context")
"""The references that read the place in the video."""


def evaluate(
    windows: WindowsOrTable,
    models: ModelChoice | Sequence[ModelChoice] | Mapping[str, ModelChoice] = ("gated",),
    *,
    folds: str | int | None = None,
    repeats: int = 1,
    hold_out_videos: bool = False,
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
    """Cross-validate ``models`` by participant, and compare them. The result is plain JSON values.

    The references ``mean``, ``median`` and, where windows have a place in a video, ``context`` are always
    scored too. So are ``history`` and ``history+context`` beside a ``history+`` model.

    Args:
        windows: The windows, the path of their file, or a DataFrame with ``participant``, ``rating`` and
            features. Only rated ones are used.
        models: Names of models, built in or installed, and scikit-learn estimators. A dict names them.
        folds: ``paper``, ``lopo`` or a number; by default five, or one for each of fewer people.
        repeats: How many times to split and train, with the seed and those after it. Scores are their means.
        hold_out_videos: Also keep each test window's video out of training. Up to four times the fits.
        normalise: ``none``; ``baseline`` to subtract each session's resting values; or
            ``participant`` or ``session`` to z-score them within each, which uses the test person's
            unlabelled data.
        context: Whether the sensor models are told the place in the video. Never if the label is a factor.
        modalities: Use only these; by default all.
        seed: Fixes the folds and the training. By default that of ``options``, which is 42.
        options: Settings of particular models.
        rating_levels: For a DataFrame, the highest rating on the scale.
        high_from: For a DataFrame, the lowest rating that counts as high. It makes marker classes a scale.
        jobs: How many processes to use. With 0, more than one only if the fits prove slow.
        scheduler: The address of a Dask scheduler, whose workers then do the fits.
        progress: Called with ``(done, total, what)``.
    """
    windows = windows_to_score(windows, rating_levels, high_from)
    options = options_for(windows, options, seed)
    splits = splits_of(windows, folds, options.seed, repeats, hold_out_videos)
    references, context = references_for(windows), context and not is_condition(windows)
    choices = _with_references(named_models(models), references, _has_places(windows))
    categories = prepare.categories_of(windows)
    unfitted = {name: model_for(choice, options, categories) for name, choice in choices.items()}
    chosen = prepare.choose_modalities(windows, modalities)
    made = prepare.make_examples(
        windows, list(unfitted.values()), chosen, normalise=normalise, context=context, progress=progress
    )
    inputs = dict(zip(choices, made, strict=True))
    inputs |= {name: with_context(inputs[name], windows) for name in choices if choices[name] in _PLACED}
    settings = {
        "models": list(choices),
        "modalities": chosen,
        "folds": str(folds or len(splits[0].folds)).lower(),
        "repeats": len(splits),
        "hold_out_videos": bool(hold_out_videos),
        "normalise": normalise,
    }
    result = describe(EVALUATION, windows, inputs["mean"], options, settings)
    result["notes"] += _unchanging_folds(splits)
    result["notes"] += [note for name in choices for note in unread_modalities(name, inputs[name])]

    names = [choice for choice in choices.values() if isinstance(choice, str)]
    shared = list(inputs.values())
    job = names, options, splits, shared
    with resumable(
        job, plug_ins=plug_in_modules(names), shared=shared, jobs=jobs, scheduler=scheduler, progress=progress
    ) as runner:
        tested = {}
        for name, choice in choices.items():
            # An estimator's code may be in a notebook, where no change to it shows, so no fit is kept.
            keeper = runner if isinstance(choice, str) else None
            tested[name] = cross_validated(choice, options, inputs[name], splits, keeper, name)

    entries = _entries(choices, unfitted, tested)
    return Result(
        result
        | {"modalities": chosen, "features": options.features, "references": references}
        | conclude(_candidates(unfitted, entries, references, tested, windows))
        | {
            "models": entries,
            "predictions": {name: _first_estimates(each, len(windows)) for name, each in tested.items()},
            "viewings": viewings(windows, inputs["mean"]),
            "held_out": {name: held_out(each) for name, each in tested.items()},
        }
    ).made_from(windows.sources)


def references_for(windows: Windows) -> list[str]:
    """The models without sensors that a model with them has to beat."""
    chance = ["random"] if is_fixed_per_person(windows) else []
    placed = ["context"] if _has_places(windows) and not is_condition(windows) else []
    return ["mean", "median", *chance, *placed]


def _has_places(windows: Windows) -> bool:
    """A stimulus without a length has no progress, but it still has a usual rating."""
    rows = prepare.labelled_rows(windows)
    progress = prepare.context_of(windows.columns, windows.window_s)[rows, 0]
    return bool(np.isfinite(progress).any() or any(texts_in(windows.columns, "showing")[rows]))


def with_context(examples: Examples, windows: Windows) -> Examples:
    """For the reference ``context``, which is told the place in the video even if no other model is."""
    return replace(examples, context=prepare.context_of(windows.columns, windows.window_s))


def _with_references(
    choices: dict[str, ModelChoice], references: Sequence[str], has_places: bool
) -> dict[str, ModelChoice]:
    names = [choice for choice in choices.values() if isinstance(choice, str)]
    if set(_PLACED) & set(names) and not has_places:
        raise InputError(
            "The model context needs each window's place in its video, and these have no video_position_s. "
            "Leave it out."
        )
    added = list(references)
    if any(name.startswith(JOINED) for name in names):
        added = ["history", *([f"{JOINED}context"] if "context" in references else []), *added]
    return choices | {name: name for name in added}


def cross_validated(
    choice: ModelChoice,
    options: Options,
    examples: Examples,
    splits: Sequence[Split],
    runner: Runner | None = None,
    name: str = "",
) -> Tested:
    """One model's predictions for the test people of every split."""
    model, repeats = make_model(choice, options), []
    for number, split in enumerate(splits, 1):
        fits = _with_an_earlier_rating(split.fits, examples) if model.forecast else split.fits
        new_model = partial(FoldModel, choice, replace(options, seed=split.seed))
        what = f"{name}, repeat {number} of {len(splits)}" if len(splits) > 1 else name
        outcome = cross_validate(
            new_model, examples, fits, runner, what, parallel=model.parallel, centred=True
        )
        repeats.append(Repeat(split, outcome, examples))
    return Tested(repeats)


def _entries(
    choices: Mapping[str, ModelChoice], unfitted: Mapping[str, Model], tested: Mapping[str, Tested]
) -> dict[str, dict[str, Any]]:
    entries = {}
    for name, versus in compare_all(tested).items():
        entries[name] = {"kind": _kind(unfitted[name]), **score(tested[name]), "versus": versus}
        if not isinstance(choices[name], str):
            entries[name]["estimator"] = " ".join(repr(choices[name]).split())
        if unfitted[name].forecast:
            entries[name]["mean_on_same_windows"] = score(tested["mean"].only(tested[name].rows))
    return entries


def _candidates(
    unfitted: Mapping[str, Model],
    entries: Mapping[str, Mapping[str, Any]],
    references: Sequence[str],
    tested: Mapping[str, Tested],
    windows: Windows,
) -> list[Candidate]:
    """A forecast that reads sensors must also beat those that do not, or they would get history's credit."""
    forecasts = [name for name, model in unfitted.items() if model.forecast and not model.uses_sensors]
    return [
        Candidate(
            name,
            entries[name],
            [*references, *forecasts] if model.forecast else references,
            may_be_drift(tested[name], windows.columns),
        )
        for name, model in unfitted.items()
        if model.uses_sensors
    ]


def _first_estimates(tested: Tested, windows: int) -> list[float | None]:
    estimates = np.full(windows, None)
    estimates[tested.rows] = tested.repeats[0].outcome.prediction.rating.round(4).tolist()
    return list(estimates)


def _unchanging_folds(splits: Sequence[Split]) -> list[str]:
    divisions = {
        (frozenset(fold.people for fold in split.folds), frozenset(split.videos)) for split in splits
    }
    if len(splits) == 1 or len(divisions) > 1:
        return []
    return ["Every repeat has the same folds, so the repeats differ only in the seed of the training."]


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


def splits_of(
    windows: Windows, scheme: str | int | None, seed: int, repeats: int = 1, hold_out_videos: bool = False
) -> list[Split]:
    """A split for each repeat, the same as a run of its own with that seed would have."""
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"--repeats is a whole number of at least 1, not {repeats!r}.")
    videos = windows.columns.get("video", np.full(len(windows), "")).astype(str)
    splits = []
    for its_seed in range(seed, seed + repeats):
        folds = folds_of(windows, scheme, its_seed)
        split = Split(its_seed, folds, folds)
        if hold_out_videos:
            split = without_test_videos(split, videos)
            check_held_out_videos(windows, split)
        splits.append(split)
    return splits


class FoldModel(Estimator[Examples, Prediction]):
    """The chosen model in one fold: with a seed of its own, and only its training people's sensors."""

    model: Model
    seen: list[str]

    def __init__(self, choice: ModelChoice, options: Options, fold_number: int) -> None:
        super().__init__()
        self.choice, self.options = choice, replace(options, seed=options.seed + fold_number + 1)

    def fit(self, examples: Examples) -> None:
        self.seen = prepare.seen_modalities(examples)
        self.model = model_for(self.choice, self.options, examples.categories)
        self.model.fit(examples.only(self.seen))

    def predict(self, examples: Examples) -> Prediction:
        return checked_prediction(str(self.choice), self.model, examples, self.seen)

    def training_scores(self, examples: Examples) -> Array | None:
        if self.model.forecast:
            examples = examples.take(np.flatnonzero(examples.follows_a_rating))
        scores = self.model.training_scores(examples.only(self.seen)) if len(examples) else None
        if scores is not None and not np.isfinite(scores).all():
            raise EngagekitError(f"The model {self.choice} did not give each training window a finite score.")
        return scores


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
    shape = (len(test), test.levels) if test.categories else rating.shape
    if np.shape(prediction.ranking) != shape or not np.isfinite(prediction.ranking).all():
        raise EngagekitError(f"The model {name} did not give one finite score for each window.")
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
