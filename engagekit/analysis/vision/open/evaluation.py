"""Fitting OPEN's models, and scoring them under the paper's two protocols."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from engagekit.analysis import metrics
from engagekit.analysis.crossvalidation import cross_validate
from engagekit.analysis.folds import Fold, make_folds
from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.store import CAMERA_KIND, save_model
from engagekit.analysis.tasks import resumable
from engagekit.analysis.uncertainty import accuracy_interval
from engagekit.analysis.vision.annotations import ENGAGEMENTS
from engagekit.analysis.vision.cells import choose
from engagekit.analysis.vision.open.detector import KERNEL_MODELS, Detection, Detector, DetectorSettings
from engagekit.analysis.vision.open.samples import LabelledSamples
from engagekit.core.errors import InputError, require_extra
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array

_LEAST_STEPS = 12
"""The longest of the random kernels has 11."""
LEAKY_FOLDS = 11
PROTOCOLS = ("lopo", "11-fold")


def make_detector(settings: DetectorSettings, _fold_number: int = 0) -> Detector:
    """An unfitted model, with the same seed in every fold. Each kind loads heavy libraries of its own."""
    if settings.model in KERNEL_MODELS:
        require_extra("vision", "aeon", "catboost")
        from engagekit.analysis.vision.open.kernels import KernelDetector

        return KernelDetector(settings)
    require_extra("vision", "torch")
    from engagekit.analysis.vision.open.networks import NetworkDetector

    return NetworkDetector(settings)


def _require_suited(samples: LabelledSamples, settings: DetectorSettings) -> None:
    if len(set(samples.series.lengths)) > 1 and settings.model != "lstm":
        raise InputError(
            "Only the LSTM takes samples of different lengths. Add --model lstm, or set --seconds."
        )
    if settings.model == "st-gcn" and samples.features != "landmarks":
        raise InputError("ST-GCN works on the face's landmarks. Add --features landmarks.")
    if settings.model in KERNEL_MODELS and samples.series.lengths[0] < _LEAST_STEPS:
        raise InputError(
            f"{settings.model} needs at least {_LEAST_STEPS} steps in a sample. Raise --seconds or --fps."
        )


def _usable(samples: LabelledSamples, task: str) -> tuple[LabelledSamples, Array]:
    """The samples that the task can use, and their labels."""
    labels = samples.next_label if task == "predict" else samples.label
    rows = np.flatnonzero(labels >= 0)
    if len(np.unique(labels[rows])) < 2:
        raise InputError(
            f"The {len(rows)} usable samples do not include both Engaged and Not-Engaged ones. Add sessions, "
            "or try shorter samples or --strategy 1."
        )
    return samples.take(rows), labels[rows]


def _folds(people: Array, protocol: str, seed: int) -> list[Fold]:
    if protocol == "lopo":
        return make_folds(people, "lopo")
    if len(people) < LEAKY_FOLDS:
        raise InputError(f"11-fold needs at least 11 samples; there are {len(people)}. Add sessions.")
    splits = KFold(LEAKY_FOLDS, shuffle=True, random_state=seed).split(people)
    return [Fold(tuple(np.unique(people[test])), train, test) for train, test in splits]


def _scores(
    found: Detection, samples: LabelledSamples, truth: Array, positive: str, folds: int
) -> dict[str, Any]:
    code, correct = ENGAGEMENTS.index(positive), found.rating == truth
    for_positive = found.ranking if code == 1 else -found.ranking.astype(float)
    scores = {
        "accuracy": float(correct.mean()),
        **metrics.class_scores(truth == code, found.rating == code, for_positive),
        "accuracy_interval": accuracy_interval(samples.participant, correct, folds),
        "confusion": metrics.confusion(truth, found.rating, 2).tolist(),
    }
    if found.behaviour is not None:
        scores["behaviour_accuracy"] = float(np.mean(found.behaviour == samples.behaviour))
        scores["affect_accuracy"] = float(np.mean(found.affect == samples.affect))
    return scores


def _baselines(samples: LabelledSamples, truth: Array, task: str) -> dict[str, Detection]:
    def commonest(labels: Array) -> Array:
        return np.full(len(labels), np.bincount(labels).argmax())

    majority = Detection(commonest(truth))
    if task == "components":
        majority = replace(majority, behaviour=commonest(samples.behaviour), affect=commonest(samples.affect))
    if task == "predict":
        return {"majority": majority, "same as now": Detection(samples.label)}
    return {"majority": majority}


def evaluate(
    samples: LabelledSamples,
    models: Sequence[DetectorSettings] = (),
    *,
    protocol: str = "lopo",
    positive: str = "Not-Engaged",
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Result:
    """Score models that share a task, pooling their predictions over the folds."""
    models = models or [DetectorSettings()]
    protocol = choose(protocol, PROTOCOLS, "The protocol")
    positive = choose(positive, ENGAGEMENTS, "The positive class")
    task = models[0].task
    if any(settings.task != task for settings in models):
        raise InputError("Models that are scored together must have the same task.")
    for settings in models:
        _require_suited(samples, settings)
    usable, truth = _usable(samples, task)
    folds = _folds(usable.participant, protocol, models[0].seed)
    scored = {}
    with resumable((samples, models, protocol), jobs=jobs, progress=progress) as runner:
        for name, settings in {settings.model: settings for settings in models}.items():
            new_model = partial(make_detector, settings)
            found = cross_validate(new_model, usable, folds, runner, name, centred=True).prediction
            scored[name] = _scores(found, usable, truth, positive, len(folds))
            scored[name]["settings"] = asdict(settings)
    baselines = {
        name: _scores(found, usable, truth, positive, 1)  # they learn nothing from the folds
        for name, found in _baselines(usable, truth, task).items()
    }
    return camera_result(
        "open-scores",
        task=task,
        protocol=protocol,
        leaky=protocol != "lopo",
        positive=positive,
        features=samples.features,
        source=samples.source,
        **asdict(samples.sampling),
        n=len(truth),
        participants=len(set(usable.participant)),
        dropped=samples.dropped,
        classes=list(ENGAGEMENTS),
        models=scored,
        baselines=baselines,
        notes=list(samples.notes),
    )


def train(
    samples: LabelledSamples,
    settings: DetectorSettings,
    out: Path,
    *,
    sources: Sequence[Path] = (),
    force: bool = False,
    progress: Progress = no_progress,
) -> int:
    """Fit on every sample and save the model. Returns how many samples it learned from."""
    _require_suited(samples, settings)
    usable, labels = _usable(samples, settings.task)
    detector = make_detector(settings)
    detector.progress = progress
    detector.fit(usable)
    content = {
        "settings": asdict(settings),
        **detector.state,
        "method": "open",
        "sampling": asdict(samples.sampling),
        "steps": int(np.median(samples.series.lengths)),
        "features": samples.features,
        "source": samples.source,
    }
    save_model(out, CAMERA_KIND, usable.participant, content, sources=sources, force=force)
    return len(labels)
