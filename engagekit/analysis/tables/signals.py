"""What the signals say: each probe's features, raw and against the rest, and each showing's usable share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import replace as with_fields

from engagekit.analysis.baseline import resting_median
from engagekit.analysis.features import OF_THE_RECORDING, feature_names, signal_features, why_withheld
from engagekit.analysis.features.basics import Features
from engagekit.analysis.features.meanings import meaning_of
from engagekit.analysis.tables.columns import Cells, Column, Group, ValueType
from engagekit.core.errors import InputError
from engagekit.core.recording import Recording
from engagekit.sync.quality.verdict import NOT_RECORDED
from engagekit.sync.windows import Modality
from engagekit.sync.windows.baseline import baseline_of
from engagekit.sync.windows.joining import Piece
from engagekit.sync.windows.pieces import cut_part
from engagekit.sync.windows.places import Place, place_in
from engagekit.sync.windows.placing import CutOptions
from engagekit.sync.windows.showings import Showing

_NO_BASELINE = "no baseline"


@dataclass(frozen=True, slots=True)
class Measured:
    """One signal in one window."""

    features: Features
    """Empty if it is not usable."""
    coverage: float
    withheld: str


Measurements = dict[Modality, Measured]


def cut_places(part: Recording, places: list[Place], seconds: float, notes: list[str]) -> Piece:
    """Signals that cannot be cut must not cost the answers."""
    info, options = with_fields(part.info, label=None), CutOptions(seconds)
    try:
        return cut_part(part, info, places, options, None, notes)
    except InputError as error:
        notes.append(f"Its signals count as {NOT_RECORDED}. {error}")
        return cut_part(replace(part, streams=[]), info, places, options, None, notes)


def measure(piece: Piece) -> list[Measurements]:
    windows: list[Measurements] = [{} for _ in piece.columns["window_id"]]
    for signal in piece.signals:
        for row, window in enumerate(windows):
            features = signal_features(signal.modality, signal.read(row)) if signal.present[row] else {}
            coverage = round(float(signal.coverage[row]), 6)
            window[signal.modality] = Measured(features, coverage, why_withheld(signal, row, features))
    return windows


def measure_rest(parts: Sequence[Recording], seconds: float) -> Measurements | None:
    """The median over the baseline's usable windows, as for a model. None if the session has no baseline."""
    if not (found := baseline_of(parts, seconds)):
        return None
    part, rest = found
    windows = measure(cut_places(part, rest.places(seconds), seconds, []))
    resting = {}
    for modality in windows[0]:
        its, names = [window[modality] for window in windows], feature_names(modality)
        values = np.array([[one.features.get(name, math.nan) for name in names] for one in its])
        withheld = its[0].withheld if all(one.withheld for one in its) else ""
        medians = dict(zip(names, resting_median(values).tolist(), strict=True))
        resting[modality] = Measured(medians, math.nan, withheld)
    return resting


def judge_showing(
    part: Recording, shown: Showing, seconds: float, notes: list[str]
) -> tuple[int, dict[Modality, int]]:
    """How many windows fill it, and in how many of them each signal is usable.

    They are counted back from the end of each stretch. What is left over counts if it is half a window.
    """
    places = [
        place_in(shown, "", stretch.end_s - before * seconds, [stretch])
        for stretch in shown.playing
        for before in range(math.floor((stretch.end_s - stretch.start_s) / seconds + 0.5))
    ]
    signals = cut_places(part, places, seconds, notes).signals if places else []
    return len(places), {signal.modality: int(signal.present.sum()) for signal in signals}


def _column(modality: Modality, ending: str, kind: ValueType, about: str, unit: str = "") -> Column:
    return Column(f"{modality.name}_{ending}", kind, about, (), unit, Group.SIGNALS, (modality.name,))


def usable_column(modality: Modality) -> Column:
    about = f"Of the windows that fill the showing, the share in which {modality.source} is usable."
    return _column(modality, "usable_share", "number", about)


class SignalColumns:
    """The columns of probes.csv for one signal. ``corrected``: some session of the study has a baseline."""

    def __init__(self, modality: Modality, corrected: bool) -> None:
        source = modality.source
        self._coverage = _column(
            modality, "coverage", "number", f"The share of the window with {source} data."
        )
        self._withheld = _column(
            modality, "withheld", "category", f"Why {source} lacks all its features, or its main ones."
        )
        self._no_rest = _column(
            modality, "baseline_withheld", "category", f"Why {source} lacks its resting values."
        )
        self._raw, self._corrected = {}, {}
        for name in feature_names(modality):
            words, unit = meaning_of(modality, name)
            raw = _column(modality, name, "number", f"{words}. From {source}, in the window.", unit)
            self._raw[name] = raw
            if corrected and name not in OF_THE_RECORDING:
                about = f"{raw.name}, less its median over the session's resting baseline."
                self._corrected[name] = _column(modality, f"{name}_corrected", "number", about, unit)

    def cells(self, window: Measured, rest: Measured) -> Iterator[tuple[Column, object]]:
        yield self._coverage, window.coverage
        yield self._withheld, window.withheld or None
        yield from ((column, window.features.get(name)) for name, column in self._raw.items())
        if self._corrected:
            yield self._no_rest, rest.withheld or None
        for name, column in self._corrected.items():
            yield column, window.features.get(name, math.nan) - rest.features.get(name, math.nan)


def signal_cells(
    columns: Mapping[Modality, SignalColumns], window: Measurements | str, rest: Measurements | None
) -> Cells:
    """In place of a window may stand the reason why there is none."""
    absent, cells = Measured({}, 0.0, NOT_RECORDED), Cells()
    for modality, its in columns.items():
        own = Measured({}, math.nan, window) if isinstance(window, str) else window.get(modality, absent)
        resting = Measured({}, math.nan, _NO_BASELINE) if rest is None else rest.get(modality, absent)
        cells.update(its.cells(own, resting))
    return cells
