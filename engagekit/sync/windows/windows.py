"""Windows in memory or on disk, behind one type."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

import engagekit
from engagekit.core.errors import InputError
from engagekit.core.streams import Array
from engagekit.sync.windows.modalities import Modality

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = int | slice | Sequence[int] | Array
"""Window numbers in any order, or a mask."""

MAX_WINDOW_S = 3600.0
MAX_CHANNELS = 4096
MAX_WINDOW_VALUES = 2**26
"""Channels times samples in one window of one modality: 256 MB."""
MAX_WINDOWS = 5_000_000
MAX_LEVELS = 101


class UnknownModalityError(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError would quote the whole message


class Stored(Protocol):
    """An (N, C, T) array that stays on disk until it is asked for."""

    def whole(self) -> Array: ...

    def take(self, rows: Array) -> Array: ...


@dataclass(frozen=True, eq=False, repr=False)
class Signal:
    """One modality of all windows."""

    modality: Modality
    values: Array | Stored
    present: Array
    """(N,): usable by the quality rule."""
    coverage: Array
    """(N,): the share of samples with data."""
    reasons: Array
    """(N,): why a window is not present; empty where it is, or where the file does not say."""

    @property
    def rate_hz(self) -> float:
        return self.modality.rate_hz

    @property
    def channels(self) -> list[str]:
        return list(self.modality.channels)

    @property
    def units(self) -> list[str]:
        return list(self.modality.units)

    @property
    def source(self) -> str:
        return self.modality.source

    @property
    def data(self) -> Array:
        """float32 (N, C, T)."""
        return self.values if isinstance(self.values, np.ndarray) else self.values.whole()

    def read(self, rows: Rows) -> Array:
        """A copy of only these windows: (C, T) for one number, else (n, C, T)."""
        numbers = np.arange(len(self.present))[rows]
        wanted = np.atleast_1d(numbers)
        taken = self.values[wanted] if isinstance(self.values, np.ndarray) else self.values.take(wanted)
        return taken if numbers.ndim else np.asarray(taken[0])

    def __repr__(self) -> str:
        usable = f"{self.present.sum()} of {len(self.present)} present"
        return f"<Signal {self.modality.name!r}: {self.channels} at {self.rate_hz:g} Hz, {usable}>"


@dataclass(eq=False, repr=False)
class Windows:
    """N windows: a table with a row for each, and an (N, C, T) array for each modality."""

    columns: dict[str, Array]
    signals: dict[str, Signal]
    window_s: float
    rating_levels: int = 5
    high_from: int = 3
    simulated: bool = False
    provenance: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None
    notes: list[str] = field(default_factory=list)
    """What cutting left out or kept apart, a sentence each. Notes name files, so they are not stored."""

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    @property
    def modalities(self) -> list[str]:
        return list(self.signals)

    @property
    def present(self) -> Array:
        """bool (N, M), in the order of ``modalities``."""
        masks = [signal.present for signal in self.signals.values()]
        return np.array(masks, dtype=bool).reshape(len(masks), len(self)).T

    def signal(self, name: str) -> Signal:
        if name not in self.signals:
            raise UnknownModalityError(
                f"There is no modality {name!r} in {self.path or 'these windows'}. "
                f"Choose from {', '.join(self.signals) or 'nothing'}."
            )
        return self.signals[name]

    def select(self, rows: Rows = slice(None), modalities: str | Iterable[str] | None = None) -> "Windows":
        """Some windows and modalities, read into memory."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        signals = {
            name: Signal(s.modality, s.read(rows), s.present[rows], s.coverage[rows], s.reasons[rows])
            for name, s in self.chosen(modalities).items()
        }
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, signals=signals, path=None)

    def dataset(self, modalities: str | Iterable[str] | None = None) -> Any:
        """A ``torch.utils.data.Dataset``. It needs the ``train`` extra."""
        return engagekit.WindowDataset(self, modalities)  # the package supplies it, as torch is a layer above

    def save(self, path: str | Path, *, force: bool = False) -> None:
        from engagekit.sync.windows.store import save_windows

        save_windows(self, Path(path), force=force)

    def chosen(self, modalities: str | Iterable[str] | None) -> dict[str, Signal]:
        """The signals with this name or these names; all of them for None."""
        names = [modalities] if isinstance(modalities, str) else modalities
        return {name: self.signal(name) for name in (self.signals if names is None else names)}

    def __len__(self) -> int:
        return len(self.columns["window_id"])

    def __contains__(self, name: str) -> bool:
        return name in self.signals

    def __getitem__(self, name: str) -> Array:
        return self.signal(name).data

    def __repr__(self) -> str:
        people = len(set(self.columns["participant"]))
        what = f"{len(self)} of {self.window_s:g} s from {people} {'simulated ' * self.simulated}participants"
        return f"<Windows: {what}; {', '.join(self.signals)}>"


def check_length(seconds: float, what: str = "A window") -> None:
    if not 0 < seconds <= MAX_WINDOW_S:
        raise InputError(f"{what} must last more than 0 and at most {MAX_WINDOW_S:g} s, not {seconds:g} s.")


def check_size(modality: Modality, seconds: float) -> None:
    channels = len(modality.channels)
    if not 0 < modality.rate_hz < np.inf:
        raise InputError(f"{modality.name} has a rate of {modality.rate_hz:g} Hz. Give its real rate.")
    if channels > MAX_CHANNELS or channels * seconds * modality.rate_hz > MAX_WINDOW_VALUES:
        raise InputError(
            f"{seconds:g} s of {modality.name} ({channels} channels at {modality.rate_hz:g} Hz) is past the "
            f"limit of {MAX_CHANNELS} channels and {MAX_WINDOW_VALUES:,} values a window. Cut shorter ones."
        )


def check_labels(ratings: Array, rating_levels: int, high_from: int, where: object) -> Array:
    """The ratings as integers, with 0 for a missing one."""
    if not 2 <= rating_levels <= MAX_LEVELS:
        raise InputError(
            f"{where}: rating_levels is {rating_levels}, but it must lie from 2 to {MAX_LEVELS}."
        )
    if not 2 <= high_from <= rating_levels:
        raise InputError(
            f"{where}: high_from is {high_from}, but it must lie from 2 to rating_levels ({rating_levels}). "
            "For two classes, use rating_levels=2 and high_from=2."
        )
    try:
        numbers = np.nan_to_num(np.asarray(ratings, dtype=float), nan=0.0)
    except (TypeError, ValueError):
        raise InputError(f"{where}: ratings must be numbers. Number your classes from 1.") from None
    if (wrong := np.flatnonzero((numbers < 0) | (numbers > rating_levels) | (numbers % 1 != 0))).size:
        raise InputError(
            f"{where}: window {wrong[0]} has the rating {numbers[wrong[0]]:g}. Ratings are whole numbers "
            f"from 1 to rating_levels ({rating_levels}), and 0 means no label."
        )
    return np.asarray(numbers, dtype=np.int64)


def check_counted_from_one(ratings: Array, where: object) -> None:
    """Two classes coded 0 and 1 would leave a single class, on which every model is perfect."""
    if set(ratings.tolist()) == {0, 1}:
        raise InputError(
            f"{where}: every value is 0 or 1, but 0 means no label, which leaves one class. Count classes "
            "from 1: rating + 1, with rating_levels=2 and high_from=2."
        )


def coverage_of(data: Array) -> Array:
    """For (..., C, T): the share of the T samples at which any channel has a value."""
    return np.asarray(np.isfinite(data).any(axis=-2).sum(axis=-1) / max(1, data.shape[-1]), dtype=np.float32)
