"""Which sensors are worth wearing: scores for subsets of the modalities or the devices.

The best of many subsets looks better than it is on the people who chose it. So each fold chooses with
its training people only, and its test people score that choice.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from engagekit.analysis import examples as prepare
from engagekit.analysis.cautions import is_condition
from engagekit.analysis.comparisons import Candidate, compare, conclude
from engagekit.analysis.crossvalidation import centre, pool, predict_both_sides
from engagekit.analysis.drift import may_be_drift
from engagekit.analysis.evaluation import (
    FoldModel,
    cross_validated,
    options_for,
    references_for,
    splits_of,
    with_context,
)
from engagekit.analysis.folds import Fold
from engagekit.analysis.method import describe, unread_modalities
from engagekit.analysis.metrics import round_ratings
from engagekit.analysis.models import Examples, Options, Prediction, plug_in_modules
from engagekit.analysis.models.categories import model_for
from engagekit.analysis.report.result import ABLATION, Result
from engagekit.analysis.scoring import Repeat, Tested, held_out, score
from engagekit.analysis.table_input import WindowsOrTable, windows_to_score
from engagekit.analysis.tasks import resumable
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array
from engagekit.sync.windows import Modality

Subset: TypeAlias = tuple[str, ...]

SEARCHES = ("greedy", "backward", "all")
MAX_EXHAUSTIVE = 14
_USUAL_DEVICE = {
    "eeg": "muse", "ppg": "muse", "imu_muse": "muse", "ecg": "polar", "eda": "band", "hr": "band",
    "eye": "beam", "imu_esense": "esense", "ring_ppg": "ring", "ring_temp": "ring", "ring_imu": "ring",
}  # fmt: skip


class Trial(NamedTuple):
    validation_error: float
    """On the fold's training people, each predicted by a fit that left them out."""
    prediction: Prediction
    training_scores: Array | None


Trials: TypeAlias = dict[tuple[int, Subset], Trial]
"""By the number of the fold, and the subset that was tried in it."""


def device_of(modality: Modality) -> str:
    """Streams are named ``<device>_<signal>``."""
    return (modality.source or _USUAL_DEVICE.get(modality.name, modality.name)).partition("_")[0]


