"""Samples from a folder of frame tables, in either of two layouts.

With annotations, ``<participant>/<session>.csv`` holds a whole session, which is cut here. Without, each
``<participant>/<session>/<name>.csv`` is one sample with its labels in the last three columns, as in the
OPEN dataset.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engagekit.analysis.vision.annotations import LABELS, Annotations, Track, merge, not_engaged
from engagekit.analysis.vision.cells import choose, codes, files_in, texts
from engagekit.analysis.vision.face.reading import TABLE_ENDINGS, UNTIMED_HZ, Frames, read_frames
from engagekit.analysis.vision.open.samples import (
    FEATURE_SETS,
    LabelledSamples,
    Sampling,
    Series,
    Span,
    feature_values,
    label_of,
    regular_series,
    spans_of,
)
from engagekit.core.errors import InputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array
from engagekit.core.tables import read_table


class _Sample(NamedTuple):
    participant: str
    run: object
    """Samples with the same run, one after the other, touch in time."""
    span: Span
    series: Array | None
    source: str


def read_renames(path: Path) -> dict[str, str]:
    """A table of ``from`` and ``to``: headings, and label codes written as ``affect=0``."""
    table = read_table(path, required=["from", "to"], text=True)
    return dict(zip(texts(table, "from", path), texts(table, "to", path), strict=True))


def _label_column(frames: Frames, component: str, rename: Mapping[str, str]) -> Array:
    if component in frames.table:
        spelled = frames.table[component].map(lambda cell: f"{cell:g}" if isinstance(cell, float) else cell)
        words = spelled.map(lambda cell: rename.get(f"{component}={cell}", cell))
        return codes(words.to_frame(), component, LABELS[component], frames.where)
    for name in frames.table.select_dtypes(exclude="number").columns[-3:]:
        with suppress(InputError):
            return codes(frames.table, name, LABELS[component], frames.where)
    raise InputError(
        f"{frames.where} has no column of {component} labels ({', '.join(LABELS[component])}). Give "
        "the labels with --annotations, or say with --rename which columns and codes hold them."
    )


def _from_sample_files(
    paths: Sequence[Path], root: Path, sampling: Sampling, features: str, rename: Mapping[str, str]
) -> Iterator[list[_Sample]]:
    hidden = 0  # samples so far with a Not-Visible second: each one ends a run
    for path in paths:
        frames = read_frames(path, rename)
        track = Track(*(_label_column(frames, component, rename) for component in ("behaviour", "affect")))
        if not track.visible.all():
            hidden += 1
            yield []
            continue
        times_s = frames.times_s - frames.times_s[0]
        length_s = times_s[-1] + (np.median(np.diff(times_s)) if len(times_s) > 1 else 1 / UNTIMED_HZ)
        if sampling.seconds and abs(length_s - sampling.seconds) > 0.5:
            raise InputError(
                f"{path} is a sample of {length_s:.3g} s, not {sampling.seconds} s. Set --seconds to the "
                "samples' length (0 if it varies), or give --annotations to cut whole sessions."
            )
        end_s = sampling.seconds or max(length_s, 1 / sampling.fps)
        span = Span(0, end_s, *label_of(track, 0, len(times_s), sampling.strategy))
        series = regular_series(times_s, feature_values(frames, features), 0, end_s, sampling.fps)
        yield [_Sample(path.relative_to(root).parts[0], (path.parent, hidden), span, series, frames.source)]


def _from_session(
    path: Path, participant: str, track: Track, sampling: Sampling, features: str, rename: Mapping[str, str]
) -> list[_Sample]:
    frames = read_frames(path, rename)
    times_s, values = frames.times_s, feature_values(frames, features)
    samples, run_start_s, last_end_s = [], 0.0, 0.0
    for span in spans_of(track, sampling):
        if span.start_s != last_end_s:
            run_start_s = span.start_s
        last_end_s = span.end_s
        series = regular_series(times_s, values, span.start_s, span.end_s, sampling.fps)
        samples.append(_Sample(participant, (path, run_start_s), span, series, frames.source))
    return samples


def _join(paths: Sequence[Path], annotations: Annotations) -> tuple[list[tuple[Path, str, Track]], list[str]]:
    tables: dict[tuple[str, ...], Path] = {}
    for path in paths:
        ending = next(ending for ending in TABLE_ENDINGS if path.name.lower().endswith(ending))
        key = path.parent.name.casefold(), path.name[: -len(ending)].casefold()
        if (other := tables.setdefault(key, path)) != path:
            raise InputError(f"{other} and {path} are the same participant and session. Remove one.")
    joined, notes = [], []
    for (participant, session), track in merge(annotations).items():
        if table := tables.pop((participant.casefold(), session.casefold()), None):
            joined.append((table, table.parent.name, track))
        else:
            notes.append(
                f"There is no frame table {participant}/{session}.csv for that session's annotations."
            )
    if not joined:
        raise InputError(f"{notes[0]} Name the tables <participant>/<session>.csv, as in the annotations.")
    return joined, notes + [f"{path} has no annotations." for path in tables.values()]


def load_samples(
    root: Path,
    annotations: Annotations | None = None,
    sampling: Sampling | None = None,
    features: str = "eg-hp-va",
    *,
    rename: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> LabelledSamples:
    """With ``annotations`` the tables under ``root`` are whole sessions; without, each is one sample."""
    sampling, rename = sampling or Sampling(), rename or {}
    features = choose(features, FEATURE_SETS, "The feature set")
    paths = files_in(root, TABLE_ENDINGS, "frame tables")
    notes: list[str] = []
    batches: Iterator[list[_Sample]]
    if annotations:
        joined, notes = _join([path.resolve() for path in paths], annotations)
        count, batches = len(joined), (_from_session(*each, sampling, features, rename) for each in joined)
    else:
        if not (paths := [path for path in paths if len(path.relative_to(root).parts) > 1]):
            raise InputError(f"{root} must hold a folder for each participant, with their tables inside.")
        count, batches = len(paths), _from_sample_files(paths, root, sampling, features, rename)
    found: list[_Sample] = []
    for done, batch in enumerate(batches):
        progress(done, count, "Reading frame tables")
        found += batch
    if len({sample.source for sample in found}) > 1:
        raise InputError(
            f"{root} mixes tables from OpenFace and engagekit, whose values differ. Use one kind."
        )
    kept = np.flatnonzero([sample.series is not None for sample in found])
    if not len(kept):
        raise InputError(
            f"No sample is left: of {len(found)} with visible labels, none has a face in most frames. Check "
            "that the annotations count seconds from the start of the video, or try shorter samples."
        )
    behaviour, affect = np.array([(sample.span.behaviour, sample.span.affect) for sample in found]).T
    follows = [sample.run == after.run for sample, after in pairwise(found)]
    next_label = np.append(np.where(follows, not_engaged(behaviour, affect)[1:], -1), -1)
    return LabelledSamples(
        Series.of([sample.series for sample in found if sample.series is not None]),
        np.array([sample.participant for sample in found])[kept],
        behaviour[kept],
        affect[kept],
        next_label[kept],
        sampling,
        features,
        found[0].source,
        len(found) - len(kept),
        tuple(notes),
    )
