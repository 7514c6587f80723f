"""HELP annotations: each second's behaviour and affect, as written by one or more annotators.

A file has the columns participant, session, annotator, second, behaviour and affect. A row holds until
that annotator's next, so it is enough to list the changes and the last second.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from engagekit.analysis.vision.cells import check_version, codes, files_in, numbers, texts
from engagekit.core.errors import InputError
from engagekit.core.register import ANNOTATIONS, output
from engagekit.core.streams import Array
from engagekit.core.tables import read_table, write_table
from engagekit.core.text import in_natural_order

BEHAVIOURS = ("On-Task", "Off-Task")
AFFECTS = ("Bored", "Calm/Satisfied", "Confused/Frustrated", "Motivated/Excited")
ENGAGEMENTS = ("Engaged", "Not-Engaged")
NOT_VISIBLE = "Not-Visible"
LABELS = {
    "behaviour": (*BEHAVIOURS, NOT_VISIBLE),
    "affect": (*AFFECTS, NOT_VISIBLE),
    "engagement": (*ENGAGEMENTS, NOT_VISIBLE),
}
"""A label is held as its position here."""
OFF_TASK, BORED, UNRATED = 1, 0, -1
FORMAT_VERSION = 1
MAX_SECONDS = 24 * 3600
_WHO = ["participant", "session", "annotator"]


class Mark(NamedTuple):
    """The state from this second until the next mark."""

    second: int
    behaviour: str
    affect: str


class SessionKey(NamedTuple):
    participant: str
    session: str


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    """A label for each second from 0; ``UNRATED`` before an annotator's first row."""

    behaviour: Array
    affect: Array

    @property
    def visible(self) -> Array:
        rated = self.behaviour != UNRATED
        return np.asarray(rated & (self.behaviour < len(BEHAVIOURS)) & (self.affect < len(AFFECTS)))

    @property
    def engagement(self) -> Array:
        unseen = np.where(self.behaviour == UNRATED, UNRATED, len(ENGAGEMENTS))
        return np.where(self.visible, not_engaged(self.behaviour, self.affect), unseen)

    @property
    def state(self) -> Array:
        """Behaviour and affect as one of eight states; -1 where either is not visible."""
        return np.where(self.visible, self.behaviour * len(AFFECTS) + self.affect, -1)


Annotations = Mapping[SessionKey, Mapping[str, Track]]
"""Each session's tracks by annotator, first annotator first."""


def not_engaged(behaviour: Array, affect: Array) -> Array:
    """The HELP rule: Off-Task, or On-Task and Bored."""
    return np.asarray((behaviour == OFF_TASK) | (affect == BORED))


def equal_runs(labels: Array) -> list[tuple[int, int]]:
    """The start and the end of each stretch of equal labels."""
    edges = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]
    return list(pairwise(edges)) if len(labels) else []


def majority(votes: Array) -> Array:
    """The commonest label in each row, ignoring ``UNRATED``. A tie goes to the one that comes first."""
    labels = range(votes.max(initial=0) + 1)
    tallies = np.stack([(votes == label).sum(axis=1) for label in labels], axis=1)
    # For each vote, how many votes in its row are the same.
    support = np.where(votes == UNRATED, 0, np.take_along_axis(tallies, np.maximum(votes, 0), axis=1))
    return np.asarray(votes[np.arange(len(votes)), support.argmax(axis=1)])


def side_by_side(labels: Sequence[Array]) -> Array:
    """(seconds, annotators), ``UNRATED`` after an annotator's last second."""
    table = np.full((max(map(len, labels)), len(labels)), UNRATED, np.int8)
    for column, own in enumerate(labels):
        table[: len(own), column] = own
    return table


def merge(annotations: Annotations) -> dict[SessionKey, Track]:
    """One track per session: the majority for each second and component."""
    return {
        key: Track(
            majority(side_by_side([track.behaviour for track in tracks.values()])),
            majority(side_by_side([track.affect for track in tracks.values()])),
        )
        for key, tracks in annotations.items()
    }


def _read_rows(path: Path) -> pd.DataFrame:
    table = read_table(
        path, required=[*_WHO, "second", "behaviour", "affect"], text=_WHO, aliases={"behavior": "behaviour"}
    )
    check_version(table, FORMAT_VERSION, path)
    return pd.DataFrame(
        {name: texts(table, name, path) for name in _WHO}
        | {
            "second": numbers(table, "second", path, 0, MAX_SECONDS, whole=True).astype(int),
            "file": str(path),
        }
        | {name: codes(table, name, LABELS[name], path) for name in ("behaviour", "affect")}
    )


