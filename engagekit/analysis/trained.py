"""Training a model on all rated windows, saving it, and predicting with it later."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from engagekit.analysis import examples as prepare
from engagekit.analysis.earlier_models import conversion_notes, hold_to_training_range, signals_as_trained
from engagekit.analysis.evaluation import checked_prediction
from engagekit.analysis.features import input_names, versions
from engagekit.analysis.folds import Indices
from engagekit.analysis.labels import label_table
from engagekit.analysis.metrics import round_ratings
from engagekit.analysis.models import Model, Options, Prediction, make_model
from engagekit.analysis.models.calibration import rating_sd
from engagekit.analysis.store import check_model_path, load_model, require_fields, save_model
from engagekit.core.errors import InputError, require_version
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import output
from engagekit.core.tables import check_table_name, write_table
from engagekit.sync.windows import Modality, Signal, Windows
from engagekit.sync.windows.windows import as_windows

if TYPE_CHECKING:
    import pandas as pd

KIND = "windows"
_IDENTITY = (
    *("window_id", "participant", "session", "video", "probe_index", "onset_s", "rating"),
    *("task", "acq", "run", "dropout"),
)
_EARLIER_FEATURES = (
    "The model was trained on earlier features, some of which are now measured differently or withheld. "
    "Its predictions may differ from those it gave before, and be less accurate: train it again."
)


class _TrainedSettings(BaseModel, extra="forbid", frozen=True):
    inputs: dict[str, int]
    """How many values each modality gave the model."""
    window_s: float
    levels: int
    high_from: int
    normalise: str
    context: bool
    simulated: bool


class Trained(_TrainedSettings, arbitrary_types_allowed=True, frozen=True):
    """A fitted model, and what it needs to be given."""

    path: Path
    name: str
    model: Model
    participants: tuple[str, ...]
    modalities: tuple[Modality, ...]
    features: dict[str, tuple[str, ...]]
    """The names of each modality's features when it was trained, in order."""
    features_version: int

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

    def predict(self, windows: Windows, progress: Progress = no_progress) -> tuple[Indices, Prediction]:
        """The rows that can be predicted (for a forecast, those after an earlier rating), and theirs."""
        names = [modality.name for modality in self.modalities]
        (examples,) = prepare.make_examples(
            self._with_trained_modalities(windows),
            [self.model],
            names,
            normalise=self.normalise,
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
        if self.earlier_features:
            hold_to_training_range(self.model, examples, self.features)
        rows = np.arange(len(examples))
        if self.model.forecast:
            rows = rows[examples.follows_a_rating]
            examples = examples.take(rows)
        if not len(rows):
            raise InputError(f"{windows.path or 'The windows'} has no window that {self.name} can predict.")
        return rows, checked_prediction(self.name, self.model, examples.unlabelled(), names)

    def _with_trained_modalities(self, windows: Windows) -> Windows:
        """The windows with exactly the model's modalities, those they lack being absent throughout."""
        windows = replace(windows, signals=windows.signals | self.signals_among(windows.signals))
        problems = []
        if self.modalities and windows.window_s != self.window_s:
            problems.append(f"they last {windows.window_s:g} s, not {self.window_s:g} s")
        if self.model.forecast and windows.rating_levels != self.levels:
            problems.append(f"their ratings have {windows.rating_levels} levels, not {self.levels}")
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
        signals = {modality.name: prepare.absent(modality, len(windows)) for modality in self.modalities}
        for modality in found:
            signals[modality.name] = replace(windows.signals[modality.name], modality=modality)
        return replace(windows, signals=signals, rating_levels=self.levels, high_from=self.high_from)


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


def train(
    windows: Windows | str | Path,
    out: str | Path,
    model: str = "gated",
    *,
    normalise: str = "none",
    context: bool = True,
    modalities: Sequence[str] | None = None,
    options: Options | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Trained:
    """Fit ``model`` on every rated window and save it. :func:`evaluate` says how good it is.

    Args:
        windows: The windows, or the path of their file.
        out: Where to save the model.
        model: The name of a model, built in or installed.
        normalise: ``none``, or ``participant`` or ``session`` to z-score the inputs within each. A model that
            normalises cannot run live.
        context: Whether the model is told the place in the video.
        modalities: Use only these; by default all.
        options: The seed, and settings of particular models.
        force: Replace ``out`` if it exists.
        progress: Called with ``(done, total, what)``.
    """
    out, windows, options = Path(out), as_windows(windows), options or Options()
    check_model_path(out, windows.path, force=force)
    fitted = make_model(model, options)
    if not fitted.can_be_saved:
        raise InputError(f"{model} learns nothing that could be saved. Score it with `engagekit evaluate`.")
    rows, chosen = prepare.labelled_rows(windows), prepare.choose_modalities(windows, modalities)
    (examples,) = prepare.make_examples(
        windows, [fitted], chosen, normalise=normalise, context=context, progress=progress
    )
    examples = examples.take(rows)
    examples = examples.only(prepare.seen_modalities(examples))
    fitted.progress = progress
    fitted.fit(examples)
    content = {
        "model": model,
        "options": {"seed": options.seed, "features": options.features, "encoder": options.encoder},
        "embedding_files": options.embeddings is not None,
        "modalities": [asdict(modality) for modality in examples.modalities.values()],
        "settings": {
            "inputs": {name: encoded.features.shape[1] for name, encoded in examples.inputs.items()},
            "window_s": windows.window_s,
            "levels": windows.rating_levels,
            "high_from": windows.high_from,
            "normalise": normalise,
            "context": bool(np.isfinite(examples.context).any()),
            "simulated": windows.simulated,
        },
        "features_version": versions.VERSION,
        "features": {name: input_names(modality) for name, modality in examples.modalities.items()},
        "state": fitted.state,
    }
    save_model(out, KIND, examples.people, content, sources=windows.sources, force=force)
    return load_trained(out, embeddings=options.embeddings)


class _StoredOptions(BaseModel):
    seed: int
    features: str
    encoder: str


class _StoredModality(BaseModel, extra="forbid"):
    name: str
    rate_hz: float
    channels: list[str]
    units: list[str]
    kind: str
    source: str


class _Stored(BaseModel):
    """What :func:`train` saves. The state is the model's own affair."""

    model: str
    options: _StoredOptions
    embedding_files: bool
    modalities: list[_StoredModality]
    settings: _TrainedSettings
    features_version: int = 1
    features: dict[str, list[str]] = {}
    state: dict[str, Any]


def load_trained(path: str | Path, *, embeddings: Path | None = None) -> Trained:
    saved = load_model(path := Path(path), KIND)
    content = saved.content
    require_fields(_Stored, content, path, "Train the model again.")
    if content["embedding_files"] and not embeddings:
        raise InputError(
            f"{path} was trained on embeddings from files. Give these windows' with --embeddings."
        )
    stored = {key: content["options"][key] for key in _StoredOptions.model_fields}
    model = make_model(content["model"], Options(**stored, embeddings=embeddings))
    model.restore(content["state"])
    modalities = tuple(Modality(**modality) for modality in content["modalities"])
    version, names = content.get("features_version", 1), content.get("features", {})
    require_version(version, versions.VERSION, path)
    return Trained(
        path=path,
        name=content["model"],
        model=model,
        participants=saved.participants,
        modalities=modalities,
        features={one.name: names.get(one.name) or versions.first_names(one) for one in modalities},
        features_version=version,
        **content["settings"],
    )


def predict(
    model: Trained | str | Path,
    windows: Windows | str | Path,
    *,
    out: str | Path | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """A row for each window, whose predictions are empty where the model has nothing to go on.

    ``frame.attrs["notes"]`` lists what the reader should know, such as a modality that was missing,
    or that the model was trained on earlier features. ``rating`` is missing where there was no answer.

    Args:
        model: What :func:`train` returned, or the path of a saved model.
        windows: The windows, or the path of their file. They must be cut as the training windows were.
        out: A CSV or Parquet file to write the table to.
        force: Replace ``out`` if it exists.
        progress: Called with ``(done, total, what)``.
    """
    if out:
        check_table_name(Path(out))
    trained = model if isinstance(model, Trained) else load_trained(model)
    windows = as_windows(windows)
    rows, prediction = trained.predict(windows, progress)
    values = {"predicted": round_ratings(prediction.rating, trained.levels)}
    values["estimate"] = np.clip(prediction.rating, 1, trained.levels)
    if (probabilities := prediction.probabilities) is not None:
        values["sd"] = rating_sd(probabilities)
        values["p_high"] = probabilities[:, trained.high_from - 1 :].sum(1)
        values |= {f"p_{level + 1}": column for level, column in enumerate(probabilities.T)}
    if prediction.gates is not None:
        values |= {
            f"gate_{m.name}": gate for m, gate in zip(trained.modalities, prediction.gates.T, strict=True)
        }

    frame = label_table(windows).filter(_IDENTITY).copy()
    frame["in_training"] = np.isin(windows.columns["participant"], trained.participants)
    frame["simulated"] = trained.simulated or windows.simulated
    assert prediction.guessed is not None
    for name, column in values.items():
        frame[name] = np.nan
        frame.loc[rows[~prediction.guessed], name] = column[~prediction.guessed]
    frame["predicted"] = frame["predicted"].astype("Int64")
    frame.attrs["notes"] = _notes(trained, windows, frame)
    if out:
        with output(Path(out), "predictions", [trained.path, *windows.sources], force=force) as draft:
            write_table(frame, draft.path)
    return frame


def _notes(trained: Trained, windows: Windows, frame: "pd.DataFrame") -> list[str]:
    notes = []
    if trained.simulated:
        notes.append("The model was trained on simulated data. Its predictions say nothing about people.")
    if trained.earlier_features:
        notes.append(_EARLIER_FEATURES)
    found = trained.signals_among(windows.signals)
    notes += conversion_notes(found)
    if missing := [modality.name for modality in trained.modalities if modality.name not in found]:
        notes.append(f"These windows lack {', '.join(missing)}, so the model used its other modalities.")
    if seen := int(frame["in_training"].sum()):
        notes.append(f"{seen} windows have the id of a participant it was trained on, so they test nothing.")
    if empty := int(frame["predicted"].isna().sum()):
        notes.append(f"{empty} windows gave the model nothing to go on, and have no prediction.")
    return notes
