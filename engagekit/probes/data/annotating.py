"""One annotator's HELP labels on one recording, as the replay view and ``annotate`` change them."""

from collections.abc import Iterable
from pathlib import Path

from engagekit.analysis.vision.annotations import (
    AFFECTS,
    BEHAVIOURS,
    NOT_VISIBLE,
    Mark,
    read_marks,
    write_annotations,
)
from engagekit.core.errors import InputError
from engagekit.core.text import clock_text, did_you_mean
from engagekit.probes.data.resumed import PlayedPart
from engagekit.probes.data.review import load_review, state_at, with_label

_NAMES = (*BEHAVIOURS, *AFFECTS, NOT_VISIBLE)
_SPELLINGS = {word.casefold(): name for name in _NAMES for word in (name, *name.split("/"))}


class PartLabels:
    """One annotator's file for one part. Its seconds count from that part's start."""

    def __init__(self, path: Path, part: PlayedPart, annotator: str) -> None:
        self.path, self.part, self._annotator = path, part, annotator
        self.marks = read_marks(path) if path.exists() else []
        self._saved = list(self.marks)
        self.duration_s = part.end_s - part.start_s

    def second_at(self, time_s: float) -> int:
        """From a time on the replay's clock."""
        return int(max(min(time_s - self.part.start_s + 1e-6, self.duration_s - 1e-6), 0))

    def add(self, second: int, name: str) -> None:
        self.marks = with_label(self.marks, second, name)

    def take_back(self, second: int) -> None:
        """Remove the mark that is in force at this second."""
        latest = state_at(self.marks, second)
        self.marks = [mark for mark in self.marks if mark != latest]

    def save(self) -> None:
        if self.marks == self._saved:
            return
        recording = self.part.recording
        who = {"participant": recording.participant, "session": recording.session}
        if recording.part > 1:
            who["session"] += f"-part{recording.part}"
        sources = [recording.path] if recording.path else []
        write_annotations(
            self.path, self.marks, self.duration_s, **who, annotator=self._annotator, sources=sources
        )
        self._saved = list(self.marks)


def list_annotations(recording: Path | str, annotator: str) -> list[Mark]:
    """An annotator's marks. Each has a ``second``, and the ``behaviour`` and ``affect`` from then on.

    Args:
        recording: An XDF file, or a video.
        annotator: Their initials.
    """
    return _open(recording, annotator).marks


def add_annotation(
    recording: Path | str, annotator: str, at_s: float, labels: str | Iterable[str]
) -> list[Mark]:
    """Label a recording from one second until the next mark. Gives all of the annotator's marks.

    Args:
        recording: An XDF file, or a video.
        annotator: Their initials.
        at_s: Seconds from the start of that file.
        labels: A behaviour, an affect or one of each; or ``Not-Visible``. What is left out carries on.
    """
    names = [_label_named(typed) for typed in ([labels] if isinstance(labels, str) else labels)]
    if len(names) != 1 and sorted((name in BEHAVIOURS) - (name in AFFECTS) for name in names) != [-1, 1]:
        raise InputError(f"Give a behaviour, an affect or one of each; or {NOT_VISIBLE} alone.")
    file = _open(recording, annotator)
    for name in names:
        file.add(_second(file, at_s), name)
    return _saved(file)


def remove_annotation(recording: Path | str, annotator: str, at_s: float) -> list[Mark]:
    """Remove the mark that is in force at a second, so that the one before carries on. Gives those left.

    Args:
        recording: An XDF file, or a video.
        annotator: Their initials.
        at_s: Seconds from the start of that file.
    """
    file = _open(recording, annotator)
    if state_at(file.marks, second := _second(file, at_s)) == Mark(0, NOT_VISIBLE, NOT_VISIBLE):
        raise InputError(f"{annotator} has no mark at or before {clock_text(second)} in {recording}.")
    file.take_back(second)
    return _saved(file)


def _open(recording: Path | str, annotator: str) -> PartLabels:
    review = load_review(Path(recording))
    return PartLabels(review.annotation_path(annotator, review.asked), review.asked, annotator)


def _saved(file: PartLabels) -> list[Mark]:
    """As they are read back, where two equal marks in a row are one."""
    file.save()
    return read_marks(file.path)


def _second(file: PartLabels, at_s: float) -> int:
    if not 0 <= at_s < file.duration_s:
        raise InputError(
            f"{file.part.recording.path} lasts {file.duration_s:.1f} s, so it has nothing at {at_s:g} s."
        )
    return int(at_s)


def _label_named(typed: str) -> str:
    if name := _SPELLINGS.get(typed.strip().casefold()):
        return name
    raise InputError(f"{typed[:80]!r} is not a HELP label. {did_you_mean(typed, _NAMES)}")
