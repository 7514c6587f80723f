"""The end of a session: reopen what was recorded, say what it holds, and back it up."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyxdf

from engagekit.analysis.alignment import Pair, align_parts
from engagekit.analysis.report.learning import normalised_gain
from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import DeviceState, QuestionnaireAnswers, QuizAnswers, SessionEnd
from engagekit.core.events import EVENTS, Event, all_of, session_info_of
from engagekit.core.folder import part_number
from engagekit.core.journal import JournalEntry
from engagekit.core.recording import Recording
from engagekit.core.xdf import read_xdf
from engagekit.devices.registry import get_device
from engagekit.probes.data.areas_backup import back_up_areas
from engagekit.probes.data.backup import checksums_of, copy_session, files_of, write_checksums
from engagekit.probes.data.drives import backup_of, note_backup, open_backup
from engagekit.probes.data.finishing import finish_pending
from engagekit.probes.data.rescued import WholeSession, bring_home
from engagekit.probes.data.sessions import RESCUED, starts_of
from engagekit.probes.session.conditions import has_conditions
from engagekit.probes.session.rehearsals import follow_rehearsals
from engagekit.probes.session.status import count_probes
from engagekit.probes.study.model import Study
from engagekit.sync.clock.stored import timed_streams
from engagekit.sync.inputs import new_search
from engagekit.sync.meaning.renaming import CHANGED
from engagekit.sync.quality import kind_of
from engagekit.sync.quality.gaps import gaps_of
from engagekit.sync.reading import read_in_search

_WHEN = {"pre": "beforehand", "post": "afterwards", "delayed": "after the delay"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Captured:
    stream: str
    samples: int
    seconds: float
    """Time covered, less the gaps."""
    gaps: int


@dataclass(slots=True)
class EndCheck:
    folder: Path
    captured: list[Captured] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    copies: list[Path] = field(default_factory=list)
    """Each folder that holds the whole recording."""
    pairs: list[tuple[str, Pair]] = field(default_factory=list)
    """Whether the devices line up, each with its part if there are several."""

    @property
    def on_one_disk(self) -> bool:
        return len({folder.stat().st_dev for folder in self.copies if folder.exists()}) < 2

    @property
    def verdict(self) -> str:
        if self.problems:
            return "Needs your attention"
        if len(self.copies) < 2:
            return "Recorded, but not backed up"
        return "Backed up, but on the same disk" if self.on_one_disk else "The recording is safe"


def check_session(study: Study, folder: Path, entries: Sequence[JournalEntry], search: str = "") -> EndCheck:
    """Never raises for a damaged file or a missing backup drive: those become ``problems``.

    A loop over a study's sessions gives them all one ``new_search()``.
    """
    check, search = EndCheck(folder), search or new_search()
    events = [entry.event for entry in entries]
    closed = {entry.part for entry in entries if isinstance(entry.event.fields, SessionEnd)}
    if probes := count_probes(events).words("answered"):
        check.findings.append(f"{probes}.")
    check.findings += _quiz_results(events, concealed=has_conditions(study))

    try:
        whole = bring_home(study.folder, folder)
    except (EngagekitError, OSError) as error:
        whole = WholeSession(files_of(folder), [], [f"Rescued files could not be looked for. {error}"], [])
    check.findings += whole.notes
    check.problems += whole.problems

    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    connected: set[str] = set()
    for path in _parts(whole.files):
        try:
            recording = read_in_search(path, search, refit=False)
        except (EngagekitError, OSError) as error:
            check.problems.append(str(error))
            continue
        _count(recording, totals)
        connected |= {s.device for s in all_of(recording.events, DeviceState) if s.state == "streaming"}
        if recording.part not in closed or not recording.events:
            # pyxdf makes up samples for a chunk that was cut in half, so there is nothing to compare with.
            check.findings.append(f"{path.name} was interrupted. Everything up to that moment was read.")
        elif differences := [*_damage(recording), *_differences(path)]:
            check.problems += [f"{path.name}: {difference}" for difference in differences]
        else:
            check.findings.append(f"{path.name} reopens in pyxdf with the same samples and times.")
    check.captured = [Captured(name, n["samples"], n["ms"] / 1000, n["gaps"]) for name, n in totals.items()]
    worn = session_info_of(events).videos != ()
    for settings in study.device_settings if worn else ():
        if not any(name.startswith(settings.device.partition("-")[0]) for name in totals):
            check.problems.append(f"Nothing was recorded from the {get_device(settings.device).title}.")
    absent = [name for name in study.lsl_streams if worn and name not in connected]
    said = check.findings if session_info_of(events).simulated else check.problems
    said += [f"Nothing was recorded from the LSL stream {name}." for name in absent]
    _back_up(study, check, whole)
    _align(check, _parts(whole.files), search)  # last, so that the backup never waits for it
    return check


def _align(check: EndCheck, paths: Sequence[Path], search: str) -> None:
    for path in paths:
        part = f"Part {part_number(path)}: " if len(paths) > 1 else ""
        try:
            [alignment] = align_parts("", [read_in_search(path, search)])
        except (EngagekitError, OSError):  # it is among the problems already
            continue
        except Exception:  # a fault of ours must not hide that the recording is safe
            _log.exception("The devices in %s could not be aligned", path)
            check.findings.append(f"{part}Whether the devices line up could not be checked.")
            continue
        check.pairs += [(part, pair) for pair in alignment.pairs]
        check.problems += [part + concern for concern in alignment.concerns]
        if any(pair.verdict in ("implausible", "steps", "drifts") for pair in alignment.pairs):
            check.problems.append(
                f"{part}A wrong lag loses no data. To correct it, press “Line up the devices”, or run: "
                f'engagekit align "{path}" --save'
            )


def _quiz_results(events: Sequence[Event], *, concealed: bool) -> Iterator[str]:
    """A line for each quiz and test. A quiz has a gain only if this session asked it before and after."""
    taken: dict[tuple[str, str | None], dict[str, QuizAnswers]] = {}
    for quiz in all_of(events, QuizAnswers):
        taken.setdefault((quiz.video, quiz.quiz_part), {})[quiz.phase] = quiz
    for number, ((video, part), phases) in enumerate(taken.items(), 1):
        name = f"Quiz {number}" if concealed else f"Quiz on {video}" + (f" ({part})" if part else "")
        if (pre := phases.get("pre")) and (post := phases.get("post")):
            gain = normalised_gain(pre.score, post.score, post.out_of)
            learnt = "nothing left to gain" if gain is None else f"normalised gain {gain:.2f}"
            yield f"{name}: {pre.score}, then {post.score} of {post.out_of}; {learnt}."
        else:
            scores = (f"{quiz.score} of {quiz.out_of} {_WHEN[phase]}" for phase, quiz in phases.items())
            yield f"{name}: {', '.join(scores)}."
    tests = [(form.instrument, form.right) for form in all_of(events, QuestionnaireAnswers) if form.right]
    for number, (instrument, right) in enumerate(tests, 1):
        yield f"Test {number if concealed else instrument}: {sum(right.values())} of {len(right)}."


def _count(recording: Recording, totals: defaultdict[str, Counter[str]]) -> None:
    for stream in recording:
        if stream.name != EVENTS.name and kind_of(stream.info) != "battery" and len(stream.times_s):
            gaps_s = np.diff(gaps_of(stream))
            covered_ms = round(1000 * (stream.times_s[-1] - stream.times_s[0] - gaps_s.sum()))
            totals[stream.key].update(samples=len(stream.times_s), ms=covered_ms, gaps=len(gaps_s))


def _damage(recording: Recording) -> list[str]:
    """A change to the study was agreed to at the start, and is no fault of this recording."""
    return [problem for problem in recording.problems if not problem.startswith(CHANGED)]


def _differences(path: Path) -> Iterator[str]:
    """Where an independent reader, with its default options, disagrees with ours."""
    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    try:
        theirs = pyxdf.load_xdf(path)[0]
    except Exception as error:  # it raises whatever its parsing runs into
        yield f"pyxdf cannot open it ({error})."
        return
    for ours in timed_streams(read_xdf(path).streams, [], refit=False):  # neither converted nor shifted
        if not len(ours.times_s):
            continue
        namesakes = [stream for stream in theirs if stream["info"]["name"] == [ours.name]]
        whole = [stream for stream in namesakes if len(stream["time_stamps"]) == len(ours.times_s)]
        numeric = ours.info.format != "string"
        same = [
            stream
            for stream in whole
            if np.array_equal(np.asarray(stream["time_series"]), ours.values, equal_nan=numeric)
        ]
        # pyxdf smooths the times of outside streams that do not forbid it.
        smoothed = not ours.info.can_drop_samples
        if not same:
            yield f"pyxdf reads other samples for {ours.key}."
        elif not smoothed and all(np.abs(s["time_stamps"] - ours.times_s).max() > 1e-3 for s in same):
            yield f"pyxdf reads other times for {ours.key}."


def _back_up(study: Study, check: EndCheck, whole: WholeSession) -> None:
    folder, files = check.folder, whole.files
    at_home = all(path.parent == folder for name, path in files.items() if not name.startswith(RESCUED))
    in_two = any(name.startswith(RESCUED) and name.endswith(".xdf") for name in files)
    check.copies = [folder] if in_two or all(path.parent == folder for path in _parts(files)) else []
    check.copies += whole.spares
    checksums = None
    if backup := study.backup_folder:
        try:
            copy = open_backup(study, backup)
            backlog = finish_pending(study.folder)  # someone who had this id may still be in the backup
            check.findings += backlog.done + backlog.waiting
            follow_rehearsals(study.folder, backup)
            checksums = copy_session(files, target := backup_of(copy, folder))
        except (EngagekitError, OSError) as error:
            check.problems.append(f"No backup was made. {error}")
            return
        check.copies.append(target)
        check.findings.append(f"{len(checksums)} files copied to the backup and verified by SHA-256.")
    else:
        check.findings.append("The study names no backup folder.")
    try:
        if backup:
            note_backup(study.folder, copy, starts_of(target))
        if at_home:  # last, because it marks the session as checked
            own = files_of(folder)
            write_checksums(
                folder, {name: checksums[name] for name in own} if checksums else checksums_of(own)
            )
    except (EngagekitError, OSError) as error:
        check.problems.append(f"The session could not be marked as checked. {error}")
    try:
        back_up_areas(study)
    except (EngagekitError, OSError) as error:
        check.findings.append(f"The areas of interest could not be copied to the backup. {error}")


def _parts(files: Mapping[str, Path]) -> list[Path]:
    return [path for name, path in sorted(files.items()) if part_number(Path(name)) is not None]
