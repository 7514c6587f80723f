"""Cutting all the windows of recordings: into memory, or into a file with one session in memory at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec.structs import replace as with_fields

from engagekit.core.errors import InputError, OutputError
from engagekit.core.origin import how_grouped, origins_of, participant_pattern
from engagekit.core.progress import Progress, no_progress
from engagekit.core.recording import Recording
from engagekit.core.register import output
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.inputs import Paths, SessionFiles, find_sessions, given_paths, map_sessions, merged_notes
from engagekit.sync.reading import read_parts
from engagekit.sync.windows.baseline import baseline_of, rests_in
from engagekit.sync.windows.joining import Piece, check_alike, join
from engagekit.sync.windows.pieces import cut_part
from engagekit.sync.windows.placing import CutOptions, place_windows, where
from engagekit.sync.windows.reasons import forms_lost, why_none
from engagekit.sync.windows.relabelling import info_with_todays_label
from engagekit.sync.windows.windows import Windows, open_windows


@dataclass
class SessionCut:
    """A piece for each part that has windows. Without any, the last note says why."""

    pieces: list[Piece] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rests: list[Piece] = field(default_factory=list)
    """The baseline windows of each session that has any."""
    expected: bool = True
    """False for a session that only asks questions, whose lack of windows is no news."""


@dataclass(frozen=True)
class WrittenWindows:
    windows: Windows
    notes: list[str]
    """What was repaired, left out or kept apart."""
    failures: list[str]
    """The people, sessions and parts that are missing or could not be cut. The others are in the file."""


def cut_windows(
    recording: Recording | Iterable[Recording],
    seconds: float | None = None,
    *,
    markers: str | None = None,
    match: str | None = None,
    stride_s: float | None = None,
    unlabelled: bool = False,
    rating_levels: int | None = None,
    high_from: int | None = None,
    after_s: float = 0.0,
    between: tuple[str, str] | None = None,
    classes: Sequence[str] | None = None,
    participant: str | None = None,
) -> Windows:
    """Cut the windows that the study's label gives, from one recording or several, into memory.

    Args:
        recording: One recording or several, from `read_recording`.
        seconds: A window's length. By default the study's own, or else 44.
        markers: The name of a stream. Windows then end at its markers instead of at probes.
        match: A regular expression. Only markers in which it is found get a window, and a group named
            ``rating`` labels them.
        stride_s: Add earlier windows at this step, under the same label, back to the previous probe. With
            ``unlabelled`` it is the step between windows, which is otherwise their length.
        unlabelled: Ignore probes, and cut at even steps.
        rating_levels: The highest rating that ``match`` can find. Ratings count from 1.
        high_from: The lowest of those ratings that counts as high. With ``classes``, it declares them steps
            of a scale, from low to high.
        after_s: End each window this long after its marker or probe, rather than at it.
        between: Two regular expressions. Windows then fill the time from each marker in which the first is
            found to the next in which the second is.
        classes: Words that markers hold. Only those markers get a window, labelled 1, 2... in this order.
        participant: A regular expression that finds the participant in the path of another recorder's file.
    """
    options = CutOptions(
        seconds, markers, match, stride_s, unlabelled, rating_levels, high_from, after_s, between, classes
    )
    recordings = [recording] if isinstance(recording, Recording) else list(recording)
    if not recordings or not all(isinstance(one, Recording) for one in recordings):
        raise InputError("cut_windows takes recordings. Open a file with engagekit.read_recording first.")
    recordings = _grouped(recordings, participant)
    cut = cut_session(recordings, options)
    if not cut.pieces:
        raise InputError("\n".join(dict.fromkeys(cut.notes)))
    _add_baselines(cut, recordings, options, None)
    windows = join(cut.pieces, cut.rests, options).select()
    windows.notes[:0] = how_grouped([(r.path, r.origin) for r in recordings if r.path and r.origin]) + list(
        dict.fromkeys(cut.notes)
    )
    windows.sources = [one.path for one in recordings if one.path]
    return windows


def _grouped(recordings: list[Recording], participant: str | None) -> list[Recording]:
    """Files that were read one by one are looked at together, unless a pattern has settled them."""
    paths = {
        one: one.path
        for one in recordings
        if one.path and one.origin and one.origin.from_name and (participant or not one.origin.by_pattern)
    }
    origins = dict(
        zip(paths, origins_of(list(paths.values()), participant_pattern(participant)), strict=True)
    )
    return [replace(one, origin=origins[one]) if one in origins else one for one in recordings]


def write_windows(
    inputs: Paths,
    out: Path | str,
    *,
    seconds: float | None = None,
    markers: str | None = None,
    match: str | None = None,
    stride_s: float | None = None,
    unlabelled: bool = False,
    rating_levels: int | None = None,
    high_from: int | None = None,
    after_s: float = 0.0,
    between: tuple[str, str] | None = None,
    classes: Sequence[str] | None = None,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    participant: str | None = None,
    alignment: str = "onset",
    jobs: int = 0,
    force: bool = False,
    progress: Progress = no_progress,
) -> WrittenWindows:
    """Cut every session in ``inputs`` into one file.

    Args:
        inputs: Studies, folders, XDF files or EduGage recordings.
        out: The HDF5 file to write.
        seconds: A window's length. By default the study's own, or else 44.
        markers: The stream at whose markers windows end, as in `cut_windows`.
        match: A regular expression that chooses and labels markers, as in `cut_windows`.
        stride_s: The step between added windows, as in `cut_windows`.
        unlabelled: Ignore probes, and cut at even steps.
        rating_levels: The highest rating that ``match`` can find.
        high_from: The lowest of those ratings that counts as high. With ``classes``, it declares them steps
            of a scale, from low to high.
        after_s: End each window this long after its marker or probe, rather than at it.
        between: Two regular expressions. Windows then fill the time from each marker in which the first is
            found to the next in which the second is.
        classes: Words that markers hold. Only those markers get a window, labelled 1, 2... in this order.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        participant: A regular expression that finds the participant in the path of another recorder's file.
        alignment: ``"onset"`` ends a window when its probe appeared; ``"published"`` follows the EduGage
            authors' timing rule.
        jobs: How many processes to use. 0 chooses by the size of the inputs.
        force: Replace ``out`` if it exists.
        progress: Called with ``(done, total, what)``.
    """
    options = CutOptions(
        seconds, markers, match, stride_s, unlabelled, rating_levels, high_from, after_s, between, classes
    )
    inputs, out = given_paths(inputs), Path(out)
    if out.is_dir():
        raise OutputError(f"{out} is a folder. Give the name of a file, such as {out / 'windows.h5'}.")
    sessions = find_sessions(inputs, Corrections.given(signal, shift), participant)
    pieces: list[Piece] = []
    rests: list[Piece] = []
    problems: list[tuple[str, str]] = []
    notes: list[str] = []
    idle: list[str] = []
    failures = list(sessions.failures)
    with output(out, "windows", inputs, force=force) as draft:
        cut_one = partial(_read_and_cut, options=options, alignment=alignment, spool=draft.path.parent)
        for session, (cut, found) in map_sessions(cut_one, sessions, failures, jobs, progress):
            pieces += cut.pieces
            rests += cut.rests
            problems += [(session.name, problem) for problem in found]
            (notes if cut.expected else idle).extend(cut.notes)
            for piece in cut.pieces:  # refuse a mixture now rather than after the last session
                check_alike(pieces[0], piece)
        notes = [*sessions.notes, *merged_notes(problems), *dict.fromkeys(notes)]
        if not pieces:
            raise InputError("\n".join([*notes, *idle, *failures]))
        joined = join(pieces, rests, options, alignment=alignment)
        draft.participants = set(joined.columns["participant"])
        joined.write(draft.path)
    return WrittenWindows(open_windows(out), notes + joined.notes, failures)


def _read_and_cut(
    session: SessionFiles, options: CutOptions, alignment: str, spool: Path
) -> tuple[SessionCut, list[str]]:
    parts = read_parts(session, alignment)
    cut = cut_session(parts, options, spool, session.study)
    _add_baselines(cut, parts, options, spool)
    return cut, [problem for part in parts for problem in part.problems]


def cut_session(
    parts: Sequence[Recording], options: CutOptions, spool: Path | None = None, study: Path | None = None
) -> SessionCut:
    """Given the folder ``spool``, the arrays go into files there rather than stay in memory."""
    result = SessionCut(expected=any(part.info.videos != () for part in parts))
    pieces: dict[Recording, Piece] = {}
    without = []
    for session in _sessions_among(parts):
        first = next((part for part in session if part.session_info), session[0])
        info = info_with_todays_label(first, result.notes, study) if options.by_label else first.info
        for part, places in zip(session, place_windows(session, info, options, result.notes), strict=True):
            if places:
                pieces[part] = cut_part(part, info, places, options, spool, result.notes)
        if not any(part in pieces for part in session):
            without.append((session[0], info))
        elif options.by_label and info.label:
            result.notes += forms_lost(session, info)
    result.pieces = [pieces[part] for part in parts if part in pieces]
    result.notes += [why_none(part, info, options) for part, info in without if info.label or not pieces]
    return result


def _sessions_among(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Each with its parts in order. Two studies may each have a P1, so a part cannot come twice."""
    sessions: dict[tuple[object, ...], list[Recording]] = {}
    seen: Counter[object] = Counter()
    for each in recordings:
        whose = (each.participant, each.session) if each.events else (id(each),)
        seen[whose, each.part] += 1
        sessions.setdefault((*whose, seen[whose, each.part]), []).append(each)
    return [sorted(parts, key=lambda part: part.part) for parts in sessions.values()]


def _add_baselines(
    cut: SessionCut, recordings: Sequence[Recording], options: CutOptions, spool: Path | None
) -> None:
    """A rest may lie in a part that has no window of its own. Trouble with it costs no other window."""
    for session, seconds in {piece.session: piece.settings.window_s for piece in cut.pieces}.items():
        parts = sorted((r for r in recordings if (r.participant, r.session) == session), key=lambda r: r.part)
        if found := baseline_of(parts, seconds):
            part, rest = found
            try:
                info, at_rest = with_fields(part.info, label=None), replace(options, seconds=seconds)
                cut.rests.append(cut_part(part, info, rest.places(seconds), at_rest, spool, []))
            except InputError as error:
                cut.notes.append(f"The baseline was left out. {error}")
        elif begun := [part for part in parts if rests_in(part.events)]:
            cut.notes.append(f"{where(begun[-1])}: the baseline was broken off, so the session has none.")
