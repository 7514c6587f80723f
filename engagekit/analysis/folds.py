"""Splitting by person. Nobody is ever on both sides of a split."""

import re
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.core.text import in_natural_order

Indices: TypeAlias = NDArray[np.intp]

PAPER_FOLDS = ((1, 2, 3, 10), (4, 5, 7, 9), (6, 8, 11, 12), (13, 14, 15, 16))
"""The test participants of EduGage's four folds."""
_VIDEO_GROUPS = 4
"""Each multiplies the number of fits. Four leave three quarters of the videos to train on."""


@dataclass(frozen=True, slots=True, eq=False)
class Fold:
    people: tuple[str, ...]
    """Who is tested."""
    train: Indices
    test: Indices

    def among(self, rows: Indices) -> "Fold":
        """A fold that was made of only these ``rows``, with their numbers in the whole data."""
        return Fold(self.people, rows[self.train], rows[self.test])


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    """One division of the rows, in which each is tested once."""

    seed: int
    folds: list[Fold]
    """By people. Scores are averaged over these."""
    fits: list[Fold]
    """What models are fitted to: the folds, or each fold's part in each group of videos."""
    videos: tuple[tuple[str, ...], ...] = ()
    """Those groups, if videos are held out."""


def without_test_videos(split: Split, videos: Array) -> Split:
    """The split with a fit for each fold and group of videos, trained on other people's other videos."""
    used = videos[np.concatenate([fold.test for fold in split.folds])]
    names = in_natural_order(np.unique(used))
    if "" in names or len(names) < 2:
        found = f"{(used == '').sum()} of them name none" if "" in names else f"all are from {names[0]}"
        raise InputError(
            f"--hold-out-videos needs rated windows from at least two videos, each with its video's name, "
            f"but {found}. Leave the option out, or fill in the column video."
        )
    groups = tuple(map(tuple, _dealt(names, min(len(names), _VIDEO_GROUPS), split.seed)))
    fits = []
    for fold, group in product(split.folds, groups):
        test = fold.test[np.isin(videos[fold.test], group)]
        train = fold.train[~np.isin(videos[fold.train], videos[test])]
        if not len(train):
            raise InputError(
                f"With {', '.join(fold.people)} and the videos {', '.join(group)} held out, nothing is left "
                "to train on. Use more folds, or leave out --hold-out-videos."
            )
        if len(test):
            fits.append(Fold(fold.people, train, test))
    return Split(split.seed, split.folds, fits, groups)


def make_folds(people: ArrayLike, scheme: str | int, seed: int = 0) -> list[Fold]:
    """Folds over rows, given each row's person. ``scheme`` is ``paper``, ``lopo`` or a number of folds."""
    ids = np.asarray(people).astype(str)
    names = in_natural_order(np.unique(ids))
    if len(names) < 2:
        raise InputError(
            "Scoring on unseen people needs labels from at least two participants, and there are labels from "
            f"{'only ' + names[0] if names else 'none'}. Cut several people's recordings into one file. If "
            "it holds several, tell them apart with `engagekit windows --participant REGEX`."
        )
    choice = str(scheme).strip().lower()
    if choice == "paper":
        groups = _paper_groups(names)
    elif choice == "lopo":
        groups = [[name] for name in names]
    elif choice.isdecimal() and 2 <= int(choice) <= len(names):
        groups = _dealt(names, int(choice), seed)
    else:
        raise InputError(
            f"--folds {scheme} is not possible. Give paper, lopo, or a number from 2 to {len(names)} "
            "(the number of participants)."
        )
    tested = [np.isin(ids, group) for group in groups]
    return [
        Fold(tuple(group), np.flatnonzero(~test), np.flatnonzero(test))
        for group, test in zip(groups, tested, strict=True)
    ]


def inner_folds(people: ArrayLike, count: int, seed: int = 0) -> list[Fold]:
    """Up to ``count`` splits of a training set, whose ``test`` rows are validation people."""
    available = len(np.unique(np.asarray(people).astype(str)))
    if available < 2:
        raise InputError(
            "Networks, history+NAME and ablations keep some training participants apart for validation, so "
            "they need at least two to train on. Add participants, use more folds, or evaluate ridge alone."
        )
    return make_folds(people, min(count, available), seed)


def _dealt(names: list[str], count: int, seed: int) -> list[list[str]]:
    """Shuffled, and dealt into ``count`` groups."""
    shuffled = np.random.default_rng(seed).permutation(names)
    return [in_natural_order(shuffled[first::count]) for first in range(count)]


def _paper_groups(names: list[str]) -> list[list[str]]:
    fold_of = {number: k for k, fold in enumerate(PAPER_FOLDS) for number in fold}
    groups: list[list[str]] = [[] for _ in PAPER_FOLDS]
    for name in names:
        number = re.fullmatch(r"[Pp]?(\d+)", name)
        if not number or int(number[1]) not in fold_of:
            raise InputError(
                f"The paper's folds are for participants P1 to P16, and {name!r} is not one of them. "
                "Use --folds lopo or a number of folds."
            )
        groups[fold_of[int(number[1])]].append(name)
    if sum(map(bool, groups)) < 2:
        raise InputError(
            f"{', '.join(names)} are all in one of the paper's folds, which leaves nobody to train on. "
            "Use --folds lopo."
        )
    return [group for group in groups if group]
