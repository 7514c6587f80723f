"""From windows to what models are given. Evaluation, saved models and the live estimate all come this way."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engagekit.analysis.baseline import has_values, required_baseline, resting_values, subtract
from engagekit.analysis.columns import are_tiles, numbers_in, texts_in
from engagekit.analysis.folds import Indices
from engagekit.analysis.models import Batch, Encoded, Examples, Model
from engagekit.analysis.models.base import READY_FEATURES
from engagekit.analysis.models.scaling import fit_standard, standardise
from engagekit.core.errors import InputError
from engagekit.core.labels import PRESSED
from engagekit.core.progress import Progress, no_progress
from engagekit.core.step_keys import parse_step_key
from engagekit.core.streams import Array
from engagekit.sync.windows import Modality, Signal, Windows
from engagekit.sync.windows.signals import check_counted_from_one
from engagekit.sync.windows.store import batches
from engagekit.sync.windows.windows import rows_by

NORMALISATIONS = {
    "none": (),
    "participant": ("participant",),
    "session": ("participant", "session"),
    "baseline": (),
}
"""The columns within which each z-scores the windows. Those without any need no later window."""


def choose_modalities(windows: Windows, wanted: Iterable[str] | None) -> list[str]:
    """Those asked for (by default all) that are usable in some window, in the file's order."""
    names = windows.chosen(wanted or None)
    return [name for name in windows.modalities if name in names and windows.signals[name].present.any()]


def categories_of(windows: Windows) -> tuple[str, ...]:
    """The names of the classes, if there are three or more and they have no order."""
    return windows.label.categories if windows.label else ()


def make_examples(
    windows: Windows,
    models: Sequence[Model],
    modalities: Sequence[str],
    *,
    normalise: str = "none",
    context: bool = True,
    feature_names: Mapping[str, Sequence[str]] | None = None,
    progress: Progress = no_progress,
) -> list[Examples]:
    """Every window as each model sees it. ``feature_names`` are a saved model's, by modality."""
    if normalise not in NORMALISATIONS:
        raise InputError(f"--normalise is one of {', '.join(NORMALISATIONS)}, not {normalise!r}.")
    columns, count = windows.columns, len(windows)
    unknown = np.full((count, 4), np.nan)
    plain = Examples(
        people=columns["participant"].astype(str),
        ratings=columns["rating"].astype(np.int64),
        levels=windows.rating_levels,
        high_from=windows.high_from,
        videos=columns.get("video", np.full(count, "")).astype(str),
        positions_s=numbers_in(columns, "video_position_s"),
        context=context_of(columns, windows.window_s) if context else unknown,
        earlier=unknown,
        categories=categories_of(windows),
    )
    results = [
        replace(
            plain,
            earlier=earlier_ratings(columns) if model.forecast else unknown,
            modalities={},
            inputs={},
            present={},
        )
        for model in models
    ]
    if windows.label and any(
        m.forecast and not r.follows_a_rating.any() for m, r in zip(models, results, strict=True)
    ):
        raise InputError(
            f"last and history forecast the answer to a probe from earlier answers in the same stimulus, and "
            f"the label {windows.label.source} has none. Leave them out."
        )
    readers = [(model, result) for model, result in zip(models, results, strict=True) if model.uses_sensors]
    if readers and not modalities:
        raise InputError(
            f"{windows.path or 'The windows'} has no usable signal, so only sensor-free models can run. "
            "`engagekit report` says why windows are unusable."
        )
    rest = required_baseline(windows) if readers and normalise == "baseline" else None
    groups = groups_of(columns, NORMALISATIONS[normalise])
    for done, name in enumerate(modalities if readers else ()):
        progress(done, len(modalities), f"Reading {name}")
        signal = windows.signals[name]
        wanted = feature_names[name] if feature_names else None
        encodings = _encode(signal, windows, [model for model, _ in readers], wanted)
        for (model, result), encoded in zip(readers, encodings, strict=True):
            _normalise(encoded.features, groups)
            if encoded.series is not None and not model.standardises_series:
                _normalise(encoded.series, groups)
            result.modalities[name], result.inputs[name] = signal.modality, encoded
            result.present[name] = signal.present & has_values(encoded)
    if rest is not None:
        _subtract_baselines(windows, rest, readers, feature_names, progress)
    return results