def ablate(
    windows: WindowsOrTable,
    model: str = "gated",
    *,
    by: str = "modality",
    search: str = "greedy",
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
    """The best subset of each size, with a score from people who did not choose it, as plain JSON values.

    Size 0 is the reference ``context``, or ``median`` where windows have no place in a video.

    Args:
        windows: The windows, the path of their file, or a DataFrame as for ``evaluate``. Only rated ones
            are used.
        model: The name of a model that reads only sensors.
        by: ``modality``, or ``device`` to keep or drop a device's modalities together.
        search: ``greedy`` adds one at a time, ``backward`` removes one at a time, ``all`` tries every subset.
        folds: ``paper``, ``lopo`` or a number; by default five, or one for each of fewer people.
        normalise: ``none``, ``baseline``, ``participant`` or ``session``, as for ``evaluate``.
        context: Whether the model is told the place in the video. Never if the label is a factor.
        modalities: Choose among only these; by default all.
        seed: Fixes the folds and the training. By default that of ``options``, which is 42.
        options: Settings of particular models.
        rating_levels: For a DataFrame, the highest rating on the scale.
        high_from: For a DataFrame, the lowest rating that counts as high.
        jobs: How many processes to use. With 0, more than one only if the fits prove slow.
        scheduler: The address of a Dask scheduler, whose workers then do the fits.
        progress: Called with ``(done, total, what)``.
    """
    if by not in ("modality", "device") or search not in SEARCHES:
        raise InputError(f"--by is modality or device, and --search is one of {', '.join(SEARCHES)}.")
    if not isinstance(model, str):
        raise InputError("ablate takes a model's name. Score an estimator with evaluate(modalities=...).")
    windows = windows_to_score(windows, rating_levels, high_from)
    options = options_for(windows, options, seed)
    unfitted = model_for(model, options, prepare.categories_of(windows))
    if not unfitted.uses_sensors or unfitted.forecast:
        raise InputError(f"{model} is not a sensor-only model. Ablate one that is, such as gated or ridge.")
    chosen = prepare.choose_modalities(windows, modalities)
    devices = {name: device_of(windows.signals[name].modality) for name in chosen}
    unit_of = devices if by == "device" else {name: name for name in chosen}
    units = tuple(dict.fromkeys(unit_of.values()))
    if search == "all" and len(units) > MAX_EXHAUSTIVE:
        raise InputError(
            f"{len(units)} sensors have {2 ** len(units) - 1:,} subsets; the limit is {MAX_EXHAUSTIVE} "
            "sensors. Use --search greedy, --by device, or fewer with --modality."
        )
    (split,) = splits_of(windows, folds, options.seed)
    splits = split.folds
    context = context and not is_condition(windows)
    (examples,) = prepare.make_examples(
        windows, [unfitted], chosen, normalise=normalise, context=context, progress=progress
    )

    def members(subset: Subset) -> list[str]:
        return [name for name in chosen if unit_of[name] in subset]

    job = model, options, splits, examples, unit_of
    with resumable(
        job,
        plug_ins=plug_in_modules([model]),
        shared=[examples],
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    ) as runner:

        def run(wanted: Sequence[tuple[int, Subset]]) -> Trials:
            tasks = {
                (k, subset): (model, options, k, examples, members(subset), splits[k]) for k, subset in wanted
            }
            what = "Trying all subsets" if search == "all" else f"Trying subsets of {len(wanted[0][1])}"
            return runner.run(_try_subset, tasks, what, parallel=unfitted.parallel)

        trials = _search(search, units, len(splits), run)

    sensorless = with_context(examples.only(()), windows)
    references = {
        name: cross_validated(name, options, sensorless, [split]) for name in references_for(windows)
    }
    size_0 = list(references)[-1]
    predictions = {"0": held_out(references[size_0])}
    by_size: dict[int | None, Tested] = {}

    def summary(size: int | None) -> dict[str, Any]:
        picks = [_best(trials, k, size) for k in range(len(splits))]
        picked = [trials[k, pick] for k, pick in enumerate(picks)]
        outcome = pool(splits, centre([(trial.prediction, trial.training_scores) for trial in picked]))
        tested = Tested([Repeat(split, outcome, examples)])
        predictions[str(size or "any")] = held_out(tested)
        by_size[size] = tested
        versus = {name: compare(tested, reference) for name, reference in references.items()}
        favourite = _favourite(picks, trials)
        return {
            "subset": list(favourite),
            "chosen_in_folds": picks.count(favourite),
            "modalities": members(favourite),
            "devices": list(dict.fromkeys(devices[name] for name in members(favourite))),
            "chosen_per_fold": [list(pick) for pick in picks],
            **score(tested),
            "versus": versus | {"size_0": versus[size_0]},
        }

    settings = {
        "model": model,
        "by": by,
        "search": search,
        "modalities": chosen,
        "folds": str(folds or len(splits)).lower(),
        "repeats": 1,
        "hold_out_videos": False,
        "normalise": normalise,
    }
    result = describe(ABLATION, windows, examples, options, settings)
    result["notes"] += unread_modalities(model, examples)
    best = summary(None)
    drift = may_be_drift(by_size[None], windows.columns)
    result |= conclude([Candidate(f"{model} on each fold's best subset", best, list(references), drift)])
    result |= {
        "model": model,
        "by": by,
        "search": search,
        "fits": len(trials),
        "best": best,
        "sizes": [{"size": size, **summary(size)} for size in range(1, len(units) + 1)],
        "references": list(references),
        "size_0": {"model": size_0, **score(references[size_0])},
        "mean": score(references["mean"]),
        "median": score(references["median"]),
        "subsets": _tried_in_every_fold(trials, examples, splits),
        "held_out": predictions,
    }
    return Result(result).made_from(windows.sources)


def _search(
    search: str, units: Subset, folds: int, run: Callable[[Sequence[tuple[int, Subset]]], Trials]
) -> Trials:
    sizes = range(1, len(units) + 1)
    if search == "all":
        return run(
            [(k, subset) for size in sizes for subset in combinations(units, size) for k in range(folds)]
        )
    trials: Trials = {}
    if search == "greedy":
        for size in sizes:
            starts = [_best(trials, k, size - 1) if trials else () for k in range(folds)]
            trials |= run([(k, subset) for k in range(folds) for subset in _one_more(starts[k], units)])
    else:
        trials |= run([(k, units) for k in range(folds)])
        for size in reversed(sizes[1:]):
            starts = [_best(trials, k, size) for k in range(folds)]
            trials |= run([(k, subset) for k in range(folds) for subset in _one_fewer(starts[k])])
    return trials


def _one_more(subset: Subset, units: Subset) -> list[Subset]:
    """Each keeps the order of ``units``, so that a subset has one spelling."""
    additions = [unit for unit in units if unit not in subset]
    return [tuple(unit for unit in units if unit in (*subset, added)) for added in additions]


def _one_fewer(subset: Subset) -> list[Subset]:
    return [tuple(unit for unit in subset if unit != removed) for removed in subset]


def _best(trials: Trials, fold: int, size: int | None) -> Subset:
    tried = [subset for k, subset in trials if k == fold and size in (None, len(subset))]
    return min(tried, key=lambda subset: (trials[fold, subset].validation_error, len(subset)))


def _favourite(picks: Sequence[Subset], trials: Trials) -> Subset:
    """The subset that most folds chose; on a tie, the one that did best in validation."""
    times = Counter(picks)
    ranked = [(-times[pick], trials[k, pick].validation_error, pick) for k, pick in enumerate(picks)]
    return min(ranked)[2]


class _ValidatedModel(FoldModel):
    """While it is fitted, it also measures its error on training people whom it leaves out in turn."""

    validation_error: float

    def fit(self, examples: Examples) -> None:
        self.seen = [modality for modality, present in examples.present.items() if present.any()]
        self.model = model_for(self.choice if self.seen else "mean", self.options, examples.categories)
        held_out = np.clip(self.model.cross_fit(examples.only(self.seen)).rating, 1, examples.levels)
        if examples.categories:
            self.validation_error = float(np.mean(held_out != examples.ratings))
        else:  # unrounded and squared: the rounded error moves in steps, on which many subsets tie
            self.validation_error = float(np.mean((held_out - examples.ratings) ** 2))


def _try_subset(
    name: str, options: Options, fold_number: int, examples: Examples, modalities: list[str], fold: Fold
) -> Trial:
    model = _ValidatedModel(name, options, fold_number)
    tested, training_scores = predict_both_sides(lambda: model, examples.only(modalities), fold)
    return Trial(model.validation_error, Prediction(tested.rating, tested.ranking), training_scores)


def _tried_in_every_fold(
    trials: Trials, examples: Examples, folds: Sequence[Fold]
) -> list[Mapping[str, Any]]:
    """Test scores of fixed subsets. Each is fair alone, but the best of them is too good."""
    scores: dict[Subset, list[float]] = {}
    for (k, subset), trial in trials.items():
        predicted = round_ratings(trial.prediction.rating, examples.levels)
        truth = examples.ratings[folds[k].test]
        by_window = predicted == truth if examples.categories else np.abs(predicted - truth)
        scores.setdefault(subset, []).append(by_window.mean())
    main = "accuracy" if examples.categories else "mae"
    return [{"subset": list(s), main: float(np.mean(e))} for s, e in scores.items() if len(e) == len(folds)]
