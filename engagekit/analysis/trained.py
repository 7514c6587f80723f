"""Training a model on all rated windows, saving it, and predicting with it later."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from engagekit.analysis import examples as prepare
from engagekit.analysis.baseline import (
    baseline_notes,
)
from engagekit.analysis.cautions import is_condition
from engagekit.analysis.earlier_models import conversion_notes
from engagekit.analysis.evaluation import options_for
from engagekit.analysis.features import input_names, versions
from engagekit.analysis.fitted import Trained, TrainedSettings
from engagekit.analysis.labels import class_names, label_table
from engagekit.analysis.metrics import round_ratings
from engagekit.analysis.models import Options
from engagekit.analysis.models.calibration import rating_sd
from engagekit.analysis.models.categories import model_for
from engagekit.analysis.store import check_model_path, load_model, require_fields, save_model
from engagekit.core.errors import InputError, require_version
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import output
from engagekit.core.tables import check_table_name, write_table
from engagekit.sync.windows import Modality, Windows
from engagekit.sync.windows.windows import as_windows

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["LEAST_TRUST", "Trained", "load_trained", "predict", "train"]

KIND = "windows"
LEAST_TRUST = 0.5
"""Gates that sum to less than this mean that the model distrusts every sensor."""
_IDENTITY = (
    *("window_id", "participant", "session", "video", "probe_index", "onset_s", "rating"),
    *("task", "acq", "run", "dropout", "video_position_s", "video_duration_s"),
    *("label", "block", "position", "topic", "showing", "page", "probe", "trigger", "inferred"),
)
_EARLIER_FEATURES = (
    "The model was trained on earlier features, some of which are now measured differently or withheld. "
    "Its predictions may differ from those it gave before, and be less accurate: train it again."
)


def train(
    windows: Windows | str | Path,
    out: str | Path,
    model: str = "gated",
    *,
    normalise: str = "none",
    context: bool = True,
    modalities: Sequence[str] | None = None,
    seed: int | None = None,
    options: Options | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Trained:
    """Fit ``model`` on every rated window and save it. :func:`evaluate` says how good it is.

    Args:
        windows: The windows, or the path of their file.
        out: Where to save the model.
        model: The name of a model, built in or installed.
        normalise: ``none``; ``baseline`` to subtract each session's resting values; or ``participant`` or
            ``session`` to z-score the inputs within each, which cannot be done live.
        context: Whether the model is told the place in the video. Never if the label is a factor.
        modalities: Use only these; by default all.
        seed: Fixes the training. By default that of ``options``, which is 42.
        options: Settings of particular models.
        force: Replace ``out`` if it exists.
        progress: Called with ``(done, total, what)``.
    """
    out, windows = Path(out), as_windows(windows)
    options = options_for(windows, options, seed)
    check_model_path(out, windows.path, force=force)
    fitted = model_for(model, options, prepare.categories_of(windows))
    if not fitted.can_be_saved:
        raise InputError(f"{model} learns nothing that could be saved. Score it with `engagekit evaluate`.")
    rows, chosen = prepare.labelled_rows(windows), prepare.choose_modalities(windows, modalities)
    context = context and not (fitted.uses_sensors and is_condition(windows))
    (examples,) = prepare.make_examples(
        windows, [fitted], chosen, normalise=normalise, context=context, progress=progress
    )
    examples = examples.take(rows)
    examples = examples.only(prepare.seen_modalities(examples))
    fitted.progress = progress
    fitted.fit(examples)
    content = {
        "model": model,
        "options": {name: getattr(options, name) for name in _StoredOptions.model_fields},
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
            **({"label": asdict(windows.label)} if windows.label else {}),
        },
        "features_version": versions.VERSION,
        "features": {name: input_names(modality) for name, modality in examples.modalities.items()},
        "state": fitted.state,
    }
    save_model(out, KIND, examples.people, content, sources=windows.sources, force=force)
    notes = baseline_notes(windows, chosen) if normalise == "baseline" and fitted.uses_sensors else []
    if is_condition(windows) and fitted.uses_sensors:
        notes.append(
            "The label is a condition, so the model is told neither the stimulus nor the place in it."
        )
    return load_trained(out, embeddings=options.embeddings).model_copy(update={"notes": tuple(notes)})


class _StoredOptions(BaseModel):
    seed: int
    features: str
    encoder: str
    preset: str = "default"
    loss: str = "default"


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
    settings: TrainedSettings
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
    stored = _StoredOptions(**content["options"]).model_dump()
    label = TrainedSettings(**content["settings"]).label
    categories = label.categories if label else ()
    model = model_for(content["model"], Options(**stored, embeddings=embeddings), categories)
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
    if trained.categories:
        values |= {f"score_{number}": column for number, column in enumerate(prediction.ranking.T, 1)}
    else:
        values["estimate"] = np.clip(prediction.rating, 1, trained.levels)
    if (probabilities := prediction.probabilities) is not None:
        values["sd"] = rating_sd(probabilities)
        values["p_high"] = probabilities[:, trained.high_from - 1 :].sum(1)
        values |= {f"p_{level + 1}": column for level, column in enumerate(probabilities.T)}
    if prediction.gates is not None:
        values |= {
            f"gate_{m.name}": gate for m, gate in zip(trained.modalities, prediction.gates.T, strict=True)
        }

    frame = label_table(windows).filter([*_IDENTITY, *windows.factors]).copy()
    frame["in_training"] = np.isin(windows.columns["participant"], trained.participants)
    frame["simulated"] = trained.simulated or windows.simulated
    assert prediction.guessed is not None
    for name, column in values.items():
        frame[name] = np.nan
        frame.loc[rows[~prediction.guessed], name] = column[~prediction.guessed]
    frame["predicted"] = frame["predicted"].astype("Int64")
    if trained.label:
        names = class_names(frame["predicted"], trained.label)
        frame.insert(list(frame).index("predicted") + 1, "predicted_label", names)
        frame.attrs |= trained.label.as_attributes()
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
    if trained.label != windows.label and windows.columns["rating"].any():
        learned, given = (label or "the probe's rating" for label in (trained.label, windows.label))
        how = "in other words" if str(learned) == str(given) else f"by {given}"
        notes.append(
            f"The model predicts {learned}, but these windows are labelled {how}. Do not compare rating "
            "with predicted."
        )
    found = trained.signals_among(windows.signals)
    notes += conversion_notes(found)
    if missing := [modality.name for modality in trained.modalities if modality.name not in found]:
        notes.append(f"These windows lack {', '.join(missing)}, so the model used its other modalities.")
    if trained.normalise == "baseline" and trained.modalities:
        notes += baseline_notes(windows, found)
    if seen := int(frame["in_training"].sum()):
        notes.append(f"{seen} windows have the id of a participant it was trained on, so they test nothing.")
    gates = frame.filter(regex="^gate_").dropna()
    if gates.shape[1] and (distrusted := int((gates.sum(axis=1) < LEAST_TRUST).sum())):
        notes.append(
            f"{distrusted} windows are unlike any that the model learned from, so it gave little more than "
            "the usual rating. Check the sensors, and their units."
        )
    if empty := int(frame["predicted"].isna().sum()):
        notes.append(f"{empty} windows gave the model nothing to go on, and have no prediction.")
    return notes