def _subtract_baselines(
    windows: Windows,
    rest: Windows,
    readers: Sequence[tuple[Model, Examples]],
    feature_names: Mapping[str, Sequence[str]] | None,
    progress: Progress,
) -> None:
    models, modalities = [model for model, _ in readers], readers[0][1].modalities
    rest = replace(
        rest, signals={name: absent(m, len(rest)) for name, m in modalities.items()} | rest.signals
    )
    at_rest = make_examples(
        rest, models, list(modalities), context=False, feature_names=feature_names, progress=progress
    )
    sessions = windows.baseline_sessions().values()
    for (model, examples), resting in zip(readers, at_rest, strict=True):
        had_signals = examples.presence().any()
        for rows, resting_rows in sessions:
            subtract(examples, rows, resting_values(model, resting, resting_rows))
        if had_signals and not examples.presence().any():
            raise InputError(
                f"No baseline in {windows.path or 'these windows'} gives a value of {', '.join(modalities)} "
                "to subtract: the signals were unusable then, or --embeddings lacks the baseline's windows. "
                "Choose other modalities, or train and evaluate without --normalise baseline."
            )


def _encode(
    signal: Signal, windows: Windows, models: Sequence[Model], feature_names: Sequence[str] | None
) -> list[Encoded]:
    """Only usable windows are read, so what lies in the others cannot reach a model."""
    if signal.modality.kind == READY_FEATURES:
        return [_ready_features(signal, model) for model in models]
    usable, ids = np.flatnonzero(signal.present), windows.columns["window_id"]
    results: list[Encoded] = []
    for part in batches(len(usable), signal.modality, windows.window_s):
        rows = usable[part]
        data = signal.read(rows)
        data = np.where(np.isfinite(data), data, np.float32("nan"))
        batch = Batch(signal.modality, data, ids[rows], windows.window_s, feature_names)
        encodings = [model.encode(batch) for model in models]
        results = results or [_all_missing(encoded, len(windows)) for encoded in encodings]
        for whole, encoded in zip(results, encodings, strict=True):
            whole.features[rows] = encoded.features
            if whole.series is not None:
                whole.series[rows] = encoded.series
            if whole.checks is not None:
                whole.checks[rows] = encoded.checks
    if results:
        return results
    # With no usable window, an empty one shows each model's shapes.
    shape = 1, len(signal.channels), signal.modality.samples(windows.window_s)
    data = np.full(shape, np.nan, np.float32)
    nothing = Batch(signal.modality, data, np.array([""]), windows.window_s, feature_names)
    return [_all_missing(model.encode(nothing), len(windows)) for model in models]


def _ready_features(signal: Signal, model: Model) -> Encoded:
    if not model.uses_features:
        raise InputError(
            "A table has no samples, which one of these models reads. Give it the windows, or choose "
            "models that use our features, such as ridge, forest or gated."
        )
    values = signal.data[:, :, 0]
    return Encoded(np.where(np.isfinite(values), values, np.nan), names=signal.modality.channels)


def _all_missing(sample: Encoded, count: int) -> Encoded:
    """``count`` rows of NaN, shaped like those of ``sample``."""
    series, checks = sample.series, sample.checks
    return Encoded(
        np.full((count, sample.features.shape[1]), np.nan),
        None if series is None else np.full((count, *series.shape[1:]), np.nan, series.dtype),
        sample.names,
        None if checks is None else np.full((count, checks.shape[1]), np.nan),
    )


def _normalise(values: Array, groups: Sequence[Indices]) -> None:
    for rows in groups:
        values[rows] = standardise(values[rows], fit_standard(values[rows]))


def groups_of(columns: Mapping[str, Array], names: Iterable[str]) -> list[Indices]:
    """The rows that agree in those of the columns that exist, in order of first appearance."""
    return list(rows_by(columns, names).values())


def context_of(columns: Mapping[str, Array], window_s: float) -> Array:
    """EduGage's four context values. Where a video's length is unknown, its last probe stands in.

    Pages and an activity that someone ends have no length, and so no context.
    """
    position_s, duration_s = numbers_in(columns, "video_position_s"), numbers_in(columns, "video_duration_s")
    length_s = np.where(duration_s > 0, duration_s, np.nan)
    for rows in groups_of(columns, ("participant", "session", "video")):
        if (last_s := np.fmax.reduce(position_s[rows])) > 0:
            length_s[rows] = np.nan_to_num(length_s[rows], nan=last_s)
    length_s[(texts_in(columns, "showing") != "") & ~(duration_s > 0)] = np.nan
    progress = np.clip((position_s - window_s / 2) / length_s, 0, 1)
    turn = 2 * np.pi * progress
    return np.column_stack([progress, np.sin(turn), np.cos(turn), np.minimum(window_s / length_s, 1)])


