"""How a study, as its file and stimuli are now, differs from what its participants were given."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.folder import DATA
from engagekit.core.sections import Stimulus
from engagekit.core.stimuli import identify_stimulus
from engagekit.core.text import counted, in_natural_order
from engagekit.core.video import video_info
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli
from engagekit.sync.meaning.asking import asked_in, keys_of
from engagekit.sync.meaning.declarations import block_name, declaration, declared_marks
from engagekit.sync.meaning.history import Named, StudyHistory
from engagekit.sync.meaning.sessions import Presented, PresentedFile, sessions_in
from engagekit.sync.meaning.versions import NEVER_THE_SAME, Version, differences, quiz_holder, score_of

K = TypeVar("K")
_ASKING = "probe", "practice", "stimuli", "questionnaires", "probes", "blocks", "sessions"
_MOST_NAMED = 8
_REWORDED = 0.8  # how alike two texts are, at least, if one corrects the other


@dataclass(frozen=True, slots=True)
class Change:
    """Something that is no longer what ``people`` were given."""

    old: Version
    new: Version
    people: tuple[str, ...]
    consequence: str
    declaration: str
    """The line of ``same`` that would pool the two; empty if nothing can."""
    untried: bool
    """The last person to be given this had the old version."""

    def __str__(self) -> str:
        who = ", ".join(self.people[:_MOST_NAMED])
        if (more := len(self.people) - _MOST_NAMED) > 0:
            who += f" and {more} more"
        title = self.new.title()
        return (
            f"{title[0].upper()}{title[1:]} is not what {who} had ({differences(self.old, self.new)}). "
            f"{self.consequence}"
        )


class _Past:
    """What participants had of one video, quiz or questionnaire, indexed so that a long one is quick."""

    def __init__(self, entries: Sequence[Named], todays: Sequence[Named]) -> None:
        self.order = {each: number for number, each in enumerate(entries)}
        self.by_marks = _grouped(entries, lambda each: each.marks)
        self.by_id = _grouped(entries, lambda each: each.version.id)
        self._kept = {each.marks for each in todays}
        # A question that is still asked, with its id and in its words, was not reworded into another.
        standing = {(each.version.id, _wording(each.version)) for each in todays}
        gone = (each for each in entries if each.marks not in self._kept)
        self._gone_by_wording = _grouped(
            (each for each in gone if (each.version.id, _wording(each.version)) not in standing),
            lambda each: _wording(each.version),
        )

    def replaced_by(self, question: Named) -> list[Named]:
        """The old questions in whose place it stands, by its id or by nearly the same words."""
        gone, version = self._gone_by_wording, question.version
        found = {each for each in self.by_id.get(version.id, ()) if each.marks not in self._kept}
        for wording in get_close_matches(_wording(version), gone, len(gone) + 1, _REWORDED):
            found.update(gone[wording])
        beside = {each.session for each in self.by_marks.get(question.marks, ())}
        distinct = {
            marks
            for marks in {each.marks for each in found}
            if any(each.session in beside for each in self.by_marks[marks])
        }
        return sorted((each for each in found if each.marks not in distinct), key=self.order.__getitem__)


def _grouped(entries: Iterable[Named], key: Callable[[Named], K]) -> dict[K, list[Named]]:
    groups: dict[K, list[Named]] = {}
    for each in entries:
        groups.setdefault(key(each), []).append(each)
    return groups


def _wording(version: Version) -> str:
    return version.facts.get("wording", "")


def changes_in(
    study: Study, videos: Sequence[Stimulus] | None = None, quizzed: Sequence[Stimulus] = ()
) -> list[Change]:
    """Never reads a whole video. ``videos`` are the stimuli to look at; by default, all.

    Of those in ``quizzed``, only the quiz is looked at.
    """
    if not (sessions := sessions_in(study.folder / DATA)):
        return []
    videos = [video for _, video in placed_stimuli(study)] if videos is None else videos
    by_length = {showing.video for session in sessions for showing in session.showings if not showing.file}
    quizzed = [*videos, *quizzed]
    info = SessionInfo(**asked_in(study, videos, quizzed))
    today = Presented("", info, keys=keys_of(quizzed), showings=list(_showings(study, videos, by_length)))
    history = StudyHistory([*sessions, today], [declared_marks(line) for line in study.same])
    had = (named for named in history.entries if named.session is not today)
    earlier = _grouped(had, lambda named: (named.version.subject, named.version.holder))
    pasts = {held: _Past(entries, history.of(today, *held)) for held, entries in earlier.items()}
    changes: list[Change] = []
    for named in history.of(today):
        past = pasts.get((named.version.subject, named.version.holder))
        if past and not any(_counts_towards(change.new, named.version) for change in changes):  # said already
            changes += _changes_to(named, past)
    return changes


def _counts_towards(question: Version, total: Version) -> bool:
    if question.asked is None:
        return False
    if question.subject == "question":
        return (total.subject, total.holder) == ("quiz", quiz_holder(question.holder, question.asked.part))
    return (total.subject, total.holder, total.id) == ("score", question.holder, score_of(question.asked))


def changes_by_edit(before: Study, after: Study) -> list[Change]:
    """What an edit changes. Whatever differed before it has been decided already."""
    if all(getattr(before, key) == getattr(after, key) for key in _ASKING):
        return []
    if not (changes := changes_in(after)):
        return []
    decided = {change.old.mark for change in changes_in(before)}
    return [change for change in changes if change.old.mark not in decided]


def told(changes: Sequence[Change]) -> str:
    """The first. They are decided one at a time, so that no click declares more than was read."""
    more = f"\n\n{counted(len(changes) - 1, 'more change')} besides this one." if changes[1:] else ""
    return f"{changes[0]}{more}"


def how_to_declare(line: str | None) -> str:
    """A sentence to end a warning with, or nothing."""
    return f' If both mean the same, add "{line}" to the list `same`.' if line else ""


def declare_the_same(document: StudyDocument, line: str) -> None:
    if line not in (lines := document.get(("same",), [])):
        document.set(("same",), [*lines, line])


def place_of(version: Version, study: Study) -> Place:
    """Where today's version is written in the study file."""
    if version.subject == "rating":
        return ("probe", "question")
    if version.subject == "marker":
        return ("probes", [rule.id for rule in study.probes].index(version.id), "match")
    if version.subject == "level":
        givers = {block_name(block.id): ("blocks", n) for n, block in enumerate(study.blocks)}
        places = givers | {stimulus.id: place for place, stimulus in placed_stimuli(study)}
        return (*places[version.id], "set")
    if version.subject in {"item", "score"}:
        number, form = next((n, f) for n, f in enumerate(study.questionnaires) if f.id == version.holder)
        if form.file:
            return ("questionnaires", number, "file")
        if version.subject == "item" and version.id in (ids := [item.id for item in form.items]):
            return ("questionnaires", number, "items", ids.index(version.id), "text")
        return ("questionnaires", number, "items")
    name = version.id if version.subject == "quiz" else version.holder
    place, video = next((place, video) for place, video in placed_stimuli(study) if video.id == name)
    ids = [] if video.quiz_file else [question.id for question in video.quiz]
    if version.subject == "question" and version.id in ids:
        return (*place, "quiz", ids.index(version.id), "text")
    shows = {"video": "file", "pages": "pages", "activity": "text" if video.text else "duration_s"}
    keys = {"video": shows[video.medium], "probes": "probe_pages" if video.pages else "probes_s"}
    return (*place, keys.get(version.subject, "quiz"))


