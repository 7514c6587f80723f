"""What a set of HELP annotations shows: agreement, transitions, run lengths and engagement by context."""

import math
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engagekit.analysis.metrics import confusion
from engagekit.analysis.report.camera import RUN_BIN_S
from engagekit.analysis.report.result import Result, camera_result
from engagekit.analysis.vision.annotations import (
    AFFECTS,
    BEHAVIOURS,
    LABELS,
    MAX_SECONDS,
    UNRATED,
    Annotations,
    SessionKey,
    Track,
    equal_runs,
    merge,
    side_by_side,
)
from engagekit.analysis.vision.cells import codes, numbers, texts
from engagekit.core.errors import InputError, require_extra
from engagekit.core.streams import Array
from engagekit.core.tables import read_table
from engagekit.core.text import in_natural_order

STATES = tuple(f"{behaviour}, {affect}" for behaviour in BEHAVIOURS for affect in AFFECTS)
CONTEXTS = (
    *("clinician to all", "clinician to one", "participant to clinician", "slides/video"),
    *("participant to all", "participant to participant", "nothing"),
)


def agreement(ratings: Array, annotators: list[str]) -> dict[str, Any]:
    """For labels (seconds, annotators). Each figure uses the seconds it can, and is NaN without variation.

    Fleiss' kappa needs the same number of ratings for each second, so it uses those with the most.
    """
    require_extra("vision", "nltk", "statsmodels")
    from nltk.metrics.agreement import AnnotationTask
    from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa

    def varies(labels: Array) -> bool:
        return len(np.unique(labels[labels != UNRATED])) > 1

    classes = int(ratings.max()) + 1
    raters = (ratings != UNRATED).sum(axis=1)

    shared = ratings[raters > 1]  # for Krippendorff's alpha
    seconds, coders = np.nonzero(shared != UNRATED)
    triples = zip(coders.tolist(), seconds.tolist(), shared[seconds, coders].tolist(), strict=True)

    fullest = ratings[raters == max(2, raters.max())]  # for Fleiss' kappa
    tallies = (fullest[..., None] == np.arange(classes)).sum(axis=1)

    pairs = []
    for a, b in combinations(range(len(annotators)), 2):
        both_rated = (ratings[:, a] != UNRATED) & (ratings[:, b] != UNRATED)
        if both_rated.any():
            counts = confusion(ratings[both_rated, a], ratings[both_rated, b], classes)
            with np.errstate(all="ignore"):  # it also computes a variance, which may be undefined
                kappa = cohens_kappa(counts, return_results=False)
            pairs.append({"annotators": [annotators[a], annotators[b]], "kappa": float(kappa)})
    return {
        "seconds": len(shared),
        "fleiss_kappa": float(fleiss_kappa(tallies)) if varies(fullest) else math.nan,
        "krippendorff_alpha": AnnotationTask(triples).alpha() if varies(shared) else math.nan,
        "cohen_kappa": pairs,
    }


def transitions(tracks: Mapping[SessionKey, Track]) -> Array:
    """(8, 8) counts of changes from one state to another. None spans a Not-Visible second."""
    counts = np.zeros((len(STATES), len(STATES)), np.int64)
    for track in tracks.values():
        before, after = track.state[:-1], track.state[1:]
        changed = (before != after) & (before >= 0) & (after >= 0)
        counts += confusion(before[changed], after[changed], len(STATES))
    return counts


def run_lengths(tracks: Mapping[SessionKey, Track]) -> dict[str, Any]:
    """``bins`` counts runs of 1 to 5 s, 6 to 10 s, and so on."""
    seconds = []
    for track in tracks.values():
        state = track.state
        seconds += [end - start for start, end in equal_runs(state) if state[start] >= 0]
    lengths = pd.Series(seconds, dtype=int)
    figures = {f"{name}_s": float(lengths.agg(name)) for name in ("min", "max", "mean", "std", "median")}
    return {"count": len(lengths), **figures, "bins": np.bincount((lengths - 1) // RUN_BIN_S).tolist()}


def by_context(tracks: Mapping[SessionKey, Track], path: Path) -> dict[str, dict[str, float]]:
    """From a table of session, start_s, end_s and context, with participant if it is not the same for all."""
    names = ["session", "participant"]
    table = read_table(path, required=["session", "start_s", "end_s", "context"], text=names)
    sessions, kinds = texts(table, "session", path), codes(table, "context", CONTEXTS, path)
    starts, ends = (
        numbers(table, name, path, 0, MAX_SECONDS).round().astype(int) for name in ("start_s", "end_s")
    )
    people = table["participant"].fillna("").to_numpy() if "participant" in table else np.full(len(table), "")
    if (ends < starts).any():
        raise InputError(
            f"{path}, data row {(ends < starts).argmax() + 1}: end_s is before start_s. Swap them."
        )
    counts = np.zeros((len(CONTEXTS), len(LABELS["engagement"])), np.int64)
    for key, track in tracks.items():
        context = np.full(len(track.behaviour), -1)
        for row in np.flatnonzero((sessions == key.session) & np.isin(people, ["", key.participant])):
            seconds = context[starts[row] : ends[row]]
            if ((seconds >= 0) & (seconds != kinds[row])).any():
                raise InputError(
                    f"{path}, data row {row + 1} overlaps another context. Give each second one."
                )
            seconds[:] = kinds[row]
        known = (context >= 0) & (track.behaviour != UNRATED)
        np.add.at(counts, (context[known], track.engagement[known]), 1)
    if not counts.any():
        raise InputError(f"No interval in {path} falls in an annotated session. Check the session names.")
    return {
        name: {
            "seconds": int(row.sum()),
            "share": row.sum() / counts.sum(),
            "engaged": row[0] / row[:2].sum() if row[:2].any() else math.nan,
        }
        for name, row in zip(CONTEXTS, counts, strict=True)
    }


def describe(annotations: Annotations, context: Path | None = None) -> Result:
    """Agreement between the annotators, and everything else from their merged labels."""
    annotators = in_natural_order(name for tracks in annotations.values() for name in tracks)
    nobody = Track(np.empty(0, np.int8), np.empty(0, np.int8))
    merged = merge(annotations)
    agreements, seconds = {}, {}
    for component, labels in LABELS.items():
        ratings = [
            side_by_side([getattr(tracks.get(name, nobody), component) for name in annotators])
            for tracks in annotations.values()
        ]
        agreements[component] = agreement(np.concatenate(ratings), annotators)
        agreed = np.concatenate([getattr(track, component) for track in merged.values()])
        seconds[component] = {label: int((agreed == code).sum()) for code, label in enumerate(labels)}
    return camera_result(
        "open-annotations",
        sessions=len(annotations),
        annotators=annotators,
        agreement=agreements,
        seconds=seconds,
        states=list(STATES),
        transitions=transitions(merged).tolist(),
        runs=run_lengths(merged),
        context=by_context(merged, context) if context else {},
    )
