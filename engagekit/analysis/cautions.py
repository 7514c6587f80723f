"""What a study's label gives away, and what a reader of its scores must therefore be told."""

from collections.abc import Iterable, Iterator

import numpy as np

from engagekit.analysis.examples import groups_of, viewings_in_order
from engagekit.analysis.folds import Split
from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.core.text import counted
from engagekit.sync.windows import Windows
from engagekit.sync.windows.windows import rows_by

_READ_THE_STIMULUS = ("context", "peer")


def is_condition(windows: Windows) -> bool:
    """Then the stimulus, its length and the place in it can name the class, so no sensor model gets them."""
    return windows.label is not None and windows.label.kind == "factor"


def is_fixed_per_person(windows: Windows) -> bool:
    """A group between people, or a form that each answered once."""
    ratings = windows.columns["rating"]
    people = groups_of(windows.columns, ["participant"])
    return windows.label is not None and all(len(set(ratings[rows]) - {0}) < 2 for rows in people)


def check_held_out_videos(windows: Windows, split: Split) -> None:
    if not (windows.label and is_condition(windows)):
        return
    ratings = windows.columns["rating"]
    if any(set(ratings[fit.test]) - set(ratings[fit.train]) for fit in split.fits):
        raise InputError(
            f"Holding out videos leaves a class of {windows.label.source} with nothing to train on, since "
            "the condition goes with the stimulus. Leave out --hold-out-videos."
        )


def label_notes(windows: Windows, normalise: str, models: Iterable[str]) -> Iterator[str]:
    if (label := windows.label) is None:
        return
    if is_condition(windows):
        yield (
            f"The label is the condition {label.source}, which the stimulus and the place in it can give "
            "away. So no sensor model is told them, and context is no reference. Sensors may still follow "
            "what else differs between the conditions, such as movement, speech or light."
        )
        if readers := [name for name in models if name in _READ_THE_STIMULUS]:
            yield f"The scores of {' and '.join(readers)} come from the design, and say nothing about people."
        if _in_one_order(windows):
            yield "Everyone had the conditions in the same order, so a sensor that drifts can follow them."
    if label.kind == "key":
        yield (
            "The low windows are inferred: nobody pressed near them, which misses any lapse that went "
            "unnoticed. The high ones may hold the movement of pressing, unless lead_s leaves it out."
        )
    if is_fixed_per_person(windows):
        yield (
            "Each person has only one class, so within-person r means nothing and telling people apart is "
            "all that can be shown. A constant is trained on more people of the other class and does worse "
            "than chance, so random is a reference too."
        )
    if normalise == "baseline" and (count := int(_at_rest(windows).sum())):
        yield (
            f"{counted(count, 'labelled window')} lie in the very rest that is subtracted, so they come out "
            "near 0 and are too easy to tell from the others. Give that level under the label's `ignore`, "
            "or evaluate without --normalise baseline."
        )


def _in_one_order(windows: Windows) -> bool:
    """Whether the classes of all sessions follow one sequence, which has a change in it."""
    columns = windows.columns
    orders: dict[object, list[int]] = {}
    for rows in viewings_in_order(columns):
        whose = columns["participant"][rows[0]], columns.get("session", columns["participant"])[rows[0]]
        orders.setdefault(whose, []).extend(rating for rating in columns["rating"][rows].tolist() if rating)
    changes = [tuple(r for n, r in enumerate(o) if not n or r != o[n - 1]) for o in orders.values()]
    longest = max(changes, key=len)
    return len(longest) > 1 and all(longest[: len(each)] == each for each in changes)


def _at_rest(windows: Windows) -> Array:
    """Which labelled windows overlap a baseline window."""
    overlaps, names = np.zeros(len(windows), bool), ("participant", "session", "part")
    if (rest := windows.baseline) and "onset_s" in rest.columns and "onset_s" in windows.columns:
        own = rows_by(windows.columns, names)
        for key, resting in rows_by(rest.columns, names).items():
            if (rows := own.get(key)) is not None:
                apart_s = np.abs(windows.columns["onset_s"][rows, None] - rest.columns["onset_s"][resting])
                overlaps[rows] = (apart_s < windows.window_s / 2).any(1)
    return np.asarray(overlaps & (windows.columns["rating"] > 0))