def _track(rows: pd.DataFrame) -> Track:
    rows = rows.drop_duplicates(["second", "behaviour", "affect"]).sort_values("second")
    if len(twice := rows[rows.duplicated("second", keep=False)]):
        row = twice.iloc[0]
        raise InputError(
            f"{' and '.join(twice.file.unique())}: {row.annotator} gives second {row.second} of "
            f"{row.participant}, session {row.session}, two different labels. Keep one."
        )
    # Each second takes the last row up to it. With none so far, that is the UNRATED put in front.
    rows_so_far = np.searchsorted(rows.second, np.arange(rows.second.max() + 1), side="right")
    behaviour, affect = (np.append(UNRATED, rows[name]).astype(np.int8) for name in ("behaviour", "affect"))
    return Track(behaviour[rows_so_far], affect[rows_so_far])


def read_annotations(paths: Iterable[Path]) -> Annotations:
    """Read CSV files, or folders of them. Annotators are ordered by name."""
    files = [file for path in paths for file in files_in(path, (".csv",), "annotation files")]
    rows = pd.concat(map(_read_rows, files))
    if rows.empty:
        raise InputError(f"{files[0]} has no rows. Give annotations with at least one second.")
    annotations = {}
    for key, session in rows.groupby(_WHO[:2]):
        by_annotator = dict(iter(session.groupby("annotator")))
        annotations[SessionKey(*key)] = {a: _track(by_annotator[a]) for a in in_natural_order(by_annotator)}
    return annotations


def read_marks(path: Path) -> list[Mark]:
    """The changes of state in a file with one annotator's work on one session."""
    tracks = [track for session in read_annotations([path]).values() for track in session.values()]
    if len(tracks) > 1:
        raise InputError(f"{path} holds {len(tracks)} sessions or annotators. Choose a file with one.")
    behaviour, affect = tracks[0].behaviour, tracks[0].affect
    return [
        Mark(start, LABELS["behaviour"][behaviour[start]], LABELS["affect"][affect[start]])
        for start, _ in equal_runs(behaviour * len(LABELS["affect"]) + affect)
    ]


def _table_of(annotations: Annotations) -> pd.DataFrame:
    """A row per second, with the engagement that follows from it."""
    tables = [
        pd.DataFrame(
            {**key._asdict(), "annotator": annotator, "second": np.arange(len(track.behaviour))}
            | {name: np.array(labels)[getattr(track, name)] for name, labels in LABELS.items()}
            | {"format_version": FORMAT_VERSION}
        )
        for key, tracks in annotations.items()
        for annotator, track in tracks.items()
    ]
    return pd.concat(tables)


def write_merged(sources: Sequence[Path], out: Path, *, force: bool = False) -> int:
    """Write the majority of the annotators in ``sources`` as one track. Returns how many seconds it has."""
    if any(out.resolve().is_relative_to(source.resolve()) for source in sources):
        raise InputError(f"{out} would later be read as one more annotator. Write it somewhere else.")
    merged = merge(read_annotations(sources))
    with output(out, ANNOTATIONS, sources, force=force) as draft:
        draft.participants = {key.participant for key in merged}
        write_table(_table_of({key: {"majority": track} for key, track in merged.items()}), draft.path)
    return sum(len(track.affect) for track in merged.values())


def write_annotations(
    path: Path,
    marks: Iterable[Mark],
    duration_s: float,
    *,
    participant: str,
    session: str,
    annotator: str,
    sources: Sequence[Path] = (),
) -> None:
    """Save one annotator's marks over the file that they came from. Before the first, all is Not-Visible."""
    seconds = max(1, math.ceil(duration_s))
    track = Track(np.full(seconds, len(BEHAVIOURS), np.int8), np.full(seconds, len(AFFECTS), np.int8))
    for second, behaviour, affect in sorted(marks, key=lambda mark: mark.second):
        track.behaviour[max(0, second) :] = LABELS["behaviour"].index(behaviour)
        track.affect[max(0, second) :] = LABELS["affect"].index(affect)
    with output(path, ANNOTATIONS, sources, opened=True) as draft:
        draft.participants = {participant} if participant else None
        write_table(_table_of({SessionKey(participant, session): {annotator: track}}), draft.path)
