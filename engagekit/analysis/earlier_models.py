"""Giving a model of the first features version what it was trained on, from today's windows.

Such a model knows each stream as it was recorded. Windows now have standard names, labels and units, and
hold beat intervals at another rate, so the signal is taken back to what the model knows.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engagekit.analysis.features.versions import changed_since_first
from engagekit.analysis.models import Examples, Model
from engagekit.core.catalog import signal_title
from engagekit.core.streams import Array, Channel, StreamInfo
from engagekit.sync.channels.bridges import SOURCES
from engagekit.sync.channels.labels import is_unlabelled, standard_labels
from engagekit.sync.channels.units import conversion_from
from engagekit.sync.windows import Modality, Signal
from engagekit.sync.windows.grid import to_grid

_POOLED_SOURCES = {source for by_kind in SOURCES.values() for source in by_kind.values()}
_USUAL_SPREADS = 2.0
"""Interquartile ranges from the training median, within which nearly all that the model learned from lies."""
_OTHER_SCALE_SPREADS = 4.0


@dataclass(frozen=True)
class _AsRecorded:
    """Today's signal in the channels, units and rate of ``trained``, converted as it is read."""

    signal: Signal
    trained: Modality
    rows: Sequence[int | None]
    window_s: float

    def whole(self) -> Array:
        return self.take(np.arange(len(self.signal.present)))

    def take(self, rows: Array) -> Array:
        data, now = self.signal.read(rows), self.signal.modality
        channels = np.full((len(rows), len(self.rows), data.shape[2]), np.nan, np.float32)
        for channel, (row, unit) in enumerate(zip(self.rows, self.trained.units, strict=True)):
            if row is not None:
                channels[:, channel] = _in_unit(data[:, row], now.units[row], unit, now.kind)
        if now.rate_hz == self.trained.rate_hz:
            return channels
        times_s, count = np.arange(data.shape[2]) / now.rate_hz, self.trained.samples(self.window_s)
        grids = [to_grid(times_s, one.T, 0, count, self.trained.rate_hz, smooth=False) for one in channels]
        return np.array(grids, np.float32).reshape(len(rows), len(self.rows), count)


def _in_unit(values: Array, unit: str, wanted: str, kind: str) -> Array:
    """Undo the conversion that reading makes from ``wanted``."""
    conversion = conversion_from(wanted, kind)
    if conversion is None or conversion.unit != unit or wanted == unit:
        return values
    if conversion.inverse:
        return conversion.apply(values)
    return np.asarray((values - conversion.offset) / conversion.factor)


def _rows_for(trained: Modality, now: Modality) -> list[int | None]:
    """The row that each trained channel has now. A spare input has none."""
    recorded = tuple(map(Channel, trained.channels, trained.units))
    if len(recorded) == len(now.channels) and (len(recorded) == 1 or all(map(is_unlabelled, recorded))):
        return list(range(len(recorded)))
    standard = standard_labels(now.kind, recorded, StreamInfo(trained.source, trained.kind, recorded))
    row_of = {label.lower(): row for row, label in enumerate(now.channels)}
    return [
        row_of.get(label.lower(), row_of.get(other.lower()))
        for label, other in zip(trained.channels, standard, strict=True)
    ]


def _successor(trained: Modality, signals: Iterable[Signal]) -> Signal | None:
    """The signal of the same stream; or else, for a bridge's stream, of the one sensor that fits it."""
    fitting = []
    for signal in signals:
        found = sum(row is not None for row in _rows_for(trained, signal.modality))
        if found >= min(len(trained.channels), len(signal.channels)):
            fitting.append(signal)
    for signal in fitting:
        if signal.source == trained.source:
            return signal
    if trained.source in _POOLED_SOURCES or signal_title(trained.source) != trained.source:  # one of our own
        return None
    parts = [signal for signal in fitting if signal.source == f"{trained.source}_{signal.modality.kind}"]
    pooled = [one for one in fitting if one.source in _POOLED_SOURCES and one.modality.kind == trained.kind]
    return max(parts, key=lambda part: len(part.channels), default=pooled[0] if len(pooled) == 1 else None)


def signals_as_trained(
    modalities: Iterable[Modality], signals: Mapping[str, Signal], window_s: float
) -> dict[str, Signal]:
    """Those of the model's modalities whose streams are among ``signals``, under the model's names."""
    found = {}
    for trained in modalities:
        namesake = signals.get(trained.name)
        if namesake and namesake.modality == trained:
            found[trained.name] = namesake
        elif signal := _successor(trained, signals.values()):
            values = _AsRecorded(signal, trained, _rows_for(trained, signal.modality), window_s)
            found[trained.name] = replace(signal, modality=trained, values=values)
    return found


def conversion_notes(signals: Mapping[str, Signal]) -> Iterator[str]:
    """A sentence for each that :func:`signals_as_trained` had to convert."""
    for name, signal in signals.items():
        if isinstance(signal.values, _AsRecorded):
            now = signal.values.signal
            same = "" if now.source == signal.source else f" Check that {now.source} is the same sensor."
            yield (
                f"The windows' {now.modality.name} was given to the model as its {name}, in the channels, "
                f"units and rate that it was trained on.{same}"
            )


def hold_to_training_range(model: Model, examples: Examples, names: Mapping[str, Sequence[str]]) -> None:
    """Keep the model from extrapolating on features that are no longer measured as it learned them.

    Such a value is held to the usual range. That goes for all features of a stream that gave no unit, since
    reading may now have inferred one. If most of a window's are far out, the signal is on another scale,
    and those that left the range count as unknown.
    """
    for name, (centre, spread) in model.feature_scalers(examples).items():
        modality, features = examples.modalities[name], examples.inputs[name].features
        doubtful = np.full(len(centre), bool(modality.source) and not any(modality.units))
        doubtful[: len(names[name])] |= np.array([changed_since_first(modality, n) for n in names[name]])
        held = features.clip(centre - _USUAL_SPREADS * spread, centre + _USUAL_SPREADS * spread)
        far_out = (np.abs(features - centre) > _OTHER_SCALE_SPREADS * spread).sum(axis=1)
        other_scale = far_out > np.isfinite(features).sum(axis=1) / 2
        held[other_scale[:, None] & (held != features)] = np.nan
        features[:, doubtful] = held[:, doubtful]
