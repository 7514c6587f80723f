"""Joining the windows of many recordings, without reading their arrays and without mixing unlike things."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.labels import LabelMeaning
from engagekit.core.origin import Origin
from engagekit.core.streams import Array
from engagekit.sync.inputs import refuse_mixing
from engagekit.sync.meaning import refuse_unlike
from engagekit.sync.quality.verdict import NOT_RECORDED, TOO_LITTLE
from engagekit.sync.windows.modalities import Modality, settle_names
from engagekit.sync.windows.places import factor_column
from engagekit.sync.windows.placing import CutOptions
from engagekit.sync.windows.signals import Signal, WindowSettings
from engagekit.sync.windows.windows import Windows
from engagekit.sync.wording import question_in_words


@dataclass(frozen=True, slots=True)
class Piece:
    """The windows of one recording. Its modalities' names are not yet settled."""

    where: str
    info: SessionInfo
    settings: WindowSettings
    columns: dict[str, Array]
    signals: list[Signal]
    devices: dict[Modality, str]
    origin: Origin
    fingerprint: tuple[object, ...]
    """How another recorder's file begins, which gives away a copy under another name."""
    label: LabelMeaning | None = None

    @property
    def session(self) -> tuple[str, str]:
        """The participant and their session."""
        return self.columns["participant"][0], self.columns["session"][0]


@dataclass(frozen=True)
class _Joined:
    """One modality across the pieces; NaN for those that lack it."""

    signals: list[Signal | None]
    starts: Array
    shape: tuple[int, int]

    def whole(self) -> Array:
        return self.take(np.arange(self.starts[-1]))

    def take(self, rows: Array) -> Array:
        owners = np.searchsorted(self.starts, rows, side="right") - 1
        taken = np.empty((len(rows), *self.shape), np.float32)
        for owner in set(owners.tolist()):
            signal, its = self.signals[owner], owners == owner
            taken[its] = signal.read(rows[its] - self.starts[owner]) if signal else np.nan
        return taken


def check_alike(first: Piece, other: Piece) -> None:
    a, b = first.settings, other.settings
    refuse_mixing(
        [(first.where, a.simulated), (other.where, b.simulated)],
        "They never share a file: name only one kind of recording, "
        "or move the simulated ones out of the folder.",
    )
    if a.window_s != b.window_s:
        raise InputError(
            f"{first.where} asks for windows of {a.window_s:g} s and {other.where} for {b.window_s:g} s. "
            "Choose one length with --seconds."
        )
    if first.label != other.label:
        # That can also say how to declare two wordings the same.
        refuse_unlike([(first.where, first.info), (other.where, other.info)], forms=False)
        raise InputError(
            "The label does not mean the same in all recordings, so they are not pooled:\n"
            + "".join(f"  {piece.where}: {_in_full(piece.label)}\n" for piece in (first, other))
            + "Cut them into separate files, or choose a `label` in the study file that all of them have."
        )
    if a != b:
        raise InputError(
            f"{first.where} is rated 1 to {a.rating_levels} (high from {a.high_from}) and {other.where} 1 to "
            f"{b.rating_levels} (high from {b.high_from}). Cut them into separate files."
        )


def _in_full(label: LabelMeaning | None) -> str:
    return label.in_words() if label else "The label is the probe's rating."


def join(pieces: Sequence[Piece], rests: Sequence[Piece], options: CutOptions, **provenance: str) -> Windows:
    """``rests`` are the baseline windows of those sessions that have any."""
    for piece in pieces:
        check_alike(pieces[0], piece)
    refuse_unlike([(piece.where, piece.info) for piece in pieces], forms=False)
    settings = pieces[0].settings
    named = settle_names(signal.modality for piece in pieces for signal in piece.signals)
    columns, signals = _end_to_end(pieces, named)
    notes = _make_unique(columns["window_id"], pieces)
    notes += _unlike_sources(named, pieces)
    if signals and not any(signal.present.any() for signal in signals.values()):
        notes.append(_nothing_usable(signals, settings.window_s))
    notes += _copies(pieces)
    stored = {**options.provenance, **provenance, **_meaning(pieces, options)}
    rests = _unambiguous(rests, pieces, notes)
    baseline = Windows(*_end_to_end(rests, named), **asdict(settings)) if rests else None
    return Windows(columns, signals, **asdict(settings), provenance=stored, notes=notes, baseline=baseline)


def _nothing_usable(signals: Mapping[str, Signal], window_s: float) -> str:
    note = "No window has a usable signal. `engagekit report` shows where each signal is usable."
    if any(np.mean(signal.reasons == TOO_LITTLE) > 0.5 for signal in signals.values()):
        note += f" If {window_s:g} s is long for these recordings, try a smaller --seconds."
    return note


