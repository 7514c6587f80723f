"""What a result says about its data and its method, so that it can be read rightly and run again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from engagekit import __version__
from engagekit.analysis.baseline import baseline_notes
from engagekit.analysis.cautions import label_notes
from engagekit.analysis.examples import NORMALISATIONS, viewings_in_order
from engagekit.analysis.models import Examples, Options
from engagekit.analysis.report.result import FORMAT_VERSION
from engagekit.analysis.table_input import is_table
from engagekit.sync.windows import Windows

_IDENTIFYING = (
    "window_id",
    "participant",
    "session",
    "task",
    "acq",
    "run",
    "part",
    "video",
    "probe_index",
    "onset_s",
    "video_position_s",
    "before_probe_s",
    "rating",
    "showing",
    "inferred",
)


def describe(
    kind: str, windows: Windows, examples: Examples, options: Options, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The fields that an evaluation and an ablation share. ``settings`` are the arguments of the run."""
    rated, normalise = examples.ratings > 0, settings["normalise"]
    context = bool(np.isfinite(examples.context).any())
    columns = [name for modality in settings["modalities"] for name in windows.signals[modality].channels]
    high_from = None if examples.categories else windows.high_from
    return {
        "format": kind,
        "format_version": FORMAT_VERSION,
        "engagekit_version": __version__,
        "source": windows.path.name if windows.path else "",
        "simulated": windows.simulated,
        "windows": int(rated.sum()),
        "participants": len(set(examples.people[rated])),
        "rating_levels": windows.rating_levels,
        "high_from": high_from,
        **{name: settings[name] for name in ("folds", "repeats", "hold_out_videos", "normalise")},
        "uses_test_person_data": bool(NORMALISATIONS[normalise]),
        "context": context,
        "seed": options.seed,
        "question": windows.question,
        "label": windows.label and asdict(windows.label) | {"classes": list(windows.label.classes)},
        "settings": {
            **settings,
            "context": context,
            **({"columns": columns} if is_table(windows) else {}),
            "window_s": None if is_table(windows) else windows.window_s,
            "rating_levels": windows.rating_levels,
            "high_from": high_from,
            **_plain_options(options),
        },
        "notes": [
            *_notes(windows, examples, normalise, settings["modalities"]),
            *label_notes(windows, normalise, settings.get("models", ())),
        ],
        "window_columns": _window_columns(windows),
    }


def _plain_options(options: Options) -> dict[str, Any]:
    """A result is passed around, so it gets neither a folder's path nor a key in an address."""
    address = urlsplit(options.llm_url)
    return asdict(options) | {
        "embeddings": options.embeddings and Path(options.embeddings).name,
        "llm_url": address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl(),
    }


def _notes(windows: Windows, examples: Examples, normalise: str, modalities: Sequence[str]) -> list[str]:
    notes = list(windows.notes) if is_table(windows) else []
    if windows.participants_guessed:
        notes.append(
            "The participants were guessed from file names. If one person has files under several of them, "
            "these scores are too good. Cut the windows again with --participant REGEX."
        )
    if NORMALISATIONS[normalise]:
        notes.append(
            f"Inputs were normalised per {normalise}, which uses the test person's own unlabelled data, "
            "later windows included. These scores do not describe live use."
        )
    if normalise == "baseline":
        notes += baseline_notes(windows, modalities)
    given = np.unique(examples.ratings[examples.ratings > 0])
    if examples.categories:
        if lacking := [name for number, name in enumerate(examples.categories, 1) if number not in given]:
            notes.append(f"No window is of the class {' or '.join(lacking)}, so the scores leave it out.")
    elif given[0] >= windows.high_from or given[-1] < windows.high_from:
        notes.append(
            f"Every rating is {'high' if given[0] >= windows.high_from else 'low'} (high begins at "
            f"{windows.high_from}, and they run from {given[0]} to {given[-1]}), "
            "so the binary scores mean nothing."
        )
    return notes


def unread_modalities(name: str, examples: Examples) -> list[str]:
    """A note on usable signals from which the model got nothing, such as an ECG too slow to show beats."""
    unread = ", ".join(modality for modality, present in examples.present.items() if not present.any())
    return [f"{name} got no input from {unread}, so its scores say nothing about it."] if unread else []


def _window_columns(windows: Windows) -> dict[str, list[Any]]:
    """What identifies each window, with None for a number that is unknown and for a rating not given."""
    columns = {
        name: [
            None if isinstance(value, float) and math.isnan(value) else value
            for value in np.asarray(windows.columns[name]).tolist()
        ]
        for name in _IDENTIFYING
        if name in windows.columns
    }
    return columns | {
        "participant": [str(person) for person in columns["participant"]],
        "rating": [int(rating) if rating else None for rating in columns["rating"]],
    }


def viewings(windows: Windows, examples: Examples) -> list[dict[str, Any]]:
    """Each viewing's rows and ratings in order, against which the report draws the predictions."""
    return [
        {
            "participant": str(examples.people[rows[0]]),
            "video": str(examples.videos[rows[0]]),
            "rows": rows.tolist(),
            "ratings": [rating or None for rating in examples.ratings[rows].tolist()],
        }
        for rows in viewings_in_order(windows.columns)
    ]
