"""A model's estimates along the timelines, from an evaluation that is saved with the study.

An evaluation holds what was predicted for each window while its person was held out. It is used only if it
is newer than the recordings, their saved alignments and the study file, and has today's windows and labels.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.analysis.curves.baselines import PooledMeasure
from engagekit.analysis.curves.measures import estimate_rule
from engagekit.analysis.curves.tracks import SessionKey, SessionTracks, SourceTracks, tracks_of
from engagekit.analysis.report.result import EVALUATION, FORMAT_VERSION
from engagekit.analysis.report.result_folder import FIELDS
from engagekit.core.folder import DERIVED, STUDY_FILE

_HOW = "Make the Evaluation, under Results > Files."
_WindowKey = tuple[str, str, int, float]
"""The participant, the session, the part and the time."""


class _UnfitEvaluationError(Exception):
    """Says why a saved evaluation cannot be drawn."""


def held_out_estimates(
    study: Path, sessions: Mapping[SessionKey, SessionTracks], recordings: Sequence[Path]
) -> PooledMeasure | str:
    """From the newest evaluation that will do, or else why there are none."""
    reasons = []
    for path, result in _evaluations(study):
        try:
            if any(one.stat().st_mtime > path.stat().st_mtime for one in (study / STUDY_FILE, *recordings)):
                raise _UnfitEvaluationError(
                    "is older than a recording, its saved alignment or the study file"
                )
            return _estimates(result, sessions)
        except _UnfitEvaluationError as reason:
            reasons.append(f"{path.relative_to(study).as_posix()} {reason}.")
        except (KeyError, IndexError, TypeError, ValueError, AttributeError):
            reasons.append(f"{path.relative_to(study).as_posix()} lacks the estimate of each window.")
    return f"{reasons[0] if reasons else 'The study has no saved evaluation.'} {_HOW}"


def _evaluations(study: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    found = [path for name in ("*.json", f"*/{FIELDS}") for path in (study / DERIVED).glob(name)]
    for path in sorted(found, key=lambda path: path.stat().st_mtime, reverse=True):
        try:
            result = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError):  # the report names it
            continue
        kind = isinstance(result, dict) and (result.get("format"), result.get("format_version"))
        if kind == (EVALUATION, FORMAT_VERSION):
            yield path, result


def _estimates(result: Mapping[str, Any], sessions: Mapping[SessionKey, SessionTracks]) -> PooledMeasure:
    # The first that was asked for, not the best: choosing by the score would use everyone's labels.
    model = next((name for name, entry in result["models"].items() if entry["kind"] == "sensor"), None)
    if model is None:
        raise _UnfitEvaluationError("has no model that estimates from the sensors alone")
    if "class_scores" in result["held_out"][model]:
        raise _UnfitEvaluationError("is of classes that have no order, and so make no curve")
    columns, levels = result["window_columns"], result["rating_levels"]
    keys = zip(*(columns[name] for name in ("participant", "session", "part", "onset_s")), strict=True)
    rows = {
        _key((str(who), str(session)), part, onset_s): n
        for n, (who, session, part, onset_s) in enumerate(keys)
    }
    estimates = _by_row(result["held_out"][model], columns["participant"], levels)
    by_session = {}
    for who, session in sessions.items():
        own = [rows.get(_key(who, window.part, window.onset_s)) for window in session.labelled]
        ratings = [None if row is None else columns["rating"][row] for row in own]
        same_length = not own or result["settings"]["window_s"] == session.window_s
        if ratings != [window.rating for window in session.labelled] or not same_length:
            raise _UnfitEvaluationError(f"was not made from the windows and labels that {who[0]} has now")
        values = [
            (w.span, estimates[row]) for w, row in zip(session.labelled, own, strict=True) if row in estimates
        ]
        if tracks := tracks_of(who, values):
            by_session[who] = SourceTracks(model, tracks)
    if not by_session:
        raise _UnfitEvaluationError("has no estimate for these sessions")
    name = f"{model} with the place in the stimulus" if result["context"] else model
    return PooledMeasure(estimate_rule(name, levels), by_session)


def _key(who: SessionKey, part: int, onset_s: float) -> _WindowKey:
    return *who, int(part), round(onset_s, 3)


def _by_row(held_out: Mapping[str, list[Any]], people: Sequence[str], levels: int) -> dict[int | None, float]:
    """The mean over the repeats. A guess, made where no sensor was usable, is no estimate."""
    guessed = held_out.get("guessed") or [False] * len(held_out["row"])
    folds: dict[tuple[int, str], int] = {}
    found: dict[int | None, list[float]] = {}
    names = "row", "repeat", "fold", "estimate"
    for row, repeat, fold, estimate, guess in zip(*(held_out[name] for name in names), guessed, strict=True):
        if folds.setdefault((repeat, people[row]), fold) != fold:
            raise _UnfitEvaluationError(f"has {people[row]} in more than one fold, so also in the training")
        if not guess and estimate is not None:
            found.setdefault(row, []).append(min(max(estimate, 1), levels))
    return {row: float(np.mean(its)) for row, its in found.items()}
