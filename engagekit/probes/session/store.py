"""The files of a session's folder: its lock, the study as it was run, and the journal."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock, Timeout

from engagekit import __version__
from engagekit.core.asked import StimulusFile
from engagekit.core.errors import EngagekitError, OutputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import JOURNAL, STUDY_AS_RUN, part_path, session_folder
from engagekit.core.journal import JournalEntry, append_entry, read_journal
from engagekit.core.outputs import rewritten
from engagekit.core.sections import Stimulus
from engagekit.core.stimuli import identify_stimulus
from engagekit.core.toml import parse_toml
from engagekit.probes.session.steps import Step, StepKind, shown_in, steps_for
from engagekit.probes.session.triggers import planned_probes
from engagekit.probes.study.allocation import Assignment
from engagekit.probes.study.file import StudyFileError, examine
from engagekit.probes.study.model import Study
from engagekit.sync.meaning.asking import asked_in

CHECKSUMS = "SHA256SUMS"
_LOCK = ".running.lock"
_looking = threading.Lock()
_PATIENCE_S = 0.5  # the longest that the app waits for the disk
_EQUIPMENT = ("devices", "adapter", "lsl", "lsl_streams", "signals", "shifts", "backup", "live_model", "same")


def folder_of(study_folder: Path, participant: str, session: int = 1) -> Path:
    return session_folder(study_folder, participant, str(session))


@contextmanager
def study_lock(folder: Path) -> Iterator[None]:
    """Hold a study's folder, or a session's, against other processes. A crash releases it."""
    lock = FileLock(folder / _LOCK, thread_local=False)
    try:
        lock.acquire(timeout=0.5)  # long enough to outlast another process's is_locked()
    except Timeout:
        raise OutputError(
            f"A session is being run in {folder} from another window or computer. It has not been "
            "touched. Finish or close it there, then try again."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    """Looking takes the lock for an instant, which another look must not mistake for a session."""
    if not (folder / _LOCK).exists():
        return False
    try:
        with _looking, FileLock(folder / _LOCK, timeout=0.1):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only archive
        return False


def keep_study(folder: Path, study: Study, part: int) -> None:
    """Store the study file with the data, and again with any later part for which it had changed."""
    path, source = folder / STUDY_AS_RUN, frozen_source(study)
    if path.exists() and (folder / JOURNAL).exists():
        if read_kept(path) == source:
            return
        path = part_path(folder, part).with_suffix(".study.toml")
    with rewritten(path) as unfinished:
        unfinished.write_text(source, encoding="utf-8")


def frozen_source(study: Study) -> str:
    """The study file, with the questions that it took from other files written into it."""
    if not any(each.quiz_file for each in study.stimuli) and not any(f.file for f in study.questionnaires):
        return study.source
    data = parse_toml(study.source)
    for written, stimulus in zip(data.get(study.stimuli_key, []), study.stimuli, strict=True):
        if stimulus.quiz_file:
            written.update(stimulus.model_dump(include={"quiz"}, exclude_unset=True))
    for written, form in zip(data.get("questionnaires", []), study.questionnaires, strict=True):
        if form.file:
            del written["file"]
            written.update(form.model_dump(exclude={"file"}, exclude_unset=True, exclude_none=True))
    return tomlkit.dumps(data)


def read_kept(path: Path) -> str:
    """A study that a session kept, which its questions may take past the size limit of a study file."""
    return path.read_text(encoding="utf-8-sig", errors="replace")


def study_as_run(folder: Path, study: Study) -> Study:
    """The study that a session goes on with: the protocol it began with, on today's equipment and files."""
    path = folder / STUDY_AS_RUN
    if not (path.exists() and (folder / JOURNAL).exists()):
        return study
    stored, problems = examine(read_kept(path), study.folder, draft=True)
    if stored is None:
        raise StudyFileError(path, problems)
    todays = {each.id: each for each in (study.practice, *study.stimuli) if each}

    def found_again(stimulus: Stimulus) -> Stimulus:
        if (now := todays.get(stimulus.id)) is None or now.medium != stimulus.medium:
            return stimulus
        return stimulus.model_copy(update={"file": now.file, "pages": now.pages})

    today = {name: getattr(study, name) for name in _EQUIPMENT}
    videos = {
        "stimuli": [found_again(video) for video in stored.stimuli],
        "practice": stored.practice and found_again(stored.practice),
    }
    return stored.model_copy(update=today | videos)