def _showings(study: Study, videos: Sequence[Stimulus], by_length: set[str]) -> Iterator[PresentedFile]:
    for video in videos:
        with suppress(EngagekitError, OSError, ValueError):  # the check reports a file that cannot be played
            measured = video.file and video.id in by_length
            duration_s = video_info(study.path(video.file)).duration_s if measured else None
            yield PresentedFile(video.id, 1, math.inf, identify_stimulus(video, study.folder), duration_s)


def _changes_to(named: Named, past: _Past) -> Iterator[Change]:
    version, alike = named.version, past.by_marks.get(named.marks, [])
    can_be_same = version.subject not in NEVER_THE_SAME
    if version.subject in {"item", "question"}:
        others = past.replaced_by(named)
        if not (others or alike):  # a new question, which may have taken the id of one that moved
            others, can_be_same = past.by_id.get(version.id, []), False
    else:
        related = past.by_id.get(version.id, []) if version.subject in {"score", "level"} else past.order
        others = [each for each in related if each.marks != named.marks]
    latest = max([*alike, *others], key=past.order.__getitem__, default=None)
    for group in _grouped(others, lambda each: each.marks).values():
        old = group[-1].version
        label = "probe" if version.subject == "rating" else version.title().removeprefix("the ")
        line = declaration(label, old.mark, version.mark) if can_be_same else ""
        people = tuple(in_natural_order(each.session.participant for each in group))
        yield Change(old, version, people, _consequence(named), line, latest in group)


def _consequence(named: Named) -> str:
    return {
        "rating": "Their ratings and the new ones cannot go in one windows file or export.",
        "video": f"It will be kept apart from theirs, as {named.name}.",
        "probes": "Each answer keeps its own place in the stimulus, but the probes' numbers no longer match.",
        "item": f"Its answers will be kept apart from theirs, as {named.name}.",
        "question": "The quiz's scores and gains will be kept apart from theirs.",
        "score": f"It will be kept apart from theirs, as {named.name}.",
        "marker": "What it read from their markers and from new ones cannot go in one export or label.",
        "level": "They keep the level that they had, so this factor cannot label both in one windows file.",
        "quiz": "Its scores and gains will be kept apart from theirs.",
    }[named.version.subject]
