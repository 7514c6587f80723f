"""Windows in memory or on disk, behind one type."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.labels import LabelMeaning
from engagekit.core.register import output
from engagekit.core.streams import Array
from engagekit.core.text import counted
from engagekit.sync.windows.signals import Rows, Signal, WindowSettings
from engagekit.sync.windows.store import WindowsFile, read_file, write_file

if TYPE_CHECKING:
    import pandas as pd

SessionKey: TypeAlias = tuple[str, ...]
"""The participant, and the session where that is known."""


class UnknownModalityError(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError would quote the whole message


@dataclass(eq=False, repr=False)
class Windows:
    """N windows: a table with a row for each, and an (N, C, T) array for each modality.

    Get them from `cut_windows`, `open_windows` or `windows_from_arrays`.

    Args:
        columns: The table's columns, by name.
        signals: Each modality's description, arrays and masks, by name.
        window_s: A window's length.
        rating_levels: The highest rating on the scale.
        high_from: The lowest rating that counts as high.
        simulated: Whether the data is made up.
        provenance: How the windows were cut. It is stored with them.
        path: The file that they were opened from, if any.
        notes: What cutting left out or kept apart, a sentence each. Notes name files, so they are not stored.
        sources: The files that they came from, so that a withdrawal finds what is made from them.
        baseline: Windows of the same length and signals in which these people rested, if there are any.
    """

    columns: dict[str, Array]
    signals: dict[str, Signal]
    window_s: float
    rating_levels: int = 5
    high_from: int = 3
    simulated: bool = False
    provenance: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None
    notes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    baseline: "Windows | None" = None

    @cached_property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns)

    @property
    def question(self) -> str:
        """What was asked, and the labels of the scale, in sentences. Empty if that is not known."""
        return self.label.in_words() if self.label else str(self.provenance.get("question", ""))

    @property
    def label(self) -> LabelMeaning | None:
        """Where the ratings come from and the name of each class. None for a probe's plain rating."""
        return LabelMeaning.from_attributes(self.provenance)

    @property
    def factors(self) -> list[str]:
        """The columns that hold the study's conditions."""
        return [name for name in str(self.provenance.get("factors", "")).split(",") if name in self.columns]

    @property
    def participants_guessed(self) -> bool:
        """Whether the participants are a guess from file names, so that one person may count as several."""
        return bool(self.provenance.get("participants_guessed"))

    @property
    def modalities(self) -> list[str]:
        return list(self.signals)

    @property
    def present(self) -> Array:
        """bool (N, M), in the order of ``modalities``."""
        masks = [signal.present for signal in self.signals.values()]
        return np.array(masks, dtype=bool).reshape(len(masks), len(self)).T

    def signal(self, name: str) -> Signal:
        """One modality's rate, channels, arrays and masks.

        Args:
            name: One of ``modalities``.
        """
        if name not in self.signals:
            raise UnknownModalityError(
                f"There is no modality {name!r} in {self.path or 'these windows'}. "
                f"Choose from {', '.join(self.signals) or 'nothing'}."
            )
        return self.signals[name]

    def select(self, rows: Rows = slice(None), modalities: str | Iterable[str] | None = None) -> "Windows":
        """Some windows and modalities, read into memory, with the baselines of their sessions.

        Args:
            rows: Window numbers in any order, a slice or a mask. All windows by default.
            modalities: A name or several. All of them by default.
        """
        rows = np.atleast_1d(np.arange(len(self))[rows])
        signals = {
            name: Signal(s.modality, s.read(rows), s.present[rows], s.coverage[rows], s.reasons[rows])
            for name, s in self.chosen(modalities).items()
        }
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, signals=signals, path=None).with_own_baseline()

    def baseline_sessions(self) -> dict[SessionKey, tuple[Array, Array]]:
        """Each session's rows here, and its rows in ``baseline``, of which there may be none.

        Unless both have the column ``session``, a baseline holds for all of its participant's windows.
        """
        resting = self.baseline.columns if self.baseline else {"participant": np.empty(0)}
        names = [name for name in ("participant", "session") if name in self.columns and name in resting]
        at_rest, nothing = rows_by(resting, names), np.empty(0, int)
        return {key: (rows, at_rest.get(key, nothing)) for key, rows in rows_by(self.columns, names).items()}

    def with_own_baseline(self) -> "Windows":
        """The same windows, without the baseline of anyone or any signal that they do not hold."""
        rows = sorted(row for _, resting in self.baseline_sessions().values() for row in resting)
        if self.baseline is None or not rows:
            return replace(self, baseline=None)
        shared = [name for name in self.signals if name in self.baseline]
        return replace(self, baseline=self.baseline.select(rows, shared))

    def check_baseline(self) -> None:
        """Raise if the baseline's windows cannot be compared with these."""
        if (rest := self.baseline) is None:
            return
        if rest.window_s != self.window_s:
            raise InputError(
                f"The baseline's windows last {rest.window_s:g} s and the others {self.window_s:g} s. Cut "
                "them to one length, and pad a shorter rest with NaN."
            )
        if rest.simulated and not self.simulated:
            raise InputError("The baseline is simulated and the other windows are not. Never mix the two.")
        for name, signal in self.signals.items():
            if name in rest and rest.signals[name].modality != signal.modality:
                raise InputError(
                    f"{name} has another rate, kind, channels or units in the baseline than in the other "
                    "windows. Describe both in the same way."
                )

    def dataset(self, modalities: str | Iterable[str] | None = None) -> Any:
        """A ``torch.utils.data.Dataset``. It needs the ``train`` extra.

        Args:
            modalities: The name or names of the signals in an item. All of them by default.
        """
        from engagekit.sync.windows.dataset import WindowDataset  # loads torch

        return WindowDataset(self, modalities)

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the windows to an HDF5 file.

        Args:
            path: The file.
            force: Replace it if it exists.
        """
        with output(Path(path), "windows", self.sources, force=force) as draft:
            resting = self.baseline.columns["participant"] if self.baseline else ()
            draft.participants = {*self.columns["participant"], *resting}
            self.write(draft.path)

    def write(self, path: Path) -> None:
        """What ``save`` does once it has a place to write at."""
        settings = WindowSettings(self.window_s, self.rating_levels, self.high_from, self.simulated)
        self.check_baseline()
        rest = self.baseline
        baseline = WindowsFile(rest.columns, rest.signals, settings, {}) if rest else None
        write_file(path, WindowsFile(self.columns, self.signals, settings, self.provenance, baseline))

    def chosen(self, modalities: str | Iterable[str] | None) -> dict[str, Signal]:
        """Some of the signals, by name.

        Args:
            modalities: A name or several; None for all.
        """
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
        who = counted(people, "simulated participant" if self.simulated else "participant")
        what = f"{len(self)} of {self.window_s:g} s from {who}"
        return f"<Windows: {what}; {', '.join(self.signals)}>"


def open_windows(path: str | Path) -> Windows:
    """Open a windows file. The table and the masks are read now, and the signals when asked for.

    Args:
        path: An HDF5 file, as `write_windows` or `Windows.save` writes it.
    """
    return _opened(read_file(Path(path)), Path(path))


def _opened(file: WindowsFile, path: Path) -> Windows:
    return Windows(
        file.columns,
        file.signals,
        **asdict(file.settings),
        provenance=file.provenance,
        path=path,
        sources=[path],
        baseline=_opened(file.baseline, path) if file.baseline else None,
    )


def rows_by(columns: Mapping[str, Array], names: Iterable[str]) -> dict[tuple[str, ...], Array]:
    """The rows that agree in those of the columns that exist, in order of first appearance."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(zip(*(columns[n].astype(str) for n in names if n in columns), strict=True)):
        groups.setdefault(tuple(map(str, key)), []).append(row)
    return {key: np.array(rows) for key, rows in groups.items()}


def as_windows(source: Windows | str | Path) -> Windows:
    return source if isinstance(source, Windows) else open_windows(source)