def _end_to_end(
    pieces: Sequence[Piece], named: Mapping[Modality, Modality]
) -> tuple[dict[str, Array], dict[str, Signal]]:
    counts = [len(piece.columns["window_id"]) for piece in pieces]
    examples = {name: column for piece in pieces for name, column in piece.columns.items()}
    columns = {
        name: np.concatenate(
            [p.columns.get(name, _unknown(example, n)) for p, n in zip(pieces, counts, strict=True)]
        )
        for name, example in examples.items()
    }
    signals = {}
    for wanted, modality in named.items():
        found = [next((s for s in piece.signals if s.modality == wanted), None) for piece in pieces]
        signals[modality.name] = _joined(modality, found, counts, pieces[0].settings.window_s)
    return columns, signals


def _unambiguous(rests: Sequence[Piece], pieces: Sequence[Piece], notes: list[str]) -> list[Piece]:
    """Two studies may each have a P1, and the table cannot tell whose windows go with which rest."""
    parts = Counter((*piece.session, piece.columns["part"][0]) for piece in pieces)
    twice = {part[:2] for part, count in parts.items() if count > 1}
    twice |= {session for session, count in Counter(rest.session for rest in rests).items() if count > 1}
    notes += [
        f"Two recordings are participant {participant}, session {session}, so neither gets a baseline."
        for participant, session in sorted(twice & {rest.session for rest in rests})
    ]
    return [rest for rest in rests if rest.session not in twice]


def _meaning(pieces: Sequence[Piece], options: CutOptions) -> dict[str, object]:
    """What results must say about the ratings and the people. Markers answer no question of a study's."""
    meaning: dict[str, object] = {}
    questions = [piece.info.probe_question for piece in pieces]
    if label := pieces[0].label:
        meaning |= label.as_attributes()
    elif all(questions) and options.by_label:
        meaning["question"] = " ".join(dict.fromkeys(map(question_in_words, questions))).replace("\0", "")
    if factors := dict.fromkeys(factor_column(name) for piece in pieces for name in piece.info.factors or {}):
        meaning["factors"] = ",".join(factors)
    if len(pieces) > 1 and any(piece.origin.guessed for piece in pieces):
        meaning["participants_guessed"] = 1
    return meaning


def _copies(pieces: Sequence[Piece]) -> Iterator[str]:
    first: dict[object, Piece] = {}
    for piece in pieces:
        if piece.fingerprint and (other := first.setdefault(piece.fingerprint, piece)) is not piece:
            yield f"{piece.where} has the same first samples as {other.where}. Leave out any copy."


def _unlike_sources(named: Mapping[Modality, Modality], pieces: Sequence[Piece]) -> Iterator[str]:
    holders = {modality.name: wanted for wanted, modality in named.items()}
    for wanted, modality in named.items():
        having = [piece for piece in pieces if wanted in piece.devices]
        holder = holders.get(wanted.name, wanted)
        if any(holder not in piece.devices for piece in having):  # recording both is ordinary
            yield (
                f"{wanted.name!r} holds {holder.source}. {having[0].where} has {wanted.source} with another "
                f"device, rate or set of channels, which is kept apart as {modality.name!r}."
            )
        if len(devices := {piece.devices[wanted]: piece.where for piece in having}) > 1:
            which = "; ".join(f"{device or 'an unnamed one'} in {where}" for device, where in devices.items())
            yield f"{modality.name!r} comes from different devices, whose scales may differ: {which}."


def _unknown(example: Array, count: int) -> Array:
    """A column for recordings that lack it: empty text, NaN, false or -1."""
    return np.full(count, {"O": "", "f": np.nan, "b": False}.get(example.dtype.kind, -1), example.dtype)


def _make_unique(ids: Array, pieces: Sequence[Piece]) -> list[str]:
    """Number repeated ids in place, and say if two recordings claim to be the same one."""
    seen: Counter[str] = Counter()
    for row, name in enumerate(ids.tolist()):
        seen[name] += 1
        if seen[name] > 1:
            ids[row] = f"{name}#{seen[name]}"
    notes = []
    first: dict[tuple[object, ...], Piece] = {}
    for piece in pieces:
        identity = tuple(piece.columns[name][0] for name in ("participant", "session", "part"))
        if (other := first.setdefault((*identity, piece.origin.task, piece.origin.acq), piece)) is not piece:
            notes.append(
                f"{other.where} and {piece.where} are both participant {identity[0]}, session {identity[1]}. "
                "They count as one person; if one is a copy of the other, leave it out."
            )
    return notes


def _joined(modality: Modality, found: list[Signal | None], counts: list[int], window_s: float) -> Signal:
    pairs = list(zip(found, counts, strict=True))
    coverage = np.concatenate([s.coverage if s else np.zeros(n, np.float32) for s, n in pairs])
    reasons = np.concatenate([s.reasons if s else np.full(n, NOT_RECORDED, dtype=object) for s, n in pairs])
    values = _Joined(found, np.cumsum([0, *counts]), (len(modality.channels), modality.samples(window_s)))
    return Signal(modality, values, reasons == "", coverage, reasons)
