"""Scoring the DAiSEE method on balanced classes, and choosing its settings without the test split."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from engagekit.analysis import metrics
from engagekit.analysis.crossvalidation import cross_validate
from engagekit.analysis.folds import Fold, Indices, inner_folds
from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.store import CAMERA_KIND, save_model
from engagekit.analysis.tasks import resumable
from engagekit.analysis.uncertainty import accuracy_interval
from engagekit.analysis.vision.cells import choose
from engagekit.analysis.vision.daisee.dataset import Clips
from engagekit.analysis.vision.daisee.policies import CLASSES, POLICIES, UNDETERMINED, apply_policy, balance
from engagekit.analysis.vision.daisee.recipe import ClipClassifier, LabelledClips, Recipe
from engagekit.analysis.vision.face.columns import EMOTIONS
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array

_INNER_FOLDS = 5


def _usable(clips: Clips, labels: Array, recipe: Recipe) -> Indices:
    long_enough = clips.face_frames >= recipe.face_frames
    if not long_enough.any():
        raise InputError(
            f"No clip has {recipe.face_frames} frames with a face; the most is {clips.face_frames.max()}. "
            "Lower --face-frames."
        )
    return np.flatnonzero(long_enough & (labels != UNDETERMINED))


def _kept_frames(clips: Clips, rows: Indices, recipe: Recipe) -> Array:
    """(clips, kept frames, 7), in which all but ``rows`` are 0."""
    frames = np.zeros((len(clips.emotions), recipe.frame_filter.count, len(EMOTIONS)))
    if len(rows):
        frames[rows] = recipe.kept_frames([clips.emotions[row] for row in rows])
    if np.isnan(frames).any():
        option = f"--evenly {recipe.evenly}" if recipe.evenly else f"--step {recipe.step}"
        raise InputError(
            f"The frames for {option} were not extracted. Run 'daisee extract' again with {option} "
            f"--face-frames {recipe.face_frames}."
        )
    return frames


def _official_split(clips: Clips, labels: Array, recipe: Recipe) -> Fold:
    rows = _usable(clips, labels, recipe)
    train, test = rows[clips.splits[rows] != "test"], rows[clips.splits[rows] == "test"]
    if both := set(clips.people[train]) & set(clips.people[test]):
        raise InputError(
            f"Person {min(both)} is in both the training and the test split. Move their clips to one."
        )
    return Fold(tuple(np.unique(clips.people[test])), train, test)


def _balanced(folds: Sequence[Fold], labels: Array, seed: int) -> list[Fold]:
    """With as many of each class on each side. A fold in which a side lacks a class is left out."""
    random = np.random.default_rng(seed)
    balanced = [
        Fold(fold.people, balance(labels, fold.train, random), balance(labels, fold.test, random))
        for fold in folds
    ]
    usable = [fold for fold in balanced if len(fold.train) and len(fold.test)]
    if not usable:
        raise InputError(
            "The clips to train on, or those to test on, are all of one class under this label policy. "
            "Choose another policy, or lower --face-frames."
        )
    return usable


def _score(clips: Clips, policy: str, recipe: Recipe, on_test_split: bool, seeds: range) -> dict[str, Any]:
    """Cross-validate once for each seed, balancing the classes afresh."""
    labels = apply_policy(policy, clips.ratings)
    official = _official_split(clips, labels, recipe)
    if on_test_split:
        folds, used = [official], np.union1d(official.train, official.test)
    else:
        used = official.train
        folds = [fold.among(used) for fold in inner_folds(clips.people[used], _INNER_FOLDS, seeds[0])]
    data = LabelledClips(_kept_frames(clips, used, recipe), labels)
    repeats, training_sizes = [], []
    with threadpool_limits(1, "openmp"):  # on a busy computer, threads make these small fits far slower
        for seed in seeds:
            balanced = _balanced(folds, labels, seed)
            training_sizes += [len(fold.train) for fold in balanced]
            repeats.append(cross_validate(partial(_classifier, recipe, seed), data, balanced))

    accuracies = [{"accuracy": np.mean(labels[each.rows] == each.prediction.rating)} for each in repeats]
    means, deviations = metrics.over_folds(accuracies)
    rows = np.concatenate([each.rows for each in repeats])
    truth, predicted = labels[rows], np.concatenate([each.prediction.rating for each in repeats])
    # Repeats reuse the same few clips, so they do not narrow the interval.
    tested = len(repeats[0].rows)
    by_clip = binomtest(round(means["accuracy"] * tested), tested).proportion_ci(method="wilson")
    low, high = accuracy_interval(clips.people[rows], truth == predicted, len(folds))
    return {
        "accuracy": means["accuracy"],
        "accuracy_sd": deviations["accuracy"],
        "accuracy_interval": [float(np.fmin(by_clip.low, low)), float(np.fmax(by_clip.high, high))],
        "n_train": round(np.mean(training_sizes)),
        "n_test": tested,
        "by_class": {
            name: metrics.class_scores(truth == code, predicted == code) for code, name in enumerate(CLASSES)
        },
        "confusion": metrics.confusion(truth, predicted, 2).tolist(),
        "recipe": asdict(recipe),
    }


def _classifier(recipe: Recipe, seed: int, _fold_number: int) -> ClipClassifier:
    return ClipClassifier(recipe, seed)


def _compare(
    clips: Clips,
    trials: Mapping[tuple[str, str], Recipe],
    what: str,
    seeds: range,
    progress: Progress,
) -> Result:
    """Score each (policy, name). Classifiers meet the test split; other choices are made without it."""
    if not seeds:
        raise InputError("--repeats must be at least 1.")
    on_test_split = what == "classifier"
    tasks = {
        (policy, name): (clips, policy, recipe, on_test_split, seeds)
        for (policy, name), recipe in trials.items()
    }
    # A single fit takes milliseconds, so what is kept for resuming is all the repeats of a trial.
    with resumable((clips, trials, what, seeds), progress=progress) as runner:
        scored = runner.run(_score, tasks, f"Scoring each {what}", parallel=False)
    rows = [
        {"policy": choose(policy, POLICIES, "The label policy"), "name": name, **scores}
        for (policy, name), scores in scored.items()
    ]
    face_frames = list(trials.values())[-1].face_frames
    return camera_result(
        "daisee-scores",
        compared=what,
        tested_on="test split" if on_test_split else "people held out from the training split",
        repeats=len(seeds),
        clips=len(clips.emotions),
        too_few_face_frames=int((clips.face_frames < face_frames).sum()),
        emotion_model=clips.facts["emotion_model"],
        classes=list(CLASSES),
        scores=rows,
        notes=clips.facts["notes"],
    )


def evaluate(
    clips: Clips,
    recipes: Iterable[Recipe] = (),
    policies: Iterable[str] = ("E+C",),
    *,
    repeats: int = 20,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Result:
    """Train on the official training and validation splits, and test on the test split."""
    recipes = list(recipes) or [Recipe()]
    kinds = [recipe.classifier for recipe in recipes]
    names = [kind if kinds.count(kind) == 1 else f"{kind} {i + 1}" for i, kind in enumerate(kinds)]
    trials = {
        (policy, name): recipe for policy in policies for name, recipe in zip(names, recipes, strict=True)
    }
    return _compare(clips, trials, "classifier", range(seed, seed + repeats), progress)


def search_step(
    clips: Clips,
    steps: Iterable[int],
    recipe: Recipe | None = None,
    policy: str = "E+C",
    *,
    repeats: int = 20,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Result:
    """Score each frame step by five folds over the training people."""
    trials = {(policy, str(step)): replace(recipe or Recipe(), step=step, evenly=0) for step in steps}
    return _compare(clips, trials, "step", range(seed, seed + repeats), progress)


def ablate_emotions(
    clips: Clips,
    recipe: Recipe | None = None,
    policy: str = "E+C",
    *,
    repeats: int = 20,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Result:
    """Score all seven emotions, then each six, by five folds over the training people."""
    dropped = {"none": (), **{name: (name,) for name in EMOTIONS}}
    trials = {(policy, name): replace(recipe or Recipe(), drop=drop) for name, drop in dropped.items()}
    return _compare(clips, trials, "dropped emotion", range(seed, seed + repeats), progress)


def train(
    clips: Clips,
    recipe: Recipe,
    policy: str,
    out: Path,
    *,
    seed: int = 0,
    sources: Sequence[Path] = (),
    force: bool = False,
) -> int:
    """Save a model of balanced clips from all splits, and return their number."""
    labels = apply_policy(policy, clips.ratings)
    rows = balance(labels, _usable(clips, labels, recipe), np.random.default_rng(seed))
    model = ClipClassifier(recipe, seed)
    model.fit(LabelledClips(_kept_frames(clips, rows, recipe), labels).take(rows))
    content = {"method": "daisee", "recipe": asdict(recipe), "policy": policy, "seed": seed}
    content |= {name: clips.facts[name] for name in ("emotion_model", "sha256")}
    save_model(out, CAMERA_KIND, clips.people[rows], content | model.state, sources=sources, force=force)
    return len(rows)