def describe_session(
    study: Study,
    participant: str,
    assignment: Assignment,
    session: int,
    part: int,
    simulated: bool,
    wall_time: datetime,
    screen: Mapping[str, Any],
) -> SessionInfo:
    """``screen`` holds the fields about the screen that are known."""
    steps = steps_for(study, assignment, session)
    shown = [study.stimulus(name) for name in shown_in(steps)]
    return SessionInfo(
        participant=participant,
        session=str(session),
        session_id=study.visits[session - 1].id or None,
        part=part,
        simulated=simulated,
        wall_time=wall_time.isoformat(),
        study=study.name,
        window_s=study.window_s,
        mains_hz=study.mains_hz,
        videos=shown_in(steps),
        playlist=None if assignment.playlist == shown_in(steps) else assignment.playlist,
        slot=assignment.slot,
        levels=dict(assignment.levels) or None,
        probes=planned_probes(study, steps),
        stimuli=stimuli_of(study, [*filter(None, [study.practice]), *shown]),
        engagekit=__version__,
        **asked_in(study, shown, quizzed_in(study, steps), forms_in(steps)),
        **screen,
    )


def forms_in(steps: Sequence[Step]) -> set[str]:
    """The ids of the questionnaires that these steps, or their probes, ask."""
    placed = {step.subject for step in steps if step.kind == StepKind.QUESTIONNAIRE}
    return placed | {rule.ask for step in steps for rule in step.rules}


def quizzed_in(study: Study, steps: Sequence[Step]) -> list[Stimulus]:
    quizzes = (step for step in steps if step.kind in (StepKind.PRE_QUIZ, StepKind.POST_QUIZ))
    return [study.stimulus(name) for name in dict.fromkeys(step.subject for step in quizzes)]


def assignment_in(info: SessionInfo) -> Assignment | None:
    """What a session began with, which the roster cannot change. None if it has not begun."""
    if info.videos is None:
        return None
    return Assignment(info.playlist or info.videos, info.slot, info.levels or {})


def stimuli_of(study: Study, stimuli: Sequence[Stimulus]) -> dict[str, StimulusFile]:
    """As far as is known at once. A file that cannot be read is left out, and reported when it is opened."""
    found = {}
    for stimulus in stimuli:
        with suppress(EngagekitError, OSError):
            found[stimulus.id] = identify_stimulus(stimulus, study.folder)
    return found


class Journal:
    """Keeps every entry in memory, and writes on its own thread whatever a file still lacks.

    So a slow, full or missing disk neither freezes the app nor loses an answer.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = read_journal(path)
        self.problem = ""
        self._written = {path: len(self.entries)}
        self._writer = ThreadPoolExecutor(1, "journal")

    @property
    def complete_copy(self) -> Path | None:
        """The first file that holds every entry."""
        written = self._written.copy()  # another thread may add a file
        return next((path for path, count in written.items() if count == len(self.entries)), None)

    def append(self, entry: JournalEntry, *, urgent: bool = True) -> None:
        """An urgent entry is on disk when this returns, unless the disk fails or hangs."""
        self.entries.append(entry)
        writing = self._writer.submit(self._write)
        if urgent:
            wait([writing], _PATIENCE_S)

    def copy_to(self, path: Path) -> None:
        """From now on keep a second, complete journal at ``path``, which must be new."""
        self._written[path] = 0
        self.flush()

    def flush(self) -> None:
        self._writer.submit(self._write).result()

    def close(self) -> None:
        self.flush()
        self._writer.shutdown()

    def _write(self) -> None:
        problem = ""
        for path in list(self._written):
            try:
                for entry in self.entries[self._written[path] :]:
                    append_entry(path, entry.part, entry.event)
                    self._written[path] += 1
            except OSError as error:
                problem = f"Cannot write {path}: {error.strerror}."
        self.problem = "" if self.complete_copy else problem