def viewings_in_order(columns: Mapping[str, Array]) -> list[Indices]:
    """The rows of each viewing, both in the order they happened. What is not known keeps the file's order."""
    part, onset_s, index, position_s = (
        np.nan_to_num(numbers_in(columns, name))
        for name in ("part", "onset_s", "probe_index", "video_position_s")
    )
    counts = np.array([parse_step_key(step).number for step in texts_in(columns, "showing")])
    ordered: list[Indices] = []
    for session in groups_of(columns, ("participant", "session")):
        videos = {"video": columns.get("video", columns["participant"])[session], "count": counts[session]}
        viewings = [session[rows] for rows in groups_of(videos, videos)]
        viewings = [v[np.lexsort((position_s[v], index[v], onset_s[v], part[v]))] for v in viewings]
        by_clock = sorted(viewings, key=lambda rows: (part[rows[0]], onset_s[rows[0]]))
        times = [(part[row], onset_s[row]) for rows in by_clock for row in rows]
        # Viewings that overlap in time were each timed from their own start, which says nothing of order.
        ordered += by_clock if times == sorted(times) else viewings
    return ordered


@dataclass(slots=True)
class _RunningMean:
    keep: float = 1.0
    """The share of their weight that earlier values keep at each new one."""
    total: float = 0.0
    weight: float = 0.0

    def add(self, value: float) -> None:
        self.total = self.keep * self.total + value
        self.weight = self.keep * self.weight + 1

    @property
    def mean(self) -> float:
        return self.total / self.weight


def earlier_ratings(columns: Mapping[str, Array]) -> Array:
    """(N, 4): the last rating in the video, a recent average, the video's mean and the session's mean.

    Only ratings given before the window count. Up to a video's first rating the row is NaN. So it is for
    tiles, whose neighbour would give away their own label, and for key presses, which are all high.
    """
    pressed = (texts_in(columns, "trigger") == "key") & (texts_in(columns, "answer") == PRESSED)
    asked = ~(are_tiles(columns) | pressed)
    result = np.full((len(columns["rating"]), 4), np.nan)
    index, before_probe_s = numbers_in(columns, "probe_index"), numbers_in(columns, "before_probe_s")
    sessions = columns.get("session", columns["participant"])
    by_session: dict[tuple[str, str], _RunningMean] = defaultdict(_RunningMean)
    for viewing in (rows[asked[rows]] for rows in viewings_in_order(columns) if asked[rows].any()):
        session = by_session[columns["participant"][viewing[0]], sessions[viewing[0]]]
        last, recent, video = 0, _RunningMean(keep=0.5), _RunningMean()
        for row, next_index in zip(viewing, [*index[viewing[1:]], -1], strict=True):
            if last:
                result[row] = last, recent.mean, video.mean, session.mean
            # Windows slid back from a probe carry its rating, which is not given until the last of them.
            before_the_answer = before_probe_s[row] > 0 or 0 <= index[row] == next_index
            if columns["rating"][row] and not before_the_answer:
                last = int(columns["rating"][row])
                for running in (recent, video, session):
                    running.add(last)
    return result


def labelled_rows(windows: Windows) -> Indices:
    if not len(rows := np.flatnonzero(windows.columns["rating"] > 0)):
        raise InputError(f"{windows.path or 'The windows'} has no rated window to learn from or to score.")
    check_counted_from_one(windows.columns["rating"], f"The ratings in {windows.path or 'these windows'}")
    return rows


def seen_modalities(examples: Examples) -> list[str]:
    """Those with data in these windows. A model must not be shown any other, having learned nothing of it."""
    seen = [name for name, present in examples.present.items() if present.any()]
    if examples.present and not seen:
        raise InputError(
            f"No training participant has a usable window of {', '.join(examples.present)}. "
            "Choose other modalities, try --features paper if ours find nothing in them, or with "
            "--embeddings check that the window ids are this file's."
        )
    return seen


def absent(modality: Modality, count: int) -> Signal:
    """A signal that is usable in no window, and so is never read."""
    return Signal(modality, np.empty(0), np.zeros(count, bool), np.zeros(count), np.full(count, ""))
