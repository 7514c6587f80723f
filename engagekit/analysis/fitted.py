"""A fitted model, and giving it new windows in the form that it was trained on."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, TypeAdapter

from engagekit.analysis import examples as prepare
from engagekit.analysis.baseline import (
    RestingValues,
    required_baseline,
    resting_values,
    subtract,
)
from engagekit.analysis.earlier_models import hold_to_training_range, signals_as_trained
from engagekit.analysis.evaluation import checked_prediction
from engagekit.analysis.features import versions
from engagekit.analysis.folds import Indices
from engagekit.analysis.models import Examples, Model, Prediction
from engagekit.core.errors import InputError
from engagekit.core.labels import LabelMeaning
from engagekit.core.progress import Progress, no_progress
from engagekit.sync.windows import Modality, Signal, Windows


def _from_json(stored: object) -> LabelMeaning | None:
    return None if stored is None else TypeAdapter(LabelMeaning).validate_python(stored)


class TrainedSettings(BaseModel, extra="forbid", frozen=True):
    inputs: dict[str, int]
    """How many values each modality gave the model."""
    window_s: float
    levels: int
    high_from: int
    normalise: str
    context: bool
    simulated: bool
    label: Annotated[LabelMeaning | None, BeforeValidator(_from_json)] = None
    """What its classes stand for. None for a probe's plain rating."""


class Trained(TrainedSettings, arbitrary_types_allowed=True, frozen=True):
    """A fitted model, and what it needs to be given."""

    path: Path
    name: str
    model: Model
    participants: tuple[str, ...]
    modalities: tuple[Modality, ...]
    features: dict[str, tuple[str, ...]]
    """The names of each modality's features when it was trained, in order."""
    features_version: int
    notes: tuple[str, ...] = ()
    """What :func:`train` left out, a sentence each. They are not saved."""

    @property
    def categories(self) -> tuple[str, ...]:
        """Its classes, if there are three or more and they have no order."""
        return self.label.categories if self.label else ()

    @property
    def earlier_features(self) -> bool:
        """Whether it learned from features that have changed since."""
        model = self.model
        return self.features_version < versions.VERSION and model.uses_sensors and model.uses_features

    @property
    def knows_streams_as_recorded(self) -> bool:
        """Whether it learned from recordings before their streams got standard names, labels and units."""
        return self.features_version == 1 and any(modality.source for modality in self.modalities)

    def signals_among(self, signals: Mapping[str, Signal]) -> dict[str, Signal]:
        """Those that are for this model, under its names for them."""
        if self.knows_streams_as_recorded:
            return signals_as_trained(self.modalities, signals, self.window_s)
        return {one.name: signals[one.name] for one in self.modalities if one.name in signals}

    def resting_values(self, baseline: Windows) -> RestingValues:
        """What this model subtracts in the one session whose baseline windows these are."""
        return resting_values(self.model, self._examples(baseline, "none"), np.arange(len(baseline)))

    def predict(
        self, windows: Windows, progress: Progress = no_progress, *, resting: RestingValues | None = None
    ) -> tuple[Indices, Prediction]:
        """The rows that can be predicted (for a forecast, those after an earlier rating), and theirs.

        ``resting`` stands in for the windows' baseline, which a live estimate reads only once.
        """
        names = [modality.name for modality in self.modalities]
        examples = self._examples(windows, "none" if resting else self.normalise, progress)
        if resting:
            subtract(examples, np.arange(len(examples)), resting)
        if self.earlier_features:
            hold_to_training_range(self.model, examples, self.features)
        rows = np.arange(len(examples))
        if self.model.forecast:
            rows = rows[examples.follows_a_rating]
            examples = examples.take(rows)
        if not len(rows):
            raise InputError(f"{windows.path or 'The windows'} has no window that {self.name} can predict.")
        return rows, checked_prediction(self.name, self.model, examples.unlabelled(), names)

    def _examples(self, windows: Windows, normalise: str, progress: Progress = no_progress) -> Examples:
        matched = self._with_trained_modalities(windows)
        if normalise == "baseline" and self.modalities:
            rest = required_baseline(windows)
            matched.baseline = replace(rest, signals=self._as_trained(rest))
        (examples,) = prepare.make_examples(
            matched,
            [self.model],
            [modality.name for modality in self.modalities],
            normalise=normalise,
            context=self.context,
            feature_names=self.features,
            progress=progress,
        )
        for name, encoded in examples.inputs.items():
            if (found := encoded.features.shape[1]) != self.inputs[name]:
                raise InputError(
                    f"{self.path} was trained on {self.inputs[name]} features of {name}, and there are now "
                    f"{found}. Give it the same embeddings, or train it again."
                )
        return replace(examples, categories=self.categories)

    def _with_trained_modalities(self, windows: Windows) -> Windows:
        """The windows with exactly the model's modalities, those they lack being absent throughout."""
        windows = replace(windows, signals=windows.signals | self.signals_among(windows.signals))
        problems = []
        if self.modalities and windows.window_s != self.window_s:
            problems.append(f"they last {windows.window_s:g} s, not {self.window_s:g} s")
        if self.model.forecast and windows.rating_levels != self.levels:
            problems.append(f"their ratings have {windows.rating_levels} levels, not {self.levels}")
        elif self.model.forecast and windows.label != self.label:
            problems.append("their label means something else, and a forecast reads it")
        found = [modality for modality in self.modalities if modality.name in windows]
        if self.modalities and not found:
            problems.append(f"they have none of {', '.join(modality.name for modality in self.modalities)}")
        for modality in found:
            problems += _differences(modality, windows.signals[modality.name].modality)
        if problems:
            raise InputError(
                f"The windows{f' in {windows.path}' if windows.path else ''} do not match {self.path}: "
                f"{'; '.join(problems)}. Cut them as the training windows were, or train on these."
            )
        signals = self._as_trained(windows)
        return replace(windows, signals=signals, rating_levels=self.levels, high_from=self.high_from)

    def _as_trained(self, windows: Windows) -> dict[str, Signal]:
        return {
            one.name: replace(windows.signals[one.name], modality=one)
            if one.name in windows
            else prepare.absent(one, len(windows))
            for one in self.modalities
        }


def _differences(trained: Modality, given: Modality) -> list[str]:
    name, problems = trained.name, []
    if not math.isclose(given.rate_hz, trained.rate_hz, rel_tol=1e-6):
        problems.append(f"{name} is at {given.rate_hz:g} Hz, not {trained.rate_hz:g} Hz")
    if [label.lower() for label in given.channels] != [label.lower() for label in trained.channels]:
        problems.append(
            f"{name} has the channels {', '.join(given.channels)}, not {', '.join(trained.channels)}"
        )
    elif unlike := [(a, b) for a, b in zip(given.units, trained.units, strict=True) if a and b and a != b]:
        problems.append(f"{name} is in {unlike[0][0]}, not {unlike[0][1]}")
    if given.source and trained.source and given.source != trained.source:
        problems.append(f"{name} comes from {given.source}, not {trained.source}")
    return problems
